//! Detection of a `COPY` in the body of a procedure, a scripting block or dynamic SQL.

use std::sync::LazyLock;

use regex::Regex;

use super::{Lexed, Name};
use crate::Result;

/// Keywords of the statements that have a body of other statements.
const BLOCK_KEYWORDS: [&str; 9] =
    ["PROCEDURE", "EXECUTE", "TASK", "DECLARE", "BEGIN", "THEN", "ELSE", "DO", "LOOP"];

/// Captures the target of a `COPY`, which is empty or `IDENTIFIER` if it is computed, and an `@` for an unload.
static COPY_TARGET: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r#"(?i)\bCOPY\s+(?:INTO\s+)?([\w."]*)(@?)"#));

/// Returns an error if a body in `scripts` may load `table`. A verdict that ignored it would be for another load.
pub fn refuse_nested_copy(scripts: &[Lexed], table: &Name) -> Result<()> {
    for statement in scripts.iter().flat_map(Lexed::statements) {
        if BLOCK_KEYWORDS.iter().any(|keyword| statement.holds(keyword)) && may_load(&statement.rest(), table)
        {
            return Err(statement.error(format!(
                "the only COPY into {table} is inside this procedure or block. Give that COPY as a statement of its own, or run the script with `loadgate sql`"
            )));
        }
    }
    Ok(())
}

fn may_load(body: &str, table: &Name) -> bool {
    COPY_TARGET.iter().flat_map(|pattern| pattern.captures_iter(body)).any(|captures| {
        let (_, [target, unload_marker]) = captures.extract();
        let name = target.rsplit('.').next().unwrap_or_default().trim_matches('"');
        let is_computed = name.is_empty() || name.eq_ignore_ascii_case("IDENTIFIER");
        unload_marker.is_empty() && (is_computed || name.eq_ignore_ascii_case(&table.object))
    })
}
