//! Chooses the default covariance's further terms, so that no cycle or fine detail is taken for noise.
//!
//! One length for each input cannot follow a slow wave and fast detail both. So terms are added greedily, for as
//! long as one raises the greatest likelihood by far more than chance would (after Duvenaud, Lloyd, Grosse,
//! Tenenbaum and Ghahramani 2013). They are kept if they change what is taken for noise. Nothing here is random,
//! so the data alone decide the model.

use std::slice;

use super::covariance::{FurtherTerms, JITTER};
use super::defaults::{self, Logs};
use super::parameters::{Belief, LogNormal, MOST_CYCLES};
use super::periodogram;
use super::posterior::GaussianProcess;
use super::sites::Sites;
use crate::model::predictive::Regression;
use crate::sampler::{Target, climb};

/// The most sites that are looked at, which keeps the search to about a second.
const MOST_SITES: usize = 480;
/// With many inputs there are fewer, down to this, since a climb's cost grows with the square of the inputs.
const FEWEST_SITES: usize = 160;
/// The inputs beyond which that begins.
const FEW_INPUTS: f64 = 4.0;
/// With fewer sites, no further term could be told from noise.
const FEWEST_TO_TELL: usize = 16;
/// The gain in log likelihood that a term must bring, besides what chance gives: for a cycle the log of the periods
/// that were tried, and for a short term 1 for each parameter (Akaike 1974).
const LEAST_GAIN: f64 = 6.0;
/// A start is climbed from only if it has this much of that gain already.
const PROMISING_GAIN: f64 = 1.0;
/// The log of the noise must change by this many of its standard errors, √(2 / n), for the terms to be kept.
const LEAST_CHANGE: f64 = 2.5;
/// Noise under this share of the curve's variance is too near the jitter to be hiding anything.
const FAINT_NOISE: f64 = 100.0 * JITTER;
/// Lengths whose ln w differ by this much, a factor of 4.5, are on different scales.
const OTHER_SCALE: f64 = 3.0;
/// How many such steps towards longer lengths are tried for the first term, in case it has followed the detail.
const MOST_SMOOTHINGS: u32 = 3;
/// A smoother's noise is at least this share of its variance, or it would follow the detail at any length.
const SMOOTHING_NOISE: f64 = 1e-3;
/// The short lengths that are tried: so many, down to this much in ln w beyond the spacing, a seventh of it.
const SHORT_LENGTHS: u32 = 6;
const BEYOND_SPACING: f64 = 4.0;
/// The shares of the noise that a start leaves to the noise.
const NOISE_KEPT: [f64; 2] = [0.5, 0.05];
/// The share of `v_cycle` that is in the first harmonic, 2 exp(−w) I₁(w), at the usual w of the phase.
const FIRST_HARMONIC: f64 = 0.31;
/// The sdlog of a new term's parameters during its climb, which leaves them to the data.
const LOOSE_SDLOG: f64 = 3.0;
/// A climb's first guess at each sd, as a share of the prior's.
const FIRST_SCALE: f64 = 0.1;

/// The first term, the line and the noise with some further terms, at one set of parameters.
#[derive(Clone)]
struct Candidate {
    terms: FurtherTerms,
    beliefs: Vec<Belief>,
    values: Vec<f64>,
    /// What chance would add to its log likelihood, for each further term.
    penalties: Vec<f64>,
    /// Its log likelihood less those.
    score: f64,
}

impl Candidate {
    fn scored(self, model: &GaussianProcess) -> Self {
        Self { score: model.log_likelihood(&self.values) - self.penalties.iter().sum::<f64>(), ..self }
    }
}

struct Search {
    sites: Sites,
    inputs: usize,
    /// The place of `noise_var`.
    noise: usize,
}

/// The further terms that the data call for, and the default priors of their parameters, given the `beliefs`
/// about the others.
pub(super) fn choose(all: &Sites, beliefs: &[Belief]) -> Option<(FurtherTerms, Logs)> {
    let inputs = all.inputs.width();
    if all.counts.len() < FEWEST_TO_TELL {
        return None;
    }
    let affordable = MOST_SITES as f64 * (FEW_INPUTS / inputs as f64).sqrt();
    let sites = all.neighbourhoods((affordable as usize).clamp(FEWEST_SITES, MOST_SITES));
    let search = Search { sites, inputs, noise: beliefs.len() - 1 };
    let plain = search.plain(beliefs)?;
    if plain.values[search.noise] < FAINT_NOISE * plain.values[inputs] {
        return None;
    }
    // A short term can beat any one cycle, and yet do worse than two.
    let greedy = search.grown(plain.clone(), true);
    let cycles_first = greedy.terms.has_short.then(|| search.grown(search.grown(plain.clone(), false), true));
    // Cycles that still need a short term are only imitating it, with many more parameters.
    let cycles_first = cycles_first.filter(|fit| !fit.terms.has_short);
    let best = best_of([greedy].into_iter().chain(cycles_first))?;
    let change = libm::log(best.values[search.noise] / plain.values[search.noise]).abs();
    let is_kept = change > LEAST_CHANGE * (2.0 / search.sites.counts.len() as f64).sqrt();
    is_kept.then(|| {
        let priors = defaults::about_fit(all, &best.terms, &best.values[beliefs.len()..]);
        (best.terms, priors)
    })
}

fn best_of(candidates: impl IntoIterator<Item = Candidate>) -> Option<Candidate> {
    candidates.into_iter().filter(|each| each.score.is_finite()).max_by(|a, b| a.score.total_cmp(&b.score))
}

impl Search {
    fn model(&self, candidate: &Candidate) -> GaussianProcess {
        let Candidate { terms, beliefs, .. } = candidate.clone();
        GaussianProcess::from_beliefs(self.sites.clone(), terms, Vec::new(), beliefs)
    }

    /// The best of some starts that all have the same terms.
    fn best_start(&self, starts: Vec<Candidate>) -> Option<Candidate> {
        let model = self.model(starts.first()?);
        best_of(starts.into_iter().map(|start| start.scored(&model)))
    }

    fn climbed(&self, start: Candidate) -> Candidate {
        let model = self.model(&start);
        let free = start.beliefs.iter().zip(&start.values);
        let (point, scales): (Vec<f64>, Vec<f64>) = free
            .filter_map(|(belief, &value)| Some((libm::log(value), FIRST_SCALE * belief.prior()?.sdlog)))
            .unzip();
        let scales: Vec<f64> = scales.into_iter().map(|scale| scale.min(1.0)).collect();
        let values: Vec<f64> =
            model.values(climb(&model, &point, &scales).shape.centre.into_iter()).collect();
        Candidate { values, ..start }.scored(&model)
    }

    /// The best fit without further terms, from the highest point of the search's lines and from the highest that
    /// is on another scale. The line's variances hardly matter, and stay at typical values.
    fn plain(&self, beliefs: &[Belief]) -> Option<Candidate> {
        let mut usual = Candidate {
            terms: FurtherTerms::default(),
            beliefs: beliefs.to_vec(),
            values: Vec::new(),
            penalties: Vec::new(),
            score: 0.0,
        };
        let model = self.model(&usual);
        usual.values = model.values(model.typical().into_iter()).collect();
        (self.inputs + 1..self.noise).for_each(|at| usual.beliefs[at] = Belief::Fixed(usual.values[at]));

        let model = self.model(&usual);
        let lines = model.lines(&model.typical(), &[]);
        let heights: Vec<_> = lines.iter().flat_map(|line| line.scored(&model)).collect();
        let highest = |is_allowed: &dyn Fn(&[f64]) -> bool| {
            let allowed = heights.iter().filter(|(point, height)| height.is_finite() && is_allowed(point));
            let (point, _) = allowed.max_by(|a, b| a.1.total_cmp(&b.1))?;
            Some(self.climbed(Candidate {
                values: model.values(point.iter().copied()).collect(),
                ..usual.clone()
            }))
        };
        let first = highest(&|_| true)?;
        let is_shorter = |point: &[f64]| {
            point.iter().zip(&first.values[..self.inputs]).any(|(log, &w)| log - libm::log(w) > OTHER_SCALE)
        };
        let second = highest(&is_shorter);
        best_of([first].into_iter().chain(second))
    }

    /// Adds terms for as long as one gains enough: cycles, and perhaps a short term.
    fn grown(&self, mut fit: Candidate, allows_short: bool) -> Candidate {
        while let Some(better) = self.extended(&fit, allows_short) {
            fit = better;
        }
        // A later climb can make a term needless, as when one cycle learns to drift. It would only slow the chains.
        while let Some(simpler) = self.reduced(&fit) {
            fit = simpler;
        }
        fit
    }

    /// The best fit without one of several further terms, if that term gains too little.
    fn reduced(&self, fit: &Candidate) -> Option<Candidate> {
        let (count, size) = (fit.penalties.len(), FurtherTerms::size(self.inputs, true));
        let without = |term: usize| {
            let (mut start, first) = (fit.clone(), self.noise + 1 + term * size);
            let places = first..fit.values.len().min(first + size);
            start.beliefs.drain(places.clone());
            start.values.drain(places);
            start.penalties.remove(term);
            if term < fit.terms.cycles.len() {
                start.terms.cycles.remove(term);
            } else {
                start.terms.has_short = false;
            }
            self.climbed(start)
        };
        best_of((0..count).filter(|_| count > 1).map(without))
            .filter(|best| best.score > fit.score - LEAST_GAIN)
    }

    /// The best fit with one more term, if that gains enough.
    fn extended(&self, fit: &Candidate, allows_short: bool) -> Option<Candidate> {
        let backgrounds = self.backgrounds(fit);
        let cycles = (0..self.inputs).filter(|_| fit.terms.cycles.len() < MOST_CYCLES).filter_map(|input| {
            self.best_start(backgrounds.iter().flat_map(|each| self.cycle_starts(each, input)).collect())
        });
        let shorts = backgrounds.iter().filter(|_| allows_short && !fit.terms.has_short);
        let short =
            self.best_start(shorts.flat_map(|(background, _)| self.short_starts(background)).collect());
        let promising = [best_of(cycles), short].into_iter().flatten();
        let climbed = promising
            .filter(|start| start.score > fit.score + PROMISING_GAIN)
            .map(|start| self.climbed(start));
        best_of(climbed).filter(|best| best.score > fit.score + LEAST_GAIN)
    }

    /// The fit and some smoother ones, each with its residuals, weighted by the sites' counts.
    fn backgrounds(&self, fit: &Candidate) -> Vec<(Candidate, Vec<f64>)> {
        let (model, sites) = (self.model(fit), &self.sites);
        let typical = model.typical();
        let mut backgrounds = Vec::new();
        for smoothing in 0..=MOST_SMOOTHINGS {
            let mut smoother = fit.clone();
            let values = &mut smoother.values;
            if smoothing > 0 {
                let fall = OTHER_SCALE * f64::from(smoothing);
                let excess = values.iter().zip(&typical[..self.inputs]).map(|(&w, log)| libm::log(w) - log);
                if excess.fold(f64::NEG_INFINITY, f64::max) < fall - OTHER_SCALE {
                    break;
                }
                values[..self.inputs].iter_mut().for_each(|w| *w *= libm::exp(-fall));
                values[self.noise] = values[self.noise].max(SMOOTHING_NOISE * values[self.inputs]);
            }
            let curve = model.moments(values, &sites.inputs);
            let residuals: Vec<f64> = (curve.iter().zip(&sites.means).zip(&sites.counts))
                .map(|(([fitted, _], mean), count)| (mean - fitted) * count.sqrt())
                .collect();
            if smoothing > 0 {
                let squares = residuals.iter().map(|residual| residual * residual).sum::<f64>();
                values[self.noise] = (squares + sites.scatter) / sites.counts.iter().sum::<f64>();
            }
            backgrounds.push((smoother, residuals));
        }
        backgrounds
    }

    /// A background with less noise and a new term, whose parameters have these meanlogs and sdlogs.
    fn with_term(
        &self,
        background: &Candidate,
        cycle: Option<usize>,
        logs: &Logs,
        noise: f64,
        penalty: f64,
    ) -> Candidate {
        let mut start = background.clone();
        let place = self.noise + 1 + start.terms.cycles.len() * FurtherTerms::size(self.inputs, true);
        start.penalties.insert(start.terms.cycles.len(), penalty);
        start.terms.cycles.extend(cycle);
        start.terms.has_short |= cycle.is_none();
        let free =
            |&(meanlog, sdlog): &(f64, f64)| Belief::Free(LogNormal { meanlog, sdlog, typical: meanlog });
        start.beliefs.splice(place..place, logs.iter().map(free));
        start.values.splice(place..place, logs.iter().map(|log| libm::exp(log.0)));
        start.values[self.noise] = noise;
        start
    }

    /// Starts with a cycle along one input, at the peak of the residuals' periodogram.
    fn cycle_starts(&self, (background, residuals): &(Candidate, Vec<f64>), input: usize) -> Vec<Candidate> {
        let Some(peak) = periodogram::peak(&self.sites.input(input), residuals) else { return Vec::new() };
        let (noise, share) = (background.values[self.noise], peak.share.min(1.0));
        let mut logs = defaults::of_cycle(&self.sites, input);
        logs.iter_mut().for_each(|log| log.1 = LOOSE_SDLOG);
        logs[self.inputs].0 = libm::log(share * noise / FIRST_HARMONIC);
        logs[self.inputs + 1] = (libm::log(peak.period), 1.0 / peak.cycles);
        let penalty = libm::log(peak.trials * self.inputs as f64);
        let start = |kept: f64| self.with_term(background, Some(input), &logs, kept * noise, penalty);
        NOISE_KEPT.into_iter().chain([(1.0 - share).max(NOISE_KEPT[1])]).map(start).collect()
    }

    /// Starts with shorter lengths, along each input and along them all.
    fn short_starts(&self, background: &Candidate) -> Vec<Candidate> {
        let (noise, all) = (background.values[self.noise], Vec::from_iter(0..self.inputs));
        let long: Vec<f64> = background.values[..self.inputs].iter().map(|&w| libm::log(w)).collect();
        let shortest: Vec<f64> = all
            .iter()
            .map(|&input| defaults::log_w_at_spacing(&self.sites, input) + BEYOND_SPACING)
            .collect();
        let mut starts = Vec::new();
        for group in all.iter().map(slice::from_ref).chain((self.inputs > 1).then_some(&all[..])) {
            for (step, kept) in (1..=SHORT_LENGTHS).flat_map(|step| NOISE_KEPT.map(|kept| (step, kept))) {
                // The sites lie further apart in several inputs than along any one.
                let share = f64::from(step) / f64::from(SHORT_LENGTHS) / (group.len() as f64).sqrt();
                let mut logs: Logs = long.iter().map(|&log| (log, LOOSE_SDLOG)).collect();
                group.iter().for_each(|&at| logs[at].0 += share * (shortest[at] - long[at]).max(OTHER_SCALE));
                logs.push((libm::log((1.0 - kept) * noise), LOOSE_SDLOG));
                starts.push(self.with_term(background, None, &logs, kept * noise, logs.len() as f64));
            }
        }
        starts
    }
}
