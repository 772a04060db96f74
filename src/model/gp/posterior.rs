//! The posterior of the covariance's parameters, on the log scale.

use std::cell::RefCell;

use super::covariance::{Covariance, FurtherTerms, JITTER};
use super::few_sites::{self, FewSites};
use super::lengths;
use super::parameters::{self, Belief, Choice, LogNormal, Priors};
use super::process::Process;
use super::shared_scores::SharedScores;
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
/// With more sites than this, the search for modes looks at blocks of them,
const MOST_SEARCHED_SITES: usize = 400;
/// of at most this many each,
const BLOCK_SITES: usize = 256;
/// unless there are more inputs than this. A block would then be too sparse to show the curve.
const MOST_BLOCKED_INPUTS: usize = 3;

thread_local! {
    /// Room for a pack's parameters and factors.
    static SCRATCH: RefCell<(Vec<f64>, Process, FewSites)> = RefCell::default();
}

/// y ~ Normal(0, C + noise_var I), where Cᵢⱼ = v0 exp(−½ Σ w\[q\] (xᵢ\[q\] − xⱼ\[q\])²) + a0 +
/// Σ a1\[q\] xᵢ\[q\] xⱼ\[q\], plus any further terms.
pub(crate) struct GaussianProcess {
    sites: Sites,
    terms: FurtherTerms,
    parameters: Vec<Parameter>,
    beliefs: Vec<Belief>,
    bounds: Vec<Bounds>,
    /// ½ Σ ln f over the sites' counts.
    log_root_counts: f64,
    /// The observations beyond the first at each site.
    repeats: f64,
    /// The log of the constant that divides the priors' density.
    log_prior_constant: f64,
    /// If there are any, they stand in for the sites and are taken to be independent.
    blocks: Vec<Sites>,
    /// The same posterior with such blocks. It is close for short lengths, which are the costly ones.
    approximation: Option<Box<Self>>,
    scores: SharedScores,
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
    pub(crate) fn new(rows: &Rows, choice: Choice, table: &mut PriorTable) -> Result<Self> {
        let sites = Sites::new(rows)?;
        let inputs = sites.inputs.width();
        let Priors { terms, parameters, beliefs } = parameters::read(inputs, Some(&sites), choice, table)?;
        let first = &beliefs[..beliefs.len() - terms.parameters(inputs)];
        if matches!(first, [.., Belief::Fixed(0.0)]) && sites.scatter > 0.0 {
            return Err(Error::input("`noise_var` is fixed at 0, but equal inputs have different values")
                .with_help("leave `noise_var` free, or fix it above 0"));
        }
        // Blocks would lose count of a cycle between one and the next.
        let is_blocked = sites.counts.len() > MOST_SEARCHED_SITES
            && inputs <= MOST_BLOCKED_INPUTS
            && terms.cycles.is_empty();
        let approximation = is_blocked.then(|| {
            let whole = Self::from_beliefs(sites.clone(), terms.clone(), Vec::new(), beliefs.clone());
            Box::new(Self { blocks: sites.blocks(BLOCK_SITES), ..whole })
        });
        Ok(Self { approximation, ..Self::from_beliefs(sites, terms, parameters, beliefs) })
    }

    pub(super) fn from_beliefs(
        sites: Sites,
        terms: FurtherTerms,
        parameters: Vec<Parameter>,
        beliefs: Vec<Belief>,
    ) -> Self {
        let priors = beliefs.iter().filter_map(Belief::prior);
        Self {
            bounds: vec![Bounds { lower: 0.0, upper: f64::INFINITY }; priors.clone().count()],
            log_root_counts: sites.counts.iter().map(|&count| 0.5 * libm::log(count)).sum(),
            repeats: sites.counts.iter().map(|count| count - 1.0).sum(),
            log_prior_constant: priors.map(|prior| libm::log(prior.sdlog) + LOG_ROOT_TAU).sum(),
            blocks: Vec::new(),
            approximation: None,
            scores: SharedScores::default(),
            sites,
            terms,
            parameters,
            beliefs,
        }
    }

    fn covariance<'a>(&'a self, values: &'a [f64]) -> Covariance<'a> {
        Covariance::new(values, self.inputs(), &self.terms)
    }

    /// The log likelihood or −∞, given the log density of the sites' means.
    fn with_repeats(&self, mut total: f64, noise_var: f64) -> f64 {
        // The values about their sites' means. With no noise a repeat says nothing new.
        if self.repeats != 0.0 && noise_var >= f64::MIN_POSITIVE {
            total -= self.repeats * (0.5 * libm::log(noise_var) + LOG_ROOT_TAU)
                + 0.5 * self.sites.scatter / noise_var
                + self.log_root_counts;
        }
        if total.is_finite() { total } else { f64::NEG_INFINITY }
    }

    /// The sets of sites that are independent of one another.
    fn parts(&self) -> &[Sites] {
        if self.blocks.is_empty() { std::slice::from_ref(&self.sites) } else { &self.blocks }
    }

    fn log_prior_at(&self, logs: impl Iterator<Item = f64>) -> f64 {
        let squares: f64 = self.priors().zip(logs).map(|(prior, log)| prior.squared_z(log)).sum();
        -0.5 * squares - self.log_prior_constant
    }

    fn log_density_alone(&self, point: &[f64]) -> f64 {
        if !is_in_range(point.iter().copied()) {
            return f64::NEG_INFINITY;
        }
        let values: Vec<f64> = self.values(point.iter().copied()).collect();
        self.log_prior_at(point.iter().copied()) + self.log_likelihood(&values)
    }

    /// Scores some rows, each in a lane of its own.
    fn score_together(&self, points: &Packed, rows: &[usize], out: &mut [f64]) {
        SCRATCH.with_borrow_mut(|(values, _, few_sites)| {
            values.clear();
            rows.iter().for_each(|&row| values.extend(self.values(points.row(row))));
            let size = self.beliefs.len();
            let covariances =
                std::array::from_fn(|at| self.covariance(&values[at % rows.len() * size..][..size]));
            let of_means = few_sites.log_densities(&self.sites, &covariances);
            for ((&row, of_means), covariance) in rows.iter().zip(of_means.0).zip(covariances) {
                out[row] =
                    self.log_prior_at(points.row(row)) + self.with_repeats(of_means, covariance.noise_var);
            }
        });
    }

    /// Whether a pack's points can each have a lane.
    fn has_few_sites(&self) -> bool {
        self.sites.counts.len() <= few_sites::MOST_SITES && self.terms == FurtherTerms::default()
    }

    /// The point whose parameters all suit the data.
    pub(super) fn typical(&self) -> Vec<f64> {
        self.priors().map(|prior| prior.typical).collect()
    }

    fn priors(&self) -> impl Iterator<Item = &LogNormal> {
        self.beliefs.iter().filter_map(Belief::prior)
    }

    /// Every parameter's value, given the logs of the free ones.
    pub(super) fn values(&self, mut logs: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
        let mut last = 0.0;
        self.beliefs.iter().filter_map(move |belief| match belief {
            Belief::Free(_) => logs.next().inspect(|&log| last = log).map(libm::exp),
            Belief::Tied(offset) => Some(libm::exp(last + offset)),
            Belief::Fixed(value) => Some(*value),
        })
    }
}

fn is_in_range(mut logs: impl Iterator<Item = f64>) -> bool {
    logs.all(|log| log.abs() < LARGEST_LOG)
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
        let (rows, out) = (0..points.rows(), flat_mut(out));
        if self.has_few_sites() && rows.len() > 1 {
            let rows: Vec<usize> = rows.filter(|&row| is_in_range(points.row(row))).collect();
            return rows.chunks(LANES).for_each(|rows| self.score_together(points, rows, out));
        }
        let points: Vec<Vec<f64>> = rows.map(|row| points.row(row).collect()).collect();
        if self.sites.counts.len() > few_sites::MOST_SITES {
            out[..points.len()]
                .copy_from_slice(&self.scores.of(&points, |point| self.log_density_alone(point)));
        } else {
            out.iter_mut().zip(&points).for_each(|(out, point)| *out = self.log_density_alone(point));
        }
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        for (row, log_density) in flat(log_density)[..points.rows()].iter().enumerate() {
            let without_jacobian = log_density - points.row(row).sum::<f64>();
            let draw = self.values(points.row(row)).chain([without_jacobian]);
            draws.columns.iter_mut().zip(draw).for_each(|(column, value)| column.push(value));
        }
    }

    fn cost(&self) -> f64 {
        let (sites, inputs) = (self.sites.counts.len() as f64, self.inputs() as f64);
        if self.has_few_sites() {
            100.0 + sites * (sites * (sites / 200.0 + 0.2 + 0.02 * inputs) + 0.15 * inputs * inputs)
        } else {
            self.lone_cost()
        }
    }

    fn lone_cost(&self) -> f64 {
        let inputs = self.inputs() as f64;
        let terms = (1 + self.terms.cycles.len() + usize::from(self.terms.has_short)) as f64;
        let of_part = |part: &Sites| {
            let sites = (LANES * part.inputs.packs()) as f64;
            let per_pair = sites / 300.0 + terms * (0.25 + 0.04 * inputs);
            1000.0 + sites * (sites * per_pair + 20.0 * terms + 0.1 * inputs * inputs)
        };
        self.parts().iter().map(of_part).sum()
    }

    fn approximation(&self) -> Option<&dyn Target> {
        self.approximation.as_deref().map(|approximation| approximation as &dyn Target)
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
        lengths::lines(&self.sites, &self.terms, &self.beliefs, mode)
    }
}

impl Regression for GaussianProcess {
    fn inputs(&self) -> usize {
        self.sites.inputs.width()
    }

    fn log_likelihood(&self, values: &[f64]) -> f64 {
        let covariance = self.covariance(values);
        let of_means = SCRATCH.with_borrow_mut(|(_, process, _)| {
            self.parts().iter().map(|part| process.log_density(part, covariance)).sum()
        });
        self.with_repeats(of_means, covariance.noise_var)
    }

    fn moments(&self, values: &[f64], inputs: &Packed) -> Vec<[f64; 2]> {
        SCRATCH
            .with_borrow_mut(|(_, process, _)| process.predict(&self.sites, self.covariance(values), inputs))
    }

    fn needs_jitter(&self, values: &[f64]) -> bool {
        let Covariance { signal_var, noise_var, .. } = self.covariance(values);
        self.sites.counts.iter().any(|count| noise_var / count < 10.0 * JITTER * signal_var)
    }

    fn noise_variance(&self, values: &[f64]) -> f64 {
        self.covariance(values).noise_var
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
