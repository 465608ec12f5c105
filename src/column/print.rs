//! Batches as JSON lines and as CSV. Numbers are exact, and dates and times are ISO 8601.

use super::{Batch, Data, Unstorable, Values};
use crate::scan::json::write_string;
use crate::value::Kind;
use crate::value::temporal::{SECONDS_IN_DAY, TemporalKind, civil_date};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextFormat {
    JsonLines,
    Csv,
}

impl Batch {
    /// What stands before the first row.
    pub fn header(&self, format: TextFormat) -> Vec<u8> {
        let mut out = Vec::new();
        for (index, column) in self.0.iter().enumerate().filter(|_| format == TextFormat::Csv) {
            write_csv_text(column.name.as_bytes(), &mut out);
            out.push(if index + 1 < self.0.len() { b',' } else { b'\n' });
        }
        out
    }

    pub fn print(&self, format: TextFormat, out: &mut Vec<u8>) -> Result<(), Unstorable> {
        self.0.iter().try_for_each(Values::check_size)?;
        let is_json = format == TextFormat::JsonLines;
        let lead = |(index, column): (usize, &Values)| {
            let mut lead = Vec::from_iter(if index > 0 { Some(b',') } else { is_json.then_some(b'{') });
            if is_json {
                write_string(column.name.as_bytes(), &mut lead);
                lead.push(b':');
            }
            lead
        };
        let columns: Vec<_> = self.0.iter().enumerate().map(|column| (column.1, lead(column))).collect();
        for row in 0..self.rows() {
            for (column, lead) in &columns {
                match lead[..] {
                    [comma] => out.push(comma),
                    _ => out.extend_from_slice(lead),
                }
                if column.nulls.has(row) {
                    out.extend_from_slice(if is_json { b"null" } else { b"" });
                } else {
                    column.print(row, is_json, out);
                }
            }
            out.extend(is_json.then_some(b'}'));
            out.push(b'\n');
        }
        Ok(())
    }
}

impl Values {
    #[inline]
    fn print(&self, row: usize, is_json: bool, out: &mut Vec<u8>) {
        let scale = if let Kind::Decimal(decimal) = &self.rule.kind { decimal.scale } else { 0 };
        let quote = is_json.then_some(b'"');
        match (&self.data, &self.rule.kind) {
            (Data::Small(values), _) => write_decimal(values[row], scale, out),
            (Data::Large(values), _) => write_decimal(values[row], scale, out),
            (Data::Floats(values), kind) => {
                write_float(values[row], matches!(kind, Kind::Float(float) if float.single), quote, out)
            }
            (Data::Booleans(values), _) => {
                out.extend_from_slice(if values[row] { b"true" } else { b"false" })
            }
            (Data::Moments(micros, finer), kind) => {
                let Kind::Temporal(temporal) = kind else { return };
                let nanos = finer.binary_search_by_key(&row, |&(row, _)| row).map_or(0, |at| finer[at].1);
                out.extend(quote);
                write_moment(temporal.kind, micros[row], nanos, out);
                out.extend(
                    (temporal.is_instant && temporal.kind != TemporalKind::Date)
                        .then_some(b'Z')
                        .into_iter()
                        .chain(quote),
                );
            }
            (Data::Bytes(ends, bytes), kind) => {
                match (&bytes[ends[row] as usize..ends[row + 1] as usize], kind) {
                    (bytes, Kind::Binary(_)) => {
                        write_hex(bytes, quote.or(bytes.is_empty().then_some(b'"')), out)
                    }
                    (text, _) if !is_json => write_csv_text(text, out),
                    (document, Kind::Document(_)) => out.extend_from_slice(document),
                    (text, _) => write_string(text, out),
                }
            }
        }
    }
}

/// An empty string has quotes, which tell it from NULL.
#[inline]
fn write_csv_text(text: &[u8], out: &mut Vec<u8>) {
    if !text
        .iter()
        .fold(text.is_empty(), |special, byte| special | matches!(byte, b',' | b'"' | b'\n' | b'\r'))
    {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    for part in text.split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(part);
        out.extend(part.last().filter(|&&last| last == b'"'));
    }
    out.push(b'"');
}

#[inline]
pub(super) fn write_decimal(scaled: impl itoa::Integer, scale: u8, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let text = buffer.format(scaled).as_bytes();
    if scale == 0 {
        return out.extend_from_slice(text);
    }
    let (sign, digits) = text.split_at(usize::from(text[0] == b'-'));
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale.into()));
    out.extend(sign.first());
    out.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    out.push(b'.');
    out.extend(std::iter::repeat_n(b'0', usize::from(scale) - fraction.len()));
    out.extend_from_slice(fraction);
}

/// `quote` goes around a value that JSON has no number for.
#[inline]
pub(super) fn write_float(value: f64, single: bool, quote: Option<u8>, out: &mut Vec<u8>) {
    let (mut buffer, quote) = (zmij::Buffer::new(), quote.filter(|_| !value.is_finite()));
    out.extend(quote);
    out.extend_from_slice(if single { buffer.format(value as f32) } else { buffer.format(value) }.as_bytes());
    out.extend(quote);
}

pub(super) fn write_hex(bytes: &[u8], quote: Option<u8>, out: &mut Vec<u8>) {
    let digits = bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| b"0123456789ABCDEF"[usize::from(digit)]);
    out.extend(quote.into_iter().chain(digits).chain(quote));
}

#[inline]
pub(super) fn write_moment(kind: TemporalKind, micros: i64, finer_nanos: u16, out: &mut Vec<u8>) {
    const IN_DAY: i64 = SECONDS_IN_DAY * 1_000_000;
    let pair = |value: u32| [b'0' + (value / 10 % 10) as u8, b'0' + (value % 10) as u8];
    let mut time = micros;
    if kind != TemporalKind::Time {
        let (year, month, day) = civil_date(micros.div_euclid(IN_DAY));
        match year {
            0..=9999 => out.extend_from_slice([pair(year as u32 / 100), pair(year as u32)].as_flattened()),
            _ => out.extend(format!("{year:+07}").bytes()),
        }
        let ([m, mm], [d, dd]) = (pair(month), pair(day));
        out.extend_from_slice(&[b'-', m, mm, b'-', d, dd]);
        if kind == TemporalKind::Date {
            return;
        }
        out.push(b'T');
        time = micros.rem_euclid(IN_DAY);
    }
    let (seconds, fraction) = (time.unsigned_abs() / 1_000_000, (time.unsigned_abs() % 1_000_000) as u32);
    out.extend((time < 0).then_some(b'-'));
    if seconds >= 100 * 3600 {
        write_decimal(seconds / 360_000, 0, out);
    }
    let [[h, hh], [m, mm], [s, ss]] =
        [seconds / 3600 % 100, seconds / 60 % 60, seconds % 60].map(|part| pair(part as u32));
    out.extend_from_slice(&[h, hh, b':', m, mm, b':', s, ss]);
    if fraction > 0 || finer_nanos > 0 {
        out.push(b'.');
        out.extend_from_slice([fraction / 10_000, fraction / 100, fraction].map(pair).as_flattened());
        if finer_nanos > 0 {
            out.extend([pair(u32::from(finer_nanos) / 100)[1]].into_iter().chain(pair(finer_nanos.into())));
        }
    }
}
