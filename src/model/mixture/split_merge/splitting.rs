//! The proposal for splitting a component: pairs that the data could hardly tell from their parent.

use crate::math::logs::logistic_log_density;
use crate::math::random::{self, Rng};
use crate::model::mixture::tuning::{AVERAGED_CONTRAST, LOCATION_CONTRAST, RATIO_SCALES, SPREAD_CONTRAST};

/// The degrees of freedom of the contrast's t distribution, whose χ² is then two uniforms.
const FREEDOM: f64 = 4.0;

/// How a pair differs from its parent.
#[derive(Clone)]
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

pub(super) struct Splitting {
    /// If the pairing matches moments, how many numbers at the start of a contrast are locations. Otherwise 0.
    locations: usize,
    log_constant: f64,
}

/// The logistic scale of the ratio: the lighter of a pair may have anything down to one observation.
fn ratio_scale(expected_count: f64) -> f64 {
    1.0 + libm::log(1.0 + expected_count) / RATIO_SCALES
}

impl Splitting {
    pub fn new(size: usize, locations: usize) -> Self {
        let half = size as f64 / 2.0;
        let log_constant = libm::lgamma(FREEDOM / 2.0 + half)
            - libm::lgamma(FREEDOM / 2.0)
            - half * libm::log(FREEDOM * std::f64::consts::PI);
        Self { locations, log_constant }
    }

    /// The scales of a contrast's locations, and of the rest. With share u, n observations can detect a
    /// gap δ once u (1 − u) δ² nears 1 / √n. If the pair keeps its parent's variance, a gap between the
    /// locations shows only in the third and fourth moments, so it may be larger.
    fn scales(&self, expected_count: f64, share: f64) -> [f64; 2] {
        let gap = 1.0 / (share * (1.0 - share) * (1.0 + expected_count).sqrt()).sqrt();
        let capped = |gap: f64, [multiple, cap]: [f64; 2]| (multiple * gap).min(cap);
        match self.locations {
            0 => [0.0, capped(gap, AVERAGED_CONTRAST)],
            _ => [capped(gap.sqrt(), LOCATION_CONTRAST), capped(gap, SPREAD_CONTRAST)],
        }
    }

    /// Draws a split of a parent with about `expected_count` observations.
    pub fn draw(&self, expected_count: f64, split: &mut Split, rng: &mut Rng) {
        split.ratio = -ratio_scale(expected_count) * random::logistic(rng).abs();
        let scales = self.scales(expected_count, split.share());
        // −2 ln u is χ² with two degrees of freedom.
        let stretch = (FREEDOM / (-2.0 * libm::log(random::uniform(rng) * random::uniform(rng)))).sqrt();
        for (at, value) in split.contrast.iter_mut().enumerate() {
            *value = scales[usize::from(at >= self.locations)] * stretch * random::normal(rng);
        }
    }

    /// The log density of [`Self::draw`].
    pub fn log_density(&self, expected_count: f64, split: &Split) -> f64 {
        let (spread, scales) = (ratio_scale(expected_count), self.scales(expected_count, split.share()));
        let (locations, rest) = split.contrast.split_at(self.locations);
        let (mut squares, mut log_scales) = (0.0, 0.0);
        for (values, scale) in
            [locations, rest].into_iter().zip(scales).filter(|(values, _)| !values.is_empty())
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
