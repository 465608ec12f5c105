//! A file's schema against the table: which column fills which, and how each leaf column is read.

use std::collections::HashMap;
use std::io;

use arrow_schema::{DataType, Field};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as PhysicalType};
use parquet::schema::types::{ColumnDescriptor, Type};

use super::render::{LeafFormat, Renderer};
use super::{ColumnMatching, ParquetOptions, SchemaRemark, TargetColumn};
use crate::source::{Mismatch, Undecodable};
use crate::value::decimal::{Decimal, POWERS_OF_TEN};
use crate::value::temporal::TemporalKind;
use crate::value::{Kind, Remark};

/// Returns the renderer for a file, or the reason why the warehouse fails it whatever its values.
pub fn plan_rendering(
    metadata: &ArrowReaderMetadata,
    options: &ParquetOptions,
    targets: &[TargetColumn],
    remarks: &mut Vec<SchemaRemark>,
) -> io::Result<Renderer> {
    let (fields, schema) = (metadata.schema().fields(), metadata.parquet_schema());
    let mismatch = |reason| io::Error::other(Undecodable::Mismatch(reason));
    let index_by_name: HashMap<_, _> =
        targets.iter().enumerate().map(|(index, target)| (target.name.to_uppercase(), index)).collect();
    let by_name: Vec<_> =
        fields.iter().map(|field| index_by_name.get(&field.name().to_uppercase()).copied()).collect();
    let mut keys: Vec<_> = fields.iter().map(|field| field.name().clone()).collect();
    let target_indexes = match options.matching {
        ColumnMatching::WholeRow => vec![Some(0); fields.len()],
        ColumnMatching::ByName { all_required } => {
            let absent =
                (0..targets.len()).filter(|_| all_required).find(|&index| !by_name.contains(&Some(index)));
            if let Some(index) = absent {
                return Err(mismatch(Mismatch::Absent(targets[index].name.into())));
            }
            by_name
        }
        ColumnMatching::ByPosition => {
            if fields.len() != targets.len() {
                return Err(mismatch(Mismatch::Count { in_table: targets.len(), in_file: fields.len() }));
            }
            for ((field, node), target) in fields.iter().zip(schema.root_schema().get_fields()).zip(targets) {
                require_exact_type(field, node, target).map_err(mismatch)?;
            }
            if by_name
                .iter()
                .enumerate()
                .any(|(position, index)| index.is_some_and(|index| index != position))
            {
                remarks.push(SchemaRemark {
                    remark: Remark::ColumnsReordered,
                    target: None,
                    names: keys.join(", "),
                });
            }
            keys = targets.iter().map(|target| target.name.to_owned()).collect();
            (0..fields.len()).map(Some).collect()
        }
    };

    for (node, index) in schema.root_schema().get_fields().iter().zip(&target_indexes) {
        if let Some(type_name) = index.and_then(|_| find_unsupported_type(node)) {
            let column = node.name();
            return Err(io::Error::other(format!(
                "loadgate cannot read the Parquet type {type_name} of column {column}"
            )));
        }
    }
    let mut leaf_formats = Vec::new();
    for (leaf_index, leaf) in schema.columns().iter().enumerate() {
        let Some(&Some(index)) = target_indexes.get(schema.get_column_root_idx(leaf_index)) else {
            leaf_formats.push(LeafFormat::Null);
            continue;
        };
        let logical_format = choose_format(leaf, targets.get(index).map(|target| target.kind), options);
        let legacy_format = choose_legacy_time_format(leaf).filter(|_| !options.uses_logical_types);
        if legacy_format.is_some() {
            let names = leaf.path().string();
            remarks.push(SchemaRemark { remark: Remark::LogicalTypeIgnored, target: Some(index), names });
        }
        leaf_formats.push(legacy_format.unwrap_or(logical_format));
    }
    Ok(Renderer { keys, leaf_formats, options: options.clone() })
}

/// Returns the name of a type in `node` whose storage would otherwise load as data.
fn find_unsupported_type(node: &Type) -> Option<&'static str> {
    let info = node.get_basic_info();
    match info.logical_type_ref() {
        Some(LogicalType::Variant(_)) => Some("VARIANT"),
        Some(LogicalType::Geometry(_)) => Some("GEOMETRY"),
        Some(LogicalType::Geography(_)) => Some("GEOGRAPHY"),
        Some(LogicalType::File) => Some("FILE"),
        Some(LogicalType::Bson) => Some("BSON"),
        _ if info.converted_type() == ConvertedType::INTERVAL => Some("INTERVAL"),
        _ if node.is_group() => node.get_fields().iter().find_map(|child| find_unsupported_type(child)),
        _ => None,
    }
}

fn choose_format(leaf: &ColumnDescriptor, target: Option<&Kind>, options: &ParquetOptions) -> LeafFormat {
    let is_annotated = leaf.logical_type_ref().is_some() || leaf.converted_type() != ConvertedType::NONE;
    match (leaf.physical_type(), target) {
        (PhysicalType::INT96, _) if options.int96_is_instant => LeafFormat::Instant,
        (PhysicalType::FLOAT, Some(Kind::Float(float))) if !float.single => LeafFormat::Double,
        (PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY, _) => {
            let is_uuid = leaf.logical_type_ref() == Some(&LogicalType::Uuid);
            match (target, options.binary_as_text) {
                (Some(Kind::Binary(_)), binary_as_text) if is_uuid || binary_as_text.is_none() => {
                    LeafFormat::Hex
                }
                _ if is_uuid => LeafFormat::Uuid,
                (_, Some(false)) if !is_annotated => LeafFormat::Hex,
                (Some(Kind::Document(_)), None) if !is_annotated => LeafFormat::TextOrHex,
                _ => LeafFormat::Plain,
            }
        }
        _ => LeafFormat::Plain,
    }
}

/// Returns how `leaf` is read without its logical type, if that differs from its meaning.
fn choose_legacy_time_format(leaf: &ColumnDescriptor) -> Option<LeafFormat> {
    let is_adjusted_to_utc = match leaf.logical_type_ref() {
        Some(LogicalType::Timestamp(time) | LogicalType::Time(time)) if time.unit == TimeUnit::NANOS => {
            return Some(LeafFormat::Integer);
        }
        Some(LogicalType::Timestamp(timestamp)) => timestamp.is_adjusted_to_u_t_c,
        _ if matches!(
            leaf.converted_type(),
            ConvertedType::TIMESTAMP_MILLIS | ConvertedType::TIMESTAMP_MICROS
        ) =>
        {
            true
        }
        _ => return None,
    };
    // Snowflake's table of types has these two the other way round from their logical types.
    Some(if is_adjusted_to_utc { LeafFormat::WallClock } else { LeafFormat::Instant })
}

/// Redshift converts nothing: each column type takes only the Parquet types that store it.
fn require_exact_type(field: &Field, node: &Type, target: &TargetColumn) -> Result<(), Mismatch> {
    let physical_type = node.is_primitive().then(|| node.get_physical_type());
    let is_compatible = match (target.kind, field.data_type()) {
        (Kind::Document(_), _) | (_, DataType::Null) | (Kind::Boolean(_), DataType::Boolean) => true,
        (Kind::Decimal(Decimal { integer_bits: Some(bits), .. }), data_type) => {
            data_type.is_integer()
                && match bits {
                    ..=16 => data_type.primitive_width() <= Some(2),
                    ..=32 => physical_type == Some(PhysicalType::INT32),
                    _ => physical_type == Some(PhysicalType::INT64),
                }
        }
        (Kind::Decimal(decimal), data_type) => data_type.is_decimal() && is_same_decimal(node, decimal),
        (Kind::Float(float), DataType::Float32) => float.single,
        (Kind::Float(float), DataType::Float64) => !float.single,
        (Kind::Temporal(temporal), DataType::Date32) => temporal.kind == TemporalKind::Date,
        (Kind::Temporal(temporal), DataType::Time32(_) | DataType::Time64(_)) => {
            temporal.kind == TemporalKind::Time
        }
        (Kind::Temporal(temporal), DataType::Timestamp(..)) => temporal.kind == TemporalKind::Timestamp,
        (
            Kind::Text(_) | Kind::Binary(_),
            DataType::Utf8 | DataType::Binary | DataType::FixedSizeBinary(_),
        ) => true,
        _ => false,
    };
    if is_compatible {
        return Ok(());
    }
    Err(Mismatch::Type {
        column: target.name.into(),
        in_table: target.type_name.into(),
        in_file: field.data_type().to_string(),
    })
}

/// The scales must be equal, and fixed-length bytes must have the length that the column's precision needs.
fn is_same_decimal(node: &Type, decimal: &Decimal) -> bool {
    let &Type::PrimitiveType { physical_type, type_length, scale, .. } = node else { return false };
    let needed_length = (POWERS_OF_TEN[usize::from(decimal.precision)].ilog2() + 2).div_ceil(8);
    scale == i32::from(decimal.scale)
        && (physical_type != PhysicalType::FIXED_LEN_BYTE_ARRAY
            || type_length.unsigned_abs() == needed_length)
}
