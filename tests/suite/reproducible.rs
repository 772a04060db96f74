//! A seed fixes every bit of the draws, whatever the threads, the vector instructions or the other chains.

use crate::common::{Scratch, finish};
use gibbous::math::level;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::Poisson;

const METHODS: [&str; 2] = ["auto", "gibbs"];
const DRAWS: usize = 40;

/// Rows of `count,exposure,times` from three overlapping components, so that every allocation is in doubt.
fn simulate(frequencies: impl Iterator<Item = u32>) -> String {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let rows = frequencies.map(|times| {
        let exposure = rng.random_range(0.5..2.0);
        let rate = [2.0, 6.0, 15.0][rng.random_range(0..3)];
        let count: f64 = rng.sample(Poisson::new(rate * exposure).unwrap());
        format!("{count},{exposure},{times}\n")
    });
    std::iter::once("count,exposure,times\n".to_owned()).chain(rows).collect()
}

/// Enough blocks of distinct rows for threads to share them, then rows repeated a few times and many times.
fn many_blocks() -> String {
    simulate(std::iter::repeat_n(1, 50_003).chain(2..300))
}

/// Fits `rows.csv` into the folder `out`.
fn fit(scratch: &Scratch, method: &str, chains: usize, threads: usize, simd: &str, out: &str) {
    let arguments = format!(
        "fit rows.csv --value count --exposure exposure --frequency times -k 3 --draws {DRAWS} \
         --allow-unconverged --method {method} --chains {chains} --threads {threads} --out {out}"
    );
    finish(scratch.command(&arguments).env("GIBBOUS_SIMD", simd), 0);
}

fn assert_reproducible(rows: &str) {
    let levels = level::available();
    let fastest = levels[0].0;
    for method in METHODS {
        let scratch = Scratch::new();
        scratch.write("rows.csv", rows);
        fit(&scratch, method, 2, 1, fastest, "first");
        let expected = scratch.read("first/draws.parquet");

        let slower_levels = levels[1..].iter().map(|&(simd, _)| (2, simd));
        for (threads, simd) in [(2, fastest), (7, fastest)].into_iter().chain(slower_levels) {
            let out = format!("{simd}-{threads}");
            fit(&scratch, method, 2, threads, simd, &out);
            let same = scratch.read(&format!("{out}/draws.parquet")) == expected;
            assert!(same, "method {method} gives other draws with {simd} on {threads} threads");
        }

        fit(&scratch, method, 3, 2, fastest, "more");
        let more = scratch.parquet("more/draws.parquet");
        assert_eq!(more.len(), 3 * DRAWS);
        let same = more[..2 * DRAWS] == scratch.parquet("first/draws.parquet");
        assert!(same, "with method {method}, a third chain changes the first two");
        assert_ne!(more[0]["rate[1]"], more[2 * DRAWS]["rate[1]"], "the third chain copies the first");
    }
}

#[test]
fn many_blocks_of_rows_give_the_same_draws() {
    assert_reproducible(&many_blocks());
}

#[test]
fn a_few_collapsed_rows_give_the_same_draws() {
    assert_reproducible(&simulate([1, 2, 3, 7, 20, 45, 60, 150, 400, 1000, 2500].into_iter()));
}
