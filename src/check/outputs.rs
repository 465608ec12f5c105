//! Runs that write rows to files.

use std::path::Path;

use super::{Check, Prepared};
use crate::engine::rows::{ERROR_COLUMNS, Extras};
use crate::engine::segment::Intake;
use crate::route::{Split, TypedFile};
use crate::sink::{Finished, publish_all};
use crate::{Error, FileFormat, Output, Report, Result};

impl<'a> Check<'a> {
    /// Writes the good records to one path and the bad to another, byte for byte, each with the
    /// header. Either may be left out. A path that is a folder, or ends in `/`, gets a file for each
    /// input, and one that ends in `.gz`, `.zst`, `.bz2` or `.lz4` is compressed.
    ///
    /// Every record is placed, whatever the error limit. If the SQL states none, none applies.
    pub fn split(mut self, good: Option<&Path>, bad: Option<&Path>) -> Result<Report> {
        if self.load.statement.transform.is_some() {
            return Err(Error::Usage("a COPY with a SELECT rejects the rows that it makes, and not records; use convert with --rejects".into()));
        }
        self.access.keeps_original_bytes = true;
        let mut prepared = self.prepare(Intake::Every)?;
        prepared.settle_statement()?;
        if prepared.statement.plan.parquet.is_some() {
            return Err(Error::Usage(
                "Parquet has no records to write back byte for byte; use convert with --rejects".into(),
            ));
        }
        let targets: Vec<_> = [("good", good), ("bad", bad)]
            .into_iter()
            .filter_map(|(kind, path)| Some((kind, path?)))
            .collect();
        let create = |&(kind, path): &(&str, &Path)| {
            Split::create(path, kind == "good", &prepared.statement.plan, &prepared.entries)
        };
        let splits = targets.iter().map(create).collect::<Result<Vec<_>>>()?;
        prepared.refuse_overwriting(&splits.iter().flat_map(Split::paths).cloned().collect::<Vec<_>>())?;
        let (report, rejects) =
            prepared.run(&splits.iter().map(|split| split as _).collect::<Vec<_>>(), None)?;
        let finished = splits.into_iter().map(|split| {
            is_kept(&report, Intake::Every).then(|| split.finish(report.files.len())).transpose()
        });
        let outputs = targets.into_iter().zip(finished.collect::<Result<Vec<_>>>()?);
        publish(prepared.as_listed(report), rejects, outputs)
    }

    /// Writes the rows that the warehouse would keep, with the values that it would store, to a
    /// `.parquet`, `.arrow`, `.jsonl` or `.csv` file, or to `-` for standard output.
    ///
    /// A statement that aborts leaves the path as it was.
    pub fn convert(mut self, out: impl AsRef<Path>) -> Result<Report> {
        let (out, format) = (out.as_ref(), FileFormat::of(out.as_ref(), self.format)?);
        let cluster = self.cluster.take_if(|_| self.load.statement.transform.is_none());
        let (mut prepared, extras, intake) = self.prepare_typed()?;
        prepared.refuse_overwriting(&[out.into()])?;
        let file = TypedFile::create(out, format, &prepared.statement.plan, extras)?;
        prepared.check.cluster = cluster;
        let (report, rejects) = match prepared.check.cluster {
            None => prepared.run(&[&file], Some(file.parcel_bytes()))?,
            Some(_) => prepared.run_then(&[], None, &|checked, report| {
                if is_kept(report, intake) { checked.convert(&file, out, format, extras) } else { Ok(()) }
            })?,
        };
        let finished = is_kept(&report, intake)
            .then(|| file.finish())
            .transpose()?
            .map(|(file, rows, _)| (vec![file], rows));
        publish(prepared.as_listed(report), rejects, [(("rows", out), finished)].into_iter())
    }

    pub(super) fn prepare_typed(self) -> Result<(Prepared<'a>, Extras, Intake)> {
        let extras = Extras { error_columns: self.error_columns, earlier_rows: 0 };
        let intake = if extras.error_columns { Intake::Every } else { Intake::Loaded };
        let mut prepared = self.prepare(intake)?;
        prepared.settle_statement()?;
        let plan = &prepared.statement.plan;
        let taken = plan
            .columns
            .iter()
            .find(|column| ERROR_COLUMNS.iter().any(|name| column.name.eq_ignore_ascii_case(name)));
        match (extras.error_columns, &plan.parquet, taken) {
            (true, Some(_), _) => Err(Error::Usage(
                "Parquet has no lines, so it has no error columns: column __mo_error_message not found"
                    .into(),
            )),
            (true, _, Some(column)) => {
                Err(Error::Usage(format!("column name {} is reserved for the error columns", column.name)))
            }
            _ => Ok((prepared, extras, intake)),
        }
    }
}

/// Where every record is placed, only an abort on a file that cannot be read keeps the outputs back.
pub(super) fn is_kept(report: &Report, intake: Intake) -> bool {
    report.abort.as_ref().is_none_or(|abort| intake == Intake::Every && abort.rejected_record.is_some())
}

type Written<'p> = ((&'static str, &'p Path), Option<(Vec<Finished>, u64)>);

fn publish<'p>(
    mut report: Report,
    rejects: Option<Finished>,
    outputs: impl Iterator<Item = Written<'p>>,
) -> Result<Report> {
    let mut all_files = Vec::from_iter(rejects);
    for ((kind, path), finished) in outputs {
        let (files, rows) = finished.unzip();
        all_files.extend(files.into_iter().flatten());
        report.outputs.push(Output { kind, path: path.display().to_string(), rows });
    }
    publish_all(all_files)?;
    Ok(report)
}
