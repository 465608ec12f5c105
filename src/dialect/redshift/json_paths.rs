//! What follows `JSON`: a keyword, or a file with a path for each column.

use serde_json::Value;

use super::clauses::Clause;
use crate::Result;
use crate::dialect::location::{Location, Map};
use crate::dialect::manifest::read_instructions;
use crate::engine::plan::{Column, Mapping};
use crate::scan::json::paths::Step;
use crate::value::Kind;

pub const AUTO: Mapping = Mapping::Keys { case_sensitive: true, all_required: false };

/// The inner error is a paths file's name and its fault, which fail the load.
pub fn mapping(
    json: &Clause,
    targets: &[usize],
    columns: &[Column],
    maps: &[Map],
) -> Result<Result<Mapping, (String, String)>> {
    Ok(Ok(match &*json.text().to_lowercase() {
        "" | "auto" => AUTO,
        "auto ignorecase" => Mapping::Keys { case_sensitive: false, all_required: false },
        "noshred" if matches!(targets, &[only] if matches!(columns[only].rule.kind, Kind::Document(_))) => {
            Mapping::Whole
        }
        "noshred" => return Err(json.error("JSON 'noshred' needs exactly one column, of type SUPER")),
        _ => {
            let location = Location::plain(json.text());
            let file = read_instructions(&location.path(maps)?)?;
            return Ok(read(&file, targets.len()).map_err(|reason| (location.name.in_results, reason)));
        }
    }))
}

fn read(file: &[u8], columns: usize) -> Result<Mapping, String> {
    let invalid = |detail: &str| format!("Invalid JSONPath format: {detail}");
    let Ok(Value::Object(object)) = serde_json::from_slice(file) else {
        return Err(invalid("The file is not one JSON object."));
    };
    let Some(paths) = object.get("jsonpaths") else { return Ok(AUTO) };
    let paths = paths
        .as_array()
        .filter(|_| object.len() == 1)
        .ok_or_else(|| invalid("The object must hold one array, jsonpaths."))?;
    if paths.len() != columns {
        return Err(format!(
            "Number of jsonpaths and the number of columns should match. JSONPath size: {}, Number of columns in table or column list: {columns}",
            paths.len()
        ));
    }
    let path = |path: &Value| {
        path.as_str().and_then(steps).ok_or_else(|| invalid(&format!("{path} is not a supported path.")))
    };
    paths.iter().map(path).collect::<Result<_, _>>().map(Mapping::Paths)
}

/// `$.a.b[0]` or `$['a']['b'][0]`, not mixed.
fn steps(path: &str) -> Option<Vec<Step>> {
    let (mut rest, mut steps) = (path.trim().strip_prefix('$')?, Vec::new());
    let (mut has_dots, mut has_quotes) = (false, false);
    while !rest.is_empty() {
        let text;
        if let Some(after) = rest.strip_prefix('.') {
            (text, rest) = after.split_at(after.find(['.', '[']).unwrap_or(after.len()));
            steps.push(Step::Key((!text.is_empty() && text != "*").then_some(text)?.into()));
            has_dots = true;
        } else if let Some((open, close)) =
            [("['", "']"), ("[\"", "\"]")].into_iter().find(|(open, _)| rest.starts_with(open))
        {
            (text, rest) = rest[open.len()..].split_once(close)?;
            steps.push(Step::Key(text.into()));
            has_quotes = true;
        } else {
            (text, rest) = rest.strip_prefix('[')?.split_once(']')?;
            steps.push(Step::Element(text.trim().parse().ok()?));
        }
    }
    (!(has_dots && has_quotes)).then_some(steps)
}
