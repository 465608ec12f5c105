//! A file that takes its name only when it is complete.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::target::{Target, refuse_url};
use crate::cloud::{Url, shown};
use crate::temporary::{TemporaryPath, run_uninterrupted};
use crate::{Error, Result};

/// Dropped before it is published, it leaves the target as it was.
pub struct Staged {
    writer: BufWriter<File>,
    finished: Finished,
}

/// A staged file that is closed.
pub struct Finished {
    name: PathBuf,
    temporary: TemporaryPath,
    target: Target,
}

impl Staged {
    /// `-` is standard output, and an `s3://` name an object.
    pub fn create(name: &Path) -> Result<Self> {
        Self::open(name).map_err(Error::write(name))
    }

    pub fn create_parent_directory(name: &Path) -> Result<()> {
        let Some(directory) = name.parent().filter(|_| Url::of(name).is_none()) else { return Ok(()) };
        refuse_url(name).and_then(|()| fs::create_dir_all(directory)).map_err(Error::write(name))
    }

    fn open(name: &Path) -> io::Result<Self> {
        let target = Target::resolve(name)?;
        let (file, temporary) = match &target {
            Target::File(path) => create_sibling(path)?,
            _ => TemporaryPath::create_file()?,
        };
        Ok(Self {
            writer: BufWriter::with_capacity(256 << 10, file),
            finished: Finished { name: name.into(), temporary, target },
        })
    }

    pub fn with<T>(&mut self, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<T>) -> Result<T> {
        write(&mut self.writer).map_err(|source| Error::Write { path: self.finished.name.clone(), source })
    }

    pub fn len(&mut self) -> Result<u64> {
        self.with(Seek::stream_position)
    }

    pub fn truncate(&mut self, len: u64) -> Result<()> {
        self.with(|writer| writer.seek(io::SeekFrom::Start(len)).and_then(|_| writer.get_ref().set_len(len)))
    }

    pub fn finish(mut self) -> Result<Finished> {
        self.with(Write::flush).map(|()| self.finished)
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Creates the file that will replace `path`, with the permissions of any file that is there.
fn create_sibling(path: &Path) -> io::Result<(File, TemporaryPath)> {
    let directory = path.parent().unwrap_or(path);
    // This error names no temporary file.
    fs::metadata(directory)?;
    let Ok(existing) = fs::metadata(path) else {
        return TemporaryPath::create_partial_output(directory, Permissions::from_mode(0o666));
    };
    let (file, temporary) = TemporaryPath::create_partial_output(directory, existing.permissions())?;
    // The umask has narrowed them. Some file systems have none to set.
    file.set_permissions(existing.permissions()).ok();
    Ok((file, temporary))
}

impl Finished {
    pub fn read(&self) -> Result<File> {
        File::open(&*self.temporary).map_err(Error::write(&self.name))
    }

    pub fn publish(self) -> Result<()> {
        publish_all(vec![self])
    }

    /// Does the part of publishing that can take long: a sync for a regular file, or else the whole copy.
    fn transfer(&self) -> io::Result<()> {
        let mut file = File::open(&*self.temporary)?;
        let mut copy_to = |writer: &mut dyn Write| io::copy(&mut file, writer).and_then(|_| writer.flush());
        match &self.target {
            Target::File(_) => file.sync_data(),
            Target::Object(bucket, url) => bucket.put(&url.key, file),
            Target::Stdout => copy_to(&mut io::stdout().lock()),
            Target::Stderr => copy_to(&mut io::stderr().lock()),
            Target::Device => copy_to(&mut File::options().append(true).open(&self.name)?),
        }
    }
}

/// Publishes the outputs of one run. If one fails, the error names those that were published.
///
/// Regular files come last, and all but the first of the old ones are removed before any is replaced. So
/// if the process is killed, a file may be absent, but an old one never stands beside a new one.
pub fn publish_all(mut outputs: Vec<Finished>) -> Result<()> {
    outputs.sort_by_key(|output| !matches!(output.target, Target::File(_)));
    let mut published = Vec::new();
    let mut renames = Vec::new();
    for output in outputs {
        output.transfer().map_err(describe_failure(&output.name, &published))?;
        match output.target {
            Target::File(path) => renames.push((output.name, output.temporary, path)),
            _ => published.push(output.name),
        }
    }
    run_uninterrupted(|| {
        for (name, _, path) in renames.iter().skip(1).filter(|(_, _, path)| path.exists()) {
            fs::remove_file(path).map_err(describe_failure(name, &published))?;
        }
        let mut directories = BTreeSet::new();
        for (name, temporary, path) in renames {
            temporary.persist(&path).map_err(describe_failure(&name, &published))?;
            published.push(name);
            directories.extend(path.parent().map(Path::to_owned));
        }
        for directory in directories {
            // A directory can be writable without being readable.
            if let Ok(handle) = File::open(&directory) {
                handle.sync_all().map_err(describe_failure(&directory, &published))?;
            }
        }
        Ok(())
    })
}

fn describe_failure<'a>(name: &'a Path, published: &'a [PathBuf]) -> impl FnOnce(io::Error) -> Error + 'a {
    move |error| {
        if published.is_empty() {
            return Error::write(name)(error);
        }
        let names: Vec<_> = published.iter().map(|path| shown(path)).collect();
        let message = format!("{error}. These outputs of the same run were written: {}", names.join(", "));
        Error::write(name)(io::Error::new(error.kind(), message))
    }
}
