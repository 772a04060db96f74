//! Checksums that tie a finished fit's record to its answers and its draws, wherever those were kept.

use std::hash::Hasher;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use super::{FitId, Item, Journal, Key};
use crate::Result;

/// How many draws a fit has.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub chains: usize,
    pub columns: usize,
    pub draws: u64,
}

#[derive(Serialize, Deserialize)]
struct Seal {
    results: u64,
    draws: Option<u64>,
}

impl Journal {
    fn results_checksum(&self, fit: FitId, record: &[u8]) -> Result<u64> {
        let answers = self.bytes(fit, Item::Answers)?.unwrap_or_default();
        Ok(XxHash64::oneshot(XxHash64::oneshot(0, record), &answers))
    }

    fn draws_checksum(&self, fit: FitId, shape: Shape) -> Result<u64> {
        let mut hasher = XxHash64::default();
        for (chain, column) in
            (0..shape.chains).flat_map(|chain| (0..shape.columns).map(move |at| (chain, at)))
        {
            for chunk in self.draws(fit, chain, column, 0..shape.draws) {
                hasher.write(bytemuck::cast_slice(&chunk?));
            }
        }
        Ok(hasher.finish())
    }

    /// Adds a fit's record, vouching for its answers and for the draws that are `kept`.
    pub fn finish(&self, fit: FitId, record: Bytes, kept: Option<Shape>) -> Result<()> {
        let draws = kept.map(|shape| self.draws_checksum(fit, shape)).transpose()?;
        let seal = self.encode(&Seal { results: self.results_checksum(fit, &record)?, draws })?;
        self.put(fit, [(Item::Record, record), (Item::Seal, seal)])
    }

    /// Whether the fit has been finished before, at any length.
    pub fn has_record(&self, fit: FitId) -> bool {
        self.contents().blobs.contains_key(&Key { fit, item: Item::Record })
    }

    /// Whether the fit's record and answers, and any draws that are `kept`, are those that it finished with.
    pub fn is_intact(&self, fit: FitId, kept: Option<Shape>) -> bool {
        let check = || {
            let (seal, record) =
                (self.get::<Seal>(fit, Item::Seal).ok()??, self.bytes(fit, Item::Record).ok()??);
            let draws = kept.map(|shape| self.draws_checksum(fit, shape)).transpose().ok()?;
            Some(
                seal.results == self.results_checksum(fit, &record).ok()?
                    && (draws.is_none() || draws == seal.draws),
            )
        };
        check() == Some(true)
    }
}
