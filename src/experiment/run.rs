//! Runs the fits that the folder does not hold yet.

use std::sync::{Arc, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use super::record::Record;
use super::refits::Refits;
use super::session::Session;
use super::task::Task;
use super::work_order::WorkOrder;
use super::{Case, Experiment, Results, Shard};
use crate::engine::Driver;
use crate::store::Occasion;
use crate::{ErrorKind, Result};

impl Experiment {
    /// Samples whatever is missing, and brings the run folder up to date. It continues any checkpoints
    /// and shards there. After [`Driver::stop`] or a failure of the system, it saves what it can.
    pub fn run(&self, driver: &Driver) -> Result<Results<'_>> {
        if !self.is_finished() {
            return self
                .in_session(None, driver, |session, tasks| self.sample_and_publish(session, tasks, driver));
        }
        // Work on a longer run stays. Work on this one is left over from just after it finished,
        // and has lost its work order if that process was killed while clearing it.
        let work = WorkOrder::all(&self.folder);
        if self.folder.work().exists()
            && work.iter().all(|held| held.digest == self.digest())
            && let Ok(session) = self.open_session(None, 0)
        {
            session.close(true);
        }
        let results = self.held_results(driver)?;
        results.bring_report_up_to_date(driver)?;
        Ok(results)
    }

    /// Does one shard's share of the work, and saves it in the folder for [`Self::of_shards`].
    pub(crate) fn run_shard(&self, driver: &Driver, shard: Shard) -> Result<()> {
        self.in_session(Some(shard), driver, |session, tasks| {
            session.declare(false)?;
            self.sample(session, &tasks, driver)?;
            session.journal.save(Occasion::Exit)?;
            session.declare(true)
        })
    }

    /// Saves what a run on other threads has done so far, without waiting for them, and gives up the
    /// folder. The process must then exit. To go on living, use [`Driver::stop`].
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
        let finished: Vec<bool> = self.cases.iter().map(Case::is_finished).collect();
        let shares = self.shares(shard).into_iter().filter(|(case, ..)| !finished[*case]);
        let task =
            |(case, group, share)| Task { case: &self.cases[case], group, share, record: OnceLock::new() };
        let tasks: Vec<Task> = shares.map(task).collect();
        let mut cases: Vec<&Case> = tasks.iter().map(|task| task.case).collect();
        cases.dedup_by(|a, b| std::ptr::eq(*a, *b));

        let session = Arc::new(self.open_session(shard, tasks.len())?);
        *self.session() = Some(session.clone());
        let mut outcome = session.attend(|| {
            session.resume(&cases, driver)?;
            work(&session, tasks)
        });
        let spent = match outcome.as_ref().err().map(crate::Error::kind) {
            None => shard.is_none(),
            Some(ErrorKind::Input) => session.is_fresh(),
            Some(kind) => {
                let saved = session.journal.save(Occasion::Exit);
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

    fn sample(&self, session: &Session, tasks: &[Task], driver: &Driver) -> Result<()> {
        // Fits that a checkpoint has finished come last, so checking them never delays new work.
        let mut order: Vec<&Task> = tasks.iter().collect();
        order.sort_by_cached_key(|task| session.journal.has_record(task.case.fit_ids[task.group]));
        driver.for_each(order.len(), |index| order[index].run(driver, &session.journal, self.is_batch()))
    }

    /// The results that the folder held when the plan was made.
    pub(super) fn held_results(&self, driver: &Driver) -> Result<Results<'_>> {
        self.results(self.cases.iter().map(|case| case.held.records.clone()).collect(), driver)
    }

    fn results(&self, records: Vec<Vec<Record>>, driver: &Driver) -> Result<Results<'_>> {
        let held = self.cases[0].compared && !self.options.force;
        let refits = if held { Refits::read(&self.folder) } else { Refits::default() };
        let mut results = Results { experiment: self, records, refits };
        results.refit(driver)?;
        Ok(results)
    }

    fn sample_and_publish(
        &self,
        session: &Session,
        tasks: Vec<Task>,
        driver: &Driver,
    ) -> Result<Results<'_>> {
        let started = Instant::now();
        let finished: Vec<bool> = self.cases.iter().map(Case::is_finished).collect();
        self.sample(session, &tasks, driver)?;

        let mut fresh = tasks.into_iter().filter_map(|task| task.record.into_inner());
        let records = self.cases.iter().zip(&finished).map(|(case, &finished)| {
            if finished {
                case.held.records.clone()
            } else {
                fresh.by_ref().take(case.fit_ids.len()).collect()
            }
        });
        let results = self.results(records.collect(), driver)?;
        self.remove_report()?;
        results.publish(session, &finished, driver, started.elapsed().as_secs_f64())?;
        results.bring_report_up_to_date(driver)?;
        Ok(results)
    }
}
