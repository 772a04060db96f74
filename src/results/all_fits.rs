//! The finished fits of an experiment.

use std::collections::HashMap;
use std::sync::OnceLock;

use serde_json::json;

use super::case::{Case, Comparison};
use super::choice::Choice;
use super::one_fit::Fit;
use super::verdict::{verdict, warnings};
use crate::Result;
use crate::config::COMPONENTS;
use crate::engine::Driver;
use crate::fit::{Record, Refits, Status, refit};
use crate::store::FitId;

/// A case, with an id and a record for each of its groups.
pub(crate) struct CaseRecords<'a> {
    pub case: &'a Case,
    pub ids: &'a [FitId],
    pub records: Vec<Record>,
    /// Whether its draws are kept in `draws.parquet`.
    pub has_draws: bool,
}

/// Every fit of an experiment, finished.
pub struct Results<'a> {
    pub(crate) cases: Vec<CaseRecords<'a>>,
    /// The swept keys.
    pub(crate) swept: &'a [String],
    pub(crate) refits: Refits,
}

impl<'a> Results<'a> {
    /// Gathers the fits, and makes the refits that the choice of k needs and `refits` lacks.
    pub(crate) fn new(
        cases: Vec<CaseRecords<'a>>,
        swept: &'a [String],
        refits: Refits,
        driver: &Driver,
    ) -> Result<Self> {
        let mut results = Self { cases, swept, refits };
        // Each refit may spare the next, so a choice asks for one at a time.
        loop {
            let wanted: Vec<_> =
                results.choices().filter_map(|choice| choice.next_refit(&results.refits)).collect();
            if wanted.is_empty() {
                return Ok(results);
            }
            let made = vec![OnceLock::new(); wanted.len()];
            driver.for_each(wanted.len(), |index| {
                let (fit, variation) = wanted[index];
                let evidence = refit(&fit.case.problem(fit.group), variation, driver)?;
                made[index].get_or_init(|| evidence);
                Ok(())
            })?;
            let keys: Vec<_> = wanted.iter().map(|(fit, variation)| (fit.id, *variation)).collect();
            results
                .refits
                .0
                .extend(keys.into_iter().zip(made.into_iter().map(|made| made.into_inner().flatten())));
        }
    }

    /// The fits, by case and then by group.
    pub fn fits(&self) -> impl Iterator<Item = Fit<'_>> + Clone {
        (0..self.cases.len()).flat_map(|case| self.fits_of(case))
    }

    pub(crate) fn fits_of(&self, case: usize) -> impl Iterator<Item = Fit<'_>> + Clone {
        (0..self.cases[case].records.len()).map(move |group| self.fit(case, group))
    }

    pub(crate) fn fit(&self, case: usize, group: usize) -> Fit<'_> {
        let CaseRecords { case, ids, records, .. } = &self.cases[case];
        Fit { case, group, id: ids[group], record: &records[group] }
    }

    /// The cases, without their records.
    pub(crate) fn bare_cases(&self) -> Vec<&'a Case> {
        self.cases.iter().map(|each| each.case).collect()
    }

    /// The worst status of any fit.
    pub fn status(&self) -> Status {
        self.fits().map(|fit| fit.status()).max().unwrap_or(Status::Converged)
    }

    /// The verdict, a line at a time.
    pub fn verdict(&self) -> Vec<String> {
        verdict(&Vec::from_iter(self.fits()), &Vec::from_iter(self.chosen()), &Vec::from_iter(self.choices()))
    }

    /// Everything about the results that deserves a second look.
    pub fn warnings(&self) -> Vec<String> {
        warnings(self.fits())
    }

    /// Whether there is a sweep or there are groups.
    pub(crate) fn is_batch(&self) -> bool {
        self.cases[0].case.is_in_batch()
    }

    /// The position of [`COMPONENTS`] among the swept keys.
    pub(crate) fn components_axis(&self) -> Option<usize> {
        self.swept.iter().position(|key| key == COMPONENTS)
    }

    /// The sets of fits that differ in k alone.
    fn rivals(&self) -> impl Iterator<Item = Vec<Fit<'_>>> {
        let (mut sets, mut places) = (Vec::<Vec<usize>>::new(), HashMap::new());
        if let Some(axis) = self.components_axis() {
            for (index, CaseRecords { case, .. }) in self.cases.iter().enumerate() {
                let mut others = case.variant.labels.clone();
                others.remove(axis);
                let place = *places.entry(json!(others).to_string()).or_insert(sets.len());
                sets.resize(sets.len().max(place + 1), Vec::new());
                sets[place].push(index);
            }
        }
        sets.into_iter().flat_map(move |cases| self.rivals_in(&cases))
    }

    /// For each group in turn, its fits among `cases`.
    fn rivals_in(&self, cases: &[usize]) -> Vec<Vec<Fit<'_>>> {
        let first = &self.cases[cases[0]];
        if first.case.comparison != Comparison::Auto {
            let of_group = |group| cases.iter().map(|&case| self.fit(case, group)).collect();
            return (0..first.records.len()).map(of_group).collect();
        }
        let mut fits: Vec<_> = cases.iter().flat_map(|&case| self.fits_of(case)).collect();
        fits.sort_by_key(|fit| fit.weighing().map(|weighing| weighing.group));
        fits.into_iter().map(|fit| vec![fit]).collect()
    }

    /// The choice of k for each group and each combination of the other swept keys. There are none
    /// unless `model.components` is swept or `auto`.
    pub(crate) fn choices(&self) -> impl Iterator<Item = Choice<'_>> {
        self.rivals().map(|fits| Choice::new(self.name_without_k(&fits[0]), &fits, &self.refits))
    }

    /// The fits that a reader will use. Where values of k are compared, that is the fit of the smallest k with at
    /// least a third of the best one's probability. Otherwise it is all of them.
    pub fn chosen(&self) -> impl Iterator<Item = Fit<'_>> {
        let all = self.components_axis().is_none().then(|| self.fits()).into_iter().flatten();
        all.chain(self.choices().filter_map(|choice| choice.chosen_fit()))
    }

    fn name_without_k(&self, fit: &Fit) -> String {
        let swept = self.swept.iter().zip(&fit.case.variant.labels).filter(|(key, _)| *key != COMPONENTS);
        let swept = swept.map(|(key, label)| format!("{key}={}", label.to_string().trim_matches('"')));
        let groups = fit.case.by.iter().zip(fit.labels()).map(|(by, label)| format!("{by}={label}"));
        swept.chain(groups).collect::<Vec<_>>().join(", ")
    }
}
