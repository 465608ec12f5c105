//! Text from files and SQL, made safe and short enough for a terminal.

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use crate::advice::counted;
use crate::value::text::is_unprintable;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const HELPFUL: Style = AnsiColor::Cyan.on_default();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

/// Escapes what a terminal would obey, or would not show: controls, invisible and reordering
/// marks, and spaces that are not the usual one.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' | '\n' | '\r' => shown.extend(character.escape_default()),
            _ if character.is_ascii_control() => shown += &format!("\\x{:02x}", u32::from(character)),
            _ if is_unprintable(character) || character.is_whitespace() && character != ' ' => {
                shown.extend(character.escape_unicode())
            }
            _ => shown.push(character),
        }
    }
    shown
}

/// As many characters as fit `width` columns.
fn fitting(characters: impl Iterator<Item = char>, width: usize) -> impl Iterator<Item = char> {
    // A mark with no width counts as one column, so that no run of them is endless.
    let mut used = 0;
    characters.take_while(move |character| {
        used += character.width().unwrap_or(1).max(1);
        used <= width
    })
}

/// The start of the text, printable, in `width` columns.
pub fn head(text: &str, width: usize) -> String {
    let text = printable(text);
    if fitting(text.chars(), width).eq(text.chars()) {
        text
    } else {
        fitting(text.chars(), width.saturating_sub(1)).chain(['…']).collect()
    }
}

/// The end of the text, printable, in `width` columns.
pub fn tail(text: &str, width: usize) -> String {
    let reversed = |text: &str| text.chars().rev().collect::<String>();
    let text = printable(text);
    if text.width() <= width { text } else { reversed(&head(&reversed(&text), width)) }
}

/// Both ends of the text, printable, in `width` columns.
pub fn ends(text: &str, width: usize) -> String {
    let whole = head(text, width);
    if whole == printable(text) {
        whole
    } else {
        head(text, width * 2 / 3) + tail(text, width / 3).trim_start_matches('…')
    }
}

/// Sentences, printable and indented. Lines break only between them, so that SQL stays in one piece.
pub fn paragraph(text: &str, indent: &str, width: usize) -> String {
    const LONGEST: usize = 4000;
    let (text, mut lines) = (ends(&text.replace('\n', " "), LONGEST), Vec::<String>::new());
    let ends_sentence = |&at: &usize| {
        text[..at].ends_with(['.', ';'])
            && text[at + 1..].starts_with(|c: char| c.is_uppercase() || c.is_ascii_digit())
    };
    let mut start = 0;
    for end in text.match_indices(' ').map(|(at, _)| at).filter(ends_sentence).chain([text.len()]) {
        let sentence = text[std::mem::replace(&mut start, end)..end].trim_start();
        match lines.last_mut() {
            Some(line) if line.width() + sentence.width() < width => *line += &format!(" {sentence}"),
            _ => lines.push(format!("{indent}{sentence}")),
        }
    }
    lines.join("\n")
}
