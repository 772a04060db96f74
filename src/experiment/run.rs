//! Runs the fits that the folder does not hold yet.

use std::sync::OnceLock;
use std::time::Instant;

use super::assessment::Sampled;
use super::comparison::Refits;
use super::fit::{Finished, Fit, Record};
use super::{Case, Experiment, Status};
use crate::engine::{Driver, Length, Outcome, Plan};
use crate::model::Model;
use crate::store::{FitSink, Item, Journal};
use crate::{Error, ErrorKind, Result};

/// The most bytes of draws kept in memory before they spill to disk.
const JOURNAL_BYTES: u64 = 256 << 20;

/// Every fit of an experiment, finished.
pub struct Results<'a> {
    pub(super) experiment: &'a Experiment,
    /// By case, then by group.
    pub(super) records: Vec<Vec<Record>>,
    pub(super) refits: Refits,
}

impl Results<'_> {
    /// The fits, by case and then by group.
    pub fn fits(&self) -> impl Iterator<Item = Fit<'_>> + Clone {
        (0..self.records.len()).flat_map(|case| self.fits_of(case))
    }

    pub(super) fn fits_of(&self, case: usize) -> impl Iterator<Item = Fit<'_>> + Clone {
        (0..self.records[case].len()).map(move |group| self.fit(case, group))
    }

    pub(super) fn fit(&self, case: usize, group: usize) -> Fit<'_> {
        Fit { case: &self.experiment.cases[case], group, record: &self.records[case][group] }
    }

    /// The worst status of any fit.
    pub fn status(&self) -> Status {
        self.fits().map(|fit| fit.status()).max().unwrap_or(Status::Converged)
    }
}

/// A fit still to be made.
struct Task<'a> {
    case: &'a Case,
    group: usize,
    /// Whether the journal has the answers that the folder holds, and its draws if they are kept.
    draws_at_hand: bool,
    record: OnceLock<Record>,
}

impl Experiment {
    /// Samples whatever is missing, and brings the run folder up to date.
    pub fn run(&self, driver: &Driver) -> Result<Results<'_>> {
        if self.cases.iter().all(Case::is_finished) && self.overview_is_finished() {
            let records = self.cases.iter().map(|case| case.held.records.clone()).collect();
            return self.results(records, driver);
        }
        self.folder.prepare()?;
        let results = self.sample_and_publish(driver);
        self.folder.tidy();
        results
    }

    fn results(&self, records: Vec<Vec<Record>>, driver: &Driver) -> Result<Results<'_>> {
        let held = self.cases[0].compared && !self.options.force;
        let refits = if held { Refits::read(&self.folder) } else { Refits::default() };
        let mut results = Results { experiment: self, records, refits };
        results.refit(driver)?;
        Ok(results)
    }

    fn sample_and_publish(&self, driver: &Driver) -> Result<Results<'_>> {
        let started = Instant::now();
        let journal =
            Journal::new(self.folder.scratch(), JOURNAL_BYTES.min(self.options.memory / 8) as usize);
        let finished: Vec<bool> = self.cases.iter().map(Case::is_finished).collect();
        let mut tasks = Vec::new();
        for (case, _) in self.cases.iter().zip(&finished).filter(|(_, finished)| !**finished) {
            let draws_at_hand = case.import(&journal);
            let groups = 0..case.fit_ids.len();
            tasks.extend(groups.map(|group| Task { case, group, draws_at_hand, record: OnceLock::new() }));
        }
        driver.for_each(tasks.len(), |index| tasks[index].run(driver, &journal, self.is_batch()))?;

        let mut fresh = tasks.into_iter().filter_map(|task| task.record.into_inner());
        let records = self.cases.iter().zip(&finished).map(|(case, &finished)| {
            if finished {
                case.held.records.clone()
            } else {
                fresh.by_ref().take(case.fit_ids.len()).collect()
            }
        });
        let results = self.results(records.collect(), driver)?;
        results.publish(&journal, &finished, driver.threads(), started.elapsed().as_secs_f64())?;
        Ok(results)
    }
}

impl Task<'_> {
    fn run(&self, driver: &Driver, journal: &Journal, is_batch: bool) -> Result<()> {
        let id = self.case.fit_ids[self.group];
        let record = match self.case.held.records.get(self.group) {
            Some(Err(reason)) => Err(reason.clone()),
            held => match self.finish(driver, journal, held.and_then(|record| record.as_ref().ok())) {
                Ok(mut finished) => {
                    finished.outcome.converged = self.case.accepts(&finished.outcome);
                    Ok(finished)
                }
                Err(error) if is_batch && error.kind() == ErrorKind::Input => Err(error.message().to_owned()),
                Err(error) => return Err(error),
            },
        };
        if record.is_err() || !self.case.keeps_draws() {
            journal.forget(id);
        }
        journal.put(id, [(Item::Record, journal.encode(self.record.get_or_init(|| record))?)])
    }

    /// Samples the fit and analyses its draws, unless the folder has the results.
    fn finish(&self, driver: &Driver, journal: &Journal, held: Option<&Finished>) -> Result<Finished> {
        let Self { case, group, .. } = *self;
        if let Some(held) = held.filter(|held| self.draws_at_hand && case.is_answered_by(held)) {
            return Ok(held.clone());
        }
        let (model, sink) =
            (case.model(&case.data().groups[group])?, FitSink { journal, fit: case.fit_ids[group] });
        let outcome = self.sample(driver, &model, &sink, held.map(|held| &held.outcome))?;
        let sampled = Sampled { case, group, model: &model, outcome: &outcome, sink: &sink };
        let assessment = case.compared.then(|| sampled.assess()).transpose()?;
        let check = case.answer(group, &model, &outcome, &sink)?;
        Ok(Finished { outcome, check, assessment })
    }

    /// Runs the fit to the length asked for, or to the length held if that is more.
    fn sample(
        &self,
        driver: &Driver,
        model: &Model,
        sink: &FitSink,
        held: Option<&Outcome>,
    ) -> Result<Outcome> {
        let case = self.case;
        let kernel = model.kernel(case.settings.sampler.moves())?;
        if kernel.parameters() != case.parameters() {
            return Err(Error::input("this group's parameters differ from the other groups'"));
        }
        let (plan, least) = (case.plan(self.group), held.map_or(0, |held| held.draws));
        if !held.is_some_and(|held| case.is_long_enough(held)) {
            let outcome = driver.run(&*kernel, &plan, sink)?;
            if outcome.draws >= least {
                return Ok(outcome);
            }
        }
        driver.run(&*kernel, &Plan { length: Length::Fixed(least), ..plan }, sink)
    }
}
