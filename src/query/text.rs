//! The values of a query as text: as the warehouse prints them, and as the engine reads them back.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};

use super::relation::is_document;
use crate::scan::json::write_string;
use crate::{Dialect, Error, Result};

/// One column's values.
pub struct Texts<'a> {
    formatter: ArrayFormatter<'a>,
    nulls: Option<NullBuffer>,
    is_float: bool,
    is_bit: bool,
}

impl<'a> Texts<'a> {
    /// With no dialect, nothing is lost.
    pub fn new(array: &'a ArrayRef, dialect: Option<Dialect>) -> Result<Self> {
        let (plain, zoned) = match dialect {
            Some(Dialect::Snowflake) => ("%F %T%.3f", "%F %T%.3f %z"),
            Some(Dialect::Redshift) => ("%F %T%.f", "%F %T%.f%:::z"),
            Some(Dialect::MatrixOne) => ("%F %T%.f", "%F %T%.f"),
            None => ("%F %T%.f", "%F %T%.f%:z"),
        };
        let options =
            FormatOptions::new().with_timestamp_format(Some(plain)).with_timestamp_tz_format(Some(zoned));
        let formatter = ArrayFormatter::try_new(array, &options).map_err(Error::unstorable)?;
        let is_bit = dialect == Some(Dialect::MatrixOne) && *array.data_type() == DataType::Boolean;
        Ok(Self {
            formatter,
            nulls: array.logical_nulls(),
            is_float: array.data_type().is_floating(),
            is_bit,
        })
    }

    /// Puts the row's value into `text`, and returns it unless it is NULL.
    pub fn get<'t>(&self, row: usize, text: &'t mut String) -> Result<Option<&'t str>> {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return Ok(None);
        }
        text.clear();
        self.formatter.value(row).write(text).map_err(Error::unstorable)?;
        if self.is_bit {
            return Ok(Some(if text == "true" { "1" } else { "0" }));
        }
        Ok(Some(text.strip_suffix(".0").filter(|_| self.is_float).unwrap_or(text)))
    }
}

/// Appends each row as a JSON array, after whatever `before` writes.
pub fn write_rows(
    fields: &[Arc<Field>],
    arrays: &[ArrayRef],
    mut before: impl FnMut(usize, &mut Vec<u8>),
    out: &mut Vec<u8>,
) -> Result<()> {
    let columns = arrays.iter().map(|array| Texts::new(array, None)).collect::<Result<Vec<_>>>()?;
    let is_bare = |field: &Arc<Field>| {
        is_document(field) || field.data_type().is_numeric() || *field.data_type() == DataType::Boolean
    };
    let (are_bare, mut text): (Vec<_>, _) = (fields.iter().map(is_bare).collect(), String::new());
    for row in 0..arrays.first().map_or(0, |array| array.len()) {
        before(row, out);
        for (index, (column, &is_bare)) in columns.iter().zip(&are_bare).enumerate() {
            out.push(if index == 0 { b'[' } else { b',' });
            match column.get(row, &mut text)? {
                None => out.extend_from_slice(b"null"),
                Some(value) if is_bare && !(column.is_float && value.ends_with(['N', 'f'])) => {
                    out.extend_from_slice(value.as_bytes())
                }
                Some(value) => write_string(value.as_bytes(), out),
            }
        }
        out.push(b']');
    }
    Ok(())
}
