//! What a run keeps for advice: remarks, how files start, and some rejected records as they were.
//!
//! All of it is bounded, and taken in file order, so it is the same however the work was divided.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::fault::{Fault, FaultKind, FileFault, Finding};
use super::layout::Layout;
use super::position::Position;
use super::remarks::{MOST_STRAY_KEYS, Muted, Noted, Remarks, StrayKeys, Topic};
use super::tally::SAMPLES;
use crate::source::Bytes;

pub const HEAD_BYTES: usize = 64 << 10;
const MOST_EXHIBITS: usize = 64;
const SAMPLE_BYTES: usize = 32 << 10;
const EXHIBIT_BYTES: usize = 128 << 10;
const MOST_OPENINGS: usize = 256;

/// What makes rejects one cause in the report: their kind, unless a whole file fails, their code
/// and their column.
pub type CauseKey = (Option<FaultKind>, Option<u32>, Option<String>);

#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Among the job's entries.
    pub file: usize,
    pub line: u64,
}

/// The start of a file's text.
#[derive(Default)]
pub struct Head {
    pub file: usize,
    pub text: Vec<u8>,
    pub header_len: usize,
    pub is_whole: bool,
}

/// A file's header, or else its first row, and how many files start so.
pub struct Opening {
    pub file: usize,
    pub text: Vec<u8>,
    pub is_header: bool,
    pub files: u64,
}

pub struct Sample {
    pub place: Place,
    /// From 1, and how many its file has, if it was read to its end.
    pub row: u64,
    pub rows: Option<u64>,
    /// With its terminator. A long one is cut.
    pub record: Vec<u8>,
    pub lines: u64,
    pub fault: Fault,
    pub value: Vec<u8>,
}

/// The first rejects of one cause.
pub struct Exhibit {
    pub key: CauseKey,
    pub layout: Layout,
    /// Of the file of the first.
    pub head: Arc<Head>,
    pub samples: Vec<Sample>,
}

impl Exhibit {
    fn bytes(&self) -> usize {
        self.samples.iter().map(|sample| sample.record.len()).sum()
    }

    fn has_room(&self) -> bool {
        self.samples.len() < SAMPLES && self.bytes() < EXHIBIT_BYTES
    }
}

#[derive(Default)]
pub struct Evidence {
    /// One for each cause of the report.
    pub keys: Vec<CauseKey>,
    pub exhibits: Vec<Exhibit>,
    pub remarks: BTreeMap<Topic, (Place, Noted)>,
    pub stray_keys: Vec<(Vec<u8>, Place)>,
    pub openings: Vec<Opening>,
    /// The first file that fails as a whole, and the first that has text and no row.
    pub failure: Option<(usize, FileFault)>,
    pub rowless: Option<Arc<Head>>,
}

impl Evidence {
    /// Adds that of the next file.
    pub fn append(&mut self, later: Self) {
        for exhibit in later.exhibits {
            match self.exhibits.iter().position(|known| known.key == exhibit.key) {
                Some(known) => {
                    let known = &mut self.exhibits[known];
                    for sample in exhibit.samples {
                        if known.has_room() && known.layout.same_as(&exhibit.layout) {
                            known.samples.push(sample);
                        }
                    }
                }
                None if self.exhibits.len() < MOST_EXHIBITS => self.exhibits.push(exhibit),
                None => {}
            }
        }
        for (topic, (place, noted)) in later.remarks {
            self.remarks.entry(topic).and_modify(|(_, known)| known.add(&noted)).or_insert((place, noted));
        }
        later.stray_keys.into_iter().for_each(|(key, place)| self.add_stray_key(key, || place));
        for opening in later.openings {
            match self.openings.iter().position(|known| known.text == opening.text) {
                Some(known) => self.openings[known].files += 1,
                None if self.openings.len() < MOST_OPENINGS => self.openings.push(opening),
                None => {}
            }
        }
        (self.failure, self.rowless) =
            (self.failure.take().or(later.failure), self.rowless.take().or(later.rowless));
    }

    /// The remarks and stray keys of one file, each with its line as its offset.
    pub fn remarks_by_line(self) -> (BTreeMap<Topic, Noted>, StrayKeys) {
        let remarks = self
            .remarks
            .into_iter()
            .map(|(topic, (place, noted))| (topic, Noted { offset: place.line as usize, ..noted }));
        (
            remarks.collect(),
            self.stray_keys.into_iter().map(|(key, place)| (key, place.line as usize)).collect(),
        )
    }

    /// About the memory that it holds.
    pub fn weight(&self) -> usize {
        let head = self.exhibits.first().map(|exhibit| &exhibit.head).or(self.rowless.as_ref());
        let openings = self.openings.iter().map(|opening| opening.text.len());
        self.exhibits.iter().map(Exhibit::bytes).chain(head.map(|head| head.text.len())).chain(openings).sum()
    }

    fn add_stray_key(&mut self, key: Vec<u8>, place: impl FnOnce() -> Place) {
        if self.stray_keys.len() < MOST_STRAY_KEYS && self.stray_keys.iter().all(|(known, _)| *known != key) {
            self.stray_keys.push((key, place()));
        }
    }
}

/// Gathers the evidence of one file.
pub struct Collector {
    file: usize,
    pub evidence: Evidence,
    pub muted: Muted,
    /// The first blocks, which are copied only if they are needed.
    blocks: Vec<Bytes>,
    held: usize,
    first_row_len: Option<usize>,
}

impl Collector {
    pub fn new(file: usize, muted: Muted) -> Self {
        Self { file, evidence: Evidence::default(), muted, blocks: Vec::new(), held: 0, first_row_len: None }
    }

    /// Takes each block, in order.
    pub fn see(&mut self, block: &Bytes) {
        let len = block.len().min(HEAD_BYTES - self.held);
        self.blocks.extend((len > 0).then(|| block.slice(0..len)));
        self.held += len;
    }

    pub fn see_record(&mut self, len: usize) {
        self.first_row_len.get_or_insert(len);
    }

    /// Whether a cause that has had `rejects` may need more of them.
    pub fn wants(&self, key: Option<&CauseKey>, rejects: u64) -> bool {
        let exhibits = &self.evidence.exhibits;
        rejects < SAMPLES as u64
            && (exhibits.len() < MOST_EXHIBITS
                || exhibits.iter().any(|exhibit| Some(&exhibit.key) == key && exhibit.has_room()))
    }

    pub fn sample(&mut self, key: CauseKey, layout: &Layout, finding: &Finding) {
        let exhibits = &mut self.evidence.exhibits;
        let known = exhibits.iter().position(|exhibit| exhibit.key == key).unwrap_or(exhibits.len());
        if known == exhibits.len() && known < MOST_EXHIBITS {
            exhibits.push(Exhibit { key, layout: layout.clone(), head: Arc::default(), samples: Vec::new() });
        }
        let Some(exhibit) = exhibits.get_mut(known).filter(|exhibit| exhibit.has_room()) else { return };
        let record = finding.fault.record.clone();
        let line = finding.position_of(record.start).line;
        exhibit.samples.push(Sample {
            place: Place { file: self.file, line },
            row: finding.row,
            rows: None,
            record: finding.bytes[record.start..record.end.min(record.start + SAMPLE_BYTES)].into(),
            lines: 1 + finding.position_of(record.end.saturating_sub(1).max(record.start)).line - line,
            fault: finding.fault.clone(),
            value: finding.value.unwrap_or_default().into(),
        });
    }

    /// Takes the remarks on `bytes`, which stand at `position`. Returns the topics that they mute.
    pub fn absorb(
        &mut self,
        remarks: Remarks,
        layout: &Layout,
        bytes: &Bytes,
        position: Position,
    ) -> Vec<Topic> {
        self.absorb_at(remarks.topics, remarks.stray_keys, |offset| {
            // A document's record starts with the end of the line before.
            let lead = bytes[offset..].iter().take_while(|byte| {
                matches!(layout, Layout::Json(_)) && (byte.is_ascii_whitespace() || **byte == b',')
            });
            bytes.pieces_of(0..offset + lead.count()).fold(position, Position::after).line
        })
    }

    /// Takes remarks that are about the whole file.
    pub fn absorb_schema_remarks(&mut self, remarks: Vec<(Topic, Noted)>) {
        for (topic, noted) in remarks {
            self.evidence.remarks.entry(topic).or_insert((Place { file: self.file, line: 1 }, noted));
        }
    }

    /// The same as [`absorb`](Self::absorb), where `line` gives the line for the offset of a remark.
    pub fn absorb_at(
        &mut self,
        topics: BTreeMap<Topic, Noted>,
        stray_keys: StrayKeys,
        line: impl Fn(usize) -> u64,
    ) -> Vec<Topic> {
        let file = self.file;
        let place = |offset| Place { file, line: line(offset) };
        let mut muted = Vec::new();
        for (topic, noted) in topics {
            let known = self.evidence.remarks.entry(topic).and_modify(|(_, known)| known.add(&noted));
            if known.or_insert_with(|| (place(noted.offset), noted)).1.count >= topic.enough()
                && !self.muted.has(topic)
            {
                self.muted.add(topic);
                muted.push(topic);
            }
        }
        stray_keys.into_iter().for_each(|(key, offset)| self.evidence.add_stray_key(key, || place(offset)));
        muted
    }

    /// `read` bytes were read, which hold `rows` after the header.
    pub fn close(mut self, header_len: u64, read: u64, rows: u64, is_whole: bool) -> Evidence {
        let start = |len: u64| {
            let len = (len as usize).min(self.held);
            let mut text = Vec::with_capacity(len);
            self.blocks
                .iter()
                .for_each(|block| text.extend_from_slice(&block[..block.len().min(len - text.len())]));
            text
        };
        let (file, evidence) = (self.file, &mut self.evidence);
        let (is_header, opening) =
            (header_len > 3, self.first_row_len.map_or(header_len, |len| header_len + len as u64));
        let text = start(if is_header { header_len } else { opening });
        evidence.openings.extend((!text.is_empty()).then_some(Opening { file, text, is_header, files: 1 }));
        if !evidence.exhibits.is_empty() || rows == 0 && read > 0 {
            let text = start(read);
            let head = Arc::new(Head {
                file,
                header_len: text.len().min(header_len as usize),
                is_whole: is_whole && text.len() as u64 == read,
                text,
            });
            for exhibit in &mut evidence.exhibits {
                exhibit.head = head.clone();
                exhibit.samples.iter_mut().for_each(|sample| sample.rows = is_whole.then_some(rows));
            }
            evidence.rowless = (rows == 0 && evidence.failure.is_none()).then_some(head);
        }
        self.evidence
    }
}
