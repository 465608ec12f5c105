//! Small pieces of wording.

use indicatif::HumanCount;

const LONGEST_VALUE: usize = 40;

/// Something to know, and perhaps something to do.
#[derive(Clone, Debug)]
pub struct Tip {
    /// It repeats nothing from the file, so that it can stand in a masked report.
    pub reason: String,
    pub fix: String,
    /// What stands for both, where there are several tips in one.
    pub whole_text: Option<String>,
}

impl Tip {
    pub fn new(reason: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { reason: reason.into(), fix: fix.into(), whole_text: None }
    }

    pub fn text(&self) -> String {
        self.whole_text.clone().unwrap_or_else(|| format!("{} {}", self.reason, self.fix).trim_end().into())
    }
}

/// Such as "1 row" and "1,200 rows".
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// A value from a file, cut short, in quotes.
pub fn shown(value: impl AsRef<[u8]>) -> String {
    let text = String::from_utf8_lossy(value.as_ref());
    let start: String = text.chars().take(LONGEST_VALUE).collect();
    format!("'{start}{}'", if start.len() < text.len() { "…" } else { "" })
}

/// Such as "a, b and c", or "a, b, c and 4 more".
pub fn listed(items: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    if items.len() > most + 1 {
        let more = items.split_off(most).len();
        items.push(format!("{more} more"));
    }
    match &items[..] {
        [earlier @ .., last] if !earlier.is_empty() => format!("{} and {last}", earlier.join(", ")),
        _ => items.concat(),
    }
}

/// A name without its case and punctuation.
pub fn plain(name: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(name.as_ref())
        .chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// A sentence as the second half of another.
pub fn after(lead: &str, sentence: &str) -> String {
    let (first, rest) = sentence.split_at(sentence.chars().next().map_or(0, char::len_utf8));
    format!("{lead}, {}{rest}", first.to_lowercase())
}
