//! Where a statement loads from, and the folder that stands in for it.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::cloud::{self, Url};
use crate::source::{Entry, FileName, list_prefix};
use crate::{Error, Result};

/// A stage or URL prefix, and the folder to read it from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Map {
    pub prefix: String,
    pub folder: PathBuf,
}

/// A prefix of the paths of the files to load.
#[derive(Clone, Debug)]
pub struct Location {
    /// The ways to write it: `@stage/path`, `s3://bucket/path`. Messages use the first.
    pub spellings: Vec<String>,
    /// What stands in front of the rest of a file's path in its names.
    pub name: FileName,
    /// And in the path that a pattern must match.
    pub storage_path: String,
}

impl Location {
    /// A URL or a local path, by which results and rejects both know its files.
    pub fn plain(url: &str) -> Self {
        let url = if url.contains("://") { cloud::redact_url(url) } else { url.into() };
        Self {
            name: FileName { in_results: url.clone(), in_rejects: url.clone() },
            storage_path: url.clone(),
            spellings: vec![url],
        }
    }

    /// The path or URL for a location that is a whole name or a glob, rather than a prefix.
    pub fn path(&self, maps: &[Map]) -> Result<PathBuf> {
        self.place(maps).map(|(folder, rest)| folder.join(rest))
    }

    /// The same for a location that is to be changed. A rehearsal does that in S3 only if a map
    /// leads there.
    #[cfg(feature = "sql")]
    pub fn path_to_change(&self, maps: &[Map]) -> Result<PathBuf> {
        let place = self.mapped(maps)?.or(self.on_disk()).map(|(folder, rest)| folder.join(rest));
        place.ok_or_else(|| {
            let (name, folder) = (&self.spellings[0], self.folder());
            Error::Usage(format!("the SQL would change {name}: give a place for that with --map {folder}=DIR, where DIR may be an s3:// prefix"))
        })
    }

    pub fn name_of(&self, rest: &str) -> FileName {
        FileName {
            in_results: format!("{}{rest}", self.name.in_results),
            in_rejects: format!("{}{rest}", self.name.in_rejects),
        }
    }

    /// The files under it. Each entry's relative path is what follows the prefix.
    pub fn list(&self, maps: &[Map]) -> Result<Vec<Entry>> {
        let (folder, prefix) = self.place(maps)?;
        let entries = list_prefix(folder, prefix)?.into_iter();
        Ok(entries.map(|entry| Entry { name: self.name_of(&entry.relative), ..entry }).collect())
    }

    /// The folder in which its files are, and the prefix of their paths there.
    fn place<'a>(&'a self, maps: &'a [Map]) -> Result<(&'a Path, &'a str)> {
        if let Some(place) = self.mapped(maps)?.or(self.on_disk()) {
            return Ok(place);
        }
        let mut why_not = String::new();
        if let Some((spelling, url)) =
            self.spellings.iter().find_map(|spelling| Some((spelling, Url::of(spelling)?)))
        {
            let Err(error) = cloud::check_set_up() else {
                let (bucket, key) = spelling.split_at(spelling.len() - url.key.len());
                return Ok((Path::new(bucket), key));
            };
            why_not = format!("\nS3 itself cannot be read: {error}");
        }
        let (from, folder) = (&self.spellings[0], self.folder());
        Err(Error::NoInput(format!(
            "the SQL reads {from}: name the files to check, or give a local folder with --map {folder}=DIR{why_not}"
        )))
    }

    /// By the longest map that covers it.
    fn mapped<'a>(&'a self, maps: &'a [Map]) -> Result<Option<(&'a Path, &'a str)>> {
        let covering = maps.iter().flat_map(|map| {
            self.spellings
                .iter()
                .filter_map(move |spelling| Some((&*map.folder, rest_after(spelling, &map.prefix)?)))
        });
        match covering.min_by_key(|(_, rest)| rest.len()) {
            Some((_, rest))
                if !Path::new(rest).components().all(|part| matches!(part, Component::Normal(_))) =>
            {
                Err(Error::Usage(format!("{} leads out of its folder", self.spellings[0])))
            }
            mapped => Ok(mapped),
        }
    }

    fn on_disk(&self) -> Option<(&Path, &str)> {
        let path = self.spellings.iter().find_map(|spelling| {
            spelling
                .strip_prefix("file://")
                .or((!spelling.contains("://") && !spelling.starts_with('@')).then_some(spelling))
        })?;
        Some(
            path.rfind('/')
                .map_or((Path::new("."), path), |slash| (Path::new(&path[..=slash]), &path[slash + 1..])),
        )
    }

    /// What a map for it would name: whole parts of its path.
    fn folder(&self) -> &str {
        let from = &self.spellings[0];
        let folder = if from.contains("://") { from.trim_end_matches(|c| c != '/') } else { from };
        if folder.ends_with("://") { from } else { folder }
    }
}

/// What follows `prefix` in `location`, if it covers whole parts of the path. A stage's name has
/// no case.
fn rest_after<'a>(location: &'a str, prefix: &str) -> Option<&'a str> {
    let prefix = prefix.trim_end_matches('/');
    let name_len = if prefix.starts_with('@') { prefix.find('/').unwrap_or(prefix.len()) } else { 0 };
    let (name, rest) = location.split_at_checked(name_len)?;
    let rest =
        rest.strip_prefix(&prefix[name_len..]).filter(|_| name.eq_ignore_ascii_case(&prefix[..name_len]))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}
