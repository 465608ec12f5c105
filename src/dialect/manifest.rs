//! Small JSON files that tell a load what to do: lists of files, and of paths into documents.

use std::io;
use std::path::Path;

use serde::Deserialize;

use super::location::{Location, Map};
use crate::source::{Entry, Origin, Refusal, look_up};
use crate::{Error, Result, Warning};

/// A larger file of instructions is surely something else.
const MOST_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
struct Manifest {
    entries: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    url: String,
    #[serde(default)]
    mandatory: bool,
    meta: Option<Meta>,
}

#[derive(Deserialize)]
struct Meta {
    content_length: Option<u64>,
}

pub fn read_instructions(path: &Path) -> Result<Vec<u8>> {
    let found = look_up(&[path.into()])?.pop().flatten();
    found.ok_or_else(|| Error::read(path.display())(io::ErrorKind::NotFound.into()))?.start(MOST_BYTES)
}

/// Stands for a statement that fails on its instructions, whatever its error limit.
pub fn refusal(name: &str, reason: String) -> Entry {
    Entry::named(name, Origin::Refused(Refusal::BadInstructions(reason)), Some(0))
}

/// Puts the files that they list in place of those entries that are manifests.
pub fn expand_named(
    entries: Vec<Entry>,
    needs_lengths: bool,
    maps: &[Map],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Entry>> {
    let (mut expanded, mut unlisted) = (Vec::new(), 0);
    for entry in entries {
        if entry.is_named
            && entry.is_stored()
            && !matches!(entry.origin, Origin::Memory(_))
            && is_manifest(&entry)?
        {
            expanded.extend(listed(
                &entry.name.in_results,
                &entry.start(MOST_BYTES)?,
                needs_lengths,
                maps,
                warnings,
            )?);
        } else {
            unlisted += 1;
            expanded.push(entry);
        }
    }
    let text = "The files are checked as named, without the manifest. Name it instead to check the list too.";
    warnings.extend((unlisted > 0).then(|| Warning::new("manifest_not_read", unlisted, text.into())));
    Ok(expanded)
}

fn is_manifest(entry: &Entry) -> Result<bool> {
    let start: Vec<_> = entry.start(256)?.into_iter().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let path = Path::new(&entry.relative);
    let name = path.file_stem().into_iter().chain(path.extension());
    Ok(start.starts_with(br#"{"entries":["#)
        || name.into_iter().any(|part| part.eq_ignore_ascii_case("manifest")))
}

/// The files that a manifest lists.
pub fn listed(
    name: &str,
    manifest: &[u8],
    needs_lengths: bool,
    maps: &[Map],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Entry>> {
    let manifest: Manifest = match serde_json::from_slice(manifest) {
        Ok(manifest) => manifest,
        // The error's own text could quote a signed URL.
        Err(error) => {
            return Ok(vec![refusal(
                name,
                format!(
                    "Manifest file is not in correct json format: line {}, column {}",
                    error.line(),
                    error.column()
                ),
            )]);
        }
    };
    if !manifest.entries.iter().all(|listed| listed.url.starts_with("s3://")) {
        return Ok(vec![refusal(
            name,
            "COPY with MANIFEST parameter requires full path of an S3 object.".into(),
        )]);
    }
    if needs_lengths && manifest.entries.iter().any(|listed| listed.meta.is_none()) {
        let reason =
            "File entry does not have 'meta' key. A manifest of Parquet files needs meta.content_length";
        return Ok(vec![refusal(name, reason.into())]);
    }
    let locations: Vec<_> = manifest.entries.iter().map(|listed| Location::plain(&listed.url)).collect();
    let found = look_up(&locations.iter().map(|location| location.path(maps)).collect::<Result<Vec<_>>>()?)?;
    let (mut entries, mut absent) = (Vec::new(), Vec::new());
    for ((location, found), Listed { mandatory, meta, .. }) in
        locations.iter().zip(found).zip(manifest.entries)
    {
        let name = location.name_of("");
        if let Some(entry) = found {
            if needs_lengths && entry.size != meta.and_then(|meta| meta.content_length) {
                let (file, size) = (&name.in_results, entry.size.unwrap_or_default());
                return Ok(vec![refusal(
                    file,
                    format!("The manifest's content_length for {file} is not the file's size, {size}"),
                )]);
            }
            entries.push(Entry { name, ..entry });
        } else if mandatory {
            entries.push(Entry::named(&name.in_results, Origin::Refused(Refusal::Absent), Some(0)));
        } else {
            absent.push(name.in_results);
        }
    }
    if let Some(first) = absent.first() {
        let text = format!(
            "The manifest lists {first}, which is not there and not mandatory, so the load goes on without it. Such files: {}.",
            absent.len()
        );
        warnings.push(Warning::new("files_missing", absent.len() as u64, text));
    }
    if entries.is_empty() {
        entries.push(refusal(name, "Manifest does not list any file that exists".into()));
    }
    Ok(entries)
}
