//! Whole runs through the library: each config in `configs/`, or in the folder that `CONFIGS` names, and
//! a model written in Rust.

use std::path::PathBuf;

use criterion::{Criterion, SamplingMode};
use gibbous::math::random;
use gibbous::{Bounds, Config, Experiment, LogDensity, Method, Options, Plan};

/// Measurements with an unknown centre and scale, and Laplace errors.
struct Laplace(Vec<f64>);

impl LogDensity for Laplace {
    fn parameters(&self) -> Vec<(String, Bounds)> {
        vec![("centre".into(), Bounds::NONE), ("scale".into(), Bounds::POSITIVE)]
    }

    fn log_density(&self, values: &[f64]) -> f64 {
        let distance: f64 = self.0.iter().map(|x| (x - values[0]).abs()).sum();
        -distance / values[1] - self.0.len() as f64 * values[1].ln() - values[1]
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let mut group = criterion.benchmark_group("library");
    group.sampling_mode(SamplingMode::Flat);
    let folder = std::env::var_os("CONFIGS").map_or(PathBuf::from("configs"), PathBuf::from);
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    for path in paths.iter().filter(|path| path.extension().is_some_and(|end| end == "toml")) {
        group.bench_function(path.file_stem().unwrap().to_string_lossy(), |bench| {
            bench.iter(|| {
                let out = tempfile::tempdir().unwrap();
                let mut options = Options::default();
                options.out = Some(out.path().join("run"));
                let experiment = Experiment::plan(&Config::read(path).unwrap(), options).unwrap();
                experiment.run(&experiment.driver(0).unwrap()).unwrap().status()
            });
        });
    }
    let rng = &mut random::stream([0; 32], 0);
    for rows in [100, 10_000, 100_000] {
        let model = Laplace((0..rows).map(|_| random::normal(rng)).collect());
        group.bench_function(format!("own model/{rows}"), |bench| {
            bench.iter(|| gibbous::sample(&model, Method::Auto, &Plan::new(1)).unwrap());
        });
    }
    group.finish();
    criterion.final_summary();
}
