//! Where in each file the rejects lie, and which file exactly it is.

use std::collections::HashMap;
use std::sync::Mutex;

use sha2::{Digest, Sha256};

use crate::engine::segment::{Parcel, Route, Step};
use crate::source::Entry;
use crate::sync::{lock, map_in_parallel, unlocked};
use crate::{FileReport, FileSurvey, Result};

const MOST_PARTS: u64 = 128;

#[derive(Default)]
pub struct Survey(Mutex<HashMap<usize, Parts>>);

/// Rejects in each run of rows. The runs double in length whenever there would be too many.
#[derive(Default)]
struct Parts {
    doublings: u32,
    rejects: Vec<u64>,
}

impl Parts {
    fn at(&mut self, row: u64) -> &mut u64 {
        while row >> self.doublings >= MOST_PARTS {
            self.rejects = self.rejects.chunks(2).map(|pair| pair.iter().sum()).collect();
            self.doublings += 1;
        }
        let part = (row >> self.doublings) as usize;
        self.rejects.resize(self.rejects.len().max(part + 1), 0);
        &mut self.rejects[part]
    }
}

impl Route for Survey {
    fn prepare<'a>(&'a self, parcel: &Parcel) -> Result<Step<'a>> {
        let mut files = lock(&self.0);
        for segment in parcel.segments.iter().filter(|segment| segment.rejected().next().is_some()) {
            let parts = files.entry(segment.file).or_default();
            segment.rejected().for_each(|mark| *parts.at(segment.rows.start + u64::from(mark.row)) += 1);
        }
        Ok(Box::new(|| Ok(())))
    }
}

impl Survey {
    pub fn finish(self, entries: &[Entry], reports: &[FileReport]) -> Result<Vec<FileSurvey>> {
        let hashes = map_in_parallel(&entries[..reports.len()], 1, hash)?;
        let mut files = unlocked(self.0);
        let survey = |(file, (report, sha256)): (usize, (&FileReport, _))| {
            let mut parts = files.remove(&file).unwrap_or_default();
            if !parts.rejects.is_empty() {
                parts.at(report.rows_parsed.saturating_sub(1));
            }
            FileSurvey {
                file: report.file.clone(),
                bytes: entries[file].size,
                sha256,
                rows: report.rows_parsed,
                rows_in_part: 1 << parts.doublings,
                rejects: parts.rejects,
            }
        };
        Ok(reports.iter().zip(hashes).enumerate().map(survey).collect())
    }
}

fn hash(entry: &Entry) -> Result<Option<String>> {
    if !entry.is_stored() {
        return Ok(None);
    }
    let mut hash = Sha256::new();
    entry.read_through(|bytes| hash.update(bytes))?;
    Ok(Some(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()))
}
