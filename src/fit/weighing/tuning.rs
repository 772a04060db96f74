//! How far the weighing of k goes, and how precisely.

/// The most components that are weighed.
pub(super) const MOST_COMPONENTS: usize = 100;
/// The values of k that are weighed beyond the first that is as good as the best.
pub(super) const PAST_THE_BEST: usize = 2;
/// A k is as good as the best if its log evidence is within this. Where evidence creeps up for ever, that ends it.
pub(super) const TIE: f64 = 0.15;
/// A k contends if its log evidence could be within this of the best's, which is a probability of about 2%.
pub(super) const CONTENTION: f64 = 4.0;
/// The standard error wanted of each bridge that a contender rests on,
pub(super) const USUAL_ERROR: f64 = 0.3;
/// and of one that could change the choice.
pub(super) const DECISIVE_ERROR: f64 = 0.1;
/// An estimate with a larger error rests on a handful of points.
pub(super) const TRUSTED_ERROR: f64 = 0.5;
/// How many standard errors an estimate could well be off by.
pub(super) const REACH: f64 = 2.5;

/// The chains of a run. They start at different modes if several are close, and then the error shows it.
pub(super) const CHAINS: usize = 4;
/// A chain's first draws cost about so many nominal nanoseconds, at a sweep and any regrouping each,
pub(super) const FIRST_BUDGET: f64 = 6e6;
/// and are from this many to that. Before the most it warms up until it settles, and before fewer for a third as many.
pub(super) const FIRST_LENGTHS: [f64; 2] = [24.0, 100.0];
/// A run is lengthened by this factor,
pub(super) const GROWTH: u64 = 3;
/// while a chain's cost is within this,
pub(super) const LAST_BUDGET: f64 = 1e8;
/// and it has at most so many draws.
pub(super) const LONGEST: u64 = 6000;
/// The most draws that a bridge uses. More would be too alike to help.
pub(super) const MOST_BRIDGED: usize = 4000;
/// A bridge of its own is cheap for a model with so many coordinates or fewer, so it is always tried.
pub(super) const FEW_COORDINATES: usize = 8;
/// For any other it is tried if the bridge to k − 1 has an error above this.
pub(super) const POOR_ERROR: f64 = 0.5;
/// With an error above this the two sides of that bridge do not overlap, and it says nothing.
pub(super) const USELESS_ERROR: f64 = 1.4;
/// Nor does it if the runs' log likelihoods differ by this much, plus one for each coordinate that a component adds.
pub(super) const LIKE_FITS: f64 = 5.0;
/// A neighbour's bound overrules an estimate that it exceeds by this, as a sound bound seldom does.
pub(super) const CONTRADICTION: f64 = 3.0;
/// Rough bridges go first, since theirs may be what keeps others in contention: those within this factor of the roughest.
pub(super) const ROUGHEST_FIRST: f64 = 3.0;
/// Coarse rows are dropped if allowing for them has an error above this.
pub(super) const COARSE_ERROR: f64 = 0.1;

/// The look ahead has at least so many components, which finds a 5 by 5 grid of clusters,
pub(super) const MANY_COMPONENTS: usize = 32;
/// and makes so many sweeps
pub(super) const AHEAD_SWEEPS: usize = 12;
/// from each of so many starts that the data point to, and from one random one.
pub(super) const AHEAD_STARTS: usize = 1;
/// With fewer observations than this for each, spare components crowd out narrow ones, so it tries fewer too.
pub(super) const ROWS_AHEAD: f64 = 20.0;
/// A component is taken to cost at least this share of what BIC charges it.
pub(super) const SHARE_OF_BIC: f64 = 0.75;
