//! Why a fit has not converged or has several modes, and what could help.

use super::camps::chains_named;
use super::one_fit::Fit;
use crate::diagnostics::{Summary, Undefined};
use crate::engine::{Cause, Length};
use crate::model::Kind;
use crate::sampler::Method;
use crate::wording::{listed, thousands};

/// After this many draws a chain, running longer will not cure an R-hat above [`FAR_APART`].
const LONG_RUN: u64 = 1_000_000;
const FAR_APART: f64 = 1.1;
/// The most parameters that a line names.
const MOST_NAMES: usize = 4;

fn names(fit: &Fit, parameters: &[usize]) -> String {
    listed(parameters.iter().map(|&at| fit.parameter_name(at)), MOST_NAMES)
}

fn cause<'a>(fit: &Fit<'a>) -> Option<&'a Cause> {
    fit.outcome()?.cause.as_ref()
}

/// The shape of the posterior that is to blame, if the draws show one.
pub(super) fn cause_in_words(fit: &Fit) -> Option<String> {
    Some(match cause(fit)? {
        Cause::LabelSwitching(parameters) => format!(
            "this is label switching: {} trade values, so the modes are copies of one",
            names(fit, parameters)
        ),
        Cause::Funnel { scale, narrows_downward, squeezed, trapped } => {
            let (scale, moves) =
                (fit.parameter_name(*scale), if *narrows_downward { "falls" } else { "rises" });
            let trapped = (!trapped.is_empty()).then(|| {
                let chains = chains_named(trapped.iter().map(|chain| chain + 1), 6);
                format!(", which has a high density but little mass, and has trapped {chains}")
            });
            let (squeezed, trapped) = (names(fit, squeezed), trapped.unwrap_or_default());
            format!(
                "the posterior is a funnel: as {scale} {moves}, it squeezes {squeezed} into a narrow neck{trapped}"
            )
        }
    })
}

/// How the ESS has stopped growing, if it has.
pub(super) fn stall_in_words(fit: &Fit) -> Option<String> {
    let stall = fit.outcome()?.stall?;
    let [first, _, last] =
        stall.history.map(|(draws, ess)| format!("{} after {}", thousands(ess as u64), thousands(draws)));
    let name = fit.parameter_name(stall.parameter);
    Some(format!("the ESS of {name} has stopped growing: it was {first} draws a chain, and is {last}"))
}

/// A free parameter whose draws are piled on one value.
fn pinned<'a>(fit: &Fit<'a>) -> Option<&'a str> {
    let thresholds = fit.case.plan(fit.group).thresholds();
    let is_pinned = |summary: &Summary| {
        thresholds.blocked_by_ties(summary)
            || (summary.rhat == Err(Undefined::Constant) && (fit.draws() >= LONG_RUN || has_stalled(fit)))
    };
    fit.free_estimates().find(|(_, summary)| is_pinned(summary)).map(|(parameter, _)| &*parameter.name)
}

fn has_stalled(fit: &Fit) -> bool {
    fit.outcome().is_some_and(|outcome| outcome.stall.is_some())
}

/// A round number of draws per chain that should reach the ESS wanted, unless more draws would not help.
pub(super) fn draws_needed(fit: &Fit) -> Option<u64> {
    let is_trapped = match cause(fit) {
        Some(Cause::Funnel { trapped, .. }) => !trapped.is_empty(),
        Some(Cause::LabelSwitching(_)) => true,
        None => false,
    };
    let stays_apart = fit.draws() >= LONG_RUN && fit.largest_rhat().is_none_or(|rhat| rhat > FAR_APART);
    if is_trapped || stays_apart || has_stalled(fit) || pinned(fit).is_some() {
        return None;
    }
    let shortfall = fit.least_ess().map_or(1.0, |ess| fit.case.plan(fit.group).thresholds().ess / ess);
    let draws = (fit.draws() as f64 * (1.5 * shortfall).clamp(2.0, 100.0)).max(1000.0);
    let unit = 10_u64.pow((draws as u64).ilog10());
    Some((draws as u64).div_ceil(unit) * unit)
}

/// A change to the model or the sampler that would remove the trouble.
fn remedy(fit: &Fit) -> String {
    let settings = &fit.case.settings;
    let is_apart = fit.disagreement().is_some();
    match (cause(fit), settings.model.kind) {
        (Some(Cause::LabelSwitching(_)), Kind::Mixture) => {
            "give the components the same priors, so that their labels are matched, or priors that keep them apart"
                .into()
        }
        (Some(Cause::LabelSwitching(parameters)), _) => format!(
            "put {} in order, by writing each as the one before plus a positive gap",
            names(fit, parameters)
        ),
        _ if settings.sampler.moves().plain() != Some(Method::Auto) => "try --method auto".into(),
        (Some(Cause::Funnel { scale, .. }), Kind::Density) => format!(
            "use the non-centred form, in which each squeezed parameter is its centre plus a standard normal \
             times the spread that {} sets",
            fit.parameter_name(*scale)
        ),
        (_, Kind::Mixture) if is_apart || settings.model.components == 1 => {
            "try another number of components, or a firmer prior".into()
        }
        (_, Kind::Mixture) => "try fewer components, or a firmer prior".into(),
        (_, Kind::Density) if is_apart => "try a firmer prior, or bounds that pick out one mode".into(),
        (_, Kind::Density) => "try a firmer prior, or parameters that depend on each other less".into(),
        _ => "try a firmer prior".into(),
    }
}

/// What to do about a fit that has not converged, after any line that explains why.
pub(super) fn advice(fit: &Fit) -> Vec<String> {
    let subject = if fit.case.is_in_batch() { format!(" for {}", fit.name()) } else { String::new() };
    let Some(draws) = draws_needed(fit) else {
        let reason = match pinned(fit) {
            Some(name) => format!(
                "Many draws of {name} are equal, as when a very vague prior puts it beyond what a float can hold."
            ),
            None => format!("More draws are unlikely to help{subject}."),
        };
        return vec![reason, format!("Next: {}.", remedy(fit))];
    };
    let longer = match fit.case.plan(fit.group).length {
        Length::Fixed(_) => format!("run the same command with --draws {draws}"),
        Length::Until { .. } => format!("run the same command with --set sampler.stop.max_draws={draws}"),
    };
    vec![if cause(fit).is_some() || fit.disagreement().is_some() {
        format!("Next{subject}: {}; or {longer}.", remedy(fit))
    } else {
        format!("Next: {longer}. It continues from these draws.")
    }]
}

/// What to do about a posterior with several modes.
pub(super) fn on_modes(fit: &Fit) -> String {
    match cause(fit) {
        Some(Cause::LabelSwitching(_)) => format!("For estimates of each one, {}.", remedy(fit)),
        _ if fit.case.has_memberships => {
            "Look at the draws themselves; another number of components may have one mode.".into()
        }
        _ => "Look at the draws themselves.".into(),
    }
}
