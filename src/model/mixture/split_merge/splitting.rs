//! The proposal for splitting a component: pairs that the data could hardly tell from their parent.

use crate::math::logs::logistic_log_density;
use crate::math::random::{self, Rng};
use crate::model::mixture::family::Pairing;

/// The degrees of freedom of the contrast's t distribution.
const FREEDOM: f64 = 4.0;

/// How a pair differs from its parent.
pub(super) struct Split {
    /// The log of the lighter weight over the heavier.
    pub ratio: f64,
    pub contrast: Vec<f64>,
}

impl Split {
    /// The lighter component's share of the pair.
    pub fn share(&self) -> f64 {
        1.0 / (1.0 + libm::exp(-self.ratio))
    }
}

pub(super) struct Splitting<'a> {
    pub pairing: &'a dyn Pairing,
    /// The leading numbers of a contrast that are locations whose gap the parent's spread takes up.
    hidden: usize,
    log_constant: f64,
}

/// The logistic scale of the ratio: the lighter of a pair may hold anything down to one observation.
fn ratio_scale(held: f64) -> f64 {
    1.0 + libm::log(1.0 + held) / 6.0
}

impl<'a> Splitting<'a> {
    pub fn new(pairing: &'a dyn Pairing, size: usize, hidden: usize) -> Self {
        let half = size as f64 / 2.0;
        let log_constant = libm::lgamma(FREEDOM / 2.0 + half)
            - libm::lgamma(FREEDOM / 2.0)
            - half * libm::log(FREEDOM * std::f64::consts::PI);
        Self { pairing, hidden, log_constant }
    }

    /// The scales of a contrast's hidden numbers, and of the rest. With share u, n observations notice a
    /// gap δ once u (1 − u) δ² nears 1 / √n, and a hidden one only through its third or fourth power.
    fn scales(&self, held: f64, share: f64) -> [f64; 2] {
        let gap = 1.0 / (share * (1.0 - share) * (1.0 + held).sqrt()).sqrt();
        match self.hidden {
            0 => [0.0, 2.0 * gap.min(1.0)],
            _ => [(1.1 * gap.sqrt()).min(1.5), (0.55 * gap).min(0.7)],
        }
    }

    /// Draws a split of a parent that holds about `held` observations.
    pub fn draw(&self, held: f64, split: &mut Split, rng: &mut Rng) {
        split.ratio = -ratio_scale(held) * random::logistic(rng).abs();
        let scales = self.scales(held, split.share());
        // −2 ln u is χ² with two degrees of freedom.
        let stretch = (FREEDOM / (-2.0 * libm::log(random::uniform(rng) * random::uniform(rng)))).sqrt();
        for (at, value) in split.contrast.iter_mut().enumerate() {
            *value = scales[usize::from(at >= self.hidden)] * stretch * random::normal(rng);
        }
    }

    /// The log density of [`Self::draw`].
    pub fn log_density(&self, held: f64, split: &Split) -> f64 {
        let (spread, scales) = (ratio_scale(held), self.scales(held, split.share()));
        let (hidden, rest) = split.contrast.split_at(self.hidden);
        let (mut squares, mut log_scales) = (0.0, 0.0);
        for (values, scale) in [hidden, rest].into_iter().zip(scales).filter(|(values, _)| !values.is_empty())
        {
            squares += values.iter().map(|value| (value / scale).powi(2)).sum::<f64>();
            log_scales += values.len() as f64 * libm::log(scale);
        }
        let power = (FREEDOM + split.contrast.len() as f64) / 2.0;
        logistic_log_density(split.ratio / spread) + libm::log(2.0 / spread) + self.log_constant
            - log_scales
            - power * libm::log1p(squares / FREEDOM)
    }
}
