//! Why a record does not split into the table's fields, or is not a row at all.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::case::Case;
use super::documents;
use super::format::skipping;
use super::sample::{Row, Table, read_rows};
use super::words::{Tip, counted, listed, plain, shown};
use crate::dialect::{Tweak, quote_literal};
use crate::engine::evidence::Sample;
use crate::engine::fault::FaultKind;
use crate::engine::layout::{DelimitedLayout, Layout};
use crate::engine::plan::Header;
use crate::scan::reader::SyntaxError;
use crate::scan::syntax::Syntax;
use crate::value::Kind;

static TRAILER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i-u)^\W*(end|eof|eod|t|trl|trlr|trailer|footer|(grand |sub)?totals?|sum|count|rows?|records?)\b|\d+ (rows?|records?|lines?)\b|^\x1a").ok()
});

/// The records of one cause, and their table.
struct Records<'a> {
    layout: &'a DelimitedLayout,
    syntax: &'a Syntax,
    table: Table<'a>,
}

pub fn explain(case: &mut Case) {
    let exhibit = case.exhibit;
    let Layout::Delimited(layout) = &exhibit.layout else { return documents::explain(case) };
    let table = Table((0..layout.fields.width()).filter_map(|field| layout.fields.column(field)).collect());
    let records = Records { layout, syntax: &layout.format.syntax, table };
    records.not_rows(case);
    records.quotes(case);
    records.backslashes(case);
    records.widths(case);
}

impl Records<'_> {
    fn row(&self, sample: &Sample) -> Row {
        Row::first(self.syntax, &sample.record)
    }

    fn width(&self) -> usize {
        self.layout.fields.width()
    }

    /// Its fields past the last column, less one that the format allows.
    fn surplus(&self, sample: &Sample) -> usize {
        let surplus = sample.fault.field_count.saturating_sub(self.width());
        let is_trailing = surplus == 1
            && self.layout.format.trailing_delimiter
            && self.row(sample).values().last().is_some_and(<[u8]>::is_empty);
        if is_trailing { 0 } else { surplus }
    }

    fn is_misshapen(&self, sample: &Sample) -> bool {
        sample.fault.cause.kind.is_structural()
            || self.surplus(sample) > 0
            || sample.fault.field_count < self.width()
    }

    fn not_rows(&self, case: &mut Case) {
        let (head, plan) = (&case.exhibit.head, case.lab.plan());
        let rows = read_rows(self.syntax, &head.text, head.is_whole);
        let skipped = match plan.header {
            Header::Skip(lines) | Header::SkipRecords(lines) => Some(lines),
            Header::Names { .. } => None,
        };
        let skip = |case: &Case, reason: &str, lines: u64| {
            Some(Tip::new(reason, case.lab.try_on_head(head, &[Tweak::SkipHeader(lines)])?))
        };
        if let Some(header) = self
            .table
            .find_header(&rows)
            .filter(|&row| skipped.is_some_and(|skipped| skipping(plan, &rows[..=row]) > skipped))
        {
            let reason = if header == 0 {
                "The header is read as a row."
            } else {
                "A title stands above the header, and is not skipped with it."
            };
            let lines = skipping(plan, &rows[..=header]);
            case.suspect(
                |sample| sample.place.line <= rows[header].lines.max(1),
                |case, _| skip(case, reason, lines),
            );
        }
        let is_blank = |sample: &Sample| sample.record.trim_ascii().is_empty();
        case.suspect(is_blank, |case, samples| {
            let tweaks = [Tweak::SkipBlankLines];
            let varied = case
                .lab
                .vary(&tweaks)
                .filter(|varied| case.lab.run_samples(case.exhibit, samples, &varied.plan).rejected == 0);
            let fix = varied.map(|varied| {
                format!(
                    "{} Tried on {}, it skips all.",
                    case.lab.instruction(&tweaks, &varied),
                    counted(samples.len(), "reject")
                )
            });
            Some(Tip::new(
                "The line is blank.",
                fix.unwrap_or("It holds no data, and can be taken out of the file.".into()),
            ))
        });
        case.suspect_data(
            |sample| !self.row(sample).is_broken && self.row(sample).filled() == 0,
            "The row is nothing but delimiters, as a spreadsheet saves an empty one.",
            "It holds no data, and can be taken out of the file.",
        );
        case.suspect_data(
            |sample| self.width() > 1 && self.table.is_named_by(&self.row(sample)),
            "The header stands again among the rows, as where files are joined.",
            "Load the files apart, or take it out.",
        );
        let is_rare = case.cause.count <= case.lab.entries.len() as u64;
        let is_heading = |row: Row| {
            self.table.holds_only_labels(&row)
                || is_rare && row.count == 1 && self.width() > 1 && !self.table.has_typed_value(&row)
        };
        case.suspect(
            |sample| sample.row == 1 && sample.rows != Some(1) && is_heading(self.row(sample)),
            |case, _| {
                skip(case, "The first line is a title or a heading, and is read as a row.", skipped? + 1)
            },
        );
        case.suspect(
            |sample| self.is_trailer(sample),
            |_, samples| {
                Some(Tip::new(
                    "The last line looks like a trailer, and not like a row.",
                    trailer_fix(samples[0]),
                ))
            },
        );
    }

    fn is_trailer(&self, sample: &Sample) -> bool {
        let is_near_end = sample.rows.is_some_and(|rows| rows - sample.row < 3) && sample.row > 1;
        let is_count =
            sample.fault.field_count == 1 && self.width() > 1 && numbers(sample).eq([sample.row - 1]);
        let is_marked = || TRAILER.as_ref().is_some_and(|trailer| trailer.is_match(&sample.record));
        is_near_end
            && sample.lines == 1
            && (is_count || is_marked() && (self.is_misshapen(sample) || sample.fault.cause.field == 0))
    }

    fn quotes(&self, case: &mut Case) {
        let has = |sample: &Sample, bytes: &[u8]| memchr::memmem::find(&sample.record, bytes).is_some();
        for quote in b"\"'".iter().copied().filter(|&quote| self.syntax.quote != Some(quote)) {
            let quoted = Syntax { quote: Some(quote), ..self.syntax.clone() };
            let is_quoted =
                |sample: &Sample| has(sample, &[quote]) && Row::first(&quoted, &sample.record).has_quoted();
            case.suspect(is_quoted, |case, samples| {
                let tweaks = case.lab.keeping_delimiter(Tweak::Quote(Some(char::from(quote).into())));
                Some(Tip::new(
                    "The file has fields in quotes, and the format does not declare them.",
                    case.attempt(samples, &tweaks)
                        .map(|tried| tried.text)
                        .or_else(|| case.lab.try_on_head(&case.exhibit.head, &tweaks))?,
                ))
            });
        }
        let Some(quote) = self.syntax.quote else { return };
        case.suspect(
            |sample| has(sample, &[b'\\', quote]),
            |case, samples| {
                let tried =
                    case.attempt(samples, &case.lab.keeping_delimiter(Tweak::Escape { in_quotes: true }))?;
                Some(Tip::new(
                    "Quotes inside a field are escaped with a backslash, where doubled ones are expected.",
                    tried.text,
                ))
            },
        );
        let spaced = [&self.syntax.delimiter[..], &[b' ', quote]].concat();
        case.suspect_option(
            |sample| has(sample, &spaced),
            "A space stands before a quote, which is then taken as data.",
            &[Tweak::Trim],
        );
        let broken = |sample: &Sample| {
            if let FaultKind::Syntax(error) = sample.fault.cause.kind { Some(error) } else { None }
        };
        let is_open = |sample: &Sample| match broken(sample) {
            Some(SyntaxError::JunkAfterQuote) => sample.lines > 1,
            error => matches!(error, Some(SyntaxError::UnclosedQuote | SyntaxError::TerminatorInField)),
        };
        case.suspect(is_open, |case, samples| {
            let longest = samples.iter().rev().max_by_key(|sample| sample.lines)?;
            let (first, more) = (longest.place.line, longest.lines - 1);
            if more == 0 {
                return Some(Tip::new("A quote is opened and not closed on its line.", "Close it, or double it if it is data."));
            }
            let (file, last) = (case.lab.file(longest.place.file), first + more);
            let reason = format!("An open quote swallows {}: lines {first} to {last} of {file} count as one bad row, and all are lost.", counted(more, "more line"));
            Some(Tip::new(reason, case.fix_or(samples, &[Tweak::SingleLine], "Close it, or double it if it is data. --single-line shows the faults that it hides.")))
        });
        case.suspect_data(
            |sample| broken(sample) == Some(SyntaxError::JunkAfterQuote),
            "A quote inside a quoted field is not doubled, so it ends the field.",
            &format!("Have each written twice, as {0}{0}.", char::from(quote)),
        );
        case.suspect_data(
            |sample| broken(sample) == Some(SyntaxError::QuoteInBareField),
            "A field holds a quote, and is not itself in quotes.",
            "Have the field quoted, and the quote doubled.",
        );
    }

    fn backslashes(&self, case: &mut Case) {
        let is_separator = |rest: &[u8]| {
            rest.starts_with(&self.syntax.delimiter)
                || matches!(rest, [] | [b'\r' | b'\n', ..])
                || rest.first() == self.syntax.quote.as_ref()
        };
        let first = |sample: &Sample| {
            memchr::memchr_iter(b'\\', &sample.record).find(|&at| is_separator(&sample.record[at + 1..]))
        };
        case.suspect(|sample| first(sample).is_some(), |case, samples| {
            if self.syntax.bare_escape.is_none() {
                let tried = case.attempt(samples, &case.lab.keeping_delimiter(Tweak::Escape { in_quotes: false }))?;
                return Some(Tip::new("The file escapes its delimiters with a backslash, and the format does not say so.", tried.text));
            }
            let field = Row::first(self.syntax, &samples[0].record[..first(samples[0])?]).count.saturating_sub(1);
            let column = self.layout.fields.column(field).map_or("a field", |column| &column.name);
            let reason = format!("A backslash at the end of {column} escapes the separator after it, so two fields run together.");
            let fix = case.attempt(samples, &[Tweak::NoEscape]).map(|tried| tried.text);
            Some(Tip::new(reason, fix.or(self.is_misshapen(samples[0]).then(|| "Have it written twice.".into()))?))
        });
    }

    fn widths(&self, case: &mut Case) {
        let (width, delimiter) =
            (self.width(), quote_literal(&String::from_utf8_lossy(&self.syntax.delimiter)));
        let is_counted = |sample: &Sample| {
            sample.fault.cause.kind.is_structural()
                && !matches!(sample.fault.cause.kind, FaultKind::Syntax(_))
                && sample.fault.field_count != width
        };
        let counts = |sample: &Sample| {
            format!("{} for {}", counted(sample.fault.field_count, "field"), counted(width, "column"))
        };
        case.suspect(
            |sample| {
                is_counted(sample)
                    && self.surplus(sample) > 0
                    && self.row(sample).values().skip(width).all(|value| value.trim_ascii().is_empty())
            },
            |case, samples| {
                let reason = format!(
                    "The row ends in a delimiter, so it has {}, and the surplus is empty.",
                    counts(samples[0])
                );
                Some(Tip::new(
                    reason,
                    case.fix_or(
                        samples,
                        &[Tweak::AllowMore],
                        "Add a spare text column at the end of the table, or have the delimiter left out.",
                    ),
                ))
            },
        );
        let head = &case.exhibit.head;
        let rows = read_rows(self.syntax, &head.text, head.is_whole);
        let with = |count: usize| rows.iter().filter(|row| row.count == count).count();
        let is_usual = |count: usize| with(count) > 1.max(rows.len() * 4 / 5) && with(width) < 2;
        case.suspect(
            |sample| self.is_misshapen(sample) && is_usual(sample.fault.field_count),
            |case, samples| {
                let header = rows
                    .iter()
                    .take(20)
                    .find(|row| self.table.is_named_by(row) && row.count == samples[0].fault.field_count);
                let fix = match (self.surplus(samples[0]), header) {
                    (1.., _) => "Add the columns that are new.".into(),
                    (_, Some(_)) => "List the file's columns in the statement.".into(),
                    _ => case.fix_or(
                        samples,
                        &[Tweak::AllowFewer],
                        "List the file's columns in the statement.",
                    ),
                };
                Some(Tip::new(
                    format!("The file's rows have {}.", counts(samples[0])),
                    header.map_or_default(|header| self.drift(header)) + &fix,
                ))
            },
        );
        case.suspect(
            |sample| !self.split_columns(sample).is_empty(),
            |_, samples| {
                let columns = self.split_columns(samples[0]);
                let place = if columns.len() > 1 { "one of " } else { "" };
                let reason = format!(
                    "A {delimiter} without quotes splits a value in two, probably in {place}{}.",
                    listed(columns, 3)
                );
                Some(Tip::new(reason, "Have such values put in quotes."))
            },
        );
        let is_short = |sample: &Sample| sample.fault.field_count < width && self.syntax.widths.is_empty();
        case.suspect_data(
            |sample| {
                is_short(sample)
                    && sample.rows == Some(sample.row)
                    && self.syntax.terminator.len_at_end(&sample.record) == 0
            },
            "The last row is short and has no line end, so the file may be cut off.",
            "Have it sent again.",
        );
        let all = case.evidence.exhibits.iter().flat_map(|exhibit| &exhibit.samples);
        let is_half = |sample: &Sample| {
            all.clone().any(|other| {
                other.place.file == sample.place.file
                    && other.row.abs_diff(sample.row) == 1
                    && other.fault.field_count + sample.fault.field_count == width + 1
            })
        };
        case.suspect_data(
            |sample| is_short(sample) && is_half(sample),
            "A line break without quotes cuts one row in two.",
            "Have such values put in quotes.",
        );
        case.suspect(
            |sample| is_short(sample) && is_counted(sample),
            |case, samples| {
                let tried = case.attempt(samples, &[Tweak::AllowFewer]).map(|tried| {
                    format!("If it is the last ones that are missing, they can be NULL. {}", tried.text)
                });
                Some(Tip::new(format!("The row has only {}.", counts(samples[0])), tried.unwrap_or_default()))
            },
        );
        case.suspect(is_counted, |_, samples| {
            Some(Tip::new(format!("The row has {}.", counts(samples[0])), ""))
        });
    }

    /// How a header differs from the table.
    fn drift(&self, header: &Row) -> String {
        let new = header
            .values()
            .filter(|name| self.table.0.iter().all(|column| plain(&column.name) != plain(name)));
        let gone = self
            .table
            .0
            .iter()
            .filter(|column| header.values().all(|name| plain(name) != plain(&column.name)));
        let parts = [
            ("The table lacks", listed(new.map(shown), 4)),
            ("The file lacks", listed(gone.map(|column| column.name.clone()), 4)),
        ];
        parts
            .iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(words, names)| format!("{words} {names}. "))
            .collect()
    }

    /// The columns that could have held the surplus delimiters, with all else in its place.
    fn split_columns(&self, sample: &Sample) -> Vec<String> {
        let (row, surplus) = (self.row(sample), self.surplus(sample));
        if surplus == 0 || row.is_broken || row.fields.len() != sample.fault.field_count {
            return Vec::new();
        }
        let loads = |position: usize, field: usize| {
            self.layout
                .fields
                .rule(position)
                .is_none_or(|rule| rule.check(&row.fields[field].0, row.fields[field].1).is_ok())
        };
        let first_misfit =
            (0..self.width()).find(|&position| !loads(position, position)).unwrap_or(self.width() - 1);
        let last_misfit =
            (0..self.width()).rfind(|&position| !loads(position, position + surplus)).unwrap_or(0);
        let could_hold = |position: &usize| {
            let parts = &row.fields[*position..=position + surplus];
            let is_number = parts.iter().all(|(part, _)| {
                part.last().is_some_and(u8::is_ascii_digit) && !part.iter().any(u8::is_ascii_alphabetic)
            });
            let has_commas = self.syntax.delimiter == b"," && is_number && !parts[0].0.contains(&b'.');
            let kind = self.layout.fields.rule(*position).map(|rule| &rule.kind);
            parts.iter().all(|(_, quoted)| !quoted)
                && (matches!(kind, Some(Kind::Text(_) | Kind::Document(_)))
                    || has_commas && matches!(kind, Some(Kind::Decimal(_) | Kind::Float(_))))
        };
        let mut positions: Vec<_> = (last_misfit..=first_misfit).filter(could_hold).collect();
        // Prose has a space after its comma.
        let is_prose = |position: &usize| row.fields[position + 1].0.starts_with(b" ");
        if positions.iter().any(is_prose) {
            positions.retain(is_prose);
        }
        positions
            .into_iter()
            .filter_map(|position| Some(self.layout.fields.column(position)?.name.clone()))
            .collect()
    }
}

fn numbers(sample: &Sample) -> impl Iterator<Item = u64> {
    sample
        .record
        .split(|byte| !byte.is_ascii_digit())
        .filter_map(|digits| str::from_utf8(digits).ok()?.parse().ok())
}

/// A trailer often counts the rows, with or without the header and itself.
fn trailer_fix(sample: &Sample) -> String {
    let rows = sample.row - 1;
    let count = match numbers(sample).min_by_key(|number| number.abs_diff(rows)) {
        Some(count) if count == rows => format!("Its count of {count} agrees with the rows before it. "),
        Some(count) if count.abs_diff(rows) <= rows.max(2) => {
            format!("It has the number {count}, and there are {} before it. ", counted(rows, "row"))
        }
        _ => String::new(),
    };
    count + "No option skips a trailer; loadgate split --good writes the file without it."
}
