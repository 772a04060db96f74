//! A few rows that have nearly the likelihood of many, under any mixture that is smooth where the data are.
//!
//! Rows that differ only in their last column are put in bins along it, and each bin becomes two rows with its mean,
//! variance and nearly its skewness: Gaussian quadrature, with whole frequencies. Moves on these rows are cheap, and a
//! Metropolis-Hastings test on the real ones keeps them exact.

use super::model::Mixture;
use super::tuning::{
    CLUMP, COARSE_BINS, COARSE_STEP, EDGE, HEAP, LEAST_COARSENING, MOST_BINS_FOR_A_COUNT, MOST_COARSE_ROWS,
    TAIL,
};
use crate::data::Rows;
use crate::model::lattice::Zone;

/// Neighbouring values and their frequencies.
#[derive(Clone, Copy)]
struct Bin<'a> {
    values: &'a [f64],
    frequency: &'a [f64],
}

impl Bin<'_> {
    fn split_at(self, at: usize) -> [Self; 2] {
        let (values, frequency) = (self.values.split_at(at), self.frequency.split_at(at));
        [Self { values: values.0, frequency: frequency.0 }, Self { values: values.1, frequency: frequency.1 }]
    }

    /// Whether it is spread evenly enough that no component could fit a part of it: it has no long tail, wide gap,
    /// tight clump or heap.
    fn is_even(self, total: f64) -> bool {
        let (values, rows) = (self.values, self.values.len());
        let (range, (clump, narrowing)) = (values[rows - 1] - values[0], CLUMP);
        let spans = |steps: usize| values.windows(steps + 1).map(move |run| run[steps] - run[0]);
        range <= TAIL * (values[3 * rows / 4] - values[rows / 4])
            && (rows < clump || spans(1).all(|gap| gap < 0.5 * range))
            && spans(clump).all(|span| span * rows as f64 > narrowing * clump as f64 * range)
            && self.frequency.iter().all(|&times| times < HEAP * (1.0 + total / rows as f64))
    }

    /// Whether `all` has nearly as many observations in the same width on each side. A bin at a cluster's edge, or
    /// one that is a whole cluster, is as wide as the component that fits it.
    fn is_interior(self, total: f64, all: Self) -> bool {
        let (low, high) = (self.values[0], self.values[self.values.len() - 1]);
        let count = |from: f64, to: f64| {
            let [first, end] = [from, to].map(|end| all.values.partition_point(|value| *value < end));
            all.frequency[first..end].iter().sum::<f64>()
        };
        EDGE * count(low - (high - low), low).min(count(high.next_up(), high.next_up() + (high - low)))
            >= total
    }

    /// Two values, with their frequencies.
    fn nodes(self, total: f64) -> [(f64, f64); 2] {
        let (low, high) = (self.values[0], self.values[self.values.len() - 1]);
        let moment = |centre: f64, power: i32| {
            let terms = self.values.iter().zip(self.frequency);
            terms
                .map(|(value, times)| times * ((value - low) / (high - low) - centre).powi(power))
                .sum::<f64>()
                / total
        };
        let mean = moment(0.0, 1);
        let sd = moment(mean, 2).sqrt();
        let skewness = moment(mean, 3) / sd.powi(3);
        let upper = (0.5 * total * (1.0 - skewness / (skewness * skewness + 4.0).sqrt()))
            .round()
            .clamp(1.0, total - 1.0);
        let odds = (upper / (total - upper)).sqrt();
        let value = |offset: f64| low + (high - low) * (mean + offset).clamp(0.0, 1.0);
        [(value(-sd * odds), total - upper), (value(sd / odds), upper)]
    }
}

/// Where a bin or a lone row lies, and its observations.
#[derive(Clone, Copy)]
struct Span {
    low: f64,
    high: f64,
    observations: f64,
    is_binned: bool,
}

/// For each bin, the step that keeps components near it from fitting its two points, and where that ends. It stops
/// short of any much denser run, which a narrow component may truly fit. Steps are powers of √2, so that neighbours share them.
fn floors(mut spans: Vec<Span>) -> Vec<(Zone, f64)> {
    spans.sort_by(|a, b| a.low.total_cmp(&b.low));
    // From each span on, the fewest that could be a clump.
    let run = |first: usize| {
        let mut observations = 0.0;
        let last = spans[first..].iter().find(|span| {
            observations += span.observations;
            observations >= CLUMP.0 as f64
        })?;
        Some(Span { high: last.high, observations, ..spans[first] })
    };
    let runs: Vec<Span> = (0..spans.len()).filter_map(run).collect();
    let floor = |&Span { low, high, observations, .. }: &Span| {
        let (width, mut ends) = (high - low, [low - 0.5 * (high - low), high + 0.5 * (high - low)]);
        let is_dense = |other: &&Span| {
            (other.high <= low || other.low >= high)
                && other.observations * width > HEAP * observations * (other.high - other.low)
        };
        for dense in runs.iter().filter(is_dense) {
            if dense.low < low { ends[0] = ends[0].max(dense.high) } else { ends[1] = ends[1].min(dense.low) }
        }
        let step = libm::exp2(0.5 * (2.0 * libm::log2(COARSE_STEP * width)).round());
        (Zone { from: ends[0], step }, ends[1])
    };
    spans.iter().filter(|span| span.is_binned).map(floor).collect()
}

/// The coarse rows and the model for them, unless they would be too many to pay or `rows` are not collapsed.
pub(super) fn coarsened(mixture: &Mixture, rows: &Rows) -> Option<(Mixture, Rows)> {
    let (last, others) = rows.columns.split_last()?;
    let (most_rows, mut spans) = (MOST_COARSE_ROWS.min(rows.len() / LEAST_COARSENING), Vec::new());
    let (mut coarse, mut start) =
        (Rows { columns: vec![Vec::new(); rows.columns.len()], frequency: Vec::new() }, 0);
    while start < rows.len() {
        let differs = |&row: &usize| others.iter().any(|column| column[row] != column[start]);
        let end = (start..rows.len()).find(differs).unwrap_or(rows.len());
        let all = Bin { values: &last[start..end], frequency: &rows.frequency[start..end] };
        all.values.is_sorted_by(|a, b| a < b).then_some(())?;
        let mut bins = vec![all];
        let observations: f64 = all.frequency.iter().sum();
        let most_bins = if others.is_empty() { f64::INFINITY } else { MOST_BINS_FOR_A_COUNT };
        let most_in_bin = observations / (COARSE_BINS * observations.sqrt().sqrt()).min(most_bins);
        while let Some(bin @ Bin { values, frequency }) = bins.pop() {
            let mut keep = |(value, times): (f64, f64)| {
                let row = others.iter().map(|column| column[start]).chain([value]);
                coarse.columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
                coarse.frequency.push(times);
            };
            let total: f64 = frequency.iter().sum();
            if values.len() <= 2 {
                for (&value, &observations) in values.iter().zip(frequency) {
                    keep((value, observations));
                    let at = start + last[start..end].partition_point(|other| *other < value);
                    let [low, high] =
                        [at.max(start + 1) - 1, (at + 1).min(end - 1)].map(|next| value.midpoint(last[next]));
                    spans.push(Span { low, high, observations, is_binned: false });
                }
            } else if total <= most_in_bin
                && bin.is_even(total)
                && (!others.is_empty() || bin.is_interior(total, all))
            {
                bin.nodes(total).into_iter().for_each(&mut keep);
                spans.push(Span {
                    low: values[0],
                    high: values[values.len() - 1],
                    observations: total,
                    is_binned: true,
                });
            } else {
                let middle = values[0].midpoint(values[values.len() - 1]);
                bins.extend(
                    bin.split_at(values.partition_point(|value| *value < middle).clamp(1, values.len() - 1)),
                );
            }
            if coarse.len() > most_rows {
                return None;
            }
        }
        start = end;
    }
    let family = mixture
        .family
        .location_scale()
        .map_or(Some(mixture.family.clone()), |own| own.with_floors(&floors(spans)))?;
    Some((Mixture { family, ..mixture.clone() }, Rows::collapsed(coarse.columns, Some(coarse.frequency))))
}

#[cfg(test)]
mod tests {
    use crate::data::Rows;
    use crate::math::random;
    use crate::model::Spec;

    /// Twenty rows that are evenly spread could pass for one bin.
    #[test]
    fn a_small_cluster_apart_keeps_its_own_width() {
        let rng = &mut random::stream([0; 32], 1);
        let value = |row| if row < 20 { 600.0 + 0.1 * f64::from(row) } else { 100.0 * random::normal(rng) };
        let rows = Rows::collapsed(vec![(0..2000).map(value).collect()], None);
        let model =
            Spec { family: "normal".into(), ..Spec::default() }.build(&rows, &[String::new()]).unwrap();
        let exact = model.posterior().conditionals().unwrap();
        let point = [4.6, 0.0, 4.6, 600.95, -0.7];
        let error = exact.coarse().unwrap().log_density_at(&point) - exact.log_density_at(&point);
        assert!(error.abs() < 0.2, "{error}");
    }

    /// 50,000 standard normals, and 40 more within a millionth of 0.3.
    #[test]
    fn coarse_rows_keep_the_likelihood_of_wide_components_and_of_a_clump() {
        let rng = &mut random::stream([0; 32], 0);
        let value = |row| if row < 40 { 0.3 + 1e-6 * random::uniform(rng) } else { random::normal(rng) };
        let rows = Rows::collapsed(vec![(0..50_040).map(value).collect()], None);
        let model =
            Spec { family: "normal".into(), ..Spec::default() }.build(&rows, &[String::new()]).unwrap();
        let exact = model.posterior().conditionals().unwrap();
        let coarse = exact.coarse().unwrap();
        assert!(coarse.cost() < exact.cost() / 50.0);
        // The log ratio of the weights, and each component's mean and log sd.
        for point in
            [[0.0, -0.3, -0.1, 0.3, 0.0], [-5.0, -1.0, -1.0, 0.0, 0.0], [7.0, 0.0, 0.0, 0.300_000_5, -14.0]]
        {
            let error = coarse.log_density_at(&point) - exact.log_density_at(&point);
            assert!(error.abs() < 0.5, "{point:?}: {error}");
        }
        // No narrow component gains by sitting on a point that stands for a bin.
        let spike = |mean: f64| coarse.log_density_at(&[-4.0, mean, -7.0, 0.0, 0.0]);
        let best = (0..4000).map(|at| spike(-1.0 + f64::from(at) / 4000.0)).fold(f64::MIN, f64::max);
        assert!(best < coarse.log_density_at(&[-4.0, -0.5, 0.0, 0.0, 0.0]));
    }
}
