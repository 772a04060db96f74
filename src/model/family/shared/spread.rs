//! The location and scales of a column, from which the normal families take their default priors.

use crate::data::Rows;
use crate::model::prior::PriorTable;
use crate::{Error, Result};

/// The share of the data whose width is the fine scale.
const FINE_SHARE: f64 = 0.05;
/// That width is measured over a 50th of the rows, so that a small cluster can set it.
const WINDOWS: f64 = 50.0;
/// Narrower windows than ten rows are mostly noise, but small data have only a quarter of theirs to give.
const SMALL_WINDOW: [f64; 2] = [2.0, 10.0];
/// One value earns a note if so many rows have it, and such a share of them.
const MANY_TIES: (f64, f64) = (30.0, 0.1);
/// A start's sd in fine scales. One normal's sd is eight of them, and starts do better a little narrow.
const STARTING_SD: f64 = 5.0;

pub(crate) struct Spread {
    pub midpoint: f64,
    pub range: f64,
    /// The width of 5% of the data where they are densest. It follows the tightest cluster, however
    /// far apart the clusters are.
    pub fine: f64,
}

/// The shortest span of values that holds `window` observations. Tied ones count for at most half of
/// it, so that it is never empty.
fn narrowest(distinct: &[(f64, f64)], window: f64) -> Option<f64> {
    let (mut first, mut inside, mut narrowest) = (0, 0.0, None::<f64>);
    for &(value, times) in distinct {
        inside += times.min(window / 2.0);
        while inside >= window {
            narrowest = Some(narrowest.unwrap_or(f64::MAX).min(value - distinct[first].0));
            inside -= distinct[first].1.min(window / 2.0);
            first += 1;
        }
    }
    narrowest
}

impl Spread {
    /// Refuses a constant column unless the priors at `paths` are all given.
    pub fn of(
        rows: &Rows,
        column: usize,
        name: &str,
        table: &mut PriorTable,
        paths: [&str; 2],
    ) -> Result<Self> {
        let values = &rows.columns[column];
        let (low, high) =
            values.iter().fold((f64::MAX, f64::MIN), |(low, high), &value| (low.min(value), high.max(value)));
        if low == high && !paths.iter().all(|path| table.is_given(path)) {
            return Err(Error::input(format!(
                "every value of `{name}` is {low}, so it gives the default priors no scale"
            ))
            .with_help(format!(
                "leave that column out, or set `{}` and `{}` under [model.prior]",
                paths[0], paths[1]
            )));
        }
        let mut sorted: Vec<(f64, f64)> =
            values.iter().copied().zip(rows.frequency.iter().copied()).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let ties = sorted
            .chunk_by(|a, b| a.0 == b.0)
            .map(|ties| (ties[0].0, ties.iter().map(|tie| tie.1).sum::<f64>()));
        let (n, distinct) = (rows.observations(), ties.collect::<Vec<_>>());
        if let Some((value, times)) = distinct
            .iter()
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .filter(|(_, times)| *times >= MANY_TIES.0.max(MANY_TIES.1 * n))
        {
            let share = 100.0 * times / n;
            table.note(format!("take care: {share:.0}% of `{name}` equal {value}, so a narrow component may sit on that one value"));
        }
        let window = (n / WINDOWS).max((n / 4.0).clamp(SMALL_WINDOW[0], SMALL_WINDOW[1]));
        let fine = narrowest(&distinct, window).unwrap_or(if low < high { high - low } else { 1.0 });
        Ok(Self {
            midpoint: low / 2.0 + high / 2.0,
            range: high - low,
            fine: fine * (FINE_SHARE * n / window).max(1.0),
        })
    }

    /// The sd that a component starts with.
    pub fn starting_sd(&self) -> f64 {
        STARTING_SD * self.fine
    }
}
