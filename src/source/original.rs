//! The original bytes of text that was transcoded to UTF-8.
//!
//! Encoding the text again would not restore them: a character can have several codes, and a malformed
//! sequence has none. So they are kept, and offsets are mapped by decoding them a second time.

use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use super::decode::BoxedReader;
use super::transcode::{Encoding, TextDecoder};
use crate::sync::lock;

/// More than any decoder writes for one input byte.
const MAX_STEP_BYTES: usize = 16;
const SCRATCH_BYTES: usize = 4096;

/// Maps consecutive lengths of decoded text to lengths of the encoded bytes.
pub struct LengthMapper {
    decoder: TextDecoder,
    /// Decoded bytes that earlier calls produced beyond their `decoded_len`.
    surplus: usize,
}

impl LengthMapper {
    /// `encoding` must be [settled](Encoding::settled).
    pub fn new(encoding: Encoding) -> Self {
        Self { decoder: TextDecoder::new(encoding), surplus: 0 }
    }

    /// Returns how many leading bytes of `encoded` decode to the next `decoded_len` bytes of text.
    ///
    /// `encoded` must start where the previous call ended. An incomplete sequence at its end is included.
    pub fn advance(&mut self, encoded: &[u8], decoded_len: usize) -> usize {
        let mut scratch = [0; SCRATCH_BYTES];
        let (mut total_read, mut total_written) = (0, self.surplus);
        // Output can be pending after a malformed sequence, and must be taken before more input is read.
        let mut is_drained = false;
        while total_written < decoded_len {
            let remaining = decoded_len - total_written;
            let unread = &encoded[total_read..];
            let progress = if !is_drained {
                self.decoder.decode(&[], &mut scratch, false)
            } else if unread.is_empty() {
                break;
            } else if remaining > 2 * MAX_STEP_BYTES {
                let capacity = SCRATCH_BYTES.min(remaining - MAX_STEP_BYTES);
                self.decoder.decode(unread, &mut scratch[..capacity], false)
            } else {
                self.decoder.decode(&unread[..1], &mut scratch, false)
            };
            total_read += progress.bytes_read;
            total_written += progress.bytes_written;
            is_drained = progress.is_drained;
        }
        self.surplus = total_written.saturating_sub(decoded_len);
        total_read
    }
}

type Queue = Arc<Mutex<Vec<u8>>>;

/// The bytes that a transcoder has read, and that have not been taken yet.
pub struct OriginalBytes {
    queue: Queue,
    buffer: Vec<u8>,
    /// The start of what is not taken, in `buffer`.
    offset: usize,
    mapper: LengthMapper,
}

impl OriginalBytes {
    pub(super) fn new(encoding: Encoding) -> Self {
        Self { queue: Queue::default(), buffer: Vec::new(), offset: 0, mapper: LengthMapper::new(encoding) }
    }

    /// Returns a reader that also passes the bytes of `reader` to `self`.
    pub(super) fn record(&self, reader: BoxedReader) -> BoxedReader {
        Box::new(RecordingReader { reader, queue: self.queue.clone() })
    }

    /// Takes the bytes of the next `decoded_len` bytes of text, which end at a record boundary.
    pub fn take(&mut self, decoded_len: usize) -> Vec<u8> {
        if self.offset > self.buffer.len() / 2 {
            self.buffer.drain(..std::mem::take(&mut self.offset));
        }
        self.buffer.append(&mut lock(&self.queue));
        let start = self.offset;
        self.offset += self.mapper.advance(&self.buffer[start..], decoded_len);
        self.buffer[start..self.offset].to_vec()
    }
}

struct RecordingReader {
    reader: BoxedReader,
    queue: Queue,
}

impl Read for RecordingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.reader.read(buffer)?;
        lock(&self.queue).extend_from_slice(&buffer[..len]);
        Ok(len)
    }
}
