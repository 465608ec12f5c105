//! A table's column list, read by a dialect's table of phrases.
//!
//! Nothing is skimmed: a missing comma that went unnoticed would shift every column after it.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::{Case, Cursor, Kind};
use crate::Result;

/// What a phrase means for a load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    NotNull,
    PrimaryKey,
    Unique,
    Default,
    /// The column numbers its rows by itself.
    Identity,
    /// The same, but only where no field fills it.
    Sequence,
    /// The column is computed, and takes no field.
    Computed,
    /// It could reject rows, and loadgate does not evaluate it.
    Unsupported,
}

/// What follows a phrase.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    None,
    /// A qualified name, and perhaps parentheses.
    Name,
    /// Perhaps parentheses.
    Group,
    /// A name, parentheses, or both.
    Index,
    /// Parentheses.
    List,
    Expression,
}

/// Words that may follow a column's type, or make up a table's constraint.
pub struct Phrase(pub &'static str, pub Argument, pub Effect);

impl Phrase {
    pub const fn ignored(words: &'static str, argument: Argument) -> Self {
        Self(words, argument, Effect::None)
    }
}

pub struct ColumnGrammar {
    pub case: Case,
    /// Where one starts another, the longer comes first.
    pub phrases: &'static [Phrase],
    /// Names of types that are several words long.
    pub long_types: &'static [&'static str],
    /// What starts a constraint rather than a column.
    pub constraint_starts: &'static [&'static str],
    /// What else an `ALTER TABLE` can add, drop or alter.
    pub beside_columns: &'static [&'static str],
}

/// What standard SQL lets follow a type, for every dialect.
const STANDARD_PHRASES: &[Phrase] = &[
    Phrase("NOT NULL", Argument::None, Effect::NotNull),
    Phrase("NULL", Argument::None, Effect::None),
    Phrase("DEFAULT NULL", Argument::None, Effect::None),
    Phrase("DEFAULT", Argument::Expression, Effect::Default),
    Phrase("PRIMARY KEY", Argument::Group, Effect::PrimaryKey),
    Phrase("UNIQUE", Argument::Group, Effect::Unique),
    Phrase("FOREIGN KEY", Argument::Group, Effect::None),
    Phrase("REFERENCES", Argument::Name, Effect::None),
    Phrase("CONSTRAINT", Argument::Name, Effect::None),
    Phrase("CHECK", Argument::Group, Effect::Unsupported),
    Phrase("COLLATE", Argument::Expression, Effect::None),
    Phrase("COMMENT", Argument::Expression, Effect::None),
    Phrase("ON DELETE", Argument::None, Effect::None),
    Phrase("ON UPDATE", Argument::None, Effect::None),
    Phrase("CASCADE", Argument::None, Effect::None),
    Phrase("RESTRICT", Argument::None, Effect::None),
    Phrase("SET NULL", Argument::None, Effect::None),
    Phrase("SET DEFAULT", Argument::None, Effect::None),
    Phrase("NO ACTION", Argument::None, Effect::None),
];

#[derive(Clone)]
pub struct TypeName<'a> {
    /// In upper case, with one space between words.
    pub name: String,
    /// What its parentheses hold.
    pub arguments: Option<Cursor<'a>>,
    pub at: Cursor<'a>,
    pub typed: String,
}

impl TypeName<'_> {
    /// Of an exact number.
    pub fn precision_and_scale(&self, default_precision: u64) -> Result<(u8, u8)> {
        match self.sizes([(default_precision, 1..=38), (0, 0..=37)])? {
            [precision, scale] if scale <= precision => Ok((precision as u8, scale as u8)),
            _ => Err(self.at.error("a number's scale cannot exceed its precision")),
        }
    }

    pub fn unsupported(&self) -> crate::Error {
        let arguments = if self.arguments.is_some() { "(...)" } else { "" };
        self.at.error(format!("loadgate cannot check values of type {}{arguments}", self.name))
    }
    /// The numbers in its parentheses. Each has a default and a range.
    pub fn sizes<const N: usize>(&self, allowed: [(u64, RangeInclusive<u64>); N]) -> Result<[u64; N]> {
        let mut sizes = allowed.clone().map(|(default, _)| default);
        let mut slots = sizes.iter_mut().zip(allowed);
        let read = |cursor: &mut Cursor| {
            let at = *cursor;
            let (size, (_, range)) = slots
                .next()
                .ok_or_else(|| at.error(format!("syntax error: too many sizes for {}", self.name)))?;
            *size = cursor.integer()?;
            let (name, least, most) = (&self.name, range.start(), range.end());
            if range.contains(size) {
                Ok(())
            } else {
                Err(at.error(format!("invalid size {size} for {name}: it must be from {least} to {most}")))
            }
        };
        self.arguments.map(|arguments| arguments.list(read)).transpose()?;
        Ok(sizes)
    }
}

#[derive(Clone)]
pub struct ColumnDef<'a> {
    pub name: String,
    pub type_name: TypeName<'a>,
    /// Each with what follows its phrase.
    pub effects: Vec<(Effect, Cursor<'a>)>,
}

impl<'a> ColumnDef<'a> {
    pub fn has(&self, effect: Effect) -> bool {
        self.argument_of(effect).is_some()
    }

    pub fn argument_of(&self, effect: Effect) -> Option<Cursor<'a>> {
        self.effects.iter().find(|(other, _)| *other == effect).map(|&(_, argument)| argument)
    }

    /// With no argument, takes the effect away.
    pub fn set(&mut self, effect: Effect, argument: Option<Cursor<'a>>) {
        self.effects.retain(|&(other, _)| other != effect);
        self.effects.extend(argument.map(|argument| (effect, argument)));
    }
}

/// A table's key constraint: its kind, and its list of columns.
pub type KeyConstraint<'a> = (Effect, Cursor<'a>);

#[derive(Clone, Default)]
pub struct TableDef<'a> {
    pub columns: Vec<ColumnDef<'a>>,
    index_by_name: HashMap<String, usize>,
    /// The primary and unique keys, each with the names of its columns.
    keys: Vec<(Effect, Vec<String>)>,
}

impl<'a> TableDef<'a> {
    /// Reads a column's name, and finds the column.
    pub fn find(&self, cursor: &mut Cursor, case: Case) -> Result<usize> {
        let (at, name) = (*cursor, cursor.identifier(case)?);
        let found = self.index_by_name.get(&name).copied();
        found.ok_or_else(|| at.error(format!("invalid identifier '{name}': the table has no such column")))
    }

    pub(super) fn remove_column(&mut self, column: usize) {
        self.index_by_name.remove(&self.columns.remove(column).name);
        self.index_by_name.values_mut().for_each(|index| *index -= usize::from(*index > column));
    }

    pub(super) fn rename_column(&mut self, column: usize, name: String) {
        let old_name = std::mem::replace(&mut self.columns[column].name, name.clone());
        self.index_by_name.remove(&old_name);
        self.index_by_name.insert(name.clone(), column);
        for key_name in self.keys.iter_mut().flat_map(|(_, names)| names).filter(|name| **name == old_name) {
            key_name.clone_from(&name);
        }
    }

    /// Returns the column names of the primary key, or else of a unique key, that lies within `targets`.
    pub fn choose_key(&self, targets: &[usize]) -> Vec<String> {
        let targets: HashSet<_> = targets.iter().collect();
        let is_target = |name| self.index_by_name.get(name).is_some_and(|index| targets.contains(index));
        let usable = self.keys.iter().filter(|(_, names)| names.iter().all(is_target));
        usable.min_by_key(|(kind, _)| *kind != Effect::PrimaryKey).map_or_default(|(_, names)| names.clone())
    }

    /// Records key constraints. One that is not a plain list of names, such as a prefix index, is left out.
    pub(super) fn add_keys(&mut self, constraints: &[KeyConstraint], case: Case) {
        for &(kind, list) in constraints {
            self.keys.extend(list.list(|name| name.identifier(case)).ok().map(|names| (kind, names)));
        }
    }

    /// The columns that a file fills when the statement lists none.
    pub fn columns_without(&self, effect: Effect) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| !self.columns[column].has(effect)).collect()
    }

    /// Reads a list of distinct columns.
    pub fn find_all(&self, list: Cursor, case: Case) -> Result<Vec<usize>> {
        let mut seen = HashSet::new();
        list.list(|cursor| {
            let (at, column) = (*cursor, self.find(cursor, case)?);
            if seen.insert(column) { Ok(column) } else { Err(duplicate(at, &self.columns[column].name)) }
        })
    }

    /// Adds the columns and constraints of a list.
    pub fn add_all(&mut self, list: Cursor<'a>, grammar: &ColumnGrammar) -> Result<()> {
        let mut keys = Vec::new();
        list.list(|cursor| {
            if grammar.constraint_starts.iter().any(|start| cursor.is_at(start)) {
                return grammar.phrases(cursor, &mut keys).map(drop);
            }
            let (at, name) = (*cursor, cursor.identifier(grammar.case)?);
            if self.index_by_name.insert(name.clone(), self.columns.len()).is_some() {
                return Err(duplicate(at, &name));
            }
            let type_name = grammar.type_name(cursor)?;
            let column = ColumnDef { name, type_name, effects: grammar.phrases(cursor, &mut keys)? };
            for kind in [Effect::PrimaryKey, Effect::Unique].into_iter().filter(|&kind| column.has(kind)) {
                self.keys.push((kind, vec![column.name.clone()]));
            }
            self.columns.push(column);
            Ok(())
        })?;
        self.add_keys(&keys, grammar.case);
        for (_, key) in keys.into_iter().filter(|(kind, _)| *kind == Effect::PrimaryKey) {
            self.find_all(key, grammar.case)?
                .into_iter()
                .for_each(|column| self.columns[column].set(Effect::NotNull, Some(key)));
        }
        Ok(())
    }
}

fn duplicate(at: Cursor, name: &str) -> crate::Error {
    at.error(format!("duplicate column name '{name}'"))
}

impl ColumnGrammar {
    pub fn type_name<'a>(&self, cursor: &mut Cursor<'a>) -> Result<TypeName<'a>> {
        let at = *cursor;
        let mut name = cursor.take(Kind::Word, "a type")?.to_uppercase();
        // The rest of a long name may follow the parentheses, as in `TIMESTAMP(3) WITH TIME ZONE`.
        let arguments = cursor.optional_group()?;
        let rest_follows = |long: &&&str| {
            long.split_once(' ').is_some_and(|(first, rest)| first == name && cursor.eat(rest))
        };
        if let Some(long) = self.long_types.iter().find(rest_follows) {
            name = (*long).into();
        }
        let arguments = if arguments.is_some() { arguments } else { cursor.optional_group()? };
        Ok(TypeName { name, arguments, at, typed: at.text_until(*cursor) })
    }

    /// Reads phrases for as long as they come. Keys with a list of columns go to `keys`.
    pub fn phrases<'a>(
        &self,
        cursor: &mut Cursor<'a>,
        keys: &mut Vec<KeyConstraint<'a>>,
    ) -> Result<Vec<(Effect, Cursor<'a>)>> {
        let mut effects = Vec::new();
        loop {
            let at = *cursor;
            let mut known = self.phrases.iter().chain(STANDARD_PHRASES);
            let Some(&Phrase(words, argument, effect)) = known.find(|phrase| cursor.eat(phrase.0)) else {
                return Ok(effects);
            };
            let after_words = *cursor;
            let group = match argument {
                Argument::None => None,
                Argument::Name => cursor.name(self.case).and_then(|_| cursor.optional_group())?,
                Argument::Group => cursor.optional_group()?,
                Argument::Index => {
                    if !cursor.is_at("(") {
                        cursor.name(self.case)?;
                    }
                    cursor.optional_group()?
                }
                Argument::List => Some(cursor.group()?),
                Argument::Expression => self.skip_expression(cursor).map(|()| None)?,
            };
            match effect {
                Effect::Unsupported => {
                    return Err(at.error(format!("loadgate cannot rehearse {words}: it could reject rows")));
                }
                Effect::PrimaryKey | Effect::Unique if let Some(list) = group => keys.push((effect, list)),
                Effect::PrimaryKey => effects.extend([(Effect::NotNull, after_words), (effect, after_words)]),
                Effect::Default | Effect::Computed => effects.push((effect, after_words.until(*cursor))),
                effect => effects.push((effect, after_words)),
            }
        }
    }

    /// An expression ends where an operand is not followed by an operator.
    pub(super) fn skip_expression(&self, cursor: &mut Cursor) -> Result<()> {
        let is_operator =
            |cursor: &Cursor| cursor.kind() == Some(Kind::Symbol) && !["(", ","].contains(&cursor.text());
        loop {
            while is_operator(cursor) {
                cursor.advance();
            }
            if cursor.is_done() || cursor.is_at(",") {
                return Err(cursor.unexpected("a value"));
            }
            let is_word = cursor.kind() == Some(Kind::Word);
            if cursor.is_at("CASE") {
                while !cursor.is_done() && !cursor.eat("END") {
                    cursor.skip()?;
                }
            } else {
                cursor.skip()?;
            }
            if is_word && (cursor.is_at("(") || cursor.kind() == Some(Kind::String)) {
                cursor.skip()?;
            }
            while cursor.eat(": :") {
                self.type_name(cursor)?;
            }
            if !is_operator(cursor) {
                return Ok(());
            }
        }
    }
}
