//! Opening a Parquet file, with the checks that the `parquet` crate leaves out.

use std::cell::Cell;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{ConvertedType, Type as PhysicalType};
use parquet::column::reader::ColumnReader;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

const MAX_BATCH_ROWS: u64 = 1024;
/// A batch has fewer rows if those would take more than this many bytes of uncompressed pages.
const BATCH_BYTES: u64 = 8 << 20;

fn build_options() -> ArrowReaderOptions {
    ArrowReaderOptions::new().with_skip_arrow_metadata(true)
}

pub fn read_metadata(file: &File) -> Result<ArrowReaderMetadata> {
    let loaded = ArrowReaderMetadata::load(file, build_options())?;
    let metadata = loaded.metadata();
    let group_rows: i128 = metadata.row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
    if group_rows != i128::from(metadata.file_metadata().num_rows()) {
        return Err(ParquetError::General(
            "the footer and the row groups differ in their counts of rows".into(),
        ));
    }
    Ok(loaded)
}

/// Returns a reader that gives every byte array as a view: unvalidated, and not copied out of a dictionary.
pub fn read_batches(file: File, loaded: &ArrowReaderMetadata) -> Result<ParquetRecordBatchReader> {
    let (metadata, footer) = (loaded.metadata(), loaded.metadata().file_metadata());
    let schema = SchemaDescriptor::new(strip_text_annotations(&loaded.parquet_schema().root_schema_ptr())?);
    let mut exceeds_nanoseconds = Vec::new();
    for (index, column) in schema.columns().iter().enumerate() {
        exceeds_nanoseconds
            .push(column.physical_type() == PhysicalType::INT96 && has_far_moment(&file, index)?);
    }
    let footer = FileMetaData::new(footer.version(), footer.num_rows(), None, None, schema.into(), None);
    let stripped = Arc::new(ParquetMetaData::new(footer, metadata.row_groups().to_vec()));
    let inferred = ArrowReaderMetadata::try_new(stripped.clone(), build_options())?;
    let mut leaves = exceeds_nanoseconds.into_iter();
    let fields: Vec<_> =
        inferred.schema().fields().iter().map(|field| choose_types(field, &mut leaves)).collect();
    let chosen =
        ArrowReaderMetadata::try_new(stripped, build_options().with_schema(Schema::new(fields).into()))?;
    let row_bytes = metadata.row_groups().iter().filter_map(|group| {
        group.total_byte_size().unsigned_abs().checked_div(group.num_rows().unsigned_abs())
    });
    let batch_rows = (BATCH_BYTES / row_bytes.fold(1, u64::max)).clamp(1, MAX_BATCH_ROWS);
    ParquetRecordBatchReaderBuilder::new_with_metadata(file, chosen)
        .with_batch_size(batch_rows as usize)
        .build()
}

/// The crate fails a whole file for one string that is not UTF-8, where a warehouse rejects or repairs one row.
fn strip_text_annotations(node: &TypePtr) -> Result<TypePtr> {
    let info = node.get_basic_info();
    if node.is_primitive() {
        if node.get_physical_type() != PhysicalType::BYTE_ARRAY
            || info.converted_type() == ConvertedType::DECIMAL
        {
            return Ok(node.clone());
        }
        let bytes = Type::primitive_type_builder(node.name(), PhysicalType::BYTE_ARRAY);
        return bytes.with_repetition(info.repetition()).build().map(Arc::new);
    }
    let mut group = Type::group_type_builder(node.name())
        .with_converted_type(info.converted_type())
        .with_logical_type(info.logical_type_ref().cloned())
        .with_fields(node.get_fields().iter().map(strip_text_annotations).collect::<Result<_>>()?);
    if info.has_repetition() {
        group = group.with_repetition(info.repetition());
    }
    group.build().map(Arc::new)
}

/// The crate panics on some damaged pages. That becomes an error, and is not printed.
pub fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                usual(info);
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    outcome.unwrap_or_else(|_| Err(ParquetError::General("a page cannot be decoded".into())))
}

/// Whether a column of INT96 has a year such as 9999, at which nanoseconds would wrap around.
fn has_far_moment(file: &File, column: usize) -> Result<bool> {
    const MOST_SECONDS: u64 = i64::MAX as u64 / 1_000_000_000;
    let reader = SerializedFileReader::new(file.try_clone()?)?;
    for group in 0..reader.num_row_groups() {
        let group = reader.get_row_group(group)?;
        let ColumnReader::Int96ColumnReader(mut values) = group.get_column_reader(column)? else { break };
        loop {
            let mut moments = Vec::new();
            if values.read_records(8192, Some(&mut Vec::new()), Some(&mut Vec::new()), &mut moments)?.0 == 0 {
                break;
            }
            if moments.iter().any(|moment| moment.to_seconds().unsigned_abs() >= MOST_SECONDS) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Returns `field` with views for bytes, and microseconds in each leaf whose values exceed nanoseconds.
fn choose_types(field: &FieldRef, exceeds_nanoseconds: &mut dyn Iterator<Item = bool>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| choose_types(field, exceeds_nanoseconds)).collect())
        }
        DataType::List(item) => DataType::List(choose_types(item, exceeds_nanoseconds)),
        DataType::Map(entries, is_sorted) => {
            DataType::Map(choose_types(entries, exceeds_nanoseconds), *is_sorted)
        }
        _ if exceeds_nanoseconds.next() == Some(true) => DataType::Timestamp(TimeUnit::Microsecond, None),
        DataType::Binary => DataType::BinaryView,
        leaf => leaf.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
