//! A dialect's tokens as standard SQL: names in their own case, and strings with no escapes.

use std::collections::HashMap;

use super::{Relation, Scope, Setting};
use crate::dialect::sql::{Cursor, Kind, as_text, quote_name};
use crate::engine::Plan;
use crate::{Dialect, Result};

/// A stage has no more fields than a table has columns.
const MOST_FIELDS: usize = 10_000;

/// Returns the SQL, and the relations that stand in for its stages and table functions.
pub fn translate(
    setting: &Setting,
    mut at: Cursor,
    scope: &dyn Scope,
) -> Result<(String, HashMap<String, Relation>)> {
    let (mut sql, mut relations, mut previous) = (String::new(), HashMap::new(), "");
    // Where the latest operand starts, and each that has an open parenthesis.
    let (mut operand, mut open) = (0, Vec::new());
    while !at.is_done() {
        let (token, is_joined) =
            (at.text(), std::ptr::eq(previous.as_bytes().as_ptr_range().end, at.text().as_ptr()));
        if !is_joined || at.kind() == Some(Kind::String) {
            sql.push(' ');
        }
        let may_be_source = ["FROM", "JOIN"].iter().any(|word| previous.eq_ignore_ascii_case(word))
            || at.kind() == Some(Kind::Location)
            || at.is_at("TABLE (");
        let is_call = previous.starts_with(char::is_alphabetic) && is_joined;
        if previous != "." && !matches!(token, "." | ":" | "[" | ")") && !(token == "(" && is_call) {
            operand = sql.len();
        }
        if may_be_source && let Some(relation) = scope.source(&mut at)? {
            let name = format!("source {}", relations.len() + 1);
            sql += &quote_name(&name, '"');
            relations.insert(name, relation);
        } else if at.eat(": :") {
            sql += "::";
        } else if (token == ":" || token == "[" && is_joined && previous != "(")
            && setting.dialect == Dialect::Snowflake
        {
            sql.insert_str(operand, "get_path(");
            sql += &path(&mut at)?;
        } else {
            match token {
                "(" => open.push(operand),
                ")" => operand = open.pop().unwrap_or(0),
                _ => {}
            }
            sql += &plain_token(setting, &mut at, previous)?;
        }
        previous = token;
    }
    Ok((sql, relations))
}

fn plain_token(setting: &Setting, at: &mut Cursor, previous: &str) -> Result<String> {
    Ok(match at.kind() {
        Some(Kind::Word) if !at.text().contains('$') => at.identifier(setting.case())?,
        Some(Kind::Word | Kind::QuotedName) => quote_name(&at.identifier(setting.case())?, '"'),
        // A pattern keeps the backslashes that mean something to it.
        Some(Kind::String) if previous == "~" && at.text().starts_with('\'') => {
            at.advance().replace(r"\\", r"\").replace(r"\'", "''")
        }
        Some(Kind::String) => literal(&as_text(at.string()?)),
        _ if at.eat("$") => format!("\"${}\"", at.integer()?),
        Some(Kind::Location) => return Err(at.unexpected("a table")),
        _ => at.advance().into(),
    })
}

fn literal(text: &str) -> String {
    quote_name(text, '\'')
}

/// Takes `:a.b[0]`, and returns the rest of a call with those steps.
fn path(at: &mut Cursor) -> Result<String> {
    let mut steps = String::new();
    while let Some(mark) = at.eat_any(&[":", ".", "["]) {
        let step = match at.kind() {
            Some(Kind::String) => as_text(at.string()?),
            Some(Kind::QuotedName) => at.advance().trim_matches('"').into(),
            Some(Kind::Word | Kind::Number) => at.advance().into(),
            _ => return Err(at.unexpected("a key")),
        };
        steps += &format!(", {}", literal(&step));
        if mark == "[" {
            at.expect("]")?;
        }
        if at.is_at(": :") {
            break;
        }
    }
    Ok(steps + ")")
}

/// Whether a name stands anywhere in the query.
pub fn mentions(mut at: Cursor, name: &str) -> bool {
    std::iter::from_fn(|| (!at.is_done()).then(|| at.advance()))
        .any(|token| token.trim_matches(['`', '"']).eq_ignore_ascii_case(name))
}

/// Leaves out of a scan the columns that the query cannot reach. They are checked all the same.
pub fn mark_unread(query: Cursor, plan: &mut Plan) {
    let (mut at, mut previous) = (query, "");
    while !at.is_done() {
        if at.is_at("NATURAL") || at.is_at("*") && previous != "(" {
            return;
        }
        previous = at.advance();
    }
    for column in plan.columns.iter_mut().rev().skip(1) {
        let is_plain = column.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        column.is_unread = is_plain && !mentions(query, &column.name);
    }
}

/// The highest n of any `$n`, or 1.
pub fn last_field(mut at: Cursor) -> Result<usize> {
    let mut last = 1;
    while !at.is_done() {
        if at.advance() == "$" {
            last = last.max(at.integer()? as usize);
        }
    }
    if last > MOST_FIELDS {
        Err(at.error(format!("loadgate cannot read over {MOST_FIELDS} fields of a stage, the limit")))
    } else {
        Ok(last)
    }
}
