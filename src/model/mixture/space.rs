//! The map between a sampler's point and a mixture's components, and the order of their labels.
//!
//! A point holds the weights' coordinates, then each component's free coordinates, then the logit
//! of a zero-inflated model's zero weight.

use super::family::{Family, LOG_ZERO, Slot};
use super::weights::{Weight, Weights};
use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::Rng;
use crate::math::vector::*;
use crate::model::settings::{Argument, Range, Settings};
use crate::{Error, Result};

/// Where a component's coordinate comes from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Point(usize),
    Fixed(f64),
}

/// One point, by component.
#[derive(Clone, Default)]
pub(super) struct Components {
    /// The free ones are known up to a constant.
    pub log_weights: Vec<f64>,
    /// Each component's coordinates, fixed ones included.
    pub own: Vec<f64>,
    width: usize,
}

impl Components {
    /// Exchanges two components' labels.
    pub fn swap(&mut self, a: usize, b: usize) {
        let width = self.width;
        self.log_weights.swap(a, b);
        (0..width).for_each(|at| self.own.swap(a * width + at, b * width + at));
    }
}

/// Components with the same priors and fixed values, which only their order tells apart.
pub(super) struct Class {
    pub members: Vec<usize>,
    /// The coordinate that orders them. With none free, their weights do.
    key: Option<usize>,
}

pub(super) struct Space {
    pub weights: Weights,
    /// The structural zero's weight and its complement, and where their coordinate is.
    pub zero: Option<Weights>,
    pub zero_start: usize,
    /// The components, then the structural zero: a component fixed at 0.
    pub slots: Vec<Slot>,
    /// The reported values of each block and component, where they are fixed.
    pub fixed: Vec<Vec<Option<Vec<f64>>>>,
    pub classes: Vec<Class>,
    pub dimension: usize,
    /// Coordinates per component.
    pub width: usize,
    sources: Vec<Source>,
}

fn zero_weight(settings: &mut Settings) -> Result<Weights> {
    let arguments = ["alpha", "beta"].map(|name| Argument::number(name, Range::SHAPE, 1.0));
    let concentrations = settings.prior("zero_weight.beta", 1, arguments)?.concat();
    let fixed = settings.fixed(("zero_weight", "zero_weight"), 1, &[], Range::PROBABILITY)?.remove(0);
    Weights::new(&concentrations, &[fixed.map(|weight| weight[0]), None], "model.fixed.zero_weight")
}

impl Space {
    pub fn new(family: &dyn Family, inflated: bool, settings: &mut Settings) -> Result<Self> {
        let (k, blocks, width) = (settings.components, family.blocks(), family.sizes().coordinates);
        let read = blocks
            .iter()
            .map(|block| settings.fixed((block.name, block.prior), k, &block.shape, block.range));
        let fixed = read.collect::<Result<Vec<_>>>()?;
        let [concentrations] =
            settings.prior("weight.dirichlet", k, [Argument::number("concentration", Range::SHAPE, 1.0)])?;
        let fixed_weights = settings.fixed(("weight", "weight"), k, &[], Range::PROBABILITY)?;
        let fixed_weights: Vec<_> = fixed_weights.into_iter().map(|weight| Some(weight?[0])).collect();
        let weights = Weights::new(&concentrations, &fixed_weights, "model.fixed.weight")?;

        let (mut dimension, mut sources, mut slots) = (weights.dimension(), Vec::new(), Vec::new());
        for index in 0..k {
            let mut free = [false; 2];
            for (number, (block, fixed)) in blocks.iter().zip(&fixed).enumerate() {
                let mut coordinates = vec![0.0; block.coordinates];
                match &fixed[index] {
                    Some(values) if family.coordinates(number, values, &mut coordinates) => {
                        sources.extend(coordinates.into_iter().map(Source::Fixed));
                    }
                    Some(_) => {
                        let key = format!("model.fixed.{}", block.name);
                        return Err(Error::input(format!("`{key}` must be symmetric and positive definite"))
                            .for_key(key));
                    }
                    None => {
                        sources.extend((dimension..dimension + block.coordinates).map(Source::Point));
                        dimension += block.coordinates;
                        free[number] = true;
                    }
                }
            }
            slots.push(Slot { index, free });
        }

        let (zero, zero_start) = (inflated.then(|| zero_weight(settings)).transpose()?, dimension);
        if let Some(zero) = &zero {
            dimension += zero.dimension();
            slots.push(Slot { index: k, free: [false; 2] });
            sources.push(Source::Fixed(LOG_ZERO));
        }

        let mut space =
            Self { weights, zero, zero_start, slots, fixed, classes: Vec::new(), dimension, width, sources };
        for b in 0..k {
            let same_priors = |a: usize| {
                (0..blocks.len()).all(|block| !space.slots[a].free[block] || family.same_prior(block, a, b))
            };
            let alike = |a: usize| {
                space.swappable(a, b) && space.weights.each[a] == space.weights.each[b] && same_priors(a)
            };
            match space.classes.iter().position(|class| alike(class.members[0])) {
                Some(class) => space.classes[class].members.push(b),
                None => {
                    let key = space.sources[b * width..][..width]
                        .iter()
                        .position(|source| matches!(source, Source::Point(_)));
                    space.classes.push(Class { members: vec![b], key });
                }
            }
        }
        Ok(space)
    }

    /// Whether exchanging two labels keeps every fixed value in place.
    pub fn swappable(&self, a: usize, b: usize) -> bool {
        let weights = [self.weights.each[a], self.weights.each[b]];
        (matches!(weights, [Weight::Free(_), Weight::Free(_)]) || weights[0] == weights[1])
            && self.fixed.iter().all(|block| block[a] == block[b])
    }

    pub fn unpack(&self, point: &[f64], components: &mut Components) {
        self.weights.unpack(&point[..self.weights.dimension()], &mut components.log_weights);
        components.width = self.width;
        components.own.clear();
        components.own.extend(self.sources.iter().map(|source| match *source {
            Source::Point(at) => point[at],
            Source::Fixed(value) => value,
        }));
    }

    pub fn pack(&self, components: &Components, point: &mut [f64]) {
        self.weights.pack(&components.log_weights, &mut point[..self.weights.dimension()]);
        for (source, &value) in self.sources.iter().zip(&components.own) {
            if let Source::Point(at) = *source {
                point[at] = value;
            }
        }
    }

    /// Which of a component's coordinates are free.
    pub fn free_coordinates(&self, index: usize) -> Vec<usize> {
        (0..self.width)
            .filter(|at| matches!(self.sources[index * self.width + at], Source::Point(_)))
            .collect()
    }

    /// Puts a component's fixed coordinates back.
    pub fn impose_fixed(&self, index: usize, own: &mut [f64]) {
        for (source, own) in self.sources[index * self.width..].iter().zip(own) {
            if let Source::Fixed(value) = *source {
                *own = value;
            }
        }
    }

    /// Draws the zero weight, if there is one, given each slot's members.
    pub fn update_zero(&self, members: impl Fn(usize) -> f64, point: &mut [f64], rng: &mut Rng) {
        let Some(zero) = &self.zero else { return };
        let (k, mut log_weights) = (self.weights.each.len(), [0.0; 2]);
        zero.update(
            |side| if side == 0 { members(k) } else { (0..k).map(&members).sum() },
            &mut log_weights,
            rng,
        );
        zero.pack(&log_weights, &mut point[self.zero_start..]);
    }

    /// Sorts the components of each class.
    pub fn sort(&self, components: &mut Components) {
        for Class { members, key } in &self.classes {
            let value = |components: &Components, index: usize| {
                key.map_or(components.log_weights[index], |key| components.own[index * self.width + key])
            };
            for sorted in 1..members.len() {
                let mut at = sorted;
                while at > 0 && value(components, members[at - 1]) > value(components, members[at]) {
                    components.swap(members[at - 1], members[at]);
                    at -= 1;
                }
            }
        }
    }

    /// Sets the log density of unsorted points to −∞.
    pub fn restrict(&self, points: &Packed, log_density: &mut [Lanes]) {
        for Class { members, key } in &self.classes {
            let column = |index: usize| match key.map(|key| self.sources[index * self.width + key]) {
                Some(Source::Point(at)) => Some(at),
                _ => self.weights.coordinate(index),
            };
            for pair in members.windows(2) {
                let (lower, upper) = (column(pair[0]), column(pair[1]));
                vectorised!(simd => for (pack, log_density) in log_density.iter_mut().enumerate() {
                    let [lower, upper] = [lower, upper].map(|column| column.map_or(&Lanes::ZERO, |at| &points.pack(pack)[at]));
                    let unsorted = lower.load(simd).simd_gt(upper.load(simd));
                    *log_density = unsorted.select(splat(simd, f64::NEG_INFINITY), log_density.load(simd)).lanes();
                });
            }
        }
    }

    /// Spreads a batch of points into components, with the weights' log prior and log Jacobian.
    pub fn expand(&self, points: &Packed, out: &mut Expanded) {
        out.own.reshape(points.rows(), self.sources.len());
        out.log_weights.reshape(points.rows(), self.slots.len());
        out.log_shares.reshape(points.rows(), self.slots.len());
        out.log_prior.resize(points.packs(), Lanes::ZERO);
        out.log_jacobian.resize(points.packs(), Lanes::ZERO);
        vectorised!(simd => for pack in 0..points.packs() {
            let point = points.pack(pack);
            for (own, source) in out.own.pack_mut(pack).iter_mut().zip(&self.sources) {
                *own = match *source {
                    Source::Point(at) => point[at],
                    Source::Fixed(value) => Lanes::splat(value),
                };
            }
            let ratios = &point[..self.weights.dimension()];
            let (log_weights, log_shares) = (out.log_weights.pack_mut(pack), out.log_shares.pack_mut(pack));
            let (mut log_prior, mut log_jacobian) = self.weights.expand(simd, ratios, log_weights);
            let mut sides = [Lanes::ZERO; 2];
            if let Some(zero) = &self.zero {
                let terms = zero.expand(simd, &point[self.zero_start..], &mut sides);
                (log_prior, log_jacobian) = (log_prior + terms.0, log_jacobian + terms.1);
            }
            for (log_share, log_weight) in log_shares.iter_mut().zip(&*log_weights) {
                *log_share = (log_weight.load(simd) + sides[1].load(simd)).lanes();
            }
            for slot in self.weights.each.len()..self.slots.len() {
                (log_weights[slot], log_shares[slot]) = (sides[0], sides[0]);
            }
            (out.log_prior[pack], out.log_jacobian[pack]) = (log_prior.lanes(), log_jacobian.lanes());
        });
    }
}

/// A batch of points, by component.
#[derive(Default)]
pub(super) struct Expanded {
    pub own: Packed,
    /// As reported: the components' weights add up to 1, and the zero weight follows them.
    pub log_weights: Packed,
    /// Each slot's share of all rows.
    pub log_shares: Packed,
    pub log_prior: Vec<Lanes>,
    pub log_jacobian: Vec<Lanes>,
}
