//! The log marginal likelihood, by bridge sampling between the posterior and a mixture of t fitted to it.
//!
//! The first half of each chain shapes the mixture and the second half enters the estimate, so that
//! overfitting cannot bias it. Both lie in a [`Region`] that holds one of the posterior's equal
//! copies; the number of copies multiplies the result.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::evidence_region::Region;
use super::pruning::pruned;
use super::psis::{PARETO_LIMIT, Smoother};
use crate::diagnostics::ess_mean;
use crate::math::level::vectorised;
use crate::math::linear::Matrix;
use crate::math::packed::{LANES, Lanes, Packed, flat, flat_mut};
use crate::math::random::Rng;
use crate::math::vector::*;
use crate::model::Normalised;
use crate::sampler::Draws;
use crate::sampler::proposal::{Batch, Part, Proposal};

/// A larger error means that few points carry the estimate, and then the error is itself unreliable.
const TRUSTED_ERROR: f64 = 0.2;
/// The fewest draws per chain that give an estimate and an autocorrelation time.
const SHORTEST_CHAIN: usize = 20;
/// Coordinates beyond this stand for values that underflowed when they were reported.
const UNDERFLOWED: f64 = 1e150;
const MOST_PARTS: usize = 16;
/// A variance of the log weights that leaves nothing worth gaining from more parts.
const EVEN_WEIGHTS: f64 = 0.3;
/// With fewer coordinates, the noise in their covariance matters little.
const PRUNED_FROM: usize = 50;
/// The degrees of freedom of a pruned t. With so many coordinates, heavier tails put most points at a wrong radius.
const PRUNED_FREEDOM: u32 = 120;

/// An estimate of ln p(data), over every labelling of the components.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    /// The estimate.
    pub log_marginal_likelihood: f64,
    /// Its Monte Carlo standard error.
    pub se: f64,
    /// Whether enough points support the estimate and its error.
    pub trusted: bool,
}

/// Posterior draws made ready for estimates of the evidence.
pub struct Bridge<'a> {
    target: &'a dyn Normalised,
    region: Region<'a>,
    chains: usize,
    /// The first and second halves of the chains, moved into the region.
    halves: [Packed; 2],
    /// The log density of the second half.
    log_density: Vec<Lanes>,
    /// The part of that which another prior changes.
    log_prior: Vec<Lanes>,
    /// The rows of the second half whose true coordinates are lost, because a value underflowed.
    lost: Vec<usize>,
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}

/// The squared relative error of a mean of `size` effective values.
fn squared_error(values: &[f64], size: f64) -> f64 {
    variance(values) / mean(values).powi(2) / size
}

/// The log density at each point, a batch to a thread.
fn log_density(target: &dyn Normalised, points: &Packed) -> Vec<Lanes> {
    let rows: Vec<u32> = (0..points.rows() as u32).collect();
    let score = |rows: &[u32]| {
        let (mut batch, mut out) = (Packed::default(), Vec::new());
        batch.gather(points, rows);
        target.log_density(&batch, &mut out);
        out
    };
    rows.par_chunks(32 * LANES).flat_map_iter(score).collect()
}

/// The log prior at each point, which needs no pass over the rows; or the whole density if it has no such part.
fn log_prior(target: &dyn Normalised, points: &Packed) -> Vec<Lanes> {
    let mut out = Vec::new();
    if target.log_prior(points, &mut out) { out } else { log_density(target, points) }
}

fn log_weights(proposal: &Proposal, points: &Packed, log_density: &[Lanes]) -> Vec<Lanes> {
    let mut out = Vec::new();
    proposal.log_weights(points, log_density, &mut Packed::default(), &mut out);
    out
}

/// Fits one t to the points, and doubles the parts for as long as they are needed and supported.
fn imitate(target: &dyn Normalised, points: &Packed) -> Option<Proposal> {
    let (count, dimension) = (points.rows(), points.width());
    let columns = (0..dimension).map(|at| (0..count).map(|row| points.get(row, at)).collect::<Vec<_>>());
    let (centre, spread): (Vec<_>, Vec<_>) = columns.map(|column| (mean(&column), variance(&column))).unzip();
    let root = Matrix::diagonal(&spread).cholesky()?;
    let mut weights = vec![Lanes::ZERO; points.packs()];
    flat_mut(&mut weights)[..count].fill(1.0);
    let refit = |start, steps, freedom| {
        (0..steps).fold(start, |old: Proposal, _| old.refit(points, &weights, freedom))
    };

    let mut proposal = refit(Proposal::new(vec![Part { weight: 1.0, centre, root }], 30), 4, 30);
    let most_parts = MOST_PARTS.min(count / (dimension * (dimension + 3) / 2 + 30));
    let density = if most_parts > 1 { log_density(target, points) } else { Vec::new() };
    while 2 * proposal.parts().len() <= most_parts
        && variance(&flat(&log_weights(&proposal, points, &density))[..count]) > EVEN_WEIGHTS
    {
        let parts = proposal.parts().len();
        let seeds = (0..parts).map(|part| points.row((2 * part + 1) * count / (2 * parts)).collect());
        proposal = refit(seeds.fold(proposal, |old, seed| old.grown(seed, 0.5 / parts as f64)), 8, 10);
    }
    Some(proposal)
}

/// Sets `out` to 1 / (1 + exp(sign × (log weight − shift))).
fn logistic(log_weights: &[Lanes], sign: f64, shift: f64, out: &mut [Lanes]) {
    vectorised!(simd => for (out, log_weight) in out.iter_mut().zip(log_weights) {
        *out = (splat(simd, 1.0) / (((log_weight.load(simd) - shift) * sign).exp() + 1.0)).lanes();
    });
}

impl<'a> Bridge<'a> {
    /// The draws worth using: more where they are cheap to score, or must fix a large covariance.
    pub fn draws_wanted(target: &dyn Normalised) -> usize {
        ((1e8 / target.cost()) as usize).clamp(2000, 16_000).max(40 * target.dimension())
    }

    /// Takes draws that hold chain after chain, all of one length, with `lp__` last. Too few give nothing.
    pub fn new(target: &'a dyn Normalised, draws: &Draws, chains: usize) -> Option<Self> {
        let length = draws.len() / chains;
        if length < SHORTEST_CHAIN {
            return None;
        }
        let (region, mut draws) = (Region::new(target, draws), draws.clone());
        region.relabel(&mut draws);
        let points = target.points(&draws);
        let mut halves = [0, 1].map(|_| Packed::new(0, points.width()));
        let mut lost = Vec::new();
        for row in 0..chains * length {
            let mut reported = target.parameters().iter().zip(&draws.columns);
            let usable = reported.all(|(parameter, column)| parameter.fixed || column[row] != 0.0)
                && points.row(row).all(|value| value.abs() < UNDERFLOWED);
            let mut point: Vec<f64> = points.row(row).collect();
            region.sort(&mut point);
            let second = row % length >= length / 2;
            lost.extend((second && !usable).then_some(halves[1].rows()));
            if second || usable {
                halves[usize::from(second)].push(&point);
            }
        }
        let log_density = log_density(target, &halves[1]);
        let log_prior = log_prior(target, &halves[1]);
        Some(Self { target, region, chains, halves, log_density, log_prior, lost })
    }

    /// Meng and Wong's (1996) optimal bridge, with Frühwirth-Schnatter's (2004) error, in which the
    /// posterior's term counts for its effective sample size. Draws that never move give nothing.
    pub fn evidence(&self, rng: &mut Rng) -> Option<Evidence> {
        let ([training, points], target) = (&self.halves, self.target);
        if target.dimension() == 0 {
            let log_marginal_likelihood = target.log_density_at(&[]);
            return Some(Evidence { log_marginal_likelihood, se: 0.0, trusted: true });
        }
        let proposal = imitate(target, Some(training).filter(|points| points.rows() > 1)?)?;
        let (count, (proposal, mut drawn)) = (points.rows(), self.pruned_if_better(proposal));
        // The proposal was fitted without the lost points, and has no density to speak of there.
        self.lost.iter().for_each(|&row| flat_mut(&mut drawn)[row] = f64::INFINITY);
        let mut batch = Batch::default();
        proposal.draw((2 * count).next_multiple_of(LANES), &mut batch, rng);
        let mut density = log_density(target, &batch.points);
        self.region.restrict(&batch.points, &mut density);
        let proposed = log_weights(&proposal, &batch.points, &density);

        // With s = ln(Z × proposals / draws), the terms are 1 / (1 + w / eˢ) for the draws and
        // 1 / (1 + eˢ / w) for the proposals. At the solution their sums are equal.
        let (mut of_drawn, mut of_proposed) = (drawn.clone(), proposed.clone());
        let mut shift = *flat_mut(&mut of_drawn)[..count].select_nth_unstable_by(count / 2, f64::total_cmp).1;
        for _ in 0..200 {
            logistic(&drawn, 1.0, shift, &mut of_drawn);
            logistic(&proposed, -1.0, shift, &mut of_proposed);
            let sums = [flat(&of_proposed), &flat(&of_drawn)[..count]].map(|terms| terms.iter().sum::<f64>());
            // Each log sum has a slope of at most 1 in s, so half a step cannot overshoot.
            let step = 0.5 * libm::log(sums[0] / sums[1]);
            shift += step;
            if step.abs() < 1e-9 || !step.is_finite() {
                break;
            }
        }
        let (of_drawn, of_proposed) = (&flat(&of_drawn)[..count], flat(&of_proposed));
        let proposals = of_proposed.len() as f64;
        let ess = ess_mean(of_drawn, self.chains).ok()?.min(count as f64);
        let se = (squared_error(of_drawn, ess) + squared_error(of_proposed, proposals)).sqrt();
        let log_marginal_likelihood = shift - libm::log(proposals / count as f64) + target.log_symmetries();
        let trusted = se < TRUSTED_ERROR;
        (log_marginal_likelihood + se).is_finite().then_some(Evidence {
            log_marginal_likelihood,
            se,
            trusted,
        })
    }

    /// The proposal or its [`pruned`] form, whichever gives the draws more even log weights, and those weights.
    fn pruned_if_better(&self, proposal: Proposal) -> (Proposal, Vec<Lanes>) {
        let points = &self.halves[1];
        let weigh = |proposal| {
            let weights = log_weights(&proposal, points, &self.log_density);
            (variance(&flat(&weights)[..points.rows()]), (proposal, weights))
        };
        let prune = |part: &Part| Part { root: pruned(&part.root), ..part.clone() };
        let sparse = (points.width() >= PRUNED_FROM)
            .then(|| weigh(Proposal::new(proposal.parts().iter().map(prune).collect(), PRUNED_FREEDOM)));
        let full = weigh(proposal);
        sparse.filter(|sparse| sparse.0 < full.0).unwrap_or(full).1
    }

    /// The evidence of `other`, which differs in its priors alone, from the mean ratio of its density
    /// to this one's. It is trusted only if the ratios are even and their tail is light.
    pub fn reweighted(&self, base: Evidence, other: &dyn Normalised) -> Evidence {
        let points = &self.halves[1];
        let other = log_prior(other, points);
        let log_ratios = flat(&other).iter().zip(flat(&self.log_prior)).map(|(other, base)| other - base);
        let log_ratios = log_ratios.take(points.rows());
        let smoothed = Smoother::new(points.rows()).smooth(log_ratios.clone());
        let ratios: Vec<f64> = log_ratios.map(|log_ratio| libm::exp(log_ratio - smoothed.log_mean)).collect();
        let ess = ess_mean(&ratios, self.chains).unwrap_or(1.0).min(points.rows() as f64);
        let error = squared_error(&ratios, ess).sqrt();
        Evidence {
            log_marginal_likelihood: base.log_marginal_likelihood + smoothed.log_mean,
            se: libm::hypot(base.se, error),
            trusted: base.trusted
                && self.lost.is_empty()
                && error < 0.25 * TRUSTED_ERROR
                && smoothed.pareto_k < PARETO_LIMIT,
        }
    }
}
