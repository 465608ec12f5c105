//! What all dialects have in common when the files are Parquet.

use super::time_pattern;
use crate::engine::Plan;
use crate::engine::plan::{Documents, Format, Header, Mapping};
use crate::scan::json::Grammar;
use crate::scan::json::stream::Framing;
use crate::source::Compression;
use crate::value::binary::BinaryFormat;
use crate::value::{Kind, Nulls};

/// Makes the plan read the documents that the rows are written out as.
pub fn adapt(plan: &mut Plan, has_null_option: bool) {
    // In text, a word or an empty field stands for the NULL that Parquet can state.
    for rule in plan.columns.iter_mut().map(|column| &mut column.rule).filter(|_| !has_null_option) {
        if matches!(rule.kind, Kind::Text(_) | Kind::Binary(_)) {
            rule.nulls = Nulls::default();
        }
    }
    let earlier = if let Format::Json(format) = &plan.format { Some(format) } else { None };
    let is_whole = earlier.is_some_and(|format| format.mapping == Mapping::Whole);
    let case_sensitive =
        earlier.is_some_and(|format| matches!(format.mapping, Mapping::Keys { case_sensitive: true, .. }));
    let mapping =
        if is_whole { Mapping::Whole } else { Mapping::Keys { case_sensitive, all_required: false } };
    let trim = earlier.is_some_and(|format| format.trim);
    read_typed_values(plan, mapping, trim);
}

/// Makes the plan read typed values that loadgate itself has written out as JSON lines.
pub fn read_typed_values(plan: &mut Plan, mapping: Mapping, trim: bool) {
    let grammar = Grammar { duplicate_keys: true, invalid_utf8: true, ..Grammar::STRICT };
    plan.format = Format::Json(Documents {
        framing: Framing {
            grammar,
            commas: false,
            strip_outer_array: false,
            multi_line: false,
            one_per_line: false,
            max_bytes: usize::MAX,
        },
        mapping,
        trim,
        booleans_are_numbers: true,
        nul_ends_text: false,
    });
    (plan.header, plan.decoding.compression, plan.decoding.encoding) =
        (Header::Skip(0), Compression::Stated(None), None);
    for column in &mut plan.columns {
        match &mut column.rule.kind {
            // The formats of a length of time are ISO 8601's, with any number of hours.
            Kind::Temporal(temporal) if !temporal.is_span() => {
                temporal.patterns = time_pattern::iso().iter().chain(&*temporal.patterns).cloned().collect()
            }
            Kind::Binary(binary) => binary.format = BinaryFormat::Hex,
            _ => {}
        }
    }
}
