//! One process's use of a run folder: its lock, its journal, and when that is saved.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::case_folder::CaseFolder;
use super::identity::Identity;
use super::open_case::{Weighings, weighings_in};
use super::options::Options;
use super::shard::{Shard, shard_named, work_name};
use super::work_order::WorkOrder;
use crate::engine::{Activity, Driver};
use crate::store::{
    Folder, HEARTBEAT, Journal, Lock, SaveReason, Staging, create_folder, discard, parts_in, recover,
};
use crate::{Error, Result};

/// The most bytes of draws kept in memory before they spill to disk.
const JOURNAL_BYTES: u64 = 256 << 20;
/// The gap between checkpoints doubles from the first to the longest.
const FIRST_GAP: Duration = Duration::from_millis(250);
const LONGEST_GAP: Duration = Duration::from_secs(60);
/// Draws that come faster than this many bytes a second cost too much to save in a run that may be
/// nearly over. They wait until the budget makes them spill, or for [`LONGEST_DELAY`].
const CHEAP_RATE: f64 = 10e6;
const LONGEST_DELAY: Duration = Duration::from_secs(10);

pub(crate) struct Session {
    pub journal: Journal,
    folder: Folder,
    scratch: PathBuf,
    order: WorkOrder,
    /// The checkpoints that it continues.
    parts: Vec<(u64, PathBuf)>,
    lock: Lock,
    /// Locked while result files are renamed, since an exit then would leave them half replaced.
    renaming: Mutex<()>,
}

impl Session {
    /// Takes the lock, and keeps or discards the work that the folder holds.
    /// `check` refuses the work that this process cannot continue.
    pub fn open(
        folder: Folder,
        identity: &Identity,
        options: &Options,
        order: WorkOrder,
        check: impl Fn(&WorkOrder) -> Result<()>,
    ) -> Result<Self> {
        let (shard, name) = (order.shard, work_name(order.shard));
        let is_peer = |other: Option<Shard>| {
            other.zip(shard).is_some_and(|(other, this)| other.count == this.count && other != this)
        };
        let lock =
            Lock::take(&folder.locks(), &name, |other| !is_peer(shard_named(other)))?.map_err(|other| {
                let what = shard_named(&other).map_or("the run".to_owned(), |shard| format!("shard {shard}"));
                Error::input(format!("another process is working on {what} in {}", folder.path().display()))
                    .with_help("wait for it to end, or choose another folder with --out")
            })?;
        // The folder may have changed since the plan was made.
        identity.find_in(&folder, options.force)?;
        let (mut parts, mut continues) = (Vec::new(), false);
        for stored in WorkOrder::all(&folder) {
            match check(&stored) {
                Err(error) if !options.force => return Err(error),
                _ if is_peer(stored.shard) => {}
                Err(_) => discard(&stored.folder(&folder)),
                Ok(()) => {
                    parts.extend(parts_in(&stored.folder(&folder)));
                    continues |= stored.shard == shard;
                }
            }
        }
        if !continues {
            // Parts without a work order could be of any run.
            discard(&order.folder(&folder));
        }
        let scratch = shard.map_or(folder.scratch(), |_| folder.scratch().join(name));
        discard(&scratch);
        create_folder(&scratch)?;
        let journal = Journal::new(scratch.clone(), JOURNAL_BYTES.min(options.memory / 8) as usize);
        Ok(Self { journal, folder, scratch, order, parts, lock, renaming: Mutex::default() })
    }

    /// The weighings in the checkpoints that it continues.
    pub fn saved_weighings(&self) -> Result<Weighings> {
        let parts = self.parts.iter().map(|(_, part)| weighings_in(part));
        Ok(parts.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Fills the journal with what the folder holds for `cases`, finished or not.
    pub fn resume(&self, cases: &[&CaseFolder], driver: &Driver) -> Result<()> {
        let _doing = driver.doing(Activity::Resuming);
        cases.iter().for_each(|each| each.import(&self.journal));
        let widths = cases.iter().flat_map(|each| {
            let fits = each.fit_ids.iter().enumerate().map(|(group, id)| (*id, each.case.width(group)));
            // A weighing has no draws, but the journal must hold it to carry it into later checkpoints.
            fits.chain(each.case.weighings.iter().map(|(id, _)| (*id, 0)))
        });
        let widths: HashMap<_, _> = widths.collect();
        let (folder, preface) = (self.order.folder(&self.folder), self.order.file(&self.folder)?);
        let width = |id| widths.get(&id).copied();
        driver.install(|| recover(&self.journal, self.parts.clone(), width, &folder, preface));
        Ok(())
    }

    /// Does `work` while other threads keep the lock alive and write checkpoints.
    pub fn with_checkpoints<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        std::thread::scope(|scope| {
            let start = |chore: fn(&Self, Receiver<()>) -> Result<()>| {
                let (working, ended) = channel();
                let run = move || chore(self, ended).unwrap_or_else(|error| self.journal.fail(error));
                let thread = std::thread::Builder::new().stack_size(1 << 18).spawn_scoped(scope, run);
                thread
                    .map(|_| working)
                    .map_err(|cause| Error::system("watch over", self.folder.path(), cause))
            };
            let _working = [start(Self::keep_lock)?, start(Self::keep_saving)?];
            work()
        })
    }

    fn keep_lock(&self, ended: Receiver<()>) -> Result<()> {
        while ended.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
            self.lock.touch()?;
        }
        Ok(())
    }

    fn keep_saving(&self, ended: Receiver<()>) -> Result<()> {
        // A run that was interrupted once may be again, so it saves whatever that costs.
        let interrupted = self.lock.inherited || !self.parts.is_empty();
        let (mut gap, mut saved) = (FIRST_GAP, Instant::now());
        while ended.recv_timeout(gap) == Err(RecvTimeoutError::Timeout) {
            let (bytes, waited) = (self.journal.unsaved_bytes(), saved.elapsed());
            if interrupted || waited > LONGEST_DELAY || bytes as f64 <= CHEAP_RATE * waited.as_secs_f64() {
                self.journal.save(SaveReason::Routine)?;
                saved = Instant::now();
            }
            if bytes > 0 {
                gap = LONGEST_GAP.min(2 * gap);
            }
        }
        Ok(())
    }

    /// States in the folder whether this shard has saved all of its work.
    pub fn declare(&self, complete: bool) -> Result<()> {
        let mut order = self.order.clone();
        order.complete = complete;
        let ((path, bytes), mut staging) = (order.file(&self.folder)?, Staging::new(self.scratch.clone()));
        create_folder(&order.folder(&self.folder))?;
        staging.add(path, |out| out.write_all(&bytes))?;
        staging.commit(|| self.lock.touch())
    }

    /// Checks that the folder is still this process's, and delays [`Self::halt`] while the guard lives.
    pub fn renaming(&self) -> Result<MutexGuard<'_, ()>> {
        let guard = self.renaming.lock().unwrap_or_else(PoisonError::into_inner);
        self.lock.touch().map(|()| guard)
    }

    /// Saves the journal and gives up the lock, while other threads may still be working.
    pub fn halt(&self) -> Result<()> {
        std::mem::forget(self.renaming.lock());
        let saved = self.journal.save(SaveReason::Exit);
        self.lock.release();
        saved
    }

    /// Whether it found no checkpoints to continue.
    pub fn is_fresh(&self) -> bool {
        self.parts.is_empty()
    }

    /// Removes the temporary files, and the checkpoints if they are `spent`.
    pub fn close(self, spent: bool) {
        let Self { journal, folder, scratch, order, lock, .. } = self;
        drop(journal);
        // If another process has taken over, these files now belong to it.
        if lock.touch().is_ok() {
            discard(&scratch);
            if spent {
                discard(&order.shard.map_or(folder.work(), |_| order.folder(&folder)));
            }
        }
        drop(lock);
        if order.shard.is_none() {
            folder.remove_if_empty();
        }
    }
}
