//! Label switching: parameters whose modes vanish once each draw's values are sorted among them.

use super::{Cause, MOST_COLUMNS, MOST_SUSPECTS, thinned};
use crate::Result;
use crate::diagnostics::{Summary, summarise};
use crate::engine::outcome::{DISAGREEING_RHAT, Prefix};

/// Two modes are in the same place if they are within this share of the gap between a parameter's own.
const SAME_PLACE: f64 = 0.25;

pub(super) fn find(prefix: &Prefix, summaries: &[Summary]) -> Result<Option<Cause>> {
    let multimodal = (0..summaries.len()).filter(|&column| summaries[column].modes.len() > 1);
    let mut left: Vec<usize> = multimodal.take(MOST_COLUMNS).collect();
    let (mut sets, mut unexplained) = (Vec::new(), 0);
    while !left.is_empty() && unexplained < MOST_SUSPECTS {
        let set = take_sharing_modes(&mut left, summaries);
        if set.len() > 1 && sorting_leaves_one_mode(prefix, &set)? {
            sets.push(set);
        } else {
            unexplained += set.len();
        }
    }
    // The k − 1 free weights of k components may move without trading places. Any more is a real mode.
    let largest = sets.into_iter().reduce(|first, next| if next.len() > first.len() { next } else { first });
    Ok(largest.filter(|set| left.is_empty() && unexplained < set.len()).map(Cause::LabelSwitching))
}

/// Removes the first of the columns that are `left`, and all that are linked to it by modes in the same place.
fn take_sharing_modes(left: &mut Vec<usize>, summaries: &[Summary]) -> Vec<usize> {
    let places = |column: usize| summaries[column].modes.iter().map(|mode| mode.location);
    let gap =
        |column| places(column).zip(places(column).skip(1)).map(|(a, b)| b - a).fold(f64::MAX, f64::min);
    let share = |a, b| {
        let reach = SAME_PLACE * gap(a).min(gap(b));
        places(a).any(|x| places(b).any(|y| (x - y).abs() < reach))
    };
    let (mut set, mut linked) = (vec![left.remove(0)], 0);
    while let Some(&member) = set.get(linked) {
        set.extend(left.extract_if(.., |other| share(member, *other)));
        linked += 1;
    }
    set.sort_unstable();
    set
}

fn sorting_leaves_one_mode(prefix: &Prefix, set: &[usize]) -> Result<bool> {
    let read = |&column: &usize| Ok(thinned(prefix, column)?.concat());
    let mut columns = set.iter().map(read).collect::<Result<Vec<_>>>()?;
    for draw in 0..columns[0].len() {
        let mut values: Vec<f64> = columns.iter().map(|column| column[draw]).collect();
        values.sort_by(f64::total_cmp);
        columns.iter_mut().zip(values).for_each(|(column, value)| column[draw] = value);
    }
    let mut sorted = columns.iter().map(|column| summarise(column, prefix.chains));
    Ok(sorted
        .all(|summary| summary.modes.is_empty() && summary.rhat.is_ok_and(|rhat| rhat < DISAGREEING_RHAT)))
}
