//! Which variables miss the thresholds for convergence, in plain words.

use crate::diagnostics::{Statistic, Summary, Thresholds};
use crate::wording::{listed, thousands};

/// A line for each threshold that is missed, naming the variables that miss it, worst first.
pub(crate) fn shortfalls<'a>(
    variables: impl Iterator<Item = (&'a str, &'a Summary)> + Clone,
    thresholds: Thresholds,
) -> Vec<String> {
    let too_few = format!("below {}", thousands(thresholds.ess.ceil() as u64));
    let ess_misses = |diagnostic, ess: fn(&Summary) -> Statistic| {
        let negated = variables.clone().map(|(name, summary)| (name, ess(summary).map(|ess| -ess)));
        misses(diagnostic, negated, -thresholds.ess, &too_few, |negated| thousands(-negated as u64))
    };
    [
        rhat_misses("R-hat", variables.clone().map(|(name, summary)| (name, summary.rhat)), thresholds.rhat),
        ess_misses("bulk ESS", |summary| summary.ess_bulk),
        ess_misses("tail ESS", |summary| summary.ess_tail),
    ]
    .concat()
}

/// The lines for one kind of R-hat.
pub(crate) fn rhat_misses<'a>(
    diagnostic: &str,
    rhats: impl Iterator<Item = (&'a str, Statistic)>,
    limit: f64,
) -> Vec<String> {
    // Rounding away from the threshold keeps a near miss from looking like a pass.
    misses(diagnostic, rhats, limit, &format!("above {limit}"), |rhat| {
        format!("{:.3}", (rhat * 1e3).ceil() / 1e3)
    })
}

/// The lines for one diagnostic, whose `badness` must be defined and at most `limit`.
fn misses<'a>(
    diagnostic: &str,
    badness: impl Iterator<Item = (&'a str, Statistic)>,
    limit: f64,
    fault: &str,
    show: fn(f64) -> String,
) -> Vec<String> {
    let (mut over, mut undefined, mut lines) = (Vec::new(), Vec::new(), Vec::new());
    for (name, badness) in badness {
        match badness {
            Ok(value) if value > limit => over.push((value, name)),
            Ok(_) => {}
            Err(cause) => undefined.push((cause, name)),
        }
    }
    over.sort_by(|a, b| b.0.total_cmp(&a.0));
    if !over.is_empty() {
        let names = over.iter().map(|(value, name)| format!("{name} ({})", show(*value)));
        lines.push(format!("{diagnostic} is {fault} for {}", listed(names, 3)));
    }
    while let Some(&(cause, _)) = undefined.first() {
        let names = undefined.extract_if(.., |(other, _)| *other == cause).map(|(_, name)| name);
        lines.push(format!("{diagnostic} is undefined for {}: {cause}", listed(names, 3)));
    }
    lines
}
