//! The parameters of a `COPY`: keywords in any order, some with a value.

use crate::dialect::sql::{Cursor, Kind, as_text, quote_literal};
use crate::error::SqlPlace;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    None,
    Text,
    OptionalText,
    Count,
    /// Perhaps `ON`, `OFF` or the like.
    Switch,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It says how files are read.
    Format,
    Load,
    /// It changes no result. Its value, which may be a secret, is not kept.
    PassedOver,
    Unsupported,
}

const PARAMETERS: &[(Role, Value, &[&str])] = &[
    (
        Role::Format,
        Value::None,
        &[
            "CSV",
            "PARQUET",
            "SERIALIZETOJSON",
            "GZIP",
            "BZIP2",
            "ZSTD",
            "ACCEPTANYDATE",
            "BLANKSASNULL",
            "EMPTYASNULL",
            "ESCAPE",
            "EXPLICIT_IDS",
            "FILLRECORD",
            "IGNOREBLANKLINES",
            "REMOVEQUOTES",
            "ROUNDEC",
            "TRIMBLANKS",
            "TRUNCATECOLUMNS",
        ],
    ),
    (
        Role::Format,
        Value::Text,
        &["DELIMITER", "QUOTE", "FIXEDWIDTH", "NULL", "DATEFORMAT", "TIMEFORMAT", "ENCODING"],
    ),
    (Role::Format, Value::OptionalText, &["JSON", "ACCEPTINVCHARS"]),
    (Role::Format, Value::Count, &["IGNOREHEADER"]),
    (Role::Load, Value::None, &["MANIFEST", "IGNOREALLERRORS", "NOLOAD"]),
    (Role::Load, Value::Count, &["MAXERROR"]),
    (Role::PassedOver, Value::None, &["WITH"]),
    (
        Role::PassedOver,
        Value::Text,
        &[
            "IAM_ROLE",
            "CREDENTIALS",
            "ACCESS_KEY_ID",
            "SECRET_ACCESS_KEY",
            "SESSION_TOKEN",
            "REGION",
            "MASTER_SYMMETRIC_KEY",
            "KMS_KEY_ID",
        ],
    ),
    (Role::PassedOver, Value::Count, &["COMPROWS"]),
    (Role::PassedOver, Value::Switch, &["COMPUPDATE", "STATUPDATE"]),
    (
        Role::Unsupported,
        Value::None,
        &["LZOP", "AVRO", "ORC", "SHAPEFILE", "ENCRYPTED", "SSH", "READRATIO", "JOB"],
    ),
];

/// In each of these, one given later replaces the others.
const ALTERNATIVES: &[&[&str]] = &[
    &["CSV", "JSON", "FIXEDWIDTH", "PARQUET"],
    &["GZIP", "BZIP2", "ZSTD"],
    &["MAXERROR", "IGNOREALLERRORS"],
];
const EXCLUSIONS: &[(&str, &[&str])] = &[
    ("CSV", &["FIXEDWIDTH", "REMOVEQUOTES", "ESCAPE", "JSON"]),
    (
        "JSON",
        &["DELIMITER", "ESCAPE", "FILLRECORD", "FIXEDWIDTH", "IGNOREBLANKLINES", "NULL", "REMOVEQUOTES"],
    ),
    ("FIXEDWIDTH", &["DELIMITER", "ESCAPE"]),
    (
        "PARQUET",
        &[
            "CSV",
            "JSON",
            "FIXEDWIDTH",
            "DELIMITER",
            "GZIP",
            "BZIP2",
            "ZSTD",
            "ENCODING",
            "ESCAPE",
            "REMOVEQUOTES",
            "IGNOREHEADER",
            "IGNOREBLANKLINES",
            "NULL",
            "EMPTYASNULL",
            "BLANKSASNULL",
            "TRIMBLANKS",
            "TRUNCATECOLUMNS",
            "ACCEPTANYDATE",
            "DATEFORMAT",
            "TIMEFORMAT",
            "ROUNDEC",
            "IGNOREALLERRORS",
        ],
    ),
    ("GZIP", &["BZIP2", "ZSTD"]),
    ("BZIP2", &["ZSTD"]),
    ("IGNOREALLERRORS", &["MAXERROR"]),
];

pub struct Clause {
    pub name: &'static str,
    pub value: Option<String>,
    kind: (Role, Value),
    place: SqlPlace,
}

#[derive(Default)]
pub struct Clauses(Vec<Clause>);

impl Clauses {
    /// Reads all that is left.
    pub fn read(mut cursor: Cursor) -> Result<Self> {
        let mut clauses = Self::default();
        while !cursor.is_done() {
            let clause = Clause::read(&mut cursor)?;
            match clause.kind.0 {
                Role::PassedOver => {}
                Role::Unsupported => return Err(clause.unsupported()),
                _ if clauses.has(clause.name) => {
                    return Err(clause.error(format!("conflicting or redundant options: {}", clause.name)));
                }
                _ => clauses.0.push(clause),
            }
        }
        Ok(clauses)
    }

    /// Adds `others`, each in place of its like, and says whether one is about the format.
    pub fn override_with(&mut self, others: Self) -> bool {
        let are_alike = |a: &str, b: &str| {
            a == b || ALTERNATIVES.iter().any(|names| names.contains(&a) && names.contains(&b))
        };
        // Another kind of format leaves behind what cannot go with it.
        let is_left_behind = |new: &str, old: &str| {
            ALTERNATIVES[0].contains(&new)
                && (old == "QUOTE" && new != "CSV"
                    || EXCLUSIONS.iter().any(|(name, excluded)| *name == new && excluded.contains(&old)))
        };
        self.0.retain(|old| {
            !others.0.iter().any(|new| are_alike(new.name, old.name) || is_left_behind(new.name, old.name))
        });
        let states_format = others.0.iter().any(|clause| clause.kind.0 == Role::Format);
        self.0.extend(others.0);
        states_format
    }

    pub fn remove(&mut self, names: &[&str]) {
        self.0.retain(|clause| !names.contains(&clause.name));
    }

    /// Refuses the combinations that Redshift does.
    pub fn check(&self) -> Result<()> {
        for (name, excluded) in EXCLUSIONS.iter().filter(|(name, _)| self.has(name)) {
            if let Some(other) = excluded.iter().find_map(|other| self.get(other)) {
                return Err(other.error(format!("{name} is not compatible with {}", other.name)));
            }
        }
        // Loaders such as dlt state the default of 0 in every COPY.
        if let Some(clause) =
            self.get("MAXERROR").filter(|clause| self.has("PARQUET") && clause.text() != "0")
        {
            return Err(clause.error("PARQUET is not compatible with MAXERROR"));
        }
        if let Some(clause) = self.get("FILLRECORD").filter(|_| self.has("PARQUET")) {
            return Err(clause.error("loadgate cannot rehearse FILLRECORD with PARQUET"));
        }
        let lone_quote = self.get("QUOTE").filter(|_| !self.has("CSV"));
        lone_quote.map_or(Ok(()), |quote| Err(quote.error("QUOTE can be used only with CSV")))
    }

    pub fn get(&self, name: &str) -> Option<&Clause> {
        self.0.iter().find(|clause| clause.name == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.value.as_deref()
    }

    /// 0 if it is not given.
    pub fn count(&self, name: &str, most: u64) -> Result<u64> {
        let Some(clause) = self.get(name) else { return Ok(0) };
        let count = clause.text().parse().ok().filter(|&count| count <= most);
        count.ok_or_else(|| clause.error(format!("{name} must be from 0 to {most}")))
    }

    pub fn limit_clause(&self) -> Option<String> {
        self.get("MAXERROR").or(self.get("IGNOREALLERRORS")).map(Clause::spelled)
    }

    /// The format as it would stand in a COPY.
    pub fn format_clause(&self) -> String {
        let mut clauses: Vec<_> = self.0.iter().filter(|clause| clause.kind.0 == Role::Format).collect();
        clauses.sort_by_key(|clause| !ALTERNATIVES[0].contains(&clause.name));
        let implied = (!ALTERNATIVES[0].iter().chain(&["DELIMITER"]).any(|name| self.has(name)))
            .then(|| "DELIMITER '|'".to_owned());
        implied.into_iter().chain(clauses.into_iter().map(Clause::spelled)).collect::<Vec<_>>().join(" ")
    }
}

impl Clause {
    fn read(cursor: &mut Cursor) -> Result<Self> {
        cursor.eat_any(&["FORMAT AS", "FORMAT"]);
        let place = cursor.place();
        let found =
            PARAMETERS.iter().find_map(|&(role, value, names)| Some((cursor.eat_any(names)?, (role, value))));
        // What stands there could be a credential that has lost its quotes.
        let (name, kind) = found.ok_or_else(|| match cursor.text() {
            word if word.len() < 20 && !word.contains(|c: char| c.is_ascii_digit()) => {
                cursor.unexpected("a COPY parameter")
            }
            _ => cursor.error("syntax error: expected a COPY parameter"),
        })?;
        if kind.1 != Value::None {
            cursor.eat("AS");
        }
        cursor.eat("E");
        let value = match kind.1 {
            Value::Switch => cursor.eat_any(&["ON", "OFF", "TRUE", "FALSE", "PRESET"]).and(None),
            Value::Count => Some(cursor.integer()?.to_string()),
            Value::Text | Value::OptionalText if cursor.kind() == Some(Kind::String) => {
                Some(as_text(cursor.string()?))
            }
            Value::Text if ["IAM_ROLE", "ENCODING"].contains(&name) && cursor.kind() == Some(Kind::Word) => {
                Some(cursor.advance().into())
            }
            Value::Text => return Err(cursor.error(format!("syntax error: expected a string after {name}"))),
            Value::None | Value::OptionalText => None,
        };
        Ok(Self { name, value, kind, place })
    }

    pub fn text(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }

    /// The value, if it is one ASCII character.
    pub fn byte(&self) -> Result<u8> {
        match self.text().as_bytes() {
            &[byte] if byte != b'\n' => Ok(byte),
            _ => Err(self.error(format!("{} must be a single ASCII character", self.name))),
        }
    }

    fn spelled(&self) -> String {
        match (self.name, &self.value) {
            (name, None) => name.into(),
            (name @ ("IGNOREHEADER" | "ENCODING" | "MAXERROR"), Some(value)) => format!("{name} {value}"),
            (name @ ("NULL" | "QUOTE"), Some(value)) => format!("{name} AS {}", quote_literal(value)),
            ("JSON", Some(url)) => {
                format!("JSON {}", quote_literal(&crate::cloud::redact_url(url)))
            }
            (name, Some(value)) => format!("{name} {}", quote_literal(value)),
        }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::Sql { message: message.into(), place: Some(self.place.clone()) }
    }

    pub fn unsupported(&self) -> Error {
        self.error(format!("loadgate cannot rehearse {}", self.name))
    }
}
