//! No SQL makes the parser panic, and the location of an error is inside the text.

#![no_main]

use loadgate::Error;
use loadgate_fuzz::sql::build_load;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&selectors, sql)) = input.split_first_chunk() else { return };
    let Ok(sql) = str::from_utf8(sql) else { return };
    if let Some(Err(Error::Sql { place: Some(location), .. })) = build_load(selectors, sql) {
        let line_count = sql.split('\n').count();
        assert!((1..=line_count).contains(&location.line), "line {} of {line_count}", location.line);
    }
});
