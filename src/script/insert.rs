//! `INSERT`: the rows of a query are loaded as one job, by the table's own rules.

use std::io::Write;

use super::catalog::TABLE;
use super::grid::row;
use super::{Grid, Session, refusal, until};
use crate::dialect::sql::{Cursor, Script};
use crate::engine::plan::ErrorLimit;
use crate::query::{first_fault, taking_values, write_rows};
use crate::source::{Entry, Origin};
use crate::temporary::TemporaryPath;
use crate::{Dialect, Error, Input, Load, Result};

/// What stands for the file of such a job.
pub const INSERTED: &str = "(INSERT)";

impl Session {
    pub(super) fn insert(&mut self, mut body: Cursor) -> Result<Grid> {
        if let Some(word) = ["OVERWRITE", "IGNORE"]
            .into_iter()
            .find(|word| body.is_at(word))
            .or(body.holds("ON DUPLICATE").then_some("ON DUPLICATE KEY"))
        {
            return Err(refusal(body, format!("INSERT with {word}")));
        }
        let inserts = match body.eat_any(&["FIRST", "ALL"]) {
            Some(word) => branches(body, word == "FIRST")?,
            None => vec![body.rest()],
        };
        // No table changes until every row is known to load.
        let checked = inserts
            .iter()
            .map(|sql| self.check_insert(Script::new("", sql).lex_as(self.setting.flavor())?.all()))
            .collect::<Result<Vec<_>>>()?;
        let (mut counts, configure) = (Vec::new(), self.configure());
        for (load, rows, count) in checked {
            if count > 0 {
                configure(load.check([rows])).load_into(&self.warehouse)?;
            }
            counts.push(count);
        }
        let total: u64 = counts.iter().sum();
        if self.setting.dialect == Dialect::Snowflake {
            Grid::of(Dialect::Snowflake, "number of rows inserted#", [row![total]])
        } else {
            self.done("")
        }
    }

    /// `body` starts at `INTO`.
    fn check_insert(&self, mut body: Cursor) -> Result<(Load, Input, u64)> {
        body.expect("INTO")?;
        let (dialect, table) = (self.setting.dialect, self.writable(self.catalog.read(TABLE, &mut body)?)?);
        let is_list = body.is_at("(") && !body.is_at("( SELECT") && !body.is_at("( WITH");
        let names =
            is_list.then(|| body.group()?.list(|name| name.identifier(self.setting.case()))).transpose()?;
        let (mut file, path) = TemporaryPath::create_file().map_err(Error::write(std::env::temp_dir()))?;
        let mut text = Vec::new();
        let schema = self.query(body)?.run(|batch| {
            text.clear();
            write_rows(batch.schema_ref().fields(), batch.columns(), |_, out| out.push(b'\n'), &mut text)?;
            file.write_all(&text).map_err(Error::write(std::env::temp_dir()))
        })?;

        let load = self.table_load(&table, "")?;
        let columns = &load.statement.plan.columns;
        let find = |name: &String| {
            columns
                .iter()
                .position(|column| column.name == *name)
                .ok_or_else(|| Error::sql(format!("SQL compilation error: invalid identifier '{name}'")))
        };
        let targets = names.map(|names| names.iter().map(find).collect::<Result<Vec<_>>>()).transpose()?;
        if targets
            .as_ref()
            .is_some_and(|targets| (1..targets.len()).any(|at| targets[..at].contains(&targets[at])))
        {
            return Err(Error::sql("SQL compilation error: a column is listed twice"));
        }
        let load = load.adjusted(|statement| {
            statement.plan.targets = targets.unwrap_or(std::mem::take(&mut statement.plan.targets));
            (statement.plan.limit, statement.selection) = (ErrorLimit::FIRST_ERROR, Default::default());
        });
        let load = taking_values(load, schema.fields())?;
        let rows =
            Input::listed(vec![Entry::named(INSERTED, Origin::File(path.to_path_buf()), None)], vec![path]);
        let (report, _) = self.configure()(load.check([rows.clone()]))
            .prepare(crate::engine::segment::Intake::Rejects)?
            .scan(&[], None)?;
        report.abort.map_or(Ok((load, rows, report.totals.rows)), |reject| Err(first_fault(dialect, &reject)))
    }
}

/// Each `INTO` of an insert into several tables, as an insert of its own.
fn branches(mut body: Cursor, takes_first: bool) -> Result<Vec<String>> {
    let (mut branches, mut earlier, mut condition) = (Vec::new(), String::new(), String::from("TRUE"));
    while let Some(word) = body.eat_any(&["WHEN", "ELSE", "INTO"]) {
        match word {
            "WHEN" => {
                let own = format!("COALESCE({}, FALSE)", until(&mut body, &["THEN"])?);
                body.expect("THEN")?;
                condition = if takes_first { format!("{earlier}{own}") } else { own.clone() };
                earlier += &format!("NOT {own} AND ");
            }
            "ELSE" => condition = format!("{earlier}TRUE"),
            _ => {
                let target = until(&mut body, &["VALUES", "WHEN", "ELSE", "INTO", "SELECT"])?;
                let values = if body.eat("VALUES") { body.group()?.rest() } else { "*".into() };
                branches.push((target, values, condition.clone()));
            }
        }
    }
    let query = body.rest();
    Ok(branches
        .iter()
        .map(|(target, values, condition)| {
            format!("INTO {target} SELECT {values} FROM ({query}) AS source WHERE {condition}")
        })
        .collect())
}
