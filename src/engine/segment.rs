//! Advances one chain by a bounded segment, from plain state to plain state.
//!
//! A chain is one fixed sequence. Where the segments end changes none of its draws.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::plan::{Plan, most_draws};
use super::warmup::Settling;
use crate::Result;
use crate::math::random::{self, Rng};
use crate::sampler::{Acceptance, Chain, Draws, Kernel, LARGEST_BATCH, Parameter};

/// A stop waits for a segment, and a kill loses one. Shorter ones spend more time saving the chain.
const LONGEST_SEGMENT: Duration = Duration::from_millis(100);
/// Storing a segment costs something for each column, so a model with very many runs longer ones.
const TIME_PER_COLUMN: Duration = Duration::from_micros(100);

/// Everything needed to continue a chain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChainState {
    /// The kernel's state; none before the first segment.
    kernel: Option<Vec<u8>>,
    /// The generator's place in the chain's stream.
    word_position: u128,
    phase: Phase,
    /// Draws made since tuning, before `kernel` was saved. Some later ones may be kept already.
    generated: u64,
    kept: u64,
    pub(super) acceptance: Vec<Acceptance>,
    pub(super) cpu_seconds_warmup: f64,
    pub(super) cpu_seconds_sampling: f64,
    /// For reports of progress alone.
    #[serde(skip)]
    pub(super) is_searching: bool,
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
        let width = kernel.parameters().len() + 1;
        let deadline = Instant::now() + LONGEST_SEGMENT.max(TIME_PER_COLUMN * width as u32);
        let mut rng = random::stream(plan.key, chain as u64);
        rng.set_word_pos(self.word_position);
        let chain = match &self.kernel {
            Some(state) => kernel.restore(state)?,
            None => kernel.start(&mut rng)?,
        };
        let mut segment = Segment { chain, rng, batch: Draws::new(width, 0), deadline };
        let mut kept = Draws::new(width, 0);
        let saved = match self.warmup() {
            None => self.warm_up(&mut segment, kernel.parameters(), plan)?,
            Some(warmup) => self.sample(&mut segment, warmup, plan.thin, target, &mut kept)?,
        };
        (self.kernel, self.word_position) = (Some(saved.chain), saved.word_position);
        self.acceptance = segment.chain.acceptance();
        self.is_searching = segment.chain.is_searching();
        kept.columns.iter_mut().for_each(Vec::shrink_to_fit);
        Ok(kept)
    }

    /// Tunes the chain and discards draws, until warm-up or the segment is over.
    fn warm_up(&mut self, segment: &mut Segment, parameters: &[Parameter], plan: &Plan) -> Result<Saved> {
        loop {
            match &mut self.phase {
                Phase::Tuning => {
                    if segment.chain.tune(&mut segment.rng)? {
                        let settle = || Phase::Settling(Settling::new(parameters));
                        self.phase = plan.warmup.map_or_else(settle, Phase::Discarding);
                    }
                }
                Phase::Settling(settling) => {
                    let batch = segment.next_batch()?;
                    self.generated += batch.len() as u64;
                    if settling.observe(batch) {
                        self.phase = Phase::Sampling { warmup: self.generated };
                    }
                }
                // The last batch of warm-up may hold draws to keep, so sampling takes it.
                Phase::Discarding(warmup) if *warmup < self.generated + LARGEST_BATCH as u64 => {
                    self.phase = Phase::Sampling { warmup: *warmup };
                }
                Phase::Discarding(_) => self.generated += segment.next_batch()?.len() as u64,
                Phase::Sampling { .. } => unreachable!("a segment ends with warm-up"),
            }
            if self.warmup().is_some() || segment.is_overdue() {
                return Ok(segment.save());
            }
        }
    }

    /// Appends draws to `kept`, until the chain has `target` of them or the segment is over.
    fn sample(
        &mut self,
        segment: &mut Segment,
        warmup: u64,
        thin: u64,
        target: u64,
        kept: &mut Draws,
    ) -> Result<Saved> {
        let most = most_draws(kept.columns.len());
        loop {
            // Kept draw i, from 0, is generated draw number warmup + (i + 1) thin - 1.
            let next = warmup + (self.kept + 1) * thin - 1;
            let ends_soon = warmup + target * thin < self.generated + LARGEST_BATCH as u64;
            let before = ends_soon.then(|| segment.save());
            let batch = segment.next_batch()?;
            let wanted = (target - self.kept) as usize;
            let room = wanted.min(most + batch.len());
            self.kept += keep(batch, next - self.generated, thin, wanted, room, kept);
            if let Some(before) = before.filter(|_| self.kept == target) {
                // A longer run makes this batch again, and keeps the rest of it.
                return Ok(before);
            }
            self.generated += batch.len() as u64;
            if self.kept == target || kept.len() >= most || segment.is_overdue() {
                return Ok(segment.save());
            }
        }
    }
}

/// A chain while it runs.
struct Segment<'a> {
    chain: Box<dyn Chain + 'a>,
    rng: Rng,
    batch: Draws,
    deadline: Instant,
}

/// A chain and its generator, from which a later segment goes on.
struct Saved {
    chain: Vec<u8>,
    word_position: u128,
}

impl Segment<'_> {
    fn next_batch(&mut self) -> Result<&Draws> {
        self.batch.columns.iter_mut().for_each(Vec::clear);
        self.chain.sample(&mut self.rng, &mut self.batch)?;
        Ok(&self.batch)
    }

    fn is_overdue(&self) -> bool {
        Instant::now() > self.deadline
    }

    fn save(&self) -> Saved {
        Saved { chain: self.chain.save(), word_position: self.rng.get_word_pos() }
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
