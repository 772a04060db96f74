//! Takes one component out of a mixture and puts it back elsewhere, with z summed out.
//!
//! With more components than the data need, the spare one shares a real one's rows or holds almost no
//! weight. Gibbs takes ever longer to carry it elsewhere as the data grow; this move does it at once.
//!
//! A *reduction* merges a pair or drops a component. One is picked, with a probability P that favours
//! those the data would not notice. Given the smaller mixture, the way back is drawn by independence
//! Metropolis-Hastings among all splits and births. A candidate's weight is its posterior
//! density times P times the Jacobian, over its proposal density.

mod averaging;
mod birth;
mod peers;
mod splitting;
#[cfg(test)]
mod tests;

use rand::RngExt;

use self::averaging::Averaging;
use self::birth::Birth;
use self::peers::Peers;
use self::splitting::{Split, Splitting};
use crate::math::linear::{entry, row_and_column};
use crate::math::logs::softplus;
use crate::math::packed::{Packed, flat};
use crate::math::random::{self, Rng};
use crate::model::mixture::family::Family;
use crate::model::mixture::space::{Components, Space};
use crate::sampler::{Target, Transition, accepts};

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
struct Leaping<'a> {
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
pub(super) fn take(
    (target, family, space): (&dyn Target, &dyn Family, &Space),
    observations: f64,
    point: &mut [f64],
    steps: usize,
    rng: &mut Rng,
) -> Transition {
    let class = &space.classes[rng.random_range(0..space.classes.len())].members;
    let free = space.free_coordinates(class[0]);
    if class.len() < 2 || free.is_empty() || space.weights.fixed(class[0]).is_some() {
        return Transition::Idle;
    }
    let (mut components, width) = (Components::default(), space.width);
    space.unpack(point, &mut components);
    let peers = Peers {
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
    let log_total = peers.log_total();
    let leaping = Leaping {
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
    leaping.walk(target, (peers, components, split), point, steps, rng)
}

impl Leaping<'_> {
    /// The observations that a component of this log weight holds, if its class holds them all.
    fn held(&self, log_weight: f64) -> f64 {
        self.observations * libm::exp(log_weight - self.log_total)
    }

    /// Sets `appeals[entry(b, a)]` to the appeal of merging a < b, or for a = b of dropping it.
    /// The last is that of doing nothing.
    fn appeals(&self, peers: &Peers, appeals: &mut Vec<f64>) {
        let inverse_unit = |peer, at| libm::exp(-self.family.log_unit(peers.own(peer), at));
        let inverse_units: Vec<f64> = (0..peers.len())
            .flat_map(|peer| self.locations.iter().map(move |&at| inverse_unit(peer, at)))
            .collect();
        let fade = |excess: f64| if excess < 1e50 { 1.0 / (1.0 + excess.powi(3)) } else { 0.0 };
        appeals.clear();
        for b in 0..peers.len() {
            for a in 0..b {
                let heavier = if peers.log_weights[a] < peers.log_weights[b] { b } else { a };
                let inverse_units = &inverse_units[heavier * self.locations.len()..];
                let gap = |(&at, inverse): (&usize, &f64)| (peers.own(a)[at] - peers.own(b)[at]) * inverse;
                let squares: f64 = self.locations.iter().zip(inverse_units).map(|x| gap(x).powi(2)).sum();
                appeals.push(fade(squares / (NEAR * NEAR * self.locations.len() as f64)));
            }
            appeals.push(fade(self.held(peers.log_weights[b]) / self.unnoticed));
        }
        appeals.push(IDLE_APPEAL);
    }

    /// Sets `grown` to `reduced` with one parent split, the lighter part last. Returns the log
    /// density of proposing that, Jacobian included.
    fn split(&self, reduced: &Peers, parent: usize, split: &Split, grown: &mut Peers) -> f64 {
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
    fn bear(&self, reduced: &Peers, birth: &Birth, grown: &mut Peers, rng: &mut Rng) -> f64 {
        let last = reduced.len();
        let (others, newborn) = grown.own.split_at_mut(last * reduced.width);
        others.copy_from_slice(&reduced.own);
        let odds = birth.draw(newborn, rng);
        let shrinkage = softplus(odds);
        grown.log_weights.iter_mut().zip(&reduced.log_weights).for_each(|(new, old)| *new = old - shrinkage);
        grown.log_weights[last] = self.log_total + odds - shrinkage;
        self.log_birth(birth, odds, newborn)
    }

    fn log_birth(&self, birth: &Birth, odds: f64, own: &[f64]) -> f64 {
        libm::log(self.birth_chance) + birth.log_density(odds, own)
    }

    /// Merges peers a and b, and sets `split` to the way back; or drops a = b.
    fn reduce(&self, peers: &Peers, (a, b): (usize, usize), split: &mut Split) -> Peers {
        let (mut reduced, log_weights) = (peers.clone(), &peers.log_weights);
        if a < b {
            let [heavy, light] = if log_weights[a] < log_weights[b] { [b, a] } else { [a, b] };
            split.ratio = log_weights[light] - log_weights[heavy];
            reduced.log_weights[a] = log_weights[heavy] + softplus(split.ratio);
            let parent = &mut reduced.own[a * peers.width..][..peers.width];
            let pair = [peers.own(heavy), peers.own(light)];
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
        (mut peers, mut components, mut split): (Peers, Components, Split),
        point: &mut [f64],
        steps: usize,
        rng: &mut Rng,
    ) -> Transition {
        let mut appeals = Vec::new();
        let log_chance = |appeals: &[f64], at: usize| libm::log(appeals[at] / appeals.iter().sum::<f64>());
        self.appeals(&peers, &mut appeals);
        let picked = random::categorical(&appeals, rng);
        let (b, a) = row_and_column(picked);
        if b == peers.len() {
            return Transition::Idle;
        }
        let reduced = self.reduce(&peers, (a, b), &mut split);
        let birth = Birth::new(self.family, self.space, self.class[0], &reduced, self.observations);
        let log_proposal = if a == b {
            let mut rest = peers.clone();
            rest.remove(b);
            self.log_birth(&birth, peers.log_weights[b] - rest.log_total(), peers.own(b))
        } else {
            self.split(&reduced, a, &split, &mut peers)
        };
        let mut corrections = vec![log_chance(&appeals, picked) - log_proposal];
        let (mut points, mut candidate) = (Packed::from_rows(point.len(), [&*point]), point.to_vec());
        let (last, width) = (reduced.len(), reduced.width);
        for _ in 0..steps {
            let (partner, log_proposal) = if random::uniform(rng) < self.birth_chance {
                (last, self.bear(&reduced, &birth, &mut peers, rng))
            } else {
                let parent = rng.random_range(0..last);
                self.splitting.draw(self.held(reduced.log_weights[parent]), &mut split, rng);
                (parent, self.split(&reduced, parent, &split, &mut peers))
            };
            self.appeals(&peers, &mut appeals);
            corrections.push(log_chance(&appeals, entry(last, partner)) - log_proposal);
            for (peer, &index) in self.class.iter().enumerate() {
                components.log_weights[index] = peers.log_weights[peer];
                components.own[index * width..][..width].copy_from_slice(peers.own(peer));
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
            let accepted = accepts(log_weight(row) - log_weight(current), random::uniform(rng));
            if accepted { row } else { current }
        });
        point.iter_mut().zip(points.row(chosen)).for_each(|(to, value)| *to = value);
        if chosen == 0 { Transition::Stayed } else { Transition::Moved }
    }
}
