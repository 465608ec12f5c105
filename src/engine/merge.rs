//! The ordered merge of one file.
//!
//! Blocks arrive in file order, each with a tally from a guessed first record. A tally counts only
//! if the records before it end exactly at its guess; otherwise the block is checked again here.
//! Either way each byte is read a bounded number of times, so wrong guesses stay linear.

use super::BATCH_ROWS;
use super::checker::Task;
use super::layout::{Layout, MOST_HEADER_NAMES, Open, Verdict};
use super::ledger::{Ledger, Start};
use super::plan::{ErrorLimit, Header};
use super::remarks::{Muted, Remarks};
use super::schedule::Run;
use super::share::{Milestone, Part};
use super::tally::{Counts, Tally};
use crate::scan::json::stream::{Context, OuterArray};
use crate::scan::reader::Reader;
use crate::scan::syntax::Syntax;
use crate::source::{BYTE_ORDER_MARK, Block, Bytes, Carry};
use crate::value::Remark;
use crate::{Error, Result};

/// The first guess at how much of a block belongs to a record from the block before.
const FIRST_OVERHANG: usize = 1 << 10;

/// A worker's result for the records from `start` on, given the context there.
pub struct Guess {
    pub start: usize,
    pub context: Context,
    pub tally: Tally,
}

/// What workers are to assume.
#[derive(Clone)]
pub struct Assumptions {
    pub layout: Layout,
    pub context: Context,
    pub muted: Muted,
}

enum Phase {
    Start,
    SkipLines(u64),
    SkipRecords(u64),
    Names(Box<Reader>),
    FirstRow,
    Rows,
    /// Nothing more of the file is wanted.
    Stopped,
}

pub struct Merge<'a, 'r> {
    run: &'a Run<'r>,
    pub ledger: Ledger<'a, 'r>,
    phase: Phase,
    layout: Layout,
    context: Context,
    /// The record that is open at the end of the blocks so far, and the reader's place in it.
    carry: Carry,
    open: Open,
    row_limit: u64,
}

impl<'a, 'r> Merge<'a, 'r> {
    pub fn new(run: &'a Run<'r>, ledger: Ledger<'a, 'r>, row_limit: u64) -> Self {
        let layout = run.positional.clone();
        Self {
            run,
            ledger,
            phase: Phase::Start,
            layout,
            carry: Carry::Empty,
            open: Open::default(),
            context: Context::default(),
            row_limit,
        }
    }

    /// One that starts between two rows.
    pub fn resumed(self, layout: Layout, context: Context) -> Self {
        Self { phase: Phase::Rows, layout, context, ..self }
    }

    /// The bytes that are not yet a whole record, and the context before them.
    pub fn open_record(&mut self) -> (Context, Bytes) {
        (self.context, self.carry.take())
    }

    /// `None` until the header has settled the layout.
    pub fn assumptions(&self) -> Option<Assumptions> {
        let context = self.layout.likely_context(self.context);
        matches!(self.phase, Phase::FirstRow | Phase::Rows).then(|| Assumptions {
            layout: self.layout.clone(),
            context,
            muted: self.ledger.collector.muted.clone(),
        })
    }

    pub fn is_stopped(&self) -> bool {
        matches!(self.phase, Phase::Stopped) || self.ledger.has_given_up()
    }

    /// Ends a file of which `len` bytes were read.
    pub fn close(mut self, len: u64) -> Result<()> {
        if self.context.array == OuterArray::Inside && !self.is_stopped() {
            self.ledger.remark_on_end(Remark::OpenArray);
        }
        self.ledger.close(len)
    }

    /// It is not inlined, so that a profile shows the serial share.
    #[inline(never)]
    pub fn feed(&mut self, block: &Block, guess: Option<Guess>) -> Result<()> {
        let mut at = self.finish_open_record(block)?;
        if let Some(Guess { start, context, tally }) = guess
            && self.reaches(block, &mut at, (start, context), tally.counts)?
        {
            at += self.absorb(block, at, tally)?;
            return self.hold(block, at);
        }
        self.finish_block(block, at)
    }

    /// Takes the part for the next `len` bytes. If it does not fit, returns where in them to go on.
    pub fn feed_part(&mut self, part: Part, len: u64, is_milestone: bool) -> Result<Option<usize>> {
        let lead = Bytes::from(part.lead);
        let fed = len.min(lead.len() as u64) as usize;
        let block = Block { bytes: lead.slice(0..fed), last: part.lead_is_last && fed == lead.len() };
        self.ledger.collector.see(&lead);
        let mut at = self.finish_open_record(&block)?;
        let is_between_rows = matches!(self.phase, Phase::Rows) && self.carry.bytes().is_empty();
        if is_between_rows
            && self.ledger.can_take(&part.digest)
            && self.reaches(&block, &mut at, (part.start, part.contexts[0]), part.digest.counts)?
        {
            if is_milestone {
                self.ledger.set_milestone(self.context);
            }
            self.ledger.absorb_digest(&self.layout, part.digest)?;
            self.context = part.contexts[1];
            self.settle_limit();
            return self.hold(&Block { bytes: part.tail.into(), last: false }, 0).map(|()| None);
        }
        self.finish_block(&block, at).map(|()| (!block.last).then_some(fed))
    }

    /// The layout of a file that starts with this block, and the place after its first row.
    pub fn read_first_row(&mut self, block: &Block) -> Result<Option<(Layout, Milestone)>> {
        let at = self.finish_open_record(block)?;
        let place = self.ledger.milestone(self.context);
        let is_read = matches!(self.phase, Phase::Rows) && place.position.offset == at as u64;
        Ok(is_read.then(|| (self.layout.clone(), place)))
    }

    /// Reads the header, the first row and a record from the block before, as far as they are in
    /// this one. Returns where it goes on.
    fn finish_open_record(&mut self, block: &Block) -> Result<usize> {
        let mut at = self.skip_preamble(block)?;
        while at < block.bytes.len()
            && !self.stop_at_limit()
            && (!matches!(self.phase, Phase::Rows) || !self.carry.bytes().is_empty())
        {
            at = self.read_exactly(block, at)?;
        }
        Ok(at)
    }

    /// Checks the records up to a guessed start, and says whether the counts from there can be taken.
    fn reaches(
        &mut self,
        block: &Block,
        at: &mut usize,
        guess: (usize, Context),
        counts: Counts,
    ) -> Result<bool> {
        *at = self.check(block, *at, guess.0)?;
        Ok((*at, self.context) == guess && !self.is_stopped() && self.may_take_whole(counts))
    }

    fn finish_block(&mut self, block: &Block, at: usize) -> Result<()> {
        let at = self.check(block, at, block.bytes.len())?;
        self.hold(block, at)
    }

    /// Passes over a byte order mark and header lines, and returns where the block goes on.
    fn skip_preamble(&mut self, block: &Block) -> Result<usize> {
        let plan = &self.run.job.plan;
        let mut at = 0;
        if matches!(self.phase, Phase::Start) {
            if plan.skip_byte_order_mark && block.bytes.starts_with(BYTE_ORDER_MARK) {
                at = BYTE_ORDER_MARK.len();
            }
            self.phase = match (plan.header, plan.syntax()) {
                (Header::Skip(lines), _) => Phase::SkipLines(lines),
                (Header::SkipRecords(records @ 1..), _) => Phase::SkipRecords(records),
                (Header::Names { .. }, Some(syntax)) => {
                    Phase::Names(Box::new(Reader::new(&Syntax { bare_escape: None, ..syntax.clone() })))
                }
                _ => Phase::FirstRow,
            };
        }
        while let Phase::SkipLines(left) = self.phase {
            if left == 0 {
                self.phase = Phase::FirstRow;
            } else if let Some(line_feed) = memchr::memchr(b'\n', &block.bytes[at..]) {
                at += line_feed + 1;
                self.phase = Phase::SkipLines(left - 1);
            } else {
                at = block.bytes.len();
                break;
            }
        }
        self.ledger.header(&block.bytes, at).map(|()| at)
    }

    /// Reads on in the open record, or starts one. Returns where it ends in the block, or the end
    /// of the block if it runs on.
    fn read_exactly(&mut self, block: &Block, start: usize) -> Result<usize> {
        let (mut at, mut step, context) = (start, FIRST_OVERHANG, self.context);
        let len = loop {
            let end = block.bytes.len().min(at + step);
            self.carry.extend(block.bytes.slice(at..end)).map_err(Error::read(self.ledger.file()))?;
            (at, step) = (end, step * 4);
            let (bytes, is_at_end) = (self.carry.bytes(), at == block.bytes.len());
            let (last, header) = (block.last && is_at_end, &mut self.open.record);
            let len = match &self.phase {
                Phase::Names(reader) => {
                    reader.read(bytes, last, MOST_HEADER_NAMES, header).then(|| header.len())
                }
                _ => self.layout.read(bytes, last, &mut self.context, &mut self.open),
            };
            match len {
                Some(len) => break len,
                None if is_at_end => return Ok(at),
                None => {}
            }
        };
        let bytes = self.carry.take();
        let before_block = bytes.len() - (at - start);
        let is_last = block.last && at == block.bytes.len();
        self.take_open_record(Start { bytes: bytes.clone(), context, is_last }, len)?;
        if len < before_block {
            // A broken document ends long before the byte that shows it to be broken.
            self.feed(&Block { bytes: bytes.slice(len..before_block), last: false }, None)?;
        }
        Ok(start + len.saturating_sub(before_block))
    }

    fn take_open_record(&mut self, start: Start, len: usize) -> Result<()> {
        let bytes = &start.bytes;
        let verdict = |is_first| self.layout.judge(bytes, &self.open, is_first);
        self.phase = match (&self.phase, &self.layout) {
            (Phase::Names(reader), Layout::Delimited(layout)) => {
                self.ledger.header(bytes, len)?;
                match layout.by_name(reader, bytes, &self.open.record) {
                    Ok(layout) => {
                        self.layout = self.run.share(Layout::Delimited(layout));
                        Phase::FirstRow
                    }
                    Err(fault) => self.ledger.fail(&fault).map(|()| Phase::Stopped)?,
                }
            }
            (&Phase::SkipRecords(left), _) => match verdict(false) {
                // It has taken the rest of the file with it.
                Verdict::Bad(fault) if self.run.job.plan.fatal.contains(&fault.cause.kind) => self
                    .ledger
                    .record(&self.layout, start, len, Verdict::Bad(fault), Remarks::default())
                    .map(|()| Phase::Rows)?,
                verdict => {
                    self.ledger.header(bytes, len)?;
                    match left - u64::from(!matches!(verdict, Verdict::Gap)) {
                        0 => Phase::FirstRow,
                        left => Phase::SkipRecords(left),
                    }
                }
            },
            (phase, _) => {
                let verdict = verdict(matches!(phase, Phase::FirstRow));
                let mut remarks = Remarks::new(self.ledger.collector.muted.clone());
                self.layout.remark(bytes, &self.open, &verdict, 0, &mut remarks);
                self.ledger.record(&self.layout, start, len, verdict, remarks).map(|()| Phase::Rows)?
            }
        };
        self.open.clear();
        self.settle_limit();
        Ok(())
    }

    /// Checks the whole records from `at` up to `end`, and returns where they stop.
    fn check(&mut self, block: &Block, mut at: usize, end: usize) -> Result<usize> {
        while at < end && !self.stop_at_limit() {
            let rows = self.ledger.counts().rows();
            // Going a batch at a time makes an early stop fall on the same row for any block size.
            let to_batch_end = if self.run.job.fail_fast { BATCH_ROWS - rows % BATCH_ROWS } else { u64::MAX };
            let most_rows = (self.row_limit - rows).min(to_batch_end);
            let task = Task {
                bytes: &block.bytes[at..],
                last: block.last,
                until: end - at,
                most_rows,
                context: self.context,
                marks_all: self.run.marks_all(),
                muted: &self.ledger.collector.muted,
            };
            let tally = self.run.check(&self.layout, task);
            let is_short = tally.counts.rows() < most_rows;
            at += self.absorb(block, at, tally)?;
            if is_short {
                break;
            }
        }
        Ok(at)
    }

    fn absorb(&mut self, block: &Block, at: usize, tally: Tally) -> Result<usize> {
        let (context, len) = (std::mem::replace(&mut self.context, tally.context), tally.end);
        let start = Start { bytes: block.bytes.slice(at..block.bytes.len()), context, is_last: block.last };
        self.ledger.absorb(&self.layout, start, tally)?;
        self.settle_limit();
        Ok(len)
    }

    /// Keeps what is left of the block, which is the start of a record.
    fn hold(&mut self, block: &Block, at: usize) -> Result<()> {
        if at == block.bytes.len() || self.stop_at_limit() {
            return Ok(());
        }
        self.carry.extend(block.bytes.slice(at..block.bytes.len())).map_err(Error::read(self.ledger.file()))
    }

    /// Called only where more input follows.
    fn stop_at_limit(&mut self) -> bool {
        if self.ledger.counts().rows() >= self.row_limit && !self.is_stopped() {
            self.phase = Phase::Stopped;
            self.ledger.cut_short();
        }
        self.is_stopped()
    }

    fn may_take_whole(&self, more: Counts) -> bool {
        let counts = self.ledger.counts().plus(more);
        // A tally that reaches the limit may also hold what follows the last row.
        counts.rows() < self.row_limit && !self.is_decided(counts)
    }

    /// Once the file's status is certain, a fail-fast check reads only to the end of the batch.
    fn settle_limit(&mut self) {
        let counts = self.ledger.counts();
        if self.is_decided(counts) {
            self.row_limit = self.row_limit.min(counts.rows().next_multiple_of(BATCH_ROWS));
        }
    }

    fn is_decided(&self, counts: Counts) -> bool {
        let (errors, good) = (counts.rejected.rows, counts.good.rows);
        self.run.job.fail_fast
            && match self.run.job.plan.limit {
                ErrorLimit::AbortStatement => errors > 0,
                ErrorLimit::Continue => errors > 0 && good > 0,
                ErrorLimit::PerFile(limit) | ErrorLimit::Statement { errors: limit, .. } => errors >= limit,
                ErrorLimit::ShareOfFile { .. } => false,
            }
    }
}
