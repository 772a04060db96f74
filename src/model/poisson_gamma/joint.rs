//! The joint posterior of the rates, β and α. A point holds the logs of the free ones, in that order.

use std::sync::Arc;

use super::units::{ALPHA, BETA, Units};
use crate::math::packed::{Lanes, Packed, flat, flat_mut};
use crate::math::random::{self, Rng};
use crate::sampler::{Conditionals, Draws, Factors, Parameter, Target, slice};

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
        let values @ [beta, alpha] = logs.map(libm::exp);
        let prior = |which: usize| {
            let prior = self.0.priors[which];
            prior.shape * logs[which] - prior.rate * values[which] + prior.log_constant
        };
        let rates = totals.n * (alpha * logs[BETA] - libm::lgamma(alpha)) + alpha * totals.log_rates
            - beta * totals.rates;
        [rates, self.0.free().map(prior).sum()]
    }

    fn log_density_of(&self, point: &[f64]) -> f64 {
        let rows = self
            .0
            .rows
            .iter()
            .zip(point)
            .map(|(unit, &log)| unit.count * log - unit.exposure * libm::exp(log) + unit.offset);
        let sum = rows.chain(self.shared_factors(&self.totals(point), self.logs(point))).sum::<f64>();
        if sum.is_finite() { sum } else { f64::NEG_INFINITY }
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
        for (row, out) in flat_mut(out)[..points.rows()].iter_mut().enumerate() {
            *out = self.log_density_of(&points.row(row).collect::<Vec<_>>());
        }
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        for (row, log_density) in flat(log_density)[..points.rows()].iter().enumerate() {
            let point: Vec<f64> = points.row(row).collect();
            let logs = self.logs(&point);
            let rates = point[..self.0.rows.len()].iter().copied().map(libm::exp);
            let shared = [
                Some(self.0.fixed[BETA].unwrap_or(libm::exp(logs[BETA]))),
                self.0.fixed[ALPHA].is_none().then(|| libm::exp(logs[ALPHA])),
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
    /// Equation 11, and a slice step for α, which has no conjugate prior.
    fn sweep(&self, point: &mut [f64], rng: &mut Rng) -> f64 {
        let before = self.log_density_of(point);
        self.draw_rates(point, rng);
        let (totals, mut logs) = (self.totals(point), self.logs(point));
        if self.0.fixed[BETA].is_none() {
            logs[BETA] =
                self.0.priors[BETA].log_posterior_draw(totals.n * libm::exp(logs[ALPHA]), totals.rates, rng);
        }
        if self.0.fixed[ALPHA].is_none() {
            let at = |offset: f64| {
                self.shared_factors(&totals, [logs[BETA], logs[ALPHA] + offset]).iter().sum::<f64>()
            };
            let height = at(0.0) + libm::log(random::uniform(rng));
            logs[ALPHA] += slice::draw(3.0 / totals.n.sqrt(), rng, |offset| at(offset) >= height).0;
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
