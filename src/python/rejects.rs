//! The rejects of a run, kept in a temporary Arrow file.
//!
//! Wording millions of rejects takes far longer than counting them. So a run keeps only the first,
//! and if the rest are asked for, the files are read again.

use std::io::Cursor;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use arrow_ipc::reader::FileReader;

use crate::cli::args::Reading;
use crate::cli::reading::Ready;
use crate::engine::segment::{Parcel, Route, Step};
use crate::route::RejectsFile;
use crate::source::Bytes;
use crate::sync::lock;
use crate::{Check, Error, FileFormat, Report, Result, Status};

const KEPT_AT_FIRST: u64 = 4_000;

pub struct Keeper {
    file: RejectsFile,
    wanted: u64,
    kept: AtomicU64,
}

impl Keeper {
    /// A load words every reject anyway, and a second one would pass over its files.
    pub fn for_command(command: &Reading) -> Result<Arc<Self>> {
        Self::new(if matches!(command, Reading::Load(_)) { u64::MAX } else { KEPT_AT_FIRST })
    }

    fn new(wanted: u64) -> Result<Arc<Self>> {
        // Standard output waits in a private file, and this one is never published.
        let file = RejectsFile::create_as(Path::new("-"), FileFormat::Arrow)?;
        Ok(Self { file, wanted, kept: 0.into() }.into())
    }

    pub fn watch<'a>(self: &Arc<Self>, mut check: Check<'a>) -> Check<'a> {
        check.bystander = Some(self.clone());
        check
    }

    /// `None` if it has not all the rejects of this report. The file loses its name here, so that none
    /// is left behind by an interpreter that never frees the report.
    fn finish(self: Arc<Self>, report: &Report) -> Result<Option<Bytes>> {
        let keeper =
            Arc::into_inner(self).ok_or_else(|| Error::Internal("a run holds on to its rejects".into()))?;
        let read = || Bytes::of_file(keeper.file.finish()?.read()?).map_err(Error::read("the rejects"));
        (count(report) < keeper.wanted).then(read).transpose()
    }
}

impl Route for Keeper {
    fn prepare<'a>(&'a self, parcel: &Parcel) -> Result<Step<'a>> {
        let rejects = parcel.segments.iter().map(|segment| segment.rejected().count() as u64).sum::<u64>();
        if self.kept.fetch_add(rejects, Relaxed) + rejects < self.wanted {
            self.file.prepare(parcel)
        } else {
            Ok(Box::new(|| Ok(())))
        }
    }

    fn wanted_rejects(&self) -> u64 {
        self.wanted
    }
}

pub fn count(report: &Report) -> u64 {
    report.files.iter().filter(|file| file.status != Status::LoadSkipped).map(|file| file.errors_seen).sum()
}

pub enum Rejects {
    Kept(Bytes),
    ToRead(Arc<Ready>),
}

impl Rejects {
    pub fn new(keeper: Arc<Keeper>, report: &Report, ready: Arc<Ready>) -> Result<Self> {
        Ok(keeper.finish(report)?.map_or(Self::ToRead(ready), Self::Kept))
    }

    pub fn open(
        this: &Mutex<Self>,
        report: &Report,
        configure: impl FnOnce(Check<'static>) -> Check<'static>,
    ) -> Result<FileReader<Cursor<Bytes>>> {
        let mut this = lock(this);
        if let Self::ToRead(ready) = &*this {
            let keeper = Keeper::new(u64::MAX)?;
            let again = configure(keeper.watch(ready.check())).run()?;
            let found = |report: &Report| {
                let faulty = report.files.iter().filter(|file| file.errors_seen > 0);
                let files: Vec<_> = faulty
                    .map(|file| {
                        (file.file.clone(), file.rows_parsed, file.errors_seen, file.first_error.clone())
                    })
                    .collect();
                (report.totals.bytes, files)
            };
            let changed = || Error::Changed { name: "a file with rejects".into() };
            *this = Self::Kept(
                keeper.finish(&again)?.filter(|_| found(&again) == found(report)).ok_or_else(changed)?,
            );
        }
        match &*this {
            Self::Kept(file) => {
                FileReader::try_new(Cursor::new(file.clone()), None).map_err(Error::unstorable)
            }
            Self::ToRead(_) => Err(Error::Internal("the rejects were not kept".into())),
        }
    }
}
