//! Whether the results can be trusted, and what to do next.

use std::collections::HashSet;

use super::advice::{advice, cause_in_words, draws_needed, on_modes};
use super::choice::Choice;
use super::choice_verdict::choice_verdict;
use super::one_fit::Fit;
use crate::diagnostics::Thresholds;
use crate::fit::Status;
use crate::wording::{counted, listed, thousands};

/// `fits.csv` has every fit's reason, so the list of warnings need not.
const MOST_WARNINGS: usize = 100;
/// The most fits of a batch whose troubles are spelled out.
const MOST_EXAMPLES: usize = 3;

/// The first line of the verdict on draws that have not converged.
pub(crate) const NOT_CONVERGED: &str = "Not converged: do not rely on these estimates yet.";

/// The verdict on `fits`, a line at a time. The `chosen` fits are those that a reader will use.
pub(super) fn verdict(fits: &[Fit], chosen: &[Fit], choices: &[Choice]) -> Vec<String> {
    let mut lines = match fits {
        [fit] if !fit.case.is_in_batch() => of_one(fit),
        _ => of_batch(fits, chosen),
    };
    lines.extend(on_data(fits));
    let doubts = fits.iter().flat_map(|fit| fit.comparison_doubts().map(move |doubt| (fit, doubt)));
    lines.extend(
        doubts.take(MOST_EXAMPLES).map(|(fit, doubt)| format!("Take care: for {}, {doubt}.", fit.name())),
    );
    lines.extend(choice_verdict(choices));
    lines
}

/// The first notes on the first group that has any, and how many more there are.
fn on_data(fits: &[Fit]) -> Vec<String> {
    let notes: Vec<_> = data_notes(fits.iter().copied()).collect();
    let shown = notes.iter().take(MOST_EXAMPLES).take_while(|(group, _)| *group == notes[0].0);
    let line = |(group, note): &(String, &str)| match group.as_str() {
        "" => format!("Take care: {note}."),
        group => format!("Take care: for {group}, {note}."),
    };
    let mut lines: Vec<String> = shown.map(line).collect();
    let rest = (notes.len() - lines.len()) as u64;
    lines.extend(
        (rest > 0).then(|| format!("The data have {}; see run.json.", counted(rest, "more such warning"))),
    );
    lines
}

/// What is odd about the data whatever was fitted, once for each group, with that group's name.
fn data_notes<'a>(fits: impl Iterator<Item = Fit<'a>>) -> impl Iterator<Item = (String, &'a str)> {
    let mut seen = HashSet::new();
    let of_fit = |Fit { case, group, .. }: Fit<'a>| {
        case.data_notes(group).iter().map(move |note| (case.group_name(group), note.as_str()))
    };
    fits.flat_map(of_fit).filter(move |note| seen.insert(note.clone()))
}

/// Everything about `fits` that deserves a second look.
pub(crate) fn warnings<'a>(fits: impl Iterator<Item = Fit<'a>> + Clone) -> Vec<String> {
    let named =
        |name: &str, text: &str| if name.is_empty() { text.to_owned() } else { format!("{name}: {text}") };
    let notes = data_notes(fits.clone()).map(|(group, note)| named(&group, note));
    let of_fits = fits.flat_map(|fit| {
        let dropped = fit.case.data().description.rows_dropped;
        let dropped = (fit.group == 0 && dropped > 0)
            .then(|| format!("left out {} with a missing cell", counted(dropped, "row")));
        let name = fit.name();
        let troubles = fit
            .reason()
            .into_iter()
            .chain(fit.modes())
            .chain(fit.long_tails())
            .chain(fit.misfit())
            .chain(fit.comparison_doubts());
        dropped.into_iter().chain(troubles.map(move |text| named(&name, &text)))
    });
    let mut all = of_fits.chain(notes);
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
        lines.extend(fit.shortfalls().into_iter().chain(fit.obstacles()).map(|line| format!("  {line}")));
        lines.extend(advice(fit));
    }
    lines
        .extend(fit.misfit().into_iter().chain(fit.long_tails()).map(|doubt| format!("Take care: {doubt}.")));
    if let Some(modes) = fit.modes() {
        lines.extend([format!("Take care: {modes}."), on_modes(fit)]);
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
            let obstacles = Some(fit.obstacles().join("; ")).filter(|obstacles| !obstacles.is_empty());
            let trouble = obstacles.or_else(|| fit.shortfalls().into_iter().next()).or_else(|| fit.reason());
            Some(format!("  {}: {}", fit.name(), trouble?))
        }));
    }
    let (slow, stuck): (Vec<_>, Vec<_>) =
        with(Status::Unconverged).partition(|fit| draws_needed(fit).is_some());
    lines.extend(
        slow.iter().max_by_key(|fit| draws_needed(fit)).into_iter().chain(stuck.first()).flat_map(advice),
    );
    let mut misfits =
        chosen.iter().filter_map(|fit| Some(format!("Take care: for {}, {}.", fit.name(), fit.misfit()?)));
    lines.extend(misfits.by_ref().take(MOST_EXAMPLES));
    let rest = misfits.count() as u64;
    lines.extend(
        (rest > 0).then(|| format!("The model fails that check in {} too.", counted(rest, "other fit"))),
    );
    let long_tailed = chosen.iter().filter_map(|fit| Some((fit.name(), fit.long_tails()?)));
    lines.extend(long_tailed.take(1).map(|(name, tails)| format!("Take care: for {name}, {tails}.")));
    let multimodal = chosen.iter().filter(|fit| fit.modes().is_some());
    if let Some(first) = multimodal.clone().next() {
        let names = listed(multimodal.map(Fit::name), MOST_EXAMPLES);
        lines.push(format!("Take care: several modes make the means misleading for {names}."));
        lines.extend(cause_in_words(first).map(|cause| format!("For {}, {cause}.", first.name())));
        lines.push(on_modes(first));
    }
    lines
}
