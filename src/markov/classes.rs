//! Communicating classes and their periods, which depend only on which moves are possible.

use super::matrix::Matrix;

/// States that can all reach one another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Class {
    /// Its states, in order.
    pub states: Vec<usize>,
    /// Whether no move leaves it. Its states are then recurrent, and otherwise transient.
    pub closed: bool,
    /// The greatest common divisor of its return times, if the chain can return.
    pub period: Option<usize>,
}

impl Class {
    /// `absorbing` (closed, with one state), `recurrent` or `transient`.
    pub fn kind(&self) -> &'static str {
        match (self.closed, self.states.len()) {
            (true, 1) => "absorbing",
            (true, _) => "recurrent",
            (false, _) => "transient",
        }
    }
}

/// Kosaraju's algorithm, without recursion.
pub(super) fn find(matrix: &Matrix) -> Vec<Class> {
    let mut distance = vec![None; matrix.width];
    let mut classes = Vec::new();
    for root in finishing_order(matrix).into_iter().rev() {
        if distance[root].is_some() {
            continue;
        }
        let mut states = leading_to(matrix, vec![root], &mut distance);
        states.sort_unstable();
        let mut inside = vec![None; matrix.width];
        states.iter().for_each(|&state| inside[state] = distance[state]);
        let (mut closed, mut period) = (true, 0);
        for &from in &states {
            for (to, _) in matrix.row(from).iter().enumerate().filter(|(_, p)| **p > 0.0) {
                match inside[from].zip(inside[to]) {
                    // Around any cycle these terms sum to its length, so their gcd is the period.
                    Some((from, to)) if period != 1 => period = gcd(period, to + 1 - from),
                    Some(_) => {}
                    None => closed = false,
                }
            }
        }
        classes.push(Class { states, closed, period: (period > 0).then_some(period) });
    }
    classes.sort_by_key(|class| class.states[0]);
    classes
}

/// The `targets`, then the states with no `distance` yet that lead to them, nearest first. Sets their distances.
pub(super) fn leading_to(matrix: &Matrix, targets: Vec<usize>, distance: &mut [Option<usize>]) -> Vec<usize> {
    let mut found = targets;
    found.iter().for_each(|&target| distance[target] = Some(0));
    let mut next = 0;
    while let Some(&to) = found.get(next) {
        for (from, row) in matrix.rows().enumerate() {
            if distance[from].is_none() && row[to] > 0.0 {
                distance[from] = distance[to].map(|steps| steps + 1);
                found.push(from);
            }
        }
        next += 1;
    }
    found
}

/// The states in the order that a depth-first search is done with them.
fn finishing_order(matrix: &Matrix) -> Vec<usize> {
    let mut seen = vec![false; matrix.width];
    let mut order = Vec::new();
    for root in 0..matrix.width {
        if std::mem::replace(&mut seen[root], true) {
            continue;
        }
        let mut path = vec![(root, 0..matrix.width)];
        while let Some((from, untried)) = path.last_mut() {
            let row = matrix.row(*from);
            if let Some(to) = untried.find(|&to| !seen[to] && row[to] > 0.0) {
                seen[to] = true;
                path.push((to, 0..matrix.width));
            } else {
                order.push(*from);
                path.pop();
            }
        }
    }
    order
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
