//! Ways back from one reduced mixture, gathered so that they are scored together.

use std::cell::OnceCell;

use rand::RngExt;

use super::birth::Birth;
use super::reduction::{SplitMerge, WayBack};
use super::splitting::Split;
use super::submixture::Submixture;
use crate::math::linear::entry;
use crate::math::logs::softplus;
use crate::math::packed::Packed;
use crate::math::random::{self, Rng};
use crate::model::mixture::space::Components;

pub(super) struct Candidates<'a> {
    moves: &'a SplitMerge<'a>,
    reduced: &'a Submixture,
    birth: OnceCell<Birth<'a>>,
    points: Packed,
    /// ln P(reduction | y) − ln q(y) for each point y, as yet without the newborns' densities.
    corrections: Vec<f64>,
    /// The row, the log odds and the coordinates of each newborn.
    newborns: Vec<(usize, f64, Vec<f64>)>,
    /// A point, by component and packed, for whatever lies outside the class.
    outside: (Components, Vec<f64>),
    /// The reduced mixture and one more member, which is last.
    grown: Submixture,
    sorted: Components,
    selection_weights: Vec<f64>,
}

impl<'a> Candidates<'a> {
    /// Whatever lies outside the class is as in `point`.
    pub fn new(moves: &'a SplitMerge<'a>, reduced: &'a Submixture, point: &[f64]) -> Self {
        let mut components = Components::default();
        moves.space.unpack(point, &mut components);
        Self {
            moves,
            reduced,
            birth: OnceCell::new(),
            points: Packed::new(0, point.len()),
            corrections: Vec::new(),
            newborns: Vec::new(),
            grown: Submixture::of(&components, moves.class, reduced.width),
            outside: (components, point.to_vec()),
            sorted: Components::default(),
            selection_weights: Vec::new(),
        }
    }

    fn birth(&self) -> &Birth<'a> {
        let SplitMerge { family, space, class, observations, .. } = *self.moves;
        self.birth.get_or_init(|| Birth::new(family, space, class[0], self.reduced, observations))
    }

    /// Adds the grown mixture, which is reduced by merging its last member with `partner`, or by that one's death.
    fn push_grown(&mut self, partner: usize, log_proposal: f64) {
        let Self { moves, grown, sorted, selection_weights: weights, outside: (outside, point), .. } = self;
        moves.selection_weights(grown, weights);
        let chance = weights[entry(self.reduced.len(), partner)] / weights.iter().sum::<f64>();
        self.corrections.push(libm::log(chance) - log_proposal);
        sorted.log_weights.clone_from(&outside.log_weights);
        sorted.theta.clone_from(&outside.theta);
        grown.write(moves.class, sorted);
        moves.space.sort(sorted);
        moves.space.pack(sorted, point);
        self.points.push(point);
    }

    /// Adds a split of one parent that was proposed with this log density.
    pub fn push_split(&mut self, parent: usize, split: &Split, log_density: f64) {
        let (reduced, grown) = (self.reduced, &mut self.grown);
        let (last, width) = (reduced.len(), reduced.width);
        grown.log_weights[..last].copy_from_slice(&reduced.log_weights);
        grown.log_weights[parent] -= softplus(split.ratio);
        grown.log_weights[last] = grown.log_weights[parent] + split.ratio;
        let (others, light) = grown.theta.split_at_mut(last * width);
        others.copy_from_slice(&reduced.theta);
        let pair = [&mut others[parent * width..][..width], light];
        let log_jacobian =
            self.moves.pairing().split(split.share(), reduced.theta(parent), &split.contrast, pair);
        self.push_grown(parent, log_density - log_jacobian);
    }

    /// Adds a way back as if [`Self::propose`] had drawn it.
    pub fn push(&mut self, way_back: WayBack) {
        let (moves, reduced, last) = (self.moves, self.reduced, self.reduced.len());
        match way_back {
            WayBack::Split(parent, split) => {
                let count = moves.expected_count(reduced.log_weights[parent]);
                let log_chance = libm::log((1.0 - moves.birth_chance) / last as f64);
                self.push_split(parent, &split, log_chance + moves.splitting.log_density(count, &split));
            }
            WayBack::Birth(odds, theta) => {
                let (grown, shrinkage) = (&mut self.grown, softplus(odds));
                let (others, newborn) = grown.theta.split_at_mut(last * reduced.width);
                others.copy_from_slice(&reduced.theta);
                newborn.copy_from_slice(&theta);
                grown
                    .log_weights
                    .iter_mut()
                    .zip(&reduced.log_weights)
                    .for_each(|(new, old)| *new = old - shrinkage);
                grown.log_weights[last] = moves.log_total + odds - shrinkage;
                self.newborns.push((self.points.rows(), odds, theta));
                self.push_grown(last, libm::log(moves.birth_chance));
            }
        }
    }

    /// Adds a random split or birth.
    pub fn propose(&mut self, rng: &mut Rng) {
        let (moves, reduced) = (self.moves, self.reduced);
        if random::uniform(rng) < moves.birth_chance {
            let (odds, theta) = self.birth().draw(rng);
            return self.push(WayBack::Birth(odds, theta));
        }
        let (parent, mut split) = (rng.random_range(0..reduced.len()), moves.blank_split());
        moves.splitting.draw(moves.expected_count(reduced.log_weights[parent]), &mut split, rng);
        self.push(WayBack::Split(parent, split));
    }

    /// The points, and what turns their log densities into log weights. That is NaN where floats have failed.
    pub fn finish(mut self) -> (Packed, Vec<f64>) {
        if !self.newborns.is_empty() {
            let newborns: Vec<_> = self.newborns.iter().map(|(_, odds, theta)| (*odds, &theta[..])).collect();
            for ((row, ..), log_density) in self.newborns.iter().zip(self.birth().log_densities(&newborns)) {
                self.corrections[*row] -= log_density;
            }
        }
        self.corrections.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = f64::NAN);
        (self.points, self.corrections)
    }
}
