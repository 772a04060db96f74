//! The strongest cycle along an input that may be unevenly spaced (Schuster's periodogram).

use std::f64::consts::TAU;

use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, flat_mut};
use crate::math::vector::*;

/// A wave with fewer cycles over the input's range is left to a smooth term.
const FEWEST_CYCLES: f64 = 4.0;
/// Uneven inputs show cycles that are much shorter than their gaps. So many for each site are tried.
const MOST_CYCLES_PER_SITE: f64 = 8.0;
/// The step in cycles over the range. A peak is two cycles wide at its base.
const STEP: f64 = 0.25;

/// A peak of the periodogram.
pub(super) struct Peak {
    pub period: f64,
    /// The cycles over the input's range.
    pub cycles: f64,
    /// About the share of the residuals' squares that a sinusoid of this period explains.
    pub share: f64,
    /// The independent frequencies that it was the best of.
    pub trials: f64,
}

/// The best peak for `residuals` at `places`, under a prior that is even in the log of the period. That prior
/// chooses the longest of the periods that evenly spaced inputs cannot tell apart.
pub(super) fn peak(places: &[f64], residuals: &[f64]) -> Option<Peak> {
    let mut sorted = places.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.dedup();
    let (start, range) = (sorted[0], sorted[sorted.len() - 1] - sorted[0]);
    let least_gap = sorted.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::INFINITY, f64::min);
    let most = (0.5 * range / least_gap).min(MOST_CYCLES_PER_SITE * sorted.len() as f64);
    let shares: Vec<f64> = places.iter().map(|place| (place - start) / range).collect();
    let cycles = |step: usize| FEWEST_CYCLES + STEP * step as f64;
    let powers = powers(&shares, residuals, ((most - FEWEST_CYCLES) / STEP + 2.0) as usize);

    let (squares, count) = (residuals.iter().map(|value| value * value).sum::<f64>(), places.len() as f64);
    let is_peak = |&step: &usize| powers[step] > powers[step - 1] && powers[step] >= powers[step + 1];
    let peaks = (1..powers.len().saturating_sub(1)).filter(is_peak);
    let scored = peaks.map(|step| (powers[step] / squares - libm::log(cycles(step)), step));
    let (_, best) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    // The top of the parabola through the peak and its neighbours.
    let [before, top, after] = [best - 1, best, best + 1].map(|step| powers[step]);
    let cycles = cycles(best) + STEP * 0.5 * (after - before) / (2.0 * top - before - after);
    Some(Peak { period: range / cycles, cycles, share: 2.0 * top / (count * squares), trials: most })
}

/// |Σ r exp(2πi c s)|² for so many evenly spaced numbers of cycles c, where s is a share of the range.
fn powers(shares: &[f64], residuals: &[f64], count: usize) -> Vec<f64> {
    // For each pack of sites: the terms at the present frequency, and the turns that take them to the next.
    let mut packs = vec![[Lanes::ZERO; 4]; shares.len().div_ceil(LANES)];
    for (site, (share, residual)) in shares.iter().zip(residuals).enumerate() {
        let (first, turn) = (libm::sincos(TAU * FEWEST_CYCLES * share), libm::sincos(TAU * STEP * share));
        let entries = flat_mut(&mut packs[site / LANES])[site % LANES..].iter_mut().step_by(LANES);
        let values = [residual * first.0, residual * first.1, turn.0, turn.1];
        entries.zip(values).for_each(|(entry, value)| *entry = value);
    }
    let mut powers = vec![0.0; count];
    vectorised!(simd => for power in &mut powers {
        let (mut sines, mut cosines) = (splat(simd, 0.0), splat(simd, 0.0));
        for pack in &mut packs {
            let (sine, cosine) = (pack[0].load(simd), pack[1].load(simd));
            let (turn_sine, turn_cosine) = (pack[2].load(simd), pack[3].load(simd));
            (sines, cosines) = (sines + sine, cosines + cosine);
            pack[0] = sine.fma(turn_cosine, cosine * turn_sine).lanes();
            pack[1] = cosine.fma(turn_cosine, -sine * turn_sine).lanes();
        }
        *power = sines.lanes().sum().powi(2) + cosines.lanes().sum().powi(2);
    });
    powers
}
