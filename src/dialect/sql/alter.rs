//! `ALTER TABLE`, as far as it changes columns.

use super::{ColumnGrammar, Cursor, Effect, TableDef};
use crate::Result;

impl<'a> TableDef<'a> {
    /// Applies what follows the table's name, and says whether it is about columns or constraints.
    pub fn alter(&mut self, mut body: Cursor<'a>, grammar: &ColumnGrammar) -> Result<bool> {
        let (start, case) = (body, grammar.case);
        let Some(verb) = body.eat_any(&[
            "ADD",
            "DROP",
            "RENAME COLUMN",
            "ALTER",
            "MODIFY",
            "RENAME",
            "SWAP WITH",
            "CHANGE",
        ]) else {
            return Ok(false);
        };
        if grammar.beside_columns.iter().chain(grammar.constraint_starts).any(|words| body.is_at(words)) {
            // A key that is added later changes no column, but a CHECK must still be refused.
            let mut keys = Vec::new();
            grammar.phrases(&mut body, &mut keys)?;
            if verb == "ADD" {
                self.add_keys(&keys, case);
            }
            return Ok(true);
        }
        body.eat("COLUMN");
        match verb {
            "ADD" if body.eat("IF NOT EXISTS") && self.find(&mut body.clone(), case).is_ok() => {}
            "ADD" => self.add_all(body.optional_group()?.unwrap_or(body), grammar)?,
            "DROP" if body.eat("IF EXISTS") && self.find(&mut body.clone(), case).is_err() => {}
            "DROP" => drop(body.list(|name| {
                let column = self.find(name, case)?;
                name.eat_any(&["CASCADE", "RESTRICT"]);
                self.remove_column(column);
                Ok(())
            })?),
            "RENAME COLUMN" => {
                let column = self.find(&mut body, case)?;
                body.expect("TO")?;
                self.rename_column(column, body.identifier(case)?);
            }
            "ALTER" | "MODIFY" => drop(
                body.optional_group()?.unwrap_or(body).list(|change| self.alter_column(change, grammar))?,
            ),
            _ => {
                return Err(
                    start.error(format!("loadgate cannot follow {verb}; give it the table as it ends up"))
                );
            }
        }
        Ok(true)
    }

    fn alter_column(&mut self, change: &mut Cursor<'a>, grammar: &ColumnGrammar) -> Result<()> {
        change.eat("COLUMN");
        let column = self.find(change, grammar.case)?;
        let column = &mut self.columns[column];
        if let Some(words) = change.eat_any(&["SET NOT NULL", "NOT NULL", "DROP NOT NULL"]) {
            column.set(Effect::NotNull, (!words.starts_with("DROP")).then_some(*change));
        } else if let Some(words) = change.eat_any(&["SET DEFAULT", "DROP DEFAULT"]) {
            let start = *change;
            let expression = words.starts_with("SET").then(|| grammar.skip_expression(change)).transpose()?;
            column.set(Effect::Default, expression.map(|()| start.until(*change)));
        } else if change.eat_any(&["SET DATA TYPE", "SET TYPE", "TYPE"]).is_some()
            || change.eat_any(&["SET", "UNSET", "COMMENT", "ENCODE"]).is_none()
        {
            column.type_name = grammar.type_name(change)?;
            column.effects.extend(grammar.phrases(change, &mut Vec::new())?);
        }
        while !change.is_done() && !change.is_at(",") {
            change.skip()?;
        }
        Ok(())
    }
}
