//! A regression's curve, averaged over the draws of its parameters.
//!
//! Given a draw, the curve at an input is normal. Over the draws it is a mixture of those normals, and
//! the bands are that mixture's own quantiles.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use rayon::prelude::*;

use super::Budget;
use crate::math::packed::Packed;
use crate::model::Regression;
use crate::sampler::Draws;

/// The probability beyond each end of a band, and the standard normal's upper quantile for it.
const TAIL: f64 = 0.025;
const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;
/// The inputs that share one factorisation for each draw.
const PIECE_ROWS: usize = 8192;
/// Two nominal seconds, within these limits on the draws.
const BUDGET: Budget = Budget(2e9);
const DRAWS: [usize; 2] = [64, 400];
const MOST_STEPS: usize = 100;

/// The posterior of the curve at one input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CurvePoint {
    /// Its mean.
    pub mean: f64,
    /// Its standard deviation.
    pub sd: f64,
    /// Its central 95% interval.
    pub band: [f64; 2],
    /// The central 95% interval of a new observation there, which adds the noise.
    pub observation_band: [f64; 2],
}

/// A regression and some of its draws, ready to answer for any inputs.
pub struct Curve<'a> {
    model: &'a dyn Regression,
    /// Each draw's parameters.
    draws: Vec<Vec<f64>>,
}

impl<'a> Curve<'a> {
    /// How many evenly spaced draws are worth averaging over. Each costs a factorisation.
    pub fn draws_wanted(model: &dyn Regression) -> usize {
        BUDGET.repeats(model.lone_cost(), DRAWS[0], DRAWS[1])
    }

    /// Prepares to average over `draws`, of which there is at least one.
    pub fn new(model: &'a dyn Regression, draws: &Draws) -> Self {
        // Stored draws may have one column for a parameter that now has several by default.
        let columns = &draws.columns[..model.parameters().len().min(draws.columns.len())];
        let draw = |draw: usize| columns.iter().map(|column| column[draw]).collect();
        Self { model, draws: (0..draws.len()).map(draw).collect() }
    }

    /// The share of the draws in which the jitter matters.
    pub fn jittered_share(&self) -> f64 {
        self.draws.iter().filter(|draw| self.model.needs_jitter(draw)).count() as f64
            / self.draws.len() as f64
    }

    /// The curve at each place, which has a number for each input; none where it is too large for a double.
    ///
    /// # Panics
    /// If a place has too few or too many numbers.
    pub fn at(&self, places: &[impl AsRef<[f64]>]) -> Vec<Option<CurvePoint>> {
        let width = self.model.inputs();
        assert!(places.iter().all(|place| place.as_ref().len() == width), "a place needs {width} numbers");
        let piece = |places| {
            let inputs = Packed::from_rows(width, places);
            let moments: Vec<_> =
                self.draws.par_iter().map(|draw| self.model.moments(draw, &inputs)).collect();
            let point = |row: usize| self.average(moments.iter().map(|moments| moments[row]).collect());
            (0..inputs.rows()).into_par_iter().map(point).collect::<Vec<_>>()
        };
        places.chunks(PIECE_ROWS).flat_map(piece).collect()
    }

    fn average(&self, mut normals: Vec<[f64; 2]>) -> Option<CurvePoint> {
        let count = normals.len() as f64;
        let first = normals[0][0];
        let mean = first + normals.iter().map(|[mean, _]| mean - first).sum::<f64>() / count;
        normals.iter_mut().for_each(|[centre, _]| *centre -= mean);
        let (sd, band) = sd_and_band(&normals);
        for ([_, variance], draw) in normals.iter_mut().zip(&self.draws) {
            *variance += self.model.noise_variance(draw);
        }
        let [band, observation_band] = [band, sd_and_band(&normals).1].map(|band| band.map(|end| mean + end));
        (mean + sd).is_finite().then_some(CurvePoint { mean, sd, band, observation_band })
    }
}

/// The sd and the band of an even mixture with mean 0, given each normal's mean and variance.
fn sd_and_band(normals: &[[f64; 2]]) -> (f64, [f64; 2]) {
    let squares = normals.iter().map(|[mean, variance]| mean * mean + variance).sum::<f64>();
    let sd = (squares / normals.len() as f64).sqrt();
    if !sd.is_normal() {
        return (sd, [0.0; 2]);
    }
    let end = |sign: f64| {
        let standard =
            |&[mean, variance]: &[f64; 2]| [sign * mean / sd, 1.0 / (variance.sqrt() / sd).max(1e-9)];
        sign * sd * upper_quantile(&normals.iter().map(standard).collect::<Vec<_>>())
    };
    (sd, [end(-1.0), end(1.0)])
}

/// Newton's method within a bracket, for a mixture with mean 0 and sd 1, given each mean and 1 / sd.
fn upper_quantile(normals: &[[f64; 2]]) -> f64 {
    // Cantelli's inequality puts the quantile between these.
    let (mut low, mut high, mut quantile) = (-1.0, (1.0 / TAIL).sqrt(), NORMAL_QUANTILE);
    for _ in 0..MOST_STEPS {
        let (mut excess, mut density) = (-TAIL * normals.len() as f64, 0.0);
        for [mean, inverse_sd] in normals {
            let z = (quantile - mean) * inverse_sd;
            excess += 0.5 * libm::erfc(z * FRAC_1_SQRT_2);
            density += inverse_sd * libm::exp(-0.5 * z * z);
        }
        let step = excess * TAU.sqrt() / density;
        if step.abs() < 1e-4 {
            return quantile + step;
        }
        *(if excess > 0.0 { &mut low } else { &mut high }) = quantile;
        quantile =
            if (low..high).contains(&(quantile + step)) { quantile + step } else { 0.5 * (low + high) };
    }
    quantile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_band_is_the_mixtures_own_quantiles() {
        // The clusters are so far apart that each end is a 5% tail of one of them.
        let (sd, [lower, upper]) = sd_and_band(&[[-50.0, 1.0], [50.0, 4.0]]);
        assert!((sd - 2502.5f64.sqrt()).abs() < 1e-12);
        assert!((lower + 50.0 + 1.644_853_6).abs() < 1e-3, "{lower}");
        assert!((upper - 50.0 - 2.0 * 1.644_853_6).abs() < 1e-3, "{upper}");
    }
}
