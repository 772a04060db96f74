//! Each row has component j with probability wⱼ, whatever the other rows have.

mod allocation;
mod likelihood;
mod unrolled;

use super::contract::{Assignment, Costs, Expansion, Scoring};
use super::weights::{Weight, Weights};
use crate::Result;
use crate::data::Rows;
use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::Rng;
use crate::math::vector::*;
use crate::model::prior::{Argument, PriorTable, Range};

/// The Dirichlet prior that is flat.
const DEFAULT_CONCENTRATION: f64 = 1.0;

pub(crate) struct Independent(Weights);

impl Independent {
    /// A tenfold widening halves the concentration. It is a power of each weight, so a tenfold change would rule
    /// out every small component, or make an empty one free.
    pub fn read(table: &mut PriorTable) -> Result<Self> {
        let concentration = Argument::number("concentration", Range::SHAPE, DEFAULT_CONCENTRATION);
        let [mut concentrations] = table.prior("weight.dirichlet", table.components, [concentration])?;
        if let Some(factor) = table.widening_of("weight") {
            concentrations.iter_mut().for_each(|each| *each /= libm::exp2(libm::log10(factor)));
        }
        let fixed = table.fixed(("weight", "weight"), table.components, &[], Range::PROBABILITY)?;
        let fixed: Vec<_> = fixed.into_iter().map(|weight| Some(weight?[0])).collect();
        Weights::new(&concentrations, &fixed, "model.fixed.weight").map(Self)
    }
}

impl Assignment for Independent {
    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn columns(&self) -> Vec<(String, Option<f64>)> {
        (0..self.0.each.len()).map(|j| (format!("weight[{}]", j + 1), self.0.fixed(j))).collect()
    }

    fn unpack(&self, point: &[f64], logs: &mut Vec<f64>) {
        self.0.unpack(&point[..self.dimension()], logs);
    }

    fn pack(&self, logs: &[f64], point: &mut [f64]) {
        self.0.pack(logs, &mut point[..self.dimension()]);
    }

    fn swap(&self, logs: &mut [f64], a: usize, b: usize) {
        logs.swap(a, b);
    }

    fn is_swappable(&self, a: usize, b: usize) -> bool {
        self.has_free_weight(a) && self.has_free_weight(b) || self.is_same(a, b)
    }

    fn is_same(&self, a: usize, b: usize) -> bool {
        self.0.each[a] == self.0.each[b]
    }

    fn weight_coordinate(&self, component: usize) -> Option<usize> {
        self.0.coordinate(component)
    }

    fn has_free_weight(&self, component: usize) -> bool {
        matches!(self.0.each[component], Weight::Free(_))
    }

    fn concentration(&self) -> Option<f64> {
        let first @ Weight::Free(concentration) = self.0.each[0] else { return None };
        self.0.each.iter().all(|weight| *weight == first).then_some(concentration)
    }

    fn is_sparse(&self) -> bool {
        self.0.each.iter().any(|weight| matches!(weight, Weight::Free(concentration) if *concentration < 1.0))
    }

    fn expand(&self, points: &Packed, out: &mut Expansion) {
        vectorised!(simd => for pack in 0..points.packs() {
            let log_weights = out.log_values.pack_mut(pack);
            let (log_prior, log_jacobian) = self.0.expand(simd, &points.pack(pack)[..self.dimension()], log_weights);
            (out.log_prior[pack], out.log_jacobian[pack]) = (log_prior.lanes(), log_jacobian.lanes());
            for (log_share, log_weight) in out.log_shares.pack_mut(pack).iter_mut().zip(log_weights) {
                *log_share = log_weight.load(simd).lanes();
            }
        });
    }

    /// By rising frequency, so that rows seen once fill whole packs.
    fn arrange(&self, rows: &Rows) -> Vec<usize> {
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by(|&a, &b| rows.frequency[a].total_cmp(&rows.frequency[b]));
        order
    }

    fn costs(&self, scoring: Scoring) -> Costs {
        Costs { likelihood: likelihood::cost(scoring), labels: allocation::cost(scoring) }
    }

    fn add_log_likelihood(&self, scoring: Scoring, coefficients: &Packed, _: &Expansion, out: &mut [Lanes]) {
        likelihood::add(scoring, coefficients, out);
    }

    fn draw_labels(
        &self,
        scoring: Scoring,
        coefficients: OneLane,
        cost: f64,
        statistics: &mut Vec<f64>,
        rng: &mut Rng,
    ) -> f64 {
        let length = scoring.slots * scoring.family.sizes().statistics;
        statistics.resize(length + 1, 0.0);
        allocation::draw(scoring, coefficients, cost, statistics, rng);
        statistics[length]
    }

    fn update(&self, members: &dyn Fn(usize) -> f64, logs: &mut [f64], rng: &mut Rng) {
        self.0.update(members, logs, rng);
    }
}
