//! The good records and the bad ones, byte for byte.

use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::{Framing, Verbatim};
use crate::engine::Plan;
use crate::engine::layout::Layout;
use crate::engine::segment::{Content, Parcel, Route, Segment, Step};
use crate::engine::tally::Aside;
use crate::scan::json::stream::Context;
use crate::sink::{Finished, Packing, Staged};
use crate::source::{Bytes, Encoding, Entry, LengthMapper};
use crate::sync::lock;
use crate::{Error, Result};

/// The good records, or the bad.
pub struct Split {
    takes_good: bool,
    framing: Framing,
    /// One for all inputs, or one for each.
    paths: Vec<PathBuf>,
    is_folder: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The file that is being written, its index, and the layout of its records.
    open: Option<(Verbatim, usize, Option<Layout>)>,
    finished: Vec<(usize, Finished)>,
    rows: u64,
    /// The rows at the checkpoint, and whether the open file was started after it.
    checkpoint: (u64, bool),
}

/// What one segment gives.
struct Share {
    file: usize,
    encoding: Option<Encoding>,
    /// `None` for a header, which is the lead.
    layout: Option<Layout>,
    rows: u64,
    lead: Bytes,
    needs_own_line: bool,
    ends_with_crlf: bool,
    bytes: Bytes,
    spans: Vec<Range<usize>>,
    /// The spans or the header, if they are not written as they are.
    packed: Option<Vec<u8>>,
}

impl Split {
    /// A target that is a folder, or ends in `/`, gets a file for each input.
    pub fn create(target: &Path, takes_good: bool, plan: &Plan, entries: &[Entry]) -> Result<Self> {
        let is_folder = target.is_dir() || target.as_os_str().as_encoded_bytes().ends_with(b"/");
        let paths = if is_folder {
            entries.iter().map(|entry| target.join(file_name(entry))).collect()
        } else {
            vec![target.to_owned()]
        };
        let mut seen = HashSet::new();
        if let Some(repeated) = paths.iter().find(|&path| !seen.insert(path)) {
            return Err(Error::Usage(format!("two inputs would both be written to {}", repeated.display())));
        }
        let split =
            Self { takes_good, framing: Framing::of(plan), paths, is_folder, state: Mutex::default() };
        if !is_folder {
            split.file_for(&mut lock(&split.state), 0)?;
        }
        Ok(split)
    }

    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    fn file_for<'s>(
        &self,
        state: &'s mut State,
        input: usize,
    ) -> Result<&'s mut (Verbatim, usize, Option<Layout>)> {
        let index = if self.is_folder { input } else { 0 };
        if let Some((file, index, _)) = state.open.take_if(|(_, open, _)| *open != index) {
            state.finished.push((index, file.finish()?));
        }
        let open = match state.open.take() {
            Some(open) => open,
            None => {
                let path = &self.paths[index];
                if self.is_folder {
                    Staged::create_parent_directory(path)?;
                }
                state.checkpoint.1 = self.is_folder;
                (Verbatim::create(path, self.framing.clone())?, index, None)
            }
        };
        Ok(state.open.insert(open))
    }

    /// The files, and the rows in all of them. An input that gave nothing gets an empty file.
    pub fn finish(self, inputs: usize) -> Result<(Vec<Finished>, u64)> {
        let mut state = std::mem::take(&mut *lock(&self.state));
        let written: HashSet<_> = state
            .finished
            .iter()
            .map(|&(index, _)| index)
            .chain(state.open.as_ref().map(|open| open.1))
            .collect();
        for input in (0..inputs).filter(|input| self.is_folder && !written.contains(input)) {
            self.file_for(&mut state, input)?;
        }

        let last = state.open.map(|(file, ..)| file.finish()).transpose()?;
        Ok((state.finished.into_iter().map(|(_, file)| file).chain(last).collect(), state.rows))
    }

    fn share(&self, segment: &Segment) -> Result<Share> {
        let (bytes, is_header) = (&segment.bytes, matches!(segment.content, Content::Header));
        let (mut spans, mut at, mut first) = (Vec::<Range<usize>>::new(), 0, None);
        let mut add = |span: Range<usize>, row: u64| {
            first = first.or((!span.is_empty()).then_some(row));
            match spans.last_mut() {
                _ if span.is_empty() => {}
                Some(last) if last.end == span.start && matches!(segment.layout, Layout::Delimited(_)) => {
                    last.end = span.end
                }
                _ => spans.push(span),
            }
        };
        let mut row = segment.rows.start;
        for mark in &segment.marks {
            match (self.takes_good, mark.aside) {
                (true, _) => add(at..mark.offset as usize, row),
                (false, Aside::Rejected) => add(mark.span(), row),
                _ => {}
            }
            (at, row) = (
                mark.span().end,
                segment.rows.start + u64::from(mark.row) + u64::from(mark.aside != Aside::Gap),
            );
        }
        add(if self.takes_good && !is_header { at..segment.len } else { 0..0 }, row);

        let lead_of = |span: &Range<usize>| {
            span.start
                ..span.start
                    + segment
                        .layout
                        .body(&bytes[span.clone()], Context { after_document: true, ..segment.context })
                        .start
        };
        let lead = spans
            .first()
            .filter(|_| matches!(segment.layout, Layout::Json(_)))
            .map_or(0..if is_header { segment.len } else { 0 }, lead_of);
        spans.iter_mut().take(1).for_each(|first| first.start = first.start.max(lead.end));
        let compression = Packing::of(&self.paths[if self.is_folder { segment.file } else { 0 }]).0;
        // A broken document takes the whole of its line, so no other may share it.
        let has_own_lines = !self.takes_good && matches!(segment.layout, Layout::Json(_));
        let is_verbatim = segment.encoding.is_none() && compression.codec.is_none() && !has_own_lines;
        let mut packed = None;
        if is_header && segment.encoding.is_some() {
            let mut header = Vec::new();
            SpanCopier::new(segment).copy(0..segment.len, &mut header);
            packed = Some(compression.pack(header)?.into_owned());
        } else if !spans.is_empty() && !is_verbatim {
            let (mut copier, mut records) = (SpanCopier::new(segment), Vec::new());
            let encoder = Packing { encoding: segment.encoding, codec: None };
            for (index, span) in spans.iter().enumerate() {
                let mut start = span.start;
                if has_own_lines && index > 0 {
                    let lead = lead_of(span);
                    start = lead.end;
                    records.extend_from_slice(&encoder.pack(self.framing.between(&bytes[lead], true))?);
                }
                copier.copy(start..span.end, &mut records);
            }
            packed = Some(compression.pack(records)?.into_owned());
        }
        Ok(Share {
            file: segment.file,
            encoding: segment.encoding,
            layout: (!is_header).then(|| segment.layout.clone()),
            rows: if self.takes_good { segment.kept_rows() } else { segment.rejected().count() as u64 },
            lead: bytes.slice(lead),
            needs_own_line: has_own_lines || first == Some(0),
            ends_with_crlf: segment
                .marks
                .iter()
                .any(|mark| mark.aside == Aside::Gap && bytes[mark.span()].ends_with(b"\r\n")),
            bytes: bytes.clone(),
            packed,
            spans,
        })
    }

    fn write(&self, state: &mut State, share: Share) -> Result<()> {
        state.rows += share.rows;
        let (file, _, known) = self.file_for(state, share.file)?;
        let is_first_input = file.enter(share.file, share.encoding)?;
        let Some(layout) = share.layout else {
            return match &share.packed {
                _ if !is_first_input => Ok(()),
                Some(packed) => file.write_packed_header(&share.lead, packed),
                None => share.lead.pieces().try_for_each(|piece| file.header(piece)),
            };
        };
        if !known.get_or_insert_with(|| layout.clone()).same_as(&layout) {
            return Err(Error::Usage(
                "the files differ in their headers, so their records cannot share a file; give a folder"
                    .into(),
            ));
        }
        if share.ends_with_crlf {
            file.end_with_crlf();
        }
        let Some(last) = share.spans.last() else { return Ok(()) };
        let ending = &share.bytes[last.start.max(last.end.saturating_sub(128))..last.end];
        file.before_records(&share.lead, share.needs_own_line)?;
        match &share.packed {
            Some(packed) => file.records([&packed[..]].into_iter(), ending),
            None => {
                file.records(share.spans.iter().flat_map(|span| share.bytes.pieces_of(span.clone())), ending)
            }
        }
    }
}

/// Copies ascending spans of a segment as they stand in the source, in its own encoding.
struct SpanCopier<'a> {
    text: &'a [u8],
    /// The original bytes from `text_offset` on, if the text was transcoded.
    original: Option<(&'a [u8], LengthMapper)>,
    text_offset: usize,
}

impl<'a> SpanCopier<'a> {
    fn new(segment: &'a Segment) -> Self {
        let original = segment.original_bytes.as_deref().zip(segment.encoding.map(LengthMapper::new));
        Self { text: &segment.bytes[..segment.len], original, text_offset: 0 }
    }

    fn copy(&mut self, span: Range<usize>, output: &mut Vec<u8>) {
        let Some((original, mapper)) = &mut self.original else {
            return output.extend_from_slice(&self.text[span]);
        };
        *original = &original[mapper.advance(original, span.start - self.text_offset)..];
        let len =
            if span.end == self.text.len() { original.len() } else { mapper.advance(original, span.len()) };
        output.extend_from_slice(&original[..len]);
        *original = &original[len..];
        self.text_offset = span.end;
    }
}

/// Its path below its folder, without an ending that promises a codec which is not written.
fn file_name(entry: &Entry) -> &str {
    let name = if entry.relative == "-" { "stdin" } else { entry.relative.trim_start_matches('/') };
    let name =
        if name.is_empty() { entry.name.in_results.rsplit('/').next().unwrap_or_default() } else { name };
    [".br", ".deflate", ".raw_deflate"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

impl Route for Split {
    fn prepare<'a>(&'a self, parcel: &Parcel) -> Result<Step<'a>> {
        let kept = parcel.segments.iter().filter(|segment| !segment.is_dropped());
        let shares = kept.map(|segment| self.share(segment)).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move || {
            shares.into_iter().try_for_each(|share| self.write(&mut lock(&self.state), share))
        }))
    }

    fn checkpoint(&self) -> Result<()> {
        let state = &mut *lock(&self.state);
        state.checkpoint = (state.rows, false);
        state.open.as_mut().map_or(Ok(()), |(file, ..)| file.checkpoint())
    }

    fn roll_back(&self) -> Result<()> {
        let state = &mut *lock(&self.state);
        state.rows = state.checkpoint.0;
        state.open.take_if(|_| state.checkpoint.1);
        state.open.as_mut().map_or(Ok(()), |(file, ..)| file.roll_back())
    }
}
