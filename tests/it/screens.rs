//! Faults that a screen might pass, once it has learned from many values that load.

use loadgate::{Dialect, Load};

use crate::support::{check, check_load, redshift};

/// The line, well inside good ones.
fn among(good: &str, line: &str) -> String {
    good.repeat(300) + line + &good.repeat(300)
}

#[test]
fn a_repeated_bad_value_hides_no_other() {
    let checked = check("a INT, b VARCHAR(2)", "", among("x,abc\n1,abc\n1,ab\n", "x1,abcdefg\n"));
    assert_eq!(checked.counts(), (1801, 600, 1201));
}

#[test]
fn a_document_with_too_long_a_string() {
    let long = format!("[\"{}\"]\n", "x".repeat(65_536));
    let checked = check_load(&redshift("a SUPER", ""), &[among("[\"x\"]\n", &long).as_bytes()]);
    assert_eq!(checked.rejected_lines(), [301]);
}

#[test]
fn text_past_the_last_fixed_field() {
    let load = redshift("a INT, b VARCHAR(3)", "FIXEDWIDTH 'a:2,b:3'");
    assert_eq!(check_load(&load, &[among("1 abc  \n", "1 abc x\n").as_bytes()]).rejected_lines(), [301]);
}

#[test]
fn a_negative_exponent_does_not_admit_negative_numbers_to_an_unsigned_column() {
    let builder = Load::builder().dialect(Dialect::MatrixOne).sql("CREATE TABLE t (a INT UNSIGNED)");
    let load = builder.with("FIELDS TERMINATED BY ','").build().unwrap();
    assert_eq!(check_load(&load, &[among("10e-1\n", "-7\n").as_bytes()]).rejected_lines(), [301]);
}
