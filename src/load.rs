//! A load statement, read from SQL.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use crate::dialect::{Map, Request, Script, Statement, Tweak};
use crate::{Dialect, Error, Result};

/// A larger SQL file is surely something else.
const MOST_SQL_BYTES: u64 = 16 << 20;

/// A table, and the format and options by which files are loaded into it.
#[derive(Clone)]
pub struct Load {
    pub(crate) dialect: Dialect,
    pub(crate) request: Arc<Request>,
    pub(crate) statement: Arc<Statement>,
    pub(crate) sql_files: Vec<PathBuf>,
    pub(crate) inferred_sql: Option<String>,
    /// The statement is no longer what the request says, and must not be read from it again.
    pub(crate) is_adjusted: bool,
}

impl Load {
    /// From Snowflake SQL: a table and, if you have them, a file format, a stage and a COPY.
    pub fn from_sql(sql: impl Into<String>) -> Result<Self> {
        Self::builder().sql(sql).build()
    }

    /// For more than one script, another dialect, or options on top of the SQL.
    pub fn builder() -> LoadBuilder {
        LoadBuilder::default()
    }

    /// The same load with a change that no option makes.
    pub(crate) fn adjusted(mut self, adjust: impl FnOnce(&mut Statement)) -> Self {
        adjust(Arc::make_mut(&mut self.statement));
        Self { is_adjusted: true, ..self }
    }
}

/// Shows none of the SQL, which can hold credentials.
impl fmt::Debug for Load {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Statement { table, format, .. } = &*self.statement;
        f.debug_struct("Load")
            .field("dialect", &self.dialect)
            .field("table", table)
            .field("format", format)
            .finish()
    }
}

enum Sql {
    Text(String),
    File(PathBuf),
}

/// Builds a [`Load`]. Options given here win over those in the SQL.
///
/// If neither the SQL nor [`with`](Self::with) states a format, it is inferred from the first
/// file, and the other options apply on top of that.
#[derive(Default)]
#[must_use]
pub struct LoadBuilder {
    dialect: Dialect,
    sql: Vec<Sql>,
    pub(crate) request: Request,
}

impl LoadBuilder {
    /// The warehouse whose rules apply.
    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.dialect = dialect;
        self
    }

    /// Adds a script. Statements that do not bear on the load are passed over.
    pub fn sql(mut self, sql: impl Into<String>) -> Self {
        self.sql.push(Sql::Text(sql.into()));
        self
    }

    /// Adds a script from a file.
    pub fn sql_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.sql.push(Sql::File(path.into()));
        self
    }

    /// Picks a table, where the SQL has several.
    pub fn table(mut self, name: impl Into<String>) -> Self {
        self.request.table = Some(name.into());
        self
    }

    /// Adds format and copy options in the dialect's syntax, such as `SKIP_HEADER=1`.
    pub fn with(mut self, options: impl Into<String>) -> Self {
        self.request.with.push(Script::new("--with", options));
        self
    }

    /// What a bad row does: `abort_statement`, `continue`, `skip_file`, `skip_file_N` or
    /// `skip_file_N%`.
    pub fn on_error(self, action: impl Into<String>) -> Self {
        let action = action.into();
        self.shorthand(Tweak::OnError(if action.eq_ignore_ascii_case("abort") {
            "ABORT_STATEMENT".into()
        } else {
            action
        }))
    }

    /// Fails once the errors reach this number. It replaces [`on_error`](Self::on_error).
    pub fn max_error(self, errors: u64) -> Self {
        self.shorthand(Tweak::MaxError(errors))
    }

    /// What separates fields.
    pub fn delimiter(self, delimiter: impl AsRef<str>) -> Self {
        self.shorthand(Tweak::delimiter(delimiter.as_ref()))
    }

    /// What may enclose a field. An empty string means that nothing does.
    pub fn quote(self, quote: impl AsRef<str>) -> Self {
        self.shorthand(Tweak::quote(quote.as_ref()))
    }

    /// How many lines at the start of each file are not data.
    pub fn skip_header(self, lines: u64) -> Self {
        self.shorthand(Tweak::SkipHeader(lines))
    }

    /// Adds a value that means NULL. Those added replace the SQL's and the default.
    pub fn null(self, word: impl Into<String>) -> Self {
        let earlier = self
            .request
            .shorthands
            .iter()
            .find_map(|tweak| if let Tweak::Nulls(words) = tweak { Some(words.clone()) } else { None });
        self.shorthand(Tweak::Nulls(earlier.into_iter().flatten().chain([word.into()]).collect()))
    }

    /// The files' character encoding.
    pub fn encoding(self, name: impl Into<String>) -> Self {
        self.shorthand(Tweak::Encoding(name.into()))
    }

    /// Keeps every record to one line, so that a quote that never closes costs only its own.
    pub fn single_line(self, single_line: bool) -> Self {
        if single_line { self.shorthand(Tweak::SingleLine) } else { self }
    }

    /// Reads a `@stage` or URL prefix of the SQL from a local folder.
    pub fn map(mut self, prefix: impl Into<String>, folder: impl Into<PathBuf>) -> Self {
        self.request.maps.push(Map { prefix: prefix.into(), folder: folder.into() });
        self
    }

    pub(crate) fn shorthand(mut self, tweak: Tweak) -> Self {
        self.request.shorthands.retain(|earlier| !tweak.replaces(earlier));
        self.request.shorthands.push(tweak);
        self
    }

    pub(crate) fn into_options(self) -> Result<(Dialect, Request)> {
        let has_sql = || Error::Usage("a table is inferred only where no SQL is given".into());
        self.sql.is_empty().then_some((self.dialect, self.request)).ok_or_else(has_sql)
    }

    /// Reads the SQL, and checks it as the warehouse would.
    pub fn build(self) -> Result<Load> {
        let Self { dialect, sql, mut request } = self;
        let mut sql_files = Vec::new();
        for sql in sql {
            request.scripts.push(match sql {
                Sql::Text(text) => Script::new("SQL", text),
                Sql::File(path) => {
                    let name = path.display().to_string();
                    let text = read_sql(&name, File::open(&path))?;
                    sql_files.push(path);
                    Script::new(name, text)
                }
            });
        }
        let statement =
            dialect.resolve(&request, &[]).map_err(|error| dialect.suggest_another(&request, error))?;
        Ok(Load {
            statement: statement.into(),
            dialect,
            request: request.into(),
            sql_files,
            inferred_sql: None,
            is_adjusted: false,
        })
    }
}

pub(crate) fn read_sql(name: &str, source: io::Result<impl Read>) -> Result<String> {
    let mut text = String::new();
    let read = source.and_then(|source| source.take(MOST_SQL_BYTES + 1).read_to_string(&mut text));
    if read.map_err(Error::read(name))? as u64 > MOST_SQL_BYTES {
        return Err(Error::Usage(format!("{name} is over {} MiB, the limit for SQL", MOST_SQL_BYTES >> 20)));
    }
    Ok(text)
}
