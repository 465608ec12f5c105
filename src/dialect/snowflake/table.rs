//! `CREATE TABLE` and `ALTER TABLE`.

use super::CASE;
use super::script::Definitions;
use super::settings::{Setting, Settings};
use crate::dialect::sql::{Argument, ColumnGrammar, Cursor, Effect, Name, Phrase, TableDef};
use crate::{Error, Result};

const GRAMMAR: ColumnGrammar = ColumnGrammar {
    case: CASE,
    phrases: &[
        Phrase("AUTOINCREMENT", Argument::Group, Effect::Identity),
        Phrase("IDENTITY", Argument::Group, Effect::Identity),
        Phrase("AS", Argument::Expression, Effect::Computed),
        Phrase::ignored("START WITH", Argument::Expression),
        Phrase::ignored("START", Argument::Expression),
        Phrase::ignored("INCREMENT BY", Argument::Expression),
        Phrase::ignored("INCREMENT", Argument::Expression),
        Phrase::ignored("ORDER", Argument::None),
        Phrase::ignored("NOORDER", Argument::None),
        Phrase::ignored("WITH", Argument::None),
        Phrase::ignored("MASKING POLICY", Argument::Name),
        Phrase::ignored("PROJECTION POLICY", Argument::Name),
        Phrase::ignored("USING", Argument::List),
        Phrase::ignored("TAG", Argument::List),
        Phrase::ignored("CONTACT", Argument::List),
        Phrase::ignored("MATCH", Argument::Name),
        Phrase::ignored("INITIALLY", Argument::Name),
        Phrase::ignored("NOT ENFORCED", Argument::None),
        Phrase::ignored("ENFORCED", Argument::None),
        Phrase::ignored("NOT DEFERRABLE", Argument::None),
        Phrase::ignored("DEFERRABLE", Argument::None),
        Phrase::ignored("ENABLE", Argument::None),
        Phrase::ignored("DISABLE", Argument::None),
        Phrase::ignored("VALIDATE", Argument::None),
        Phrase::ignored("NOVALIDATE", Argument::None),
        Phrase::ignored("RELY", Argument::None),
        Phrase::ignored("NORELY", Argument::None),
    ],
    long_types: &[
        "DOUBLE PRECISION",
        "CHAR VARYING",
        "CHARACTER VARYING",
        "NCHAR VARYING",
        "TIMESTAMP WITH LOCAL TIME ZONE",
        "TIMESTAMP WITH TIME ZONE",
        "TIMESTAMP WITHOUT TIME ZONE",
    ],
    constraint_starts: &["CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "CHECK ("],
    beside_columns: &[
        "ROW ACCESS",
        "ALL ROW",
        "SEARCH OPTIMIZATION",
        "DATA METRIC",
        "STORAGE LIFECYCLE",
        "CLUSTERING KEY",
    ],
};

pub struct Table<'a> {
    /// Without database and schema, as messages have it.
    pub name: String,
    pub definition: TableDef<'a>,
    /// Those of its properties that bear on a load.
    pub properties: Settings,
}

impl<'a> Table<'a> {
    /// The table as the statement `user` finds it.
    pub fn find(definitions: &Definitions<'a>, name: &Name, user: Option<Cursor>) -> Result<Self> {
        let table = Self::find_copy(definitions, name, user, 0)?;
        if table.stored_columns().is_empty() {
            return Err(Error::sql(format!("the table {name} has no column to load")));
        }
        Ok(table)
    }

    fn find_copy(
        definitions: &Definitions<'a>,
        name: &Name,
        user: Option<Cursor>,
        depth: usize,
    ) -> Result<Self> {
        let (created, alterations) = definitions.tables.table(name, user, depth)?;
        let mut body = created.body;
        if let Some(kind) = created.modifiers.iter().find(|&kind| ["HYBRID", "ICEBERG"].contains(kind)) {
            return Err(
                body.error(format!("loadgate cannot rehearse a load into this kind of table: {kind}"))
            );
        }
        let mut table = Self {
            name: name.object.clone(),
            definition: TableDef::default(),
            properties: Settings::default(),
        };
        body.eat("COPY GRANTS");
        // GET_DDL puts the clustering key before the columns.
        if body.eat("CLUSTER BY") {
            body.eat("LINEAR");
            body.group()?;
        }
        if body.eat_any(&["LIKE", "CLONE"]).is_some() {
            let original = body.name(CASE)?;
            table = Self {
                name: table.name,
                ..Self::find_copy(definitions, &original, Some(created.body), depth + 1)?
            };
        } else if body.is_at("AS") || body.is_at("USING TEMPLATE") {
            return Err(body.error(
                "this table's columns come from a query; give loadgate its column list, as GET_DDL prints it",
            ));
        } else {
            table.definition.add_all(body.group()?, &GRAMMAR)?;
        }
        table.read_properties(body)?;
        for body in alterations {
            if !table.definition.alter(body, &GRAMMAR)? {
                table.read_properties(body)?;
            }
        }
        Ok(table)
    }

    /// The columns that a file fills when the COPY lists none.
    pub fn stored_columns(&self) -> Vec<usize> {
        self.definition.columns_without(Effect::Computed)
    }

    fn read_properties(&mut self, mut body: Cursor) -> Result<()> {
        const BEARING: [&str; 3] =
            ["STAGE_FILE_FORMAT =", "STAGE_COPY_OPTIONS =", "ENABLE_SCHEMA_EVOLUTION ="];

        while !body.is_done() {
            if BEARING.iter().any(|start| body.is_at(start)) {
                self.properties.override_with(Setting::read(&mut body)?.into());
            } else {
                body.skip()?;
            }
        }
        Ok(())
    }
}
