//! Input that can be read only once, from the front.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::decode::BoxedReader;

pub struct Stream {
    reader: BoxedReader,
    /// Read, but not yet handed out.
    ahead: Vec<u8>,
    /// An error waits until the bytes before it are handed out, so that the rows that are seen do
    /// not depend on the size of the blocks.
    error: Option<io::Error>,
    /// Bytes taken from the input itself, before any decoding.
    consumed: Arc<AtomicU64>,
}

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        self.1.fetch_add(len as u64, Ordering::Relaxed);
        Ok(len)
    }
}

impl Stream {
    pub fn new(reader: impl Read + Send + 'static) -> Self {
        let consumed = Arc::<AtomicU64>::default();
        Self { reader: Box::new(Counted(reader, consumed.clone())), ahead: Vec::new(), error: None, consumed }
    }

    /// What is left of the stream, passed through a decoder that is given its first bytes too.
    pub fn through(mut self, decoder: impl FnOnce(BoxedReader, &[u8]) -> io::Result<BoxedReader>) -> Self {
        let start = self.peek(4).to_vec();
        let decoder = match self.error {
            Some(error) => Err(error),
            None => decoder(Box::new(Cursor::new(self.ahead).chain(self.reader)), &start),
        };
        let (reader, error) = decoder.map_or_else(
            |error| (Box::new(io::empty()) as BoxedReader, Some(error)),
            |reader| (reader, None),
        );
        Self { reader, ahead: Vec::new(), error, consumed: self.consumed }
    }

    pub fn consumed(&self) -> u64 {
        self.consumed.load(Ordering::Relaxed)
    }

    /// Up to `len` bytes of what comes next.
    pub fn peek(&mut self, len: usize) -> &[u8] {
        if self.error.is_none() {
            let missing = len.saturating_sub(self.ahead.len());
            self.error = self.reader.by_ref().take(missing as u64).read_to_end(&mut self.ahead).err();
        }
        &self.ahead[..len.min(self.ahead.len())]
    }

    pub fn skip(&mut self, len: usize) {
        let len = self.peek(len).len();
        self.ahead.drain(..len);
    }

    /// Fills as much of `buffer` as there is input for. Returns how much, and whether that was all.
    pub fn fill(&mut self, buffer: &mut [u8]) -> io::Result<(usize, bool)> {
        let mut len = self.ahead.as_slice().read(buffer)?;
        self.ahead.drain(..len);
        while len < buffer.len() && self.error.is_none() {
            match self.reader.read(&mut buffer[len..]) {
                Ok(0) => return Ok((len, true)),
                Ok(read) => len += read,
                Err(error) => {
                    self.error = Some(error).filter(|error| error.kind() != io::ErrorKind::Interrupted)
                }
            }
        }
        match self.error.take_if(|_| len == 0) {
            Some(error) => Err(error),
            None => Ok((len, self.peek(1).is_empty() && self.error.is_none())),
        }
    }
}
