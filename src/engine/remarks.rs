//! Counting the remarks on a run of records.
//!
//! A value with a remark takes the exact path. So once a file has had enough of one remark in one
//! column, that is muted, and the screens let such values pass. Counts stop at the same number
//! however the file is cut.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::value::{Extent, Remark, RemarkSet, Rule, ValueError};

/// Keys that match no column are named up to this number.
pub const MOST_STRAY_KEYS: usize = 16;
const EXAMPLE_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Topic {
    pub remark: Remark,
    /// `None` for a remark on a whole row.
    pub column: Option<usize>,
}

impl Topic {
    pub const fn of_rows(remark: Remark) -> Self {
        Self { remark, column: None }
    }

    /// The count at which it is muted.
    pub fn enough(self) -> u64 {
        match self.remark {
            Remark::MonthFirst => 1,
            Remark::TooBig => u64::MAX,
            _ => 100_000,
        }
    }

    fn place(self) -> usize {
        self.column.map_or(0, |column| column + 1)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Muted(Vec<RemarkSet>);

impl Muted {
    #[inline]
    pub fn of(&self, column: Option<usize>) -> RemarkSet {
        self.0.get(column.map_or(0, |column| column + 1)).copied().unwrap_or_default()
    }

    #[inline]
    pub fn has(&self, topic: Topic) -> bool {
        self.of(topic.column).has(topic.remark)
    }

    pub fn add(&mut self, topic: Topic) {
        self.0.resize(self.0.len().max(topic.place() + 1), RemarkSet::default());
        let set = &mut self.0[topic.place()];
        *set = set.with(topic.remark);
        if topic.remark == Remark::MonthFirst {
            *set = set.with(Remark::EitherOrder);
        }
    }
}

/// All that is kept of one topic.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Noted {
    pub count: u64,
    pub extent: Extent,
    /// The start of the first value.
    pub example: Vec<u8>,
    /// Where its record starts, and how many lines that has.
    pub offset: usize,
    pub lines: u64,
}

impl Noted {
    pub fn add(&mut self, later: &Self) {
        (self.count, self.extent) = (self.count + later.count, self.extent.max(later.extent));
    }
}

/// Keys that match no column, in order, each with where its record starts.
pub type StrayKeys = Vec<(Vec<u8>, usize)>;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Remarks {
    pub muted: Muted,
    pub topics: BTreeMap<Topic, Noted>,
    pub stray_keys: StrayKeys,
    /// Those on a row that may yet be rejected.
    pending: Vec<(Topic, Noted)>,
}

impl Remarks {
    pub fn new(muted: Muted) -> Self {
        Self { muted, ..Self::default() }
    }

    /// Takes a value and its verdict.
    #[inline]
    pub fn on_value(
        &mut self,
        column: Option<usize>,
        rule: &Rule,
        value: &[u8],
        verdict: Result<(), ValueError>,
    ) {
        let Err(error) = verdict else {
            return rule
                .remarks(value, |remark, extent| self.propose(Topic { remark, column }, extent, value));
        };
        if let Some(extent) = rule.shortfall(value, error) {
            let topic = Topic { remark: Remark::TooBig, column };
            self.topics.entry(topic).or_default().add(&Noted { count: 1, extent, ..Noted::default() });
        }
    }

    pub fn propose(&mut self, topic: Topic, extent: Extent, example: &[u8]) {
        self.propose_lines(topic, extent, example, 1);
    }

    /// For a record of several lines, of which all but the first count if they are swallowed.
    pub fn propose_lines(&mut self, topic: Topic, extent: Extent, example: &[u8], lines: u64) {
        if !self.muted.has(topic) {
            let len = if self.topics.contains_key(&topic) { 0 } else { example.len().min(EXAMPLE_BYTES) };
            let noted = Noted {
                count: (lines - 1).max(1),
                extent,
                example: example[..len].into(),
                lines,
                ..Noted::default()
            };
            self.pending.push((topic, noted));
        }
    }

    /// Ends the row at `offset`.
    #[inline]
    pub fn settle(&mut self, loads: bool, offset: usize) {
        if !self.pending.is_empty() {
            self.settle_pending(loads, offset);
        }
    }

    fn settle_pending(&mut self, loads: bool, offset: usize) {
        for (topic, noted) in self.pending.drain(..).filter(|_| loads) {
            let known = self.topics.entry(topic).and_modify(|known| known.add(&noted));
            if known.or_insert(Noted { offset, ..noted }).count >= topic.enough() {
                self.muted.add(topic);
            }
        }
    }

    pub fn on_stray_key(&mut self, key: &[u8], offset: usize) {
        let key = &key[..key.len().min(EXAMPLE_BYTES)];
        if self.stray_keys.len() < MOST_STRAY_KEYS && self.stray_keys.iter().all(|(known, _)| known != key) {
            self.stray_keys.push((key.into(), offset));
        }
    }
}
