//! Output targets: URLs, descriptors, signals and sets of files.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::support::{folder, list_names, loadgate, run};

fn create_inputs() -> TempDir {
    folder(&[("t.sql", "CREATE TABLE t (n INT); COPY INTO t FROM @s"), ("feed.csv", "1\nx\n")])
}

#[test]
fn unknown_url_scheme_is_refused_without_its_credentials() {
    let directory = create_inputs();
    for arguments in [
        "split feed.csv --good gs://user:secret@bucket/clean/",
        "split feed.csv --good S3://bucket/good.csv",
        "convert feed.csv --out https://host/rows.csv?sig=secret --format csv",
        "check feed.csv --rejects azure://host/rejects.csv",
        "check feed.csv --report file://page.html",
        "load feed.csv --warehouse s3://bucket/warehouse",
    ] {
        let (status, _, error) = run(&mut loadgate(&directory, &format!("{arguments} -s t.sql")));
        assert!(
            status == 2 && error.contains("URL scheme") && !error.contains("secret"),
            "{arguments}: {error}"
        );
    }
    assert_eq!(list_names(&directory), ["feed.csv", "t.sql"]);
}

#[test]
fn descriptor_is_appended_to_and_never_replaced() {
    let directory = create_inputs();
    symlink("/dev/stderr", directory.path().join("link")).unwrap();
    for (name, descriptor) in [("/dev/stderr", 2), ("link", 2), ("/dev/fd/1", 1), ("/dev/fd/5", 5)] {
        fs::write(directory.path().join("log"), "earlier\n").unwrap();
        let program = env!("CARGO_BIN_EXE_loadgate");
        let line = format!("{program} split feed.csv -s t.sql --bad {name} {descriptor}>>log");
        let output = Command::new("/bin/sh").args(["-c", &line]).current_dir(&directory).output().unwrap();
        assert_eq!(output.status.code(), Some(3), "{name}: {output:?}");
        assert_eq!(fs::read_to_string(directory.path().join("log")).unwrap(), "earlier\nx\n", "{name}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn failed_output_leaves_the_other_files_of_the_run_unchanged() {
    let directory = create_inputs();
    fs::write(directory.path().join("good.csv"), "old\n").unwrap();
    let (status, ..) =
        run(&mut loadgate(&directory, "split feed.csv -s t.sql --good good.csv --bad /dev/full"));
    assert_eq!((status, &*fs::read_to_string(directory.path().join("good.csv")).unwrap()), (2, "old\n"));

    let (_, _, error) = run(&mut loadgate(&directory, "split feed.csv -s t.sql --good - --bad /dev/full"));
    assert!(error.contains("These outputs of the same run were written: -"), "{error}");
}

#[test]
fn signal_removes_temporary_files_of_a_run_that_is_blocked_on_input() {
    let runs = ["TERM", "USR1", "ALRM"].map(|name| {
        let directory = create_inputs();
        let mut child = Command::new(env!("CARGO_BIN_EXE_loadgate"))
            .args("split - -s t.sql --good good.csv --bad -".split(' '))
            .env("TMPDIR", directory.path())
            .current_dir(&directory)
            .stdin(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // This is more than the pipe holds, so the scan has started once it is written.
        let mut input = child.stdin.take().unwrap();
        input.write_all(&b"1234567\n".repeat(200_000)).unwrap();
        assert_eq!(list_names(&directory).len(), 4);
        Command::new("/bin/sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap();
        (directory, child, input)
    });
    for (directory, mut child, _input) in runs {
        let status = child.wait().unwrap();
        assert!(status.signal().is_some() || status.code() == Some(130), "{status}");
        assert_eq!(list_names(&directory), ["feed.csv", "t.sql"]);
    }
}
