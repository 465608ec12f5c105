//! Arguments, rendering and exit statuses. The library does everything else.

pub mod args;
mod check;
mod history;
pub mod page;
mod progress;
pub mod reading;
mod rejects;
mod signals;
#[cfg(feature = "sql")]
mod sql;
pub mod terminal;
mod terms;
mod text;
mod verdict;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{CommandFactory, Parser};

use args::{Cli, Command};
use text::{BAD, printable};

/// The exit statuses, on which scripts rely.
#[derive(Clone, Copy)]
enum Exit {
    Loaded = 0,
    Failed = 1,
    CouldNotRun = 2,
    Partial = 3,
    Warned = 4,
    /// As a shell reports a command that Ctrl-C has ended.
    Interrupted = 130,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Check(#[from] crate::Error),
    #[error("cannot write the report: {0}")]
    Report(#[from] io::Error),
    #[error("cannot install signal handlers: {0}")]
    Signals(io::Error),
}

/// Runs the `loadgate` command with these arguments, the first of which is its name, and returns
/// its exit status.
pub fn command(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let exit = match Cli::parse_from(arguments).command {
        Command::Reading(command) => check::run(*command),
        #[cfg(feature = "sql")]
        Command::Sql(args) => sql::run(&args),
        #[cfg(not(feature = "sql"))]
        Command::Sql(_) => {
            let reason = "this loadgate was built without scripts; install it with --features sql";
            Err(crate::Error::Usage(reason.into()).into())
        }
        Command::Rejects(args) => rejects::run(&args),
        Command::History(args) => history::run(&args),
        Command::Completions { shell } => completions(shell),
    };
    exit.unwrap_or_else(|failure| {
        let lines: Vec<_> = failure.to_string().lines().map(printable).collect();
        // If this cannot be written either, the status is all that is left.
        writeln!(anstream::stderr(), "{BAD}error:{BAD:#} {}", lines.join("\n")).ok();
        if matches!(failure, Failure::Check(crate::Error::Interrupted)) {
            Exit::Interrupted
        } else {
            Exit::CouldNotRun
        }
    }) as u8
}

fn completions(shell: clap_complete::Shell) -> Result<Exit, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "loadgate", &mut script);
    Ok(io::stdout().write_all(&script).map(|()| Exit::Loaded)?)
}

/// Writes in one piece, so that a reader that wants only the first line closes no pipe too soon.
fn print(text: &str) -> io::Result<()> {
    let mut shown = anstream::AutoStream::new(Vec::new(), anstream::AutoStream::choice(&io::stdout()));
    shown.write_all(text.as_bytes())?;
    io::stdout().write_all(&shown.into_inner())
}
