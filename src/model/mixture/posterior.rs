//! A mixture's posterior as samplers see it: a log density with the labels summed out, and a Gibbs sweep.

use std::any::Any;
use std::cell::Cell;
use std::sync::OnceLock;

use rand::RngExt;

use super::coarse::coarsened;
use super::model::{Mixture, Prepared};
use super::regroup::Regrouping;
use super::space::Components;
use super::starts::Subsample;
use super::{groupings, slice_step, split_merge, targeted_starts, tuning};
use crate::data::Rows;
use crate::math::logs::{LOG_ZERO, log_sum_exp};
use crate::math::packed::{Lanes, Packed, flat_mut};
use crate::math::random::{self, Rng};
use crate::math::vector::OneLane;
use crate::model::assignment::{Costs, Scoring};
use crate::model::component::Observations;
use crate::model::posterior::{Normalised, Posterior};
use crate::model::predictive::{Predictive, RowModel};
use crate::sampler::{
    Auto, Conditionals, Draws, Gibbs, Interchangeable, Kernel, Method, Moves, Parameter, Target, Transition,
    accepts, standard_kernel,
};
use crate::wording::counted;
use crate::{Error, Result};

/// A mixture and its data.
pub(crate) struct MixturePosterior {
    mixture: Mixture,
    data: Observations,
    /// The same on coarse rows, if they are much fewer.
    coarse: Option<Box<Self>>,
    regrouping: Option<Regrouping>,
    subsample: Subsample,
    /// Found once, by the first chain that asks.
    groupings: OnceLock<Vec<Vec<f64>>>,
    interchangeable: Vec<Interchangeable>,
    observations: f64,
    costs: Costs,
}

/// Buffers that one thread reuses from call to call.
#[derive(Default)]
struct Workspace {
    points: Packed,
    prepared: Prepared,
    log_prior: Vec<Lanes>,
    statistics: Vec<f64>,
    components: Components,
}

fn with_workspace<T>(work: impl FnOnce(&mut Workspace) -> T) -> T {
    thread_local!(static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) });
    let mut workspace = WORKSPACE.take().unwrap_or_default();
    let result = work(&mut workspace);
    WORKSPACE.set(Some(workspace));
    result
}

impl MixturePosterior {
    pub fn new(mixture: Mixture, rows: &Rows) -> Self {
        let coarse = coarsened(&mixture, rows).map(|(mixture, rows)| Box::new(Self::on_rows(mixture, &rows)));
        let exact = Self::on_rows(mixture, rows);
        let regrouping = Regrouping::new(&exact.mixture, &exact.data).filter(|_| coarse.is_none());
        Self { coarse, regrouping, ..exact }
    }

    fn on_rows(mixture: Mixture, rows: &Rows) -> Self {
        let (family, assignment, slots) =
            (&*mixture.family, &mixture.space.assignment, mixture.space.slots.len());
        let arranged = assignment.arrange(rows).into_iter().map(|row| (row, rows.frequency[row]));
        let data = Observations::new(family, rows, arranged, slots);
        let costs = assignment.costs(Scoring { family, data: &data, slots });
        Self {
            coarse: None,
            regrouping: None,
            subsample: Subsample::new(family, rows),
            groupings: OnceLock::new(),
            interchangeable: mixture.columns.interchangeable(family, &mixture.space, rows.observations()),
            observations: rows.observations(),
            costs,
            data,
            mixture,
        }
    }

    /// Copies of `point` with other components.
    fn points_at(&self, point: &[f64], all: Vec<Components>) -> Vec<Vec<f64>> {
        let with = |found| {
            let mut point = point.to_vec();
            self.mixture.space.rearrange(&mut point, |components| *components = found);
            point
        };
        all.into_iter().map(with).collect()
    }

    fn scoring(&self) -> Scoring<'_> {
        Scoring { family: &*self.mixture.family, data: &self.data, slots: self.mixture.space.slots.len() }
    }

    /// Draws the labels, then conjugate components, then the weights (Abu Hamdah 2015, section 5.2.4).
    /// Labels within a class are treated alike, so sorting afterwards keeps the sorted posterior.
    fn gibbs_sweep(&self, point: &mut [f64], work: &mut Workspace, rng: &mut Rng) -> f64 {
        let Mixture { family, space, .. } = &self.mixture;
        work.points.reshape(0, point.len());
        work.points.push(point);
        self.mixture.prepare(&work.points, &mut work.prepared, &mut work.log_prior);
        let coefficients = OneLane(work.prepared.coefficients.pack(0), 0);
        let log_likelihood = space.assignment.draw_labels(
            self.scoring(),
            coefficients,
            self.costs.labels,
            &mut work.statistics,
            rng,
        );
        let log_density = work.log_prior[0].0[0] + log_likelihood;

        space.unpack(point, &mut work.components);
        if let Some(family) = family.conjugate() {
            family.update(&space.slots, &work.statistics, &mut work.components.theta, rng);
        }
        let each = family.sizes().statistics;
        let members = |slot: usize| work.statistics[slot * each];
        if let Some(zero) = &space.zero {
            zero.update([members(space.components), (0..space.components).map(members).sum()], point, rng);
        }
        space.assignment.update(&members, &mut work.components.log_weights, rng);
        if space.classes.len() > 1 {
            self.swap_labels(point, work, rng);
        }
        space.sort(&mut work.components);
        space.pack(&work.components, point);
        log_density
    }

    /// Proposes that two components with different priors swap labels. The likelihood stays the
    /// same, so the priors decide. Without it, a chain would keep the labelling that it began with.
    fn swap_labels(&self, point: &mut [f64], work: &mut Workspace, rng: &mut Rng) {
        let (space, k) = (&self.mixture.space, self.mixture.space.components);
        let a = rng.random_range(0..k);
        let b = (a + rng.random_range(1..k)) % k;
        if !space.is_swappable(a, b) {
            return;
        }
        work.points.reshape(0, point.len());
        for _ in 0..2 {
            space.pack(&work.components, point);
            work.points.push(point);
            space.swap(&mut work.components, a, b);
        }
        self.mixture.prepare(&work.points, &mut work.prepared, &mut work.log_prior);
        let [kept, swapped, ..] = work.log_prior[0].0;
        if accepts(swapped - kept, random::uniform(rng)) {
            space.swap(&mut work.components, a, b);
        }
    }
}

impl Predictive for MixturePosterior {
    fn row_model(&self) -> Option<&dyn RowModel> {
        Some(&self.mixture)
    }
}

impl Posterior for MixturePosterior {
    fn title(&self) -> String {
        format!(
            "{} mixture with {}",
            self.mixture.name,
            counted(self.mixture.space.components as u64, "component")
        )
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

    fn conditionals(&self) -> Option<&dyn Conditionals> {
        Some(self)
    }

    fn coarse(&self) -> Option<&dyn Posterior> {
        Some(self.coarse.as_deref()?)
    }

    fn normalised(&self) -> Option<&dyn Normalised> {
        Some(self)
    }
}

impl Normalised for MixturePosterior {
    fn log_symmetries(&self) -> f64 {
        self.mixture.space.classes.iter().map(|class| libm::lgamma(class.members.len() as f64 + 1.0)).sum()
    }

    fn points(&self, draws: &Draws) -> Packed {
        self.mixture.points(draws)
    }

    fn growth_weights(
        &self,
        draws: &Packed,
        smaller: (&dyn Normalised, &Packed),
        rng: &mut Rng,
    ) -> Option<[Vec<f64>; 2]> {
        let other: &Self = (smaller.0 as &dyn Any).downcast_ref()?;
        (other.mixture.space.components + 1 == self.mixture.space.components).then_some(())?;
        let sides = [(other, smaller.1), (self, draws)]
            .map(|(side, draws)| (side as &dyn Target, &side.mixture, draws));
        split_merge::growth_weights(sides[0], sides[1], self.observations, rng)
    }
}

impl Target for MixturePosterior {
    fn parameters(&self) -> &[Parameter] {
        &self.mixture.columns.parameters
    }

    fn interchangeable(&self) -> &[Interchangeable] {
        &self.interchangeable
    }

    fn dimension(&self) -> usize {
        self.mixture.space.dimension
    }

    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        with_workspace(|Workspace { prepared, .. }| {
            self.mixture.prepare(points, prepared, out);
            let Prepared { coefficients, expanded, .. } = prepared;
            self.mixture.space.assignment.add_log_likelihood(
                self.scoring(),
                coefficients,
                &expanded.assignment,
                out,
            );
        });
        flat_mut(out)
            .iter_mut()
            .for_each(|value| *value = if value.is_finite() { *value } else { f64::NEG_INFINITY });
    }

    fn log_prior(&self, points: &Packed, out: &mut Vec<Lanes>) -> bool {
        with_workspace(|work| self.mixture.prepare(points, &mut work.prepared, out));
        true
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        with_workspace(|work| self.mixture.report(points, log_density, &mut work.prepared, draws));
    }

    fn cost(&self) -> f64 {
        self.costs.likelihood + tuning::PRIOR_COST * self.dimension() as f64 + self.mixture.prior_cost()
    }

    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        let mut point: Vec<f64> =
            (0..self.dimension()).map(|_| tuning::START_WEIGHTS_SD * random::normal(rng)).collect();
        self.mixture
            .space
            .rearrange(&mut point, |components| self.subsample.seed_all(&self.mixture, components, rng));
        point
    }

    fn restart(&self, good: &[f64], rng: &mut Rng) -> Vec<f64> {
        let mut point = good.to_vec();
        self.mixture
            .space
            .rearrange(&mut point, |components| self.subsample.reseed_one(&self.mixture, components, rng));
        point
    }

    fn targeted_starts(&self, good: &[f64]) -> Vec<Vec<f64>> {
        let mut components = Components::default();
        self.mixture.space.unpack(good, &mut components);
        self.points_at(good, targeted_starts::find(&self.mixture, &self.data, &components))
    }

    fn canonicalise(&self, point: &mut [f64]) {
        self.mixture.space.rearrange(point, |_| {});
    }

    fn restrict(&self, points: &Packed, log_density: &mut [Lanes]) {
        self.mixture.space.restrict(points, log_density);
    }
}

impl Conditionals for MixturePosterior {
    fn sweep(&self, point: &mut [f64], rng: &mut Rng) -> f64 {
        let log_density = with_workspace(|work| self.gibbs_sweep(point, work, rng));
        if self.mixture.family.conjugate().is_none() {
            slice_step::take(self, &self.mixture, point, rng);
        }
        log_density
    }

    fn split_merge(&self, point: &mut [f64], steps: usize, rng: &mut Rng) -> Transition {
        split_merge::take(self, &self.mixture, self.observations, point, steps, rng)
    }

    fn regroup(&self, point: &mut [f64], steps: usize, rng: &mut Rng) -> Transition {
        let take = |regrouping: &Regrouping| regrouping.take(&self.mixture, &self.data, point, steps, rng);
        self.regrouping.as_ref().and_then(take).unwrap_or(Transition::Idle)
    }

    fn regrouping_cost(&self, steps: usize) -> Option<f64> {
        let d = self.regrouping.as_ref().map(|_| self.data.features.width())?;
        Some(tuning::regrouping_cost(self.sweep_cost(), self.observations, d, steps))
    }

    fn coarse(&self) -> Option<&dyn Conditionals> {
        Some(self.coarse.as_deref()?)
    }

    fn good_starts(&self) -> &[Vec<f64>] {
        self.groupings.get_or_init(|| {
            let (point, mut blank) = (vec![0.0; self.dimension()], Components::default());
            self.mixture.space.unpack(&point, &mut blank);
            self.points_at(&point, groupings::find(&self.mixture, &self.subsample.rows, &blank))
        })
    }

    /// With m members, each of a component's coordinates has an sd near its unit over √m, and so has its log weight.
    fn log_volume(&self, point: &[f64]) -> f64 {
        let (Mixture { family, space, .. }, mut components) = (&self.mixture, Components::default());
        space.unpack(point, &mut components);
        let log_weights = &components.log_weights[..space.components];
        let log_total = log_sum_exp(log_weights.iter().copied());
        let members: Vec<f64> =
            log_weights.iter().map(|log| self.observations * libm::exp(log - log_total)).collect();
        let each = components.theta.chunks(space.width).zip(&members).enumerate().map(
            |(component, (theta, members))| {
                let free = space.free_coordinates(component);
                let log_units: f64 = free.iter().map(|&at| family.log_unit(theta, at)).sum();
                log_units - 0.5 * (free.len() + 1) as f64 * libm::log1p(*members)
            },
        );
        each.sum::<f64>() - family.blocks().log_narrowing(&space.slots, &components.theta, &members)
    }

    fn split_merge_cost(&self) -> f64 {
        self.cost() + tuning::split_merge_cost(&self.mixture.space, self.mixture.prior_cost())
    }

    fn sweep_cost(&self) -> f64 {
        let Mixture { family, space, .. } = &self.mixture;
        let gibbs = tuning::sweep_cost(self.costs.labels, space.dimension, family.sizes().features)
            + tuning::hyperprior_cost(self.mixture.prior_cost());
        if family.conjugate().is_some() {
            gibbs
        } else {
            gibbs + tuning::slice_step_cost(self.costs.likelihood, space)
        }
    }
}
