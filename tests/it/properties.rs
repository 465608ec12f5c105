//! Seeded property tests. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make them longer or different.

use arbitrary::Unstructured;
use loadgate::{Input, Load, Simd, Status};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::scenario::Scenario;
use crate::scenario::cluster::ClusterComparison;
use crate::scenario::delimited::near_misses;
use crate::scenario::differential::{Comparison, Execution, Options};
use crate::support::{QUOTED, check, check_load, load};

pub fn config() -> ProptestConfig {
    let config =
        ProptestConfig { failure_persistence: None, max_shrink_iters: 2000, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        ProptestConfig { rng_seed: RngSeed::Fixed(1), ..config }
    } else {
        config
    }
}

fn scenarios(make: fn(&mut Unstructured) -> arbitrary::Result<Scenario>) -> impl Strategy<Value = Scenario> {
    vec(any::<u8>(), 100..2500)
        .prop_filter_map("too short", move |bytes| make(&mut Unstructured::new(&bytes)).ok())
}

/// Advice is a function of the evidence that a run collects, so one case in eight is enough to compare that.
fn options() -> impl Strategy<Value = Options> {
    (any::<bool>(), prop::bool::weighted(0.125)).prop_map(|(error_columns, advice)| Options {
        error_columns,
        advice,
        ..Options::default()
    })
}

/// One serial execution for each SIMD level of this processor.
fn list_simd_executions() -> Vec<Execution> {
    Simd::available()[1..].iter().map(|&(_, simd)| Execution::serial(simd)).collect()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn simd_equals_the_exact_reader(scenario in scenarios(Scenario::new), options in options()) {
        Comparison::new(&scenario, options).assert_checks_agree(&list_simd_executions());
    }

    #[test]
    fn screens_pass_nothing_that_a_converter_refuses(scenario in scenarios(near_misses), options in options()) {
        Comparison::new(&scenario, options).assert_checks_agree(&list_simd_executions());
    }

    #[test]
    fn any_chunk_size_and_thread_count_equals_serial(
        scenario in scenarios(Scenario::new),
        options in options(),
        chunk_bytes in prop_oneof![5..40_usize, 40..3000_usize],
        threads in 1..5_usize,
        row_limit in prop::option::of(1..300_u64),
        fail_fast: bool,
    ) {
        let comparison = Comparison::new(&scenario, Options { row_limit, fail_fast, ..options });
        comparison.assert_checks_agree(&[Execution { simd: Simd::default(), chunk_bytes, threads }]);
    }

    #[test]
    fn a_cluster_equals_one_machine(
        scenario in scenarios(Scenario::new),
        options in options(),
        task_bytes in prop_oneof![20..400_usize, 400..20_000_usize],
        chunk_bytes in prop_oneof![Just(1 << 20), 20..3000_usize],
        row_limit in prop::option::weighted(0.2, 1..300_u64),
        fail_fast in prop::bool::weighted(0.2),
    ) {
        let comparison = Comparison::new(&scenario, Options { row_limit, fail_fast, ..options });
        let execution = Execution { simd: Simd::default(), chunk_bytes, threads: 1 };
        let cluster = ClusterComparison::new(&comparison, task_bytes, 24, execution);
        cluster.assert_checks_agree();
        cluster.assert_conversions_agree();
    }

    #[test]
    fn convert_and_split_equal_scalar_at_every_simd_level_and_chunk_size(
        scenario in prop_oneof![2 => scenarios(Scenario::new), 1 => scenarios(near_misses)],
        options in options(),
        chunk_bytes in 20..3000_usize,
        threads in 1..4_usize,
    ) {
        let chunked = Execution { simd: Simd::default(), chunk_bytes, threads };
        let mut executions = list_simd_executions();
        executions.push(chunked);
        let comparison = Comparison::new(&scenario, options);
        comparison.assert_conversions_agree(&executions);
        comparison.assert_splits_agree(&[Execution::serial(Simd::default()), chunked]);
    }

    #[test]
    fn the_outputs_of_convert_and_split_pass_check(
        scenario in prop_oneof![scenarios(Scenario::new), scenarios(near_misses)],
    ) {
        Comparison::new(&scenario, Options::default()).assert_outputs_load();
    }

    /// Each line is made as one of the three, so their places are known without reading the file.
    #[test]
    fn good_and_bad_and_skipped_are_the_input(
        kinds in vec(0..6_usize, 0..400),
        chunk_bytes in 5..2000_usize,
        threads in 1..4_usize,
    ) {
        let forms = ["N,\"a\nb\"\n", "N,c\r\n", "N,\n", "xN,\"\n\"\n", "N,a,b\r\n", "\n"];
        let of = |wanted: std::ops::Range<usize>| {
            let lines = kinds.iter().enumerate().filter(|(_, kind)| wanted.contains(kind));
            lines.fold("h\n".to_owned(), |text, (n, &kind)| text + &forms[kind].replace('N', &n.to_string()))
        };
        let load = load("a INT, b TEXT", &format!("{QUOTED} SKIP_HEADER = 1 SKIP_BLANK_LINES = TRUE"));
        let check = load.check([Input::bytes("feed", of(0..6).into_bytes())]);
        let written = crate::split::split(check.chunk_bytes(chunk_bytes).threads(threads));
        prop_assert_eq!(written, [of(0..3), of(3..5)].map(String::into_bytes));
    }

    #[test]
    fn a_file_fails_exactly_when_its_errors_reach_the_limit(bad in vec(prop::bool::weighted(0.1), 40..120)) {
        let rows = bad.iter().map(|&bad| if bad { "x,\"a\nb\"\n" } else { "1,\"a\nb\"\n" });
        let data: String = rows.chain(["1,c\n", "x,c\n"]).collect();
        let errors = data.matches('x').count();
        for (limit, status) in [(errors - 1, Status::LoadFailed), (errors, Status::LoadFailed), (errors + 1, Status::PartiallyLoaded)] {
            let load = load("a INT, b TEXT", &format!("{QUOTED} ON_ERROR = SKIP_FILE_{limit}"));
            prop_assert_eq!(check_load(&load, &[data.as_bytes()]).report.files[0].status, status);
        }
    }

    /// The `csv` crate writes the file, so the fields are known without reading it.
    #[test]
    fn fields_are_those_that_another_library_wrote(rows in vec(["[a\",\n\r é]{0,6}", "[a\",\n\r é]{0,6}"], 1..80)) {
        let mut writer = csv::Writer::from_writer(Vec::new());
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let checked = check("a VARCHAR(4), b VARCHAR(4)", QUOTED, writer.into_inner().unwrap());
        let too_long = (1..).zip(&rows).filter_map(|(n, row)| Some((n, row.iter().find(|value| value.chars().count() > 4)?.clone())));
        let found = checked.rejects.iter().map(|reject| (reject.row_number.unwrap(), reject.value.clone().unwrap()));
        prop_assert_eq!(found.collect::<Vec<_>>(), too_long.collect::<Vec<_>>());
        prop_assert_eq!(checked.counts().0, rows.len() as u64);
    }

    #[test]
    fn damaged_sql_is_an_error_and_never_a_panic(cuts in vec((any::<prop::sample::Index>(), 0..12_usize, "[(),;'\"=@.a1 ]{0,2}"), 1..4)) {
        let mut sql = crate::sql::REAL_WORLD.to_owned();
        for (at, len, insert) in cuts {
            let at = at.index(sql.len());
            sql.replace_range(at..sql.len().min(at + len), &insert);
        }
        if let Err(error) = Load::from_sql(sql) {
            prop_assert!(!error.to_string().contains("hunter2"), "{error}");
        }
    }
}
