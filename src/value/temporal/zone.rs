//! Time zones by name.

use jiff::tz::{self, TimeZone};
use jiff::{SignedDuration, civil};

/// Hours ahead of UTC, doubled. Abbreviations that mean several things are left out.
const ABBREVIATIONS: [(&str, i16); 27] = [
    ("Z", 0),
    ("UT", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 2),
    ("BST", 2),
    ("CET", 2),
    ("CEST", 4),
    ("EET", 4),
    ("EEST", 6),
    ("MSK", 6),
    ("JST", 18),
    ("KST", 18),
    ("ACST", 19),
    ("AEST", 20),
    ("NZST", 24),
    ("HST", -20),
    ("AKST", -18),
    ("PST", -16),
    ("PDT", -14),
    ("MST", -14),
    ("MDT", -12),
    ("CST", -12),
    ("CDT", -10),
    ("EST", -10),
    ("EDT", -8),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Zone(TimeZone);

impl Zone {
    pub const UTC: Self = Self(TimeZone::UTC);

    /// What its clocks read now, in ISO 8601 with the offset.
    pub fn now(&self) -> String {
        jiff::Timestamp::now().to_zoned_datetime(self.0.clone()).strftime("%F %T%.6f%:z").to_string()
    }

    /// By its name in the time zone database, where `CET` has summer time.
    pub fn of_region(name: &str) -> Option<Self> {
        TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).map(Self)
    }

    /// The same, but an abbreviation stands for one offset.
    pub fn named(name: &str) -> Option<Self> {
        match ABBREVIATIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some(&(_, half_hours)) => {
                tz::Offset::from_seconds(1800 * i32::from(half_hours)).map(TimeZone::fixed).ok().map(Self)
            }
            None => Self::of_region(name),
        }
    }

    /// Returns the offset from UTC, in seconds, at the instant `utc_seconds` since 1970.
    pub fn get_offset_at_instant(&self, utc_seconds: i64) -> i32 {
        let range = (jiff::Timestamp::MIN.as_second(), jiff::Timestamp::MAX.as_second());
        let instant = jiff::Timestamp::from_second(utc_seconds.clamp(range.0, range.1)).unwrap_or_default();
        self.0.to_offset(instant).seconds()
    }

    /// Returns whether the offset from UTC is zero in both January and July.
    pub fn is_utc(&self) -> bool {
        const JANUARY_AND_JULY_2025: [i64; 2] = [1_735_689_600, 1_751_328_000];
        JANUARY_AND_JULY_2025.iter().all(|&instant| self.get_offset_at_instant(instant) == 0)
    }

    /// How many seconds ahead of UTC its clocks are when they read `seconds` since 1970. Of two
    /// such moments it takes the earlier, and in a gap the offset before it.
    pub fn offset_at(&self, seconds: i64) -> i32 {
        let reading =
            civil::datetime(1970, 1, 1, 0, 0, 0, 0).saturating_add(SignedDuration::from_secs(seconds));
        match self.0.to_ambiguous_timestamp(reading).offset() {
            tz::AmbiguousOffset::Unambiguous { offset }
            | tz::AmbiguousOffset::Gap { before: offset, .. }
            | tz::AmbiguousOffset::Fold { before: offset, .. } => offset.seconds(),
        }
    }
}
