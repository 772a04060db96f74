//! A sweep's top folder covers every combination in it, also those that the last command left out.

use std::collections::HashSet;
use std::sync::Mutex;

use toml::Value;

use super::case::Tables;
use super::planned::Combination;
use super::record::Held;
use super::sweep::Variant;
use super::{Case, Experiment};
use crate::store::Folder;

impl Combination {
    fn variant(&self, keys: &[String]) -> Option<Variant> {
        let labels = keys.iter().map(|key| self.choices.get(key).cloned()).collect::<Option<_>>()?;
        let in_order = self.choices.keys().eq(keys);
        in_order.then(|| Variant { name: self.name.clone(), labels, assignments: Vec::new() })
    }
}

impl Experiment {
    pub(super) fn combinations(&self) -> Vec<Combination> {
        let keys = self.sweep.iter().flat_map(|sweep| sweep.keys.iter().cloned());
        let of = |case: &Case| Combination {
            name: case.name().to_owned(),
            choices: keys.clone().zip(case.variant.labels.iter().cloned()).collect(),
        };
        self.cases.iter().map(of).collect()
    }

    /// Once its own cases are written: the sweep with the earlier combinations too, if it left any out.
    /// One whose folder or data cannot be read any more stays out.
    pub(super) fn with_earlier_cases(&self) -> Option<Self> {
        let sweep = self.sweep.as_ref()?;
        let earlier = sweep.combinations.iter().filter_map(|held| held.variant(&sweep.keys));
        let mut variants: Vec<_> =
            earlier.chain(self.cases.iter().map(|case| case.variant.clone())).collect();
        let mut names = HashSet::new();
        variants.retain(|variant| names.insert(variant.name.clone()));
        if variants.len() == self.cases.len() {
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
        variants
            .sort_by_cached_key(|variant| variant.labels.iter().enumerate().map(rank).collect::<Vec<_>>());

        let mut tables = Tables::new();
        let cases: Vec<_> =
            variants.into_iter().filter_map(|variant| self.reopen(variant, &mut tables)).collect();
        let names: HashSet<_> = cases.iter().map(Case::name).collect();
        self.cases.iter().all(|case| names.contains(case.name())).then_some(())?;
        Some(Self {
            cases,
            folder: self.folder.clone(),
            options: self.options.clone(),
            sweep: self.sweep.clone(),
            seconds_reading: self.seconds_reading,
            config: self.config.clone(),
            session: Mutex::default(),
        })
    }

    /// A finished case, under the settings that its own folder records.
    fn reopen(&self, variant: Variant, tables: &mut Tables) -> Option<Case> {
        let folder = Folder::new(self.folder.file(&variant.folder()));
        let mut run = folder.manifest().ok()??;
        let settings = serde_json::from_value(run["config"].take()).ok()?;
        let mut case = Case::new(&self.config, variant, settings, tables).ok()?;
        (case.folder, case.compared) = (folder, self.cases[0].compared);
        for twin in [String::new(), case.name().to_owned()] {
            case.fit_ids = case.identity.fit_ids(&twin, &case.data().groups);
            case.held = Held::read(&case);
            if !case.held.records.is_empty() {
                return Some(case);
            }
        }
        None
    }
}
