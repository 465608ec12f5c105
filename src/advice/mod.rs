//! What loadgate works out from the data, beyond the warehouse's own verdict.
//!
//! - [`format`] infers how a file is laid out, and [`infer`] a table for it.
//! - A cause is explained as one of the [`whole_file`], or else by its [`records`] or its [`values`].
//!   Each fix is put to a [`trial`] on the evidence that the engine has kept.
//! - [`warnings`] and [`header`] are about rows that load.

mod case;
mod documents;
pub mod format;
mod header;
pub mod infer;
mod records;
mod sample;
mod spellings;
mod summary;
mod trial;
mod values;
mod warnings;
mod whole_file;
mod words;

use std::collections::HashMap;

use crate::Report;
use crate::engine::evidence::Evidence;
use case::Case;
pub use sample::MOST_FIELDS;
pub use trial::Lab;
pub use whole_file::describe;
pub use words::counted;

/// The default for [`Lab::max_advised`]. Further causes and warnings are not worth the time that trials take.
pub const MAX_ADVISED: usize = 24;

/// Adds the advice and the warnings.
pub fn advise(lab: &Lab, evidence: &Evidence, report: &mut Report) {
    let mut diagnoses = HashMap::new();
    for (index, (cause, key)) in report.causes.iter_mut().zip(&evidence.keys).enumerate() {
        let exhibit = evidence.exhibits.iter().find(|exhibit| exhibit.key == *key);
        cause.summary = summary::of_cause(key.0, exhibit);
        // What a query has made is not mended by an option of the files.
        if lab.statement.transform.is_some() {
            continue;
        }
        let of_file = match (exhibit.filter(|_| index < lab.max_advised), &evidence.failure) {
            (Some(exhibit), _) => diagnoses
                .entry(exhibit.head.file)
                .or_insert_with(|| whole_file::diagnose(lab, &exhibit.head))
                .clone(),
            (None, Some((file, fault))) if key.0.is_none() => whole_file::diagnose_failure(lab, *file, fault),
            _ => continue,
        };
        let explains_file = of_file.is_some();
        let tip = of_file.or_else(|| Case::new(lab, evidence, exhibit?, cause).explain());
        let Some(tip) = tip else { continue };
        cause.advice = Some(tip.text());
        cause.summary = tip.reason;
        if index == 0 && explains_file {
            report.diagnosis = cause.advice.clone();
        }
    }
    let is_all_bad = report.totals.rows > 1 && report.totals.rows_rejected == report.totals.rows;
    if let [first, others @ ..] = &mut report.causes[..]
        && is_all_bad
        && others.iter().all(|other| other.summary == first.summary && other.count < 2)
    {
        report.diagnosis.clone_from(&first.advice);
        others.iter_mut().for_each(|other| other.advice.clone_from(&first.advice));
    }
    // What little loads under a wrong format says nothing more.
    let is_misread = |file: usize| diagnoses.get(&file).is_some_and(Option::is_some);
    let is_assumed = report.warnings.iter().any(|warning| warning.kind == "header_assumed");
    let openings = evidence.openings.iter().filter(|opening| !is_assumed && !is_misread(opening.file));
    report.warnings.extend(header::review(lab, openings));
    // Values in the wrong columns fail in many ways, none of which is the cause.
    let reordered = report.warnings.iter().find(|warning| warning.kind == "header_reordered");
    if let Some(warning) = reordered.filter(|_| 2 * report.totals.rows_rejected > report.totals.rows) {
        report.diagnosis = Some(warning.text.clone());
        for cause in &mut report.causes {
            (cause.summary, cause.advice) = (warning.summary.clone(), report.diagnosis.clone());
        }
    }
    report.warnings.extend(warnings::all(lab, evidence));
}
