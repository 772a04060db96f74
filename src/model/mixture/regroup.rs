//! Takes one component out of a mixture and puts it back elsewhere, with z summed out.
//!
//! With more components than the data need, the spare one shares a real one's rows or holds almost no
//! weight. Gibbs takes ever longer to carry it elsewhere as the data grow; this move does it at once.
//!
//! A *reduction* merges a pair or drops a component. One is picked, with a probability P that favours
//! those the data would not notice. Given the smaller mixture, the way back is drawn by independence
//! Metropolis-Hastings among all splits and births. A candidate's weight is its posterior
//! density times P times the Jacobian, over its proposal density.

use rand::RngExt;

use super::birth::Birth;
use super::family::{Averaging, Family};
use super::members::Members;
use super::space::{Components, Space};
use super::splitting::{Split, Splitting, softplus};
use crate::math::packed::{Packed, flat};
use crate::math::random::{self, Rng};
use crate::sampler::{Leap, Target};

/// The appeal of doing nothing, against at most 1 for a reduction.
const IDLE_APPEAL: f64 = 0.05;
/// The gap in each location, in standard deviations, at which a merge has half its appeal.
const NEAR: f64 = 1.5;

/// Nominal nanoseconds that a step takes besides scoring its point.
pub(super) fn step_cost(space: &Space) -> f64 {
    let (k, width) = (space.slots.len() as f64, space.width as f64);
    200.0 + 20.0 * k + k * k * width.sqrt() + 3.0 * space.dimension as f64 + 12.0 * width * width.sqrt()
}

/// The move within one class of interchangeable components.
struct Regrouping<'a> {
    family: &'a dyn Family,
    space: &'a Space,
    class: &'a [usize],
    /// The coordinates of the first free block.
    locations: &'a [usize],
    splitting: Splitting<'a>,
    birth_chance: f64,
    /// The observations that a component can hold and hardly be missed.
    unnoticed: f64,
    observations: f64,
    /// The log of the class's weight, which no step changes.
    log_total: f64,
}

/// Takes `steps` steps on one smaller mixture.
pub(super) fn leap(
    (target, family, space): (&dyn Target, &dyn Family, &Space),
    observations: f64,
    point: &mut [f64],
    steps: usize,
    rng: &mut Rng,
) -> Leap {
    let class = &space.classes[rng.random_range(0..space.classes.len())].members;
    let free = space.free_coordinates(class[0]);
    if class.len() < 2 || free.is_empty() || space.weights.fixed(class[0]).is_some() {
        return Leap::Idle;
    }
    let (mut components, width) = (Components::default(), space.width);
    space.unpack(point, &mut components);
    let members = Members {
        log_weights: class.iter().map(|&index| components.log_weights[index]).collect(),
        own: class.iter().flat_map(|&index| &components.own[index * width..][..width]).copied().collect(),
        width,
    };
    let locations = if free[0] == 0 { &free[..family.sizes().locations] } else { &free };
    let averaging = Averaging { family, free: &free };
    // Where components have a spread, the spare one is more often a small bump than half of a pair.
    let (splitting, birth_chance, unnoticed) = match family.moment_matching().filter(|_| free.len() == width)
    {
        Some(pairing) => {
            (Splitting::new(pairing, width, locations.len()), 0.6, 4.0 + 0.7 * observations.sqrt())
        }
        None => (Splitting::new(&averaging, free.len(), 0), 0.15, 4.0),
    };
    let log_total = members.log_total();
    let regrouping = Regrouping {
        family,
        space,
        class,
        locations,
        splitting,
        birth_chance,
        unnoticed,
        observations,
        log_total,
    };
    let split = Split { ratio: 0.0, contrast: vec![0.0; free.len()] };
    regrouping.walk(target, (members, components, split), point, steps, rng)
}

impl Regrouping<'_> {
    /// About how many observations a component of this log weight holds.
    fn held(&self, log_weight: f64) -> f64 {
        self.observations * libm::exp(log_weight - self.log_total)
    }

    /// Sets `appeals[b (b + 1) / 2 + a]` to the appeal of merging a < b, or for a = b of dropping it.
    /// The last is that of doing nothing.
    fn appeals(&self, members: &Members, appeals: &mut Vec<f64>) {
        let inverse_unit = |member, at| libm::exp(-self.family.log_unit(members.own(member), at));
        let inverse_units: Vec<f64> = (0..members.len())
            .flat_map(|member| self.locations.iter().map(move |&at| inverse_unit(member, at)))
            .collect();
        let fade = |excess: f64| if excess < 1e50 { 1.0 / (1.0 + excess.powi(3)) } else { 0.0 };
        appeals.clear();
        for b in 0..members.len() {
            for a in 0..b {
                let heavier = if members.log_weights[a] < members.log_weights[b] { b } else { a };
                let inverse_units = &inverse_units[heavier * self.locations.len()..];
                let gap =
                    |(&at, inverse): (&usize, &f64)| (members.own(a)[at] - members.own(b)[at]) * inverse;
                let squares: f64 = self.locations.iter().zip(inverse_units).map(|x| gap(x).powi(2)).sum();
                appeals.push(fade(squares / (NEAR * NEAR * self.locations.len() as f64)));
            }
            appeals.push(fade(self.held(members.log_weights[b]) / self.unnoticed));
        }
        appeals.push(IDLE_APPEAL);
    }

    /// Sets `grown` to `reduced` with one parent split, the lighter part last. Returns the log
    /// density of proposing that, Jacobian included.
    fn split(&self, reduced: &Members, parent: usize, split: &Split, grown: &mut Members) -> f64 {
        let (last, width, log_weight) = (reduced.len(), reduced.width, reduced.log_weights[parent]);
        grown.log_weights[..last].copy_from_slice(&reduced.log_weights);
        grown.log_weights[parent] -= softplus(split.ratio);
        grown.log_weights[last] = grown.log_weights[parent] + split.ratio;
        let (others, light) = grown.own.split_at_mut(last * width);
        others.copy_from_slice(&reduced.own);
        let pair = [&mut others[parent * width..][..width], light];
        let log_jacobian =
            self.splitting.pairing.split(split.share(), reduced.own(parent), &split.contrast, pair);
        libm::log((1.0 - self.birth_chance) / last as f64)
            + self.splitting.log_density(self.held(log_weight), split)
            - log_jacobian
    }

    /// Sets `grown` to `reduced` and a newborn. Returns the log density of proposing that.
    fn bear(&self, reduced: &Members, birth: &Birth, grown: &mut Members, rng: &mut Rng) -> f64 {
        let last = reduced.len();
        let (others, newborn) = grown.own.split_at_mut(last * reduced.width);
        others.copy_from_slice(&reduced.own);
        let odds = birth.draw(newborn, rng);
        let shrinkage = softplus(odds);
        grown.log_weights.iter_mut().zip(&reduced.log_weights).for_each(|(new, old)| *new = old - shrinkage);
        grown.log_weights[last] = self.log_total + odds - shrinkage;
        libm::log(self.birth_chance) + birth.log_density(odds, newborn)
    }

    /// Merges members a and b, and sets `split` to the way back; or drops a = b.
    fn reduce(&self, members: &Members, (a, b): (usize, usize), split: &mut Split) -> Members {
        let (mut reduced, log_weights) = (members.clone(), &members.log_weights);
        if a < b {
            let [heavy, light] = if log_weights[a] < log_weights[b] { [b, a] } else { [a, b] };
            split.ratio = log_weights[light] - log_weights[heavy];
            reduced.log_weights[a] = log_weights[heavy] + softplus(split.ratio);
            let parent = &mut reduced.own[a * members.width..][..members.width];
            let pair = [members.own(heavy), members.own(light)];
            self.splitting.pairing.merge(split.share(), pair, parent, &mut split.contrast);
        }
        reduced.remove(b);
        let growth = self.log_total - reduced.log_total();
        reduced.log_weights.iter_mut().for_each(|log_weight| *log_weight += growth);
        reduced
    }

    fn walk(
        &self,
        target: &dyn Target,
        (mut members, mut components, mut split): (Members, Components, Split),
        point: &mut [f64],
        steps: usize,
        rng: &mut Rng,
    ) -> Leap {
        let mut appeals = Vec::new();
        let log_chance = |appeals: &[f64], at: usize| libm::log(appeals[at] / appeals.iter().sum::<f64>());
        self.appeals(&members, &mut appeals);
        let picked = random::categorical(&appeals, rng);
        let b = ((8 * picked + 1).isqrt() - 1) / 2;
        if b == members.len() {
            return Leap::Idle;
        }
        let a = picked - b * (b + 1) / 2;
        let reduced = self.reduce(&members, (a, b), &mut split);
        let birth = Birth::new(self.family, self.space, self.class[0], &reduced, self.observations);
        let log_proposal = if a == b {
            let mut rest = members.clone();
            rest.remove(b);
            libm::log(self.birth_chance)
                + birth.log_density(members.log_weights[b] - rest.log_total(), members.own(b))
        } else {
            self.split(&reduced, a, &split, &mut members)
        };
        let mut corrections = vec![log_chance(&appeals, picked) - log_proposal];
        let (mut points, mut candidate) = (Packed::from_rows(point.len(), [&*point]), point.to_vec());
        let (last, width) = (reduced.len(), reduced.width);
        for _ in 0..steps {
            let (partner, log_proposal) = if random::uniform(rng) < self.birth_chance {
                (last, self.bear(&reduced, &birth, &mut members, rng))
            } else {
                let parent = rng.random_range(0..last);
                self.splitting.draw(self.held(reduced.log_weights[parent]), &mut split, rng);
                (parent, self.split(&reduced, parent, &split, &mut members))
            };
            self.appeals(&members, &mut appeals);
            corrections.push(log_chance(&appeals, last * (last + 1) / 2 + partner) - log_proposal);
            for (member, &index) in self.class.iter().enumerate() {
                components.log_weights[index] = members.log_weights[member];
                components.own[index * width..][..width].copy_from_slice(members.own(member));
            }
            let mut sorted = components.clone();
            self.space.sort(&mut sorted);
            self.space.pack(&sorted, &mut candidate);
            points.push(&candidate);
        }

        let mut log_density = Vec::new();
        target.log_density(&points, &mut log_density);
        // Where floats have failed, a state can be neither reached nor left.
        let log_weight = |row: usize| {
            if corrections[row].is_finite() { flat(&log_density)[row] + corrections[row] } else { f64::NAN }
        };
        let chosen = (1..=steps).fold(0, |current, row| {
            let accepted = libm::log(random::uniform(rng)) < log_weight(row) - log_weight(current);
            if accepted { row } else { current }
        });
        point.iter_mut().zip(points.row(chosen)).for_each(|(to, value)| *to = value);
        if chosen == 0 { Leap::Stayed } else { Leap::Moved }
    }
}
