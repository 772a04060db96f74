//! Chains that sit apart, in plain words.

use std::fmt::Display;

use crate::wording::{decimals_for, listed, number, plural};

/// "chain 2" or "chains 1 and 3", with at most `most` of the names.
pub(crate) fn chains_named(names: impl ExactSizeIterator<Item = impl Display>, most: usize) -> String {
    format!("{} {}", plural(names.len() as u64, "chain"), listed(names, most))
}

/// Where a variable with this `sd` lies in each camp, given as its mean and the words for its chains.
pub(crate) fn disagreement(name: &str, sd: f64, camps: impl Iterator<Item = (f64, String)>) -> String {
    let places = camps.map(|(mean, chains)| format!("{} in {chains}", number(mean, decimals_for(sd, 3))));
    format!("the chains disagree: {name} averages {}", listed(places, 4))
}
