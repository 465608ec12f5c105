//! How people write nothing, numbers and dates.

use crate::value::decimal::Decimal;

/// Words that mean NULL wherever they stand among numbers or dates.
pub const NULL_WORDS: [&str; 12] =
    [r"\N", "", "NULL", "null", "Null", "NA", "N/A", "n/a", "#N/A", "None", "(null)", "-"];
const PLACEHOLDERS: [&str; 14] = [
    "na",
    "nan",
    "nat",
    "nil",
    "nul",
    "n.a.",
    "<na>",
    "<null>",
    "unknown",
    "undefined",
    "missing",
    "tbd",
    "?",
    ".",
];

/// Whether a value that does not load stands for none.
pub fn is_placeholder(value: &[u8]) -> bool {
    let is_zero_date =
        value.len() >= 6 && value.starts_with(b"0") && value.iter().all(|byte| b"0-/.: T".contains(byte));
    is_zero_date
        || value.iter().all(|byte| b" -".contains(byte))
        || NULL_WORDS
            .iter()
            .chain(&PLACEHOLDERS)
            .any(|word| value.trim_ascii().eq_ignore_ascii_case(word.as_bytes()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NumberStyle {
    DecimalComma,
    Thousands,
    /// One comma before three digits.
    EitherComma,
    Currency,
    Percent,
    /// In brackets, or with its minus at the end.
    Accounting,
}

/// What keeps a number from being a plain one.
pub fn number_style(value: &[u8]) -> Option<NumberStyle> {
    let text = String::from_utf8_lossy(value);
    let text = text.trim();
    let is_group = |c: char| ",' _\u{A0}\u{202F}’".contains(c);
    let figure = text.trim_matches(|c: char| !c.is_ascii_digit());
    if figure.is_empty() || !figure.chars().all(|c| c.is_ascii_digit() || c == '.' || is_group(c)) {
        return None;
    }
    let dressing = text.replacen(figure, "", 1);
    let marks = dressing.trim_matches(|c: char| "+-() .".contains(c) || is_group(c));
    let is_code = marks.len() == 3 && marks.chars().all(|c| c.is_ascii_uppercase());
    let groups: Vec<_> = figure.split(|c: char| !c.is_ascii_digit()).collect();
    let are_thousands = |groups: &[&str]| {
        groups.len() > 1
            && groups[0].len() <= 3
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3)
    };
    let (last_mark, whole) = (figure.chars().rfind(|c| !c.is_ascii_digit()), &groups[..groups.len() - 1]);
    Some(match last_mark {
        _ if marks == "%" => NumberStyle::Percent,
        _ if is_code || marks.chars().count() <= 3 && marks.contains(['$', '€', '£', '¥', '₹', '₩', '₽']) => {
            NumberStyle::Currency
        }
        _ if !marks.is_empty() => return None,
        _ if text.ends_with([')', '-']) => NumberStyle::Accounting,
        Some(',') if groups.len() == 2 && are_thousands(&groups) => NumberStyle::EitherComma,
        Some(',') if figure.matches(',').count() == 1 && (whole.len() == 1 || are_thousands(whole)) => {
            NumberStyle::DecimalComma
        }
        _ if Decimal::extent(figure.as_bytes()).is_none()
            && (are_thousands(&groups) || last_mark == Some('.') && are_thousands(whole)) =>
        {
            NumberStyle::Thousands
        }
        _ => return None,
    })
}

/// The formats that a date or timestamp could be in, going by its form. Day first comes first.
pub fn formats_of(value: &[u8]) -> Vec<String> {
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let text = str::from_utf8(value)
        .ok()
        .filter(|text| text.is_ascii() && text.len() < 48)
        .unwrap_or_default()
        .trim();
    let runs =
        text.as_bytes().chunk_by(|&a, &b| class(a) == class(b)).filter_map(|run| str::from_utf8(run).ok());
    let runs: Vec<_> = runs.collect();
    // Letters count as no digits.
    let digits = |run: &str| if run.starts_with(|c: char| c.is_ascii_digit()) { run.len() } else { 0 };
    let (dates, clock): (Vec<String>, _) = match runs[..] {
        [packed] if digits(packed) == 14 => return vec!["YYYYMMDDHH24MISS".into()],
        [packed] if digits(packed) == 10 => return vec!["epochsecs".into()],
        [packed] if digits(packed) == 13 => return vec!["epochmillisecs".into()],
        [packed, ref clock @ ..] if digits(packed) == 8 => {
            (["YYYYMMDD", "DDMMYYYY", "MMDDYYYY"].map(String::from).into(), clock)
        }
        [first, a, second, b, third, ref clock @ ..]
            if [a, b].iter().all(|mark| mark.bytes().all(|byte| b"-/., ".contains(&byte))) =>
        {
            let orders: &[[&str; 3]] = match [first, second, third].map(digits) {
                [4, 1 | 2, 1 | 2] => &[["YYYY", "MM", "DD"]],
                [4, 0, 1 | 2] => &[["YYYY", "MON", "DD"]],
                [1 | 2, 1 | 2, 4] => &[["DD", "MM", "YYYY"], ["MM", "DD", "YYYY"]],
                [1 | 2, 1 | 2, 2] => &[["DD", "MM", "YY"], ["MM", "DD", "YY"]],
                [1 | 2, 0, 4] => &[["DD", "MON", "YYYY"]],
                [1 | 2, 0, 2] => &[["DD", "MON", "YY"]],
                [0, 1 | 2, 4] => &[["MON", "DD", "YYYY"]],
                _ => &[],
            };
            (
                orders.iter().map(|[first, second, third]| [first, a, second, b, third].concat()).collect(),
                clock,
            )
        }
        _ => return Vec::new(),
    };
    let clock = clock_format(clock);
    dates.into_iter().filter_map(|date| Some(date + clock.as_ref()?)).collect()
}

fn clock_format(runs: &[&str]) -> Option<String> {
    let is_meridiem = |run: &str| ["AM", "PM"].iter().any(|word| run.eq_ignore_ascii_case(word));
    let (lead, mut rest) = match runs {
        [] => return Some(String::new()),
        [lead @ (" " | "T" | ", "), _, ":", _, rest @ ..] => (lead.replace('T', "\"T\""), rest),
        _ => return None,
    };
    let mut format = lead + if runs.iter().any(|run| is_meridiem(run)) { "HH12:MI" } else { "HH24:MI" };
    for (mark, name) in [(":", ":SS"), (".", ".FF")] {
        if let [first, _, later @ ..] = rest
            && *first == mark
        {
            (format, rest) = (format + name, later);
        }
    }
    Some(
        format
            + match rest {
                [] => "",
                [" ", word] if is_meridiem(word) => " AM",
                [word] if is_meridiem(word) => "AM",
                ["Z"] | [_, _, ":", _] => "TZH:TZM",
                ["+" | "-" | " +" | " -", offset] => {
                    if offset.len() > 2 {
                        "TZHTZM"
                    } else {
                        "TZH"
                    }
                }
                _ => return None,
            },
    )
}
