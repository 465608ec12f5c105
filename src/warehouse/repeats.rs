//! Files and rows that a table has had before: skipping them, warning of them, and refusing them.

use std::collections::HashMap;

use super::reconcile::Reconciliation;
use super::{Job, JobFile, JobState};
use crate::advice::counted;
use crate::check::Prepared;
use crate::source::{Entry, Origin};
use crate::{Error, Result, Status, Warning};

/// How long a warehouse that passes over loaded files remembers them.
const MEMORY: jiff::SignedDuration = jiff::SignedDuration::from_hours(64 * 24);

/// Of a regular file.
#[derive(Clone)]
pub struct Identity {
    pub path: String,
    pub hash: String,
    pub bytes: u64,
}

pub struct SkippedFile {
    pub entry: Entry,
    pub identity: Identity,
    pub loaded_by: u64,
}

pub fn identify(entry: &Entry) -> Result<Option<Identity>> {
    let (path, bytes) = match (&entry.origin, entry.size) {
        (Origin::File(path), Some(bytes)) => {
            (path.canonicalize().map_err(Error::read(&entry.name.in_results))?.display().to_string(), bytes)
        }
        (Origin::Object(object), Some(bytes)) => (object.url.to_string(), bytes),
        _ => return Ok(None),
    };
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    entry.read_through(|bytes| hash.update(bytes))?;
    Ok(Some(Identity { path, hash: format!("{:032x}", hash.digest128()), bytes }))
}

pub fn is_recent(job: &Job) -> bool {
    job.started.parse().is_ok_and(|started| jiff::Timestamp::now().duration_since(started) < MEMORY)
}

fn loaded_files(jobs: &[Job]) -> impl Iterator<Item = (&Job, &JobFile)> {
    let files = jobs
        .iter()
        .filter(|job| job.state == JobState::Committed)
        .flat_map(|job| job.files.iter().map(move |file| (job, file)));
    files.filter(|(_, file)| matches!(file.status, Status::Loaded | Status::PartiallyLoaded))
}

pub fn refuse_repeat(earlier: &[Job], entries: &[Entry], identities: &[Option<Identity>]) -> Result<()> {
    for (entry, identity) in entries.iter().zip(identities) {
        let name = &entry.name.in_results;
        let Identity { hash, .. } = identity.as_ref().ok_or_else(|| {
            Error::Usage(format!(
                "{name}: a retry needs a regular file, so that a repeat of it can be refused"
            ))
        })?;
        let is_same = |(_, file): &(&Job, &JobFile)| file.hash.as_ref() == Some(hash) && file.rows_loaded > 0;
        if let Some((job, _)) = loaded_files(earlier).find(is_same) {
            return Err(Error::Warehouse(format!(
                "{name} was already loaded, by job {}; loading it again would repeat its rows",
                job.id
            )));
        }
    }
    Ok(())
}

/// Takes out the files that the warehouse would skip, and warns of others that it has had before.
pub fn pass_over_loaded(
    prepared: &mut Prepared,
    identities: &mut Vec<Option<Identity>>,
    earlier: &[Job],
) -> Vec<SkippedFile> {
    let mut loaded = HashMap::<_, Vec<_>>::new();
    loaded_files(earlier)
        .for_each(|(job, file)| loaded.entry(file.hash.as_ref()).or_default().push((job, file)));
    let mut in_this_job = HashMap::new();
    let (mut skipped, mut notes) = (Vec::new(), HashMap::<_, (u64, String)>::new());
    for (entry, identity) in std::mem::take(&mut prepared.entries).into_iter().zip(std::mem::take(identities))
    {
        let (name, same_bytes) = (
            &entry.name.in_results,
            identity
                .as_ref()
                .and_then(|identity| loaded.get(&Some(&identity.hash)))
                .map_or(&[][..], Vec::as_slice),
        );
        let same_file = same_bytes.iter().rfind(|(job, file)| {
            file.path.as_ref() == identity.as_ref().map(|identity| &identity.path) && is_recent(job)
        });
        let mut note = |kind, text| notes.entry(kind).or_insert((0, text)).0 += 1;
        match (same_file.filter(|_| prepared.statement.skips_loaded_files), identity.clone()) {
            (Some((job, _)), Some(identity)) => {
                let owed = if job.rows_owed > 0 {
                    format!(", which still owes {}", counted(job.rows_owed, "row"))
                } else {
                    String::new()
                };
                note(
                    "files_skipped",
                    format!(
                        "{name} is skipped: it was loaded before, by job {}{owed}. --force loads it again.",
                        job.id
                    ),
                );
                skipped.push(SkippedFile { entry, identity, loaded_by: job.id });
            }
            (_, identity) => {
                if let Some((job, file)) = same_bytes.iter().rfind(|(_, file)| file.rows_loaded > 0) {
                    note(
                        "loaded_before",
                        format!(
                            "{name} has the same bytes as {}, which job {} loaded, so its rows are repeated.",
                            file.file, job.id
                        ),
                    );
                } else if let Some(twin) = identity
                    .as_ref()
                    .filter(|identity| identity.bytes > 0)
                    .and_then(|identity| in_this_job.insert(identity.hash.clone(), name.clone()))
                {
                    note(
                        "loaded_before",
                        format!("{name} has the same bytes as {twin}, so its rows are repeated."),
                    );
                }
                prepared.entries.push(entry);
                identities.push(identity);
            }
        }
    }
    for kind in ["files_skipped", "loaded_before"] {
        prepared
            .warnings
            .extend(notes.remove(kind).map(|(count, text)| Warning::of_files(kind, count, text)));
    }
    skipped
}

/// Refuses a retry of the job `root` that would repeat rows, or that has more rows than can be outstanding.
pub fn refuse_bad_retry(root: u64, reconciliation: &Reconciliation) -> Result<()> {
    let Reconciliation { repeats, unidentified_count, unsettled_count, unsettled_lines, .. } =
        *reconciliation;
    let reason = match repeats {
        Some((count, job)) => {
            format!("this retry repeats {} that job {job} has loaded", counted(count, "row"))
        }
        None if unidentified_count > unsettled_count + unsettled_lines => format!(
            "this retry has {} that job {root} did not leave out, and only {} of that job would remain",
            counted(unidentified_count, "row"),
            counted(unsettled_count, "outstanding row")
        ),
        None => return Ok(()),
    };
    Err(Error::Warehouse(format!(
        "{reason}; nothing was loaded. For the outstanding records, run: loadgate rejects --job {root} --raw FILE. To load the file anyway, add --force"
    )))
}

/// Returns the warnings for a job that commits. `key` has the names of the table's key columns.
pub fn warn_of_rows(job: &Job, reconciliation: &Reconciliation, key: &[String]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if let Some((count, earlier)) = reconciliation.repeats {
        let same = if key.is_empty() { "values".into() } else { format!("key ({})", key.join(", ")) };
        let text = format!(
            "The table already had {} with the same {same}, the first from job {earlier}, and now has both. To load only what is owed, use --retry.",
            counted(count, "row")
        );
        warnings.push(Warning::new("loaded_before", count, text));
    }
    let (count, unsettled_count) = (reconciliation.unidentified_count, reconciliation.unsettled_count);
    if let Some(root) = job.retry_of.filter(|_| count > 0 && unsettled_count > 0) {
        let by_key = if key.is_empty() {
            "the table has no key".into()
        } else {
            format!("no missing row has the same key ({})", key.join(", "))
        };
        let text = format!(
            "{} of this retry cannot be identified: {by_key}, and the fields that were valid do not single one out. So job {root} still owes {}. If they are now loaded, run: loadgate rejects --job {root} --write-off",
            counted(count, "row"),
            counted(unsettled_count, "row")
        );
        warnings.push(Warning::new("rows_unidentified", count, text));
    }
    warnings
}
