//! Date and time formats, AUTO among them, as patterns.

use std::sync::{Arc, LazyLock};

use super::settings::Settings;
use crate::Result;
use crate::dialect::time_pattern::{self, USUAL_CENTURY_START, Vocabulary};
use crate::value::temporal::{Pattern, Temporal, TemporalKind, Zone};

const VOCABULARY: &Vocabulary = &[
    (&["YYYY", "UUUU"], "YYYY"),
    (&["YY", "Y"], "YY"),
    (&["MMMM", "MON"], "MON"),
    (&["MM", "MO"], "MM"),
    (&["MI", "ME"], "MI"),
    (&["DY"], "DY"),
    (&["DD", "D"], "DD"),
    (&["HH12", "H12"], "HH12"),
    (&["HH24", "H24", "HH", "H"], "HH24"),
    (&["AM", "PM", "P"], "AM"),
    (&["SS", "S"], "SS"),
    (&["FF0", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6", "FF7", "FF8", "FF9", "FF"], "FF"),
    (&["TZH:TZM"], "TZH:TZM"),
    (&["TZHTZM"], "TZHTZM"),
    (&["TZH"], "TZH"),
];

const ISO_SPACE: &str = "YYYY-MM-DD[ HH24[:MI[:SS[.FF]][TZH:TZM]]]";
const ISO_T: &str = "YYYY-MM-DDTHH24[:MI[:SS[.FF]][TZH:TZM]]";
const AUTO_TIMESTAMP: &[&str] = &[
    ISO_SPACE,
    ISO_T,
    "MM/DD/YYYY[ HH24:MI:SS]",
    "DD-MON-YYYY",
    "YYYY-MM-DD HH24:MI:SS[.FF]TZH",
    "YYYY-MM-DD HH24:MI:SS[.FF] TZHTZM",
    "DY, DD MON YYYY HH24:MI:SS[.FF][ TZHTZM]",
    "DY, DD MON YYYY HH12:MI:SS[.FF] AM[ TZHTZM]",
    "DY MON DD HH24:MI:SS TZHTZM YYYY",
    "EPOCH",
];
const AUTO_TIME: &[&str] = &["HH24:MI[:SS[.FF[TZH:TZM]]]", "HH12:MI[:SS[.FF]]AM", "EPOCH"];

// Advice resolves a statement again for each fix that it tries, so these are compiled only once.
static AUTO_TIMESTAMP_PATTERNS: LazyLock<Arc<[Pattern]>> = LazyLock::new(|| compile_patterns(AUTO_TIMESTAMP));
static AUTO_TIME_PATTERNS: LazyLock<Arc<[Pattern]>> = LazyLock::new(|| compile_patterns(AUTO_TIME));

fn compile_patterns(notations: &[&str]) -> Arc<[Pattern]> {
    notations.iter().copied().map(time_pattern::built_in).collect()
}

/// The format in force for one kind of column.
#[derive(Clone)]
pub struct TimeFormat {
    pub temporal: Temporal,
    /// As the file format spells it, if it states one.
    pub stated: Option<String>,
}

pub struct TimeFormats {
    formats: [TimeFormat; 3],
    /// The session's.
    pub zone: Zone,
    /// The type that TIMESTAMP stands for.
    pub plain_timestamp: &'static str,
}

impl TimeFormats {
    /// A file format's AUTO defers to the session's input format.
    pub fn new(format: &Settings, session: &Settings) -> Result<Self> {
        let century_start = match session.get("TWO_DIGIT_CENTURY_START") {
            Some(setting) => u16::try_from(setting.count()?)
                .ok()
                .filter(|year| (1900..=2100).contains(year))
                .ok_or_else(|| setting.invalid())?,
            None => USUAL_CENTURY_START,
        };
        let explicit = |settings: &Settings, name: String| -> Result<Option<String>> {
            let text = settings.get(&name).map(|setting| setting.text()).transpose()?;
            Ok(text.filter(|text| !text.eq_ignore_ascii_case("AUTO")).map(str::to_owned))
        };
        let resolve = |kind, name: &str, auto: &Arc<[Pattern]>| -> Result<TimeFormat> {
            let stated = explicit(format, format!("{name}_FORMAT"))?;
            let patterns: Arc<[Pattern]> =
                match stated.clone().or(explicit(session, format!("{name}_INPUT_FORMAT"))?) {
                    Some(text) => [time_pattern::stated(&text, VOCABULARY, century_start)].into(),
                    None => auto.clone(),
                };
            Ok(TimeFormat { temporal: Temporal::new(kind, patterns, 9), stated })
        };
        let zone = match session.get("TIMEZONE") {
            Some(setting) => Zone::of_region(setting.text()?).ok_or_else(|| setting.invalid())?,
            None => Zone::of_region("America/Los_Angeles").unwrap_or(Zone::UTC),
        };
        let variants = ["TIMESTAMP_NTZ", "TIMESTAMP_LTZ", "TIMESTAMP_TZ"].map(|name| (name, name));
        let plain_timestamp = session
            .get("TIMESTAMP_TYPE_MAPPING")
            .map_or(Ok(variants[0].0), |setting| setting.choice(&variants))?;
        Ok(Self {
            zone,
            plain_timestamp,
            formats: [
                resolve(TemporalKind::Date, "DATE", &AUTO_TIMESTAMP_PATTERNS)?,
                resolve(TemporalKind::Time, "TIME", &AUTO_TIME_PATTERNS)?,
                resolve(TemporalKind::Timestamp, "TIMESTAMP", &AUTO_TIMESTAMP_PATTERNS)?,
            ],
        })
    }

    pub fn get(&self, kind: TemporalKind) -> &TimeFormat {
        &self.formats[kind as usize]
    }
}
