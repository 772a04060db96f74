//! The moves with k fixed. Each reduces the mixture, and chooses among several ways back.

use rand::RngExt;

use super::candidates::Candidates;
use super::reduction::{Purpose, SplitMerge, WayBack};
use super::splitting::Split;
use super::submixture::Submixture;
use crate::math::logs::logistic_log_density;
use crate::math::packed::flat;
use crate::math::random::{self, Rng};
use crate::model::mixture::model::Mixture;
use crate::model::mixture::space::Components;
use crate::model::mixture::tuning::{FAR_SLIDE, SLIDE_CONTRAST, SLIDE_STRIDES, slide_chance};
use crate::sampler::{Target, Transition};

/// Weighs `steps` candidates against the present point. They are independent splits and births, or else slides.
pub(in crate::model::mixture) fn take(
    target: &dyn Target,
    mixture: &Mixture,
    observations: f64,
    point: &mut [f64],
    steps: usize,
    rng: &mut Rng,
) -> Transition {
    let (space, mut components) = (&mixture.space, Components::default());
    let class = &space.classes[rng.random_range(0..space.classes.len())].members;
    space.unpack(point, &mut components);
    let members = Submixture::of(&components, class, space.width);
    let slides = random::uniform(rng) < slide_chance(&*mixture.family);
    let purpose = if slides { Purpose::Slide } else { Purpose::Jump };
    let Some(moves) = SplitMerge::new(mixture, class, observations, members.log_total(), purpose) else {
        return Transition::Idle;
    };
    let Some((reduced, way_back)) = moves.reduce(&members, rng) else { return Transition::Idle };
    let mut candidates = Candidates::new(&moves, &reduced, point);
    let distances = match way_back {
        WayBack::Split(parent, split) if slides => slide(&mut candidates, parent, &split, steps, rng),
        way_back => {
            candidates.push(way_back);
            (0..steps).for_each(|_| candidates.propose(rng));
            Vec::new()
        }
    };
    let ((mut points, mut log_weights), mut log_density) = (candidates.finish(), Vec::new());
    points.set_row(0, point);
    target.log_density(&points, &mut log_density);
    log_weights.iter_mut().zip(flat(&log_density)).for_each(|(weight, density)| *weight += density);
    let chosen = random::metropolised_choice(&log_weights, rng);
    point.iter_mut().zip(points.row(chosen)).for_each(|(to, value)| *to = value);
    match chosen {
        0 => Transition::Stayed,
        _ if distances.get(chosen).is_some_and(|distance| *distance < FAR_SLIDE) => Transition::Slid,
        _ => Transition::Moved,
    }
}

/// Adds `split`, and `steps` more that are evenly spaced with it on a line, at a random place in which it lies.
/// Returns how far each one's ratio is from the first's.
///
/// The line is in the ratio and in contrast × √(u (1 − u)), for share u. The pair's variance depends on the latter
/// alone, so a change of ratio follows the thin, curved ridge on which the mixture's mean and variance stay.
pub(super) fn slide(
    candidates: &mut Candidates,
    parent: usize,
    split: &Split,
    steps: usize,
    rng: &mut Rng,
) -> Vec<f64> {
    let log_balance = |ratio: f64| 0.5 * logistic_log_density(ratio);
    let stride = SLIDE_STRIDES[0] * libm::pow(SLIDE_STRIDES[1] / SLIDE_STRIDES[0], random::uniform(rng));
    let (size, mut direction) = (split.contrast.len() as f64, split.clone());
    if rng.random() {
        direction.ratio = stride;
        direction.contrast.fill(0.0);
    } else {
        direction.ratio = 0.0;
        direction.contrast.fill_with(|| SLIDE_CONTRAST * stride * random::normal(rng) / size.sqrt());
    }
    let (place, balance) = (rng.random_range(0..=steps), libm::exp(log_balance(split.ratio)));
    let (mut moved, mut distances) = (split.clone(), Vec::new());
    for at in (place..=steps).chain(0..place) {
        let distance = at as f64 - place as f64;
        moved.ratio = split.ratio + distance * direction.ratio;
        let log_balance = log_balance(moved.ratio);
        let inverse = libm::exp(-log_balance);
        for (new, (old, step)) in
            moved.contrast.iter_mut().zip(split.contrast.iter().zip(&direction.contrast))
        {
            *new = (old * balance + distance * step) * inverse;
        }
        candidates.push_split(parent, &moved, size * log_balance);
        distances.push((moved.ratio - split.ratio).abs());
    }
    distances
}
