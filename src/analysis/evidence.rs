//! The log marginal likelihood, by bridge sampling between the posterior and a mixture of t fitted to it.
//!
//! The first half of each chain shapes the mixture and the second half enters the estimate, so that
//! overfitting cannot bias it. Both lie in a [`Region`] that holds one of the posterior's equal
//! copies; the number of copies multiplies the result.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::evidence_region::Region;
use super::mass_ratio::{MassRatio, mean, variance};
use super::sparse_normal::sparse_root;
use crate::math::linear::Matrix;
use crate::math::packed::{LANES, Lanes, Packed, flat, flat_mut};
use crate::math::random::Rng;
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
const SPARSE_FROM: usize = 50;
/// The degrees of freedom of a sparse t. With so many coordinates, heavier tails put most points at a wrong radius.
const SPARSE_FREEDOM: u32 = 120;
/// With more coordinates, a full covariance is tried too if there are so many points for each.
const POINTS_FOR_FULL: usize = 40;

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

impl Evidence {
    /// The evidence of `other`, which differs in its priors alone, from the mean ratio of its density to this one's
    /// at the points of so many chains. It is trusted only if the ratios are even and their tail is light.
    pub(super) fn reweighted(
        self,
        (points, chains): (&Packed, usize),
        own: &[Lanes],
        other: &dyn Normalised,
    ) -> Self {
        let (ratio, has_light_tail) =
            MassRatio::weighted(&differences(&log_prior(other, points), own, points.rows()), chains);
        Self {
            log_marginal_likelihood: self.log_marginal_likelihood + ratio.log,
            se: libm::hypot(self.se, ratio.se),
            trusted: self.trusted && ratio.se < 0.25 * TRUSTED_ERROR && has_light_tail,
        }
    }
}

/// The first `count` of `upper` less `lower`.
pub(super) fn differences(upper: &[Lanes], lower: &[Lanes], count: usize) -> Vec<f64> {
    flat(upper).iter().zip(flat(lower)).take(count).map(|(upper, lower)| upper - lower).collect()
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

/// The log density at each point, a batch to a thread.
pub(super) fn log_density(target: &dyn Normalised, points: &Packed) -> Vec<Lanes> {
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
pub(super) fn log_prior(target: &dyn Normalised, points: &Packed) -> Vec<Lanes> {
    let mut out = Vec::new();
    if target.log_prior(points, &mut out) { out } else { log_density(target, points) }
}

fn log_weights(proposal: &Proposal, points: &Packed, log_density: &[Lanes]) -> Vec<Lanes> {
    let mut out = Vec::new();
    proposal.log_weights(points, log_density, &mut Packed::default(), &mut out);
    out
}

fn columns(points: &Packed) -> impl Iterator<Item = Vec<f64>> {
    (0..points.width()).map(|at| (0..points.rows()).map(|row| points.get(row, at)).collect())
}

/// Fits one t with few dependences between its coordinates.
fn imitate_sparsely(points: &Packed) -> Option<Proposal> {
    let centred = |column: Vec<f64>| {
        let mean = mean(&column);
        (mean, column.into_iter().map(|value| value - mean).collect::<Vec<_>>())
    };
    let (centre, columns): (Vec<_>, Vec<_>) = columns(points).map(centred).unzip();
    let root = sparse_root(&columns)?;
    Some(Proposal::new(vec![Part { weight: 1.0, centre, root }], SPARSE_FREEDOM))
}

/// Fits one t to the points, and doubles the parts for as long as they are needed and supported.
fn imitate(target: &dyn Normalised, points: &Packed) -> Option<Proposal> {
    let (count, dimension) = (points.rows(), points.width());
    let (centre, spread): (Vec<_>, Vec<_>) =
        columns(points).map(|column| (mean(&column), variance(&column))).unzip();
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

    /// The estimate. Draws that never move give nothing.
    pub fn evidence(&self, rng: &mut Rng) -> Option<Evidence> {
        let (points, target) = (&self.halves[1], self.target);
        if target.dimension() == 0 {
            let log_marginal_likelihood = target.log_density_at(&[]);
            return Some(Evidence { log_marginal_likelihood, se: 0.0, trusted: true });
        }
        let (count, (proposal, mut drawn)) = (points.rows(), self.best_proposal()?);
        // The proposal was fitted without the lost points, and has no density to speak of there.
        self.lost.iter().for_each(|&row| flat_mut(&mut drawn)[row] = f64::INFINITY);
        let mut batch = Batch::default();
        proposal.draw((2 * count).next_multiple_of(LANES), &mut batch, rng);
        let mut density = log_density(target, &batch.points);
        self.region.restrict(&batch.points, &mut density);
        let proposed = log_weights(&proposal, &batch.points, &density);

        let ratio = MassRatio::bridged(&flat(&drawn)[..count], flat(&proposed), [Some(self.chains), None])?;
        let log_marginal_likelihood = ratio.log + target.log_symmetries();
        Some(Evidence { log_marginal_likelihood, se: ratio.se, trusted: ratio.se < TRUSTED_ERROR })
    }

    /// Whichever of a full and a sparse proposal gives the draws more even log weights, and those weights.
    fn best_proposal(&self) -> Option<(Proposal, Vec<Lanes>)> {
        let [training, points] = Some(&self.halves).filter(|halves| halves[0].rows() > 1)?;
        let is_large = points.width() >= SPARSE_FROM;
        let is_supported = !is_large || training.rows() >= POINTS_FOR_FULL * points.width();
        let proposals = [
            is_supported.then(|| imitate(self.target, training)),
            is_large.then(|| imitate_sparsely(training)),
        ];
        let weighed = proposals.into_iter().flatten().flatten().map(|proposal| {
            let weights = log_weights(&proposal, points, &self.log_density);
            (variance(&flat(&weights)[..points.rows()]), (proposal, weights))
        });
        Some(weighed.min_by(|a, b| a.0.total_cmp(&b.0))?.1)
    }

    /// The evidence of `other`, which differs in its priors alone.
    pub fn reweighted(&self, base: Evidence, other: &dyn Normalised) -> Evidence {
        let base = Evidence { trusted: base.trusted && self.lost.is_empty(), ..base };
        base.reweighted((&self.halves[1], self.chains), &self.log_prior, other)
    }
}
