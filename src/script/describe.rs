//! `DESC` and `SHOW CREATE TABLE`. Neither shows a hidden column.

use super::catalog::TABLE;
use super::define::is_external;
use super::grid::row;
use super::{Grid, Session};
use crate::dialect::sql::{Cursor, Flavor, Script, as_text, quote_literal};
use crate::engine::plan::{Column, Fill};
use crate::value::Kind;
use crate::{Dialect, Result};

impl Session {
    pub(super) fn describe(&self, mut body: Cursor) -> Result<Grid> {
        body.eat("TABLE");
        let load = self.table_load(&self.catalog.read(TABLE, &mut body)?, "")?;
        body.expect_end("';'")?;
        let (dialect, columns) = (self.setting.dialect, load.statement.plan.columns.iter());
        let default = |column: &Column| {
            if let Fill::Literal(text, _) = &column.fill { Some(text.clone()) } else { None }
        };
        if dialect == Dialect::MatrixOne {
            let rows = columns.map(|column| {
                row![
                    column.name,
                    column.type_name.to_lowercase(),
                    if column.rule.nullable { "YES" } else { "NO" },
                    "",
                    default(column),
                    "",
                    ""
                ]
            });
            return Grid::of(dialect, "Field, Type, Null, Key, Default, Extra, Comment", rows);
        }
        let rows = columns.map(|column| {
            row![
                column.name,
                column.type_name,
                "COLUMN",
                if column.rule.nullable { "Y" } else { "N" },
                default(column)
            ]
        });
        Grid::of(dialect, "name, type, kind, nullable, default", rows)
    }

    pub(super) fn show_create(&self, mut body: Cursor) -> Result<Grid> {
        let (dialect, table) = (self.setting.dialect, self.catalog.read(TABLE, &mut body)?);
        let statement = self.table_load(&table, "")?.statement;
        let line = |column: &Column| {
            format!(
                "  {} {}{} {}",
                dialect.quoted(&column.name),
                column.type_name.to_lowercase(),
                if matches!(column.rule.kind, Kind::Text(_)) { " COLLATE utf8mb4_0900_ai_ci" } else { "" },
                match (&column.fill, column.rule.nullable) {
                    (Fill::Literal(text, _), true) => format!("DEFAULT {}", quote_literal(text)),
                    (Fill::Literal(text, _), false) => format!("NOT NULL DEFAULT {}", quote_literal(text)),
                    (_, true) => "DEFAULT NULL".into(),
                    (_, false) => "NOT NULL".into(),
                }
            )
        };
        let columns = statement.plan.columns.iter().map(line).collect::<Vec<_>>().join(",\n");
        let (external, options) = if is_external(&table) {
            ("EXTERNAL ", shown_format(&statement.format)?)
        } else {
            Default::default()
        };
        let sql =
            format!("CREATE {external}TABLE {} (\n{columns}\n){options}", dialect.quoted(&table.name.object));
        Grid::of(dialect, "Table, Create Table", [row![table.name.object, sql]])
    }
}

/// MatrixOne shows the same four keys always, and never the path.
fn shown_format(format: &str) -> Result<String> {
    let script = Script::new("", format);
    let lexed = script.lex_as(Flavor::MySql)?;
    let value = |key: &str, usual: &str| {
        let mut at = lexed.all();
        while !at.is_done() && !at.advance().trim_matches(['\'', '"']).eq_ignore_ascii_case(key) {}
        let stated = at.expect("=").and_then(|()| at.string());
        quote_literal(&stated.map_or(usual.into(), as_text))
    };
    let mut at = lexed.all();
    while !at.is_done() && !["FIELDS", "LINES", "IGNORE"].iter().any(|word| at.is_at(word)) {
        at.advance();
    }
    let mut clauses = at.rest();
    if at.eat("FIELDS TERMINATED BY") && !at.holds("ENCLOSED") {
        clauses = format!("FIELDS TERMINATED BY {} ENCLOSED BY '' {}", at.advance(), at.rest());
    }
    let [compression, format, json] =
        [value("compression", ""), value("format", "csv"), value("jsondata", "")];
    Ok(format!(
        " INFILE{{'FILEPATH'='','COMPRESSION'={compression},'FORMAT'={format},'JSONDATA'={json}}} {}",
        clauses.trim_end()
    ))
}
