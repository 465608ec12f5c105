//! Having the rows converted that a check has found to be kept, and putting them in one file.

use std::path::Path;

use super::Checking;
use super::queue::{Queue, group};
use super::task::{Output, Work};
use crate::engine::rows::Extras;
use crate::route::TypedFile;
use crate::sync::lock;
use crate::{Error, FileFormat, Result};

impl Checking<'_> {
    /// `file` is that of `path`, `format` and `extras`.
    pub fn convert(&self, file: &TypedFile, path: &Path, format: FileFormat, extras: Extras) -> Result<()> {
        let kept = lock(&self.kept);
        let cuts = group(kept.iter().map(|kept| kept.weight), self.task_bytes);
        let tasks: Vec<_> = cuts.windows(2).map(|cut| &kept[cut[0]..cut[1]]).collect();
        let mut earlier_rows = vec![extras.earlier_rows];
        for (index, task) in tasks.iter().enumerate() {
            earlier_rows.push(earlier_rows[index] + task.iter().map(|kept| kept.good_rows).sum::<u64>());
        }
        let make = |task: usize| {
            let output = Output {
                name: path.file_name().unwrap_or_default().to_string_lossy().into(),
                format,
                extras: Extras { earlier_rows: earlier_rows[task], ..extras },
                intake: self.intake,
            };
            let stretches = tasks[task].iter().map(|kept| kept.stretch).collect();
            self.task(tasks[task].iter().map(|kept| kept.file), Work::Convert { stretches, output })
        };
        let mut queue = Queue::new(self.cluster, tasks.len());
        for task in 0..tasks.len() {
            let (rows, bytes): (u64, serde_bytes::ByteBuf) = queue.take(task, make)?;
            let good_rows = earlier_rows[task + 1] - earlier_rows[task];
            if rows < good_rows || rows > good_rows && !extras.error_columns {
                return Err(Error::Internal(format!(
                    "a worker converted {rows} rows where the check found {good_rows}"
                )));
            }
            file.append_file(bytes.into_vec(), rows)?;
        }
        Ok(())
    }
}
