//! Where a search for modes looks: at every length from the inputs' range down to their spacing.
//!
//! A short length explains as signal what a long one takes for noise, so each needs its own noise and variance
//! to look good. Lengths are therefore tried with several levels of noise.

use super::covariance::FurtherTerms;
use super::defaults::log_w_at_spacing;
use super::parameters::Belief;
use super::sites::Sites;
use crate::sampler::Line;

/// The step in ln w. Lengths then differ by a factor of 1.65, which is about the width of a mode's basin.
const STEP: f64 = 1.0;
/// The most steps, which is enough for lengths that span ten decades.
const MOST_STEPS: f64 = 48.0;
/// How far in ln w the lines go beyond the typical length, to 12 times it,
const BEYOND_TYPICAL: f64 = 5.0;
/// and beyond the spacing, to 0.6 times it.
const BEYOND_SPACING: f64 = 1.0;
/// The noise variances, as logs of multiples of the typical one: 7 times it, half of it and a hundredth.
const LOG_NOISES: [f64; 3] = [2.0, -0.7, -4.6];
/// A period is tried this many of its prior's sds to each side,
const PERIOD_SDS: f64 = 4.0;
/// in steps of this many cycles over the input's range, of which a peak spans two,
const PERIOD_STEP: f64 = 0.25;
/// and in at most this many steps.
const MOST_PERIOD_STEPS: f64 = 4096.0;

/// For each free `w`, and for them all together, a line through the mode and one at each level of noise.
/// Then a line for each free period.
pub(super) fn lines(sites: &Sites, terms: &FurtherTerms, beliefs: &[Belief], mode: &[f64]) -> Vec<Line> {
    // The coordinate and the typical log of a free parameter.
    let free = |index: usize| {
        let coordinate = beliefs[..index].iter().filter(|belief| belief.prior().is_some()).count();
        beliefs[index].prior().map(|prior| (coordinate, prior.typical))
    };
    let inputs = sites.inputs.width();
    let further = beliefs.len() - terms.parameters(inputs);
    let (v0, noise) = (free(inputs), free(further - 1));
    let mut origins = vec![mode.to_vec()];
    for log_noise in LOG_NOISES {
        let mut origin = mode.to_vec();
        let typical = v0.into_iter().chain(noise.map(|(at, typical)| (at, typical + log_noise)));
        typical.chain((further..beliefs.len()).filter_map(free)).for_each(|(at, log)| origin[at] = log);
        origins.push(origin);
    }
    origins.dedup();

    // Each free w's coordinate and typical log, and how far its spacing is from that.
    let ladder = |input: usize| {
        free(input).map(|(at, typical)| (at, typical, log_w_at_spacing(sites, input) - typical))
    };
    let ladders: Vec<_> = (0..inputs).filter_map(ladder).collect();
    let line = |origin: &Vec<f64>, group: &[(usize, f64, f64)]| {
        let (mut origin, mut direction) = (origin.clone(), vec![0.0; mode.len()]);
        group.iter().for_each(|&(at, typical, _)| (origin[at], direction[at]) = (typical, 1.0));
        let span = BEYOND_TYPICAL + group.iter().map(|ladder| ladder.2).fold(0.0, f64::max) + BEYOND_SPACING;
        let steps = (span / STEP).ceil().min(MOST_STEPS);
        let offsets =
            (0..=steps as u32).map(|step| span * f64::from(step) / steps - BEYOND_TYPICAL).collect();
        Line { origin, direction, offsets }
    };
    let groups = ladders.chunks(1).chain((ladders.len() > 1).then_some(&ladders[..]));
    let lengths = groups.flat_map(|group| origins.iter().map(move |origin| line(origin, group)));

    let period = |(cycle, &input): (usize, &usize)| {
        let index = further + cycle * FurtherTerms::size(inputs, true) + inputs + 1;
        let ((at, centre), reach) = (free(index)?, PERIOD_SDS * beliefs[index].prior()?.sdlog);
        let step = PERIOD_STEP * libm::exp(centre) / sites.range(input);
        let steps = (2.0 * reach / step).ceil().clamp(1.0, MOST_PERIOD_STEPS);
        let logs = (0..=steps as u32).map(|step| centre + reach * (2.0 * f64::from(step) / steps - 1.0));
        Some(Line::through(&origins[origins.len().min(2) - 1], &[at], logs.collect()))
    };
    lengths.chain(terms.cycles.iter().enumerate().filter_map(period)).collect()
}
