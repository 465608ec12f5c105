//! The files that a path, a glob or a prefix comes to, on disk or in S3.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::Entry;
use crate::cloud::{Url, shown};
use crate::sync::map_in_parallel;
use crate::temporary::is_partial_output;
use crate::{Error, Result};

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The files that the caller means by a name.
pub fn expand(path: &Path) -> Result<Vec<Entry>> {
    match (Url::of(path), path.to_str().filter(|text| text.contains(WILDCARDS))) {
        (Some(url), _) => expand_url(&url),
        (None, Some(pattern)) if !path.exists() => expand_glob(pattern),
        _ if is_partial_output(path) => Err(Error::Usage(format!(
            "{} is an unfinished output of a run that was killed or is still running",
            path.display()
        ))),
        _ => expand_path(path),
    }
}

/// The file at each of these paths, where there is one.
pub fn look_up(paths: &[PathBuf]) -> Result<Vec<Option<Entry>>> {
    // All are asked for before any is waited for.
    let start = |path| Url::of(path).map(|url| url.clone().look_up().map_err(Error::read(url))).transpose();
    let replies = paths.iter().map(start).collect::<Result<Vec<_>>>()?;
    let found = paths.iter().zip(replies).map(|(path, reply)| match reply {
        Some(wait) => Ok(wait().map_err(Error::read(path.display()))?.map(Entry::object)),
        None => Ok(fs::metadata(path)
            .ok()
            .filter(fs::Metadata::is_file)
            .map(|file| Entry::file(path, Some(file.len())))),
    });
    found.collect()
}

/// The files below `folder` whose paths there start with `prefix`, each with the rest as its
/// relative path.
pub fn list_prefix(folder: &Path, prefix: &str) -> Result<Vec<Entry>> {
    let (subfolder, name_start) = prefix.rsplit_once('/').unwrap_or(("", prefix));
    let entries = match Url::of(folder.join(prefix)) {
        Some(url) => list_objects(&url)?,
        None if folder.is_dir() && !folder.join(subfolder).exists() => Vec::new(),
        None => list_folder(&folder.join(subfolder))?,
    };
    let under_prefix =
        |entry: Entry| Some(Entry { relative: entry.relative.strip_prefix(name_start)?.into(), ..entry });
    Ok(entries.into_iter().filter_map(under_prefix).collect())
}

/// The object of that name, or else those that it matches as a glob, or those in the directory of that name.
fn expand_url(url: &Url) -> Result<Vec<Entry>> {
    if let Some(object) = url.clone().look_up().and_then(|wait| wait()).map_err(Error::read(url))? {
        return Ok(vec![Entry::object(object)]);
    }
    let listed = match url.key.split_once(WILDCARDS) {
        Some((prefix, _)) => {
            let pattern = glob::Pattern::new(&url.to_string())
                .map_err(|error| Error::Usage(format!("{url}: {error}")))?;
            let options = glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
            let matching = |entry: &Entry| pattern.matches_with(&entry.name.in_results, options);
            list_objects(&url.with_key(prefix)).map(|entries| entries.into_iter().filter(matching).collect())
        }
        None if url.is_folder() => list_objects(url),
        None => list_objects(&url.with_key(format!("{}/", url.key))),
    }?;
    if listed.is_empty() { Err(Error::NoInput(format!("no object matches {url}"))) } else { Ok(listed) }
}

/// Each has its path below the last folder of the prefix as its relative one.
fn list_objects(prefix: &Url) -> Result<Vec<Entry>> {
    let folder_len = prefix.key.rfind('/').map_or(0, |slash| slash + 1);
    let objects = prefix.list().map_err(Error::read(prefix))?.into_iter();
    Ok(objects
        .filter_map(|object| {
            Some(Entry {
                relative: object.url.key.get(folder_len..)?.into(),
                is_named: false,
                ..Entry::object(object)
            })
        })
        .collect())
}

/// A file that the pattern reaches in several ways is listed once.
fn expand_glob(pattern: &str) -> Result<Vec<Entry>> {
    let mut paths = vec![PathBuf::new()];
    for component in Path::new(pattern) {
        let text = component.to_string_lossy();
        if !text.contains(WILDCARDS) {
            paths.iter_mut().for_each(|path| path.push(component));
            continue;
        }
        let component_pattern = glob::Pattern::new(&text)
            .map_err(|error| Error::Usage(format!("{}: {error}", shown(Path::new(pattern)))))?;
        let mut matches = Vec::new();
        for directory in &paths {
            matches.extend(match_component(directory, &component_pattern)?);
        }
        paths = matches;
    }
    paths.retain(|path| path.symlink_metadata().is_ok() && !is_partial_output(path));
    paths.retain(|path| !pattern.ends_with('/') || path.is_dir());
    paths.sort_unstable();
    let mut entries = Vec::new();
    for path in paths {
        entries.extend(expand_path(&path)?);
    }
    let mut seen = HashSet::new();
    entries.retain(|entry| seen.insert(entry.path().map(Path::to_owned)));
    if entries.is_empty() {
        return Err(Error::NoInput(format!("no file matches {}", shown(Path::new(pattern)))));
    }
    Ok(entries)
}

/// Returns the paths in `directory` that match one component of a glob. `**` matches `directory` and every
/// directory below it.
///
/// `glob::glob_with` is not used, because it skips a name that is not UTF-8, or panics on it.
fn match_component(directory: &Path, pattern: &glob::Pattern) -> Result<Vec<PathBuf>> {
    let root = if directory.is_empty() { Path::new(".") } else { directory };
    if !root.is_dir() {
        return Ok(Vec::new());
    }
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let is_recursive = pattern.as_str() == "**";
    let is_match = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        if is_recursive {
            entry.depth() == 0 || entry.file_type().is_dir() && !name.starts_with('.')
        } else {
            pattern.matches_with(&name, options)
        }
    };
    let walker = if is_recursive {
        WalkDir::new(root).follow_links(true)
    } else {
        WalkDir::new(root).min_depth(1).max_depth(1)
    };
    let mut matches = Vec::new();
    for entry in walker.into_iter().filter_entry(is_match) {
        let entry = entry.map_err(convert_walk_error(root))?;
        matches.push(directory.join(entry.path().strip_prefix(root).unwrap_or(entry.path())));
    }
    Ok(matches)
}

fn expand_path(path: &Path) -> Result<Vec<Entry>> {
    let metadata = fs::metadata(path).map_err(Error::read(shown(path)))?;
    if metadata.is_dir() {
        list_folder(path)
    } else {
        Ok(vec![Entry::file(path, metadata.is_file().then_some(metadata.len()))])
    }
}

/// Lists every regular file below `folder` except unfinished outputs. A warehouse loads hidden files too.
fn list_folder(folder: &Path) -> Result<Vec<Entry>> {
    const MIN_FILES_PER_TASK: usize = 512;
    let mut files = Vec::new();
    for found in WalkDir::new(folder).follow_links(true) {
        let found = found.map_err(convert_walk_error(folder))?;
        if found.file_type().is_file() && !is_partial_output(found.path()) {
            files.push(found);
        }
    }
    let mut entries = map_in_parallel(&files, MIN_FILES_PER_TASK, |file| {
        let relative = file.path().strip_prefix(folder).unwrap_or(file.path()).to_string_lossy().into();
        let size = file.metadata().map_err(convert_walk_error(folder))?.len();
        Ok(Entry { relative, is_named: false, ..Entry::file(file.path(), Some(size)) })
    })?;
    entries.sort_unstable_by(|a, b| a.relative.cmp(&b.relative));
    Ok(entries)
}

fn convert_walk_error(root: &Path) -> impl FnOnce(walkdir::Error) -> Error {
    move |error| Error::Read {
        name: error.path().unwrap_or(root).display().to_string(),
        source: error.into_io_error().unwrap_or_else(|| io::Error::other("a loop of links")),
    }
}
