//! A case whose k is left open. Each group is weighed, and then joins the case of the k that it chose.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde_json::json;
use toml::Value;

use super::case_folder::CaseFolder;
use super::identity::Identity;
use crate::config::{AUTO, COMPONENTS, Settings, Variant};
use crate::engine::{Driver, Plan};
use crate::fit::{Problem, Weighing, weigh};
use crate::results::Case;
use crate::store::{Combination, FitId, Folder, Item, PartReader, STATE, unless_damaged};
use crate::{Error, ErrorKind, Result};

/// The case in which a group that chose no k is recorded as failed.
const K_OF_FAILURES: usize = 1;

/// Finished weighings, by their ids.
pub(super) type Weighings = HashMap<FitId, Weighing>;

pub(crate) struct OpenCase {
    /// The data and the model, with a k that only stands in.
    pub case: Case,
    /// Its choices on the sweep's own axes.
    variant: Variant,
    /// Without defaults written out, since those may differ with k.
    settings: Settings,
    pub(super) identity: Identity,
    /// Whether an earlier case has the same identity.
    is_twin: bool,
    /// The id of each group's weighing.
    pub(super) ids: Vec<FitId>,
}

fn with_k(variant: &Variant, k: Value) -> Variant {
    variant.labelled("components", k)
}

impl OpenCase {
    pub(super) fn new(mut case: Case, settings: Settings, is_twin: bool) -> Self {
        let identity = Identity::new(&case.settings, case.data_hash()).with_open_k();
        let ids = identity.fit_ids(if is_twin { case.name() } else { "" }, &case.data().groups);
        let open = with_k(&case.variant, AUTO.into());
        let variant = std::mem::replace(&mut case.variant, open);
        Self { case: case.with_open_k(), variant, settings, identity, is_twin, ids }
    }

    fn at(&self, k: usize) -> Result<Case> {
        self.case.remade(with_k(&self.variant, (k as i64).into()), self.settings.with_components(k))
    }

    /// Weighs one group. In a batch, a group that cannot choose a k is recorded and is no error.
    pub(super) fn weigh(&self, group: usize, driver: &Driver) -> Result<Weighing> {
        let problem = self.case.problem(group);
        // A longer run reuses the weighing, so the length that was asked for must have no say in it.
        let plan = Plan { length: Plan::new(0).length, ..problem.plan.clone() };
        let rows = weigh(&Problem { spec: &self.settings.model, plan, ..problem }, driver);
        let weighing = rows.map(|rows| Weighing { group, rows: Ok(rows) }).and_then(|weighing| {
            let none = || Error::input("no k has an estimate of its evidence").with_help("give k with -k");
            weighing.chosen().map(|_| weighing).ok_or_else(none)
        });
        match weighing {
            Err(error) if self.case.is_in_batch() && error.kind() == ErrorKind::Input => {
                Ok(Weighing { group, rows: Err(error.message().to_owned()) })
            }
            weighing => weighing,
        }
    }

    /// A case for each k that the `known` weighings chose, in its folder under `top`.
    pub(super) fn chosen_cases(
        &self,
        known: &Weighings,
        top: &Folder,
        replace: bool,
    ) -> Result<Vec<CaseFolder>> {
        let mut by_k = BTreeMap::<usize, Vec<_>>::new();
        for (id, weighing) in self.ids.iter().filter_map(|id| known.get_key_value(id)) {
            by_k.entry(weighing.chosen().unwrap_or(K_OF_FAILURES)).or_default().push((*id, weighing.clone()));
        }
        let open =
            |(k, weighings)| CaseFolder::open(self.at(k)?.for_weighed(weighings), top, self.is_twin, replace);
        by_k.into_iter().map(open).collect()
    }
}

/// The weighings in a part. If it is missing or damaged there are none, and they are made again.
pub(super) fn weighings_in(part: &Path) -> Result<Vec<(FitId, Weighing)>> {
    let read = || {
        let part = PartReader::open(part)?;
        part.values(|item| item == Item::Weighing)
            .map(|entry| entry.map(|(key, value)| (key.fit, value)))
            .collect()
    };
    Ok(unless_damaged(read())?.unwrap_or_default())
}

/// The weighings behind a folder's finished `combinations`. One that other settings or data made is refused,
/// since the case might now choose another k and leave the old one beside it.
pub(super) fn stored_weighings(
    cases: &[OpenCase],
    combinations: &[Combination],
    top: &Folder,
) -> Result<Weighings> {
    let by_labels: HashMap<_, _> =
        cases.iter().map(|open| (json!(open.variant.labels).to_string(), open)).collect();
    let mut known = Weighings::new();
    for Combination { choices, .. } in combinations {
        let others: Vec<_> =
            choices.iter().filter(|(key, _)| *key != COMPONENTS).map(|(_, label)| label).collect();
        let k = choices.get(COMPONENTS).and_then(serde_json::Value::as_u64);
        let Some((open, k)) = by_labels.get(&json!(others).to_string()).zip(k) else { continue };
        let case = open.at(k as usize)?;
        let folder = top.sub_folder(&case.variant.folder());
        Identity::new(&case.settings, case.data_hash()).find_in(&folder, false)?;
        known.extend(weighings_in(&folder.file(STATE))?);
    }
    Ok(known)
}
