//! Column types.

use super::MAX_LOB_BYTES;
use super::copy_options::CopyOptions;
use super::format::Format;
use super::table::Table;
use crate::Result;
use crate::dialect::sql::{Effect, TypeName, now};
use crate::engine::plan::{Column, Fill};

use crate::value::binary::Binary;
use crate::value::boolean::Boolean;
use crate::value::decimal::{Decimal, Excess};
use crate::value::document::Document;
use crate::value::float::Float;
use crate::value::temporal::{Temporal, TemporalKind};
use crate::value::text::Text;
use crate::value::{Empty, Kind, Nulls, Rule};

const BOOLEAN: Boolean = Boolean {
    truthy: &["true", "t", "yes", "y", "on", "1"],
    falsy: &["false", "f", "no", "n", "off", "0"],
    numbers: false,
};
const FLOAT: Kind = Kind::Float(Float { single: false, hex: true });
const DEFAULT_TEXT_LEN: u64 = 16 << 20;
const DEFAULT_BINARY_LEN: u64 = 8 << 20;

/// Every column of the table, with the rule by which a field fills it.
pub fn columns(
    table: &Table,
    targets: &[usize],
    format: &Format,
    options: &CopyOptions,
) -> Result<Vec<Column>> {
    let mut is_target = vec![false; table.definition.columns.len()];
    targets.iter().for_each(|&column| is_target[column] = true);
    let columns = table.definition.columns.iter().enumerate().map(|(index, column)| {
        let (type_name, mut kind) = match resolve(&column.type_name, format, options) {
            // No value will be read as this type.
            Err(_) if !is_target[index] => (column.type_name.name.clone(), FLOAT),
            resolved => resolved?,
        };
        let fill = match options
            .metadata_columns
            .iter()
            .find(|(column, _)| *column == index)
            .map(|(_, name)| &**name)
        {
            Some("FILENAME") => Fill::FileName,
            Some("FILE_ROW_NUMBER") => Fill::RowNumber,
            Some("START_SCAN_TIME") => now(&kind, &format.times.zone),
            Some("FILE_LAST_MODIFIED") => now(&kind, &format.times.zone).with_file_time(),
            Some(other) => Fill::Unknown(format!("METADATA${other}")),
            // A column that no header names is NULL, whatever its default.
            None if options.match_case.is_some() && !column.has(Effect::Computed) => Fill::Null,
            None => column.fill(&kind, &format.times.zone),
        };
        if let Kind::Temporal(temporal) = &mut kind
            && format.is_json
        {
            temporal.json_number_zone = Some(format.times.zone.clone());
        }
        let empty = match kind {
            Kind::Document(_) => Empty::Blank,
            _ if format.is_json => Empty::Never,
            _ => format.nulls.empty,
        };
        let rule = Rule::new(kind, !column.has(Effect::NotNull), Nulls { empty, ..format.nulls.clone() });
        Ok(Column {
            name: column.name.clone(),
            type_name,
            rule: Rule { replacement: format.replace_invalid.then_some(char::REPLACEMENT_CHARACTER), ..rule },
            pads_with_empty: false,
            is_unread: false,
            fill,
        })
    });
    columns.collect()
}

/// The type's own name, without synonyms, and its kind.
fn resolve(type_name: &TypeName, format: &Format, options: &CopyOptions) -> Result<(String, Kind)> {
    let name = &*type_name.name;
    let text = |default| -> Result<_> {
        let [len] = type_name.sizes([(default, 1..=MAX_LOB_BYTES as u64)])?;
        Ok((format!("VARCHAR({len})"), Kind::Text(Text::characters(len as usize, options.truncate))))
    };
    let clock = |name: &str, kind| -> Result<_> {
        let [digits] = type_name.sizes([(9, 0..=9)])?;
        let is_instant = name.ends_with("_LTZ") || name.ends_with("_TZ");
        let zone = is_instant.then(|| format.times.zone.clone());
        Ok((
            format!("{name}({digits})"),
            Kind::Temporal(Temporal {
                digits: digits as u8,
                zone,
                is_instant,
                ..format.times.get(kind).temporal.clone()
            }),
        ))
    };
    let plain = |name: &str, kind| type_name.sizes([]).map(|[]| (name.to_owned(), kind));
    let document = |object_only| {
        Kind::Document(Document {
            object_only,
            is_array: name == "ARRAY",
            strip_nulls: format.strip_nulls,
            ..Document::new(format.grammar)
        })
    };
    match name {
        "NUMBER" | "DECIMAL" | "DEC" | "NUMERIC" => {
            let (precision, scale) = type_name.precision_and_scale(38)?;
            Ok((format!("NUMBER({precision},{scale})"), Kind::Decimal(number(precision, scale))))
        }
        "INT" | "INTEGER" | "BIGINT" | "SMALLINT" | "TINYINT" | "BYTEINT" => {
            plain("NUMBER(38,0)", Kind::Decimal(Decimal { integer_bits: Some(64), ..number(38, 0) }))
        }
        "FLOAT" | "FLOAT4" | "FLOAT8" | "DOUBLE" | "DOUBLE PRECISION" | "REAL" => Ok(("FLOAT".into(), FLOAT)),
        "VARCHAR" | "STRING" | "TEXT" | "NVARCHAR" | "NVARCHAR2" | "VARCHAR2" | "CHAR VARYING"
        | "CHARACTER VARYING" | "NCHAR VARYING" => text(DEFAULT_TEXT_LEN),
        "CHAR" | "CHARACTER" | "NCHAR" => text(1),
        "BINARY" | "VARBINARY" => {
            let [len] = type_name.sizes([(DEFAULT_BINARY_LEN, 1..=MAX_LOB_BYTES as u64 / 2)])?;
            Ok((
                format!("BINARY({len})"),
                Kind::Binary(Binary { format: format.binary, max_bytes: len as usize }),
            ))
        }
        "BOOLEAN" => plain(name, Kind::Boolean(BOOLEAN)),
        "DATE" => plain(name, Kind::Temporal(format.times.get(TemporalKind::Date).temporal.clone())),
        "TIME" => clock(name, TemporalKind::Time),
        "TIMESTAMP" => clock(format.times.plain_timestamp, TemporalKind::Timestamp),
        "DATETIME" | "TIMESTAMP_NTZ" | "TIMESTAMPNTZ" | "TIMESTAMP WITHOUT TIME ZONE" => {
            clock("TIMESTAMP_NTZ", TemporalKind::Timestamp)
        }
        "TIMESTAMP_LTZ" | "TIMESTAMPLTZ" | "TIMESTAMP WITH LOCAL TIME ZONE" => {
            clock("TIMESTAMP_LTZ", TemporalKind::Timestamp)
        }
        "TIMESTAMP_TZ" | "TIMESTAMPTZ" | "TIMESTAMP WITH TIME ZONE" => {
            clock("TIMESTAMP_TZ", TemporalKind::Timestamp)
        }
        "VARIANT" | "ARRAY" | "OBJECT" if type_name.arguments.is_none() => {
            plain(name, document(name == "OBJECT"))
        }
        "ARRAY" | "OBJECT" | "MAP" | "VECTOR" | "GEOGRAPHY" | "GEOMETRY" | "FILE" | "UUID" | "DECFLOAT"
        | "INTERVAL" => Err(type_name.unsupported()),
        _ => Err(type_name.at.error(format!("SQL compilation error: Unsupported data type '{name}'."))),
    }
}

fn number(precision: u8, scale: u8) -> Decimal {
    let carrier = if precision <= 18 { i64::MAX.into() } else { i128::MAX };
    Decimal { carrier: Some(carrier), ..Decimal::new(precision, scale, Excess::Round) }
}
