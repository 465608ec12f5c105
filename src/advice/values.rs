//! Why a value does not suit its column.

use super::case::Case;
use super::spellings::{NumberStyle, formats_of, is_placeholder, number_style};
use super::trial::{Lab, Tried};
use super::words::{Tip, after, counted, listed, shown};
use crate::dialect::{Tweak, Type};
use crate::engine::evidence::Sample;
use crate::engine::fault::FaultKind;
use crate::engine::plan::Column;
use crate::engine::remarks::Topic;
use crate::value::decimal::{Decimal, Excess};
use crate::value::temporal::{Temporal, TemporalKind};
use crate::value::text::Measure;
use crate::value::{Empty, Extent, Kind, Remark, ValueError, split_digits};

const MOST_FORMATS: usize = 6;

pub fn explain(case: &mut Case) {
    let Some(column) = case.column() else { return };
    let (name, any) = (&column.name, |_: &Sample| true);
    let error = match case.exhibit.key.0 {
        Some(FaultKind::Value(error)) => error,
        Some(FaultKind::Unfed) => {
            return case.suspect_data(
                any,
                &format!("Nothing in the file fills {name}, which is NOT NULL."),
                "Give it a field or a default.",
            );
        }
        _ => return,
    };
    case.suspect_data(
        |sample| sample.value.starts_with("\u{FEFF}".as_bytes()),
        "The file starts with a byte order mark, which is read as data.",
        "Have it saved as UTF-8 without one.",
    );
    match (error, &column.rule.kind) {
        (ValueError::Null, _) => missing(case, column),
        (ValueError::Nul, _) => case.suspect_data(
            any,
            &format!("{name} holds a NUL byte (0x00)."),
            "No option lets it through: have it taken out of the file.",
        ),
        (ValueError::InvalidUtf8, _) => case.suspect(any, encoding),
        (ValueError::WrongKind, Kind::Temporal(_)) => case.suspect_data(
            any,
            &format!("{name} is a {}, and a number does not cast to that type.", column.type_name),
            "Have the value written as a string, or load it into a timestamp column.",
        ),
        (ValueError::NotAscii, _) => case.suspect(any, |case, samples| {
            enlarge(case, samples, column, format!("{name} is a CHAR, which takes only ASCII."))
        }),
        (ValueError::TooLong, Kind::Text(text)) => {
            let fits_trimmed = |sample: &Sample| text.len(sample.value.trim_ascii()) <= text.max_len;
            case.suspect_option(fits_trimmed, "Spaces around the value make it too long.", &[Tweak::Trim]);
            let fits_as_characters =
                |sample: &&Sample| String::from_utf8_lossy(&sample.value).chars().count() <= text.max_len;
            case.suspect(any, |case, samples| {
                let (len, unit) = (
                    needed(case, column)?.len,
                    if text.measure == Measure::Characters { "character" } else { "byte" },
                );
                let why = if samples.iter().any(fits_as_characters) {
                    " The length counts bytes, and a character outside ASCII takes two to four."
                } else {
                    ""
                };
                enlarge(
                    case,
                    samples,
                    column,
                    format!(
                        "{name} holds {}, and its longest value has {len}.{why}",
                        counted(text.max_len, unit)
                    ),
                )
            });
        }
        (ValueError::Malformed | ValueError::OutOfRange, kind) => {
            case.suspect(
                |sample| is_placeholder(&sample.value),
                |case, samples| placeholders(case, samples, column),
            );
            match kind {
                Kind::Decimal(_) | Kind::Float(_) => numbers(case, column),
                Kind::Temporal(temporal) => dates(case, column, temporal),
                Kind::Boolean(words) => {
                    let reason = format!(
                        "{name} takes only {} for true, and {} for false.",
                        words.truthy.join(", "),
                        words.falsy.join(", ")
                    );
                    case.suspect_data(any, &reason, "");
                }
                _ => {}
            }
        }
        _ => {}
    }
}

fn missing(case: &mut Case, column: &Column) {
    let name = &column.name;
    let how = if column.rule.nulls.empty == Empty::Blank {
        "BLANKSASNULL makes an empty or blank string NULL"
    } else {
        "EMPTYASNULL makes an empty string NULL"
    };
    let is_empty_text = |sample: &Sample| {
        sample.fault.content.is_some()
            && sample.value.trim_ascii().is_empty()
            && matches!(column.rule.kind, Kind::Text(_))
    };
    case.suspect_option(is_empty_text, &format!("{how}, and {name} is NOT NULL."), &[Tweak::KeepEmpty]);
    case.suspect_data(
        |_| true,
        &format!("{name} has no value, and is NOT NULL."),
        "Have it filled in, or let the column be NULL.",
    );
}

fn encoding(case: &Case, samples: &[&Sample]) -> Option<Tip> {
    let byte = samples[0].value.utf8_chunks().find_map(|chunk| chunk.invalid().first().copied());
    let first = byte.map_or_default(|byte| format!("The first such byte is 0x{byte:02X}. "));
    let attempt = |name: &&str| case.attempt(samples, &[Tweak::Encoding((*name).into())]);
    Some(
        match super::format::LIKELY_ENCODINGS
            .iter()
            .find_map(attempt)
            .filter(|tried| tried.changed.is_empty())
        {
            Some(tried) => Tip::new(
                "The text is not UTF-8. It may be in a Western European encoding, such as Windows-1252.",
                first + &tried.text,
            ),
            None => {
                let fix = case
                    .attempt(samples, &[Tweak::ReplaceInvalid])
                    .map(|tried| format!("They can be replaced, which loses them. {}", tried.text));
                Tip::new(
                    "Some bytes are not UTF-8, although others are.",
                    first + &fix.unwrap_or("Have the file converted.".into()),
                )
            }
        },
    )
}

fn placeholders(case: &Case, samples: &[&Sample], column: &Column) -> Option<Tip> {
    let text = |word: &Vec<u8>| String::from_utf8_lossy(word).into_owned();
    let mut new: Vec<_> = samples.iter().map(|sample| text(&sample.value)).collect();
    new.sort();
    new.dedup();
    let reason = match &new[..] {
        [empty] if empty.is_empty() => "An empty string is not NULL, and is no value of this type.",
        _ => "A placeholder stands for a missing value.",
    };
    let all: Vec<_> = column.rule.nulls.words.iter().map(text).chain(new.iter().cloned()).collect();
    // Some dialects have only one word for NULL.
    let commonest = new
        .iter()
        .max_by_key(|word| samples.iter().filter(|sample| sample.value == word.as_bytes()).count())?;
    let tried = [all, vec![commonest.clone()]]
        .into_iter()
        .find_map(|words| case.attempt(samples, &[Tweak::Nulls(words)]));
    Some(Tip::new(
        reason,
        tried.map_or_else(
            || format!("Have {} left empty instead.", listed(new.iter().map(shown), 3)),
            |tried| tried.text,
        ),
    ))
}

fn numbers(case: &mut Case, column: &Column) {
    let name = &column.name;
    case.suspect(
        |sample| Decimal::extent(&sample.value).is_some(),
        |case, samples| {
            let (extent, Kind::Decimal(decimal)) = (needed(case, column)?, &column.rule.kind) else {
                return None;
            };
            let reason = if decimal.excess == Excess::Refuse
                && samples
                    .iter()
                    .any(|sample| !sample.value.trim_ascii().iter().skip(1).all(u8::is_ascii_digit))
            {
                format!("{name} takes only whole numbers, written without a point or an exponent.")
            } else {
                format!(
                    "The number is out of the range of {name}; the longest has {} before its point.",
                    counted(extent.len, "digit")
                )
            };
            enlarge(case, samples, column, reason)
        },
    );
    let has = |style| case.exhibit.samples.iter().any(|sample| number_style(&sample.value) == Some(style));
    // Other values can tell what a comma before three digits is.
    let comma = [NumberStyle::DecimalComma, NumberStyle::Thousands]
        .into_iter()
        .find(|&style| has(style))
        .unwrap_or(NumberStyle::EitherComma);
    let style = |sample: &Sample| {
        number_style(&sample.value).map(|style| if style == NumberStyle::EitherComma { comma } else { style })
    };
    for (wanted, what) in [
        (NumberStyle::DecimalComma, "a decimal comma"),
        (NumberStyle::Thousands, "separators between its thousands"),
        (NumberStyle::EitherComma, "a comma, which could mark decimals or thousands"),
        (NumberStyle::Currency, "a currency sign"),
        (NumberStyle::Percent, "a percent sign"),
        (NumberStyle::Accounting, "brackets or a trailing minus for its sign"),
    ] {
        let fix = format!(
            "No option reads that. Have it written like -1234.5, or load {name} as text and convert it afterwards."
        );
        case.suspect_data(|sample| style(sample) == Some(wanted), &format!("The number has {what}."), &fix);
    }
}

fn dates(case: &mut Case, column: &Column, temporal: &Temporal) {
    let name = &column.name;
    if temporal.kind == TemporalKind::Time {
        let is_span = |sample: &Sample| match split_digits(&sample.value) {
            ([], [b'-', b'0'..=b'9', ..]) => true,
            (hours, rest) => {
                rest.starts_with(b":") && (hours.len() > 2 || hours.len() == 2 && hours >= &b"24"[..])
            }
        };
        return case.suspect_data(
            is_span,
            "The value is a length of time, and a time of day runs only from 00:00:00 to 23:59:59.",
            &format!("Make {name} text, or a number of seconds."),
        );
    }
    let has_long_year = |sample: &Sample| matches!(split_digits(&sample.value), (year, [b'-' | b'/', ..]) if year.len() == 5 || year.len() == 6);
    case.suspect_data(has_long_year, "The year has five digits or more.", "Have it corrected.");
    case.suspect(|sample| !formats_of(&sample.value).is_empty(), |case, samples| {
        let mut formats: Vec<_> = Vec::new();
        for format in samples.iter().flat_map(|sample| formats_of(&sample.value)) {
            formats.extend((formats.len() < MOST_FORMATS && !formats.contains(&format)).then_some(format));
        }
        let attempt = |format: &String| Some((format.clone(), case.attempt(samples, &[format_tweak(temporal, format)])?));
        let mut tried: Vec<(String, Tried)> = formats.iter().filter_map(attempt).collect();
        tried.sort_by_key(|(_, tried)| std::cmp::Reverse(tried.rescued));
        if tried.first().is_none_or(|(_, tried)| tried.rescued < samples.len() as u64) {
            let auto = attempt(&"auto".into()).filter(|(_, auto)| tried.first().is_none_or(|(_, best)| auto.rescued > best.rescued));
            tried.splice(..0, auto);
        }
        Some(match &tried[..] {
            [(best, tried), (other, next), ..] if next.rescued == tried.rescued => {
                Tip::new(format!("The dates in {name} fit both {best} and {other}, and neither is the format in force."), after("Find out which it is. For the first", &tried.text))
            }
            [(best, tried), ..] if best == "auto" => Tip::new(format!("The values in {name} are not in the format in force."), &tried.text),
            [(best, tried), ..] => Tip::new(format!("The values in {name} are written as {best}."), &tried.text),
            [] => {
                let read = formats.iter().map(|format| (format, count_readable(format, samples))).filter(|&(_, count)| count > 0);
let usual = if temporal.kind == TemporalKind::Date { "2031-12-25" } else { "2031-12-25 23:59:00" };
match read.rev().max_by_key(|&(_, count)| count) {
 Some((format, _)) => Tip::new(format!("These values are written as {format}, and no option reads that as well as the load's other dates."), format!("Have them written like {usual}, or load {name} as text and convert it afterwards.")),
None => Tip::new("There is no such day or time.", "Have it corrected."),
                }
            }
        })
    });
}

/// How many are real dates in this format, whatever the dialect.
fn count_readable(format: &str, samples: &[&Sample]) -> usize {
    let rule = crate::Dialect::Snowflake.rule_of(Type::Timestamp, &[Tweak::TimestampFormat(format.into())]);
    samples
        .iter()
        .filter(|sample| {
            format.starts_with("epoch")
                || rule.as_ref().is_some_and(|rule| rule.kind.check(&sample.value).is_ok())
        })
        .count()
}

pub fn format_tweak(temporal: &Temporal, format: &str) -> Tweak {
    if temporal.kind == TemporalKind::Date {
        Tweak::DateFormat(format.into())
    } else {
        Tweak::TimestampFormat(format.into())
    }
}

/// The room that the column's rejected values need, over all files.
fn needed(case: &Case, column: &Column) -> Option<Extent> {
    let column = case.lab.plan().columns.iter().position(|other| other.name == column.name);
    Some(case.evidence.remarks.get(&Topic { remark: Remark::TooBig, column })?.1.extent)
}

/// The smallest type that holds what the column does, and this much.
pub fn larger_type(column: &Column, extent: Extent) -> Option<Type> {
    match &column.rule.kind {
        Kind::Text(text) => Some(Type::Text(extent.len.max(text.max_len))),
        Kind::Decimal(decimal)
            if decimal.integer_bits.is_some_and(|bits| bits < 64) && extent.len < 19 && extent.scale == 0 =>
        {
            Some(Type::Integer)
        }
        Kind::Decimal(decimal) => {
            let (whole, scale) = (
                extent.len.max((decimal.precision - decimal.scale).into()),
                extent.scale.max(decimal.scale.into()),
            );
            Some(Type::Decimal { precision: (whole + scale).min(38).max(extent.len + scale), scale })
        }
        _ => None,
    }
}

/// What to type for a column to have this type.
pub fn retyping(lab: &Lab, column: &Column, wanted: Type) -> Option<String> {
    let dialect = lab.load.dialect;
    let declared = format!("Declare {} as {}.", column.name, dialect.type_name(wanted)?);
    Some(
        dialect
            .alteration(&lab.statement.table, column, wanted)
            .map_or(declared, |alter| format!("Run {alter}")),
    )
}

fn enlarge(case: &Case, samples: &[&Sample], column: &Column, reason: String) -> Option<Tip> {
    let fix = || {
        let mut extent = needed(case, column)?;
        let refuses_points =
            matches!(column.rule.kind, Kind::Decimal(decimal) if decimal.excess == Excess::Refuse);
        extent.scale = if refuses_points { extent.scale } else { 0 };
        let attempt = |wanted: Type| {
            let mut plan = case.lab.plan().clone();
            let retyped = plan.columns.iter_mut().find(|other| other.name == column.name)?;
            (retyped.rule.kind, retyped.type_name) =
                (case.lab.load.dialect.rule_of(wanted, &[])?.kind, String::new());
            let tried = case
                .lab
                .try_plan(case.exhibit, samples, &plan)
                .filter(|tried| wanted != Type::Integer || tried.rescued == samples.len() as u64)?;
            Some(format!(
                "{} That is the least that fits every row read. {}",
                retyping(case.lab, column, wanted)?,
                tried.text
            ))
        };
        larger_type(column, extent).and_then(attempt).or_else(|| {
            refuses_points.then(|| attempt(Type::Decimal { precision: extent.len.max(18), scale: 0 }))?
        })
    };
    Some(Tip::new(reason, fix().unwrap_or("No column of that kind is large enough.".into())))
}
