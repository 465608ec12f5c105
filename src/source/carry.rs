//! The bytes of a record that runs over from one block into the next.
//!
//! A quote that never closes makes the rest of a file one record, so this must not grow in memory:
//! a mapped record stays in its mapping, and any other moves to a temporary file once it is large.

use std::fs::File;
use std::io::{self, Write};
use std::mem;

use super::Bytes;
use super::mapping::Mapping;

const MOST_IN_MEMORY: usize = 8 << 20;

#[derive(Default)]
pub enum Carry {
    #[default]
    Empty,
    Shared(Bytes),
    Copied(Vec<u8>),
    Spilled(File, Bytes),
}

impl Carry {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Empty => &[],
            Self::Shared(bytes) | Self::Spilled(_, bytes) => bytes,
            Self::Copied(bytes) => bytes,
        }
    }

    pub fn extend(&mut self, more: Bytes) -> io::Result<()> {
        let len = self.bytes().len() + more.len();
        if let Self::Shared(bytes) = self
            && bytes.join(&more)
        {
            return Ok(());
        }
        *self = match mem::take(self) {
            unchanged if more.is_empty() => unchanged,
            Self::Empty => Self::Shared(more),
            Self::Spilled(file, _) => spill(file, &[&more], len)?,
            held if len > MOST_IN_MEMORY => spill(tempfile::tempfile()?, &[held.bytes(), &more], len)?,
            Self::Shared(bytes) => Self::Copied([&bytes[..], &more].concat()),
            Self::Copied(mut bytes) => {
                bytes.extend_from_slice(&more);
                Self::Copied(bytes)
            }
        };
        Ok(())
    }

    pub fn take(&mut self) -> Bytes {
        match mem::take(self) {
            Self::Empty => Bytes::from(Vec::new()),
            Self::Shared(bytes) | Self::Spilled(_, bytes) => bytes,
            Self::Copied(bytes) => Bytes::from(bytes),
        }
    }
}

/// Appends to the file and maps it anew, which also lets go of the pages read so far.
fn spill(mut file: File, parts: &[&[u8]], len: usize) -> io::Result<Carry> {
    let explain = |error| {
        io::Error::other(format!("no room in the temporary folder for a record of {len} bytes: {error}"))
    };
    parts.iter().try_for_each(|part| file.write_all(part)).map_err(explain)?;
    let mapping = Mapping::new(&file, len as u64).ok_or_else(|| explain(io::Error::last_os_error()))?;
    Ok(Carry::Spilled(file, mapping.into()))
}
