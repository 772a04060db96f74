//! The proposal for adding a light component to a mixture.
//!
//! An *empty* one is drawn from the prior, with a weight near 1 / n. In a family with a spread, a *bump*
//! takes its spread from the prior and its location from the mixture, with a weight near 1 / √n: that
//! of a chance cluster of rows.

use super::peers::Peers;
use crate::math::logs::{log_sum_exp, logistic_log_density};
use crate::math::packed::{Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::math::vector::OneLane;
use crate::model::mixture::family::{Family, Slot};
use crate::model::mixture::space::Space;

/// The share of births that are bumps, where there are any.
const BUMPS: f64 = 0.75;
/// The logistic scale of a bump's log odds against the rest.
const BUMP_SCALE: f64 = 0.6;

pub(super) struct Birth<'a> {
    family: &'a dyn Family,
    slot: Slot,
    /// Ordinary coordinates, with the fixed ones in place.
    blank: Vec<f64>,
    mixture: &'a Peers,
    shares: Vec<f64>,
    /// The mixture's coefficients, if bumps are proposed.
    coefficients: Option<Packed>,
    log_observations: f64,
}

impl<'a> Birth<'a> {
    /// For a newborn like component `index`, beside `mixture`.
    pub fn new(
        family: &'a dyn Family,
        space: &Space,
        index: usize,
        mixture: &'a Peers,
        observations: f64,
    ) -> Self {
        let (slot, mut blank, log_total) = (space.slots[index], family.initial(), mixture.log_total());
        space.impose_fixed(index, &mut blank);
        let coefficients = (slot.free == [true; 2]).then(|| family.coefficients_of(&mixture.own));
        let shares = mixture.log_weights.iter().map(|log_weight| libm::exp(log_weight - log_total)).collect();
        Self {
            family,
            slot,
            blank,
            mixture,
            shares,
            coefficients,
            log_observations: libm::log(observations + 2.0),
        }
    }

    /// The centre of a bump's log odds against the rest.
    fn bump_odds(&self) -> f64 {
        -1.3 - 0.5 * self.log_observations
    }

    /// Draws the newborn's coordinates, and returns its log odds against the rest.
    pub fn draw(&self, own: &mut [f64], rng: &mut Rng) -> f64 {
        let sizes = self.family.sizes();
        own.copy_from_slice(&self.blank);
        self.family.draw_prior(&[self.slot], &vec![0.0; sizes.statistics], own, rng);
        if self.coefficients.is_none() || random::uniform(rng) > BUMPS {
            return random::logistic(rng) - self.log_observations;
        }
        let host = self.mixture.own(random::categorical(&self.shares, rng));
        self.family.simulate(host, &mut own[..sizes.locations], rng);
        self.bump_odds() + BUMP_SCALE * random::logistic(rng)
    }

    /// The prior's log density of the free blocks' coordinates.
    fn log_prior(&self, free: [bool; 2], own: &Packed) -> f64 {
        let (slot, mut log_prior) = ([Slot { free, ..self.slot }], [Lanes::ZERO]);
        self.family.prepare_all(&slot, own, &mut Packed::default(), &mut log_prior);
        self.family.add_log_jacobian(&slot, own, &mut log_prior);
        log_prior[0].0[0]
    }

    /// The log density of [`Self::draw`].
    pub fn log_density(&self, odds: f64, own: &[f64]) -> f64 {
        let packed = Packed::from_rows(own.len(), [own]);
        let empty =
            self.log_prior(self.slot.free, &packed) + logistic_log_density(odds + self.log_observations);
        let Some(coefficients) = &self.coefficients else { return empty };

        let sizes = self.family.sizes();
        let (mut features, mut scores) = (vec![0.0; sizes.features], vec![Lanes::ZERO; self.shares.len()]);
        let constant = self.family.encode(&own[..sizes.locations], &mut features);
        let row = Packed::from_rows(features.len(), [features]);
        self.family.score_rows(OneLane(coefficients.pack(0), 0), row.pack(0), &mut scores);
        let weighted = scores.iter().zip(&self.shares).map(|(score, share)| score.0[0] + libm::log(*share));
        let location = constant + log_sum_exp(weighted);
        let weight = logistic_log_density((odds - self.bump_odds()) / BUMP_SCALE) - libm::log(BUMP_SCALE);
        let bump = self.log_prior([false, true], &packed) + location + weight;
        log_sum_exp([empty + libm::log(1.0 - BUMPS), bump + libm::log(BUMPS)].into_iter())
    }
}
