//! Runs a [`Plan`] over files, and gives the same result for any thread count, block size, SIMD
//! level and source.
//!
//! - [`schedule`] spreads files, and the blocks of each, over the threads.
//! - A [`checker`] takes a block from a guessed first record, and returns a small [`tally`].
//! - [`merge`] verifies each guess in file order, reads the records that cross block edges, and
//!   makes positions absolute. Its [`ledger`] words the rejects that someone will see.
//! - The [`outlet`] and its [`conveyor`] pass each [`segment`] to the routes that want rows, which
//!   can have them as typed [`rows`].
//! - Rows that load can earn [`remarks`]. Those and some rejects are kept as [`evidence`] for advice.
//! - On a cluster each machine has a [`share`], and a [`digest`] stands in for a range's bytes.
//! - [`verdict`] applies the error limits and makes the [`report`].

pub mod checker;
mod conveyor;
mod digest;
mod document_index;
pub mod evidence;
mod example;
pub mod fault;
pub mod layout;
mod ledger;
mod merge;
mod outlet;
pub mod plan;
pub mod position;
pub mod remarks;
pub mod report;
pub mod rows;
mod schedule;
pub mod segment;
pub mod share;
mod simd;
pub mod tally;
mod verdict;

pub use ledger::Account;
pub use plan::Plan;
pub use schedule::{Job, Progress};
pub use simd::Simd;

/// Rows are split into fields, and then converted, this many at a time.
pub const BATCH_ROWS: u64 = 4096;
