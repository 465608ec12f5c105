//! The SIMD path for JSON.

use std::sync::Arc;

use fearless_simd::Level;

use super::{Exact, Task, keep_muted, settle_rows};
use crate::engine::document_index::{DocumentIndex, value_in};
use crate::engine::layout::DocumentLayout;
use crate::engine::plan::Mapping;
use crate::engine::remarks::{Muted, Remarks};
use crate::engine::tally::Tally;
use crate::scan::json::TokenKind;
use crate::scan::syntax::{Syntax, Terminator};
use crate::screen::{Doubts, Records, Screen};
use crate::value::{Empty, Kind, Rule};

pub struct FastDocuments {
    index: DocumentIndex,
    screen: Screen,
    doubts: Doubts,
    muted: Muted,
}

impl FastDocuments {
    pub fn new(layout: &Arc<DocumentLayout>) -> Self {
        let (format, fields) = (&layout.format, &layout.fields);
        let syntax = Syntax {
            terminator: Terminator::Bytes(
                if format.mapping == Mapping::Elements { b"]" } else { b"}" }.into(),
            ),
            quote: Some(b'"'),
            trim: format.trim,
            ..Syntax::delimited(b",")
        };
        let screened = |rule: &Rule| match rule.kind {
            // The walker has vouched for its syntax, and it is too small to pass a limit.
            Kind::Document(document)
                if !document.object_only && (rule.nullable || format.mapping == Mapping::Whole) =>
            {
                None
            }
            _ => {
                let mut rule = rule.clone();
                rule.nulls.empty = rule.nulls.empty.max(Empty::Bare);
                Some(rule)
            }
        };
        let rules: Vec<_> = fields.rules().into_iter().map(|rule| rule.and_then(screened)).collect();
        let rules: Vec<_> = rules.iter().map(Option::as_ref).collect();
        Self {
            index: DocumentIndex::new(layout),
            screen: Screen::new(&syntax, &rules, Records::Documents),
            doubts: Doubts::default(),
            muted: Muted::default(),
        }
    }

    /// Takes a run of documents, and one more on the exact path if the walker stopped at it. Says
    /// whether to try again.
    pub(super) fn next_window(&mut self, level: Level, exact: &mut Exact, tally: &mut Tally) -> bool {
        let task = exact.task;
        if !DocumentIndex::can_start(tally.context) {
            return exact.next_record(tally);
        }
        let bytes = &task.bytes[tally.end..];
        let rest = Task {
            bytes,
            until: task.until.saturating_sub(tally.end),
            most_rows: task.most_rows - tally.counts.rows(),
            context: tally.context,
            ..task
        };
        let is_full = self.index.walk(level, rest);
        if self.index.matrix.rows > 0 {
            keep_muted(&mut self.screen, &mut self.muted, &self.index.layout.fields, &tally.remarks);
            self.screen.run(level, bytes, &self.index.matrix, &mut self.doubts);
            self.settle(bytes, tally);
        }
        is_full || exact.next_record(tally)
    }

    fn settle(&mut self, bytes: &[u8], tally: &mut Tally) {
        let Self {
            index: DocumentIndex { layout, matrix, edges, escaped, strays, .. }, screen, doubts, ..
        } = self;
        let width = layout.fields.width();
        for (slot, step) in
            strays.iter().filter(|(slot, _)| layout.minds_stray_keys() && slot / width < matrix.rows)
        {
            let (key, start) = (bytes[step.clone()].split(|&byte| byte == b'"').nth(1), edges[slot / width]);
            tally.remarks.on_stray_key(
                key.unwrap_or_default(),
                tally.end + start + layout.format.framing.lead(&bytes[start..], tally.context),
            );
        }
        for slot in escaped.iter().map(|&slot| usize::from(slot)) {
            if layout.fields.rule(slot % width).is_some_and(|rule| escapes_matter(layout, rule)) {
                doubts.add(slot);
            }
        }
        let check = |slot: usize, position, remarks: &mut Remarks| {
            let (field, token) = value_in(matrix, bytes, slot);
            let verdict = layout.check_token(position, bytes, token.as_ref());
            layout.remark_on_token(position, bytes, token.as_ref(), verdict, remarks);
            verdict?;
            if token.is_none_or(|token| {
                token.kind != TokenKind::Object
                    && token.kind != TokenKind::Array
                    && !bytes[token.span].contains(&b'\\')
            }) {
                screen.learn(position, bytes, &field);
            }
            Ok(())
        };
        settle_rows(&layout.fields, doubts, 0..matrix.rows, |row| edges[row], check, |_, _| {}, tally);
    }
}

/// Escapes only shorten a string, so its raw length vouches for it, unless they can make it NULL
/// or give it a character that the column refuses.
fn escapes_matter(layout: &DocumentLayout, rule: &Rule) -> bool {
    match rule.kind {
        Kind::Document(_) => false,
        Kind::Text(_) => !rule.nullable || rule.is_ascii_only() || layout.format.nul_ends_text,
        _ => true,
    }
}
