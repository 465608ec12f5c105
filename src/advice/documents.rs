//! Telling whether a file is JSON and where it has its rows, and why a document is rejected.

use super::case::Case;
use super::words::Tip;
use crate::dialect::{JsonRows, Tweak};
use crate::engine::evidence::Sample;
use crate::engine::fault::FaultKind;
use crate::engine::plan::Column;
use crate::scan::json::{Grammar, JsonErrorKind, Parser, TokenKind, skip_space, unescape};
use crate::value::Kind;

pub fn json_rows(sample: &[u8], columns: &[&Column]) -> Option<JsonRows> {
    let start = skip_space(sample, 0);
    let inner = sample.get(skip_space(sample, start + 1)).copied();
    let is_array = *sample.get(start).filter(|first| b"{[".contains(first))? == b'[';
    let in_outer_array = is_array && matches!(inner, Some(b'{' | b']'));
    let mut names_a_column = false;
    let grammar = Grammar { duplicate_keys: true, invalid_utf8: true, ..Grammar::STRICT };
    let parsed = Parser::default().value(grammar, sample, start, |token| {
        if token.kind == TokenKind::Key && token.depth == 1 + usize::from(in_outer_array) {
            let key = unescape(&sample[token.span]);
            names_a_column |= columns.iter().any(|column| key.eq_ignore_ascii_case(column.name.as_bytes()));
        }
    });
    // A document can also be the first field of a record, and the first one can be a bad row.
    let is_json = match parsed {
        Ok(end) => {
            matches!(sample[end..].trim_ascii_start(), [] | [b'{' | b'[', ..] | [b',', b'\n' | b'\r', ..])
                || sample[end..].starts_with(b"\n")
        }
        Err(error) => in_outer_array || error.kind.is_truncation() || !is_array && inner == Some(b'"'),
    };
    let are_whole =
        !names_a_column && matches!(columns, [only] if matches!(only.rule.kind, Kind::Document(_)));
    is_json.then_some(JsonRows { in_outer_array, are_arrays: is_array && !in_outer_array, are_whole })
}

pub fn explain(case: &mut Case) {
    let error = |sample: &Sample| {
        if let FaultKind::Json(error) = sample.fault.cause.kind { Some(error) } else { None }
    };
    let is_valid = |sample: &Sample, grammar| {
        Parser::default()
            .value(grammar, &sample.record, 0, |_| {})
            .is_ok_and(|end| skip_space(&sample.record, end) == sample.record.len())
    };
    case.suspect_option(
        |sample| error(sample) == Some(JsonErrorKind::DuplicateKey),
        "A key stands twice in one object. The later one can be kept.",
        &[Tweak::AllowRepeatedKeys],
    );
    case.suspect(
        |sample| error(sample) == Some(JsonErrorKind::InvalidUtf8),
        |case, samples| {
            Some(Tip::new(
                "The text is not UTF-8, as JSON must be.",
                case.fix_or(samples, &[Tweak::ReplaceInvalid], "Have it converted."),
            ))
        },
    );
    case.suspect_data(
        |sample| {
            error(sample).is_some()
                && !is_valid(sample, Grammar::STRICT)
                && is_valid(sample, Grammar { lenient: true, ..Grammar::STRICT })
        },
        "The line is JavaScript rather than JSON: it has NaN, single quotes, a bare key or a comma too many.",
        "Have it written as strict JSON, with null for NaN.",
    );
    let holds_more = |sample: &Sample| {
        ["},{", "}, {", "}{", "} {"]
            .iter()
            .any(|joint| memchr::memmem::find(&sample.record, joint.as_bytes()).is_some())
    };
    let is_unfinished = |sample: &Sample| {
        Parser::default()
            .value(Grammar::STRICT, sample.record.trim_ascii_end(), 0, |_| {})
            .is_err_and(|error| error.kind.is_truncation() || error.kind == JsonErrorKind::NoValue)
    };
    case.suspect_data(
        |sample| error(sample).is_some() && sample.record.trim_ascii() == b"{",
        "A document of several lines is broken. Its later lines are read by themselves, and parts of it may load as rows.",
        "Mend it in the file, and load that again.",
    );
    case.suspect_data(
        |sample| error(sample).is_some() && is_unfinished(sample),
        "The document is cut short, or has a raw line break in it.",
        "Have it written again, on one line.",
    );
    case.suspect_data(
        |sample| error(sample).is_some() && holds_more(sample),
        "The rest of the line is rejected as one row, although it holds several objects.",
        "With one document on each line, a bad one would cost only itself.",
    );
    case.suspect(
        |sample| sample.fault.cause.kind == FaultKind::WrongRoot && sample.record.starts_with(b"["),
        |case, _| {
            let tweak = Tweak::Json(JsonRows { in_outer_array: true, are_arrays: false, are_whole: false });
            let fix = case.lab.try_on_head(&case.exhibit.head, &[tweak]);
            Some(Tip::new(
                "The document is an array, where an object is expected for each row.",
                fix.unwrap_or("Have it written as one object on each line.".into()),
            ))
        },
    );
}
