//! Date and time formats as patterns.
//!
//! One notation serves every dialect's built-in formats. Square brackets mark a part that may be
//! missing, and a number's name in lower case needs all its digits. A format that a user states is
//! translated by the dialect's table of names.

use crate::value::temporal::{Element, OffsetMinutes, Pattern, Unit};

/// The first of the hundred years that two digits stand for, unless a session says otherwise.
pub const USUAL_CENTURY_START: u16 = 1970;

/// A dialect's names, each with its meaning in the notation. Where one starts another, the longer
/// comes first.
pub type Vocabulary = [(&'static [&'static str], &'static str)];

pub fn built_in(notation: &str) -> Pattern {
    compile(&mut &*notation, USUAL_CENTURY_START)
}

/// For values that loadgate itself has written out, and literals in SQL.
pub fn iso() -> std::sync::Arc<[Pattern]> {
    let time = "HH24:MI[:SS[.FF]][TZH:TZM][TZH]";
    [format!("YYYY-MM-DD[ {time}]"), format!("YYYY-MM-DDT{time}"), time.into()]
        .iter()
        .map(|notation| built_in(notation))
        .collect()
}

/// What is not one of the names, in any case, is literal, and so is text in double quotes.
pub fn stated(format: &str, vocabulary: &Vocabulary, century_start: u16) -> Pattern {
    let (mut pattern, mut text) = (Vec::new(), format.trim());
    while let Some(first) = text.chars().next() {
        let starts =
            |name: &&&str| text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
        if let Some((name, meaning)) =
            vocabulary.iter().find_map(|(names, meaning)| Some((names.iter().find(starts)?, meaning)))
        {
            pattern.extend(compile(&mut &**meaning, century_start));
            text = &text[name.len()..];
        } else if first == ' ' {
            pattern.push(Element::Space);
            text = text.trim_start_matches(' ');
        } else {
            let literal;
            (literal, text) = match text.split_at(first.len_utf8()) {
                ("\"", rest) => rest.split_once('"').unwrap_or((rest, "")),
                other => other,
            };
            pattern.extend(literal.bytes().map(Element::Literal));
        }
    }
    pattern
}

/// Reads the notation up to its end or a closing bracket.
fn compile(text: &mut &str, century_start: u16) -> Pattern {
    use Element::{Fraction, Full, Number, Offset};
    let short_year = Unit::ShortYear { century_start };
    let names = [
        ("YYYY", Number(Unit::Year)),
        ("yyyy", Full(Unit::Year)),
        ("YY", Number(short_year)),
        ("yy", Full(short_year)),
        ("MON", Element::MonthName),
        ("MM", Number(Unit::Month)),
        ("mm", Full(Unit::Month)),
        ("DY", Element::DayName),
        ("ddd", Full(Unit::DayOfYear)),
        ("DD", Number(Unit::Day)),
        ("dd", Full(Unit::Day)),
        ("HOURS", Number(Unit::Hours)),
        ("HH12", Number(Unit::Hour12)),
        ("HH24", Number(Unit::Hour)),
        ("hh", Full(Unit::Hour)),
        ("MI", Number(Unit::Minute)),
        ("mi", Full(Unit::Minute)),
        ("SS", Number(Unit::Second)),
        ("ss", Full(Unit::Second)),
        ("FF6", Fraction(6)),
        ("FF", Fraction(usize::MAX)),
        ("AM", Element::Meridiem),
        ("TZH:TZM", Offset(OffsetMinutes::AfterColon)),
        ("TZHTZM", Offset(OffsetMinutes::Packed)),
        ("TZH", Offset(OffsetMinutes::Absent)),
        ("ZONE", Element::ZoneName),
        ("EPOCH", Element::Epoch),
        ("SECONDS", Element::Count(0)),
        ("THOUSANDTHS", Element::Count(3)),
        ("JULIAN", Element::Julian),
        ("ERA", Element::Era),
        ("NEGATIVE", Element::Minus),
        (" ", Element::Space),
    ];
    let mut pattern = Vec::new();
    while let Some(&first) = text.as_bytes().first() {
        let named = names.iter().find(|(name, _)| name.as_bytes()[0] == first && text.starts_with(name));
        *text = &text[named.map_or(1, |(name, _)| name.len())..];
        pattern.push(match (named, first) {
            (Some((_, element)), _) => element.clone(),
            (None, b'[') => Element::Optional(compile(text, century_start)),
            (None, b']') => break,
            (None, literal) => Element::Literal(literal),
        });
    }
    pattern
}
