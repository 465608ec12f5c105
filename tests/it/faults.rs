//! When the machine lets a check down, it says so, and never gives a verdict.

use std::fs::{self, File};
use std::io::Write;
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use loadgate::Error;
use tempfile::TempDir;

use crate::support::{folder, load, loadgate, run};

fn feeds() -> TempDir {
    folder(&[("t.sql", "CREATE TABLE t (a INT)"), ("feed.csv", &"1\nx\n".repeat(200_000))])
}

#[test]
fn a_file_that_changes_while_it_is_read() {
    let changes: [fn(&File); 2] =
        [|file| file.set_len(10).unwrap(), |mut file| file.write_all(b"2\n").unwrap()];
    for (change, mmap, threads) in
        changes.into_iter().flat_map(|change| [(change, true, 1), (change, true, 3), (change, false, 2)])
    {
        let feeds = feeds();
        let (path, rejects) = (feeds.path().join("feed.csv"), feeds.path().join("r.jsonl"));
        let file = File::options().append(true).open(&path).unwrap();
        let load = load("a INT", "");
        let check = load.check([&path]).mmap(mmap).threads(threads).chunk_bytes(4096).rejects_to(&rejects);
        let once = std::sync::Once::new();
        let result = check.on_progress(|_| once.call_once(|| change(&file))).run();
        assert!(matches!(result, Err(Error::Changed { .. })), "{result:?}");
        assert_eq!(fs::read_dir(&feeds).unwrap().count(), 2, "nothing is left behind");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk() {
    let feeds = feeds();
    std::os::unix::fs::symlink("/dev/full", feeds.path().join("r.jsonl")).unwrap();
    let (status, out, error) = run(&mut loadgate(&feeds, "check feed.csv -s t.sql --rejects r.jsonl"));
    assert_eq!((status, &*out), (2, ""));
    assert!(error.starts_with("error: cannot write r.jsonl: No space left on device"), "{error}");
}

#[test]
fn a_closed_pipe() {
    let feeds = feeds();
    for format in [None, Some("--json")] {
        // A pipe stays open while a child that another test has forked holds a copy of its read end.
        // A socket that is shut down is closed for all copies.
        let (_reader, writer) = UnixStream::pair().unwrap();
        writer.shutdown(Shutdown::Write).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_loadgate"));
        command.current_dir(&feeds).args(["check", "-", "-s", "t.sql"]).args(format);
        let output = command.stdin(Stdio::null()).stdout(OwnedFd::from(writer)).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(output.stderr.starts_with(b"error: cannot write the report: Broken pipe"));
    }
}

#[test]
fn an_output_that_is_an_input_or_cannot_be_made() {
    let feeds = feeds();
    fs::hard_link(feeds.path().join("feed.csv"), feeds.path().join("link.csv")).unwrap();
    for (rejects, reason) in [
        ("./feed.csv", "also an input"),
        ("link.csv", "also an input"),
        ("r.txt", "must end in"),
        ("no/r.csv", "No such file"),
    ] {
        let (status, _, error) =
            run(&mut loadgate(&feeds, &format!("check feed.csv -s t.sql --rejects {rejects}")));
        assert!(status == 2 && error.contains(reason), "{error}");
    }
    assert_eq!(fs::metadata(feeds.path().join("feed.csv")).unwrap().len(), 800_000);
}

#[test]
fn a_panic_in_a_callback_reaches_the_caller_and_blocks_no_thread() {
    let feeds = feeds();
    let (path, load) = (feeds.path().join("feed.csv"), load("a INT", ""));
    let check = load.check([&path, &path, &path]).threads(3).on_reject(|_| panic!("from the callback"));
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check.run())).is_err());
}

#[test]
fn an_output_keeps_what_stood_at_its_name() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let feeds = folder(&[("t.sql", "CREATE TABLE t (a INT)"), ("feed.csv", "1\n"), ("log", "earlier\n")]);
    let (log, rows) = (feeds.path().join("log"), feeds.path().join("rows.csv"));
    let convert = |out: &str| format!("convert feed.csv -s t.sql --format csv --out {out}");

    let mut command = Command::new(env!("CARGO_BIN_EXE_loadgate"));
    command.current_dir(&feeds).args(convert("/dev/stdout").split(' ')).stderr(Stdio::null());
    assert!(command.stdout(File::options().append(true).open(&log).unwrap()).status().unwrap().success());
    assert_eq!(fs::read_to_string(&log).unwrap(), "earlier\nA\n1\n");

    symlink("rows.csv", feeds.path().join("link")).unwrap();
    run(&mut loadgate(&feeds, &convert("link")));
    fs::set_permissions(&rows, fs::Permissions::from_mode(0o666)).unwrap();
    run(&mut loadgate(&feeds, &convert("link")));
    assert_eq!(fs::metadata(&rows).unwrap().permissions().mode() & 0o777, 0o666);
}
