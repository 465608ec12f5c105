//! One file to check, wherever its bytes are.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Bytes;
use crate::cloud::{Object, Url};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub enum Origin {
    File(PathBuf),
    Object(Arc<Object>),
    Stdin,
    Memory(Bytes),
    /// A file that fails the load before a byte of it is read.
    Refused(Refusal),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The statement names it, and it is not there.
    Absent,
    /// It should say what to load, or how, and is wrong in this way.
    BadInstructions(String),
}

/// A warehouse may spell a file's name differently in its two kinds of result.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileName {
    pub in_results: String,
    pub in_rejects: String,
}

/// One file to check.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: FileName,
    /// Its path below the folder in which it was found, or else its own name.
    pub relative: String,
    /// The caller named it, rather than a folder that holds it.
    pub is_named: bool,
    pub origin: Origin,
    pub size: Option<u64>,
}

impl Entry {
    pub fn named(name: &str, origin: Origin, size: Option<u64>) -> Self {
        Self {
            name: FileName { in_results: name.into(), in_rejects: name.into() },
            relative: name.rsplit('/').next().unwrap_or(name).into(),
            is_named: true,
            origin,
            size,
        }
    }

    /// What is not a file is as new as the moment.
    pub fn modified(&self) -> jiff::Timestamp {
        let time = match &self.origin {
            Origin::Object(object) => jiff::Timestamp::from_second(object.version.modified).ok(),
            _ => self.path().and_then(|path| path.metadata().ok()?.modified().ok()?.try_into().ok()),
        };
        time.unwrap_or_else(jiff::Timestamp::now)
    }

    /// Where it can be looked up, if it is a file.
    pub fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::File(path) => Some(path),
            Origin::Stdin => Some(Path::new("/dev/stdin")),
            _ => None,
        }
    }

    /// Returns the path of a file or the URL of an object.
    pub fn get_location(&self) -> Option<PathBuf> {
        match &self.origin {
            Origin::File(path) => Some(path.clone()),
            Origin::Object(object) => Some(object.url.to_string().into()),
            _ => None,
        }
    }

    pub fn url(&self) -> Option<&Url> {
        if let Origin::Object(object) = &self.origin { Some(&object.url) } else { None }
    }

    /// Whether its bytes stay where they are once they have been read.
    pub fn is_stored(&self) -> bool {
        self.size.is_some() && !matches!(self.origin, Origin::Stdin | Origin::Refused(_))
    }

    /// Up to `len` of its bytes as they are stored.
    pub fn reader(&self, len: u64) -> io::Result<Box<dyn Read + Send>> {
        Ok(match &self.origin {
            Origin::File(path) => Box::new(File::open(path)?.take(len)),
            Origin::Object(object) => Box::new(object.read(0..len)),
            Origin::Stdin => Box::new(io::stdin().take(len)),
            Origin::Memory(bytes) => Box::new(io::Cursor::new(bytes.clone()).take(len)),
            Origin::Refused(_) => return Err(io::ErrorKind::NotFound.into()),
        })
    }

    pub fn start(&self, len: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = self.reader(len).and_then(|mut reader| reader.read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(Error::read(&self.name.in_results))
    }

    /// Passes on all its stored bytes, in order.
    pub fn read_through(&self, mut take: impl FnMut(&[u8])) -> Result<()> {
        let mut read = || {
            let (mut reader, mut buffer) = (self.reader(u64::MAX)?, vec![0; 128 << 10]);
            while let len @ 1.. = reader.read(&mut buffer)? {
                take(&buffer[..len]);
            }
            Ok(())
        };
        read().map_err(Error::read(&self.name.in_results))
    }

    /// Says that it will soon be opened.
    pub fn anticipate(&self) {
        if let Origin::Object(object) = &self.origin {
            object.anticipate();
        }
    }

    pub fn file(path: &Path, size: Option<u64>) -> Self {
        Self::named(&path.to_string_lossy(), Origin::File(path.into()), size)
    }

    pub fn object(object: Object) -> Self {
        let (name, size) = (object.url.to_string(), object.version.size);
        Self::named(&name, Origin::Object(object.into()), Some(size))
    }
}
