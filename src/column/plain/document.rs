//! A document that is strict JSON already, and needs only its white space taken out.

use fearless_simd::{Level, dispatch};

use crate::scan::json::walker::Walker;
use crate::scan::matrix::{MAX_WINDOW, PADDING};
use crate::scan::sift::minify;
use crate::value::document::Document;

#[derive(Default)]
pub struct Documents {
    walker: Walker,
    padded: Vec<u8>,
}

impl Documents {
    /// Appends a document that loads, unless it needs more than that. Says whether it did.
    pub fn append(
        &mut self,
        level: Level,
        document: &Document,
        text: &[u8],
        is_walked: bool,
        out: &mut Vec<u8>,
    ) -> bool {
        let is_wrapped = document.is_array && !text.starts_with(b"[");
        if document.strip_nulls
            || is_wrapped
            || text.len() > MAX_WINDOW
            || memchr::memchr(b'\\', text).is_some()
        {
            return false;
        }
        let Self { walker, padded } = self;
        padded.clear();
        padded.extend_from_slice(text);
        padded.extend_from_slice(&[0; PADDING]);
        let is_strict = is_walked || dispatch!(level, simd => walker.pass(simd, padded)) == Some(text.len());
        if is_strict {
            let start = out.len();
            out.resize(start + padded.len(), 0);
            let len = dispatch!(level, simd => minify(simd, padded, 0..text.len(), &mut out[start..]));
            out.truncate(start + len);
        }
        is_strict
    }
}
