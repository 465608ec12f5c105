//! The fast reader of objects, for feeds that repeat their keys.
//!
//! Between two values stands a *step*: a comma, a key and a colon, with whatever spaces the writer
//! likes, or a closing brace. The walker remembers which steps followed each key before, so it
//! usually passes one with a single vector comparison, and knows its column without a look-up.
//!
//! It takes only strict JSON that every grammar accepts, and reports no errors: it gives up, and
//! the exact reader takes the document.

use std::hash::BuildHasher;
use std::sync::Arc;

use fearless_simd::{prelude::*, u8x32, u8x64};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::paths::Paths;
use super::{Grammar, scalar};
use crate::scan::matrix::{MAX_WINDOW, PADDING};

const STRICT: Grammar = Grammar::STRICT;
const VECTOR: usize = 32;
const MOST_DEPTH: usize = 32;
/// A feed with more steps has keys that are data. What is known is then forgotten.
const MOST_STEPS: usize = 8192;
const RECENT_STEPS: usize = 2048;
/// In [`Key::field`] and [`Step::key`].
const NONE: u32 = u32::MAX;

struct Step {
    /// Its first bytes, and the mask of those that count.
    head: [u8; VECTOR],
    head_mask: u32,
    text: Box<[u8]>,
    /// None for a closing brace.
    key: u32,
}

/// A name or an element, under one parent. The first stands for the document itself.
struct Key {
    /// In the tree of paths.
    node: Option<usize>,
    field: u32,
    /// If not 0, its value must be an array with this many elements.
    least_len: usize,
    /// The key that stands for all the elements that are not wanted.
    other_elements: u32,
    /// The latest object that had it.
    seen_in: u64,
    /// The two latest steps after its value, and at the start of its value if that is an object.
    next: [[u32; 2]; 2],
}

/// The bytes at hand, and where the values that are wanted go. The end of a null is set to 0.
pub struct Row<'a> {
    pub bytes: &'a [u8],
    pub starts: &'a mut [u16],
    pub ends: &'a mut [u16],
    pub has_non_ascii: &'a mut bool,
    /// The row's first slot.
    pub slot: usize,
    /// How many wanted values it has, nulls included.
    pub filled: usize,
    /// How many elements the latest array had.
    pub elements: usize,
    /// Slots whose strings have escapes.
    pub escaped: &'a mut Vec<u16>,
    /// The first step in the window to each unwanted key of a document, after its row's first slot.
    pub strays: &'a mut Vec<(usize, std::ops::Range<usize>)>,
}

pub struct Walker {
    paths: Arc<Paths>,
    spans_lines: bool,
    steps: Vec<Step>,
    keys: Vec<Key>,
    /// Each with its parent key, and whether it is the first of its object.
    recent: Vec<((u32, bool), u32)>,
    /// By parent key and text.
    step_ids: FxHashMap<Vec<u8>, u32>,
    key_ids: FxHashMap<(u32, Vec<u8>), u32>,
    /// By node in the tree of paths. Names that differ only in case share a key, so a repeat is seen.
    node_keys: FxHashMap<usize, u32>,
    objects: u64,
    /// Those before this window.
    earlier_objects: u64,
    probe: Vec<u8>,
}

/// One that has no paths.
impl Default for Walker {
    fn default() -> Self {
        Self::new(Arc::new(Paths::new(&[], false)), true)
    }
}

impl Walker {
    /// No value of `paths` may fill several fields.
    pub fn new(paths: Arc<Paths>, spans_lines: bool) -> Self {
        let (steps, keys, probe) = (Vec::new(), Vec::new(), Vec::new());
        Self {
            paths,
            node_keys: FxHashMap::default(),
            recent: Vec::new(),
            spans_lines,
            steps,
            keys,
            step_ids: FxHashMap::default(),
            key_ids: FxHashMap::default(),
            objects: 0,
            earlier_objects: 0,
            probe,
        }
    }

    /// Reads the object or array whose bracket is at `at`, and returns its end, which is within a window.
    #[inline(always)]
    pub fn document<S: Simd>(&mut self, simd: S, row: &mut Row, at: usize) -> Option<usize> {
        if self.steps.is_empty() || self.steps.len() > MOST_STEPS {
            self.forget();
        }
        let end = match row.bytes[at] {
            b'{' if self.keys[0].least_len == 0 => self.object(simd, row, at, 0, 0)?,
            b'[' => self.container(simd, row, at, 0, 0)?,
            _ => return None,
        };
        (end <= MAX_WINDOW && end + PADDING <= row.bytes.len()).then_some(end)
    }

    /// The end of the object or array that starts `bytes`, for a walker that has no paths.
    #[inline(always)]
    pub fn pass<S: Simd>(&mut self, simd: S, bytes: &[u8]) -> Option<usize> {
        let mut row = Row {
            bytes,
            starts: &mut [],
            ends: &mut [],
            has_non_ascii: &mut false,
            slot: 0,
            filled: 0,
            elements: 0,
            escaped: &mut Vec::new(),
            strays: &mut Vec::new(),
        };
        self.document(simd, &mut row, 0)
    }

    pub fn start_window(&mut self) {
        self.earlier_objects = self.objects;
    }

    fn forget(&mut self) {
        // The first step stands for "none yet": it has the document's own key, and never matches.
        self.steps =
            vec![Step { head: [0xFF; VECTOR], head_mask: u32::MAX, text: [0xFF; VECTOR + 1].into(), key: 0 }];
        self.recent = vec![((0, false), 0); RECENT_STEPS];
        self.keys.clear();
        add_key(&mut self.keys, &self.paths, Some(0));
        self.node_keys.clear();
        self.step_ids.clear();
        self.key_ids.clear();
    }

    #[inline(always)]
    fn object<S: Simd>(
        &mut self,
        simd: S,
        row: &mut Row,
        brace: usize,
        parent: u32,
        depth: usize,
    ) -> Option<usize> {
        self.objects += 1;
        let (bytes, object) = (row.bytes, self.objects);
        let (mut at, mut from) = (brace + 1, (parent, true));
        loop {
            let ahead = load(simd, bytes, at)?;
            let [latest, earlier] = self.keys[from.0 as usize].next[usize::from(from.1)];
            let step = match &self.steps[latest as usize] {
                step if step.matches(simd, ahead, &bytes[at..]) => step,
                _ => {
                    let is_earlier = self.steps[earlier as usize].matches(simd, ahead, &bytes[at..]);
                    let id = if is_earlier {
                        earlier
                    } else {
                        self.other_step(simd, ahead, &bytes[at..], (parent, from.1))?
                    };
                    self.keys[from.0 as usize].next[usize::from(from.1)] = [id, latest];
                    &self.steps[id as usize]
                }
            };
            at += step.text.len();
            from = (step.key, false);
            let Some(key) = self.keys.get_mut(step.key as usize) else { return Some(at) };
            let seen_in = std::mem::replace(&mut key.seen_in, object);
            if seen_in == object {
                return None;
            }
            if key.field == NONE && parent == 0 && seen_in <= self.earlier_objects {
                row.strays.push((row.slot, at - step.text.len()..at));
            }
            let (field, least_len) = (key.field, key.least_len);
            let value = self.value(simd, row, at, from.0, depth)?;
            row.take(&value, field, least_len)?;
            at = value.end;
        }
    }

    #[inline(always)]
    fn value<S: Simd>(
        &mut self,
        simd: S,
        row: &mut Row,
        mut start: usize,
        key: u32,
        depth: usize,
    ) -> Option<Value> {
        let bytes = row.bytes;
        loop {
            let rest = bytes.get(start..)?;
            let (end, kind) = match *rest.first()? {
                b'"' => string(simd, bytes, start, row.has_non_ascii)?,
                b'0'..=b'9' | b'-' => (number(simd, bytes, start)?, Simple::Other),
                b'n' if rest.starts_with(b"null") => (start + 4, Simple::Null),
                b't' if rest.starts_with(b"true") => (start + 4, Simple::Other),
                b'f' if rest.starts_with(b"false") => (start + 5, Simple::Other),
                b'{' | b'[' if depth < MOST_DEPTH => {
                    (self.container(simd, row, start, key, depth + 1)?, Simple::Other)
                }
                byte if self.is_space(byte) && start < MAX_WINDOW => {
                    start += 1;
                    continue;
                }
                _ => return None,
            };
            return (end <= MAX_WINDOW).then_some(Value { start, end, kind });
        }
    }

    /// The one call that is not inlined, which is what lets the walker recurse.
    fn container<S: Simd>(
        &mut self,
        simd: S,
        row: &mut Row,
        start: usize,
        key: u32,
        depth: usize,
    ) -> Option<usize> {
        simd.vectorize(
            #[inline(always)]
            || {
                if row.bytes[start] == b'{' {
                    return self.object(simd, row, start, key, depth);
                }
                let (mut at, mut len) = (self.skip_space(row.bytes, start + 1), 0);
                let mut has_more = *row.bytes.get(at)? != b']';
                while has_more {
                    let element = self.element(key, len);
                    let value = self.value(simd, row, at, element, depth)?;
                    let Key { field, least_len, .. } = self.keys[element as usize];
                    row.take(&value, field, least_len)?;
                    (at, len) = (self.skip_space(row.bytes, value.end), len + 1);
                    has_more = *row.bytes.get(at)? == b',';
                    at += usize::from(has_more);
                }
                row.elements = len;
                (row.bytes[at] == b']' && len >= self.keys[key as usize].least_len).then_some(at + 1)
            },
        )
    }

    #[inline(always)]
    fn element(&mut self, array: u32, index: usize) -> u32 {
        let Self { keys, paths, node_keys, .. } = self;
        let Key { node, least_len, other_elements, .. } = keys[array as usize];
        if let Some(node) = node.filter(|_| index < least_len).and_then(|node| paths.element(node, index)) {
            return *node_keys.entry(node).or_insert_with(|| add_key(keys, paths, Some(node)));
        }
        if other_elements == NONE {
            keys[array as usize].other_elements = add_key(keys, paths, None);
        }
        keys[array as usize].other_elements
    }

    #[inline(always)]
    fn is_space(&self, byte: u8) -> bool {
        byte == b' ' || self.spans_lines && matches!(byte, b'\n' | b'\r' | b'\t')
    }

    #[inline(always)]
    fn skip_space(&self, bytes: &[u8], at: usize) -> usize {
        at + bytes[at..].iter().take(MAX_WINDOW).take_while(|&&byte| self.is_space(byte)).count()
    }

    /// For keys that come in any order: looks a step up by a hash of its start.
    #[inline(always)]
    fn other_step<S: Simd>(
        &mut self,
        simd: S,
        ahead: u8x32<S>,
        bytes: &[u8],
        place: (u32, bool),
    ) -> Option<u32> {
        let len = (ahead.simd_eq(b':') | ahead.simd_eq(b'}')).to_bitmask().trailing_zeros();
        let start = u128::from_le_bytes(*bytes.first_chunk()?) & !u128::MAX.unbounded_shl(8 * len);
        let slot = FxBuildHasher.hash_one((start, len, place)) as usize % RECENT_STEPS;
        match self.recent[slot] {
            (known, id) if known == place && self.steps[id as usize].matches(simd, ahead, bytes) => Some(id),
            _ => self.find_step(bytes, place.0, place.1).inspect(|&id| self.recent[slot] = (place, id)),
        }
    }

    /// Reads the step that starts `bytes` the slow way, and remembers it.
    fn find_step(&mut self, bytes: &[u8], parent: u32, is_first: bool) -> Option<u32> {
        let bytes = &bytes[..bytes.len().min(MAX_WINDOW)];
        let mut at = self.skip_space(bytes, 0);
        let mut name = None;
        if *bytes.get(at)? == b'}' {
            at += 1;
        } else {
            if !is_first {
                at = self.skip_space(bytes, at + bytes[at..].starts_with(b",").then_some(1)?);
            }
            let (end, is_plain) =
                bytes[at..].starts_with(b"\"").then(|| scalar::string(STRICT, bytes, at).ok())??;
            name = Some(is_plain.then_some(&bytes[at + 1..end - 1])?);
            at = self.skip_space(bytes, end);
            at = self.skip_space(bytes, at + bytes[at..].starts_with(b":").then_some(1)?);
        }
        self.probe.clear();
        self.probe.extend(parent.to_le_bytes().iter().chain(&bytes[..at]));
        if let Some(&known) = self.step_ids.get(&self.probe) {
            return Some(known);
        }
        let key = name.map_or(NONE, |name| {
            *self.key_ids.entry((parent, name.into())).or_insert_with(|| {
                let node = self.keys[parent as usize].node.and_then(|node| self.paths.key(node, name));
                let mut add = || add_key(&mut self.keys, &self.paths, node);
                match node {
                    Some(node) => *self.node_keys.entry(node).or_insert_with(add),
                    None => add(),
                }
            })
        });
        let (mut head, len) = ([0; VECTOR], at.min(VECTOR));
        head[..len].copy_from_slice(&bytes[..len]);
        self.step_ids.insert(self.probe.clone(), self.steps.len() as u32);
        self.steps.push(Step { head, head_mask: u32::MAX >> (VECTOR - len), text: bytes[..at].into(), key });
        Some(self.steps.len() as u32 - 1)
    }
}

fn add_key(keys: &mut Vec<Key>, paths: &Paths, node: Option<usize>) -> u32 {
    let wanted = node.map(|node| paths.node(node));
    let field = wanted.and_then(|node| node.fields.first()).map_or(NONE, |&field| field as u32);
    let least_len = wanted.and_then(|node| node.least_len).map_or(0, |(len, _)| len);
    keys.push(Key { node, field, least_len, other_elements: NONE, seen_in: 0, next: [[0; 2]; 2] });
    keys.len() as u32 - 1
}

impl Row<'_> {
    #[inline(always)]
    fn take(&mut self, value: &Value, field: u32, least_len: usize) -> Option<()> {
        if field != NONE {
            let slot = self.slot + field as usize;
            self.starts[slot] = value.start as u16;
            self.ends[slot] = match value.kind {
                Simple::Null => 0,
                Simple::Plain | Simple::Escaped => value.end - 1,
                Simple::Other => value.end + 1,
            } as u16;
            self.filled += 1;
            if value.kind == Simple::Escaped {
                self.escaped.push(slot as u16);
            }
        }
        (least_len == 0 || self.bytes[value.start] == b'[').then_some(())
    }
}

impl Step {
    #[inline(always)]
    fn matches<S: Simd>(&self, simd: S, ahead: u8x32<S>, rest: &[u8]) -> bool {
        let differs = ahead.simd_ne(u8x32::load_array_ref(simd, &self.head)).to_bitmask() as u32;
        differs & self.head_mask == 0
            && (self.text.len() <= VECTOR || self.key != 0 && rest.starts_with(&self.text))
    }
}

struct Value {
    start: usize,
    end: usize,
    kind: Simple,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Simple {
    Plain,
    Escaped,
    Null,
    Other,
}

#[inline(always)]
fn load<S: Simd>(simd: S, bytes: &[u8], at: usize) -> Option<u8x32<S>> {
    Some(u8x32::load_array_ref(simd, bytes.get(at..)?.first_chunk()?))
}

#[inline(always)]
fn string<S: Simd>(simd: S, bytes: &[u8], start: usize, non_ascii: &mut bool) -> Option<(usize, Simple)> {
    let (mut at, mut kind, mut high_bits) = (start + 1, Simple::Plain, 0);
    while at < MAX_WINDOW {
        let text = load(simd, bytes, at)?;
        let stops = (text.simd_eq(b'"') | text.simd_eq(b'\\') | text.simd_lt(0x20)).to_bitmask() as u32;
        high_bits |= text.simd_ge(0x80).to_bitmask() as u32 & (stops ^ stops.wrapping_sub(1));
        at += stops.trailing_zeros() as usize;
        match bytes.get(at) {
            _ if stops == 0 => {}
            Some(b'"') if high_bits == 0 => return Some((at + 1, kind)),
            Some(b'"') => {
                *non_ascii = true;
                return simdutf8::basic::from_utf8(&bytes[start..at]).ok().map(|_| (at + 1, kind));
            }
            Some(b'\\') => (at, kind) = (pass_escapes(simd, bytes, at)?, Simple::Escaped),
            _ => return None,
        }
    }
    None
}

/// Passes over the escape at `at`, and over the ASCII and the common escapes that follow it in one
/// vector. Writers that escape all but ASCII make long runs of them. Gives up at an unpaired surrogate,
/// which has a remark.
#[inline(always)]
fn pass_escapes<S: Simd>(simd: S, bytes: &[u8], at: usize) -> Option<usize> {
    const WHOLE_ESCAPES: u64 = u64::MAX >> 6;
    let text = u8x64::load_array_ref(simd, bytes[at..].first_chunk()?);
    let (backslashes, quotes) = (text.simd_eq(b'\\').to_bitmask(), text.simd_eq(b'"').to_bitmask());
    let hex = ((text - b'0').simd_le(9) | ((text | 0x20) - b'a').simd_le(5)).to_bitmask();
    let units = text.simd_eq(b'u').to_bitmask() >> 1 & hex >> 2 & hex >> 3 & hex >> 4 & hex >> 5;
    let mut common = backslashes & WHOLE_ESCAPES & (units | (quotes | text.simd_eq(b'n').to_bitmask()) >> 1);
    let lowercase = text | 0x20;
    let surrogates =
        common & units & lowercase.simd_eq(b'd').to_bitmask() >> 2 & text.simd_ge(b'8').to_bitmask() >> 3;
    if surrogates != 0 {
        let low_halves = surrogates & lowercase.simd_ge(b'c').to_bitmask() >> 3;
        let pair_starts = surrogates & !low_halves & low_halves >> 6;
        common &= !surrogates | pair_starts | pair_starts << 6;
    }
    let others = (text - 0x20).simd_ge(0x60).to_bitmask() | (backslashes | quotes) & !(common | common << 1);
    match others.trailing_zeros() as usize {
        0 if surrogates & 1 == 1 => None,
        0 => scalar::escape_end(STRICT, bytes, at + 1).ok(),
        len => Some(at + len),
    }
}

/// Digits, and perhaps a point and more, are measured without a branch on their count. Whatever
/// follows them must be a step, so it needs no check here.
#[inline(always)]
fn number<S: Simd>(simd: S, bytes: &[u8], start: usize) -> Option<usize> {
    let whole = start + usize::from(bytes[start] == b'-');
    let text = load(simd, bytes, whole)?;
    let digits = (text - b'0').simd_le(9).to_bitmask();
    let point = (digits + 1) & !digits;
    let has_point = point & text.simd_eq(b'.').to_bitmask() & digits >> 1;
    let end = (point + has_point + digits) & !digits;
    let has_leading_zero = bytes[whole] == b'0' && point > 2;
    let len = end.trailing_zeros() as usize;
    if point == 1 || has_leading_zero || len >= VECTOR || bytes[whole + len] | 0x20 == b'e' {
        return scalar::number(STRICT, &bytes[..bytes.len().min(MAX_WINDOW + 1)], start).ok();
    }
    Some(whole + len)
}
