//! `CREATE`, `ALTER`, `DROP`, `TRUNCATE` and `USE`. A definition is checked before it is kept.

use super::catalog::{DATABASE, FILE_FORMAT, KINDS, Object, PROCEDURE, SCHEMA, STAGE, TABLE, sentence_case};
use super::{Grid, Session, refusal, unsupported};
use crate::cloud::redact_url;
use crate::dialect::sql::{Cursor, Heading, Name, Verb, as_text, quote_literal, restated_columns};
use crate::warehouse::are_alike;
use crate::{Dialect, Error, Load, Result};

const TEMPORARY: [&str; 3] = ["TEMPORARY", "TEMP", "VOLATILE"];
const MODIFIERS: &[&str] =
    &["OR REPLACE", "LOCAL", "GLOBAL", "TEMPORARY", "TEMP", "VOLATILE", "TRANSIENT", "EXTERNAL"];

impl Session {
    pub(super) fn create(&mut self, statement: Cursor) -> Result<Grid> {
        let (mut body, dialect) = (statement, self.setting.dialect);
        let heading =
            Heading::read(&mut body, MODIFIERS, self.kinds()).ok_or_else(|| unsupported(statement))?;
        let (kind, has) = (self.kind(heading.kind), |word: &str| heading.modifiers.contains(&word));
        if has("EXTERNAL") && (kind, dialect) != (TABLE, Dialect::MatrixOne)
            || has("OR REPLACE") && dialect != Dialect::Snowflake
        {
            return Err(refusal(statement, format!("CREATE {} {kind}", heading.modifiers.join(" "))));
        }
        let name = self.catalog.qualified(kind, &self.catalog.read_name(&mut body)?);
        let old = self.catalog.exactly(kind, &name).cloned();
        let is_temporary = TEMPORARY.iter().any(|word| has(word)) || name.object.starts_with('#');
        match (&old, dialect) {
            (None, _) if kind == TABLE && self.catalog.is_taken(&name)? => {
                return Err(Error::sql(format!(
                    "loadgate cannot create {name}, because another dialect or script has a table of that name here. Give it another --warehouse"
                )));
            }
            (Some(old), _) if old.is_temporary != is_temporary && kind != PROCEDURE => {
                return Err(refusal(
                    statement,
                    format!("CREATE {kind} where a temporary and a lasting one would share a name"),
                ));
            }
            (Some(_), _) if heading.verb == Verb::CreateIfMissing => {
                return self.done(&format!("{} already exists, statement succeeded.", name.object));
            }
            (Some(_), Dialect::Snowflake) if !has("OR REPLACE") => {
                return Err(Error::sql(format!(
                    "002002 (42710): SQL compilation error:\nObject '{name}' already exists."
                )));
            }
            (Some(_), Dialect::Redshift | Dialect::MatrixOne) => {
                return Err(Error::sql(format!(
                    "{} \"{}\" already exists",
                    kind.to_lowercase(),
                    name.object
                )));
            }
            _ => {}
        }
        if body.is_at("CLONE") || kind == TABLE && body.holds("AS") {
            return Err(refusal(statement, format!("CREATE {kind} with CLONE or AS")));
        }
        let start = format!(
            "CREATE {}{kind} {}",
            if has("EXTERNAL") { "EXTERNAL " } else { "" },
            self.catalog.spelled(&name)
        );
        let mut object = Object { kind, name, sql: format!("{start} {};", body.rest()), is_temporary };
        match kind {
            TABLE => object.sql = self.table_definition(&object, &start, body)?,
            STAGE => object.sql = format!("{start}{};", stage_properties(body)?),
            PROCEDURE => {
                object.sql = body.rest();
                object.is_temporary |= super::procedure::check(&object.sql)?;
            }
            DATABASE | SCHEMA => object.sql.clear(),
            _ => {}
        }
        self.check_options(&object)?;
        self.catalog.remove(old.as_slice(), Some(object.clone()))?;
        if dialect == Dialect::Snowflake && [DATABASE, SCHEMA].contains(&kind) {
            self.make_current(kind, object.name.clone());
        }
        let status = format!(
            "{} {} successfully created.",
            if kind == STAGE { "Stage area".into() } else { sentence_case(kind) },
            object.name.object
        );
        self.done(&status)
    }

    fn kinds(&self) -> &'static [&'static str] {
        match self.setting.dialect {
            Dialect::Snowflake => KINDS,
            Dialect::Redshift => &[TABLE, SCHEMA],
            Dialect::MatrixOne => &[TABLE, SCHEMA, DATABASE],
        }
    }

    fn kind(&self, typed: &'static str) -> &'static str {
        if (typed, self.setting.dialect) == (DATABASE, Dialect::MatrixOne) { SCHEMA } else { typed }
    }

    /// A load into the table, with more SQL after its definition.
    pub(super) fn table_load(&self, table: &Object, more: &str) -> Result<Load> {
        let load = self.builder(&format!("{} {more}", table.sql))?.build()?;
        Ok(load.adjusted(|statement| statement.qualified_table = table.name.to_string()))
    }

    /// It names no other table, and no credentials.
    fn table_definition(&self, table: &Object, start: &str, mut body: Cursor) -> Result<String> {
        if body.eat_any(&["LIKE", "( LIKE"]).is_some() {
            let original = self.catalog.read(TABLE, &mut body)?;
            let load = self
                .builder(&format!("{} {}", original.sql, table.sql))?
                .table(self.catalog.spelled(&table.name))
                .build()?;
            return Ok(format!("{start} {};", restated_columns(&load.statement.restated)?));
        }
        let statement = self.table_load(table, "")?.statement;
        Ok(match statement.states_format && self.setting.dialect == Dialect::MatrixOne {
            true => format!("{start} {} {};", restated_columns(&statement.restated)?, statement.format),
            false => format!("{start} {};", keep_columns_and_load_properties(body)?),
        })
    }

    /// Has a load use a stage or a file format, which checks its options.
    fn check_options(&self, object: &Object) -> Result<()> {
        let name = self.catalog.spelled(&object.name);
        let source = match object.kind {
            STAGE => format!("@{name}"),
            FILE_FORMAT => format!("@~ FILE_FORMAT = (FORMAT_NAME = {})", quote_literal(&name)),
            _ => return Ok(()),
        };
        let formats: String = self
            .catalog
            .used_by(&object.sql)
            .iter()
            .filter(|other| other.kind == FILE_FORMAT && object.kind == STAGE)
            .map(|other| &*other.sql)
            .collect();
        let build = |more: &str| {
            self.setting
                .load(&format!(
                    "{formats} {} CREATE TABLE t (v VARIANT); COPY INTO t FROM {source} {more}",
                    object.sql
                ))
                .build()
        };
        build("").or_else(|error| build("MATCH_BY_COLUMN_NAME = CASE_SENSITIVE").map_err(|_| error)).map(drop)
    }

    pub(super) fn alter(&mut self, statement: Cursor) -> Result<Grid> {
        let mut body = statement;
        let kinds = &[TABLE, FILE_FORMAT][..1 + usize::from(self.setting.dialect == Dialect::Snowflake)];
        let kind = Heading::read(&mut body, &[], kinds).ok_or_else(|| unsupported(statement))?.kind;
        let old = self.catalog.read(kind, &mut body)?;
        if kind == FILE_FORMAT && !body.is_at("SET") {
            return Err(refusal(statement, "ALTER FILE FORMAT other than SET"));
        }
        if ["CREDENTIALS =", "ENCRYPTION ="].iter().any(|clause| body.holds(clause)) {
            return Err(refusal(statement, format!("ALTER {kind} with CREDENTIALS or ENCRYPTION")));
        }
        let new = Object {
            sql: format!("{} ALTER {kind} {} {};", old.sql, self.catalog.spelled(&old.name), body.rest()),
            ..old.clone()
        };
        self.check_options(&new)?;
        if kind == TABLE {
            let [old_plan, new_plan] = [self.table_load(&old, "")?, self.table_load(&new, "")?]
                .map(|load| load.statement.plan.clone());
            let is_kept = |(old, new): (&crate::engine::plan::Column, &crate::engine::plan::Column)| {
                let holds_more = match (&old.rule.kind, &new.rule.kind) {
                    (crate::value::Kind::Text(old), crate::value::Kind::Text(new)) => {
                        new.max_len >= old.max_len
                    }
                    (old, new) => old == new,
                };
                old.name == new.name
                    && are_alike(&old.type_name, &new.type_name)
                    && holds_more
                    && (new.rule.nullable || !old.rule.nullable)
            };
            let fits = old_plan.columns.len() == new_plan.columns.len()
                && old_plan.columns.iter().zip(&new_plan.columns).all(is_kept);
            if !fits && !self.warehouse.table_files(&old.name.to_string())?.is_empty() {
                return Err(refusal(statement, "this ALTER TABLE on a table that has rows"));
            }
        }
        self.catalog.put(new).and_then(|()| self.done("Statement executed successfully."))
    }

    pub(super) fn alter_session(&mut self, statement: Cursor) -> Result<Grid> {
        let text = statement.rest();
        if text.to_uppercase().contains("_OUTPUT_FORMAT") {
            return Err(refusal(statement, "ALTER SESSION with an output format"));
        }
        self.setting.load(&format!("{text}; CREATE TABLE t (n INT)")).build()?;
        self.setting.parameters += &format!("{text}; ");
        self.done("Statement executed successfully.")
    }

    pub(super) fn drop(&mut self, statement: Cursor) -> Result<Grid> {
        let mut body = statement;
        body.advance();
        let kind = self.kind(body.eat_any(self.kinds()).ok_or_else(|| unsupported(statement))?);
        let (may_be_absent, mut names) = (body.eat("IF EXISTS"), vec![self.catalog.read_name(&mut body)?]);
        while body.eat(",") {
            names.push(self.catalog.read_name(&mut body)?);
        }
        body.optional_group()?;
        let cascades = body
            .eat_any(&["CASCADE", "RESTRICT"])
            .map_or(self.setting.dialect != Dialect::Redshift, |word| word == "CASCADE");
        body.expect_end("';'")?;
        let present = names.iter().filter(|name| !may_be_absent || self.catalog.find(kind, name).is_some());
        let objects = present.map(|name| self.catalog.get(kind, name)).collect::<Result<Vec<_>>>()?;
        let is_full = |schema: &&Object| {
            self.catalog.objects.iter().any(|object| object.name.schema.as_ref() == Some(&schema.name.object))
        };
        if let Some(schema) = objects.iter().find(|object| kind == SCHEMA && !cascades && is_full(object)) {
            return Err(Error::sql(format!(
                "cannot drop schema {} because other objects depend on it",
                schema.name
            )));
        }
        self.catalog.remove(&objects, None)?;
        let name = &names[0].object;
        self.done(&if objects.is_empty() {
            format!("Drop statement executed successfully ({name} already dropped).")
        } else {
            format!("{name} successfully dropped.")
        })
    }

    pub(super) fn truncate(&mut self, mut body: Cursor) -> Result<Grid> {
        body.eat("TABLE");
        let (may_be_absent, name) = (body.eat("IF EXISTS"), self.catalog.read_name(&mut body)?);
        body.expect_end("';'")?;
        if !may_be_absent || self.catalog.find(TABLE, &name).is_some() {
            self.catalog.truncate(&self.writable(self.catalog.get(TABLE, &name)?)?)?;
        }
        self.done("Statement executed successfully.")
    }

    pub(super) fn writable(&self, table: Object) -> Result<Object> {
        if is_external(&table) {
            Err(Error::sql("invalid input: cannot insert/update/delete from external table"))
        } else {
            Ok(table)
        }
    }

    /// A script may take a database or a schema for granted.
    pub(super) fn enter(&mut self, mut body: Cursor) -> Result<Grid> {
        let kind = body.eat_any(&[DATABASE, SCHEMA]).unwrap_or(DATABASE);
        let name = self.catalog.read_name(&mut body)?;
        body.eat(", PUBLIC");
        body.expect_end("';'")?;
        self.make_current(if self.setting.dialect == Dialect::Snowflake { kind } else { SCHEMA }, name);
        self.done("Statement executed successfully.")
    }

    fn make_current(&mut self, kind: &str, name: Name) {
        let catalog = &mut self.catalog;
        (catalog.database, catalog.schema) = match (kind, name.schema) {
            (_, Some(database)) => (Some(database), Some(name.object)),
            (DATABASE, None) => (Some(name.object), Some("PUBLIC".into())),
            _ => (catalog.database.take(), Some(name.object)),
        };
    }
}

pub fn is_external(table: &Object) -> bool {
    table.sql.starts_with("CREATE EXTERNAL")
}

/// Returns the text of a table's definition without the properties that have no effect, which can hold credentials.
fn keep_columns_and_load_properties(mut body: Cursor) -> Result<String> {
    body.eat("COPY GRANTS");
    if body.eat("CLUSTER BY") {
        body.eat("LINEAR");
        body.group()?;
    }
    let mut kept = format!("({})", body.group()?.rest());
    while !body.is_done() {
        let start = body;
        let is_kept = body
            .eat_any(&["STAGE_FILE_FORMAT =", "STAGE_COPY_OPTIONS =", "ENABLE_SCHEMA_EVOLUTION ="])
            .is_some();
        body.skip()?;
        while is_kept && body.eat(".") {
            body.advance();
        }
        if is_kept {
            kept += &format!(" {}", start.text_until(body));
        }
    }
    Ok(kept)
}

/// Those that bear on a load. The others can hold credentials.
fn stage_properties(mut body: Cursor) -> Result<String> {
    let mut kept = String::new();
    while !body.is_done() {
        let start = body;
        if body.eat("URL =") {
            kept += &format!(" URL = {}", quote_literal(&redact_url(&as_text(body.string()?))));
        } else if body.eat_any(&["FILE_FORMAT =", "COPY_OPTIONS ="]).is_some() {
            body.skip()?;
            while body.eat(".") {
                body.advance();
            }
            kept += &format!(" {}", start.text_until(body));
        } else {
            body.skip()?;
        }
    }
    Ok(kept)
}
