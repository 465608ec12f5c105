//! `COPY INTO` a stage: the rows of a table or a query, as one file of CSV or JSON lines.

use std::path::PathBuf;

use super::grid::row;
use super::stage::{flag, path_to_change};
use super::{Grid, Session, refusal};
use crate::dialect::sql::{Cursor, Script};
use crate::engine::Plan;
use crate::query::write_rows;
use crate::scan::syntax::Syntax;
use crate::source::{Codec, Compression};
use crate::{Error, Result};

#[derive(Default)]
struct Options {
    format: String,
    has_header: bool,
    is_single: bool,
    overwrites: bool,
}

impl Session {
    pub(super) fn unload(&mut self, mut body: Cursor) -> Result<Grid> {
        let (at, location) = (body, body.advance());
        body.expect("FROM")?;
        let start = body;
        let query = match body.optional_group()? {
            Some(query) => query.rest(),
            None => self
                .catalog
                .read_name(&mut body)
                .map(|_| format!("SELECT * FROM {}", start.text_until(body)))?,
        };
        let options = Options::read(body)?;
        let load = self.locate(location, &options.format)?;
        let (plan, format) = (&load.statement.plan, load.statement.format.to_uppercase());
        let unwritten =
            ["PARQUET", "DATE_FORMAT", "TIME_FORMAT", "TIMESTAMP_FORMAT", "BINARY_FORMAT", "FILE_EXTENSION"]
                .into_iter()
                .find(|option| format.contains(option));
        let as_gzip =
            match (plan.decoding.compression, unwritten.or(plan.decoding.encoding.and(Some("ENCODING")))) {
                (_, Some(option)) => return Err(refusal(at, format!("an unload with {option}"))),
                (Compression::Stated(None), _) => false,
                (Compression::Detected { .. } | Compression::Stated(Some(Codec::Gzip)), _) => true,
                (Compression::Stated(Some(codec)), _) => {
                    return Err(refusal(at, format!("an unload with {codec}")));
                }
            };
        let rows = self.select(Script::new("", query).lex()?.all())?;
        if plan.syntax().is_none() && rows.columns().len() != 1 {
            return Err(Error::sql(
                "SQL compilation error: Unsupported feature 'unloading of more than one column or non-json values'.",
            ));
        }
        let path = options.path(
            path_to_change(&load)?,
            location.trim_end_matches('\'').ends_with('/') || !location.contains('/'),
            plan,
            as_gzip,
        );
        if !options.overwrites && self.is_staged(&path)? {
            return Err(Error::sql(format!(
                "001030 (22000): SQL compilation error:\nFiles already existing at the unload destination: {location}. Use overwrite option to force unloading."
            )));
        }
        let (mut written, mut stored) = (0, 0);
        if rows.row_count() > 0 {
            stored = self.write_to_stage(&path, as_gzip, |file| {
                write(&rows, plan, options.has_header, &mut |bytes| {
                    written += bytes.len();
                    file.write_all(bytes).map_err(Error::write(&path))
                })
            })?;
        }
        Grid::of(
            self.setting.dialect,
            "rows_unloaded#, input_bytes#, output_bytes#",
            [row![rows.row_count(), written, stored]],
        )
    }
}

impl Options {
    fn read(mut body: Cursor) -> Result<Self> {
        let (mut options, mut size) = (Self::default(), None);
        while !body.is_done() {
            let (start, name) = (body, body.advance().to_uppercase());
            if name == "HEADER" && !body.is_at("=") {
                options.has_header = true;
                continue;
            }
            body.expect("=")?;
            match &*name {
                "HEADER" => options.has_header = flag(&mut body)?,
                "SINGLE" => options.is_single = flag(&mut body)?,
                "OVERWRITE" => options.overwrites = flag(&mut body)?,
                "MAX_FILE_SIZE" => size = body.integer().map(|_| Some(start))?,
                "CREDENTIALS" | "STORAGE_INTEGRATION" | "ENCRYPTION" => body.skip()?,
                "FILE_FORMAT" => {
                    body.skip()?;
                    while body.eat(".") {
                        body.advance();
                    }
                    options.format = start.text_until(body);
                }
                _ => return Err(refusal(start, format!("an unload with {name}"))),
            }
            body.eat(",");
        }
        size.filter(|_| !options.is_single)
            .map_or(Ok(options), |at| Err(refusal(at, "an unload with MAX_FILE_SIZE and without SINGLE")))
    }

    fn path(&self, prefix: PathBuf, is_folder: bool, plan: &Plan, as_gzip: bool) -> PathBuf {
        let mut path = if is_folder { prefix.join("data") } else { prefix }.into_os_string();
        if !self.is_single {
            path.push(format!(
                "_0_0_0.{}{}",
                if plan.syntax().is_some() { "csv" } else { "json" },
                if as_gzip { ".gz" } else { "" }
            ));
        }
        path.into()
    }
}

fn write(
    rows: &Grid,
    plan: &Plan,
    has_header: bool,
    take: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut out = Vec::new();
    let Some(syntax) = plan.syntax() else {
        return rows.batches()?.try_for_each(|batch| {
            let batch = batch?;
            (0..batch.num_rows()).try_for_each(|row| {
                out.clear();
                write_rows(rows.schema().fields(), batch.slice(row, 1).columns(), |_, _| {}, &mut out)?;
                take(&out[1..out.len() - 1]).and_then(|()| take(b"\n"))
            })
        });
    };
    let null = plan.columns[0].rule.nulls.words.first().cloned().unwrap_or_default();
    let is_quoted: Vec<_> = rows
        .schema()
        .fields()
        .iter()
        .map(|field| !field.data_type().is_numeric() && *field.data_type() != arrow_schema::DataType::Boolean)
        .collect();
    let header = has_header.then(|| Ok(rows.columns().iter().map(|name| Some((*name).to_owned())).collect()));
    for (number, row) in header.into_iter().chain(rows.rows()?).enumerate() {
        out.clear();
        for (index, cell) in row?.iter().enumerate() {
            out.extend(syntax.delimiter.iter().filter(|_| index > 0));
            match cell {
                Some(text) => write_field(
                    syntax,
                    text.as_bytes(),
                    is_quoted[index] || has_header && number == 0,
                    &mut out,
                )?,
                None => out.extend_from_slice(&null),
            }
        }
        out.extend_from_slice(syntax.terminator.bytes());
        take(&out)?;
    }
    Ok(())
}

fn write_field(syntax: &Syntax, text: &[u8], may_be_quoted: bool, out: &mut Vec<u8>) -> Result<()> {
    if let Some(quote) = syntax.quote.filter(|_| may_be_quoted) {
        out.push(quote);
        for &byte in text {
            out.extend(
                (byte == quote || Some(byte) == syntax.quoted_escape)
                    .then_some(syntax.quoted_escape.unwrap_or(quote)),
            );
            out.push(byte);
        }
        out.push(quote);
        return Ok(());
    }
    let (separators, mut rest) =
        ([&syntax.delimiter[..], b"\r\n", syntax.terminator.bytes(), syntax.bare_escape.as_slice()], text);
    while !rest.is_empty() {
        let special = separators.iter().find(|special| !special.is_empty() && rest.starts_with(special));
        if special.is_some() {
            out.push(syntax.bare_escape.ok_or_else(|| Error::sql("Cannot unload data that holds a delimiter without FIELD_OPTIONALLY_ENCLOSED_BY or ESCAPE_UNENCLOSED_FIELD"))?);
        }
        let taken;
        (taken, rest) = rest.split_at(special.map_or(1, |special| special.len()));
        out.extend_from_slice(taken);
    }
    Ok(())
}
