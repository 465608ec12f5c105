//! A missing row is outstanding until a loaded row is shown to be that row.

use std::collections::BTreeSet;
use std::fs;

use loadgate::{Load, Warehouse};
use proptest::collection::vec;
use proptest::prelude::*;
use tempfile::TempDir;

use crate::properties::config;
use crate::support::{folder, loadgate, run, warning_kinds};
use crate::warehouse::{column, owed};

const KEYED: &str = "id INT PRIMARY KEY, code INT, amount INT";
const KEYLESS: &str = "id INT, code INT, amount INT";

struct Fixture(TempDir);

impl Fixture {
    fn new(columns: &str) -> Self {
        Self(folder(&[(
            "t.sql",
            &format!("CREATE TABLE t ({columns}); COPY INTO t FROM @s ON_ERROR = CONTINUE"),
        )]))
    }

    /// Returns the exit status, and both outputs.
    fn run(&self, arguments: &str) -> (i32, String) {
        let (status, output, error) = run(&mut loadgate(&self.0, arguments));
        (status, output + &error)
    }

    fn load(&self, text: &str, options: &str) -> (i32, String) {
        fs::write(self.0.path().join("feed.csv"), text).unwrap();
        self.run(&format!("load feed.csv -s t.sql --fail-on warning {options}"))
    }

    fn retry(&self, text: &str, options: &str) -> (i32, String) {
        fs::write(self.0.path().join("mended.csv"), text).unwrap();
        self.run(&format!("load --retry 1 mended.csv --fail-on warning {options}"))
    }

    fn count_owed(&self) -> u64 {
        owed(&self.0).iter().sum()
    }
}

#[test]
fn the_next_days_file_settles_nothing() {
    for columns in [KEYED, KEYLESS] {
        let fixture = Fixture::new(columns);
        fixture.load("1,7,1\n2,7,x\nx,7,1\n", "--on-error abort");
        assert_eq!(fixture.load("4,8,2\n5,8,2\n6,7,1\n", "--on-error abort").0, 0);
        assert_eq!(fixture.count_owed(), 3, "{columns}");
    }
}

#[test]
fn a_row_that_is_retried_twice_is_refused_and_settles_no_other() {
    for columns in [KEYED, KEYLESS] {
        let fixture = Fixture::new(columns);
        fixture.load("1,1,1\n2,2,x\n3,3,x\n", "");
        assert_eq!(fixture.retry("2,2,2\n", "").0, 0);
        let (status, error) = fixture.retry("2,2,2.0\r\n", "");
        assert!(status == 2 && error.contains("repeats 1 row that job 2 has loaded"), "{error}");
        assert_eq!(fixture.retry("2,2,2.0\r\n", "--force").0, 4);
        assert_eq!((fixture.count_owed(), fixture.run("rejects --job 1 --raw -").1), (1, "3,3,x\n".into()));
        assert_eq!(fixture.run("rejects --job 1 --raw - --include-settled").1, "2,2,x\n3,3,x\n");
    }
}

#[test]
fn a_key_identifies_a_row_whose_other_values_have_changed() {
    let fixture = Fixture::new("id INT, code INT, amount INT, UNIQUE (id)");
    fixture.load("1,1,1\n2,2,x\n", "");
    assert_eq!((fixture.retry("2,9,9\n", "").0, fixture.count_owed()), (0, 0));
}

#[test]
fn an_undecided_row_stays_outstanding_until_it_is_written_off() {
    let fixture = Fixture::new(KEYLESS);
    fixture.load("1,1,1\nx,2,2\ny,2,2\nz,3,3\n", "");
    let (status, report) = fixture.retry("2,2,2\n", "");
    assert!(status == 4 && report.contains("cannot be identified"), "{report}");
    assert_eq!(fixture.count_owed(), 3);
    assert_eq!(fixture.run("rejects --job 1 --line 2 --write-off").1, "Wrote off 1 row.\n");
    assert_eq!((fixture.retry("3,2,2\n", "").0, fixture.count_owed()), (0, 1));
    assert_eq!(fixture.run("rejects --job all --write-off").1, "Wrote off 1 row.\n");
    assert_eq!(fixture.run("rejects --job all").1, "No rows are owed.\n");
}

#[test]
fn a_record_that_is_still_bad_decides_its_twin() {
    let fixture = Fixture::new(KEYLESS);
    fixture.load("1,1,1\nx,2,2\ny,2,2\n", "");
    assert_eq!((fixture.retry("2,2,2\ny,2,2\n", "").0, fixture.count_owed()), (3, 1));
}

#[test]
fn a_resent_file_settles_its_rows_and_warns_of_repeats() {
    for columns in [KEYED, KEYLESS] {
        let fixture = Fixture::new(columns);
        fixture.load("1,1,x\n2,2,2\n3,3,x\n", "--on-error abort");
        fixture.load("1,1,1\n2,2,2\n3,3,x\n", "--on-error abort");
        assert_eq!(owed(&fixture.0), [0, 3]);
        assert_eq!((fixture.retry("3,3,3\n", "").0, fixture.count_owed()), (0, 2));
        let (status, report) = fixture.load("1,1,1\n2,2,2\n3,3,3\n", "");
        assert!(status == 4 && report.contains("already had 1 row"), "{report}");
        assert_eq!(fixture.count_owed(), 0);
    }
}

#[test]
fn outstanding_records_are_exported_across_jobs() {
    let fixture = Fixture::new(KEYED);
    fixture.load("1,1,1\n2,2,x\n3,3,x\n", "");
    fixture.load("4,4,4\n5,5,x\n", "");
    fixture.retry("2,2,2\n", "");
    assert_eq!(fixture.run("rejects --job all --raw -").1, "3,3,x\n5,5,x\n");
    assert_eq!((fixture.retry("5,5,5\n3,3,3\n", "").0, fixture.count_owed()), (0, 0));
}

#[test]
fn a_misaligned_record_is_known_by_a_field_at_its_edge() {
    for (columns, feed, mended) in [
        ("id INT, name TEXT, amount INT", "1,a,1\n2,b, c,2\n3,d, e,3\n", "3,d e,3\n"),
        ("name TEXT, city TEXT, id INT", "a,a,1\nb, c,d,2\ne, f,g,3\n", "e f,g,3\n"),
    ] {
        let fixture = Fixture::new(columns);
        fixture.load(feed, "");
        assert_eq!(fixture.retry(mended, "").0, 0);
        assert_eq!(fixture.run("rejects --job 1 --raw -").1.trim_end(), feed.lines().nth(1).unwrap());
    }
}

#[test]
fn a_record_that_swallowed_lines_needs_a_row_for_each() {
    let fixture = Fixture::new("id INT, name TEXT");
    fixture.load("1,a\n2,\"b\n3,c\n4,d\n", "--quote \"");
    fixture.retry("2,b\n", "");
    assert_eq!(fixture.count_owed(), 1);
}

/// A delivery of some rows of one day's feed. Each has a flag for whether it is sent, and one for whether it
/// still has its fault.
#[derive(Clone, Debug)]
struct Delivery {
    day: usize,
    rows: Vec<(bool, bool)>,
    is_retry: bool,
    aborts: bool,
}

const DAY_COUNT: usize = 3;
const ROWS_PER_DAY: usize = 6;

fn generate_deliveries() -> impl Strategy<Value = Vec<Delivery>> {
    let rows = vec((any::<bool>(), any::<bool>()), ROWS_PER_DAY);
    let delivery = (0..DAY_COUNT, rows, prop::bool::weighted(0.7), prop::bool::weighted(0.3));
    vec(delivery.prop_map(|(day, rows, is_retry, aborts)| Delivery { day, rows, is_retry, aborts }), 4..10)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: config().cases / 8, ..config() })]

    /// The first delivery of a day and each plain resend are whole. A retry has any of the day's rows, loaded or not.
    #[test]
    fn owed_rows_are_exactly_those_that_the_table_lacks(deliveries in generate_deliveries(), has_key: bool) {
        let directory = folder(&[]);
        let warehouse = Warehouse::at(directory.path().join("warehouse"));
        let sql = format!("CREATE TABLE t ({}); COPY INTO t FROM @s FORCE = TRUE", if has_key { KEYED } else { KEYLESS });
        let (mut first_jobs, mut delivered) = ([None; DAY_COUNT], BTreeSet::new());
        for Delivery { day, rows, is_retry, aborts } in deliveries {
            let retried_job = first_jobs[day].filter(|_| is_retry);
            let mut text = String::new();
            for (id, (is_sent, has_fault)) in (100 * day as i64..).zip(rows) {
                if is_sent || retried_job.is_none() {
                    delivered.insert(id);
                    // Of every three rows, one has a fault in its key and one in its amount.
                    text += &match (has_fault || first_jobs[day].is_none(), id % 3) {
                        (true, 0) => format!("?,{},5\n", id + 1000),
                        (true, 1) => format!("{id},{},?\n", id + 1000),
                        _ => format!("{id},{},5\n", id + 1000),
                    };
                }
            }
            let path = directory.path().join(if retried_job.is_some() { "mended.csv" } else { "feed.csv" });
            fs::write(&path, &text).unwrap();
            let count_duplicates = || {
                let ids = column(&directory, "ID");
                ids.len() - BTreeSet::from_iter(&ids).len()
            };
            let duplicates_before = count_duplicates();
            let load = Load::builder().sql(&sql).on_error(if aborts { "abort" } else { "continue" }).build().unwrap();
            let check = retried_job.into_iter().fold(load.check([path]).max_advised(0), |check, job| check.retry(job));
            let result = check.load_into(&warehouse);
            let has_repeated = count_duplicates() > duplicates_before;
            match result {
                Ok(report) => {
                    first_jobs[day] = first_jobs[day].or(report.job);
                    prop_assert_eq!(warning_kinds(&report).contains(&"loaded_before") && report.abort.is_none() && report.totals.rows_loaded > 0, has_repeated, "{}", text);
                    prop_assert!(!has_repeated || retried_job.is_none(), "{}", text);
                }
                Err(error) => prop_assert!(retried_job.is_some() && error.to_string().contains("repeat"), "{}: {}", text, error),
            }
            let loaded = BTreeSet::from_iter(column(&directory, "ID"));
            prop_assert_eq!(owed(&directory).iter().sum::<u64>(), (&delivered - &loaded).len() as u64, "{}", text);
        }
    }
}
