//! Which chains agree with which.

use serde::{Deserialize, Serialize};

use super::moments::{Extent, Moments, Units};
use super::shape::Shape;
use super::spectrum::Spectrum;
use super::{Summariser, ess};

/// Neighbouring chains disagree if their mean normal scores are this many standard errors apart,
const SIGNIFICANCE: f64 = 4.0;
/// and at least this far: less would hardly move R-hat.
const LEAST_GAP: f64 = 0.1;

/// Chains that sit in the same place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChainGroup {
    /// The chains, counted from 0, in ascending order.
    pub chains: Vec<usize>,
    /// The mean of their draws.
    pub mean: f64,
}

/// Groups the chains by where they sit in this column, largest group first.
///
/// Chains that agree in location form one group, even if their spreads differ. There are no groups if
/// the column has no mean: it is empty, ragged or not finite.
pub fn chain_groups(draws: &[f64], chains: usize) -> Vec<ChainGroup> {
    let shape = Shape::of(draws, chains);
    let Ok(extent) = shape.check(draws).and_then(|()| Extent::of(draws)) else {
        return Vec::new();
    };
    let (places, error) = locate(shape, draws);
    let widest_gap = LEAST_GAP.max(SIGNIFICANCE * std::f64::consts::SQRT_2 * error);
    let mut order: Vec<_> = (0..chains).collect();
    order.sort_by(|&a, &b| places[a].total_cmp(&places[b]));

    let (units, length) = (Units::new(extent), shape.draws_per_chain);
    let group = |members: &[usize]| {
        let mut chains = members.to_vec();
        chains.sort_unstable();
        let values = chains.iter().flat_map(|chain| &draws[chain * length..][..length]);
        let sum: f64 = values.map(|&draw| units.reduce(draw)).sum();
        ChainGroup { mean: units.restore(sum / (chains.len() * length) as f64), chains }
    };
    let mut groups: Vec<_> =
        order.chunk_by(|&a, &b| places[b] - places[a] <= widest_gap).map(group).collect();
    groups.sort_by_key(|group| (std::cmp::Reverse(group.chains.len()), group.chains[0]));
    groups
}

/// Each chain's mean normal score, and the median standard error of those means.
///
/// A chain that changed modes midway has a large error, which would link it to the groups on both sides.
fn locate(shape: Shape, draws: &[f64]) -> (Vec<f64>, f64) {
    if shape.half_length() < 2 {
        return (vec![0.0; shape.chains], 0.0);
    }
    let length = 2 * shape.half_length();
    let spectrum = Spectrum::new(Shape { chains: 1, draws_per_chain: length });
    let mut scratch = vec![0.0; length];
    let mut standard_error = |chain: &[f64]| {
        let extent = Extent::of(chain).ok().filter(|extent| !extent.is_point())?;
        let moments = Moments::of(&spectrum, chain, Units::new(extent), &mut scratch);
        // A chain too short for an ESS counts as one draw.
        moments.mcse_mean.or(moments.sd).ok()
    };
    let (places, mut errors): (Vec<_>, Vec<_>) = Summariser::new(shape.chains, shape.draws_per_chain)
        .with_ranks(draws, |_, scores| {
            let chains = scores[..shape.split_size()].chunks_exact(length);
            chains.map(|chain| (ess::mean(chain), standard_error(chain).unwrap_or(0.0))).unzip()
        });
    errors.sort_by(f64::total_cmp);
    (places, errors[(shape.chains - 1) / 2])
}
