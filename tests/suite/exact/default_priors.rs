//! The default priors of the normal families, as `docs/models.md` states them: calibration under them, and
//! their sweeps on rounded values against their densities.

use gibbous::data::Rows;
use gibbous::math::linear::Matrix;
use gibbous::math::random::{Rng, categorical, normal, uniform};
use gibbous::sampler::Method;

use super::calibration::{ALARM, Case};
use super::families::rows_of;
use super::geweke::{dirichlet, gamma};
use super::harness::*;

/// The defaults for `d` columns with mean 0 and covariance I, as a table of a config. Values are exact.
fn defaults(d: usize) -> String {
    let corners =
        (0..1 << d).map(|corner: u32| (0..d).map(move |at| f64::from(corner >> at & 1) * 2.0 - 1.0));
    // A nudge leaves the step, and the variance that it adds, negligible.
    let rows: Vec<Vec<f64>> =
        corners.flat_map(|row| [0.0, 1e-7].map(|nudge| row.clone().map(|x| x + nudge).collect())).collect();
    let rows = Rows::collapsed((0..d).map(|at| rows.iter().map(|row| row[at]).collect()).collect(), None);
    let rows = Rows { frequency: vec![5.0; rows.len()], ..rows };
    let family = if d == 1 { "normal" } else { "multivariate-normal" };
    let mut prior = model(&spec(&format!("family = '{family}'")), &rows).resolved().prior.clone();
    prior.remove("resolution");
    format!("family = '{family}'\nprior = {}", toml::Value::Table(prior))
}

fn pick(choices: &[f64], rng: &mut Rng) -> f64 {
    choices[categorical(&vec![1.0; choices.len()], rng)]
}

/// Two sds, or two spreads.
fn sds(hyper_mean: f64, rng: &mut Rng) -> [f64; 2] {
    let is_shared = uniform(rng) < 0.95;
    let (shape, shared) = (if is_shared { pick(&[1.5, 6.0, 24.0], rng) } else { 1.5 }, gamma(0.5, 0.5, rng));
    [(); 2].map(|()| {
        let scale = if is_shared { shared } else { gamma(0.5, 0.5, rng) };
        gamma(shape, shape * scale * hyper_mean, rng).powf(-0.5)
    })
}

fn mean(d: usize, rng: &mut Rng) -> Vec<f64> {
    let scale = (4.0 / 3.0 / gamma(1.5, 1.5, rng)).sqrt() * 7f64.powf(1.0 / d as f64);
    (0..d).map(|_| scale * normal(rng)).collect()
}

fn normal_vector(covariance: &Matrix, rng: &mut Rng) -> Vec<f64> {
    covariance.cholesky().unwrap().apply(&[normal(rng), normal(rng)])
}

fn inverse(matrix: &Matrix) -> Matrix {
    matrix.cholesky().unwrap().inverse_lower().transposed().gram()
}

/// A Wishart draw with this mean, as a sum of outer products.
fn wishart(df: f64, mean: &Matrix, rng: &mut Rng) -> Matrix {
    let vectors: Vec<_> = (0..df as usize).map(|_| normal_vector(mean, rng)).collect();
    Matrix::from_fn(2, |i, j| vectors.iter().map(|vector| vector[i] * vector[j]).sum::<f64>() / df)
}

const NORMALS: Case = Case {
    components: 2,
    widths: &[1, 1, 1],
    simulate: |rng| {
        let (means, sds, weights) =
            ([mean(1, rng), mean(1, rng)].concat(), sds(4.0, rng), dirichlet(&[1.0; 2], rng));
        let rows = rows_of(30, || {
            let j = categorical(&weights, rng);
            vec![means[j] + sds[j] * normal(rng)]
        });
        ([&means[..], &sds, &weights].concat(), rows)
    },
};

const PAIRS: Case = Case {
    components: 2,
    widths: &[2, 4, 1, 1],
    simulate: |rng| {
        let (means, spreads, weights) =
            ([mean(2, rng), mean(2, rng)], sds(1.0, rng), dirichlet(&[1.0; 2], rng));
        let (is_shared, identity) = (uniform(rng) < 0.95, Matrix::diagonal(&[1.0; 2]));
        let (df, shared) =
            (if is_shared { pick(&[4.0, 8.0, 16.0, 32.0], rng) } else { 4.0 }, wishart(2.0, &identity, rng));
        let covariances = spreads.map(|spread| {
            let shape = if is_shared { shared.clone() } else { wishart(2.0, &identity, rng) };
            inverse(&wishart(df, &inverse(&shape.scaled(spread * spread)), rng))
        });
        let rows = rows_of(30, || {
            let j = categorical(&weights, rng);
            normal_vector(&covariances[j], rng)
                .iter()
                .zip(&means[j])
                .map(|(noise, mean)| mean + noise)
                .collect()
        });
        let entries = covariances.iter().flat_map(|matrix| [matrix.row(0), matrix.row(1)].concat()).collect();
        ([means.concat(), entries, spreads.into(), weights].concat(), rows)
    },
};

#[test]
fn normal_mixtures_are_calibrated() {
    let table = defaults(1);
    let result = NORMALS.calibrate(&table, &table, 320);
    assert!(result.p_value > ALARM, "{result:?}");
}

#[test]
fn multivariate_mixtures_are_calibrated() {
    let table = defaults(2);
    let result = PAIRS.calibrate(&table, &table, 160);
    assert!(result.p_value > ALARM, "{result:?}");
}

#[test]
fn they_are_not_under_a_firmer_prior_on_the_scale() {
    let table = defaults(1).replace("hyper_shape = 0.5", "hyper_shape = 50");
    assert!(NORMALS.calibrate(&table, &table, 160).p_value < ALARM);
}

/// Nearly every row has one value of the first column, so its sd is below the step. Slice steps use the density
/// alone, and sweeps never do.
#[test]
fn sweeps_on_rounded_values_agree_with_the_density() {
    let first = vec![3.0, 3.0, 3.0, 3.0, 4.0];
    for (family, columns) in
        [("normal", vec![first.clone()]), ("multivariate-normal", vec![first, vec![0.0, 1.0, 2.0, 3.0, 1.0]])]
    {
        let rows = Rows::collapsed(columns, Some(vec![3.0, 8.0, 7.0, 2.0, 1.0]));
        // The step changes where the mean often is.
        let zones = "prior.resolution.zones = { columns = [1, 1], from = [0, 3.08], steps = [1, 0.9] }";
        let rounded = model(&spec(&format!("family = '{family}'\ncomponents = 1\n{zones}")), &rows);
        let mut exact = rounded.resolved().clone();
        exact.prior.remove("resolution");
        let [swept, sliced, exact] =
            [(&rounded, Method::Gibbs), (&rounded, Method::Slice), (&model(&exact, &rows), Method::Gibbs)]
                .map(|(model, method)| fit(model, method, &fixed_chains(1, 30_000)));
        let worst = |other: &Fit| {
            let names = swept.names.iter().filter(|name| !name.starts_with("weight"));
            names.map(|name| z_score(&swept.column(name), &other.column(name)).abs()).fold(0.0, f64::max)
        };
        assert!(
            worst(&sliced) < TOLERANCE && worst(&exact) > TOLERANCE,
            "{family}: {}, {}",
            worst(&sliced),
            worst(&exact)
        );
    }
}
