//! What the ledger keeps of each file, beyond the report.

use std::sync::Mutex;

use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::engine::segment::{Content, Parcel, Route, Step};
use crate::engine::tally::Aside;
use crate::sync::{lock, unlocked};

const MOST_HEADER_BYTES: usize = 1 << 20;
const OPENING_BYTES: usize = 256;

#[derive(Clone, Default)]
pub struct FileFacts {
    pub header: Vec<u8>,
    /// A hash of how its first row starts.
    pub opening: Option<u64>,
    pub blank_rows: u64,
    pub rejected_rows: u64,
}

pub struct Facts(Mutex<Vec<FileFacts>>);

impl Facts {
    pub fn new(files: usize) -> Self {
        Self(vec![FileFacts::default(); files].into())
    }

    pub fn finish(self) -> Vec<FileFacts> {
        unlocked(self.0)
    }
}

impl Route for Facts {
    fn prepare<'a>(&'a self, parcel: &Parcel) -> Result<Step<'a>> {
        let of_segments = parcel.segments.iter().map(|segment| {
            let start = |most: usize| &segment.bytes[..segment.len.min(most)];
            let is_header = matches!(segment.content, Content::Header);
            let facts = FileFacts {
                header: start(if is_header { MOST_HEADER_BYTES } else { 0 }).into(),
                opening: segment.rows.contains(&0).then(|| xxh3_64(start(OPENING_BYTES))),
                blank_rows: segment.marks.iter().filter(|mark| mark.aside == Aside::Skipped).count() as u64,
                rejected_rows: segment.rejected().count() as u64,
            };
            (segment.file, facts)
        });
        let of_segments: Vec<_> = of_segments.collect();
        Ok(Box::new(move || {
            let mut files = lock(&self.0);
            for (file, more) in of_segments {
                let facts = &mut files[file];
                facts.header.extend(more.header.into_iter().take(MOST_HEADER_BYTES - facts.header.len()));
                facts.opening = facts.opening.or(more.opening);
                facts.blank_rows += more.blank_rows;
                facts.rejected_rows += more.rejected_rows;
            }
            Ok(())
        }))
    }
}
