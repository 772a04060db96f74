//! The rows, and the priors on the two parameters that they share.

use crate::data::Rows;
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::prior::{Gamma, PriorTable, Range};
use crate::sampler::Parameter;
use crate::{Error, Result};

/// Each row is a column of draws.
const MOST_ROWS: usize = 1_000_000;
/// The shape and rate of α's default prior, which is nearly flat in ln α up to about 100.
const DEFAULT_PRIOR: (f64, f64) = (0.1, 0.01);
/// Places in a pair of shared parameters.
pub(super) const BETA: usize = 0;
pub(super) const ALPHA: usize = 1;

/// One row. With frequency f it stands for f units, of which one's rate is reported.
pub(super) struct Unit {
    pub count: f64,
    pub exposure: f64,
    pub frequency: f64,
    /// ln(tʸ / y!).
    pub offset: f64,
}

pub(super) struct Units {
    pub rows: Vec<Unit>,
    pub priors: [Gamma; 2],
    pub fixed: [Option<f64>; 2],
    /// The rates, β, and α unless it is fixed.
    pub parameters: Vec<Parameter>,
    overall_rate: f64,
}

/// The priors on β and α, each with its value if that is fixed.
pub(crate) struct Priors {
    beta: (Gamma, Option<f64>),
    alpha: (Gamma, Option<f64>),
}

impl Priors {
    /// β's default is scaled to the data's overall rate.
    pub fn read(overall_rate: Option<f64>, table: &mut PriorTable) -> Result<Self> {
        let (shape, rate) = DEFAULT_PRIOR;
        let mut read = |name: &'static str, rate: Option<f64>| -> Result<_> {
            let prior = Gamma::read(table, &format!("{name}.gamma"), 1, (shape, rate))?[0];
            Ok((prior, table.fixed((name, name), 1, &[], Range::POSITIVE)?.remove(0).map(|value| value[0])))
        };
        Ok(Self {
            beta: read("beta", overall_rate.map(|overall| rate * overall))?,
            alpha: read("alpha", Some(rate))?,
        })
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
            let (count, exposure) =
                (rows.columns[0][row], rows.columns.get(1).map_or(1.0, |exposures| exposures[row]));
            Unit {
                count,
                exposure,
                frequency: rows.frequency[row],
                offset: crate::math::poisson_offset(count, exposure),
            }
        };
        let rows: Vec<Unit> = (0..rows.len()).map(unit).collect();
        let total = |of: fn(&Unit) -> f64| rows.iter().map(|unit| unit.frequency * of(unit)).sum::<f64>();
        let overall_rate = total(|unit| unit.count).max(1.0) / total(|unit| unit.exposure);
        if !overall_rate.is_finite() {
            return Err(Error::input("every exposure is zero, so the data say nothing about a rate"));
        }
        let Priors { beta, alpha } = Priors::read(Some(overall_rate), table)?;
        let rates = (1..=rows.len()).map(|row| Parameter { name: format!("rate[{row}]"), fixed: false });
        let shared = [
            Parameter { name: "beta".into(), fixed: beta.1.is_some() },
            Parameter { name: "alpha".into(), fixed: false },
        ];
        let parameters =
            rates.chain(shared.into_iter().take(if alpha.1.is_some() { 1 } else { 2 })).collect();
        Ok(Self { rows, priors: [beta.0, alpha.0], fixed: [beta.1, alpha.1], parameters, overall_rate })
    }

    /// Which of β and α are free. Their logs are the coordinates, in this order.
    pub fn free(&self) -> impl Iterator<Item = usize> + Clone {
        [BETA, ALPHA].into_iter().filter(|&which| self.fixed[which].is_none())
    }

    /// ln β and ln α, from the free ones' coordinates.
    pub fn logs(&self, mut coordinates: impl Iterator<Item = f64>) -> [f64; 2] {
        self.fixed.map(|fixed| fixed.map(libm::log).or_else(|| coordinates.next()).unwrap_or(f64::NAN))
    }

    /// Dispersed coordinates for the free ones.
    pub fn start(&self, rng: &mut Rng) -> Vec<f64> {
        let log_alpha = self.fixed[ALPHA].map_or_else(|| random::normal(rng), libm::log);
        let logs = [log_alpha - libm::log(self.overall_rate) + random::normal(rng), log_alpha];
        self.free().map(|which| logs[which]).collect()
    }

    /// The free ones' log prior.
    #[inline(always)]
    pub fn log_prior<S: Simd>(&self, values: [Vector<S>; 2], logs: [Vector<S>; 2]) -> Vector<S> {
        let mut sum = splat(values[0].simd, 0.0);
        for which in self.free() {
            sum += self.priors[which].log_density(values[which], logs[which]);
        }
        sum
    }
}

/// ln Γ(x + shift) in each lane.
#[inline(always)]
pub(super) fn log_gamma_lanes<S: Simd>(x: Vector<S>, shift: f64, uniform: bool) -> Vector<S> {
    if uniform {
        splat(x.simd, libm::lgamma(x[0] + shift))
    } else {
        x.to_array().map(|x| libm::lgamma(x + shift)).simd_into(x.simd)
    }
}
