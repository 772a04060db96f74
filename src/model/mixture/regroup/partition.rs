//! The rows' labels with the weights, means and precisions integrated out, and a Gibbs scan of them (Neal 2000).
//!
//! A mean's prior is taken as flat here, at a typical height, so a cluster with rows has a closed-form evidence.

use std::f64::consts::PI;

use rand::RngExt;

use super::predictives::Predictives;
use crate::math::level::vectorised;
use crate::math::linear::Matrix;
use crate::math::packed::{LANES, Lanes, flat, flat_mut};
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::model::mixture::cluster::Cluster;
use crate::model::prior::Factored;

/// A component's Wishart prior.
pub(super) struct Shape {
    /// R.
    rate: Matrix,
    /// The inverse of R's Cholesky factor, and ½ ln |R|.
    pub whitening: (Matrix, f64),
}

pub(super) struct Partition<'a> {
    /// Each observation's values, one after another.
    rows: &'a [f64],
    pub d: usize,
    /// ν, which all components have in common.
    pub df: f64,
    pub shapes: Vec<Shape>,
    /// See [`Predictives`].
    pub levels: Vec<f64>,
    /// The log of α times the height of a mean's prior: what a cluster's first row pays.
    pub log_opening: f64,
    pub labels: Vec<usize>,
    pub clusters: Vec<Cluster>,
    /// Each cluster's rows.
    pub members: Vec<Vec<usize>>,
}

fn whitening(root: &Matrix) -> (Matrix, f64) {
    (root.inverse_lower(), root.log_diagonal())
}

/// For each n up to `most`: ln(n + α) + ln Γ((ν + n) / 2) − ln Γ((ν + n − d) / 2) + (d / 2) ln(n / ((n + 1) π)).
fn levels(most: usize, d: f64, df: f64, concentration: f64) -> Vec<f64> {
    let mut levels = vec![Lanes::ZERO; most / LANES + 1];
    flat_mut(&mut levels).iter_mut().enumerate().for_each(|(count, level)| *level = count as f64);
    vectorised!(simd => for level in &mut levels {
        let count = level.load(simd).max(1.0);
        let gammas = ((count + df) * 0.5).lgamma() - ((count + (df - d)) * 0.5).lgamma();
        let rest = (count / ((count + 1.0) * PI)).ln_positive().fma(0.5 * d, (count + concentration).ln_positive());
        *level = (gammas + rest).lanes();
    });
    levels[0].0[0] = f64::NEG_INFINITY;
    flat(&levels).to_vec()
}

impl<'a> Partition<'a> {
    pub fn new(
        rows: &'a [f64],
        labels: Vec<usize>,
        priors: &[Factored],
        concentration: f64,
        log_height: f64,
    ) -> Self {
        let (d, df) = (priors[0].root.size(), priors[0].df);
        let shape = |prior: &Factored| Shape { rate: prior.root.gram(), whitening: whitening(&prior.root) };
        let mut partition = Self {
            rows,
            d,
            df,
            shapes: priors.iter().map(shape).collect(),
            levels: levels(labels.len(), d as f64, df, concentration),
            log_opening: libm::log(concentration) + log_height,
            members: priors.iter().map(|_| Vec::with_capacity(labels.len())).collect(),
            labels,
            clusters: vec![Cluster::empty(d); priors.len()],
        };
        partition.recount(&vec![true; priors.len()]);
        partition
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [f64] {
        &self.rows[row * self.d..][..self.d]
    }

    /// Brings the `changed` clusters up to date with the labels.
    pub fn recount(&mut self, changed: &[bool]) {
        self.members.iter_mut().for_each(Vec::clear);
        self.labels.iter().enumerate().for_each(|(row, &label)| self.members[label].push(row));
        for at in (0..changed.len()).filter(|&at| changed[at]) {
            self.clusters[at] = Cluster::of(self.d, self.members[at].iter().map(|&row| self.row(row)));
        }
    }

    /// The posterior of a component's precision if it had these rows, unless rounding prevents it.
    pub fn posterior(&self, component: usize, cluster: &Cluster) -> Option<Factored> {
        let mut rate = self.shapes[component].rate.clone();
        rate.add_scaled(1.0, &cluster.products);
        Some(Factored { df: self.df + (cluster.count - 1.0).max(0.0), root: rate.cholesky()? })
    }

    /// The sum of the log weights of a cluster's rows after its first, were they to join one by one.
    pub fn log_evidence(&self, component: usize, cluster: &Cluster) -> Option<f64> {
        let Factored { df, root } = self.posterior(component, cluster)?;
        let levels: f64 = self.levels[1..cluster.count as usize].iter().sum();
        Some(levels + self.df * self.shapes[component].whitening.1 - df * root.log_diagonal())
    }

    /// Draws each label given the others, so many times over. The scans go forward or backward at random, which
    /// makes them reversible. They empty and open no cluster.
    pub fn scan(&mut self, scans: usize, rng: &mut Rng) -> Option<()> {
        let (k, n) = (self.clusters.len(), self.labels.len());
        let mut packs: Vec<_> =
            (0..k.div_ceil(LANES)).map(|_| Predictives::new(self.d, self.df, &self.levels)).collect();
        for (at, cluster) in self.clusters.iter().enumerate() {
            let whitening = whitening(&self.posterior(at, cluster)?.root);
            packs[at / LANES].set(at % LANES, cluster.count, &cluster.mean, &whitening);
        }
        let (mut odds, mut changed) = (vec![Lanes::ZERO; packs.len()], vec![false; k]);
        let backward: bool = rng.random();
        let (rows, d, labels) = (self.rows, self.d, &mut self.labels);
        vectorised!(simd => for step in (0..scans).flat_map(|_| 0..n) {
            let row = if backward { n - 1 - step } else { step };
            let (values, old) = (&rows[row * d..][..d], labels[row]);
            if packs[old / LANES].count.0[old % LANES] < 2.0 {
                continue;
            }
            let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
            let places = Lanes(std::array::from_fn(|lane| lane as f64)).load(simd);
            for (at, (pack, odds)) in packs.iter_mut().zip(&mut odds).enumerate() {
                let sign = places.simd_eq(old as f64 - (at * LANES) as f64).select(-one, one);
                *odds = pack.score(simd, #[inline(always)] |i| splat(simd, values[i]), sign).lanes();
            }
            // The present label's weight is finite, and none can be e^700 times as much and yet lose.
            let own = flat(&odds)[old];
            for odds in &mut odds {
                *odds = (odds.load(simd) - own).min(700.0).exp().lanes();
            }
            let new = random::categorical(&flat(&odds)[..k], rng);
            if new == old || flat(&odds)[new] == 0.0 {
                continue;
            }
            for (at, pack) in packs.iter_mut().enumerate() {
                let places = places + (at * LANES) as f64;
                pack.update(simd, places.simd_eq(old as f64).select(-one, places.simd_eq(new as f64).select(one, zero)));
            }
            (labels[row], changed[old], changed[new]) = (new, true, true);
        });
        self.recount(&changed);
        Some(())
    }
}
