//! The engine's remarks, as warnings about rows that load.

use indicatif::HumanCount;

use super::sample::{Table, read_rows};
use super::spellings::formats_of;
use super::trial::Lab;
use super::values::{format_tweak, larger_type, retyping};
use super::whole_file::diagnose;
use super::words::{Tip, after, counted, listed, plain, shown};
use crate::Warning;
use crate::column::{Batch, TextFormat, Values};
use crate::dialect::{Tweak, Type};
use crate::engine::evidence::{Evidence, Head, Place};
use crate::engine::plan::Column;
use crate::engine::remarks::{MOST_STRAY_KEYS, Noted, Topic};
use crate::value::temporal::TemporalKind;
use crate::value::{Kind, Remark};

/// An unended header no longer than this for each column is taken to be just a header.
const HEADER_BYTES_PER_COLUMN: usize = 32;

pub fn all(lab: &Lab, evidence: &Evidence) -> Vec<Warning> {
    let is_month_first =
        |column| evidence.remarks.contains_key(&Topic { remark: Remark::MonthFirst, column });
    let remarks = evidence
        .remarks
        .iter()
        .filter(|(topic, _)| topic.remark != Remark::EitherOrder || !is_month_first(topic.column));
    let remarks = remarks.enumerate().filter_map(|(index, (&topic, (place, noted)))| {
        Remarked { lab, topic, place: *place, noted, is_advised: index < lab.max_advised }.warning()
    });
    evidence
        .rowless
        .iter()
        .filter_map(|head| no_rows(lab, head))
        .chain(stray_keys(lab, evidence))
        .chain(remarks)
        .collect()
}

fn warning(kind: &'static str, count: u64, line: Option<u64>, tip: &Tip) -> Warning {
    Warning { first_line: line, summary: tip.reason.clone(), ..Warning::new(kind, count, tip.text()) }
}

fn no_rows(lab: &Lab, head: &Head) -> Option<Warning> {
    let (header, rest) = head.text.split_at(head.header_len);
    let is_unended = !header.ends_with(b"\n")
        && (header.len() > HEADER_BYTES_PER_COLUMN * lab.plan().targets.len()
            || header.trim_ascii().contains(&b'\r'));
    let names_a_column =
        |syntax| read_rows(syntax, header, true).iter().any(|row| Table::of(lab.plan()).names_in(row) > 0);
    let why = match lab.plan().syntax() {
        Some(_) if is_unended => {
            "no line feed ends its header, so all of it is skipped. Its lines may end in CR alone"
        }
        Some(_) if !rest.trim_ascii().is_empty() => {
            "every line is a comment, or lacks the prefix that records are to have"
        }
        Some(syntax) if !header.trim_ascii().is_empty() && !names_a_column(syntax) => {
            "all its text is skipped as a header, and names no column"
        }
        _ => return None,
    };
    let tip = match diagnose(lab, head) {
        Some(tip) => Tip::new(format!("{} gives no rows. {}", lab.file(head.file), tip.reason), tip.fix),
        None => Tip::new(format!("{} gives no rows: {why}.", lab.file(head.file)), ""),
    };
    Some(warning("no_rows", 1, None, &tip))
}

fn stray_keys(lab: &Lab, evidence: &Evidence) -> Option<Warning> {
    let (keys, plan) = (&evidence.stray_keys, lab.plan());
    let (_, first) = keys.first()?;
    let more = if keys.len() == MOST_STRAY_KEYS { " or more" } else { "" };
    let reason = format!(
        "No column matches {}{more} of the documents, so those values are dropped.",
        counted(keys.len(), "key")
    );
    let each = keys.iter().map(|(key, place)| format!("{} ({})", shown(key), line_of(lab, *place)));
    let near = |key: &[u8]| {
        plan.targets.iter().map(|&column| &plan.columns[column].name).find(|name| plain(name) == plain(key))
    };
    let hint = keys.iter().find_map(|(key, _)| Some((key, near(key)?))).map(|(key, name)| {
        let only_case = String::from_utf8_lossy(key).to_lowercase() == name.to_lowercase();
        let tweaks = [Tweak::Json(crate::dialect::JsonRows {
            in_outer_array: false,
            are_arrays: false,
            are_whole: false,
        })];
        let varied =
            lab.vary(&tweaks).filter(|varied| only_case && varied.format.to_lowercase().contains("case"));
        format!(
            " {} is close to {name}. {}",
            shown(key),
            varied.map_or_default(|varied| lab.instruction(&tweaks, &varied))
        )
    });
    let tip = Tip::new(reason, format!("First seen: {}.{}", listed(each, 6), hint.unwrap_or_default()));
    Some(warning("keys_unmatched", keys.len() as u64, Some(first.line), &tip))
}

fn line_of(lab: &Lab, place: Place) -> String {
    let file = if lab.entries.len() > 1 { format!(" of {}", lab.file(place.file)) } else { String::new() };
    format!("{} {}{file}", if lab.plan().parquet.is_some() { "row" } else { "line" }, place.line)
}

struct Remarked<'a> {
    lab: &'a Lab<'a>,
    topic: Topic,
    place: Place,
    noted: &'a Noted,
    is_advised: bool,
}

impl Remarked<'_> {
    fn warning(&self) -> Option<Warning> {
        let column = self.topic.column.map(|column| &self.lab.plan().columns[column]);
        let (kind, tip) = column.map_or_else(|| self.of_rows(), |column| self.of_values(column))?;
        let count = self.noted.count.min(self.topic.enough());
        Some(Warning {
            column_name: column.map(|column| column.name.clone()),
            ..warning(kind, count, Some(self.place.line), &tip)
        })
    }

    /// If it is, only some of the values were looked at.
    fn is_capped(&self) -> bool {
        self.noted.count >= self.topic.enough()
    }

    fn counted(&self, noun: &str) -> String {
        if self.is_capped() {
            format!("{} or more {noun}s", HumanCount(self.topic.enough()))
        } else {
            counted(self.noted.count, noun)
        }
    }

    fn of_rows(&self) -> Option<(&'static str, Tip)> {
        let (line, lines) = (line_of(self.lab, self.place), self.noted.lines);
        Some(match self.topic.remark {
            Remark::Swallows
                if !self.noted.example.contains(&b'"') && self.noted.example.contains(&b'\\') =>
            {
                let reason = format!(
                    "A backslash at the end of a line joins it to the next, which hides {} in all: the {lines} lines from {line} on load as one row.",
                    self.counted("line")
                );
                let option = self
                    .lab
                    .option(&[Tweak::NoEscape])
                    .map(|option| after("If backslashes are data", &option));
                ("records_swallowed", Tip::new(reason, option.unwrap_or_default()))
            }
            Remark::EscapeDropped => {
                let reason = format!(
                    "An escape character before an ordinary character is dropped in {}.",
                    self.counted("row")
                );
                let option = self
                    .lab
                    .option(&[Tweak::NoEscape])
                    .map(|option| after(" If backslashes are data", &option));
                let fix = format!(
                    "The first is {}, on {line}.{}",
                    shown(&self.noted.example),
                    option.unwrap_or_default()
                );
                ("escapes_dropped", Tip::new(reason, fix))
            }
            Remark::ColumnsReordered => {
                let reason = format!(
                    "{} loads by position, and its columns are in another order than the table's.",
                    self.lab.file(self.place.file)
                );
                let names = String::from_utf8_lossy(&self.noted.example);
                (
                    "columns_reordered",
                    Tip::new(reason, format!("List them in the COPY as the file has them: {names}.")),
                )
            }
            Remark::OpenArray => {
                let reason = format!("The outer array is still open where the file ends, on {line}.");
                ("array_not_closed", Tip::new(reason, "The file is probably cut short. Have it sent again."))
            }
            Remark::Short => {
                let reason = format!("The last columns get no field in {}.", self.counted("row"));
                let fix = format!(
                    "The first is {}, on {line}. Another delimiter, or a file that is cut short, looks the same.",
                    shown(&self.noted.example)
                );
                ("fields_missing", Tip::new(reason, fix))
            }
            Remark::Swallows => {
                let reason = format!(
                    "A quoted field swallows lines that look like records, {} in all: the {lines} lines from {line} on load as one row.",
                    self.counted("line")
                );
                let option = self
                    .lab
                    .option(&[Tweak::SingleLine])
                    .map(|option| after(" To reject that line alone", &option));
                (
                    "records_swallowed",
                    Tip::new(reason, format!("Look for a stray quote there.{}", option.unwrap_or_default())),
                )
            }
            Remark::Surplus => {
                let reason = format!("Fields past the last column are dropped from {}.", self.counted("row"));
                (
                    "fields_dropped",
                    Tip::new(
                        reason,
                        format!(
                            "The first is {}, on {line}. A delimiter inside a value would also shift the fields after it.",
                            shown(&self.noted.example)
                        ),
                    ),
                )
            }
            Remark::EmptyRow => (
                "empty_rows",
                Tip::new(
                    format!(
                        "The table gets {} with nothing in any field, the first from {line}.",
                        self.counted("row")
                    ),
                    "Take such lines out of the file.",
                ),
            ),
            _ => return None,
        })
    }

    fn unquoting(&self) -> Vec<Tweak> {
        let is_declared = self.lab.plan().syntax().is_some_and(|syntax| syntax.quote.is_some());
        let mut tweaks = if is_declared {
            Vec::new()
        } else {
            self.lab.keeping_delimiter(Tweak::Quote(Some("\"".into())))
        };
        tweaks.extend(self.noted.example.starts_with(b" ").then_some(Tweak::Trim));
        tweaks
    }

    fn of_values(&self, column: &Column) -> Option<(&'static str, Tip)> {
        if self.topic.remark == Remark::LogicalTypeIgnored {
            let reason = format!(
                "Without USE_LOGICAL_TYPE = TRUE, the Parquet timestamps for {} are read as integers or in another time zone.",
                column.name
            );
            let fix = format!(
                "The first such column is {} of {}. Add that option to the file format.",
                shown(&self.noted.example),
                self.lab.file(self.place.file)
            );
            return Some(("logical_types_ignored", Tip::new(reason, fix)));
        }
        let (name, values, example) = (&column.name, self.counted("value"), &self.noted.example[..]);
        let enlarged = || match larger_type(column, self.noted.extent).filter(|_| !self.is_capped()) {
            Some(wanted) => retyping(self.lab, column, wanted).map(|text| after("To keep them whole", &text)),
            None => Some("loadgate infer gives a type that fits them all.".into()),
        };
        let stated = |wanted: &dyn Fn(&str) -> bool| {
            let (Kind::Temporal(temporal), true) = (&column.rule.kind, self.is_advised) else { return None };
            let reads = |tweak: &Tweak| {
                self.lab.vary(std::slice::from_ref(tweak)).is_some_and(|varied| {
                    varied
                        .plan
                        .columns
                        .iter()
                        .any(|new| new.name == *name && new.rule.kind.check(example).is_ok())
                })
            };
            self.lab.option(&[formats_of(example)
                .iter()
                .filter(|format| wanted(format))
                .map(|format| format_tweak(temporal, format))
                .find(reads)?])
        };
        let (kind, reason, fix) = match (self.topic.remark, &column.rule.kind) {
            (Remark::Rounded, Kind::Decimal(decimal)) => (
                "values_rounded",
                format!("{name} keeps {}, which changes {values}.", counted(decimal.scale, "decimal")),
                enlarged(),
            ),
            (Remark::Cut, _) => {
                ("values_truncated", format!("An option cuts {values} in {name} to fit."), enlarged())
            }
            (Remark::TimeLost, Kind::Temporal(temporal)) if temporal.kind == TemporalKind::Date => (
                "values_truncated",
                format!("{name} is a date, so the time of day is dropped from {values}."),
                retyping(self.lab, column, Type::Timestamp),
            ),
            (Remark::TimeLost, Kind::Temporal(temporal)) => (
                "values_rounded",
                format!(
                    "{name} keeps {} of a second, which changes {values}.",
                    counted(temporal.digits, "decimal")
                ),
                None,
            ),
            (Remark::OffsetLost, Kind::Temporal(temporal)) => (
                "offsets_dropped",
                format!("The offset from UTC is dropped from {values} in {name}."),
                if temporal.is_instant {
                    self.lab.option(&[Tweak::TimestampFormat("auto".into())])
                } else {
                    retyping(self.lab, column, Type::Instant)
                },
            ),
            (Remark::Nulled, _) => (
                "values_nulled",
                format!("An option makes {values} in {name} NULL, for not being in the format."),
                stated(&|_| true),
            ),
            (Remark::Replaced, _) => (
                "characters_replaced",
                format!("Bytes that are not UTF-8 are replaced in {values} of {name}."),
                None,
            ),
            (Remark::Epoch, _) => (
                "date_read_as_epoch",
                format!(
                    "{name} reads {values} as a count since 1970, although such a number is more likely a date."
                ),
                stated(&|_| true),
            ),
            (Remark::ShortYear, _) => (
                "two_digit_year",
                format!("{name} reads the two-digit year of {values} as one of the first century."),
                stated(&|format| format.starts_with("MM")).or_else(|| stated(&|_| true)),
            ),
            (Remark::EitherOrder, _) => {
                let fix = stated(&|format| format.starts_with("DD")).map(|option| {
                    after("If the day comes first", &option)
                        + " If not, stating the format ends this warning."
                });
                (
                    "day_month_swapped",
                    format!(
                        "{name} is read month first, but all its dates fit day first too, which would change {values}."
                    ),
                    fix,
                )
            }
            (Remark::CutAtNul, _) => (
                "values_truncated",
                format!("A NUL character (\\u0000) ends the text of {values} in {name}."),
                Some("Have it taken out of the file.".into()),
            ),
            (Remark::UnpairedSurrogate, _) => (
                "characters_replaced",
                format!("Half of a surrogate pair is replaced with U+FFFD in {values} of {name}."),
                Some("The text was probably cut inside a character.".into()),
            ),
            (Remark::KeyRepeated, _) => (
                "keys_repeated",
                format!("Several keys of one document match {name}, which drops {values}."),
                None,
            ),
            (Remark::NumberReadAsSeconds, _) => (
                "number_read_as_seconds",
                format!(
                    "{name} reads a number as seconds since 1970, which puts {values} after the year 5000."
                ),
                Some("If these are milliseconds or finer, have them written as strings.".into()),
            ),
            (Remark::NumberFractionLost, Kind::Temporal(temporal)) => (
                "values_rounded",
                format!(
                    "{name} keeps {} of a second, which changes {values}.",
                    counted(temporal.digits, "decimal")
                ),
                None,
            ),
            (Remark::NumberShifted, _) => (
                "timestamps_shifted",
                format!(
                    "{name} stores a number as the local time of the session, which shifts {values} from UTC."
                ),
                Some("To keep UTC, run ALTER SESSION SET TIMEZONE = 'UTC' before the COPY.".into()),
            ),
            (Remark::QuoteMarks, _) => (
                "quotes_loaded",
                format!("The quote marks around {values} in {name} load as data."),
                self.is_advised.then(|| self.lab.option(&self.unquoting())).flatten(),
            ),
            _ => return None,
        };
        let first = format!("{} on {}", shown(example), line_of(self.lab, self.place));
        let first = match format_stored_value(column, self.topic.remark, example) {
            Some(stored) => format!("The first, {first}, is stored as {stored}."),
            None => format!("The first is {first}."),
        };
        Some((kind, Tip::new(reason, format!("{first} {}", fix.unwrap_or_default()))))
    }
}

/// Returns the value that `column` stores for `example`, unless that would add nothing to the warning.
fn format_stored_value(column: &Column, remark: Remark, example: &[u8]) -> Option<String> {
    let (mut values, mut text) = (Values::new("", &column.rule), Vec::new());
    match (remark, &column.rule.kind) {
        (Remark::KeyRepeated | Remark::CutAtNul | Remark::UnpairedSurrogate, _)
        | (_, Kind::Text(_) | Kind::Document(_)) => return None,
        (Remark::NumberReadAsSeconds | Remark::NumberFractionLost | Remark::NumberShifted, _) => {
            values.push_json_number(example).ok()?;
        }
        _ => values.push(Some(example)).ok()?,
    }
    Batch(vec![values]).print(TextFormat::Csv, &mut text).ok()?;
    Some(match text.trim_ascii() {
        [] => "NULL".into(),
        text => String::from_utf8_lossy(text).into_owned(),
    })
}
