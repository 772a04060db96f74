//! Signals and `--max-time`: save what is done and exit, without waiting for the threads that sample.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1, SIGXFSZ};

use super::progress::Display;
use super::{Exit, report, say};
use crate::run::Experiment;
use crate::{Error, Result};

const SIGNALS: [(i32, &str); 3] = [(SIGINT, "SIGINT"), (SIGTERM, "SIGTERM"), (SIGUSR1, "SIGUSR1")];
const TICK: Duration = Duration::from_millis(20);

/// What a stop must see to.
#[derive(Default)]
pub(super) struct Watched {
    /// Set once there is one.
    pub experiment: OnceLock<Experiment>,
    pub display: Display,
}

/// Runs `work`, which puts its experiment where a stop can find it.
pub(super) fn watch(max_time: Option<Duration>, work: impl FnOnce(&Watched) -> Result<Exit>) -> Result<Exit> {
    let failed = |cause| Error::system("watch for", Path::new("signals"), cause);
    let (started, caught) = (Instant::now(), Arc::new(AtomicUsize::new(usize::MAX)));
    for (index, (signal, _)) in SIGNALS.iter().enumerate() {
        signal_hook::flag::register_usize(*signal, caught.clone(), index).map_err(failed)?;
    }
    // Once this is handled, a write beyond `ulimit -f` fails like one to a full disk.
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map_err(failed)?;

    let (watched, (working, ended)) = (&Watched::default(), channel::<()>());
    let watcher = move || {
        while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            let signal = SIGNALS.get(caught.load(Ordering::Relaxed)).map(|(_, name)| *name);
            let late = max_time.is_some_and(|limit| started.elapsed() >= limit).then_some("--max-time");
            if let Some(cause) = signal.or(late) {
                std::process::exit(stop(cause, watched).unwrap_or_else(report) as i32);
            }
        }
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(1 << 18).spawn_scoped(scope, watcher).map_err(failed)?;
        let _working = working;
        work(watched)
    })
}

fn stop(cause: &str, watched: &Watched) -> Result<Exit> {
    let experiment = watched.experiment.get();
    // Saving comes first, since printing may block.
    let halted = experiment.map(Experiment::halt).transpose();
    watched.display.interrupt();
    halted?;
    let fresh_line = if std::io::IsTerminal::is_terminal(&std::io::stderr()) { "\n" } else { "" };
    let saved = experiment.map_or("Nothing was sampled or changed".to_owned(), |experiment| {
        format!("The work so far is saved in {}; the same command resumes it", experiment.folder().display())
    });
    say(&format!("{fresh_line}Stopped by {cause}. {saved}."));
    Ok(Exit::Stopped)
}
