//! Rejects to a file, and to a callback.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::Mutex;

use super::{Family, FileFormat};
use crate::column::TextFormat;
use crate::engine::segment::{Parcel, Route, Step};
use crate::sink::{
    ColumnarFile, Container, Encoder, Finished, PackedFile, Packing, Reject, RejectRows, push_reject,
    rejects_header, write_reject,
};
use crate::sync::{lock, unlocked};
use crate::{Error, Result};

/// The text of a larger record is never held whole.
const MOST_HELD: usize = 4 << 20;
/// Text is compressed in pieces of this size, so that a parcel of rejects is never held uncompressed.
const PIECE_BYTES: usize = 256 << 10;

pub type RejectCallback<'a> = dyn FnMut(&Reject) + Send + 'a;

pub struct OnReject<'a>(pub Mutex<Box<RejectCallback<'a>>>);

impl Route for OnReject<'_> {
    fn prepare<'a>(&'a self, parcel: &Parcel) -> Result<Step<'a>> {
        let rejects = collect(parcel)?;
        Ok(Box::new(move || {
            rejects.iter().for_each(&mut *lock(&self.0));
            Ok(())
        }))
    }
}

fn collect(parcel: &Parcel) -> Result<Vec<Reject>> {
    let mut rejects = Vec::new();
    parcel.rejects(|reject| {
        rejects.push(reject);
        Ok(())
    })?;
    Ok(rejects)
}

pub enum RejectsFile {
    Text(TextFormat, Packing, Mutex<PackedFile>),
    Columnar(Container, Mutex<ColumnarFile>),
}

impl RejectsFile {
    /// The format comes from the path's ending.
    pub fn create(path: &Path) -> Result<Self> {
        Self::create_as(path, FileFormat::of(path, None)?)
    }

    pub fn create_as(path: &Path, format: FileFormat) -> Result<Self> {
        Ok(match format.family() {
            Family::Text(format) => {
                let mut file = PackedFile::create(path)?;
                file.write(rejects_header(format).as_bytes())?;
                Self::Text(format, file.packing, file.into())
            }
            Family::Columnar(container) => Self::Columnar(
                container,
                ColumnarFile::create(path, container, RejectRows::default().finish()?.schema())?.into(),
            ),
        })
    }

    /// Writes rejects that come from elsewhere than a running job.
    pub fn write_all(&self, rejects: impl Iterator<Item = Result<Reject>>) -> Result<()> {
        const REJECTS_PER_PIECE: usize = 16_384;
        let mut rejects = rejects.peekable();
        while rejects.peek().is_some() {
            self.encode(|take| {
                rejects.by_ref().take(REJECTS_PER_PIECE).try_for_each(|reject| take(reject?))
            })?()?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Finished> {
        match self {
            Self::Text(_, _, file) => unlocked(file).finish(),
            Self::Columnar(_, file) => unlocked(file).finish().map(|(file, _)| file),
        }
    }

    fn encode(
        &self,
        each: impl FnOnce(&mut dyn FnMut(Reject) -> Result<()>) -> Result<()>,
    ) -> Result<Step<'_>> {
        match self {
            Self::Text(format, packing, file) => {
                let (mut text, mut pieces) = (Vec::new(), Vec::new());
                each(&mut |reject| {
                    if reject.rejected_record.as_ref().is_none_or(|record| record.len() <= MOST_HELD) {
                        push_reject(*format, &reject, &mut text).map_err(Error::unstorable)?;
                        if text.len() >= PIECE_BYTES {
                            pieces.push((packing.pack(std::mem::take(&mut text))?, None));
                        }
                        return Ok(());
                    }
                    pieces.push((packing.pack(std::mem::take(&mut text))?, Some(reject)));
                    Ok(())
                })?;
                pieces.extend(
                    (!text.is_empty()).then(|| packing.pack(text)).transpose()?.map(|packed| (packed, None)),
                );
                Ok(Box::new(move || {
                    let file = &mut *lock(file);
                    pieces.into_iter().try_for_each(|(packed, large)| {
                        file.write_packed(&packed)?;
                        large.map_or(Ok(()), |reject| write_large(*format, &reject, file))
                    })
                }))
            }
            Self::Columnar(container, file) => {
                let mut rows = RejectRows::default();
                each(&mut |reject| rows.push(&reject))?;
                let batch = rows.finish()?;
                let mut encoder = Encoder::new(*container, batch.schema());
                let pieces = encoder.add(&batch).and_then(|()| encoder.finish())?;
                Ok(Box::new(move || pieces.into_iter().try_for_each(|piece| lock(file).append(piece))))
            }
        }
    }
}

impl Route for RejectsFile {
    fn prepare<'a>(&'a self, parcel: &Parcel) -> Result<Step<'a>> {
        self.encode(|take| parcel.rejects(take))
    }
}

fn write_large(format: TextFormat, reject: &Reject, file: &mut PackedFile) -> Result<()> {
    struct Members<'a>(&'a mut PackedFile);

    impl Write for Members<'_> {
        fn write(&mut self, text: &[u8]) -> io::Result<usize> {
            self.0.write(text).map(|()| text.len()).map_err(io::Error::other)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut out = BufWriter::with_capacity(MOST_HELD, Members(file));
    write_reject(format, reject, &mut out)
        .and_then(|()| out.flush())
        .map_err(|error| error.downcast().unwrap_or_else(Error::unstorable))
}
