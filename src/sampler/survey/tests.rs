//! What the search finds, and that sharing it changes nothing.

use super::*;
use crate::math::random;
use crate::sampler::kernel::{decode, encode};
use crate::sampler::toys::Plain;

/// A high, narrow mode at 0 with a thousandth of the mass, and a low, wide one at 300.
const SPIKE_AND_HILL: Plain =
    Plain(1, |x| (6.9 - 0.5 * (x[0] / 1e-5).powi(2)).max(-0.5 * ((x[0] - 300.0) / 10.0).powi(2)));

fn finish(
    mut survey: SharedSearch<Survey>,
    target: &dyn Target,
    furthest: impl Fn() -> Furthest<Survey>,
) -> Atlas {
    loop {
        if let Some(atlas) = Survey::advance(&mut survey, target, &furthest()) {
            return atlas;
        }
        survey = decode(&encode(&survey)).unwrap();
    }
}

fn atlas(model: &Plain) -> Atlas {
    finish(Survey::shared(&random::stream([3; 32], 0)), model, Furthest::default)
}

#[test]
fn modes_are_ranked_by_mass_and_not_height() {
    let modes = atlas(&SPIKE_AND_HILL).modes;
    let spike = modes.iter().find(|mode| mode.point[0].abs() < 1e-4).unwrap();
    assert!((modes[0].point[0] - 300.0).abs() < 1.0 && spike.height > modes[0].height);
    // Each log mass has an error near 0.05.
    assert!((modes[0].log_mass - spike.log_mass - 6.9).abs() < 0.4);
}

/// Neal's funnel, whose highest point is at v = −27.
#[test]
fn a_funnels_neck_is_given_no_part() {
    let funnel = Plain(7, |x| {
        -x[0] * x[0] / 18.0 - 3.0 * x[0] - 0.5 * libm::exp(-x[0]) * x[1..].iter().map(|x| x * x).sum::<f64>()
    });
    let atlas = atlas(&funnel);
    assert!(atlas.modes.iter().any(|mode| mode.point[0] < -20.0));
    assert!(atlas.parts().iter().all(|part| part.centre[0] > -18.0));
}

#[test]
fn a_chain_that_catches_up_gets_what_it_would_have_found() {
    let (target, furthest) = (SPIKE_AND_HILL, Furthest::default());
    let survey = |key: u8, chain: u64| Survey::shared(&random::stream([key; 32], chain));
    let (mut other_fit, mut first, mut second) = (survey(4, 0), survey(3, 0), survey(3, 1));
    while Survey::advance(&mut other_fit, &target, &furthest).is_none() {}
    while Survey::advance(&mut first, &target, &furthest).is_none() {}
    let caught_up = Survey::advance(&mut second, &target, &furthest).unwrap();
    assert!(encode(&caught_up) == encode(&finish(survey(3, 2), &target, Furthest::default)));
}
