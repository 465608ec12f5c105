//! Inputs as a series of blocks, cut at fixed offsets with no regard to records.

mod bytes;
mod carry;
mod decode;
mod entry;
mod input;
mod listing;
#[allow(unsafe_code)]
mod mapping;
mod original;
mod stream;
mod transcode;

use std::fs::{File, Metadata};
use std::io::{self, Seek};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;

use bytes::Buffers;
pub use bytes::{Bytes, char_edge};
pub use carry::Carry;
pub use decode::{Codec, Compression, Mismatch, Undecodable};
pub use entry::{Entry, FileName, Origin, Refusal};
pub use input::Input;
pub use listing::{list_prefix, look_up};
use mapping::Mapping;
pub use original::{LengthMapper, OriginalBytes};
use stream::Stream;
pub use transcode::Encoding;

/// A smaller file is read, which is quicker than setting up a mapping and tearing it down.
const SMALLEST_MAPPED: u64 = 256 << 10;
const RELEASE_STRIDE: usize = 4 << 20;
/// The first block holds a byte order mark whole, however small the blocks are.
const SMALLEST_FIRST_BLOCK: usize = 4;

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// So much may be sampled at the start of a range, however short that is.
pub const MOST_SAMPLED_IN_RANGE: usize = 64 << 10;
/// The range that is all of any input.
pub const WHOLE: Range<u64> = 0..u64::MAX;

/// How inputs are read.
#[derive(Clone, Debug)]
pub struct Access {
    pub block_bytes: usize,
    pub mmap: bool,
    /// A transcoded source also provides its [`OriginalBytes`].
    pub keeps_original_bytes: bool,
    buffers: Buffers,
}

impl Default for Access {
    fn default() -> Self {
        Self { block_bytes: 1 << 20, mmap: true, keeps_original_bytes: false, buffers: Buffers::default() }
    }
}

/// How a file's bytes become UTF-8 text.
#[derive(Clone, Copy, Debug)]
pub struct Decoding {
    pub compression: Compression,
    /// None for UTF-8.
    pub encoding: Option<Encoding>,
}

impl Decoding {
    const NONE: Self = Self { compression: Compression::Stated(None), encoding: None };

    /// Whether the file's stored bytes are its text, so that it can be read from any offset.
    pub fn leaves_as_is(self, entry: &Entry) -> crate::Result<bool> {
        let start = entry.start(decode::MAGIC_BYTES as u64)?;
        Ok(self.encoding.is_none() && self.compression.codec(&entry.name.in_results, &start).is_none())
    }
}

pub struct Block {
    pub bytes: Bytes,
    /// No input follows. Only an empty input has an empty block.
    pub last: bool,
}

/// A block that may still need reading, which is left to a worker.
pub enum Pending {
    Ready(Block),
    Unread { file: Arc<File>, offset: u64, len: usize, last: bool, buffers: Buffers },
}

impl Pending {
    pub fn load(self) -> io::Result<Block> {
        match self {
            Self::Ready(block) => Ok(block),
            Self::Unread { file, offset, len, last, buffers } => {
                let mut buffer = buffers.take(len);
                file.read_exact_at(&mut buffer[..len], offset)?;
                Ok(Block { bytes: buffer.freeze(len), last })
            }
        }
    }
}

enum Supply {
    Whole(Bytes),
    Ranges { file: Arc<File>, len: u64 },
    Stream(Stream),
}

/// A regular file, and how it stood when it was opened.
type Watched = (Arc<File>, Metadata);

impl Supply {
    fn from_file(file: File, is_at_start: bool) -> io::Result<(Self, Option<Watched>)> {
        let (metadata, file) = (file.metadata()?, Arc::new(file));
        // A file that claims to be empty may be one that the kernel makes up as it is read.
        let supply = if metadata.is_file() && metadata.len() > 0 && is_at_start {
            Self::Ranges { file: file.clone(), len: metadata.len() }
        } else {
            // A pipe's usual 64 KiB would have both ends take turns. Only a pipe can be widened.
            #[cfg(target_os = "linux")]
            rustix::pipe::fcntl_setpipe_size(&file, 1 << 20).ok();
            Self::Stream(Stream::new(file.clone()))
        };
        Ok((supply, metadata.is_file().then_some((file, metadata))))
    }

    /// A stream is at `offset` already.
    fn sample(&mut self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        match self {
            Self::Whole(bytes) => Ok(bytes[offset as usize..].iter().take(len).copied().collect()),
            Self::Stream(stream) => Ok(stream.peek(len).to_vec()),
            Self::Ranges { file, len: total } => {
                let mut sample = vec![0; (*total - offset).min(len as u64) as usize];
                file.read_exact_at(&mut sample, offset).map(|()| sample)
            }
        }
    }

    fn into_stream(self) -> Stream {
        match self {
            Self::Whole(bytes) => Stream::new(io::Cursor::new(bytes)),
            Self::Ranges { file, .. } => Stream::new(file),
            Self::Stream(stream) => stream,
        }
    }
}

/// One open input.
pub struct Source {
    supply: Supply,
    access: Access,
    watched: Option<Watched>,
    codec: Option<Codec>,
    encoding: Option<Encoding>,
    original_bytes: Option<OriginalBytes>,
    /// What the blocks cover, and the offset of the next.
    range: Range<u64>,
    delivered: u64,
    released: usize,
    finished: bool,
}

impl Source {
    pub fn open(entry: &Entry, decoding: Decoding, access: &Access) -> io::Result<Self> {
        Self::open_range(entry, decoding, access, WHOLE)
    }

    /// Any range but [`WHOLE`] must be of a file that its decoding [leaves as it is](Decoding::leaves_as_is).
    pub fn open_range(
        entry: &Entry,
        decoding: Decoding,
        access: &Access,
        range: Range<u64>,
    ) -> io::Result<Self> {
        let decoding = if range == WHOLE { decoding } else { Decoding::NONE };
        let (mut supply, watched) = match &entry.origin {
            Origin::Memory(bytes) => (Supply::Whole(bytes.clone()), None),
            Origin::Refused(_) => return Err(io::ErrorKind::NotFound.into()),
            Origin::File(path) => Supply::from_file(File::open(path)?, true)?,
            Origin::Object(object) => {
                let end = range.end.saturating_add(MOST_SAMPLED_IN_RANGE as u64);
                (Supply::Stream(Stream::new(object.read(range.start..end))), None)
            }
            Origin::Stdin => {
                let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
                let is_at_start = file.stream_position().is_ok_and(|position| position == 0);
                Supply::from_file(file, is_at_start)?
            }
        };
        if range != WHOLE && watched.as_ref().is_some_and(|(_, file)| Some(file.len()) != entry.size) {
            return Err(io::ErrorKind::StaleNetworkFileHandle.into());
        }
        if let Supply::Ranges { file, len: len @ ..SMALLEST_MAPPED } = &supply {
            let (file, len, buffers) = (file.clone(), *len as usize, access.buffers.clone());
            supply =
                Supply::Whole(Pending::Unread { file, offset: 0, len, last: true, buffers }.load()?.bytes);
        }
        let start = match decoding.compression {
            Compression::Detected { by_content: true, .. } => supply.sample(0, decode::MAGIC_BYTES)?,
            _ => Vec::new(),
        };
        let codec = decoding.compression.codec(&entry.name.in_results, &start);
        if let Some(codec) = codec {
            supply = Supply::Stream(supply.into_stream().through(|reader, _| codec.decoder(reader)));
        }
        if let Supply::Ranges { file, len: len @ SMALLEST_MAPPED.. } = &supply
            && access.mmap
            && let Some(mapping) = Mapping::new(file, *len)
        {
            supply = Supply::Whole(mapping.into());
        }
        let source = Self {
            supply,
            access: access.clone(),
            watched,
            codec,
            encoding: None,
            original_bytes: None,
            delivered: range.start,
            released: range.start as usize,
            range,
            finished: false,
        };
        Ok(decoding.encoding.into_iter().fold(source, Self::transcoded))
    }

    /// The same input, read in another encoding. No block may have been taken.
    pub fn transcoded(self, encoding: Encoding) -> Self {
        let mut stream = match (self.supply, &self.watched) {
            // A stream would keep all the pages of a mapping.
            (Supply::Whole(_), Some((file, _))) => Stream::new(file.clone()),
            (supply, _) => supply.into_stream(),
        };
        let settled = encoding.settled(stream.peek(4));
        let original_bytes = self.access.keeps_original_bytes.then(|| OriginalBytes::new(settled));
        let stream = stream.through(|reader, start| match &original_bytes {
            Some(original_bytes) => encoding.decoder(original_bytes.record(reader), start),
            None => encoding.decoder(reader, start),
        });
        Self { supply: Supply::Stream(stream), encoding: Some(settled), original_bytes, ..self }
    }

    pub fn take_original_bytes(&mut self) -> Option<OriginalBytes> {
        self.original_bytes.take()
    }

    /// The text that `reader` makes of the input as a whole. A pipe is first copied to a file.
    pub fn rendered<R: io::Read + Send + 'static>(
        self,
        reader: impl FnOnce(File) -> io::Result<R>,
    ) -> io::Result<Self> {
        let file = match (self.supply, &self.watched) {
            (Supply::Ranges { .. } | Supply::Whole(_), Some((file, _))) => file.try_clone()?,
            (supply, _) => {
                let (mut stream, mut file, mut buffer) =
                    (supply.into_stream(), tempfile::tempfile()?, vec![0; 1 << 20]);
                while let (len @ 1.., _) = stream.fill(&mut buffer)? {
                    io::Write::write_all(&mut file, &buffer[..len])?;
                }
                file
            }
        };
        let stream = Stream::new(io::empty()).through(|_, _| Ok(Box::new(reader(file)?)));
        Ok(Self { supply: Supply::Stream(stream), ..self })
    }

    /// Up to `len` of the next bytes, which the blocks will hold again.
    pub fn sample(&mut self, len: usize) -> io::Result<Vec<u8>> {
        self.supply.sample(self.delivered, len)
    }

    /// Passes over some bytes that are known to be there.
    pub fn skip(&mut self, len: usize) {
        if let Supply::Stream(stream) = &mut self.supply {
            stream.skip(len);
        }
        self.delivered += len as u64;
    }

    pub fn encoding(&self) -> Option<Encoding> {
        self.encoding
    }

    pub fn codec(&self) -> Option<Codec> {
        self.codec
    }

    /// How much of the input, as it is stored, the blocks so far come from.
    pub fn consumed(&self) -> u64 {
        if let Supply::Stream(stream) = &self.supply {
            stream.consumed()
        } else {
            self.delivered - self.range.start
        }
    }

    pub fn next_block(&mut self) -> io::Result<Option<Pending>> {
        if self.finished || self.delivered >= self.range.end {
            return Ok(None);
        }
        let offset = self.delivered;
        let most = self.access.block_bytes.max(if offset == 0 { SMALLEST_FIRST_BLOCK } else { 1 });
        let most = (self.range.end - offset).min(most as u64) as usize;
        let cut = |total: u64| ((total - offset).min(most as u64) as usize, total - offset <= most as u64);
        let (pending, len, last) = match &mut self.supply {
            Supply::Whole(whole) => {
                let (len, last) = cut(whole.len() as u64);
                let bytes = whole.slice(offset as usize..offset as usize + len);
                (Pending::Ready(Block { bytes, last }), len, last)
            }
            Supply::Ranges { file, len: total } => {
                let (len, last) = cut(*total);
                (
                    Pending::Unread {
                        file: file.clone(),
                        offset,
                        len,
                        last,
                        buffers: self.access.buffers.clone(),
                    },
                    len,
                    last,
                )
            }
            Supply::Stream(stream) => {
                let mut buffer = self.access.buffers.take(most);
                let (len, last) = stream.fill(&mut buffer[..most])?;
                (Pending::Ready(Block { bytes: buffer.freeze(len), last }), len, last)
            }
        };
        self.delivered += len as u64;
        self.finished = last;
        Ok(Some(pending))
    }

    /// Lets go of mapped pages well behind `offset`. Each release interrupts every other thread, so
    /// they are few and large, and lag so that the record at a block's edge is not mapped again.
    pub fn release_behind(&mut self, offset: u64) {
        let end = (offset as usize / RELEASE_STRIDE).saturating_sub(1) * RELEASE_STRIDE;
        if let Supply::Whole(bytes) = &self.supply
            && end > self.released
        {
            bytes.slice(self.released..end).release();
            self.released = end;
        }
    }

    /// The offset at which the blocks so far end.
    pub fn delivered(&self) -> u64 {
        self.delivered
    }

    /// Whether the file has been cut short or written to since it was opened.
    pub fn has_changed(&self) -> bool {
        let stamp = |metadata: &Metadata| (metadata.len(), metadata.mtime(), metadata.mtime_nsec());
        let differs = |(file, then): &(Arc<File>, Metadata)| {
            !file.metadata().is_ok_and(|now| stamp(&now) == stamp(then))
        };
        matches!(&self.supply, Supply::Whole(bytes) if bytes.lost_pages())
            || self.watched.as_ref().is_some_and(differs)
    }
}
