//! A sweep over k in words: which k the data support.

use std::collections::BTreeMap;

use super::choice::Choice;
use crate::fit::Variation;
use crate::wording::{counted, listed, probability, thousands};

/// Which k the data support, and how firmly. Nothing unless k is swept.
pub(super) fn choice_verdict(choices: &[Choice]) -> Vec<String> {
    match choices {
        [] => Vec::new(),
        [choice] => of_one(choice),
        _ => of_many(choices),
    }
}

fn of_one(choice: &Choice) -> Vec<String> {
    let Some(k) = choice.best else { return vec!["No fit has an estimate of its evidence.".to_owned()] };
    if choice.fits.len() == 1 {
        return Vec::new();
    }
    let unconverged = listed(choice.unconverged(), 6);
    if !unconverged.is_empty() {
        return vec![
            format!("So far k = {k} has the most evidence."),
            format!(
                "That is not firm: the evidence for k = {unconverged} is unknown without a converged fit."
            ),
        ];
    }
    let top = choice.best_probability().unwrap_or(0.0);
    let mut lines =
        vec![format!("The data support k = {k}, with probability {}.", probability(top)), firmness(choice)];
    let close = choice.fits.iter().zip(&choice.probabilities).filter(|(fit, probability)| {
        fit.components() != k && probability.is_some_and(|probability| probability > top / 3.0)
    });
    let close = listed(close.map(|(fit, _)| fit.components()), 6);
    lines.extend(
        (!close.is_empty()).then(|| format!("The margin is slight: under 3 to 1 against k = {close}.")),
    );
    if choice.fits.iter().all(|fit| fit.components() <= k) {
        lines.push("It is the largest k tried, so try more components too.".to_owned());
    }
    lines
}

fn firmness(choice: &Choice) -> String {
    if choice.is_firm() {
        let each = if choice.priors.len() > 1 { ", one at a time" } else { "" };
        let priors = listed(&choice.priors, usize::MAX);
        return format!("That is firm: it also wins under a wider and a narrower prior on {priors}{each}.");
    }
    let upsets = choice.upsets().map(|(Variation { prior, width }, k)| {
        // Other priors are not simply scaled.
        let factor = if prior == Variation::LOCATION { "tenfold " } else { "" };
        format!("a {factor}{width} prior on {} favours k = {k}", choice.priors[prior])
    });
    match listed(upsets, 3) {
        upsets if !upsets.is_empty() => format!("That is not firm: {upsets}."),
        _ => "That is not firm: a rival is within Monte Carlo error, or an estimate is unreliable.".into(),
    }
}

fn of_many(choices: &[Choice]) -> Vec<String> {
    let (mut wins, mut firm, mut all) = (BTreeMap::<_, u64>::new(), 0, 0);
    for choice in choices {
        choice.best.into_iter().for_each(|best| *wins.entry(best).or_default() += 1);
        (firm, all) = (firm + u64::from(choice.is_firm()), all + 1);
    }
    if wins.is_empty() {
        return vec!["No fit has an estimate of its evidence.".to_owned()];
    }
    let wins = listed(wins.into_iter().map(|(k, times)| format!("k = {k} in {}", thousands(times))), 8);
    vec![
        format!("Of {}, the data support {wins}.", counted(all, "comparison")),
        format!(
            "The choice is firm, under the wider and narrower priors that were tried, in {}.",
            thousands(firm)
        ),
    ]
}
