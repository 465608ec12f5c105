//! The limits on the size of a query. DataFusion recurses over chains of operators and of joins.

use crate::Result;
use crate::dialect::sql::{Cursor, Kind};

const MAX_OPERATORS: usize = 2000;
const MAX_RELATIONS: usize = 100;
/// Enough for a query within the limits, in a build without optimization too. Only the pages in use are resident.
const STACK_BYTES: usize = 256 << 20;
/// Each is taken as one token, so that an operator counts once and no word of it starts a list of relations.
const PHRASES: &[&str] = &["| |", ": :", "DISTINCT FROM", "WITH TIME", "WITH LOCAL"];
const OPERATOR_WORDS: &[&str] = &[
    "AND", "OR", "XOR", "NOT", "IS", "ISNULL", "NOTNULL", "IN", "BETWEEN", "LIKE", "ILIKE", "RLIKE",
    "REGEXP", "SIMILAR", "AT", "COLLATE", "DIV", "MOD", "OPERATOR", "OVERLAPS", "MEMBER",
];

/// The counts inside one pair of brackets, or one `CASE`.
#[derive(Clone, Copy, Default)]
struct Level {
    /// The operators of the current list item, with those around the parentheses.
    operators: usize,
    outer_operators: usize,
    /// The most that `operators` has been.
    peak_operators: usize,
    set_operators: usize,
    relations: usize,
    /// A comma adds a relation, as it does after `FROM` and `WITH`.
    lists_relations: bool,
}

/// Returns an error that names the limit, if `query` is past one.
pub fn check_size(mut query: Cursor) -> Result<()> {
    let (mut level, mut outer_levels) = (Level::default(), Vec::new());
    while !query.is_done() {
        let (at, kind) = (query, query.kind());
        let token = query.eat_any(PHRASES).unwrap_or_else(|| query.advance());
        let is_any = |words: &[&str]| words.iter().any(|word| token.eq_ignore_ascii_case(word));
        match token {
            _ if is_any(&["(", "[", "CASE"]) => {
                level.operators += usize::from(token == "[");
                outer_levels.push(level);
                level = Level {
                    operators: level.operators,
                    outer_operators: level.operators,
                    ..Level::default()
                };
            }
            _ if is_any(&[")", "]", "END"]) => {
                let operators = level.peak_operators.max(level.operators);
                level = Level { operators, ..outer_levels.pop().unwrap_or(level) };
            }
            _ if is_any(&[",", "WHEN"]) => {
                level.operators = level.outer_operators;
                level.relations += usize::from(level.lists_relations);
            }
            "." | "$" => {}
            _ if is_any(&["UNION", "EXCEPT", "INTERSECT", "MINUS"]) => {
                level.set_operators += 1;
                (level.operators, level.relations) = (level.outer_operators, 0);
            }
            _ if is_any(&["JOIN"]) => level.relations += 1,
            _ if is_any(&["FROM", "WITH"]) => level.lists_relations = true,
            _ if is_any(&["SELECT", "VALUES", "WHERE", "GROUP", "ORDER"]) => level.lists_relations = false,
            _ => level.operators += usize::from(kind == Some(Kind::Symbol) || is_any(OPERATOR_WORDS)),
        }
        level.peak_operators = level.peak_operators.max(level.operators);
        if level.operators.max(level.set_operators) > MAX_OPERATORS {
            return Err(at.error(format!(
                "loadgate cannot run an expression of over {MAX_OPERATORS} operators, the limit"
            )));
        }
        if level.relations >= MAX_RELATIONS {
            return Err(at.error(format!(
                "loadgate cannot run a query that joins over {MAX_RELATIONS} tables, the limit"
            )));
        }
    }
    Ok(())
}

/// Runs `work`, which plans, runs or drops queries, on a stack that is large enough for them.
pub fn with_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, work)
}
