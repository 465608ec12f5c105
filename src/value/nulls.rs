//! Which fields are NULL.

use crate::scan::syntax::is_blank;

/// Which fields with no text are NULL. Each takes in those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Empty {
    #[default]
    Never,
    /// An empty field without quotes.
    Bare,
    /// One with quotes too.
    Any,
    /// And one of nothing but blanks.
    Blank,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Nulls {
    /// What means NULL, quoted or not.
    pub words: Vec<Vec<u8>>,
    /// What means NULL only without quotes.
    pub bare_words: Vec<Vec<u8>>,
    pub empty: Empty,
    /// The words are looked for again once a field's escapes are resolved.
    pub after_escapes: bool,
}

impl Nulls {
    /// Whether a field is NULL by its content as it stands in the file.
    #[inline]
    pub fn include(&self, content: &[u8], quoted: bool) -> bool {
        let is_empty = match self.empty {
            Empty::Never => false,
            Empty::Bare => content.is_empty() && !quoted,
            Empty::Any => content.is_empty(),
            Empty::Blank => content.iter().all(|&byte| is_blank(byte)),
        };
        is_empty || self.has_word(content) || !quoted && self.bare_words.iter().any(|word| word == content)
    }

    #[inline]
    pub fn has_word(&self, value: &[u8]) -> bool {
        self.words.iter().any(|word| word == value)
    }
}
