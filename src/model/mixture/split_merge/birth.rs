//! The proposal for adding a light component to a mixture.
//!
//! An *empty* birth is drawn from the prior given the other components, with a weight near 1 / n. A location-scale family also has
//! births *on the data*. Those take their location from the mixture and the rest from the prior, with a
//! weight near 1 / √n: that of a chance cluster of rows.

use super::submixture::Submixture;
use crate::math::logs::{log_sum_exp, logistic_log_density};
use crate::math::packed::{Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::math::vector::OneLane;
use crate::model::component::{Family, LocationScale};
use crate::model::mixture::space::Space;
use crate::model::mixture::tuning::{DATA_BIRTH_ODDS, DATA_BIRTH_SCALE, DATA_BIRTHS};
use crate::model::prior::Slot;

pub(super) struct Birth<'a> {
    family: &'a dyn Family,
    /// The mixture's members, and then the newborn.
    slots: Vec<Slot>,
    /// Their coordinates. The newborn's are ordinary ones, with the fixed ones in place.
    blank: Vec<f64>,
    /// The log prior of the mixture's members.
    log_prior: f64,
    mixture: &'a Submixture,
    shares: Vec<f64>,
    on_data: Option<OnData<'a>>,
    log_observations: f64,
}

/// What births on the data need.
struct OnData<'a> {
    family: &'a dyn LocationScale,
    /// The mixture's.
    coefficients: Packed,
    /// The newborn, with only its location free.
    slot: [Slot; 1],
}

/// The prior's log density of some slots' free coordinates.
fn log_prior(family: &dyn Family, slots: &[Slot], theta: &[f64]) -> f64 {
    let (theta, mut log_prior) = (Packed::from_rows(theta.len(), [theta]), [Lanes::ZERO]);
    family.blocks().add_log_prior(slots, &theta, &mut log_prior);
    family.blocks().add_log_jacobian(slots, &theta, &mut log_prior);
    log_prior[0].0[0]
}

impl<'a> Birth<'a> {
    /// For a newborn like `component`, beside `mixture`.
    pub fn new(
        family: &'a dyn Family,
        space: &'a Space,
        component: usize,
        mixture: &'a Submixture,
        observations: f64,
    ) -> Self {
        let (slot, mut blank, log_total) =
            (&space.slots[component..=component], family.initial(), mixture.log_total());
        space.impose_fixed(component, &mut blank);
        let on_data =
            family.location_scale().filter(|_| !slot[0].free.contains(&false)).map(|location_scale| {
                let free = (0..slot[0].free.len()).map(|parameter| parameter == 0).collect();
                OnData {
                    family: location_scale,
                    coefficients: family.coefficients_of(&mixture.theta),
                    slot: [Slot { component, free }],
                }
            });
        let shares = mixture.log_weights.iter().map(|log_weight| libm::exp(log_weight - log_total)).collect();
        let slots = vec![slot[0].clone(); mixture.len() + 1];
        Self {
            family,
            log_prior: log_prior(family, &slots[1..], &mixture.theta),
            slots,
            blank: [&mixture.theta[..], &blank].concat(),
            mixture,
            shares,
            on_data,
            log_observations: libm::log(observations + 2.0),
        }
    }

    /// The centre of the log odds of a birth on the data.
    fn data_birth_odds(&self) -> f64 {
        DATA_BIRTH_ODDS - 0.5 * self.log_observations
    }

    /// Draws the newborn's coordinates, and returns its log odds against the rest.
    pub fn draw(&self, theta: &mut [f64], rng: &mut Rng) -> f64 {
        let mut all = self.blank.clone();
        self.family.blocks().draw_last(&self.slots, &mut all, rng);
        theta.copy_from_slice(&all[self.mixture.theta.len()..]);
        let Some(OnData { family, .. }) =
            self.on_data.as_ref().filter(|_| random::uniform(rng) <= DATA_BIRTHS)
        else {
            return random::logistic(rng) - self.log_observations;
        };
        let source = self.mixture.theta(random::categorical(&self.shares, rng));
        family.draw_exact(source, &mut theta[self.family.blocks().location().coordinates.clone()], rng);
        self.data_birth_odds() + DATA_BIRTH_SCALE * random::logistic(rng)
    }

    /// The log density of [`Self::draw`].
    pub fn log_density(&self, odds: f64, theta: &[f64]) -> f64 {
        let prior =
            log_prior(self.family, &self.slots, &[&self.mixture.theta, theta].concat()) - self.log_prior;
        let empty = prior + logistic_log_density(odds + self.log_observations);
        let Some(OnData { family, coefficients, slot }) = &self.on_data else { return empty };

        let (mut features, mut scores) =
            (vec![0.0; self.family.sizes().features], vec![Lanes::ZERO; self.shares.len()]);
        let constant =
            self.family.encode(&theta[self.family.blocks().location().coordinates.clone()], &mut features);
        let row = Packed::from_rows(features.len(), [features]);
        self.family.score_rows(OneLane(coefficients.pack(0), 0), row.pack(0), &mut scores);
        let weighted = scores.iter().zip(&self.shares).enumerate().map(|(member, (score, share))| {
            score.0[0] + family.log_total(self.mixture.theta(member)) + libm::log(*share)
        });
        let location = constant + log_sum_exp(weighted);
        let weight = logistic_log_density((odds - self.data_birth_odds()) / DATA_BIRTH_SCALE)
            - libm::log(DATA_BIRTH_SCALE);
        let on_data = prior - log_prior(self.family, slot, theta) + location + weight;
        log_sum_exp([empty + libm::log(1.0 - DATA_BIRTHS), on_data + libm::log(DATA_BIRTHS)].into_iter())
    }
}
