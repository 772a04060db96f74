//! One Gaussian process likelihood: a covariance matrix and its Cholesky factor.

use std::hint::black_box;

use criterion::Criterion;
use gibbous::data::Rows;
use gibbous::math::random;
use gibbous::model::{Kind, Spec};

fn main() {
    let (mut criterion, mut rng) = (Criterion::default().configure_from_args(), random::stream([0; 32], 0));
    for rows in [200, 2000] {
        let names = ["y", "x1", "x2"].map(String::from);
        let columns = names.iter().map(|_| (0..rows).map(|_| random::normal(&mut rng)).collect()).collect();
        let spec = Spec { kind: Kind::Gp, ..Spec::default() };
        let model = spec.build(&Rows::collapsed(columns, None), &names).unwrap();
        let process = model.posterior().regression().unwrap();
        criterion.bench_function(&format!("gp/{rows}"), |bench| {
            bench.iter(|| process.log_likelihood(black_box(&[1.4, 0.1, 0.8, 0.5, 0.4, 0.04])));
        });
    }
    criterion.final_summary();
}
