//! Parcels on their way: packed in order, prepared in any order, and written in order again.

use std::collections::{BTreeMap, VecDeque};
use std::mem;

use super::segment::{Route, Segment, Step};

#[derive(Default)]
pub struct Conveyor<'r> {
    packing: Vec<Segment>,
    packed_weight: usize,
    kept_rows: u64,
    /// What `kept_rows` was when the routes last took a checkpoint, while it may be needed.
    checkpoint: Option<u64>,
    waiting: VecDeque<(u64, Vec<Segment>)>,
    prepared: BTreeMap<u64, Vec<Step<'r>>>,
    /// Tickets handed out, and those whose steps are done.
    issued: u64,
    written: u64,
    /// The number of marks in each parcel that is in flight, from the earliest ticket.
    mark_counts: VecDeque<usize>,
}

impl<'r> Conveyor<'r> {
    pub fn in_flight(&self) -> usize {
        (self.issued - self.written) as usize
    }

    /// Returns whether another parcel may start. Rejects take far more memory than their records, so their number
    /// has a limit that does not grow with `max_parcels`.
    pub fn has_capacity(&self, max_parcels: usize) -> bool {
        const MAX_MARKS_IN_FLIGHT: usize = 1 << 18;
        self.in_flight() < max_parcels && self.mark_counts.iter().sum::<usize>() < MAX_MARKS_IN_FLIGHT
    }

    /// Takes segments of a file whose fate is still open.
    pub fn add_undecided(&mut self, segments: Vec<Segment>, routes: &'r [&'r dyn Route]) {
        if self.checkpoint.is_none() {
            self.flush();
            self.checkpoint = Some(self.kept_rows);
            self.tell(routes, |route| route.checkpoint());
        }
        self.pack(segments, usize::MAX);
        self.flush();
    }

    /// Takes the last segments of a file. Parcels are cut when they reach `weight`.
    pub fn add_last(
        &mut self,
        segments: Vec<Segment>,
        is_dropped: bool,
        weight: usize,
        routes: &'r [&'r dyn Route],
    ) {
        if let Some(kept_rows) = self.checkpoint.take().filter(|_| is_dropped) {
            self.kept_rows = kept_rows;
            self.tell(routes, |route| route.roll_back());
        }
        self.pack(segments, weight);
    }

    fn pack(&mut self, segments: Vec<Segment>, weight: usize) {
        for mut segment in segments {
            segment.kept_before = self.kept_rows;
            self.kept_rows += segment.kept_rows();
            self.packed_weight += segment.weight();
            self.packing.push(segment);
            if self.packed_weight >= weight {
                self.flush();
            }
        }
    }

    pub fn flush(&mut self) {
        if !self.packing.is_empty() {
            self.mark_counts.push_back(self.packing.iter().map(|segment| segment.marks.len()).sum());
            self.waiting.push_back((self.issued, mem::take(&mut self.packing)));
            (self.issued, self.packed_weight) = (self.issued + 1, 0);
        }
    }

    fn tell(&mut self, routes: &'r [&'r dyn Route], news: fn(&dyn Route) -> crate::Result<()>) {
        self.prepared
            .insert(self.issued, routes.iter().map(|&route| Box::new(move || news(route)) as Step).collect());
        self.mark_counts.push_back(0);
        self.issued += 1;
    }

    pub fn next_to_prepare(&mut self) -> Option<(u64, Vec<Segment>)> {
        self.waiting.pop_front()
    }

    pub fn prepared(&mut self, ticket: u64, steps: Vec<Step<'r>>) {
        self.prepared.insert(ticket, steps);
    }

    /// Nothing more is handed out until [`written`](Self::written) is called.
    pub fn next_to_write(&mut self) -> Option<Vec<Step<'r>>> {
        self.prepared.remove(&self.written)
    }

    pub fn written(&mut self) {
        self.mark_counts.pop_front();
        self.written += 1;
    }
}
