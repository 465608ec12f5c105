//! Files are checked side by side, but their segments and accounts come out in order.
//!
//! The earliest unfinished file passes its segments on. A later one holds them, and waits for its
//! turn once it holds a parcel's worth, so memory stays flat. A thread that waits does the work of
//! the routes meanwhile.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

use super::BATCH_ROWS;
use super::conveyor::Conveyor;
use super::evidence::Evidence;
use super::ledger::Account;
use super::schedule::Job;
use super::segment::{Intake, Parcel, Segment, Step};
use super::share::Share;
use crate::sink::Reject;
use crate::source::OriginalBytes;
use crate::sync::{lock, unlocked};
use crate::{Error, Result};

/// The thread pool does not tell of new tasks, so a waiting thread looks for them this often.
const NAP: Duration = Duration::from_micros(200);

pub struct Outlet<'r> {
    job: &'r Job<'r>,
    most_in_flight: usize,
    state: Mutex<State<'r>>,
    news: Condvar,
    /// No more files are wanted.
    is_closed: AtomicBool,
    wants_marks: AtomicBool,
    /// Threads that have a file, and wait for its turn.
    waiting: AtomicUsize,
}

#[derive(Default)]
struct State<'r> {
    conveyor: Conveyor<'r>,
    accounts: Vec<Account>,
    evidence: Evidence,
    errors: u64,
    /// How many more rejects reach the statement's limit, and the one that did.
    to_limit: u64,
    at_limit: Option<Reject>,
    /// How many more rejects the routes or that limit need.
    wanted: u64,
    /// Files that are finished before their turn.
    early: BTreeMap<usize, (Account, Evidence, Held)>,
    early_weight: usize,
    error: Option<Error>,
}

#[derive(Default)]
struct Held {
    segments: Vec<Segment>,
    weight: usize,
}

impl<'r> Outlet<'r> {
    pub fn new(job: &'r Job<'r>, threads: usize) -> Self {
        let (to_limit, wanted) = (job.plan.limit.counted_to(), job.wanted_rejects());
        Self {
            job,
            most_in_flight: 2 * threads,
            state: Mutex::new(State { to_limit, wanted, ..State::default() }),
            news: Condvar::new(),
            is_closed: AtomicBool::new(job.entries.is_empty()),
            wants_marks: AtomicBool::new(wanted > 0),
            waiting: AtomicUsize::new(0),
        }
    }

    pub fn channel(&self, file: usize) -> Channel<'_, 'r> {
        Channel { outlet: self, file, original_bytes: None, held: Held::default() }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }

    /// Whether anything takes segments. Once false, it stays so.
    pub fn wants_marks(&self) -> bool {
        self.wants_marks.load(Relaxed)
    }

    pub fn waiting(&self) -> usize {
        self.waiting.load(Relaxed)
    }

    /// Rows in the files that are finished.
    pub fn rows(&self) -> u64 {
        self.lock().accounts.iter().map(|account| account.counts.rows()).sum()
    }

    /// Ends the run, unless the file that fails is no longer wanted.
    pub fn fail_file(&self, error: Error) {
        if !self.is_closed() {
            self.fail(error);
        }
    }

    /// Ends the run. The first error is the one that is reported.
    pub fn fail(&self, error: Error) {
        self.lock().error.get_or_insert(error);
        self.is_closed.store(true, Relaxed);
        self.news.notify_all();
    }

    /// Helps until the routes have had everything.
    pub fn drain(&self) {
        drop(self.work_until(|state| {
            self.job.routes.is_empty() || self.is_closed() && state.conveyor.in_flight() == 0
        }));
    }

    /// The accounts, and the reject that reached the limit.
    pub fn finish(self) -> Result<(Vec<Account>, Option<Reject>, Evidence)> {
        let state = unlocked(self.state);
        state.error.map_or(Ok((state.accounts, state.at_limit, state.evidence)), Err)
    }

    fn lock(&self) -> MutexGuard<'_, State<'r>> {
        lock(&self.state)
    }

    /// `None` if the run fails first.
    fn work_until(&self, ready: impl Fn(&State) -> bool) -> Option<MutexGuard<'_, State<'r>>> {
        loop {
            let mut state = self.lock();
            let done = if state.error.is_some() {
                return None;
            } else if ready(&state) {
                return Some(state);
            } else if let Some(steps) = state.conveyor.next_to_write() {
                drop(state);
                steps.into_iter().try_for_each(|step| step()).map(|()| self.lock().conveyor.written())
            } else if let Some((ticket, segments)) = state.conveyor.next_to_prepare() {
                drop(state);
                self.prepare(segments).map(|steps| self.lock().conveyor.prepared(ticket, steps))
            } else {
                drop(state);
                if rayon::yield_now() != Some(rayon::Yield::Executed) {
                    drop(self.news.wait_timeout(self.lock(), NAP));
                }
                continue;
            };
            done.map_or_else(|error| self.fail(error), |()| self.news.notify_all());
        }
    }

    fn prepare(&self, segments: Vec<Segment>) -> Result<Vec<Step<'r>>> {
        let parcel = Parcel { job: self.job, segments };
        let mut steps =
            self.job.routes.iter().map(|route| route.prepare(&parcel)).collect::<Result<Vec<_>>>()?;
        let mut used: Vec<_> =
            parcel.segments.iter().map(|segment| segment.bytes.slice(0..segment.len)).collect();
        used.dedup_by(|next, earlier| earlier.join(next));
        used.retain(|bytes| bytes.is_mapped());
        steps.push(Box::new(move || {
            used.iter().for_each(|bytes| bytes.release_with_wake());
            Ok(())
        }));
        Ok(steps)
    }

    /// Counts rejects towards the statement's limit, and returns what the routes are to have.
    fn count(&self, state: &mut State, mut segments: Vec<Segment>, is_dropped: bool) -> Result<Vec<Segment>> {
        for segment in &mut segments {
            if let Some(left) = state.to_limit.checked_sub(1) {
                segment.findings(self.job, segment.rejected().nth(left as usize), |_, finding| {
                    state.at_limit = Some(self.job.word(finding));
                    Ok(())
                })?;
            }
            let rejects = segment.rejected().count() as u64;
            (state.to_limit, state.wanted) =
                (state.to_limit.saturating_sub(rejects), state.wanted.saturating_sub(rejects));
            self.wants_marks.store(state.wanted > 0, Relaxed);
            segment.kept_until = if is_dropped { 0 } else { segment.kept_until };
        }
        Ok(if self.job.routes.is_empty() { Vec::new() } else { segments })
    }
}

/// One file's way into the outlet.
pub struct Channel<'a, 'r> {
    outlet: &'a Outlet<'r>,
    pub file: usize,
    /// If it is set, every segment of the file must be sent.
    pub original_bytes: Option<OriginalBytes>,
    held: Held,
}

impl<'a, 'r> Channel<'a, 'r> {
    /// `account` includes the segment.
    pub fn send(&mut self, mut segment: Segment, is_reject: bool, account: &Account) -> Result<()> {
        if !self.outlet.wants_marks() || self.outlet.job.intake == Intake::Rejects && !is_reject {
            return Ok(());
        }
        while let Some(first) = segment.split_first() {
            self.hold(first, account)?;
        }
        self.hold(segment, account)
    }

    fn hold(&mut self, mut segment: Segment, account: &Account) -> Result<()> {
        segment.original_bytes = self.original_bytes.as_mut().map(|bytes| bytes.take(segment.len).into());
        let (outlet, job) = (self.outlet, self.outlet.job);
        // A fault later in its batch can still end the file before a row.
        let certain_rows =
            if segment.layout.can_end_file() { segment.rows.end / BATCH_ROWS * BATCH_ROWS } else { u64::MAX };
        self.held.weight += segment.weight();
        self.held.segments.push(segment);
        if self.held.weight < job.parcel_bytes {
            return Ok(());
        }
        let later = self
            .held
            .segments
            .split_off(self.held.segments.partition_point(|held| held.rows.end <= certain_rows));
        let certain =
            mem::replace(&mut self.held, Held { segments: later, weight: 0 }).with_end(job, account);
        let Some(mut state) = self.wait(|state| state.accounts.len() == self.file) else { return Ok(()) };
        let is_dropped = job.drops(account, state.errors, false);
        let segments = outlet.count(&mut state, certain, is_dropped)?;
        state.conveyor.add_undecided(segments, job.routes);
        outlet.news.notify_all();
        Ok(())
    }

    /// Waits for this, and for room on the conveyor. `None` if the file is no longer wanted.
    fn wait(&self, ready: impl Fn(&State) -> bool) -> Option<MutexGuard<'a, State<'r>>> {
        let outlet = self.outlet;
        outlet.waiting.fetch_add(1, Relaxed);
        let state = outlet.work_until(|state| {
            outlet.is_closed() || ready(state) && state.conveyor.has_capacity(outlet.most_in_flight)
        });
        outlet.waiting.fetch_sub(1, Relaxed);
        state.filter(|_| !outlet.is_closed())
    }

    pub fn close(mut self, account: Account, evidence: Evidence) -> Result<()> {
        self.held.weight += evidence.weight();
        let (outlet, job, file) = (self.outlet, self.outlet.job, self.file);
        let Some(mut guard) =
            self.wait(|state| state.accounts.len() == file || state.early_weight < job.parcel_bytes)
        else {
            return Ok(());
        };
        let state = &mut *guard;
        state.early_weight += self.held.weight;
        state.early.insert(file, (account, evidence, self.held));
        while !outlet.is_closed()
            && let Some((account, evidence, held)) = state.early.remove(&state.accounts.len())
        {
            state.early_weight -= held.weight;
            let is_dropped = job.drops(&account, state.errors, true);
            let segments = outlet.count(state, held.with_end(job, &account), is_dropped)?;
            state.conveyor.add_last(segments, is_dropped, job.parcel_bytes, job.routes);
            if let Share::Merging(parts) = job.share {
                parts.close(state.accounts.len(), &account, is_dropped);
            }
            state.errors += account.counts.rejected.rows;
            if job.ends_statement(&account, state.errors) || state.accounts.len() + 1 == job.entries.len() {
                state.conveyor.flush();
                outlet.is_closed.store(true, Relaxed);
            }
            state.accounts.push(account);
            state.evidence.append(evidence);
        }
        outlet.news.notify_all();
        Ok(())
    }
}

impl Held {
    /// Leaves out the rows that are lost to a fault that ends the file.
    fn with_end(mut self, job: &Job, account: &Account) -> Vec<Segment> {
        if let Some(end) = account.ended.filter(|_| job.intake == Intake::Loaded) {
            self.segments.iter_mut().for_each(|segment| segment.kept_until = end.row);
        }
        self.segments
    }
}
