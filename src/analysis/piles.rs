//! Piles of equal values, as detection limits and codes for missing values leave.
//!
//! A mixture explains a pile with a narrow component, so replicates would not show it. Each value's frequency is
//! set beside its neighbours' instead. Rounding ties every value alike, and so makes no pile.

use crate::data::Rows;
use crate::model::RowShape;

/// Smooth data have a pile in under this share of data sets at their ends, and as many between them.
pub(super) const FALSE_ALARMS: f64 = 0.001;
/// A pile is surely more than this many times what its neighbours predict. The peak of a rounded normal on a
/// flat background is not, if its sd is at least 0.42 of a step.
const LEAST_EXCESS: f64 = 2.0;
/// Fewer equal values are never significant, so they need no test.
const SMALLEST_PILE: f64 = 4.0;
/// A run of neighbours holds this many observations, which give its density to about a fifth.
const RUN_OBSERVATIONS: f64 = 20.0;
/// A side with fewer observations than this says nothing of the density.
const FEWEST_BESIDE: f64 = 5.0;
/// A pile stands apart if the gap to it is this many times the widest among its neighbours.
const APART: f64 = 3.0;
/// The nearest neighbour alone is a second test, which need not be as strict.
const SHOULDER_CHANCE: f64 = 0.1;
/// Values that differ by under this share of the interquartile range are equal but for floating-point noise.
pub(super) const NOISE: f64 = 1e-9;

/// A value that occurs far more often than its neighbours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pile {
    /// The value.
    pub value: f64,
    /// Its observations.
    pub frequency: f64,
    /// Where it is among the other values.
    pub place: Place,
}

/// Where a pile is, which hints at its cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// It is the smallest value, next to the others.
    Floor,
    /// It is the largest value, next to the others.
    Ceiling,
    /// It is far from every other value.
    Apart,
    /// It is among the others.
    Within,
}

/// A distinct value and its frequency.
type Tie = (f64, f64);

/// One column's distinct values in order, with their frequencies.
pub struct Ties {
    pub(super) all: Vec<Tie>,
    pub(super) shape: RowShape,
}

/// What the neighbours on one side say of a value.
struct Side {
    /// The values in the nearest run, and their observations beyond the first of each.
    values: f64,
    repeats: f64,
    /// How many times as dense the data could be at the value as in that run.
    rise: f64,
    /// The gap to the nearest neighbour, over the widest gap beyond it.
    remoteness: f64,
}

impl Ties {
    /// Those of a value column, if it has any that could mean something. A count that is bounded by its
    /// trials has none, since a component may rightly put all its mass on one value.
    pub fn new(rows: &Rows, shape: RowShape, column: usize) -> Option<Self> {
        if shape.bounded {
            return None;
        }
        let Rows { columns, frequency } =
            Rows::collapsed(vec![rows.columns[column].clone()], Some(rows.frequency.clone()));
        let (values, quarter) = (&columns[0], frequency.len() / 4);
        let noise =
            if shape.counts { 0.0 } else { NOISE * (values.iter().nth_back(quarter)? - values[quarter]) };
        let mut all: Vec<Tie> = values.iter().copied().zip(frequency).collect();
        all.dedup_by(|next, first| {
            let is_equal = next.0 - first.0 <= noise;
            first.1 += if is_equal { next.1 } else { 0.0 };
            is_equal
        });
        all.iter().any(|(_, frequency)| *frequency > 1.0).then_some(Self { all, shape })
    }

    /// The piles, largest first. Zero counts are left to the replicates, since families exist for them.
    pub fn piles(&self) -> Vec<Pile> {
        let mut piles: Vec<Pile> = (0..self.all.len()).filter_map(|at| self.pile_at(at)).collect();
        piles.sort_by(|a, b| b.frequency.total_cmp(&a.frequency));
        piles
    }

    fn pile_at(&self, at: usize) -> Option<Pile> {
        let tie @ (value, frequency) = self.all[at];
        if frequency < SMALLEST_PILE || (self.shape.counts && value == 0.0) {
            return None;
        }
        let (below, above) = (self.all[..at].iter().rev().copied(), self.all[at + 1..].iter().copied());
        if is_peak(tie, below.clone()) || is_peak(tie, above.clone()) {
            return None;
        }
        let sides: Vec<Side> =
            [Side::new(value, below), Side::new(value, above)].into_iter().flatten().collect();
        let place = match at {
            _ if sides.iter().all(|side| side.remoteness > APART) => Place::Apart,
            0 => Place::Floor,
            _ if at + 1 == self.all.len() => Place::Ceiling,
            _ => Place::Within,
        };
        let suspects = if at == 0 || at + 1 == self.all.len() { 2 } else { self.all.len() };
        let chance = FALSE_ALARMS / (suspects * self.shape.values) as f64;
        // Only values that occur are listed, so the first of each is no evidence. A gap counts as empty values.
        let exceeds = |side: &Side| {
            let odds = side.rise / (side.values * side.remoteness.max(1.0));
            is_excess(frequency - 1.0, side.repeats, odds, chance)
        };
        (!sides.is_empty() && sides.iter().all(exceeds)).then_some(Pile { value, frequency, place })
    }
}

impl Side {
    /// From the neighbours of `value` in order of distance, unless they are too few.
    fn new(value: f64, neighbours: impl Iterator<Item = Tie>) -> Option<Self> {
        let mut neighbours = neighbours.fuse();
        let [near, far] = [(); 2].map(|()| {
            let mut run = Vec::new();
            while observations(&run) < RUN_OBSERVATIONS {
                let Some(tie) = neighbours.next() else { break };
                run.push(tie);
            }
            run
        });
        let (nearest, boundary) = (near.first()?.0, near.last()?.0);
        let both = [&near[..], &far].concat();
        let widest = both.windows(2).map(|pair| (pair[0].0 - pair[1].0).abs()).reduce(f64::max)?;
        // The log of a smooth peak is concave, so the rise to it is no steeper than that from the far run to the near.
        let density = |run: &[Tie], from: f64| Some(observations(run) / (run.last()?.0 - from).abs());
        let rise = density(&near, value).zip(density(&far, boundary)).map_or(1.0, |(near, far)| near / far);
        (observations(&near) >= FEWEST_BESIDE).then(|| Self {
            values: near.len() as f64,
            repeats: observations(&near) - near.len() as f64,
            rise: rise.max(1.0),
            remoteness: (nearest - value).abs() / widest,
        })
    }
}

fn observations(run: &[Tie]) -> f64 {
    run.iter().map(|(_, frequency)| frequency).sum()
}

/// Whether a value could be the top of a cluster that is only a step or two wide, which a run would blur.
/// Its nearest neighbour is then a shoulder: tied too, and either far denser than the next or nearly as frequent.
fn is_peak((value, frequency): Tie, mut neighbours: impl Iterator<Item = Tie>) -> bool {
    let Some((near, shoulder)) = neighbours.next().filter(|(_, frequency)| *frequency > 1.0) else {
        return false;
    };
    neighbours.next().is_none_or(|(far, beyond)| {
        let remoteness = (near - value).abs() / (far - near).abs();
        frequency < LEAST_EXCESS * shoulder * shoulder / (beyond * remoteness)
            || (remoteness <= APART && !is_excess(frequency, shoulder, 1.0, SHOULDER_CHANCE))
    })
}

/// Whether one count is over [`LEAST_EXCESS`] times `odds` to another, by more than `chance` explains.
/// Given their sum n it is binomial, and Chernoff's bound on the tail is exp(−n KL(observed ‖ allowed)).
pub(super) fn is_excess(count: f64, other: f64, odds: f64, chance: f64) -> bool {
    let (total, odds) = (count + other, LEAST_EXCESS * odds);
    let term =
        |count: f64, share: f64| if count > 0.0 { count * libm::log(count / (total * share)) } else { 0.0 };
    let surprise = term(count, odds / (1.0 + odds)) + term(other, 1.0 / (1.0 + odds));
    count > odds * other && surprise > -libm::log(chance)
}
