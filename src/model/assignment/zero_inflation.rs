//! A point mass at zero beside the components. It is one more slot: a component fixed where it gives only zeros.

use super::contract::Expansion;
use super::weights::Weights;
use crate::Result;
use crate::math::level::vectorised;
use crate::math::packed::{Lanes, Packed};
use crate::math::random::Rng;
use crate::math::vector::*;
use crate::model::prior::{Argument, PriorTable, Range};

/// The Beta prior that is flat.
const DEFAULT_SHAPE: f64 = 1.0;

/// The weight of the structural zero, and its complement. If it is free, its logit is a point's last coordinate.
pub(crate) struct ZeroInflation(Weights);

impl ZeroInflation {
    pub const NAME: &str = "zero_weight";

    pub fn read(table: &mut PriorTable) -> Result<Self> {
        let arguments = ["alpha", "beta"].map(|name| Argument::number(name, Range::SHAPE, DEFAULT_SHAPE));
        let concentrations = table.prior("zero_weight.beta", 1, arguments)?.concat();
        let fixed = table.fixed((Self::NAME, Self::NAME), 1, &[], Range::PROBABILITY)?.remove(0);
        Weights::new(&concentrations, &[fixed.map(|weight| weight[0]), None], "model.fixed.zero_weight")
            .map(Self)
    }

    pub fn dimension(&self) -> usize {
        self.0.dimension()
    }

    pub fn fixed(&self) -> Option<f64> {
        self.0.fixed(0)
    }

    /// Sets a point's coordinate from the logs of the weight and its complement.
    pub fn pack(&self, logs: [f64; 2], point: &mut [f64]) {
        let start = point.len() - self.dimension();
        self.0.pack(&logs, &mut point[start..]);
    }

    /// Draws the weight, given how many rows are structural zeros and how many are not.
    pub fn update(&self, members: [f64; 2], point: &mut [f64], rng: &mut Rng) {
        let mut logs = [0.0; 2];
        self.0.update(|side| members[side], &mut logs, rng);
        self.pack(logs, point);
    }

    /// Scales the components' shares down, and fills the last column of both tables with its own.
    pub fn expand(&self, points: &Packed, out: &mut Expansion) {
        let (start, last) = (points.width() - self.dimension(), out.log_values.width() - 1);
        vectorised!(simd => for pack in 0..points.packs() {
            let mut sides = [Lanes::ZERO; 2];
            let (log_prior, log_jacobian) = self.0.expand(simd, &points.pack(pack)[start..], &mut sides);
            out.log_prior[pack] = (out.log_prior[pack].load(simd) + log_prior).lanes();
            out.log_jacobian[pack] = (out.log_jacobian[pack].load(simd) + log_jacobian).lanes();
            let log_shares = out.log_shares.pack_mut(pack);
            for log_share in &mut *log_shares {
                *log_share = (log_share.load(simd) + sides[1].load(simd)).lanes();
            }
            (log_shares[log_shares.len() - 1], out.log_values.pack_mut(pack)[last]) = (sides[0], sides[0]);
        });
    }
}
