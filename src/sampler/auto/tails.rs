//! Looks for long tails, which a few hundred proposals from a light-tailed fit would never reveal.

use crate::math::packed::{Packed, flat};
use crate::sampler::moves::independence::Independence;
use crate::sampler::proposal::Proposal;
use crate::sampler::target::Target;
use crate::sampler::tuning::tails::*;

/// The proposal with heavier tails and a part on each long tail of its main mode, if there are any.
///
/// In many dimensions even a normal has high importance weights a few sds out. With `only_above_normal`, a tail
/// must also be higher than a normal's.
pub(super) fn cover(
    target: &dyn Target,
    proposal: &Proposal,
    freedom: u32,
    only_above_normal: bool,
) -> Option<Proposal> {
    let main = &proposal.parts()[0];
    let (covariance, mut scored) = (main.root.gram(), Independence::default());
    let lines = (0..main.centre.len()).flat_map(|at| DISTANCES.map(|distance| (at, distance)));
    let point = |(at, distance): (usize, f64)| {
        let stride = distance / covariance[(at, at)].sqrt();
        main.centre.iter().zip(covariance.row(at)).map(|(centre, step)| centre + stride * step).collect()
    };
    scored.batch.points =
        Packed::from_rows(main.centre.len(), [main.centre.clone()].into_iter().chain(lines.map(point)));
    scored.score(target, proposal);
    let mut covered: Option<Proposal> = None;
    for _ in 0..MOST_ADDED {
        let (log_density, log_weights) = (flat(&scored.log_density), flat(&scored.log_weights));
        let normal_fall = |row: usize| 0.5 * DISTANCES[(row - 1) % DISTANCES.len()].powi(2);
        let most_fall = |row: usize| {
            if only_above_normal { NEGLIGIBLE.min(normal_fall(row) - ABOVE_NORMAL) } else { NEGLIGIBLE }
        };
        let relevant =
            (1..scored.batch.points.rows()).filter(|&row| log_density[row] > log_density[0] - most_fall(row));
        let worst = relevant.max_by(|&a, &b| log_weights[a].total_cmp(&log_weights[b]));
        let Some(row) = worst.filter(|&row| log_weights[row] > log_weights[0] + STICKY) else { break };
        let grown = covered
            .as_ref()
            .unwrap_or(proposal)
            .grown(scored.batch.points.row(row).collect(), NEW_PART_SHARE);
        scored.reweigh(covered.insert(Proposal::new(grown.parts().to_vec(), freedom)));
    }
    covered
}
