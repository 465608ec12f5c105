//! `check`, `split`, `convert`, `load` and `infer` at a terminal: progress, signals and the report.

use std::io::{self, Write};

use super::args::{FailOn, Reading};
use super::progress::Bar;
use super::reading::name_job;
use super::signals::{GRACE_PERIOD, install_handlers};
use super::{Exit, Failure, print, terminal};
use crate::{Check, Outcome, Report};

pub fn run(command: Reading) -> Result<Exit, Failure> {
    let interrupt_flag = install_handlers(GRACE_PERIOD).map_err(Failure::Signals)?;
    let configure = |check: Check<'static>| {
        let bar = Bar::new();
        check.on_progress(move |progress| bar.show(progress)).interrupt_on(interrupt_flag.clone())
    };
    let inputs = command.inputs();
    let ready = command.ready(&[], inputs, configure)?;
    let (command, check) = (&ready.command, configure(ready.check()));
    let mut report = ready.run(check)?;
    if !matches!(command, Reading::Infer(args) if !args.output.json) {
        let shown = show(command, &report, command.takes_stdout());
        return shown.map_err(|failure| name_job(&report, &failure).map_or(failure, Failure::Check));
    }
    // `infer` prints the SQL, and the report too unless every row loads by it without a warning.
    io::stdout().write_all(report.inferred_sql.take().unwrap_or_default().as_bytes())?;
    report.format_inferred = false;
    if report.outcome == Outcome::Loaded && report.warnings.is_empty() && report.complete {
        Ok(Exit::Loaded)
    } else {
        show(command, &report, true)
    }
}

fn show(command: &Reading, report: &Report, is_stdout_taken: bool) -> Result<Exit, Failure> {
    let output = &command.args().output;
    let text = if output.json {
        serde_json::to_string(report).map_err(io::Error::from)? + "\n"
    } else {
        terminal::View { report, rejects_file: output.rejects.as_deref(), page: output.report.as_deref() }
            .to_string()
    };
    if is_stdout_taken {
        anstream::stderr().write_all(text.as_bytes())?;
    } else if output.json {
        io::stdout().write_all(text.as_bytes())?;
    } else {
        print(&text)?;
    }
    Ok(exit_status(report.outcome, !report.warnings.is_empty(), output.fail_on))
}

pub fn exit_status(outcome: Outcome, has_warnings: bool, fail_on: FailOn) -> Exit {
    match outcome {
        Outcome::Failed => Exit::Failed,
        Outcome::Partial if fail_on != FailOn::Failed => Exit::Partial,
        Outcome::Loaded if fail_on == FailOn::Warning && has_warnings => Exit::Warned,
        _ => Exit::Loaded,
    }
}
