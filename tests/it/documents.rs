//! JSON as Snowflake reads it.

use loadgate::{Dialect, Input, Load};

use crate::scenario::{Observed, observe};
use crate::support::{check, check_load, load, said};

fn whole(options: &str, data: impl AsRef<[u8]>) -> Observed {
    check("v VARIANT", &format!("TYPE = JSON {options}"), data)
}

fn by_name(columns: &str, data: &str) -> Observed {
    check(columns, "TYPE = JSON MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE", data)
}

#[test]
fn documents_are_not_lines() {
    assert_eq!(whole("", "{\"a\":\n1}{} 7,\"x\"\n\n,,[]").counts(), (6, 6, 0));
    assert_eq!(whole("STRIP_OUTER_ARRAY = TRUE", "[\n {\"a\":[1,2]},\n {} [3]\n]\n").counts(), (3, 3, 0));
    assert_eq!(whole("MULTI_LINE = FALSE", "{\"a\":\n1}\n{}").rejected_lines(), [1, 2]);
}

#[test]
fn the_grammar_is_lenient() {
    assert_eq!(
        whole("", "{a:'x',}\n[1,,+2,.5,01,0x1F,undefined,NULL,nan,-Infinity]\n\"\\q\"").counts(),
        (3, 3, 0)
    );
}

#[test]
fn a_broken_line_is_one_reject_and_the_next_is_read() {
    for (line, detail, place) in [
        (&br#"{"a" 1}"#[..], "missing colon", (2, 6)),
        (br#"{"a":1,"\u0061":2}"#, "duplicate object attribute \"a\"", (2, 15)),
        (br#"{"a":#}"#, "invalid character outside of a string: '#'", (2, 6)),
        ("{\"a\":ä}".as_bytes(), "invalid character outside of a string: U+00E4", (2, 6)),
        (b"{\"a\":\"\xE9\"}", "invalid UTF-8 sequence: 0xE9", (2, 7)),
        (br#"{"a":1e+}"#, "missing decimal exponent digits: '1e+'", (2, 9)),
        (br#"{"a":"\u12"}"#, "bad escape sequence in the string", (2, 11)),
        (br#"{"a":"cut"#, "unterminated string", (3, 0)),
        (br#"{"a":1,"#, "misplaced {", (3, 1)),
    ] {
        let checked = whole("", [b"{}\n", line, b"\n{}\n{}\n"].concat());
        assert_eq!(
            said(checked.only_reject()),
            (&*format!("Error parsing JSON: {detail}"), place.0, place.1)
        );
        assert_eq!(
            (checked.counts(), checked.only_reject().rejected_record.as_deref()),
            ((4, 3, 1), Some(line))
        );
    }
}

#[test]
fn options_widen_the_grammar() {
    let data = b"{\"a\":1,\"a\":2}\n\"\xE9\"\n09\n";
    assert_eq!(whole("", data).rejected_lines(), [1, 2]);
    assert_eq!(
        whole("ALLOW_DUPLICATE = TRUE IGNORE_UTF8_ERRORS = TRUE ENABLE_OCTAL = TRUE", data).rejected_lines(),
        [3]
    );
}

#[test]
fn deep_nesting_is_a_reject() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth) + "\n";
    assert_eq!(whole("", nested(1000) + &nested(1001) + &nested(100_000) + "{}").rejected_lines(), [2, 3]);
}

#[test]
fn values_are_cast_exactly() {
    let nines = "9".repeat(38);
    let data = format!(
        "{{\"n\":{nines}}}\n{{\"N\":\"12\",\"x\":[]}}\n{{\"n\":true}}\n{{\"n\":1{nines}}}\n{{\"n\":[1]}}\n{{\"n\":1,\"d\":\"soon\"}}\n{{\"n\":null}}\n7\n"
    );
    let checked = by_name("n INT NOT NULL, d DATE", &data);
    assert_eq!(
        checked.errors()[..4],
        [
            &*format!("Number out of representable range: type FIXED, value 1{nines}"),
            "Failed to cast variant value [1] to FIXED",
            "Failed to cast variant value \"soon\" to DATE",
            "NULL result in a non-nullable column"
        ]
    );
    assert_eq!(checked.rejected_lines(), [4, 5, 6, 7, 8]);
    assert_eq!(by_name("s VARCHAR(2)", r#"{"s":"\u00e9\n"} {"s":123}"#).counts(), (2, 1, 1));
}

#[test]
fn several_columns_need_names() {
    let error =
        Load::from_sql("CREATE TABLE t (a VARIANT, b INT); COPY INTO t FROM @s FILE_FORMAT = (TYPE = JSON)")
            .unwrap_err();
    assert!(error.to_string().starts_with("002019 (0A000)"), "{error}");
}

#[test]
fn json_is_inferred_in_every_dialect() {
    for (dialect, columns, data, format) in [
        (
            Dialect::Snowflake,
            "a INT",
            "[{\"a\":1}]",
            "FILE_FORMAT = (TYPE = JSON STRIP_OUTER_ARRAY = TRUE) MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE",
        ),
        (Dialect::Snowflake, "v VARIANT", "{\"a\":1}\n", "FILE_FORMAT = (TYPE = JSON)"),
        (Dialect::Redshift, "a INT", "{\"A\":1}\n", "JSON 'auto ignorecase'"),
        (
            Dialect::MatrixOne,
            "a INT",
            "[1]\n",
            "INFILE{'filepath'='...', 'format'='jsonline', 'jsondata'='array'}",
        ),
    ] {
        let load =
            Load::builder().dialect(dialect).sql(format!("CREATE TABLE t ({columns})")).build().unwrap();
        let checked = check_load(&load, &[data.as_bytes()]);
        assert_eq!((checked.counts(), &*checked.report.format), ((1, 1, 0), format));
    }
}

#[test]
fn a_block_that_was_checked_before_an_outer_array_opened() {
    let load = load("a VARIANT", "TYPE = JSON STRIP_OUTER_ARRAY = TRUE");
    let documents = "{\"a\": 1},\n".repeat(100);
    let text = format!("{documents}[{documents}{{}}]\n");
    let check = || load.check([Input::bytes("feed", text.as_bytes())]);
    observe(check()).assert_same(&observe(check().threads(2).chunk_bytes(500)), "small blocks");
}
