//! The map between a sampler's point and a mixture's components, and the order of their labels.
//!
//! A point holds the assignment's coordinates, then each component's free coordinates, then the logit
//! of a zero-inflated model's zero weight.

use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed};
use crate::math::vector::*;
use crate::model::assignment::{Assignment, Expansion, Independent, ZeroInflation};
use crate::model::component::{Block, Blocks};
use crate::model::prior::{PriorTable, Slot};
use crate::{Error, Result};

/// Where a component's coordinate comes from.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Point(usize),
    Fixed(f64),
}

/// One point, by component.
#[derive(Clone, Default)]
pub(super) struct Components {
    /// The unpacked assignment, which begins with each component's log weight up to a constant.
    pub log_weights: Vec<f64>,
    /// Each slot's coordinates, fixed ones included.
    pub theta: Vec<f64>,
}

/// A batch of points, by component.
#[derive(Default)]
pub(super) struct Expanded {
    pub theta: Packed,
    /// With any structural zero after the assignment's columns, and after the components' shares.
    pub assignment: Expansion,
}

/// Components with the same priors and fixed values, which only their order tells apart.
pub(super) struct Class {
    pub members: Vec<usize>,
    /// The coordinate that orders them. With none free, their weights do.
    key: Option<usize>,
}

/// One parameter's values in each component, where they are fixed.
type Fixed = Vec<Option<Vec<f64>>>;

pub(super) struct Space {
    pub assignment: Box<dyn Assignment>,
    pub zero: Option<ZeroInflation>,
    pub components: usize,
    /// The components, then any structural zero.
    pub slots: Vec<Slot>,
    /// By parameter.
    pub fixed: Vec<Fixed>,
    pub classes: Vec<Class>,
    pub dimension: usize,
    /// Coordinates per component.
    pub width: usize,
    /// The columns of the assignment and of any structural zero.
    weight_columns: usize,
    origins: Vec<Origin>,
}

/// The coordinates of a parameter's fixed values.
fn fixed_coordinates(block: &Block, values: &[f64]) -> Result<Vec<f64>> {
    let (key, mut coordinates) = (format!("model.fixed.{}", block.name), vec![0.0; block.coordinates.len()]);
    match block.link.unconstrain(values, &mut coordinates) {
        Ok(()) => Ok(coordinates),
        Err(rule) => Err(Error::input(format!("`{key}` must be {rule}")).for_key(key)),
    }
}

impl Space {
    /// `zero` is the coordinates of a structural zero, if there is one.
    pub fn new(blocks: &Blocks, zero: Option<&[f64]>, table: &mut PriorTable) -> Result<Self> {
        let k = table.components;
        let read = |block: &Block| {
            table.fixed((block.name, block.prior.name()), k, &block.link.shape(), block.prior.range())
        };
        let fixed = blocks.all().iter().map(read).collect::<Result<Vec<_>>>()?;
        let assignment: Box<dyn Assignment> = Box::new(Independent::read(table)?);

        let (mut dimension, mut origins, mut slots) = (assignment.dimension(), Vec::new(), Vec::new());
        for component in 0..k {
            for (block, fixed) in blocks.all().iter().zip(&fixed) {
                if let Some(values) = &fixed[component] {
                    origins.extend(fixed_coordinates(block, values)?.into_iter().map(Origin::Fixed));
                } else {
                    origins.extend((dimension..dimension + block.coordinates.len()).map(Origin::Point));
                    dimension += block.coordinates.len();
                }
            }
            slots.push(Slot {
                component,
                free: fixed.iter().map(|fixed| fixed[component].is_none()).collect(),
            });
        }
        if let Some(theta) = zero {
            slots.push(Slot { component: k, free: vec![false; fixed.len()] });
            origins.extend(theta.iter().copied().map(Origin::Fixed));
        }
        let zero = zero.map(|_| ZeroInflation::read(table)).transpose()?;
        let mut space = Self {
            dimension: dimension + zero.as_ref().map_or(0, ZeroInflation::dimension),
            weight_columns: assignment.columns().len() + slots.len() - k,
            components: k,
            width: blocks.width(),
            classes: Vec::new(),
            assignment,
            zero,
            slots,
            fixed,
            origins,
        };
        space.classes = space.find_classes(blocks);
        Ok(space)
    }

    fn find_classes(&self, blocks: &Blocks) -> Vec<Class> {
        let mut classes: Vec<Class> = Vec::new();
        for b in 0..self.components {
            let is_alike = |a: usize| {
                let mut priors = blocks.all().iter().zip(&self.slots[a].free);
                self.is_swappable(a, b)
                    && self.assignment.is_same(a, b)
                    && priors.all(|(block, free)| !free || block.prior.is_same(a, b))
            };
            match classes.iter_mut().find(|class| is_alike(class.members[0])) {
                Some(class) => class.members.push(b),
                None => {
                    classes.push(Class { members: vec![b], key: self.free_coordinates(b).first().copied() })
                }
            }
        }
        classes
    }

    /// Whether exchanging two labels keeps every fixed value in place.
    pub fn is_swappable(&self, a: usize, b: usize) -> bool {
        self.assignment.is_swappable(a, b) && self.fixed.iter().all(|block| block[a] == block[b])
    }

    /// Exchanges two components' labels.
    pub fn swap(&self, components: &mut Components, a: usize, b: usize) {
        self.assignment.swap(&mut components.log_weights, a, b);
        (0..self.width).for_each(|at| components.theta.swap(a * self.width + at, b * self.width + at));
    }

    pub fn unpack(&self, point: &[f64], components: &mut Components) {
        self.assignment.unpack(point, &mut components.log_weights);
        components.theta.clear();
        components.theta.extend(self.origins.iter().map(|origin| match *origin {
            Origin::Point(at) => point[at],
            Origin::Fixed(value) => value,
        }));
    }

    pub fn pack(&self, components: &Components, point: &mut [f64]) {
        self.assignment.pack(&components.log_weights, point);
        for (origin, &value) in self.origins.iter().zip(&components.theta) {
            if let Origin::Point(at) = *origin {
                point[at] = value;
            }
        }
    }

    /// Applies `change` to a point's components, and leaves the point sorted.
    pub fn rearrange(&self, point: &mut [f64], change: impl FnOnce(&mut Components)) {
        let mut components = Components::default();
        self.unpack(point, &mut components);
        change(&mut components);
        self.sort(&mut components);
        self.pack(&components, point);
    }

    /// Where one of a component's coordinates is in a point, unless it is fixed.
    pub fn position(&self, component: usize, coordinate: usize) -> Option<usize> {
        if let Origin::Point(at) = self.origins[component * self.width + coordinate] {
            Some(at)
        } else {
            None
        }
    }

    /// Which of a component's coordinates are free.
    pub fn free_coordinates(&self, component: usize) -> Vec<usize> {
        (0..self.width).filter(|&coordinate| self.position(component, coordinate).is_some()).collect()
    }

    /// Puts a component's fixed coordinates back.
    pub fn impose_fixed(&self, component: usize, theta: &mut [f64]) {
        for (origin, theta) in self.origins[component * self.width..].iter().zip(theta) {
            if let Origin::Fixed(value) = *origin {
                *theta = value;
            }
        }
    }

    /// Sorts the components of each class.
    pub fn sort(&self, components: &mut Components) {
        for Class { members, key } in &self.classes {
            let value = |components: &Components, index: usize| {
                key.map_or(components.log_weights[index], |key| components.theta[index * self.width + key])
            };
            for sorted in 1..members.len() {
                let mut at = sorted;
                while at > 0 && value(components, members[at - 1]) > value(components, members[at]) {
                    self.swap(components, members[at - 1], members[at]);
                    at -= 1;
                }
            }
        }
    }

    /// Sets the log density of unsorted points to −∞.
    pub fn restrict(&self, points: &Packed, log_density: &mut [Lanes]) {
        for Class { members, key } in &self.classes {
            let column = |index| {
                key.map_or_else(|| self.assignment.weight_coordinate(index), |key| self.position(index, key))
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
    pub fn expand(&self, points: &Packed, Expanded { theta, assignment }: &mut Expanded) {
        theta.reshape(points.rows(), self.origins.len());
        vectorised!(simd => for pack in 0..points.packs() {
            let point = points.pack(pack);
            for (theta, origin) in theta.pack_mut(pack).iter_mut().zip(&self.origins) {
                *theta = match *origin {
                    Origin::Point(at) => point[at].load(simd).lanes(),
                    Origin::Fixed(value) => Lanes::splat(value),
                };
            }
        });
        assignment.log_values.reshape(points.rows(), self.weight_columns);
        assignment.log_shares.reshape(points.rows(), self.slots.len());
        assignment.log_prior.resize(points.packs(), Lanes::ZERO);
        assignment.log_jacobian.resize(points.packs(), Lanes::ZERO);
        self.assignment.expand(points, assignment);
        if let Some(zero) = &self.zero {
            zero.expand(points, assignment);
        }
    }
}
