//! The default priors, which follow the units of the values and of each input.

use super::covariance::FurtherTerms;
use super::sites::{Sites, spread};
use crate::math::linear::dot;
use crate::math::spacing::evenly_spaced;

/// The sdlogs when nothing in the data calls for wider ones. The noise is the least predictable.
const W_SDLOG: f64 = 2.0;
const V0_SDLOG: f64 = 2.0;
const LINE_SDLOG: f64 = 1.5;
const NOISE_SDLOG: f64 = 3.0;
/// The noise's median share of the variance that is unexplained.
const NOISE_SHARE: f64 = 0.1;
/// A length as short as an input's spacing is at most this many sds from the median. Much less would
/// favour still shorter lengths, at which the curve cannot be told from noise.
const SDS_TO_SPACING: f64 = 2.5;
/// The least share of the variance that is taken to be unexplained. Less may be rounding.
const LEAST_UNEXPLAINED: f64 = 1e-16;
/// A variance below this share of the squared mean is in the last four digits of the values.
const ROUNDING: f64 = 1e-24;
/// The sites that are compared with their neighbours. Each takes a pass over the others.
const MOST_PROBES: usize = 256;
/// The sdlog of a further term's variance, of a cycle's lengths, and of a period that no search has placed.
const TERM_SDLOG: f64 = 1.5;
/// The sdlog of a short term's w. Much more would let it trade places with the first term.
const SHORT_SDLOG: f64 = 1.0;
/// A cycle's usual lengths, in sds of the inputs: it changes little over their range.
const CYCLE_LENGTH: f64 = 30.0;
/// The usual w of its phase. The second harmonic then has an eighth of the variance of the first.
const PHASE_W: f64 = 0.5;
/// The usual period and short length, in spacings of the input.
const SPACINGS: f64 = 5.0;

/// The meanlog and sdlog of each element of a parameter.
pub(super) type Logs = Vec<(f64, f64)>;

/// The log of the `w` whose length is the median gap between an input's distinct values.
pub(super) fn log_w_at_spacing(sites: &Sites, input: usize) -> f64 {
    let mut values = sites.input(input);
    values.sort_by(f64::total_cmp);
    let mut gaps: Vec<f64> =
        values.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 0.0).collect();
    gaps.sort_by(f64::total_cmp);
    -2.0 * libm::log(gaps.get(gaps.len() / 2).copied().unwrap_or(spread(&sites.moments[1 + input]).sqrt()))
}

/// What a least-squares line leaves of each site's mean, in units of the values' sd and weighted by the root of
/// its count; and the degrees of freedom that the line leaves.
fn residuals(sites: &Sites) -> (Vec<f64>, f64) {
    let column = |values: &dyn Fn(usize) -> f64, moments @ &(mean, _): &(f64, f64)| -> Vec<f64> {
        let entry = |(site, count): (usize, &f64)| (values(site) - mean) * (count / spread(moments)).sqrt();
        sites.counts.iter().enumerate().map(entry).collect()
    };
    let project = |column: &mut Vec<f64>, bases: &[Vec<f64>]| {
        for basis in bases {
            let slope = dot(column, basis) / dot(basis, basis);
            column.iter_mut().zip(basis).for_each(|(entry, basis)| *entry -= slope * basis);
        }
    };
    let (observations, mut bases) = (sites.counts.iter().sum::<f64>(), Vec::new());
    for (input, moments) in sites.moments[1..].iter().enumerate() {
        let mut basis = column(&|site| sites.inputs.get(site, input), moments);
        project(&mut basis, &bases);
        bases.extend((dot(&basis, &basis) > LEAST_UNEXPLAINED * observations).then_some(basis));
    }
    let mut residuals = column(&|site| sites.means[site], &sites.moments[0]);
    project(&mut residuals, &bases);
    (residuals, observations - 1.0 - bases.len() as f64)
}

/// The site nearest to another, with each input in units of its sd.
fn neighbour(sites: &Sites, site: usize) -> usize {
    let others = (0..sites.counts.len()).filter(|&other| other != site);
    let others = others.map(|other| (sites.distance(site, other), other));
    others.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(site, |(_, other)| other)
}

/// The logs of two shares of the values' variance: what a straight line leaves, and the part of that which
/// still parts neighbouring inputs (Rice 1984). The noise can be little more than either.
fn log_unexplained(sites: &Sites) -> (f64, f64) {
    let ((residuals, freedom), (mean, variance)) = (residuals(sites), sites.moments[0]);
    if freedom < 1.0 || variance == 0.0 {
        return (0.0, 0.0);
    }
    let scatter = sites.scatter / variance;
    let by_line = ((dot(&residuals, &residuals) + scatter) / freedom).min(1.0);
    // Values that lie exactly on a line give no scale, and the variances would sink until they were rounding.
    if by_line < LEAST_UNEXPLAINED.max(ROUNDING * mean * mean / variance) {
        return (0.0, 0.0);
    }
    let probes = evenly_spaced(residuals.len(), MOST_PROBES);
    let half_square = |site: usize| 0.5 * (residuals[site] - residuals[neighbour(sites, site)]).powi(2);
    let between = probes.clone().map(half_square).sum::<f64>() / probes.len() as f64 * residuals.len() as f64;
    let by_neighbours = (between + scatter) / sites.counts.iter().sum::<f64>();
    (libm::log(by_line), libm::log(by_neighbours.clamp(LEAST_UNEXPLAINED, by_line)))
}

/// The priors of `w`, `v0`, `a0`, `a1` and `noise_var`. Those of `w` and `a1` have an element for each input.
pub(super) fn priors(sites: &Sites) -> [Logs; 5] {
    let ((mean, _), inputs) = (sites.moments[0], &sites.moments[1..]);
    let (variance, count) = (spread(&sites.moments[0]), inputs.len() as f64);
    let slope = |input: &(f64, f64)| variance / (count * spread(input));
    // The constant is the line's height at zero, which may be far from the data.
    let height =
        mean * mean + variance + inputs.iter().map(|input| slope(input) * input.0 * input.0).sum::<f64>();
    let w = |(at, input): (usize, &(f64, f64))| {
        let meanlog = libm::log(4.0 / (count * spread(input)));
        (meanlog, W_SDLOG.max((log_w_at_spacing(sites, at) - meanlog) / SDS_TO_SPACING))
    };
    // A prior for a variance that may be near either of two shares is centred between them, and widened by
    // one sd for every two from its centre to either.
    let between = |high: f64, low: f64, sdlog: f64| {
        vec![(libm::log(variance) + high.midpoint(low), sdlog + 0.25 * (high - low))]
    };
    let ((by_line, by_neighbours), noise_share) = (log_unexplained(sites), libm::log(NOISE_SHARE));
    [
        inputs.iter().enumerate().map(w).collect(),
        between(0.0, by_line, V0_SDLOG),
        vec![(libm::log(height), LINE_SDLOG)],
        inputs.iter().map(|input| (libm::log(slope(input)), LINE_SDLOG)).collect(),
        between(noise_share + by_line, noise_share + by_neighbours, NOISE_SDLOG),
    ]
}

/// The log of a further term's usual variance, which is half of what a line leaves.
fn log_term_variance(sites: &Sites) -> f64 {
    libm::log(0.5 * spread(&sites.moments[0])) + log_unexplained(sites).0
}

/// The priors of a cycle along an input, when only the scales of the data are known.
pub(super) fn of_cycle(sites: &Sites, input: usize) -> Logs {
    let w = |input: &(f64, f64)| -libm::log(CYCLE_LENGTH * CYCLE_LENGTH * spread(input));
    let period = libm::log(SPACINGS) - 0.5 * log_w_at_spacing(sites, input);
    let meanlogs =
        sites.moments[1..].iter().map(w).chain([log_term_variance(sites), period, libm::log(PHASE_W)]);
    meanlogs.map(|meanlog| (meanlog, TERM_SDLOG)).collect()
}

/// The same for all the further terms.
pub(super) fn of_terms(sites: &Sites, terms: &FurtherTerms) -> Logs {
    let mut logs: Logs = terms.cycles.iter().flat_map(|&input| of_cycle(sites, input)).collect();
    if terms.has_short {
        let w = |input: usize| log_w_at_spacing(sites, input) - 2.0 * libm::log(SPACINGS);
        let meanlogs = (0..sites.inputs.width()).map(w).chain([log_term_variance(sites)]);
        logs.extend(meanlogs.map(|meanlog| (meanlog, TERM_SDLOG)));
    }
    logs
}

/// The priors of further terms, about the `values` that fit best. A period's sd is one cycle more or less over
/// the range of its input.
pub(super) fn about_fit(sites: &Sites, terms: &FurtherTerms, values: &[f64]) -> Logs {
    let inputs = sites.inputs.width();
    let mut logs: Logs = values.iter().map(|&value| (libm::log(value), TERM_SDLOG)).collect();
    for (index, term) in logs.chunks_mut(FurtherTerms::size(inputs, true)).enumerate() {
        if let Some(&input) = terms.cycles.get(index) {
            let period = &mut term[inputs + 1];
            period.1 = libm::exp(period.0) / sites.range(input);
        } else {
            term[..inputs].iter_mut().for_each(|w| w.1 = SHORT_SDLOG);
        }
    }
    logs
}
