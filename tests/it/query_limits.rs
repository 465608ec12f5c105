//! Large queries run, or are refused with the name of their limit.

use crate::support::{folder, loadgate, run};

/// Returns the exit status and the JSON of the last statement.
fn run_query(feed: &str, options: &str, query: &str) -> (i32, String) {
    let directory = folder(&[("in/feed.csv", feed), ("query.sql", query)]);
    let (status, output, _) =
        run(&mut loadgate(&directory, &format!("sql --json --map @s=in {options} query.sql")));
    (status, output)
}

#[test]
fn a_chain_within_the_limits_runs() {
    let nested_concat = format!("SELECT length({}'a'{})", "concat(".repeat(20), ", 1)".repeat(20));
    for (query, expected) in [
        (format!("SELECT 1{}", " + 3 - 1 * 2".repeat(600)), "601"),
        (format!("SELECT (1 + 2) * 3 - (4 - 1){}", " + 0".repeat(3)), "6"),
        (format!("SELECT 1{}", " IS NULL".repeat(1999)), "false"),
        (nested_concat, "21"),
        (
            format!(
                "SELECT count(*) FROM (SELECT 1 IS DISTINCT FROM 2{})",
                (0..150).map(|n| format!(", {n}")).collect::<String>()
            ),
            "1",
        ),
        (format!("SELECT 0.25{}", " + 1.5 - 1".repeat(900)), "450.25"),
        (format!("SELECT 1{} + 0.5 - 1", " + 1".repeat(900)), "900.5"),
        (format!("SELECT false{} OR true", " OR 1 = 2".repeat(900)), "true"),
        (format!("SELECT ''{}", " || 1 || 2 || 3".repeat(300)), &"123".repeat(300)),
    ] {
        let (status, output) = run_query("", "", &query);
        assert!(
            status == 0 && output.to_lowercase().ends_with(&format!("[[\"{expected}\"]]}}\n")),
            "{expected}: {output:.200}"
        );
    }
}

#[test]
fn a_chain_past_the_limits_is_refused() {
    for (start, link, limit) in [
        ("SELECT 1", " IS NULL", "2000 operators"),
        ("SELECT 1", " = 1", "2000 operators"),
        ("SELECT 1", " + mod(1, 2)", "2000 operators"),
        ("SELECT 1", " + CASE WHEN true THEN 1 END", "2000 operators"),
        ("SELECT 1, 2", " UNION ALL SELECT 1, 2", "2000 operators"),
        ("SELECT 1 FROM (SELECT 1)", ", (SELECT 1)", "100 tables"),
        ("SELECT 1 FROM (SELECT 1)", " CROSS JOIN (SELECT 1)", "100 tables"),
    ] {
        let (status, output) = run_query("", "", &format!("{start}{}", link.repeat(20_000)));
        assert!(status == 2 && output.contains(limit), "{link}: {output:.200}");
    }
}

#[test]
fn chains_inside_parentheses_count_together() {
    let query = format!("SELECT (((1{}", (" + 1".repeat(1500) + ")").repeat(3));
    let (status, output) = run_query("", "", &query);
    assert!(status == 2 && output.contains("2000 operators"), "{output:.200}");
}

#[test]
fn sorts_groups_and_joins_spill_past_the_memory_limit() {
    let feed: String = (0..400_000).map(|row| format!("{row:0>100}\n")).collect();
    for query in [
        "SELECT count(*) FROM (SELECT DISTINCT $1 FROM @s)",
        "SELECT max(n) FROM (SELECT row_number() OVER (ORDER BY $1 DESC) AS n FROM @s)",
        "SELECT count(*) FROM (SELECT $1 AS k FROM @s) a JOIN (SELECT $1 AS k FROM @s) b ON a.k = b.k",
    ] {
        let (status, output) = run_query(&feed, "--memory-limit 48", query);
        assert!(status == 0 && output.contains(r#"[["400000"]]"#), "{query}: {output}");
    }
    let (status, output) =
        run_query(&feed, "--memory-limit 1", "SELECT count(DISTINCT $1), count(*) FROM @s");
    assert!(status == 2 && output.contains("--memory-limit"), "{output}");
}
