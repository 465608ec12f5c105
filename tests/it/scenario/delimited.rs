//! Loads of delimited text.

use arbitrary::{Result, Unstructured};
use loadgate::Dialect;

use super::Scenario;
use super::values::{self, NUMBERS, spoil};

struct Style {
    delimiter: &'static str,
    line_end: &'static str,
    quote: Option<char>,
}

pub fn snowflake(u: &mut Unstructured) -> Result<Scenario> {
    let delimiter = *u.choose(&[",", ",", ",", "|", "\t", "||", "¦", " ", "-"])?;
    let (terminator, line_end) = *u.choose(&[
        ("\n", "\n"),
        ("\n", "\n"),
        ("\n", "\r\n"),
        ("\r\n", "\r\n"),
        ("~", "~"),
        ("~;~", "~;~"),
    ])?;
    let quote = *u.choose(&[Some('"'), Some('"'), Some('\''), None])?;
    let mut options = format!("FIELD_DELIMITER = $${delimiter}$$ RECORD_DELIMITER = $${terminator}$$");
    options.extend(quote.map(|quote| format!(" FIELD_OPTIONALLY_ENCLOSED_BY = $${quote}$$")));
    options += &values::options(
        u,
        &[
            &["ESCAPE = '\\\\'", "ESCAPE = '!'"][..],
            &["ESCAPE_UNENCLOSED_FIELD = NONE", "ESCAPE_UNENCLOSED_FIELD = '!'"],
            &["TRIM_SPACE = TRUE"],
            &["MULTI_LINE = FALSE"],
            &["SKIP_BLANK_LINES = TRUE"],
            &["ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE"],
            &["EMPTY_FIELD_AS_NULL = FALSE"],
            &["REPLACE_INVALID_CHARACTERS = TRUE"],
            &["NULL_IF = ('NULL', '')", "NULL_IF = ('7', '2024-01-31', 'a')", "NULL_IF = ()"],
            &["DATE_FORMAT = 'YYYYMMDD'", "DATE_FORMAT = 'DD/MM/YYYY'"],
        ],
    )?;
    let (header, matching) = *u.choose(&[
        ("", ""),
        ("", ""),
        ("SKIP_HEADER = 1", ""),
        ("PARSE_HEADER = TRUE", "MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE"),
    ])?;
    let on_error = u.choose(&["CONTINUE", "ABORT_STATEMENT", "SKIP_FILE_3", "'SKIP_FILE_10%'"])?;

    let (definitions, columns) = values::columns(u, Dialect::Snowflake)?;
    let sql = format!(
        "CREATE TABLE t ({definitions}); COPY INTO t FROM @s FILE_FORMAT = ({options} {header}) {matching} ON_ERROR = {on_error}"
    );
    let names: Vec<_> = (0..columns.len()).map(|n| format!("c{n}")).collect();
    let header = if header.is_empty() { String::new() } else { names.join(delimiter) + line_end };
    Ok(Scenario {
        sql,
        files: Style { delimiter, line_end, quote }.files(u, &header, &columns)?,
        ..Scenario::default()
    })
}

pub fn redshift(u: &mut Unstructured) -> Result<Scenario> {
    let (definitions, columns) = values::columns(u, Dialect::Redshift)?;
    let delimiter = *u.choose(&["|", ",", "\t", "||"])?;
    let (format, quote) = *u.choose(&[
        ("", None),
        ("ESCAPE", None),
        ("CSV", Some('"')),
        ("CSV", Some('"')),
        ("REMOVEQUOTES", Some('"')),
        ("REMOVEQUOTES ESCAPE", Some('\'')),
    ])?;
    let mut options = format!("DELIMITER '{delimiter}' {format}");
    let mut widths = Vec::new();
    if u.ratio(1, 5)? {
        for values in &columns {
            widths.push(values[0].len().max(values[1].len()) + u.choose(&[1, 1, 3, 70])?);
        }
        let named: Vec<_> = widths.iter().map(|width| format!("c:{width}")).collect();
        options = format!("FIXEDWIDTH '{}'", named.join(","));
    }
    options += &values::options(
        u,
        &[
            &["IGNOREHEADER 1"],
            &["IGNOREBLANKLINES"],
            &["FILLRECORD"],
            &["EMPTYASNULL", "BLANKSASNULL"],
            &["TRIMBLANKS"],
            &["TRUNCATECOLUMNS"],
            &["ACCEPTINVCHARS"],
            &["ACCEPTANYDATE"],
            &["ROUNDEC"],
            &["NULL AS 'NULL'", "NULL AS '7'", "NULL AS '\\000'", "NULL AS ''"],
            &["DATEFORMAT 'auto'", "DATEFORMAT 'YYYYMMDD'"],
            &["TIMEFORMAT 'auto'", "TIMEFORMAT 'epochsecs'"],
            &["MAXERROR 5", "IGNOREALLERRORS"],
        ],
    )?;
    let line_end = *u.choose(&["\n", "\n", "\r\n", "|\n"])?;
    let files = if widths.is_empty() {
        Style { delimiter, line_end, quote }.files(u, "", &columns)?
    } else {
        values::files(u, "", |u| padded_row(u, &columns, &widths, line_end.trim_start_matches('|')))?
    };
    let sql = format!("CREATE TABLE t ({definitions}); COPY t FROM 's3://b/' {options}");
    Ok(Scenario { dialect: Dialect::Redshift, sql, files, ..Scenario::default() })
}

fn padded_row(
    u: &mut Unstructured,
    columns: &[[&str; 2]],
    widths: &[usize],
    line_end: &str,
) -> Result<Vec<u8>> {
    let mut row = Vec::new();
    for (values, &width) in columns.iter().zip(widths) {
        let choice: u8 = u.arbitrary()?;
        let value = if choice % 32 == 2 { "" } else { values[usize::from(choice % 2)] };
        row.extend(
            if choice % 8 < 6 { format!("{value:<width$}") } else { format!("{value:>width$}") }.bytes(),
        );
    }
    match u.arbitrary::<u8>()? % 8 {
        0 => row.truncate(row.trim_ascii_end().len()),
        1 => spoil(u, &mut row)?,
        _ => {}
    }
    Ok([&row, line_end.as_bytes()].concat())
}

pub fn matrixone(u: &mut Unstructured) -> Result<Scenario> {
    let (definitions, columns) = values::columns(u, Dialect::MatrixOne)?;
    let (delimiter, line_end) =
        (*u.choose(&[",", ",", "|", "||"])?, *u.choose(&["\n", "\n", "\r\n", "\r", "~"])?);
    let comment = values::options(u, &[&[", 'comment'='#'", ", 'comment'='-1'"]])?;
    let fields = values::options(u, &[&["ESCAPED BY ''", "ESCAPED BY '!'"]])?;
    let lines = values::options(u, &[&["STARTING BY '2'", "IGNORE 2 LINES", "IGNORE 1 LINES"]])?;
    let terminator = if line_end == "~" { "~" } else { "\n" };
    let sql = format!(
        "CREATE EXTERNAL TABLE t ({definitions}) INFILE{{'filepath'='f'{comment}}} FIELDS TERMINATED BY '{delimiter}' {fields} LINES TERMINATED BY '{terminator}' {lines}"
    );
    let files = Style { delimiter, line_end, quote: Some('"') }.files(u, "", &columns)?;
    Ok(Scenario { dialect: Dialect::MatrixOne, sql, files, ..Scenario::default() })
}

impl Style {
    fn files(&self, u: &mut Unstructured, header: &str, columns: &[[&str; 2]]) -> Result<Vec<Vec<u8>>> {
        let spoil_one_in = *u.choose(&[3, 20, 100])?;
        values::files(u, header, |u| self.row(u, columns, spoil_one_in))
    }

    fn row(&self, u: &mut Unstructured, columns: &[[&str; 2]], spoil_one_in: u8) -> Result<Vec<u8>> {
        let mut row = Vec::new();
        for (n, values) in columns.iter().enumerate() {
            let choice: u8 = u.arbitrary()?;
            let mut field = values[usize::from(choice % 2)].to_owned();
            if let Some(quote) = self.quote.filter(|_| choice % 8 < 2 || field.contains([',', '\n'])) {
                field = format!("{quote}{}{quote}", field.replace(quote, &format!("{quote}{quote}")));
            }
            let mut field = field.into_bytes();
            field.extend(if n + 1 < columns.len() { self.delimiter } else { self.line_end }.bytes());
            if u.arbitrary::<u8>()? % spoil_one_in == 1 {
                spoil(u, &mut field)?;
            }
            row.extend(field);
        }
        Ok(row)
    }
}

/// One column of values near a good one, after enough good ones for the screens to learn them.
pub fn near_misses(u: &mut Unstructured) -> Result<Scenario> {
    let dialect = *u.choose(&[Dialect::Snowflake, Dialect::Redshift, Dialect::MatrixOne])?;
    let (name, values) = *u.choose(values::types(dialect))?;
    let name = if values == NUMBERS && u.ratio(1, 2)? {
        let precision = u.int_in_range(1..=38)?;
        format!("DECIMAL({precision},{})", u.int_in_range(0..=precision.min(37))?)
    } else {
        name.into()
    };
    let taught = [*u.choose(values)?, *u.choose(values)?, *u.choose(values)?];
    let mut file = (taught.join("\n") + "\n").repeat(300).into_bytes();
    while !u.is_empty() {
        let mut value = format!("{}\n", u.choose(&taught)?).into_bytes();
        for _ in 0..u.int_in_range(1..=3)? {
            value.push(b'\n');
            spoil(u, &mut value)?;
            value.retain(|&byte| byte != b'\n');
        }
        file.extend(value.into_iter().chain(*b"\n"));
    }
    file.extend([b'\n'; 200]);
    let sql = match dialect {
        Dialect::Redshift => {
            let options = values::options(
                u,
                &[
                    &["ROUNDEC"],
                    &[
                        "DATEFORMAT 'auto' TIMEFORMAT 'auto'",
                        "TIMEFORMAT 'epochsecs'",
                        "DATEFORMAT 'DD.MM.YYYY'",
                    ],
                ],
            )?;
            format!("CREATE TABLE t (c {name}); COPY t FROM 's3://b/' {options}")
        }
        Dialect::MatrixOne => format!(
            "CREATE EXTERNAL TABLE t (c {name}) INFILE{{'filepath'='f'}} FIELDS TERMINATED BY '|' ENCLOSED BY '`'"
        ),
        _ => format!(
            "CREATE TABLE t (c {name}); COPY INTO t FROM @s FILE_FORMAT = (FIELD_DELIMITER = '|') ON_ERROR = CONTINUE"
        ),
    };
    Ok(Scenario { dialect, sql, files: vec![file], ..Scenario::default() })
}
