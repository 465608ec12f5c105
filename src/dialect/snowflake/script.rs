//! Sorting a script's statements by what they define.

use super::CASE;
use super::settings::Settings;
use crate::Result;
use crate::dialect::sql::{Catalog, Cursor, Definition, Heading, Kind, Lexed, Name, Verb};

/// The modifier of a COPY that stands in a pipe.
pub const IN_PIPE: &str = "PIPE";
const KINDS: &[&str] = &["TABLE", "FILE FORMAT", "STAGE", "PIPE", "TASK", "DATABASE", "SCHEMA"];
const MODIFIERS: &[&str] = &[
    "OR REPLACE",
    "OR ALTER",
    "LOCAL",
    "GLOBAL",
    "TEMPORARY",
    "TEMP",
    "VOLATILE",
    "TRANSIENT",
    "HYBRID",
    "ICEBERG",
];

#[derive(Default)]
pub struct Definitions<'a> {
    pub tables: Catalog<'a>,
    pub formats: Catalog<'a>,
    pub stages: Catalog<'a>,
    /// Named by their tables.
    pub copies: Vec<Definition<'a>>,
    /// What follows each `ALTER SESSION`.
    sessions: Vec<Cursor<'a>>,
    database: Option<String>,
    schema: Option<String>,
}

impl<'a> Definitions<'a> {
    pub fn collect(scripts: &'a [Lexed]) -> Result<Self> {
        let mut definitions = Self::default();
        for lexed in scripts {
            (definitions.database, definitions.schema) = (None, None);
            for statement in lexed.statements() {
                definitions.add(statement)?;
            }
        }
        Ok(definitions)
    }

    fn add(&mut self, mut body: Cursor<'a>) -> Result<()> {
        body.refuse_hidden_statement(&[
            "COPY INTO",
            "CREATE TABLE",
            "CREATE OR REPLACE",
            "CREATE FILE FORMAT",
            "ALTER TABLE",
        ])?;
        body.eat("BEGIN");
        body.refuse_foreign_statement(&["LOAD DATA"])?;
        if body.eat("USE") {
            let what = body.eat_any(&["DATABASE", "SCHEMA", "ROLE", "WAREHOUSE", "SECONDARY"]);
            self.enter(what.unwrap_or("DATABASE"), body);
        } else if body.eat("ALTER SESSION") {
            self.sessions.push(body);
        } else if body.is_at("COPY") {
            self.add_copy(body, Vec::new())?;
        } else if body.is_at("CREATE EXTERNAL TABLE")
            && ["INFILE", "S3OPTION"].iter().any(|word| body.holds(word))
        {
            return Err(body.error("syntax error: a Snowflake external table has a LOCATION"));
        } else if let Some(heading) = Heading::read(&mut body, MODIFIERS, KINDS) {
            self.add_definition(heading, body)?;
        }
        Ok(())
    }

    fn add_definition(&mut self, heading: Heading, mut body: Cursor<'a>) -> Result<()> {
        let what = heading.kind;
        match what {
            "DATABASE" | "SCHEMA" if heading.verb != Verb::Alter => self.enter(what, body),
            "DATABASE" | "SCHEMA" => {}
            "PIPE" | "TASK" => {
                while !body.is_done() && !body.eat("AS") {
                    body.advance();
                }
                let copy = body.optional_group().ok().flatten().unwrap_or(body);
                return if copy.is_at("COPY") { self.add_copy(copy, vec![what]) } else { Ok(()) };
            }
            _ => {
                let definition = heading.define(self.qualified(&mut body)?, body);
                let catalog = match what {
                    "TABLE" => &mut self.tables,
                    "STAGE" => &mut self.stages,
                    _ => &mut self.formats,
                };
                catalog.0.push(definition);
            }
        }
        Ok(())
    }

    fn add_copy(&mut self, mut body: Cursor<'a>, modifiers: Vec<&'static str>) -> Result<()> {
        if body.eat("COPY FILES") {
            return Ok(());
        }
        body.expect("COPY")?;
        body.expect("INTO")?;
        let unloads = matches!(body.kind(), Some(Kind::Location | Kind::String));
        if !unloads {
            let name = self.qualified(&mut body)?;
            self.copies.push(Definition { verb: Verb::Create, name, modifiers, body });
        }
        Ok(())
    }

    /// Makes a database or schema the current one.
    fn enter(&mut self, what: &str, mut body: Cursor) {
        let name = body.name(CASE).ok().filter(|_| !body.is_at("("));
        match (what, name) {
            ("DATABASE" | "SCHEMA", Some(Name { schema: Some(database), object, .. })) => {
                (self.database, self.schema) = (Some(database), Some(object));
            }
            ("DATABASE", name) => (self.database, self.schema) = (name.map(|name| name.object), None),
            ("SCHEMA", name) => self.schema = name.map(|name| name.object),
            _ => {}
        }
    }

    fn qualified(&self, body: &mut Cursor) -> Result<Name> {
        let name = body.name(CASE)?;
        let schema = name.schema.or_else(|| self.schema.clone().filter(|_| name.database.is_none()));
        Ok(Name { database: name.database.or_else(|| self.database.clone()), schema, object: name.object })
    }

    /// The session's parameters when `user` runs.
    pub fn session(&self, user: Option<Cursor>) -> Result<Settings> {
        let mut parameters = Settings::default();
        for mut body in
            self.sessions.iter().copied().filter(|body| user.is_none_or(|user| !body.follows(&user)))
        {
            if body.eat("SET") {
                parameters.override_with(Settings::read(body)?);
            } else if body.eat("UNSET") {
                body.list(|name| name.identifier(CASE))?.iter().for_each(|name| drop(parameters.take(name)));
            }
        }
        Ok(parameters)
    }
}
