//! Which of the files at hand a statement loads.

use regex::Regex;

use super::location::Location;
use super::{Request, manifest};
use crate::engine::report::Warning;
use crate::source::{Entry, Input, Origin, Refusal};
use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub from: Option<Location>,
    pub listing: Listing,
    /// The statement fails with this, and reads no file.
    pub refusal: Option<Entry>,
    /// A rule, and its spelling for messages.
    pub filter: Option<(Filter, String)>,
    /// Whole files are taken while the bytes so far are no more than this.
    pub size_limit: Option<u64>,
}

/// What a location is to its files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Listing {
    #[default]
    Prefix,
    Glob,
    Manifest {
        /// Each entry must have its file's size as `meta.content_length`.
        needs_lengths: bool,
    },
}

#[derive(Clone, Debug)]
pub enum Filter {
    /// These paths, which must be there.
    Names(Vec<String>),
    /// Matches a whole storage path.
    Pattern(Regex),
}

impl Selection {
    /// The files to check, in order. `inputs`, if there are any, stand in for the location.
    pub fn select(
        &self,
        inputs: &[Input],
        request: &Request,
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<Entry>> {
        let maps = &request.maps;
        if let Some(refusal) = &self.refusal {
            return Ok(vec![refusal.clone()]);
        }
        let location = self.from.as_ref().filter(|_| inputs.is_empty());
        let named = || Ok(inputs.iter().map(Input::entries).collect::<Result<Vec<_>>>()?.concat());
        let mut entries = match (location, self.listing) {
            (Some(location), Listing::Prefix) => location.list(maps)?,
            (Some(location), Listing::Glob) => Input::path(location.path(maps)?).entries()?,
            (Some(location), Listing::Manifest { needs_lengths }) => manifest::listed(
                &location.spellings[0],
                &manifest::read_instructions(&location.path(maps)?)?,
                needs_lengths,
                maps,
                warnings,
            )?,
            (None, _) if inputs.is_empty() => return Err(Error::NoInput("name a file to check".into())),
            (None, Listing::Manifest { needs_lengths }) => {
                manifest::expand_named(named()?, needs_lengths, maps, warnings)?
            }
            (None, _) => named()?,
        };
        if !request.removed_files.is_empty() {
            entries.retain(|entry| {
                entry.get_location().is_none_or(|path| !request.removed_files.contains(&path))
            });
        }
        if let Some((filter, spelling)) = &self.filter {
            let storage_path = self.from.as_ref().map_or("", |from| &from.storage_path);
            // Inputs stand in for the folder that the location's prefix lies in.
            let storage_path =
                if location.is_some() { storage_path } else { storage_path.trim_end_matches(|c| c != '/') };
            entries = Filtering { filter, spelling, storage_path, location }.apply(entries, warnings)?;
        }
        if entries.is_empty() {
            let place = location.map_or("the folder", |location| &location.spellings[0]);
            return Err(nothing_to_load(&format!("{place} holds no file")));
        }
        if let Some(limit) = self.size_limit {
            let sizes = entries.iter().scan(0, |total, entry| {
                *total += entry.size.unwrap_or_default();
                Some(*total)
            });
            let taken = 1 + sizes.take_while(|&total| total <= limit).count();
            let left = entries.split_off(taken.min(entries.len()));
            warnings.extend(warn(
                "files_passed_over",
                &left,
                "Not checked, because the size limit stops the load before",
            ));
        }
        Ok(entries)
    }
}

struct Filtering<'a> {
    filter: &'a Filter,
    spelling: &'a str,
    storage_path: &'a str,
    location: Option<&'a Location>,
}

impl Filtering<'_> {
    fn apply(&self, entries: Vec<Entry>, warnings: &mut Vec<Warning>) -> Result<Vec<Entry>> {
        let spelling = self.spelling;
        let are_all_named = !entries.is_empty() && entries.iter().all(|entry| entry.is_named);
        let (mut selected, mut others): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| self.selects(entry));
        if are_all_named && selected.is_empty() {
            // A local copy seldom has the path that it would have on a stage.
            warnings.extend(warn(
                "files_not_selected",
                &others,
                &format!("Checked as named, but {spelling} would not select"),
            ));
            return Ok(others);
        }
        if let (Filter::Names(names), false) = (self.filter, are_all_named) {
            let absent =
                names.iter().filter(|name| !selected.iter().any(|entry| self.is_called(entry, name)));
            let absent: Vec<_> = absent.map(|name| self.absent(name)).collect();
            selected.extend(absent);
        }
        if let (None, Some(other)) = (selected.first(), others.first()) {
            let path = format!("{}{}", self.storage_path, other.relative);
            return Err(nothing_to_load(&format!("{spelling} matches no path as a whole; one is {path}")));
        }
        others.retain(|entry| entry.is_named);
        warnings.extend(warn(
            "files_passed_over",
            &others,
            &format!("Not checked, because {spelling} does not select"),
        ));
        Ok(selected)
    }

    fn selects(&self, entry: &Entry) -> bool {
        match self.filter {
            Filter::Names(names) => names.iter().any(|name| self.is_called(entry, name)),
            Filter::Pattern(pattern) => pattern.is_match(&format!("{}{}", self.storage_path, entry.relative)),
        }
    }

    fn is_called(&self, entry: &Entry, name: &str) -> bool {
        match self.location {
            Some(_) => entry.relative == name,
            None if entry.is_named => name.rsplit('/').next() == Some(&entry.relative),
            None => entry.relative == name.trim_start_matches('/'),
        }
    }

    fn absent(&self, name: &str) -> Entry {
        let entry = Entry::named(name, Origin::Refused(Refusal::Absent), Some(0));
        Entry { name: self.location.map_or(entry.name.clone(), |location| location.name_of(name)), ..entry }
    }
}

/// A warehouse may call this a success, but a check of nothing must not pass for a clean one.
fn nothing_to_load(reason: &str) -> Error {
    Error::NoInput(format!("{reason}, so the load would run with 0 files processed"))
}

fn warn(kind: &'static str, entries: &[Entry], lead: &str) -> Option<Warning> {
    let first = &entries.first()?.name.in_results;
    let text = match entries.len() - 1 {
        0 => format!("{lead} {first}."),
        more => format!("{lead} {first} and {more} more."),
    };
    Some(Warning::new(kind, entries.len() as u64, text))
}
