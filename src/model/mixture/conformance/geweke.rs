//! Geweke's (2004) test. Drawing data given a point, and then moving the point given those data, leaves
//! the prior in place only if every move is right.

use rayon::prelude::*;

use super::{Case, SIZES, TOLERANCE, cases, rng, widening};
use crate::data::Rows;
use crate::diagnostics::summarise;
use crate::math::packed::Packed;
use crate::math::random::Rng;
use crate::model::mixture::MixturePosterior;
use crate::model::mixture::predictive::Points;
use crate::model::prior::Widening;
use crate::sampler::{Conditionals, Transition};

/// A move that follows each sweep, and the size of the problem. With few rows, the chain crosses the prior quickly.
#[derive(Clone, Copy)]
struct Moves {
    components: usize,
    rows: usize,
    jump: fn(&MixturePosterior, &mut [f64], &mut Rng) -> Transition,
}

const SPLIT_MERGE: Moves =
    Moves { components: 2, rows: 4, jump: |posterior, point, rng| posterior.split_merge(point, 7, rng) };
/// With three components, rows can leave one cluster for a component that then takes another's.
const REGROUPING: Moves =
    Moves { components: 3, rows: 7, jump: |posterior, point, rng| posterior.regroup(point, 2, rng) };

/// The largest z-score between the prior and a chain whose moves assume the prior widened so much. The
/// statistics are each coordinate, its square and its product with the next, all bounded against long tails.
fn worst_z(
    case: &Case,
    Moves { components, rows, jump }: Moves,
    steps: usize,
    widening: Option<Widening>,
) -> f64 {
    let (mixture, rng) = (case.mixture(components, None), &mut rng(4));
    let direct: Vec<Vec<f64>> = (0..steps).map(|_| mixture.prior_point(rng)).collect();
    let (mut point, mut moved) = (direct[0].clone(), 0);
    let step = |_| {
        let scorer = Points::new(&mixture, &Packed::from_rows(point.len(), [&point]));
        let rows = Rows::collapsed(case.simulate(&scorer, rows, &SIZES[..2], rng).columns, None);
        let posterior = MixturePosterior::new(case.mixture(components, widening), &rows);
        posterior.sweep(&mut point, rng);
        moved += usize::from(jump(&posterior, &mut point, rng) > Transition::Stayed);
        point.clone()
    };
    let chained: Vec<Vec<f64>> = (0..steps).map(step).collect();
    assert!(widening.is_some() || moved > steps / 10, "{case}: the point moved only {moved} times");

    let bounded = |at: usize| {
        let prior = summarise(&direct.iter().map(|point| point[at]).collect::<Vec<_>>(), 1);
        let (centre, sd) = (prior.mean.unwrap(), prior.sd.unwrap());
        [&direct, &chained].map(|points| {
            points.iter().map(|point| libm::tanh((point[at] - centre) / sd)).collect::<Vec<_>>()
        })
    };
    let coordinates: Vec<_> = (0..direct[0].len()).map(bounded).collect();
    let ones = [vec![1.0; steps], vec![1.0; steps]];
    let z = |a: &[Vec<f64>; 2], b: &[Vec<f64>; 2]| {
        let product = |side: usize| a[side].iter().zip(&b[side]).map(|(a, b)| a * b).collect::<Vec<_>>();
        let [a, b] = [0, 1].map(|side| summarise(&product(side), 1));
        (a.mean.unwrap() - b.mean.unwrap()).abs() / a.mcse_mean.unwrap().hypot(b.mcse_mean.unwrap())
    };
    let neighbours = coordinates.iter().zip(coordinates.iter().cycle().skip(1));
    neighbours.flat_map(|(a, next)| [z(a, &ones), z(a, a), z(a, next)]).fold(0.0, f64::max)
}

#[test]
fn sweeps_and_split_merges_keep_the_prior() {
    let mut cases = cases();
    let exponential = cases.iter().find(|case| case.registration.name == "exponential").unwrap().clone();
    for direction in ["nearest", "down", "up"] {
        let prior = format!("resolution.{direction}.step = 0.2").parse().unwrap();
        cases.push(Case { prior, ..exponential.clone() });
    }
    cases.par_iter().for_each(|case| {
        let z = worst_z(case, SPLIT_MERGE, 40_000, None);
        assert!(z < TOLERANCE, "{case}: {z}");
    });
}

#[test]
fn moves_for_a_wider_prior_do_not() {
    cases().par_iter().for_each(|case| {
        let z = worst_z(case, SPLIT_MERGE, 10_000, widening(0, 3.0));
        assert!(z > TOLERANCE, "{case}: {z}");
    });
}

#[test]
fn regroupings_keep_the_prior() {
    let mut cases = cases();
    cases.retain(|case| case.mixture(1, None).family.normal_wishart().is_some());
    assert_eq!(cases.len(), 4);
    cases.par_iter().for_each(|case| {
        let z = worst_z(case, REGROUPING, 40_000, None);
        assert!(z < TOLERANCE, "{case}: {z}");
    });
}
