//! Loads of JSON.

use arbitrary::{Result, Unstructured};
use loadgate::Dialect;

use super::Scenario;
use super::values::{self, spoil};

pub fn any(u: &mut Unstructured) -> Result<Scenario> {
    let dialect = *u.choose(&[Dialect::Snowflake, Dialect::Redshift, Dialect::MatrixOne])?;
    let (mut definitions, columns) = values::columns(u, dialect)?;
    let (are_arrays, is_whole) = (dialect != Dialect::Snowflake && u.ratio(1, 4)?, u.ratio(1, 5)?);
    let (mut start, mut between, mut json_paths) =
        ("", *u.choose(&["\n", "\n", "\n", "\r\n", " ", "\n\n"])?, None);
    let sql = match dialect {
        Dialect::Redshift => {
            let path = |n| {
                if are_arrays {
                    format!("\"$[{n}]\"")
                } else if n == 2 {
                    "\"$.more.a[1]\"".into()
                } else {
                    format!("\"$.c{n}\"")
                }
            };
            let mut how = if are_arrays {
                "s3://b/paths"
            } else {
                u.choose(&["auto", "auto ignorecase", "s3://b/paths"])?
            };
            if is_whole {
                (definitions, how) = ("v SUPER".into(), "noshred");
            }
            if how == "s3://b/paths" {
                let paths: Vec<_> = (0..columns.len()).map(path).collect();
                json_paths = Some(format!("{{\"jsonpaths\": [{}]}}", paths.join(",")));
            }
            let options = values::options(
                u,
                &[
                    &["EMPTYASNULL", "BLANKSASNULL"],
                    &["ACCEPTINVCHARS"],
                    &["IGNOREHEADER 1"],
                    &["MAXERROR 9"],
                    &["TIMEFORMAT 'epochsecs'"],
                ],
            )?;
            format!("CREATE TABLE t ({definitions}); COPY t FROM 's3://b/' JSON '{how}' {options}")
        }
        Dialect::MatrixOne => {
            let shape = if are_arrays { "array" } else { "object" };
            format!(
                "CREATE EXTERNAL TABLE t ({definitions}) INFILE{{'filepath'='f', 'jsondata'='{shape}'}} {}",
                values::options(u, &[&["IGNORE 1 LINES"]])?
            )
        }
        _ => {
            let options = values::options(
                u,
                &[
                    &["STRIP_OUTER_ARRAY = TRUE"],
                    &["ALLOW_DUPLICATE = TRUE"],
                    &["MULTI_LINE = FALSE"],
                    &["TRIM_SPACE = TRUE"],
                    &["NULL_IF = ('a', '7', '')"],
                    &["ENABLE_OCTAL = TRUE"],
                    &["IGNORE_UTF8_ERRORS = TRUE"],
                ],
            )?;
            if options.contains("OUTER") {
                (start, between) = ("[\n", *u.choose(&[",\n", ",", ",\n  "])?);
            }
            let (definitions, matching) =
                if is_whole { ("v VARIANT", "NONE") } else { (&*definitions, "CASE_INSENSITIVE") };
            format!(
                "CREATE TABLE t ({definitions}); COPY INTO t FROM @s FILE_FORMAT = (TYPE = JSON {options}) MATCH_BY_COLUMN_NAME = {matching} ON_ERROR = CONTINUE"
            )
        }
    };
    let (comma, spoil_one_in) = (*u.choose(&[",", ",", ", ", ",\n  "])?, *u.choose(&[5, 30, 200])?);
    let row = |u: &mut Unstructured| {
        let mut members = Vec::new();
        for (n, values) in columns.iter().enumerate() {
            let choice: u8 = u.arbitrary()?;
            let text = values[usize::from(choice % 2)];
            let is_json = serde_json::from_str::<serde_json::Value>(text).is_ok();
            let value = match choice / 2 {
                1 => continue,
                2..6 => "null".into(),
                16.. if is_json => text.into(),
                _ => serde_json::to_string(text).unwrap(),
            };
            let mut member = if are_arrays {
                value
            } else {
                format!("\"{}{n}\":{value}", if choice == 99 { 'C' } else { 'c' })
            }
            .into_bytes();
            if u.arbitrary::<u8>()? % spoil_one_in == 1 {
                spoil(u, &mut member)?;
            }
            members.push(member);
        }
        match u.int_in_range(0..=24)? {
            1 => members.reverse(),
            2 => members.extend(members.first().cloned()),
            3..12 if !are_arrays => members.push(br#""more":{"a":[1,"x",{"b":null}]}"#.into()),
            _ => {}
        }
        let (open, close) = if are_arrays { (b"[", b"]") } else { (b"{", b"}") };
        Ok([&open[..], &members.join(comma.as_bytes()), close, between.as_bytes()].concat())
    };
    Ok(Scenario { dialect, sql, json_paths, files: values::files(u, start, row)? })
}
