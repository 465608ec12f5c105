//! Batches as Arrow arrays.
//!
//! Each column takes its usual type, unless its values need a wider one: an integer beyond 64 bits
//! makes it a decimal, and a moment with nanoseconds makes it count those.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type,
};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, Date32Array, Decimal128Array,
    Float32Array, Float64Array, Int64Array, RecordBatch, StringArray, make_array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef, TimeUnit};

use super::{Batch, Data, Values};
use crate::value::Kind;
use crate::value::temporal::{SECONDS_IN_DAY, Temporal, TemporalKind};

/// Values that no Arrow type holds.
#[derive(Debug, thiserror::Error)]
pub enum Unstorable {
    #[error(
        "column {0} has both nanoseconds and a year outside 1677 to 2262, which no Arrow or Parquet type holds. Declare it with 6 decimals, or write .jsonl or .csv"
    )]
    Moments(String),
    #[error("column {0} has a value of about 2 GiB or more")]
    TooLong(String),
    #[error("column {column} has the value '{value}', which is outside the range of every output type")]
    Value { column: String, value: String },
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

impl Batch {
    pub fn into_arrow(self) -> Result<RecordBatch, Unstorable> {
        let column = |values: Values| Ok((values.name.clone(), values.into_arrow()?, true));
        Ok(RecordBatch::try_from_iter_with_nullable(
            self.0.into_iter().map(column).collect::<Result<Vec<_>, Unstorable>>()?,
        )?)
    }
}

impl Values {
    fn into_arrow(self) -> Result<ArrayRef, Unstorable> {
        self.check_size()?;
        let nulls = self.nulls.to_arrow(self.len());
        let decimals = |values: Vec<i128>, nulls| {
            let (precision, scale) = match &self.rule.kind {
                Kind::Decimal(decimal) if decimal.integer_bits.is_none() => {
                    (decimal.precision, decimal.scale)
                }
                _ => (38, 0),
            };
            Arc::new(
                Decimal128Array::new(values.into(), nulls)
                    .with_data_type(DataType::Decimal128(precision, scale.cast_signed())),
            )
        };
        Ok(match (self.data, &self.rule.kind) {
            (Data::Small(values), Kind::Decimal(decimal)) if decimal.integer_bits.is_some() => {
                Arc::new(Int64Array::new(values.into(), nulls))
            }
            (Data::Small(values), _) => decimals(values.iter().copied().map(i128::from).collect(), nulls),
            (Data::Large(values), _) => decimals(values, nulls),
            (Data::Floats(values), Kind::Float(float)) if float.single => {
                Arc::new(Float32Array::new(values.iter().map(|&value| value as f32).collect(), nulls))
            }
            (Data::Floats(values), _) => Arc::new(Float64Array::new(values.into(), nulls)),
            (Data::Booleans(values), _) => Arc::new(BooleanArray::new(values.into(), nulls)),
            (Data::Moments(mut counts, finer), Kind::Temporal(temporal))
                if temporal.kind != TemporalKind::Date =>
            {
                if !finer.is_empty() {
                    counts = nanoseconds(&counts, &self.name)?;
                    finer
                        .iter()
                        .for_each(|&(row, nanos)| counts[row] = counts[row].saturating_add(nanos.into()));
                }
                retyped(&Int64Array::new(counts.into(), nulls), clock_type(temporal, !finer.is_empty()))?
            }
            (Data::Moments(micros, _), _) => {
                Arc::new(Date32Array::new(micros.iter().copied().map(days).collect(), nulls))
            }
            (Data::Bytes(ends, bytes), Kind::Binary(_)) => {
                Arc::new(BinaryArray::try_new(OffsetBuffer::new(ends.into()), bytes.into(), nulls)?)
            }
            (Data::Bytes(ends, bytes), _) => Arc::new(strings(ends, bytes, nulls)?),
        })
    }

    pub(super) fn check_size(&self) -> Result<(), Unstorable> {
        match &self.data {
            Data::Bytes(_, bytes) if i32::try_from(bytes.len()).is_err() => {
                Err(Unstorable::TooLong(self.name.clone()))
            }
            _ => Ok(()),
        }
    }
}

/// Arrow's own check of UTF-8 is slow on text that is not ASCII.
#[allow(unsafe_code)]
fn strings(ends: Vec<i32>, bytes: Vec<u8>, nulls: Option<NullBuffer>) -> Result<StringArray, ArrowError> {
    let is_valid = simdutf8::basic::from_utf8(&bytes)
        .is_ok_and(|text| text.is_ascii() || ends.iter().all(|&end| text.is_char_boundary(end as usize)));
    let (ends, bytes, nulls) =
        BinaryArray::try_new(OffsetBuffer::new(ends.into()), bytes.into(), nulls)?.into_parts();
    if !is_valid {
        return StringArray::try_new(ends, bytes, nulls);
    }
    // SAFETY: the parts make a valid array of bytes, and each value is whole UTF-8.
    Ok(unsafe { StringArray::new_unchecked(ends, bytes, nulls) })
}

/// Of a midnight. The division is exact, so multiplying by an inverse does it, and that vectorizes.
fn days(micros: i64) -> i32 {
    const DAY: i64 = SECONDS_IN_DAY * 1_000_000;
    const INVERSE: i32 = {
        // Each step doubles the bits that are right.
        let (odd, mut inverse) = ((DAY >> DAY.trailing_zeros()) as i32, 1_i32);
        while odd.wrapping_mul(inverse) != 1 {
            inverse = inverse.wrapping_mul(2_i32.wrapping_sub(odd.wrapping_mul(inverse)));
        }
        inverse
    };
    ((micros >> DAY.trailing_zeros()) as i32).wrapping_mul(INVERSE)
}

fn clock_type(temporal: &Temporal, has_nanoseconds: bool) -> DataType {
    let unit = if has_nanoseconds { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
    match temporal.kind {
        TemporalKind::Time if temporal.is_span() => DataType::Duration(unit),
        TemporalKind::Time => DataType::Time64(unit),
        _ => DataType::Timestamp(unit, temporal.is_instant.then(|| "UTC".into())),
    }
}

fn nanoseconds(micros: &[i64], column: &str) -> Result<Vec<i64>, Unstorable> {
    micros
        .iter()
        .map(|micros| micros.checked_mul(1000))
        .collect::<Option<_>>()
        .ok_or_else(|| Unstorable::Moments(column.into()))
}

/// The same bits as another type.
pub(super) fn retyped(array: &dyn Array, data_type: DataType) -> Result<ArrayRef, ArrowError> {
    array.to_data().into_builder().data_type(data_type).build().map(make_array)
}

/// The schema that holds the values of two with the same columns.
pub fn wider_schema(a: &SchemaRef, b: &SchemaRef) -> SchemaRef {
    let is_wide = |field: &Field| {
        matches!(
            field.data_type(),
            DataType::Decimal128(..)
                | DataType::Timestamp(TimeUnit::Nanosecond, _)
                | DataType::Time64(TimeUnit::Nanosecond)
        )
    };
    let fields = a.fields().iter().zip(b.fields()).map(|(a, b)| if is_wide(b) { b } else { a }.clone());
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// Returns `schema` with the types that a warehouse's Parquet reader requires: the declared width for an integer of up
/// to 32 bits, and a time for a duration. `kinds` are those of its first columns.
pub fn use_declared_types<'a>(schema: &Schema, mut kinds: impl Iterator<Item = &'a Kind>) -> SchemaRef {
    let fields = schema.fields().iter().map(|field| {
        let with_type = |data_type| Arc::new(field.as_ref().clone().with_data_type(data_type));
        let decimal = match (kinds.next(), field.data_type()) {
            (Some(Kind::Decimal(decimal)), _) => decimal,
            (_, &DataType::Duration(unit)) => return with_type(DataType::Time64(unit)),
            _ => return field.clone(),
        };
        let data_type = match (decimal.integer_bits, decimal.least < 0) {
            (Some(..=8), true) => DataType::Int8,
            (Some(..=16), true) => DataType::Int16,
            (Some(..=32), true) => DataType::Int32,
            (Some(..=8), false) => DataType::UInt8,
            (Some(..=16), false) => DataType::UInt16,
            (Some(..=32), false) => DataType::UInt32,
            _ => return field.clone(),
        };
        with_type(data_type)
    });
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

fn narrow<T: ArrowPrimitiveType<Native: TryFrom<i64>>>(values: &Int64Array) -> Result<ArrayRef, ArrowError> {
    let overflow = |value| ArrowError::CastError(format!("{value} does not fit {}", T::DATA_TYPE));
    Ok(Arc::new(values.try_unary::<_, T, _>(|value| value.try_into().map_err(|_| overflow(value)))?))
}

/// The same values in a schema that is as wide or wider, or that [`use_declared_types`] has made.
pub fn widen(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch, Unstorable> {
    let column = |(array, field): (&ArrayRef, &Arc<Field>)| -> Result<ArrayRef, Unstorable> {
        if array.data_type() == field.data_type() {
            return Ok(array.clone());
        }
        let counts = retyped(array, DataType::Int64)?;
        let (counts, wide) = (counts.as_primitive::<Int64Type>(), field.data_type().clone());
        Ok(match wide {
            DataType::Time64(TimeUnit::Microsecond) => retyped(counts, wide)?,
            DataType::Int8 => narrow::<Int8Type>(counts)?,
            DataType::Int16 => narrow::<Int16Type>(counts)?,
            DataType::Int32 => narrow::<Int32Type>(counts)?,
            DataType::UInt8 => narrow::<UInt8Type>(counts)?,
            DataType::UInt16 => narrow::<UInt16Type>(counts)?,
            DataType::UInt32 => narrow::<UInt32Type>(counts)?,
            DataType::Decimal128(..) => {
                Arc::new(counts.unary::<_, Decimal128Type>(i128::from).with_data_type(wide))
            }
            _ => retyped(
                &Int64Array::new(nanoseconds(counts.values(), field.name())?.into(), counts.nulls().cloned()),
                wide,
            )?,
        })
    };
    Ok(RecordBatch::try_new(
        schema.clone(),
        batch.columns().iter().zip(schema.fields()).map(column).collect::<Result<_, _>>()?,
    )?)
}
