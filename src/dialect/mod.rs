//! Each warehouse's SQL as a neutral plan, and each fault in that warehouse's words.

mod definition;
mod encodings;
mod error_limit;
mod location;
mod manifest;
mod matrixone;
pub mod parquet;
mod redshift;
mod selection;
mod snowflake;
pub mod sql;
mod time_pattern;
mod tweak;

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use crate::engine::Plan;
use crate::engine::fault::Wording;
use crate::{Error, Result, Warning};
pub use definition::Type;
#[cfg(feature = "sql")]
pub use location::Location;
pub use location::Map;
pub use selection::Selection;
pub use sql::{Script, quote_literal};
pub use tweak::{JsonRows, Tweak};

/// The warehouse whose rules apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Snowflake's `COPY INTO <table>`.
    #[default]
    Snowflake,
    /// Amazon Redshift's `COPY`.
    Redshift,
    /// A scan of a MatrixOne external table.
    MatrixOne,
}

impl Dialect {
    const ALL: [Self; 3] = [Self::Snowflake, Self::Redshift, Self::MatrixOne];

    /// The name that [`FromStr`] takes and reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Snowflake => "snowflake",
            Self::Redshift => "redshift",
            Self::MatrixOne => "matrixone",
        }
    }

    /// The option that does this, if there is one. It is empty if none is needed.
    pub(crate) fn spell(self, tweak: &Tweak) -> Option<String> {
        match self {
            Self::Snowflake => snowflake::spell(tweak),
            Self::Redshift => redshift::spell(tweak),
            Self::MatrixOne => matrixone::spell(tweak),
        }
    }

    /// `inferred` applies on top of the SQL, and under the request's own shorthands.
    pub(crate) fn resolve(self, request: &Request, inferred: &[Tweak]) -> Result<Statement> {
        let is_replaced =
            |tweak: &&Tweak| request.shorthands.iter().any(|shorthand| shorthand.replaces(tweak));
        let tweaks: Vec<_> =
            inferred.iter().filter(|tweak| !is_replaced(tweak)).chain(&request.shorthands).collect();
        let spelled: Vec<_> = tweaks
            .iter()
            .filter_map(|tweak| self.spell(tweak))
            .map(|text| Script::new("options", text))
            .collect();
        let mut statement = match self {
            Self::Snowflake => snowflake::resolve(request, &spelled),
            Self::Redshift => redshift::resolve(
                request,
                &spelled,
                &tweaks.iter().flat_map(|tweak| redshift::removed_by(tweak)).copied().collect::<Vec<_>>(),
            ),
            Self::MatrixOne => matrixone::resolve(request, &spelled),
        }?;
        if statement.plan.parquet.is_some() {
            parquet::adapt(&mut statement.plan, self == Self::Snowflake);
        }
        for tweak in tweaks.into_iter().filter(|tweak| self.spell(tweak).is_none()) {
            statement.imposed.push(tweak.clone());
            statement.states_limit |= tweak.replaces(&Tweak::MaxError(0));
            statement.warnings.extend(tweak.impose(&mut statement.plan)?.map(|option| {
                Warning::new(
                    "option_not_in_warehouse",
                    1,
                    format!(
                        "{option} is applied here, but {self} has no such option: a real load would differ."
                    ),
                )
            }));
        }
        Ok(statement)
    }

    /// Adds to an error in the SQL that another dialect accepts it, if one does.
    pub(crate) fn suggest_another(self, request: &Request, mut error: Error) -> Error {
        let accepts = |dialect: Self, request: &Request| {
            !matches!(dialect.resolve(request, &[]), Err(Error::Sql { .. }))
        };
        let unadorned = Request { shorthands: Vec::new(), ..request.clone() };
        if let Error::Sql { message, place: Some(_) } = &mut error
            && !request.trusts_dialect
            && !accepts(self, &unadorned)
            && let Some(other) = Self::ALL.into_iter().find(|&other| accepts(other, &unadorned))
        {
            *message += &format!("\nIf this SQL is for {other:?}, add --dialect {other}");
        }
        error
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|dialect| dialect.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::Usage(format!("no dialect '{name}'; there are: {}", Self::ALL.map(Self::name).join(", ")))
        })
    }
}

/// Everything that the user has said about a load.
#[derive(Clone, Default)]
pub struct Request {
    pub scripts: Vec<Script>,
    pub table: Option<String>,
    /// Options in the dialect's syntax. Later ones win.
    pub with: Vec<Script>,
    /// They win over all other options.
    pub shorthands: Vec<Tweak>,
    pub maps: Vec<Map>,
    /// Files that a stage no longer lists, by [`Entry::get_location`](crate::source::Entry::get_location).
    pub removed_files: Arc<HashSet<PathBuf>>,
    /// An error suggests no other dialect.
    pub trusts_dialect: bool,
}

/// One load statement, understood.
#[derive(Clone)]
pub struct Statement {
    pub plan: Plan,
    pub wording: Arc<dyn Wording>,
    pub table: String,
    /// The format clause, as the user would type it.
    pub format: String,
    /// If not, the format is to be inferred.
    pub states_format: bool,
    pub selection: Selection,
    /// The result lists only files that do not load whole.
    pub lists_failed_only: bool,
    pub warnings: Vec<Warning>,
    /// The table with its database and schema, where the SQL gives them.
    pub qualified_table: String,
    /// The columns of the table's primary or unique key, if the files fill one.
    pub key: Vec<String>,
    pub states_limit: bool,
    /// It only validates.
    pub is_dry_run: bool,
    /// The warehouse passes over files that it has loaded before.
    pub skips_loaded_files: bool,
    /// SQL for the same table and options, with no credentials and no choice of files.
    pub restated: String,
    /// What applies on top of that, because the dialect has no option for it.
    pub imposed: Vec<Tweak>,
    /// The query that the rows go through, with its stage as `@~`.
    pub transform: Option<String>,
    /// Files that load are removed from their stage.
    #[cfg_attr(not(feature = "sql"), expect(dead_code))]
    pub purges: bool,
}
