//! The harness of the byte-level targets. An input is a letter that selects a format, a digit that selects
//! a SIMD level, and then the data.

use std::sync::OnceLock;

use loadgate::fuzzing::assert_simd_equals_scalar;
use loadgate::{Dialect, Load};

use crate::scenario::differential::count_json_lines;
use crate::{select_by_letter, select_simd};

/// A dialect, the columns of a table, and options in the dialect's syntax.
pub type Format = (Dialect, &'static str, &'static str);

/// The formats of one target, whose SQL is parsed at the first case.
pub struct Formats {
    formats: &'static [Format],
    loads: OnceLock<Vec<Load>>,
}

impl Formats {
    pub const fn new(formats: &'static [Format]) -> Self {
        Self { formats, loads: OnceLock::new() }
    }

    /// Takes the data as the records of a file.
    pub fn fuzz_records(&self, input: &[u8]) {
        let [format_selector, simd_selector, data @ ..] = input else { return };
        let loads = self.loads.get_or_init(|| {
            self.formats
                .iter()
                .map(|&(dialect, columns, options)| build_load(dialect, columns, options))
                .collect()
        });
        compare(select_by_letter(loads, *format_selector), *simd_selector, data);
    }

    /// Takes each line of the data as a value, and each format's columns as one type.
    ///
    /// Values alternate between two columns of that type, because a screen finds the end of a value by its
    /// separator: a delimiter in the first column, and a line feed in the last.
    pub fn fuzz_values(&self, input: &[u8]) {
        let [format_selector, simd_selector, data @ ..] = input else { return };
        let loads = self.loads.get_or_init(|| self.formats.iter().map(build_value_load).collect());
        let mut records = Vec::with_capacity(2 * data.len());
        let mut values = data.split(|&byte| byte == b'\n');
        while let Some(first) = values.next() {
            records.extend_from_slice(first);
            records.push(b'|');
            records.extend_from_slice(values.next().unwrap_or(first));
            records.push(b'\n');
        }
        compare(select_by_letter(loads, *format_selector), *simd_selector, &records);
    }
}

fn compare(load: &Load, simd_selector: u8, data: &[u8]) {
    let rows = assert_simd_equals_scalar(load, select_simd(simd_selector), data);
    count_json_lines(&rows);
}

fn build_value_load(&(dialect, type_name, options): &Format) -> Load {
    let delimiter = match dialect {
        Dialect::Redshift => "DELIMITER '|'",
        Dialect::MatrixOne => "FIELDS TERMINATED BY '|'",
        _ => "FIELD_DELIMITER = '|'",
    };
    build_load(dialect, &format!("a {type_name}, b {type_name}"), &format!("{delimiter} {options}"))
}

fn build_load(dialect: Dialect, columns: &str, options: &str) -> Load {
    let builder = Load::builder().dialect(dialect).sql(format!("CREATE TABLE t ({columns})")).with(options);
    builder.build().unwrap_or_else(|error| panic!("invalid format ({columns}) {options}: {error}"))
}
