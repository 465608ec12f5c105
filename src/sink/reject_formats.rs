//! Rejects as JSON lines for programs, as CSV for people, and as Arrow columns.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::builder::{Int64Builder, StringBuilder};
use arrow_array::{ArrayRef, RecordBatch};

use super::Reject;
use crate::column::TextFormat;
use crate::scan::json::write_string;
use crate::{Error, Result};

pub fn rejects_header(format: TextFormat) -> String {
    if format == TextFormat::Csv {
        cells(&Reject::default()).map(|(name, _)| name).join(",") + "\n"
    } else {
        String::new()
    }
}

pub fn write_reject(format: TextFormat, reject: &Reject, out: &mut impl Write) -> io::Result<()> {
    match format {
        TextFormat::JsonLines => serde_json::to_writer(&mut *out, reject)?,
        TextFormat::Csv => write_csv(out, reject)?,
    }
    out.write_all(b"\n")
}

/// The same, more quickly, for a record that is small enough to be held as text.
pub fn push_reject(format: TextFormat, reject: &Reject, out: &mut Vec<u8>) -> io::Result<()> {
    if format == TextFormat::Csv || reject.rejected_record_base64.is_some() {
        return write_reject(format, reject, out);
    }
    let [always @ .., _base64] = cells(reject);
    let mut lead = b'{';
    for (name, cell) in always {
        out.extend_from_slice(&[lead, b'"']);
        out.extend_from_slice(name.as_bytes());
        out.extend_from_slice(b"\":");
        match cell {
            Cell::Number(Some(number)) => {
                out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes())
            }
            Cell::Text(Some(text)) => write_string(text.bytes(), out),
            _ => out.extend_from_slice(b"null"),
        }
        lead = b',';
    }
    out.write_all(b"}\n")
}

/// For each cell, a builder of either kind.
#[derive(Default)]
pub struct RejectRows([(Int64Builder, StringBuilder); 17]);

impl RejectRows {
    pub fn push(&mut self, reject: &Reject) -> Result<()> {
        const MOST_BYTES: usize = 256 << 20;
        if reject.rejected_record.as_ref().is_some_and(|record| record.len() > MOST_BYTES) {
            return Err(Error::unstorable(
                "a rejected record is over 256 MiB, too large for Parquet; write the rejects as .jsonl",
            ));
        }
        for ((numbers, texts), (_, cell)) in self.0.iter_mut().zip(cells(reject)) {
            match cell {
                Cell::Number(number) => numbers.append_option(number),
                Cell::Text(None) => texts.append_null(),
                Cell::Text(Some(text)) => {
                    fmt::write(texts, format_args!("{text}")).map_err(Error::unstorable)?;
                    texts.append_value("");
                }
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<RecordBatch> {
        let blank = Reject::default();
        let columns = self.0.iter_mut().zip(cells(&blank)).map(|((numbers, texts), (name, cell))| {
            let array: ArrayRef = if matches!(cell, Cell::Number(_)) {
                Arc::new(numbers.finish())
            } else {
                Arc::new(texts.finish())
            };
            (name, array, true)
        });
        RecordBatch::try_from_iter_with_nullable(columns).map_err(Error::unstorable)
    }
}

enum Cell<'a> {
    Number(Option<i64>),
    Text(Option<&'a dyn Text>),
}

trait Text: Display {
    fn bytes(&self) -> &[u8];
}

impl<T: Display + std::ops::Deref<Target: AsRef<[u8]>>> Text for T {
    fn bytes(&self) -> &[u8] {
        (**self).as_ref()
    }
}

fn cells(reject: &Reject) -> [(&'static str, Cell<'_>); 17] {
    fn number<T: Copy + TryInto<i64>>(value: &Option<T>) -> Cell<'_> {
        Cell::Number(value.and_then(|value| value.try_into().ok()))
    }
    fn text<T: Text>(value: &Option<T>) -> Cell<'_> {
        Cell::Text(value.as_ref().map(|value| value as &dyn Text))
    }
    [
        ("error", Cell::Text(Some(&reject.error))),
        ("file", Cell::Text(Some(&reject.file))),
        ("line", number(&reject.line)),
        ("character", number(&reject.character)),
        ("byte_offset", number(&reject.byte_offset)),
        ("category", text(&reject.category)),
        ("code", number(&reject.code)),
        ("sql_state", text(&reject.sql_state)),
        ("column_name", text(&reject.column_name)),
        ("row_number", number(&reject.row_number)),
        ("row_start_line", number(&reject.row_start_line)),
        ("rejected_record", text(&reject.rejected_record)),
        ("column_type", text(&reject.column_type)),
        ("value", text(&reject.value)),
        ("record_line", number(&reject.record_line)),
        ("record_offset", number(&reject.record_offset)),
        ("rejected_record_base64", text(&reject.rejected_record_base64)),
    ]
}

/// Cells are streamed, where a CSV library would need each whole: a record can be gigabytes long.
fn write_csv(out: &mut impl Write, reject: &Reject) -> io::Result<()> {
    for (index, (_, cell)) in cells(reject).into_iter().enumerate() {
        let comma = if index == 0 { "" } else { "," };
        match cell {
            Cell::Number(None) | Cell::Text(None) => write!(out, "{comma}")?,
            Cell::Number(Some(number)) => write!(out, "{comma}{number}")?,
            Cell::Text(Some(text)) => write!(out, "{comma}\"{}\"", Inert(text))?,
        }
    }
    Ok(())
}

/// Text with its quotes doubled, and an apostrophe in front if a spreadsheet would run it.
struct Inert<'a>(&'a dyn Display);

impl Display for Inert<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::write(&mut InertWriter { out, started: false }, format_args!("{}", self.0))
    }
}

struct InertWriter<'a, 'b> {
    out: &'a mut fmt::Formatter<'b>,
    started: bool,
}

impl fmt::Write for InertWriter<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if !self.started && text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) {
            self.out.write_str("'")?;
        }
        self.started |= !text.is_empty();
        for part in text.split_inclusive('"') {
            self.out.write_str(part)?;
            if part.ends_with('"') {
                self.out.write_str("\"")?;
            }
        }
        Ok(())
    }
}
