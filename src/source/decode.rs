//! Decompression, and telling a damaged archive from a failing disk.

use std::fmt;
use std::io::{self, BufRead, Read};

use serde::{Deserialize, Serialize};

pub type BoxedReader = Box<dyn Read + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Codec {
    Gzip,
    Bzip2,
    Zstd,
    Zlib,
    RawDeflate,
    Brotli,
    Lz4,
}

impl fmt::Display for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// How a file's codec is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Stated(Option<Codec>),
    /// By its first bytes, or else by these endings of its name.
    Detected {
        by_content: bool,
        endings: &'static [(&'static str, Codec)],
    },
}

/// How many bytes [`Compression::codec`] looks at.
pub const MAGIC_BYTES: usize = 64;

impl Compression {
    pub const BY_CONTENT: Self = Self::Detected { by_content: true, endings: &[] };

    pub fn codec(self, name: &str, start: &[u8]) -> Option<Codec> {
        let (by_content, endings) = match self {
            Self::Stated(codec) => return codec,
            Self::Detected { by_content, endings } => (by_content, endings),
        };
        let name = name.to_ascii_lowercase();
        let by_ending = endings.iter().find(|(ending, _)| name.ends_with(ending)).map(|&(_, codec)| codec);
        match start {
            _ if !by_content => by_ending,
            [0x1F, 0x8B, ..] => Some(Codec::Gzip),
            // Zstandard and LZ4 share the magic number of a skippable frame.
            [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] if by_ending == Some(Codec::Lz4) => by_ending,
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..] => Some(Codec::Zstd),
            // Text could start with `BZh9`, so what follows counts too: a block, the end, or a cut.
            [b'B', b'Z', b'h', b'1'..=b'9', rest @ ..]
                if b"1AY&SY".starts_with(&rest[..rest.len().min(6)]) || rest.starts_with(b"\x17rE8") =>
            {
                Some(Codec::Bzip2)
            }
            _ if is_zlib(start) => Some(Codec::Zlib),
            _ => by_ending,
        }
    }
}

/// Whether `start` begins a zlib stream (RFC 1950).
///
/// Valid headers such as `x^` and `HK` can also begin text, so `start` must not be text, and must inflate.
fn is_zlib(start: &[u8]) -> bool {
    let &[method, flags, ..] = start else { return false };
    if method & 0x8F != 8 || !u16::from_be_bytes([method, flags]).is_multiple_of(31) {
        return false;
    }
    let is_utf8 = str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
    let has_control = start.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    if is_utf8 && !has_control {
        return false;
    }
    // A damaged stream with one of the usual headers is still zlib.
    let inflate =
        || flate2::Decompress::new(true).decompress(start, &mut [0; 4096], flate2::FlushDecompress::None);
    matches!(start, [0x78, 0x01 | 0x9C | 0xDA, ..]) || inflate().is_ok()
}

/// Why a file's bytes cannot be made into text. It travels inside an [`io::Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undecodable {
    #[error("{0}")]
    Damaged(String),
    #[error("the byte order mark is missing, or is that of another encoding")]
    WrongByteOrderMark,
    /// The columns of a Parquet file are not the table's.
    #[error("{0}")]
    Mismatch(Mismatch),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    #[error("column {0} not found")]
    Absent(String),
    #[error("the table has {in_table} columns, and the file {in_file}")]
    Count { in_table: usize, in_file: usize },
    #[error("column {column} is {in_table} in the table, and {in_file} in the file")]
    Type { column: String, in_table: String, in_file: String },
}

impl Undecodable {
    pub fn within(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

/// An error from below a decoder, which must not pass for damage.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Underlying(io::Error);

struct Tagged(BoxedReader);

impl Read for Tagged {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| io::Error::new(error.kind(), Underlying(error)))
    }
}

struct Checked<D> {
    decoder: D,
    /// Called at the end of the data: whether input is left over.
    has_trailer: fn(&mut D) -> io::Result<bool>,
}

impl<D: Read> Read for Checked<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = match self.decoder.read(buffer) {
            Ok(0) if !buffer.is_empty() => match (self.has_trailer)(&mut self.decoder) {
                Ok(true) => Err(io::Error::other("there are bytes after the end of the compressed data")),
                other => other.map(|_| 0),
            },
            read => read,
        };
        read.map_err(|error| match error.downcast::<Underlying>() {
            Ok(Underlying(error)) => error,
            Err(error) => io::Error::other(Undecodable::Damaged(error.to_string())),
        })
    }
}

impl Codec {
    /// Formats that can be concatenated are read to their last member.
    pub fn decoder(self, compressed: BoxedReader) -> io::Result<BoxedReader> {
        fn checked<D: Read + Send + 'static>(
            decoder: D,
            has_trailer: fn(&mut D) -> io::Result<bool>,
        ) -> BoxedReader {
            Box::new(Checked { decoder, has_trailer })
        }
        const BUFFER: usize = 128 << 10;
        let mut input = io::BufReader::with_capacity(BUFFER, Tagged(compressed));
        Ok(match self {
            _ if !has_more(&mut input)? => {
                return Err(io::Error::other(Undecodable::Damaged("the file is empty".into())));
            }
            Self::Gzip => checked(flate2::bufread::MultiGzDecoder::new(input), |_| Ok(false)),
            Self::Bzip2 => checked(bzip2::bufread::MultiBzDecoder::new(input), |_| Ok(false)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                // By default it would refuse what `zstd --long` writes.
                decoder.window_log_max(31)?;
                checked(decoder, |_| Ok(false))
            }
            Self::Zlib => {
                checked(flate2::bufread::ZlibDecoder::new(input), |decoder| has_more(decoder.get_mut()))
            }
            Self::RawDeflate => {
                checked(flate2::bufread::DeflateDecoder::new(input), |decoder| has_more(decoder.get_mut()))
            }
            // It reports input left in its own buffer at the next read.
            Self::Brotli => checked(brotli_decompressor::Decompressor::new(input, BUFFER), |decoder| {
                Ok(decoder.read(&mut [0])? > 0 || has_more(decoder.get_mut())?)
            }),
            Self::Lz4 => checked(Lz4Frames(lz4_flex::frame::FrameDecoder::new(input)), |_| Ok(false)),
        })
    }
}

fn has_more(input: &mut impl BufRead) -> io::Result<bool> {
    input.fill_buf().map(|rest| !rest.is_empty())
}

/// Reads all frames. The decoder itself reports an end after each, and an error at a skippable one.
struct Lz4Frames<R: Read>(lz4_flex::frame::FrameDecoder<R>);

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Ok(0) if !buffer.is_empty() && has_more(self.0.get_mut())? => {}
                Ok(len) => return Ok(len),
                Err(error) => {
                    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
                    let Some(&lz4_flex::frame::Error::SkippableFrame(len)) = cause else { return Err(error) };
                    if io::copy(&mut self.0.get_mut().take(len.into()), &mut io::sink())? < len.into() {
                        return Err(io::ErrorKind::UnexpectedEof.into());
                    }
                }
            }
        }
    }
}
