//! Column types.

use super::clauses::Clauses;
use super::{format, time_format};
use crate::Result;
use crate::dialect::sql::{ColumnDef, Effect, TableDef, TypeName};
use crate::engine::plan::Column;
use crate::scan::json::Grammar;
use crate::value::binary::{Binary, BinaryFormat};
use crate::value::boolean::Boolean;
use crate::value::decimal::{Decimal, Excess};
use crate::value::document::Document;
use crate::value::float::Float;
use crate::value::temporal::{Temporal, TemporalKind, Zone};
use crate::value::text::{Measure, Text, TrailingSpaces};
use crate::value::{Empty, Kind, Nulls, Rule};

const BOOLEAN: Boolean = Boolean {
    truthy: &["t", "true", "y", "yes", "1"],
    falsy: &["f", "false", "n", "no", "0"],
    numbers: false,
};
const MOST_CHAR: u64 = 4096;
const MOST_VARCHAR: u64 = 65_535;
const MOST_VALUE_BYTES: u64 = 16 << 20;

/// Every column of the table, with the rule by which a field fills it.
pub fn columns(table: &TableDef, targets: &[usize], clauses: &Clauses) -> Result<Vec<Column>> {
    let replacement = match clauses.get("ACCEPTINVCHARS") {
        Some(clause) if clause.text() == "\0" => return Err(clause.error("ACCEPTINVCHARS cannot be NUL")),
        Some(clause) if clause.value.is_some() => Some(char::from(clause.byte()?)),
        clause => clause.and(Some('?')),
    };
    let null = clauses.text("NULL").unwrap_or(r"\N");
    if let Some(clause) = clauses.get("NULL").filter(|_| null.contains('\n')) {
        return Err(clause.error("NULL AS cannot hold a newline"));
    }
    let words = if clauses.has("JSON") || clauses.has("PARQUET") { Vec::new() } else { vec![null.into()] };
    let column = |(index, column): (usize, &ColumnDef)| {
        let (type_name, kind) = match resolve(&column.type_name, clauses) {
            // No value will be read as this type.
            Err(_) if !targets.contains(&index) => {
                (column.type_name.name.to_lowercase(), Kind::Float(Float::DOUBLE))
            }
            resolved => resolved?,
        };
        let empty = match kind {
            Kind::Text(_) if clauses.has("BLANKSASNULL") => Empty::Blank,
            Kind::Text(_) if clauses.has("EMPTYASNULL") => Empty::Any,
            Kind::Text(_) => Empty::Never,
            _ => Empty::Blank,
        };
        let is_varchar = matches!(kind, Kind::Text(Text { measure: Measure::Bytes, .. }));
        let has_date = matches!(&kind, Kind::Temporal(temporal) if temporal.kind != TemporalKind::Time);
        let nullable = !column.has(Effect::NotNull) && !column.has(Effect::Identity);
        Ok(Column {
            name: column.name.clone(),
            fill: column.fill(&kind, &Zone::UTC),
            type_name,
            rule: Rule {
                replacement: replacement.filter(|_| is_varchar),
                null_on_error: has_date && nullable && clauses.has("ACCEPTANYDATE"),
                ..Rule::new(
                    kind,
                    nullable,
                    Nulls { words: words.clone(), empty, after_escapes: true, ..Nulls::default() },
                )
            },
            pads_with_empty: is_varchar && empty == Empty::Never,
            is_unread: false,
        })
    };
    table.columns.iter().enumerate().map(column).collect()
}

/// The type's name in the catalog, and its kind.
fn resolve(type_name: &TypeName, clauses: &Clauses) -> Result<(String, Kind)> {
    let plain = |name: &str, kind| type_name.sizes([]).map(|[]| (name.to_owned(), kind));
    let integer = |bits: u8| {
        plain(&format!("int{}", bits / 8), Kind::Decimal(Decimal::integer(bits, true, Excess::Refuse)))
    };
    let length = |default, most| match type_name.arguments {
        Some(arguments) if arguments.is_at("MAX") => Ok(most),
        _ => type_name.sizes([(default, 1..=most)]).map(|[len]| len),
    };
    let text = |name: &str, len: u64, measure| {
        let is_trimmed = measure == Measure::Ascii || clauses.has("TRIMBLANKS");
        let trailing_spaces = if is_trimmed { TrailingSpaces::Dropped } else { TrailingSpaces::Forgiven };
        let text = Text {
            max_len: len as usize,
            measure,
            truncate: clauses.has("TRUNCATECOLUMNS"),
            trailing_spaces,
        };
        Ok((format!("{name}({len})"), Kind::Text(text)))
    };
    let temporal = |name: &str, kind| -> Result<_> {
        let ([digits], is_instant) = (type_name.sizes([(6, 0..=6)])?, name.ends_with("tz"));
        // A stated format drops any offset.
        let zone = clauses.text("TIMEFORMAT").is_none_or(|format| format == "auto").then_some(Zone::UTC);
        let temporal = Temporal::new(kind, time_format::patterns(clauses, kind, is_instant)?, digits as u8);
        Ok((name.to_owned(), Kind::Temporal(Temporal { zone, is_instant, rounds: true, ..temporal })))
    };
    match &*type_name.name {
        "SMALLINT" | "INT2" => integer(16),
        "INTEGER" | "INT" | "INT4" => integer(32),
        "BIGINT" | "INT8" => integer(64),
        "DECIMAL" | "NUMERIC" | "DEC" => {
            let (precision, scale) = type_name.precision_and_scale(18)?;
            let decimal = Decimal::new(
                precision,
                scale,
                if clauses.has("ROUNDEC") { Excess::Round } else { Excess::Truncate },
            );
            // Nineteen digits are kept in 64 bits.
            let most = if precision == 19 { i64::MAX.into() } else { decimal.most };
            Ok((
                format!("numeric({precision},{scale})"),
                Kind::Decimal(Decimal { least: -most, most, ..decimal }),
            ))
        }
        "REAL" | "FLOAT4" => plain("float4", Kind::Float(Float { single: true, hex: false })),
        "DOUBLE PRECISION" | "FLOAT8" | "FLOAT" => {
            let single = type_name.sizes([(53, 1..=53)])?[0] <= 24;
            Ok((if single { "float4" } else { "float8" }.into(), Kind::Float(Float { single, hex: false })))
        }
        "BOOLEAN" | "BOOL" => plain("bool", Kind::Boolean(BOOLEAN)),
        "CHAR" | "CHARACTER" | "NCHAR" => text("bpchar", length(1, MOST_CHAR)?, Measure::Ascii),
        "BPCHAR" => text("bpchar", length(256, MOST_CHAR)?, Measure::Ascii),
        "VARCHAR" | "CHARACTER VARYING" | "CHAR VARYING" | "NVARCHAR" | "TEXT" => {
            text("varchar", length(256, MOST_VARCHAR)?, Measure::Bytes)
        }
        "DATE" => temporal("date", TemporalKind::Date),
        "TIME" | "TIME WITHOUT TIME ZONE" => temporal("time", TemporalKind::Time),
        "TIMETZ" | "TIME WITH TIME ZONE" => temporal("timetz", TemporalKind::Time),
        "TIMESTAMP" | "DATETIME" | "TIMESTAMP WITHOUT TIME ZONE" => {
            temporal("timestamp", TemporalKind::Timestamp)
        }
        "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" => temporal("timestamptz", TemporalKind::Timestamp),
        "SUPER" => {
            let document = Document::new(Grammar { invalid_utf8: false, ..format::GRAMMAR });
            plain(
                "super",
                Kind::Document(Document {
                    max_bytes: MOST_VALUE_BYTES as usize,
                    max_string_bytes: MOST_VARCHAR as usize,
                    ..document
                }),
            )
        }
        "VARBYTE" | "VARBINARY" | "BINARY VARYING" if !clauses.has("FIXEDWIDTH") => {
            let len = length(64_000, MOST_VALUE_BYTES)?;
            Ok((
                format!("varbyte({len})"),
                Kind::Binary(Binary { format: BinaryFormat::Hex, max_bytes: len as usize }),
            ))
        }
        "VARBYTE" | "VARBINARY" | "BINARY VARYING" => {
            Err(type_name.at.error("FIXEDWIDTH is not compatible with VARBYTE"))
        }
        name if name.starts_with("INTERVAL") || ["GEOMETRY", "GEOGRAPHY", "HLLSKETCH"].contains(&name) => {
            Err(type_name.unsupported())
        }
        name => Err(type_name.at.error(format!("type \"{}\" does not exist", name.to_lowercase()))),
    }
}
