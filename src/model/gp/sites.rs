//! The data as distinct inputs, each with the mean of the values seen there.

use std::ops::Range;

use crate::data::Rows;
use crate::math::packed::{LANES, Lanes, Packed};
use crate::math::spacing::evenly_spaced;
use crate::{Error, Result};

/// The most distinct inputs. Time grows with their cube, and memory with their square.
pub const MOST_SITES: usize = 5000;
/// The places that a sample of the sites is taken around. More would each hold too few cycles of a fast wave.
const NEIGHBOURHOODS: usize = 3;

/// The f values at one input are worth their mean, with 1 / f of the noise variance, and their scatter.
#[derive(Clone)]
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
    /// Each site's part of that.
    scatters: Vec<f64>,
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

/// A column's variance, or for a constant column something else in the same units.
pub(super) fn spread(&(mean, variance): &(f64, f64)) -> f64 {
    [variance, mean * mean].into_iter().find(|&spread| spread != 0.0).unwrap_or(1.0)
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
        let mut sites = Self::with_room(count, [values].into_iter().chain(inputs).map(moments).collect());
        for range in starts.windows(2).map(|pair| pair[0]..pair[1]) {
            let place: Vec<f64> = inputs.iter().map(|input| input[range.start]).collect();
            let (mean, scatter) = mean_and_scatter(values, &frequency, range.clone());
            sites.push(place, frequency[range].iter().sum(), mean, scatter);
        }
        Ok(sites)
    }

    fn with_room(count: usize, moments: Vec<(f64, f64)>) -> Self {
        Self {
            inputs: Packed::new(0, moments.len() - 1),
            counts: Vec::new(),
            means: Vec::new(),
            border: Packed::new(moments.len() + 1, count.next_multiple_of(LANES)),
            scatter: 0.0,
            scatters: Vec::new(),
            moments,
        }
    }

    fn push(&mut self, place: Vec<f64>, count: f64, mean: f64, scatter: f64) {
        let site = self.counts.len();
        self.inputs.push(&place);
        self.counts.push(count);
        self.means.push(mean);
        self.scatters.push(scatter);
        self.scatter += scatter;
        for (row, entry) in [1.0].into_iter().chain(place).chain([mean]).enumerate() {
            let Lanes(column) = &mut self.border.pack_mut(row / LANES)[site];
            column[row % LANES] = entry;
        }
    }

    /// One input's value at each site.
    pub fn input(&self, input: usize) -> Vec<f64> {
        (0..self.counts.len()).map(|site| self.inputs.get(site, input)).collect()
    }

    /// The distance from one input's least value to its greatest.
    pub fn range(&self, input: usize) -> f64 {
        let values = self.input(input).into_iter();
        values.clone().fold(f64::NEG_INFINITY, f64::max) - values.fold(f64::INFINITY, f64::min)
    }

    /// The squared distance between two sites, with each input in units of its sd.
    pub fn distance(&self, a: usize, b: usize) -> f64 {
        let gaps = self.inputs.row(a).zip(self.inputs.row(b)).zip(&self.moments[1..]);
        gaps.map(|((a, b), moments)| (a - b) * (a - b) / spread(moments)).sum()
    }

    /// At most so many sites, around a few places. Unlike a thinner sample, they are as close together as all are.
    pub fn neighbourhoods(&self, most: usize) -> Self {
        let count = self.counts.len();
        let centres = evenly_spaced(count, NEIGHBOURHOODS);
        let remoteness = |site: usize| {
            (centres.clone().map(|centre| self.distance(site, centre)).fold(f64::INFINITY, f64::min), site)
        };
        let mut nearest: Vec<_> = (0..count).map(remoteness).collect();
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.sample(nearest.into_iter().take(most).map(|(_, site)| site).collect())
    }

    /// The sites in compact blocks of at most so many, made by halving along the input that spreads most.
    pub fn blocks(&self, most: usize) -> Vec<Self> {
        let count = self.counts.len();
        if count <= most {
            return vec![self.clone()];
        }
        let extent = |&input: &usize| self.range(input) / spread(&self.moments[1 + input]).sqrt();
        let widest = (0..self.inputs.width()).max_by(|a, b| extent(a).total_cmp(&extent(b))).unwrap_or(0);
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by(|&a, &b| self.inputs.get(a, widest).total_cmp(&self.inputs.get(b, widest)));
        order.chunks(count.div_ceil(2)).flat_map(|half| self.sample(half.to_vec()).blocks(most)).collect()
    }

    /// Some of the sites, which keep the moments of all.
    fn sample(&self, mut chosen: Vec<usize>) -> Self {
        chosen.sort_unstable();
        let mut sample = Self::with_room(chosen.len(), self.moments.clone());
        for site in chosen {
            sample.push(
                self.inputs.row(site).collect(),
                self.counts[site],
                self.means[site],
                self.scatters[site],
            );
        }
        sample
    }
}
