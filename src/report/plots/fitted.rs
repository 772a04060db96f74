//! Chooses a fit's plots by what its model can answer.

use super::data::DataSample;
use super::{curve, ellipses, mixture, unit_rates};
use crate::Result;
use crate::fit::Answers;
use crate::model::Spec;
use crate::report::estimates::Variable;
use crate::report::figure::Figure;
use crate::results::Fit;

/// The plots that come from the estimates, while the data are at hand.
pub(crate) fn of_estimates(fit: &Fit, data: &DataSample, variables: &[Variable]) -> Vec<Figure> {
    let spec = &fit.case.settings.model;
    let row_parameters = spec.row_parameters(&fit.case.data().groups[fit.group].rows);
    if row_parameters > 0 {
        return unit_rates::figures(fit, &variables[..row_parameters.min(variables.len())]);
    }
    let prior = spec.without_data(&data.names).ok().flatten().filter(|_| !variables.is_empty());
    prior
        .and_then(|prior| Some(ellipses::figures(prior.model.row_model()?, data, variables)))
        .unwrap_or_default()
}

/// All the plots of a fit that has answers, given those from [`of_estimates`].
pub(crate) fn of_answers(
    answers: Answers,
    spec: &Spec,
    data: &DataSample,
    earlier: Vec<Figure>,
) -> Result<Vec<Figure>> {
    let (model, draws) = (answers.model(spec)?, answers.sample());
    Ok(match (model.regression(), model.row_model()) {
        (Some(model), _) => curve::figures(model, &draws, data),
        (_, Some(model)) => mixture::figures(model, &draws, answers.counts, data, earlier),
        (None, None) => earlier,
    })
}
