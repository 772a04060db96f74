//! The posterior of the covariance's parameters, on the log scale.

use std::cell::RefCell;

use super::lengths;
use super::parameters::{self, Belief, LogNormal};
use super::process::{Covariance, JITTER, Process};
use super::sites::Sites;
use crate::data::{Column, Domain, Request, Role, Rows};
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::packed::{LANES, Lanes, Packed, flat, flat_mut};
use crate::math::random::{self, Rng};
use crate::model::Roles;
use crate::model::posterior::Posterior;
use crate::model::predictive::{Predictive, Regression};
use crate::model::prior::PriorTable;
use crate::sampler::{Bounds, Draws, Kernel, Line, Moves, Parameter, Target, standard_kernel};
use crate::wording::counted;
use crate::{Error, Result};

/// The log of a free parameter stays within this, so that the parameter is a double.
const LARGEST_LOG: f64 = 700.0;
const START_ATTEMPTS: usize = 20;

thread_local! {
    /// Room for one point's parameters and factors.
    static SCRATCH: RefCell<(Vec<f64>, Process)> = RefCell::default();
}

/// y ~ Normal(0, C + noise_var I), where Cᵢⱼ = v0 exp(−½ Σ w\[q\] (xᵢ\[q\] − xⱼ\[q\])²) + a0 +
/// Σ a1\[q\] xᵢ\[q\] xⱼ\[q\].
pub(crate) struct GaussianProcess {
    sites: Sites,
    parameters: Vec<Parameter>,
    beliefs: Vec<Belief>,
    bounds: Vec<Bounds>,
    /// ½ Σ ln f over the sites' counts.
    log_root_counts: f64,
}

/// The value column, and then the inputs.
pub(crate) fn request(roles: &Roles) -> Result<Request> {
    let refuse = |key: &str, fault: &str, help: &str| {
        Err(Error::input(format!("a Gaussian process {fault}"))
            .for_key(format!("data.{key}"))
            .with_help(help))
    };
    let example = "under [data], write for example value = \"y\" and inputs = [\"x1\", \"x2\"]";
    if roles.value.len() != 1 {
        return refuse("value", "takes one value column", example);
    }
    if roles.inputs.is_empty() {
        return refuse("inputs", "needs at least one input column", example);
    }
    for (role, name) in [(Role::Exposure, &roles.exposure), (Role::Trials, &roles.trials)] {
        if name.is_some() {
            return refuse(
                &role.to_string(),
                &format!("takes no {role} column"),
                &format!("leave out `{role}`"),
            );
        }
    }
    let column = |role| move |name: &String| Column { name: Some(name.clone()), role, domain: Domain::Real };
    let columns =
        roles.value.iter().map(column(Role::Value)).chain(roles.inputs.iter().map(column(Role::Input)));
    Ok(Request { columns: columns.collect(), collapse: true, ..Request::default() })
}

impl GaussianProcess {
    /// The posterior given rows that hold the columns of [`request`].
    pub(crate) fn new(rows: &Rows, table: &mut PriorTable) -> Result<Self> {
        let sites = Sites::new(rows)?;
        let (parameters, beliefs) = parameters::read(sites.inputs.width(), Some(&sites), table)?;
        if matches!(beliefs[..], [.., Belief::Fixed(0.0)]) && sites.scatter > 0.0 {
            return Err(Error::input("`noise_var` is fixed at 0, but equal inputs have different values")
                .with_help("leave `noise_var` free, or fix it above 0"));
        }
        let free = beliefs.iter().filter_map(Belief::prior).count();
        let bounds = vec![Bounds { lower: 0.0, upper: f64::INFINITY }; free];
        let log_root_counts = sites.counts.iter().map(|&count| 0.5 * libm::log(count)).sum();
        Ok(Self { sites, parameters, beliefs, bounds, log_root_counts })
    }

    fn condition(&self, process: &mut Process, values: &[f64]) -> f64 {
        let covariance = Covariance::new(values, self.inputs());
        let mut total = process.condition(&self.sites, covariance);
        // The values about their sites' means. With no noise a repeat says nothing new.
        if let noise_var @ f64::MIN_POSITIVE.. = covariance.noise_var {
            total -= self.sites.repeats() * (0.5 * libm::log(noise_var) + LOG_ROOT_TAU)
                + 0.5 * self.sites.scatter / noise_var
                + self.log_root_counts;
        }
        if total.is_finite() { total } else { f64::NEG_INFINITY }
    }

    fn priors(&self) -> impl Iterator<Item = &LogNormal> {
        self.beliefs.iter().filter_map(Belief::prior)
    }

    /// Every parameter's value, given the logs of the free ones.
    fn values(&self, mut logs: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
        let mut last = 0.0;
        self.beliefs.iter().filter_map(move |belief| match belief {
            Belief::Free(_) => logs.next().inspect(|&log| last = log).map(libm::exp),
            Belief::Tied(offset) => Some(libm::exp(last + offset)),
            Belief::Fixed(value) => Some(*value),
        })
    }
}

impl Target for GaussianProcess {
    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn dimension(&self) -> usize {
        self.bounds.len()
    }

    fn bounds(&self) -> &[Bounds] {
        &self.bounds
    }

    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        out.clear();
        out.resize(points.packs(), Lanes::splat(f64::NEG_INFINITY));
        SCRATCH.with_borrow_mut(|(values, process)| {
            for row in (0..points.rows()).filter(|&row| points.row(row).all(|log| log.abs() < LARGEST_LOG)) {
                values.clear();
                values.extend(self.values(points.row(row)));
                let prior: f64 = self.priors().zip(points.row(row)).map(|(p, log)| p.log_density(log)).sum();
                flat_mut(out)[row] = prior + self.condition(process, values);
            }
        });
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        for (row, log_density) in flat(log_density)[..points.rows()].iter().enumerate() {
            let without_jacobian = log_density - points.row(row).sum::<f64>();
            let draw = self.values(points.row(row)).chain([without_jacobian]);
            draws.columns.iter_mut().zip(draw).for_each(|(column, value)| column.push(value));
        }
    }

    fn cost(&self) -> f64 {
        let (sites, inputs) = ((LANES * self.sites.inputs.packs()) as f64, self.inputs() as f64);
        500.0 + sites * (sites * (sites / 300.0 + 0.25 + 0.04 * inputs) + 20.0 + 0.1 * inputs * inputs)
    }

    /// A draw from the prior, pulled towards values that suit the data so that a vague prior does no harm.
    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        const SUITABLE_SD: f64 = 2.0;
        let mut point = Vec::new();
        for _ in 0..START_ATTEMPTS {
            let draw = |prior: &LogNormal| {
                let pull = 1.0 / (1.0 + (SUITABLE_SD / prior.sdlog).powi(2));
                let centre = prior.meanlog + pull * (prior.typical - prior.meanlog);
                centre + SUITABLE_SD * pull.sqrt() * random::normal(rng)
            };
            point = self.priors().map(draw).collect();
            if self.log_density_at(&point).is_finite() {
                break;
            }
        }
        point
    }

    fn lines(&self, mode: &[f64], _: &[f64]) -> Vec<Line> {
        lengths::lines(&self.sites, &self.beliefs, mode)
    }
}

impl Regression for GaussianProcess {
    fn inputs(&self) -> usize {
        self.sites.inputs.width()
    }

    fn log_likelihood(&self, values: &[f64]) -> f64 {
        SCRATCH.with_borrow_mut(|(_, process)| self.condition(process, values))
    }

    fn moments(&self, values: &[f64], inputs: &Packed) -> Vec<[f64; 2]> {
        SCRATCH.with_borrow_mut(|(_, process)| {
            self.condition(process, values);
            process.predict(&self.sites, Covariance::new(values, self.inputs()), inputs)
        })
    }

    fn needs_jitter(&self, values: &[f64]) -> bool {
        let Covariance { v0, noise_var, .. } = Covariance::new(values, self.inputs());
        self.sites.counts.iter().any(|count| noise_var / count < 10.0 * JITTER * v0)
    }

    fn noise_variance(&self, values: &[f64]) -> f64 {
        Covariance::new(values, self.inputs()).noise_var
    }
}

impl Predictive for GaussianProcess {
    fn regression(&self) -> Option<&dyn Regression> {
        Some(self)
    }
}

impl Posterior for GaussianProcess {
    fn title(&self) -> String {
        format!("Gaussian process with {}", counted(self.inputs() as u64, "input"))
    }

    fn kernel(&self, moves: &Moves) -> Result<Box<dyn Kernel + '_>> {
        standard_kernel(self, None, moves)
    }
}
