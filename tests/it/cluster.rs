//! Checks that are spread over a cluster. The property tests hold them equal to one machine's.

use std::fs::{self, File};
use std::sync::{Arc, Mutex};

use arrow_array::RecordBatch;
use loadgate::{Answer, Check, Cluster, Error, Input, Load};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::scenario::cluster::Inline;
use crate::scenario::observe;
use crate::support::{QUOTED, folder, load};

/// Keeps each task and its answer, and does something before each.
#[derive(Default)]
struct Watched {
    messages: Mutex<Vec<(Vec<u8>, Vec<u8>)>>,
    before: Option<Box<dyn Fn() + Send + Sync>>,
}

impl Cluster for Watched {
    fn start(&self, task: Vec<u8>) -> loadgate::Result<Answer> {
        self.before.iter().for_each(|before| before());
        let answer = loadgate::run_task(&task)?;
        self.messages.lock().unwrap().push((task, answer.clone()));
        Ok(Box::new(|| Ok(answer)))
    }

    fn slots(&self) -> usize {
        64
    }

    fn task_bytes(&self) -> u64 {
        1 << 20
    }
}

fn rows(count: usize, row: impl Fn(usize) -> String) -> String {
    (0..count).map(row).collect()
}

#[test]
fn the_merge_reads_nothing_that_workers_have_read() {
    let csv = rows(200_000, |n| format!("{}{n},\"a\nb, {n}\"\n", if n % 50 == 7 { "x" } else { "" }));
    let json =
        rows(200_000, |n| format!("{{\"a\": {n},\n \"b\": {}}}\n", if n % 50 == 7 { "tru" } else { "1" }));
    for (options, text) in [(QUOTED, csv), ("TYPE = JSON MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE", json)] {
        let (load, folder) = (load("a INT, b TEXT", options), folder(&[("feed", &text)]));
        let path = folder.path().join("feed");
        let expected = load.check([&path]).run().unwrap();

        // All tasks are done before the first block is merged, and the file then turns to zeros.
        let (modified, cluster) =
            (path.metadata().unwrap().modified().unwrap(), Arc::new(Watched::default()));
        let erase = |_| {
            let file = File::options().write(true).truncate(true).open(&path).unwrap();
            file.set_len(text.len() as u64).and_then(|()| file.set_modified(modified)).unwrap();
        };
        let report = load.check([&path]).cluster(cluster.clone()).on_progress(erase).run().unwrap();

        assert_eq!((report.totals, report.causes), (expected.totals, expected.causes));
        let answers: Vec<_> =
            cluster.messages.lock().unwrap().iter().map(|(_, answer)| answer.len()).collect();
        assert!(answers.len() > 3 && answers.iter().all(|&len| len < 100_000), "{answers:?}");
    }
}

#[test]
fn a_fault_that_ends_the_file_loses_the_same_rows() {
    let text = rows(20_000, |n| match n {
        0 => "b,a\n".into(),
        13_000 => "w,1,2\n".into(),
        _ => format!("t,{}\n", if n % 9 == 0 { "x" } else { "1" }),
    });
    let folder = folder(&[("feed", &text)]);
    let (load, path) = (
        load("a INT, b TEXT", "PARSE_HEADER = TRUE MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE"),
        folder.path().join("feed"),
    );
    let alone = observe(load.check([&path]));
    assert!(alone.report.warnings.iter().any(|warning| warning.kind == "file_ended_early"));
    for task_bytes in [1_000, 30_000] {
        alone.assert_same(
            &observe(load.check([&path]).cluster(Arc::new(Inline { task_bytes }))),
            "on a cluster",
        );
    }
}

#[test]
fn parquet_has_the_same_rows_and_sequences_and_one_time() {
    let sql = "CREATE TABLE t (id INT AUTOINCREMENT, at TIMESTAMP_NTZ DEFAULT CURRENT_TIMESTAMP, n INT);
               COPY INTO t (n) FROM @s ON_ERROR = SKIP_FILE_900";
    let feed = rows(8_000, |n| {
        if n % 10 == 0 {
            "x\n".into()
        } else if n == 5_001 {
            format!("{}\n", "9".repeat(25))
        } else {
            format!("{n}\n")
        }
    });
    let folder = folder(&[("in/a", &feed), ("in/b", &"1\nx\n".repeat(900)), ("in/c", "5\n6\n")]);
    let convert = |configure: &dyn Fn(Check) -> Check| {
        let out = folder.path().join("rows.parquet");
        configure(Load::from_sql(sql).unwrap().check([folder.path().join("in")])).convert(&out).unwrap();
        let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(out).unwrap()).unwrap();
        reader.with_batch_size(10_000).build().unwrap().next().unwrap().unwrap()
    };
    let spread: RecordBatch = convert(&|check| check.cluster(Arc::new(Inline { task_bytes: 4_000 })));
    assert_eq!(spread.num_rows(), 7_202);
    assert_eq!(spread.project(&[0, 2]).unwrap(), convert(&|check| check).project(&[0, 2]).unwrap());
    assert_eq!(&spread.column(1).slice(0, 1), &spread.column(1).slice(7_201, 1));
}

#[test]
fn tasks_hold_no_credentials() {
    let (folder, cluster) = (folder(&[("feed", "1\n")]), Arc::new(Watched::default()));
    let sql = "CREATE TABLE t (n INT); COPY INTO t FROM 's3://b/' CREDENTIALS = (AWS_SECRET_KEY = 'hunter2')";
    Load::from_sql(sql).unwrap().check([folder.path()]).cluster(cluster.clone()).run().unwrap();
    let task = cluster.messages.lock().unwrap()[0].0.escape_ascii().to_string();
    assert!(task.contains("CREATE TABLE") && !task.contains("hunter2"), "{task}");
}

#[test]
fn what_a_cluster_cannot_do_is_an_error() {
    let (folder, load) = (folder(&[("feed", "1\n2\n")]), load("n INT", ""));
    let (path, cluster) = (folder.path().join("feed"), Arc::new(Watched::default()));
    let in_memory = load.check([Input::bytes("feed", &b"1\n"[..])]).cluster(cluster.clone()).run();
    assert!(matches!(in_memory, Err(Error::Usage(_))));
    let split = load.check([&path]).cluster(cluster).split(Some(&folder.path().join("good")), None);
    assert!(matches!(split, Err(Error::Usage(_))));
    assert!(matches!(loadgate::run_task(b"\x030.0"), Err(Error::Cluster(_))));

    let changed = path.clone();
    let cluster =
        Watched { before: Some(Box::new(move || fs::write(&changed, "1\n").unwrap())), ..Watched::default() };
    assert!(matches!(load.check([&path]).cluster(Arc::new(cluster)).run(), Err(Error::Changed { .. })));
}

#[test]
fn digests_with_little_or_much_to_say() {
    let by_name = "PARSE_HEADER = TRUE MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE";
    let row = |n| if n % 500 == 7 { "1,x~" } else { "1,2~" }.to_owned();
    for (options, text, task_bytes) in [
        // No range has a line of its own.
        ("RECORD_DELIMITER = '~'", rows(3_000, row), 1_000),
        // More rows fail in one range than a digest lists.
        (by_name, format!("a,b\n{}1,2,3\n", "1,x\n1,2\n".repeat(15_000)), 50_000),
        // Its excerpts, each larger than its record, pass the limit.
        ("", "1,x\n".repeat(200_000), 1 << 30),
    ] {
        let (load, folder) = (load("a INT, b INT", options), folder(&[("feed", &text)]));
        let check = || load.check([folder.path().join("feed")]);
        let seen = |check: Check| {
            let mut places = Vec::new();
            let report =
                check.on_reject(|reject| places.push((reject.line, reject.character))).run().unwrap();
            (report.files, report.warnings, places)
        };
        let spread = check().cluster(Arc::new(Inline { task_bytes }));
        assert_eq!(seen(spread), seen(check()), "{options}");
    }
}
