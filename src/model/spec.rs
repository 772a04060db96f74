//! The `[model]` table of a config, and the model that it makes of some data.

use serde::{Deserialize, Serialize};

use super::mixture::{self, Mixture};
use super::settings::Settings;
use crate::data::{Request, Rows};
use crate::sampler::{Auto, Gibbs, Kernel, Method, Target};
use crate::{Error, Result};

/// A model and its priors. What is left out gets a default, some of them scaled to the data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// The kind of model.
    pub kind: Kind,
    /// The distribution of each component of a mixture.
    pub family: String,
    /// The number of components.
    pub components: usize,
    /// Priors, by parameter and then distribution: `rate.gamma = { shape = 1, rate = 0.1 }`.
    pub prior: toml::Table,
    /// Parameters held at known values.
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    pub fixed: toml::Table,
}

impl Default for Spec {
    fn default() -> Self {
        let (prior, fixed) = Default::default();
        Self { kind: Kind::Mixture, family: "poisson".into(), components: 2, prior, fixed }
    }
}

/// The kinds of model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A finite mixture.
    #[default]
    Mixture,
}

/// The names of the data columns that a model reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Roles {
    /// The observations. None stands for the file's only column.
    pub value: Vec<String>,
    /// What multiplies each row's Poisson rate.
    pub exposure: Option<String>,
    /// Each row's number of binomial trials.
    pub trials: Option<String>,
}

/// A posterior: a model, its priors and its data.
pub struct Model {
    resolved: Spec,
    priors: Vec<String>,
    mixture: Mixture,
}

impl Spec {
    /// The columns to read, and the rule that each row must follow. Also checks the priors.
    pub fn request(&self, roles: &Roles) -> Result<Request> {
        let request = mixture::family::find(&self.family)?.request(roles)?;
        // Two made-up rows bring out every mistake that does not depend on the data.
        let rows = Rows::collapsed(vec![vec![1.0, 2.0]; request.columns.len()], None);
        match self.build(&rows, &vec![String::new(); request.columns.len()]) {
            Err(error) if error.key().is_some() => Err(error),
            _ => Ok(request),
        }
    }

    /// The posterior given `rows`, which hold the columns of [`Spec::request`] under these names.
    pub fn build(&self, rows: &Rows, names: &[String]) -> Result<Model> {
        let mut settings = Settings::new(&self.prior, &self.fixed, self.components);
        let mixture = Mixture::new(mixture::family::find(&self.family)?, rows, names, &mut settings)?;
        let (prior, priors) = settings.finish()?;
        mixture.check()?;
        Ok(Model { resolved: Self { prior, ..self.clone() }, priors, mixture })
    }
}

impl Model {
    /// The spec with every default written out.
    pub fn resolved(&self) -> &Spec {
        &self.resolved
    }

    /// The model in a few words.
    pub fn title(&self) -> String {
        let Spec { family, components, .. } = &self.resolved;
        format!("{family} mixture with {components} component{}", if *components == 1 { "" } else { "s" })
    }

    /// The priors and fixed values, a line each.
    pub fn priors(&self) -> Vec<String> {
        self.priors.clone()
    }

    /// The mixture's density and conditionals.
    pub fn mixture(&self) -> &Mixture {
        &self.mixture
    }

    /// A sampler for this posterior.
    pub fn kernel(&self, method: Method) -> Result<Box<dyn Kernel + '_>> {
        if self.mixture.dimension() == 0 {
            return Err(Error::input("every parameter is fixed, so there is nothing to sample")
                .for_key("model.fixed"));
        }
        Ok(match method {
            Method::Auto => Box::new(Auto(&self.mixture)),
            Method::Gibbs => Box::new(Gibbs(&self.mixture)),
        })
    }
}
