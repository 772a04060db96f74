//! libFuzzer's entry to every target. `scripts/fuzz` builds it, and names the target in `FUZZ_TARGET`.

#![no_main]
#![allow(missing_docs, reason = "the macro's public functions have none")]

use std::sync::LazyLock;

use gibbous::{data, diagnose, model, store_fuzz};

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    // With one thread, an input always takes the same path.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    match std::env::var("FUZZ_TARGET").unwrap_or_default().as_str() {
        "expression" => model::fuzz::expression,
        "algebra" => model::fuzz::algebra,
        "support" => model::fuzz::support,
        "draws" => diagnose::fuzz::draws,
        "coda" => diagnose::fuzz::coda,
        "checkpoint" => store_fuzz::checkpoint,
        "table" => data::fuzz::table,
        "cells" => data::fuzz::cells,
        other => panic!("there is no target {other:?}"),
    }
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
