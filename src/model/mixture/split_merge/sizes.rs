//! Importance weights between mixtures of k − 1 and k components, whose mean is the ratio of their evidences.

use super::candidates::Candidates;
use super::reduction::{Purpose, SplitMerge};
use super::submixture::Submixture;
use crate::math::packed::{Packed, flat};
use crate::math::random::Rng;
use crate::model::mixture::model::Mixture;
use crate::model::mixture::space::Components;
use crate::sampler::Target;

/// A posterior, its model, and draws from it.
pub(in crate::model::mixture) type Drawn<'a> = (&'a dyn Target, &'a Mixture, &'a Packed);

/// For a reduction of each `larger` draw, and then for a random way back from each `smaller` one, the log of
/// k w(y) / π(reduced). There are none unless all components are interchangeable.
pub(in crate::model::mixture) fn growth_weights(
    smaller: Drawn,
    larger: Drawn,
    observations: f64,
    rng: &mut Rng,
) -> Option<[Vec<f64>; 2]> {
    let (small, large) = (&smaller.1.space, &larger.1.space);
    let [class] = &large.classes[..] else { return None };
    let moves = SplitMerge::new(larger.1, &class.members, observations, 0.0, Purpose::Comparison)?;
    let mut components = Components::default();
    // Any coordinate outside the components and their weights is the last.
    let mut unpack = |(_, mixture, draws): Drawn, row: usize| {
        let (point, space): (Vec<f64>, _) = (draws.row(row).collect(), &mixture.space);
        space.unpack(&point, &mut components);
        let mut members = Submixture::of(&components, &class.members[..space.components], space.width);
        let log_total = members.log_total();
        members.log_weights.iter_mut().for_each(|log_weight| *log_weight -= log_total);
        (members, point.last().copied().unwrap_or(0.0))
    };
    let log_weights = |grown: &Packed, reduced: &Packed, corrections: Vec<f64>| {
        let (mut above, mut below) = (Vec::new(), Vec::new());
        larger.0.log_density(grown, &mut above);
        smaller.0.log_density(reduced, &mut below);
        let log_labellings = libm::log(large.components as f64);
        let each = corrections.into_iter().zip(flat(&above).iter().zip(flat(&below)));
        each.map(move |(correction, (above, below))| log_labellings + correction + above - below)
            .collect::<Vec<_>>()
    };

    let (mut reduced_points, mut corrections) = (Packed::new(0, small.dimension), Vec::new());
    for row in 0..larger.2.rows() {
        let (members, last) = unpack(larger, row);
        let (mut point, mut correction) = (vec![last; small.dimension], f64::NAN);
        if let Some((reduced, way_back)) = moves.reduce(&members, rng) {
            small.rearrange(&mut point, |components| {
                reduced.write(&class.members[..reduced.len()], components)
            });
            let mut candidates = Candidates::new(&moves, &reduced, &vec![last; large.dimension]);
            candidates.push(way_back);
            correction = candidates.finish().1[0];
        }
        reduced_points.push(&point);
        corrections.push(correction);
    }
    // A draw that no way back could reach has infinite weight, and a way back that failed has none.
    let mut downward = log_weights(larger.2, &reduced_points, corrections);
    downward.iter_mut().for_each(|weight| *weight = weight.min(f64::INFINITY));

    let (mut grown_points, mut corrections) = (Packed::new(0, large.dimension), Vec::new());
    for row in 0..smaller.2.rows() {
        let (reduced, last) = unpack(smaller, row);
        let mut candidates = Candidates::new(&moves, &reduced, &vec![last; large.dimension]);
        candidates.propose(rng);
        let (point, correction) = candidates.finish();
        grown_points.push(&point.row(0).collect::<Vec<_>>());
        corrections.extend(correction);
    }
    let mut upward = log_weights(&grown_points, smaller.2, corrections);
    upward.iter_mut().for_each(|weight| *weight = weight.max(f64::NEG_INFINITY));
    Some([downward, upward])
}
