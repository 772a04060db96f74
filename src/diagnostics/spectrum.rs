//! Lagged products at every lag by FFT, for chains that stay correlated for long.

use std::sync::{Arc, OnceLock};

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use super::shape::Shape;

type Plans = (Arc<dyn RealToComplex<f64>>, Arc<dyn ComplexToReal<f64>>);

/// The transforms for one shape, planned on first use: most columns never need them.
pub(super) struct Spectrum {
    pub shape: Shape,
    plans: OnceLock<Plans>,
}

impl Spectrum {
    pub fn new(shape: Shape) -> Self {
        Self { shape, plans: OnceLock::new() }
    }

    /// Appends all remaining lags to `products`. `centred(h, out)` writes half h less its mean.
    pub fn complete(&self, products: &mut Vec<f64>, centred: impl Fn(usize, &mut [f64])) {
        const SIZED_BY_PLAN: &str = "the plan made these buffers, and a power spectrum is real";
        let length = self.shape.half_length();
        let (forward, inverse) = self.plans.get_or_init(|| {
            // Padding to twice the length keeps the circular products from wrapping round.
            let padded =
                (2 * length).next_power_of_two().min(3 * (2 * length).div_ceil(3).next_power_of_two());
            let mut planner = RealFftPlanner::new();
            (planner.plan_fft_forward(padded), planner.plan_fft_inverse(padded))
        });
        let (mut signal, mut scratch) = (forward.make_input_vec(), forward.make_scratch_vec());
        let (mut transform, mut power) = (forward.make_output_vec(), forward.make_output_vec());
        for half in 0..self.shape.half_count() {
            centred(half, &mut signal[..length]);
            signal[length..].fill(0.0);
            forward.process_with_scratch(&mut signal, &mut transform, &mut scratch).expect(SIZED_BY_PLAN);
            for (total, term) in power.iter_mut().zip(&transform) {
                total.re += term.norm_sqr();
            }
        }
        inverse.process(&mut power, &mut signal).expect(SIZED_BY_PLAN);
        products.extend(signal[products.len()..length].iter().map(|sum| sum / signal.len() as f64));
    }
}
