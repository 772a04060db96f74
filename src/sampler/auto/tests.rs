//! What `auto` chooses, on toy targets.

use super::schedule::Efficiency;
use super::*;
use crate::diagnostics::ess_mean;
use crate::math::packed::{Lanes, Packed};
use crate::math::random;
use crate::sampler::proposal::{Part, Proposal};
use crate::sampler::toys::{Correlated, TwoModes, has_mean};
use crate::sampler::{LARGEST_BATCH, Transition};

/// A chain's last state and its draws.
fn run(kernel: &Auto, number: u64, length: usize) -> (State, Draws) {
    let rng = &mut random::stream([2; 32], number);
    let (mut chain, mut draws) = (kernel.start(rng).unwrap(), Draws::new(kernel.parameters().len() + 1, 0));
    while !chain.tune(rng).unwrap() {}
    while draws.len() < length {
        chain.sample(rng, &mut draws).unwrap();
    }
    (decode(&chain.save()).unwrap(), draws)
}

fn has_right_moments(target: &Correlated, draws: &Draws) -> bool {
    let pairs = || draws.columns[0].iter().zip(&draws.columns[1]);
    has_mean(pairs().map(|(x, _)| *x), 1, 0.0)
        && has_mean(pairs().map(|(_, y)| y * y), 1, 1.0)
        && has_mean(pairs().map(|(x, y)| (x - y).powi(2)), 1, 2.0 - 2.0 * target.correlation)
}

#[test]
fn no_proposal_is_fitted_when_costly_sweeps_mix_well() {
    let target = Correlated { correlation: 0.1, cost: 1e6, reflects: false };
    let (state, draws) = run(&Auto::new(&target), 0, 5000);
    assert_eq!(state.proposed, 0);
    assert!(has_right_moments(&target, &draws));
}

/// Sweeps alone have an autocorrelation time of 1,000 here.
#[test]
fn independence_steps_take_over_when_sweeps_mix_slowly() {
    let target = Correlated { correlation: 0.999, cost: 100.0, reflects: false };
    let (state, draws) = run(&Auto::new(&target), 0, 5000);
    assert!(2 * state.accepted > state.proposed);
    assert!(ess_mean(&draws.columns[0], 1).unwrap() > 2000.0);
    assert!(has_right_moments(&target, &draws));
}

#[test]
fn split_merge_follows_every_sweep_only_if_it_moves_and_points_are_costly() {
    for (cost, reflects, expected) in [(1e4, true, true), (1e4, false, false), (10.0, true, false)] {
        let target = Correlated { correlation: 0.9, cost, reflects };
        let (state, draws) = run(&Auto::new(&target), 0, 5000);
        assert_eq!(state.choices.with_split_merge, expected, "{cost} {reflects}");
        assert!(has_right_moments(&target, &draws), "{cost} {reflects}");
    }
}

#[test]
fn every_chain_weighs_two_modes_without_conditionals() {
    for number in 0..8 {
        let (_, draws) = run(&Auto::without_conditionals(&TwoModes { cost: 10.0 }), number, 5000);
        assert!(has_mean(draws.columns[0].iter().map(|&x| f64::from(x > 0.0)), 1, TwoModes::UPPER_MASS));
    }
}

#[test]
fn a_chain_restored_at_every_step_gives_the_same_draws() {
    let correlated = Correlated { correlation: 0.99, cost: 1e3, reflects: true };
    for kernel in [Auto::new(&correlated), Auto::without_conditionals(&TwoModes { cost: 10.0 })] {
        let rng = &mut random::stream([2; 32], 0);
        let (mut chain, mut draws) =
            (kernel.start(rng).unwrap(), Draws::new(kernel.parameters().len() + 1, 0));
        while !chain.tune(rng).unwrap() {
            chain = kernel.restore(&chain.save()).unwrap();
        }
        while draws.len() < 2000 {
            chain = kernel.restore(&chain.save()).unwrap();
            chain.sample(rng, &mut draws).unwrap();
        }
        assert!(draws == run(&kernel, 0, 2000).1);
    }
}

#[test]
fn every_schedule_makes_both_moves_and_batches_that_the_driver_takes() {
    let target = Correlated { correlation: 0.0, cost: 100.0, reflects: false };
    let kernel = Auto::new(&target);
    let part = Part { weight: 1.0, centre: vec![0.0; 2], root: Matrix::diagonal(&[1.0; 2]) };
    let proposal = Proposal::new(vec![part], 6);
    let grid = [1.0, 1.4, 3.5, 40.0, 1e9]
        .map(|tau| [5.0, 200.0, 999.0, 5e4, 1e8].map(|cost| Efficiency { tau, cost }))
        .concat();
    for (&sweep, &independence) in grid.iter().flat_map(|a| grid.iter().map(move |b| (a, b))) {
        let mut schedule =
            Schedule::mixed(kernel.local(&None, Choices::default()), sweep, independence, proposal.clone());
        let mut sweeps = 0;
        for _ in 0..8 {
            let round = schedule.next_round();
            let steps = round.independence.unwrap().steps;
            let draws: usize =
                round.sweeps.iter().chain([&steps]).map(|steps| steps.count / steps.thin).sum();
            assert!((1..=LARGEST_BATCH).contains(&draws));
            sweeps += round.sweeps.map_or(0, |sweeps| sweeps.count);
        }
        assert!(sweeps > 0);
    }
}

/// Independent normals, whose coarse approximation has their mean wrong by `error`.
struct Approximated {
    mean: f64,
    standard: Correlated,
    coarse: Option<Box<Self>>,
}

impl Approximated {
    fn new(error: f64) -> Self {
        let at = |mean, cost| Self {
            mean,
            standard: Correlated { correlation: 0.0, cost, reflects: false },
            coarse: None,
        };
        Self { coarse: Some(Box::new(at(error, 10.0))), ..at(0.0, 1e7) }
    }
}

impl Target for Approximated {
    fn parameters(&self) -> &[Parameter] {
        self.standard.parameters()
    }

    fn dimension(&self) -> usize {
        2
    }

    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        let centred = (0..points.rows()).map(|row| [points.get(row, 0) - self.mean, points.get(row, 1)]);
        self.standard.log_density(&Packed::from_rows(2, centred), out);
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        self.standard.report(points, log_density, draws);
    }

    fn cost(&self) -> f64 {
        self.standard.cost
    }

    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        self.standard.start(rng)
    }
}

impl Conditionals for Approximated {
    fn sweep(&self, point: &mut [f64], rng: &mut Rng) -> f64 {
        let before = self.log_density_at(point);
        self.split_merge(point, 1, rng);
        before
    }

    fn split_merge(&self, point: &mut [f64], _: usize, rng: &mut Rng) -> Transition {
        point.copy_from_slice(&[self.mean + random::normal(rng), random::normal(rng)]);
        Transition::Moved
    }

    fn coarse(&self) -> Option<&dyn Conditionals> {
        Some(self.coarse.as_deref()?)
    }

    fn sweep_cost(&self) -> f64 {
        self.cost()
    }
}

#[test]
fn a_coarse_approximation_biases_no_draw_and_is_dropped_if_far_off() {
    for (error, is_dropped) in [(0.3, false), (8.0, true)] {
        let target = Approximated::new(error);
        let (state, draws) = run(&Auto::new(&target), 0, 10_000);
        assert!(state.choices.with_split_merge && state.choices.without_coarse == is_dropped);
        assert!(has_right_moments(&target.standard, &draws), "{error}");
    }
}
