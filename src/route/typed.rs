//! Typed rows to one file.

use std::path::Path;
use std::sync::Mutex;

use arrow_schema::SchemaRef;
use fearless_simd::Level;

use super::{Family, FileFormat};
use crate::column::{use_declared_types, wider_schema};
use crate::engine::Plan;
use crate::engine::rows::Extras;
use crate::engine::segment::{Parcel, Route, Step};
use crate::sink::{ColumnarFile, Container, Encoder, Finished, PackedFile, Packing};
use crate::sync::{lock, unlocked};
use crate::{Error, Result};

pub struct TypedFile {
    extras: Extras,
    /// The widest that any piece has needed.
    schema: Mutex<SchemaRef>,
    family: Family,
    packing: Packing,
    state: Mutex<State>,
}

struct State {
    file: File,
    rows: u64,
    /// The rows and bytes at the checkpoint.
    checkpoint: (u64, u64),
}

enum File {
    Text(PackedFile),
    Columnar(ColumnarFile),
}

impl TypedFile {
    /// For rows that another warehouse is to load. Parquet has the declared width of each integer.
    pub fn create(path: &Path, format: FileFormat, plan: &Plan, extras: Extras) -> Result<Self> {
        let mut schema = extras.empty_batch(plan).into_arrow().map_err(Error::unstorable)?.schema();
        if format == FileFormat::Parquet {
            schema = use_declared_types(&schema, plan.columns.iter().map(|column| &column.rule.kind));
        }
        Self::create_with_schema(path, format, plan, extras, schema)
    }

    /// For the next file of a local table, whose columns are at least as wide as those of `earlier`.
    pub fn create_for_table(
        path: &Path,
        plan: &Plan,
        extras: Extras,
        earlier: Option<&SchemaRef>,
    ) -> Result<Self> {
        let schema = extras.empty_batch(plan).into_arrow().map_err(Error::unstorable)?.schema();
        let schema = earlier.map_or(schema.clone(), |earlier| wider_schema(&schema, earlier));
        Self::create_with_schema(path, FileFormat::Parquet, plan, extras, schema)
    }

    fn create_with_schema(
        path: &Path,
        format: FileFormat,
        plan: &Plan,
        extras: Extras,
        schema: SchemaRef,
    ) -> Result<Self> {
        let (family, packing) = (format.family(), Packing::of(path).0);
        let file = match family {
            Family::Text(format) => {
                let mut file = PackedFile::create(path)?;
                file.write(&extras.empty_batch(plan).header(format))?;
                File::Text(file)
            }
            Family::Columnar(container) => {
                File::Columnar(ColumnarFile::create(path, container, schema.clone())?)
            }
        };
        Ok(Self {
            extras,
            schema: schema.into(),
            family,
            packing,
            state: State { file, rows: 0, checkpoint: (0, 0) }.into(),
        })
    }

    /// For a piece of a larger file.
    pub fn without_header(self) -> Result<Self> {
        if let File::Text(text) = &mut lock(&self.state).file {
            text.file.truncate(0)?;
        }
        Ok(self)
    }

    /// Appends such a piece, which has `rows`.
    pub fn append_file(&self, bytes: Vec<u8>, rows: u64) -> Result<()> {
        let state = &mut *lock(&self.state);
        state.rows += rows;
        match &mut state.file {
            File::Text(file) => file.write_packed(&bytes),
            File::Columnar(file) => file.append_encoded(bytes.into()),
        }
    }

    /// How much input makes a piece. A row group of Parquet should not be small.
    pub fn parcel_bytes(&self) -> usize {
        if matches!(self.family, Family::Columnar(Container::Parquet)) { 16 << 20 } else { 1 << 20 }
    }

    /// The file, its rows and its schema.
    pub fn finish(self) -> Result<(Finished, u64, SchemaRef)> {
        let State { file, rows, .. } = unlocked(self.state);
        match file {
            File::Text(file) => Ok((file.finish()?, rows, unlocked(self.schema))),
            File::Columnar(file) => file.finish().map(|(file, schema)| (file, rows, schema)),
        }
    }
}

impl Route for TypedFile {
    fn prepare<'a>(&'a self, parcel: &Parcel) -> Result<Step<'a>> {
        let (mut rows, mut packed, mut pieces) = (0, Vec::new(), Vec::new());
        match self.family {
            Family::Text(format) => parcel.batches(self.extras, &mut |batch| {
                let mut text = Vec::with_capacity(
                    packed.last().map_or(1 << 20, |last: &std::borrow::Cow<[u8]>| last.len() * 9 / 8),
                );
                rows += batch.rows() as u64;
                batch.print(format, &mut text).map_err(Error::unstorable)?;
                self.packing.pack(text).map(|text| packed.push(text))
            })?,
            Family::Columnar(container) => {
                let simd_level = parcel.job.simd.0.unwrap_or(Level::baseline());
                let mut encoder =
                    Encoder::new(container, lock(&self.schema).clone()).with_simd_level(simd_level);
                parcel.batches(self.extras, &mut |batch| {
                    rows += batch.rows() as u64;
                    encoder.add(&batch.into_arrow().map_err(Error::unstorable)?)
                })?;
                let mut schema = lock(&self.schema);
                *schema = wider_schema(&schema, &encoder.schema);
                drop(schema);
                pieces = encoder.finish()?;
            }
        }
        Ok(Box::new(move || {
            let state = &mut *lock(&self.state);
            state.rows += rows;
            match &mut state.file {
                File::Text(file) => packed.iter().try_for_each(|packed| file.write_packed(packed)),
                File::Columnar(file) => pieces.into_iter().try_for_each(|piece| file.append(piece)),
            }
        }))
    }

    fn checkpoint(&self) -> Result<()> {
        let state = &mut *lock(&self.state);
        state.checkpoint =
            (state.rows, if let File::Text(text) = &mut state.file { text.file.len()? } else { 0 });
        Ok(())
    }

    fn roll_back(&self) -> Result<()> {
        let State { file, rows, checkpoint } = &mut *lock(&self.state);
        *rows = checkpoint.0;
        match file {
            File::Text(text) => text.file.truncate(checkpoint.1),
            File::Columnar(file) => file.truncate(checkpoint.0 as usize),
        }
    }
}
