//! Lists of `NAME = value`, and Snowflake's errors about them.

use std::fmt;

use crate::dialect::sql::{Cursor, Kind, as_text};
use crate::error::SqlPlace;
use crate::{Error, Result};

/// Parentheses in a value may nest this deep.
const MOST_DEPTH: usize = 4;

#[derive(Clone)]
enum Value {
    /// A word, a name, a number or a string.
    Text(String),
    List(Vec<String>),
    Settings(Settings),
}

#[derive(Clone)]
pub struct Setting {
    pub name: String,
    value: Value,
    /// The value as it was typed.
    pub typed: String,
    place: SqlPlace,
}

#[derive(Clone, Default)]
pub struct Settings(Vec<Setting>);

impl Settings {
    /// Reads all that is left. Commas between settings are optional.
    pub fn read(cursor: Cursor) -> Result<Self> {
        Self::read_at_depth(cursor, 0)
    }

    fn read_at_depth(mut cursor: Cursor, depth: usize) -> Result<Self> {
        let mut settings = Self::default();

        while !cursor.is_done() {
            if cursor.eat("WITH TAG") || cursor.is_at("TAG (") && cursor.eat("TAG") {
                cursor.group()?;
                continue;
            }
            let setting = Setting::read_at_depth(&mut cursor, depth)?;
            if settings.get(&setting.name).is_some() {
                return Err(setting.conflict());
            }
            settings.0.push(setting);
            cursor.eat(",");
        }
        Ok(settings)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Setting> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Setting> {
        self.0.iter().find(|setting| setting.name == name)
    }

    pub fn take(&mut self, name: &str) -> Option<Setting> {
        Some(self.0.remove(self.0.iter().position(|setting| setting.name == name)?))
    }

    /// Takes out those for which `wanted` holds.
    pub fn take_all(&mut self, wanted: impl Fn(&str) -> bool) -> Self {
        Self(self.0.extract_if(.., |setting| wanted(&setting.name)).collect())
    }

    /// Adds `others`, each in place of one with the same name.
    pub fn override_with(&mut self, others: Self) {
        for setting in others.0 {
            match self.0.iter_mut().find(|old| old.name == setting.name) {
                Some(old) => *old = setting,
                None => self.0.push(setting),
            }
        }
    }
}

impl Setting {
    pub fn read(cursor: &mut Cursor) -> Result<Self> {
        Self::read_at_depth(cursor, 0)
    }

    fn read_at_depth(cursor: &mut Cursor, depth: usize) -> Result<Self> {
        let place = cursor.place();
        let name = if cursor.kind() == Some(Kind::QuotedName) {
            cursor.advance().into()
        } else {
            cursor.take(Kind::Word, "an option's name")?.to_uppercase()
        };
        cursor.expect("=")?;
        // The options of a stage in a query are written with an arrow.
        cursor.eat(">");
        let start = *cursor;
        let value = match cursor.optional_group()? {
            None => Value::Text(read_text(cursor)?),
            Some(_) if depth == MOST_DEPTH => {
                return Err(start.error("syntax error: options nest too deeply"));
            }
            Some(inside) if inside.is_done() => Value::List(Vec::new()),
            Some(inside) if is_assignment(inside) => {
                Value::Settings(Settings::read_at_depth(inside, depth + 1)?)
            }
            Some(inside) => Value::List(inside.list(read_text)?),
        };
        Ok(Self { name, value, typed: start.text_until(*cursor), place })
    }

    pub fn text(&self) -> Result<&str> {
        if let Value::Text(text) = &self.value { Ok(text) } else { Err(self.invalid()) }
    }

    /// In upper case, whether it was quoted or not.
    pub fn keyword(&self) -> Result<String> {
        self.text().map(str::to_uppercase)
    }

    /// The meaning of the keyword that the value is.
    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let keyword = self.keyword()?;
        choices
            .iter()
            .find(|(name, _)| *name == keyword)
            .map(|&(_, meaning)| meaning)
            .ok_or_else(|| self.invalid())
    }

    pub fn flag(&self) -> Result<bool> {
        self.choice(&[("TRUE", true), ("FALSE", false)])
    }

    pub fn count(&self) -> Result<u64> {
        self.text()?.parse().map_err(|_| self.invalid())
    }

    /// A list, or one value without parentheses.
    pub fn list(&self) -> Result<&[String]> {
        match &self.value {
            Value::Text(text) => Ok(std::slice::from_ref(text)),
            Value::List(list) => Ok(list),
            Value::Settings(_) => Err(self.invalid()),
        }
    }

    pub fn settings(&self) -> Result<Settings> {
        match &self.value {
            Value::Settings(settings) => Ok(settings.clone()),
            Value::List(list) if list.is_empty() => Ok(Settings::default()),
            _ => Err(self.invalid()),
        }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::Sql { message: message.into(), place: Some(self.place.clone()) }
    }

    pub fn invalid(&self) -> Error {
        // Settings inside a value could be credentials in the wrong place.
        let typed = if matches!(self.value, Value::Settings(_)) { "(...)" } else { &self.typed };
        self.error(format!(
            "001008 (22023): SQL compilation error:\ninvalid value [{typed}] for parameter '{}'",
            self.name
        ))
    }

    pub fn unknown(&self) -> Error {
        self.error(format!("001006 (22023): SQL compilation error:\ninvalid parameter '{}'", self.name))
    }

    pub fn conflict(&self) -> Error {
        self.error(format!("SQL compilation error:\nconflicting values for copy option '{}'", self.name))
    }

    /// For what Snowflake accepts, and loadgate does not implement.
    pub fn unsupported(&self) -> Error {
        let value =
            if matches!(self.value, Value::Text(_)) { format!(" = {}", self.typed) } else { String::new() };
        self.error(format!("loadgate cannot rehearse {}{value}", self.name))
    }
}

impl From<Setting> for Settings {
    fn from(setting: Setting) -> Self {
        Self(vec![setting])
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.name, self.typed)
    }
}

fn is_assignment(mut cursor: Cursor) -> bool {
    cursor.advance();
    cursor.is_at("=")
}

fn read_text(cursor: &mut Cursor) -> Result<String> {
    let start = *cursor;
    if cursor.kind() == Some(Kind::String) {
        return cursor.string().map(as_text);
    }
    cursor.eat("-");
    loop {
        if matches!(cursor.kind(), None | Some(Kind::Symbol | Kind::String)) {
            return Err(cursor.unexpected("a value"));
        }
        cursor.advance();
        if !cursor.eat(". .") && !cursor.eat(".") {
            break;
        }
    }
    cursor.eat("%");
    Ok(start.text_until(*cursor))
}
