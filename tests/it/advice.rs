//! Why rows are rejected, and fixes that do what they say.

use std::io::Write;

use loadgate::{Load, Outcome, Report};

use crate::support::{QUOTED, check, check_load, load, redshift};

const TABLE: &str = "id INT, name VARCHAR(6), day DATE";
const ROWS: &str = "1,Ann,2024-01-02\n2,Bo,2024-01-03\n3,Cy,2024-01-04\n";

fn report(load: &Load, data: impl AsRef<[u8]>) -> Report {
    check_load(load, &[data.as_ref()]).report
}

fn advice(report: &Report) -> &str {
    report.causes[0].advice.as_deref().unwrap_or_default()
}

/// The options that a text says to use.
pub fn proposed(text: &str) -> &str {
    let (_, options) = text.split_once("Use ").or(text.split_once(" use ")).unwrap();
    options.split(". ").next().unwrap().split(", and remove").next().unwrap().trim_end_matches('.')
}

#[test]
fn a_wrong_format_is_said_once_and_its_fix_loads_the_file() {
    let utf16: Vec<_> = format!("\u{FEFF}{ROWS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (data, fix) in [
        (ROWS.replace(',', ";").into_bytes(), "FIELD_DELIMITER = ';'"),
        (format!("id,name,day\n{ROWS}").replace(',', "\t").into(), r"FIELD_DELIMITER = '\t' SKIP_HEADER = 1"),
        (ROWS.replace('\n', "\r").into(), r"RECORD_DELIMITER = '\r'"),
        (
            "{\"id\":1,\"day\":\"2024-01-02\"}\n".repeat(3).into(),
            "TYPE = JSON MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE",
        ),
        (ROWS.replace('\n', ",\n").into(), "ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE"),
        (utf16, "ENCODING = 'UTF16'"),
    ] {
        let report = check(TABLE, "", &data).report;
        assert_eq!(proposed(report.diagnosis.as_ref().unwrap()), fix);
        assert!(report.causes.iter().all(|cause| cause.advice == report.diagnosis));
        assert_eq!(check(TABLE, fix, &data).counts(), (3, 3, 0), "{fix}");
    }
}

#[test]
fn compression_is_named_either_way() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    packed.write_all(ROWS.as_bytes()).unwrap();
    let packed = packed.finish().unwrap();
    assert_eq!(proposed(advice(&report(&redshift(TABLE, "CSV"), &packed))), "GZIP");
    assert!(advice(&report(&redshift(TABLE, "CSV GZIP"), ROWS)).contains("not compressed. Remove GZIP."));
    assert!(advice(&report(&redshift(TABLE, "CSV GZIP"), &packed[..30])).contains("cut short"));
}

#[test]
fn an_option_that_is_proposed_clears_its_rejects() {
    for (before, after, fix) in [
        ("id,name,day\n", &b""[..], "SKIP_HEADER = 1"),
        ("Sales\n\nid,name,day\n", b"", "SKIP_HEADER = 3"),
        ("", b"\n", "SKIP_BLANK_LINES = TRUE"),
        ("", b"4,\"a\\\"b\",\n", r"ESCAPE = '\\'"),
        ("", b"4,c:\\,\n", "ESCAPE_UNENCLOSED_FIELD = NONE"),
        ("", b"4, \"a,b\",\n", "TRIM_SPACE = TRUE"),
        ("", b"4,Di      ,\n", "TRIM_SPACE = TRUE"),
        ("", b"4,Di,0000-00-00\n5,Ed,n/a\n", r"NULL_IF = ('\\N', '0000-00-00', 'n/a')"),
        ("", b"4,Ren\xE9,\n", "ENCODING = 'WINDOWS1252'"),
        ("", b"4,Di\n", "ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE"),
    ] {
        let data = [before.as_bytes(), ROWS.as_bytes(), after].concat();
        let report = check(TABLE, QUOTED, &data).report;
        assert_eq!((proposed(advice(&report)), &report.diagnosis), (fix, &None));
        assert_eq!(check(TABLE, &format!("{QUOTED} {fix}"), &data).report.outcome, Outcome::Loaded, "{fix}");
    }
}

#[test]
fn a_fault_that_only_the_supplier_can_mend_is_named() {
    for (line, words) in [
        ("4,\"a\"b\",\n", "not doubled"),
        ("4,Li, Jo,2024-01-05\n", "probably in NAME"),
        ("4,a\nb,2024-01-05\n", "line break"),
        ("4,D", "cut off"),
        ("id,name,day\n", "header stands again"),
        ("TOTAL 3\n", "trailer, and not like a row. Its count of 3 agrees"),
        ("END,4\n", "has the number 4, and there are 3 rows"),
        ("\"1,5\",a,\n", "decimal comma"),
        ("\"1,500\",a,\n", "could mark decimals or thousands"),
        ("1 500 000,a,\n", "thousands"),
        ("€15,a,\n", "currency"),
        ("(15),a,\n", "brackets"),
        ("4,a,2023-02-29\n", "no such day"),
        ("4,a,20245-02-01\n", "five digits"),
        ("4,a,25.03.2024\n", "no option reads that as well"),
    ] {
        let report = check(TABLE, QUOTED, format!("{ROWS}{line}")).report;
        assert!(
            advice(&report).contains(words) && !advice(&report).contains("Use "),
            "{line}: {}",
            advice(&report)
        );
    }
}

#[test]
fn a_trial_says_what_else_would_change() {
    let report = check("n INT, note TEXT", "", "1,NULL\n2,a\nNULL,b\n").report;
    assert!(
        advice(&report)
            .ends_with("it rescues 1 row. In 2 sampled rows that loaded, it changes 1 value in NOTE.")
    );
}

#[test]
fn a_date_order_is_proposed_only_where_it_is_certain() {
    let certain = check("d DATE", "", "25.03.2024\n01.04.2024\n").report;
    assert_eq!(proposed(advice(&certain)), "DATE_FORMAT = 'DD.MM.YYYY'");
    assert!(
        advice(&check("d DATE", "", "02.03.2024\n01.04.2024\n").report)
            .contains("both DD.MM.YYYY and MM.DD.YYYY")
    );
    assert_eq!(
        proposed(advice(&report(&redshift("t TIMESTAMP", ""), "1700000000\n"))),
        "TIMEFORMAT 'epochsecs'"
    );
}

#[test]
fn a_larger_column_fits_even_the_values_that_other_faults_hide() {
    let data = format!("1,abcdefg,\n{}x,abcdefghijk,\n", ROWS.repeat(300));
    let found = report(&load(TABLE, ""), &data);
    let alter = advice(&found).split_once("Run ").unwrap().1.split_inclusive(';').next().unwrap();
    assert_eq!(alter, r#"ALTER TABLE "T" ALTER COLUMN "NAME" SET DATA TYPE VARCHAR(11);"#);
    let altered = Load::from_sql(format!("CREATE TABLE t ({TABLE}); {alter} COPY INTO t FROM @s")).unwrap();
    assert_eq!(report(&altered, data.replace('x', "9")).outcome, Outcome::Loaded);

    assert!(advice(&check("n NUMBER(4,1)", "", "1\n999.96\n").report).contains("NUMBER(5,1)"));
    assert!(advice(&report(&redshift("n SMALLINT", ""), "1\n70000\n")).contains("Declare n as BIGINT"));
    let bytes = report(&redshift("s VARCHAR(3)", ""), "abc\nnée\n");
    assert!(advice(&bytes).contains("counts bytes") && advice(&bytes).contains("TYPE VARCHAR(4);"));
}

#[test]
fn a_parameter_that_does_harm_is_to_be_removed() {
    assert!(
        advice(&report(&redshift("s TEXT NOT NULL, n INT", "EMPTYASNULL"), "a|1\n|2\n"))
            .contains("Remove EMPTYASNULL.")
    );
    let escaped = report(&redshift("s TEXT, n INT", "ESCAPE"), "a|1\nb\\|2\n");
    assert!(
        advice(&escaped).contains("backslash at the end of s") && advice(&escaped).contains("Remove ESCAPE.")
    );
}

#[test]
fn a_header_in_another_order_explains_the_values_that_then_fail() {
    let report = check(TABLE, "SKIP_HEADER = 1", "day,id,name\n2024-01-02,1,Ann\n").report;
    assert!(report.diagnosis.unwrap().ends_with(r#"("DAY", "ID", "NAME")."#));
}

#[test]
fn a_record_too_long_to_keep_whole_still_gets_its_count() {
    assert!(
        advice(&check(TABLE, "", format!("{ROWS}{}\n", "a,".repeat(30_000))).report)
            .contains("30,001 fields")
    );
}
