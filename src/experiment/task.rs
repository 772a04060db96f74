//! One fit's way from whatever the journal holds of it to its record.

use std::sync::OnceLock;

use super::Case;
use super::assessment::Sampled;
use super::record::{Finished, Record, draws_of};
use super::share::Share;
use crate::engine::{Driver, Length, Outcome, Plan};
use crate::model::Model;
use crate::sampler::Kernel;
use crate::store::{FitSink, Item, Journal};
use crate::{Error, ErrorKind, Result};

/// A fit still to be made, or a share of one.
pub(super) struct Task<'a> {
    pub case: &'a Case,
    pub group: usize,
    pub share: Share,
    pub record: OnceLock<Record>,
}

impl Task<'_> {
    /// In a batch, a fit that cannot be made is recorded and is no error.
    pub fn run(&self, driver: &Driver, journal: &Journal, is_batch: bool) -> Result<()> {
        let (case, id) = (self.case, self.case.fit_ids[self.group]);
        let saved = self.saved(journal);
        let mut is_new = saved.is_none();
        let made = match (saved, &self.share) {
            (Some(record), _) => Ok(record),
            (None, Share::Whole) => self.finish(driver, journal).map(Ok),
            (None, Share::Chains(chains)) => match self.run_chains(driver, journal, chains) {
                Ok(()) => return Ok(()),
                Err(error) => Err(error),
            },
        };
        let mut record = match made {
            Err(error) if is_batch && error.kind() == ErrorKind::Input => Err(error.message().to_owned()),
            made => made?,
        };
        if let Ok(Finished { outcome, .. }) = &mut record {
            let converged = case.accepts(self.group, outcome);
            is_new |= std::mem::replace(&mut outcome.converged, converged) != converged;
        }
        let kept = case.kept(self.group, &record);
        if is_new {
            journal.finish(id, journal.encode(&record)?, kept)?;
        }
        if kept.is_none() {
            journal.forget(id);
        }
        self.record.get_or_init(|| record);
        Ok(())
    }

    /// The fit among the folder's finished results.
    fn held(&self) -> Option<&Record> {
        self.case.held.records.get(self.group)
    }

    /// The record from the folder's results or from a checkpoint, if it answers the request.
    fn saved(&self, journal: &Journal) -> Option<Record> {
        let (case, id) = (self.case, self.case.fit_ids[self.group]);
        let record: Record = journal.get(id, Item::Record).ok()??;
        let length = case.settings.sampler.draws.map(|asked| asked.max(self.held().map_or(0, draws_of)));
        let answers = |saved: &Finished| {
            case.is_answered_by(self.group, saved) && length.is_none_or(|draws| draws == saved.outcome.draws)
        };
        (record.iter().all(answers) && journal.is_intact(id, case.kept(self.group, &record)))
            .then_some(record)
    }

    fn run_chains(&self, driver: &Driver, journal: &Journal, chains: &[usize]) -> Result<()> {
        let Self { case, group, .. } = *self;
        let model = case.model(&case.data().groups[group])?;
        let (kernel, sink) = (self.kernel(&model)?, FitSink { journal, fit: case.fit_ids[group] });
        driver.run_chains(
            &*kernel,
            &case.plan(group),
            &sink,
            chains,
            case.settings.sampler.draws.unwrap_or(0),
        )
    }

    fn kernel<'m>(&self, model: &'m Model) -> Result<Box<dyn Kernel + 'm>> {
        let kernel = model.kernel(self.case.settings.sampler.moves())?;
        if !kernel.parameters().iter().eq(self.case.parameters_of(self.group)) {
            return Err(Error::input("this group's parameters differ from the other groups'"));
        }
        Ok(kernel)
    }

    /// Samples the fit and analyses its draws.
    fn finish(&self, driver: &Driver, journal: &Journal) -> Result<Finished> {
        let Self { case, group, .. } = *self;
        let held = self.held().and_then(|record| record.as_ref().ok());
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
        let kernel = self.kernel(model)?;
        let (plan, least) = (case.plan(self.group), held.map_or(0, |held| held.draws));
        if !held.is_some_and(|held| case.is_long_enough(self.group, held)) {
            let outcome = driver.run(&*kernel, &plan, sink)?;
            if outcome.draws >= least {
                return Ok(outcome);
            }
        }
        driver.run(&*kernel, &Plan { length: Length::Fixed(least), ..plan }, sink)
    }
}
