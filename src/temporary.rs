//! Temporary files and directories that have a name.
//!
//! Each is removed when it is dropped. Each is also registered, so that the command can remove them all
//! when a signal ends the process.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io;
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::sync::lock;

const PRIVATE_PREFIX: &str = "loadgate-";
const PARTIAL_PREFIX: &str = ".loadgate-";
const PARTIAL_SUFFIX: &str = ".partial";

static REGISTRY: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
/// Held during [`run_uninterrupted`].
static CRITICAL_SECTION: Mutex<()> = Mutex::new(());

#[derive(Debug)]
pub struct TemporaryPath(PathBuf);

impl TemporaryPath {
    /// Creates a file in the system's temporary directory that no other user can read.
    pub fn create_file() -> io::Result<(File, Self)> {
        Self::register(|| Ok(tempfile::NamedTempFile::with_prefix(PRIVATE_PREFIX)?.keep()?))
    }

    /// Creates a directory in the system's temporary directory that no other user can read.
    pub fn create_directory() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(PRIVATE_PREFIX).permissions(Permissions::from_mode(0o700));
        let ((), path) = Self::register(|| Ok(((), builder.tempdir()?.keep())))?;
        Ok(path)
    }

    /// Creates a file in `directory` whose name satisfies [`is_partial_output`].
    pub fn create_partial_output(directory: &Path, permissions: Permissions) -> io::Result<(File, Self)> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(PARTIAL_PREFIX).suffix(PARTIAL_SUFFIX).permissions(permissions);
        Self::register(|| Ok(builder.tempfile_in(directory)?.keep()?))
    }

    fn register<T>(create: impl FnOnce() -> io::Result<(T, PathBuf)>) -> io::Result<(T, Self)> {
        let mut registry = lock(&REGISTRY);
        let (handle, path) = create()?;
        registry.insert(path.clone());
        Ok((handle, Self(path)))
    }

    /// Renames the file to `target`, where it stays.
    pub fn persist(self, target: &Path) -> io::Result<()> {
        fs::rename(&self.0, target)?;
        lock(&REGISTRY).remove(&self.0);
        Ok(())
    }
}

impl Deref for TemporaryPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Drop for TemporaryPath {
    fn drop(&mut self) {
        let mut registry = lock(&REGISTRY);
        if registry.remove(&self.0) {
            remove_path(&self.0);
        }
    }
}

fn remove_path(path: &Path) {
    let result = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    result.ok();
}

/// Whether `path` names an unfinished output, such as one that a killed process left behind.
pub fn is_partial_output(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    name.starts_with(PARTIAL_PREFIX.as_bytes()) && name.ends_with(PARTIAL_SUFFIX.as_bytes())
}

/// Runs `operation`, and makes [`remove_all_and_exit`] wait until it has returned.
pub fn run_uninterrupted<T>(operation: impl FnOnce() -> T) -> T {
    let _guard = lock(&CRITICAL_SECTION);
    operation()
}

/// Removes every temporary path. No other thread can create one before `exit` has ended the process.
pub fn remove_all_and_exit(exit: impl FnOnce()) {
    let _guard = lock(&CRITICAL_SECTION);
    let registry = lock(&REGISTRY);
    for path in registry.iter() {
        remove_path(path);
    }
    exit();
}
