//! Costly log densities that threads work out together.
//!
//! Chains on different threads take the same steps of their shared search at the same time. With this they split
//! each batch between them, where each would have scored all of it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// The points that are remembered. Threads keep closer together than this.
const MOST_POINTS: usize = 1 << 14;

/// The log density of recent points, by their bits. An empty cell is being filled by some thread.
#[derive(Default)]
pub(super) struct SharedScores(Mutex<HashMap<Vec<u64>, Arc<OnceLock<f64>>>>);

impl SharedScores {
    /// The `score` of each point. That must use no other threads, since they may be waiting here.
    pub fn of(&self, points: &[Vec<f64>], mut score: impl FnMut(&[f64]) -> f64) -> Vec<f64> {
        let claim = |point: &Vec<f64>| {
            let mut cells = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            if cells.len() >= MOST_POINTS {
                cells.clear();
            }
            let known = cells.len();
            let cell = cells.entry(point.iter().map(|log| log.to_bits()).collect()).or_default().clone();
            let is_ours = cells.len() > known;
            drop(cells);
            if is_ours {
                cell.get_or_init(|| score(point));
            }
            cell
        };
        let cells: Vec<_> = points.iter().map(claim).collect();
        cells.iter().zip(points).map(|(cell, point)| *cell.get_or_init(|| score(point))).collect()
    }
}
