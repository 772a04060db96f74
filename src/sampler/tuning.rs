//! The constants that tune the samplers, grouped by move.
//!
//! Every move is exact whatever their values. They decide how fast a chain mixes, how likely it is to find
//! a mode, and how long tuning takes, and changing one changes the draws. Unless its comment gives a source
//! or a derivation, a value is a judgement of the trade-off that the comment names.
//!
//! Costs are nominal nanoseconds (see [`Target::cost`](super::Target::cost)). τ is a move's autocorrelation
//! time, in steps per effective draw, and d is the number of coordinates.

/// What the samplers' work costs, and how much of it tuning may do.
pub(super) mod cost {
    /// What a stage of tuning may always spend: too little for anyone to notice.
    pub const FREE_BUDGET: f64 = 1.5e6;
    /// The effective draws that a chain gives under the default plan. Tuning may cost about as much as they do.
    pub const TYPICAL_ESS: f64 = 500.0;

    /// Scoring a point alone, which has the overhead of a whole batch.
    pub fn single_point(point_cost: f64) -> f64 {
        point_cost + 100.0
    }

    /// Ranking and storing a draw.
    pub fn draw_handling(parameters: usize) -> f64 {
        25.0 * (parameters + 2) as f64
    }

    /// Drawing a point from a mixture of t distributions and finding its density: a triangular product a part.
    pub fn proposal(d: f64, parts: usize) -> f64 {
        6.0 + 1.5 * d + (parts + 2) as f64 * (0.6 + 0.015 * d * (d + 3.0))
    }

    /// A round of Newton's method: the points of the differences and the line search, and an eigensystem.
    pub fn newton_round(d: f64, point_cost: f64) -> f64 {
        (d * (d + 1.0) + 9.0) * (point_cost + 2.0 * d) + 25.0 * d * d * d
    }

    /// One point of a round of adaptation, with its share of the sweeps and of the refitting.
    pub fn adaptation_point(step_cost: f64, proposal_cost: f64) -> f64 {
        1.3 * step_cost + 4.0 * proposal_cost + 20.0
    }
}

/// Plain Gibbs sampling.
pub(super) mod gibbs {
    /// The cost of a batch of sweeps. Longer batches spread the driver's overhead, and delay a stop.
    pub const BATCH_COST: f64 = 50_000.0;
    /// The most sweeps in a batch, so that a short run makes few draws that it does not keep.
    pub const LONGEST_BATCH: f64 = 64.0;
}

/// Updates of one block after another.
pub(super) mod blockwise {
    /// As for [`gibbs`](super::gibbs), counting one point for each coordinate.
    pub const BATCH_COST: f64 = 1e5;
    /// As for [`gibbs`](super::gibbs), in passes.
    pub const LONGEST_BATCH: f64 = 64.0;
    /// The passes in which slice widths adapt. A slice step tolerates a rough width, so few are needed.
    pub const SLICE_TUNING_PASSES: usize = 60;
    /// The largest Metropolis-Hastings block. Its covariance costs d² a step, and as many steps to learn.
    pub const LARGEST_METROPOLIS: usize = 500;
}

/// Slice steps.
pub(super) mod slice {
    use std::ops::Range;

    /// The most widths that an interval may span, which bounds a step's cost when the width is too small.
    pub const MOST_WIDTHS: f64 = 32.0;
    /// The share of its width at which an interval has collapsed. It is far below what rounding resolves.
    pub const COLLAPSED: f64 = 1e-30;
    /// The width to aim for, over a step's last interval. Too wide costs less than too narrow, since
    /// shrinking is geometric and stepping out is linear.
    pub const WIDTH_PER_INTERVAL: f64 = 1.5;
    /// Ratios of the aim to the width that may be noise, and so are averaged over the steps.
    pub const NOISY_RATIOS: Range<f64> = 0.05..20.0;
    /// The share of any other log ratio that is corrected at once, to cross many orders of magnitude.
    pub const FAST_GAIN: f64 = 0.7;
    /// The smallest width or scale. Its square is still a float.
    pub const NARROWEST: f64 = 1e-150;
    /// The largest width, for the same reason.
    pub const WIDEST: f64 = 1e150;
    /// A good width in standard deviations: about the length of a typical slice of a normal, or a little more.
    pub const WIDTH_IN_SDS: f64 = 4.0;
    /// The points that a step with such a width is taken to score.
    pub const POINTS_PER_STEP: f64 = 6.0;
}

/// Adaptive Metropolis-Hastings on a block.
pub(super) mod metropolis {
    /// The length of adaptation in first windows: five windows that double, 1 + 2 + 4 + 8 + 16.
    pub const WINDOW_UNITS: usize = 31;
    /// The states, per coordinate, that the present proposal counts for when a window ends. They keep the
    /// new covariance positive definite.
    pub const PRIOR_STATES: f64 = 3.0;
    /// The degrees of freedom of an adapted independence proposal. Heavy tails keep a chain from sticking,
    /// and waste proposals.
    pub const DEGREES_OF_FREEDOM: f64 = 5.0;

    /// The steps in the first window. A covariance has about d² entries to learn; the cap bounds the wait.
    pub fn first_window(d: usize) -> usize {
        (30 + 10 * d + d * d).min(3000)
    }

    /// The best step for a normal target, in its standard deviations (Gelman, Roberts and Gilks 1996).
    pub fn best_stretch(d: usize) -> f64 {
        2.38 / (d as f64).sqrt()
    }

    /// The acceptance rate of that step: 0.44 for one coordinate, falling to 0.234 for many.
    pub fn best_acceptance(d: usize) -> f64 {
        0.234 + 0.206 / d as f64
    }

    /// The Robbins-Monro change in the log step, after `count` steps of a window. The power must be between
    /// ½ and 1 for the step to settle, and the offset damps the first changes.
    pub fn log_stretch_change(excess_acceptance: f64, count: f64) -> f64 {
        excess_acceptance * 2.0 / libm::pow(count + 10.0, 0.7)
    }
}

/// The first estimate of each coordinate's scale, by slice sweeps.
pub(super) mod scales {
    use std::ops::Range;

    /// The most sweeps, for a target that never settles.
    pub const MOST_SWEEPS: usize = 80;
    /// A sweep is calm if it changes every width by a factor in this range,
    pub const STEADY_RATIOS: Range<f64> = 0.2..5.0;
    /// and raises the log density by less than this plus d, which a chain at equilibrium seldom does.
    pub const CALM_RISE: f64 = 10.0;
    /// The calm sweeps in a row that end the estimate. One may be luck.
    pub const CALM_SWEEPS: usize = 3;
    /// The points per coordinate that an estimate is taken to score.
    pub const POINTS_PER_COORDINATE: f64 = 50.0;
}

/// The check that a density is proper. A stricter value refuses more densities that are only very vague.
pub(super) mod propriety {
    /// A slice width or a coordinate beyond this is taken to be unbounded, and a width below its inverse 0.
    pub const UNBOUNDED: f64 = 1e60;
    /// A slice narrower than this, relative to its coordinate, holds only a few floats.
    pub const THINNEST: f64 = 8.0 * f64::EPSILON;
    /// Standard deviations at which even a Cauchy density has fallen by e¹⁸.
    pub const FAR: f64 = 1e4;
    /// A log density that has fallen by less than this, so far out, is flat.
    pub const LEAST_FALL: f64 = 3.0;
    /// A coordinate is named in the error if it moves at least this share as far as the one that moves most.
    pub const NAMED_SHARE: f64 = 0.01;
    /// A normal's mode is about d / 2 above its typical points. One that is higher by this plus 2d may be
    /// the neck of a funnel.
    pub const FUNNEL_HEIGHT: f64 = 10.0;
    /// The most rounds of following a funnel, which bounds the check's time.
    pub const MOST_DESCENTS: usize = 400;
    /// The rounds without a new highest point that show that a funnel has an end.
    pub const PATIENCE: usize = 20;
}

/// Newton's method and the Laplace approximation. Lengths are in standard deviations along the present axes.
pub(super) mod laplace {
    use std::ops::Range;

    /// The most coordinates. A Hessian takes d² points, and past this costs more than its use saves.
    pub const MOST_DIMENSIONS: usize = 64;
    /// The most rounds, for a density with no mode to find.
    pub const MOST_ROUNDS: usize = 60;
    /// The rounds that a climb is taken to need, when its cost is foreseen.
    pub const USUAL_ROUNDS: f64 = 8.0;
    /// The step of the differences. It is long, so they measure the mode's bulk and not rounding.
    pub const STEP: f64 = 0.5;
    /// A log density beyond this counts as not finite, so that products of its differences cannot overflow.
    pub const LARGEST_LOG_DENSITY: f64 = 1e100;
    /// What the axes are divided by when a difference leaves the support.
    pub const RETREAT: f64 = 8.0;
    /// The least curvature that is believed, so that an axis grows at most fourfold in a round.
    pub const LEAST_CURVATURE: f64 = 1.0 / 16.0;
    /// The curvature of an axis 30 times too long. Beyond it, a round only shortens the axes.
    pub const STEEP: f64 = 900.0;
    /// The multiples of Newton's step that the line search tries: one pack, mostly of cautious ones.
    pub const STRIDES: [f64; 8] = [0.004, 0.02, 0.08, 0.25, 0.55, 1.0, 1.7, 4.0];
    /// A relative change above this is a change of labels, not the rounding of a round trip.
    pub const ROUNDING: f64 = 1e-9;
    /// A climb has arrived when the squared distance to the mode is below this,
    pub const ARRIVED_DISTANCE: f64 = 0.05;
    /// or a round gains less log density than this. Adaptation mends a rough centre, so both are loose.
    pub const ARRIVED_GAIN: f64 = 0.005;
    /// Curvatures that show the axes to be about one standard deviation long.
    pub const SCALED: Range<f64> = 0.4..2.5;
    /// The rounds after which badly scaled axes are accepted, since a flat direction never scales.
    pub const MOST_SCALING_ROUNDS: usize = 12;
    /// The dip in log density that counts as a valley. A smaller one takes curved ridges for separate modes.
    pub const VALLEY_DEPTH: f64 = 0.5;
}

/// The search for modes by short runs.
pub(super) mod search {
    /// The sweeps in a first run. Shorter runs try more starts, and rank them less well.
    pub const SHORT_RUN: usize = 12;
    /// The sweeps in a second run, for a candidate whose rank is in doubt.
    pub const LONG_RUN: usize = 48;
    /// The search ends after a streak of runs that find nothing better. The streak may cost this share of
    /// the free budget,
    pub const BUDGET_SHARE: f64 = 0.25;
    /// but has at least this many runs, since a missed mode is a wrong answer,
    pub const LEAST_PATIENCE: f64 = 8.0;
    /// and at most this many, so that cheap fits stay quick.
    pub const MOST_PATIENCE: f64 = 32.0;
    /// The most runs from random starts, in lengths of that streak, for a search that keeps improving.
    pub const MOST_STREAKS: usize = 6;
    /// The most times that the target is asked for targeted starts. Each may cost a pass over the data.
    pub const MOST_REQUESTS: usize = 3;
    /// Long runs are tried on rival candidates only if a climb costs this many of them.
    pub const LONG_RUNS_PER_CLIMB: f64 = 10.0;
    /// Only so many of the best candidates get one. In many coordinates, noise makes nearly all look like rivals.
    pub const MOST_RIVALS: usize = 3;

    /// The gain in log density that counts as progress. Within one normal mode its sd is √(d / 2).
    pub fn noise(d: usize) -> f64 {
        5.0 + 2.0 * (d as f64).sqrt()
    }

    /// The independent searches whose results every chain gets: four, which so many threads can share, or fewer
    /// where a sweep takes milliseconds.
    pub fn parts(sweep_cost: f64) -> usize {
        (1e7 / sweep_cost).clamp(1.0, 4.0) as usize
    }

    /// How far below the best a candidate's log mass may be by chance. Chains start at any such candidate, so that
    /// they can disagree.
    pub fn doubt(d: usize) -> f64 {
        3.0 + 0.3 * (d as f64).sqrt()
    }

    /// The multiple of its last rise that a run might yet gain, when that rise was over `sweeps` sweeps.
    /// It is generous: a false rival costs a climb, but a dismissed one may be the main mode.
    pub fn optimism(sweeps: usize) -> f64 {
        60.0 / (sweeps as f64).sqrt()
    }
}

/// The search for the modes of a target without conditionals.
pub(super) mod survey {
    use super::cost::FREE_BUDGET;

    /// The cost of a point beyond which the search is a noticeable share of a fit, and so is cut down.
    pub const COSTLY_POINT: f64 = 20_000.0;
    /// The cost of making a point of a line, besides scoring it.
    pub const POINT_HANDLING: f64 = 30.0;
    /// The leads that are followed whatever they cost, after a scan through the heaviest mode.
    pub const ASSURED_LEADS: usize = 4;
    /// The most such scans, for a search that keeps finding a heavier mode.
    pub const MOST_MAIN_SCANS: usize = 8;
    /// The most leads that are kept. The lowest would never be reached.
    pub const MOST_LEADS: usize = 128;
    /// The most modes that count. Each adds to the cost of every independence step.
    pub const MOST_MODES: usize = 64;
    /// A point is tested for being on the slopes of this many modes, since each test scores a line.
    pub const NEAREST_MODES: usize = 2;
    /// Where that line is scored. The points crowd towards its ends, to see the valley around a narrow mode.
    pub const VALLEY_FRACTIONS: [f64; 16] =
        [0.0, 0.002, 0.02, 0.08, 0.17, 0.28, 0.39, 0.5, 0.61, 0.72, 0.83, 0.92, 0.97, 0.99, 0.999, 1.0];
    /// A line with this many peaks is suspected of hiding more.
    pub const FEWEST_RUGGED_PEAKS: usize = 3;
    /// A gap beside a turn is split only if its ends differ by more than this. Otherwise the turn is placed well.
    pub const RESOLVED: f64 = 0.1;
    /// The most modes that are fitted to runs. A few are enough for adaptation to start from.
    pub const MOST_RUNS: usize = 4;
    /// The degrees of freedom of a mode's shape. Heavy tails keep its importance weights bounded.
    pub const DEGREES_OF_FREEDOM: u32 = 8;
    /// The points that weigh a mode. Its mass is needed only to within a factor of ten or so.
    pub const WEIGHING_POINTS: usize = 32;
    /// Chains start in modes down to e⁻⁴ of the heaviest, or 2%. Lighter ones are reached by proposals alone.
    pub const DEALT_MARGIN: f64 = 4.0;

    /// What the search may cost, besides its assured steps, if following one lead has this cost. With one
    /// top it goes unnoticed. With several the answer hangs on it, and it may take about as long as the fit.
    pub fn budget(is_rugged: bool, exploration_cost: f64) -> f64 {
        if is_rugged { (250.0 * FREE_BUDGET).max(12.0 * exploration_cost) } else { 2.0 * FREE_BUDGET }
    }

    /// The leads in a row, or the starts, that must find nothing new for the search to give them up.
    pub fn patience(is_rugged: bool) -> usize {
        if is_rugged { 32 } else { 12 }
    }

    /// The far starts that a scan tests for a valley: a third of a millisecond's worth, within limits.
    pub fn screened_starts(point_cost: f64) -> usize {
        (3e5 / (VALLEY_FRACTIONS.len() as f64 * (point_cost + POINT_HANDLING))).clamp(6.0, 128.0) as usize
    }

    /// The points at which a line stops being refined. A period's peaks are as many as the cycles in the data.
    pub fn most_line_points(point_cost: f64) -> usize {
        (80.0 * FREE_BUDGET / point_cost).clamp(8192.0, 65536.0) as usize
    }

    /// The sweeps that a mode is fitted to, in whole packs: a few for each coordinate.
    pub fn run_length(d: usize) -> usize {
        (16 + 2 * d).next_multiple_of(8)
    }

    /// The log importance weight, above a mode's log mass, of a point that the mode does not account for.
    /// Within a fair fit the weights spread more as d grows.
    pub fn unexplained(d: usize) -> f64 {
        2.0 + (d as f64).sqrt()
    }

    /// How far below a normal's top its points lie: d / 2, and four standard deviations of √(d / 2).
    pub fn bulk_depth(d: usize) -> f64 {
        0.5 * d as f64 + 4.0 * (0.5 * d as f64).sqrt()
    }
}

/// The values that are tried for a parameter. Ranges are (first, last, step).
pub(super) mod landmarks {
    /// The log of an unbounded parameter's size: 0.001 to 10⁹ by factors of two. Further out, rounding in
    /// the density makes false peaks.
    pub const LOG_SIZES: (f64, f64, f64) = (-7.0, 21.0, 0.7);
    /// The log of a parameter's distance from its one bound: 10⁻⁶ to 10⁹.
    pub const LOG_GAPS: (f64, f64, f64) = (-14.0, 21.0, 0.5);
    /// The share of the way between two bounds,
    pub const SHARES: (f64, f64, f64) = (0.02, 0.98, 0.02);
    /// and its logit, for what lies close to either.
    pub const LOGITS: (f64, f64, f64) = (-12.0, 12.0, 0.75);
    /// The log of the distance from a mode, in its standard deviations: 3 to 3,000.
    pub const LOG_REACHES: (f64, f64, f64) = (1.0, 8.0, 0.5);
    /// Where points are costly, one value in this many is tried.
    pub const COSTLY_THINNING: usize = 3;
    /// Two parameters trade values if they share this many numbers, which is more than priors alone give.
    pub const FEWEST_SHARED: usize = 4;
    /// The most trades: every pair of six.
    pub const MOST_TRADES: usize = 15;
}

/// The search for walls and false peaks beside a chain.
pub(super) mod rounding {
    /// Changes in a point, in units of its last digit, that cannot matter to a density that doubles can hold,
    pub const NUDGES: [f64; 8] = [-21.0, -8.0, -3.0, 0.0, 1.0, 5.0, 13.0, 34.0];
    /// and the jump in log density between two of them that shows rounding at work.
    pub const NOISE: f64 = 1.0;
    /// A chain is tested again when it rises this far above its last test. A false peak that holds it is higher.
    pub const SUSPECT_RISE: f64 = 10.0;
    /// That level sinks by this much a round, since one test may miss. Tests then cost about 1% of the points.
    pub const SINKING: f64 = 0.5;
    /// Where each coordinate is tried, in slice widths. The widths may be rough, so these span a wide range.
    pub const REACHES: [f64; 3] = [0.3, 1.5, 12.0];
    /// A wall whose top is this far below the chain in log density cuts off too little to matter.
    pub const NEGLIGIBLE: f64 = 8.0;
    /// The halvings that place a wall: enough that nothing else changes across it, and few enough that
    /// the points on either side are not rounded onto it.
    pub const BISECTIONS: usize = 24;
}

/// The model's split-merge and birth-death move.
pub(super) mod split_merge {
    /// The proposals in one move. With the chain's state they fill one pack.
    pub const STEPS: usize = 7;
    /// The cost of a move, besides that of its steps.
    pub const OVERHEAD: f64 = 300.0;
    /// The cost of a point below which the move never follows every sweep, because its overhead would buy
    /// many independence steps.
    pub const LEAST_POINT_COST: f64 = 500.0;
    /// Otherwise it is tried up to this many times,
    pub const TRIALS: usize = 32;
    /// and follows every sweep if this many succeed. One success may only be the end of warm-up.
    pub const SUCCESSES: usize = 2;
    /// The trials end early once the move has found nothing to try this many times.
    pub const MOST_IDLE: usize = 8;
    /// Its share of a round's cost when the other moves mix slowly.
    pub const LARGE_SHARE: f64 = 0.25;
    /// Its share otherwise: a small price for the chance of reaching a missed mode.
    pub const SMALL_SHARE: f64 = 0.015;
}

/// The pilot run, which measures the sweeps' τ and so decides whether to fit a proposal.
pub(super) mod pilot {
    /// The sweeps in the first run: enough for a rough ESS when they mix well.
    pub const FIRST_RUN: usize = 40;
    /// Runs double until one has this ESS, which gives τ's order of magnitude,
    pub const ENOUGH_ESS: f64 = 15.0;
    /// or this many sweeps, which shows that they mix slowly.
    pub const LONG_ENOUGH: usize = 1000;
    /// A run may cost this share of the fitting that it might avoid,
    pub const SHARE_OF_FITTING: f64 = 0.3;
    /// or this share of the free budget.
    pub const BUDGET_SHARE: f64 = 0.1;
    /// The points that fitting a proposal is taken to score, besides one climb.
    pub const FITTING_POINTS: f64 = 300.0;
    /// The τ that independence steps are expected to have after it.
    pub const EXPECTED_TAU: f64 = 1.5;
    /// Split-merge moves after every sweep stand in for a proposal whose fitting costs more than this, since
    /// a dozen such climbs are a wait that users notice,
    pub const COSTLY_FITTING: f64 = 5e7;
    /// and more than this share of what it would save.
    pub const SHARE_OF_SAVING: f64 = 0.25;
    /// The τ of slice sweeps, which get no pilot run and are taken to mix fairly well.
    pub const SLICE_TAU: f64 = 3.0;
}

/// Climbing the search's candidates, and making the first proposal from their modes.
pub(super) mod modes {
    /// Climbs beyond the assured ones may cost this share of the free budget,
    pub const BUDGET_SHARE: f64 = 0.3;
    /// or this share of what independence steps are expected to save.
    pub const SHARE_OF_SAVING: f64 = 0.05;
    /// Laplace's estimate of a skewed mode's mass is rough, so modes down to e⁻¹⁴ of the best are kept.
    pub const LOG_MASS_MARGIN: f64 = 14.0;
    /// A candidate gets this much more margin for each coordinate, since a low mode may be wide.
    pub const MARGIN_PER_COORDINATE: f64 = 2.0;
    /// Two climbs that end within this squared distance, in standard deviations, have found one mode.
    pub const SAME_MODE: f64 = 1.0;
    /// The most modes in the proposal. Each adds to the cost of every step.
    pub const MOST_MODES: usize = 12;
    /// A mode's least weight against the heaviest's, so that it gets enough proposals to measure its mass.
    pub const LEAST_WEIGHT: f64 = 0.1;
    /// The first proposal's degrees of freedom. Its tails are light, since the modes may well be normal.
    pub const DEGREES_OF_FREEDOM: u32 = 32;

    /// The climbs that are made whatever the budget, since a missed mode is a wrong answer: six, or as few as two
    /// where they take over a tenth of a second. The search has ranked the candidates by mass.
    pub fn assured_climbs(climb_cost: f64) -> usize {
        (1e8 / climb_cost).clamp(2.0, 6.0) as usize
    }
}

/// The check for long tails around the main mode.
pub(super) mod tails {
    /// Where each coordinate is tried, in standard deviations: further out than light tails propose.
    pub const DISTANCES: [f64; 6] = [-8.0, -5.0, -3.0, 3.0, 5.0, 8.0];
    /// Points this far below the mode in log density hold too little mass to matter.
    pub const NEGLIGIBLE: f64 = 11.0;
    /// The log importance weight, above the mode's, at which a chain would stick for several steps.
    pub const STICKY: f64 = 1.5;
    /// A tail this much higher than a normal's, in log density, is not one that a rough climb would explain.
    pub const ABOVE_NORMAL: f64 = 0.5;
    /// The most parts that are added. Each adds to the cost of every step.
    pub const MOST_ADDED: usize = 6;
    /// A new part's share of the weight. A tail holds little mass, so more would waste proposals.
    pub const NEW_PART_SHARE: f64 = 0.04;
}

/// Fitting the proposal by adaptive importance sampling.
pub(super) mod adaptation {
    /// What the fit aims for.
    pub struct Aim {
        /// The τ at which fitting stops.
        pub tau: f64,
        /// The parts' degrees of freedom.
        pub degrees_of_freedom: u32,
        /// How far each flattened copy of the posterior is heated; see [`flattening_power`].
        pub heats: &'static [f64],
    }

    /// When steps cost less than handling a draw, wasted proposals hardly matter and sticking does.
    pub const CHEAP: Aim = Aim { tau: 1.35, degrees_of_freedom: 6, heats: &[1.0, 3.0] };
    /// Otherwise every proposal counts, and a few hundred points improve little on a fair fit.
    pub const COSTLY: Aim = Aim { tau: 2.1, degrees_of_freedom: 10, heats: &[0.3] };
    /// The cost of a point that divides the two.
    pub const COSTLY_POINT: f64 = 1000.0;
    /// The τ beyond which the proposal has plainly not caught the posterior's shape.
    pub const POOR_TAU: f64 = 3.0;

    /// The sweeps of a round may cost this share of its proposals.
    pub const SWEEP_SHARE: f64 = 0.3;
    /// They are divided among this many runs. More runs cover more of the proposal, and travel less far.
    pub const RUNS: usize = 8;
    /// A run needs two points to show how far a sweep moves.
    pub const SHORTEST_RUN: f64 = 2.0;
    /// Longer runs would add to the cost of refitting.
    pub const LONGEST_RUN: f64 = 64.0;
    /// The runs when not even one sweep for each of [`RUNS`] is affordable,
    pub const FEWEST_RUNS: usize = 2;
    /// and the sweeps in each. Together they fill one pack.
    pub const FEWEST_RUNS_LENGTH: usize = 4;
    /// The runs' least share of the weight in a refit, so that what only they reach still counts.
    pub const LEAST_RUN_SHARE: f64 = 0.05;
    /// The τ of sweeps that never move, which would otherwise be infinite.
    pub const LARGEST_TAU: f64 = 1e9;

    /// The most rounds, which bounds the wait when the fit keeps improving slowly.
    pub const MOST_ROUNDS: usize = 16;
    /// The rounds that are made whatever they cost. The second is the first that can add a part.
    pub const ASSURED_ROUNDS: usize = 3;
    /// Fitting is given up after this many rounds,
    pub const HOPELESS_ROUNDS: usize = 4;
    /// if an effective draw still costs this many times what it does by sweeps.
    pub const HOPELESS_RATIO: f64 = 10.0;
    /// With split-merge moves after every sweep, it is given up as soon as τ is above this,
    pub const HOPELESS_TAU: f64 = 10.0 * POOR_TAU;
    /// and above this τ the round's estimates are not trusted to share out the time.
    pub const UNTRUSTED_TAU: f64 = 2.0 * POOR_TAU;
    /// Independence steps are then rated at least this much dearer than sweeps, which leaves them at most
    /// a tenth of the time.
    pub const UNTRUSTED_RATIO: f64 = 9.0;

    /// The most parts. Each adds to the cost of every step.
    pub const MOST_PARTS: usize = 16;
    /// The effective points, per part and coordinate, that are needed to add a part without overfitting.
    pub const POINTS_PER_COORDINATE: usize = 4;
    /// A new part's share of the weight: enough for EM to give it points.
    pub const NEW_PART_SHARE: f64 = 0.1;
    /// The EM steps in a round. More would fit one sample's noise.
    pub const EM_STEPS: usize = 2;
    /// The weight of a part whose refit fails. It keeps the least share that a part can have.
    pub const FAILED_PART_WEIGHT: f64 = 1e-9;

    /// The proposals that a round should have. They double every four rounds, to four times as many, since
    /// a finer fit needs more points.
    pub fn wanted_points(d: usize, round: usize) -> f64 {
        (256 + 32 * d) as f64 * libm::exp2(round.min(8) as f64 / 4.0)
    }

    /// About the τ that the first proposal has when the target is exactly normal, since a t's radius varies too
    /// much in many dimensions. Refitting d² numbers to a noisy sample would only spoil such a fit.
    pub fn normal_tau(d: usize) -> f64 {
        1.0 + d as f64 / 20.0
    }

    /// The proposals that a round has for each part, so that no mode's weight comes from a handful.
    pub const POINTS_PER_PART: usize = 16;

    /// The proposals that a round has whatever they cost. Fewer say little about a covariance.
    pub fn fewest_points(d: usize) -> usize {
        96 + 16 * d
    }

    /// The power that flattens the posterior. It nears 1 as d grows, since the variance of the log
    /// importance weights grows with d.
    pub fn flattening_power(heat: f64, d: usize) -> f64 {
        1.0 / (1.0 + heat * (3.0 / d.max(3) as f64).sqrt())
    }

    /// What a poor τ is multiplied by. A sample with few effective points understates how long a chain sticks.
    pub fn tau_inflation(tau: f64, points: usize) -> f64 {
        1.0 + 40.0 * tau / points as f64
    }

    /// How far EM moves a part that has so many effective points. Its old shape counts for 2d + 2 points,
    /// which keeps the new one positive definite.
    pub fn trust(points: f64, d: usize) -> f64 {
        points / (points + 2.0 * d as f64 + 2.0)
    }
}

/// The mix of moves after tuning.
pub(super) mod schedule {
    /// Sweeps with a τ above this mix slowly.
    pub const SLOW_TAU: f64 = 10.0;
    /// The steps between draws cost at most this many times a draw's handling. Beyond it, thinning saves little.
    pub const MOST_THINNING_COST: f64 = 12.0;
    /// The sweeps' largest share of the time, which leaves some for the steps that cross valleys.
    pub const MOST_SWEEP_SHARE: f64 = 0.95;
    /// The fewest independence steps in a round. Thinning is no more than this, so every round gives a draw.
    pub const FEWEST_STEPS: usize = 31;
    /// A round's independence steps are halved until it has no more sweeps than this, to keep the moves mixed.
    pub const USUAL_SWEEPS: f64 = 128.0;
    /// The most sweeps in a round, which keeps its draws within the largest batch that the driver takes.
    pub const MOST_SWEEPS: f64 = 400.0;
    /// Sweeps come at least once in this many rounds, so that a stuck chain is soon freed.
    pub const LONGEST_PERIOD: f64 = 8.0;
    /// The least thinning of independence steps when sweeps mix better. It too bounds a round's draws.
    pub const LEAST_WEAK_THINNING: usize = 4;
    /// The most thinning of the weaker move, which then gives no draws at all.
    pub const MOST_WEAK_THINNING: f64 = 1e6;

    /// The draws in a round of sweeps alone: 0.1 ms of work, and between one pack and four.
    pub fn draws_per_round(draw_cost: f64) -> usize {
        (1e5 / draw_cost).clamp(8.0, 32.0) as usize
    }

    /// The sweeps' least share of the time. It grows with the independence steps' τ, since a poor proposal
    /// leaves more places where only a sweep frees the chain.
    pub fn least_sweep_share(tau: f64) -> f64 {
        (0.03 * tau * tau).min(0.4)
    }

    /// The independence steps in a round. With the chain's state they fill whole packs. Cheap steps need
    /// long batches to spread the overhead, and costly ones short batches, to stop promptly.
    pub fn steps_per_round(step_cost: f64) -> usize {
        if step_cost < 1e3 {
            255
        } else if step_cost < 1e5 {
            63
        } else {
            FEWEST_STEPS
        }
    }
}
