//! Plans a run, and makes the fits that its folder does not hold yet.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use super::case_folder::CaseFolder;
use super::options::Options;
use super::plan::RunPlan;
use super::publish::{publish, update_report};
use super::resources;
use super::resume::{check_order, open_session};
use super::session::Session;
use super::shard::Shard;
use super::task::{Task, tasks};
use super::work_order::WorkOrder;
use crate::config::Config;
use crate::engine::Driver;
use crate::report::check_report;
use crate::results::Results;
use crate::store::SaveReason;
use crate::{ErrorKind, Result};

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
    /// Set while it runs.
    session: Mutex<Option<Arc<Session>>>,
}

impl Experiment {
    /// Finds every mistake that can be found without sampling. It writes nothing.
    pub fn plan(config: &Config, options: Options) -> Result<Self> {
        let plan = RunPlan::new(config, options)?;
        if !plan.is_finished() {
            let cases = plan.bare_cases();
            resources::check_memory(&cases, plan.options.memory)?;
            resources::check_disk(&cases, plan.folder.path())?;
            if !plan.options.force {
                WorkOrder::all(&plan.folder).iter().try_for_each(|order| check_order(&plan, order, None))?;
            }
        }
        check_report(config, &plan.cases[0].case, &plan.folder)?;
        Ok(Self { plan, session: Mutex::default() })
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
        let plan = &self.plan;
        if !plan.is_finished() {
            return self
                .in_session(None, driver, |session, tasks| self.sample_and_publish(session, tasks, driver));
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
    pub(crate) fn run_shard(&self, driver: &Driver, shard: Shard) -> Result<()> {
        self.in_session(Some(shard), driver, |session, tasks| {
            session.declare(false)?;
            sample(session, &tasks, driver)?;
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

    /// Gives `work` a process's tasks, and a session that holds whatever was done on them before.
    fn in_session<'a, T>(
        &'a self,
        shard: Option<Shard>,
        driver: &Driver,
        work: impl FnOnce(&Session, Vec<Task<'a>>) -> Result<T>,
    ) -> Result<T> {
        let tasks = tasks(&self.plan, shard);
        let mut cases: Vec<&CaseFolder> = tasks.iter().map(|task| task.target).collect();
        cases.dedup_by(|a, b| std::ptr::eq(*a, *b));

        let session = Arc::new(open_session(&self.plan, shard, tasks.len())?);
        *self.session() = Some(session.clone());
        let mut outcome = session.with_checkpoints(|| {
            session.resume(&cases, driver)?;
            work(&session, tasks)
        });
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

    fn sample_and_publish(
        &self,
        session: &Session,
        tasks: Vec<Task>,
        driver: &Driver,
    ) -> Result<Results<'_>> {
        let (plan, started) = (&self.plan, Instant::now());
        let finished: Vec<bool> = plan.cases.iter().map(CaseFolder::is_finished).collect();
        sample(session, &tasks, driver)?;

        let mut fresh = tasks.into_iter().filter_map(|task| task.record.into_inner());
        let records = plan.cases.iter().zip(&finished).map(|(each, &finished)| {
            if finished {
                each.stored.records.clone()
            } else {
                fresh.by_ref().take(each.fit_ids.len()).collect()
            }
        });
        let results = plan.results(records.collect(), driver)?;
        publish(plan, &results, session, &finished, driver, started)?;
        Ok(results)
    }
}

fn sample(session: &Session, tasks: &[Task], driver: &Driver) -> Result<()> {
    // Fits that a checkpoint has finished come last, so checking them never delays new work.
    let mut order: Vec<&Task> = tasks.iter().collect();
    order.sort_by_cached_key(|task| session.journal.has_record(task.id()));
    driver.for_each(order.len(), |index| order[index].run(driver, &session.journal))
}
