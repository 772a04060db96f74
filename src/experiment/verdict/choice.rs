//! A sweep over k in words: the evidence for each, and which the data support.

use std::collections::BTreeMap;

use crate::experiment::{Choice, Results, counted, listed, thousands};
use crate::report::UNDEFINED;

/// The columns of [`Choice::row`] and of [`Choice::each_k`].
pub(crate) const CHOICE_COLUMNS: [&str; 4] = ["fits", "best k", "probability", "firm"];
pub(crate) const EACH_K_COLUMNS: [&str; 8] =
    ["k", "status", "log evidence", "se", "probability", "elpd_loo", "se", ""];

fn probability_cell(probability: Option<f64>) -> String {
    match probability {
        None => UNDEFINED.to_owned(),
        Some(..0.0005) => "<0.001".to_owned(),
        Some(0.9995..) => ">0.999".to_owned(),
        Some(probability) => format!("{probability:.3}"),
    }
}

fn best_probability(choice: &Choice) -> String {
    probability_cell(choice.probabilities.iter().flatten().copied().reduce(f64::max))
}

impl Choice<'_> {
    pub(crate) fn row(&self) -> Vec<String> {
        let best = self.best.map_or(UNDEFINED.to_owned(), |best| best.components.to_string());
        let firm = if self.is_firm() { "yes" } else { "no" };
        vec![self.name.clone(), best, best_probability(self), firm.to_owned()]
    }

    pub(crate) fn each_k(&self) -> Vec<Vec<String>> {
        let cell =
            |value: Option<f64>, decimals| value.map_or(UNDEFINED.into(), |x| format!("{x:.decimals$}"));
        let rows = self.fits.iter().zip(&self.probabilities).map(|(fit, &probability)| {
            let (evidence, loo) = (fit.evidence(), fit.loo());
            let notes = [
                (self.best.is_some_and(|best| best.components == fit.components()), "best"),
                (evidence.is_some_and(|evidence| !evidence.trusted), "evidence untrusted"),
                (loo.is_some_and(|loo| loo.unreliable > 0), "high Pareto k"),
            ];
            let notes: Vec<_> =
                notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
            vec![
                fit.components().to_string(),
                fit.status().to_string(),
                cell(evidence.map(|evidence| evidence.log_marginal_likelihood), 2),
                cell(evidence.map(|evidence| evidence.se), 3),
                probability_cell(probability),
                cell(loo.map(|loo| loo.elpd), 1),
                cell(loo.and_then(|loo| loo.se), 1),
                notes.join(", "),
            ]
        });
        rows.collect()
    }
}

/// Which k the data support, and how firmly. Nothing unless k is swept.
pub(super) fn verdict(results: &Results) -> Vec<String> {
    let mut choices = results.choices();
    match (choices.next(), choices.next()) {
        (None, _) => Vec::new(),
        (Some(choice), None) => of_one(&choice),
        _ => of_many(results),
    }
}

fn of_one(choice: &Choice) -> Vec<String> {
    let Some(best) = choice.best else { return vec!["No fit has an estimate of its evidence.".to_owned()] };
    if choice.fits.len() == 1 {
        return Vec::new();
    }
    let k = best.components;
    let rivals = ["wider", "narrower"].into_iter().zip(choice.best_otherwise).filter_map(|(prior, other)| {
        let other = other.filter(|other| other.components != k)?;
        Some(format!("a tenfold {prior} prior favours k = {}", other.components))
    });
    let firmness = match listed(rivals, 2) {
        _ if choice.is_firm() => {
            "That is firm: it also wins under a tenfold wider and narrower prior.".into()
        }
        rivals if !rivals.is_empty() => format!("That is not firm: {rivals}."),
        _ => "That is not firm: a rival is within Monte Carlo error, or an estimate is unreliable.".into(),
    };
    let mut lines =
        vec![format!("The data support k = {k}, with probability {}.", best_probability(choice)), firmness];
    let top = choice.probabilities.iter().flatten().fold(0.0, |top: f64, &other| top.max(other));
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

fn of_many(results: &Results) -> Vec<String> {
    let (mut wins, mut firm, mut all) = (BTreeMap::<_, u64>::new(), 0, 0);
    for choice in results.choices() {
        choice.best.into_iter().for_each(|best| *wins.entry(best.components).or_default() += 1);
        (firm, all) = (firm + u64::from(choice.is_firm()), all + 1);
    }
    if wins.is_empty() {
        return vec!["No fit has an estimate of its evidence.".to_owned()];
    }
    let wins = listed(wins.into_iter().map(|(k, times)| format!("k = {k} in {}", thousands(times))), 8);
    vec![
        format!("Of {}, the data support {wins}.", counted(all, "comparison")),
        format!("The choice is firm, under a tenfold wider and narrower prior, in {}.", thousands(firm)),
    ]
}
