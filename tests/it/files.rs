//! Which files are checked, and how they are read.

use std::fs;

use loadgate::{Error, Load, Outcome, Report, Status};
use tempfile::TempDir;

use crate::scenario::observe;
use crate::support::{QUOTED, folder, load, warning_kinds};

fn stage() -> TempDir {
    folder(&[
        ("in/a.csv", "1\n"),
        ("in/b.csv", "2\nx\n"),
        ("in/notes.txt", "3\n"),
        ("in/old/c.csv", "4\n"),
        ("input.csv", "5\n"),
    ])
}

fn staged(copy: &str, prefix: &str) -> Result<Report, Error> {
    let sql =
        format!("CREATE TABLE t (a INT); CREATE STAGE ext URL = 's3://b/feeds'; COPY INTO t FROM {copy}");
    let stage = stage();
    Load::builder().sql(sql).map(prefix, stage.path()).build()?.check_staged().run()
}

fn names(report: Result<Report, Error>) -> Vec<String> {
    report.unwrap().files.into_iter().map(|file| file.file).collect()
}

#[test]
fn a_location_is_a_prefix() {
    assert_eq!(names(staged("@s/in/o", "@S")), ["s/in/old/c.csv"]);
    assert_eq!(names(staged("@db.x.s/in", "@s/")).len(), 5);
    assert_eq!(names(staged("@ext/in/a", "s3://b/feeds")), ["s3://b/feeds/in/a.csv"]);
    assert_eq!(names(staged("'azure://a/c/in/a?sig=secret'", "azure://a/c/")), ["azure://a/c/in/a.csv"]);
    assert_eq!(staged("@ext/in/", "@ext").unwrap().abort.unwrap().file, "in/b.csv");
}

#[test]
fn a_location_needs_a_folder_and_stays_in_it() {
    assert!(staged("@s/in/", "@s2").unwrap_err().to_string().contains("--map @s/in/=DIR"));
    assert!(staged("@s/in/../../x", "@s").unwrap_err().to_string().contains("leads out of its folder"));
    assert!(staged("@s/nothing/", "@s").unwrap_err().to_string().contains("0 files processed"));
}

#[test]
fn a_pattern_matches_the_whole_path() {
    assert_eq!(names(staged("@s/in/ PATTERN = '.*/[ac][.]csv'", "@s")), ["s/in/a.csv", "s/in/old/c.csv"]);
    assert!(staged("@s/in/ PATTERN = 'a.csv'", "@s").unwrap_err().to_string().contains("one is s/in/a.csv"));
}

#[test]
fn files_override_a_pattern_and_must_exist() {
    let report =
        staged("@s/in/ PATTERN = 'x' FILES = ('gone.csv', 'a.csv') ON_ERROR = CONTINUE", "@s").unwrap();
    let files: Vec<_> =
        report.files.iter().map(|file| (&*file.file, file.status, file.errors_seen)).collect();
    assert_eq!(files, [("s/in/a.csv", Status::Loaded, 0), ("s/in/gone.csv", Status::LoadFailed, 1)]);
    let aborted = staged("@s/in/ FILES = ('gone.csv')", "@s").unwrap();
    assert!(
        aborted
            .message
            .unwrap()
            .starts_with("091016 (22000): Remote file 'in/gone.csv' was not found. If you")
    );
}

#[test]
fn files_are_taken_until_the_size_limit_is_passed() {
    for (limit, taken) in [(0, 1), (1, 1), (2, 2), (6, 3)] {
        let report = staged(&format!("@s/in/ SIZE_LIMIT = {limit}"), "@s").unwrap();
        assert_eq!((report.files.len(), warning_kinds(&report)), (taken, vec!["files_passed_over"]));
    }
}

#[test]
fn a_named_file_is_never_left_out_in_silence() {
    let stage = stage();
    let load = load("a INT", "PATTERN = '.*[.]csv'");
    let some = load.check(["in/a.csv", "in/notes.txt"].map(|name| stage.path().join(name))).run().unwrap();
    assert_eq!((some.files.len(), warning_kinds(&some)), (1, vec!["files_passed_over"]));
    let none = load.check([stage.path().join("in/notes.txt")]).run().unwrap();
    assert_eq!((none.files.len(), warning_kinds(&none)), (1, vec!["files_not_selected"]));
}

#[test]
fn folders_and_globs() {
    let (stage, load) = (stage(), load("a INT", ""));
    let count = |path: &str| load.check([stage.path().join(path)]).run().map(|report| report.files.len());
    assert_eq!([count("in").unwrap(), count("in/*.csv").unwrap(), count("**/*.csv").unwrap()], [4, 2, 4]);
    assert!(matches!(count("*.tsv"), Err(Error::NoInput(_))));
    assert!(matches!(count("gone.csv"), Err(Error::Read { .. })));
}

#[test]
fn rejects_of_many_files_come_in_order() {
    let folder = folder(&[]);
    for file in 0..40 {
        fs::write(folder.path().join(format!("{file:02}.csv")), "1\nx\n".repeat(1 + file % 7 * 500)).unwrap();
    }
    let load = load("a INT", "");
    let serial = observe(load.check([folder.path()]).threads(1));
    assert!(serial.rejects.is_sorted_by_key(|reject| (reject.file.clone(), reject.record_line)));
    serial.assert_same(&observe(load.check([folder.path()]).threads(4).chunk_bytes(999)), "four threads");
}

#[test]
fn a_huge_record_is_kept_whole_whether_mapped_or_read() {
    let record = [b"2,\"\xFF", "né\n".repeat(3_000_000).as_bytes(), b"."].concat();
    let folder = folder(&[]);
    fs::write(folder.path().join("feed.csv"), [b"1,a\n", &record[..]].concat()).unwrap();
    let load = load("a INT, b TEXT", QUOTED);
    let [mapped, read] = [true, false].map(|mmap| observe(load.check([folder.path()]).mmap(mmap)));
    assert_eq!(mapped.report.outcome, Outcome::Partial);
    assert!(**read.only_reject().rejected_record.as_ref().unwrap() == record);
    mapped.assert_same(&read, "read");

    let json = serde_json::to_value(mapped.only_reject()).unwrap();
    let decoded = base64::Engine::decode(
        &base64::prelude::BASE64_STANDARD,
        json["rejected_record_base64"].as_str().unwrap(),
    );
    assert!(decoded.unwrap() == record && json["rejected_record"] == *String::from_utf8_lossy(&record));
}

fn list_checked_files(directory: &tempfile::TempDir, input: &str) -> Vec<String> {
    let report = crate::support::load("n INT", "").check([directory.path().join(input)]).run().unwrap();
    let prefix = format!("{}/", directory.path().display());
    report.files.iter().map(|file| file.file.replace(&prefix, "")).collect()
}

#[test]
fn unfinished_output_is_never_an_input() {
    let directory = folder(&[("in/.hidden", "1\n"), ("in/.loadgate-AbCdEf.partial", "2\n")]);
    assert_eq!(list_checked_files(&directory, "in"), ["in/.hidden"]);
    assert_eq!(list_checked_files(&directory, "in/.*"), ["in/.hidden"]);
    let named = directory.path().join("in/.loadgate-AbCdEf.partial");
    let error = crate::support::load("n INT", "").check([named]).run().unwrap_err();
    assert!(error.to_string().contains("unfinished output"), "{error}");
}

#[test]
fn glob_lists_each_file_once() {
    let directory = folder(&[("in/a.csv", "1\n"), ("in/day/b.csv", "2\n"), ("in/day/c.txt", "3\n")]);
    assert_eq!(list_checked_files(&directory, "in/**/*"), ["in/a.csv", "in/day/b.csv", "in/day/c.txt"]);
    assert_eq!(list_checked_files(&directory, "in/**/*.csv"), ["in/a.csv", "in/day/b.csv"]);
    assert_eq!(list_checked_files(&directory, "i?/*/b.csv"), ["in/day/b.csv"]);
}

#[test]
#[cfg(target_os = "linux")]
fn glob_matches_names_that_are_not_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let directory = folder(&[("a.csv", "1\n")]);
    for name in [&b"caf\xE9.csv"[..], b"caf\xE9.txt"] {
        std::fs::write(directory.path().join(std::ffi::OsStr::from_bytes(name)), "2\n").unwrap();
    }
    assert_eq!(list_checked_files(&directory, "*.csv"), ["a.csv", "caf\u{FFFD}.csv"]);
}

#[test]
fn question_mark_in_an_s3_prefix_is_literal_and_a_query_is_hidden() {
    let directory = folder(&[("in/day_01.csv", "1\n"), ("in/what?.csv", "2\n")]);
    let check = |key: &str| {
        let sql = format!("CREATE TABLE t (n INT); COPY t FROM 's3://b/in/{key}' CSV");
        let builder = loadgate::Load::builder().dialect(loadgate::Dialect::Redshift).sql(sql);
        builder.map("s3://b", directory.path()).build().unwrap().check_staged().run()
    };
    assert_eq!(check("what?.csv").unwrap().totals.rows, 1);
    assert!(check("day_0?.csv").is_err());
    assert!(!check("day_01.csv?X-Amz-Signature=secret").unwrap_err().to_string().contains("secret"));
}
