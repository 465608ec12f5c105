//! MatrixOne's external tables.

use loadgate::{Dialect, Load, LoadBuilder, Outcome};

use crate::scenario::Observed;
use crate::support::{check_load, folder, loadgate, run, warning_kinds};

fn builder(columns: &str, options: &str) -> LoadBuilder {
    let sql = format!("CREATE EXTERNAL TABLE t ({columns}) INFILE{{'filepath'='f'}}");
    Load::builder().dialect(Dialect::MatrixOne).sql(sql).with(options)
}

fn check(columns: &str, options: &str, data: &str) -> Observed {
    check_load(&builder(columns, options).on_error("continue").build().unwrap(), &[data.as_bytes()])
}

#[test]
fn a_script_with_a_glob_and_a_destination() {
    let sql = r#"# the feed
        create table dest (id int auto_increment, s text, key by_s (s), primary key (id));
        create external table if not exists db.`Feed` (id int(11) unsigned not null, s varchar(2) default null comment "it's")
            infile{"filepath"='in/*.tsv', 'compression'='none'}
            fields terminated by '\t' optionally enclosed by "\"" lines terminated by '\n' ignore 1 rows;
        insert into dest select * from feed;"#;
    let files = folder(&[
        ("t.sql", sql),
        ("in/a.tsv", "id\ts\n\tab\n"),
        ("in/b.tsv", "id\ts\n-1\t\"a\"\n"),
        ("in/c.log", "x"),
    ]);
    let (status, report, _) = run(&mut loadgate(&files, "check -s t.sql --dialect matrixone --json"));
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_eq!(
        (status, &report["totals"]["files"], &report["files"][0]["error_limit"]),
        (1, &2.into(), &().into())
    );
    assert_eq!(report["message"], "internal error: the input value '-1' is not uint32 type for column 0");
}

#[test]
fn bad_definitions_are_refused() {
    for (columns, options, message) in [
        ("a INT, __MO_file_line INT", "", "column name __mo_file_line is reserved"),
        ("a INT PRIMARY KEY", "", "cannot create index on external table"),
        ("a INT", "'colour'='red'", "the keyword 'colour' is not support"),
        ("a INT", "'format'='xml'", "the format 'xml' is not supported"),
        ("a INT", "'format'='jsonline'", "the jsondata must be specified"),
        ("a INT", r"FIELDS TERMINATED BY '\n'", "invalid field delimiter"),
        ("a VECF32(3)", "", "cannot check values of type VECF32"),
    ] {
        let error = builder(columns, options).build().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
    let load = builder("a INT", "URL s3option{'bucket'='b', 'secret_access_key'='hunter2'}").build().unwrap();
    assert!(!format!("{load:?}").contains("hunter2"));
}

#[test]
fn records() {
    let columns = "a INT, b VARCHAR(3)";
    let checked = check(columns, "", "1,a,spare\n\n2\r3,\"a\"b\"\nNULL,\\t\\,\\n\n\"NULL\",\n");
    assert_eq!(
        checked.errors(),
        [
            "invalid input: the data of row 2 contained is less than input columns",
            "internal error: the input value 'NULL' is not int32 type for column 0"
        ]
    );
    assert_eq!(check(columns, "ESCAPED BY ''", "1,ab\\\n2,\\t\\n\n").rejected_lines(), [2]);
    assert_eq!(
        check(columns, "'comment'='#' IGNORE 1 LINES", "\n# note\n\"a\nb\",c\n1,a\n#x\n").counts(),
        (1, 1, 0)
    );
    assert_eq!(
        check(columns, "LINES STARTING BY '>' TERMINATED BY ';'", "x>1,a;junk;>y,b;").counts(),
        (2, 1, 1)
    );
}

#[test]
fn a_fault_of_the_splitter_fails_even_the_error_mode() {
    for (data, outcome) in
        [("1,a\nx,b\n", Outcome::Partial), ("1,a\n2,\"b\n", Outcome::Failed), ("1,a\n2,b\\", Outcome::Failed)]
    {
        assert_eq!(check("a INT, b TEXT", "", data).report.outcome, outcome, "{data}");
    }
}

#[test]
fn types_and_their_words() {
    for (column, good, bad, words) in [
        ("TINYINT", "-128.4", "-128.5", "is not int8 type"),
        ("BIGINT UNSIGNED", "18446744073709551615", "18446744073709551616", "is not uint64 type"),
        ("DECIMAL(20,2)", "1.005", "1e18", "is invalid Decimal128 type"),
        ("FLOAT", "1e38", "1e39", "is not float32 type"),
        ("BOOL", "2.5", "yes", "'yes' is not a valid bool expression"),
        ("VARCHAR(2)", "né", "née", "Data too long for column 'c' at row 2"),
        ("DATE", "20240229", "0000-01-01", "is not Date type"),
        ("DATETIME", "2024-1-2 3:04", "2024-01-02 24:00:00", "is not Datetime type"),
        ("TIME", "-100:59:59", "1:60", "is not Time type"),
        ("YEAR", "99", "1900", "is not Year type"),
        ("UUID", "0123456789abcdef0123456789ABCDEF", "0123", "is not uuid type"),
        ("JSON", "[1]", "[1", "is not json type"),
        ("ENUM('a','b')", "B", "c", "is not Enum type"),
    ] {
        let checked = check(&format!("c {column}"), "", &format!("{good}\n{bad}\n"));
        assert!(
            checked.rejected_lines() == [2] && checked.errors()[0].contains(words),
            "{column}: {:?}",
            checked.errors()
        );
    }
}

#[test]
fn json_lines() {
    let objects = "{\"a\":1,\"b\":null,\"c\":0}\n \n{\"a\":1}\n{\"a\":1,\"B\":2}\n[1,2]\n{\"a\":1,\n{\"a\":1,\"b\":2} {}\n";
    assert_eq!(
        check("a INT, b INT", "'jsondata'='object'", objects).errors(),
        [
            "internal error: the table column is larger than input data column",
            "invalid input: the attr b is not in json",
            "invalid input: not a object",
            "invalid input: incomplete json record",
            "invalid input: the line is not a well-formed json object",
        ]
    );
    let arrays = check("a INT, b INT", "'jsondata'='array'", "[1,\"2\"]\n[1,2,3]\n{}\n");
    assert_eq!(
        arrays.errors(),
        ["invalid input: [1,2,3] , wrong number of colunms", "invalid input: not a json array"]
    );
}

#[test]
fn a_shorthand_that_the_warehouse_lacks_applies_with_a_warning() {
    let report = check_load(&builder("a INT", "").null("n/a").build().unwrap(), &[b"n/a\n"]).report;
    assert_eq!((report.outcome, warning_kinds(&report)), (Outcome::Loaded, vec!["option_not_in_warehouse"]));
}
