//! From the columns' profiles to their types, and the options that those need.
//!
//! Words for NULL and date formats hold for a whole file. A column that would need another one than
//! the rest, or one that would change another column, stays text, with a comment that says why.

use std::cmp::Reverse;

use super::profile::{AUTO, ISO, Profile, TIME};
use crate::Dialect;
use crate::advice::spellings::NULL_WORDS;
use crate::advice::words::{counted, listed, shown};
use crate::dialect::{Tweak, Type};
use crate::value::text::is_unprintable;

/// A float holds any number of this many digits, and is printed with at most these.
const FLOAT_DIGITS: usize = 17;
const BACKSLASH_N: u16 = 1;
const EMPTY: u16 = 2;

pub struct Design {
    columns: Vec<Choice>,
    pub tweaks: Vec<Tweak>,
}

#[derive(Clone, Default)]
struct Choice {
    /// `None` for text.
    typed: Option<Type>,
    format: Option<String>,
    longest: usize,
    comment: Option<String>,
}

impl Choice {
    fn demote(&mut self, why: String) {
        (self.typed, self.format, self.comment) = (None, None, Some(why));
    }
}

impl Design {
    /// Columns that are all of one type.
    pub fn uniform(of: Type, width: usize) -> Self {
        Self { columns: vec![Choice { typed: Some(of), ..Choice::default() }; width], tweaks: Vec::new() }
    }

    /// `may_add_nulls` is false if the user has said what NULL is.
    pub fn fitting(dialect: Dialect, profiles: &[&Profile], may_add_nulls: bool) -> Self {
        let mut design =
            Self { columns: profiles.iter().map(|profile| choose(profile)).collect(), tweaks: Vec::new() };
        design.settle_format(|typed| typed == Type::Date, Tweak::DateFormat);
        design
            .settle_format(|typed| matches!(typed, Type::Timestamp | Type::Instant), Tweak::TimestampFormat);
        design.settle_nulls(dialect, profiles, may_add_nulls);
        design
    }

    /// The format of most columns wins.
    fn settle_format(&mut self, is_kind: fn(Type) -> bool, tweak: fn(String) -> Tweak) {
        let formats: Vec<_> = self
            .columns
            .iter()
            .filter(|column| column.typed.is_some_and(is_kind))
            .filter_map(|column| column.format.clone())
            .collect();
        let reads = |format: &str, other: &str| format == other || (format, other) == (AUTO, ISO);
        let Some(best) = formats
            .iter()
            .min_by_key(|format| Reverse(formats.iter().filter(|other| reads(format, other)).count()))
        else {
            return;
        };
        for column in self.columns.iter_mut().filter(|column| column.typed.is_some_and(is_kind)) {
            if !column.format.as_ref().is_some_and(|format| reads(best, format)) {
                column.demote("dates, in another format than the rest".into());
            }
        }
        self.tweaks.extend((best != ISO).then(|| tweak(best.clone())));
    }

    fn settle_nulls(&mut self, dialect: Dialect, profiles: &[&Profile], may_add: bool) {
        let words = |bits: u16| {
            (0..NULL_WORDS.len())
                .filter(move |word| bits >> word & 1 == 1)
                .map(|word| NULL_WORDS[word].to_owned())
        };
        let is_empty_null =
            dialect.rule_of(Type::Integer, &[]).is_some_and(|rule| rule.nulls.include(b"", true));
        let free = if is_empty_null { EMPTY } else { 0 };
        let seen = profiles.iter().fold(0, |all, profile| all | profile.words);
        loop {
            let of = |is_typed: bool| {
                self.columns
                    .iter()
                    .zip(profiles)
                    .filter(|(column, profile)| column.typed.is_some() == is_typed && profile.values > 0)
                    .fold(0, |all, (_, profile)| all | profile.words)
            };
            let mut added = if may_add { of(true) & !of(false) & !free & !BACKSLASH_N } else { 0 };
            let spelled = |added: u16| {
                Some(Tweak::Nulls(words(added | seen & BACKSLASH_N).collect()))
                    .filter(|tweak| dialect.spell(tweak).is_some())
            };
            while added != 0 && spelled(added).is_none() {
                added &= added - 1;
            }
            let allowed = added | free | if may_add { BACKSLASH_N } else { 0 };
            let mut unfit = self
                .columns
                .iter_mut()
                .zip(profiles)
                .filter(|(column, profile)| column.typed.is_some() && profile.words & !allowed != 0)
                .peekable();
            if unfit.peek().is_none() {
                return self.tweaks.extend(spelled(added).filter(|_| added != 0));
            }
            for (column, profile) in unfit {
                column.demote(format!(
                    "text only for {}, which cannot be made NULL in it alone",
                    listed(words(profile.words & !allowed).map(shown), 3)
                ));
            }
        }
    }

    /// The lines of a table's definition.
    pub fn sql(&self, dialect: Dialect, names: &[String]) -> String {
        let names: Vec<_> = names.iter().map(|name| dialect.quoted(&dialect.folded(name))).collect();
        let width = names.iter().map(|name| name.chars().count()).filter(|&len| len <= 32).max().unwrap_or(0);
        let line = |(index, (column, name)): (usize, (&Choice, &String))| {
            // Next month's file should fit too.
            let roomy = (column.longest + 1).next_power_of_two().max(16);
            let type_name = column
                .typed
                .into_iter()
                .chain([Type::Text(roomy), Type::Text(65_535)])
                .find_map(|typed| dialect.type_name(typed));
            let comma = if index + 1 < names.len() { "," } else { "" };
            let comment =
                column.comment.as_ref().map(|text| format!("  -- {}", text.replace(is_unprintable, " ")));
            format!(
                "  {name:width$} {}{comma}{}\n",
                type_name.unwrap_or_default(),
                comment.unwrap_or_default()
            )
        };
        self.columns.iter().zip(&names).enumerate().map(line).collect()
    }
}

fn choose(profile: &Profile) -> Choice {
    let Profile { values, numbers, extent, .. } = *profile;
    let (mut choice, digits) =
        (Choice { longest: profile.longest, ..Choice::default() }, extent.len + extent.scale);
    let formats: Vec<_> = profile.formats.iter().flatten().map(|(format, _)| &**format).collect();
    choice.typed = match formats[..] {
        _ if values == 0 => None,
        _ if profile.documents > 0 => Some(Type::Document),
        _ if profile.booleans == values => Some(Type::Boolean),
        _ if numbers == values && !profile.has_exponent && digits <= 38 && extent.scale < 38 => {
            Some(match (digits, extent.scale) {
                (..=18, 0) => Type::Integer,
                (_, scale) => Type::Decimal { precision: if digits <= 15 { 18 } else { 38 }, scale },
            })
        }
        _ if numbers == values => {
            (profile.has_fraction && profile.most_digits <= FLOAT_DIGITS).then_some(Type::Float)
        }
        [TIME] => (profile.with_offset == 0).then_some(Type::Time),
        [first, second] if first != ISO => {
            choice.comment = Some(format!("dates, but both {first} and {second} fit them"));
            None
        }
        [first, ..] => {
            choice.format = Some(first.into());
            match (profile.has_clock, profile.with_offset) {
                (false, _) => Some(Type::Date),
                (true, 0) => Some(Type::Timestamp),
                (true, with_offset) => (with_offset == values).then_some(Type::Instant),
            }
        }
        [] => {
            let mostly = [
                ("numbers", numbers, &profile.first_non_number),
                ("dates", profile.days, &profile.first_non_day),
            ];
            let comment = |(kind, count, first): (&str, u64, &Option<Vec<u8>>)| {
                let first = first.as_ref().filter(|_| 4 * count >= 3 * values)?;
                Some(format!("{kind}, but for {} such as {}", counted(values - count, "value"), shown(first)))
            };
            choice.comment = mostly.into_iter().find_map(comment);
            None
        }
    };
    choice
}
