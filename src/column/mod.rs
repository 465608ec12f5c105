//! Typed values, a column at a time: what the warehouse would store of fields that load.
//!
//! Only rows that the check has passed come here, so nothing is judged. Common spellings take the
//! short cuts in [`plain`], and all others go through the converters of [`crate::value`].

mod arrow;
mod null_rows;
mod parquet;
mod plain;
mod print;
mod run;

use std::borrow::Cow;

use fearless_simd::dispatch;

use crate::scan::matrix::ones;
use crate::value::text::{Text, TrailingSpaces};
use crate::value::{Empty, Kind, Rule, ValueError};
pub use arrow::{Unstorable, use_declared_types, widen, wider_schema};
use null_rows::NullRows;
pub use parquet::{ColumnMatching, ParquetOptions, ParquetRows, SchemaRemark, TargetColumn};
pub use plain::text::copy;
pub use print::TextFormat;
pub use run::{Cell, Scratch, Slots};
use run::{RUN, Run};

/// A NULL has a place among the values, which holds zero or nothing.
enum Data {
    /// Exact numbers times ten to the power of their scale, for as long as all fit.
    Small(Vec<i64>),
    Large(Vec<i128>),
    Floats(Vec<f64>),
    Booleans(Vec<bool>),
    /// Microseconds, and the further nanoseconds of the rows that have any.
    Moments(Vec<i64>, Vec<(usize, u16)>),
    /// Where each value starts and the last ends, and their bytes.
    Bytes(Vec<i32>, Vec<u8>),
}

/// One column of a batch.
pub struct Values {
    name: String,
    rule: Rule,
    data: Data,
    nulls: NullRows,
    has_short_cut: bool,
    may_have_quotes: bool,
    /// A bit for each length that a NULL can have. The last stands for all longer ones.
    null_lengths: u64,
}

/// Columns of equal length.
pub struct Batch(pub Vec<Values>);

impl Batch {
    pub fn rows(&self) -> usize {
        self.0.last().map_or(0, Values::len)
    }

    /// Leaves the columns empty, with room for so many rows.
    pub fn take(&mut self, rows: usize) -> Self {
        Self(self.0.iter_mut().map(|values| values.take(rows)).collect())
    }

    /// For one that is empty.
    pub fn with_room(mut self, rows: usize) -> Self {
        self.0.iter_mut().for_each(|values| values.data = Data::new(&values.rule.kind, rows));
        self
    }
}

impl Values {
    pub fn new(name: &str, rule: &Rule) -> Self {
        let (data, nulls) = (Data::new(&rule.kind, 0), &rule.nulls);
        let empty = if nulls.empty == Empty::Blank { u64::MAX } else { 1 };
        let null_lengths = nulls
            .words
            .iter()
            .chain(&nulls.bare_words)
            .fold(empty, |lengths, word| lengths | 1 << word.len().min(63));
        Self {
            name: name.into(),
            rule: rule.clone(),
            data,
            nulls: NullRows::default(),
            may_have_quotes: matches!(rule.kind, Kind::Text(_)),
            has_short_cut: plain::serves(rule),
            null_lengths,
        }
    }

    fn take(&mut self, rows: usize) -> Self {
        let fresh = Data::new(&self.rule.kind, rows);
        let (data, nulls) = (std::mem::replace(&mut self.data, fresh), std::mem::take(&mut self.nulls));
        Self { name: self.name.clone(), rule: self.rule.clone(), data, nulls, ..*self }
    }

    fn len(&self) -> usize {
        match &self.data {
            Data::Small(values) | Data::Moments(values, _) => values.len(),
            Data::Large(values) => values.len(),
            Data::Floats(values) => values.len(),
            Data::Booleans(values) => values.len(),
            Data::Bytes(ends, _) => ends.len() - 1,
        }
    }

    /// Adds a value's text, or NULL. A value that does not convert is an error, unless an option makes it NULL.
    pub fn push(&mut self, text: Option<&[u8]>) -> Result<(), Unstorable> {
        let Some(text) = text else {
            self.push_null();
            return Ok(());
        };
        let pushed = self.rule.as_utf8(text).and_then(|text| self.data.push(&self.rule.kind, &text));
        pushed.or_else(|_| self.push_unconvertible(text))
    }

    /// Adds a JSON number to a column that casts those to timestamps.
    pub fn push_json_number(&mut self, number: &[u8]) -> Result<(), Unstorable> {
        let temporal = self.rule.get_json_number_cast().ok_or(ValueError::WrongKind);
        let pushed = temporal.and_then(|temporal| self.data.push_moment(temporal.cast_json_number(number)?));
        pushed.or_else(|_| self.push_unconvertible(number))
    }

    #[cold]
    fn push_unconvertible(&mut self, text: &[u8]) -> Result<(), Unstorable> {
        const MAX_SHOWN_BYTES: usize = 64;
        if !self.rule.null_on_error {
            let value = text[..text.len().min(MAX_SHOWN_BYTES)].escape_ascii().to_string();
            return Err(Unstorable::Value { column: self.name.clone(), value });
        }
        self.push_null();
        Ok(())
    }

    pub fn push_null(&mut self) {
        self.nulls.add(self.len(), 1);
        self.data.push_zero();
    }

    /// Adds a number to a column of 64-bit integers.
    #[inline]
    pub fn push_count(&mut self, count: u64) -> Result<(), Unstorable> {
        let Data::Small(values) = &mut self.data else {
            return self.push(Some(itoa::Buffer::new().format(count).as_bytes()));
        };
        values.push(count.cast_signed());
        Ok(())
    }

    /// Adds text that is read as `kind`, which differs from the column's own only in its formats.
    pub fn push_as(&mut self, kind: &Kind, text: &[u8]) -> Result<(), ValueError> {
        kind.check(text).and_then(|()| self.data.push(kind, text))
    }

    /// Adds many fields. `exact` gives the text of any cell, or `None` for NULL. A cell's text is its
    /// content, doubled quotes aside, unless `is_unusual` says otherwise.
    pub fn extend<'a>(
        &mut self,
        slots: &Slots,
        scratch: &mut Scratch,
        is_unusual: Option<&dyn Fn(&Cell) -> bool>,
        exact: impl Fn(Cell) -> Option<Cow<'a, [u8]>>,
    ) -> Result<(), Unstorable> {
        let Scratch { run, words, integers, floats, documents } = scratch;
        let (level, bytes, doubled) = (slots.level, slots.bytes, slots.quote.filter(|_| slots.may_double));
        for row in (0..slots.count).step_by(RUN) {
            run.fill(slots, row);
            let cell = |run: &Run, i| Cell {
                slot: slots.first + (row + i) * slots.step,
                content: run.content(i),
                quoted: run.quoted[i],
            };
            let mut read = |run: &Run| match &self.rule.kind {
                _ if !self.has_short_cut => run.all(),
                Kind::Decimal(decimal) => plain::scaled(level, bytes, run, decimal.scale, words, integers),
                Kind::Float(float) => plain::floats(level, bytes, run, float.single, words, floats),
                Kind::Temporal(temporal) => plain::moments(level, bytes, run, temporal, words, integers),
                Kind::Text(text) => {
                    let unusual = is_unusual
                        .map_or(0, |is_unusual| Run::among(run.all(), |i| is_unusual(&cell(run, i))));
                    unusual | self.changed_text(text, bytes, run, doubled)
                }
                _ => run.all(),
            };
            // Quotes make a number or a date odd, so those are looked for only once they may be there.
            let mut odd = if self.may_have_quotes || !slots.are_raw { run.all() } else { read(run) };
            let has_quotes = odd != 0 && run.unquote(slots);
            if has_quotes || self.may_have_quotes || !slots.are_raw {
                odd = read(run);
            }
            let is_null = |i: usize| (run.lens[i] == 0) & slots.empty_is_null[usize::from(run.quoted[i])];
            let nulls = if odd == 0 { 0 } else { odd & dispatch!(level, _simd => run.mask(is_null)) };
            odd &= !nulls;
            if matches!(self.rule.kind, Kind::Decimal(_) | Kind::Float(_))
                && let Some(bare) = plain::undress(bytes, run, odd)
            {
                odd &= read(&bare);
            }
            self.may_have_quotes |= has_quotes;
            if nulls != 0 {
                let kept = |i: usize| (nulls >> i & 1).wrapping_sub(1);
                dispatch!(level, _simd => run.each(|i| {
                    (integers[i], floats[i]) = (integers[i] & kept(i).cast_signed(), f64::from_bits(floats[i].to_bits() & kept(i)));
                }));
                self.nulls.add(self.len(), nulls);
            }
            let mut from = 0;
            for to in ones(odd).chain([run.len]) {
                if from < to {
                    match &mut self.data {
                        Data::Small(values) | Data::Moments(values, _) => {
                            values.extend_from_slice(&integers[from..to])
                        }
                        Data::Large(values) => {
                            values.extend(integers[from..to].iter().copied().map(i128::from))
                        }
                        Data::Floats(values) => values.extend_from_slice(&floats[from..to]),
                        Data::Booleans(values) => values.resize(values.len() + to - from, false),
                        Data::Bytes(ends, data) => {
                            plain::text::append(slots.level, bytes, run, from..to, doubled, ends, data)
                        }
                    }
                }
                if to < run.len {
                    let text = exact(cell(run, to));
                    if let (Data::Bytes(ends, data), Kind::Document(document), Some(text)) =
                        (&mut self.data, &self.rule.kind, &text)
                        && documents.append(level, document, text, slots.are_walked && !run.quoted[to], data)
                    {
                        ends.push(data.len() as i32);
                    } else {
                        self.push(text.as_deref())?;
                    }
                }
                from = to + 1;
            }
        }
        Ok(())
    }

    /// The cells of text that may be cut or NULL.
    fn changed_text(&self, text: &Text, bytes: &[u8], run: &Run, doubled: Option<u8>) -> u64 {
        let (nulls, max_len) = (&self.rule.nulls, text.max_len.min(u32::MAX as usize) as u32);
        if doubled.is_some_and(|quote| nulls.words.iter().any(|word| word.contains(&quote))) {
            return run.all();
        }
        let lengths = run.lens[..run.len].iter().fold(0, |lengths, &len| lengths | 1 << len.min(63));
        let mut changed = if run.longest() > text.max_len { run.mask(|i| run.lens[i] > max_len) } else { 0 };
        if lengths & self.null_lengths != 0 {
            let may_be_null = run.mask(|i| self.null_lengths >> run.lens[i].min(63) & 1 == 1);
            changed |= Run::among(may_be_null, |i| nulls.include(&bytes[run.content(i)], run.quoted[i]));
        }
        if text.trailing_spaces == TrailingSpaces::Dropped {
            changed |= Run::among(run.all(), |i| bytes[run.content(i)].ends_with(b" "));
        }
        changed
    }
}

impl Data {
    fn new(kind: &Kind, rows: usize) -> Self {
        match kind {
            Kind::Decimal(_) => Self::Small(Vec::with_capacity(rows)),
            Kind::Float(_) => Self::Floats(Vec::with_capacity(rows)),
            Kind::Boolean(_) => Self::Booleans(Vec::with_capacity(rows)),
            Kind::Temporal(_) => Self::Moments(Vec::with_capacity(rows), Vec::new()),
            Kind::Text(_) | Kind::Word(_) | Kind::Binary(_) | Kind::Document(_) => {
                let mut ends = Vec::with_capacity(rows + 1);
                ends.push(0);
                Self::Bytes(ends, Vec::new())
            }
        }
    }

    fn push_zero(&mut self) {
        match self {
            Self::Small(values) | Self::Moments(values, _) => values.push(0),
            Self::Large(values) => values.push(0),
            Self::Floats(values) => values.push(0.0),
            Self::Booleans(values) => values.push(false),
            Self::Bytes(ends, bytes) => ends.push(bytes.len() as i32),
        }
    }

    #[inline]
    fn push_moment(&mut self, (seconds, nanos): (i64, u32)) -> Result<(), ValueError> {
        let Self::Moments(micros, finer) = self else { return Err(ValueError::WrongKind) };
        let count = seconds.checked_mul(1_000_000).and_then(|count| count.checked_add((nanos / 1000).into()));
        let count = count.ok_or(ValueError::OutOfRange)?;
        finer.extend((nanos % 1000 > 0).then_some((micros.len(), (nanos % 1000) as u16)));
        micros.push(count);
        Ok(())
    }

    fn push(&mut self, kind: &Kind, text: &[u8]) -> Result<(), ValueError> {
        match (&mut *self, kind) {
            (Self::Small(values), Kind::Decimal(decimal)) => {
                let value = decimal.parse(text)?;
                match i64::try_from(value) {
                    Ok(value) => values.push(value),
                    Err(_) => {
                        *self = Self::Large(values.iter().copied().map(i128::from).chain([value]).collect())
                    }
                }
            }
            (Self::Large(values), Kind::Decimal(decimal)) => values.push(decimal.parse(text)?),
            (Self::Floats(values), Kind::Float(float)) => values.push(float.parse(text)?),
            (Self::Booleans(values), Kind::Boolean(boolean)) => values.push(boolean.parse(text)?),
            (Self::Moments(..), Kind::Temporal(temporal)) => self.push_moment(temporal.stored(text)?)?,
            (Self::Bytes(ends, bytes), kind) => {
                match kind {
                    Kind::Text(limits) => bytes.extend_from_slice(limits.stored(text)),
                    Kind::Word(word) => bytes.extend(word.parse(text)?.bytes()),
                    Kind::Binary(binary) => binary.format.decode(text, bytes),
                    Kind::Document(document) => document.write(text, bytes),
                    _ => return Err(ValueError::WrongKind),
                }
                ends.push(bytes.len() as i32);
            }
            _ => return Err(ValueError::WrongKind),
        }
        Ok(())
    }
}
