//! What the caller names.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Bytes, Entry, Origin, listing};
use crate::temporary::TemporaryPath;
use crate::{Error, Result};

/// Something to check.
#[derive(Clone, Debug)]
pub struct Input(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Path(PathBuf),
    Stdin,
    Memory(String, Bytes),
    /// Files that are listed, with the temporary ones that stand in for pipes.
    Listed(Arc<(Vec<Entry>, Vec<TemporaryPath>)>),
}

impl Input {
    /// A file, a named pipe, a folder (with all that is below it) or a glob. With the feature
    /// `cloud`, also an `s3://` object, prefix or glob.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        Self(Kind::Path(path.into()))
    }

    /// Standard input, reported as `-`.
    pub fn stdin() -> Self {
        Self(Kind::Stdin)
    }

    /// Bytes in memory, reported under `name`.
    pub fn bytes(name: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self(Kind::Memory(name.into(), bytes.into().into()))
    }

    /// These files, with any temporary ones among them.
    pub(crate) fn listed(entries: Vec<Entry>, temporary: Vec<TemporaryPath>) -> Self {
        Self(Kind::Listed((entries, temporary).into()))
    }

    /// The files of all, in a form that can be read twice. A pipe is copied to a temporary file.
    pub(crate) fn rereadable(inputs: impl Iterator<Item = Self>) -> Result<Self> {
        let (mut entries, mut copies) =
            (inputs.map(|input| input.entries()).collect::<Result<Vec<_>>>()?.concat(), Vec::new());
        for entry in entries.iter_mut().filter(|entry| entry.size.is_none()) {
            let copy = || -> io::Result<_> {
                let (mut file, path) = TemporaryPath::create_file()?;
                let len = io::copy(&mut entry.reader(u64::MAX)?, &mut file)?;
                Ok((len, path))
            };
            let (len, copy) = copy().map_err(Error::read(&entry.name.in_results))?;
            (entry.origin, entry.size) = (Origin::File(copy.to_path_buf()), Some(len));
            copies.push(copy);
        }
        Ok(Self::listed(entries, copies))
    }

    /// Its files, in the order of their names.
    pub(crate) fn entries(&self) -> Result<Vec<Entry>> {
        match &self.0 {
            Kind::Listed(listed) => Ok(listed.0.clone()),
            Kind::Stdin => Ok(vec![Entry::named("-", Origin::Stdin, None)]),
            Kind::Memory(name, bytes) => {
                Ok(vec![Entry::named(name, Origin::Memory(bytes.clone()), Some(bytes.len() as u64))])
            }
            Kind::Path(path) => listing::expand(path),
        }
    }
}

impl<P: AsRef<Path>> From<P> for Input {
    fn from(path: P) -> Self {
        Self::path(path.as_ref())
    }
}
