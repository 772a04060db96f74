//! The driver, tested with a toy kernel.

mod tempering;

use super::*;
use crate::Result;
use crate::diagnostics::Thresholds;
use crate::math::random::{self, Rng};
use crate::sampler::{Chain, Draws, Kernel, Parameter};

/// An autoregression around 0, or around 50 in the chains that `strays` picks. It starts far out and
/// makes its draws in batches of uneven size.
struct Toy {
    parameters: Vec<Parameter>,
    correlation: f64,
    strays: fn(u64) -> bool,
}

struct ToyChain<'a>(&'a Toy, f64);

fn toy(correlation: f64) -> Toy {
    Toy { parameters: vec![Parameter { name: "x".into(), fixed: false }], correlation, strays: |_| false }
}

impl Kernel for Toy {
    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn start(&self, _: &mut Rng) -> Result<Box<dyn Chain + '_>> {
        Ok(Box::new(ToyChain(self, 1e6)))
    }

    fn restore(&self, state: &[u8]) -> Result<Box<dyn Chain + '_>> {
        Ok(Box::new(ToyChain(self, postcard::from_bytes(state).unwrap())))
    }
}

impl Chain for ToyChain<'_> {
    fn tune(&mut self, rng: &mut Rng) -> Result<bool> {
        Ok(random::uniform(rng) < 0.3)
    }

    fn sample(&mut self, rng: &mut Rng, draws: &mut Draws) -> Result<()> {
        let centre = if (self.0.strays)(rng.get_stream()) { 50.0 } else { 0.0 };
        for _ in 0..=(random::uniform(rng) * 40.0) as usize {
            self.1 = self.0.correlation * self.1 + random::normal(rng);
            draws.columns[0].push(centre + self.1);
            draws.columns[1].push(-centre - self.1.abs());
        }
        Ok(())
    }

    fn save(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.1).unwrap()
    }
}

fn fixed(draws: u64) -> Plan {
    Plan { length: Length::Fixed(draws), ..Plan::new(1) }
}

fn run(kernel: &Toy, plan: &Plan, threads: usize) -> (Outcome, Vec<f64>) {
    let sink = MemorySink::default();
    let outcome = Driver::new(threads, 1 << 28).unwrap().run(kernel, plan, &sink).unwrap();
    (outcome, sink.column(0))
}

#[test]
fn threads_and_other_chains_change_nothing() {
    let (_, four) = run(&toy(0.5), &fixed(700), 1);
    assert_eq!(four, run(&toy(0.5), &fixed(700), 7).1);
    assert_eq!(four, run(&toy(0.5), &Plan { chains: 5, ..fixed(700) }, 2).1[..2800]);
    assert_ne!(four[..700], four[700..1400]);
}

#[test]
fn warmup_and_thinning_pick_from_one_sequence() {
    let one = |warmup, thin, draws| {
        run(&toy(0.5), &Plan { chains: 1, warmup: Some(warmup), thin, ..fixed(draws) }, 1).1
    };
    let all = one(0, 1, 50_000);
    for (warmup, thin) in [(0, 3), (1, 1), (17, 100), (512, 1), (2000, 7)] {
        let expected: Vec<f64> = all[warmup + thin - 1..].iter().step_by(thin).take(300).copied().collect();
        assert_eq!(one(warmup as u64, thin as u64, 300), expected);
    }
}

#[test]
fn an_extended_run_equals_a_fresh_one() {
    let (driver, sink) = (Driver::new(2, 1 << 28).unwrap(), MemorySink::default());
    for draws in (1..60).chain([999, 40_000]) {
        driver.run(&toy(0.5), &Plan { thin: 2, ..fixed(draws) }, &sink).unwrap();
    }
    assert_eq!(sink.column(0), run(&toy(0.5), &Plan { thin: 2, ..fixed(40_000) }, 1).1);
}

#[test]
fn a_stopped_run_keeps_its_draws_and_goes_on_to_the_same_end() {
    let (driver, sink) = (Driver::new(1, 1 << 28).unwrap(), MemorySink::default());
    let plan = |draws| Plan { chains: 1, thin: 20, ..fixed(draws) };
    let kept = || sink.state(0).unwrap().map_or(0, |state| state.draws());
    std::thread::scope(|scope| {
        let endless = scope.spawn(|| driver.run(&toy(0.5), &plan(1 << 30), &sink));
        while kept() == 0 {
            std::thread::yield_now();
        }
        driver.stop();
        assert_eq!(endless.join().unwrap().unwrap_err().kind(), crate::ErrorKind::Stopped);
    });
    let longer = plan(kept() + 100);
    Driver::new(1, 1 << 28).unwrap().run(&toy(0.5), &longer, &sink).unwrap();
    assert!(sink.column(0) == run(&toy(0.5), &longer, 1).1);
}

#[test]
fn slow_chains_warm_up_and_run_for_longer() {
    let (quick, _) = run(&toy(0.1), &Plan::new(1), 2);
    let (slow, draws) = run(&toy(0.98), &Plan::new(1), 2);
    assert!(quick.converged && slow.converged && slow.draws > 20 * quick.draws);
    assert!(slow.summaries[0].ess_bulk.unwrap() >= 2000.0);
    assert!(slow.warmup.iter().min() > quick.warmup.iter().max());
    // The stationary sd is 5, so nothing is left of the start.
    assert!(draws.iter().all(|x| x.abs() < 35.0));
}

#[test]
fn the_cap_ends_a_run_whose_chains_disagree() {
    let length = Length::Until { thresholds: Thresholds { rhat: 1.01, ess: 400.0 }, max_draws: 1234 };
    let (outcome, _) =
        run(&Toy { strays: |chain| chain == 2, ..toy(0.1) }, &Plan { length, ..Plan::new(1) }, 2);
    assert!(!outcome.converged);
    assert_eq!(outcome.draws, 1234);
    let camps = outcome.disagreement.unwrap().camps;
    assert_eq!([&camps[0].chains[..], &camps[1].chains[..]], [&[0, 1, 3][..], &[2]]);
    assert!((camps[0].log_posterior - camps[1].log_posterior - 50.0).abs() < 0.2);
}

#[test]
fn chains_that_stay_apart_end_the_run_early_on_any_threads() {
    let kernel = Toy { strays: |chain| chain == 2, ..toy(0.1) };
    let [(outcome, _), (again, _)] = [1, 5].map(|threads| run(&kernel, &Plan::new(1), threads));
    assert!(!outcome.converged && outcome.draws < 20_000 && outcome.stall.is_some(), "{outcome:?}");
    assert_eq!((again.draws, again.stall), (outcome.draws, outcome.stall));
    // The same request needs no more, and a far more patient one does.
    let patient = Length::Until { thresholds: Plan::DEFAULT_THRESHOLDS, max_draws: 1 << 30 };
    assert!(Plan::new(1).is_long_enough(&kernel.parameters, &outcome));
    assert!(!Plan { length: patient, ..Plan::new(1) }.is_long_enough(&kernel.parameters, &outcome));
}

/// The autocorrelation times are 100, 2,000 and 40,000, so none reaches the ESS wanted before the cap.
#[test]
fn slow_but_steady_mixing_is_no_stall() {
    let length = Length::Until { thresholds: Thresholds { rhat: 1.01, ess: 1e5 }, max_draws: 40_000 };
    for correlation in [0.98, 0.999, 0.99995] {
        for seed in 1..=4 {
            let plan = Plan { length: length.clone(), warmup: Some(400_000), ..Plan::new(seed) };
            let (outcome, _) = run(&toy(correlation), &plan, 2);
            assert!(outcome.draws == 40_000 && outcome.stall.is_none(), "{correlation}: {:?}", outcome.stall);
            assert_eq!(outcome.cause, None);
        }
    }
}
