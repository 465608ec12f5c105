//! MatrixOne: `CREATE EXTERNAL TABLE`, and a scan of it.

mod format;
mod options;
mod spelling;
mod types;
mod wording;

use super::selection::Listing;
use super::sql::{
    Argument, Case, Catalog, ColumnGrammar, Effect, Flavor, Heading, Lexed, Phrase, Script, TableDef,
    choose_load, quote_name,
};
use super::{Request, Selection, Statement, Tweak};
use crate::column::{ColumnMatching, ParquetOptions};
use crate::engine::Plan;
use crate::engine::fault::FaultKind;
use crate::engine::plan::{ErrorLimit, Format, Header};
use crate::engine::rows::ERROR_COLUMNS;
use crate::scan::reader::SyntaxError;
use crate::{Error, Result};
use options::Options;
pub use spelling::spell;
use wording::Words;

const EXTERNAL: &str = "EXTERNAL";

const GRAMMAR: ColumnGrammar = ColumnGrammar {
    case: Case::Lower,
    phrases: &[
        Phrase("AUTO_INCREMENT", Argument::None, Effect::Sequence),
        Phrase::ignored("ON UPDATE CURRENT_TIMESTAMP", Argument::Group),
        Phrase::ignored("CHARACTER SET", Argument::Name),
        Phrase("UNIQUE KEY", Argument::Index, Effect::Unique),
        Phrase::ignored("KEY", Argument::Index),
        Phrase::ignored("INDEX", Argument::Index),
        Phrase::ignored("SIGNED", Argument::None),
        Phrase::ignored("ZEROFILL", Argument::None),
    ],
    long_types: &[
        "TINYINT UNSIGNED",
        "SMALLINT UNSIGNED",
        "MEDIUMINT UNSIGNED",
        "INT UNSIGNED",
        "INTEGER UNSIGNED",
        "BIGINT UNSIGNED",
        "DOUBLE PRECISION",
    ],
    constraint_starts: &["CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "KEY", "INDEX"],
    beside_columns: &[],
};

pub fn resolve(request: &Request, tweaks: &[Script]) -> Result<Statement> {
    let scripts =
        request.scripts.iter().map(|script| script.lex_as(Flavor::MySql)).collect::<Result<Vec<_>>>()?;
    let tables = collect(&scripts)?;
    let externals: Vec<_> =
        tables.0.iter().filter(|table| table.modifiers.contains(&EXTERNAL)).cloned().collect();
    let (name, _) = choose_load(&tables, &externals, request.table.as_deref(), GRAMMAR.case, |_| false)?;
    let (created, alterations) = tables.table(&name, None, 0)?;
    let (mut body, is_external) = (created.body, created.modifiers.contains(&EXTERNAL));
    let (list, mut table) = (body.group()?, TableDef::default());
    if is_external && ["PRIMARY KEY", "UNIQUE", "KEY", "INDEX"].iter().any(|key| list.holds(key)) {
        return Err(list.error("invalid input: cannot create index on external table"));
    }
    table.add_all(list, &GRAMMAR)?;
    for body in alterations {
        table.alter(body, &GRAMMAR)?;
    }
    if let Some(column) = table.columns.iter().find(|column| ERROR_COLUMNS.contains(&&*column.name)) {
        return Err(column.type_name.at.error(format!(
            "invalid input: column name {} is reserved for external table scans",
            column.name
        )));
    }
    if table.columns.is_empty() {
        return Err(Error::sql(format!("the table {name} has no column to load")));
    }

    let mut options = Options::default();
    if is_external {
        options.read(body)?;
        options.require_path(body)?;
    }
    let mut read = |script: &Script| options.read(script.lex_as(Flavor::MySql)?.all());
    request.with.iter().chain(tweaks).try_for_each(&mut read)?;
    let format = format::format(&options)?;
    let plan = Plan {
        columns: types::columns(&table, !is_external || request.shorthands.contains(&Tweak::EnforceNotNull))?,
        targets: (0..table.columns.len()).collect(),
        decoding: format::decoding(&options)?,
        parquet: options
            .text("format")
            .is_some_and(|format| format.eq_ignore_ascii_case("parquet"))
            .then(|| ParquetOptions::new(ColumnMatching::ByName { all_required: true })),
        skip_byte_order_mark: true,
        header: Header::SkipRecords(options.ignored),
        limit: ErrorLimit::FIRST_ERROR,
        // The splitter's own errors pass by the error mode.
        fatal: &[
            FaultKind::Syntax(SyntaxError::UnclosedQuote),
            FaultKind::Syntax(SyntaxError::DanglingEscape),
        ],
        row_limit: None,
        format,
    };
    Ok(Statement {
        key: table.choose_key(&plan.targets),
        wording: std::sync::Arc::new(Words {
            mapping: if let Format::Json(format) = &plan.format {
                Some(format.mapping.clone())
            } else {
                None
            },
        }),
        plan,
        qualified_table: name.to_string(),
        states_limit: false,
        is_dry_run: false,
        skips_loaded_files: false,
        restated: format!(
            "CREATE EXTERNAL TABLE {} ({}) {};",
            quote_name(&name.object, '`'),
            table.restated(Flavor::MySql),
            options.format_clause()
        ),
        table: name.object,
        format: options.format_clause(),
        states_format: is_external || !request.with.is_empty(),
        selection: Selection { from: options.location(), listing: Listing::Glob, ..Selection::default() },
        lists_failed_only: false,
        transform: None,
        imposed: Vec::new(),
        purges: false,
        warnings: Vec::new(),
    })
}

fn collect<'a>(scripts: &'a [Lexed]) -> Result<Catalog<'a>> {
    let (mut tables, mut load_data) = (Catalog::default(), None);
    for mut body in scripts.iter().flat_map(Lexed::statements) {
        body.refuse_hidden_statement(&["COPY INTO", "CREATE TABLE", "CREATE EXTERNAL", "ALTER TABLE"])?;
        body.refuse_foreign_statement(&[
            "COPY",
            "CREATE OR REPLACE TABLE",
            "CREATE FILE FORMAT",
            "CREATE OR REPLACE FILE FORMAT",
        ])?;
        if body.is_at("LOAD DATA") {
            load_data = Some(body);
        } else if let Some(heading) = Heading::read(&mut body, &[EXTERNAL, "TEMPORARY"], &["TABLE"]) {
            tables.0.push(heading.define(body.name(GRAMMAR.case)?, body));
        }
    }
    match load_data.filter(|_| !tables.0.iter().any(|table| table.modifiers.contains(&EXTERNAL))) {
        Some(statement) => Err(statement
            .error("loadgate cannot rehearse LOAD DATA; state the same options in a CREATE EXTERNAL TABLE")),
        None => Ok(tables),
    }
}
