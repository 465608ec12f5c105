//! The options that decide where fields and records end.

/// What ends a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// LF or CRLF. A lone CR is data.
    LineEnd,
    /// LF, CRLF or a lone CR.
    AnyLineEnd,
    /// Exactly these bytes. With none, the input is one record.
    Bytes(Vec<u8>),
}

/// What a quote does, besides enclosing a field that starts with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    /// Doubled, it is literal. Only spaces may follow a closing one. In a bare field it is data.
    Usual,
    /// The same, but blanks may precede an opening one, and in a bare field it is an error.
    Strict,
    /// Doubled, it is literal, and so is a lone one that no separator follows.
    Loose,
    /// Only one that a separator follows closes the field, and on the same line. A field may also
    /// be enclosed by apostrophes.
    Outer,
}

/// What an escape byte does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escaping {
    /// It makes itself literal, or else a separator outside quotes and the quote inside them.
    /// Before any other byte it stays.
    Separators,
    /// It makes the next byte literal.
    AnyByte,
    /// The same, but `0`, `b`, `n`, `r`, `t` and `Z` stand for control characters, and it may not
    /// end the input.
    Sequences,
}

/// How text is laid out in records and fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Syntax {
    /// What ends a field. With no bytes, a record is one field.
    pub delimiter: Vec<u8>,
    /// If there are any, a record's one field is cut into fields of these many bytes.
    pub widths: Vec<usize>,
    pub terminator: Terminator,
    pub quote: Option<u8>,
    pub quoting: Quoting,
    pub quoted_escape: Option<u8>,
    pub bare_escape: Option<u8>,
    pub escaping: Escaping,
    /// Drop blanks around a field and outside its quotes.
    pub trim: bool,
    /// Whether a field may hold a terminator.
    pub multi_line: bool,
    /// If it has any bytes, a line that starts with them is no record.
    pub comment: Vec<u8>,
    /// If it has any bytes, a record starts after them, and a line without them is no record.
    pub prefix: Vec<u8>,
    /// A record with a NUL byte needs a closer look.
    pub minds_nul: bool,
}

impl Syntax {
    /// Fields between delimiters, a record to a line, and nothing else.
    pub fn delimited(delimiter: &[u8]) -> Self {
        Self {
            delimiter: delimiter.into(),
            widths: Vec::new(),
            terminator: Terminator::LineEnd,
            quote: None,
            quoting: Quoting::Usual,
            quoted_escape: None,
            bare_escape: None,
            escaping: Escaping::Separators,
            trim: false,
            multi_line: true,
            comment: Vec::new(),
            prefix: Vec::new(),
            minds_nul: false,
        }
    }

    /// Whether a terminator inside quotes is data.
    pub fn quotes_span_lines(&self) -> bool {
        self.multi_line && self.quoting != Quoting::Outer
    }

    /// Whether the delimiter or the terminator contains the other.
    pub fn separators_nest(&self) -> bool {
        let contains =
            |outer: &[u8], inner: &[u8]| !inner.is_empty() && memchr::memmem::find(outer, inner).is_some();
        contains(&self.delimiter, self.terminator.bytes())
            || contains(self.terminator.bytes(), &self.delimiter)
            || self.terminator == Terminator::AnyLineEnd && self.delimiter.contains(&b'\r')
    }
}

impl Terminator {
    /// The most bytes that an occurrence can have.
    pub fn longest(&self) -> usize {
        self.bytes().len() + usize::from(self.takes_crlf())
    }

    /// The length of the occurrence that ends `record`; 0 if none does.
    pub fn len_at_end(&self, record: &[u8]) -> usize {
        let forms = [
            self.takes_crlf().then_some(&b"\r\n"[..]),
            Some(self.bytes()),
            (*self == Self::AnyLineEnd).then_some(b"\r"),
        ];
        forms.into_iter().flatten().find(|form| record.ends_with(form)).map_or(0, <[u8]>::len)
    }

    pub fn takes_crlf(&self) -> bool {
        !matches!(self, Self::Bytes(_))
    }

    /// Its usual bytes.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::LineEnd | Self::AnyLineEnd => b"\n",
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// A byte that trimming removes.
pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}
