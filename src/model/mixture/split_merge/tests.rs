//! The densities and Jacobians that the move's acceptance rests on.

use super::averaging::Averaging;
use super::birth::Birth;
use super::candidates::Candidates;
use super::reduction::{Purpose, SplitMerge, WayBack};
use super::splitting::{Split, Splitting};
use super::steps::slide;
use super::submixture::Submixture;
use crate::data::Rows;
use crate::diagnostics::summarise;
use crate::math::linear::Matrix;
use crate::math::logs::LOG_ROOT_TAU;
use crate::math::packed::flat;
use crate::math::random;
use crate::model::component::Data;
use crate::model::family::find;
use crate::model::mixture::Mixture;
use crate::model::mixture::space::Components;
use crate::model::prior::PriorTable;

fn mixture(family: &str, columns: usize) -> Mixture {
    let rows = Rows::collapsed(vec![vec![1.0, 3.0, 5.0, 9.0]; columns], None);
    let (defaults, names) = (toml::Table::new(), vec![String::new(); columns]);
    let data = Data { names: &names, rows: Some(&rows) };
    Mixture::new(find(family).unwrap(), data, &mut PriorTable::new(&defaults, &defaults, 3, None)).unwrap()
}

#[test]
fn splits_undo_merges_and_know_their_jacobians() {
    let rng = &mut random::stream([0; 32], 0);
    for (family, columns) in [
        ("poisson", 1),
        ("exponential", 1),
        ("binomial", 2),
        ("negative-binomial", 1),
        ("normal", 1),
        ("multivariate-normal", 3),
    ] {
        let mixture = mixture(family, columns);
        let (width, free) = (mixture.space.width, mixture.space.free_coordinates(0));
        let averaging = Averaging { family: &*mixture.family, free };
        for pairing in mixture.family.moment_matching().into_iter().chain([&averaging as _]) {
            let split = |before: &[f64]| {
                let mut after = vec![0.0; 2 * width];
                let pair = after.split_at_mut(width).into();
                let log_jacobian = pairing.split(0.3, &before[..width], &before[width..], pair);
                (after, log_jacobian)
            };
            let before: Vec<f64> = (0..2 * width).map(|_| 0.3 + 0.3 * random::normal(rng)).collect();
            let ((after, log_jacobian), mut back) = (split(&before), vec![0.0; 2 * width]);
            let (parent, contrast) = back.split_at_mut(width);
            pairing.merge(0.3, after.split_at(width).into(), parent, contrast);
            assert!(back.iter().zip(&before).all(|(a, b)| (a - b).abs() < 1e-12), "{family}");

            let slopes = Matrix::from_fn(2 * width, |input, output| {
                let mut moved = before.clone();
                moved[input] += 1e-7;
                (split(&moved).0[output] - after[output]) / 1e-7
            });
            let measured = slopes.gram().cholesky().unwrap().log_diagonal();
            assert!((measured - log_jacobian).abs() < 1e-4, "{family}: {measured} and {log_jacobian}");
        }
    }
}

/// Importance weights for a normal with these means and sds average 1 if `draw` gives its own log density.
fn assert_integrates(normal: &[(f64, f64)], mut draw: impl FnMut() -> (Vec<f64>, f64)) {
    let weight = |_| {
        let (values, log_density) = draw();
        let term =
            |(x, (mean, sd)): (&f64, &(f64, f64))| -0.5 * ((x - mean) / sd).powi(2) - sd.ln() - LOG_ROOT_TAU;
        (values.iter().zip(normal).map(term).sum::<f64>() - log_density).exp()
    };
    let summary = summarise(&(0..100_000).map(weight).collect::<Vec<_>>(), 1);
    let (mean, error) = (summary.mean.unwrap(), summary.mcse_mean.unwrap());
    assert!((mean - 1.0).abs() < 4.5 * error && error < 0.02, "{mean} ± {error}");
}

#[test]
fn proposals_follow_their_densities() {
    let (mixture, rng) = (mixture("normal", 1), &mut random::stream([0; 32], 1));
    let others = Submixture { log_weights: vec![0.0, 1.0], theta: vec![2.0, 0.5, 7.0, -0.5], width: 2 };
    let birth = Birth::new(&*mixture.family, &mixture.space, 0, &others, 100.0);
    assert_integrates(&[(-3.5, 0.7), (5.0, 2.0), (0.3, 0.25)], || {
        let (odds, theta) = birth.draw(rng);
        (vec![odds, theta[0], theta[1]], birth.log_densities(&[(odds, &theta)])[0])
    });
    for locations in [0, 1] {
        let splitting = Splitting::new(2, locations);
        assert_integrates(&[(-2.0, 0.4), (0.2, 0.7), (0.0, 0.4)], || {
            let mut split = Split { ratio: 0.0, contrast: vec![0.0; 2] };
            splitting.draw(100.0, &mut split, rng);
            ([&[split.ratio][..], &split.contrast].concat(), splitting.log_density(100.0, &split))
        });
    }
}

/// The data's step is 2, and the member's sd is under half of it, and its scores are not the density of its draws.
#[test]
fn multivariate_births_on_rounded_data_follow_their_density() {
    let (mixture, rng) = (mixture("multivariate-normal", 1), &mut random::stream([0; 32], 2));
    let others = Submixture { log_weights: vec![0.0], theta: vec![5.0, 0.3, -0.3], width: 3 };
    let birth = Birth::new(&*mixture.family, &mixture.space, 0, &others, 100.0);
    assert_integrates(&[(-3.5, 0.7), (5.0, 0.7), (0.2, 0.3), (-0.25, 0.3)], || {
        let (odds, theta) = birth.draw(rng);
        ([&[odds][..], &theta].concat(), birth.log_densities(&[(odds, &theta)])[0])
    });
}

/// Among other moves, a slide's bias would be washed out before Geweke's test saw it.
#[test]
fn slides_alone_keep_the_prior_of_the_weights() {
    for family in ["poisson", "normal"] {
        let (mixture, rng) = (mixture(family, 1), &mut random::stream([0; 32], 3));
        let (space, mut components, mut log_prior) = (&mixture.space, Components::default(), Vec::new());
        let unevenness = |point: &[f64]| libm::atan(point[0].abs() + point[1].abs());
        let change = |_| {
            let mut point = mixture.prior_point(rng);
            let before = unevenness(&point);
            for _ in 0..4 {
                space.unpack(&point, &mut components);
                let members = Submixture::of(&components, &[0, 1, 2], space.width);
                let moves =
                    SplitMerge::new(&mixture, &[0, 1, 2], 4.0, members.log_total(), Purpose::Slide).unwrap();
                let Some((reduced, WayBack::Split(parent, split))) = moves.reduce(&members, rng) else {
                    break;
                };
                let mut candidates = Candidates::new(&moves, &reduced, &point);
                slide(&mut candidates, parent, &split, 7, rng);
                let (mut points, mut log_weights) = candidates.finish();
                points.set_row(0, &point);
                mixture.prepare(&points, &mut Default::default(), &mut log_prior);
                log_weights.iter_mut().zip(flat(&log_prior)).for_each(|(weight, prior)| *weight += prior);
                point = points.row(random::metropolised_choice(&log_weights, rng)).collect();
            }
            unevenness(&point) - before
        };
        let summary = summarise(&(0..20_000).map(change).collect::<Vec<_>>(), 1);
        let (mean, error) = (summary.mean.unwrap(), summary.mcse_mean.unwrap());
        assert!(mean.abs() < 4.5 * error && summary.sd.unwrap() > 0.05, "{family}: {mean} ± {error}");
    }
}
