//! One column of a Parquet row group, with a page for each batch.
//!
//! The `parquet` crate writes the page headers and the metadata. The values are encoded here, since
//! its writer, which serves nested columns too, took more time than all the rest of a conversion.
//! Only `PLAIN` and dictionary encodings are used, because not every warehouse reads the others.

mod dictionary;
mod integer_dictionary;
mod packed;
mod snappy;

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use bytes::Bytes;
use fearless_simd::{Level, dispatch};
use parquet::basic::{Compression, Encoding, Type};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use dictionary::Dictionary;
use integer_dictionary::IntegerDictionary;

/// Space that the columns take turns at.
pub struct Scratch {
    page: Vec<u8>,
    compressed: Vec<u8>,
    integers: Vec<i64>,
    snappy: snap::raw::Encoder,
}

impl Default for Scratch {
    fn default() -> Self {
        Self {
            page: Vec::new(),
            compressed: Vec::new(),
            integers: Vec::new(),
            snappy: snap::raw::Encoder::new(),
        }
    }
}

pub struct ColumnWriter {
    column: ColumnDescPtr,
    simd_level: Level,
    pages: TrackedWrite<Vec<u8>>,
    /// Of these two, a column uses the one for its physical type.
    dictionary: Dictionary,
    integer_dictionary: IntegerDictionary,
    encodings: Vec<Encoding>,
    /// The least and the greatest, in a column of integers.
    range: Option<(i64, i64)>,
    /// The same for the latest page.
    page_range: Option<(i64, i64)>,
    rows: usize,
    nulls: usize,
    uncompressed_bytes: usize,
}

impl ColumnWriter {
    pub fn new(column: ColumnDescPtr, simd_level: Level) -> Self {
        let (pages, encodings) = (TrackedWrite::new(Vec::new()), vec![Encoding::RLE]);
        Self {
            column,
            simd_level,
            pages,
            dictionary: Dictionary::default(),
            integer_dictionary: IntegerDictionary::default(),
            encodings,
            range: None,
            page_range: None,
            rows: 0,
            nulls: 0,
            uncompressed_bytes: 0,
        }
    }

    pub fn write(&mut self, array: &ArrayRef, scratch: &mut Scratch) -> Result<()> {
        scratch.page.clear();
        packed::write_presence(array, &mut scratch.page);
        let encoding = match array.nulls().filter(|nulls| nulls.null_count() > 0) {
            Some(nulls) => self.encode(array, nulls.valid_indices().collect::<Vec<_>>().into_iter(), scratch),
            None => self.encode(array, 0..array.len(), scratch),
        };
        let (num_values, levels) = (array.len() as u32, Encoding::RLE);
        let page = |buf| Page::DataPage {
            buf,
            num_values,
            encoding,
            def_level_encoding: levels,
            rep_level_encoding: levels,
            statistics: None,
        };
        let integer_count = array.len() - array.null_count();
        let is_close_integers = encoding == Encoding::PLAIN
            && self.column.physical_type() == Type::INT64
            && self.page_range.is_some_and(|(min, max)| snappy::share_high_bytes(min, max));
        self.uncompressed_bytes +=
            write_page(page, is_close_integers.then_some(integer_count), scratch, &mut self.pages)?;
        self.encodings.extend((!self.encodings.contains(&encoding)).then_some(encoding));
        (self.rows, self.nulls) = (self.rows + array.len(), self.nulls + array.null_count());
        Ok(())
    }

    /// Adds the values of these rows to the page.
    fn encode(
        &mut self,
        array: &ArrayRef,
        rows: impl ExactSizeIterator<Item = usize> + Clone,
        scratch: &mut Scratch,
    ) -> Encoding {
        let (Scratch { page, integers, .. }, data) = (scratch, array.to_data());
        match (array.data_type(), self.column.physical_type()) {
            (DataType::Boolean, _) => {
                let values = array.as_boolean();
                packed::write_bits(
                    &rows.map(|row| u64::from(values.value(row))).collect::<Vec<_>>(),
                    1,
                    page,
                );
                Encoding::PLAIN
            }
            (_, Type::BYTE_ARRAY) => {
                let (ends, bytes) = (data.buffer::<i32>(0), data.buffers()[1].as_slice());
                self.write_values(
                    bytes,
                    rows.map(|row| ends[row] as usize..ends[row + 1] as usize),
                    true,
                    page,
                )
            }
            (_, Type::FIXED_LEN_BYTE_ARRAY) => {
                let (len, values) =
                    (self.column.type_length() as usize, array.as_primitive::<Decimal128Type>().values());
                let bytes: Vec<_> = values.iter().map(|value| value.to_be_bytes()).collect();
                self.write_values(
                    bytes.as_flattened(),
                    rows.map(|row| 16 * (row + 1) - len..16 * (row + 1)),
                    false,
                    page,
                )
            }
            (data_type, Type::FLOAT | Type::DOUBLE) => {
                let len = data_type.primitive_width().unwrap_or(8);
                self.write_values(
                    data.buffers()[0].as_slice(),
                    rows.map(|row| len * row..len * (row + 1)),
                    false,
                    page,
                )
            }
            (data_type, _) => {
                integers.clear();
                match data_type {
                    DataType::Decimal128(..) => gather(
                        array.as_primitive::<Decimal128Type>().values(),
                        rows,
                        |value| value as i64,
                        integers,
                    ),
                    DataType::Int8 => gather(&data.buffer::<i8>(0)[..array.len()], rows, i64::from, integers),
                    DataType::UInt8 => {
                        gather(&data.buffer::<u8>(0)[..array.len()], rows, i64::from, integers)
                    }
                    DataType::Int16 => {
                        gather(&data.buffer::<i16>(0)[..array.len()], rows, i64::from, integers)
                    }
                    DataType::UInt16 => {
                        gather(&data.buffer::<u16>(0)[..array.len()], rows, i64::from, integers)
                    }
                    DataType::Date32 | DataType::Int32 => {
                        gather(&data.buffer::<i32>(0)[..array.len()], rows, i64::from, integers)
                    }
                    DataType::UInt32 => {
                        gather(&data.buffer::<u32>(0)[..array.len()], rows, i64::from, integers)
                    }
                    _ => gather(&data.buffer::<i64>(0)[..array.len()], rows, |value| value, integers),
                }
                self.write_integers(integers, page)
            }
        }
    }

    fn write_values(
        &mut self,
        bytes: &[u8],
        spans: impl ExactSizeIterator<Item = Range<usize>> + Clone,
        has_lengths: bool,
        page: &mut Vec<u8>,
    ) -> Encoding {
        if self.dictionary.write(bytes, spans.clone(), has_lengths, page) {
            return Encoding::RLE_DICTIONARY;
        }
        if !has_lengths && let Some(all) = adjacent(spans.clone()) {
            page.extend_from_slice(&bytes[all]);
            return Encoding::PLAIN;
        }
        for span in spans {
            if has_lengths {
                page.extend_from_slice(&(span.len() as u32).to_le_bytes());
            }
            crate::column::copy(bytes, span, page);
        }
        Encoding::PLAIN
    }

    fn write_integers(&mut self, values: &[i64], page: &mut Vec<u8>) -> Encoding {
        self.page_range =
            (!values.is_empty()).then(|| dispatch!(self.simd_level, _simd => find_range(values)));
        self.range =
            self.page_range.into_iter().chain(self.range).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        if self.integer_dictionary.write(values, page) {
            return Encoding::RLE_DICTIONARY;
        }
        write_plain_integers(values, self.column.physical_type(), page);
        Encoding::PLAIN
    }

    /// Its bytes, and what a row group must know of them.
    pub fn close(mut self, scratch: &mut Scratch) -> Result<(Bytes, ColumnCloseResult)> {
        let (mut bytes, mut data_start) = (self.pages.into_inner()?, 0);
        if self.encodings.contains(&Encoding::RLE_DICTIONARY) {
            let integers = self.integer_dictionary.finish();
            let num_values = self.dictionary.finish(&mut scratch.page) + integers.len() as u32;
            write_plain_integers(&integers, self.column.physical_type(), &mut scratch.page);
            let mut first = TrackedWrite::new(Vec::new());
            self.uncompressed_bytes += write_page(
                |buf| Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false },
                None,
                scratch,
                &mut first,
            )?;
            self.encodings.extend((!self.encodings.contains(&Encoding::PLAIN)).then_some(Encoding::PLAIN));
            data_start = first.bytes_written() as i64;
            bytes.splice(..0, first.into_inner()?);
        }
        let ((least, most), nulls) = (self.range.unzip(), Some(self.nulls as u64));
        let statistics = match self.column.physical_type() {
            Type::INT32 => Statistics::int32(
                least.map(|least| least as i32),
                most.map(|most| most as i32),
                None,
                nulls,
                false,
            ),
            Type::INT64 => Statistics::int64(least, most, None, nulls, false),
            _ => Statistics::byte_array(None, None, None, nulls, false),
        };
        let metadata = ColumnChunkMetaData::builder(self.column)
            .set_compression(Compression::SNAPPY)
            .set_encodings(self.encodings)
            .set_num_values(self.rows as i64)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(self.uncompressed_bytes as i64)
            .set_dictionary_page_offset((data_start > 0).then_some(0))
            .set_data_page_offset(data_start)
            .set_statistics(statistics)
            .build()?;
        let (bytes_written, rows_written) = (bytes.len() as u64, self.rows as u64);
        Ok((
            bytes.into(),
            ColumnCloseResult {
                bytes_written,
                rows_written,
                metadata,
                bloom_filter: None,
                column_index: None,
                offset_index: None,
            },
        ))
    }
}

#[inline(always)]
fn find_range(values: &[i64]) -> (i64, i64) {
    let (mut min, mut max) = (i64::MAX, i64::MIN);
    for &value in values {
        (min, max) = (min.min(value), max.max(value));
    }
    (min, max)
}

fn write_plain_integers(values: &[i64], physical_type: Type, page: &mut Vec<u8>) {
    if physical_type == Type::INT32 {
        page.extend(values.iter().flat_map(|&value| (value as i32).to_le_bytes()));
    } else {
        page.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }
}

/// Spans of one length as a single one, if nothing lies between them.
fn adjacent(mut spans: impl ExactSizeIterator<Item = Range<usize>>) -> Option<Range<usize>> {
    let (count, first) = (spans.len(), spans.next()?);
    let all = first.start..spans.last().map_or(first.end, |last| last.end);
    (all.len() == count * first.len()).then_some(all)
}

fn gather<T: Copy>(
    values: &[T],
    rows: impl ExactSizeIterator<Item = usize>,
    widen: impl Fn(T) -> i64,
    out: &mut Vec<i64>,
) {
    if rows.len() == values.len() {
        out.extend(values.iter().copied().map(widen))
    } else {
        out.extend(rows.map(|row| widen(values[row])))
    }
}

/// Compresses the scratch page and writes it. Returns its size without compression.
/// `close_integer_count` is the number of its values, if they are 64-bit integers that share their high bytes.
fn write_page(
    page: impl FnOnce(Bytes) -> Page,
    close_integer_count: Option<usize>,
    scratch: &mut Scratch,
    out: &mut TrackedWrite<Vec<u8>>,
) -> Result<usize> {
    let Scratch { page: plain, compressed, snappy: encoder, .. } = scratch;
    let bytes = match close_integer_count {
        Some(count) => snappy::compress_integers(plain, count, encoder).map(Bytes::from),
        None => {
            compressed.resize(compressed.len().max(snap::raw::max_compress_len(plain.len())), 0);
            encoder.compress(plain, compressed).map(|len| Bytes::copy_from_slice(&compressed[..len]))
        }
    };
    let bytes = bytes.map_err(|error| ParquetError::External(error.into()))?;
    let page = CompressedPage::new(page(bytes), plain.len());
    Ok(SerializedPageWriter::new(out).write_page(page)?.uncompressed_size)
}
