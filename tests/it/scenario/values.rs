//! Types, values for them, and ways to spoil those.

use arbitrary::{Result, Unstructured};
use loadgate::Dialect;

pub const NUMBERS: &[&str] = &[
    "7",
    "-12",
    "+3",
    "0.05",
    "99.95",
    "999.994",
    ".5",
    "5.",
    "1.500",
    "0.0100",
    "1234567",
    "123456789012345.67",
    " 42 ",
    "1e5",
    "-2.5E-07",
    "1e308",
    "NaN",
    "32767",
    "2147483647",
    "-9223372036854775808",
];
const DATES: &[&str] = &[
    "2024-01-31",
    "2023-02-28",
    "2024-02-29",
    "12/31/1999",
    "1/2/2003",
    "05-Mar-2024",
    "1700000000",
    "20240131",
    "04/03/2024",
    "05/05/2024",
    "7/9/24",
    "2024-01-31 00:00:00",
];
const TIMESTAMPS: &[&str] = &[
    "2024-01-31 23:59:59",
    "2024-04-30T01:02:03.456789Z",
    "2024-11-30 10:00:00 +05:30",
    "2024-11-30T10:00:00-08:00",
    "2024-03-01 00:10:00.25+05:30",
    "2024-04-30 01:02:03.400000",
    "1700000000",
    "31535999999999",
    "Thu, 21 Dec 2000 04:01:07 PM",
];
const TIMES: &[&str] = &["23:59:59", "1:5", "12:30 AM", "09:10:11.123"];
const TEXTS: &[&str] = &[
    "a",
    "abc",
    "abcd",
    "né",
    "東京駅",
    "NULL",
    "N",
    "x y",
    "longer than most, with a comma",
    "two\nlines",
    "5\" nail",
    "c:\\dir\\",
];

/// Types, each with values that are mostly good in it.
const SNOWFLAKE: &[(&str, &[&str])] = &[
    ("VARCHAR", TEXTS),
    ("VARCHAR(3)", TEXTS),
    ("INT", NUMBERS),
    ("NUMBER(5,2)", NUMBERS),
    ("NUMBER(3,1)", NUMBERS),
    ("NUMBER(2,2)", NUMBERS),
    ("NUMBER(17,2)", NUMBERS),
    ("FLOAT", NUMBERS),
    ("DATE", DATES),
    ("TIMESTAMP", TIMESTAMPS),
    ("TIMESTAMP(3)", TIMESTAMPS),
    ("TIME", TIMES),
    ("BOOLEAN", &["true", "F", "0", "1", "Yes"]),
    ("BINARY(2)", &["00ff", "AB"]),
    ("VARIANT", &["1", "{\"a\":[1,2]}", r#"[{"a": "", "b": {"a": -1.5e3}}, "\"é"]"#, "null", "'x'"]),
];

/// Bytes that mean something to some reader.
const JUNK: &[&[u8]] = &[
    b"\"", b"\"\"", b"'", b"\\", b"\\\\", b"\\N", b"!", b",", b"|", b"||", b"\n", b"\r\n", b"\r", b" ",
    b"\t", b"-", b".", b"e", b"0", b"9", b"\xE9", b"\0", b"~", b"{", b"}", b"[", b"]", b":", b"#",
    b"\\u00e9", b"\\u0000", b"null",
];

const INTEGERS: &[&str] =
    &["7", "-12", "127", "32767", "2147483647", "1999999999", "9223372036854775807", "", " 4"];
const ISO_DATES: &[&str] = &[
    "2024-01-31",
    "2024-02-29",
    "0001-01-01",
    "2024-01-31 23:59:59",
    "20240131",
    "1700000000",
    "1/2/2003",
    "25.12.2003",
];
const REDSHIFT: &[(&str, &[&str])] = &[
    ("VARCHAR", TEXTS),
    ("VARCHAR(3)", TEXTS),
    ("CHAR(3)", TEXTS),
    ("SMALLINT", INTEGERS),
    ("INT", INTEGERS),
    ("BIGINT", INTEGERS),
    ("DECIMAL(5,2)", NUMBERS),
    ("DECIMAL(19,2)", NUMBERS),
    ("REAL", NUMBERS),
    ("FLOAT8", NUMBERS),
    ("DATE", ISO_DATES),
    ("TIMESTAMP", ISO_DATES),
    ("TIMESTAMPTZ", TIMESTAMPS),
    ("TIME", TIMES),
    ("BOOL", &["true", "F", "0"]),
    ("SUPER", &["1", "{\"a\":[1,2]}", r#"{"a": true, "b": ["x", null]}"#]),
];
const MATRIXONE: &[(&str, &[&str])] = &[
    ("TEXT", TEXTS),
    ("VARCHAR(3)", TEXTS),
    ("TINYINT", INTEGERS),
    ("INT", NUMBERS),
    ("INT UNSIGNED", INTEGERS),
    ("BIGINT", INTEGERS),
    ("DECIMAL(5,2)", NUMBERS),
    ("FLOAT", NUMBERS),
    ("DATE", ISO_DATES),
    ("DATETIME", ISO_DATES),
    ("TIME", TIMES),
    ("BOOL", &["true", "F", "0", "2.5"]),
    ("JSON", &["1", "{\"a\":[1,2]}"]),
    ("YEAR", &["2024", "99"]),
    ("BINARY(3)", TEXTS),
];

pub fn types(dialect: Dialect) -> &'static [(&'static str, &'static [&'static str])] {
    match dialect {
        Dialect::Redshift => REDSHIFT,
        Dialect::MatrixOne => MATRIXONE,
        _ => SNOWFLAKE,
    }
}

/// A column list, and two values for each column.
pub fn columns(u: &mut Unstructured, dialect: Dialect) -> Result<(String, Vec<[&'static str; 2]>)> {
    let (mut definitions, mut columns) = (Vec::new(), Vec::new());
    for n in 0..*u.choose(&[1, 2, 3, 3, 5, 35])? {
        let (name, values) = *u.choose(types(dialect))?;
        definitions.push(format!("c{n} {name} {}", u.choose(&["", "", "NOT NULL"])?));
        columns.push([*u.choose(values)?, *u.choose(values)?]);
    }
    Ok((definitions.join(", "), columns))
}

/// One of each of some of the groups.
pub fn options(u: &mut Unstructured, groups: &[&[&str]]) -> Result<String> {
    let mut options = String::new();
    for choices in groups {
        if u.ratio(1, 4)? {
            options = format!("{options} {}", u.choose(choices)?);
        }
    }
    Ok(options)
}

/// One or two files that start with `start`, and go on until the bytes run out.
pub fn files(
    u: &mut Unstructured,
    start: &str,
    mut row: impl FnMut(&mut Unstructured) -> Result<Vec<u8>>,
) -> Result<Vec<Vec<u8>>> {
    let mut files = vec![start.as_bytes().to_vec(); u.int_in_range(1..=2)?];
    for left in (0..files.len()).rev() {
        let until = u.len() * left / 2;
        while u.len() > until {
            // Repeats make a file long enough for the screens to learn from it.
            files[left].extend(row(u)?.repeat(*u.choose(&[1, 1, 1, 1, 2, 9])?));
        }
    }
    Ok(files)
}

/// Makes a small change to a field and its separator.
pub fn spoil(u: &mut Unstructured, field: &mut Vec<u8>) -> Result<()> {
    let at = u.choose_index(field.len())?;
    match u.int_in_range(0..=6)? {
        0 | 1 => {
            for byte in field[at..].iter_mut().filter(|byte| byte.is_ascii_digit()).take(2) {
                *byte = u.int_in_range(b'0'..=b'9')?;
            }
        }
        2 | 3 => drop(field.splice(at..at, u.choose(JUNK)?.iter().copied())),
        4 => drop(field.splice(..field.len() - 1, u.choose(JUNK)?.iter().copied())),
        5 => drop(field.drain(at..=u.int_in_range(at..=field.len() - 1)?)),
        _ => field[at] = u.arbitrary()?,
    }
    Ok(())
}
