//! How records and fields are read, and where a fault is said to be.

use loadgate::Status;

use crate::support::{QUOTED, check, said, warning_kinds};

/// The value that a field has once it is read, as a number column would echo it.
fn value(options: &str, record: &str) -> String {
    check("a INT, b TEXT", options, record).only_reject().value.clone().unwrap()
}

#[test]
fn a_reject_has_every_field() {
    let checked = check("id INT, qty NUMBER(4,1)", "SKIP_HEADER = 1", "id,qty\r\n1,2\r\n20,many\r\n3,4\r\n");
    insta::assert_snapshot!(serde_json::to_string_pretty(checked.only_reject()).unwrap(), @r#"
    {
      "error": "Numeric value 'many' is not recognized",
      "file": "0.csv",
      "line": 3,
      "character": 4,
      "byte_offset": 16,
      "category": "conversion",
      "code": 100038,
      "sql_state": "22018",
      "column_name": "\"T\"[\"QTY\":2]",
      "row_number": 2,
      "row_start_line": 3,
      "rejected_record": "20,many\r\n",
      "column_type": "NUMBER(4,1)",
      "value": "many",
      "record_line": 3,
      "record_offset": 13
    }
    "#);
}

#[test]
fn the_first_row_has_its_own_message_about_width() {
    let checked = check("a INT, b INT", "", "1,2,3\n4,5,6\n7\n8,9\n");
    let [first, wide, short] = &checked.rejects[..] else { panic!() };
    assert!(
        first
            .error
            .starts_with("Number of columns in file (3) does not match that of the corresponding table (2)")
    );
    assert_eq!((first.code, first.line, first.character), (Some(100_080), Some(2), Some(1)));
    assert_eq!(first.column_name.as_deref(), Some("\"T\"[3]"));
    assert_eq!(said(wide), ("Field delimiter ',' found while expecting record delimiter '\\n'", 2, 4));
    assert_eq!(said(short), ("End of record reached while expected to parse column '\"T\"[\"B\":2]'", 3, 2));
}

#[test]
fn the_last_record_loses_its_line_feed_and_is_pointed_at_there() {
    let checked = check("a INT, b INT", "", "123\n");
    let reject = checked.only_reject();
    assert_eq!(
        (&**reject.rejected_record.as_ref().unwrap(), reject.line, reject.character),
        (&b"123"[..], Some(1), Some(4))
    );
}

#[test]
fn a_fault_of_structure_wins_and_then_the_leftmost_column() {
    let checked = check("a INT, b INT, c INT", "", "1,2,3\nx,y,z,w\n1,y,z\n");
    assert_eq!(
        checked.rejects.iter().map(|reject| reject.code.unwrap()).collect::<Vec<_>>(),
        [100_016, 100_038]
    );
    assert_eq!(checked.rejects[1].value.as_deref(), Some("y"));
}

#[test]
fn quotes_hold_separators_and_are_doubled() {
    assert_eq!(value(QUOTED, "\"a,\"\"b\"\"\r\nc\"  ,z\n"), "a,\"b\"\r\nc");
    assert_eq!(value("FIELD_OPTIONALLY_ENCLOSED_BY = ''''", "'it''s',z\n"), "it's");
    assert_eq!(value("", "\"7\",z\n"), "\"7\"");
}

#[test]
fn a_quote_opens_only_as_the_first_byte() {
    assert_eq!(value(QUOTED, "5\" x,\"z\"\n"), "5\" x");
    assert_eq!(value(QUOTED, " \"7\",z\n"), " \"7\"");
    assert_eq!(value(&format!("{QUOTED} TRIM_SPACE = TRUE"), " \t\" x \"\t ,z\n"), " x ");
}

#[test]
fn junk_after_a_quote_loses_the_rest_of_its_line() {
    let checked = check("a TEXT, b TEXT", QUOTED, "\"a\"é,\"open\n1,\"b\"\x16\n2,c\n");
    assert_eq!(said(&checked.rejects[0]), ("Found character 'é' instead of field delimiter ','", 1, 4));
    assert_eq!(
        said(&checked.rejects[1]),
        ("Found character '\\u0016' instead of record delimiter '\\n'", 2, 6)
    );
    assert_eq!(checked.counts(), (3, 1, 2));
}

#[test]
fn a_row_that_is_too_wide_still_honours_its_quotes() {
    assert_eq!(check("a TEXT", QUOTED, "a\nb,\"c\nd\"\ne\n").counts(), (3, 2, 1));
}

#[test]
fn an_unclosed_quote_takes_the_rest_of_the_file_and_says_so() {
    let data = "1,a\n2,\"b\n3,c\n4,d\n";
    let checked = check("a INT, b TEXT", QUOTED, data);
    assert_eq!(
        said(checked.only_reject()),
        ("matching enclosing character '\"' not found before end of file", 2, 3)
    );
    assert!(checked.report.causes[0].advice.as_ref().unwrap().contains("2 more lines: lines 2 to 4"));
    assert_eq!(check("a INT, b TEXT", &format!("{QUOTED} MULTI_LINE = FALSE"), data).counts(), (4, 3, 1));
}

#[test]
fn an_escape_makes_a_separator_or_itself_literal_and_otherwise_stays() {
    assert_eq!(value("", "a\\,b\\\\c\\d\\\r\ne,z\n"), "a,b\\c\\d\r\ne");
    assert_eq!(value("ESCAPE_UNENCLOSED_FIELD = NONE", "a\\,z\n"), "a\\");
    assert_eq!(value(QUOTED, "\"a\\\",z\n"), "a\\");
    assert_eq!(value(&format!("{QUOTED} ESCAPE = '\\\\'"), "\"a\\\"b\\\\c\\d\"\"\",z\n"), "a\"b\\c\\d\"");
}

#[test]
fn delimiters_have_many_spellings() {
    for (spelling, delimiter) in [
        ("'\\t'", "\t"),
        ("'\\\\t'", "\t"),
        ("'0x1f'", "\x1f"),
        ("'\\037'", "\x1f"),
        ("'\\xC2\\xA2'", "¢"),
        ("'~|~'", "~|~"),
    ] {
        assert_eq!(
            value(&format!("FIELD_DELIMITER = {spelling}"), &format!("a,~{delimiter}z\n")),
            "a,~",
            "{spelling}"
        );
    }
    assert_eq!(
        check("a VARCHAR(2)", "FIELD_DELIMITER = NONE", "a,b\n").only_reject().value.as_deref(),
        Some("a,b")
    );
}

#[test]
fn only_line_feeds_count_as_lines() {
    let checked = check("a INT", "RECORD_DELIMITER = ';'", "1;2;x;\n4;y");
    assert_eq!(
        checked
            .rejects
            .iter()
            .map(|reject| (reject.row_number.unwrap(), said(reject).1, said(reject).2))
            .collect::<Vec<_>>(),
        [(3, 1, 5), (5, 2, 3)]
    );
    assert_eq!(value("", "a\rb,z\n"), "a\rb");
}

#[test]
fn blank_lines_are_rows_unless_skipped() {
    assert_eq!(said(check("a INT, b INT", "", "1,2\r\n\r\n3,4\r\n").only_reject()).2, 2);
    assert_eq!(check("a INT", "", "1\n\n2\n").counts(), (3, 3, 0));
    let skipped = check("a INT, b INT", "SKIP_BLANK_LINES = TRUE", "1,2\n\n\r\n3,4\n");
    assert_eq!((skipped.counts(), skipped.report.files[0].status), ((4, 2, 0), Status::Loaded));
}

#[test]
fn a_header_is_physical_lines() {
    assert_eq!(check("a TEXT", &format!("{QUOTED} SKIP_HEADER = 2"), "\"a\nb\nc\n").counts(), (1, 1, 0));
    let swallowed =
        check("a INT", "SKIP_HEADER = 1 RECORD_DELIMITER = '\\r'", "a\r".to_owned() + &"1\r".repeat(50));
    assert_eq!((swallowed.counts(), warning_kinds(&swallowed.report)), ((0, 0, 0), vec!["no_rows"]));
    assert!(check("a INT", "SKIP_HEADER = 1", "a").report.warnings.is_empty());
}

#[test]
fn a_byte_order_mark_is_skipped_but_counts_in_offsets() {
    assert_eq!(check("a INT", "", "\u{FEFF}1\nx\n").only_reject().byte_offset, Some(5));
    assert_eq!(check("a INT", "SKIP_BYTE_ORDER_MARK = FALSE", "\u{FEFF}1\n2\n").rejected_lines(), [1]);
}

#[test]
fn nulls() {
    let rejected = |options: &str| {
        check("a INT NOT NULL, b INT", &format!("{QUOTED} {options}"), "1,\n2,\"\"\n3,\\N\n4,-\n,5\n0,6\n")
            .rejected_lines()
    };
    assert_eq!(rejected(""), [2, 4, 5]);
    assert_eq!(rejected("EMPTY_FIELD_AS_NULL = FALSE"), [1, 2, 4, 5]);
    assert_eq!(rejected("EMPTY_FIELD_AS_NULL = FALSE NULL_IF = ('', '-', '0')"), [3, 5, 6]);
    assert_eq!(
        check("a TEXT NOT NULL", "TRIM_SPACE = TRUE", "x\n \n").only_reject().error,
        "NULL result in a non-nullable column"
    );
}

#[test]
fn without_the_count_check_rows_are_cut_and_padded() {
    let checked = check(
        "a INT, b INT NOT NULL, c INT",
        "ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE",
        "1,2,3,junk\n1,2\n1\n",
    );
    assert_eq!((checked.only_reject().code, checked.rejected_lines()), (Some(100_072), vec![3]));
}

#[test]
fn invalid_utf8_is_shown_in_hex_and_kept_in_base64() {
    let checked = check("a INT, b VARCHAR(3)", "", b"1,a\xE6\x9Db\n");
    assert_eq!(said(checked.only_reject()), ("Invalid UTF8 detected in string 'a0xE60x9Db'", 1, 3));
    assert_eq!(serde_json::to_value(checked.only_reject()).unwrap()["rejected_record_base64"], "MSxh5p1i");
    let replaced = check("a VARCHAR(3)", "REPLACE_INVALID_CHARACTERS = TRUE", b"a\xFFb\na\xE6\x9Db\n");
    assert_eq!(replaced.rejected_lines(), [2]);
}

const BY_NAME: &str = "PARSE_HEADER = TRUE MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE";

#[test]
fn columns_are_matched_by_name() {
    let checked =
        check("id INT, day DATE, absent INT", BY_NAME, "Day,extra,ID\n2024-01-02,?,1\n2024-01-02,?,x\n");
    assert_eq!(checked.only_reject().column_name.as_deref(), Some("\"T\"[\"ID\":3]"));
    let case_sensitive = "PARSE_HEADER = TRUE MATCH_BY_COLUMN_NAME = CASE_SENSITIVE";
    assert_eq!(check("id INT NOT NULL", case_sensitive, "id\n1\n2\n").counts(), (2, 0, 2));
    assert_eq!(check("id INT NOT NULL", case_sensitive, "ID\n1\n2\n").counts(), (2, 2, 0));
}

#[test]
fn a_bad_header_fails_the_file() {
    for (header, detail) in
        [("a,,b", "empty string"), ("a,b,a", "duplicated column names \"a\""), ("a,\"b", "broken quote")]
    {
        let checked = check("a INT", &format!("{QUOTED} {BY_NAME}"), format!("{header}\n1,2,3\n"));
        assert!(checked.only_reject().error.contains(detail));
        assert_eq!(checked.report.files[0].status, Status::LoadFailed);
    }
}

#[test]
fn a_row_wider_than_the_header_ends_the_file_at_its_batch() {
    let data = ["a\nx\n", &"1\n".repeat(4200), "y\n1,2\n", &"1\n".repeat(50)].concat();
    let checked = check("a INT", BY_NAME, data);
    assert_eq!(checked.counts(), (4253, 4095, 3));
    assert!(checked.report.warnings[0].text.ends_with("Good rows lost with it: 155."));
}

#[test]
fn metadata_columns_take_no_field() {
    let options = format!(
        "{BY_NAME} ERROR_ON_COLUMN_COUNT_MISMATCH = FALSE INCLUDE_METADATA = (n = METADATA$FILE_ROW_NUMBER)"
    );
    assert_eq!(check("a INT, n INT NOT NULL", &options, "a,n\n1,word\n").counts(), (1, 1, 0));
}
