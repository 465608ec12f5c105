//! Shared slices of mapped or buffered input.

use std::fmt;
use std::mem;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, Mutex, Weak};

use super::mapping::Mapping;
use crate::sync::lock;

/// How much of a mapping is touched before it is given back.
const PIECE: usize = 1 << 20;

/// Buffers that are used again, to spare the allocator and the kernel.
#[derive(Clone, Debug, Default)]
pub struct Buffers(Arc<Mutex<Vec<Vec<u8>>>>);

impl Buffers {
    /// A buffer of at least `len` bytes, which may hold anything.
    pub fn take(&self, len: usize) -> Buffer {
        let mut bytes = lock(&self.0).pop().unwrap_or_default();
        if bytes.len() < len {
            bytes = vec![0; len];
        }
        Buffer { bytes, home: Arc::downgrade(&self.0) }
    }
}

pub struct Buffer {
    bytes: Vec<u8>,
    home: Weak<Mutex<Vec<Vec<u8>>>>,
}

impl Buffer {
    /// A little is copied, so that whoever holds it does not hold a large buffer.
    pub fn freeze(self, len: usize) -> Bytes {
        if 4 * len < self.bytes.len() {
            return self.bytes[..len].to_vec().into();
        }
        Bytes { owner: Arc::new(Owner::Buffer(self)), range: 0..len }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade() {
            lock(&home).push(mem::take(&mut self.bytes));
        }
    }
}

enum Owner {
    Mapping(Mapping),
    Buffer(Buffer),
    Shared(Arc<[u8]>),
}

/// A slice that keeps its owner alive.
#[derive(Clone)]
pub struct Bytes {
    owner: Arc<Owner>,
    range: Range<usize>,
}

impl Bytes {
    /// All of a file that nothing writes to. A large one is mapped.
    #[cfg(feature = "python")]
    pub fn of_file(mut file: std::fs::File) -> std::io::Result<Self> {
        let (len, mut bytes) = (file.metadata()?.len(), Vec::new());
        match (len > 8 * PIECE as u64).then(|| Mapping::new(&file, len)).flatten() {
            Some(mapping) => Ok(mapping.into()),
            None => std::io::Read::read_to_end(&mut file, &mut bytes).map(|_| bytes.into()),
        }
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let start = self.range.start + range.start;
        Self { owner: self.owner.clone(), range: start..start + self[range].len() }
    }

    /// Takes in `next` if it follows on directly in the same memory, and says whether it did.
    pub fn join(&mut self, next: &Self) -> bool {
        let follows = Arc::ptr_eq(&self.owner, &next.owner) && self.range.end == next.range.start;
        if follows {
            self.range.end = next.range.end;
        }
        follows
    }

    fn mapping(&self) -> Option<&Mapping> {
        match &*self.owner {
            Owner::Mapping(mapping) => Some(mapping),
            _ => None,
        }
    }

    pub fn is_mapped(&self) -> bool {
        self.mapping().is_some()
    }

    /// Stops mapped pages from counting as this process's memory. They stay readable.
    pub fn release(&self) {
        self.mapping().inspect(|mapping| mapping.release(self.range.clone()));
    }

    /// The same for some pages before them too: touching a page maps its neighbours again.
    pub fn release_with_wake(&self) {
        const WAKE: usize = 2 << 20;
        self.mapping()
            .inspect(|mapping| mapping.release(self.range.start.saturating_sub(WAKE)..self.range.end));
    }

    /// Whether some of the file behind a mapping was gone when it was read.
    pub fn lost_pages(&self) -> bool {
        self.mapping().is_some_and(Mapping::lost_pages)
    }

    /// The bytes a piece at a time, in flat memory however many there are. No piece ends inside a
    /// UTF-8 character.
    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.pieces_of(0..self.len())
    }

    pub fn pieces_of(&self, span: Range<usize>) -> impl Iterator<Item = &[u8]> {
        let mut piece = span.start..span.start;
        std::iter::from_fn(move || {
            if span.len() > PIECE {
                self.slice(piece.clone()).release();
            }
            let cut = span.end.min(piece.end + PIECE);
            piece = piece.end..char_edge(&self[..span.end], cut);
            (!piece.is_empty()).then(|| &self[piece.clone()])
        })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let all: &[u8] = match &*self.owner {
            Owner::Mapping(mapping) => mapping.bytes(),
            Owner::Buffer(buffer) => buffer,
            Owner::Shared(shared) => shared,
        };
        &all[self.range.clone()]
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl From<Mapping> for Bytes {
    fn from(mapping: Mapping) -> Self {
        Self { range: 0..mapping.bytes().len(), owner: Arc::new(Owner::Mapping(mapping)) }
    }
}

impl From<Arc<[u8]>> for Bytes {
    fn from(shared: Arc<[u8]>) -> Self {
        Self { range: 0..shared.len(), owner: Arc::new(Owner::Shared(shared)) }
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        let len = bytes.len();
        Buffer { bytes, home: Weak::new() }.freeze(len)
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} bytes>", self.len())
    }
}

/// The first place from `at` on that is not inside a character of UTF-8.
pub fn char_edge(bytes: &[u8], at: usize) -> usize {
    at + bytes[at..].iter().take(3).take_while(|&&byte| byte & 0xC0 == 0x80).count()
}
