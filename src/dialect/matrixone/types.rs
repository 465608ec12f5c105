//! Column types.

use super::format::GRAMMAR;
use crate::Result;
use crate::dialect::sql::{ColumnDef, Effect, TableDef, TypeName, as_text};
use crate::dialect::time_pattern::built_in;
use crate::engine::plan::{Column, Fill};
use crate::value::binary::{Binary, BinaryFormat};
use crate::value::boolean::Boolean;
use crate::value::decimal::{Decimal, Excess};
use crate::value::document::Document;
use crate::value::float::Float;
use crate::value::temporal::{Temporal, TemporalKind};
use crate::value::text::Text;
use crate::value::word::Word;
use crate::value::{Empty, Kind, Nulls, Rule};

const BOOLEAN: Boolean = Boolean { truthy: &["true", "t"], falsy: &["false", "f"], numbers: true };
const MOST_VARCHAR: u64 = 65_535;
const MOMENTS: &[&str] = &[
    "yyyy-MM-DD[ HH24:MI[:SS[.FF]]]",
    "yyyy-MM-DDTHH24:MI[:SS[.FF]]",
    "yyyy/MM/DD[ HH24:MI[:SS[.FF]]]",
    "yyyy.MM.DD[ HH24:MI[:SS[.FF]]]",
    "yyyymmdd[hhmiss[.FF]]",
];
const TIMES: &[&str] = &["[NEGATIVE]HOURS:MI[:SS[.FF]]", "[NEGATIVE]hhmiss[.FF]"];

/// An external table's own NOT NULL is not enforced, but that of a table that is loaded is.
pub fn columns(table: &TableDef, enforces_not_null: bool) -> Result<Vec<Column>> {
    let column = |column: &ColumnDef| {
        let (type_name, kind) = resolve(&column.type_name)?;
        let empty = if matches!(kind, Kind::Text(_) | Kind::Binary(_)) { Empty::Never } else { Empty::Blank };
        let nulls = Nulls {
            words: vec![br"\N".into()],
            bare_words: vec![b"NULL".into()],
            empty,
            after_escapes: false,
        };
        let nullable = !enforces_not_null || !column.has(Effect::NotNull) || column.has(Effect::Sequence);
        let rule =
            Rule { replacement: Some(char::REPLACEMENT_CHARACTER), ..Rule::new(kind, nullable, nulls) };
        Ok(Column {
            name: column.name.clone(),
            type_name,
            rule,
            fill: Fill::Null,
            pads_with_empty: false,
            is_unread: false,
        })
    };
    table.columns.iter().map(column).collect()
}

/// The type's name without synonyms, and its kind.
fn resolve(type_name: &TypeName) -> Result<(String, Kind)> {
    let (name, is_signed) =
        type_name.name.strip_suffix(" UNSIGNED").map_or((&*type_name.name, true), |name| (name, false));
    let named = |kind| Ok((type_name.name.clone(), kind));
    let integer = |bits| named(Kind::Decimal(Decimal::integer(bits, is_signed, Excess::Round)));
    let sized = |default, most, kind: fn(usize) -> Kind| {
        type_name.sizes([(default, 0..=most)]).map(|[len]| (format!("{name}({len})"), kind(len as usize)))
    };
    let text = |len| Kind::Text(Text::characters(len, false));
    let binary = |max_bytes| Kind::Binary(Binary { format: BinaryFormat::Utf8, max_bytes });
    let temporal = |kind, notations: &[&str]| {
        let [digits] = type_name.sizes([(0, 0..=6)])?;
        let temporal = Temporal::new(kind, notations.iter().copied().map(built_in).collect(), digits as u8);
        named(Kind::Temporal(Temporal {
            rounds: true,
            ends_with_year_9999: kind == TemporalKind::Timestamp,
            ..temporal
        }))
    };
    match name {
        "TINYINT" | "INT1" => integer(8),
        "SMALLINT" | "INT2" => integer(16),
        "MEDIUMINT" | "INT3" => integer(24),
        "INT" | "INTEGER" | "INT4" => integer(32),
        "BIGINT" | "INT8" => integer(64),
        "DECIMAL" | "NUMERIC" | "DEC" => {
            let (precision, scale) = type_name.precision_and_scale(38)?;
            Ok((
                format!("DECIMAL({precision},{scale})"),
                Kind::Decimal(Decimal::new(precision, scale, Excess::Round)),
            ))
        }
        "FLOAT" | "DOUBLE" | "DOUBLE PRECISION" | "REAL" => {
            match type_name.sizes([(0, 0..=255), (u64::MAX, 0..=30)])? {
                [bits, u64::MAX] => {
                    named(Kind::Float(Float { single: name == "FLOAT" && bits < 24, hex: false }))
                }
                _ => Err(type_name.unsupported()),
            }
        }
        "BOOL" | "BOOLEAN" => named(Kind::Boolean(BOOLEAN)),
        "CHAR" | "CHARACTER" => sized(1, 255, text),
        "VARCHAR" => sized(MOST_VARCHAR, MOST_VARCHAR, text),
        "TEXT" | "TINYTEXT" | "MEDIUMTEXT" | "LONGTEXT" => named(text(usize::MAX)),
        "BINARY" => sized(1, 255, binary),
        "VARBINARY" => sized(MOST_VARCHAR, MOST_VARCHAR, binary),
        "BLOB" | "TINYBLOB" | "MEDIUMBLOB" | "LONGBLOB" => named(binary(usize::MAX)),
        "DATE" => temporal(TemporalKind::Date, MOMENTS),
        "DATETIME" | "TIMESTAMP" => temporal(TemporalKind::Timestamp, MOMENTS),
        "TIME" => temporal(TemporalKind::Time, TIMES),
        "YEAR" => named(Kind::Word(Word::Year)),
        "UUID" => named(Kind::Word(Word::Uuid)),
        "JSON" => named(Kind::Document(Document::new(GRAMMAR))),
        "ENUM" => {
            let list = type_name
                .arguments
                .ok_or_else(|| type_name.at.error("syntax error: ENUM needs its values"))?;
            named(Kind::Word(Word::OneOf(list.list(|word| word.string().map(as_text))?.into())))
        }
        "BIT" | "SET" | "VECF32" | "VECF64" | "DATALINK" | "GEOMETRY" => Err(type_name.unsupported()),
        _ => Err(type_name.at.error(format!("SQL parser error: there is no type {name}"))),
    }
}
