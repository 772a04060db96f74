//! Advances one chain by a bounded segment, from plain state to plain state.
//!
//! A chain is one fixed sequence. Where the segments end changes none of its draws.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::plan::{Plan, most_draws};
use super::warmup::Settling;
use crate::Result;
use crate::math::random;
use crate::sampler::{Acceptance, Draws, Kernel, LARGEST_BATCH};

const LONGEST_SEGMENT: Duration = Duration::from_millis(100);
/// Storing a segment costs something for each column, so a model with very many runs longer ones.
const TIME_PER_COLUMN: Duration = Duration::from_micros(100);

/// Everything needed to continue a chain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChainState {
    /// The kernel's own state; none before the first segment.
    kernel: Option<Vec<u8>>,
    /// The generator's place in the chain's stream.
    position: u128,
    phase: Phase,
    /// Draws made since tuning, before `kernel` was saved. Some later ones may be kept already.
    generated: u64,
    kept: u64,
    pub(super) acceptance: Vec<Acceptance>,
    pub(super) cpu_seconds_warmup: f64,
    pub(super) cpu_seconds_sampling: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Phase {
    #[default]
    Tuning,
    Settling(Settling),
    Discarding(u64),
    Sampling {
        warmup: u64,
    },
}

impl ChainState {
    #[cfg(test)]
    pub(crate) fn with_draws(kept: u64) -> Self {
        Self { kept, ..Self::default() }
    }

    /// The number of draws kept so far.
    pub fn draws(&self) -> u64 {
        self.kept
    }

    /// The number of draws discarded, once warm-up is over.
    pub fn warmup(&self) -> Option<u64> {
        match self.phase {
            Phase::Sampling { warmup } => Some(warmup),
            _ => None,
        }
    }

    /// Runs a segment of warm-up, or of sampling towards `target` draws, and returns the draws kept.
    pub(super) fn advance(
        &mut self,
        kernel: &dyn Kernel,
        plan: &Plan,
        chain: usize,
        target: u64,
    ) -> Result<Draws> {
        let started = Instant::now();
        let mut rng = random::stream(plan.key, chain as u64);
        rng.set_word_pos(self.position);
        let mut live = match &self.kernel {
            Some(state) => kernel.restore(state)?,
            None => kernel.start(&mut rng)?,
        };
        let width = kernel.parameters().len() + 1;
        let was_sampling = self.warmup().is_some();
        let room = if was_sampling { most_draws(width) } else { 0 };
        let (mut batch, mut kept) = (Draws::new(width, 0), Draws::new(width, 0));
        loop {
            batch.columns.iter_mut().for_each(Vec::clear);
            match &mut self.phase {
                Phase::Tuning => {
                    if live.tune(&mut rng)? {
                        let settle = || Phase::Settling(Settling::new(kernel.parameters()));
                        self.phase = plan.warmup.map_or_else(settle, Phase::Discarding);
                    }
                }
                Phase::Settling(settling) => {
                    live.sample(&mut rng, &mut batch)?;
                    if settling.observe(&batch) {
                        self.phase = Phase::Sampling { warmup: self.generated + batch.len() as u64 };
                    }
                }
                // The last batch of warm-up may hold draws to keep, so sampling takes it.
                Phase::Discarding(warmup) if *warmup < self.generated + LARGEST_BATCH as u64 => {
                    self.phase = Phase::Sampling { warmup: *warmup };
                }
                Phase::Discarding(_) => live.sample(&mut rng, &mut batch)?,
                Phase::Sampling { warmup } => {
                    // Kept draw i, from 0, is generated draw number warmup + (i + 1) thin - 1.
                    let next = *warmup + (self.kept + 1) * plan.thin - 1;
                    let ends_soon = *warmup + target * plan.thin < self.generated + LARGEST_BATCH as u64;
                    let before = ends_soon.then(|| (live.save(), rng.get_word_pos()));
                    live.sample(&mut rng, &mut batch)?;
                    let wanted = (target - self.kept) as usize;
                    let room = wanted.min(room + batch.len());
                    self.kept += keep(&batch, next - self.generated, plan.thin, wanted, room, &mut kept);
                    if let Some((state, position)) = before.filter(|_| self.kept == target) {
                        // A longer run makes this batch again, and keeps the rest of it.
                        (self.kernel, self.position) = (Some(state), position);
                        self.acceptance = live.acceptance();
                        return Ok(kept);
                    }
                }
            }
            self.generated += batch.len() as u64;
            let done = if was_sampling {
                self.kept == target || kept.len() >= room
            } else {
                self.warmup().is_some()
            };
            if done || started.elapsed() > LONGEST_SEGMENT.max(TIME_PER_COLUMN * width as u32) {
                (self.kernel, self.position) = (Some(live.save()), rng.get_word_pos());
                self.acceptance = live.acceptance();
                kept.columns.iter_mut().for_each(Vec::shrink_to_fit);
                return Ok(kept);
            }
        }
    }
}

/// Appends up to `wanted` draws of `batch`, from `first` in steps of `thin`, and counts them.
fn keep(batch: &Draws, first: u64, thin: u64, wanted: usize, room: usize, kept: &mut Draws) -> u64 {
    let before = kept.len();
    for (to, from) in kept.columns.iter_mut().zip(&batch.columns) {
        if to.is_empty() {
            to.reserve_exact(room);
        }
        let from = from.get(first as usize..).unwrap_or_default();
        if thin == 1 {
            to.extend_from_slice(&from[..wanted.min(from.len())]);
        } else {
            to.extend(from.iter().step_by(thin as usize).take(wanted));
        }
    }
    (kept.len() - before) as u64
}
