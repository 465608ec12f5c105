//! A progress bar for long runs. It draws on standard error, and only if that is a terminal.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Progress;

/// A shorter run shows nothing.
const QUIET_TIME: Duration = Duration::from_millis(500);

/// Cleared when it is dropped.
pub struct Bar {
    started: Instant,
    bar: OnceLock<ProgressBar>,
}

impl Bar {
    pub fn new() -> Self {
        Self { started: Instant::now(), bar: OnceLock::new() }
    }

    pub fn show(&self, progress: Progress) {
        if self.started.elapsed() < QUIET_TIME {
            return;
        }
        let bar = self.bar.get_or_init(|| {
            let (bar, template) = match progress.total {
                Some(total) => (
                    ProgressBar::new(total),
                    "{bar:32} {decimal_bytes} of {decimal_total_bytes}, {decimal_bytes_per_sec}, {eta} left",
                ),
                None => (ProgressBar::no_length(), "{spinner} {decimal_bytes}, {decimal_bytes_per_sec}"),
            };
            let style =
                ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
            let bar =
                bar.with_style(style).with_finish(ProgressFinish::AndClear).with_position(progress.done);
            bar.reset_eta();
            bar
        });
        bar.set_position(progress.done.max(bar.position()));
    }
}
