//! What a bad row does, by name.

use crate::engine::plan::ErrorLimit;

/// In any case.
pub fn named(action: &str) -> Option<ErrorLimit> {
    let keyword = &*action.to_uppercase();
    let digits = |text: &str| text.parse::<u64>().ok().filter(|_| !text.starts_with('+'));
    match keyword {
        "ABORT_STATEMENT" => return Some(ErrorLimit::AbortStatement),
        "CONTINUE" => return Some(ErrorLimit::Continue),
        "SKIP_FILE" => return Some(ErrorLimit::PerFile(1)),
        _ => {}
    }
    let amount = keyword.strip_prefix("SKIP_FILE_")?;
    let Some(percent) = amount.strip_suffix('%') else { return digits(amount).map(ErrorLimit::PerFile) };
    let (whole, fraction) = percent.split_once('.').unwrap_or((percent, ""));
    let (parts, of) = (
        digits(&format!("{whole}{fraction}"))?,
        10_u64.checked_pow(2 + u32::try_from(fraction.len()).ok()?)?,
    );
    (parts <= of).then_some(ErrorLimit::ShareOfFile { parts, of })
}
