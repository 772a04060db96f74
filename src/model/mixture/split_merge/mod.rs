//! Split-merge and birth-death moves (Richardson and Green 1997), paired so that k stays fixed, with the
//! labels summed out.
//!
//! With more components than the data need, the spare one shares a real one's rows or has almost no
//! weight. Gibbs takes ever longer to carry it elsewhere as the data grow; this move does it at once.
//!
//! A *reduction* r is a merge or a death. One is picked with a probability P(r | x) that favours those
//! which change the likelihood least, and gives a mixture of k − 1. Given that mixture, the way back is
//! drawn by independence Metropolis-Hastings among all splits and births. A candidate y, proposed with
//! density q(y) in the posterior's coordinates, has weight w(y) = π(y) P(its reduction | y) / q(y), and
//! replaces x with probability min(1, w(y) / w(x)).

mod averaging;
mod birth;
mod splitting;
mod submixture;
#[cfg(test)]
mod tests;

use rand::RngExt;

use self::averaging::Averaging;
use self::birth::Birth;
use self::splitting::{Split, Splitting};
use self::submixture::Submixture;
use super::model::Mixture;
use super::space::{Components, Space};
use super::tuning::{BIRTHS, BIRTHS_WITH_SPREAD, CHANCE_CLUSTER, IDLE_WEIGHT, NEAR, NEGLIGIBLE_COUNT};
use crate::math::linear::{entry, row_and_column};
use crate::math::logs::softplus;
use crate::math::packed::{Packed, flat};
use crate::math::random::{self, Rng};
use crate::model::component::Family;
use crate::sampler::{Target, Transition, accepts};

/// The move within one class of interchangeable components.
struct SplitMerge<'a> {
    target: &'a dyn Target,
    family: &'a dyn Family,
    space: &'a Space,
    class: &'a [usize],
    /// The coordinates in which two components are near or far: their location's, if that is free.
    locations: &'a [usize],
    splitting: Splitting<'a>,
    birth_chance: f64,
    /// The observations that a component can have, and still die without changing the likelihood much.
    negligible_count: f64,
    observations: f64,
    /// The log of the class's weight, which no step changes.
    log_total: f64,
}

/// One point in the forms that the move rewrites for each candidate.
struct Candidate {
    components: Components,
    class: Submixture,
    split: Split,
}

/// Takes `steps` steps on one smaller mixture.
pub(super) fn take(
    target: &dyn Target,
    mixture: &Mixture,
    observations: f64,
    point: &mut [f64],
    steps: usize,
    rng: &mut Rng,
) -> Transition {
    let (family, space) = (&*mixture.family, &mixture.space);
    let class = &space.classes[rng.random_range(0..space.classes.len())].members;
    let free = space.free_coordinates(class[0]);
    if class.len() < 2 || free.is_empty() || !space.assignment.has_free_weight(class[0]) {
        return Transition::Idle;
    }
    let (mut components, width) = (Components::default(), space.width);
    space.unpack(point, &mut components);
    let members = Submixture {
        log_weights: class.iter().map(|&index| components.log_weights[index]).collect(),
        theta: class.iter().flat_map(|&index| &components.theta[index * width..][..width]).copied().collect(),
        width,
    };
    let locations = if free[0] == 0 { &free[family.blocks().location().coordinates.clone()] } else { &free };
    let averaging = Averaging { family, free: &free };
    let (splitting, birth_chance, negligible_count) =
        match family.moment_matching().filter(|_| free.len() == width) {
            Some(pairing) => {
                let negligible_count = NEGLIGIBLE_COUNT + CHANCE_CLUSTER * observations.sqrt();
                (Splitting::new(pairing, width, locations.len()), BIRTHS_WITH_SPREAD, negligible_count)
            }
            None => (Splitting::new(&averaging, free.len(), 0), BIRTHS, NEGLIGIBLE_COUNT),
        };
    let log_total = members.log_total();
    let split = Split { ratio: 0.0, contrast: vec![0.0; free.len()] };
    SplitMerge {
        target,
        family,
        space,
        class,
        locations,
        splitting,
        birth_chance,
        negligible_count,
        observations,
        log_total,
    }
    .walk(Candidate { components, class: members, split }, point, steps, rng)
}

impl SplitMerge<'_> {
    /// The observations of a component with this log weight, if its class has them all.
    fn expected_count(&self, log_weight: f64) -> f64 {
        self.observations * libm::exp(log_weight - self.log_total)
    }

    /// Sets `out[entry(b, a)]` to the weight of merging a < b, or for a = b of its death.
    /// The last is that of doing nothing.
    fn selection_weights(&self, mixture: &Submixture, out: &mut Vec<f64>) {
        let inverse_unit = |member, at| libm::exp(-self.family.log_unit(mixture.theta(member), at));
        let inverse_units: Vec<f64> = (0..mixture.len())
            .flat_map(|member| self.locations.iter().map(move |&at| inverse_unit(member, at)))
            .collect();
        // Near 1 up to an excess of 1, and then falling fast. Its cube must not overflow.
        let fade = |excess: f64| if excess < 1e50 { 1.0 / (1.0 + excess.powi(3)) } else { 0.0 };
        out.clear();
        for b in 0..mixture.len() {
            for a in 0..b {
                let heavier = if mixture.log_weights[a] < mixture.log_weights[b] { b } else { a };
                let inverse_units = &inverse_units[heavier * self.locations.len()..];
                let gap =
                    |(&at, inverse): (&usize, &f64)| (mixture.theta(a)[at] - mixture.theta(b)[at]) * inverse;
                let squares: f64 = self.locations.iter().zip(inverse_units).map(|x| gap(x).powi(2)).sum();
                out.push(fade(squares / (NEAR * NEAR * self.locations.len() as f64)));
            }
            out.push(fade(self.expected_count(mixture.log_weights[b]) / self.negligible_count));
        }
        out.push(IDLE_WEIGHT);
    }

    /// Sets `grown` to `reduced` with one parent split, the lighter part last. Returns the log
    /// density of proposing that, Jacobian included.
    fn split(&self, reduced: &Submixture, parent: usize, split: &Split, grown: &mut Submixture) -> f64 {
        let (last, width, log_weight) = (reduced.len(), reduced.width, reduced.log_weights[parent]);
        grown.log_weights[..last].copy_from_slice(&reduced.log_weights);
        grown.log_weights[parent] -= softplus(split.ratio);
        grown.log_weights[last] = grown.log_weights[parent] + split.ratio;
        let (others, light) = grown.theta.split_at_mut(last * width);
        others.copy_from_slice(&reduced.theta);
        let pair = [&mut others[parent * width..][..width], light];
        let log_jacobian =
            self.splitting.pairing.split(split.share(), reduced.theta(parent), &split.contrast, pair);
        libm::log((1.0 - self.birth_chance) / last as f64)
            + self.splitting.log_density(self.expected_count(log_weight), split)
            - log_jacobian
    }

    /// Sets `grown` to `reduced` and a newborn. Returns the log density of proposing that.
    fn birth(&self, reduced: &Submixture, birth: &Birth, grown: &mut Submixture, rng: &mut Rng) -> f64 {
        let last = reduced.len();
        let (others, newborn) = grown.theta.split_at_mut(last * reduced.width);
        others.copy_from_slice(&reduced.theta);
        let odds = birth.draw(newborn, rng);
        let shrinkage = softplus(odds);
        grown.log_weights.iter_mut().zip(&reduced.log_weights).for_each(|(new, old)| *new = old - shrinkage);
        grown.log_weights[last] = self.log_total + odds - shrinkage;
        self.log_birth(birth, odds, newborn)
    }

    fn log_birth(&self, birth: &Birth, odds: f64, theta: &[f64]) -> f64 {
        libm::log(self.birth_chance) + birth.log_density(odds, theta)
    }

    /// Merges members a and b, and sets `split` to the way back. For a = b it is a death.
    fn reduce(&self, mixture: &Submixture, (a, b): (usize, usize), split: &mut Split) -> Submixture {
        let (mut reduced, log_weights) = (mixture.clone(), &mixture.log_weights);
        if a < b {
            let [heavy, light] = if log_weights[a] < log_weights[b] { [b, a] } else { [a, b] };
            split.ratio = log_weights[light] - log_weights[heavy];
            reduced.log_weights[a] = log_weights[heavy] + softplus(split.ratio);
            let parent = &mut reduced.theta[a * mixture.width..][..mixture.width];
            let pair = [mixture.theta(heavy), mixture.theta(light)];
            self.splitting.pairing.merge(split.share(), pair, parent, &mut split.contrast);
        }
        reduced.remove(b);
        let growth = self.log_total - reduced.log_total();
        reduced.log_weights.iter_mut().for_each(|log_weight| *log_weight += growth);
        reduced
    }

    /// Writes a candidate's class back among the other components, and packs them in order.
    fn pack(&self, Candidate { components, class, .. }: &mut Candidate, point: &mut [f64]) {
        for (member, &index) in self.class.iter().enumerate() {
            components.log_weights[index] = class.log_weights[member];
            components.theta[index * class.width..][..class.width].copy_from_slice(class.theta(member));
        }
        let mut sorted = components.clone();
        self.space.sort(&mut sorted);
        self.space.pack(&sorted, point);
    }

    fn walk(&self, mut candidate: Candidate, point: &mut [f64], steps: usize, rng: &mut Rng) -> Transition {
        let mut weights = Vec::new();
        let log_chance = |weights: &[f64], at: usize| libm::log(weights[at] / weights.iter().sum::<f64>());
        let Candidate { class, split, .. } = &mut candidate;
        self.selection_weights(class, &mut weights);
        let picked = random::categorical(&weights, rng);
        let (b, a) = row_and_column(picked);
        if b == class.len() {
            return Transition::Idle;
        }
        let reduced = self.reduce(class, (a, b), split);
        let birth = Birth::new(self.family, self.space, self.class[0], &reduced, self.observations);
        let log_proposal = if a == b {
            let mut rest = class.clone();
            rest.remove(b);
            self.log_birth(&birth, class.log_weights[b] - rest.log_total(), class.theta(b))
        } else {
            self.split(&reduced, a, split, class)
        };
        let mut corrections = vec![log_chance(&weights, picked) - log_proposal];
        let (mut points, mut packed) = (Packed::from_rows(point.len(), [&*point]), point.to_vec());
        let last = reduced.len();
        for _ in 0..steps {
            let Candidate { class, split, .. } = &mut candidate;
            let (partner, log_proposal) = if random::uniform(rng) < self.birth_chance {
                (last, self.birth(&reduced, &birth, class, rng))
            } else {
                let parent = rng.random_range(0..last);
                self.splitting.draw(self.expected_count(reduced.log_weights[parent]), split, rng);
                (parent, self.split(&reduced, parent, split, class))
            };
            self.selection_weights(class, &mut weights);
            corrections.push(log_chance(&weights, entry(last, partner)) - log_proposal);
            self.pack(&mut candidate, &mut packed);
            points.push(&packed);
        }

        let mut log_density = Vec::new();
        self.target.log_density(&points, &mut log_density);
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
