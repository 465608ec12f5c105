//! What follows an external table's columns: `INFILE{...}`, `FIELDS`, `LINES` and `IGNORE`.

use std::collections::BTreeMap;

use crate::dialect::location::Location;
use crate::dialect::sql::{Cursor, Kind, as_text, quote_literal};
use crate::error::SqlPlace;
use crate::{Error, Result};

const FORMAT_KEYS: [&str; 4] = ["format", "jsondata", "compression", "comment"];
const PATH_KEYS: [&str; 2] = ["bucket", "filepath"];
/// They only give access to the files, so their values are not kept.
const ACCESS_KEYS: [&str; 7] =
    ["endpoint", "region", "access_key_id", "secret_access_key", "provider", "role_arn", "external_id"];
const FIELDS: [&str; 3] = ["TERMINATED BY", "ENCLOSED BY", "ESCAPED BY"];
const LINES: [&str; 2] = ["STARTING BY", "TERMINATED BY"];

pub struct Setting {
    pub text: String,
    place: SqlPlace,
}

impl Setting {
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::Sql { message: message.into(), place: Some(self.place.clone()) }
    }
}

#[derive(Default)]
pub struct Options {
    /// By key, or by words such as `FIELDS TERMINATED BY`.
    settings: BTreeMap<String, Setting>,
    pub ignored: u64,
}

impl Options {
    /// Reads all that is left. Each option replaces an earlier one.
    pub fn read(&mut self, mut cursor: Cursor) -> Result<()> {
        // A clause's words may come without it, as they do in `--with`.
        let (mut clause, mut words) = ("FIELDS", &FIELDS[..]);
        while !cursor.is_done() {
            if cursor.eat_any(&["INFILE {", "URL S3OPTION {", "{"]).is_some() {
                while !cursor.eat("}") {
                    self.read_pair(&mut cursor)?;
                }
            } else if cursor.eat("INFILE") {
                self.set("filepath", &mut cursor)?;
            } else if cursor.kind() == Some(Kind::String) {
                self.read_pair(&mut cursor)?;
            } else if let Some(name) = cursor.eat_any(&["FIELDS", "COLUMNS", "LINES"]) {
                (clause, words) = if name == "LINES" { (name, &LINES[..]) } else { ("FIELDS", &FIELDS[..]) };
            } else if let Some(word) =
                cursor.eat_any(words).or_else(|| cursor.eat("OPTIONALLY ENCLOSED BY").then_some(FIELDS[1]))
            {
                self.set(&format!("{clause} {word}"), &mut cursor)?;
            } else if cursor.eat("IGNORE") {
                self.ignored = cursor.integer()?;
                cursor.eat_any(&["LINES", "ROWS"]).ok_or_else(|| cursor.unexpected("LINES"))?;
            } else {
                return Err(cursor.unexpected("INFILE, FIELDS, LINES or IGNORE"));
            }
        }
        Ok(())
    }

    fn read_pair(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (at, key) = (*cursor, as_text(cursor.string()?).to_lowercase());
        cursor.expect("=")?;
        if ACCESS_KEYS.contains(&&*key) {
            cursor.string().map_err(|_| at.error(format!("syntax error: expected a string for {key}")))?;
        } else if FORMAT_KEYS.iter().chain(&PATH_KEYS).any(|known| *known == key) {
            self.set(&key, cursor)?;
        } else {
            return Err(at.error(format!("invalid configuration: the keyword '{key}' is not support")));
        }
        cursor.eat(",");
        Ok(())
    }

    fn set(&mut self, name: &str, cursor: &mut Cursor) -> Result<()> {
        let place = cursor.place();
        self.settings.insert(name.into(), Setting { text: as_text(cursor.string()?), place });
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Setting> {
        self.settings.get(name)
    }

    /// Its text, unless that is empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name).map(|setting| &*setting.text).filter(|text| !text.is_empty())
    }

    pub fn require_path(&self, at: Cursor) -> Result<()> {
        self.text("filepath")
            .map(drop)
            .ok_or_else(|| at.error("invalid configuration: the filepath must be specified"))
    }

    pub fn location(&self) -> Option<Location> {
        let path = self.text("filepath")?;
        Some(Location::plain(
            &self
                .text("bucket")
                .map_or(path.into(), |bucket| format!("s3://{bucket}/{}", path.trim_start_matches('/'))),
        ))
    }

    /// The format as it would follow the columns. The path is left to the user.
    pub fn format_clause(&self) -> String {
        let literal = |name: &str| self.get(name).map(|setting| quote_literal(&setting.text));
        let pairs: String =
            FORMAT_KEYS.iter().filter_map(|key| Some(format!(", '{key}'={}", literal(key)?))).collect();
        let path = self.location().map_or("...".into(), |location| location.name.in_results);
        let mut clause = format!("INFILE{{'filepath'={}{pairs}}}", quote_literal(&path));
        for (name, words) in [("FIELDS", &FIELDS[..]), ("LINES", &LINES)] {
            let stated: String = words
                .iter()
                .filter_map(|word| Some(format!(" {word} {}", literal(&format!("{name} {word}"))?)))
                .collect();
            clause.extend((!stated.is_empty()).then(|| format!(" {name}{stated}")));
        }
        clause.extend((self.ignored > 0).then(|| format!(" IGNORE {} LINES", self.ignored)));
        clause
    }
}
