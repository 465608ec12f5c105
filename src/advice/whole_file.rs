//! One cause for a whole file: it is not of the format that the statement gives it.

use super::format::{ANY_COMPRESSION, Sniffer, is_utf16};
use super::trial::{Lab, Outcome};
use super::words::{Tip, counted, listed};
use crate::dialect::{Tweak, quote_literal};
use crate::engine::evidence::{HEAD_BYTES, Head};
use crate::engine::fault::{FaultKind, FileFault};
use crate::engine::plan::Header;
use crate::source::{Access, Compression, Decoding, Entry, Origin, Source, Undecodable};
use crate::value::ValueError;

pub fn diagnose(lab: &Lab, head: &Head) -> Option<Tip> {
    if head.text.starts_with(b"PK\x03\x04") {
        return Some(Tip::new(
            "The file is a zip archive or an Excel workbook.",
            "Unpack it, or save it as CSV.",
        ));
    }
    let before = lab.as_it_is(head);
    if before.good > before.rejected || lab.plan().parquet.is_some() {
        return None;
    }
    if is_utf16(&head.text) && lab.load.dialect.spell(&Tweak::Encoding("UTF16".into())).is_none() {
        return Some(Tip::new(
            "The file is in UTF-16.",
            "This warehouse reads only UTF-8. Have the file converted.",
        ));
    }
    let entry = Entry::named(lab.file(head.file), Origin::Memory(head.text.clone().into()), None);
    // What is still compressed shows by its bytes, since the name may be that of the outer layer.
    let is_decoded = lab.plan().decoding.compression.codec(lab.file(head.file), b"").is_some();
    let compression = if is_decoded { Compression::BY_CONTENT } else { ANY_COMPRESSION };
    let source = Source::open(&entry, Decoding { compression, encoding: None }, &Access::default()).ok()?;
    reformat(lab, head, source, Vec::new(), &before)
}

/// For a file that fails before it gives a row.
pub fn diagnose_failure(lab: &Lab, file: usize, fault: &FileFault) -> Option<Tip> {
    match fault {
        FileFault::Undecodable(Undecodable::Damaged(_)) => {}
        FileFault::Undecodable(Undecodable::Mismatch(_)) => {
            return Some(Tip::new(
                "The file's columns are not the table's.",
                "Make the two agree, or list the columns that the file has.",
            ));
        }
        FileFault::HeaderWidth { in_file, in_table } => {
            return Some(Tip::new(
                format!("The header has {in_file} names, and the table has {in_table} columns to fill."),
                lab.option(&[Tweak::AllowMore]).unwrap_or_default(),
            ));
        }
        FileFault::EmptyHeaderName | FileFault::RepeatedHeaderName(_) | FileFault::UnreadableHeader => {
            return Some(Tip::new(
                "The first line does not give each field a name of its own.",
                "Mend it, or skip it and load by position.",
            ));
        }
        _ => return None,
    }
    let misnamed = || {
        let entry = lab.entries.get(file).filter(|entry| entry.size.is_some())?;
        let compression = Compression::BY_CONTENT;
        let mut source =
            Source::open(entry, Decoding { compression, encoding: None }, &Access::default()).ok()?;
        let stated = lab.plan().decoding.compression.codec(lab.file(file), &[]);
        let is_other = stated.is_some() && source.codec() != stated
            || lab.plan().parquet.is_some() && !source.sample(4).ok()?.starts_with(b"PAR1");
        let tweak = source.codec().map_or(Tweak::NoCompression, Tweak::Compression);
        let head = Head { file, is_whole: entry.size < Some(HEAD_BYTES as u64), ..Head::default() };
        is_other.then(|| reformat(lab, &head, source, vec![tweak], &Outcome::default()))?
    };
    misnamed().or(Some(Tip::new("The file is cut short or damaged.", "Have it sent again.")))
}

/// Infers the format, and keeps as little of that as makes the difference.
fn reformat(lab: &Lab, head: &Head, source: Source, mut tweaks: Vec<Tweak>, before: &Outcome) -> Option<Tip> {
    let (plan, dialect) = (lab.plan(), lab.load.dialect);
    let sniffer = Sniffer { dialect, plan, given: &[], has_table: true };
    let (mut source, sniffed) = sniffer.sniff(source, head.is_whole).ok()?;
    let is_decoding =
        |tweak: &Tweak| matches!(tweak, Tweak::Compression(_) | Tweak::NoCompression | Tweak::Encoding(_));
    // What the inferred format leaves unsaid is the usual, which the statement's may not be.
    if sniffed.tweaks.iter().any(|tweak| matches!(tweak, Tweak::Json(_) | Tweak::Parquet { .. })) {
        tweaks.extend(
            matches!(plan.header, Header::Skip(1..) | Header::SkipRecords(1..))
                .then_some(Tweak::SkipHeader(0)),
        );
    } else {
        tweaks.extend(
            (plan.syntax().is_none_or(|syntax| !syntax.widths.is_empty())).then_some(Tweak::Delimited),
        );
        tweaks.push(Tweak::Delimiter(",".into()));
        tweaks.extend((!sniffed.tweaks.contains(&Tweak::EndsInCr)).then_some(Tweak::EndsInLf));
    }
    tweaks.retain(|usual| {
        dialect.spell(usual).is_some() && !sniffed.tweaks.iter().any(|tweak| tweak.replaces(usual))
    });
    let is_needless = |tweak: &Tweak| match tweak {
        Tweak::SkipHeader(_) => matches!(plan.header, Header::Names { .. }),
        Tweak::Quote(Some(quote)) => {
            !sniffed.has_quoted
                || plan.syntax().is_some_and(|syntax| syntax.quote.as_slice() == quote.as_bytes())
        }
        _ => false,
    };
    tweaks.extend(sniffed.tweaks.into_iter().filter(|tweak| !is_needless(tweak)));
    if tweaks.contains(&Tweak::MatchHeader) {
        tweaks.push(Tweak::SkipHeader(0));
    }

    let name = if lab.entries.len() > 1 { lab.file(head.file) } else { "The file" };
    let reason = |tweaks: &[Tweak]| format!("{name} {}.", listed(tweaks.iter().filter_map(describe), 9));
    let Some(varied) = lab.vary(&tweaks) else {
        tweaks.retain(|tweak| {
            is_decoding(tweak)
                || matches!(tweak, Tweak::EndsInCr | Tweak::Json(_) | Tweak::Parquet { .. })
                    && plan.syntax().is_some()
        });
        return (!tweaks.is_empty() && before.good == 0).then(|| {
            Tip::new(reason(&tweaks), "This statement cannot be made to read that. Have the file converted.")
        });
    };
    if varied.plan.parquet.is_some() {
        return Some(Tip::new(reason(&tweaks), lab.instruction(&tweaks, &varied)));
    }
    let text = source.sample(HEAD_BYTES).ok()?;
    let head = Head { is_whole: head.is_whole && text.len() < HEAD_BYTES, text, ..*head };
    let run = |tweaks: &[Tweak]| {
        let mut varied = lab.vary(tweaks)?;
        varied.plan.decoding.encoding = None;
        Some(lab.run_head(&head, &varied.plan))
    };
    let after = run(&tweaks)?;
    let is_read = |outcome: &Outcome| {
        let is_garbled = |kind: FaultKind| {
            kind.is_structural()
                || matches!(kind, FaultKind::Value(ValueError::InvalidUtf8 | ValueError::Nul))
        };
        2 * outcome.count(|key| key.0.is_none_or(is_garbled)) < outcome.good + outcome.rejected
    };
    if !(after.good > before.good.max(after.rejected)
        || before.good == 0 && !is_read(before) && is_read(&after))
    {
        return None;
    }
    for at in (0..tweaks.len()).rev() {
        let tweak = tweaks.remove(at);
        if is_decoding(&tweak) || run(&tweaks).as_ref() != Some(&after) {
            tweaks.insert(at, tweak);
        }
    }
    // These alone are better said of the rows that they concern.
    let is_of_rows = |tweak: &Tweak| {
        matches!(tweak, Tweak::Escape { .. } | Tweak::NoEscape | Tweak::SkipBlankLines | Tweak::SkipHeader(_))
    };
    if tweaks.iter().all(is_of_rows) {
        return None;
    }
    let instruction = lab.instruction(&tweaks, &lab.vary(&tweaks)?);
    let result = format!(
        "Tried on the start of the file, it loads {} of {}, where {} loaded.",
        after.good,
        counted(after.good + after.rejected, "row"),
        before.good
    );
    let others = if lab.entries.len() > 1 { " If the other files differ, load this one apart." } else { "" };
    Some(Tip::new(reason(&tweaks), format!("{instruction} {result}{others}")))
}

/// What a file is like that needs this.
pub fn describe(tweak: &Tweak) -> Option<String> {
    Some(match tweak {
        Tweak::Compression(codec) => format!("is compressed with {codec}"),
        Tweak::NoCompression => "is not compressed".into(),
        Tweak::Encoding(_) => "is in UTF-16".into(),
        Tweak::Parquet { .. } => "is Parquet".into(),
        Tweak::Json(rows) if rows.in_outer_array => "is one JSON array of rows".into(),
        Tweak::Json(_) => "is JSON, with a document for each row".into(),
        Tweak::Delimited => "is delimited text".into(),
        Tweak::Delimiter(text) if text == "\t" => "has tabs between its fields".into(),
        Tweak::Delimiter(text) => format!("has {} between its fields", quote_literal(text)),
        Tweak::Quote(_) => "has fields in quotes".into(),
        Tweak::Trim => "has a space after each delimiter".into(),
        Tweak::Escape { .. } => "escapes with a backslash".into(),
        Tweak::NoEscape => "has backslashes that are data".into(),
        Tweak::EndsInCr => "ends its lines in CR alone".into(),
        Tweak::EndsInLf => "ends its lines in a line feed".into(),
        Tweak::SkipHeader(1) | Tweak::MatchHeader => "has a header".into(),
        Tweak::SkipHeader(lines @ 2..) => format!("has {lines} lines above its data"),
        Tweak::SkipBlankLines => "has blank lines".into(),
        _ => return None,
    })
}
