//! A Wishart prior on precision matrices, whose shape and size are learnt from the components:
//!
//! ```text
//! Λ[j] ~ Wishart(df, rate df spread[j]² Ω)        Ω ~ Wishart(ν, mean V)
//! ```
//!
//! A large df gives the components one shape, which is how clusters are found in many columns and few rows.
//! Ω integrates out. With B = ν V⁻¹, t = spread², and m components that share Ω, the density is
//! Π (df t)^(df d / 2) |Λ|^((df − d − 1) / 2) / Γ(df / 2) × |B|^(ν / 2) Γ(N / 2) / (Γ(ν / 2) |B + df Σ t Λ|^(N / 2)),
//! where N = m df + ν and Γ is d-variate. The spreads do not, so each is the coordinate after its matrix's.

mod update;

use std::sync::{Arc, OnceLock};

use super::cholesky;
use super::contract::{BatchDensity, Place, Places, Prior};
use super::gamma_prior::GammaPrior;
use super::link::Link;
use super::range::Range;
use super::regimes::{Regime, Regimes};
use super::table::{Argument, PriorTable};
use super::wishart::{Factored, check_freedom, multivariate_log_gamma};
use crate::Result;
use crate::math::level::vectorised;
use crate::math::linear::{Matrix, entry};
use crate::math::packed::{LANES, Lanes, Packed};
use crate::math::random::Rng;
use crate::math::vector::*;

/// The default degrees of freedom, in units of d + 2, the fewest that give a covariance a mean. Chains pass
/// between values that differ twofold. Past the last, a component pays hardly less for its covariance, and mixes slower.
const DEFAULT_DFS: [f64; 4] = [1.0, 2.0, 4.0, 8.0];
/// Components with shapes of their own are the exception, which the data must ask for.
const DEFAULT_SHARED: f64 = 0.95;
/// Nominal nanoseconds for each matrix of the density: for each column, and each of its d³ / 6 products.
const MATRIX_COST: [f64; 2] = [2.5, 0.15];

pub(crate) struct HierarchicalWishart {
    name: &'static str,
    regimes: Vec<Regime>,
    hyper_df: f64,
    /// B, and the log of its determinant.
    hyper_rate: Matrix,
    log_hyper_determinant: f64,
    /// [`HierarchicalWishart::constants`] for each number of components, once it is needed.
    constants: Vec<OnceLock<Vec<(f64, f64)>>>,
    /// Without it, every spread is 1.
    spread: Option<Arc<GammaPrior>>,
}

impl HierarchicalWishart {
    /// Reads `NAME.hierarchical_wishart` for `d` columns. The default is scaled to the data's covariance.
    pub fn read(
        table: &mut PriorTable,
        name: &'static str,
        d: usize,
        covariance: Option<&Matrix>,
    ) -> Result<Self> {
        let path = format!("{name}.hierarchical_wishart");
        let arguments = [
            table.list(&path, "dfs", Range::SHAPE, DEFAULT_DFS.map(|df| df * (d + 2) as f64).into()),
            Argument::number("hyper_df", Range::SHAPE, d as f64),
            Argument::matrix("hyper_mean", d, covariance.cloned()),
            Regime::shared_argument(DEFAULT_SHARED),
        ];
        let [dfs, hyper_df, mean, shared] = table.prior(&path, 1, arguments)?;
        check_freedom(&dfs, d, &path, "dfs")?;
        check_freedom(&hyper_df, d, &path, "hyper_df")?;
        let (hyper_df, root) = (hyper_df[0], table.root(&format!("{path}.hyper_mean"), d, &mean)?);
        Ok(Self {
            name,
            regimes: Regime::all(&dfs, shared[0]),
            hyper_df,
            hyper_rate: root.inverse_lower().transposed().gram().scaled(hyper_df),
            log_hyper_determinant: d as f64 * libm::log(hyper_df) - 2.0 * root.log_diagonal(),
            constants: vec![OnceLock::new(); table.components + 1],
            spread: None,
        })
    }

    /// The same with spreads, which must be the next parameter.
    pub fn with_spread(self, spread: Option<Arc<GammaPrior>>) -> Self {
        Self { spread, ..self }
    }

    #[inline(always)]
    fn d(&self) -> usize {
        self.hyper_rate.size()
    }

    /// For so many components: what each regime's term has besides the matrices, and the power of each |B + df Σ t Λ|.
    fn constants(&self, components: usize) -> &[(f64, f64)] {
        let (d, count) = (self.d(), components as f64);
        let of_regime = |&Regime { log_weight, strength: df, is_shared }: &Regime| {
            let (shapes, sharers) = if is_shared { (1.0, count) } else { (count, 1.0) };
            let power = (sharers * df + self.hyper_df) / 2.0;
            let of_component = df * d as f64 / 2.0 * libm::log(df) - multivariate_log_gamma(d, df / 2.0);
            let of_shape = self.hyper_df / 2.0 * self.log_hyper_determinant
                + multivariate_log_gamma(d, power)
                - multivariate_log_gamma(d, self.hyper_df / 2.0);
            (log_weight + count * of_component + shapes * of_shape, power)
        };
        self.constants[components].get_or_init(|| self.regimes.iter().map(of_regime).collect())
    }

    /// Where a place's ln spread is.
    #[inline(always)]
    fn spread_at(&self, place: Place) -> Option<usize> {
        self.spread.as_ref().map(|_| place.at + entry(self.d(), 0))
    }

    /// spread².
    fn size(&self, place: Place, theta: &[f64]) -> f64 {
        self.spread_at(place).map_or(1.0, |at| libm::exp(2.0 * theta[at]))
    }

    /// A draw of Ω given the components that share it, unless rounding prevents it.
    fn draw_shape(&self, df: f64, sharers: &[Place], theta: &[f64], rng: &mut Rng) -> Option<Matrix> {
        let mut rate = self.hyper_rate.clone();
        for &place in sharers {
            rate.add_scaled(df * self.size(place, theta), &cholesky::precision(self.d(), &theta[place.at..]));
        }
        let posterior = Factored { df: self.hyper_df + df * sharers.len() as f64, root: rate.cholesky()? };
        Some(posterior.draw(rng).transposed().gram())
    }
}

impl Prior for HierarchicalWishart {
    fn name(&self) -> &'static str {
        self.name
    }

    fn link(&self) -> Link {
        Link::Cholesky(self.d())
    }

    fn range(&self) -> Range {
        Range::REAL
    }

    fn is_same(&self, _: usize, _: usize) -> bool {
        true
    }

    /// Given its own spread too.
    fn draw(&self, earlier: Places, place: Place, theta: &mut [f64], rng: &mut Rng) {
        let Regime { strength: df, is_shared, .. } = self.regimes[self.draw_regime(earlier, theta, rng)];
        let sharers: Vec<Place> = earlier.free().filter(|_| is_shared).collect();
        let rate =
            self.draw_shape(df, &sharers, theta, rng).map(|shape| shape.scaled(df * self.size(place, theta)));
        if let Some(root) = rate.and_then(|rate| rate.cholesky()) {
            cholesky::store(&Factored { df, root }.draw(rng), &mut theta[place.at..]);
        }
    }

    /// In each entry, a component's precision grows by df rows, and Ω's falls from that given the components
    /// to that given the rows.
    fn log_narrowing(&self, places: Places, theta: &[f64], members: &[f64]) -> f64 {
        let terms = self.log_terms(places, &Packed::from_rows(theta.len(), [theta]));
        let likeliest = terms.row(0).zip(&self.regimes).max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, &Regime { strength: df, is_shared, .. })) = likeliest else { return 0.0 };
        let members: Vec<f64> = places.free().map(|place| members[place.slot]).collect();
        let of_sharers = |members: &[f64]| {
            let own: f64 = members.iter().map(|n| libm::log((n + df) / (n + 1.0))).sum();
            let rows: f64 = members.iter().map(|n| n * df / (n + df)).sum();
            own + libm::log((self.hyper_df + rows) / (self.hyper_df + members.len() as f64 * df))
        };
        let sets = members.chunks(if is_shared { members.len().max(1) } else { 1 });
        0.5 * entry(self.d(), 0) as f64 * sets.map(of_sharers).sum::<f64>()
    }

    fn cost(&self, components: usize) -> f64 {
        let d = self.d() as f64;
        (2 * components + self.regimes.len()) as f64 * d * (MATRIX_COST[0] + MATRIX_COST[1] * d * d / 6.0)
    }

    /// The precisions' scale is multiplied.
    fn widened(self, factor: f64) -> Self {
        let log_hyper_determinant = self.log_hyper_determinant + self.d() as f64 * libm::log(factor);
        Self { hyper_rate: self.hyper_rate.scaled(factor), log_hyper_determinant, ..self }
    }
}

impl Regimes for HierarchicalWishart {
    fn log_terms(&self, places: Places, theta: &Packed) -> Packed {
        let (d, constants) = (self.d(), self.constants(places.free().count()));
        let (mut terms, entries) = (Packed::new(theta.rows(), self.regimes.len()), entry(d, 0));
        // Each slot's t Λ, and then their sum.
        let mut weighted = vec![Lanes::ZERO; (places.slots.len() + 1) * entries];
        // The regime and the place in `weighted` of each determinant.
        let mut needed = Vec::new();
        for (index, regime) in self.regimes.iter().enumerate() {
            needed.extend(regime.is_shared.then_some((index, places.slots.len() * entries)));
            needed.extend(
                places.free().filter(|_| !regime.is_shared).map(|place| (index, place.slot * entries)),
            );
        }
        // A lone point's determinants share the lanes.
        let together = if theta.rows() == 1 { LANES } else { 1 };
        let (mut rate, mut row) = (vec![Lanes::ZERO; entries], vec![Lanes::ZERO; d]);
        vectorised!(simd => for pack in 0..theta.packs() {
            let (theta, terms, zero) = (theta.pack(pack), terms.pack_mut(pack), splat(simd, 0.0));
            let (mut log_roots, mut log_spreads) = (zero, zero);
            let (each, total) = weighted.split_at_mut(places.slots.len() * entries);
            total.fill(Lanes::ZERO);
            for place in places.free() {
                let log_spread = self.spread_at(place).map_or(&Lanes::ZERO, |at| &theta[at]).load(simd);
                let own = &mut each[place.slot * entries..][..entries];
                cholesky::weighted_precision(simd, &theta[place.at..], (log_spread * 2.0).exp(), &mut row, own);
                for (total, own) in total.iter_mut().zip(own) {
                    *total = (total.load(simd) + own.load(simd)).lanes();
                }
                log_spreads += log_spread;
                for i in 0..d {
                    log_roots += theta.at(simd, place.at + entry(i, i));
                }
            }
            for ((term, regime), (constant, _)) in terms.iter_mut().zip(&self.regimes).zip(constants) {
                let df = regime.strength;
                *term = log_roots.fma(df - d as f64 - 1.0, log_spreads.fma(df * d as f64, *constant)).lanes();
            }
            for batch in needed.chunks(together) {
                let of_lane = |lane: usize| batch[lane % batch.len()];
                let df = Lanes(std::array::from_fn(|lane| self.regimes[of_lane(lane).0].strength)).load(simd);
                let starts: [usize; LANES] = std::array::from_fn(|lane| of_lane(lane).1);
                for i in 0..d {
                    for (at, &hyper) in (entry(i, 0)..).zip(&self.hyper_rate.row(i)[..=i]) {
                        let matrix = if together == 1 { weighted[starts[0] + at] } else { Lanes(starts.map(|start| weighted[start + at].0[0])) };
                        rate[at] = matrix.load(simd).fma(df, hyper).lanes();
                    }
                }
                let logs = cholesky::log_determinant(simd, &mut rate, &mut row).lanes();
                for (lane, &(index, _)) in batch.iter().enumerate() {
                    let log = if together == 1 { logs } else { Lanes::splat(logs.0[lane]) };
                    terms[index] = log.load(simd).fma(-constants[index].1, terms[index].load(simd)).lanes();
                }
            }
        });
        terms
    }
}

impl BatchDensity for HierarchicalWishart {
    fn add_log_density(&self, places: Places, theta: &Packed, out: &mut [Lanes]) {
        self.add_mixture(places, theta, out);
    }
}
