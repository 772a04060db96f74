//! The `[model]` table of a config, and the model that it makes of some data.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::component::Data;
use super::density::{Definition, Density, Terms};
use super::family;
use super::gp::{self, Choice, GaussianProcess};
use super::mixture::{Mixture, MixturePosterior};
use super::poisson_gamma::{self, PoissonGamma};
use super::posterior::Posterior;
use super::predictive::Predictive;
use super::prior::{PriorTable, Resolved, Widening};
use super::roles::Roles;
use crate::data::{Group, Request, Rows};
use crate::sampler::{Kernel, Moves, Parameter, Target};
use crate::{Error, Result};

/// A model and its priors. What is left out gets a default, some of them scaled to the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// The kind of model.
    pub kind: Kind,
    /// The distribution of each component of a mixture.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub family: String,
    /// The number of components.
    #[serde(skip_serializing_if = "is_zero")]
    pub components: usize,
    /// Priors, by parameter and then distribution: `rate.gamma = { shape = 1, rate = 0.1 }`.
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub prior: toml::Table,
    /// Parameters held at known values.
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub fixed: toml::Table,
    /// A density's named numbers.
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub constants: toml::Table,
    /// A density's parameters, each with optional `lower`, `upper` and `init`.
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub parameters: toml::Table,
    /// A density's log, up to a constant, apart from its likelihood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_density: Option<Terms>,
    /// A density's log likelihood for one row of the data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_likelihood: Option<Terms>,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

impl Default for Spec {
    fn default() -> Self {
        let (prior, fixed, constants, parameters, log_density, log_likelihood) = Default::default();
        Self {
            kind: Kind::Mixture,
            family: "poisson".into(),
            components: 2,
            prior,
            fixed,
            constants,
            parameters,
            log_density,
            log_likelihood,
        }
    }
}

/// The kinds of model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A finite mixture.
    #[default]
    Mixture,
    /// Counts with a rate each, and one Gamma distribution for the rates.
    PoissonGamma,
    /// The user's own log density.
    Density,
    /// Gaussian process regression.
    Gp,
}

/// A posterior: a model, its priors and its data.
pub struct Model {
    resolved: Spec,
    priors: Vec<String>,
    varied: Vec<String>,
    posterior: Box<dyn Posterior>,
}

/// A model and its priors, without data.
pub struct PriorModel {
    /// What it can answer.
    pub model: Box<dyn Predictive>,
    /// The free parameters whose default priors need data for their scale, and so cannot be drawn from.
    pub unscaled: Vec<String>,
}

impl Spec {
    /// The edition of the default priors. It rises whenever the same data would get other ones.
    pub(crate) const DEFAULT_PRIORS: u32 = 2;

    /// The columns to read, and the rule that each row must follow. Also checks the priors.
    pub fn request(&self, roles: &Roles) -> Result<Request> {
        self.without_unused_keys()?;
        let request = match self.kind {
            Kind::Density => return self.definition()?.request(roles),
            Kind::Mixture => family::find(&self.family)?.request(roles)?,
            Kind::PoissonGamma => poisson_gamma::request(roles)?,
            Kind::Gp => gp::request(roles)?,
        };
        let (names, mut table) = (vec![String::new(); request.columns.len()], self.table(None));
        match self.kind {
            Kind::Mixture => drop(self.mixture(&names, None, &mut table)?),
            Kind::PoissonGamma => _ = poisson_gamma::Priors::read(None, &mut table)?,
            Kind::Gp => drop(gp::read_priors(roles.inputs.len(), None, Choice::Priors, &mut table)?),
            Kind::Density => {}
        }
        table.finish().map(|_| request)
    }

    fn table(&self, widening: Option<Widening>) -> PriorTable<'_> {
        PriorTable::new(&self.prior, &self.fixed, self.components, widening)
    }

    fn mixture(&self, names: &[String], rows: Option<&Rows>, table: &mut PriorTable) -> Result<Mixture> {
        Mixture::new(family::find(&self.family)?, Data { names, rows }, table)
    }

    /// The posterior given `rows`, which hold the columns of [`Spec::request`] under these names.
    pub fn build(&self, rows: &Rows, names: &[String]) -> Result<Model> {
        self.build_from(rows, names, self.table(None))
    }

    /// The same, with one of [`Model::varied_priors`] `factor` times as wide. What the model says of its priors is
    /// from before the widening.
    pub fn build_widened(&self, rows: &Rows, names: &[String], prior: usize, factor: f64) -> Result<Model> {
        self.build_from(rows, names, self.table(Some(Widening { prior, factor })))
    }

    fn build_from(&self, rows: &Rows, names: &[String], mut table: PriorTable) -> Result<Model> {
        let resolved = self.without_unused_keys()?;
        let posterior: Box<dyn Posterior> = match self.kind {
            Kind::Mixture => {
                Box::new(MixturePosterior::new(self.mixture(names, Some(rows), &mut table)?, rows))
            }
            Kind::Density => Box::new(Density::new(self.definition()?, rows)?),
            Kind::PoissonGamma => Box::new(PoissonGamma::new(rows, &mut table)?),
            Kind::Gp => Box::new(GaussianProcess::new(rows, Choice::Data, &mut table)?),
        };
        let Resolved { priors: prior, lines, varied, .. } = table.finish()?;
        posterior.check()?;
        Ok(Model { resolved: Self { prior, ..resolved }, priors: lines, varied, posterior })
    }

    /// The model that answers for rows once it is fitted. Only a [`Regression`](super::Regression) reads `rows`.
    pub fn predictive(&self, rows: &Rows, names: &[String]) -> Result<Box<dyn Predictive>> {
        match self.without_data(names)? {
            Some(prior) => Ok(prior.model),
            None if self.kind == Kind::Gp => {
                Ok(Box::new(GaussianProcess::new(rows, Choice::Priors, &mut self.table(None))?))
            }
            None => Ok(self.build(rows, names)?.posterior),
        }
    }

    /// The model with no data, if its kind needs none.
    pub fn without_data(&self, names: &[String]) -> Result<Option<PriorModel>> {
        if self.kind != Kind::Mixture {
            return Ok(None);
        }
        let mut table = self.table(None);
        let mixture = self.mixture(names, None, &mut table)?;
        Ok(Some(PriorModel { model: Box::new(mixture), unscaled: table.finish()?.unscaled }))
    }

    /// For a kind that has no answers for rows, its name and where to look instead.
    pub(crate) fn instead_of_predictions(&self) -> Option<(&'static str, &'static str)> {
        match self.kind {
            Kind::Mixture | Kind::Gp => None,
            Kind::Density => {
                Some(("density", "work out predictions from its draws, which are in draws.parquet"))
            }
            Kind::PoissonGamma => {
                Some(("poisson-gamma", "the posterior of row i's rate is `rate[i]` in its summary.csv"))
            }
        }
    }

    /// The family that is this one with extra zeros, if there is one.
    pub(crate) fn zero_inflated_family(&self) -> Option<&'static str> {
        Some(family::find(&format!("zero-inflated-{}", self.family)).ok()?.name)
    }

    /// Where each group's data choose its model's terms: adds every group's columns to `all`, and returns the
    /// places of those that each lacks. Otherwise there are none.
    pub(crate) fn unite_columns(&self, all: &mut Vec<Parameter>, groups: &[Group]) -> Vec<Range<usize>> {
        if self.kind != Kind::Gp || groups.len() < 2 {
            return Vec::new();
        }
        gp::unite_columns(
            all,
            groups.iter().map(|group| {
                let process = GaussianProcess::new(&group.rows, Choice::Data, &mut self.table(None));
                Some(process.ok()?.parameters().to_vec())
            }),
        )
    }

    /// Gives a Gaussian process the columns that it had under the first default priors.
    pub(crate) fn share_slope_variance(&self, parameters: &mut Vec<Parameter>) {
        if self.kind == Kind::Gp {
            gp::share_slope_variance(parameters);
        }
    }

    /// The keys of a density, checked.
    pub(super) fn definition(&self) -> Result<Definition> {
        let Self { constants, parameters, log_density, log_likelihood, .. } = self;
        Definition::new(constants, parameters, log_density.as_ref(), log_likelihood.as_ref())
    }

    /// How many of the model's first parameters each belong to one of `rows`.
    pub(crate) fn row_parameters(&self, rows: &Rows) -> usize {
        if self.kind == Kind::PoissonGamma { rows.len() } else { 0 }
    }

    /// Refuses keys that belong to another kind, and blanks a mixture's defaults for other kinds.
    fn without_unused_keys(&self) -> Result<Self> {
        let (mixture, density) = (self.kind == Kind::Mixture, self.kind == Kind::Density);
        let default = Self::default();
        let family = !self.family.is_empty() && self.family != default.family;
        let (for_mixtures, for_densities) = ("only a mixture has", "only kind = \"density\" has");
        let in_expression =
            "a density holds its priors in `log_density` and known values in `constants`, and has no";
        let strays = [
            (for_mixtures, "family", !mixture && family),
            (for_mixtures, "components", !mixture && ![0, default.components].contains(&self.components)),
            (for_densities, "constants", !density && !self.constants.is_empty()),
            (for_densities, "parameters", !density && !self.parameters.is_empty()),
            (for_densities, "log_density", !density && self.log_density.is_some()),
            (for_densities, "log_likelihood", !density && self.log_likelihood.is_some()),
            (in_expression, "prior", density && !self.prior.is_empty()),
            (in_expression, "fixed", density && !self.fixed.is_empty()),
        ];
        if let Some((rule, key, _)) = strays.into_iter().find(|(.., stray)| *stray) {
            return Err(Error::input(format!("{rule} `{key}`")).for_key(format!("model.{key}")));
        }
        Ok(if mixture { self.clone() } else { Self { family: String::new(), components: 0, ..self.clone() } })
    }
}

impl Model {
    /// The spec with every default written out.
    pub fn resolved(&self) -> &Spec {
        &self.resolved
    }

    /// The model in a few words.
    pub fn title(&self) -> String {
        self.posterior.title()
    }

    /// The priors and fixed values, a line each.
    pub fn priors(&self) -> Vec<String> {
        self.priors.clone()
    }

    /// The names of the priors that a choice of k depends on, the location's first. They are the same for every k.
    pub fn varied_priors(&self) -> Vec<String> {
        self.varied.clone()
    }

    /// What it can do and answer.
    pub fn posterior(&self) -> &dyn Posterior {
        &*self.posterior
    }

    /// A sampler for this posterior, from a [`Method`](crate::sampler::Method) or from [`Moves`].
    pub fn kernel(&self, moves: impl Into<Moves>) -> Result<Box<dyn Kernel + '_>> {
        self.posterior.kernel(&moves.into())
    }
}
