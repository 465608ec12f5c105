//! The exact reader of a file of documents.
//!
//! An item is the white space before a document and the document itself, so items end where
//! documents do. After a syntax error the item is the document's first line, and reading resumes
//! there, although the error may have shown only much later.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Grammar, JsonError, JsonErrorKind, Parser, Token, TokenKind, skip_space};

/// White space is cut into items of its own at this length, so that none is held for long.
const LONGEST_GAP: usize = 64 << 10;
/// An error this near the end of the input may yet turn out otherwise, or need more to be worded.
const LOOKAHEAD: usize = 4;

/// How documents follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framing {
    pub grammar: Grammar,
    /// A comma may stand between documents, and one where a document should start is a null.
    pub commas: bool,
    /// The elements of a top-level array are the documents.
    pub strip_outer_array: bool,
    pub multi_line: bool,
    /// A line holds one document, and anything after a tab is not read.
    pub one_per_line: bool,
    pub max_bytes: usize,
}

/// What has come before, as far as it bears on what may come next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Context {
    pub after_document: bool,
    pub array: OuterArray,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum OuterArray {
    #[default]
    NotYet,
    Inside,
    Closed,
}

pub struct Item {
    pub len: usize,
    /// Where the document, or the first line of a broken one, starts.
    pub start: usize,
    pub content: Content,
}

pub enum Content {
    /// White space, or a bracket of the outer array.
    Gap,
    Document(Token),
    Broken(JsonError),
}

/// The reader's place in an item that is not yet complete, and its scratch space.
#[derive(Debug, Default)]
pub struct Progress {
    parser: Parser,
    /// Parsing cannot be resumed, so it waits for the input to double before it starts again.
    retry_at: usize,
    /// The error, and how far the end of its line has been looked for.
    broken: Option<(JsonError, usize)>,
}

impl Progress {
    pub fn clear(&mut self) {
        (self.retry_at, self.broken) = (0, None);
    }
}

impl Framing {
    /// Where the next document would start.
    #[inline]
    pub fn lead(&self, bytes: &[u8], context: Context) -> usize {
        let bytes = &bytes[..bytes.len().min(LONGEST_GAP)];
        let at = skip_space(bytes, 0);
        let separates = self.commas && context.after_document && context.array != OuterArray::Closed;
        if separates && bytes.get(at) == Some(&b',') { skip_space(bytes, at + 1) } else { at }
    }

    /// Reads the item that starts `bytes`, which is not empty, and moves `context` past it. `None`
    /// if only more input can tell where it ends. `visit` may then have seen some of its tokens.
    pub fn read(
        &self,
        bytes: &[u8],
        last: bool,
        context: &mut Context,
        progress: &mut Progress,
        visit: impl FnMut(Token),
    ) -> Option<Item> {
        let start = self.lead(bytes, *context);
        let gap = |len| Some(Item { len, start, content: Content::Gap });
        let outcome = match (bytes.get(start).filter(|_| start < LONGEST_GAP), context.array) {
            (None, _) if !last && start < LONGEST_GAP => return None,
            (None, _) => {
                context.after_document &= !bytes[..start].contains(&b',');
                return gap(start);
            }
            (Some(b'['), OuterArray::NotYet) if self.strip_outer_array => {
                *context = Context { after_document: false, array: OuterArray::Inside };
                return gap(start + 1);
            }
            (Some(b']'), OuterArray::Inside) => {
                context.array = OuterArray::Closed;
                return gap(start + 1);
            }
            _ if progress.broken.is_some() => None,
            (_, OuterArray::Closed) => Some(Err(JsonErrorKind::AfterOuterArray.at(start))),
            (Some(b','), _) if self.commas => {
                context.after_document = false;
                let hole = Token { kind: TokenKind::Null, span: start..start, depth: 0 };
                return Some(Item { len: start + 1, start, content: Content::Document(hole) });
            }
            _ => Some(self.parse(bytes, start, last, progress, visit)?),
        };
        let item = match outcome {
            Some(Ok((len, root))) => Item { len, start, content: Content::Document(root) },
            Some(Err(error)) => first_line(bytes, start, last, progress.broken.insert((error, start)))?,
            None => first_line(bytes, start, last, progress.broken.as_mut()?)?,
        };
        context.after_document = true;
        Some(item)
    }

    /// The end of the item, and the document's root.
    fn parse(
        &self,
        bytes: &[u8],
        start: usize,
        last: bool,
        progress: &mut Progress,
        mut visit: impl FnMut(Token),
    ) -> Option<Result<(usize, Token), JsonError>> {
        let most = start.saturating_add(self.max_bytes).saturating_add(LOOKAHEAD + 1);
        if !last && bytes.len() < progress.retry_at.min(most) {
            return None;
        }
        progress.retry_at = 2 * bytes.len();
        let mut limit = bytes.len().min(most);
        let mut is_final = last && limit == bytes.len();
        let stop = if self.one_per_line { b'\t' } else { b'\n' };
        if let Some(line_end) =
            (!self.multi_line).then(|| memchr::memchr2(b'\n', stop, &bytes[start..limit])).flatten()
        {
            (limit, is_final) = (start + line_end, true);
        }
        let mut root = Token { kind: TokenKind::Null, span: start..start, depth: 0 };
        let parsed = progress.parser.value(self.grammar, &bytes[..limit], start, |token| {
            if token.depth == 0 {
                root = token.clone();
            }
            visit(token);
        });
        let reached = parsed.as_ref().map_or_else(|error| error.span.end, |&end| end);
        if reached - start > self.max_bytes {
            return Some(Err(JsonErrorKind::TooLarge.at(start)));
        }
        let is_closed = matches!(root.kind, TokenKind::Object | TokenKind::Array | TokenKind::String);
        let is_settled = if parsed.is_ok() && !self.one_per_line {
            is_closed || reached < limit
        } else {
            reached + LOOKAHEAD < limit
        };
        if !is_final && !is_settled {
            return None;
        }
        let end = match parsed {
            Ok(end) => end,
            Err(error) => return Some(Err(error)),
        };
        if !self.one_per_line {
            // A number or a word ends only at the next byte, and takes a line feed with it.
            return Some(Ok((end + usize::from(!is_closed && bytes.get(end) == Some(&b'\n')), root)));
        }
        let next = skip_space(&bytes[..limit], end);
        let line_end = memchr::memchr(b'\n', &bytes[end..bytes.len().min(most)]).map(|found| end + found);
        match line_end.or((last && bytes.len() <= most).then_some(bytes.len())) {
            _ if next < limit => Some(Err(JsonErrorKind::AfterDocument.at(next))),
            Some(line_end) => Some(Ok((trim_end(bytes, end..line_end), root))),
            None => (bytes.len() >= most).then(|| Err(JsonErrorKind::TooLarge.at(start))),
        }
    }

    /// The likeliest end of the first document in bytes that were cut anywhere: before a line that
    /// starts as documents do. Indented ones are nested, unless an outer array is stripped.
    pub fn guess_first_end(&self, bytes: &[u8]) -> Option<usize> {
        let line_feed = memchr::memchr_iter(b'\n', bytes).find(|&at| {
            let indent =
                bytes[at + 1..].iter().take_while(|&&byte| self.strip_outer_array && byte == b' ').count();
            matches!(bytes.get(at + 1 + indent), Some(b'{' | b'['))
        })?;
        let end = trim_end(bytes, 0..line_feed);
        Some(if self.commas && bytes[..end].ends_with(b",") { end - 1 } else { end })
    }
}

/// Where the span ends, without white space.
fn trim_end(bytes: &[u8], span: Range<usize>) -> usize {
    span.end
        - bytes[span].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n')).count()
}

/// The item for a broken document, once the end of its first line is there.
fn first_line(
    bytes: &[u8],
    start: usize,
    last: bool,
    (error, searched): &mut (JsonError, usize),
) -> Option<Item> {
    let found = memchr::memchr(b'\n', &bytes[*searched..]).map(|found| *searched + found);
    *searched = found.unwrap_or(bytes.len());
    let line_end = found.or(last.then_some(bytes.len()))?;
    Some(Item { len: trim_end(bytes, start..line_end), start, content: Content::Broken(error.clone()) })
}
