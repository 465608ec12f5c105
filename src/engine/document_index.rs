//! A run of documents as a matrix of their wanted values.
//!
//! Those look like fields that end in a comma or a closing bracket, and a missing one like an empty
//! field.

use std::sync::Arc;

use fearless_simd::{Level, dispatch, prelude::*};

use super::checker::Task;
use super::layout::DocumentLayout;
use super::plan::Mapping;
use crate::scan::json::stream::{Context, OuterArray};
use crate::scan::json::walker::{Row, Walker};
use crate::scan::json::{Token, TokenKind};
use crate::scan::matrix::{MAX_WINDOW, Matrix, Seen};
use crate::scan::reader::Field;

/// No document starts later in a window, so one of up to this size always fits.
const WINDOW: usize = MAX_WINDOW / 2;

pub struct DocumentIndex {
    pub layout: Arc<DocumentLayout>,
    walker: Walker,
    pub matrix: Matrix,
    /// Where each row starts, and the last ends.
    pub edges: Vec<usize>,
    /// The slots whose strings have escapes.
    pub escaped: Vec<u16>,
    /// See [`Row::strays`]. The last may be of a document that has no row.
    pub strays: Vec<(usize, std::ops::Range<usize>)>,
}

impl DocumentIndex {
    pub fn supports(layout: &DocumentLayout) -> bool {
        !layout.paths.has_repeats() && layout.fields.width() <= MAX_WINDOW
    }

    /// A row is read again from the context before it, which must be the same for all of a run.
    pub fn can_start(context: Context) -> bool {
        context.after_document && context.array != OuterArray::Closed
    }

    pub fn new(layout: &Arc<DocumentLayout>) -> Self {
        let walker = Walker::new(layout.paths.clone(), layout.format.framing.multi_line);
        Self {
            layout: layout.clone(),
            walker,
            matrix: Matrix::new(),
            edges: Vec::new(),
            escaped: Vec::new(),
            strays: Vec::new(),
        }
    }

    /// Fills the matrix, and says whether it stopped only for want of room.
    pub fn walk(&mut self, level: Level, task: Task) -> bool {
        dispatch!(level, simd => self.walk_simd(simd, task))
    }

    #[inline(always)]
    fn walk_simd<S: Simd>(&mut self, simd: S, task: Task) -> bool {
        let width = self.layout.fields.width();
        self.edges.clear();
        self.edges.push(0);
        self.escaped.clear();
        self.strays.clear();
        self.walker.start_window();
        (self.matrix.rows, self.matrix.has_own_ends, self.matrix.seen) = (0, true, Seen::default());
        let mut at = 0;
        while at < task.until && (self.matrix.rows as u64) < task.most_rows {
            let (slot, escaped) = (self.matrix.rows * width, self.escaped.len());
            if at >= WINDOW || slot + width > MAX_WINDOW {
                return true;
            }
            let Some(end) = self.document(simd, task.bytes, at, task.context, slot) else {
                self.escaped.truncate(escaped);
                break;
            };
            self.matrix.rows += 1;
            self.edges.push(end);
            at = end;
        }
        false
    }

    /// Reads the document after `at` into the slots from `slot` on, and returns its end.
    #[inline(always)]
    fn document<S: Simd>(
        &mut self,
        simd: S,
        bytes: &[u8],
        at: usize,
        context: Context,
        slot: usize,
    ) -> Option<usize> {
        let Self { layout, walker, matrix, escaped, strays, .. } = self;
        let (format, slots) = (&layout.format, slot..slot + layout.fields.width());
        let start = at + format.framing.lead(&bytes[at..], context);
        let first = *bytes.get(start)?;
        let opens_outer_array =
            first == b'[' && format.framing.strip_outer_array && context.array == OuterArray::NotYet;
        if opens_outer_array || !layout.holds_row(first) {
            return None;
        }
        matrix.own_ends[slots.clone()].fill(0);
        let (starts, ends) = (&mut matrix.starts[..], &mut matrix.own_ends[..]);
        let has_non_ascii = &mut matrix.seen.non_ascii;
        let mut row =
            Row { bytes, starts, ends, has_non_ascii, slot, filled: 0, elements: 0, escaped, strays };
        let end = walker.document(simd, &mut row, start)?;
        let is_whole = match format.mapping {
            Mapping::Keys { all_required: true, .. } => row.filled == slots.len(),
            Mapping::Elements => row.elements == slots.len(),
            _ => true,
        };
        if !is_whole
            || format.framing.one_per_line && !matches!(bytes[end..], [b'\n', ..] | [b'\r', b'\n', ..])
        {
            return None;
        }
        if format.mapping == Mapping::Whole {
            (matrix.starts[slot], matrix.own_ends[slot]) = (start as u16, end as u16 + 1);
        }
        for (start, own_end) in matrix.starts[slots.clone()].iter_mut().zip(&mut matrix.own_ends[slots]) {
            (*start, *own_end) =
                if *own_end == 0 { (end as u16 - 1, end as u16) } else { (*start, *own_end) };
        }
        Some(end)
    }
}

/// The value in a slot, as the screens see it and as the parser would.
#[inline]
pub fn value_in(matrix: &Matrix, bytes: &[u8], slot: usize) -> (Field, Option<Token>) {
    let (start, end) = (usize::from(matrix.starts[slot]), usize::from(matrix.own_ends[slot]) - 1);
    let kind = match bytes[start] {
        b'}' | b']' => None,
        b'"' => Some(TokenKind::String),
        b'{' => Some(TokenKind::Object),
        b'[' => Some(TokenKind::Array),
        b't' | b'f' => Some(TokenKind::Boolean),
        _ => Some(TokenKind::Number),
    };
    let quote = usize::from(kind == Some(TokenKind::String));
    let field = Field {
        raw: start..end + 2 * quote,
        content: start + quote..end + quote,
        quoted: quote > 0,
        escaped: false,
    };
    let token = kind.map(|kind| Token { kind, span: field.raw.clone(), depth: 1 });
    (field, token)
}
