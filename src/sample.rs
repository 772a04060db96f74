//! Samples a model written in Rust, with the same driver, diagnostics and Parquet as a config gets.

use std::path::Path;

use tempfile::TempDir;

use crate::diagnostics::Summary;
use crate::engine::{Driver, Outcome, Plan, Sink};
use crate::model::{Custom, LogDensity};
use crate::sampler::{LOG_POSTERIOR, Moves, check_proper, standard_kernel};
use crate::store::{FitDraws, FitId, FitSink, Journal, Staging, folder_of, write_draws};
use crate::{Error, Result};

/// Bytes for draws, beyond which they spill to a temporary folder; and as many for diagnostics.
const MEMORY: usize = 512 << 20;
const FIT: FitId = FitId(0);

/// The draws of a model written in Rust, and what they came to.
pub struct Samples {
    /// Summaries, the verdict and acceptance rates.
    pub outcome: Outcome,
    /// The parameters, then the log posterior.
    names: Vec<String>,
    chains: usize,
    journal: Journal,
    _scratch: TempDir,
}

/// Runs the plan's chains on every core. `moves` is usually [`Method::Auto`](crate::sampler::Method).
///
/// ```
/// use gibbous::{Bounds, LogDensity, Method, Plan};
///
/// /// Measurements with an unknown centre and scale, and heavy-tailed errors.
/// struct Robust(Vec<f64>);
///
/// impl LogDensity for Robust {
///     fn parameters(&self) -> Vec<(String, Bounds)> {
///         vec![("centre".into(), Bounds::NONE), ("scale".into(), Bounds::POSITIVE)]
///     }
///
///     fn log_density(&self, values: &[f64]) -> f64 {
///         let (centre, scale) = (values[0], values[1]);
///         let row = |x: &f64| -scale.ln() - 2.5 * (((x - centre) / scale).powi(2) / 4.0).ln_1p();
///         self.0.iter().map(row).sum::<f64>() - scale
///     }
/// }
///
/// let model = Robust(vec![9.8, 10.1, 10.0, 9.9, 10.2, 10.0, 15.0]);
/// let samples = gibbous::sample(&model, Method::Auto, &Plan::new(1))?;
/// assert!(samples.outcome.converged);
/// let centre = samples.summary("centre")?.mean.unwrap();
/// assert!((centre - 10.0).abs() < 0.2);
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("draws.parquet");
/// samples.write_parquet(&path)?;
/// # Ok::<(), gibbous::Error>(())
/// ```
pub fn sample(model: &dyn LogDensity, moves: impl Into<Moves>, plan: &Plan) -> Result<Samples> {
    let target = Custom::new(model)?;
    let kernel = standard_kernel(&target, None, &moves.into())?;
    check_proper(&target)?;
    let scratch = tempfile::tempdir()
        .map_err(|cause| Error::system("create a folder in", &std::env::temp_dir(), cause))?;
    let journal = Journal::new(scratch.path().to_owned(), MEMORY);
    let outcome = Driver::new(0, MEMORY)?.run(&*kernel, plan, &FitSink { journal: &journal, fit: FIT })?;
    let names = kernel
        .parameters()
        .iter()
        .map(|parameter| parameter.name.clone())
        .chain([LOG_POSTERIOR.into()])
        .collect();
    Ok(Samples { outcome, names, chains: plan.chains, journal, _scratch: scratch })
}

fn unknown(name: &str) -> Error {
    Error::input(format!("there is no parameter called `{name}`"))
}

impl Samples {
    fn column(&self, name: &str) -> Result<usize> {
        self.names.iter().position(|known| known == name).ok_or_else(|| unknown(name))
    }

    /// One parameter's estimates and diagnostics.
    pub fn summary(&self, name: &str) -> Result<&Summary> {
        self.outcome.summaries.get(self.column(name)?).ok_or_else(|| unknown(name))
    }

    /// The draws of one parameter or of `lp__`, chain after chain.
    pub fn draws(&self, name: &str) -> Result<Vec<f64>> {
        let (column, length, sink) =
            (self.column(name)?, self.outcome.draws as usize, FitSink { journal: &self.journal, fit: FIT });
        let mut draws = vec![0.0; self.chains * length];
        draws.chunks_mut(length).enumerate().try_for_each(|(chain, out)| sink.read(chain, column, out))?;
        Ok(draws)
    }

    /// Writes the draws in the layout of a run folder's `draws.parquet`. The file appears whole or not at all.
    pub fn write_parquet(&self, path: &Path) -> Result<()> {
        let names: Vec<&str> = self.names.iter().map(String::as_str).collect();
        let fit =
            FitDraws { id: FIT, labels: &[], chains: self.chains, draws: self.outcome.draws, absent: 0..0 };
        let mut staging = Staging::new(folder_of(path).to_owned());
        staging.add(path.to_owned(), |out| write_draws(out, &self.journal, &[], &names, &[fit]))?;
        staging.commit(|| Ok(()))
    }
}
