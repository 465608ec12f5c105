//! In-memory benchmarks of the scanner, each type and a whole run, on the exact and SIMD paths.

use std::fmt::Write;
use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use loadgate::{Input, Load, Simd};

const BYTES: usize = 8 << 20;

/// Makes a row from a random number.
type Row = fn(u64) -> String;

fn feed(row: Row) -> Input {
    let (mut text, mut random) = (String::new(), 1_u64);
    while text.len() < BYTES {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        writeln!(text, "{}", row(random >> 24)).unwrap();
    }
    Input::bytes("feed", text.into_bytes())
}

fn bench(criterion: &mut Criterion, name: &str, columns: &str, row: Row, threads: usize) {
    let options = "FIELD_OPTIONALLY_ENCLOSED_BY = '\"' ON_ERROR = CONTINUE";
    let load = Load::builder().sql(format!("CREATE TABLE t ({columns})")).with(options).build().unwrap();
    let input = feed(row);
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::BytesDecimal(BYTES as u64));
    for (level, simd) in Simd::available().into_iter().filter(|(level, _)| !level.starts_with("sse")) {
        let run = || load.check([input.clone()]).simd(simd).threads(threads).run().unwrap();
        group.bench_function(level, |bencher| bencher.iter(run));
    }
}

fn date(n: u64) -> String {
    format!("{}-{:02}-{:02}", 1990 + n % 40, 1 + n / 40 % 12, 1 + n / 480 % 28)
}

/// Text of any length needs no screen, so this is the index alone.
fn scanner(criterion: &mut Criterion) {
    let shapes: [(&str, Row); 5] = [
        ("plain", |n| format!("{n},some words here,{}", n % 1000)),
        ("quoted", |n| format!("\"{n}\",\"some, \"\"words\"\"\nhere\",\"{}\"", n % 1000)),
        ("crlf", |n| format!("{n},some words here,{}\r", n % 1000)),
        ("escapes", |n| format!("{n},some\\, words here,\\N")),
        ("non_ascii", |n| format!("{n},quelques mots 東京 ici,{}", n % 1000)),
    ];
    for (name, row) in shapes {
        bench(criterion, &format!("scanner/{name}"), "a TEXT, b TEXT, c TEXT", row, 1);
    }
}

fn types(criterion: &mut Criterion) {
    let types: [(&str, Row); 11] = [
        ("INT", |n| (n % 10_000_000).to_string()),
        ("NUMBER(10,2)", |n| format!("{}.{:02}", n % 100_000, n % 97)),
        ("NUMBER(38,10)", |n| format!("{n}{n}.{:010}", n % 9_999_999_999)),
        ("FLOAT", |n| format!("{:e}", n as f64 / 7.0)),
        ("BOOLEAN", |n| (n % 2 == 0).to_string()),
        ("VARCHAR(12)", |n| format!("{n:x}")),
        ("BINARY", |n| format!("{n:032x}")),
        ("DATE", date),
        ("TIME", |n| format!("{:02}:{:02}:{:02}", n % 24, n % 59, n % 53)),
        ("TIMESTAMP_TZ", |n| format!("{}T{:02}:{:02}:00.{:03}+01:00", date(n), n % 24, n % 59, n % 997)),
        ("VARIANT", |n| format!("\"{{\"\"id\"\":{n},\"\"tags\"\":[1,2]}}\"")),
    ];
    for (name, row) in types {
        bench(criterion, &format!("type/{name}"), &format!("c {name}"), row, 1);
    }
}

fn whole_run(criterion: &mut Criterion) {
    fn order(n: u64, total: &str) -> String {
        format!("{n},\"customer {}\",{},{total}", n % 5000, date(n))
    }
    let feeds: [(&str, Row); 3] = [
        ("clean", |n| order(n, "12.50")),
        ("bad_1pct", |n| order(n, if n % 100 == 0 { "n/a" } else { "12.50" })),
        ("all_bad", |n| order(n, "n/a")),
    ];
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    for (name, row) in feeds {
        bench(
            criterion,
            &format!("run/{name}"),
            "id INT NOT NULL, name VARCHAR(20), day DATE, total NUMBER(8,2)",
            row,
            threads,
        );
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1)).sample_size(10);
    targets = scanner, types, whole_run
}
criterion_main!(benches);
