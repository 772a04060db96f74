//! Small targets with known answers, for tests.

use std::sync::LazyLock;

use super::{Bounds, Conditionals, Draws, Landmarks, Line, Parameter, Target, Transition};
use crate::diagnostics::summarise;
use crate::math::packed::{Lanes, Packed, flat, flat_mut};
use crate::math::random::{self, Rng};

static PARAMETERS: LazyLock<[Parameter; 2]> =
    LazyLock::new(|| ["x", "y"].map(|name| Parameter { name: name.into(), fixed: false }));

/// Whether the mean of `chains` chains is within 4.5 standard errors of `truth`. A right sampler fails
/// one comparison in 150,000.
pub(crate) fn has_mean(values: impl Iterator<Item = f64>, chains: usize, truth: f64) -> bool {
    let summary = summarise(&values.collect::<Vec<_>>(), chains);
    summary.mcse_mean.is_ok_and(|error| (summary.mean.unwrap() - truth).abs() < 4.5 * error)
}

fn score(points: &Packed, out: &mut Vec<Lanes>, log_density: impl Fn(usize) -> f64) {
    out.resize(points.packs(), Lanes::ZERO);
    (0..points.rows()).for_each(|row| flat_mut(out)[row] = log_density(row));
}

fn report(points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
    draws.append(points, 0..points.width());
    draws.columns[points.width()].extend(&flat(log_density)[..points.rows()]);
}

/// A Normal(0, 3) prior, and a likelihood with bumps of sd 0.2 at −3 and 3. No local move crosses between them.
pub(crate) struct TwoModes {
    pub cost: f64,
}

impl TwoModes {
    /// The mass of the mode at 3.
    pub const UPPER_MASS: f64 = 0.7;
    /// In either mode, the precision is 25 + 1/9 and the mean's size is 75 over that.
    pub const MEAN_SQUARE: f64 = 9.0 / 226.0 + (675.0 / 226.0) * (675.0 / 226.0);
}

impl Target for TwoModes {
    fn parameters(&self) -> &[Parameter] {
        &PARAMETERS[..1]
    }

    fn dimension(&self) -> usize {
        1
    }

    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        score(points, out, |row| {
            let x = points.get(row, 0);
            let mass = if x > 0.0 { Self::UPPER_MASS } else { 1.0 - Self::UPPER_MASS };
            -x * x / 18.0 + mass.ln() - 12.5 * (x.abs() - 3.0).powi(2)
        });
    }

    fn log_prior(&self, points: &Packed, out: &mut Vec<Lanes>) -> bool {
        score(points, out, |row| -points.get(row, 0).powi(2) / 18.0);
        true
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        report(points, log_density, draws);
    }

    fn cost(&self) -> f64 {
        self.cost
    }

    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        vec![3.0 * random::normal(rng)]
    }
}

/// A log density of so many unbounded coordinates, which are searched on every scale.
pub(crate) struct Plain(pub usize, pub fn(&[f64]) -> f64);

impl Target for Plain {
    fn parameters(&self) -> &[Parameter] {
        &[]
    }

    fn dimension(&self) -> usize {
        self.0
    }

    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        score(points, out, |row| self.1(&points.row(row).collect::<Vec<_>>()).max(f64::NEG_INFINITY));
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        report(points, log_density, draws);
    }

    fn cost(&self) -> f64 {
        50.0
    }

    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        (0..self.0).map(|_| random::normal(rng)).collect()
    }

    fn lines(&self, mode: &[f64], scales: &[f64]) -> Vec<Line> {
        Landmarks::new(&vec![Bounds::NONE; self.0], &[0.0], &[], self.cost()).lines(mode, scales)
    }
}

/// Two correlated standard normals. A reflection through 0 stands in for the split-merge move.
pub(crate) struct Correlated {
    pub correlation: f64,
    /// Of a point, and of a sweep.
    pub cost: f64,
    pub reflects: bool,
}

impl Target for Correlated {
    fn parameters(&self) -> &[Parameter] {
        &PARAMETERS[..]
    }

    fn dimension(&self) -> usize {
        2
    }

    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        score(points, out, |row| {
            let (x, y, r) = (points.get(row, 0), points.get(row, 1), self.correlation);
            -0.5 * (x * x + (y - r * x).powi(2) / (1.0 - r * r))
        });
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        report(points, log_density, draws);
    }

    fn cost(&self) -> f64 {
        self.cost
    }

    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        vec![2.0 * random::normal(rng), 2.0 * random::normal(rng)]
    }
}

impl Conditionals for Correlated {
    fn sweep(&self, point: &mut [f64], rng: &mut Rng) -> f64 {
        let (before, r) = (self.log_density_at(point), self.correlation);
        for at in 0..2 {
            point[at] = r * point[1 - at] + (1.0 - r * r).sqrt() * random::normal(rng);
        }
        before
    }

    fn split_merge(&self, point: &mut [f64], _: usize, rng: &mut Rng) -> Transition {
        if !self.reflects {
            return Transition::Idle;
        }
        if random::uniform(rng) < 0.5 {
            return Transition::Stayed;
        }
        point.iter_mut().for_each(|value| *value = -*value);
        Transition::Moved
    }

    fn sweep_cost(&self) -> f64 {
        self.cost
    }
}
