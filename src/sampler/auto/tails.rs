//! Looks for long tails, which a few hundred proposals from a light-tailed fit would never reveal.

use crate::math::packed::{Packed, flat};
use crate::sampler::independence::Independence;
use crate::sampler::proposal::Proposal;
use crate::sampler::target::Target;

/// Where each coordinate is probed, in standard deviations.
const DISTANCES: [f64; 6] = [-8.0, -5.0, -3.0, 3.0, 5.0, 8.0];
/// Points this far below the mode in log density hold too little mass to matter.
const NEGLIGIBLE: f64 = 11.0;
/// The log weight, above the mode's, at which a chain would linger.
const LINGERING: f64 = 1.5;
const MOST_ADDED: usize = 6;

/// The proposal with heavier tails and a part on each long tail of its main mode, if there are any.
pub(super) fn cover(target: &dyn Target, proposal: &Proposal, freedom: u32) -> Option<Proposal> {
    let main = &proposal.parts()[0];
    let (covariance, mut probes) = (main.root.gram(), Independence::default());
    let lines = (0..main.centre.len()).flat_map(|at| DISTANCES.map(|distance| (at, distance)));
    let probe = |(at, distance): (usize, f64)| {
        let stride = distance / covariance[(at, at)].sqrt();
        main.centre.iter().zip(covariance.row(at)).map(|(centre, step)| centre + stride * step).collect()
    };
    probes.batch.points =
        Packed::from_rows(main.centre.len(), [main.centre.clone()].into_iter().chain(lines.map(probe)));
    probes.score(target, proposal);
    let mut covered: Option<Proposal> = None;
    for _ in 0..MOST_ADDED {
        let (log_density, log_weights) = (flat(&probes.log_density), flat(&probes.log_weights));
        let relevant =
            (1..probes.batch.points.rows()).filter(|&row| log_density[row] > log_density[0] - NEGLIGIBLE);
        let worst = relevant.max_by(|&a, &b| log_weights[a].total_cmp(&log_weights[b]));
        let Some(row) = worst.filter(|&row| log_weights[row] > log_weights[0] + LINGERING) else { break };
        let grown = covered.as_ref().unwrap_or(proposal).grown(probes.batch.points.row(row).collect(), 0.04);
        probes.reweigh(covered.insert(Proposal::new(grown.parts().to_vec(), freedom)));
    }
    covered
}
