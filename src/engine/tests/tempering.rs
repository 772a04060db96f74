//! Kernels compose: replica exchange, written outside the samplers that it wraps, runs under the driver.

use super::fixed;
use crate::Result;
use crate::engine::{Driver, MemorySink};
use crate::math::packed::{Lanes, Packed, flat, flat_mut};
use crate::math::random::{self, Rng};
use crate::sampler::toys::{Correlated, TwoModes, has_mean};
use crate::sampler::{Chain, Draws, Gibbs, Kernel, Method, Parameter, Target, accepts, standard_kernel};

/// The prior times a power of the likelihood.
struct Tempered<'a> {
    target: &'a dyn Target,
    power: f64,
}

impl Target for Tempered<'_> {
    fn parameters(&self) -> &[Parameter] {
        self.target.parameters()
    }

    fn dimension(&self) -> usize {
        self.target.dimension()
    }

    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        let mut log_prior = Vec::new();
        assert!(self.target.log_prior(points, &mut log_prior));
        self.target.log_density(points, out);
        for (value, prior) in flat_mut(out).iter_mut().zip(flat(&log_prior)) {
            *value = prior + self.power * (*value - prior);
        }
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        self.target.report(points, log_density, draws);
    }

    fn cost(&self) -> f64 {
        self.target.cost()
    }

    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        self.target.start(rng)
    }
}

/// A kernel for each target, coldest first.
struct Ladder<'a> {
    targets: &'a [Tempered<'a>],
    kernels: Vec<Box<dyn Kernel + 'a>>,
    /// A planted bug.
    always_swaps: bool,
}

struct LadderChain<'a> {
    ladder: &'a Ladder<'a>,
    replicas: Vec<Box<dyn Chain + 'a>>,
}

impl Kernel for Ladder<'_> {
    fn parameters(&self) -> &[Parameter] {
        self.kernels[0].parameters()
    }

    fn start(&self, rng: &mut Rng) -> Result<Box<dyn Chain + '_>> {
        let replicas = self.kernels.iter().map(|kernel| kernel.start(rng)).collect::<Result<_>>()?;
        Ok(Box::new(LadderChain { ladder: self, replicas }))
    }

    fn restore(&self, state: &[u8]) -> Result<Box<dyn Chain + '_>> {
        let states: Vec<Vec<u8>> = postcard::from_bytes(state).unwrap();
        let replicas = self.kernels.iter().zip(states).map(|(kernel, state)| kernel.restore(&state));
        Ok(Box::new(LadderChain { ladder: self, replicas: replicas.collect::<Result<_>>()? }))
    }
}

impl Chain for LadderChain<'_> {
    fn tune(&mut self, rng: &mut Rng) -> Result<bool> {
        for replica in &mut self.replicas {
            while !replica.tune(rng)? {}
        }
        Ok(true)
    }

    fn sample(&mut self, rng: &mut Rng, draws: &mut Draws) -> Result<()> {
        self.replicas[0].sample(rng, draws)?;
        for hot in 1..self.replicas.len() {
            self.replicas[hot].sample(rng, &mut Draws::new(draws.columns.len(), 0))?;
            let [x, y] = [hot - 1, hot].map(|at| self.replicas[at].position().unwrap().to_vec());
            let gain = |at: usize| {
                self.ladder.targets[at].log_density_at(&y) - self.ladder.targets[at].log_density_at(&x)
            };
            if accepts(gain(hot - 1) - gain(hot), random::uniform(rng)) || self.ladder.always_swaps {
                self.replicas[hot - 1].set_position(&y)?;
                self.replicas[hot].set_position(&x)?;
            }
        }
        Ok(())
    }

    fn save(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.replicas.iter().map(|replica| replica.save()).collect::<Vec<_>>()).unwrap()
    }
}

const POWERS: [f64; 5] = [1.0, 0.2, 0.04, 0.008, 0.0];

/// Whether a ladder converges to the modes' masses and places.
fn is_right(method: Method, powers: &[f64], always_swaps: bool) -> bool {
    // A high cost makes batches short, and so swaps frequent.
    let target = TwoModes { cost: 1e5 };
    let targets: Vec<_> = powers.iter().map(|&power| Tempered { target: &target, power }).collect();
    let kernels = targets.iter().map(|target| standard_kernel(target, None, &method.into()).unwrap());
    let ladder = Ladder { targets: &targets, kernels: kernels.collect(), always_swaps };
    let sink = MemorySink::default();
    let outcome = Driver::new(1, 1 << 28).unwrap().run(&ladder, &fixed(20_000), &sink).unwrap();
    let draws = sink.column(0);
    outcome.converged
        && has_mean(draws.iter().map(|&x| f64::from(x > 0.0)), 4, TwoModes::UPPER_MASS)
        && has_mean(draws.iter().map(|x| x * x), 4, TwoModes::MEAN_SQUARE)
}

#[test]
fn replica_exchange_carries_any_kernel_between_modes() {
    for method in [Method::Slice, Method::Metropolis, Method::Auto] {
        assert!(is_right(method, &POWERS, false), "{method:?}");
    }
}

#[test]
fn it_fails_without_hot_replicas_or_without_the_acceptance_rule() {
    assert!(!is_right(Method::Slice, &[1.0], false));
    assert!(!is_right(Method::Slice, &POWERS, true));
}

#[test]
fn a_chain_goes_on_from_the_position_that_it_is_given() {
    let target = Correlated { correlation: 0.9999, cost: 1e5, reflects: false };
    let slice = standard_kernel(&target, None, &Method::Slice.into()).unwrap();
    for kernel in [&Gibbs(&target) as &dyn Kernel, &*slice] {
        let (rng, mut draws) = (&mut random::stream([3; 32], 0), Draws::new(3, 0));
        let mut chain = kernel.start(rng).unwrap();
        while !chain.tune(rng).unwrap() {}
        chain.set_position(&[50.0; 2]).unwrap();
        let mut chain = kernel.restore(&chain.save()).unwrap();
        assert_eq!(chain.position(), Some(&[50.0; 2][..]));
        chain.sample(rng, &mut draws).unwrap();
        let first = [draws.columns[0][0], draws.columns[1][0]];
        assert!(first.iter().all(|value| (value - 50.0).abs() < 1.0));
        assert_eq!(draws.columns[2][0], target.log_density_at(&first));
    }
}
