//! Inferring a file's format from its first bytes and, if there is one, the table that it is for.
//!
//! Each candidate syntax reads the sample with the exact reader, and the one whose records fit best
//! wins.

use std::cmp::Reverse;
use std::io;

use super::documents::json_rows;
use super::sample::{Row, Table, find_labels, read_rows, usual_width};
use crate::dialect::Tweak;
use crate::engine::Plan;
use crate::engine::plan::Header;
use crate::scan::syntax::{Escaping, Quoting, Syntax, Terminator};
use crate::source::{Access, BYTE_ORDER_MARK, Codec, Compression, Decoding, Encoding, Entry, Source};
use crate::value::Kind;
use crate::{Dialect, Warning};

const SAMPLE_BYTES: usize = 256 << 10;
pub const ANY_COMPRESSION: Compression = Compression::Detected {
    by_content: true,
    endings: &[
        (".br", Codec::Brotli),
        (".lz4", Codec::Lz4),
        (".deflate", Codec::Zlib),
        (".raw_deflate", Codec::RawDeflate),
    ],
};
/// Of text that is not UTF-8.
pub const LIKELY_ENCODINGS: [&str; 2] = ["WINDOWS1252", "ISO88591"];
/// In order of preference.
const DELIMITERS: [&[u8]; 9] = [b",", b"\t", b";", b"|", b"||", b"\x01", b"\x1f", b"~", b"^"];

pub struct Sniffer<'a> {
    pub dialect: Dialect,
    /// The options that the format is to differ from.
    pub plan: &'a Plan,
    /// What the user has settled.
    pub given: &'a [Tweak],
    /// If not, the plan's columns are only a stand-in.
    pub has_table: bool,
}

#[derive(Default)]
pub struct Sniffed {
    /// The format, as changes to the plan's.
    pub tweaks: Vec<Tweak>,
    pub warning: Option<Warning>,
    /// In delimited text: the usual number of fields, and the header's.
    pub width: usize,
    pub names: Vec<Vec<u8>>,
    /// Quotes are inferred even where no field has any yet.
    pub has_quoted: bool,
}

impl Sniffer<'_> {
    /// Opens a file as its format needs.
    pub fn open(&self, entry: &Entry, access: &Access) -> io::Result<(Source, Sniffed)> {
        self.sniff(
            Source::open(entry, Decoding { compression: ANY_COMPRESSION, ..self.plan.decoding }, access)?,
            true,
        )
    }

    /// `is_whole` is false for a source that holds only the start of a file.
    pub fn sniff(&self, mut source: Source, is_whole: bool) -> io::Result<(Source, Sniffed)> {
        let detects =
            matches!(self.plan.decoding.compression, Compression::Detected { by_content: true, .. });
        let is_foreseen = |codec: &Codec| detects && !matches!(codec, Codec::Brotli | Codec::Lz4);
        let mut decoding: Vec<_> =
            source.codec().filter(|codec| !is_foreseen(codec)).map(Tweak::Compression).into_iter().collect();
        let utf16 = Tweak::Encoding("UTF16".into());
        if is_utf16(&source.sample(2)?)
            && self.plan.decoding.encoding.is_none()
            && self.dialect.spell(&utf16).is_some()
        {
            source = source.transcoded(Encoding::Utf16 { otherwise: None });
            decoding.push(utf16);
        }
        let sample = source.sample(SAMPLE_BYTES)?;
        let is_whole = is_whole && sample.len() < SAMPLE_BYTES;
        let (sample, table) = (sample.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&sample), Table::of(self.plan));
        let is_delimited = self
            .given
            .iter()
            .any(|tweak| matches!(tweak, Tweak::Delimiter(_) | Tweak::Quote(_) | Tweak::SkipHeader(_)));
        let only = |tweak| Sniffed { tweaks: vec![tweak], ..Sniffed::default() };
        let mut sniffed =
            if sample.starts_with(b"PAR1") && sample.get(4).is_some_and(|byte| byte.is_ascii_control()) {
                only(Tweak::Parquet {
                    are_whole: matches!(table.0[..], [only] if matches!(only.rule.kind, Kind::Document(_))),
                    has_binary: table.0.iter().any(|column| matches!(column.rule.kind, Kind::Binary(_))),
                    has_documents: table.0.iter().any(|column| matches!(column.rule.kind, Kind::Document(_))),
                })
            } else if let Some(rows) = json_rows(sample, &table.0).filter(|_| !is_delimited) {
                only(Tweak::Json(rows))
            } else {
                self.delimited(sample, is_whole, &table)
            };
        sniffed.tweaks.splice(..0, decoding);
        Ok((source, sniffed))
    }

    fn is_given(&self, like: Tweak) -> bool {
        self.given.iter().any(|tweak| tweak.replaces(&like))
    }

    /// The syntaxes that are worth a reading, the likeliest first.
    fn candidates(&self, sample: &[u8], usual: &Syntax) -> Vec<Syntax> {
        let occurs = |bytes: &[u8]| memchr::memmem::find(sample, bytes).is_some();
        let mut delimiters = vec![&usual.delimiter[..]];
        if !self.is_given(Tweak::Delimiter(String::new())) {
            delimiters.splice(..0, DELIMITERS);
            delimiters.retain(|&delimiter| delimiter == b"," || !delimiter.is_empty() && occurs(delimiter));
        }
        let quotes =
            if self.is_given(Tweak::Quote(None)) { vec![usual.quote] } else { vec![Some(b'"'), Some(b'\'')] };
        let (usual_escapes, backslashes) =
            ((usual.bare_escape, usual.quoted_escape), (Some(b'\\'), Some(b'\\')));
        // No value may change, so a backslash is data unless the rows say otherwise.
        let has_backslash = memchr::memchr_iter(b'\\', sample).any(|at| sample.get(at + 1) != Some(&b'N'));
        let escapes: &[_] = match (self.has_table, has_backslash) {
            (true, true) => &[(None, None), usual_escapes, backslashes],
            (true, false) => &[usual_escapes],
            (false, true) => &[(None, None), backslashes],
            (false, false) => &[(None, None)],
        };
        let mut candidates = Vec::new();
        for &(bare_escape, quoted_escape) in escapes {
            for &delimiter in &delimiters {
                // Redshift has backslashes in quotes only with quotes of another kind.
                let quoting = if quoted_escape.is_some() && usual.escaping == Escaping::AnyByte {
                    Quoting::Outer
                } else {
                    usual.quoting
                };
                let count =
                    |after: &[u8]| memchr::memmem::find_iter(sample, &[delimiter, after].concat()).count();
                let (spaced, quoted) = (count(b" "), count(b"\""));
                // Only Snowflake can drop a space that follows every delimiter that no quote does.
                let is_spaced = self.dialect == Dialect::Snowflake
                    && spaced > quoted.max(1)
                    && count(b"") == spaced + quoted;
                candidates.extend(quotes.iter().map(|&quote| Syntax {
                    trim: usual.trim || is_spaced,
                    delimiter: delimiter.into(),
                    quote,
                    quoting,
                    bare_escape,
                    quoted_escape,
                    ..usual.clone()
                }));
            }
        }
        candidates
    }

    /// Higher is better: rows that load, then rows of the right width, then rows that at least
    /// agree with each other, so that a feed with a column too many still gets its own delimiter.
    fn score(&self, table: &Table, syntax: &Syntax, rows: &[Row]) -> [usize; 5] {
        let whole = || rows.iter().filter(|row| !row.is_broken);
        let (width, agreeing) = Some(usual_width(rows)).filter(|&(width, _)| width > 1).unwrap_or_default();
        let quoted = whole().flat_map(|row| &row.fields).filter(|(_, quoted)| *quoted).count();
        if self.has_table {
            let of_width = whole().filter(|row| row.count == table.0.len()).count();
            return [
                whole().filter(|row| table.loads(row)).count(),
                of_width,
                agreeing.saturating_sub(1),
                quoted,
                0,
            ];
        }
        // Commas also stand in numbers and in prose, and half of `||` leaves every other field empty.
        let is_usual = 2 * agreeing
            >= rows
                .iter()
                .filter(|row| !row.is_blank)
                .count()
                .saturating_sub(rows.iter().take_while(|row| row.count < 2).count());
        [
            usize::from(is_usual) * agreeing,
            usize::from(is_usual) * syntax.delimiter.len(),
            quoted,
            usize::from(is_usual && syntax.delimiter != b","),
            usize::from(is_usual) * width,
        ]
    }

    fn delimited(&self, sample: &[u8], is_whole: bool, table: &Table) -> Sniffed {
        let count = |byte| memchr::memchr_iter(byte, sample).count();
        let ends_in_cr = count(b'\r') > 2 * count(b'\n');
        let terminator = if ends_in_cr { Terminator::Bytes(b"\r".into()) } else { Terminator::LineEnd };
        let usual = Syntax {
            terminator,
            widths: Vec::new(),
            ..self.plan.syntax().cloned().unwrap_or(Syntax::delimited(b","))
        };
        let readings = self
            .candidates(sample, &usual)
            .into_iter()
            .map(|syntax| (read_rows(&syntax, sample, is_whole), syntax));
        // Apostrophes that enclose nothing would only turn the file's real quotes into data.
        let readings = readings.filter(|(rows, syntax)| {
            syntax.quote != Some(b'\'') || syntax.quote == usual.quote || rows.iter().any(Row::has_quoted)
        });
        let (rows, syntax) = readings
            .min_by_key(|(rows, syntax)| Reverse(self.score(table, syntax, rows)))
            .unwrap_or((Vec::new(), usual.clone()));

        let found = match (self.plan.header, self.is_given(Tweak::SkipHeader(0))) {
            (_, false) if self.has_table => {
                table.find_header(&rows).map(|row| (row, table.is_named_by(&rows[row])))
            }
            (_, false) => find_labels(&rows),
            (Header::Skip(lines) | Header::SkipRecords(lines), _) if !self.has_table => {
                rows.iter().rposition(|row| row.lines <= lines && lines > 0).map(|row| (row, true))
            }
            _ => None,
        };
        let header = found.map(|(row, _)| row);
        let width = if self.has_table { table.0.len() } else { usual_width(&rows[header.unwrap_or(0)..]).0 };
        let warning = found.filter(|(_, is_sure)| !is_sure).map(|(row, _)| {
            let doubt = if self.has_table { "they are not the table's column names" } else { "so do the rows" };
            let text = format!(
                "Line {} is skipped as a header: it holds only words, although {doubt}. If it is a row, add --skip-header {row}.",
                row + 1
            );
            Warning { first_line: Some(row as u64 + 1), ..Warning::new("header_assumed", 1, text) }
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let has_quoted = rows.iter().any(Row::has_quoted);
        // Where a quote inside a field would be an error, a file that has only such quotes declares none.
        let has_only_bare_quotes = syntax.quote.is_some_and(|quote| sample.contains(&quote)) && !has_quoted;
        let quote = syntax.quote.filter(|_| !has_only_bare_quotes || self.dialect != Dialect::Redshift);
        let escape = match (syntax.bare_escape, syntax.quoted_escape) {
            escapes if escapes == (usual.bare_escape, usual.quoted_escape) => None,
            (None, _) => Some(Tweak::NoEscape),
            _ => Some(Tweak::Escape { in_quotes: quote.is_some() }),
        };
        let quote = quote.filter(|_| syntax.quoting != Quoting::Outer || usual.quoting == Quoting::Outer);
        let tweaks = [
            (syntax.delimiter != b"," || usual.delimiter != b"," && quote.is_none())
                .then(|| Tweak::Delimiter(text(&syntax.delimiter))),
            ends_in_cr.then_some(Tweak::EndsInCr),
            header.and_then(|row| match skipping(self.plan, &rows[..=row]) {
                // Only lines that end in a line feed can be skipped.
                _ if ends_in_cr && matches!(self.plan.header, Header::Skip(_) | Header::Names { .. }) => {
                    (row == 0 && (!self.has_table || table.is_exactly(&rows[0])))
                        .then_some(Tweak::MatchHeader)
                }
                lines => Some(Tweak::SkipHeader(lines)),
            }),
            quote.map(|quote| Tweak::Quote(Some(text(&[quote])))),
            escape,
            (syntax.trim && !usual.trim && width > 1).then_some(Tweak::Trim),
            (width > 1 && rows[header.unwrap_or(0)..].iter().any(|row| row.is_blank))
                .then_some(Tweak::SkipBlankLines),
        ];
        let names = header.map_or_default(|row| rows[row].values().map(Vec::from).collect());
        Sniffed { tweaks: tweaks.into_iter().flatten().collect(), warning, width, names, has_quoted }
    }
}

/// The number that has these first rows of a file skipped.
pub fn skipping(plan: &Plan, rows: &[Row]) -> u64 {
    match plan.header {
        Header::SkipRecords(_) => rows.iter().filter(|row| !row.is_blank).count() as u64,
        _ => rows.last().map_or(0, |row| row.lines.max(1)),
    }
}

pub fn is_utf16(start: &[u8]) -> bool {
    matches!(start, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..])
}
