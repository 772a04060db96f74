//! The fit check in plain words.

use super::case::Case;
use crate::analysis::{Feature, Finding, FitCheck};
use crate::model::JITTER;
use crate::wording::{decimals_for, number, recorded, thousands};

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
    let advice = match (truncation(check), excess(Feature::Dispersion), excess(Feature::Zeros), inflated) {
        (Some(unseen), ..) => &format!(
            "that suggests truncation: if {unseen} could not be recorded, the data need a truncated model, \
             which mixtures do not offer yet"
        ),
        (_, Some(false), ..) => {
            "more components cannot make a model vary less, so check the family and the priors"
        }
        (.., Some(true), Some(family)) => &format!("try more components, or the {family} family"),
        _ => "try more components or another family, and check the priors",
    };
    (!faults.is_empty())
        .then(|| format!("the model cannot explain the data: {}; {advice}", faults.join("; ")))
}

/// The values that seem to have been cut off. Data that fall short at both ends just vary less than the model.
fn truncation(check: &FitCheck) -> Option<&'static str> {
    let mut ends = check.misfits.iter().filter_map(|finding| match finding.feature {
        Feature::Below(1.0) if check.counts => Some("zeros"),
        Feature::Below(_) => Some("lower values"),
        Feature::Above(_) => Some("higher values"),
        _ => None,
    });
    ends.next().filter(|_| ends.next().is_none())
}

fn describe(finding: &Finding, name: &str, counts: bool) -> String {
    let &Finding { feature, observed, expected, band: [lower, upper], .. } = finding;
    let whole = |count: f64| thousands(count.round() as u64);
    let beside = |show: &dyn Fn(f64) -> String| match [show(lower), show(upper)] {
        [lower, upper] if lower == upper => format!("where it expects {lower}"),
        [lower, upper] => format!("where it expects {lower} to {upper}"),
    };
    let extreme = |value| if counts { whole(value) } else { recorded(value) };
    match feature {
        Feature::Dispersion => {
            let ratio = (observed / expected) * (observed / expected);
            let decimals = decimals_for(ratio, 2).max(decimals_for(ratio - 1.0, 2));
            format!("the variance of `{name}` is {} times what it expects", number(ratio, decimals))
        }
        Feature::Zeros => format!("`{name}` has {} zeros, {}", whole(observed), beside(&whole)),
        Feature::Below(1.0) if counts => format!("`{name}` has no zeros, {}", beside(&whole)),
        Feature::Below(end) => format!("`{name}` has no values below {}, {}", extreme(end), beside(&whole)),
        Feature::Above(end) => format!("`{name}` has no values above {}, {}", extreme(end), beside(&whole)),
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
