//! Copy options.

use regex::Regex;

use super::CASE;
use super::settings::{Setting, Settings};
use super::table::Table;
use crate::Result;
use crate::dialect::error_limit;
use crate::dialect::selection::Filter;
use crate::dialect::sql::Script;
use crate::engine::plan::ErrorLimit;

const MOST_FILES: usize = 1000;
const METADATA: [&str; 5] =
    ["FILENAME", "FILE_ROW_NUMBER", "FILE_CONTENT_KEY", "FILE_LAST_MODIFIED", "START_SCAN_TIME"];

pub struct CopyOptions {
    pub limit: ErrorLimit,
    pub validates: bool,
    pub row_limit: Option<u64>,
    pub filter: Option<(Filter, String)>,
    pub size_limit: Option<u64>,
    pub truncate: bool,
    /// Whether names must match in case, if columns are matched by name.
    pub match_case: Option<bool>,
    /// The columns that the warehouse fills with facts about the file.
    pub metadata_columns: Vec<(usize, String)>,
    pub lists_failed_only: bool,
}

impl CopyOptions {
    pub fn new(settings: &Settings, table: &Table) -> Result<Self> {
        let mut options = Self {
            limit: ErrorLimit::AbortStatement,
            validates: false,
            row_limit: None,
            filter: None,
            size_limit: None,
            truncate: false,
            match_case: None,
            metadata_columns: Vec::new(),
            lists_failed_only: false,
        };
        settings.iter().try_for_each(|setting| options.set(setting, table))?;
        if let (Some(truncate), Some(enforce)) =
            (settings.get("TRUNCATECOLUMNS"), settings.get("ENFORCE_LENGTH"))
            && truncate.flag()? == enforce.flag()?
        {
            return Err(truncate.conflict());
        }
        if options.row_limit.is_some() {
            options.limit = ErrorLimit::AbortStatement;
        }
        Ok(options)
    }

    fn set(&mut self, setting: &Setting, table: &Table) -> Result<()> {
        match &*setting.name {
            "ON_ERROR" => {
                self.limit = error_limit::named(setting.text()?).ok_or_else(|| setting.invalid())?
            }
            "VALIDATION_MODE" => (self.validates, self.row_limit) = (true, validation_rows(setting)?),
            "FILES" => match setting.list()? {
                names if (1..=MOST_FILES).contains(&names.len()) => {
                    self.filter = Some((Filter::Names(names.into()), "FILES".into()))
                }
                _ => {
                    return Err(
                        setting.error(format!("SQL compilation error: FILES takes 1 to {MOST_FILES} names"))
                    );
                }
            },
            "PATTERN" => {
                // Checked by itself first, so that no parenthesis in it can close the outer ones.
                let whole =
                    Regex::new(setting.text()?).and_then(|pattern| Regex::new(&format!("^(?:{pattern})$")));
                let pattern = Filter::Pattern(whole.map_err(|_| setting.invalid())?);
                self.filter.get_or_insert((pattern, setting.to_string()));
            }
            "SIZE_LIMIT" if setting.keyword()? == "NULL" => self.size_limit = None,
            "SIZE_LIMIT" => self.size_limit = Some(setting.count()?),
            "TRUNCATECOLUMNS" => self.truncate = setting.flag()?,
            "ENFORCE_LENGTH" => self.truncate = !setting.flag()?,
            "MATCH_BY_COLUMN_NAME" => {
                self.match_case = setting.choice(&[
                    ("NONE", None),
                    ("CASE_SENSITIVE", Some(true)),
                    ("CASE_INSENSITIVE", Some(false)),
                ])?;
            }
            "INCLUDE_METADATA" => self.metadata_columns = metadata_columns(setting, table)?,
            "RETURN_FAILED_ONLY" => self.lists_failed_only = setting.flag()?,
            // These concern earlier loads, and what happens after this one.
            "FORCE" | "PURGE" | "LOAD_UNCERTAIN_FILES" | "CLUSTER_AT_INGEST_TIME" => drop(setting.flag()?),
            "LOAD_MODE" | "FILE_PROCESSOR" => return Err(setting.unsupported()),
            _ => return Err(setting.unknown()),
        }
        Ok(())
    }
}

fn validation_rows(setting: &Setting) -> Result<Option<u64>> {
    let keyword = setting.keyword()?;
    if ["RETURN_ERRORS", "RETURN_ALL_ERRORS"].contains(&&*keyword) {
        return Ok(None);
    }
    let rows = keyword.strip_prefix("RETURN_").and_then(|rest| rest.strip_suffix("_ROWS")?.parse().ok());
    rows.filter(|&rows| rows > 0).map(Some).ok_or_else(|| setting.invalid())
}

fn metadata_columns(setting: &Setting, table: &Table) -> Result<Vec<(usize, String)>> {
    let column = |pair: &Setting| {
        let fact = pair
            .keyword()?
            .strip_prefix("METADATA$")
            .filter(|name| METADATA.contains(name))
            .map(str::to_owned);
        let column = table.definition.find(&mut Script::new("", &pair.name).lex()?.all(), CASE);
        column.ok().zip(fact).ok_or_else(|| pair.invalid())
    };
    setting.settings()?.iter().map(column).collect()
}
