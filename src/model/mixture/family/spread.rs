//! The location and scales of a column, from which the normal families take their default priors.

use crate::data::Rows;
use crate::model::settings::Settings;
use crate::{Error, Result};

const SAMPLE: f64 = 4000.0;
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
        let (step, mut passed, mut sample) = (rows.observations() / SAMPLE, 0.5f64, vec![low, high]);
        for (&value, frequency) in values.iter().zip(&rows.frequency) {
            passed += frequency / step;
            sample.extend(std::iter::repeat_n(value, passed as usize));
            passed = passed.fract();
        }
        sample.sort_by(f64::total_cmp);
        let edge = |window: usize| sample[window * (sample.len() - 1) / WINDOWS];
        let mut widths: Vec<f64> =
            (0..WINDOWS).map(|window| edge(window + 1) - edge(window)).filter(|&width| width > 0.0).collect();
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
