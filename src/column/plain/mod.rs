//! Short cuts for the commonest spellings of values that are known to load.
//!
//! Each reads a whole [`Run`], and returns a mask of the cells that are spelled otherwise. It is used
//! for a column only if [`serves`] finds that it agrees with that column's own converter.

mod document;
mod epoch;
mod moment;
mod number;
pub mod text;
mod year_last;

use fearless_simd::{Level, dispatch};

use super::run::{RUN, Run, Scratch, Words};
use crate::value::temporal::{Element, Temporal};
use crate::value::{Kind, Rule};
pub use document::Documents;
pub use number::{floats, scaled, undress};

/// Dates and timestamps as microseconds, by the first short cut that fits any of them.
pub fn moments(
    level: Level,
    bytes: &[u8],
    run: &Run,
    temporal: &Temporal,
    words: &mut Words,
    out: &mut [i64; RUN],
) -> u64 {
    let mut odd = dispatch!(level, _simd => moment::read(bytes, run, temporal, words, out));
    if odd == run.all()
        && let Some(order) = year_last::Order::of(temporal)
    {
        odd = dispatch!(level, _simd => order.read(bytes, run, words, out));
    }
    if odd == run.all() { epoch::read(level, bytes, run, temporal, words, out) } else { odd }
}

pub fn serves(rule: &Rule) -> bool {
    let read = |text: &[u8]| {
        let (bytes, Scratch { words, integers, floats: fractions, run, .. }) =
            (&[text, &[0; 32]].concat(), &mut Scratch::default());
        (run.len, run.lens[0]) = (1, text.len() as u32);
        let odd = match &rule.kind {
            Kind::Decimal(decimal) => scaled(Level::baseline(), bytes, run, decimal.scale, words, integers),
            Kind::Float(float) => floats(Level::baseline(), bytes, run, float.single, words, fractions),
            Kind::Temporal(temporal) => moments(Level::baseline(), bytes, run, temporal, words, integers),
            _ => 1,
        };
        (odd == 0).then_some(integers[0])
    };
    // A stated format could give the same shapes another meaning.
    let agrees = |temporal: &Temporal| {
        let probes = [
            "",
            " 16:05:06",
            "T16:05:06",
            " 16:05:06.7",
            "T16:05:06.7",
            " 16:05:06Z",
            "T16:05:06Z",
            " 16:05:06.7Z",
            "T16:05:06.7Z",
            " 04:05:06",
            " 16:05:06+08:30",
            "T16:05:06-08:30",
            " 16:05:06.7-08:30",
            "T16:05:06.7+08:30",
        ];
        // No probe fits a format that spells out an offset, such as `"+00:00"`.
        let spells_digits = temporal
            .patterns
            .iter()
            .flatten()
            .any(|element| matches!(element, Element::Literal(b'0'..=b'9')));
        !spells_digits
            && probes.map(|time| format!("2001-02-03{time}")).iter().all(|probe| {
                match (read(probe.as_bytes()), temporal.stored(probe.as_bytes())) {
                    (Some(micros), Ok((seconds, nanos))) => {
                        micros == seconds * 1_000_000 + i64::from(nanos / 1000)
                    }
                    _ => true,
                }
            })
    };
    let is_number = matches!(rule.kind, Kind::Decimal(_) | Kind::Float(_));
    let is_read = |word: &Vec<u8>| read(word).is_some() || is_number && matches!(word[..], [b' ' | b'+', ..]);
    let reads_a_null = rule.nulls.words.iter().chain(&rule.nulls.bare_words).any(is_read);
    !reads_a_null
        && !rule.null_on_error
        && !matches!(&rule.kind, Kind::Temporal(temporal) if !agrees(temporal))
}
