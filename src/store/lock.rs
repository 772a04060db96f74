//! Keeps two processes from doing the same work, without trusting a file system's locks between machines.
//!
//! Each process makes a new file and then looks for rivals' files, so of two that start together
//! at least one sees the other. A rival on this machine is alive if it holds `flock` on its file. Any
//! other is alive if it keeps touching its file, which needs no agreement between clocks.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use super::listing::files_in;
use super::staging::create_folder;
use crate::{Error, Result};

/// A holder calls [`Lock::touch`] at least this often.
pub(crate) const HEARTBEAT: Duration = Duration::from_secs(1);
/// A holder that is silent for this long is dead.
const PATIENCE: Duration = Duration::from_secs(10);
const ATTEMPTS: usize = 5;

/// The right to do the work that has a certain name. Dropping it gives that up.
pub(crate) struct Lock {
    path: PathBuf,
    _file: File,
    /// Whether it was taken over from a dead process.
    pub inherited: bool,
}

/// A number that no other call in any process gives. It never reaches a result.
pub(super) fn unique() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

/// Names the running kernel, within which `flock` can be trusted.
fn machine() -> String {
    let mut name = fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    name.extend(rustix::system::uname().nodename().to_bytes());
    format!("{:.16}", blake3::hash(&name).to_hex().as_str())
}

/// A lock's file, named `WORK.MACHINE.UNIQUE`.
struct Holder {
    path: PathBuf,
    work: String,
    is_local: bool,
}

impl Holder {
    fn all(folder: &Path) -> Vec<Self> {
        let machine = machine();
        let parse = |path: PathBuf| {
            let (work, rest) = path.file_name()?.to_str()?.split_once('.')?;
            let (work, is_local) = (work.to_owned(), rest.starts_with(&machine));
            (!work.is_empty()).then_some(Self { path, work, is_local })
        };
        files_in(folder).into_iter().filter_map(parse).collect()
    }

    /// Whether its process is alive, if the kernel can tell.
    fn holds_flock(&self) -> Option<bool> {
        match File::open(&self.path).ok().filter(|_| self.is_local)?.try_lock_shared() {
            Ok(()) => Some(false),
            Err(TryLockError::WouldBlock) => Some(true),
            Err(TryLockError::Error(_)) => None,
        }
    }

    /// Opening the file makes a network file system ask its server.
    fn touched(&self) -> Option<SystemTime> {
        File::open(&self.path).and_then(|file| file.metadata()?.modified()).ok()
    }
}

/// The first of `rivals` that shows a sign of life within `patience`.
fn find_alive(rivals: &[Holder], patience: Duration) -> Option<&Holder> {
    let mut silent = Vec::new();
    for rival in rivals {
        match rival.holds_flock() {
            Some(true) => return Some(rival),
            Some(false) => {}
            None => silent.extend(rival.touched().map(|time| (rival, time))),
        }
    }
    let started = Instant::now();
    while !silent.is_empty() && started.elapsed() < patience {
        sleep(HEARTBEAT / 10);
        silent.retain(|(rival, _)| rival.path.exists());
        let moved = silent.iter().find(|(rival, before)| rival.touched().is_some_and(|now| now != *before));
        if let Some((rival, _)) = moved {
            return Some(rival);
        }
    }
    None
}

impl Lock {
    /// Takes the lock on `work`, or names the live work in `folder` that `clashes` with it.
    pub fn take(folder: &Path, work: &str, clashes: impl Fn(&str) -> bool) -> Result<Result<Self, String>> {
        let mut attempts = (1..ATTEMPTS).map(|_| Duration::from_millis(10 + unique() % 50));
        loop {
            match (Self::attempt(folder, work, &clashes, PATIENCE), attempts.next()) {
                // Two that start together may each see the other, and one that ends removes the folder.
                (Ok(Err(_)) | Err(_), Some(pause)) => sleep(pause),
                (outcome, _) => return outcome,
            }
        }
    }

    fn attempt(
        folder: &Path,
        work: &str,
        clashes: impl Fn(&str) -> bool,
        patience: Duration,
    ) -> Result<Result<Self, String>> {
        create_folder(folder)?;
        let path = folder.join(format!("{work}.{}.{:016x}", machine(), unique()));
        let file = File::create_new(&path).map_err(|cause| Error::system("write", &path, cause))?;
        // Where this is not supported, rivals watch the heartbeat.
        let _ = file.lock();
        let mut lock = Self { path, _file: file, inherited: false };
        let mut rivals = Holder::all(folder);
        rivals.retain(|rival| rival.path != lock.path && clashes(&rival.work));
        if let Some(rival) = find_alive(&rivals, patience) {
            return Ok(Err(rival.work.clone()));
        }
        lock.inherited = !rivals.is_empty();
        rivals.iter().for_each(|rival| drop(fs::remove_file(&rival.path)));
        lock.touch()?;
        Ok(Ok(lock))
    }

    /// The work that seems to be going on in `folder`, judged without waiting.
    pub fn live(folder: &Path) -> Vec<String> {
        let recent = |time: SystemTime| time.elapsed().unwrap_or_default() < PATIENCE;
        let alive =
            |holder: &Holder| holder.holds_flock().unwrap_or_else(|| holder.touched().is_some_and(recent));
        Holder::all(folder).into_iter().filter(alive).map(|holder| holder.work).collect()
    }

    /// Shows that this process is alive. It fails if another took it for dead.
    pub fn touch(&self) -> Result<()> {
        let file = File::options().write(true).open(&self.path);
        file.and_then(|file| file.set_modified(SystemTime::now())).map_err(|cause| {
            Error::system("keep the lock", &self.path, cause)
                .with_help("another process may have taken over; see `gibbous status`")
        })
    }

    /// Gives up the lock, for a process that will exit without dropping it.
    pub fn release(&self) {
        // A file that stays is found to be dead.
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_live_holder_excludes_only_the_work_that_clashes() {
        let folder = tempfile::tempdir().unwrap();
        let take = |work| Lock::attempt(folder.path(), work, |other| other == work, PATIENCE).unwrap();
        let first = take("a").unwrap();
        assert_eq!(take("a").err().unwrap(), "a");
        assert!(take("b").is_ok());
        assert_eq!(Lock::live(folder.path()), ["a"]);
        drop(first);
        assert!(!take("a").unwrap().inherited);
    }

    #[test]
    fn another_machine_holds_a_lock_only_while_it_touches_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.elsewhere.1");
        let remote = Lock { _file: File::create(&path).unwrap(), path, inherited: false };
        let take = |patience| Lock::attempt(folder.path(), "a", |_| true, patience).unwrap();
        std::thread::scope(|scope| {
            let rival = scope.spawn(|| take(PATIENCE));
            while !rival.is_finished() {
                remote.touch().unwrap();
                sleep(HEARTBEAT / 100);
            }
            assert!(rival.join().unwrap().is_err());
        });
        assert!(take(HEARTBEAT / 5).unwrap().inherited);
        assert!(remote.touch().is_err());
    }
}
