//! Spreading files, and the blocks of each, over the threads.
//!
//! Every thread takes files from one list. For its file it cuts blocks, offers them as tasks, and
//! merges the results in order, doing tasks itself while it waits. A thread with no file left does
//! the tasks of the others. So one large file and many small ones both keep every core busy.

use std::collections::VecDeque;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::{io, mem};

use rayon::Yield;

use super::checker::{Checker, Task};
use super::evidence::Evidence;
use super::fault::{FileFault, Wording};
use super::layout::Layout;
use super::ledger::{Account, Ledger};
use super::merge::{Assumptions, Guess, Merge};
use super::outlet::{Channel, Outlet};
use super::remarks::{Muted, Noted, Topic};
use super::segment::{Intake, Route};
use super::share::Share;
use super::tally::Tally;
use super::{Plan, Simd};
use crate::column::{ParquetRows, SchemaRemark, TargetColumn};
use crate::sink::Reject;
use crate::source::{Access, Block, Entry, Origin, Pending, Source, Undecodable, WHOLE};
use crate::sync::lock;
use crate::value::Remark;
use crate::{Error, Result};

/// Blocks in flight for each thread.
const BLOCKS_AHEAD: usize = 3;
/// The limit on blocks in flight starts at this number, and rises by one with each block that is merged.
const INITIAL_BLOCKS_AHEAD: usize = 6;
/// Fewer blocks are kept in flight if they would hold more marks than this.
const MAX_MARKS_AHEAD: usize = 1 << 19;
/// Files that are announced before they are opened.
const FILES_AHEAD: usize = 48;
/// Less work than this is done before threads could start. Opening a file counts as some bytes.
const LEAST_SHARED_WORK: u64 = 1 << 20;
const WORK_OF_OPENING: u64 = 32 << 10;

/// How far a check has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Bytes of input that are checked.
    pub done: u64,
    /// Bytes of input in all, unless some of it comes from a pipe.
    pub total: Option<u64>,
}

/// A plan, its files, and how to read them.
pub struct Job<'r> {
    pub plan: Arc<Plan>,
    pub wording: &'r dyn Wording,
    pub entries: &'r [Entry],
    pub routes: &'r [&'r dyn Route],
    pub intake: Intake,
    /// How much input the routes take at a time.
    pub parcel_bytes: usize,
    pub interrupt: Option<&'r AtomicBool>,
    pub access: Access,
    pub threads: usize,
    pub simd: Simd,
    pub fail_fast: bool,
    pub share: Share<'r>,
    pub on_progress: Option<&'r (dyn Fn(Progress) + Send + Sync)>,
}

/// What the threads of a running job share.
pub struct Run<'r> {
    pub job: &'r Job<'r>,
    pub positional: Layout,
    outlet: Outlet<'r>,
    always_marks: bool,
    /// A file that was opened to be sampled, and cannot be opened again if it is a pipe.
    opened: Mutex<Option<(usize, Source)>>,
    latest_layout: Mutex<Layout>,
    /// What any file has muted for all.
    settled: Mutex<Muted>,
    /// One for each thread.
    checkers: Vec<Mutex<Checker>>,
    next_file: AtomicUsize,
    open_files: AtomicUsize,
    done_bytes: AtomicU64,
    total_bytes: Option<u64>,
}

type Checked = io::Result<(Block, Option<Guess>)>;

impl<'r> Job<'r> {
    /// The accounts of the files, in order, and the reject that reaches a limit of more than one
    /// over the statement. An early stop leaves out the later files.
    pub(super) fn accounts(
        &'r self,
        opened: Option<(usize, Source)>,
    ) -> Result<(Vec<Account>, Option<Reject>, Evidence)> {
        let work =
            self.total_bytes().map_or(u64::MAX, |bytes| bytes + WORK_OF_OPENING * self.entries.len() as u64);
        let threads =
            if work < LEAST_SHARED_WORK.min(self.access.block_bytes as u64) { 1 } else { self.threads };
        let run = Run::new(self, threads, opened);
        if threads == 1 {
            run.work(true);
        } else {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            let pool =
                pool.map_err(|error| Error::Usage(format!("cannot start {threads} threads: {error}")))?;
            // A row limit runs over the files one after another, and parts arrive so.
            let is_in_turn = self.plan.row_limit.is_some() || matches!(self.share, Share::Merging(_));
            pool.broadcast(|thread| run.work(thread.index() == 0 || !is_in_turn));
        }
        run.outlet.finish()
    }

    /// How many of the first rejects are needed one by one.
    pub fn wanted_rejects(&self) -> u64 {
        self.routes.iter().map(|route| route.wanted_rejects()).fold(self.plan.limit.counted_to(), u64::max)
    }

    fn total_bytes(&self) -> Option<u64> {
        self.entries.iter().map(|entry| entry.size).sum()
    }
}

impl<'r> Run<'r> {
    pub(super) fn new(job: &'r Job<'r>, threads: usize, opened: Option<(usize, Source)>) -> Self {
        let positional = Layout::by_position(&job.plan);
        Self {
            job,
            outlet: Outlet::new(job, threads),
            opened: Mutex::new(opened),
            latest_layout: Mutex::new(positional.clone()),
            settled: Mutex::default(),
            always_marks: positional.can_end_file(),
            positional,
            checkers: (0..threads).map(|_| Mutex::new(Checker::new(job.simd.0))).collect(),
            next_file: AtomicUsize::new(0),
            open_files: AtomicUsize::new(0),
            done_bytes: AtomicU64::new(0),
            total_bytes: job.total_bytes(),
        }
    }

    pub(super) fn marking(self, always_marks: bool) -> Self {
        Self { always_marks: self.always_marks || always_marks, ..self }
    }

    /// Whether workers must mark every row that does not load.
    pub fn marks_all(&self) -> bool {
        self.always_marks || self.outlet.wants_marks()
    }

    pub(super) fn channel(&self, file: usize) -> Channel<'_, 'r> {
        self.outlet.channel(file)
    }

    pub(super) fn is_closed(&self) -> bool {
        self.outlet.is_closed()
    }

    /// Announces the files that are opened some time after this one.
    pub(super) fn anticipate(&self, file: usize) {
        let first = if file == 0 { self.checkers.len() } else { file + FILES_AHEAD };
        if !matches!(self.job.share, Share::Merging(_)) {
            (first..=file + FILES_AHEAD)
                .filter_map(|later| self.job.entries.get(later))
                .for_each(Entry::anticipate);
        }
    }

    /// One thread's share of the job.
    fn work(&self, takes_files: bool) {
        let work = || {
            while takes_files && !self.outlet.is_closed() {
                let file = self.next_file.fetch_add(1, Relaxed);
                let Some(entry) = self.job.entries.get(file) else { break };
                self.anticipate(file);
                self.open_files.fetch_add(1, Relaxed);
                self.check_file(file, entry).unwrap_or_else(|error| self.outlet.fail_file(error));
                self.open_files.fetch_sub(1, Relaxed);
            }
            self.outlet.drain();
        };
        // Other threads may be waiting for this one, even if a callback panics.
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) {
            self.outlet.fail(Error::Internal("a thread panicked".into()));
            panic::resume_unwind(payload);
        }
    }

    /// Returns the source for `range` of a file, and the remarks on the file's schema.
    pub(super) fn open(&self, file: usize, range: Range<u64>) -> Result<(Source, Vec<(Topic, Noted)>)> {
        let (plan, entry) = (&self.job.plan, &self.job.entries[file]);
        let unreadable = || Error::read(&entry.name.in_results);
        let opened = lock(&self.opened).take_if(|(sampled, _)| *sampled == file && range == WHOLE);
        let open = || Source::open_range(entry, plan.decoding, &self.job.access, range);
        let source = opened.map_or_else(open, |(_, source)| Ok(source)).map_err(unreadable())?;
        let Some(options) = &plan.parquet else { return Ok((source, Vec::new())) };
        let columns = plan.targets.iter().map(|&column| &plan.columns[column]);
        let targets: Vec<_> = columns
            .map(|column| TargetColumn {
                name: &column.name,
                type_name: &column.type_name,
                kind: &column.rule.kind,
            })
            .collect();
        let mut remarks = Vec::new();
        let source = source.rendered(|file| ParquetRows::open(file, options, &targets, &mut remarks));
        let remarks = remarks.into_iter().map(|SchemaRemark { remark, target, names }| {
            let topic = Topic { remark, column: target.map(|target| plan.targets[target]) };
            (topic, Noted { count: 1, example: names.into(), ..Noted::default() })
        });
        Ok((source.map_err(unreadable())?, remarks.collect()))
    }

    fn check_file(&self, file: usize, entry: &Entry) -> Result<()> {
        let mut ledger = Ledger::new(self, file);
        if let Origin::Refused(refusal) = &entry.origin {
            ledger.fail(&FileFault::Refused(refusal.clone()))?;
            return ledger.close(0);
        }
        let mut row_limit = self.job.plan.row_limit.map_or(u64::MAX, |rows| rows - self.outlet.rows());
        let mut from = None;
        match self.job.share {
            Share::Merging(parts) => {
                let mut merge = Merge::new(self, ledger, row_limit);
                let len = self.merge_parts(file, parts, &mut merge)?;
                return self.close(merge, len);
            }
            Share::Stretches(stretches) => {
                (from, row_limit) = (stretches[file].from, stretches[file].until_row.unwrap_or(u64::MAX))
            }
            Share::All => {}
        }
        let (mut source, mut merge) = match from {
            Some(from) => self.resume(file, from, row_limit)?,
            None => {
                let (source, schema_remarks) = self.open(file, WHOLE)?;
                ledger.collector.absorb_schema_remarks(schema_remarks);
                (source, Merge::new(self, ledger, row_limit))
            }
        };
        merge.ledger.encoding = source.encoding();
        merge.ledger.channel.original_bytes = source.take_original_bytes();
        self.merge_source(&mut source, &mut merge)?;
        self.close(merge, source.delivered())
    }

    fn close(&self, merge: Merge, len: u64) -> Result<()> {
        if self.outlet.is_closed() { Ok(()) } else { merge.close(len) }
    }

    pub(super) fn merge_source(&self, source: &mut Source, merge: &mut Merge) -> Result<()> {
        let merged = self.merge_blocks(source, merge);
        if source.has_changed() { Err(Error::Changed { name: merge.ledger.file().into() }) } else { merged }
    }

    fn merge_blocks(&self, source: &mut Source, merge: &mut Merge) -> Result<()> {
        let name = merge.ledger.file().to_owned();
        if self.checkers.len() == 1 {
            return self.pipeline(source, merge, &name, |pending, layout, done| {
                drop(done.send(self.guess(pending, layout)))
            });
        }
        rayon::in_place_scope_fifo(|scope| {
            self.pipeline(source, merge, &name, |pending, layout, done| match layout {
                Some(layout) => scope.spawn_fifo(move |_| drop(done.send(self.guess(pending, Some(layout))))),
                None => drop(done.send(self.guess(pending, None))),
            })
        })
    }

    /// Keeps a bounded number of blocks with `start`, and merges them as they come back.
    fn pipeline(
        &self,
        source: &mut Source,
        merge: &mut Merge,
        name: &str,
        start: impl Fn(Pending, Option<Assumptions>, mpsc::SyncSender<Checked>),
    ) -> Result<()> {
        let (mut in_flight, mut max_ahead) = (VecDeque::new(), INITIAL_BLOCKS_AHEAD);
        let (mut merged_bytes, mut consumed, mut failure) = (source.delivered(), 0, None);
        while !merge.is_stopped() && !self.outlet.is_closed() {
            if self.job.interrupt.is_some_and(|interrupt| interrupt.load(Relaxed)) {
                return Err(Error::Interrupted);
            }
            // Until the header is read there is no layout to check with.
            let assumptions = merge.assumptions();
            let helpers = if assumptions.is_some() {
                self.checkers.len()
                    / self.open_files.load(Relaxed).saturating_sub(self.outlet.waiting()).max(1)
            } else {
                0
            };
            let ahead = if helpers > 1 { max_ahead.min(BLOCKS_AHEAD * helpers) } else { 1 };
            while in_flight.len() < ahead
                && failure.is_none()
                && let Some(pending) =
                    source.next_block().unwrap_or_else(|error| failure.replace(error).and(None))
            {
                let (done, result) = mpsc::sync_channel(1);
                start(pending, assumptions.clone(), done);
                in_flight.push_back(result);
            }
            // A failure waits for the blocks before it, so that the same rows are always seen.
            let Some(result) = in_flight.pop_front() else {
                return failure.map_or(Ok(()), |error| match Undecodable::within(&error) {
                    Some(reason) => merge.ledger.fail(&FileFault::Undecodable(reason.clone())),
                    None => Err(Error::read(name)(error)),
                });
            };
            let (block, guess) = work_until(&result).map_err(Error::read(name))?;
            let mark_count = guess.as_ref().map_or(0, |guess| guess.tally.marks.len());
            max_ahead = (max_ahead + 1).min(MAX_MARKS_AHEAD / mark_count.max(1)).max(2);
            merge.ledger.collector.see(&block.bytes);
            merge.feed(&block, guess)?;
            merged_bytes += block.bytes.len() as u64;
            // Routes that take every row let go of the pages themselves.
            if self.job.intake == Intake::Rejects {
                source.release_behind(merged_bytes);
            }
            self.advance(source.consumed() - mem::replace(&mut consumed, source.consumed()));
        }
        Ok(())
    }

    pub(super) fn advance(&self, bytes: u64) {
        if let Some(on_progress) = self.job.on_progress {
            on_progress(Progress {
                done: self.done_bytes.fetch_add(bytes, Relaxed) + bytes,
                total: self.total_bytes,
            });
        }
    }

    fn guess(&self, pending: Pending, assumptions: Option<Assumptions>) -> Checked {
        let block = pending.load()?;
        let guess = assumptions.and_then(|Assumptions { layout, context, muted }| {
            let start = layout.guess_first_record(&block.bytes)?;
            let bytes = &block.bytes[start..];
            let task = Task {
                bytes,
                last: block.last,
                until: bytes.len(),
                most_rows: u64::MAX,
                context,
                marks_all: self.marks_all(),
                muted: &muted,
            };
            Some(Guess { start, context, tally: self.check(&layout, task) })
        });
        Ok((block, guess))
    }

    pub fn check(&self, layout: &Layout, task: Task) -> Tally {
        let thread = rayon::current_thread_index().unwrap_or_default() % self.checkers.len();
        lock(&self.checkers[thread]).check(layout, task)
    }

    pub fn settled(&self) -> Muted {
        lock(&self.settled).clone()
    }

    /// One date that can only be month first speaks for all files, if its own is sure to count.
    pub fn settle(&self, topic: Topic) {
        if topic.remark == Remark::MonthFirst && !self.job.fail_fast {
            lock(&self.settled).add(topic);
        }
    }

    /// Files with the same header share a layout, and so what the screens have learned.
    pub fn share(&self, layout: Layout) -> Layout {
        let mut latest = lock(&self.latest_layout);
        if !latest.same_as(&layout) {
            *latest = layout;
        }
        latest.clone()
    }
}

/// Does queued tasks until this result is there, and waits only when there are none.
fn work_until(result: &Receiver<Checked>) -> Checked {
    loop {
        if let Ok(checked) = result.try_recv() {
            return checked;
        }
        if rayon::yield_now() != Some(Yield::Executed) {
            return result.recv().map_err(io::Error::other)?;
        }
    }
}
