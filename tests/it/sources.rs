//! Compressed, piped and transcoded input.

use std::io::{Read, Write};

use flate2::Compression;
use loadgate::{Dialect, Load, Status};

use crate::support::{check, check_load, folder, load, loadgate, run};

pub fn compress(codec: &str, text: &[u8]) -> Vec<u8> {
    let mut reader: Box<dyn Read> = match codec {
        "GZIP" => Box::new(flate2::read::GzEncoder::new(text, Compression::fast())),
        "DEFLATE" => Box::new(flate2::read::ZlibEncoder::new(text, Compression::default())),
        "RAW_DEFLATE" => Box::new(flate2::read::DeflateEncoder::new(text, Compression::fast())),
        "BZ2" => Box::new(bzip2::read::BzEncoder::new(text, bzip2::Compression::fast())),
        "ZSTD" => Box::new(zstd::stream::read::Encoder::new(text, 1).unwrap()),
        "BROTLI" => Box::new(brotli::CompressorReader::new(text, 4096, 1, 20)),
        _ => {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(text).unwrap();
            return encoder.finish().unwrap();
        }
    };
    let mut packed = Vec::new();
    reader.read_to_end(&mut packed).unwrap();
    packed
}

fn loading(codec: &str) -> Load {
    if codec != "LZ4" {
        return load("a INT", &format!("COMPRESSION = {codec}"));
    }
    Load::builder()
        .dialect(Dialect::MatrixOne)
        .sql("CREATE TABLE t (a INT)")
        .with("'compression'='lz4'")
        .on_error("continue")
        .build()
        .unwrap()
}

fn rows() -> Vec<u8> {
    (0..2000)
        .map(|n| if n == 700 { "x\n".into() } else { format!("{}\n", n * 7919) })
        .collect::<String>()
        .into()
}

const CODECS: [&str; 7] = ["GZIP", "BZ2", "ZSTD", "LZ4", "DEFLATE", "RAW_DEFLATE", "BROTLI"];

#[test]
fn every_codec_gives_the_plain_file_s_rows() {
    for codec in CODECS {
        assert_eq!(
            check_load(&loading(codec), &[&compress(codec, &rows())]).rejected_lines(),
            [701],
            "{codec}"
        );
    }
    for codec in ["GZIP", "BZ2", "ZSTD", "DEFLATE"] {
        assert_eq!(
            check("a INT", "", compress(codec, &rows())).counts(),
            (2000, 1999, 1),
            "{codec} under AUTO"
        );
    }
}

#[test]
fn every_member_is_read() {
    for codec in &CODECS[..4] {
        let members = [compress(codec, b"1\n2"), compress(codec, b""), compress(codec, b"3\n4\n")].concat();
        assert_eq!(check_load(&loading(codec), &[&members]).counts(), (3, 3, 0), "{codec}");
    }
}

#[test]
fn a_damaged_archive_fails_whole_even_under_continue() {
    for codec in CODECS {
        let packed = compress(codec, &rows());
        let mut damaged = vec![[&packed, &b"trailing bytes"[..]].concat(), b"1\n2\n3\n4\n5\n".into()];
        damaged.extend(
            [0, 1, packed.len() / 2, packed.len() - 4, packed.len() - 1].map(|len| packed[..len].to_vec()),
        );
        for file in damaged {
            let report = check_load(&loading(codec), &[&file]).report;
            assert_eq!(
                (report.files[0].status, report.totals.rows_loaded),
                (Status::LoadFailed, 0),
                "{codec}: {} of {}",
                file.len(),
                packed.len()
            );
        }
    }
}

#[test]
fn redshift_decompresses_only_when_told_to() {
    let check = |sql: &str| {
        let load = Load::builder()
            .dialect(Dialect::Redshift)
            .sql(format!("CREATE TABLE t (a INT); {sql}"))
            .build()
            .unwrap();
        check_load(&load, &[&compress("GZIP", b"1\n2\n")]).report
    };
    assert_eq!(check("COPY t FROM 's3://b/'").totals.rows_loaded, 0);
    assert_eq!(check("COPY t FROM 's3://b/' GZIP").totals.rows_loaded, 2);
    assert_eq!(check("").format, "CSV GZIP");
}

#[test]
fn standard_input_may_be_compressed() {
    let files = folder(&[("t.sql", "CREATE TABLE t (a INT)")]);
    let (status, report, _) =
        run(loadgate(&files, "check - -s t.sql --on-error continue").write_stdin(compress("ZSTD", &rows())));
    assert!(status == 3 && report.contains("1 of 2,000 rows"), "{report}");
}

#[test]
fn encodings() {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for (encoding, data, value) in [
        ("ISO-8859-1", b"1\n\x80\xE9\n".to_vec(), "\u{80}é"),
        ("windows1252", b"1\n\x80\xE9\n".to_vec(), "€é"),
        ("SHIFTJIS", b"1\n\x95\x5C\n".to_vec(), "表"),
        ("UTF16", utf16("\u{FEFF}1\n🙂\n", u16::to_le_bytes), "🙂"),
        ("UTF16BE", utf16("1\n🙂\n", u16::to_be_bytes), "🙂"),
    ] {
        let checked = check("a INT", &format!("ENCODING = '{encoding}'"), data);
        assert_eq!(checked.only_reject().value.as_deref(), Some(value), "{encoding}");
    }
    assert_eq!(check("a TEXT", "ENCODING = UTF16LE", b"a\0\n\0\x00\xD8\n\0b").rejected_lines(), [2, 3]);
    assert_eq!(
        check("a TEXT", "ENCODING = UTF16LE", b"\xFE\xFF\0a").report.files[0].status,
        Status::LoadFailed
    );
    let inferred = check_load(
        &Load::from_sql("CREATE TABLE t (a INT, b INT)").unwrap(),
        &[&utf16("\u{FEFF}a\tb\r\n1\t2\r\n", u16::to_le_bytes)],
    );
    assert_eq!(inferred.counts(), (1, 1, 0));
    let lacking = Load::builder().sql("CREATE TABLE t (a INT)").encoding("UTF32").build().unwrap_err();
    assert!(lacking.to_string().contains("cannot rehearse ENCODING = 'UTF32'"), "{lacking}");
}

#[test]
fn iso_8859_9_is_not_windows_1254() {
    let convert = |encoding: &str| {
        let load = crate::support::load("a TEXT", &format!("ENCODING = {encoding}"));
        let input = loadgate::Input::bytes("feed", &b"\xD0\xDD\xDE\xF0\xFD\xFE\xE7\x80\n"[..]);
        crate::convert::text_of(load.check([input]), "rows.csv")
    };
    assert_eq!(convert("ISO88599"), "A\nĞİŞğışç\u{80}\n");
    assert_eq!(convert("WINDOWS1254"), "A\nĞİŞğışç€\n");
}

#[test]
fn zlib_is_detected_at_every_level_and_text_with_its_header_is_not() {
    use std::io::Write;
    let text: String = (0..100).map(|n| format!("{n}\n")).collect();
    for level in 0..=9 {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::new(level));
        encoder.write_all(text.as_bytes()).unwrap();
        assert_eq!(check("a INT", "", encoder.finish().unwrap()).counts(), (100, 100, 0), "level {level}");
    }
    for text in ["x^2\nb\n", "HKD\né\n", "x^\n\n"] {
        assert_eq!(check("a TEXT", "", text).counts(), (2, 2, 0), "{text}");
    }
}

#[test]
fn lz4_skippable_frames_are_skipped() {
    use std::io::Write;
    let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
    encoder.write_all(b"1\n2\n").unwrap();
    let frame = encoder.finish().unwrap();
    let skippable = b"\x50\x2A\x4D\x18\x04\0\0\0note";
    let sql = "CREATE EXTERNAL TABLE t (n INT) INFILE{'filepath'='x'}";
    let load = loadgate::Load::builder().dialect(loadgate::Dialect::MatrixOne).sql(sql).build().unwrap();
    let check =
        |parts: &[&[u8]]| load.check([loadgate::Input::bytes("f.lz4", parts.concat())]).run().unwrap().totals;
    assert_eq!(check(&[skippable, &frame, skippable, &frame, skippable]).rows_loaded, 4);
    assert_eq!(check(&[&frame, &skippable[..10]]).files_failed, 1);
}
