//! A mixture's posterior as samplers see it: a log density with z summed out, and a Gibbs sweep.

use std::cell::Cell;

use rand::RngExt;

use super::columns::Columns;
use super::family::{Family, LOG_ZERO, Registration};
use super::observations::Observations;
use super::space::{Components, Expanded, Space};
use super::starts::Sketch;
use super::{allocation, likelihood, split_merge, targeted_starts};
use crate::data::{Domain, Rows};
use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed, flat_mut};
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::posterior::Posterior;
use crate::model::settings::Settings;
use crate::sampler::{
    Auto, Conditionals, Draws, Gibbs, Interchangeable, Kernel, Method, Moves, Parameter, Target, Transition,
    accepts, standard_kernel,
};
use crate::wording::counted;
use crate::{Error, Result};

const MOST_COMPONENTS: usize = 1000;

/// A mixture, its priors and its data.
pub struct Mixture {
    pub(super) family: Box<dyn Family>,
    pub(super) space: Space,
    pub(super) columns: Columns,
    pub(super) counts: bool,
    name: &'static str,
    data: Observations,
    sketch: Sketch,
    observations: f64,
    allocation_cost: f64,
}

/// Buffers that one thread reuses from call to call.
#[derive(Default)]
struct Workspace {
    points: Packed,
    expanded: Expanded,
    coefficients: Packed,
    reported: Packed,
    log_density: Vec<Lanes>,
    totals: Vec<f64>,
    components: Components,
}

fn with_workspace<T>(work: impl FnOnce(&mut Workspace) -> T) -> T {
    thread_local!(static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) });
    let mut workspace = WORKSPACE.take().unwrap_or_default();
    let result = work(&mut workspace);
    WORKSPACE.set(Some(workspace));
    result
}

impl Mixture {
    pub(crate) fn new(
        family: &Registration,
        rows: &Rows,
        names: &[String],
        settings: &mut Settings,
    ) -> Result<Self> {
        if !(1..=MOST_COMPONENTS).contains(&settings.components) {
            let message =
                format!("a mixture has from 1 to {MOST_COMPONENTS} components, not {}", settings.components);
            return Err(Error::input(message).for_key("model.components"));
        }
        if rows.is_empty() {
            return Err(Error::input("there are no observations to fit"));
        }
        let (name, counts, inflated) = (family.name, family.value == Domain::Count, family.inflated);
        let family = (family.build)(rows, names, settings)?;
        let space = Space::new(&*family, inflated, settings)?;
        let data = Observations::new(&*family, rows, space.slots.len());
        Ok(Self {
            columns: Columns::new(&*family, &space),
            sketch: Sketch::new(&*family, rows),
            allocation_cost: allocation::cost(&*family, &data, space.slots.len()),
            observations: rows.observations(),
            counts,
            name,
            family,
            space,
            data,
        })
    }

    /// Works out each point's coefficients, and sets `out` to its log prior and log Jacobian.
    pub(super) fn prepare(
        &self,
        points: &Packed,
        expanded: &mut Expanded,
        coefficients: &mut Packed,
        out: &mut Vec<Lanes>,
    ) {
        self.space.expand(points, expanded);
        out.clone_from(&expanded.log_prior);
        self.family.prepare_all(&self.space.slots, &expanded.own, coefficients, out);
        self.family.add_log_jacobian(&self.space.slots, &expanded.own, &mut expanded.log_jacobian);
        let each = self.family.sizes().coefficients;
        vectorised!(simd => for (pack, out) in out.iter_mut().enumerate() {
            *out = (out.load(simd) + expanded.log_jacobian[pack].load(simd)).lanes();
            for (coefficients, log_weight) in coefficients.pack_mut(pack).chunks_exact_mut(each).zip(expanded.log_shares.pack(pack)) {
                coefficients[0] = (coefficients[0].load(simd) + log_weight.load(simd)).lanes();
            }
        });
    }

    /// Proposes that two components with different priors trade labels. The likelihood stays the
    /// same, so the priors decide. Without it, a chain would keep the labelling that it began with.
    fn trade_labels(&self, point: &mut [f64], work: &mut Workspace, rng: &mut Rng) {
        let k = work.components.log_weights.len();
        let a = rng.random_range(0..k);
        let b = (a + rng.random_range(1..k)) % k;
        if !self.space.swappable(a, b) {
            return;
        }
        work.points.reshape(0, point.len());
        for _ in 0..2 {
            self.space.pack(&work.components, point);
            work.points.push(point);
            work.components.swap(a, b);
        }
        self.prepare(&work.points, &mut work.expanded, &mut work.coefficients, &mut work.log_density);
        let [kept, traded, ..] = work.log_density[0].0;
        if accepts(traded - kept, random::uniform(rng)) {
            work.components.swap(a, b);
        }
    }

    /// Applies `change` to a point's components, and leaves the point sorted.
    pub(super) fn rearrange(&self, point: &mut [f64], change: impl FnOnce(&mut Components)) {
        let mut components = Components::default();
        self.space.unpack(point, &mut components);
        change(&mut components);
        self.space.sort(&mut components);
        self.space.pack(&components, point);
    }
}

impl Posterior for Mixture {
    fn title(&self) -> String {
        let k = self.space.weights.each.len();
        format!("{} mixture with {}", self.name, counted(k as u64, "component"))
    }

    /// Refuses a model whose fixed values rule the data out.
    fn check(&self) -> Result<()> {
        let start = self.start(&mut random::stream([0; 32], 0));
        if self.log_density_at(&start) > 0.1 * LOG_ZERO {
            return Ok(());
        }
        Err(Error::input("the data are impossible under this model, or too large to compute with")
            .with_help("check the fixed values and the data's units"))
    }

    fn kernel(&self, moves: &Moves) -> Result<Box<dyn Kernel + '_>> {
        match moves.plain().filter(|_| self.dimension() > 0) {
            Some(Method::Auto) => Ok(Box::new(Auto::new(self))),
            Some(Method::Gibbs) => Ok(Box::new(Gibbs(self))),
            _ => standard_kernel(self, None, moves),
        }
    }
}

impl Target for Mixture {
    fn parameters(&self) -> &[Parameter] {
        &self.columns.parameters
    }

    fn interchangeable(&self) -> &[Interchangeable] {
        &self.columns.interchangeable
    }

    fn dimension(&self) -> usize {
        self.space.dimension
    }

    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        with_workspace(|work| {
            self.prepare(points, &mut work.expanded, &mut work.coefficients, out);
            likelihood::add(&*self.family, &self.data, &work.coefficients, out);
        });
        flat_mut(out)
            .iter_mut()
            .for_each(|value| *value = if value.is_finite() { *value } else { f64::NEG_INFINITY });
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        let Columns { sources, fixed, first_weight, .. } = &self.columns;
        let k = self.space.weights.each.len();
        with_workspace(|Workspace { expanded, reported, .. }| {
            self.space.expand(points, expanded);
            self.family.add_log_jacobian(&self.space.slots, &expanded.own, &mut expanded.log_jacobian);
            reported.reshape(points.rows(), sources.len());
            self.family.report_all(k, &expanded.own, reported);
            vectorised!(simd => for (pack, log_density) in log_density.iter().enumerate() {
                let row = reported.pack_mut(pack);
                for (weight, log_weight) in row[*first_weight..].iter_mut().zip(expanded.log_weights.pack(pack)) {
                    *weight = log_weight.load(simd).exp().lanes();
                }
                row[sources.len() - 1] = (log_density.load(simd) - expanded.log_jacobian[pack].load(simd)).lanes();
                fixed.iter().for_each(|&(at, value)| row[at] = Lanes::splat(value));
            });
            draws.append(reported, sources.iter().copied());
        });
    }

    fn cost(&self) -> f64 {
        likelihood::cost(&*self.family, &self.data, self.space.slots.len())
            + 1.5 * self.space.dimension as f64
    }

    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        let mut point: Vec<f64> = (0..self.space.dimension).map(|_| 0.5 * random::normal(rng)).collect();
        self.rearrange(&mut point, |components| {
            self.sketch.scatter(&*self.family, &self.space, components, rng)
        });
        point
    }

    fn restart(&self, good: &[f64], rng: &mut Rng) -> Vec<f64> {
        let mut point = good.to_vec();
        self.rearrange(&mut point, |components| {
            self.sketch.relocate(&*self.family, &self.space, components, rng)
        });
        point
    }

    fn targeted_starts(&self, good: &[f64]) -> Vec<Vec<f64>> {
        let mut components = Components::default();
        self.space.unpack(good, &mut components);
        let point = |found| {
            let mut point = good.to_vec();
            self.rearrange(&mut point, |components| *components = found);
            point
        };
        targeted_starts::find((&*self.family, &self.space), &self.data, &components)
            .into_iter()
            .map(point)
            .collect()
    }

    fn canonicalise(&self, point: &mut [f64]) {
        self.rearrange(point, |_| {});
    }

    fn restrict(&self, points: &Packed, log_density: &mut [Lanes]) {
        self.space.restrict(points, log_density);
    }
}

impl Conditionals for Mixture {
    /// Allocations, then each component, then the weights (Abu Hamdah 2015, section 5.2.4). The
    /// sweep treats the labels of a class alike, so sorting afterwards keeps the sorted posterior.
    fn sweep(&self, point: &mut [f64], rng: &mut Rng) -> f64 {
        let (space, each) = (&self.space, self.family.sizes().statistics);
        with_workspace(|work| {
            work.points.reshape(0, point.len());
            work.points.push(point);
            self.prepare(&work.points, &mut work.expanded, &mut work.coefficients, &mut work.log_density);
            work.totals.resize(space.slots.len() * each + 1, 0.0);
            let coefficients = OneLane(work.coefficients.pack(0), 0);
            allocation::draw(
                &*self.family,
                &self.data,
                coefficients,
                self.allocation_cost,
                &mut work.totals,
                rng,
            );
            let log_density = work.log_density[0].0[0] + work.totals[space.slots.len() * each];

            space.unpack(point, &mut work.components);
            self.family.update(&space.slots, &work.totals, &mut work.components.own, rng);
            space.update_zero(|index| work.totals[index * each], point, rng);
            space.weights.update(|index| work.totals[index * each], &mut work.components.log_weights, rng);
            if space.classes.len() > 1 {
                self.trade_labels(point, work, rng);
            }
            space.sort(&mut work.components);
            space.pack(&work.components, point);
            log_density
        })
    }

    fn split_merge(&self, point: &mut [f64], steps: usize, rng: &mut Rng) -> Transition {
        split_merge::take((self, &*self.family, &self.space), self.observations, point, steps, rng)
    }

    fn split_merge_cost(&self) -> f64 {
        self.cost() + split_merge::step_cost(&self.space)
    }

    fn sweep_cost(&self) -> f64 {
        self.allocation_cost
            + 150.0
            + 40.0 * self.space.dimension as f64 * (1.0 + self.family.sizes().features as f64 / 100.0)
    }
}
