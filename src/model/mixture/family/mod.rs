//! Component distributions. A family is one file here and one line of [`FAMILIES`].
//!
//! A component has three forms: unconstrained *coordinates* that samplers move, *coefficients* that
//! make a row's log density cheap, and the *reported* parameters.

mod binomial;
mod exponential;
mod multivariate;
mod multivariate_pairing;
mod normal;
mod pairing;
mod poisson;
mod rate;
mod spread;

pub(super) use self::pairing::{Averaging, Pairing};
use super::tiles::{Members, Tiles};
use crate::data::{Column, Domain, Request, RowCheck, Rows};
use crate::error::nearest;
use crate::math::packed::Lanes;
use crate::math::random::Rng;
use crate::math::vector::*;
use crate::model::Roles;
use crate::model::settings::{Range, Settings};
use crate::{Error, Result};

const FAMILIES: &[Registration] = &[
    poisson::POISSON,
    poisson::ZERO_INFLATED,
    binomial::BINOMIAL,
    exponential::EXPONENTIAL,
    normal::NORMAL,
    multivariate::MULTIVARIATE,
];

/// Stands for ln 0, and stays finite when multiplied by a count.
pub(super) const LOG_ZERO: f64 = -1e200;

type Build = fn(&Rows, &[String], &mut Settings) -> Result<Box<dyn Family>>;

/// A family's name, the data that it reads, and how to make it.
pub(crate) struct Registration {
    pub(super) name: &'static str,
    pub(super) value: Domain,
    /// Whether it takes several value columns.
    multivariate: bool,
    /// Whether a point mass at zero joins the components.
    pub(super) inflated: bool,
    /// Whether a value is at most its row's extra column, or at most 1 without that column.
    pub bounded: bool,
    /// The role and domain of an optional second column.
    extra: Option<(&'static str, Domain)>,
    check: Option<RowCheck>,
    pub(super) build: Build,
}

pub(crate) fn find(name: &str) -> Result<&'static Registration> {
    FAMILIES.iter().find(|family| family.name == name).ok_or_else(|| {
        let names: Vec<_> = FAMILIES.iter().map(|family| family.name).collect();
        let guess =
            nearest(name, names.clone()).map_or(String::new(), |guess| format!("did you mean `{guess}`? "));
        Error::input(format!("unknown family `{name}`"))
            .for_key("model.family")
            .with_help(format!("{guess}The families are: {}", names.join(", ")))
    })
}

impl Registration {
    const fn new(name: &'static str, value: Domain, build: Build) -> Self {
        Self {
            name,
            value,
            multivariate: false,
            inflated: false,
            bounded: false,
            extra: None,
            check: None,
            build,
        }
    }

    /// The value columns, then the extra one if it is named.
    pub fn request(&self, roles: &Roles) -> Result<Request> {
        if roles.value.len() > 1 && !self.multivariate {
            return Err(Error::input(format!("the {} family takes one value column", self.name))
                .for_key("data.value")
                .with_help("name one column, or use the multivariate-normal family"));
        }
        if !roles.inputs.is_empty() {
            return Err(Error::input("only a `gp` model takes input columns").for_key("data.inputs"));
        }
        let names = roles.value.iter().cloned().map(Some).chain(roles.value.is_empty().then_some(None));
        let mut columns: Vec<_> =
            names.map(|name| Column { name, role: "value", domain: self.value }).collect();
        for (role, name) in [("exposure", &roles.exposure), ("trials", &roles.trials)] {
            match self.extra {
                _ if name.is_none() => {}
                Some((taken, domain)) if taken == role => {
                    columns.push(Column { name: name.clone(), role, domain })
                }
                _ => {
                    return Err(Error::input(format!("the {} family takes no {role} column", self.name))
                        .for_key(format!("data.{role}"))
                        .with_help(format!("leave out `{role}`, or choose a family that has it")));
                }
            }
        }
        Ok(Request { columns, frequency: None, by: Vec::new(), check: self.check, collapse: true })
    }
}

/// How many numbers each form takes.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Per encoded data row.
    pub features: usize,
    /// Per component.
    pub coordinates: usize,
    /// The coordinates of its first block.
    pub locations: usize,
    /// Per component. The first is added to every row's log density, and takes the log weight.
    pub coefficients: usize,
    /// Per component. The first is its number of members.
    pub statistics: usize,
    /// Per component.
    pub reported: usize,
}

/// A parameter of a component, fixed or free as a whole.
pub(super) struct Block {
    pub name: &'static str,
    /// Its name under `[model.prior]`.
    pub prior: &'static str,
    /// Its dimensions: none for a number.
    pub shape: Vec<usize>,
    pub coordinates: usize,
    pub range: Range,
}

impl Block {
    fn number(name: &'static str, range: Range) -> Self {
        Self { name, prior: name, shape: Vec::new(), coordinates: 1, range }
    }
}

/// Which component is meant, and which of its blocks are free.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Slot {
    pub index: usize,
    pub free: [bool; 2],
}

/// A family's work on single rows and components.
pub(super) trait Family: Tiles + Send + Sync {
    /// Its parameters. Components are ordered by their first free coordinate.
    fn blocks(&self) -> Vec<Block>;

    /// Turns a data row into features. Returns the part of its log density that no parameter affects.
    fn encode(&self, row: &[f64], features: &mut [f64]) -> f64;

    /// The coordinates of one block's reported values, or false if it cannot take them.
    fn coordinates(&self, block: usize, reported: &[f64], out: &mut [f64]) -> bool;

    /// Whether two components have the same prior on a block.
    fn same_prior(&self, block: usize, a: usize, b: usize) -> bool;

    /// The coordinates that a start begins from.
    fn initial(&self) -> Vec<f64> {
        vec![0.0; self.sizes().coordinates]
    }

    /// Centres a component on an encoded row, and keeps its spread.
    fn move_to(&self, features: &[f64], own: &mut [f64]);

    /// Divides a component's spread by a factor, and says whether it has one apart from its location.
    fn narrow(&self, _own: &mut [f64], _log_factor: f64) -> bool {
        false
    }

    /// The log of a change in one coordinate that makes a plainly different component.
    fn log_unit(&self, own: &[f64], coordinate: usize) -> f64;

    /// A way to merge two components that keeps their spread, for a family that has one.
    fn moment_matching(&self) -> Option<&dyn Pairing> {
        None
    }

    /// Updates every component's free blocks given its members' statistics. Any move that keeps
    /// that conditional will do; it need not be conjugate.
    fn update(&self, slots: &[Slot], statistics: &[f64], own: &mut [f64], rng: &mut Rng);

    /// Draws the free blocks from the prior, as a conjugate update with no members does.
    fn draw_prior(&self, slots: &[Slot], no_members: &[f64], own: &mut [f64], rng: &mut Rng) {
        self.update(slots, no_members, own, rng);
    }

    /// Overwrites a data row's values with a draw from one component.
    fn simulate(&self, own: &[f64], row: &mut [f64], rng: &mut Rng);
}

/// The components that have a free block, each with its statistics and coordinates.
fn free_components<'a>(
    layout: Layout,
    slots: &'a [Slot],
    statistics: &'a [f64],
    own: &'a mut [f64],
) -> impl Iterator<Item = (Slot, &'a [f64], &'a mut [f64])> {
    let all = slots.iter().zip(statistics.chunks(layout.statistics)).zip(own.chunks_mut(layout.coordinates));
    all.map(|((&slot, statistics), own)| (slot, statistics, own))
        .filter(|(slot, ..)| slot.free.contains(&true))
}

/// A level, plus a coefficient times each of two features.
#[inline(always)]
fn linear_log_density<S: Simd>(simd: S, coefficients: impl Operands<S>, row: impl Operands<S>) -> Vector<S> {
    let level = row.at(simd, 1).fma(coefficients.at(simd, 2), coefficients.at(simd, 0));
    row.at(simd, 0).fma(coefficients.at(simd, 1), level)
}

/// A family's formulas, written once for every vector level.
pub(super) trait Formula {
    fn layout(&self) -> Layout;

    /// Fills in the coefficients, and returns the log prior of the free blocks.
    fn prepare<S: Simd>(&self, simd: S, slot: Slot, own: &[Lanes], coefficients: &mut [Lanes]) -> Vector<S>;

    /// The part of the log prior that ties the components together, from all their coefficients.
    #[inline(always)]
    fn log_joint_prior<S: Simd>(&self, simd: S, _slots: &[Slot], _coefficients: &[Lanes]) -> Vector<S> {
        splat(simd, 0.0)
    }

    /// The log Jacobian from the free coordinates to the parameters that the prior is on.
    fn log_jacobian<S: Simd>(&self, simd: S, slot: Slot, own: &[Lanes]) -> Vector<S>;

    /// The reported values, block by block.
    fn report<S: Simd>(&self, simd: S, own: &[Lanes], out: &mut [Lanes]);

    /// A row's log density, less what [`Family::encode`] returned.
    fn log_density<S: Simd>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        row: impl Operands<S>,
    ) -> Vector<S>;

    /// The same for several packs of rows, which a long formula can interleave.
    #[inline(always)]
    fn log_densities<S: Simd, const N: usize>(
        &self,
        simd: S,
        coefficients: impl Operands<S>,
        rows: [impl Operands<S>; N],
    ) -> [Vector<S>; N] {
        let mut scores = [splat(simd, 0.0); N];
        for (score, row) in scores.iter_mut().zip(rows) {
            *score = self.log_density(simd, coefficients, row);
        }
        scores
    }

    /// Adds one component's members in a tile to its statistics.
    fn tally<S: Simd>(&self, simd: S, coefficients: OneLane, members: Members, sums: &mut [Lanes]);
}
