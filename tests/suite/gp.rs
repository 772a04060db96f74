//! Gaussian process regression, against its formulas written out in full and against quadrature.

use std::f64::consts::TAU;

use crate::common::{Row, Scratch, assert_mentions, finish, number};
use gibbous::analysis::Curve;
use gibbous::data::Rows;
use gibbous::math::level;
use gibbous::math::linear::{Matrix, dot};
use gibbous::math::packed::{Packed, flat};
use gibbous::math::random::{self, Rng};
use gibbous::model::MOST_SITES;
use gibbous::model::{Model, Spec};
use gibbous::sampler::Draws;

const MCYCLE: &str = include_str!("../../configs/data/mcycle.csv");
const CONFIG: &str =
    "data = { path = \"data.csv\", value = \"accel\", inputs = \"times\" }\nmodel.kind = \"gp\"\n";

/// The model of these columns: the value, and then the inputs.
fn model(columns: &[Vec<f64>]) -> Model {
    model_with("", columns)
}

/// The same with more `keys` under `[model]`.
fn model_with(keys: &str, columns: &[Vec<f64>]) -> Model {
    let spec: Spec = toml::from_str(&format!("kind = 'gp'\n{keys}")).unwrap();
    spec.build(&Rows::collapsed(columns.to_vec(), None), &vec![String::new(); columns.len()]).unwrap()
}

/// The process without shortcuts: one row for each observation, and one matrix for every term.
struct Plain<'a> {
    parameters: &'a [f64],
    places: Vec<Vec<f64>>,
    root: Matrix,
    whitened: Vec<f64>,
}

/// The parameters are those of the first term with one `a1`, and perhaps those of a cycle along the last input and
/// of a short term.
fn covariance(parameters: &[f64], a: &[f64], b: &[f64]) -> f64 {
    let inputs = a.len();
    let term = |values: &[f64]| {
        values[inputs] * (-0.5 * (0..inputs).map(|q| values[q] * (a[q] - b[q]).powi(2)).sum::<f64>()).exp()
    };
    let (first, further) = parameters.split_at(inputs + 4);
    let further = further.split_at_checked(inputs + 3).map_or(0.0, |(cycle, short)| {
        let angle = TAU * (a[inputs - 1] - b[inputs - 1]) / cycle[inputs + 1];
        term(cycle) * (-cycle[inputs + 2] * (1.0 - angle.cos())).exp() + term(short)
    });
    term(first) + first[inputs + 1] + first[inputs + 2] * dot(a, b) + further
}

fn forward(root: &Matrix, values: &[f64]) -> Vec<f64> {
    values.iter().enumerate().fold(Vec::new(), |mut solved, (row, value)| {
        solved.push((value - (0..row).map(|k| root[(row, k)] * solved[k]).sum::<f64>()) / root[(row, row)]);
        solved
    })
}

impl<'a> Plain<'a> {
    fn new(columns: &[Vec<f64>], parameters: &'a [f64]) -> Self {
        let places: Vec<Vec<f64>> =
            (0..columns[0].len()).map(|row| columns[1..].iter().map(|input| input[row]).collect()).collect();
        let noise = |i, j| if i == j { parameters[columns.len() + 2] } else { 0.0 };
        let entry = |i: usize, j: usize| covariance(parameters, &places[i], &places[j]) + noise(i, j);
        let root = Matrix::from_fn(places.len(), entry).cholesky().unwrap();
        Self { parameters, whitened: forward(&root, &columns[0]), places, root }
    }

    fn log_likelihood(&self) -> f64 {
        -self.root.log_diagonal()
            - 0.5 * (dot(&self.whitened, &self.whitened) + self.places.len() as f64 * TAU.ln())
    }

    fn mean_and_variance(&self, place: &[f64]) -> [f64; 2] {
        let across: Vec<_> =
            self.places.iter().map(|other| covariance(self.parameters, place, other)).collect();
        let across = forward(&self.root, &across);
        [dot(&across, &self.whitened), covariance(self.parameters, place, place) - dot(&across, &across)]
    }
}

fn normals(count: usize, rng: &mut Rng) -> Vec<f64> {
    (0..count).map(|_| random::normal(rng)).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

/// A folder with the motorcycle data, after `change` to each time and acceleration.
fn motorcycle(change: impl Fn(f64, f64) -> (f64, f64)) -> Scratch {
    let scratch = Scratch::new();
    let rows = MCYCLE.lines().skip(1).map(|line| {
        let (time, accel) = line.split_once(',').unwrap();
        let (time, accel) = change(time.parse().unwrap(), accel.parse().unwrap());
        format!("{time},{accel}\n")
    });
    scratch.write("data.csv", &format!("times,accel\n{}", rows.collect::<String>()));
    scratch.write("run.toml", CONFIG);
    scratch
}

fn fitted_curve(scratch: &Scratch) -> Vec<Row> {
    scratch.run("run run.toml --out run", 0);
    scratch.run("predict run --out curve.csv", 0);
    scratch.csv("curve.csv")
}

#[test]
fn three_points_have_their_known_likelihood() {
    let model = model(&[vec![1.0, -1.0, 0.5], vec![0.0, 1.0, 2.0]]);
    assert_near(
        model.posterior().regression().unwrap().log_likelihood(&[0.5, 2.0, 0.3, 0.1, 0.25]),
        -6.175_827_488_7,
        1e-9,
    );
}

#[test]
fn likelihood_and_curve_match_the_plain_formulas_at_every_shape() {
    let mut rng = random::stream([1; 32], 0);
    for (rows, inputs) in (1..=66).map(|rows| (rows, 1 + rows % 9)).chain([(200, 2), (130, 17)]) {
        let mut columns: Vec<_> = (0..=inputs).map(|_| normals(rows, &mut rng)).collect();
        // Some inputs repeat with new values, and one whole row repeats.
        for (at, column) in columns.iter_mut().enumerate() {
            column.extend(if at == 0 { normals(rows / 5, &mut rng) } else { column[..rows / 5].to_vec() });
            column.push(column[0]);
        }
        let parameters: Vec<_> = normals(inputs + 4, &mut rng).iter().map(|z| (z - 1.0).exp()).collect();
        let (model, plain) = (model(&columns), Plain::new(&columns, &parameters));
        let process = model.posterior().regression().unwrap();
        assert_near(process.log_likelihood(&parameters), plain.log_likelihood(), 1e-7);

        let places: Vec<_> = (0..rows).map(|_| normals(inputs, &mut rng)).collect();
        let draws = Draws { columns: parameters.iter().map(|&value| vec![value]).collect() };
        for (point, place) in Curve::new(process, &draws).at(&places).into_iter().zip(&places) {
            let (point, [mean, variance]) = (point.unwrap(), plain.mean_and_variance(place));
            assert_near(point.mean, mean, 1e-8);
            assert_near(point.band[0], mean - 1.959_964 * variance.sqrt(), 1e-6);
            assert_near(
                point.observation_band[1],
                mean + 1.959_964 * (variance + parameters[inputs + 3]).sqrt(),
                1e-6,
            );
        }
    }
}

#[test]
fn further_terms_match_the_plain_formulas() {
    let mut rng = random::stream([2; 32], 0);
    let keys = "prior.period.along.input = 2\nprior.v_short.lognormal = { meanlog = 0, sdlog = 1 }";
    for rows in [5, 21, 150] {
        let columns: Vec<_> = (0..3).map(|_| normals(rows, &mut rng)).collect();
        let parameters: Vec<_> = normals(14, &mut rng).iter().map(|z| (z - 1.0).exp()).collect();
        let (model, plain) = (model_with(keys, &columns), Plain::new(&columns, &parameters));
        let (process, place) = (model.posterior().regression().unwrap(), normals(2, &mut rng));
        assert_near(process.log_likelihood(&parameters), plain.log_likelihood(), 1e-7);
        let found = process.moments(&parameters, &Packed::from_rows(2, [&place]))[0];
        (0..2).for_each(|at| assert_near(found[at], plain.mean_and_variance(&place)[at], 1e-8));
    }
}

/// From a rank of a few, through those that are given up part of the way, to the whole matrix.
#[test]
fn many_sites_have_the_plain_likelihood_at_every_length() {
    let mut rng = random::stream([3; 32], 0);
    for inputs in [1, 2] {
        let mut columns: Vec<_> = (0..=inputs).map(|_| normals(403, &mut rng)).collect();
        columns[0] = columns[0].iter().zip(&columns[1]).map(|(z, x)| x.sin() + 0.1 * z).collect();
        for (at, column) in columns.iter_mut().enumerate() {
            column.extend(column[..9].to_vec().iter().map(|value| value + if at == 0 { 0.1 } else { 0.0 }));
        }
        let model = model_with("prior.v0.lognormal = { meanlog = 0, sdlog = 1 }", &columns);
        for (w, v0) in
            [(0.0, 1.0), (1e-3, 50.0), (0.03, 1.0), (0.3, 0.0), (0.3, 3.0), (3.0, 1.0), (300.0, 1.0)]
        {
            let parameters = [vec![w; inputs], vec![v0, 2.0, 0.5, 0.01]].concat();
            let found = model.posterior().regression().unwrap().log_likelihood(&parameters);
            // Entries are rounded to 1e-13 of v0, which a curve too stiff for the data magnifies to 1e-6.
            assert_near(found, Plain::new(&columns, &parameters).log_likelihood(), 1e-5);
        }
    }
}

#[test]
fn a_point_has_the_same_density_in_a_batch_as_alone() {
    let mut rng = random::stream([4; 32], 0);
    for (rows, inputs) in (1..=66).map(|rows| (rows, 1 + rows % 9)) {
        let mut columns: Vec<_> = (0..=inputs).map(|_| normals(rows, &mut rng)).collect();
        columns
            .iter_mut()
            .enumerate()
            .for_each(|(at, column)| column.push(if at == 0 { 0.3 } else { column[0] }));
        let (model, mut together) = (model(&columns), Vec::new());
        let target = model.posterior().regression().unwrap();
        let mut points: Vec<_> = (0..11).map(|_| normals(target.dimension(), &mut rng)).collect();
        points[3][0] = 800.0;
        target.log_density(&Packed::from_rows(target.dimension(), &points), &mut together);
        assert_eq!(flat(&together)[3], f64::NEG_INFINITY);
        for at in (0..points.len()).filter(|&at| at != 3) {
            assert_near(flat(&together)[at], target.log_density_at(&points[at]), 1e-8);
        }
    }
}

/// A term that chance could bring would add columns, and take some of the noise.
#[test]
fn a_smooth_curve_in_noise_gets_no_further_term() {
    let mut rng = random::stream([5; 32], 0);
    for (rows, inputs) in (0..60).map(|case| (20 + 2 * case, 1 + case % 3)) {
        let mut columns: Vec<_> = (0..=inputs).map(|_| normals(rows, &mut rng)).collect();
        columns[0] = columns[0].iter().zip(&columns[1]).map(|(z, x)| (2.0 * x).sin() + 0.3 * z).collect();
        assert_eq!(model(&columns).posterior().regression().unwrap().dimension(), inputs + 4, "{rows} rows");
    }
}

#[test]
fn the_posterior_matches_quadrature() {
    let scratch = Scratch::new();
    let columns = [vec![1.0, -1.0, 0.5, 0.9], vec![0.0, 1.0, 2.0, 2.0]];
    scratch.write("data.csv", "accel,times\n1,0\n-1,1\n0.5,2\n0.9,2\n");
    let priors = "model.fixed = { w = 0.5, a0 = 0.3, a1 = 0 }\n\
        model.prior.v0.lognormal = { meanlog = 0, sdlog = 0.6 }\n\
        model.prior.noise_var.lognormal = { meanlog = -1, sdlog = 0.6 }\n";
    scratch.write("run.toml", &format!("{CONFIG}{priors}"));
    scratch.run("run run.toml --out run --draws 10000", 0);

    // The log posterior without Jacobians, whose grid is even in the logs.
    let log_posterior = |v0: f64, noise: f64| {
        let prior =
            |x: f64, meanlog: f64| -0.5 * ((x.ln() - meanlog) / 0.6).powi(2) - (0.6 * x * TAU.sqrt()).ln();
        Plain::new(&columns, &[0.5, v0, 0.3, 0.0, noise]).log_likelihood()
            + prior(v0, 0.0)
            + prior(noise, -1.0)
    };
    let grid = || (-60..60).map(|step| (f64::from(step) / 10.0).exp());
    let mut sums = [0.0; 3];
    for (v0, noise) in grid().flat_map(|v0| grid().map(move |noise| (v0, noise))) {
        let weight = log_posterior(v0, noise).exp() * v0 * noise;
        sums = [sums[0] + weight, sums[1] + weight * v0, sums[2] + weight * noise];
    }
    let summary = scratch.csv("run/summary.csv");
    for (name, sum) in [("v0", sums[1]), ("noise_var", sums[2])] {
        let row = summary.iter().find(|row| row["variable"] == name).unwrap();
        assert_near(number(row, "mean"), sum / sums[0], 4.5 * number(row, "mcse_mean"));
    }
    let draw = &scratch.parquet("run/draws.parquet")[7];
    assert_near(number(draw, "lp__"), log_posterior(number(draw, "v0"), number(draw, "noise_var")), 1e-9);
}

#[test]
fn the_motorcycle_curve_survives_new_units_and_a_far_origin() {
    let plain = fitted_curve(&motorcycle(|time, accel| (time, accel)));
    let inside = |row: &&Row| {
        (number(row, "observation_lower")..number(row, "observation_upper")).contains(&number(row, "accel"))
    };
    assert!((120..133).contains(&plain.iter().filter(inside).count()));
    assert!(plain.iter().any(|row| number(row, "upper") < -100.0));

    for (time_scale, time_origin, scale, origin) in [(1e-9, 0.0, 1e12, 0.0), (1.0, 1.7e9, 1.0, 1e9)] {
        let moved = motorcycle(|time, accel| (time * time_scale + time_origin, accel * scale + origin));
        // Monte Carlo error is near 0.02 sd; a far origin also loosens the prior on the constant.
        for (moved, plain) in fitted_curve(&moved).iter().zip(&plain) {
            for column in ["mean", "lower", "upper"] {
                assert_near(
                    (number(moved, column) - origin) / scale,
                    number(plain, column),
                    0.2 * number(plain, "sd"),
                );
            }
        }
    }
}

#[test]
fn new_inputs_need_no_values() {
    let scratch = motorcycle(|time, accel| (time, accel));
    let fitted = fitted_curve(&scratch);
    scratch.write("new.csv", "id,times\n007,2.4\n008,NA\n009,500\n");
    assert_mentions(&scratch.run("predict run new.csv --out new-curve.csv", 0).err, &["no answer for 1 row"]);
    let new = scratch.csv("new-curve.csv");
    assert_eq!([&new[0]["id"], &new[0]["mean"], &new[1]["mean"]], ["007", &fitted[0]["mean"], "NA"]);
    assert!(number(&new[2], "sd") > 3.0 * number(&new[0], "sd"));
    assert_mentions(&scratch.run("predict run counts.csv --out none.csv", 2).err, &["`times`"]);
}

#[test]
fn every_vector_level_and_thread_count_gives_the_same_draws() {
    let few = motorcycle(|time, accel| ((time / 2.0).round(), accel));
    // Enough sites for a low rank, and for the search to look at blocks of them.
    let (many, noise) = (Scratch::new(), normals(420, &mut random::stream([6; 32], 0)));
    let rows = noise.iter().enumerate().map(|(row, z)| format!("{row},{}\n", (row as f64 / 100.0).sin() + z));
    many.write("data.csv", &format!("times,accel\n{}", rows.collect::<String>()));
    many.write("run.toml", CONFIG);
    // Software fuses each multiply-add at the portable level, which is too slow for those.
    for (scratch, skipped) in [(few, ""), (many, "portable")] {
        let run = "run run.toml --draws 200 --chains 2 --allow-unconverged";
        scratch.run(&format!("{run} --out first --threads 1"), 0);
        for (name, _) in level::available().into_iter().filter(|(name, _)| *name != skipped) {
            finish(scratch.command(&format!("{run} --out {name} --threads 2")).env("GIBBOUS_SIMD", name), 0);
            scratch.assert_same_results("first", name);
        }
    }
}

#[test]
fn values_without_noise_are_interpolated_and_the_jitter_is_reported() {
    let scratch = motorcycle(|time, _| (time, (time / 5.0).sin()));
    let printed = scratch.run("run run.toml --out run --set model.fixed.noise_var=0", 0);
    assert_mentions(&(printed.out + &printed.err), &["jitter", "100%"]);
    assert_mentions(&scratch.json("run/run.json")["warnings"].to_string(), &["jitter"]);
    scratch.run("predict run --out curve.csv", 0);
    scratch
        .csv("curve.csv")
        .iter()
        .for_each(|row| assert_near(number(row, "mean"), number(row, "accel"), 1e-3));
}

#[test]
fn mistakes_are_named() {
    let scratch = motorcycle(|time, accel| (time, accel));
    for (setting, phrase) in [
        ("data.inputs=[]", "at least one input"),
        ("data.exposure=times", "takes no exposure"),
        ("model.fixed.noise_var=0", "equal inputs have different values"),
        ("model.fixed.v0=-1", "0 or more"),
        ("model.fixed.period=0", "above 0"),
        ("model.prior.period.along.input=2", "from 1 to 1"),
        ("model.prior.noise.lognormal.sdlog=1", "noise_var"),
    ] {
        assert_mentions(&scratch.run(&format!("run run.toml --set {setting}"), 2).err, &[phrase]);
    }
    let rows: String = (0..=MOST_SITES).map(|row| format!("{row},1\n")).collect();
    scratch.write("data.csv", &format!("times,accel\n{rows}"));
    assert_mentions(&scratch.run("run run.toml", 2).err, &["5001 distinct inputs", "at most 5000"]);
}
