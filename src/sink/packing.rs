//! Text on its way into a file: its encoding and compression.
//!
//! Each piece is packed by itself, as a member of the archive. So any thread can pack one, and the
//! file can be cut back between two.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::Path;

use super::{Finished, Staged};
use crate::source::{Codec, Encoding};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Packing {
    pub encoding: Option<Encoding>,
    pub codec: Option<Codec>,
}

impl Packing {
    /// By a name's ending. The second part is the extension that stands before it, in lower case.
    pub fn of(path: &Path) -> (Self, String) {
        let extension =
            |path: &Path| path.extension().and_then(OsStr::to_str).unwrap_or_default().to_lowercase();
        let codec = match &*extension(path) {
            "gz" | "gzip" => Some(Codec::Gzip),
            "zst" | "zstd" => Some(Codec::Zstd),
            "bz2" | "bzip2" => Some(Codec::Bzip2),
            "lz4" => Some(Codec::Lz4),
            _ => None,
        };
        (
            Self { encoding: None, codec },
            if codec.is_some() { extension(&path.with_extension("")) } else { extension(path) },
        )
    }

    pub fn pack<'a>(self, text: impl Into<Cow<'a, [u8]>>) -> Result<Cow<'a, [u8]>> {
        let malformed = || {
            Error::Unstorable(
                "a record has a character that cannot be written in the encoding of its file".into(),
            )
        };
        let mut bytes = text.into();
        if let Some(encoding) = self.encoding {
            bytes = encoding.encode(&bytes).ok_or_else(malformed)?.into();
        }
        match self.codec {
            Some(codec) => compress(codec, &bytes).map(Cow::Owned).map_err(Error::unstorable),
            None => Ok(bytes),
        }
    }
}

fn compress(codec: Codec, bytes: &[u8]) -> io::Result<Vec<u8>> {
    fn through<W: Write>(mut encoder: W, bytes: &[u8]) -> io::Result<W> {
        encoder.write_all(bytes).map(|()| encoder)
    }
    match codec {
        Codec::Zstd => {
            let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
            compressor.include_checksum(true).and_then(|()| compressor.compress(bytes))
        }
        Codec::Bzip2 => {
            through(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::default()), bytes)?.finish()
        }
        Codec::Lz4 => Ok(through(lz4_flex::frame::FrameEncoder::new(Vec::new()), bytes)?.finish()?),
        _ => through(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(3)), bytes)?.finish(),
    }
}

pub struct PackedFile {
    pub file: Staged,
    pub packing: Packing,
}

impl PackedFile {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self { file: Staged::create(path)?, packing: Packing::of(path).0 })
    }

    pub fn write_packed(&mut self, packed: &[u8]) -> Result<()> {
        self.file.with(|file| file.write_all(packed))
    }

    pub fn write(&mut self, text: &[u8]) -> Result<()> {
        if text.is_empty() { Ok(()) } else { self.write_packed(&self.packing.pack(text)?) }
    }

    pub fn finish(mut self) -> Result<Finished> {
        // An archive has a member, even if there is no text.
        if self.file.len()? == 0 {
            self.write_packed(&self.packing.pack(&b""[..])?)?;
        }
        self.file.finish()
    }
}
