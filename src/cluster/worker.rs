//! A task, where it runs.

use std::io::Read;
use std::sync::Arc;

use super::task::{Output, Pinned, Task, Work, decode, encode};
use crate::engine::Job;
use crate::engine::segment::{Intake, Route};
use crate::engine::share::Share;
use crate::route::TypedFile;
use crate::source::Access;
use crate::temporary::TemporaryPath;
use crate::{Error, Result, Simd};

/// Does a task that was given to [`Cluster::start`](crate::Cluster::start), on one thread, and
/// returns its answer.
pub fn run_task(task: &[u8]) -> Result<Vec<u8>> {
    let Task { rules, files, block_bytes, work } = decode(task)?;
    let (statement, mut access) = (rules.into_statement()?, Access::default());
    access.block_bytes = block_bytes.max(1);
    let entries = files.iter().map(Pinned::entry).collect::<Result<Vec<_>>>()?;
    let job = Job {
        plan: Arc::new(statement.plan),
        wording: &*statement.wording,
        entries: &entries,
        routes: &[],
        intake: Intake::Rejects,
        parcel_bytes: 0,
        interrupt: None,
        access,
        threads: 1,
        simd: Simd::default(),
        fail_fast: false,
        share: Share::All,
        on_progress: None,
    };
    let answer = match work {
        Work::Check { ranges, wanted_rejects } => encode(&job.parts(&ranges, wanted_rejects)?),
        Work::Convert { stretches, output } => {
            convert(Job { share: Share::Stretches(&stretches), ..job }, output)
        }
    };
    files.iter().try_for_each(|file| file.entry().map(drop)).and(answer)
}

/// The number of rows, and a file that holds them.
fn convert(job: Job, Output { name, format, extras, intake }: Output) -> Result<Vec<u8>> {
    let directory = TemporaryPath::create_directory().map_err(Error::write(std::env::temp_dir()))?;
    let path = directory.join(name);
    let file = TypedFile::create(&path, format, &job.plan, extras)?.without_header()?;
    Job { routes: &[&file as &dyn Route], intake, parcel_bytes: file.parcel_bytes(), ..job }.run(None)?;
    let (finished, rows, _) = file.finish()?;
    let mut bytes = Vec::new();
    finished.read()?.read_to_end(&mut bytes).map_err(Error::write(&path))?;
    encode(&(rows, serde_bytes::ByteBuf::from(bytes)))
}
