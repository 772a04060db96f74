//! Finds the peaks of a marginal distribution.
//!
//! Under a unimodal density no interval is thinner than both an interval to its left and one to its right.
//! So a stretch is cut in two where a window of cells is significantly thinner than a window on each side,
//! and the parts are searched in turn.

use std::ops::Range;

use super::Mode;
use super::marginal::Edge;
use super::moments::Units;

/// The widths of windows, in cells.
const VALLEY_CELLS: [usize; 5] = [1, 4, 9, 16, 28];
const PEAK_CELLS: [usize; 4] = [3, 8, 16, 28];
/// The least share of the draws in a mode.
const LEAST_MASS: f64 = 0.025;
/// A valley's density is at most this fraction of each peak's, however many draws there are.
const SHALLOWEST: f64 = 0.85;
/// A valley this thin is a gap. A gap causes a low ESS, so it is judged as if draws were independent.
const GAP: f64 = 0.02;
/// How many standard errors the lower and the higher peak must stand above the valley. Noise on a flat
/// density makes two low peaks, so asking much of one lets the other be slight.
const LOWER_SIGNIFICANCE: f64 = 2.7;
const HIGHER_SIGNIFICANCE: f64 = 6.0;

/// Narrow windows are many, so some stand out by chance: each gives up this many standard errors.
fn handicap(cells: usize) -> f64 {
    2.0 / (cells as f64).sqrt()
}

/// The draws between two edges.
#[derive(Clone, Copy, Default)]
struct Window {
    density: f64,
    draws: f64,
    squared_ties: f64,
}

impl Window {
    /// The variance of the root of the density, if each draw is worth `efficiency` independent ones.
    ///
    /// A window that owes its draws to a few repeated values is worth no more than those (Kish's count).
    fn variance(self, efficiency: f64) -> f64 {
        let effective = (self.draws * efficiency).min(self.draws * self.draws / self.squared_ties);
        self.density / (4.0 * effective)
    }
}

struct Outline<'a> {
    edges: &'a [Edge],
    /// The edges' values in units where no width overflows.
    places: Vec<f64>,
    size: f64,
    efficiency: f64,
}

/// The modes, or none if there is only one.
pub(super) fn modes(edges: &[Edge], units: Units, ess: f64) -> Vec<Mode> {
    let size = edges[edges.len() - 1].draws as f64;
    let places = edges.iter().map(|edge| units.reduce(edge.value)).collect();
    let outline = Outline { edges, places, size, efficiency: ess / size };
    let (mut pending, mut parts) = (Vec::new(), Vec::new());
    pending.push(0..edges.len() - 1);
    while let Some(cells) = pending.pop() {
        match outline.valley(&cells) {
            Some(cut) => pending.extend([cut..cells.end, cells.start..cut]),
            None => parts.push(cells),
        }
    }
    if parts.len() == 1 { Vec::new() } else { parts.into_iter().map(|cells| outline.mode(cells)).collect() }
}

impl Outline<'_> {
    #[inline]
    fn window(&self, start: usize, cells: usize) -> Window {
        let (low, high) = (self.edges[start], self.edges[start + cells]);
        let draws = (high.draws - low.draws) as f64;
        let width = (self.places[start + cells] - self.places[start]).max(1e-290);
        Window { density: draws / width, draws, squared_ties: (high.squared_ties - low.squared_ties) as f64 }
    }

    fn mass(&self, cells: Range<usize>) -> f64 {
        let below = if cells.start == 0 { 0 } else { self.edges[cells.start].draws };
        (self.edges[cells.end].draws - below) as f64 / self.size
    }

    /// The starts of the windows of `width` cells within `cells`, with their densities.
    fn densities(&self, cells: &Range<usize>, width: usize) -> impl Iterator<Item = (usize, f64)> {
        (cells.start..(cells.end + 1).saturating_sub(width))
            .map(move |start| (start, self.window(start, width).density))
    }

    /// By how many standard errors the best of `peaks` stands above `valley`.
    fn prominence(&self, peaks: &[Window], valley: Window) -> f64 {
        let score = |(peak, width): (&Window, usize)| {
            let efficiency = if valley.density < GAP * peak.density { 1.0 } else { self.efficiency };
            let variance = peak.variance(efficiency) + valley.variance(efficiency);
            (peak.density.sqrt() - valley.density.sqrt()) / variance.sqrt() - handicap(width)
        };
        let higher =
            peaks.iter().zip(PEAK_CELLS).filter(|(peak, _)| valley.density < SHALLOWEST * peak.density);
        higher.map(score).fold(0.0, f64::max)
    }

    /// For each distance from one end of a stretch, the densest window of each width within that distance.
    fn peaks_within(
        &self,
        length: usize,
        start: impl Fn(usize, usize) -> usize,
    ) -> Vec<[Window; PEAK_CELLS.len()]> {
        let mut densest = [Window::default(); PEAK_CELLS.len()];
        let extend = |distance| {
            for (best, width) in densest.iter_mut().zip(PEAK_CELLS).filter(|&(_, width)| width <= distance) {
                let window = self.window(start(distance, width), width);
                if window.density > best.density {
                    *best = window;
                }
            }
            densest
        };
        (0..=length).map(extend).collect()
    }

    /// The edge at the bottom of the most significant valley in `cells`.
    fn valley(&self, cells: &Range<usize>) -> Option<usize> {
        let left = self.peaks_within(cells.len(), |distance, width| cells.start + distance - width);
        let right = self.peaks_within(cells.len(), |distance, _| cells.end - distance);
        let (mut best, mut best_score) = (None, LOWER_SIGNIFICANCE);
        for width in VALLEY_CELLS {
            for (start, density) in self.densities(cells, width) {
                let (left, right) = (&left[start - cells.start], &right[cells.end - start - width]);
                // A shortcut: the narrowest windows reach about the highest densities.
                if density >= SHALLOWEST * left[0].density.min(right[0].density) {
                    continue;
                }
                let valley = self.window(start, width);
                let (left, right) = (self.prominence(left, valley), self.prominence(right, valley));
                let score = left.min(right) - handicap(width);
                if score > best_score && left.max(right) > HIGHER_SIGNIFICANCE {
                    let cut = self.thinnest_edge(start..start + width);
                    if self.mass(cells.start..cut).min(self.mass(cut..cells.end)) >= LEAST_MASS {
                        (best, best_score) = (Some(cut), score);
                    }
                }
            }
        }
        best
    }

    fn thinnest_edge(&self, cells: Range<usize>) -> usize {
        let thinnest = self.densities(&cells, 1).min_by(|a, b| a.1.total_cmp(&b.1));
        thinnest.map_or(cells.start, |(start, _)| start)
    }

    fn mode(&self, cells: Range<usize>) -> Mode {
        let width = cells.len().div_ceil(4).max(2);
        let densest = self.densities(&cells, width).max_by(|a, b| a.1.total_cmp(&b.1));
        let start = densest.map_or(cells.start, |(start, _)| start);
        Mode { location: self.edges[start + width / 2].value, mass: self.mass(cells) }
    }
}
