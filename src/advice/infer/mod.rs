//! A table for files that have none: the narrowest kind of type that changes no value.

mod profile;
mod route;
mod table;

use std::collections::HashSet;

use crate::engine::rows::ERROR_COLUMNS;
pub use route::{Profiler, Profiles};
pub use table::Design;

const LONGEST_NAME: usize = 60;

/// Distinct names of letters, digits and underscores, from a header's.
pub fn column_names(header: &[Vec<u8>], width: usize) -> Vec<String> {
    let mut taken: HashSet<_> = ERROR_COLUMNS.map(String::from).into();
    let name = |position: usize| {
        let base = header
            .get(position)
            .and_then(|name| identifier(&String::from_utf8_lossy(name)))
            .unwrap_or(format!("column_{}", position + 1));
        let numbered = (position + 1..).map(|number| format!("{base}_{number}"));
        [base.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| taken.insert(name.to_uppercase().to_lowercase()))
            .unwrap_or_default()
    };
    (0..width).map(name).collect()
}

pub fn identifier(text: &str) -> Option<String> {
    let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("_");
    let name: String = name.char_indices().take_while(|&(at, _)| at < LONGEST_NAME).map(|(_, c)| c).collect();
    Some(name.trim_end_matches('_').to_owned()).filter(|name| !name.is_empty())
}
