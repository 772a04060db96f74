//! Plans a run, and makes the fits that its folder does not hold yet.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use super::case_folder::CaseFolder;
use super::options::Options;
use super::plan::RunPlan;
use super::publish::{publish, update_report};
use super::resources;
use super::resume::{check_order, open_session};
use super::session::Session;
use super::shard::Shard;
use super::task::{Task, open_groups, tasks};
use super::work_order::WorkOrder;
use crate::config::Config;
use crate::engine::{Driver, Unit};
use crate::report::check_report;
use crate::results::{Fit, Results};
use crate::store::{Item, SaveReason};
use crate::{ErrorKind, Result};

/// What is told of each fit as it finishes, on the thread that made it.
pub(crate) type OnFit<'a> = &'a (dyn Fn(Fit) + Sync);

/// A checked experiment, ready to run. Its draws and tables go to a run folder.
///
/// ```
/// use gibbous::{Config, Experiment, Options, Status};
///
/// let mut config = Config::read("configs/deaths.toml".as_ref())?;
/// config.assign("sampler.seed=7")?;
/// # let scratch = tempfile::tempdir().unwrap();
/// # let folder = scratch.path().join("run");
/// let mut options = Options::default();
/// options.out = Some(folder);
/// let experiment = Experiment::plan(&config, options)?;
/// let results = experiment.run(&experiment.driver(0)?)?;
/// assert_eq!(results.status(), Status::Converged);
/// for (parameter, summary) in results.fits().flat_map(|fit| fit.estimates()) {
///     println!("{}: {:?}", parameter.name, summary.mean);
/// }
/// # Ok::<(), gibbous::Error>(())
/// ```
pub struct Experiment {
    pub(crate) plan: RunPlan,
    /// The plan once every k is known, if some had to be weighed first.
    weighed: OnceLock<RunPlan>,
    /// Set while it runs.
    session: Mutex<Option<Arc<Session>>>,
}

impl Experiment {
    /// Finds every mistake that can be found without sampling. It writes nothing.
    pub fn plan(config: &Config, options: Options) -> Result<Self> {
        let plan = RunPlan::new(config, options)?;
        if !plan.is_finished() {
            let cases = plan.asked_cases();
            resources::check_memory(&cases, plan.options.memory)?;
            resources::check_disk(&cases, plan.folder.path())?;
            if !plan.options.force {
                WorkOrder::all(&plan.folder).iter().try_for_each(|order| check_order(&plan, order, None))?;
            }
        }
        check_report(config, plan.first_case(), &plan.folder)?;
        Ok(Self { plan, weighed: OnceLock::new(), session: Mutex::default() })
    }

    /// Threads to run it on. Zero means one for each core.
    pub fn driver(&self, threads: usize) -> Result<Driver> {
        Driver::new(threads, resources::for_diagnostics(self.plan.options.memory))
    }

    /// The run folder.
    pub fn folder(&self) -> &Path {
        self.plan.folder.path()
    }

    /// Samples whatever is missing, and brings the run folder up to date. It continues any checkpoints
    /// and shards there. After [`Driver::stop`] or a failure of the system, it saves what it can.
    pub fn run(&self, driver: &Driver) -> Result<Results<'_>> {
        self.run_telling(driver, &|_| {})
    }

    /// The same as [`Self::run`], with a call for each fit that it finishes.
    pub(crate) fn run_telling(&self, driver: &Driver, on_fit: OnFit) -> Result<Results<'_>> {
        let plan = &self.plan;
        if !plan.is_finished() {
            return self.in_session(None, |session| {
                let started = Instant::now();
                let weighed = resume_and_weigh(plan, session, None, driver)?;
                let plan = weighed.map_or(plan, |weighed| self.weighed.get_or_init(|| weighed));
                sample_and_publish(plan, session, driver, on_fit, started)
            });
        }
        // A process that was killed just after finishing this run may have left its checkpoints, with or
        // without their work order. Those are removed. The checkpoints of a longer run stay.
        if plan.folder.work().exists()
            && WorkOrder::all(&plan.folder).iter().all(|order| order.digest == plan.digest())
            && let Ok(session) = open_session(plan, None, 0)
        {
            session.close(true);
        }
        let results = plan.stored_results(driver)?;
        update_report(plan, &results, driver)?;
        Ok(results)
    }

    /// Does one shard's work, and saves it in the folder for the merge.
    pub(crate) fn run_shard(&self, driver: &Driver, shard: Shard, on_fit: OnFit) -> Result<()> {
        self.in_session(Some(shard), |session| {
            session.declare(false)?;
            let weighed = resume_and_weigh(&self.plan, session, Some(shard), driver)?;
            let tasks = tasks(weighed.as_ref().unwrap_or(&self.plan), Some(shard));
            sample(session, &tasks, driver, on_fit)?;
            session.journal.save(SaveReason::Exit)?;
            session.declare(true)
        })
    }

    /// Saves what a run on other threads has done so far, without waiting for them, and gives up the
    /// folder. The process must then exit. A process that is to go on uses [`Driver::stop`].
    pub(crate) fn halt(&self) -> Result<()> {
        let session = self.session();
        let saved = session.as_deref().map_or(Ok(()), Session::halt);
        std::mem::forget(session);
        saved
    }

    fn session(&self) -> MutexGuard<'_, Option<Arc<Session>>> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives `work` the folder, and saves or discards what it leaves there.
    fn in_session<T>(&self, shard: Option<Shard>, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let plan = &self.plan;
        let fits =
            if plan.knows_every_k() { tasks(plan, shard).len() } else { open_groups(plan, shard).len() };
        let session = Arc::new(open_session(plan, shard, fits)?);
        *self.session() = Some(session.clone());
        let mut outcome = session.with_checkpoints(|| work(&session));
        let spent = match outcome.as_ref().err().map(crate::Error::kind) {
            None => shard.is_none(),
            Some(ErrorKind::Input) => session.is_fresh(),
            Some(kind) => {
                let saved = session.journal.save(SaveReason::Exit);
                // After a failure of the system, the first error is the one to report.
                outcome = if kind == ErrorKind::Stopped { saved.and(outcome) } else { outcome };
                false
            }
        };
        let mut current = self.session();
        *current = None;
        Arc::into_inner(session).into_iter().for_each(|session| session.close(spent));
        outcome
    }
}

/// Gives the session whatever was done before on this process's tasks.
fn resume(plan: &RunPlan, session: &Session, shard: Option<Shard>, driver: &Driver) -> Result<()> {
    let mut cases: Vec<&CaseFolder> = tasks(plan, shard).iter().map(|task| task.target).collect();
    cases.dedup_by(|a, b| std::ptr::eq(*a, *b));
    session.resume(&cases, driver)
}

/// Resumes the session, and weighs those of this process's groups whose k is not known. If the plan lacked any k,
/// returns one with the cases that were chosen.
fn resume_and_weigh(
    plan: &RunPlan,
    session: &Session,
    shard: Option<Shard>,
    driver: &Driver,
) -> Result<Option<RunPlan>> {
    if plan.knows_every_k() {
        return resume(plan, session, shard, driver).map(|()| None);
    }
    let mut known = session.saved_weighings()?;
    known.extend(plan.cases.iter().flat_map(|each| each.case.weighings.clone()));
    let so_far = plan.with_weighings(&known)?;
    resume(&so_far, session, shard, driver)?;

    let mut missing = open_groups(plan, shard);
    missing.retain(|(open, group)| !known.contains_key(&open.ids[*group]));
    if missing.is_empty() {
        return Ok(Some(so_far));
    }
    let journal = &session.journal;
    driver.for_each_counted(Unit::Weighing, plan.open.len() == 1, missing.len(), |index| {
        let (open, group) = missing[index];
        journal.put(open.ids[group], [(Item::Weighing, journal.encode(&open.weigh(group, driver)?)?)])
    })?;
    for id in missing.iter().map(|(open, group)| open.ids[*group]) {
        known.extend(journal.get(id, Item::Weighing)?.map(|weighing| (id, weighing)));
    }
    plan.with_weighings(&known).map(Some)
}

fn sample_and_publish<'a>(
    plan: &'a RunPlan,
    session: &Session,
    driver: &Driver,
    on_fit: OnFit,
    started: Instant,
) -> Result<Results<'a>> {
    let finished: Vec<bool> = plan.cases.iter().map(CaseFolder::is_finished).collect();
    let tasks = tasks(plan, None);
    sample(session, &tasks, driver, on_fit)?;

    let mut fresh = tasks.into_iter().filter_map(|task| task.record.into_inner());
    let records = plan.cases.iter().zip(&finished).map(|(each, &finished)| {
        if finished { each.stored.records.clone() } else { fresh.by_ref().take(each.fit_ids.len()).collect() }
    });
    let results = plan.results(records.collect(), driver)?;
    publish(plan, &results, session, &finished, driver, started)?;
    Ok(results)
}

fn sample(session: &Session, tasks: &[Task], driver: &Driver, on_fit: OnFit) -> Result<()> {
    // Fits that a checkpoint has finished come last, so checking them never delays new work.
    let mut order: Vec<&Task> = tasks.iter().collect();
    order.sort_by_cached_key(|task| session.journal.has_record(task.id()));
    let is_alike =
        |task: &&Task| std::ptr::eq(task.target, order[0].target) && !session.journal.has_record(task.id());
    driver.for_each_counted(Unit::Fit, order.iter().all(is_alike), order.len(), |index| {
        order[index].run(driver, &session.journal)?;
        order[index].fit().into_iter().for_each(on_fit);
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Evidence;
    use crate::fit::{Weighed, Weighing};

    /// The planted weighing chooses a k that the data would not, so making it again would show.
    #[test]
    fn a_saved_weighing_is_not_repeated_by_a_resumed_or_a_longer_run() {
        let out = tempfile::tempdir().unwrap();
        let plan = |draws: u64| {
            let path = concat!(env!("CARGO_MANIFEST_DIR"), "/configs/deaths.toml");
            let mut config = Config::read(path.as_ref()).unwrap();
            config.assign("model.components=auto").unwrap();
            config.assign(&format!("sampler.draws={draws}")).unwrap();
            Experiment::plan(&config, Options { out: Some(out.path().into()), ..Options::default() }).unwrap()
        };
        let (stopped, driver) = (plan(50), Driver::new(1, 1 << 28).unwrap());
        let evidence = Some(Evidence { log_marginal_likelihood: -1.0, se: 0.0, trusted: true });
        let rows = Ok(vec![Weighed { components: 5, evidence, varied: Vec::new() }]);
        let plant = |session: &Session| -> Result<()> {
            session.resume(&[], &driver)?;
            let weighing = session.journal.encode(&Weighing { group: 0, rows })?;
            session.journal.put(stopped.plan.open[0].ids[0], [(Item::Weighing, weighing)])?;
            Err(crate::Error::stopped())
        };
        assert_eq!(stopped.in_session(None, plant).unwrap_err().kind(), ErrorKind::Stopped);
        for draws in [50, 80] {
            let experiment = plan(draws);
            let results = experiment.run(&driver).unwrap();
            assert!(results.fits().map(|fit| (fit.components(), fit.draws())).eq([(5, draws)]));
        }
    }
}
