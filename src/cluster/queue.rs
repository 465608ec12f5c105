//! Tasks that run side by side, and whose answers are taken in order.

use std::collections::VecDeque;

use serde::de::DeserializeOwned;

use super::task::{Task, decode, encode};
use super::{Answer, Cluster};
use crate::{Error, Result};

/// Opening a file costs about as much as reading this many bytes.
pub const WORK_OF_OPENING: u64 = 512 << 10;

/// Only a few tasks are ahead of the one that is awaited, so that their answers do not pile up.
pub struct Queue<'c> {
    cluster: &'c dyn Cluster,
    tasks: usize,
    started: usize,
    answers: VecDeque<Answer>,
}

impl<'c> Queue<'c> {
    pub fn new(cluster: &'c dyn Cluster, tasks: usize) -> Self {
        Self { cluster, tasks, started: 0, answers: VecDeque::new() }
    }

    /// The answer to one task. Those before it are given up.
    pub fn take<T: DeserializeOwned>(&mut self, index: usize, make: impl Fn(usize) -> Task) -> Result<T> {
        self.answers.drain(..self.answers.len().saturating_sub(self.started.saturating_sub(index)));
        self.started = self.started.max(index);
        while self.started < self.tasks.min(index + 2 * self.cluster.slots() + 2) {
            self.answers.push_back(self.cluster.start(encode(&make(self.started))?)?);
            self.started += 1;
        }
        decode(&self
            .answers
            .pop_front()
            .ok_or_else(|| Error::Internal("a task was never started".into()))?()?)
    }
}

/// Cuts a list into runs, each of which ends once it weighs `full`. Returns where they start and end.
pub fn group(weights: impl Iterator<Item = u64>, full: u64) -> Vec<usize> {
    let (mut cuts, mut held) = (vec![0], full);
    for (index, weight) in weights.enumerate() {
        if held >= full {
            held = 0;
        } else {
            cuts.pop();
        }
        cuts.push(index + 1);
        held = held.saturating_add(weight);
    }
    cuts
}
