//! Deals out a run's fits, and takes each from what the journal has of it to its record.

use std::collections::HashSet;
use std::sync::OnceLock;

use super::case_folder::CaseFolder;
use super::open_case::OpenCase;
use super::plan::RunPlan;
use super::shard::Shard;
use crate::engine::{Activity, Driver, Length, Outcome, Plan};
use crate::fit::{Finished, Problem, Record, Sampled, answer, assess, draws_of};
use crate::model::Model;
use crate::results::{Comparison, Fit};
use crate::sampler::Kernel;
use crate::store::{FitId, FitSink, Item, Journal, is_intact, seal_fit};
use crate::{Error, ErrorKind, Result};

/// With this many fits for each shard, whole fits balance well enough.
const FITS_PER_SHARD: usize = 4;

/// How much of a fit a process makes.
enum FitScope {
    /// Its chains, diagnostics and analysis.
    WholeFit,
    /// These chains alone. The merge does the rest.
    Chains(Vec<usize>),
}

/// A fit still to be made, or some of its chains.
pub(super) struct Task<'a> {
    pub target: &'a CaseFolder,
    group: usize,
    scope: FitScope,
    pub record: OnceLock<Record>,
}

/// Whether each piece of work in turn falls to this process, which may be one `shard`.
fn turns(shard: Option<Shard>) -> impl Iterator<Item = bool> {
    let Shard { index, count } = shard.unwrap_or(Shard { index: 1, count: 1 });
    (1..=count).cycle().map(move |turn| turn == index)
}

/// The groups with an open k that fall to this process. It weighs each one and then fits it, since no
/// other process learns its k.
pub(super) fn open_groups(plan: &RunPlan, shard: Option<Shard>) -> Vec<(&OpenCase, usize)> {
    let groups = plan.open.iter().flat_map(|open| (0..open.ids.len()).map(move |group| (open, group)));
    groups.zip(turns(shard)).filter_map(|(group, is_own)| is_own.then_some(group)).collect()
}

/// The tasks of this process, which may be one `shard`. The fits or chains of finished cases are dealt
/// out too and then dropped, so that shards agree whatever the folder had when each one started.
pub(super) fn tasks(plan: &RunPlan, shard: Option<Shard>) -> Vec<Task<'_>> {
    let (count, fits) = (shard.map_or(1, |shard| shard.count), plan.fit_count());
    let splits_chains = fits < FITS_PER_SHARD * count && !fits.is_multiple_of(count);
    let weighed: HashSet<_> = open_groups(plan, shard).iter().map(|(open, group)| open.ids[*group]).collect();
    let mut turns = turns(shard);
    let mut tasks = Vec::new();
    for target in &plan.cases {
        let (sampler, is_finished) = (&target.case.settings.sampler, target.is_finished());
        for group in 0..target.fit_ids.len() {
            let scope = if let Some((id, _)) = target.case.weighings.get(group) {
                weighed.contains(id).then_some(FitScope::WholeFit)
            } else if splits_chains && sampler.draws.is_some() {
                let chains: Vec<_> = (0..sampler.chains).filter(|_| turns.next() == Some(true)).collect();
                (!chains.is_empty()).then_some(FitScope::Chains(chains))
            } else {
                (turns.next() == Some(true)).then_some(FitScope::WholeFit)
            };
            let task = |scope| Task { target, group, scope, record: OnceLock::new() };
            tasks.extend(scope.filter(|_| !is_finished).map(task));
        }
    }
    tasks
}

impl Task<'_> {
    pub fn id(&self) -> FitId {
        self.target.fit_ids[self.group]
    }

    /// The fit, once it is made.
    pub fn fit(&self) -> Option<Fit<'_>> {
        Some(Fit { case: &self.target.case, group: self.group, id: self.id(), record: self.record.get()? })
    }

    /// In a batch, a fit that cannot be made is recorded and is no error.
    pub fn run(&self, driver: &Driver, journal: &Journal) -> Result<()> {
        let (case, sink) = (&self.target.case, FitSink { journal, fit: self.id() });
        let saved = self.saved(journal);
        let mut is_new = saved.is_none();
        let unweighed = case.weighings.get(self.group).and_then(|(_, weighing)| weighing.rows.as_ref().err());
        let made = match (saved.or(unweighed.cloned().map(Err)), &self.scope) {
            (Some(record), _) => Ok(record),
            (None, FitScope::WholeFit) => self.finish(driver, &sink).map(Ok),
            (None, FitScope::Chains(chains)) => match self.run_chains(driver, &sink, chains) {
                Ok(()) => return Ok(()),
                Err(error) => Err(error),
            },
        };
        let mut record = match made {
            Err(error) if case.is_in_batch() && error.kind() == ErrorKind::Input => {
                Err(error.message().to_owned())
            }
            made => made?,
        };
        if let Ok(Finished { outcome, .. }) = &mut record {
            let converged = case.accepts(self.group, outcome);
            is_new |= std::mem::replace(&mut outcome.converged, converged) != converged;
        }
        let kept = self.target.kept(self.group, &record);
        if is_new {
            seal_fit(journal, self.id(), journal.encode(&record)?, kept)?;
        }
        if kept.is_none() {
            journal.forget(self.id());
        }
        self.record.get_or_init(|| record);
        Ok(())
    }

    /// The fit among the folder's finished results.
    fn stored(&self) -> Option<&Record> {
        self.target.stored.records.get(self.group)
    }

    /// The record from the folder's results or from a checkpoint, if it answers the request.
    fn saved(&self, journal: &Journal) -> Option<Record> {
        let case = &self.target.case;
        let record: Record = journal.get(self.id(), Item::Record).ok()??;
        let length = case.settings.sampler.draws.map(|asked| asked.max(self.stored().map_or(0, draws_of)));
        let answers = |saved: &Finished| {
            case.is_answered_by(self.group, saved) && length.is_none_or(|draws| draws == saved.outcome.draws)
        };
        (record.iter().all(answers) && is_intact(journal, self.id(), self.target.kept(self.group, &record)))
            .then_some(record)
    }

    fn run_chains(&self, driver: &Driver, sink: &FitSink, chains: &[usize]) -> Result<()> {
        let case = &self.target.case;
        let (problem, draws) = (case.problem(self.group), case.settings.sampler.draws.unwrap_or(0));
        let model = problem.model()?;
        driver.run_chains(&*self.kernel(&problem, &model)?, &problem.plan, sink, chains, draws)
    }

    fn kernel<'m>(&self, problem: &Problem, model: &'m Model) -> Result<Box<dyn Kernel + 'm>> {
        let kernel = model.kernel(problem.moves.clone())?;
        if !kernel.parameters().iter().eq(self.target.case.parameters_of(self.group)) {
            return Err(Error::input("this group's parameters differ from the other groups'"));
        }
        Ok(kernel)
    }

    /// Samples the fit, analyses its draws, and puts its answers in the journal.
    fn finish(&self, driver: &Driver, sink: &FitSink) -> Result<Finished> {
        let case = &self.target.case;
        let problem = case.problem(self.group);
        let model = problem.model()?;
        let outcome = self.sample(driver, &*self.kernel(&problem, &model)?, &problem.plan, sink)?;
        let sampled = Sampled { problem: &problem, model: &model, outcome: &outcome, sink };
        let assess = || {
            let _doing = driver.doing(Activity::Assessing);
            assess(&sampled)
        };
        let assessment = (case.comparison == Comparison::Sweep).then(assess).transpose()?;
        let _doing = driver.doing(Activity::CheckingFit);
        let source =
            case.data_path().canonicalize().ok().filter(|path| path.is_file() && path.to_str().is_some());
        let (check, answers) = answer(&sampled, source)?;
        if let Some(answers) = answers {
            sink.journal.put(sink.fit, [(Item::Answers, sink.journal.encode(&answers)?)])?;
        }
        Ok(Finished { outcome, check, assessment })
    }

    /// Runs the fit to the length asked for, or to the stored length if that is more.
    fn sample(&self, driver: &Driver, kernel: &dyn Kernel, plan: &Plan, sink: &FitSink) -> Result<Outcome> {
        let stored = self.stored().and_then(|record| Some(&record.as_ref().ok()?.outcome));
        let least = stored.map_or(0, |stored| stored.draws);
        if !stored.is_some_and(|stored| self.target.case.is_long_enough(self.group, stored)) {
            let outcome = driver.run(kernel, plan, sink)?;
            if outcome.draws >= least {
                return Ok(outcome);
            }
        }
        driver.run(kernel, &Plan { length: Length::Fixed(least), ..plan.clone() }, sink)
    }
}
