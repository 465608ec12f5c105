//! Good and bad records, byte for byte.

use std::fs;
use std::io::Read;

use loadgate::{Check, Input};

use crate::sources::compress;
use crate::support::{folder, load, loadgate, run};

pub fn split(check: Check) -> [Vec<u8>; 2] {
    let folder = folder(&[]);
    let paths = ["good", "bad"].map(|name| folder.path().join(name));
    check.split(Some(&paths[0]), Some(&paths[1])).unwrap();
    paths.map(|path| fs::read(path).unwrap())
}

fn split_all(options: &str, files: &[&[u8]]) -> [Vec<u8>; 2] {
    let (load, inputs) = (load("a INT", options), || files.iter().map(|file| Input::bytes("feed", *file)));
    let whole = split(load.check(inputs()));
    assert_eq!(split(load.check(inputs()).chunk_bytes(5).threads(3)), whole);
    whole
}

#[test]
fn files_share_one_header_and_their_records_stay_apart() {
    assert_eq!(
        split_all("SKIP_HEADER = 1", &[b"\xEF\xBB\xBFa\r\n1\r\nx\r\n2", b"a\n3\ny"]),
        [&b"\xEF\xBB\xBFa\r\n1\r\n2\n3\n"[..], b"\xEF\xBB\xBFa\r\nx\r\ny"]
    );
}

#[test]
fn documents_keep_their_lines_and_their_array() {
    let by_name = "TYPE = JSON MATCH_BY_COLUMN_NAME = CASE_INSENSITIVE";
    let lines = split_all(by_name, &[b"{\"a\":\"x\"}\r\n{\"a\": 1}\r\n{\"a\r\n{}\r\n"]);
    assert_eq!(lines, [&b"{\"a\": 1}\r\n{}\r\n"[..], b"{\"a\":\"x\"}\r\n{\"a\r\n"]);
    let array = split_all(
        &format!("{by_name} STRIP_OUTER_ARRAY = TRUE"),
        &[b"[{\"a\":[]},\n{},\n{\"a\":2}]", b"[{}]"],
    );
    assert_eq!(array, [&b"[\n{},\n{\"a\":2},\n{}\n]\n"[..], b"[\n{\"a\":[]}\n]\n"]);
}

#[test]
fn records_keep_their_encoding() {
    assert_eq!(split_all("ENCODING = ISO88591", &[b"1\n\xE9\n"]), [b"1\n", b"\xE9\n"]);
    assert_eq!(
        split_all("ENCODING = UTF16 SKIP_HEADER = 1", &[b"\xFF\xFEa\0\n\x001\0\n\0x\0"]),
        [&b"\xFF\xFEa\0\n\x001\0\n\0"[..], b"\xFF\xFEa\0\n\0x\0"]
    );
}

#[test]
fn a_damaged_archive_gives_no_record() {
    let packed = compress("GZIP", (0..3000).map(|n| format!("{n}\nx\n")).collect::<String>().as_bytes());
    assert_eq!(split_all("", &[b"1\ny\n", &packed[..packed.len() - 1], b"2\n"]), [&b"1\n2\n"[..], b"y\n"]);
}

#[test]
fn a_limit_sets_only_the_outcome() {
    let files = folder(&[
        ("t.sql", "CREATE TABLE t (a INT); COPY INTO t FROM @s"),
        ("in/a.csv", "1\nx\n"),
        ("in/sub/b.csv", ""),
    ]);
    for (limit, status) in [("", 3), ("--on-error abort", 1)] {
        assert_eq!(
            run(&mut loadgate(&files, &format!("split in -s t.sql --good good.csv.gz --bad bad/ {limit}"))).0,
            status
        );
        let mut good = String::new();
        flate2::read::MultiGzDecoder::new(fs::File::open(files.path().join("good.csv.gz")).unwrap())
            .read_to_string(&mut good)
            .unwrap();
        let bad =
            ["bad/a.csv", "bad/sub/b.csv"].map(|name| fs::read_to_string(files.path().join(name)).unwrap());
        assert_eq!((good, bad), ("1\n".into(), ["x\n".into(), String::new()]));
    }
    assert_eq!(run(&mut loadgate(&files, "check good.csv.gz -s t.sql")).0, 0);
}

#[test]
fn an_output_may_not_be_an_input_or_another_output() {
    let files = folder(&[("t.sql", "CREATE TABLE t (a INT)"), ("in/a.csv", "1\nx\n")]);
    for outputs in ["--good in/a.csv", "--good in", "--good x --bad ./x", "--bad r.csv --rejects r.csv"] {
        let (status, _, error) = run(&mut loadgate(&files, &format!("split in -s t.sql {outputs}")));
        assert!(status == 2 && error.contains("is also"), "{outputs}: {error}");
    }
    assert_eq!(fs::read_to_string(files.path().join("in/a.csv")).unwrap(), "1\nx\n");
}

#[test]
fn records_keep_duplicate_codes_and_malformed_sequences() {
    // For each encoding: a line feed, valid characters that an encoder would change, and a malformed sequence.
    type Bytes = &'static [u8];
    let cases: [(&str, Bytes, Bytes, Bytes); _] = [
        ("SHIFTJIS", b"\n", b"\x87\x90\x81\xE0", b"\x81"),
        ("EUCJP", b"\n", b"\x8F\xB0\xA1", b"\x8F\xB0"),
        ("BIG5", b"\n", b"\xA2\xCC\x88\x62", b"\x81"),
        ("GB18030", b"\n", b"\xA3\xA0\x90\x30\x81\x30", b"\x90\x30"),
        ("ISO2022JP", b"\n", b"\x1B$@0!\x1B(Bx", b"\x80"),
        ("UTF16LE", b"\n\0", b"\x3D\xD8\x00\xDE", b"\x3D\xD8"),
        ("ISO88597", b"\n", b"\xE1", b"\xFF"),
    ];
    for (encoding, line_feed, valid, malformed) in cases {
        let header = [valid, line_feed].concat();
        let mut input = header.clone();
        let mut expected = [header.clone(), header];
        for index in 0..300 {
            let is_bad = index % 7 == 3;
            let record =
                [&valid.repeat(1 + index % 40)[..], if is_bad { malformed } else { b"" }, line_feed].concat();
            input.extend_from_slice(&record);
            expected[usize::from(is_bad)].extend_from_slice(&record);
        }
        input.extend_from_slice(malformed);
        expected[1].extend_from_slice(malformed);
        let load = load("a TEXT", &format!("ENCODING = {encoding} SKIP_HEADER = 1"));
        for chunk_bytes in [50, 1000, 1 << 20] {
            let check = load.check([Input::bytes("feed", &input[..])]).chunk_bytes(chunk_bytes);
            assert!(split(check) == expected, "{encoding} in chunks of {chunk_bytes}");
        }
    }
}
