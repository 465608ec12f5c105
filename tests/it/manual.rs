//! Every `console` block in the manual is run, and must print what it shows.

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn the_manual_shows_what_the_command_prints() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        docs.chain([root.join("README.md")]).filter(|page| page.extension().is_some_and(|kind| kind == "md"));
    let pages = pages.filter(|page| cfg!(feature = "sql") || !page.ends_with("sql.md"));
    let binaries = Path::new(env!("CARGO_BIN_EXE_loadgate")).parent().unwrap();
    let mut commands = 0;
    for page in pages {
        // Commands run beside the examples, and write nothing into the checkout.
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(root.join("examples"), folder.path().join("examples")).unwrap();
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("```console").skip(1).map(|rest| rest.split_once("```").unwrap().0);
        for session in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let (command, shown) = session.split_once('\n').unwrap_or((session, ""));
            let command = command.replace("cargo run --release -q --", "loadgate");
            let mut shell = Command::new("/bin/sh");
            shell
                .current_dir(&folder)
                .env_clear()
                .env("PATH", format!("{}:/usr/bin:/bin", binaries.display()));
            let printed = shell.args(["-c", &format!("exec 2>&1; {command}")]).output().unwrap().stdout;
            assert_eq!(
                String::from_utf8(printed).unwrap().trim_end(),
                shown.trim_end(),
                "{}: {command}",
                page.display()
            );
            commands += 1;
        }
    }
    assert!(commands > 0);
}
