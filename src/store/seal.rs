//! Checksums that tie a finished fit's record to its answers and its draws, wherever those were kept.

use std::hash::Hasher;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::journal::Journal;
use super::key::{FitId, Item};
use super::versions::Versioned;
use crate::Result;

/// How many draws a fit has.
#[derive(Clone, Copy)]
pub(crate) struct DrawsShape {
    pub chains: usize,
    pub columns: usize,
    pub draws: u64,
}

#[derive(Serialize, Deserialize)]
struct Seal {
    results: u64,
    draws: Option<u64>,
}

impl Versioned for Seal {
    const NAME: &str = "a fit's checksums";
    const VERSION: u8 = 1;
}

fn results_checksum(journal: &Journal, fit: FitId, record: &[u8]) -> Result<u64> {
    let answers = journal.bytes(fit, Item::Answers)?.unwrap_or_default();
    Ok(XxHash64::oneshot(XxHash64::oneshot(0, record), &answers))
}

fn draws_checksum(journal: &Journal, fit: FitId, shape: DrawsShape) -> Result<u64> {
    let mut hasher = XxHash64::default();
    for (chain, column) in (0..shape.chains).flat_map(|chain| (0..shape.columns).map(move |at| (chain, at))) {
        for chunk in journal.draws(fit, chain, column, 0..shape.draws) {
            hasher.write(bytemuck::cast_slice(&chunk?));
        }
    }
    Ok(hasher.finish())
}

/// Adds a fit's record, vouching for its answers and for the draws that are `kept`.
pub(crate) fn seal_fit(journal: &Journal, fit: FitId, record: Bytes, kept: Option<DrawsShape>) -> Result<()> {
    let draws = kept.map(|shape| draws_checksum(journal, fit, shape)).transpose()?;
    let seal = journal.encode(&Seal { results: results_checksum(journal, fit, &record)?, draws })?;
    journal.put(fit, [(Item::Record, record), (Item::Seal, seal)])
}

/// Whether the fit's record and answers, and any draws that are `kept`, are those that it finished with.
pub(crate) fn is_intact(journal: &Journal, fit: FitId, kept: Option<DrawsShape>) -> bool {
    let check = || {
        let (seal, record) =
            (journal.get::<Seal>(fit, Item::Seal).ok()??, journal.bytes(fit, Item::Record).ok()??);
        let draws = kept.map(|shape| draws_checksum(journal, fit, shape)).transpose().ok()?;
        Some(
            seal.results == results_checksum(journal, fit, &record).ok()?
                && (draws.is_none() || draws == seal.draws),
        )
    };
    check() == Some(true)
}
