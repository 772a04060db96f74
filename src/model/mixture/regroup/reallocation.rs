//! Gives one component's rows to a neighbour, and then splits any cluster to fill it again, or leaves it empty.
//!
//! A split starts from two random rows, and the rest join one side or the other in a random order (Dahl 2003).
//! Four splits share the lanes. One of them replays the present state, unless that is the empty one, and the
//! next state is drawn from them and the empty one by importance weight (Andrieu, Doucet and Holenstein 2010).

use rand::RngExt;
use rand::seq::SliceRandom;

use super::partition::Partition;
use super::predictives::Predictives;
use crate::math::level::vectorised;
use crate::math::linear::dot;
use crate::math::packed::{LANES, Lanes};
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::mixture::cluster::Cluster;

const SPLITS: usize = LANES / 2;

/// A cluster's rows, in the order in which they are dealt. The first stays with it, and the second leaves.
struct Split {
    parent: usize,
    order: Vec<usize>,
}

/// What came of dealing every split's rows. Each has two lanes: for those that stay, and those that leave.
struct Dealt<'a> {
    sides: Predictives<'a>,
    /// For each step, 1 in the lanes that took its row.
    taken: Vec<Lanes>,
    /// The sum over the rows of the log of their two weights' total.
    log_totals: Lanes,
}

#[inline(always)]
fn other_side<S: Simd>(values: Vector<S>) -> Vector<S> {
    let [a, b, c, d, e, f, g, h] = values.lanes().0;
    Lanes([b, a, d, c, f, e, h, g]).load(values.simd)
}

/// How likely a cluster is to be given the rows of component `mover`, up to a constant. It falls with the fourth
/// power of their means' distance in sds.
fn nearness(partition: &Partition, mover: usize, [a, b]: [&[f64]; 2]) -> f64 {
    let whiten = &partition.shapes[mover].whitening.0;
    let gap: Vec<f64> = a.iter().zip(b).map(|(a, b)| a - b).collect();
    let squares: f64 = (0..gap.len()).map(|row| dot(&whiten.row(row)[..=row], &gap).powi(2)).sum();
    (1.0 + partition.df * squares / gap.len() as f64).powi(-2).max(f64::MIN_POSITIVE)
}

/// The [`nearness`] of every other cluster with rows to a mean.
fn neighbours(partition: &Partition, clusters: &[Cluster], mover: usize, mean: &[f64]) -> Vec<f64> {
    let weight = |other: usize| {
        let cluster = &clusters[other];
        if other == mover || cluster.count == 0.0 {
            0.0
        } else {
            nearness(partition, mover, [mean, &cluster.mean])
        }
    };
    (0..clusters.len()).map(weight).collect()
}

/// Deals the rows. If the first split is `replayed`, its rows follow the present labels.
fn deal<'a>(
    partition: &'a Partition,
    mover: usize,
    splits: &[Split],
    replayed: bool,
    rng: &mut Rng,
) -> Dealt<'a> {
    let (d, mut sides) = (partition.d, Predictives::new(partition.d, partition.df, &partition.levels));
    let steps = splits.iter().map(|split| split.order.len() - 2).max().unwrap_or(0);
    let (mut rows, mut taken) = (vec![Lanes::ZERO; steps * d], vec![Lanes::ZERO; steps]);
    random::fill_uniform(&mut taken, rng);
    for (at, Split { parent, order }) in splits.iter().enumerate() {
        for (side, component) in [*parent, mover].into_iter().enumerate() {
            sides.set(2 * at + side, 1.0, partition.row(order[side]), &partition.shapes[component].whitening);
        }
        for (lanes, &row) in rows.chunks_exact_mut(d).zip(&order[2..]) {
            lanes.iter_mut().zip(partition.row(row)).for_each(|(to, &value)| to.0[2 * at..][..2].fill(value));
        }
    }
    for (uniforms, &row) in taken.iter_mut().zip(&splits[0].order[2..]).filter(|_| replayed) {
        uniforms.0[0] = if partition.labels[row] == mover { 2.0 } else { -1.0 };
    }
    let lengths = Lanes(std::array::from_fn(|lane| splits[lane / 2].order.len() as f64 - 2.0));
    let log_totals = vectorised!(simd => {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        let stays = Lanes(std::array::from_fn(|lane| (lane % 2) as f64)).load(simd).simd_eq(0.0);
        let (mut log_totals, mut product) = (zero, one);
        for (step, (row, taken)) in rows.chunks_exact(d).zip(&mut taken).enumerate() {
            let (uniform, is_dealt) = (taken.load(simd), lengths.load(simd).simd_gt(step as f64));
            let own = sides.score(simd, #[inline(always)] |i| row[i].load(simd), one);
            let top = own.max(other_side(own));
            let odds = (own - top).exp_negative();
            let total = odds + other_side(odds);
            let has_stayed = (uniform * total).simd_lt(odds).select(one, zero);
            let change = is_dealt.select(stays.select(has_stayed, one - other_side(has_stayed)), zero);
            sides.update(simd, change);
            *taken = change.lanes();
            // Each total is at most 2, so hundreds share a logarithm.
            (log_totals, product) = (log_totals + is_dealt.select(top, zero), product * is_dealt.select(total, one));
            if step % 512 == 511 {
                (log_totals, product) = (log_totals + product.ln_positive(), one);
            }
        }
        (log_totals + product.ln_positive()).lanes()
    });
    Dealt { sides, taken, log_totals }
}

/// One move, for a random component. It gives nothing if rounding prevents it.
pub(super) fn reallocate(partition: &mut Partition, rng: &mut Rng) -> Option<()> {
    let k = partition.clusters.len();
    let mover = rng.random_range(0..k);
    let (is_filled, mut reduced) = (partition.clusters[mover].count > 0.0, partition.clusters.clone());
    let weights = neighbours(partition, &reduced, mover, &reduced[mover].mean);
    let heir = random::categorical(&weights, rng);
    if is_filled {
        reduced[heir].absorb(&partition.clusters[mover]);
    }
    let parents: Vec<usize> = (0..k).filter(|&at| at != mover && reduced[at].count >= 2.0).collect();
    if weights[heir] == 0.0 || parents.is_empty() {
        return Some(());
    }
    let split = |at: usize| {
        let replays = is_filled && at == 0;
        let parent = if replays { heir } else { parents[rng.random_range(0..parents.len())] };
        let (own, given) =
            (&partition.members[parent], if parent == heir { &partition.members[mover][..] } else { &[] });
        let mut order = [own, given].concat();
        if replays {
            order.swap(0, rng.random_range(0..own.len()));
            order.swap(1, own.len() + rng.random_range(0..given.len()));
        }
        order[if replays { 2 } else { 0 }..].shuffle(rng);
        Split { parent, order }
    };
    let splits: Vec<Split> = (0..SPLITS).map(split).collect();
    let Dealt { sides, taken, log_totals } = deal(partition, mover, &splits, is_filled, rng);

    // Against the empty state. The way back picks the parent as heir, and a first row on each side.
    let (mut log_weights, mut evidences) = (Vec::new(), vec![None; k]);
    for (at, &Split { parent, .. }) in splits.iter().enumerate() {
        let [staying, leaving] =
            [0, 1].map(|side| sides.mean.iter().map(|mean| mean.0[2 * at + side]).collect::<Vec<_>>());
        let mut weights = neighbours(partition, &reduced, mover, &leaving);
        weights[parent] = nearness(partition, mover, [&leaving, &staying]);
        let (count, counts) = (reduced[parent].count, &sides.count.0[2 * at..]);
        let back = weights[parent] / weights.iter().sum::<f64>() / (counts[0] * counts[1]);
        let forth = SPLITS as f64 / (parents.len() as f64 * count * (count - 1.0));
        evidences[parent] = evidences[parent].or_else(|| partition.log_evidence(parent, &reduced[parent]));
        log_weights.push(
            libm::log(back / forth) + partition.log_opening + log_totals.0[2 * at] - evidences[parent]?,
        );
    }
    log_weights.push(0.0);
    let present = if is_filled { 0 } else { SPLITS };
    log_weights.swap(0, present);
    let chosen = match random::metropolised_choice(&log_weights, rng) {
        0 => return Some(()),
        chosen if chosen == present => 0,
        chosen => chosen,
    };

    let mut changed = vec![false; k];
    (changed[mover], changed[heir]) = (true, is_filled);
    partition.labels.iter_mut().filter(|label| **label == mover).for_each(|label| *label = heir);
    if let Some(Split { parent, order }) = splits.get(chosen) {
        let leavers = order[2..].iter().zip(&taken).filter(|(_, taken)| taken.0[2 * chosen] == 0.0);
        leavers.map(|(row, _)| row).chain(&order[1..2]).for_each(|&row| partition.labels[row] = mover);
        changed[*parent] = true;
    }
    partition.recount(&changed);
    Some(())
}
