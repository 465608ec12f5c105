//! Text of limited length.

use super::ValueError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Text {
    pub max_len: usize,
    pub measure: Measure,
    /// Cut a longer value instead of refusing it.
    pub truncate: bool,
    pub trailing_spaces: TrailingSpaces,
}

/// What a length counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Characters,
    Bytes,
    /// Bytes, each of which must be ASCII.
    Ascii,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrailingSpaces {
    Counted,
    /// Those that do not fit are dropped.
    Forgiven,
    Dropped,
}

impl Text {
    pub fn characters(max_len: usize, truncate: bool) -> Self {
        Self { max_len, measure: Measure::Characters, truncate, trailing_spaces: TrailingSpaces::Counted }
    }

    #[inline]
    pub fn check(&self, utf8: &[u8]) -> Result<(), ValueError> {
        let fits = self.truncate || utf8.len() <= self.max_len || self.len(utf8) <= self.max_len;
        if fits { Ok(()) } else { Err(ValueError::TooLong) }
    }

    /// What a column keeps of a value that loads.
    pub fn stored<'a>(&self, utf8: &'a [u8]) -> &'a [u8] {
        let utf8 = if self.trailing_spaces == TrailingSpaces::Dropped {
            without_trailing_spaces(utf8)
        } else {
            utf8
        };
        if utf8.len() <= self.max_len {
            return utf8;
        }
        let starts = (0..utf8.len()).filter(|&at| utf8[at] & 0xC0 != 0x80);
        let cut = match self.measure {
            Measure::Characters => starts.into_iter().nth(self.max_len),
            _ => starts.take_while(|&at| at <= self.max_len).last(),
        };
        &utf8[..cut.unwrap_or(utf8.len())]
    }

    /// The least length of a column that takes it whole.
    pub fn len(&self, utf8: &[u8]) -> usize {
        let utf8 = if self.trailing_spaces == TrailingSpaces::Counted {
            utf8
        } else {
            without_trailing_spaces(utf8)
        };
        if self.measure == Measure::Characters { count_chars(utf8) } else { utf8.len() }
    }
}

fn without_trailing_spaces(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}

fn count_chars(utf8: &[u8]) -> usize {
    let is_continuation = |byte: u8| byte & 0xC0 == 0x80;
    utf8.iter().filter(|&&byte| !is_continuation(byte)).count()
}

/// The text with `replacement(byte)` for each byte that is not UTF-8.
pub fn map_invalid<R: AsRef<str>>(bytes: &[u8], replacement: impl Fn(u8) -> R) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|&byte| text.push_str(replacement(byte).as_ref()));
    }
    text
}

/// The text with one U+FFFD for each byte that is not UTF-8.
pub fn replace_invalid(bytes: &[u8]) -> String {
    map_invalid(bytes, |_| "\u{FFFD}")
}

/// Returns whether a terminal would obey `character` or hide it: a control, or an invisible or reordering mark.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{AD}' | '\u{61C}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}'
        )
}
