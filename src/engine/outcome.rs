//! Judges a fit's draws, reading them one column at a time.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cause::Cause;
use super::relabel::Labels;
use super::sink::{Sink, sample_draws};
use super::stall::Stall;
use crate::Result;
use crate::diagnostics::{Summariser, Summary, chain_groups};
use crate::sampler::{Acceptance, Draws, Interchangeable};

/// R-hat above this is more than a short run's noise.
pub(super) const DISAGREEING_RHAT: f64 = 1.1;
/// Labels are learned from this many draws, so that their noise is no more than that of the draws' own means.
const MOST_LABEL_DRAWS: usize = 3000;
/// A model with many columns takes fewer, to hold about this many values,
const LABEL_VALUES: usize = 50_000;
/// but no fewer than this.
const FEWEST_LABEL_DRAWS: usize = 200;
/// A column and its summary's scratch space, in bytes per draw.
pub(crate) const BYTES_PER_DRAW: usize = 40;

/// The results of a fit's chains.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Draws per chain.
    pub draws: u64,
    /// One for each parameter.
    pub summaries: Vec<Summary>,
    /// Whether every free parameter met the plan's thresholds.
    pub converged: bool,
    /// Set when the chains sit in different places.
    pub disagreement: Option<Disagreement>,
    /// Set when a parameter misses the thresholds, and its ESS has stopped growing.
    pub stall: Option<Stall>,
    /// The shape of the posterior that is behind poor mixing or several modes, if the draws show one.
    pub cause: Option<Cause>,
    /// The draws that each chain discarded.
    pub warmup: Vec<u64>,
    /// Each Metropolis-Hastings move's acceptance rate, averaged over the chains that make it.
    pub acceptance: Vec<Acceptance>,
    /// Processor time in warm-up, over all chains.
    pub cpu_seconds_warmup: f64,
    /// Processor time in sampling, over all chains.
    pub cpu_seconds_sampling: f64,
}

/// Chains that sit in different places.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Disagreement {
    /// The index of the parameter with the worst R-hat.
    pub parameter: usize,
    /// The chains that agree with each other on it, largest camp first.
    pub camps: Vec<Camp>,
}

/// Chains that agree with each other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Camp {
    /// Their numbers, from 0.
    pub chains: Vec<usize>,
    /// Their mean of the parameter.
    pub mean: f64,
    /// Their mean log posterior.
    pub log_posterior: f64,
}

/// Does `work` on each of `count` columns of `draws` draws, as many at once as `memory` bytes allow.
///
/// `work` gets the column's index and a vector to read it into.
pub(crate) fn column_by_column<T: Send>(
    count: usize,
    draws: usize,
    memory: usize,
    work: impl Fn(usize, &mut Vec<f64>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let affordable = memory / (BYTES_PER_DRAW * draws);
    let next = AtomicUsize::new(0);
    let shares: Result<Vec<_>> = (0..affordable.clamp(1, rayon::current_num_threads()))
        .into_par_iter()
        .map(|_| {
            let (mut values, mut done) = (Vec::new(), Vec::new());
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                if index >= count {
                    return Ok(done);
                }
                done.push((index, work(index, &mut values)?));
            }
        })
        .collect();
    let mut done: Vec<_> = shares?.into_iter().flatten().collect();
    done.sort_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}

/// What a check of the draws so far found.
pub(super) enum Judgement {
    /// A parameter that fails, and its summary.
    Short(usize, Summary),
    /// Every parameter's summary.
    Whole(Vec<Summary>),
}

pub(super) fn least_ess(summary: &Summary) -> f64 {
    summary.ess_bulk.unwrap_or(0.0).min(summary.ess_tail.unwrap_or(0.0))
}

/// The first `draws` draws of every chain in a sink.
#[derive(Clone, Copy)]
pub(super) struct Prefix<'a> {
    pub sink: &'a dyn Sink,
    pub chains: usize,
    pub draws: usize,
}

impl Prefix<'_> {
    /// One column, chain after chain.
    pub fn read(&self, column: usize, values: &mut Vec<f64>) -> Result<()> {
        values.resize(self.chains * self.draws, 0.0);
        values
            .chunks_mut(self.draws)
            .enumerate()
            .try_for_each(|(chain, out)| self.sink.read(chain, column, out))
    }

    /// Relabels every stored draw, by labels learned from this prefix.
    pub fn relabel(&self, sets: &[Interchangeable], width: usize) -> Result<()> {
        if sets.is_empty() {
            return Ok(());
        }
        let wanted = (LABEL_VALUES / width).clamp(FEWEST_LABEL_DRAWS, MOST_LABEL_DRAWS);
        let mut sample = sample_draws(self.sink, self.chains, self.draws, width, wanted)?;
        let labels: Vec<_> = sets.iter().map(|set| Labels::learn(set, &sample)).collect();
        // Chains make sorted draws. If an earlier check had learnt other labels, the sample would show it.
        if labels.iter().all(|labels| labels.are_sorted() && !labels.apply(&mut sample)) {
            return Ok(());
        }
        let change = |draws: &mut Draws| labels.iter().filter(|labels| labels.apply(draws)).count() > 0;
        (0..self.chains).into_par_iter().try_for_each(|chain| self.sink.rewrite(chain, width, &change))
    }

    /// Summarises columns in `order`, as many at once as `memory` bytes allow. Unless this is the `last`
    /// check, it stops soon after one fails, and puts that one first for the next check. It is the first
    /// failure in the order, so the number of threads does not choose it.
    pub fn judge(
        &self,
        order: &mut [usize],
        memory: usize,
        passes: &(impl Fn(usize, &Summary) -> bool + Sync),
        last: bool,
    ) -> Result<Judgement> {
        let summariser = Summariser::new(self.chains, self.draws);
        let mut done: Vec<(usize, Summary)> = Vec::new();
        while done.len() < order.len() {
            let rest = &order[done.len()..];
            let size = if last { rest.len() } else { done.len().max(rayon::current_num_threads()) };
            let (batch, first) = (&rest[..size.min(rest.len())], done.len());
            done.extend(column_by_column(batch.len(), self.chains * self.draws, memory, |index, values| {
                self.read(batch[index], values)?;
                Ok((batch[index], summariser.summarise(values)))
            })?);
            let failure = (first..done.len()).find(|&at| !passes(done[at].0, &done[at].1));
            if let Some(at) = failure.filter(|_| !last) {
                order[..=at].rotate_right(1);
                let (column, summary) = done.swap_remove(at);
                return Ok(Judgement::Short(column, summary));
            }
        }
        done.sort_by_key(|(column, _)| *column);
        Ok(Judgement::Whole(done.into_iter().map(|(_, summary)| summary).collect()))
    }

    /// Sorts the chains into camps by the parameter with the worst R-hat.
    pub fn disagreement(&self, summaries: &[Summary]) -> Result<Option<Disagreement>> {
        let rhats = summaries.iter().map(|summary| summary.rhat.unwrap_or(0.0)).enumerate();
        let worst = rhats.filter(|(_, rhat)| *rhat > DISAGREEING_RHAT).max_by(|a, b| a.1.total_cmp(&b.1));
        let Some((parameter, _)) = worst else { return Ok(None) };
        let mut values = Vec::new();
        self.read(parameter, &mut values)?;
        let groups = chain_groups(&values, self.chains);
        self.read(summaries.len(), &mut values)?;
        let camps: Vec<Camp> = groups
            .into_iter()
            .map(|group| {
                let total: f64 =
                    group.chains.iter().flat_map(|chain| &values[chain * self.draws..][..self.draws]).sum();
                let log_posterior = total / (group.chains.len() * self.draws) as f64;
                Camp { chains: group.chains, mean: group.mean, log_posterior }
            })
            .collect();
        Ok((camps.len() > 1).then_some(Disagreement { parameter, camps }))
    }
}
