//! The route that makes profiles, from rows of text columns or of one column of documents.

use std::sync::Mutex;

use arrow_array::StringArray;
use arrow_array::cast::AsArray;
use rustc_hash::FxHashMap;

use super::profile::{Profile, Readers};
use crate::engine::rows::Extras;
use crate::engine::segment::{Parcel, Route, Step};
use crate::scan::json::{Grammar, Parser, TokenKind, unescape};
use crate::sync::{lock, unlocked};
use crate::{Dialect, Error, Result};

/// With more, the keys of documents are taken to be data.
const MOST_KEYS: usize = 1000;

#[derive(Default)]
pub struct Profiles {
    /// Each with its key, if it has one.
    pub columns: Vec<(Vec<u8>, Profile)>,
    places: FxHashMap<Vec<u8>, usize>,
    /// The documents are not objects with a fixed set of keys.
    pub is_irregular: bool,
    pub has_backslash: bool,
    pub has_non_ascii: bool,
}

pub struct Profiler {
    readers: Readers,
    takes_documents: bool,
    all: Mutex<Profiles>,
}

impl Profiler {
    pub fn new(dialect: Dialect, takes_documents: bool) -> Self {
        Self { readers: Readers::new(dialect), takes_documents, all: Mutex::default() }
    }

    pub fn finish(self) -> Profiles {
        unlocked(self.all)
    }
}

impl Profiles {
    /// Fields and the elements of arrays have their position for a key.
    fn column(&mut self, key: &[u8]) -> &mut Profile {
        let place = self.places.get(key).copied().unwrap_or_else(|| {
            self.places.insert(key.into(), self.columns.len());
            self.columns.push((key.into(), Profile::default()));
            self.columns.len() - 1
        });
        &mut self.columns[place].1
    }

    fn add_fields(&mut self, position: usize, fields: &StringArray, readers: &Readers) {
        let bytes = fields.value_data();
        self.has_non_ascii |= !bytes.is_ascii();
        self.has_backslash |= bytes.contains(&b'\\')
            && fields.iter().flatten().any(|field| field.contains('\\') && field != r"\N");
        let profile = self.column(position.to_string().as_bytes());
        fields.iter().flatten().for_each(|field| profile.add_field(field.as_bytes(), readers));
    }

    fn add_document(&mut self, text: &[u8], parser: &mut Parser, readers: &Readers) {
        let takes_arrays = text.starts_with(b"[") && readers.dialect == Dialect::MatrixOne;
        self.is_irregular |= !text.starts_with(b"{") && !takes_arrays;
        let (mut key, mut elements) = (None, 0);
        let grammar = Grammar { duplicate_keys: true, ..Grammar::STRICT };
        let visit = |token: crate::scan::json::Token| {
            self.is_irregular |= self.columns.len() > MOST_KEYS;
            let raw = &text[token.span];
            match token.kind {
                _ if token.depth != 1 || self.is_irregular => {}
                TokenKind::Open => {}
                TokenKind::Key => key = Some(unescape(raw)),
                kind => {
                    elements += 1;
                    let profile = self.column(
                        &key.take().unwrap_or_else(|| format!("column_{elements}").into_bytes().into()),
                    );
                    match kind {
                        TokenKind::Null => {}
                        TokenKind::String => profile.add_text(&unescape(raw), readers),
                        TokenKind::Number if profile.add_number(raw) => {}
                        _ => {
                            profile.booleans += u64::from(kind == TokenKind::Boolean);
                            profile.documents +=
                                u64::from(matches!(kind, TokenKind::Object | TokenKind::Array));
                            profile.add_other(raw);
                        }
                    }
                }
            }
        };
        parser.value(grammar, text, 0, visit).ok();
    }

    fn add(&mut self, later: Self, most_columns: usize) {
        self.is_irregular |= later.is_irregular || self.columns.len() > most_columns;
        self.has_backslash |= later.has_backslash;
        self.has_non_ascii |= later.has_non_ascii;
        if !self.is_irregular {
            later.columns.into_iter().for_each(|(key, profile)| self.column(&key).add(profile));
            self.is_irregular = self.columns.len() > most_columns;
        }
    }
}

impl Route for Profiler {
    fn prepare<'a>(&'a self, parcel: &Parcel) -> Result<Step<'a>> {
        let (mut profiles, mut parser) = (Profiles::default(), Parser::default());
        parcel.batches(Extras::default(), &mut |batch| {
            let batch = batch.into_arrow().map_err(Error::unstorable)?;
            for (position, texts) in
                batch.columns().iter().filter_map(|column| column.as_string_opt::<i32>()).enumerate()
            {
                if self.takes_documents {
                    texts
                        .iter()
                        .flatten()
                        .for_each(|text| profiles.add_document(text.as_bytes(), &mut parser, &self.readers));
                } else {
                    profiles.add_fields(position, texts, &self.readers);
                }
            }
            Ok(())
        })?;
        let most_columns = if self.takes_documents { MOST_KEYS } else { usize::MAX };
        Ok(Box::new(move || {
            lock(&self.all).add(profiles, most_columns);
            Ok(())
        }))
    }
}
