//! Gives interchangeable components the same labels in every draw of every chain.
//!
//! Labels are described from a sample of draws, and each draw takes the permutation that is closest to them.
//! A permutation cannot make different modes look alike, so chains that disagree still do. The result does not
//! depend on the labels that the draws had.
//!
//! Components with one parameter are sorted by it instead, unless one is often empty. That one could be anywhere
//! in the order, and would push the others' labels up and down.

mod normals;
mod parameters;

use self::normals::NormalLabel;
use self::parameters::ParameterLabel;
use crate::math::linear::Matrix;
use crate::math::matching::cheapest;
use crate::math::spacing::evenly_spaced;
use crate::sampler::{Draws, Interchangeable, OftenEmpty};

/// The most rounds of matching draws to labels, in case a few draws keep changing.
const MOST_ROUNDS: usize = 20;
/// Starts are compared on so many draws, and the best is then refined on all.
const SCREENING_DRAWS: usize = 400;
/// Members with few columns overlap in many ways, so that starts end in different labels, and are cheap to match.
const FEW_COLUMNS: usize = 3;
/// They get so many starts besides sorting.
const MANY_STARTS: usize = 5;
/// A cost is capped, so that sums of costs stay finite.
const LARGEST_COST: f64 = 1e100;

/// One draw's members, each with the values that it is matched on.
type Members = Vec<Vec<f64>>;

/// What one label looks like.
trait Label: Sync {
    /// How unlike it a member is.
    fn cost(&self, values: &[f64]) -> f64;

    /// Lower is better, summed over the labels.
    fn looseness(&self) -> f64;

    /// The mean of its first value.
    fn position(&self) -> f64;
}

/// The labels of one set.
pub(crate) struct Labels<'a> {
    set: &'a Interchangeable,
    /// With none, draws are sorted.
    each: Vec<Box<dyn Label>>,
}

fn read(set: &Interchangeable, draws: &Draws, draw: usize, members: &mut Members) {
    members.resize(set.members.len(), Vec::new());
    for (values, columns) in members.iter_mut().zip(set.normals.as_ref().unwrap_or(&set.members)) {
        values.clear();
        values.extend(columns.iter().map(|&column| draws.columns[column][draw]));
        set.logarithmic.iter().for_each(|&at| values[at] = libm::log(values[at].max(f64::MIN_POSITIVE)));
    }
}

fn is_often_empty(set: &Interchangeable, sample: &Draws, OftenEmpty { below, share }: OftenEmpty) -> bool {
    let weights = set.members.iter().map(|columns| &sample.columns[columns[columns.len() - 1]]);
    let with_empty = (0..sample.len()).filter(|&draw| weights.clone().any(|weights| weights[draw] < below));
    with_empty.count() as f64 > share * sample.len() as f64
}

impl<'a> Labels<'a> {
    /// Learns the labels from a sample of draws, and numbers them by their first parameter.
    pub fn learn(set: &'a Interchangeable, sample: &Draws) -> Self {
        if set.sorted_unless.is_some_and(|often| !is_often_empty(set, sample, often)) {
            return Self { set, each: Vec::new() };
        }
        let mut sorted = vec![Members::new(); sample.len()];
        for (draw, members) in sorted.iter_mut().enumerate() {
            read(set, sample, draw, members);
            members.sort_by(|a, b| a[0].total_cmp(&b[0]));
        }
        // Sorting is a poor start when first parameters tie, so the most probable draws are starts too.
        let (log_posterior, mut best) =
            (&sample.columns[sample.columns.len() - 1], Vec::from_iter(0..sorted.len()));
        best.sort_by(|&a, &b| log_posterior[b].total_cmp(&log_posterior[a]));
        let around = |&best: &usize| match set.normals {
            Some(_) => Self::describe(set, &sorted[best..=best]),
            None => Self { set, each: ParameterLabel::around(&sorted[best], &sorted) },
        };
        let bar = set
            .least_gain
            .map(|gain| Self::describe(set, &sorted).looseness() - gain * set.members.len() as f64);
        let few: Vec<Members> =
            evenly_spaced(sorted.len(), SCREENING_DRAWS).map(|draw| sorted[draw].clone()).collect();
        let starts = if set.members[0].len() <= FEW_COLUMNS { MANY_STARTS } else { 1 };
        let starts = [Self::describe(set, &sorted)].into_iter().chain(best.iter().take(starts).map(around));
        let screened = starts.map(|start| start.refine(few.clone()));
        let tightest = screened.min_by(|a, b| a.looseness().total_cmp(&b.looseness()));
        let mut labels = tightest.expect("sorting is a start").refine(sorted);
        if bar.is_some_and(|bar| labels.looseness() > bar) {
            labels.each.clear();
        }
        labels.each.sort_by(|a, b| a.position().total_cmp(&b.position()));
        labels
    }

    /// Whether they are just the order of the first parameter.
    pub fn are_sorted(&self) -> bool {
        self.each.is_empty()
    }

    fn describe(set: &'a Interchangeable, draws: &[Members]) -> Self {
        let label = |label: usize| -> Box<dyn Label> {
            let values: Vec<&[f64]> = draws.iter().map(|members| &members[label][..]).collect();
            match set.normals {
                Some(_) => Box::new(NormalLabel::new(&values)),
                None => Box::new(ParameterLabel::new(&values)),
            }
        };
        Self { set, each: (0..set.members.len()).map(label).collect() }
    }

    fn looseness(&self) -> f64 {
        self.each.iter().map(|label| label.looseness()).sum()
    }

    /// Alternates between matching the draws to the labels and describing the labels.
    fn refine(mut self, mut draws: Vec<Members>) -> Self {
        let (mut costs, mut order) = (self.blank_costs(), Vec::new());
        for _ in 0..MOST_ROUNDS {
            let mut changed = false;
            for members in &mut draws {
                if self.reorders(members, &mut costs, &mut order) {
                    *members = order.iter().map(|&member| std::mem::take(&mut members[member])).collect();
                    changed = true;
                }
            }
            self = Self::describe(self.set, &draws);
            if !changed {
                break;
            }
        }
        self
    }

    fn blank_costs(&self) -> Matrix {
        Matrix::from_fn(self.each.len(), |_, _| 0.0)
    }

    /// Sets `order` to the member that each label should take, and says whether that moves any.
    fn reorders(&self, members: &Members, costs: &mut Matrix, order: &mut Vec<usize>) -> bool {
        if self.are_sorted() {
            order.clear();
            order.extend(0..members.len());
            order.sort_by(|&a, &b| members[a][0].total_cmp(&members[b][0]));
            return !order.is_sorted();
        }
        // Rounding can tie the costs of nearly empty members, so their own order must not decide.
        let mut rows: Vec<usize> = (0..members.len()).collect();
        rows.sort_by(|&a, &b| members[a][0].total_cmp(&members[b][0]));
        for (row, &member) in rows.iter().enumerate() {
            for (column, label) in self.each.iter().enumerate() {
                costs[(row, column)] = label.cost(&members[member]).min(LARGEST_COST);
            }
        }
        cheapest(costs, order);
        order.iter_mut().for_each(|row| *row = rows[*row]);
        !order.is_sorted()
    }

    /// Relabels draws in place, and says whether any changed.
    pub fn apply(&self, draws: &mut Draws) -> bool {
        let (mut members, mut costs, mut order) = (Members::new(), self.blank_costs(), Vec::new());
        let (mut entries, mut changed) = (Vec::new(), false);
        for draw in 0..draws.len() {
            read(self.set, draws, draw, &mut members);
            if !self.reorders(&members, &mut costs, &mut order) {
                continue;
            }
            // Everything is read before anything is written, since a column may be in a member and a matrix.
            entries.clear();
            for matrix in &self.set.matrices {
                for &a in &order {
                    entries.extend(order.iter().map(|&b| draws.columns[matrix[a][b]][draw]));
                }
            }
            entries.extend(
                order
                    .iter()
                    .flat_map(|&member| &self.set.members[member])
                    .map(|&column| draws.columns[column][draw]),
            );
            let columns = self.set.matrices.iter().flatten().chain(&self.set.members).flatten();
            columns.zip(&entries).for_each(|(&column, &value)| draws.columns[column][draw] = value);
            changed = true;
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Three states' means, their transition matrix and the log posterior, with state `order[a]` as label a.
    fn draw(order: [usize; 3]) -> Vec<f64> {
        let transitions = [[0.7, 0.2, 0.1], [0.05, 0.6, 0.35], [0.3, 0.25, 0.45]];
        let matrix = order.map(|a| order.map(|b| transitions[a][b]));
        [&order.map(|state| 10.0 * state as f64), matrix.as_flattened(), &[0.0]].concat()
    }

    #[test]
    fn a_matrix_s_rows_and_columns_follow_the_labels() {
        let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
        let columns = |orders: [[usize; 3]; 6]| Draws {
            columns: (0..13).map(|column| orders.map(|order| draw(order)[column]).to_vec()).collect(),
        };
        let matrix: Vec<Vec<usize>> = (1..=3).map(|row| (3 * row..3 * row + 3).collect()).collect();
        let means = (0..3).map(|state| vec![state]).collect();
        let means_and_stays = (0..3).map(|state| vec![state, matrix[state][state]]).collect();
        for members in [means, means_and_stays] {
            let (set, mut draws) =
                (Interchangeable::new(members).with_matrix(matrix.clone()), columns(orders));
            let labels = Labels::learn(&set, &draws);
            assert!(labels.apply(&mut draws));
            assert_eq!(draws, columns([[0, 1, 2]; 6]));
            assert!(!labels.apply(&mut draws));
        }
    }
}
