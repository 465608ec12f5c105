//! Writing SQL: types, tables and the changes to them that advice proposes.

use super::sql::{quote_literal, quote_name};
use super::{Dialect, Request, Script, Tweak};
use crate::engine::plan::Column;
use crate::value::text::Measure;
use crate::value::{Kind, Rule};

/// A column's type, in terms that name no warehouse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// Of this length, in the dialect's own measure.
    Text(usize),
    Integer,
    Decimal {
        precision: usize,
        scale: usize,
    },
    Float,
    Boolean,
    Date,
    Time,
    Timestamp,
    Instant,
    Document,
}

impl Dialect {
    /// `None` if no type is large enough.
    pub(crate) fn type_name(self, wanted: Type) -> Option<String> {
        let pick = |names: [&str; 3]| names[self as usize].to_owned();
        Some(match (wanted, self) {
            (Type::Text(len @ ..=65_535), _) | (Type::Text(len @ ..=0x800_0000), Self::Snowflake) => {
                format!("VARCHAR({len})")
            }
            (Type::Text(_), Self::MatrixOne) => "TEXT".into(),
            (
                Type::Text(_) | Type::Decimal { precision: 39.., .. } | Type::Decimal { scale: 38.., .. },
                _,
            ) => return None,
            // Nineteen digits are kept in 64 bits, which not all of them fit.
            (Type::Decimal { precision: 19, scale }, Self::Redshift) => format!("NUMERIC(20,{scale})"),
            (Type::Decimal { precision, scale }, _) => {
                format!("{}({precision},{scale})", pick(["NUMBER", "NUMERIC", "DECIMAL"]))
            }
            (Type::Integer, _) => "BIGINT".into(),
            (Type::Float, _) => pick(["FLOAT", "DOUBLE PRECISION", "DOUBLE"]),
            (Type::Boolean, _) => "BOOLEAN".into(),
            (Type::Date, _) => "DATE".into(),
            (Type::Time, _) => pick(["TIME", "TIME", "TIME(6)"]),
            (Type::Timestamp, _) => pick(["TIMESTAMP_NTZ", "TIMESTAMP", "DATETIME(6)"]),
            (Type::Instant, _) => pick(["TIMESTAMP_TZ", "TIMESTAMPTZ", "TIMESTAMP(6)"]),
            (Type::Document, _) => pick(["VARIANT", "SUPER", "JSON"]),
        })
    }

    /// What a column of this type takes, under these options.
    pub(crate) fn rule_of(self, wanted: Type, tweaks: &[Tweak]) -> Option<Rule> {
        let scripts = vec![Script::new("SQL", format!("CREATE TABLE t (c {})", self.type_name(wanted)?))];
        tweaks.iter().try_for_each(|tweak| self.spell(tweak).map(drop))?;
        Some(self.resolve(&Request { scripts, ..Request::default() }, tweaks).ok()?.plan.columns.pop()?.rule)
    }

    pub(crate) fn quoted(self, name: &str) -> String {
        quote_name(name, if self == Self::MatrixOne { '`' } else { '"' })
    }

    /// A name in the case that one without quotes would have.
    pub(crate) fn folded(self, name: &str) -> String {
        if self == Self::Snowflake { name.to_uppercase() } else { name.to_lowercase() }
    }

    /// The statement that gives a column this type, if the warehouse can do that in place.
    pub(crate) fn alteration(self, table: &str, column: &Column, wanted: Type) -> Option<String> {
        let words = match (self, &column.rule.kind, wanted) {
            (Self::Snowflake, Kind::Text(_), Type::Text(_)) => "SET DATA TYPE",
            (Self::Snowflake, Kind::Decimal(old), Type::Decimal { scale, .. })
                if scale == usize::from(old.scale) =>
            {
                "SET DATA TYPE"
            }
            (Self::Redshift, Kind::Text(old), Type::Text(_)) if old.measure == Measure::Bytes => "TYPE",
            _ => return None,
        };
        Some(format!(
            "ALTER TABLE {} ALTER COLUMN {} {words} {};",
            self.quoted(table),
            self.quoted(&column.name),
            self.type_name(wanted)?
        ))
    }

    /// A table and its load. `columns` are whole lines, and `format` is a statement's own clause.
    pub(crate) fn script(self, table: &str, columns: &str, format: &str, file: &str) -> String {
        let table = self.quoted(table);
        match self {
            Self::Snowflake => format!(
                "CREATE TABLE {table} (\n{columns});\n\nCOPY INTO {table} FROM @%{table}\n  {format};\n"
            ),
            Self::Redshift => {
                let from =
                    quote_literal(&format!("s3://your-bucket/{}", file.rsplit('/').next().unwrap_or(file)));
                format!(
                    "CREATE TABLE {table} (\n{columns});\n\nCOPY {table} FROM {from} IAM_ROLE default\n  {format};\n"
                )
            }
            Self::MatrixOne => format!(
                "CREATE EXTERNAL TABLE {table} (\n{columns}) {};\n",
                format.replacen("'...'", &quote_literal(file), 1)
            ),
        }
    }
}
