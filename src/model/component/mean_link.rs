//! How a component's mean depends on its first coordinate, so that moves can hold a mixture's mean.

/// That coordinate, as a function of the mean.
#[derive(Clone, Copy)]
pub(crate) enum MeanLink {
    Identity,
    Log,
    /// The log of its reciprocal, such as the log rate of waiting times.
    NegativeLog,
    Logit,
}

impl MeanLink {
    /// The (a, b) for which a step δ along the tangent at θ leads to θ + ln(1 + aδ) − ln(1 − bδ).
    fn bends(self, at: f64) -> Option<[f64; 2]> {
        match self {
            Self::Identity => None,
            Self::Log => Some([1.0, 0.0]),
            Self::NegativeLog => Some([0.0, 1.0]),
            Self::Logit => Some([at, -at].map(|logit| 1.0 / (1.0 + libm::exp(logit)))),
        }
    }

    /// The coordinate after the mean has changed by `step` times its slope, and the log of the factor by which
    /// the slope changes. They are NaN if the mean leaves its range.
    pub fn shifted(self, from: f64, step: f64) -> (f64, f64) {
        let Some([a, b]) = self.bends(from) else { return (from + step, 0.0) };
        let [up, down] = [libm::log1p(a * step), libm::log1p(-b * step)];
        (from + up - down, up + down)
    }

    /// The step of [`Self::shifted`] that leads from one coordinate to another.
    pub fn step(self, from: f64, to: f64) -> f64 {
        self.bends(from).map_or(to - from, |[a, b]| libm::expm1(to - from) / (a + b * libm::exp(to - from)))
    }
}
