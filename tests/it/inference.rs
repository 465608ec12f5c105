//! The format that is inferred when the SQL states none.

use loadgate::{Load, LoadBuilder, Outcome, Report};

use crate::support::{check_load, warning_kinds};

fn table() -> LoadBuilder {
    Load::builder().sql("CREATE TABLE t (id INT, full_name VARCHAR(9), day DATE)")
}

fn infer(load: LoadBuilder, data: &str) -> Report {
    check_load(&load.build().unwrap(), &[data.as_bytes()]).report
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let clean = "id,Full Name,day\n1,\"Li, Ann\",2024-01-02\n2,Bo,2024-01-03\n";
    let separated = |delimiter| clean.replace(',', delimiter).replace(&format!("Li{delimiter}"), "Li,");
    for (data, clause) in [
        (clean.into(), "SKIP_HEADER = 1"),
        (separated(";"), "FIELD_DELIMITER = ';'"),
        (separated("\t"), r"FIELD_DELIMITER = '\t'"),
        (separated("||"), "FIELD_DELIMITER = '||'"),
        (clean.replace('"', "'"), "FIELD_OPTIONALLY_ENCLOSED_BY = ''''"),
        (format!("\u{FEFF}{}", clean.replace('\n', "\r\n")), "SKIP_HEADER = 1"),
        (
            clean.replace('\n', "\r").replace("Full Name", "full_name"),
            r"RECORD_DELIMITER = '\r' PARSE_HEADER = TRUE",
        ),
        (format!("Orders for January,,\n\n{clean}"), "SKIP_HEADER = 3"),
        (clean.replace('\n', "\n\n"), "SKIP_BLANK_LINES = TRUE"),
        (clean.split_once('\n').unwrap().1.into(), "(TYPE = CSV FIELD_OPTIONALLY_ENCLOSED_BY = '\"')"),
    ] {
        let report = infer(table(), &data);
        assert!(report.format_inferred && report.format.contains(clause), "{data:?}: {}", report.format);
        assert_eq!(
            (report.outcome, report.totals.rows_loaded, report.warnings.len()),
            (Outcome::Loaded, 2, 0),
            "{data:?}"
        );
        assert_eq!(
            infer(table().with(&report.format), &data).totals,
            report.totals,
            "the clause can be pasted"
        );
    }
}

#[test]
fn a_bad_first_row_is_not_taken_for_a_header() {
    for first in ["n/a,Ann,2024-01-02", "x,Ann,", "oops", "?,Ann,-"] {
        assert_eq!(infer(table(), &format!("{first}\n2,Bo,2024-01-03\n")).totals.rows_rejected, 1, "{first}");
    }
}

#[test]
fn a_header_with_other_names_is_skipped_with_a_warning() {
    let report = infer(table(), "Nr,Kunde,Datum\n1,Ann,2024-01-02\n");
    assert_eq!((report.outcome, warning_kinds(&report)), (Outcome::Loaded, vec!["header_assumed"]));
}

#[test]
fn a_feed_of_another_width_still_gets_its_delimiter() {
    assert!(infer(table(), "1|a|b|c\n2|a|b|c\n").format.contains("FIELD_DELIMITER = '|'"));
}

#[test]
fn only_a_format_option_turns_inference_off() {
    let data = "id;full_name;day\n1;Ann;2024-01-02\n2;Bo;2024-01-03\n";
    assert_eq!(infer(table().with("ON_ERROR = CONTINUE"), data).totals.rows_loaded, 2);
    assert_eq!(infer(table().skip_header(2), data).totals.rows_loaded, 1);
    assert_eq!(infer(table().delimiter(","), data).totals.rows_loaded, 0);
    assert!(!infer(table().with("SKIP_HEADER = 1"), data).format_inferred);
    assert!(!infer(table().sql("COPY INTO t FROM @s"), data).format_inferred);
}
