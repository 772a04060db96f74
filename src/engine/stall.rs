//! Notices an effective sample size that has stopped growing. Only the draws decide, so results repeat.
//!
//! Chains that mix, however slowly, gain ESS in proportion to their length. Chains that stay in separate
//! modes gain none, and chains that stick for ever longer spells gain little.

use serde::{Deserialize, Serialize};

use super::outcome::{Prefix, least_ess};
use crate::Result;
use crate::diagnostics::{Summary, summarise};

/// The ESS is compared over lengths that grow this many times, twice over.
const STRIDE: u64 = 4;
/// A stride that gains less than this factor, the root of what it should, has failed.
const LEAST_GAIN: f64 = 2.0;
/// The shortest of the lengths needs some sixty draws a chain to give an ESS.
const FEWEST_DRAWS: u64 = 1000;
/// Over both strides, a gain under this, half of what it should be, is a stall too if a still shorter run had a
/// higher ESS. That is the mark of chains that keep finding places to stick.
const FEEBLE_GAIN: f64 = 8.0;
/// The ESS also stays flat while chains are shorter than their autocorrelation time. A chain with this ESS
/// by itself is far longer than that.
const MIXED_ESS: f64 = 100.0;

/// A parameter whose ESS has stopped growing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stall {
    /// Its index.
    pub parameter: usize,
    /// Draws per chain and their smaller ESS, bulk or tail: for a sixteenth or less, a quarter and all of the run.
    pub history: [(u64, f64); 3],
}

impl Stall {
    /// The stall in a parameter with this summary, if there is one.
    pub(super) fn find(prefix: &Prefix, parameter: usize, summary: &Summary) -> Result<Option<Self>> {
        let draws = prefix.draws as u64;
        if draws < FEWEST_DRAWS {
            return Ok(None);
        }
        let mut values = Vec::new();
        let mut earlier = |draws: u64| -> Result<_> {
            Prefix { draws: draws as usize, ..*prefix }.read(parameter, &mut values)?;
            Ok((draws, least_ess(&summarise(&values, prefix.chains))))
        };
        let (mut first, last) = (earlier(draws / STRIDE / STRIDE)?, (draws, least_ess(summary)));
        if last.1 > FEEBLE_GAIN * first.1 {
            return Ok(None);
        }
        if last.1 > LEAST_GAIN * LEAST_GAIN * first.1 {
            while first.1 <= last.1 {
                if first.0 * STRIDE < FEWEST_DRAWS {
                    return Ok(None);
                }
                first = earlier(first.0 / STRIDE)?;
            }
        }
        let history = [first, earlier(draws / STRIDE)?, last];
        prefix.read(parameter, &mut values)?;
        let mut chains = values.chunks(prefix.draws);
        let is_frozen = chains.clone().all(|chain| chain.iter().all(|value| *value == chain[0]));
        let has_mixed = |chain: &[f64]| summarise(chain, 1).ess_bulk.is_ok_and(|ess| ess >= MIXED_ESS);
        Ok((is_frozen || chains.any(has_mixed)).then_some(Self { parameter, history }))
    }

    /// Whether both strides failed. One long spell in one place fails only one, and a run outgrows it.
    pub(super) fn is_sustained(&self) -> bool {
        self.history.windows(2).all(|pair| pair[1].1 <= LEAST_GAIN * pair[0].1)
    }
}
