//! Are neighbouring rows alike? A mixture takes its rows to be independent, and ignores their order.

use crate::model::RowShape;

/// Independent rows pass the limit in under this share of data sets, by the normal tail's bound exp(−z² / 2).
/// The true share is about a tenth of it.
const FALSE_ALARMS: f64 = 0.005;
/// A weaker correlation widens the error of a mean by under a tenth.
const LEAST_CORRELATION: f64 = 0.1;
/// A column is sorted, perhaps within a few blocks, if this share of its changes go one way. In a
/// stationary series about half do.
const SORTED_SHARE: f64 = 0.9;

/// A value column in which each row resembles the one before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Likeness {
    /// Which one.
    pub column: usize,
    /// Its autocorrelation at lag 1: of ranks, or of Pearson residuals if rows have exposures or trials.
    pub correlation: f64,
}

impl Likeness {
    /// The strongest likeness among some rows, given one after another. Rows that are merely sorted have none.
    pub fn find(rows: &[f64], shape: RowShape) -> Option<Self> {
        let width = shape.values + usize::from(shape.size.is_some());
        let column = |at: usize| -> Vec<f64> { rows.iter().skip(at).step_by(width).copied().collect() };
        let sizes = shape.size.map(column);
        let limit = (2.0 * libm::log(shape.values as f64 / FALSE_ALARMS)).sqrt();
        let of_column = |at| {
            let values = column(at);
            let scores =
                sizes.as_ref().map_or_else(|| centred_ranks(&values), |sizes| residuals(&values, sizes));
            let products = || scores.windows(2).map(|pair| pair[0] * pair[1]);
            let total: f64 = products().sum();
            // Scaling by the products' own squares keeps two rare values side by side from counting for much.
            let z = total / products().map(|product| product * product).sum::<f64>().sqrt();
            let correlation = total / scores.iter().map(|score| score * score).sum::<f64>();
            (z > limit && correlation > LEAST_CORRELATION).then_some(Self { column: at, correlation })
        };
        let strongest =
            (0..shape.values).filter_map(of_column).max_by(|a, b| a.correlation.total_cmp(&b.correlation))?;
        let rates = sizes.iter().map(|sizes| column(0).iter().zip(sizes).map(|(x, size)| x / size).collect());
        (!(0..width).map(column).chain(rates).any(|values| is_sorted(&values))).then_some(strongest)
    }
}

/// Ranks less their mean, with ties sharing theirs.
fn centred_ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0);
    for ties in order.chunk_by(|&a, &b| values[a] == values[b]) {
        let rank = below as f64 + (ties.len() as f64 - values.len() as f64) / 2.0;
        ties.iter().for_each(|&row| ranks[row] = rank);
        below += ties.len();
    }
    ranks
}

/// (x − e Σx / Σe) / √e. Unlike ranks, these stay uncorrelated when only the sizes e are alike.
fn residuals(values: &[f64], sizes: &[f64]) -> Vec<f64> {
    let rate = values.iter().sum::<f64>() / sizes.iter().sum::<f64>();
    let exposed = values.iter().zip(sizes).filter(|(_, size)| **size > 0.0);
    exposed.map(|(value, size)| (value - rate * size) / size.sqrt()).collect()
}

fn is_sorted(values: &[f64]) -> bool {
    let steps =
        |way: fn(&f64, &f64) -> bool| values.windows(2).filter(|pair| way(&pair[0], &pair[1])).count() as f64;
    let (up, down) = (steps(f64::lt), steps(f64::gt));
    up.max(down) > SORTED_SHARE * (up + down)
}
