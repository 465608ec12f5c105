//! A file of records as they stood in their inputs, with what it needs around them to be read again.

use std::path::Path;

use crate::engine::Plan;
use crate::engine::plan::Format;
use crate::scan::syntax::Terminator;
use crate::sink::{Finished, PackedFile};
use crate::source::Encoding;
use crate::{Error, Result};

/// What keeps records apart.
#[derive(Clone)]
pub enum Framing {
    /// Each has its terminator, unless it ended its file.
    Terminated(Terminator),
    /// Each comes with the white space and comma that stood before it.
    Led { in_array: bool },
}

impl Framing {
    pub fn of(plan: &Plan) -> Self {
        match &plan.format {
            Format::Delimited(format) => Self::Terminated(format.syntax.terminator.clone()),
            Format::Json(format) => Self::Led { in_array: format.framing.strip_outer_array },
        }
    }

    /// What parts a document from the one before, if `lead` stood before it.
    pub fn between<'a>(&self, lead: &'a [u8], needs_own_line: bool) -> &'a [u8] {
        match self {
            _ if !needs_own_line || lead.contains(&b'\n') => lead,
            Self::Led { in_array: true } => b",\n",
            _ => b"\n",
        }
    }
}

pub struct Verbatim {
    file: PackedFile,
    framing: Framing,
    state: State,
    checkpoint: (State, u64),
}

#[derive(Clone, Default)]
struct State {
    /// The input whose header it has.
    first_input: Option<usize>,
    has_records: bool,
    /// The last record lacks its terminator.
    is_open_ended: bool,
    has_crlf: bool,
}

impl Verbatim {
    pub fn create(path: &Path, framing: Framing) -> Result<Self> {
        Ok(Self {
            file: PackedFile::create(path)?,
            framing,
            state: State::default(),
            checkpoint: Default::default(),
        })
    }

    /// Says whether this is the input whose header it takes.
    pub fn enter(&mut self, input: usize, encoding: Option<Encoding>) -> Result<bool> {
        if self.state.first_input.is_some() && encoding != self.file.packing.encoding {
            return Err(Error::Usage(
                "the files differ in their byte order, so their records cannot share a file; give a folder"
                    .into(),
            ));
        }
        self.file.packing.encoding = encoding;
        Ok(*self.state.first_input.get_or_insert(input) == input)
    }

    pub fn header(&mut self, text: &[u8]) -> Result<()> {
        self.write_packed_header(text, &self.file.packing.pack(text)?)
    }

    /// `packed` is `text`, encoded and compressed for this file.
    pub fn write_packed_header(&mut self, text: &[u8], packed: &[u8]) -> Result<()> {
        self.state.is_open_ended = !text.ends_with(b"\n")
            && text != crate::source::BYTE_ORDER_MARK
            && !matches!(&self.framing, Framing::Terminated(end) if end.len_at_end(text) > 0);
        self.file.write_packed(packed)
    }

    /// Writes what must stand before more records. `lead` stood before the first of them.
    pub fn before_records(&mut self, lead: &[u8], needs_own_line: bool) -> Result<()> {
        let state = self.state.clone();
        self.state = State { has_records: true, is_open_ended: false, ..state };
        match self.framing {
            Framing::Terminated(ref end) if state.is_open_ended => self.file.write(end.bytes()),
            Framing::Terminated(_) => Ok(()),
            Framing::Led { in_array } if !state.has_records => {
                self.file.write(if in_array { b"[\n" } else { b"" })
            }
            Framing::Led { .. } => self.file.write(self.framing.between(lead, needs_own_line)),
        }
    }

    /// Has the last document followed by CRLF.
    pub fn end_with_crlf(&mut self) {
        self.state.has_crlf = true;
    }

    /// `ending` is the last of their text.
    pub fn records<'a>(&mut self, mut packed: impl Iterator<Item = &'a [u8]>, ending: &[u8]) -> Result<()> {
        self.state.is_open_ended =
            matches!(&self.framing, Framing::Terminated(end) if end.len_at_end(ending) == 0);

        packed.try_for_each(|packed| self.file.write_packed(packed))
    }

    /// One record, which may lack its terminator.
    pub fn record(&mut self, record: &[u8]) -> Result<()> {
        self.before_records(b"", true)?;
        self.records([&*self.file.packing.pack(record)?].into_iter(), record)
    }

    /// Gives the last record its terminator, if it has none.
    pub fn end_line(&mut self) -> Result<()> {
        if self.state.is_open_ended { self.before_records(b"", false) } else { Ok(()) }
    }

    pub fn checkpoint(&mut self) -> Result<()> {
        self.checkpoint = (self.state.clone(), self.file.file.len()?);
        Ok(())
    }

    pub fn roll_back(&mut self) -> Result<()> {
        self.state = self.checkpoint.0.clone();
        self.file.file.truncate(self.checkpoint.1)
    }

    pub fn finish(mut self) -> Result<Finished> {
        if let (Framing::Led { in_array }, true) = (&self.framing, self.state.has_records) {
            let line_end = if self.state.has_crlf { "\r\n" } else { "\n" };
            self.file.write(
                if *in_array { [line_end, "]", line_end].concat() } else { line_end.into() }.as_bytes(),
            )?;
        }
        self.file.finish()
    }
}
