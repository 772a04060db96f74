//! The choice of k in words.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::choice::Choice;
use super::contest::Title;
use crate::fit::Variation;
use crate::wording::{counted, listed, probability, thousands};

const NO_EVIDENCE: &str = "No k has an estimate of its evidence.";

/// Which k is chosen, and how firmly. Nothing unless values of k are compared.
pub(super) fn choice_verdict(choices: &[Choice]) -> Vec<String> {
    match choices {
        [] => Vec::new(),
        [choice] => of_one(choice),
        _ => of_many(choices),
    }
}

fn of_one(choice: &Choice) -> Vec<String> {
    let Some((k, best)) = choice.chosen.zip(choice.best) else { return vec![NO_EVIDENCE.to_owned()] };
    if choice.candidates.len() == 1 {
        return Vec::new();
    }
    let unconverged = listed(choice.unconverged(), 6);
    if !unconverged.is_empty() {
        return vec![
            format!("So far k = {k} is chosen."),
            format!(
                "The choice is not firm: the evidence for k = {unconverged} is unknown without a converged fit."
            ),
        ];
    }
    let reason = if k == best {
        "it is the most probable, and no smaller k has a third of its probability".to_owned()
    } else {
        format!("it is the smallest with at least a third of the probability of the best, k = {best}")
    };
    let mut lines = vec![format!("k = {k} is chosen: {reason}."), spread(choice, k), firmness(choice)];
    if choice.candidates.iter().all(|each| each.components <= best) {
        lines.push(format!(
            "No k above {best} was tried, and one may be more probable: try a range that goes further."
        ));
    }
    lines
}

/// The probability of the chosen k, and of those on each side of it.
fn spread(choice: &Choice, k: usize) -> String {
    let side = |order, name| {
        let side = choice.candidates.iter().filter(|each| each.components.cmp(&k) == order);
        let total = side.filter_map(|each| each.probability).reduce(|sum, each| sum + each)?;
        Some(format!("{} for {name}", probability(total)))
    };
    let sides = [side(Ordering::Less, "a smaller k"), side(Ordering::Greater, "a larger k")];
    let own = probability(choice.chosen_probability().unwrap_or(0.0));
    let against = listed(sides.into_iter().flatten(), 2);
    let against = if against.is_empty() { against } else { format!(", against {against}") };
    format!("With equal prior odds on each k tried, its probability is {own}{against}.")
}

fn firmness(choice: &Choice) -> String {
    if choice.is_firm() {
        let each = if choice.priors.len() > 1 { ", one at a time" } else { "" };
        let priors = listed(&choice.priors, usize::MAX);
        return format!(
            "The choice is firm: it is the same under a wider and a narrower prior on {priors}{each}."
        );
    }
    let upsets = choice.upsets(Title::Chosen).map(|(Variation { prior, width }, k)| {
        // Other priors are not simply scaled.
        let factor = if prior == Variation::LOCATION { "tenfold " } else { "" };
        format!("a {factor}{width} prior on {} gives k = {k}", choice.priors[prior])
    });
    let reason = match listed(upsets, 3) {
        upsets if !upsets.is_empty() => upsets,
        _ if choice.is_clear() => "under another prior, Monte Carlo error leaves it open".into(),
        _ => "Monte Carlo error in the evidence leaves it open".into(),
    };
    format!("The choice is not firm: {reason}.")
}

fn of_many(choices: &[Choice]) -> Vec<String> {
    let mut times = BTreeMap::<_, u64>::new();
    choices.iter().filter_map(|choice| choice.chosen).for_each(|k| *times.entry(k).or_default() += 1);
    if times.is_empty() {
        return vec![NO_EVIDENCE.to_owned()];
    }
    let times = listed(times.into_iter().map(|(k, times)| format!("k = {k} in {}", thousands(times))), 8);
    let firm = thousands(choices.iter().filter(|choice| choice.is_firm()).count() as u64);
    vec![
        format!("Of {}, the choice is {times}.", counted(choices.len() as u64, "comparison")),
        "Each is the smallest k with at least a third of the best one's probability.".to_owned(),
        format!("The choice is firm, under the wider and narrower priors that were tried, in {firm}."),
    ]
}
