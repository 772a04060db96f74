//! Spreads fits and their chains over the threads, and applies the stopping rule.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use rayon::prelude::*;
use rustix::time::{ClockId, clock_gettime};

use super::cause::Cause;
use super::outcome::{Judgement, Outcome, Prefix, least_ess};
use super::plan::{Length, Plan};
use super::progress::{Activity, Doing, Progress, Snapshot, Unit};
use super::segment::ChainState;
use super::sink::Sink;
use super::stall::Stall;
use crate::diagnostics::Summary;
use crate::math::threads::thread_pool;
use crate::sampler::{Acceptance, Kernel, Parameter};
use crate::{Error, Result};

/// A pool of threads that runs chains. Results never depend on its size.
pub struct Driver {
    pool: rayon::ThreadPool,
    memory: usize,
    progress: Progress,
    unfinished_fits: AtomicUsize,
    running_chains: AtomicUsize,
    stopped: AtomicBool,
}

impl Driver {
    /// A driver whose diagnostics try to stay within `memory` bytes. Zero threads means one per core.
    pub fn new(threads: usize, memory: usize) -> Result<Self> {
        let pool = thread_pool(threads)?;
        Ok(Self {
            pool,
            memory,
            progress: Progress::default(),
            unfinished_fits: AtomicUsize::new(0),
            running_chains: AtomicUsize::new(0),
            stopped: AtomicBool::new(false),
        })
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// How far the work is.
    pub(crate) fn progress(&self) -> Snapshot {
        self.progress.update(|snapshot| snapshot.clone())
    }

    /// Reports `activity` as work in hand, for as long as the result lives.
    pub(crate) fn doing(&self, activity: Activity) -> Doing<'_> {
        Doing::begin(&self.progress, activity)
    }

    /// Makes present and later work end with [`ErrorKind::Stopped`](crate::ErrorKind) after the
    /// segments in hand, whose draws the sinks keep.
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    /// The error for work that was stopped, once [`Self::stop`] has been called.
    pub(crate) fn go_on(&self) -> Result<()> {
        if self.stopped.load(Ordering::Relaxed) { Err(Error::stopped()) } else { Ok(()) }
    }

    /// Lends the threads to `work`.
    pub(crate) fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Calls `fit` for each index, starting them in order. A thread that finds none left helps with
    /// the chains of the others. After an error no more are started.
    #[doc(hidden)]
    pub fn for_each(&self, fits: usize, fit: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
        self.unfinished_fits.fetch_add(fits, Ordering::Relaxed);
        let next = AtomicUsize::new(0);
        let work = |_| loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index >= fits {
                return Ok(());
            }
            self.go_on()?;
            fit(index).inspect_err(|_| next.store(fits, Ordering::Relaxed))?;
            self.unfinished_fits.fetch_sub(1, Ordering::Relaxed);
        };
        self.pool.install(|| (0..self.threads().min(fits)).into_par_iter().with_max_len(1).try_for_each(work))
    }

    /// [`Self::for_each`] as a new stage of the run, whose progress is counted.
    pub(crate) fn for_each_counted(
        &self,
        unit: Unit,
        are_alike: bool,
        units: usize,
        work: impl Fn(usize) -> Result<()> + Sync,
    ) -> Result<()> {
        self.progress
            .update(|snapshot| *snapshot = Snapshot { unit, units, are_alike, ..Snapshot::default() });
        self.for_each(units, |index| {
            work(index).map(|()| self.progress.update(|snapshot| snapshot.units_done += 1))
        })
    }

    /// Runs a fit to its end, continuing whatever the sink holds.
    #[doc(hidden)]
    pub fn run(&self, kernel: &dyn Kernel, plan: &Plan, sink: &dyn Sink) -> Result<Outcome> {
        let checks = plan.checks();
        if plan.chains == 0 || plan.thin == 0 || checks.contains(&0) {
            return Err(Error::input("chains, draws and thin must each be at least 1"));
        }
        self.pool.install(|| self.run_checks(kernel, plan, sink, &checks))
    }

    /// Brings some of a fit's chains to `draws` draws, and judges nothing.
    pub(crate) fn run_chains(
        &self,
        kernel: &dyn Kernel,
        plan: &Plan,
        sink: &dyn Sink,
        chains: &[usize],
        draws: u64,
    ) -> Result<()> {
        let mut states = self.begin(sink, chains.iter().copied())?;
        self.progress.update(|snapshot| snapshot.draws_wanted += draws * chains.len() as u64);
        let chains = states.par_iter_mut().zip(chains).with_max_len(1);
        self.install(|| {
            chains.try_for_each(|(state, &chain)| self.extend(kernel, plan, sink, chain, state, draws))
        })
    }

    /// The states from which chains go on.
    fn begin(&self, sink: &dyn Sink, chains: impl Iterator<Item = usize>) -> Result<Vec<ChainState>> {
        let states =
            chains.map(|chain| Ok(sink.state(chain)?.unwrap_or_default())).collect::<Result<Vec<_>>>()?;
        self.progress
            .update(|snapshot| snapshot.draws_done += states.iter().map(ChainState::draws).sum::<u64>());
        Ok(states)
    }

    fn run_checks(
        &self,
        kernel: &dyn Kernel,
        plan: &Plan,
        sink: &dyn Sink,
        checks: &[u64],
    ) -> Result<Outcome> {
        let mut states = self.begin(sink, 0..plan.chains)?;
        let (parameters, thresholds) = (kernel.parameters(), plan.thresholds());
        let mut order: Vec<usize> = (0..parameters.len()).collect();
        let settles = |column: usize, summary: &Summary| plan.needs_no_more(&parameters[column], summary);
        if let Length::Fixed(draws) = plan.length {
            self.progress.update(|snapshot| snapshot.draws_wanted += draws * plan.chains as u64);
        }
        let mut remaining = checks;
        loop {
            let draws = remaining[0];
            remaining = &remaining[1..];
            let chains = states.par_iter_mut().enumerate().with_max_len(1);
            chains.try_for_each(|(chain, state)| self.extend(kernel, plan, sink, chain, state, draws))?;

            let _doing = self.doing(Activity::Diagnosing);
            let prefix = Prefix { sink, chains: plan.chains, draws: draws as usize };
            prefix.relabel(kernel.interchangeable(), parameters.len() + 1)?;
            let (mut is_last, mut stall) = (remaining.is_empty(), None);
            let ess = loop {
                match prefix.judge(&mut order, self.memory, &settles, is_last)? {
                    Judgement::Short(parameter, summary) => {
                        if plan.is_out_of_reach(draws, least_ess(&summary)) {
                            stall = Stall::find(&prefix, parameter, &summary)?;
                            is_last = stall.is_some_and(|stall| plan.gives_up_on(&stall));
                        }
                        if !is_last {
                            break least_ess(&summary);
                        }
                    }
                    Judgement::Whole(summaries) => {
                        return conclude(&prefix, plan, parameters, summaries, stall, &states);
                    }
                }
            };
            let aim = plan.next_length(draws, ess);
            remaining =
                &remaining[remaining.partition_point(|&later| later < aim).min(remaining.len() - 1)..];
            self.progress.update(|snapshot| snapshot.ess = Some([ess, thresholds.ess]));
        }
    }

    /// Brings one chain to `target` draws, recording every segment.
    fn extend(
        &self,
        kernel: &dyn Kernel,
        plan: &Plan,
        sink: &dyn Sink,
        chain: usize,
        state: &mut ChainState,
        target: u64,
    ) -> Result<()> {
        while state.draws() < target {
            self.go_on()?;
            let warming_up = state.warmup().is_none();
            let _doing = self.doing(match warming_up {
                true if state.is_searching => Activity::Searching,
                true => Activity::WarmingUp,
                false => Activity::Sampling,
            });
            let (draws, seconds) = self.timed(|| state.advance(kernel, plan, chain, target));
            let draws = draws?;
            *if warming_up { &mut state.cpu_seconds_warmup } else { &mut state.cpu_seconds_sampling } +=
                seconds;
            self.progress.update(|snapshot| snapshot.draws_done += draws.len() as u64);
            sink.record(chain, state.clone(), draws)?;
        }
        Ok(())
    }

    /// A segment's processor time. That is its thread's time, unless spare threads may be helping with a
    /// large data set's rows. Then it is the process's time, divided among the running chains.
    fn timed<T>(&self, segment: impl FnOnce() -> T) -> (T, f64) {
        let clocks = || {
            [ClockId::ThreadCPUTime, ClockId::ProcessCPUTime]
                .map(clock_gettime)
                .map(|time| time.tv_sec as f64 + 1e-9 * time.tv_nsec as f64)
        };
        let at_start = self.running_chains.fetch_add(1, Ordering::Relaxed) + 1;
        let before = clocks();
        let result = segment();
        let after = clocks();
        let running = self.running_chains.fetch_sub(1, Ordering::Relaxed).max(at_start);
        let alone = self.unfinished_fits.load(Ordering::Relaxed) <= 1;
        let helped = alone && running < self.threads();
        (result, if helped { (after[1] - before[1]) / running as f64 } else { after[0] - before[0] })
    }
}

/// The outcome of chains that have ended, with the `stall` that ended them if one did.
fn conclude(
    prefix: &Prefix,
    plan: &Plan,
    parameters: &[Parameter],
    summaries: Vec<Summary>,
    stall: Option<Stall>,
    states: &[ChainState],
) -> Result<Outcome> {
    let fails = |&at: &usize| !plan.needs_no_more(&parameters[at], &summaries[at]);
    let mut failing: Vec<usize> = (0..parameters.len()).filter(fails).collect();
    failing.sort_by(|&a, &b| least_ess(&summaries[a]).total_cmp(&least_ess(&summaries[b])));
    let stall = match (stall, failing.first()) {
        (None, Some(&worst)) => Stall::find(prefix, worst, &summaries[worst])?,
        _ => stall,
    };
    Ok(Outcome {
        draws: prefix.draws as u64,
        converged: plan.is_converged(parameters, &summaries),
        disagreement: prefix.disagreement(&summaries)?,
        stall,
        cause: Cause::find(prefix, &summaries, &failing)?,
        summaries,
        acceptance: mean_acceptance(states),
        warmup: states.iter().filter_map(ChainState::warmup).collect(),
        cpu_seconds_warmup: states.iter().map(|state| state.cpu_seconds_warmup).sum(),
        cpu_seconds_sampling: states.iter().map(|state| state.cpu_seconds_sampling).sum(),
    })
}

fn mean_acceptance(states: &[ChainState]) -> Vec<Acceptance> {
    let chains: Vec<_> =
        states.iter().map(|state| &state.acceptance).filter(|moves| !moves.is_empty()).collect();
    let mean = |at: usize| chains.iter().map(|moves| moves[at].rate).sum::<f64>() / chains.len() as f64;
    let moves = chains.first().into_iter().flat_map(|moves| moves.iter().enumerate());
    moves.map(|(at, first)| Acceptance { name: first.name.clone(), rate: mean(at) }).collect()
}
