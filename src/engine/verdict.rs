//! From the files' accounts to the statement's verdict.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::evidence::{CauseKey, Evidence};
use super::fault::Finding;
use super::ledger::{Account, End, key_of};
use super::plan::ErrorLimit;
use super::report::{Cause, FileReport, Outcome, Report, Status, Totals, Warning};
use super::schedule::Job;
use super::segment::Intake;
use super::tally::EXAMPLES;
use crate::Result;
use crate::sink::Reject;
use crate::source::Source;

impl<'r> Job<'r> {
    /// Checks the files. The report's dialect, table and format are left for the caller to fill.
    pub fn run(&'r self, opened: Option<(usize, Source)>) -> Result<(Report, Evidence)> {
        let (accounts, at_limit, evidence) = self.accounts(opened)?;
        let abort = self.abort(&accounts, at_limit.as_ref()).cloned();
        let files: Vec<_> =
            accounts.iter().map(|account| self.file_report(account, abort.is_some())).collect();
        let sum = |count: fn(&Account) -> u64| accounts.iter().map(count).sum();
        let totals = Totals {
            files: files.len() as u64,
            files_failed: files.iter().filter(|file| file.status == Status::LoadFailed).count() as u64,
            bytes: sum(|account| account.header_bytes + account.counts.bytes()),
            rows: sum(|account| account.counts.good.rows + account.counts.rejected.rows),
            rows_loaded: files.iter().map(|file| file.rows_loaded).sum(),
            rows_rejected: sum(|account| account.counts.rejected.rows),
        };
        let complete =
            accounts.len() == self.entries.len() && accounts.iter().all(|account| !account.is_cut_short);
        let warnings = ended_early(&accounts).into_iter().collect();
        let (keys, causes) = group_causes(accounts).into_iter().unzip();
        let report = Report {
            outcome: match totals {
                Totals { files_failed: 1.., .. } => Outcome::Failed,
                Totals { rows_rejected: 1.., .. } => Outcome::Partial,
                _ => Outcome::Loaded,
            },
            dialect: "",
            table: String::new(),
            format: String::new(),
            format_inferred: false,
            message: abort
                .as_ref()
                .map(|reject| self.wording.abort_message(reject))
                .or_else(|| self.wording.success_message(&totals)),
            abort,
            complete,
            totals,
            files,
            warnings,
            causes,
            diagnosis: None,
            inferred_sql: None,
            survey: Vec::new(),
            outputs: Vec::new(),
            job: None,
            assumes_continue: false,
        };
        Ok((report, Evidence { keys, ..evidence }))
    }

    /// The reject that fails the statement as a whole.
    fn abort<'a>(&self, accounts: &'a [Account], at_limit: Option<&'a Reject>) -> Option<&'a Reject> {
        match self.plan.limit {
            ErrorLimit::AbortStatement => accounts.iter().find_map(aborting_reject),
            ErrorLimit::Statement { errors: 1, .. } => {
                accounts.iter().find_map(|account| Some(&account.first.as_ref()?.1))
            }
            ErrorLimit::Statement { .. } => {
                accounts.iter().find_map(|account| account.fatal.as_ref()).or(at_limit)
            }
            _ => None,
        }
    }

    /// A finding in the warehouse's words.
    pub fn word(&self, finding: &Finding) -> Reject {
        let reject = self.wording.reject(finding);
        if self.plan.parquet.is_none() {
            return reject;
        }
        // Parquet has rows, but no lines or offsets.
        Reject {
            line: None,
            character: None,
            byte_offset: None,
            row_number: Some(finding.row),
            row_start_line: None,
            record_offset: None,
            ..reject
        }
    }

    /// Whether no later file is wanted, given the errors of all files up to this one.
    pub(super) fn ends_statement(&self, account: &Account, errors: u64) -> bool {
        if self.fail_fast {
            self.fails(account) || self.plan.limit.for_statement().is_some_and(|limit| errors >= limit)
        } else {
            account.is_cut_short
        }
    }

    /// Whether the routes are sure to keep no row of a file, given the errors of those before it.
    pub(super) fn drops(&self, account: &Account, errors_before: u64, is_whole: bool) -> bool {
        let errors = account.counts.rejected.rows;
        match self.plan.limit {
            _ if self.intake == Intake::Every => account.is_refused,
            ErrorLimit::Continue | ErrorLimit::ShareOfFile { .. } if !is_whole => account.is_refused,
            ErrorLimit::PerFile(limit) if !is_whole => account.is_refused || errors >= limit,
            limit => {
                self.fails(account)
                    || limit.for_statement().is_some_and(|limit| errors_before + errors >= limit)
            }
        }
    }

    /// Whether the file fails on its own account.
    pub(super) fn fails(&self, account: &Account) -> bool {
        let errors = account.counts.rejected.rows;
        account.fatal.is_some()
            || errors >= self.plan.limit.for_rows(account.counts.rows())
            || errors > 0 && rows_that_load(account) == 0 && self.plan.limit.for_statement().is_none()
    }

    fn file_report(&self, account: &Account, aborted: bool) -> FileReport {
        let rows_parsed = account.counts.rows();
        let errors_seen = account.counts.rejected.rows + u64::from(account.is_refused);
        let status = match errors_seen {
            _ if aborted || self.fails(account) => Status::LoadFailed,
            0 => Status::Loaded,
            _ => Status::PartiallyLoaded,
        };
        let first = account.first.as_ref().map(|(_, reject)| reject);
        FileReport {
            file: account.name.in_results.clone(),
            status,
            rows_parsed,
            rows_loaded: if status == Status::LoadFailed { 0 } else { rows_that_load(account) },
            error_limit: match self.plan.limit {
                ErrorLimit::Statement { shown, .. } => shown,
                limit => Some(limit.for_rows(rows_parsed)),
            },
            errors_seen,
            first_error: first.map(|reject| reject.error.clone()),
            first_error_line: first.and_then(|reject| reject.line),
            first_error_character: first.and_then(|reject| reject.character),
            first_error_column_name: first.and_then(|reject| reject.column_name.clone()),
        }
    }
}

/// Rows that would go missing without a reject of their own.
fn ended_early(accounts: &[Account]) -> Option<Warning> {
    let mut ended = accounts.iter().filter(|account| rows_that_load(account) < account.counts.good.rows);
    let account = ended.next()?;
    let (file, End { line, good_rows: loaded, .. }) = (&account.name.in_results, account.ended?);
    let lost = account.counts.good.rows - loaded;
    let text = format!(
        "Line {line} of {file} has more fields than the header, which ends the load of that file. Good rows lost with it: {lost}."
    );
    Some(Warning::of_files("file_ended_early", 1 + ended.count() as u64, text))
}

fn rows_that_load(account: &Account) -> u64 {
    account.ended.map_or(account.counts.good.rows, |end| end.good_rows)
}

/// A batch is split into fields before it is converted, so there a fault of structure comes first.
fn aborting_reject(account: &Account) -> Option<&Reject> {
    let (batch, first) = account.first.as_ref()?;
    let structural =
        account.first_structural.as_ref().filter(|(structural_batch, _)| structural_batch == batch);
    Some(structural.map_or(first, |(_, reject)| reject))
}

fn group_causes(accounts: Vec<Account>) -> Vec<(CauseKey, Cause)> {
    let mut causes: Vec<(CauseKey, Cause)> = Vec::new();
    let mut places = HashMap::new();
    for account in accounts {
        let mut found: Vec<_> = account.causes.into_iter().collect();
        found.sort_by_key(|(_, cause)| cause.examples.first().and_then(|example| example.line));
        for (key, cause) in found {
            let key = key_of(key, &cause);
            let place = *places.entry(key.clone()).or_insert(causes.len());
            let Some((_, known)) = causes.get_mut(place) else {
                causes.push((key, cause));
                continue;
            };
            known.count += cause.count;
            known.examples.extend(cause.examples.into_iter().take(EXAMPLES - known.examples.len()));
        }
    }
    causes.sort_by_key(|(_, cause)| Reverse(cause.count));
    causes
}
