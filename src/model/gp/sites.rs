//! The data as distinct inputs, each with the mean of the values seen there.

use std::ops::Range;

use crate::data::Rows;
use crate::math::packed::{LANES, Lanes, Packed};
use crate::{Error, Result};

/// The most distinct inputs. Time grows with their cube, and memory with their square.
pub const MOST_SITES: usize = 5000;

/// The f values at one input are worth their mean, with 1 / f of the noise variance, and their scatter.
pub(crate) struct Sites {
    /// A row for each distinct input.
    pub inputs: Packed,
    /// The observations at each.
    pub counts: Vec<f64>,
    /// Their mean value.
    pub means: Vec<f64>,
    /// For each site a column of 1, its inputs and its mean value, in packs of eight rows.
    pub border: Packed,
    /// The sum of squares of the values about their own site's mean.
    pub scatter: f64,
    /// The mean and variance of the values, and then of each input.
    pub moments: Vec<(f64, f64)>,
}

/// The mean of some rows of a column, and their sum of squares about it.
fn mean_and_scatter(values: &[f64], frequency: &[f64], rows: Range<usize>) -> (f64, f64) {
    let (values, frequency) = (&values[rows.clone()], &frequency[rows]);
    let pairs = || values.iter().zip(frequency);
    let shift =
        pairs().map(|(value, f)| f * (value - values[0])).sum::<f64>() / frequency.iter().sum::<f64>();
    let mean = values[0] + shift;
    (mean, pairs().map(|(value, f)| f * (value - mean) * (value - mean)).sum())
}

impl Sites {
    /// Merges rows that hold a value and then the inputs.
    pub fn new(rows: &Rows) -> Result<Self> {
        let mut columns = rows.columns.clone();
        columns.rotate_left(1);
        let Rows { columns, frequency } = Rows::collapsed(columns, Some(rows.frequency.clone()));
        let Some((values, inputs)) = columns.split_last().filter(|_| !frequency.is_empty()) else {
            return Err(Error::input("a Gaussian process needs at least one row of data"));
        };
        let is_new = |&row: &usize| row == 0 || inputs.iter().any(|input| input[row] != input[row - 1]);
        let starts: Vec<usize> = (0..values.len()).filter(is_new).chain([values.len()]).collect();
        let count = starts.len() - 1;
        if count > MOST_SITES {
            return Err(Error::input(format!(
                "the data have {count} distinct inputs, and a Gaussian process takes at most {MOST_SITES}"
            ))
            .with_help(
                "round the inputs, since rows with equal inputs count once; or fit a sample of the rows",
            ));
        }

        let moments = |column: &Vec<f64>| {
            let (mean, scatter) = mean_and_scatter(column, &frequency, 0..column.len());
            (mean, scatter / rows.observations())
        };
        let mut sites = Self {
            inputs: Packed::new(0, inputs.len()),
            counts: Vec::new(),
            means: Vec::new(),
            border: Packed::new(inputs.len() + 2, count.next_multiple_of(LANES)),
            scatter: 0.0,
            moments: [values].into_iter().chain(inputs).map(moments).collect(),
        };
        for (site, range) in starts.windows(2).map(|pair| pair[0]..pair[1]).enumerate() {
            let place: Vec<f64> = inputs.iter().map(|input| input[range.start]).collect();
            let (mean, scatter) = mean_and_scatter(values, &frequency, range.clone());
            sites.inputs.push(&place);
            sites.counts.push(frequency[range].iter().sum());
            sites.means.push(mean);
            sites.scatter += scatter;
            for (row, entry) in [1.0].into_iter().chain(place).chain([mean]).enumerate() {
                let Lanes(column) = &mut sites.border.pack_mut(row / LANES)[site];
                column[row % LANES] = entry;
            }
        }
        Ok(sites)
    }

    /// The observations beyond the first at each site.
    pub fn repeats(&self) -> f64 {
        self.counts.iter().map(|count| count - 1.0).sum()
    }
}
