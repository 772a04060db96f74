//! The cheapest one-to-one matching, by the Hungarian method with shortest augmenting paths.

use super::linear::Matrix;

/// Sets `rows[column]` to the row that each column is matched with. Costs must be finite.
pub fn cheapest(costs: &Matrix, rows: &mut Vec<usize>) {
    let n = costs.size();
    rows.clear();
    rows.resize(n, usize::MAX);
    // Usually every row has a favourite of its own.
    for row in 0..n {
        let favourite = (0..n).min_by(|&a, &b| costs[(row, a)].total_cmp(&costs[(row, b)]));
        rows[favourite.unwrap_or(0)] = row;
    }
    if !rows.contains(&usize::MAX) {
        return;
    }
    // Column n is a spare, from which each new row starts its search.
    rows.clear();
    rows.resize(n + 1, usize::MAX);
    let (mut row_prices, mut column_prices) = (vec![0.0; n], vec![0.0; n + 1]);
    let mut paths = vec![(0.0, n, false); n + 1];
    for new_row in 0..n {
        rows[n] = new_row;
        // For each column: its distance, the column before it, and whether it is settled.
        paths.fill((f64::INFINITY, n, false));
        let mut column = n;
        while rows[column] != usize::MAX {
            paths[column].2 = true;
            let (row, mut nearest) = (rows[column], (f64::INFINITY, n));
            for (next, path) in paths[..n].iter_mut().enumerate().filter(|(_, path)| !path.2) {
                let distance = costs[(row, next)] - row_prices[row] - column_prices[next];
                if distance < path.0 {
                    (path.0, path.1) = (distance, column);
                }
                if path.0 < nearest.0 {
                    nearest = (path.0, next);
                }
            }
            for (at, path) in paths.iter_mut().enumerate() {
                if path.2 {
                    row_prices[rows[at]] += nearest.0;
                    column_prices[at] -= nearest.0;
                } else {
                    path.0 -= nearest.0;
                }
            }
            column = nearest.1;
        }
        while column != n {
            rows[column] = rows[paths[column].1];
            column = paths[column].1;
        }
    }
    rows.truncate(n);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random;

    fn by_trial(costs: &Matrix, column: usize, taken: u32) -> f64 {
        let free = (0..costs.size()).filter(|row| taken >> row & 1 == 0);
        free.map(|row| costs[(row, column)] + by_trial(costs, column + 1, taken | 1 << row))
            .reduce(f64::min)
            .unwrap_or(0.0)
    }

    #[test]
    fn no_permutation_is_cheaper() {
        let (rng, mut rows) = (&mut random::stream([2; 32], 0), Vec::new());
        for size in (1..=6).cycle().take(600) {
            let costs = Matrix::from_fn(size, |_, _| (random::uniform(rng) * 20.0).floor());
            cheapest(&costs, &mut rows);
            assert!((0..size).all(|row| rows.contains(&row)));
            assert_eq!(
                (0..size).map(|column| costs[(rows[column], column)]).sum::<f64>(),
                by_trial(&costs, 0, 0)
            );
        }
    }
}
