//! The rule that chooses k. A spare component often costs the evidence little, so the most probable k tends to be too large.

/// A smaller k gives way only to odds above these, where evidence is commonly said to begin.
pub(crate) const TELLING_ODDS: f64 = 3.0;

/// The smallest k with at least a third of the best one's probability, from pairs of k and its log evidence.
pub(crate) fn choose_k(evidence: impl Iterator<Item = (usize, f64)> + Clone) -> Option<usize> {
    let least = evidence.clone().map(|(_, value)| value).reduce(f64::max)? - libm::log(TELLING_ODDS);
    evidence.filter(|(_, value)| *value >= least).map(|(components, _)| components).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_k_within_three_to_one_is_chosen_in_any_order() {
        let choose = |odds: &[(usize, f64)]| choose_k(odds.iter().map(|(k, odds)| (*k, odds.ln() - 900.0)));
        assert_eq!(choose(&[(4, 30.0), (3, 20.0), (2, 10.1), (1, 9.9)]), Some(2));
        assert_eq!(choose(&[(1, 11.0), (2, 1.0), (3, 30.0)]), Some(1));
        assert_eq!(choose(&[]), None);
    }
}
