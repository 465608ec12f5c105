//! The account of one file: where the merge stands, what it has counted, and the rejects in words.

use std::collections::BTreeMap;

use super::BATCH_ROWS;
use super::digest::Digest;
use super::evidence::{CauseKey, Collector};
use super::fault::{Cause, FaultKind, FileFault, Finding};
use super::layout::{Layout, Verdict};
use super::outlet::Channel;
use super::position::Position;
use super::remarks::{Noted, Remarks, Topic};
use super::report::{self, Example};
use super::schedule::Run;
use super::segment::{Content, Segment};
use super::share::Milestone;
use super::tally::{Aside, CauseTally, Counts, EXAMPLES, Mark, SAMPLES, Tally};
use crate::scan::json::stream::Context;
use crate::sink::Reject;
use crate::source::{Bytes, Encoding, FileName};
use crate::value::Remark;
use crate::{Error, Result};

/// Where a fault ends the load of a file: its line, and the rows and good rows before its batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct End {
    pub line: u64,
    pub row: u64,
    pub good_rows: u64,
}

/// All that is known of a file once it has been read.
#[derive(Debug)]
pub struct Account {
    pub name: FileName,
    pub counts: Counts,
    /// Bytes before the first row.
    pub header_bytes: u64,
    /// Where the parts of other machines start.
    pub milestones: Vec<Milestone>,
    /// Reading stopped early, at a row limit.
    pub is_cut_short: bool,
    /// It fails as a whole, whatever its rows are like.
    pub is_refused: bool,
    pub ended: Option<End>,
    /// The first reject, and the first with a fault of structure, each after its batch.
    pub first: Option<(u64, Reject)>,
    pub first_structural: Option<(u64, Reject)>,
    /// The first reject that fails the statement whatever the limit.
    pub fatal: Option<Reject>,
    /// A file's own fault has no [`Cause`].
    pub causes: BTreeMap<Option<Cause>, report::Cause>,
}

/// Bytes from the start of a record to the end of their block, and what came before.
pub struct Start {
    pub bytes: Bytes,
    pub context: Context,
    /// Nothing of the file follows them.
    pub is_last: bool,
}

pub struct Ledger<'a, 'r> {
    run: &'a Run<'r>,
    pub channel: Channel<'a, 'r>,
    account: Account,
    pub collector: Collector,
    pub encoding: Option<Encoding>,
    /// Of the first byte that is not yet accounted for.
    position: Position,
    /// The batch of the latest row that does not load, and how many such rows it and all have.
    unloaded: Unloaded,
    /// On a worker: what takes the records in place of the channel, and how many rejects it keeps.
    digest: Option<(Digest, u64)>,
}

#[derive(Clone, Copy, Default)]
struct Unloaded {
    batch: u64,
    in_batch: u64,
    total: u64,
}

impl Unloaded {
    fn note(&mut self, row: u64) {
        if row / BATCH_ROWS != self.batch {
            (self.batch, self.in_batch) = (row / BATCH_ROWS, 0);
        }
        self.in_batch += 1;
        self.total += 1;
    }

    fn good_before_batch(&self) -> u64 {
        self.batch * BATCH_ROWS - (self.total - self.in_batch)
    }
}

impl<'a, 'r> Ledger<'a, 'r> {
    pub fn new(run: &'a Run<'r>, file: usize) -> Self {
        let account = Account {
            name: run.job.entries[file].name.clone(),
            counts: Counts::default(),
            header_bytes: 0,
            milestones: Vec::new(),
            is_cut_short: false,
            is_refused: false,
            ended: None,
            first: None,
            first_structural: None,
            fatal: None,
            causes: BTreeMap::new(),
        };
        Self {
            collector: Collector::new(file, run.settled()),
            run,
            channel: run.channel(file),
            account,
            encoding: None,
            position: Position::START,
            unloaded: Unloaded::default(),
            digest: None,
        }
    }

    pub fn digesting(self, wanted_rejects: u64) -> Self {
        Self { digest: Some((Digest::default(), wanted_rejects)), ..self }
    }

    pub fn resumed(mut self, from: Milestone) -> Self {
        (self.position, self.account.counts) = (from.position, from.counts);
        self.account.header_bytes = from.position.offset - from.counts.bytes();
        self
    }

    pub fn offset(&self) -> u64 {
        self.position.offset
    }

    pub fn milestone(&self, context: Context) -> Milestone {
        Milestone { position: self.position, context, counts: self.counts() }
    }

    pub fn set_milestone(&mut self, context: Context) {
        self.account.milestones.push(self.milestone(context));
    }

    pub fn has_given_up(&self) -> bool {
        self.digest.as_ref().is_some_and(|(digest, _)| digest.is_too_heavy() || self.account.is_refused)
    }

    pub fn into_digest(self) -> Option<Digest> {
        let (has_given_up, evidence) = (self.has_given_up(), self.collector.evidence);
        let (mut digest, _) = self.digest.filter(|_| !has_given_up)?;
        (digest.counts, digest.after) = (self.account.counts, self.position);
        (digest.remarks, digest.stray_keys) = evidence.remarks_by_line();
        Some(digest)
    }

    /// The rows that are lost to a fault that ends the file can be counted only from all the marks.
    pub fn can_take(&self, digest: &Digest) -> bool {
        self.account.ended.is_some()
            || digest.causes.keys().all(|cause| cause.kind != FaultKind::WiderThanHeader)
    }

    /// Takes a worker's digest of the records that come next.
    pub fn absorb_digest(&mut self, layout: &Layout, digest: Digest) -> Result<()> {
        let (position, counts, mut unloaded) = (self.position, self.counts(), self.unloaded);
        for excerpt in digest.excerpts {
            // Until the end of the digest, the rows that are passed over count as good.
            self.account.counts.good.rows += counts.rows() + excerpt.row - self.counts().rows();
            self.position = position.plus(excerpt.position);
            let start =
                Start { bytes: excerpt.bytes.into(), context: excerpt.context, is_last: excerpt.is_last };
            self.record(layout, start, excerpt.len, Verdict::Bad(excerpt.fault), Remarks::default())?;
        }
        digest.causes.iter().for_each(|(&cause, (excerpts, rejects))| self.count(cause, rejects - excerpts));
        unloaded.total += digest.counts.rows() - digest.counts.good.rows - digest.unloaded.len() as u64;
        digest.unloaded.iter().for_each(|row| unloaded.note(counts.rows() + row));
        self.collector.absorb_at(digest.remarks, digest.stray_keys, |line| position.line + line as u64 - 1);
        (self.position, self.account.counts, self.unloaded) =
            (position.plus(digest.after), counts.plus(digest.counts), unloaded);
        Ok(())
    }

    fn send(&mut self, segment: Segment, is_reject: bool) -> Result<()> {
        if self.digest.is_some() { Ok(()) } else { self.channel.send(segment, is_reject, &self.account) }
    }

    pub fn file(&self) -> &str {
        &self.account.name.in_results
    }

    pub fn counts(&self) -> Counts {
        self.account.counts
    }

    pub fn cut_short(&mut self) {
        self.account.is_cut_short = true;
    }

    /// Makes a remark on how the file ends, unless it fails as a whole.
    pub fn remark_on_end(&mut self, remark: Remark) {
        let topics = [(Topic::of_rows(remark), Noted { count: 1, ..Noted::default() })];
        if !self.account.is_refused {
            self.collector.absorb_at(topics.into(), Vec::new(), |_| self.position.line);
        }
    }

    /// The next `len` of `bytes`, with no rows yet.
    fn segment(&self, layout: &Layout, bytes: &Bytes, len: usize, content: Content) -> Segment {
        let row = self.counts().rows();
        Segment {
            file: self.channel.file,
            encoding: self.encoding,
            original_bytes: None,
            layout: layout.clone(),
            content,
            bytes: bytes.clone(),
            len,
            is_last: false,
            context: Context::default(),
            position: self.position,
            rows: row..row,
            marks: Vec::new(),
            kept_until: u64::MAX,
            kept_before: 0,
        }
    }

    pub fn header(&mut self, bytes: &Bytes, len: usize) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        let segment = self.segment(&self.run.positional, bytes, len, Content::Header);
        self.account.header_bytes += len as u64;
        self.position = bytes.pieces_of(0..len).fold(self.position, Position::after);
        self.send(segment, false)
    }

    pub fn fail(&mut self, fault: &FileFault) -> Result<()> {
        let reject = self.run.job.wording.file_reject(&self.account.name.in_rejects, fault);
        let cause =
            report::Cause { count: 1, examples: vec![Example::without_record(&reject)], ..cause_of(&reject) };
        self.account.causes.insert(None, cause);
        self.account.is_refused = true;
        self.collector.evidence.failure = Some((self.channel.file, fault.clone()));
        self.account.first_structural = Some((0, reject.clone()));
        self.account.first = Some((0, reject.clone()));
        self.account.fatal.get_or_insert_with(|| reject.clone());
        let segment =
            self.segment(&self.run.positional, &Vec::new().into(), 0, Content::Failure(reject.into()));
        self.send(segment, true)
    }

    /// Takes the first `len` of `bytes`: a record that the merge read itself, of any size.
    pub fn record(
        &mut self,
        layout: &Layout,
        start: Start,
        len: usize,
        verdict: Verdict,
        remarks: Remarks,
    ) -> Result<()> {
        let (mut tally, mut content) =
            (Tally::new(true, start.context, Default::default()), Content::Records);
        tally.remarks = remarks;
        self.collector.see_record(len);
        match verdict {
            Verdict::Good => tally.good(1, len),
            Verdict::Gap => tally.gap(len),
            Verdict::Skipped => tally.skip(len),
            Verdict::Bad(fault) => {
                tally.reject(fault.cause, len);
                content = Content::Faulty(fault.into());
            }
        }
        let after = start.bytes.pieces_of(0..len).fold(self.position, Position::after);
        self.enter(layout, start, tally, content, after)
    }

    /// Takes a worker's tally of the records at `start`.
    pub fn absorb(&mut self, layout: &Layout, start: Start, tally: Tally) -> Result<()> {
        let after = self.position.after_counted(&start.bytes[..tally.end], tally.line_feeds);
        self.enter(layout, start, tally, Content::Records, after)
    }

    fn enter(
        &mut self,
        layout: &Layout,
        Start { bytes, context, is_last }: Start,
        tally: Tally,
        content: Content,
        after: Position,
    ) -> Result<()> {
        if tally.end == 0 {
            return Ok(());
        }
        let mut segment = Segment {
            context,
            is_last,
            marks: tally.marks,
            ..self.segment(layout, &bytes, tally.end, content)
        };
        segment.rows.end += tally.counts.rows();
        match &mut self.digest {
            Some((digest, wanted)) => digest.add(self.run.job, &segment, &tally.causes, *wanted)?,
            None => self.note_rejects(&segment, &tally.causes)?,
        }
        self.collector
            .absorb(tally.remarks, layout, &bytes, self.position)
            .into_iter()
            .for_each(|topic| self.run.settle(topic));
        (self.account.counts, self.position) = (self.counts().plus(tally.counts), after);
        self.send(segment, tally.counts.rejected.rows > 0)
    }

    fn note_rejects(&mut self, segment: &Segment, causes: &[CauseTally]) -> Result<()> {
        let examples = causes.iter().flat_map(|known| known.marks.iter().take(self.wanted(known.cause)));
        let mut examples: Vec<_> = examples.collect();
        examples.sort_by_key(|mark| mark.offset);
        let counts_unloaded = segment.layout.can_end_file() && self.account.ended.is_none();
        let marks = if counts_unloaded { &segment.marks[..] } else { &[] };
        let mut unloaded = marks.iter().filter(|mark| mark.aside != Aside::Gap).peekable();
        let row_of = |mark: &Mark| segment.rows.start + u64::from(mark.row);
        segment.findings(self.run.job, examples, |mark, finding| {
            while let Some(earlier) = unloaded.next_if(|earlier| earlier.row <= mark.row) {
                self.unloaded.note(row_of(earlier));
            }
            self.note(&segment.layout, finding);
            Ok(())
        })?;
        unloaded.for_each(|mark| self.unloaded.note(row_of(mark)));
        causes.iter().for_each(|known| self.count(known.cause, known.count));
        Ok(())
    }

    /// How many more rejects of a cause are to be read again.
    fn wanted(&self, cause: Cause) -> usize {
        let known = self.account.causes.get(&Some(cause));
        let (key, rejects) =
            (known.map(|known| key_of(Some(cause), known)), known.map_or(0, |known| known.count));
        let most = if self.collector.wants(key.as_ref(), rejects) { SAMPLES } else { EXAMPLES };
        most.saturating_sub(rejects as usize)
    }

    fn count(&mut self, cause: Cause, rows: u64) {
        self.account.causes.entry(Some(cause)).and_modify(|known| known.count += rows);
    }

    /// Keeps one of the first rejects of a cause.
    fn note(&mut self, layout: &Layout, finding: &Finding) {
        let (fault, row, reject) = (finding.fault, finding.row - 1, self.run.job.word(finding));
        let known = self.account.causes.entry(Some(fault.cause)).or_insert_with(|| {
            // A warehouse does not always say which column a bad value is in.
            let column = finding
                .column
                .filter(|_| !fault.cause.kind.is_structural())
                .map(|column| column.name.clone());
            report::Cause { column_name: reject.column_name.clone().or(column), ..cause_of(&reject) }
        });
        if known.examples.len() < EXAMPLES {
            known.examples.push(Example::new(finding, &reject));
        }
        self.collector.sample(key_of(Some(fault.cause), known), layout, finding);
        let in_batch = || (row / BATCH_ROWS, reject.clone());
        self.account.first.get_or_insert_with(in_batch);
        if fault.cause.kind.is_structural() {
            self.account.first_structural.get_or_insert_with(in_batch);
        }
        if self.run.job.plan.fatal.contains(&fault.cause.kind) {
            self.account.fatal.get_or_insert_with(|| reject.clone());
        }
        if fault.cause.kind == FaultKind::WiderThanHeader {
            let (row, good_rows) = (row / BATCH_ROWS * BATCH_ROWS, self.unloaded.good_before_batch());
            self.account.ended.get_or_insert(End { line: finding.position.line, row, good_rows });
        }
    }

    /// Closes the account of a file of which `len` bytes were read, and hands it on.
    pub fn close(mut self, len: u64) -> Result<()> {
        let account = &mut self.account;
        let accounted = account.header_bytes + account.counts.bytes();
        if !account.is_cut_short && !account.is_refused && (accounted != len || self.position.offset != len) {
            return Err(Error::Internal(format!(
                "{accounted} of the {len} bytes of {} are accounted for",
                self.file()
            )));
        }
        let evidence = self.collector.close(
            account.header_bytes,
            accounted,
            account.counts.rows(),
            !account.is_cut_short,
        );
        self.channel.close(self.account, evidence)
    }
}

fn cause_of(reject: &Reject) -> report::Cause {
    report::Cause {
        code: reject.code,
        column_name: reject.column_name.clone(),
        count: 0,
        examples: Vec::new(),
        summary: String::new(),
        advice: None,
    }
}

pub fn key_of(cause: Option<Cause>, known: &report::Cause) -> CauseKey {
    (cause.map(|cause| cause.kind), known.code, known.column_name.clone())
}
