//! Arrow arrays as JSON text, a row at a time.

use std::io;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type, Float16Type, Float32Type,
    Float64Type, Int64Type, Time32MillisecondType,
};
use arrow_array::{Array, ArrayRef, MapArray, RecordBatch, downcast_integer_array};
use arrow_schema::{DataType, TimeUnit};

use super::{ColumnMatching, ParquetOptions, damaged};
use crate::column::arrow::retyped;
use crate::column::print::{write_decimal, write_float, write_hex, write_moment};
use crate::scan::json::{write_raw_string, write_string};
use crate::value::temporal::{SECONDS_IN_DAY, TemporalKind, Zone};

const MICROS_PER_SECOND: i64 = 1_000_000;

/// Appends the JSON of the value at a row index.
pub type RowWriter = Box<dyn Fn(usize, &mut Vec<u8>) + Send>;

/// How the values of a leaf column are written, where their Arrow type leaves a choice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LeafFormat {
    /// As its Arrow type says. Bytes are a string, which the column's rule validates.
    Plain,
    /// No column takes the values, so they are not decoded.
    Null,
    Hex,
    TextOrHex,
    Uuid,
    /// A 32-bit float with the digits that a 64-bit one needs.
    Double,
    /// A time or timestamp as its count of units.
    Integer,
    Instant,
    WallClock,
}

pub struct Renderer {
    /// The JSON key of each top-level column.
    pub keys: Vec<String>,
    /// One for each leaf column, in the order of the schema.
    pub leaf_formats: Vec<LeafFormat>,
    pub options: ParquetOptions,
}

impl Renderer {
    pub fn build_row_writer(&self, batch: &RecordBatch) -> io::Result<RowWriter> {
        let mut builder = WriterBuilder { options: &self.options, leaf_formats: self.leaf_formats.iter() };
        // A row that is split into columns keeps its nulls, so that a reject shows them.
        let omits_nulls =
            self.options.has_legacy_nesting && self.options.matching == ColumnMatching::WholeRow;
        builder.build_object(self.keys.iter().map(String::as_str).zip(batch.columns()), omits_nulls)
    }
}

/// Visits a batch's arrays depth first, which is the order of `leaf_formats`.
struct WriterBuilder<'a> {
    options: &'a ParquetOptions,
    leaf_formats: std::slice::Iter<'a, LeafFormat>,
}

impl WriterBuilder<'_> {
    fn build(&mut self, array: &ArrayRef) -> io::Result<RowWriter> {
        let write_value = match array.data_type() {
            DataType::Struct(fields) => {
                let names = fields.iter().map(|field| field.name().as_str());
                self.build_object(names.zip(array.as_struct().columns()), self.options.has_legacy_nesting)?
            }
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                build_sequence(list.offsets().to_vec(), ["[", "]"], self.build(list.values())?)
            }
            DataType::Map(..) => self.build_map(array.as_map())?,
            _ => {
                let format = self.leaf_formats.next().copied().unwrap_or(LeafFormat::Plain);
                build_leaf(array, format, &self.options.session_zone)?
            }
        };
        let Some(nulls) = array.logical_nulls() else { return Ok(write_value) };
        Ok(Box::new(
            move |row, out| {
                if nulls.is_null(row) { out.extend_from_slice(b"null") } else { write_value(row, out) }
            },
        ))
    }

    fn build_object<'k>(
        &mut self,
        members: impl Iterator<Item = (&'k str, &'k ArrayRef)>,
        omits_nulls: bool,
    ) -> io::Result<RowWriter> {
        let mut writers = Vec::new();
        for (key, array) in members {
            let mut prefix = Vec::new();
            write_string(key.as_bytes(), &mut prefix);
            prefix.push(b':');
            writers.push((prefix, array.logical_nulls().filter(|_| omits_nulls), self.build(array)?));
        }
        Ok(Box::new(move |row, out| {
            out.push(b'{');
            for (prefix, omitted, write_value) in &writers {
                if omitted.as_ref().is_none_or(|nulls| nulls.is_valid(row)) {
                    out.extend_from_slice(prefix);
                    write_value(row, out);
                    out.push(b',');
                }
            }
            out.pop_if(|last| *last == b',');
            out.push(b'}');
        }))
    }

    fn build_map(&mut self, map: &MapArray) -> io::Result<RowWriter> {
        let offsets = map.offsets().to_vec();
        if self.options.has_legacy_nesting {
            let write_entry =
                self.build_object([("key", map.keys()), ("value", map.values())].into_iter(), true)?;
            return Ok(build_sequence(offsets, [r#"{"key_value":["#, "]}"], write_entry));
        }
        let (write_key, write_value) = (self.build(map.keys())?, self.build(map.values())?);
        let write_entry = move |entry, out: &mut Vec<u8>| {
            let key_start = out.len();
            write_key(entry, out);
            if out.get(key_start) != Some(&b'"') {
                let key = out.split_off(key_start);
                write_raw_string(&key, out);
            }
            out.push(b':');
            write_value(entry, out);
        };
        Ok(build_sequence(offsets, ["{", "}"], Box::new(write_entry)))
    }
}

/// Writes the items between two of `offsets`, with commas, inside `open` and `close`.
fn build_sequence(offsets: Vec<i32>, [open, close]: [&'static str; 2], write_item: RowWriter) -> RowWriter {
    Box::new(move |row, out| {
        out.extend_from_slice(open.as_bytes());
        for index in offsets[row]..offsets[row + 1] {
            out.extend((index > offsets[row]).then_some(b','));
            write_item(index as usize, out);
        }
        out.extend_from_slice(close.as_bytes());
    })
}

fn bind<A: Clone + Send + 'static>(
    array: &A,
    write: impl Fn(&A, usize, &mut Vec<u8>) + Send + 'static,
) -> RowWriter {
    let array = array.clone();
    Box::new(move |row, out| write(&array, row, out))
}

fn build_leaf(array: &ArrayRef, format: LeafFormat, session_zone: &Zone) -> io::Result<RowWriter> {
    const QUOTE: Option<u8> = Some(b'"');
    if format == LeafFormat::Null || array.data_type().is_null() {
        return Ok(Box::new(|_, out| out.extend_from_slice(b"null")));
    }
    if array.data_type().is_integer() {
        return Ok(downcast_integer_array!(
            array => bind(array, |array, row, out| write_decimal(array.value(row), 0, out)),
            other => return Err(damaged(other)),
        ));
    }
    Ok(match *array.data_type() {
        DataType::Boolean => bind(array.as_boolean(), |array, row, out| {
            out.extend_from_slice(if array.value(row) { b"true" } else { b"false" });
        }),
        DataType::Float16 => bind(array.as_primitive::<Float16Type>(), |array, row, out| {
            write_float(array.value(row).into(), false, QUOTE, out);
        }),
        DataType::Float32 => bind(array.as_primitive::<Float32Type>(), move |array, row, out| {
            write_float(array.value(row).into(), format != LeafFormat::Double, QUOTE, out);
        }),
        DataType::Float64 => bind(array.as_primitive::<Float64Type>(), |array, row, out| {
            write_float(array.value(row), false, QUOTE, out);
        }),
        DataType::Decimal32(_, scale @ 0..) => {
            bind(array.as_primitive::<Decimal32Type>(), move |array, row, out| {
                write_decimal(array.value(row), scale as u8, out);
            })
        }
        DataType::Decimal64(_, scale @ 0..) => {
            bind(array.as_primitive::<Decimal64Type>(), move |array, row, out| {
                write_decimal(array.value(row), scale as u8, out);
            })
        }
        DataType::Decimal128(_, scale @ 0..) => {
            bind(array.as_primitive::<Decimal128Type>(), move |array, row, out| {
                write_decimal(array.value(row), scale as u8, out);
            })
        }
        DataType::Decimal256(_, scale) => {
            bind(array.as_primitive::<Decimal256Type>(), move |array, row, out| {
                out.extend(format!("{}e{}", array.value(row), -i16::from(scale)).bytes());
            })
        }
        DataType::BinaryView => {
            bind(array.as_binary_view(), move |array, row, out| write_bytes(array.value(row), format, out))
        }
        DataType::FixedSizeBinary(_) => bind(array.as_fixed_size_binary(), move |array, row, out| {
            write_bytes(array.value(row), format, out)
        }),
        DataType::Date32 => bind(array.as_primitive::<Date32Type>(), |array, row, out| {
            let micros = i64::from(array.value(row)).saturating_mul(SECONDS_IN_DAY * MICROS_PER_SECOND);
            write_temporal(TemporalKind::Date, micros, 0, None, out);
        }),
        DataType::Time32(TimeUnit::Millisecond) => {
            bind(array.as_primitive::<Time32MillisecondType>(), |array, row, out| {
                write_temporal(TemporalKind::Time, i64::from(array.value(row)) * 1000, 0, None, out);
            })
        }
        DataType::Time64(unit) => build_clock(array, TemporalKind::Time, unit, format, None)?,
        DataType::Timestamp(unit, ref zone) => {
            let is_instant =
                format == LeafFormat::Instant || zone.is_some() && format != LeafFormat::WallClock;
            build_clock(
                array,
                TemporalKind::Timestamp,
                unit,
                format,
                is_instant.then(|| session_zone.clone()),
            )?
        }
        ref other => {
            return Err(io::Error::other(format!("loadgate cannot read a Parquet column of type {other}")));
        }
    })
}

fn build_clock(
    array: &ArrayRef,
    kind: TemporalKind,
    unit: TimeUnit,
    format: LeafFormat,
    zone: Option<Zone>,
) -> io::Result<RowWriter> {
    let counts = retyped(array, DataType::Int64).map_err(damaged)?;
    Ok(bind(counts.as_primitive::<Int64Type>(), move |counts, row, out| {
        let count = counts.value(row);
        let (micros, nanos) = match unit {
            _ if format == LeafFormat::Integer => return write_decimal(count, 0, out),
            TimeUnit::Second => (count.saturating_mul(MICROS_PER_SECOND), 0),
            TimeUnit::Millisecond => (count.saturating_mul(1000), 0),
            TimeUnit::Microsecond => (count, 0),
            TimeUnit::Nanosecond => (count.div_euclid(1000), count.rem_euclid(1000) as u16),
        };
        write_temporal(kind, micros, nanos, zone.as_ref(), out);
    }))
}

/// Writes ISO 8601 in quotes. With a `zone`, that is its local time and its offset in whole minutes.
fn write_temporal(kind: TemporalKind, micros: i64, nanos: u16, zone: Option<&Zone>, out: &mut Vec<u8>) {
    let offset_minutes =
        zone.map(|zone| zone.get_offset_at_instant(micros.div_euclid(MICROS_PER_SECOND)) / 60);
    let shift = i64::from(offset_minutes.unwrap_or(0)) * 60 * MICROS_PER_SECOND;
    out.push(b'"');
    write_moment(kind, micros.saturating_add(shift), nanos, out);
    match offset_minutes {
        None => {}
        Some(0) => out.push(b'Z'),
        Some(offset) => {
            let [hours, minutes] = [offset.abs() / 60, offset.abs() % 60].map(|part| part as u8);
            let sign = if offset < 0 { b'-' } else { b'+' };
            out.extend([
                sign,
                b'0' + hours / 10,
                b'0' + hours % 10,
                b':',
                b'0' + minutes / 10,
                b'0' + minutes % 10,
            ]);
        }
    }
    out.push(b'"');
}

fn write_bytes(bytes: &[u8], format: LeafFormat, out: &mut Vec<u8>) {
    match format {
        LeafFormat::Uuid if bytes.len() == 16 => {
            let start = out.len();
            for (separator, group) in b"\"----".iter().zip([0..4, 4..6, 6..8, 8..10, 10..16]) {
                out.push(*separator);
                write_hex(&bytes[group], None, out);
            }
            out[start..].make_ascii_lowercase();
            out.push(b'"');
        }
        LeafFormat::Hex => write_hex(bytes, Some(b'"'), out),
        LeafFormat::TextOrHex if str::from_utf8(bytes).is_err() => write_hex(bytes, Some(b'"'), out),
        _ => write_raw_string(bytes, out),
    }
}
