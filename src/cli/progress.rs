//! Progress on standard error: a bar on a terminal, ever rarer plain lines in a log, and each fit of a batch
//! as it finishes.

use std::io::{IsTerminal, stderr};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::stage::{Count, describe};
use super::{overview, say};
use crate::engine::{Driver, Snapshot};
use crate::results::Fit;

const TICK: Duration = Duration::from_millis(100);
/// A run that ends sooner shows its fits only once, in its results.
const FIRST_FITS: Duration = Duration::from_secs(1);
const FIRST_LINE: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
const BAR_STEPS: f64 = 1000.0;
/// More fits than this would scroll past unread.
const MOST_FITS_SHOWN: usize = 50;
/// A pace is measured over at least this long, and over this many pieces of work.
const LEAST_PACED: (Duration, u64) = (Duration::from_secs(1), 20);

/// What is shown while a run works. Any thread may use it.
#[derive(Default)]
pub(super) struct Display(Mutex<State>);

#[derive(Default)]
struct State {
    /// The lines of finished fits that are yet to be printed.
    waiting: Vec<String>,
    fits: usize,
    /// When the present count was first seen to move, and where it stood.
    baseline: Option<(Instant, Count)>,
    bar: Option<ProgressBar>,
    next_line: Duration,
    is_closed: bool,
}

impl Display {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work`, showing the driver's progress until the moment it returns.
    pub fn during<T>(&self, driver: &Driver, work: impl FnOnce() -> T) -> T {
        let (started, (finished, waiting)) = (Instant::now(), channel::<()>());
        let result = std::thread::scope(|scope| {
            let watch = move || {
                while waiting.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    self.state().update(&driver.progress(), started.elapsed());
                }
            };
            // A run that cannot have this thread goes on without a display.
            let _watcher = std::thread::Builder::new().spawn_scoped(scope, watch);
            let _finished = finished;
            work()
        });
        self.state().close();
        result
    }

    /// Shows a fit that has finished, if it is one of several.
    pub fn add(&self, fit: Fit) {
        let mut state = self.state();
        state.fits += usize::from(fit.case.is_in_batch());
        match state.fits {
            1..=MOST_FITS_SHOWN => state.waiting.extend(overview::of_finished(&fit)),
            fits if fits == MOST_FITS_SHOWN + 1 => state.waiting.push("Later fits are only counted.".into()),
            _ => {}
        }
    }

    /// Leaves the finished fits in view, and shows nothing more.
    pub fn interrupt(&self) {
        let mut state = self.state();
        state.print_waiting();
        state.close();
    }
}

impl State {
    fn close(&mut self) {
        self.bar.take().inspect(ProgressBar::finish_and_clear);
        self.is_closed = true;
    }

    fn print_waiting(&mut self) {
        if self.is_closed || self.waiting.is_empty() {
            return;
        }
        let text = std::mem::take(&mut self.waiting).join("\n");
        match &self.bar {
            Some(bar) => bar.suspend(|| say(&text)),
            None => say(&text),
        }
    }

    /// The time to the end of a count, at the pace so far.
    fn time_left(&mut self, count: Count) -> Option<Duration> {
        self.baseline.take_if(|(_, first)| (first.task, first.wanted) != (count.task, count.wanted));
        let (since, first) = self.baseline.get_or_insert((Instant::now(), count));
        let (elapsed, gained) = (since.elapsed(), count.done.saturating_sub(first.done));
        let seconds = elapsed.as_secs_f64() * count.wanted.saturating_sub(count.done) as f64 / gained as f64;
        Duration::try_from_secs_f64(seconds)
            .ok()
            .filter(|_| elapsed >= LEAST_PACED.0 && gained >= LEAST_PACED.1)
    }

    fn update(&mut self, snapshot: &Snapshot, elapsed: Duration) {
        if elapsed >= FIRST_FITS {
            self.print_waiting();
        }
        let Some(mut stage) = describe(snapshot).filter(|_| !self.is_closed) else { return };
        if let Some(count) = stage.steady.filter(|count| count.done > 0)
            && let Some(left) = self.time_left(count)
        {
            let left = HumanDuration(left.max(Duration::from_secs(1)));
            stage.words += &format!("; about {left} more of {}", count.task);
        }
        if stderr().is_terminal() {
            let bar = self.bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{bar:20} {wide_msg}");
                ProgressBar::new(BAR_STEPS as u64)
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            });
            bar.set_position((BAR_STEPS * stage.share) as u64);
            bar.set_message(stage.words);
        } else if elapsed >= self.next_line.max(FIRST_LINE) {
            say(&format!("[{} s] {}", elapsed.as_secs(), stage.words));
            self.next_line = elapsed + (2 * elapsed).min(LONGEST_SILENCE);
        }
    }
}
