//! Any load that the SQL parser accepts can be run, with the same result on the scalar and the SIMD path.

#![no_main]

use loadgate::{Input, Simd};
use loadgate_fuzz::scenario::observe;
use loadgate_fuzz::sql::build_load;

const DEFAULT_DATA: &str = "1,\"a\",2024-01-02\n\\N|x\n";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&selectors, text)) = input.split_first_chunk() else { return };
    let Ok(text) = str::from_utf8(text) else { return };
    // What follows a NUL is the file.
    let (sql, data) = text.split_once('\0').unwrap_or((text, DEFAULT_DATA));
    let Some(Ok(load)) = build_load(selectors, sql) else { return };
    // The SIMD path skips shorter files.
    let data = data.repeat(1 + 400 / (1 + data.len()));
    let create_check = || load.check([Input::bytes("feed", data.as_bytes())]).threads(1).max_advised(0);
    let expected = observe(create_check().simd(Simd::SCALAR));
    expected.assert_same(&observe(create_check().chunk_bytes(350)), "SIMD");
});
