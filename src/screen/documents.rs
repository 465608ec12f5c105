//! Vouching for JSON in the fields of delimited text, with the walker that reads files of JSON.

use fearless_simd::prelude::*;

use super::Doubts;
use crate::scan::json::walker::Walker;
use crate::scan::matrix::{MAX_WINDOW, Matrix, PADDING};
use crate::scan::sift::undouble;
use crate::scan::syntax::Syntax;
use crate::value::document::Document;
use crate::value::{Kind, Rule};

pub struct DocumentScreen {
    width: usize,
    /// In the order of their fields.
    columns: Vec<Column>,
    quote: Option<u8>,
    /// Outside quotes, and inside.
    escapes: [Option<u8>; 2],
    text: Vec<u8>,
}

struct Column {
    field: usize,
    document: Document,
    /// Without quotes, and with.
    empty_loads: [bool; 2],
    /// Each column has its own, since each has keys of its own.
    walker: Walker,
}

impl DocumentScreen {
    /// `None` if no field is a document.
    pub fn new(syntax: &Syntax, rules: &[Option<&Rule>]) -> Option<Self> {
        let column = |(field, rule): (usize, &Option<&Rule>)| {
            let rule @ Rule { kind: Kind::Document(document), nulls, .. } = (*rule)? else { return None };
            let mut null_words = nulls.words.iter().chain(&nulls.bare_words);
            (!null_words.any(|word| word.starts_with(b"{") || word.starts_with(b"["))).then(|| Column {
                field,
                document: *document,
                empty_loads: [false, true].map(|quoted| rule.nullable && rule.nulls.include(b"", quoted)),
                walker: Walker::default(),
            })
        };
        let columns: Vec<_> = rules.iter().enumerate().filter_map(column).collect();
        (!columns.is_empty()).then(|| Self {
            width: rules.len(),
            columns,
            quote: syntax.quote,
            escapes: [syntax.bare_escape, syntax.quoted_escape],
            text: vec![0; MAX_WINDOW + 2 * PADDING],
        })
    }

    pub fn covers(&self, field: usize) -> bool {
        self.columns.binary_search_by_key(&field, |column| column.field).is_ok()
    }

    /// The lengths must be exact.
    #[inline(always)]
    pub fn run<S: Simd>(&mut self, simd: S, bytes: &[u8], matrix: &Matrix, doubts: &mut Doubts) {
        for Column { field, document, empty_loads, walker } in &mut self.columns {
            for slot in (*field..matrix.rows * self.width).step_by(self.width) {
                let start = usize::from(matrix.starts[slot]);
                let quote = self.quote.filter(|&quote| bytes[start] == quote);
                let len = usize::from(matrix.ends()[slot]) - start - 1;
                let (start, is_quoted) = (start + usize::from(quote.is_some()), usize::from(quote.is_some()));
                let content = &bytes[start..start + len];
                let loads = match content.first() {
                    None => empty_loads[is_quoted],
                    Some(b'[') if document.object_only => false,
                    _ if len > document.max_bytes.min(document.max_string_bytes) => false,
                    _ if self.escapes[is_quoted].is_some_and(|escape| content.contains(&escape)) => false,
                    _ => {
                        let (text, len) = match quote {
                            Some(quote) => {
                                let len = undouble(simd, bytes, start..start + len, quote, &mut self.text);
                                (&self.text[..], len)
                            }
                            None => (&bytes[start..], len),
                        };
                        // An unfinished document must not lead the walker far into what follows.
                        walker.pass(simd, &text[..len + PADDING]) == Some(len)
                    }
                };
                if !loads {
                    doubts.add(slot);
                }
            }
        }
    }
}
