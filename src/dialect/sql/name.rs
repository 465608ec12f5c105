//! Identifiers and qualified names.

use std::fmt;

use super::{Cursor, Kind};
use crate::Result;

/// What becomes of the letters of an identifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    /// Upper case, unless it is quoted.
    Upper,
    /// Lower case, even if it is quoted.
    Lower,
}

impl Cursor<'_> {
    pub fn identifier(&mut self, case: Case) -> Result<String> {
        let is_quoted = self.kind() == Some(Kind::QuotedName);
        let name = if is_quoted {
            let text = self.advance();
            let quote = &text[..1];
            text[1..text.len() - 1].replace(&quote.repeat(2), quote)
        } else {
            self.take(Kind::Word, "a name")?.into()
        };
        Ok(match case {
            Case::Upper if !is_quoted => name.to_uppercase(),
            Case::Upper => name,
            Case::Lower => name.to_lowercase(),
        })
    }

    /// `[[database.]schema.]name`, or `database..name`.
    pub fn name(&mut self, case: Case) -> Result<Name> {
        let mut name = Name { database: None, schema: None, object: self.identifier(case)? };
        while name.database.is_none() && self.eat(".") {
            (name.database, name.schema) = match self.eat(".") {
                true => (Some(name.object), None),
                false => (name.schema, Some(name.object)),
            };
            name.object = self.identifier(case)?;
        }
        Ok(name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub database: Option<String>,
    pub schema: Option<String>,
    pub object: String,
}

impl Name {
    /// Whether both could name one thing: they agree in every part that both have.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let agree = |a: &Option<String>, b: &Option<String>| a.is_none() || b.is_none() || a == b;
        self.object == other.object
            && agree(&self.schema, &other.schema)
            && agree(&self.database, &other.database)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        [&self.database, &self.schema].into_iter().flatten().try_for_each(|part| write!(f, "{part}."))?;
        f.write_str(&self.object)
    }
}
