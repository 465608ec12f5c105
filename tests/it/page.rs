//! The report as a web page.

use std::fs;

use loadgate::Input;

use crate::support::{folder, load, loadgate, run};

const SQL: &str = "CREATE TABLE t (n INT, d DATE, note TEXT); COPY INTO t FROM @s ON_ERROR = CONTINUE FILE_FORMAT = (SKIP_HEADER = 1)";

fn page(data: &str, options: &str) -> String {
    let folder = folder(&[("load.sql", SQL), ("<i>.csv", data)]);
    assert_eq!(
        run(&mut loadgate(&folder, &format!("check <i>.csv -s load.sql --report out.html {options}"))).0,
        3
    );
    fs::read_to_string(folder.path().join("out.html")).unwrap()
}

#[test]
fn what_the_file_holds_stays_text() {
    let page = page("n,d,<b>\n1,,a\n<script>,,\"><img src=x>\n", "");
    assert!(page.contains("<mark>&lt;script&gt;</mark>") && page.contains("The value is not a number."));
    assert!(["<script", "<img", "<i>", "<b>"].iter().all(|tag| !page.contains(tag)), "{page}");
}

#[test]
fn a_mask_hides_every_value() {
    let data = "n,d,Quux\n7654.5,,Quux\nQuux,,Quux\n1,17654-01-01,\"Quux\"\n2,76540101,\"Quux\"\n";
    for (options, is_shown) in [("", true), ("--mask", false)] {
        let page = page(data, options);
        let (text, _) = page.split_once("<h2>The files").unwrap();
        assert_eq!((text.contains("Quux"), text.contains("7654")), (is_shown, is_shown), "{page}");
    }
}

#[test]
fn a_page_that_cannot_be_written_is_refused_at_once() {
    let folder = folder(&[("load.sql", SQL), ("feed.html", "n\n")]);
    for path in ["feed.html", "load.sql", "absent/out.html"] {
        assert_eq!(run(&mut loadgate(&folder, &format!("check feed.html -s load.sql --report {path}"))).0, 2);
    }
    assert_eq!(fs::read_to_string(folder.path().join("feed.html")).unwrap(), "n\n");
}

#[test]
fn a_survey_has_the_hash_and_where_the_rejects_lie() {
    let data = format!("x\n{}x\nx\n{}", "1\n".repeat(799), "1\n".repeat(198));
    let inputs = [Input::bytes("abc", &b"abc"[..]), Input::bytes("feed", data.as_bytes())];
    let survey =
        load("n INT", "").check(inputs).chunk_bytes(100).threads(3).survey(true).run().unwrap().survey;
    assert_eq!(
        survey[0].sha256.as_deref(),
        Some("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")
    );
    let feed = &survey[1];
    assert_eq!(
        (
            feed.rows_in_part,
            feed.rejects.len(),
            feed.rejects[0],
            feed.rejects[100],
            feed.rejects.iter().sum()
        ),
        (8, 125, 1, 2, 3)
    );
}
