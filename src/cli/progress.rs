//! Progress on standard error: a bar on a terminal, and ever rarer plain lines in a log.

use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::say;
use crate::engine::{Driver, Snapshot};
use crate::wording::{counted, thousands};

const TICK: Duration = Duration::from_millis(100);
const FIRST_LINE: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
const BAR_STEPS: f64 = 1000.0;

/// Runs `work`, showing the driver's progress until the moment it returns.
pub(super) fn show_during<T>(driver: &Driver, work: impl FnOnce() -> T) -> T {
    let (finished, waiting) = channel::<()>();
    std::thread::scope(|scope| {
        let watch = move || {
            let mut display = Display::new();
            while waiting.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                display.update(&driver.progress());
            }
        };
        // A run that cannot have this thread goes on without a display.
        let _watcher = std::thread::Builder::new().spawn_scoped(scope, watch);
        let _finished = finished;
        work()
    })
}

struct Display {
    started: Instant,
    /// When work was first seen done, and how much. The pace is measured from there.
    baseline: Option<(Instant, u64)>,
    bar: Option<ProgressBar>,
    next_line: Duration,
}

impl Display {
    fn new() -> Self {
        Self { started: Instant::now(), baseline: None, bar: None, next_line: FIRST_LINE }
    }

    fn update(&mut self, snapshot: &Snapshot) {
        let (done, wanted, mut message) = describe(snapshot);
        if done > 0 && done < wanted {
            let (since, before) = *self.baseline.get_or_insert((Instant::now(), done));
            let seconds =
                since.elapsed().as_secs_f64() * (wanted - done) as f64 / done.saturating_sub(before) as f64;
            if let Ok(left) = Duration::try_from_secs_f64(seconds) {
                message += &format!(", about {} left", HumanDuration(left.max(Duration::from_secs(1))));
            }
        }
        let elapsed = self.started.elapsed();
        if stderr().is_terminal() {
            let bar = self.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{bar:20} {wide_msg}");
                ProgressBar::new(BAR_STEPS as u64)
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            });
            bar.set_position((BAR_STEPS * done as f64 / wanted.max(1) as f64) as u64);
            bar.set_message(message);
        } else if elapsed >= self.next_line {
            say(&format!("[{} s] {message}", elapsed.as_secs()));
            self.next_line = elapsed + (2 * elapsed).min(LONGEST_SILENCE);
        }
    }
}

/// The work done and wanted, in fits or in draws, and the same in words.
fn describe(snapshot: &Snapshot) -> (u64, u64, String) {
    let Snapshot { fits, fits_done, chains_warming_up, draws_done, draws_wanted, ess, .. } = *snapshot;
    let of = |done, wanted, unit| (done, wanted, format!("{} of {}", thousands(done), counted(wanted, unit)));
    if fits == 0 {
        (0, 1, "reading earlier draws".to_owned())
    } else if fits_done == fits {
        (1, 1, "writing results".to_owned())
    } else if fits > 1 {
        of(fits_done as u64, fits as u64, "fit")
    } else if draws_done == 0 {
        (0, 1, format!("warming up {}", counted(chains_warming_up as u64, "chain")))
    } else if draws_done >= draws_wanted {
        (1, 1, format!("checking convergence of {}", counted(draws_done, "draw")))
    } else {
        let (done, wanted, words) = of(draws_done, draws_wanted, "draw");
        (done, wanted, ess.map_or(words.clone(), |ess| format!("{words}, ESS {}", thousands(ess as u64))))
    }
}
