//! Character encodings by name.

use crate::source::Encoding;

/// A name in upper case and without punctuation, as the warehouses list them.
pub fn plain(name: &str) -> String {
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_uppercase();
    match name.strip_prefix("CP") {
        Some(page) => format!("WINDOWS{page}"),
        None if name == "LATIN1" => "ISO88591".into(),
        None => name,
    }
}

/// `Some(None)` is UTF-8. Each of the other labels has the same characters as the name, or more.
pub fn named(name: &str) -> Option<Option<Encoding>> {
    let name = plain(name);
    let label = match &*name {
        "UTF8" => return Some(None),
        "ISO88591" => return Some(Some(Encoding::Latin1)),
        "ISO88599" => return Some(Some(Encoding::Latin5)),
        "UTF16" => return Some(Some(Encoding::Utf16 { otherwise: Some(encoding_rs::UTF_16BE) })),
        "UTF16LE" | "UTF16BE" => name.replace("UTF", "utf-"),
        "BIG5" | "GB18030" => name,
        "EUCJP" | "EUCKR" => name.replace("EUC", "euc-"),
        "ISO2022JP" => "iso-2022-jp".into(),
        "KOI8R" => "koi8-r".into(),
        "SHIFTJIS" => "shift_jis".into(),
        _ if name.starts_with("ISO8859") => name,
        _ => format!("windows-{}", name.strip_prefix("WINDOWS")?),
    };
    encoding_rs::Encoding::for_label(label.as_bytes()).map(|encoding| Some(Encoding::Other(encoding)))
}
