//! What the name of an output refers to.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::cloud::{Bucket, Url, get_scheme};

/// The limit of Linux for one path.
const MAX_SYMLINK_HOPS: usize = 40;

pub enum Target {
    /// A regular file, existing or not, at this absolute path with no symbolic link as its last part.
    File(PathBuf),
    Object(Arc<Bucket>, Url),
    Stdout,
    Stderr,
    /// A device, a named pipe or another open descriptor. It is appended to, and never replaced.
    Device,
}

impl Target {
    pub fn resolve(name: &Path) -> io::Result<Self> {
        if let Some(url) = Url::of(name) {
            if url.is_folder() {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            if name.as_os_str() != &*url.to_string() {
                return Err(io::Error::other("credentials belong in the environment, and not in a name"));
            }
            return Ok(Self::Object(Bucket::connect(&url.bucket)?, url));
        }
        refuse_url(name)?;
        Self::resolve_local(name)
    }

    fn resolve_local(name: &Path) -> io::Result<Self> {
        if name == "-" {
            return Ok(Self::Stdout);
        }
        let mut path = std::path::absolute(name)?;
        for _ in 0..MAX_SYMLINK_HOPS {
            // The link of a descriptor leads to the file that the shell opened, which must not be replaced.
            match get_descriptor(&path) {
                Some(1) => return Ok(Self::Stdout),
                Some(2) => return Ok(Self::Stderr),
                Some(_) => return Ok(Self::Device),
                None => {}
            }
            let Ok(link) = fs::read_link(&path) else { break };
            path = path.with_file_name(link);
        }
        match fs::metadata(&path) {
            Ok(metadata) if metadata.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(metadata) if !metadata.is_file() => Ok(Self::Device),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(Self::File(path)),
        }
    }
}

/// Returns N if `path` is `/dev/fd/N` or `/proc/PID/fd/N`, through any link to that directory.
fn get_descriptor(path: &Path) -> Option<u32> {
    let number = path.file_name()?.to_str()?.parse().ok()?;
    let directory = path.parent()?.canonicalize().ok()?;
    let lists_descriptors =
        directory == Path::new("/dev/fd") || directory.starts_with("/proc") && directory.ends_with("fd");
    lists_descriptors.then_some(number)
}

/// Fails if `path` is a URL, which the file system would take for a relative path.
pub fn refuse_url(path: &Path) -> io::Result<()> {
    match get_scheme(path) {
        Some(scheme) => Err(io::Error::other(format!("the URL scheme {scheme}:// is not supported here"))),
        None => Ok(()),
    }
}

pub fn is_stdout(name: &Path) -> bool {
    matches!(Target::resolve_local(name), Ok(Target::Stdout))
}
