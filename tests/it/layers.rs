//! The source keeps to the layers that the architecture page lists.

use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// From the highest.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let table = page.split("\n## ").find(|section| section.starts_with("Modules")).unwrap();
    Regex::new(r"(?m)^\| `(\w+)` \|").unwrap().captures_iter(table).map(|row| row[1].to_owned()).collect()
}

fn code_of(module: &str) -> String {
    let files = [module.to_owned(), format!("{module}.rs")]
        .map(|name| WalkDir::new(Path::new(ROOT).join("src").join(name)));
    let text: String = files
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|file| fs::read_to_string(file.path()).ok())
        .collect();
    assert!(!text.is_empty(), "there is no module {module}");
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect()
}

#[test]
fn imports_run_one_way() {
    let (layers, root) = (layers(), code_of("lib"));
    // What the root exports counts as its own module's.
    let home = |name: &str| {
        let export = Regex::new(&format!(r"pub use (\w+)::[^;]*\b{name}\b")).unwrap();
        export.captures(&root).map_or(name.to_owned(), |found| found[1].to_owned())
    };
    let (paths, mut upward) = (Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap(), Vec::new());
    for (level, module) in layers.iter().enumerate() {
        let code = code_of(module);
        let names = paths
            .captures_iter(&code)
            .flat_map(|path| path.get(1).unwrap().as_str().split(['{', ',', ' ', '}']));
        let mut names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        names.sort_unstable();
        names.dedup();
        let used = names.into_iter().map(home).filter(|used| layers[..level].contains(used));
        upward.extend(used.map(|used| format!("{module} uses {used}")));
    }
    assert_eq!(upward, ["check uses query"]);
}

#[test]
fn no_warehouse_is_named_below_the_dialects() {
    let vendor = Regex::new("(?i)snowflake|redshift|matrixone").unwrap();
    let below: Vec<_> = layers().into_iter().skip_while(|module| module != "dialect").skip(1).collect();
    assert!(below.len() > 5 && vendor.is_match(&code_of("dialect")));
    assert_eq!(below.iter().find(|module| vendor.is_match(&code_of(module))), None);
}
