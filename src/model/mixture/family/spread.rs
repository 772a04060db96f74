//! The location and scales of a column, from which the normal families take their default priors.

use crate::data::Rows;
use crate::model::settings::Settings;
use crate::{Error, Result};

const WINDOWS: usize = 20;

pub(super) struct Spread {
    pub midpoint: f64,
    pub range: f64,
    /// The lower quartile of the widths of the twenty windows that each hold 5% of the data. It
    /// follows the clusters' own widths, however far apart they are.
    pub fine: f64,
}

impl Spread {
    /// Refuses a constant column unless the priors at `paths` are all given.
    pub fn of(rows: &Rows, column: usize, name: &str, settings: &Settings, paths: [&str; 2]) -> Result<Self> {
        let values = &rows.columns[column];
        let (low, high) =
            values.iter().fold((f64::MAX, f64::MIN), |(low, high), &value| (low.min(value), high.max(value)));
        if low == high && !paths.iter().all(|path| settings.is_given(path)) {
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
        let (window, mut passed, mut edges) = (rows.observations() / WINDOWS as f64, 0.0, vec![low]);
        for (value, frequency) in sorted {
            passed += frequency;
            edges.resize(edges.len().max(1 + (passed / window) as usize), value);
        }
        edges.push(high);
        let mut widths: Vec<f64> =
            edges.windows(2).map(|pair| pair[1] - pair[0]).filter(|&width| width > 0.0).collect();
        widths.sort_by(f64::total_cmp);
        Ok(Self {
            midpoint: low / 2.0 + high / 2.0,
            range: high - low,
            fine: widths.get(widths.len() / 4).copied().unwrap_or(1.0),
        })
    }

    /// The sd that a component starts with.
    pub fn starting_sd(&self) -> f64 {
        4.0 * self.fine
    }
}
