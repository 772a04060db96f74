//! A sweep's top folder covers every combination in it, also those that the last command left out.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;
use toml::Value;

use super::case_folder::{CaseFolder, Stored};
use super::identity::Identity;
use super::open_case::weighings_in;
use super::plan::RunPlan;
use crate::config::Variant;
use crate::results::{Case, Comparison, Datasets};
use crate::store::{Combination, STATE};

/// A variant of a sweep over `keys`, as `run.json` records it.
pub(super) fn combination_of(variant: &Variant, keys: &[String]) -> Combination {
    let choices = keys.iter().cloned().zip(variant.labels.iter().map(|label| json!(label)));
    Combination { name: variant.name.clone(), choices: choices.collect() }
}

/// The inverse of [`combination_of`], except for the keys that the variant sets.
fn variant_of(combination: &Combination, keys: &[String]) -> Option<Variant> {
    let labels =
        combination.choices.values().map(|choice| Value::deserialize(choice).ok()).collect::<Option<_>>()?;
    let in_order = combination.choices.keys().eq(keys);
    in_order.then(|| Variant { name: combination.name.clone(), labels, assignments: Vec::new() })
}

/// The sweep with the earlier combinations too, if `plan` left any out. The cases of `plan` must be written.
/// A combination whose folder or data cannot be read any more stays out.
pub(super) fn with_earlier_cases(plan: &RunPlan) -> Option<RunPlan> {
    let sweep = plan.sweep.as_ref()?;
    let earlier = sweep.combinations.iter().filter_map(|combination| variant_of(combination, &sweep.keys));
    let mut variants: Vec<_> =
        earlier.chain(plan.cases.iter().map(|each| each.case.variant.clone())).collect();
    let mut names = HashSet::new();
    variants.retain(|variant| names.insert(variant.name.clone()));
    if variants.len() == plan.cases.len() {
        return None;
    }
    // Whole numbers, such as k, rise. Other choices stay in the order that they first came.
    let seen = variants.clone();
    let rank = |(axis, label): (usize, &Value)| {
        (
            label.as_integer(),
            label
                .as_integer()
                .map_or_else(|| seen.iter().position(|other| other.labels[axis] == *label), |_| None),
        )
    };
    variants.sort_by_cached_key(|variant| variant.labels.iter().enumerate().map(rank).collect::<Vec<_>>());

    let mut datasets = Datasets::default();
    let cases: Vec<_> =
        variants.into_iter().filter_map(|variant| reopen(plan, variant, &mut datasets)).collect();
    let names: HashSet<_> = cases.iter().map(|each| each.case.name()).collect();
    plan.cases.iter().all(|each| names.contains(each.case.name())).then_some(())?;
    Some(plan.with_cases(cases))
}

/// A finished case, under the settings that its folder records.
fn reopen(plan: &RunPlan, variant: Variant, datasets: &mut Datasets) -> Option<CaseFolder> {
    let folder = plan.folder.sub_folder(&variant.folder());
    let settings = serde_json::from_value(folder.manifest().ok()??.config).ok()?;
    let comparison = plan.first_case().comparison;
    let mut case = Case::new(&plan.config, variant, settings, comparison, datasets).ok()?;
    if comparison == Comparison::Auto {
        let (weighings, groups) = (weighings_in(&folder.file(STATE)).ok()?, case.data().groups.len());
        weighings.iter().all(|(_, weighing)| weighing.group < groups).then_some(())?;
        case = case.for_weighed(weighings);
    }
    let case = if plan.has_earlier_defaults { case.under_earlier_defaults() } else { case };
    let identity = Identity::new(&case.settings, case.data_hash());
    // Its ids include its name only if another case had the same identity when it was made.
    let (fit_ids, stored) = ["", case.name()].into_iter().find_map(|twin| {
        let fit_ids = identity.fit_ids(twin, &case.data().groups);
        let stored = Stored::read(&case, &folder, &fit_ids).ok()?;
        (!stored.records.is_empty()).then_some((fit_ids, stored))
    })?;
    Some(CaseFolder { case, folder, identity, fit_ids, stored })
}
