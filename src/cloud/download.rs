//! An object as a stream, with the ranges ahead of the reader fetched side by side.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Buf;

use super::{Object, Reply};
use crate::sync::lock;

const RANGE_BYTES: u64 = 8 << 20;
/// Shared among all downloads, which keeps memory flat. Each has at least two.
const RANGES_IN_FLIGHT: usize = 12;
/// A larger object is not fetched before it is opened.
const SMALL_BYTES: u64 = 1 << 20;

static DOWNLOADS: AtomicUsize = AtomicUsize::new(0);

/// A range, as it came off the network.
pub type Pieces = VecDeque<bytes::Bytes>;

impl Object {
    /// Fails with [`StaleNetworkFileHandle`](io::ErrorKind::StaleNetworkFileHandle) once the
    /// object is no longer this version.
    pub fn read(self: &Arc<Self>, range: Range<u64>) -> impl Read + Send + use<> {
        DOWNLOADS.fetch_add(1, Relaxed);
        let mut unasked = range.start..range.end.min(self.version.size);
        let early = lock(&self.early).take_if(|_| unasked == (0..self.version.size));
        if early.is_some() {
            unasked.start = unasked.end;
        }
        Download {
            object: self.clone(),
            unasked,
            in_flight: early.into_iter().collect(),
            pieces: Pieces::new(),
        }
    }

    /// Says that it will soon be read, so that small objects do not each wait for a round trip.
    pub fn anticipate(&self) {
        if (1..=SMALL_BYTES).contains(&self.version.size) {
            *lock(&self.early) = Some(self.get(0..self.version.size));
        }
    }

    fn get(&self, range: Range<u64>) -> Reply<Pieces> {
        self.bucket.get(&self.url.key, &self.version, range)
    }
}

struct Download {
    object: Arc<Object>,
    unasked: Range<u64>,
    in_flight: VecDeque<Reply<Pieces>>,
    pieces: Pieces,
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            while let Some(piece) = self.pieces.front_mut() {
                if !piece.is_empty() {
                    return piece.reader().read(buffer);
                }
                self.pieces.pop_front();
            }
            let share = (RANGES_IN_FLIGHT / DOWNLOADS.load(Relaxed).max(1)).max(2);
            while self.in_flight.len() < share && !self.unasked.is_empty() {
                let end = self.unasked.end.min(self.unasked.start + RANGE_BYTES);
                self.in_flight.push_back(self.object.get(self.unasked.start..end));
                self.unasked.start = end;
            }
            let Some(reply) = self.in_flight.pop_front() else { return Ok(0) };
            self.pieces = reply.wait()?;
        }
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        DOWNLOADS.fetch_sub(1, Relaxed);
    }
}
