//! The fit check in plain words.

use super::case::Case;
use crate::analysis::{Feature, Finding, FitCheck};
use crate::model::JITTER;
use crate::wording::{decimals_for, number, thousands};

/// One sentence on what the model cannot explain and what to try, or none if it passes the check.
pub(super) fn misfit(case: &Case, check: &FitCheck) -> Option<String> {
    if check.jittered > 0.0 {
        return Some(format!(
            "the values leave almost no noise, so in {}% of the draws a jitter of up to {JITTER:e} times v0 \
             was added to the covariance's diagonal",
            (100.0 * check.jittered).round().max(1.0)
        ));
    }
    let names = &case.data().description.columns;
    let faults: Vec<_> =
        check.misfits.iter().map(|finding| describe(finding, &names[finding.column], check.counts)).collect();
    let excess =
        |feature| check.misfits.iter().find(|it| it.feature == feature).map(|it| it.observed > it.expected);
    let inflated = case.settings.model.zero_inflated_family();
    let advice = match (excess(Feature::Dispersion), excess(Feature::Zeros), inflated) {
        (Some(false), ..) => {
            "more components cannot make a model vary less, so check the family and the priors"
        }
        (_, Some(true), Some(family)) => &format!("try more components, or the {family} family"),
        _ => "try more components or another family, and check the priors",
    };
    (!faults.is_empty())
        .then(|| format!("the model cannot explain the data: {}; {advice}", faults.join("; ")))
}

fn describe(finding: &Finding, name: &str, counts: bool) -> String {
    let &Finding { feature, observed, expected, band: [lower, upper], .. } = finding;
    let whole = |count: f64| thousands(count.round() as u64);
    let beside = |show: &dyn Fn(f64) -> String| match [show(lower), show(upper)] {
        [lower, upper] if lower == upper => format!("where it expects {lower}"),
        [lower, upper] => format!("where it expects {lower} to {upper}"),
    };
    match feature {
        Feature::Dispersion => {
            let ratio = (observed / expected) * (observed / expected);
            let decimals = decimals_for(ratio, 2).max(decimals_for(ratio - 1.0, 2));
            format!("the variance of `{name}` is {} times what it expects", number(ratio, decimals))
        }
        Feature::Zeros => format!("`{name}` has {} zeros, {}", whole(observed), beside(&whole)),
        Feature::Largest | Feature::Smallest => {
            let show =
                |value| if counts { whole(value) } else { number(value, decimals_for(upper - lower, 2)) };
            let end = if feature == Feature::Largest { "largest" } else { "smallest" };
            format!("the {end} `{name}` is {}, {}", show(observed), beside(&show))
        }
        Feature::Between(from, to) => {
            let scale = if (to - from).is_finite() { to - from } else { from.abs().min(to.abs()) / 100.0 };
            let show = |edge: f64, round: fn(f64) -> f64| {
                if counts { whole(round(edge)) } else { number(edge, decimals_for(scale, 2)) }
            };
            let range = match [(from, f64::ceil as fn(f64) -> f64), (to, f64::floor)]
                .map(|(edge, round)| edge.is_finite().then(|| show(edge, round)))
            {
                [Some(from), Some(to)] if from == to => format!("equal to {from}"),
                [Some(from), Some(to)] => format!("from {from} to {to}"),
                [Some(from), None] => format!("of {from} or more"),
                [None, to] => format!("of {} or less", to.unwrap_or_default()),
            };
            format!("`{name}` has about {} values {range}, {}", whole(observed), beside(&whole))
        }
    }
}
