//! DATEFORMAT and TIMEFORMAT, as patterns.

use std::sync::Arc;

use super::clauses::Clauses;
use crate::Result;
use crate::dialect::time_pattern::{USUAL_CENTURY_START, Vocabulary, built_in, stated};
use crate::value::temporal::{Pattern, TemporalKind};

const VOCABULARY: &Vocabulary = &[
    (&["YYYY"], "YYYY"),
    (&["YY"], "YY"),
    (&["MON"], "MON"),
    (&["MM"], "MM"),
    (&["MI"], "MI"),
    (&["DD"], "DD"),
    (&["HH12"], "HH12"),
    (&["HH24", "HH"], "HH24"),
    (&["SS"], "SS[.FF6]"),
    (&["AM", "PM"], "AM"),
];
const OFFSET: &str = "[TZH:TZM][TZHTZM][TZH]";
/// Where one could be read as the start of another, the longer comes first.
const AUTO_DATES: &[&str] = &[
    "yyyy-MM-DD",
    "MM/DD/yyyy",
    "yyyy/MM/DD",
    "MM-DD-yyyy",
    "yyyy.MM.DD",
    "MM.DD.yyyy",
    "yyyy.ddd",
    "yyyymmdd",
    "yymmdd",
    "MM/DD/yy",
    "DD-MON-yyyy",
    "DD-MON-yy",
    "yyyy-MON-DD",
    "MON-DD-YYYYERA",
    "MON-DD-yyyy",
    "MON-DD-yy",
    "DD MON yyyy",
    "MON DD[,] YYYY",
    "DY[,] DD MON yyyy",
    "DY[,] MON DD[,] yyyy",
];

/// What a column of this kind reads. `has_zone` is for TIMESTAMPTZ and TIMETZ.
pub fn patterns(clauses: &Clauses, kind: TemporalKind, has_zone: bool) -> Result<Arc<[Pattern]>> {
    let is_date = kind == TemporalKind::Date;
    let clause = clauses.get(if is_date { "DATEFORMAT" } else { "TIMEFORMAT" });
    let offset = if has_zone { OFFSET } else { "" };
    let notations = match (kind, clause.map(|clause| (clause, clause.text()))) {
        (TemporalKind::Time, Some((_, "auto"))) => auto_times().into(),
        (_, Some((_, "auto"))) => auto(),
        (TemporalKind::Timestamp, Some((_, "epochsecs"))) => vec!["SECONDS".into()],
        (TemporalKind::Timestamp, Some((_, "epochmillisecs"))) => vec!["THOUSANDTHS".into()],
        // A format with a date in it is for the timestamps.
        (_, Some((clause, format)))
            if kind != TemporalKind::Time || format.to_uppercase().starts_with("HH") =>
        {
            let upper = format.to_uppercase();
            if upper.contains("OF") || upper.contains("TZ") {
                return Err(clause.error(format!("{} cannot hold a time zone; use 'auto'", clause.name)));
            }
            if !["YY", "MM", "DD", "HH"].iter().any(|name| upper.contains(name)) {
                return Err(clause.error(format!(
                    "Invalid {}: it must be a format, or a keyword in lower case",
                    clause.name
                )));
            }
            return Ok([[stated(format, VOCABULARY, USUAL_CENTURY_START), built_in(offset)].concat()].into());
        }
        (TemporalKind::Date, _) => vec!["yyyy-mm-dd[ HH24:MI:SS[.FF6]]".into()],
        (TemporalKind::Time, _) => vec![format!("HH24:MI:SS[.FF6]{offset}")],
        (TemporalKind::Timestamp, _) => vec![format!("yyyy-MM-DD[ HH24:MI:SS[.FF6]{offset}]")],
    };
    Ok(notations.iter().map(|notation| built_in(notation)).collect())
}

fn auto_times() -> [String; 3] {
    [
        format!("HH12:MI[:SS[.FF6]]AM{OFFSET}[ ZONE]"),
        format!("HH24:MI[:SS[.FF6]]{OFFSET}[ZONE]"),
        format!("hhmi[ss[.FF6]]{OFFSET}"),
    ]
}

fn auto() -> Vec<String> {
    let [twelve_hours, usual, packed] = auto_times();
    let forms = |date: &&str| {
        [
            format!("{date}[ERA]"),
            format!("{date} {twelve_hours}"),
            format!("{date} {usual}"),
            format!("{date}T{usual}"),
            format!("{date} {packed}"),
            format!("{date}T{packed}"),
        ]
    };
    AUTO_DATES
        .iter()
        .flat_map(forms)
        .chain([
            "JJULIAN".into(),
            format!("JJULIAN {usual}"),
            "DY MON DD HH24:MI:SS[.FF6][ ZONE] yyyy".into(),
            "[DY ]DD MON HH24:MI:SS[.FF6] yyyy[ ZONE]".into(),
            "[DY ]MON DD HH24:MI:SS[.FF6] yyyy[ ZONE]".into(),
        ])
        .collect()
}
