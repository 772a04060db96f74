//! Every point that the rounds of adaptation have scored, so that each refit learns from them all.
//!
//! A point is weighed against the mixture of all the rounds' proposals (Cornuet, Marin, Mira and Robert 2012). One
//! that an early proposal reached by luck then loses its great weight once a later proposal covers it.

use serde::{Deserialize, Serialize};

use crate::math::level::vectorised;
use crate::math::logs::log_sum_exp;
use crate::math::packed::{LANES, Lanes, Packed, flat, flat_mut};
use crate::math::vector::*;
use crate::sampler::moves::independence::Independence;
use crate::sampler::proposal::Proposal;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Archive {
    /// Each round's proposal, and the points that were drawn from it.
    rounds: Vec<(Proposal, usize)>,
    /// The points' packs, one after another.
    points: Vec<f64>,
    log_density: Vec<f64>,
    /// ln Σ n q(x) over the rounds, where n points were drawn from q.
    log_mixture: Vec<f64>,
}

fn lanes(values: &[f64]) -> Vec<Lanes> {
    values.as_chunks().0.iter().copied().map(Lanes).collect()
}

/// Adds a round's n q(x) to the mixture at each point, and returns −ln q(x).
fn add_round(
    (proposal, count): &(Proposal, usize),
    points: &Packed,
    log_mixture: &mut [Lanes],
) -> Vec<Lanes> {
    let mut inverse = Vec::new();
    proposal.log_weights(points, &vec![Lanes::ZERO; points.packs()], &mut Packed::default(), &mut inverse);
    let log_count = libm::log(*count as f64);
    vectorised!(simd => for (total, inverse) in log_mixture.iter_mut().zip(&inverse) {
        let (old, new) = (total.load(simd), -inverse.load(simd) + log_count);
        *total = (new + (old - new).softplus()).lanes();
    });
    inverse
}

/// How a proposal does on every point so far.
pub(super) struct Review {
    /// The posterior mean of its importance weight, over the mean weight. It is 1 for a perfect proposal. Unlike the
    /// acceptance rate, it shows the few places where a chain would stick for long.
    pub stickiness: f64,
    /// The point that adds most to that.
    pub stickiest: Vec<f64>,
}

impl Archive {
    /// Takes in whole packs of points that were drawn from `proposal`, and puts every point so far in their place.
    pub fn extend(&mut self, proposal: &Proposal, scored: &mut Independence) -> Review {
        let points = &mut scored.batch.points;
        let mut fresh = vec![Lanes::splat(f64::MIN); points.packs()];
        self.rounds.iter().for_each(|round| drop(add_round(round, points, &mut fresh)));
        self.rounds.push((proposal.clone(), points.rows()));
        self.points.extend(flat(points.all_mut()));
        self.log_density.extend(flat(&scored.log_density));

        let mut log_mixture = [lanes(&self.log_mixture), fresh].concat();
        points.reshape(LANES * log_mixture.len(), points.width());
        flat_mut(points.all_mut()).copy_from_slice(&self.points);
        let inverse = add_round(&self.rounds[self.rounds.len() - 1], points, &mut log_mixture);
        self.log_mixture = flat(&log_mixture).to_vec();
        let log_weights: Vec<f64> =
            self.log_density.iter().zip(&self.log_mixture).map(|(p, q)| p - q).collect();
        (scored.log_density, scored.log_weights) = (lanes(&self.log_density), lanes(&log_weights));

        let own_weights = self.log_density.iter().zip(flat(&inverse)).map(|(p, inverse)| p + inverse);
        let terms: Vec<f64> = own_weights.zip(&log_weights).map(|(own, weight)| own + weight).collect();
        let stickiest = (0..terms.len()).max_by(|&a, &b| terms[a].total_cmp(&terms[b])).unwrap_or(0);
        let [log_moment, log_mass] = [terms, log_weights].map(|logs| log_sum_exp(logs.iter().copied()));
        Review {
            stickiness: libm::exp(log_moment - 2.0 * log_mass),
            stickiest: points.row(stickiest).collect(),
        }
    }
}
