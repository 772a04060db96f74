//! The rows, and the two parameters that they share.

use super::priors::Priors;
use super::saddle::{deviance, log_peak};
use crate::data::Rows;
use crate::math::level::vectorised;
use crate::math::packed::Lanes;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::prior::PriorTable;
use crate::sampler::Parameter;
use crate::{Error, Result};

/// Each row is a column of draws.
const MOST_ROWS: usize = 1_000_000;
/// Places in a pair of shared parameters.
pub(super) const BETA: usize = 0;
pub(super) const ALPHA: usize = 1;

/// One row. With frequency f it stands for f units, of which one's rate is reported.
pub(super) struct Unit {
    pub count: f64,
    pub exposure: f64,
    pub frequency: f64,
    /// ln(t / y), if y is above 0.
    pub log_ratio: f64,
    /// The log probability of y when it is the expected count.
    log_peak: f64,
}

pub(super) struct Units {
    pub rows: Vec<Unit>,
    pub priors: Priors,
    /// The rates, β, and α unless it is fixed.
    pub parameters: Vec<Parameter>,
    overall_rate: f64,
}

/// β and α in each lane.
#[derive(Clone, Copy)]
pub(super) struct Shared<S: Simd> {
    pub values: [Vector<S>; 2],
    pub logs: [Vector<S>; 2],
}

impl Unit {
    pub fn new(count: f64, exposure: f64, frequency: f64) -> Self {
        let (log_ratio, log_peak) = if count > 0.0 {
            let (log, peak) =
                (libm::log(count), vectorised!(simd => log_peak(splat(simd, count)).lanes().0[0]));
            (libm::log(exposure) - log, peak - log)
        } else {
            (0.0, 0.0)
        };
        Self { count, exposure, frequency, log_ratio, log_peak }
    }

    /// The log of its count's Poisson probability and its rate's Gamma density, but for [`Units::log_shared`].
    /// `inverse_mean` is β / α. It and the rate each come with their log.
    #[inline(always)]
    pub fn log_joint<S: Simd>(
        &self,
        alpha: Vector<S>,
        [inverse_mean, log_inverse_mean]: [Vector<S>; 2],
        [rate, log_rate]: [Vector<S>; 2],
    ) -> Vector<S> {
        let of_count = if self.count > 0.0 {
            deviance(rate.fma(self.exposure / self.count, -1.0), log_rate + self.log_ratio)
                .fma(-self.count, self.log_peak)
        } else {
            rate * -self.exposure
        };
        of_count - alpha.fma(deviance(rate.fma(inverse_mean, -1.0), log_rate + log_inverse_mean), log_rate)
    }
}

impl<S: Simd> Shared<S> {
    /// β / α, and its log.
    #[inline(always)]
    pub fn inverse_mean(&self) -> [Vector<S>; 2] {
        [self.values[BETA] / self.values[ALPHA], self.logs[BETA] - self.logs[ALPHA]]
    }
}

impl Units {
    pub fn new(rows: &Rows, table: &mut PriorTable) -> Result<Self> {
        if rows.len() > MOST_ROWS {
            return Err(Error::input(format!(
                "a poisson-gamma model takes at most {MOST_ROWS} rows, not {}",
                rows.len()
            ))
            .with_help("give repeated rows once, with a frequency column"));
        }
        let unit = |row: usize| {
            let exposure = rows.columns.get(1).map_or(1.0, |exposures| exposures[row]);
            Unit::new(rows.columns[0][row], exposure, rows.frequency[row])
        };
        let rows: Vec<Unit> = (0..rows.len()).map(unit).collect();
        let total = |of: fn(&Unit) -> f64| rows.iter().map(|unit| unit.frequency * of(unit)).sum::<f64>();
        let overall_rate = total(|unit| unit.count).max(1.0) / total(|unit| unit.exposure);
        if !overall_rate.is_finite() {
            return Err(Error::input("every exposure is zero, so the data say nothing about a rate"));
        }
        let priors = Priors::read(Some(overall_rate), table)?;
        let rates = (1..=rows.len()).map(|row| Parameter { name: format!("rate[{row}]"), fixed: false });
        let shared = [
            Parameter { name: "beta".into(), fixed: priors.fixed[BETA].is_some() },
            Parameter { name: "alpha".into(), fixed: false },
        ];
        let parameters =
            rates.chain(shared.into_iter().take(if priors.fixed[ALPHA].is_some() { 1 } else { 2 })).collect();
        Ok(Self { rows, priors, parameters, overall_rate })
    }

    /// Which of β and α are free. Their logs are the coordinates, in this order.
    pub fn free(&self) -> impl Iterator<Item = usize> + Clone {
        [BETA, ALPHA].into_iter().filter(|&which| self.priors.fixed[which].is_none())
    }

    /// ln β and ln α, from the free ones' coordinates.
    pub fn logs(&self, mut coordinates: impl Iterator<Item = f64>) -> [f64; 2] {
        self.priors.fixed.map(|fixed| fixed.map(libm::log).or_else(|| coordinates.next()).unwrap_or(f64::NAN))
    }

    /// Dispersed coordinates for the free ones.
    pub fn start(&self, rng: &mut Rng) -> Vec<f64> {
        let log_alpha = self.priors.fixed[ALPHA].map_or_else(|| random::normal(rng), libm::log);
        let logs = [log_alpha - libm::log(self.overall_rate) + random::normal(rng), log_alpha];
        self.free().map(|which| logs[which]).collect()
    }

    /// β and α, from the free ones' coordinates in one pack.
    #[inline(always)]
    pub fn shared<S: Simd>(&self, simd: S, coordinates: &[Lanes]) -> Shared<S> {
        let (zero, mut coordinates) = (splat(simd, 0.0), coordinates.iter());
        let (mut values, mut logs) = ([zero; 2], [zero; 2]);
        for which in [BETA, ALPHA] {
            (values[which], logs[which]) = match self.priors.fixed[which] {
                Some(value) => (splat(simd, value), splat(simd, libm::log(value))),
                None => {
                    let log = coordinates.next().unwrap_or(&Lanes::ZERO).load(simd);
                    (log.exp(), log)
                }
            };
        }
        Shared { values, logs }
    }

    /// The part of the joint log posterior that holds no rate: the priors, and the peak of each rate's density.
    #[inline(always)]
    pub fn log_shared<S: Simd>(&self, Shared { values, logs }: Shared<S>) -> Vector<S> {
        log_peak(values[ALPHA]).fma(self.rows.len() as f64, self.priors.log_density(values, logs))
    }
}
