//! The tuning constants of a mixture's starts and moves. They bear on speed and on which modes are
//! found, and never on what the moves leave invariant.

use super::space::Space;
use crate::math::packed::LANES;
use crate::model::component::Family;

// Nominal costs, in nanoseconds. They come from sizes, never from a clock, so that choices repeat.

/// A point's prior and coefficients, for each coordinate, when eight points share the work.
pub(super) const PRIOR_COST: f64 = 1.5;
/// Setting up a point that is scored on its own.
const LONE_POINT_COST: f64 = 150.0;
/// A conjugate draw of one coordinate. It doubles by 100 features, where matrices are factorised.
const DRAW_COST: f64 = 40.0;
/// The log densities in a typical slice step: two to step out, and the rest to shrink.
const SLICE_EVALUATIONS: f64 = 8.0;

/// A Gibbs sweep whose labels cost so much.
pub(super) fn sweep_cost(labels: f64, dimension: usize, features: usize) -> f64 {
    labels + LONE_POINT_COST + DRAW_COST * dimension as f64 * (1.0 + features as f64 / 100.0)
}

/// What hyperparameters add to a sweep or a birth, given the prior's cost in a batch: its density for a point
/// alone, once for the log posterior and once for the regime, and about as much again for their draws.
pub(super) fn hyperprior_cost(prior: f64) -> f64 {
    3.0 * LANES as f64 * prior
}

/// A slice step on every component's coordinates, where one likelihood costs so much.
pub(super) fn slice_step_cost(likelihood: f64, space: &Space) -> f64 {
    let coordinates: usize =
        (0..space.components).map(|component| space.free_coordinates(component).len()).sum();
    coordinates as f64 * SLICE_EVALUATIONS * (likelihood + LONE_POINT_COST)
}

/// A split-merge step, besides scoring its point: a fixed part, then sorting, weighing every pair,
/// packing the point, and the split's matrices.
pub(super) fn split_merge_cost(space: &Space, prior: f64) -> f64 {
    let (k, width) = (space.slots.len() as f64, space.width as f64);
    200.0
        + 20.0 * k
        + k * k * width.sqrt()
        + 3.0 * space.dimension as f64
        + 12.0 * width * width.sqrt()
        + BIRTHS_WITH_SPREAD * hyperprior_cost(prior)
}

// The slice step.

/// Its first interval, in the family's units. Too wide costs a log of the excess, and too narrow the whole of it.
pub(super) const SLICE_WIDTH: f64 = 2.0;

// Dispersed starts.

/// The sd of a start's log weight ratios: uneven, but with no component near empty.
pub(super) const START_WEIGHTS_SD: f64 = 0.5;
/// The rows that seeds are chosen from. A cluster of 1% of the data still has about five.
pub(super) const SUBSAMPLE_ROWS: usize = 512;
/// Rows at each end of the data's order that are always among them, since a rare component is usually there.
pub(super) const EXTREME_ROWS: usize = 4;
/// Added to each row's misfit, so that rows can still be drawn when all are fitted perfectly.
pub(super) const LEAST_MISFIT: f64 = 1e-3;
/// A seed is the best of one to so many candidates. More give better starts, and fewer more varied ones.
pub(super) const MOST_CANDIDATES: usize = 6;
/// One last seed in so many is a narrow spike. More would leave real clusters without a seed.
pub(super) const SPIKE_ODDS: i32 = 4;
/// The further candidates for a spike, which seldom lands well.
pub(super) const SPIKE_CANDIDATES: usize = 4;
/// A spike is narrower by a log factor from the first to their sum: from 3 to 150 times.
pub(super) const SPIKE_NARROWING: [f64; 2] = [1.0, 4.0];

// Starts from groupings.

/// The small clusters of each try: so many for each component, and so many more. With none to spare, k-means
/// itself finds the groups, which works best in many columns. With many, it misses no small cluster.
pub(super) const FINE_CLUSTERS: [[usize; 2]; 3] = [[1, 0], [2, 2], [3, 12]];
/// The square of that number times the cube of the columns is at most this, for about 10 ms a try.
pub(super) const GROUPING_BUDGET: f64 = 2e7;
/// A seed of k-means is the best of so many rows, which makes two seeds in one cluster rare.
pub(super) const SEED_CANDIDATES: usize = 3;
/// The most of Lloyd's iterations in a round. Gibbs sweeps finish the job.
pub(super) const LLOYD_ITERATIONS: usize = 5;
/// The rounds of k-means. Each measures distance in the covariance that the last one left.
pub(super) const METRIC_ROUNDS: usize = 3;
/// Groups are climbed from random groupings while at most this many merges remain. Earlier ones are seldom wrong.
pub(super) const REGROUPED_LEVELS: usize = 8;
/// The climbs at each of those levels.
pub(super) const REGROUPINGS: usize = 4;
/// The groupings that get a start, each of which costs a Gibbs run in every chain.
pub(super) const MOST_GROUPINGS: usize = 5;

// Targeted starts.

/// How many of the worst-fitted rows are searched. The search's time grows with their square.
pub(super) const SEARCHED_ROWS: usize = 384;
/// The clusters that get a start, each of which costs a Gibbs run.
pub(super) const MOST_CLUSTERS: usize = 4;
/// The gain in log likelihood below which a cluster cannot pay for its component's prior.
pub(super) const LEAST_GAIN: f64 = 4.0;
/// A cluster's size is tried again once it has grown by this factor. Its gain changes slowly.
pub(super) const CLUSTER_GROWTH: f64 = 1.2;
/// A cluster's spread is at least this share of a start's, which is about half of the finest in the data.
pub(super) const NARROWEST: f64 = 0.1;
/// A wide start's spread, against that of the component whose outliers it is to take.
pub(super) const WIDE_SPREAD: f64 = 2.5;
/// Its weight, which is small so that it leaves that component's other rows alone.
pub(super) const WIDE_WEIGHT: f64 = 0.02;

// Split-merge and birth-death.

/// The selection weight of doing nothing, against at most 1 for a merge or a death. With no spare
/// component it wins, and the move costs no likelihood.
pub(super) const IDLE_WEIGHT: f64 = 0.05;
/// The gap in each location, in standard deviations, at which a merge has half its selection weight.
/// Equal normals this close still make one peak.
pub(super) const NEAR: f64 = 1.5;
/// A component with fewer expected observations than this is never merged. No split proposes one, but a birth may.
pub(super) const LEAST_MERGED: f64 = 1e-6;
/// The share of proposals that are births, for a location-scale family. With a spread to fit, a spare
/// component is more often a small chance cluster than half of a pair.
pub(super) const BIRTHS_WITH_SPREAD: f64 = 0.6;
/// The same for other families, whose spare component is usually half of a pair.
pub(super) const BIRTHS: f64 = 0.15;
/// The observations that a component can lose without the likelihood changing much.
pub(super) const NEGLIGIBLE_COUNT: f64 = 4.0;
/// With a spread, that grows by this times √n, the size of a chance cluster.
pub(super) const CHANCE_CLUSTER: f64 = 0.7;
/// The share of births that are placed on the data, where the family allows it. The rest cover the prior.
pub(super) const DATA_BIRTHS: f64 = 0.75;
/// The log odds of such a birth against the rest, plus ln √n: it takes about 0.27 √n observations.
pub(super) const DATA_BIRTH_ODDS: f64 = -1.3;
/// The logistic scale of those log odds, which spans a factor of about nine each way.
pub(super) const DATA_BIRTH_SCALE: f64 = 0.6;
/// The log weight ratio of a split has scale 1 + ln(1 + count) / this, so that its tail reaches one observation.
pub(super) const RATIO_SCALES: f64 = 6.0;
/// The scale of a split's contrast, as a multiple of the smallest gap that the data could detect, and its
/// cap in standard deviations. This is for a merge that averages.
pub(super) const AVERAGED_CONTRAST: [f64; 2] = [2.0, 2.0];
/// The same for locations when moments are matched, as a multiple of that gap's root.
pub(super) const LOCATION_CONTRAST: [f64; 2] = [1.1, 1.5];
/// The same for spreads when moments are matched.
pub(super) const SPREAD_CONTRAST: [f64; 2] = [0.55, 0.7];

/// The share of moves that slide a pair along a line, where the others jump. Counts make ridges more than
/// measurements do, and among many coordinates one line leads nowhere.
pub(super) fn slide_chance(family: &dyn Family) -> f64 {
    match family.location_scale() {
        None => 0.5,
        Some(_) if family.sizes().coordinates <= 2 => 0.2,
        Some(_) => 0.0,
    }
}

/// A slide in the contrast has strides this many times those in the ratio, since the data know it better.
pub(super) const SLIDE_CONTRAST: f64 = 0.2;
/// What a slide adds to each pair's selection weight, since weak data tie even distant components together.
pub(super) const SLIDE_WEIGHT: f64 = 0.2;
/// A slide counts as a jump if it changes the log ratio of the weights by this much.
pub(super) const FAR_SLIDE: f64 = 1.0;
/// The least and most by which a slide's neighbouring points differ in the log ratio of their weights.
pub(super) const SLIDE_STRIDES: [f64; 2] = [0.05, 1.0];

// Regrouping.

/// The most observations. Beyond it a scan costs many Gibbs sweeps, and a row has no hold on its component.
pub(super) const MOST_REGROUPED: f64 = 2000.0;

/// The scans in a regrouping. In many columns they are cheap beside the matrices that are factorised for them.
pub(super) fn scans(d: usize) -> usize {
    (0.6 * d as f64).clamp(1.0, 8.0) as usize
}

/// The reallocations on each side of the scans. In one column most are accepted, and one is enough.
pub(super) fn reallocations(d: usize, steps: usize) -> usize {
    if d == 1 { steps.min(1) } else { steps }
}

/// Nominal nanoseconds for a regrouping with twice so many reallocations, given those of a sweep.
pub(super) fn regrouping_cost(sweep: f64, observations: f64, d: usize, steps: usize) -> f64 {
    sweep + observations * (scans(d) + 2 * reallocations(d, steps)) as f64 * (20.0 + 0.3 * (d * d) as f64)
}

// Coarse rows.

/// m observations get at least this times m^¼ bins, since each errs by the fourth power of its bin's width.
pub(super) const COARSE_BINS: f64 = 3.0;
/// Exposures or trials get no more than this for each count, in which the likelihood is much smoother.
pub(super) const MOST_BINS_FOR_A_COUNT: f64 = 6.0;
/// Coarse rows count as rounded to this share of their bin's width.
pub(super) const COARSE_STEP: f64 = 0.7;
/// Coarse rows are used only if they are this many times fewer.
pub(super) const LEAST_COARSENING: usize = 3;
/// More than this could only be rows that are all in clumps, and would not pay.
pub(super) const MOST_COARSE_ROWS: usize = 8192;
/// A bin has a long tail if its range is this many times that of its middle half. An even one's is twice.
pub(super) const TAIL: f64 = 3.2;
/// It has a clump if so many steps span under this share of what is usual. Chance does that at one row in 10¹³.
pub(super) const CLUMP: (usize, f64) = (8, 0.01);
/// It is at an edge if it has this many times the observations that lie beside it.
pub(super) const EDGE: f64 = 3.0;
/// It has a heap if one value is this many times as frequent as is usual.
pub(super) const HEAP: f64 = 8.0;
