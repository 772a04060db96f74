//! The joint posterior of the rates, β and α. A point holds the logs of the free ones, in that order.

use std::sync::Arc;

use super::units::{ALPHA, BETA, Units};
use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed, flat};
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::sampler::{Conditionals, Draws, Factors, Parameter, Target, slice};

/// Steps compare sums of terms such as y ln λ and α ln β. Up to here, these keep three decimal places.
pub(super) const LARGEST_COUNT: f64 = 1e9;
const LARGEST_ALPHA: f64 = 1e11;
/// A slice step for ln α or ln β starts with this width over the root of the number of rates.
const SLICE_WIDTH: f64 = 3.0;

pub(super) struct Joint(pub Arc<Units>);

/// What the rates tell about β and α.
struct Totals {
    n: f64,
    rates: f64,
    log_rates: f64,
}

impl Joint {
    fn logs(&self, point: &[f64]) -> [f64; 2] {
        self.0.logs(point[self.0.rows.len()..].iter().copied())
    }

    fn totals(&self, point: &[f64]) -> Totals {
        let logs = &point[..self.0.rows.len()];
        Totals {
            n: logs.len() as f64,
            rates: logs.iter().map(|&log| libm::exp(log)).sum(),
            log_rates: logs.iter().sum(),
        }
    }

    /// The two factors that hold α or β, with the Jacobians: the rates' Gamma densities, and the
    /// priors. Splitting the first would give heights that pull against each other and pin the chain.
    fn shared_factors(&self, totals: &Totals, logs: [f64; 2]) -> [f64; 2] {
        let [beta, alpha] = logs.map(libm::exp);
        if alpha > LARGEST_ALPHA && self.0.priors.fixed[ALPHA].is_none() {
            return [f64::NEG_INFINITY; 2];
        }
        let prior = vectorised!(simd => {
            let values = [splat(simd, beta), splat(simd, alpha)];
            self.0.priors.log_density(values, [splat(simd, logs[BETA]), splat(simd, logs[ALPHA])]).lanes().0[0]
        });
        let rates = totals.n * (alpha * logs[BETA] - libm::lgamma(alpha)) + alpha * totals.log_rates
            - beta * totals.rates;
        [rates, prior + self.0.free().map(|which| logs[which]).sum::<f64>()]
    }

    /// A slice step for ln β and ln α, along a `direction`.
    fn step(&self, totals: &Totals, logs: [f64; 2], direction: [f64; 2], rng: &mut Rng) -> [f64; 2] {
        let moved = |offset: f64| [BETA, ALPHA].map(|which| logs[which] + offset * direction[which]);
        let at = |offset: f64| self.shared_factors(totals, moved(offset)).iter().sum::<f64>();
        let height = at(0.0) + libm::log(random::uniform(rng));
        moved(slice::draw(SLICE_WIDTH / totals.n.sqrt(), rng, |offset| at(offset) >= height).0)
    }

    fn draw_rates(&self, point: &mut [f64], rng: &mut Rng) {
        let [beta, alpha] = self.logs(point).map(libm::exp);
        for (unit, log) in self.0.rows.iter().zip(point) {
            *log = random::log_gamma(unit.count + alpha, rng) - libm::log(unit.exposure + beta);
        }
    }
}

impl Target for Joint {
    fn parameters(&self) -> &[Parameter] {
        &self.0.parameters
    }

    fn dimension(&self) -> usize {
        self.0.rows.len() + self.0.free().count()
    }

    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        out.resize(points.packs(), Lanes::ZERO);
        vectorised!(simd => for (pack, out) in out.iter_mut().enumerate() {
            let (log_rates, coordinates) = points.pack(pack).split_at(self.0.rows.len());
            let shared = self.0.shared(simd, coordinates);
            let (mut sum, inverse_mean) = (self.0.log_shared(shared), shared.inverse_mean());
            for (unit, log) in self.0.rows.iter().zip(log_rates) {
                let log = log.load(simd);
                sum += unit.log_joint(shared.values[ALPHA], inverse_mean, [log.exp(), log]);
            }
            for coordinate in points.pack(pack) {
                sum += coordinate.load(simd);
            }
            *out = sum.is_finite().select(sum, splat(simd, f64::NEG_INFINITY)).lanes();
        });
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        for (row, log_density) in flat(log_density)[..points.rows()].iter().enumerate() {
            let point: Vec<f64> = points.row(row).collect();
            let logs = self.logs(&point);
            let rates = point[..self.0.rows.len()].iter().copied().map(libm::exp);
            let shared = [
                Some(self.0.priors.fixed[BETA].unwrap_or(libm::exp(logs[BETA]))),
                self.0.priors.fixed[ALPHA].is_none().then(|| libm::exp(logs[ALPHA])),
            ];
            let values =
                rates.chain(shared.into_iter().flatten()).chain([log_density - point.iter().sum::<f64>()]);
            draws.columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
        }
    }

    fn cost(&self) -> f64 {
        20.0 * self.dimension() as f64
    }

    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        let mut point = [vec![0.0; self.0.rows.len()], self.0.start(rng)].concat();
        self.draw_rates(&mut point, rng);
        point
    }
}

impl Conditionals for Joint {
    /// Equation 11, and a slice step for whatever has no conjugate prior.
    fn sweep(&self, point: &mut [f64], rng: &mut Rng) -> f64 {
        let before = self.log_density_at(point);
        self.draw_rates(point, rng);
        let (totals, mut logs) = (self.totals(point), self.logs(point));
        let priors = &self.0.priors;
        if let Some(prior) = priors.conjugate() {
            logs[BETA] = prior.log_posterior_draw(totals.n * libm::exp(logs[ALPHA]), totals.rates, rng);
        } else if priors.fixed[BETA].is_none() {
            logs = self.step(&totals, logs, [1.0, 0.0], rng);
        }
        if priors.fixed[ALPHA].is_none() {
            // The rates pin α / β, so α moves furthest if β goes with it.
            logs = self.step(&totals, logs, [f64::from(priors.fixed[BETA].is_none()), 1.0], rng);
        }
        point[self.0.rows.len()..].iter_mut().zip(self.0.free()).for_each(|(log, which)| *log = logs[which]);
        before
    }

    fn sweep_cost(&self) -> f64 {
        3.0 * self.cost()
    }
}

impl Factors for Joint {
    fn log_factors(&self, point: &[f64], coordinate: usize, out: &mut Vec<f64>) {
        let logs = self.logs(point);
        match self.0.rows.get(coordinate) {
            Some(unit) => {
                let ([beta, alpha], log) = (logs.map(libm::exp), point[coordinate]);
                out.extend([(unit.count + alpha) * log, -(unit.exposure + beta) * libm::exp(log)]);
            }
            None => out.extend(self.shared_factors(&self.totals(point), logs)),
        }
    }
}
