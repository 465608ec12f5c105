//! The SIMD path for fixed-width text.

use std::sync::Arc;

use fearless_simd::Level;

use super::{Exact, keep_muted, settle_rows};
use crate::engine::layout::DelimitedLayout;
use crate::engine::position::count_line_feeds;
use crate::engine::remarks::{Muted, Remarks};
use crate::engine::tally::Tally;
use crate::scan::fixed::Lines;
use crate::scan::reader::Field;
use crate::scan::syntax::{Syntax, Terminator};
use crate::screen::{Doubts, Records, Screen};

pub struct FastLines {
    layout: Arc<DelimitedLayout>,
    screen: Screen,
    lines: Lines,
    doubts: Doubts,
    muted: Muted,
}

impl FastLines {
    pub fn supports(layout: &DelimitedLayout) -> bool {
        Lines::supports(&layout.format.syntax, layout.fields.width())
    }

    pub fn new(layout: &Arc<DelimitedLayout>) -> Self {
        let syntax = Syntax { terminator: Terminator::Bytes(b"\n".into()), ..Syntax::delimited(b"\n") };
        Self {
            layout: layout.clone(),
            screen: Screen::new(&syntax, &layout.fields.rules(), Records::Cut),
            lines: Lines::new(),
            doubts: Doubts::default(),
            muted: Muted::default(),
        }
    }

    /// Takes a run of plain lines, or else one record on the exact path. Says whether to try again.
    pub(super) fn next_window(&mut self, level: Level, exact: &mut Exact, tally: &mut Tally) -> bool {
        let (task, start) = (exact.task, tally.end);
        let (until, most_rows) = (task.until.saturating_sub(start), task.most_rows - tally.counts.rows());
        self.lines.cut(level, &self.layout.format.syntax, &task.bytes[start..], until, most_rows);
        let Self { layout, screen, lines: Lines { text, matrix, edges }, doubts, muted } = self;
        if matrix.rows == 0 {
            let goes_on = exact.next_record(tally);
            tally.line_feeds += count_line_feeds(&task.bytes[start..tally.end]);
            return goes_on;
        }
        keep_muted(screen, muted, &layout.fields, &tally.remarks);
        screen.run(level, text, matrix, doubts);
        let check = |slot: usize, position, remarks: &mut Remarks| {
            let raw = usize::from(matrix.starts[slot])..usize::from(matrix.starts[slot + 1]) - 1;
            let field = Field { content: raw.clone(), raw, ..Field::default() };
            layout
                .inspect_field(position, text, &field, remarks)
                .map(|()| screen.learn(position, text, &field))
        };
        settle_rows(&layout.fields, doubts, 0..matrix.rows, |row| edges[row], check, |_, _| {}, tally);
        tally.line_feeds += matrix.rows as u64;
        true
    }
}
