//! The proleptic Gregorian calendar.

/// By month number, in a common year.
pub const DAYS_IN_MONTH: [u8; 13] = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

pub const MONTH_NAMES: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
pub const DAY_NAMES: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

pub const SECONDS_IN_DAY: i64 = 86_400;
/// From 1 March of the year 0.
const DAYS_TO_EPOCH: i64 = 719_468;

/// A reading of a clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    /// Since 1970-01-01 00:00 on that clock.
    pub seconds: i64,
    pub nanos: u32,
    /// How far ahead of UTC the clock is, if the text says.
    pub offset_seconds: Option<i32>,
}

pub fn days_in_month(year: i32, month: u32) -> u32 {
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    u32::from(DAYS_IN_MONTH[month as usize]) + u32::from(month == 2 && is_leap)
}

/// Days since 1970-01-01. Years are counted from March, which puts the leap day last.
#[inline]
pub const fn days_since_epoch(year: i32, month: u32, day: u32) -> i64 {
    let (year, month) = if month > 2 { (year as i64, month - 3) } else { (year as i64 - 1, month + 9) };
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + ((153 * month + 2) / 5 + day - 1) as i64 - DAYS_TO_EPOCH
}

/// The year, month and day that are this many days after 1970-01-01.
#[inline]
pub fn civil_date(days: i64) -> (i64, u32, u32) {
    const DAYS_IN_400_YEARS: i64 = 146_097;
    let days = days + DAYS_TO_EPOCH;
    let in_era = days.rem_euclid(DAYS_IN_400_YEARS) as u32;
    let year = (in_era - in_era / 1460 + in_era / 36_524 - in_era / 146_096) / 365;
    let in_year = in_era - (365 * year + year / 4 - year / 100);
    let from_march = (5 * in_year + 2) / 153;
    let year = days.div_euclid(DAYS_IN_400_YEARS) * 400 + i64::from(year) + i64::from(from_march >= 10);
    (year, (from_march + 2) % 12 + 1, in_year - (153 * from_march + 2) / 5 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_run_on_without_a_gap() {
        let mut expected = days_since_epoch(0, 1, 1);
        for year in 0..=9999 {
            for month in 1..=12 {
                assert_eq!(days_since_epoch(year, month, 1), expected);
                assert_eq!(civil_date(expected + 27), (year.into(), month, 28));
                expected += i64::from(days_in_month(year, month));
            }
        }
        assert_eq!(days_since_epoch(1970, 1, 1), 0);
        assert_eq!(days_since_epoch(2000, 3, 1), 11_017);
    }
}
