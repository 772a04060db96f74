//! Whether the results can be trusted, and what to do next.

use super::choice::Choice;
use super::choice_verdict::choice_verdict;
use super::one_fit::Fit;
use crate::diagnostics::{Summary, Thresholds, Undefined};
use crate::engine::Length;
use crate::fit::Status;
use crate::wording::{counted, listed, thousands};

/// `fits.csv` has every fit's reason, so the list of warnings need not.
const MOST_WARNINGS: usize = 100;
/// The most fits of a batch whose troubles are spelled out.
const MOST_EXAMPLES: usize = 3;
/// After this many draws a chain, running longer will not cure an R-hat above [`FAR_APART`].
const LONG_RUN: u64 = 1_000_000;
const FAR_APART: f64 = 1.1;

/// The first line of the verdict on draws that have not converged.
pub(crate) const NOT_CONVERGED: &str = "Not converged: do not rely on these estimates yet.";
const ON_MODES: &str =
    "Look at the draws themselves; in a mixture, another number of components may have one mode.";

/// The verdict on `fits`, a line at a time. The `chosen` fits are those that a reader will use.
pub(super) fn verdict(fits: &[Fit], chosen: &[Fit], choices: &[Choice]) -> Vec<String> {
    let mut lines = match fits {
        [fit] if !fit.case.is_in_batch() => of_one(fit),
        _ => of_batch(fits, chosen),
    };
    let doubts = fits.iter().flat_map(|fit| fit.comparison_doubts().map(move |doubt| (fit, doubt)));
    lines.extend(
        doubts.take(MOST_EXAMPLES).map(|(fit, doubt)| format!("Take care: for {}, {doubt}.", fit.name())),
    );
    lines.extend(choice_verdict(choices));
    lines
}

/// Everything about `fits` that deserves a second look.
pub(crate) fn warnings<'a>(fits: impl Iterator<Item = Fit<'a>>) -> Vec<String> {
    let mut all = fits.flat_map(|fit| {
        let dropped = fit.case.data().description.rows_dropped;
        let dropped = (fit.group == 0 && dropped > 0)
            .then(|| format!("left out {} with a missing cell", counted(dropped, "row")));
        let name = fit.name();
        let troubles = fit
            .reason()
            .into_iter()
            .chain(fit.disagreement())
            .chain(fit.modes())
            .chain(fit.misfit())
            .chain(fit.comparison_doubts());
        dropped
            .into_iter()
            .chain(troubles.map(move |text| if name.is_empty() { text } else { format!("{name}: {text}") }))
    });
    let mut shown: Vec<String> = all.by_ref().take(MOST_WARNINGS).collect();
    match all.count() {
        0 => {}
        rest => shown.push(format!("and {}", counted(rest as u64, "more warning"))),
    }
    shown
}

/// The first line of the verdict on draws that have converged.
pub(crate) fn converged_line(thresholds: Thresholds) -> String {
    let ess = thousands(thresholds.ess as u64);
    format!("Converged: every R-hat is at most {} and every ESS is at least {ess}.", thresholds.rhat)
}

fn of_one(fit: &Fit) -> Vec<String> {
    let mut lines = Vec::new();
    if fit.status() == Status::Converged {
        lines.push(converged_line(fit.case.plan(fit.group).thresholds()));
    } else {
        lines.push(NOT_CONVERGED.to_owned());
        lines.extend(fit.shortfalls().into_iter().chain(fit.disagreement()).map(|line| format!("  {line}")));
        lines.push(advice(fit));
    }
    lines.extend(fit.misfit().map(|misfit| format!("Take care: {misfit}.")));
    if let Some(modes) = fit.modes() {
        lines.extend([format!("Take care: {modes}."), ON_MODES.to_owned()]);
    }
    lines
}

fn of_batch(fits: &[Fit], chosen: &[Fit]) -> Vec<String> {
    let with = |status| fits.iter().copied().filter(move |fit| fit.status() == status);
    let [converged, unconverged, failed] =
        [Status::Converged, Status::Unconverged, Status::Failed].map(|status| with(status).count() as u64);
    let all = counted(converged + unconverged + failed, "fit");
    let mut lines = vec![match unconverged + failed {
        0 => format!("Converged: {} of {all}.", thousands(converged)),
        _ => format!(
            "Only {} of {all} converged; fits.csv has each one's status and reason.",
            thousands(converged)
        ),
    }];
    for (status, count, heading) in
        [(Status::Failed, failed, "Failed"), (Status::Unconverged, unconverged, "Not converged")]
    {
        lines.extend((count > 0).then(|| format!("{heading}: {}.", counted(count, "fit"))));
        lines.extend(with(status).take(MOST_EXAMPLES).filter_map(|fit| {
            let trouble =
                fit.disagreement().or_else(|| fit.shortfalls().into_iter().next()).or_else(|| fit.reason());
            Some(format!("  {}: {}", fit.name(), trouble?))
        }));
    }
    lines.extend(with(Status::Unconverged).max_by_key(draws_needed).as_ref().map(advice));
    let mut misfits =
        chosen.iter().filter_map(|fit| Some(format!("Take care: for {}, {}.", fit.name(), fit.misfit()?)));
    lines.extend(misfits.by_ref().take(MOST_EXAMPLES));
    let rest = misfits.count() as u64;
    lines.extend(
        (rest > 0).then(|| format!("The model fails that check in {} too.", counted(rest, "other fit"))),
    );
    let multimodal =
        listed(chosen.iter().filter(|fit| fit.modes().is_some()).map(|fit| fit.name()), MOST_EXAMPLES);
    if !multimodal.is_empty() {
        lines.extend([
            format!("Take care: several modes make the means misleading for {multimodal}."),
            ON_MODES.to_owned(),
        ]);
    }
    lines
}

/// A round number of draws per chain that should reach the ESS wanted, with room to spare.
fn draws_needed(fit: &Fit) -> u64 {
    let shortfall = fit.least_ess().map_or(1.0, |ess| fit.case.plan(fit.group).thresholds().ess / ess);
    let draws = (fit.draws() as f64 * (1.5 * shortfall).clamp(2.0, 100.0)).max(1000.0);
    let unit = 10_u64.pow((draws as u64).ilog10());
    (draws as u64).div_ceil(unit) * unit
}

fn advice(fit: &Fit) -> String {
    let draws = draws_needed(fit);
    let longer = match fit.case.plan(fit.group).length {
        Length::Fixed(_) => format!("run the same command with --draws {draws}"),
        Length::Until { .. } => format!("run the same command with --set sampler.stop.max_draws={draws}"),
    };
    let rethink = "try a firmer prior or, in a mixture, another number of components";
    let thresholds = fit.case.plan(fit.group).thresholds();
    let is_pinned = |summary: &Summary| {
        thresholds.blocked_by_ties(summary)
            || (fit.draws() >= LONG_RUN && summary.rhat == Err(Undefined::Constant))
    };
    if let Some((parameter, _)) =
        fit.estimates().find(|(parameter, summary)| !parameter.fixed && is_pinned(summary))
    {
        return format!(
            "Many draws of {} are equal, as when a very vague prior puts an empty component beyond what \
             a float can hold.\nNext: {rethink}.",
            parameter.name
        );
    }
    if fit.draws() >= LONG_RUN && fit.largest_rhat().is_none_or(|rhat| rhat > FAR_APART) {
        return format!(
            "Chains that are still apart after so many draws are unlikely to meet.\nNext: {rethink}."
        );
    }
    match fit.disagreement() {
        Some(_) => format!(
            "Chains with a much lower log density are stuck; similar densities mean several real modes.\n\
             Next: {rethink}; or {longer}."
        ),
        None => format!("Next: {longer}. It continues from these draws."),
    }
}
