//! A folder that an earlier release filled under its own default priors. The same command reprints it under
//! those, and never mixes it with fits under today's.

use super::identity::refuse;
use crate::config::{Config, Settings};
use crate::model::Spec;
use crate::results::{Case, Datasets};
use crate::store::{Folder, Manifest};
use crate::{Error, Result};

/// Whether these cases leave a prior to a default that has changed since the run was stored.
pub(super) fn applies(stored: Option<&Manifest>, cases: &[Case]) -> bool {
    stored.is_some_and(|run| run.default_priors != Some(Spec::DEFAULT_PRIORS))
        && cases.iter().any(|case| !case.default_priors().is_empty())
}

/// The case with the priors that its folder records in place of today's defaults.
pub(super) fn as_stored(
    case: Case,
    folder: &Folder,
    config: &Config,
    datasets: &mut Datasets,
) -> Result<Case> {
    let Some(Ok(stored)) = folder.manifest()?.map(|run| serde_json::from_value::<Settings>(run.config))
    else {
        return Ok(case);
    };
    let (mut settings, defaults) = (case.settings.clone(), case.default_priors());
    let prior = &mut settings.model.prior;
    prior.retain(|name, _| !defaults.iter().any(|default| default == name));
    for (name, value) in stored.model.prior {
        prior.entry(name).or_insert(value);
    }
    Ok(Case::new(config, case.variant, settings, case.comparison, datasets)?.under_earlier_defaults())
}

/// The error for more work in such a folder.
pub(super) fn refusal(folder: &Folder) -> Error {
    refuse(folder, "a run from another build of gibbous, under default priors that have since changed".into())
}

/// What the user is told when it is reprinted.
pub(super) const NOTE: &str = "It was fitted under an earlier release's default priors. Use --force to fit it under today's, which are safer.";
