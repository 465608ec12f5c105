//! A sample of delimited text as rows, and how those sit with a table.

use std::collections::{HashMap, HashSet};

use super::spellings::NULL_WORDS;
use super::words::plain;
use crate::engine::Plan;
use crate::engine::plan::Column;
use crate::scan::reader::{Reader, Record};
use crate::scan::syntax::Syntax;
use crate::source::BYTE_ORDER_MARK;
use crate::value::Kind;

const SAMPLE_RECORDS: usize = 200;
pub const MOST_FIELDS: usize = 10_000;
/// A header may stand under this many title lines.
const MOST_TITLE_LINES: usize = 20;

#[derive(Default)]
pub struct Row {
    /// Values, and whether each was quoted.
    pub fields: Vec<(Vec<u8>, bool)>,
    pub count: usize,
    pub is_broken: bool,
    pub is_blank: bool,
    /// Line feeds up to its end.
    pub lines: u64,
}

impl Row {
    /// The first of some bytes that hold whole records.
    pub fn first(syntax: &Syntax, bytes: &[u8]) -> Self {
        rows_of(syntax, bytes, true).next().unwrap_or_default()
    }

    pub fn values(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.fields.iter().map(|(value, _)| &value[..])
    }

    pub fn has_quoted(&self) -> bool {
        self.fields.iter().any(|(_, quoted)| *quoted)
    }

    pub fn filled(&self) -> usize {
        self.values().filter(|value| !value.trim_ascii().is_empty()).count()
    }
}

pub fn read_rows(syntax: &Syntax, text: &[u8], is_whole: bool) -> Vec<Row> {
    rows_of(syntax, text, is_whole).take(SAMPLE_RECORDS).collect()
}

fn rows_of(syntax: &Syntax, text: &[u8], is_whole: bool) -> impl Iterator<Item = Row> {
    let (reader, mut record, mut lines) = (Reader::new(syntax), Record::default(), 0);
    let mut rest = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    std::iter::from_fn(move || {
        record.clear();
        (!rest.is_empty() && reader.read(rest, is_whole, MOST_FIELDS, &mut record)).then(|| {
            lines += memchr::memchr_iter(b'\n', &rest[..record.len()]).count() as u64;
            let fields = record
                .fields
                .iter()
                .map(|field| (reader.value(rest, field).into_owned(), field.quoted))
                .collect();
            rest = &rest[record.len()..];
            Row {
                fields,
                count: record.count,
                is_broken: record.broken.is_some(),
                is_blank: record.is_blank(),
                lines,
            }
        })
    })
}

/// The commonest number of fields, and how many whole rows have it. Of two, the earlier wins.
pub fn usual_width(rows: &[Row]) -> (usize, usize) {
    let (whole, mut counts) =
        (|| rows.iter().filter(|row| !row.is_broken && !row.is_blank), HashMap::<_, usize>::new());
    whole().for_each(|row| *counts.entry(row.count).or_default() += 1);
    // A title is one field, and there can be more titles than rows.
    let weight =
        |width: usize| if width == 1 { counts[&1].saturating_sub(MOST_TITLE_LINES) } else { counts[&width] };
    whole()
        .rev()
        .map(|row| (row.count, counts[&row.count]))
        .max_by_key(|&(width, _)| weight(width))
        .unwrap_or((1, 0))
}

/// The header of a file that has no table, under any title, and whether figures below it bear it out.
pub fn find_labels(rows: &[Row]) -> Option<(usize, bool)> {
    let width = usual_width(rows).0;
    let is_null_word = |value: &[u8]| NULL_WORDS.iter().any(|word| word.as_bytes() == value);
    let is_figure = |value: &[u8]| {
        value.iter().any(u8::is_ascii_digit)
            && value
                .iter()
                .all(|byte| !byte.is_ascii_alphabetic() && byte.is_ascii() || b"eTZ".contains(byte))
    };
    let is_title = |row: &&Row| {
        row.filled() < width.min(2) || 2 * row.count <= width || row.filled() <= 2 && 3 * row.filled() < width
    };
    let heads = |at: usize| {
        let (row, below) = (rows.get(at)?, &rows[at + 1..]);
        let column = |position: usize| {
            below.iter().filter_map(move |row| row.values().nth(position)).filter(|value| !value.is_empty())
        };
        let is_of_figures = |position| {
            2 * column(position).filter(|value| is_figure(value)).count() > column(position).count()
        };
        let names = || row.values().enumerate().filter(|(_, value)| !value.is_empty());
        let over_figures = names()
            .filter(|&(position, value)| !is_figure(value) && !is_null_word(value) && is_of_figures(position))
            .count();
        let years: Vec<u16> =
            names().filter_map(|(_, value)| str::from_utf8(value).ok()?.parse().ok()).collect();
        let are_years = years.len() > 2
            && years.windows(2).all(|pair| pair[0] >= 1900 && pair[0] < pair[1] && pair[1] < 2200);
        let figures = if are_years { 0 } else { names().filter(|(_, value)| is_figure(value)).count() };
        let is_label = |(position, value): (usize, &[u8])| {
            !value.contains(&b'@') && column(position).all(|other| other != value)
        };
        (over_figures > figures || figures == 0 && row.filled() > 0 && names().all(is_label))
            .then_some((at, over_figures > figures))
    };
    let titles = rows.iter().take(MOST_TITLE_LINES).take_while(is_title).count();
    // A spreadsheet may name groups of columns in a row above the columns' own names.
    let has_groups = matches!(&rows[titles..], [groups, names, data, ..] if 2 * groups.filled() <= width && names.filled() == width
   && !groups.values().chain(names.values()).any(is_figure) && data.values().any(is_figure));
    // A title may hold a delimiter.
    let is_narrow =
        |at: usize| rows.get(at).is_some_and(|row| row.count < width && !row.values().any(is_figure));
    let under_title =
        heads(titles + 1).filter(|&(at, is_sure)| is_sure && is_narrow(titles) && !is_narrow(at));
    under_title.or_else(|| heads(titles + usize::from(has_groups))).or_else(|| heads(0))
}

/// The columns that fields fill, in order.
pub struct Table<'a>(pub Vec<&'a Column>);

impl<'a> Table<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        Self(plan.targets.iter().map(|&column| &plan.columns[column]).collect())
    }

    pub fn loads(&self, row: &Row) -> bool {
        row.count == self.0.len()
            && self
                .0
                .iter()
                .zip(&row.fields)
                .all(|(column, (value, quoted))| column.rule.check(value, *quoted).is_ok())
    }

    /// A row is taken for a header only on evidence, since a bad first row that is taken for one
    /// would vanish without a reject.
    pub fn find_header(&self, rows: &[Row]) -> Option<usize> {
        // A title fills one field or two. Anything that could be a row of data ends the search.
        let is_title = |row: &&Row| {
            row.is_blank || row.filled() < self.0.len().div_ceil(2).max(2) && !self.has_typed_value(row)
        };
        let titles = rows.iter().take(MOST_TITLE_LINES).take_while(is_title).count();
        let named = rows.iter().take(titles + 1).position(|row| self.is_named_by(row));
        named.or_else(|| rows.first().filter(|row| self.holds_only_labels(row)).map(|_| 0))
    }

    pub fn has_typed_value(&self, row: &Row) -> bool {
        let converts = |(column, value): (&&Column, &[u8])| {
            !matches!(column.rule.kind, Kind::Text(_)) && column.rule.kind.check(value).is_ok()
        };
        self.0.iter().zip(row.values()).any(converts)
    }

    /// How many of its fields are names of columns, give or take case and punctuation.
    pub fn names_in(&self, row: &Row) -> usize {
        let names: HashSet<_> = self.0.iter().map(|column| plain(&column.name)).collect();
        row.values().filter(|value| !value.is_empty() && names.contains(&plain(value))).count()
    }

    pub fn is_named_by(&self, row: &Row) -> bool {
        let matches = self.names_in(row);
        2 * matches >= self.0.len() && (matches == self.0.len() || !self.has_typed_value(row))
    }

    pub fn is_exactly(&self, row: &Row) -> bool {
        let same = |(column, value): (&&Column, &[u8])| {
            column.name.to_uppercase() == String::from_utf8_lossy(value).to_uppercase()
        };
        row.count == self.0.len() && self.0.iter().zip(row.values()).all(same)
    }

    /// Whether it is distinct words, in two columns or more that would not take a word. One word
    /// where a number should be is as likely to be a bad value.
    pub fn holds_only_labels(&self, row: &Row) -> bool {
        let is_label = |value: &&[u8]| String::from_utf8_lossy(value).trim().starts_with(char::is_alphabetic);
        let labels: HashSet<_> = row.values().filter(is_label).collect();
        let typed = self.0.iter().filter(|column| !matches!(column.rule.kind, Kind::Text(_))).count();
        typed >= 2 && row.count == self.0.len() && labels.len() == row.count && !self.has_typed_value(row)
    }
}
