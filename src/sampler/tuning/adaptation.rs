//! Fitting the proposal by adaptive importance sampling.

/// What the fit aims for.
pub struct Aim {
    /// The τ at which fitting stops, or for a fit that the chains share, the stickiness.
    pub tau: f64,
    /// The parts' degrees of freedom.
    pub degrees_of_freedom: u32,
    /// How far each flattened copy of the posterior is heated; see [`flattening_power`].
    pub heats: &'static [f64],
    /// The EM steps in a round. More would fit the sample's noise.
    pub em_steps: usize,
    /// How many times the usual budget it may spend.
    pub budgets: f64,
    /// A round has at least this many times the [`fewest_points`].
    pub round_size: usize,
}

/// When steps cost less than handling a draw, wasted proposals hardly matter and sticking does.
pub const CHEAP: Aim = Aim {
    tau: 1.35,
    degrees_of_freedom: 6,
    heats: &[1.0, 3.0],
    em_steps: EM_STEPS,
    budgets: 1.0,
    round_size: 1,
};
/// Otherwise every proposal counts, and a few hundred points improve little on a fair fit.
pub const COSTLY: Aim = Aim { tau: 2.1, degrees_of_freedom: 10, heats: &[0.3], ..CHEAP };
/// The same two for a fit that all the chains share. It keeps every round's points, so it can go further.
pub const JOINT_CHEAP: Aim = Aim { tau: 1.9, degrees_of_freedom: 4, heats: &[2.0], budgets: 2.0, ..CHEAP };
/// Flattened copies make the tails heavy where they need to be, so the parts' own are lighter. The ESS of the
/// tails decides when a run ends, and gains more from that than it loses by the rejections.
pub const JOINT_COSTLY: Aim =
    Aim { tau: 1.4, degrees_of_freedom: 16, heats: &[1.0, 2.5], em_steps: 6, budgets: 0.75, round_size: 2 };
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

/// Where points are cheap, a shared fit scores this many from all over the region that starts come from,
pub const SCOUTS: usize = 2048;
/// which it measures by this many starts.
pub const SCOUTED_STARTS: usize = 32;

/// The most rounds, which bounds the wait when the fit keeps improving slowly.
pub const MOST_ROUNDS: usize = 16;
/// The rounds that are made whatever they cost. The second is the first that can add a part.
pub const ASSURED_ROUNDS: usize = 3;
/// A shared fit is not called good in fewer rounds. Its first ones cannot show what it has yet to reach.
pub const ASSURED_JOINT_ROUNDS: usize = 5;
/// The stickiness beyond which it puts a part on the stickiest point. Wide tails alone give less.
pub const STICKY: f64 = 2.4;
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
/// Below that τ they get at most a third, since the proposal may still miss the far end of a ridge.
pub const SPARE_RATIO: f64 = 2.0;

/// The most parts. Each adds to the cost of every step.
pub const MOST_PARTS: usize = 16;
/// The effective points, per part and coordinate, that are needed to add a part without overfitting.
pub const POINTS_PER_COORDINATE: usize = 4;
/// A new part's share of the weight: enough for EM to give it points.
pub const NEW_PART_SHARE: f64 = 0.1;
/// The EM steps that one small sample can bear.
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
