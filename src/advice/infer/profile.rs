//! What the values of one column have in common. Profiles of any two runs of rows add up.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::Dialect;
use crate::advice::spellings::{NULL_WORDS, formats_of};
use crate::dialect::{Tweak, Type};
use crate::sync::lock;
use crate::value::temporal::Temporal;
use crate::value::{Extent, Kind, split_digits};

/// As the format of a value: ISO 8601 by default, the same under a keyword, and a time of day.
pub const ISO: &str = "";
pub const AUTO: &str = "auto";
pub const TIME: &str = "time";

#[derive(Clone, Default)]
pub struct Profile {
    /// Those that are neither NULL nor one of the words for it.
    pub values: u64,
    /// A bit for each of [`NULL_WORDS`].
    pub words: u16,
    pub longest: usize,
    pub numbers: u64,
    pub extent: Extent,
    pub most_digits: usize,
    pub has_exponent: bool,
    /// Some number has a point or a signed exponent, which no code such as `12E3` has.
    pub has_fraction: bool,
    pub first_non_number: Option<Vec<u8>>,
    /// Those that start with a real ISO 8601 date.
    pub days: u64,
    pub first_non_day: Option<Vec<u8>>,
    pub booleans: u64,
    pub documents: u64,
    /// The formats that every value fits, once there is a value.
    pub formats: Option<Vec<(String, Arc<Temporal>)>>,
    pub has_clock: bool,
    pub with_offset: u64,
}

/// The dialect's own reader for each format, made when it is first needed.
pub struct Readers {
    pub dialect: Dialect,
    known: Mutex<HashMap<String, Option<Arc<Temporal>>>>,
}

impl Readers {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, known: Mutex::default() }
    }

    fn for_value(&self, value: &[u8]) -> Vec<(String, Arc<Temporal>)> {
        let formats = match split_digits(value) {
            _ if starts_with_day(value) => vec![ISO.into(), AUTO.into()],
            ([_] | [_, _], [b':', _, _, b':', ..]) => vec![TIME.into()],
            (_, []) => Vec::new(),
            _ => formats_of(value),
        };
        let reader = |format: String| {
            let reader =
                lock(&self.known).entry(format.clone()).or_insert_with(|| self.make(&format)).clone()?;
            Some((format, reader))
        };
        formats.into_iter().filter_map(reader).collect()
    }

    fn make(&self, format: &str) -> Option<Arc<Temporal>> {
        let (kind, tweak) = match format {
            ISO => (Type::Instant, None),
            TIME => (Type::Time, None),
            AUTO => (Type::Instant, Some(Tweak::TimestampFormat(AUTO.into()))),
            _ if format.contains("HH") => (Type::Timestamp, Some(Tweak::TimestampFormat(format.into()))),
            _ => (Type::Date, Some(Tweak::DateFormat(format.into()))),
        };
        let Kind::Temporal(temporal) = self.dialect.rule_of(kind, tweak.as_slice())?.kind else {
            return None;
        };
        Some(temporal.into())
    }
}

fn starts_with_day(value: &[u8]) -> bool {
    let number = |digits: &[u8]| {
        digits
            .iter()
            .try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| 10 * sum + i16::from(digit - b'0')))
    };
    let day = || {
        jiff::civil::Date::new(
            number(&value[..4]).filter(|&year| year > 0)?,
            number(&value[5..7])? as i8,
            number(&value[8..10])? as i8,
        )
        .ok()
    };
    matches!(value, [_, _, _, _, b'-', _, _, b'-', _, _, ..]) && day().is_some()
}

impl Profile {
    /// Takes a field, which could be anything.
    #[inline]
    pub fn add_field(&mut self, value: &[u8], readers: &Readers) {
        if self.add_number(value) {
            return;
        }
        // A dash may as well be a zero.
        if value.len() <= 6
            && let Some(word) = NULL_WORDS.iter().position(|word| word.as_bytes() == value && *word != "-")
        {
            self.words |= 1 << word;
            self.longest = self.longest.max(value.len());
        } else {
            self.booleans +=
                u64::from(value.eq_ignore_ascii_case(b"true") || value.eq_ignore_ascii_case(b"false"));
            self.add_text(value, readers);
        }
    }

    /// Takes the value if it is a number that would be written back alike, and says whether it is.
    #[inline]
    pub fn add_number(&mut self, value: &[u8]) -> bool {
        let text = value.trim_ascii();
        let (whole, rest) = split_digits(text.strip_prefix(b"-").unwrap_or(text));
        let (fraction, rest) = match rest {
            [b'.', rest @ ..] if rest.first().is_some_and(u8::is_ascii_digit) => split_digits(rest),
            _ => (&[][..], rest),
        };
        if matches!((whole, fraction), ([], []) | ([b'0', _, ..], _)) {
            return false;
        }
        match rest {
            [] => {}
            [b'e' | b'E', exponent @ ..]
                if str::from_utf8(exponent).is_ok_and(|text| {
                    text.parse::<i16>().is_ok_and(|exponent| exponent.unsigned_abs() < 290)
                }) =>
            {
                (self.has_exponent, self.has_fraction) =
                    (true, self.has_fraction || !exponent[0].is_ascii_digit());
            }
            _ => return false,
        }
        let zeros = if matches!(whole, [] | [b'0']) {
            whole.len() + fraction.iter().take_while(|&&digit| digit == b'0').count()
        } else {
            0
        };
        self.most_digits = self.most_digits.max(whole.len() + fraction.len() - zeros);
        self.extent = self.extent.max(Extent { len: whole.len(), scale: fraction.len() });
        self.has_fraction |= !fraction.is_empty();
        self.numbers += 1;
        self.add_other(value);
        true
    }

    /// Takes a value that is no date.
    #[inline]
    pub fn add_other(&mut self, value: &[u8]) {
        (self.values, self.longest) = (self.values + 1, self.longest.max(value.len()));
        self.formats.get_or_insert_default().clear();
    }

    /// Takes text, which could be a date or a time.
    #[inline]
    pub fn add_text(&mut self, value: &[u8], readers: &Readers) {
        (self.values, self.longest) = (self.values + 1, self.longest.max(value.len()));
        let (is_day, start) = (starts_with_day(value), || value[..value.len().min(64)].into());
        self.days += u64::from(is_day);
        self.first_non_number.get_or_insert_with(start);
        if !is_day {
            self.first_non_day.get_or_insert_with(start);
        }
        let formats = self.formats.get_or_insert_with(|| readers.for_value(value));
        let Some((first, _)) = formats.first() else { return };
        let is_of_iso = [ISO, AUTO].contains(&&**first);
        if is_of_iso && (!is_day || value.len() == 10) {
            return formats.retain(|_| is_day);
        }
        self.has_clock |= is_of_iso || first.contains("HH");
        let mut has_offset = None;
        formats.retain(|(_, reader)| {
            // The keyword takes all that the default does.
            if is_of_iso && has_offset.is_some() {
                return true;
            }
            let mut is_changed = false;
            reader.remarks(value, |_| is_changed = true);
            reader
                .parse(value)
                .ok()
                .filter(|_| !is_changed)
                .map(|moment| has_offset = Some(moment.offset_seconds.is_some()))
                .is_some()
        });
        self.with_offset += u64::from(has_offset == Some(true));
    }

    pub fn add(&mut self, later: Self) {
        self.values += later.values;
        self.numbers += later.numbers;
        self.booleans += later.booleans;
        self.days += later.days;
        self.first_non_day = self.first_non_day.take().or(later.first_non_day);
        self.documents += later.documents;
        self.with_offset += later.with_offset;
        self.words |= later.words;
        self.has_exponent |= later.has_exponent;
        self.has_fraction |= later.has_fraction;
        self.has_clock |= later.has_clock;
        self.longest = self.longest.max(later.longest);
        self.most_digits = self.most_digits.max(later.most_digits);
        self.extent = self.extent.max(later.extent);
        self.first_non_number = self.first_non_number.take().or(later.first_non_number);
        match (&mut self.formats, later.formats) {
            (Some(formats), Some(later)) => {
                formats.retain(|(format, _)| later.iter().any(|(other, _)| other == format))
            }
            (formats @ None, later) => *formats = later,
            _ => {}
        }
    }
}
