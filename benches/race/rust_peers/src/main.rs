//! The two Rust entrants of the race. Each prints the number of rows that it accepts.
//!
//!     rust-peers newlines FILE THREADS
//!     rust-peers csveee FILE THREADS read|mmap clean|dirty TYPE...

use std::error::Error;
use std::fs::File;

use csveee::{IoBackend, ParserBuilder};
use rayon::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Clone, Copy)]
enum Type {
    Integer,
    /// Decimals too: lexical-core has no exact ones.
    Float,
    Date,
    Timestamp,
    Text(usize),
}

impl Type {
    fn new(name: &str) -> Result<Self> {
        Ok(match name.trim_end_matches(')').split_once('(').unwrap_or((name, "")) {
            ("BIGINT", _) => Self::Integer,
            ("DOUBLE" | "DECIMAL", _) => Self::Float,
            ("DATE", _) => Self::Date,
            ("TIMESTAMP", _) => Self::Timestamp,
            (_, len) => Self::Text(len.parse()?),
        })
    }

    fn accepts(self, text: &str) -> bool {
        let bytes = text.as_bytes();
        match self {
            Self::Integer => lexical_core::parse::<i64>(bytes).is_ok(),
            Self::Float => lexical_core::parse::<f64>(bytes).is_ok(),
            Self::Date => is_date(bytes),
            Self::Timestamp => {
                bytes.split_at_checked(10).is_some_and(|(date, time)| is_date(date) && is_time(time))
            }
            Self::Text(len) => bytes.len() <= len || text.chars().count() <= len,
        }
    }
}

fn number(digits: &[u8]) -> u32 {
    lexical_core::parse(digits).unwrap_or(u32::MAX)
}

fn is_date(text: &[u8]) -> bool {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return false };
    let year = number(&text[..4]);
    let days = match number(&text[5..7]) {
        2 => {
            28 + u32::from(year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400)))
        }
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    year <= 9999 && (1..=days).contains(&number(&text[8..]))
}

fn is_time(text: &[u8]) -> bool {
    let [b' ', _, _, b':', _, _, b':', _, _, fraction @ ..] = text else { return false };
    let fraction_fits =
        fraction.strip_prefix(b".").map_or(fraction.is_empty(), |digits| number(digits) < u32::MAX);
    number(&text[1..3]) < 24 && number(&text[4..6]) < 60 && number(&text[7..9]) < 60 && fraction_fits
}

fn count_newlines(path: &str, threads: usize) -> Result<usize> {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    // SAFETY: nothing changes a feed during the race.
    let map = unsafe { memmap2::Mmap::map(&File::open(path)?) }?;
    Ok(map.par_chunks(1 << 20).map(|chunk| memchr::memchr_iter(b'\n', chunk).count()).sum())
}

fn check_with_csveee(path: &str, threads: usize, io: &str, rows: &str, types: &[Type]) -> Result<usize> {
    let builder = || {
        let io = if io == "mmap" { IoBackend::Mmap } else { IoBackend::Auto };
        ParserBuilder::new().has_headers(true).concurrency(threads).io_backend(io)
    };
    let is_good = |fields: &[&mut str]| {
        fields.len() == types.len() && types.iter().zip(fields).all(|(kind, text)| kind.accepts(text))
    };
    let sum = |counts: &mut [usize]| counts.iter().sum();
    // An error ends a wrong guess early, which is csveee's quickest way, but it also ends the run.
    let strict = |good: &mut usize, fields: &mut [&mut str]| {
        *good += 1;
        if is_good(fields) { Ok(()) } else { Err("bad row".into()) }
    };
    let tolerant = |good: &mut usize, fields: &mut [&mut str]| {
        *good += usize::from(is_good(fields));
        Ok(())
    };
    Ok(match rows {
        "clean" => builder().variadic().build().parse(path, || 0, strict, sum)?,
        _ => builder().flexible().build().parse(path, || 0, tolerant, sum)?,
    })
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let rows = match &args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["newlines", path, threads] => count_newlines(path, threads.parse()?)?,
        ["csveee", path, threads, io, rows, types @ ..] => {
            let types: Vec<_> = types.iter().map(|name| Type::new(name)).collect::<Result<_>>()?;
            check_with_csveee(path, threads.parse()?, io, rows, &types)?
        }
        _ => return Err("usage: see the top of main.rs".into()),
    };
    println!("{rows}");
    Ok(())
}
