//! Hashes of typed rows, which do not depend on how a value was spelled or on the width of its column.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::engine::Plan;
use crate::engine::rows::Extras;
use crate::engine::rows::partial::RecordReader;
use crate::warehouse::{Job, read_rejects};
use crate::{Error, RawRecord, Result};

const REJECTS_PER_BATCH: usize = 1024;
/// The hash of NULL in every column.
pub const NULL_HASH: u64 = 0;

/// One row, as a hash for each compared column.
pub struct Fingerprint<'a> {
    /// `None` where the row has no valid value.
    pub cells: &'a [Option<u64>],
    /// The hash of its key or, if that has a NULL or the table has none, of all its cells. `None` if one of those is
    /// not valid.
    pub identity: Option<u64>,
    /// The hash of a rejected record's bytes.
    pub record: Option<u64>,
    pub swallowed_lines: u64,
}

/// Hashes rows by the columns that the current load fills from its files.
pub struct Fingerprinter {
    plan: Arc<Plan>,
    column_names: Vec<String>,
    pub key: Vec<String>,
    /// The positions of `key` in `column_names`.
    key_positions: Vec<usize>,
}

impl Fingerprinter {
    /// `key` is ignored unless `plan` fills all of its columns.
    pub fn new(plan: &Plan, key: &[String]) -> Self {
        let column_names: Vec<_> =
            plan.targets.iter().map(|&column| plan.columns[column].name.clone()).collect();
        let positions = key.iter().map(|name| column_names.iter().position(|column| column == name));
        let key_positions = positions.collect::<Option<Vec<_>>>().unwrap_or_default();
        let key = key[..key_positions.len()].to_vec();
        Self { plan: Arc::new(plan.clone()), column_names, key, key_positions }
    }

    /// Calls `visit` with each row of a Parquet file that loadgate wrote.
    pub fn scan_rows(&self, path: &Path, mut visit: impl FnMut(&Fingerprint)) -> Result<()> {
        let unreadable = || Error::read(path.display());
        let builder = ParquetRecordBatchReaderBuilder::try_new(File::open(path).map_err(unreadable())?);
        let batches =
            builder.and_then(|builder| builder.build()).map_err(io::Error::other).map_err(unreadable())?;
        let mut cells = vec![None; self.column_names.len()];
        for batch in batches {
            let batch = batch.map_err(io::Error::other).map_err(unreadable())?;
            let columns = self.hash_columns(&batch);
            for row in 0..batch.num_rows() {
                for (cell, column) in cells.iter_mut().zip(&columns) {
                    *cell = column.as_ref().map(|(_, hashes)| hashes[row]);
                }
                visit(&Fingerprint {
                    cells: &cells,
                    identity: self.identify(&cells),
                    record: None,
                    swallowed_lines: 0,
                });
            }
        }
        Ok(())
    }

    /// Calls `visit` with the ordinal and the fingerprint of each reject of `job`, which are stored at `path`.
    ///
    /// `own_plan` is the job's plan, if it differs from that of the current load. A record that the current load
    /// accepts is still read as that would read it, because a changed option can change its values.
    pub fn scan_rejects(
        &self,
        job: &Job,
        path: &Path,
        own_plan: Option<&Arc<Plan>>,
        mut visit: impl FnMut(u64, &Fingerprint),
    ) -> Result<()> {
        let (mut ordinals, mut records) = (job.list_reject_ordinals(), Vec::new());
        let mut flush = |records: &mut Vec<(usize, u64, RawRecord)>| {
            for of_file in records.chunk_by(|a, b| a.0 == b.0) {
                let header = &job.files[of_file[0].0].header;
                let mut current = RecordReader::new(&self.plan, header);
                let own = own_plan.and_then(|plan| RecordReader::new(plan, header));
                let (accepted, others): (Vec<_>, Vec<_>) = of_file
                    .iter()
                    .map(|(_, ordinal, record)| (*ordinal, &**record))
                    .partition(|(_, record)| {
                        own_plan.is_none() || current.as_mut().is_some_and(|reader| reader.parse(record))
                    });
                self.visit_records(current, &accepted, &mut visit);
                self.visit_records(own, &others, &mut visit);
            }
            records.clear();
        };
        for reject in read_rejects(path.into())? {
            if let Some(record) = reject?.rejected_record
                && let Some((file, ordinal)) = ordinals.next()
            {
                records.push((file, ordinal, record));
            }
            if records.len() == REJECTS_PER_BATCH {
                flush(&mut records);
            }
        }
        flush(&mut records);
        Ok(())
    }

    /// A record whose values cannot be read is known by its bytes alone.
    fn visit_records(
        &self,
        reader: Option<RecordReader>,
        records: &[(u64, &[u8])],
        visit: &mut impl FnMut(u64, &Fingerprint),
    ) {
        let parsed = reader.filter(|_| !records.is_empty()).and_then(|mut reader| {
            let mut batch = Extras::default().empty_batch(reader.get_plan());
            let rows = records.iter().map(|(_, record)| reader.read(record, &self.key, &mut batch).ok());
            let rows = rows.collect::<Option<Vec<_>>>()?;
            Some((rows, self.hash_columns(&batch.into_arrow().ok()?)))
        });
        for (index, &(ordinal, record)) in records.iter().enumerate() {
            let (mut cells, mut swallowed_lines) = (vec![None; self.column_names.len()], 0);
            if let Some((rows, columns)) = &parsed {
                for (cell, column) in cells.iter_mut().zip(columns) {
                    let valid = column.as_ref().filter(|(column, _)| rows[index].is_valid[*column]);
                    *cell = valid.map(|(_, hashes)| hashes[index]);
                }
                swallowed_lines = rows[index].swallowed_lines;
            }
            let record = Some(xxh3_64(record.trim_ascii_end()));
            visit(
                ordinal,
                &Fingerprint { cells: &cells, identity: self.identify(&cells), record, swallowed_lines },
            );
        }
    }

    fn identify(&self, cells: &[Option<u64>]) -> Option<u64> {
        let key_cells = self.key_positions.iter().map(|&position| cells[position]);
        if self.key_positions.is_empty() || key_cells.clone().any(|cell| cell == Some(NULL_HASH)) {
            combine(cells.iter().copied())
        } else {
            combine(key_cells)
        }
    }

    /// Returns, for each compared column that `batch` has, its index there and the hashes of its values.
    fn hash_columns(&self, batch: &RecordBatch) -> Vec<Option<(usize, Vec<u64>)>> {
        let fields = batch.schema_ref().fields().iter().enumerate();
        let index_by_name: HashMap<_, _> = fields.map(|(index, field)| (field.name(), index)).collect();
        let hash = |name: &String| {
            let index = *index_by_name.get(name)?;
            Some((index, hash_values(batch.column(index), xxh3_64(name.as_bytes()))))
        };
        self.column_names.iter().map(hash).collect()
    }
}

/// Returns the hash of several cells, or `None` if one is not valid. Each is already seeded with its column.
pub fn combine(mut cells: impl Iterator<Item = Option<u64>>) -> Option<u64> {
    cells.try_fold(0_u64, |sum, cell| Some(sum.wrapping_add(cell?)))
}

fn hash_values(array: &ArrayRef, seed: u64) -> Vec<u64> {
    let hash_bytes = |bytes: &[u8]| xxh3_64_with_seed(bytes, seed);
    let hash_number = |number: i128| hash_bytes(&number.to_le_bytes());
    let (data, rows) = (array.to_data(), 0..array.len());
    let mut hashes: Vec<_> = match array.data_type() {
        DataType::Utf8 => {
            rows.map(|row| hash_bytes(array.as_string::<i32>().value(row).as_bytes())).collect()
        }
        DataType::Binary => rows.map(|row| hash_bytes(array.as_binary::<i32>().value(row))).collect(),
        DataType::Boolean => {
            array.as_boolean().values().iter().map(|value| hash_number(value.into())).collect()
        }
        &DataType::Decimal128(_, scale) => {
            let values = array.as_primitive::<Decimal128Type>().values();
            values.iter().map(|&value| hash_number(value).rotate_left(scale.unsigned_abs().into())).collect()
        }
        DataType::Date32 | DataType::Float32 => {
            data.buffer::<i32>(0)[rows].iter().map(|&bits| hash_number(bits.into())).collect()
        }
        DataType::Timestamp(TimeUnit::Microsecond, _)
        | DataType::Time64(TimeUnit::Microsecond)
        | DataType::Duration(TimeUnit::Microsecond) => {
            data.buffer::<i64>(0)[rows].iter().map(|&micros| hash_number(i128::from(micros) * 1000)).collect()
        }
        other if other.primitive_width() == Some(8) => {
            data.buffer::<i64>(0)[rows].iter().map(|&bits| hash_number(bits.into())).collect()
        }
        // No table has another type.
        _ => vec![seed; array.len()],
    };
    if let Some(nulls) = array.nulls() {
        hashes
            .iter_mut()
            .zip(nulls)
            .filter(|(_, is_valid)| !is_valid)
            .for_each(|(hash, _)| *hash = NULL_HASH);
    }
    hashes
}
