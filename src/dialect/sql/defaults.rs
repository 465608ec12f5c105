//! What fills a column that no field does.

use super::{ColumnDef, Cursor, Effect, Kind as Token, as_text};
use crate::dialect::time_pattern;
use crate::engine::plan::Fill;
use crate::value::Kind;
use crate::value::decimal::Excess;
use crate::value::temporal::Zone;

const NOW: &[&str] = &[
    "CURRENT_TIMESTAMP",
    "CURRENT_DATE",
    "CURRENT_TIME",
    "LOCALTIMESTAMP",
    "LOCALTIME",
    "GETDATE",
    "NOW",
    "SYSTIMESTAMP",
    "'now'",
];

impl ColumnDef<'_> {
    /// `zone` is the session's.
    pub fn fill(&self, kind: &Kind, zone: &Zone) -> Fill {
        if let Some(numbering) = self.argument_of(Effect::Identity).or(self.argument_of(Effect::Sequence)) {
            return sequence(numbering);
        }
        let Some(expression) = self.argument_of(Effect::Default) else {
            return if self.has(Effect::Computed) {
                Fill::Unknown("its expression".into())
            } else {
                Fill::Null
            };
        };
        match constant(expression, zone) {
            Some(Some(text)) => literal(text, kind),
            Some(None) => Fill::Null,
            None => Fill::Unknown(format!("DEFAULT {}", expression.rest())),
        }
    }
}

pub fn now(kind: &Kind, zone: &Zone) -> Fill {
    literal(zone.now(), kind)
}

/// The file's formats do not apply to a literal.
fn literal(text: String, kind: &Kind) -> Fill {
    let mut kind = kind.clone();
    match &mut kind {
        Kind::Temporal(temporal) => temporal.patterns = time_pattern::iso(),
        Kind::Decimal(decimal) => decimal.excess = Excess::Round,
        _ => {}
    }
    Fill::Literal(text, kind)
}

/// `(start, step)`, or the same in words. As a catalog prints it, a string holds the two.
pub(super) fn sequence(mut cursor: Cursor) -> Fill {
    let mut numbers = [1, 1];
    if let Ok(Some(group)) = cursor.optional_group() {
        let text = group.rest().replace(' ', "");
        let listed = text.split('\'').nth(1).unwrap_or(&text).split(',');
        numbers.iter_mut().zip(listed).for_each(|(number, text)| *number = text.parse().unwrap_or(*number));
    }
    while let Some(words) = cursor.eat_any(&["START WITH", "START", "INCREMENT BY", "INCREMENT"]) {
        cursor.eat("=");
        let sign = if cursor.eat("-") { -1 } else { 1 };
        numbers[usize::from(words.starts_with('I'))] = sign * cursor.advance().parse().unwrap_or(1);
    }
    Fill::Sequence { start: numbers[0], step: numbers[1] }
}

/// A literal, NULL or the time now, within any parentheses and casts.
fn constant(mut cursor: Cursor, zone: &Zone) -> Option<Option<String>> {
    while cursor
        .eat_any(&[
            "(",
            "CAST (",
            "TO_DATE (",
            "TO_TIMESTAMP_NTZ (",
            "PARSE_JSON (",
            "DATE",
            "TIMESTAMP",
            "+",
        ])
        .is_some()
    {}
    let value = if cursor.eat_any(NOW).is_some() || cursor.is_at("SYSDATE") {
        let zone = if cursor.eat("SYSDATE") { &Zone::UTC } else { zone };
        cursor.optional_group().ok()?;
        Some(zone.now())
    } else if cursor.kind() == Some(Token::String) {
        Some(as_text(cursor.string().ok()?))
    } else if let Some(word) = cursor.eat_any(&["TRUE", "FALSE", "NULL"]) {
        (word != "NULL").then(|| word.to_lowercase())
    } else {
        let start = cursor;
        cursor.eat("-");
        cursor.eat(".");
        cursor.take(Token::Number, "").ok()?;
        Some(start.text_until(cursor).replace(' ', ""))
    };
    loop {
        if cursor.eat_any(&[": :", "AS"]).is_some() {
            while cursor.kind() == Some(Token::Word) || cursor.is_at("(") {
                cursor.skip().ok()?;
            }
        } else if !cursor.eat(")") {
            return cursor.is_done().then_some(value);
        }
    }
}
