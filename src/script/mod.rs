//! Running a load script, statement by statement, against local files and a local warehouse.
//!
//! The [`catalog`] keeps each definition as SQL. A statement that loads is put after the definitions
//! that it uses, and the whole is given to the same [`Load`](crate::Load) that `check` has.

mod catalog;
mod copy;
mod define;
mod describe;
mod grid;
mod insert;
mod procedure;
mod select;
mod stage;
mod unload;
mod views;

use std::collections::{HashSet, VecDeque};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use crate::dialect::Map;
use crate::dialect::sql::{Cursor, Kind, Script};
use crate::query::{Setting, with_large_stack};
use crate::{Check, Dialect, Error, Result, Warehouse};
use catalog::Catalog;
pub use grid::Grid;

/// So many results can be read again.
const MOST_RESULTS: usize = 100;
/// They have no bearing on what a load does.
const WITHOUT_EFFECT: &[&str] = &[
    "GRANT",
    "REVOKE",
    "COMMENT ON",
    "ANALYZE",
    "VACUUM",
    "USE ROLE",
    "USE WAREHOUSE",
    "USE SECONDARY",
    "ALTER WAREHOUSE",
    "CREATE WAREHOUSE",
];

/// A connection to a local warehouse, which runs SQL in one dialect. It needs the feature `sql`.
///
/// ```
/// # use std::ops::ControlFlow;
/// # use loadgate::{Dialect, Session, Warehouse};
/// # let folder = tempfile::tempdir()?;
/// let mut session = Session::new(Dialect::Snowflake, Warehouse::at(folder.path()))?;
/// let mut results = Vec::new();
/// session.run("CREATE TABLE t (n NUMBER(3,1)); INSERT INTO t VALUES (1.25); SELECT n FROM t", |_line, result| {
///     results.push(result);
///     ControlFlow::Continue(())
/// })?;
/// assert_eq!(results.remove(2)?.rows()?.next().transpose()?, Some(vec![Some("1.3".into())]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Session {
    setting: Setting,
    warehouse: Warehouse,
    catalog: Catalog,
    maps: Vec<Map>,
    threads: Option<usize>,
    deletes_files: bool,
    /// The user's files that `PURGE` and `REMOVE` have taken out of a stage without deleting them.
    removed_files: Arc<HashSet<PathBuf>>,
    /// The latest statements, each with its id and, unless it failed, its result.
    results: VecDeque<(String, Option<Grid>)>,
    statements: u64,
    /// The job of the latest COPY that was not a validation.
    last_load: Option<u64>,
    /// Procedures that have been called and have not returned.
    depth: usize,
}

impl Session {
    /// Reads what earlier sessions have defined. Nothing is made until a statement needs it.
    pub fn new(dialect: Dialect, warehouse: Warehouse) -> Result<Self> {
        let setting = Setting::new(dialect, String::new());
        let catalog = Catalog::open(dialect, &warehouse)?;
        Ok(Self {
            setting,
            warehouse,
            catalog,
            maps: Vec::new(),
            threads: None,
            deletes_files: false,
            removed_files: Arc::default(),
            results: VecDeque::new(),
            statements: 0,
            last_load: None,
            depth: 0,
        })
    }

    /// Reads and writes a `@stage` or URL prefix of the SQL in a local folder.
    #[must_use]
    pub fn map(mut self, prefix: impl Into<String>, folder: impl Into<PathBuf>) -> Self {
        self.maps.push(Map { prefix: prefix.into(), folder: folder.into() });
        self
    }

    /// Reads files with this many threads, instead of one for each core.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Limits the memory of a query's sorts, joins and groups to `bytes`, instead of 128 MiB. Past it they spill to the
    /// temporary directory.
    #[must_use]
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.setting.memory_limit = bytes;
        self
    }

    /// Makes `PURGE` and `REMOVE` delete the files of a [mapped](Self::map) directory. By default they stay,
    /// and their stage does not list them for the rest of the session.
    #[must_use]
    pub fn delete_files(mut self, deletes_files: bool) -> Self {
        self.deletes_files = deletes_files;
        self
    }

    /// Runs each statement, and passes its line and its result to `take`, until that breaks off.
    ///
    /// It fails, and runs nothing, only if a string or a comment is never closed.
    pub fn run(
        &mut self,
        sql: &str,
        mut take: impl FnMut(usize, Result<Grid>) -> ControlFlow<()>,
    ) -> Result<()> {
        let script = Script::new("the script", sql);
        let (lexed, mut line, mut offset) = (script.lex_as(self.setting.flavor())?, 1, 0);
        for statement in lexed.statements() {
            let start = statement.text().as_ptr().addr() - script.text.as_ptr().addr();
            line += script.text[std::mem::replace(&mut offset, start)..start].matches('\n').count();
            // A place is often in SQL that loadgate has put together.
            let result = self.execute(statement).map_err(|error| {
                if let Error::Sql { message, .. } = error { Error::sql(message) } else { error }
            });
            if take(line, result).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Runs one statement, and keeps its result.
    fn execute(&mut self, statement: Cursor) -> Result<Grid> {
        let result = with_large_stack(|| self.dispatch(statement));
        self.statements += 1;
        let job = result.as_ref().ok().and_then(Grid::job);
        self.results.push_front((
            job.map_or_else(|| query_id(0, self.statements), |job| query_id(1, job)),
            result.as_ref().ok().cloned(),
        ));
        self.results.truncate(MOST_RESULTS);
        result
    }

    fn dispatch(&mut self, statement: Cursor) -> Result<Grid> {
        let (mut body, dialect) = (statement, self.setting.dialect);
        if ["SELECT", "WITH", "(", "VALUES"].iter().any(|word| body.is_at(word)) {
            return self.select(body);
        }
        if body.eat_any(WITHOUT_EFFECT).is_some() {
            return self.done("Statement executed successfully.");
        }
        match (&*body.advance().to_uppercase(), dialect) {
            ("CREATE", _) => self.create(statement),
            ("ALTER", Dialect::Snowflake) if body.is_at("SESSION") => self.alter_session(statement),
            ("ALTER", _) => self.alter(statement),
            ("DROP", _) => self.drop(statement),
            ("TRUNCATE", _) => self.truncate(body),
            ("USE", Dialect::Snowflake | Dialect::MatrixOne) => self.enter(body),
            ("SET", Dialect::Redshift) if body.eat("SEARCH_PATH") && body.eat_any(&["TO", "="]).is_some() => {
                self.enter(body)
            }
            ("INSERT", _) => self.insert(body),
            ("COPY", Dialect::Snowflake) if body.eat("INTO") => match body.kind() {
                Some(Kind::Location | Kind::String) => self.unload(body),
                _ => self.copy(body),
            },
            ("COPY", Dialect::Redshift) => self.copy(body),
            ("PUT", Dialect::Snowflake) => self.put(body),
            ("LIST" | "LS", Dialect::Snowflake) => self.list(body),
            ("REMOVE" | "RM", Dialect::Snowflake) => self.remove(body),
            ("CALL", Dialect::Snowflake) => self.call(body),
            ("EXECUTE", Dialect::Snowflake) if body.eat("IMMEDIATE") => self.execute_immediate(body),
            ("DESC" | "DESCRIBE", _) if !catalog::KINDS[1..].iter().any(|kind| body.is_at(kind)) => {
                self.describe(body)
            }
            ("SHOW", Dialect::MatrixOne) if body.eat("CREATE TABLE") => self.show_create(body),
            _ => Err(unsupported(statement)),
        }
    }

    /// The result of a statement that gives no rows. Only Snowflake has a grid for it.
    fn done(&self, status: &str) -> Result<Grid> {
        match self.setting.dialect {
            Dialect::Snowflake => Grid::of(self.setting.dialect, "status", [vec![status.into()]]),
            dialect => Ok(Grid::none(dialect)),
        }
    }

    /// The session's ways of reading, for a run that it starts.
    fn configure(&self) -> impl Fn(Check<'static>) -> Check<'static> + Send + Sync + use<> {
        let threads = self.threads;
        move |check| threads.into_iter().fold(check, Check::threads)
    }
}

/// A load's id holds its job, so that it stays valid in later sessions.
fn query_id(class: u8, number: u64) -> String {
    format!("00000000-0000-0000-{class:04}-{number:012}")
}

/// Takes the text before the first of `ends` that is outside parentheses.
fn until(at: &mut Cursor, ends: &[&str]) -> Result<String> {
    at.skip_to(ends).map(Cursor::rest)
}

/// Names a statement by its first words, which are never a credential.
fn unsupported(statement: Cursor) -> Error {
    let (mut body, mut words) = (statement, Vec::new());
    let is_qualified = ["CREATE", "ALTER", "DROP", "DESC", "DESCRIBE", "SHOW", "LOAD", "INSERT", "COPY"]
        .iter()
        .any(|word| body.is_at(word));
    while words.len() <= usize::from(is_qualified) && body.kind() == Some(Kind::Word) {
        words.push(body.advance().to_uppercase());
        body.eat("OR REPLACE");
    }
    refusal(statement, if words.is_empty() { "this statement".into() } else { words.join(" ") })
}

fn refusal(at: Cursor, what: impl std::fmt::Display) -> Error {
    Error::sql(format!("loadgate cannot run {what}, on line {}", at.place().line))
}
