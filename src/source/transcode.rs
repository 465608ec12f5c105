//! Other encodings, read as UTF-8.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Decoder, DecoderResult, UTF_16BE, UTF_16LE};

use super::decode::{BoxedReader, Undecodable};

const BUFFER: usize = 64 << 10;
/// Stands for each malformed sequence. It is never UTF-8, so the row is rejected as it should be,
/// where U+FFFD would let it load.
const MALFORMED: u8 = 0xFF;
/// The characters of ISO 8859-1, and those that ISO 8859-9 has in their place. Each has two bytes in UTF-8.
const LATIN5_LETTERS: [(&str, &str); 6] =
    [("Ð", "Ğ"), ("Ý", "İ"), ("Þ", "Ş"), ("ð", "ğ"), ("ý", "ı"), ("þ", "ş")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// True ISO 8859-1, which `encoding_rs` has no label for.
    Latin1,
    /// True ISO 8859-9, likewise.
    Latin5,
    /// In the order that a byte order mark gives, or else this one, if there is one.
    Utf16 {
        otherwise: Option<&'static encoding_rs::Encoding>,
    },
    Other(&'static encoding_rs::Encoding),
}

impl Encoding {
    /// `start` is the first bytes of `encoded`. A byte order mark stays, as U+FEFF.
    pub fn decoder(self, encoded: BoxedReader, start: &[u8]) -> io::Result<BoxedReader> {
        let marked = encoding_rs::Encoding::for_bom(start).map(|(encoding, _)| encoding);
        let is_utf16 = |encoding| [UTF_16LE, UTF_16BE].contains(&encoding);
        let has_wrong_mark = match self {
            Self::Utf16 { otherwise } => !start.is_empty() && !marked.or(otherwise).is_some_and(is_utf16),
            Self::Other(stated) => is_utf16(stated) && marked.is_some_and(|marked| marked != stated),
            Self::Latin1 | Self::Latin5 => false,
        };
        if has_wrong_mark {
            return Err(io::Error::other(Undecodable::WrongByteOrderMark));
        }
        Ok(Box::new(Transcoder {
            input: BufReader::with_capacity(BUFFER, encoded),
            decoder: TextDecoder::new(self.settled(start)),
            text: vec![0; BUFFER],
            unread: 0..0,
            finished: false,
        }))
    }

    /// The encoding itself, for a file that starts with these bytes.
    pub fn settled(self, start: &[u8]) -> Self {
        let Self::Utf16 { otherwise } = self else { return self };
        Self::Other(
            encoding_rs::Encoding::for_bom(start).map(|(marked, _)| marked).or(otherwise).unwrap_or(UTF_16LE),
        )
    }

    /// Returns `None` if `text` is not UTF-8, or has a character that cannot be encoded.
    pub fn encode(self, text: &[u8]) -> Option<Vec<u8>> {
        let text = simdutf8::basic::from_utf8(text).ok()?;
        Some(match self {
            Self::Latin1 => encoding_rs::mem::is_str_latin1(text)
                .then(|| encoding_rs::mem::encode_latin1_lossy(text))?
                .into(),
            Self::Latin5 => {
                let to_latin1 = |text: String, &(latin1, latin5): &(&str, &str)| text.replace(latin5, latin1);
                Self::Latin1.encode(LATIN5_LETTERS.iter().fold(text.into(), to_latin1).as_bytes())?
            }
            Self::Other(encoding) if encoding == UTF_16BE => {
                text.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            Self::Other(encoding) if encoding != UTF_16LE => match encoding.encode(text) {
                // Some encoders put a like character for one that they lack.
                (bytes, _, false) if encoding.decode_without_bom_handling(&bytes).0 == text => bytes.into(),
                _ => return None,
            },
            _ => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        })
    }
}

/// An incremental decoder that writes [`MALFORMED`] for each malformed sequence.
pub(super) struct TextDecoder {
    encoding: Encoding,
    /// `None` for Latin-1 and Latin-5.
    inner: Option<Decoder>,
}

pub(super) struct DecodeProgress {
    pub bytes_read: usize,
    pub bytes_written: usize,
    /// All input is decoded, and no output is pending.
    pub is_drained: bool,
}

impl TextDecoder {
    /// `encoding` must be [settled](Encoding::settled).
    pub fn new(encoding: Encoding) -> Self {
        let inner = match encoding {
            Encoding::Other(encoding) => Some(encoding.new_decoder_without_bom_handling()),
            _ => None,
        };
        Self { encoding, inner }
    }

    /// Decodes part of `input` into `output`, which must have at least 5 bytes.
    pub fn decode(&mut self, input: &[u8], output: &mut [u8], is_eof: bool) -> DecodeProgress {
        // The last byte is reserved for `MALFORMED`.
        let capacity = output.len() - 1;
        let Some(decoder) = &mut self.inner else {
            let (bytes_read, bytes_written) =
                encoding_rs::mem::convert_latin1_to_utf8_partial(input, &mut output[..capacity]);
            if self.encoding == Encoding::Latin5 {
                replace_latin5_letters(&mut output[..bytes_written]);
            }
            return DecodeProgress { bytes_read, bytes_written, is_drained: bytes_read == input.len() };
        };
        let (result, bytes_read, mut bytes_written) =
            decoder.decode_to_utf8_without_replacement(input, &mut output[..capacity], is_eof);
        if let DecoderResult::Malformed(..) = result {
            output[bytes_written] = MALFORMED;
            bytes_written += 1;
        }
        DecodeProgress { bytes_read, bytes_written, is_drained: result == DecoderResult::InputEmpty }
    }
}

fn replace_latin5_letters(text: &mut [u8]) {
    let mut offset = 0;
    // All six letters of Latin-1 start with this byte in UTF-8.
    while let Some(distance) = memchr::memchr(0xC3, &text[offset..]) {
        offset += distance + 2;
        let letter = &mut text[offset - 2..offset];
        if let Some((_, latin5)) = LATIN5_LETTERS.iter().find(|(latin1, _)| latin1.as_bytes() == letter) {
            letter.copy_from_slice(latin5.as_bytes());
        }
    }
}

struct Transcoder {
    input: BufReader<BoxedReader>,
    decoder: TextDecoder,
    text: Vec<u8>,
    unread: std::ops::Range<usize>,
    finished: bool,
}

impl Transcoder {
    fn refill(&mut self) -> io::Result<()> {
        let encoded = self.input.fill_buf()?;
        let is_eof = encoded.is_empty();
        let progress = self.decoder.decode(encoded, &mut self.text, is_eof);
        self.input.consume(progress.bytes_read);
        self.unread = 0..progress.bytes_written;
        self.finished = is_eof && progress.is_drained;
        Ok(())
    }
}

impl Read for Transcoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() && !self.finished {
            self.refill()?;
        }
        let len = (&self.text[self.unread.clone()]).read(buffer)?;
        self.unread.start += len;
        Ok(len)
    }
}
