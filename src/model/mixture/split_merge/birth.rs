//! The proposal for adding a light component to a mixture.
//!
//! An *empty* birth is drawn from the prior given the other components, with a weight near 1 / n. A location-scale family also has
//! births *on the data*. Those take their location from the mixture and the rest from the prior, with a
//! weight near 1 / √n: that of a chance cluster of rows.

use super::submixture::Submixture;
use crate::math::logs::{log_sum_exp, logistic_log_density};
use crate::math::packed::{LANES, Lanes, Packed, flat};
use crate::math::random::{self, Rng};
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
    mixture: &'a Submixture,
    shares: Vec<f64>,
    on_data: Option<OnData<'a>>,
    log_observations: f64,
    /// The concentration α, or 1 if that is less. Below 1 / n, the log weight has the prior's tail, exp(α x),
    /// so a weight that has underflowed needs no exact value.
    sparsity: f64,
}

/// What births on the data need.
struct OnData<'a> {
    family: &'a dyn LocationScale,
    /// The newborn, with only its location free.
    slot: [Slot; 1],
}

/// The prior's log density of some slots' free coordinates, in each row.
fn log_priors(family: &dyn Family, slots: &[Slot], theta: &Packed) -> Vec<Lanes> {
    let mut log_priors = vec![Lanes::ZERO; theta.packs()];
    family.blocks().add_log_prior(slots, theta, &mut log_priors);
    family.blocks().add_log_jacobian(slots, theta, &mut log_priors);
    log_priors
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
                OnData { family: location_scale, slot: [Slot { component, free }] }
            });
        let shares = mixture.log_weights.iter().map(|log_weight| libm::exp(log_weight - log_total)).collect();
        let slots = vec![slot[0].clone(); mixture.len() + 1];
        Self {
            family,
            slots,
            blank: [&mixture.theta[..], &blank].concat(),
            mixture,
            shares,
            on_data,
            sparsity: space.assignment.concentration().unwrap_or(1.0).min(1.0),
            log_observations: libm::log(observations + 2.0),
        }
    }

    /// The centre of the log odds of a birth on the data.
    fn data_birth_odds(&self) -> f64 {
        DATA_BIRTH_ODDS - 0.5 * self.log_observations
    }

    /// Draws a newborn's log odds against the rest, and its coordinates.
    pub fn draw(&self, rng: &mut Rng) -> (f64, Vec<f64>) {
        let mut theta = self.blank.clone();
        self.family.blocks().draw_last(&self.slots, &mut theta, rng);
        theta.drain(..self.mixture.theta.len());
        let Some(OnData { family, .. }) =
            self.on_data.as_ref().filter(|_| random::uniform(rng) <= DATA_BIRTHS)
        else {
            let excess = Some(random::logistic(rng)).filter(|excess| *excess >= 0.0);
            let excess = excess.unwrap_or_else(|| libm::log(random::uniform(rng)) / self.sparsity);
            return (excess - self.log_observations, theta);
        };
        let source = self.mixture.theta(random::categorical(&self.shares, rng));
        family.draw_exact(source, &mut theta[self.family.blocks().location().coordinates.clone()], rng);
        (self.data_birth_odds() + DATA_BIRTH_SCALE * random::logistic(rng), theta)
    }

    /// The log density of each of several results of [`Self::draw`].
    pub fn log_densities(&self, newborns: &[(f64, &[f64])]) -> Vec<f64> {
        let (family, members) = (self.family, &self.mixture.theta[..]);
        let before =
            log_priors(family, &self.slots[1..], &Packed::from_rows(members.len(), [members]))[0].0[0];
        let grown =
            Packed::from_rows(self.blank.len(), newborns.iter().map(|(_, theta)| [members, theta].concat()));
        let after = log_priors(family, &self.slots, &grown);
        let prior = |row: usize| flat(&after)[row] - before;
        let empty = |row: usize| {
            let excess = newborns[row].0 + self.log_observations;
            let below = || self.sparsity * excess + libm::log(0.5 * self.sparsity);
            prior(row) + if excess < 0.0 { below() } else { logistic_log_density(excess) }
        };
        let Some(OnData { family: spread, slot }) = &self.on_data else {
            return (0..newborns.len()).map(empty).collect();
        };
        let (mut features, mut constants) = (vec![0.0; family.sizes().features], Vec::new());
        let mut rows = Packed::new(0, features.len());
        for (_, theta) in newborns {
            constants
                .push(family.encode(&theta[family.blocks().location().coordinates.clone()], &mut features));
            rows.push(&features);
        }
        let scores = family.scores_of(members, rows.span(0..rows.packs()));
        let level =
            |(member, share): (usize, &f64)| spread.log_total(self.mixture.theta(member)) + libm::log(*share);
        let levels: Vec<f64> = self.shares.iter().enumerate().map(level).collect();
        let alone = Packed::from_rows(self.mixture.width, newborns.iter().map(|(_, theta)| theta));
        let of_location = log_priors(family, slot, &alone);
        let either = |row: usize| {
            let scores = scores[row / LANES * levels.len()..].iter().map(|score| score.0[row % LANES]);
            let location =
                constants[row] + log_sum_exp(scores.zip(&levels).map(|(score, level)| score + level));
            let weight = logistic_log_density((newborns[row].0 - self.data_birth_odds()) / DATA_BIRTH_SCALE);
            let on_data = prior(row) - flat(&of_location)[row] + location + weight;
            let chances = [1.0 - DATA_BIRTHS, DATA_BIRTHS / DATA_BIRTH_SCALE].map(libm::log);
            log_sum_exp([empty(row) + chances[0], on_data + chances[1]].into_iter())
        };
        (0..newborns.len()).map(either).collect()
    }
}
