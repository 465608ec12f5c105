//! Cutting a bounded excerpt out of a rejected record of any size.

use std::ops::Range;

use super::fault::{FaultKind, Finding};
use super::report::Example;
use crate::scan::reader::SyntaxError;
use crate::sink::Reject;
use crate::value::text::replace_invalid;

/// Bytes shown before a fault, of it, and after it.
const CONTEXT: usize = 160;

impl Example {
    /// For a file that fails as a whole.
    pub(super) fn without_record(reject: &Reject) -> Self {
        let (error, file, value) = (reject.error.clone(), reject.file.clone(), reject.value.clone());
        Self { error, file, line: None, value, excerpt: String::new(), highlight: 0..0 }
    }

    pub(super) fn new(finding: &Finding, reject: &Reject) -> Self {
        let (fault, record) = (finding.fault, finding.body());
        let body = &finding.bytes[record.clone()];
        // A broken token is marked from its start.
        let is_token = matches!(fault.cause.kind, FaultKind::Json(_));
        let at = (if is_token { fault.span.start } else { fault.at }).min(record.end) - record.start;
        let fault_end =
            match (fault.content.is_some() || is_token && !fault.span.is_empty(), fault.cause.kind) {
                (true, _) => fault.span.end - record.start,
                (
                    _,
                    FaultKind::TooManyFields
                    | FaultKind::WiderThanHeader
                    | FaultKind::Syntax(SyntaxError::UnclosedQuote),
                ) => body.len(),
                _ => at + 1,
            };
        let from = at.saturating_sub(CONTEXT);
        let start = memchr::memrchr(b'\n', &body[from..at]).map_or(from, |line_feed| from + line_feed + 1);
        let to = body.len().min(at + 2 * CONTEXT);
        let end = memchr::memchr(b'\n', &body[at..to]).map_or(to, |line_feed| at + line_feed);
        let fault_end = fault_end.clamp(at, end.min(at + CONTEXT));

        // Cuts are moved to the edges of characters.
        let edge = |cut: usize| crate::source::char_edge(body, cut);
        let text = |range: Range<usize>| replace_invalid(body.get(range).unwrap_or_default());
        let is_cut_before = start > 0 && body[start - 1] != b'\n';
        let mut excerpt =
            if is_cut_before { format!("…{}", text(edge(start)..at)) } else { text(start..at) };
        let highlight_start = excerpt.len();
        excerpt += &text(at..edge(fault_end));
        let highlight = highlight_start..excerpt.len();
        excerpt += &text(edge(fault_end)..edge(end));
        if end < body.len() && body[end] != b'\n' {
            excerpt.push('…');
        }
        Self {
            line: Some(finding.position_of(record.start + at).line),
            excerpt,
            highlight,
            ..Self::without_record(reject)
        }
    }
}
