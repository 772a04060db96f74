//! The generator, and variates that stay finite where a plain draw would underflow.

use fearless_simd::{mask64x8, u64x8};
use rand::{Rng as _, RngExt, SeedableRng};
use rand_distr::{Binomial, Distribution, Gamma, Open01, StandardNormal};

use super::level::vectorised;
use super::packed::{LANES, Lanes, flat, flat_mut};
use super::vector::*;

/// ChaCha with eight rounds: a counter-based generator with 2⁶⁴ streams for each key.
pub type Rng = rand_chacha::ChaCha8Rng;

/// Past this shape, rounding spoils Marsaglia and Tsang's (2000) test, which would pass all but 1e-11 of proposals.
const HUGE_SHAPE: f64 = 1e10;

/// The key for a seed and a label, such as a group's name. Nothing else goes into it.
pub fn key(seed: u64, label: &[impl AsRef<str>]) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new_derive_key("gibbous chain key");
    hasher.update(&seed.to_le_bytes());
    for part in label.iter().map(AsRef::as_ref) {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
    }
    hasher.finalize().into()
}

/// The start of one of a key's streams.
pub fn stream(key: [u8; 32], number: u64) -> Rng {
    let mut rng = Rng::from_seed(key);
    rng.set_stream(number);
    rng
}

/// Uniform on (0, 1).
#[inline]
pub fn uniform(rng: &mut Rng) -> f64 {
    rng.sample(Open01)
}

/// Standard normal.
#[inline]
pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

/// A standard logistic variate.
pub fn logistic(rng: &mut Rng) -> f64 {
    let u = uniform(rng);
    libm::log(u / (1.0 - u))
}

/// The log of a Gamma(shape, 1) draw. Below shape 1 it uses G(a) = G(a + 1) U^(1/a).
#[inline]
pub fn log_gamma(shape: f64, rng: &mut Rng) -> f64 {
    if shape < 1.0 {
        return log_gamma(shape + 1.0, rng) + libm::log(uniform(rng)) / shape;
    }
    if shape > HUGE_SHAPE {
        let cubed = shape - 1.0 / 3.0;
        return libm::log(cubed) + 3.0 * libm::log1p(normal(rng) / (9.0 * cubed).sqrt());
    }
    Gamma::new(shape, 1.0).map_or(f64::NAN, |gamma| libm::log(gamma.sample(rng).max(f64::MIN_POSITIVE)))
}

/// The successes in `trials`, a whole number.
#[inline]
pub fn binomial(trials: f64, probability: f64, rng: &mut Rng) -> f64 {
    Binomial::new(trials as u64, probability.min(1.0)).map_or(0.0, |binomial| binomial.sample(rng) as f64)
}

/// An index drawn in proportion to `weights`; the last one if they are all zero.
pub fn categorical(weights: &[f64], rng: &mut Rng) -> usize {
    let mut left = uniform(rng) * weights.iter().sum::<f64>();
    let reached = |weight: &f64| {
        left -= weight;
        left < 0.0
    };
    weights.iter().position(reached).unwrap_or(weights.len() - 1)
}

/// Leaves the first state for another, drawn by weight, by Liu's (1996) Metropolised Gibbs step. A state whose
/// log weight is NaN can be neither reached nor left.
pub fn metropolised_choice(log_weights: &[f64], rng: &mut Rng) -> usize {
    let top = log_weights.iter().copied().fold(f64::MIN, f64::max);
    let weights: Vec<f64> = log_weights.iter().map(|log| libm::exp(log - top).max(0.0)).collect();
    let all_but = |out: usize| (0..weights.len()).filter(|&at| at != out).map(|at| weights[at]).sum::<f64>();
    let proposed = 1 + categorical(&weights[1..], rng);
    let moves = !log_weights[0].is_nan() && uniform(rng) * all_but(proposed) < all_but(0);
    if moves { proposed } else { 0 }
}

/// Fills `out` with uniforms on (0, 1), each the midpoint of one of 2³² cells.
pub fn fill_uniform(out: &mut [Lanes], rng: &mut Rng) {
    let mut words = [[0u64; LANES]; 16];
    for out in out.chunks_mut(2 * words.len()) {
        let words = &mut words[..out.len().div_ceil(2)];
        rng.fill_bytes(bytemuck::cast_slice_mut(words));
        vectorised!(simd => for (pair, words) in out.chunks_mut(2).zip(&*words) {
            let words = u64x8::load_array_ref(simd, words);
            for (out, half) in pair.iter_mut().zip([words >> 32, words & 0xffff_ffff]) {
                let one_to_two: Vector<_> = ((half << 20) | (1f64.to_bits() | 1 << 19)).bitcast();
                *out = (one_to_two - 1.0).lanes();
            }
        });
    }
}

/// Fills `out`, of even length, with standard normals by Box and Muller's method.
pub fn fill_normal(out: &mut [Lanes], rng: &mut Rng) {
    fill_uniform(out, rng);
    vectorised!(simd => for [first, second] in out.as_chunks_mut().0 {
        let radius = (first.load(simd).ln_positive() * -2.0).sqrt();
        // In quarter turns from -2 to 2: cos t = sin(1 - |t|), and |sin t| = sin(1 - |1 - |t||).
        let turn = second.load(simd).fma(4.0, -2.0);
        let complement = splat(simd, 1.0) - turn.abs();
        let sine = (splat(simd, 1.0) - complement.abs()).sin_quarter_turns();
        let negative: mask64x8<_> = turn.simd_lt(0.0);
        *first = (radius * complement.sin_quarter_turns()).lanes();
        *second = (radius * negative.select(-sine, sine)).lanes();
    });
}

/// Fills `out` with the logs of Gamma(shape, 1) draws, by Marsaglia and Tsang's method. The few lanes
/// that it rejects are drawn again one at a time.
pub fn fill_log_gamma(shapes: &[Lanes], out: &mut [Lanes], scratch: &mut Vec<Lanes>, rng: &mut Rng) {
    let count = shapes.len().next_multiple_of(2);
    scratch.resize(3 * count, Lanes::ZERO);
    let (normals, uniforms) = scratch.split_at_mut(count);
    let any_small = flat(shapes).iter().fold(false, |any, &shape| any | (shape < 1.0));
    fill_normal(normals, rng);
    fill_uniform(&mut uniforms[..if any_small { 2 * count } else { count }], rng);
    vectorised!(simd => for (pack, out) in out.iter_mut().enumerate() {
        let (shape, z) = (shapes[pack].load(simd), normals[pack].load(simd));
        let small = shape.simd_lt(1.0);
        let d = small.select(shape + 1.0, shape) - 1.0 / 3.0;
        let root = z / (d * 9.0).sqrt() + 1.0;
        let cube = (root * root * root).max(1e-300);
        let log_cube = cube.ln_positive();
        let bound = (z * z).fma(0.5, d * (log_cube - (cube - 1.0)));
        let accepted = root.simd_gt(0.0) & uniforms[pack].load(simd).ln_positive().simd_lt(bound);
        let mut log = d.ln_positive() + log_cube;
        if any_small {
            log = small.select(log + uniforms[count + pack].load(simd).ln_positive() / shape, log);
        }
        *out = accepted.select(log, splat(simd, f64::NAN)).lanes();
    });
    for (log, &shape) in flat_mut(out).iter_mut().zip(flat(shapes)).filter(|(log, _)| log.is_nan()) {
        *log = log_gamma(shape, rng);
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{ContinuousCDF, Normal};

    use super::*;

    /// Kolmogorov and Smirnov's test, with a false-alarm rate of 1e-5.
    fn assert_uniform(mut values: Vec<f64>) {
        values.sort_by(f64::total_cmp);
        let n = values.len() as f64;
        let gap =
            values.iter().enumerate().map(|(i, u)| (u - (i as f64 + 0.5) / n).abs()).fold(0.0, f64::max);
        assert!(gap * n.sqrt() < 2.47, "{gap}");
    }

    #[test]
    fn bulk_normals_are_normal_and_independent() {
        let mut normals = vec![Lanes::ZERO; 50_000];
        fill_normal(&mut normals, &mut stream(key(1, &[""; 0]), 0));
        let cdf = |z: f64| Normal::standard().cdf(z);
        assert_uniform(flat(&normals).iter().map(|&z| cdf(z)).collect());
        let mixed =
            normals.chunks(2).flat_map(|pair| (0..LANES).map(|i| 0.6 * pair[0].0[i] + 0.8 * pair[1].0[i]));
        assert_uniform(mixed.map(cdf).collect());
    }

    #[test]
    fn tiny_gamma_shapes_stay_finite_and_right() {
        // As the shape a goes to 0, G^a becomes uniform.
        let mut rng = stream(key(1, &[""; 0]), 1);
        assert_uniform((0..100_000).map(|_| libm::exp(1e-5 * log_gamma(1e-5, &mut rng))).collect());
    }

    #[test]
    fn bulk_gammas_are_gamma() {
        let shapes = Lanes([0.05, 0.7, 1.0, 1.8, 4.0, 30.0, 1e3, 2.5]);
        let mut logs = vec![Lanes::ZERO; 40_001];
        fill_log_gamma(
            &vec![shapes; logs.len()],
            &mut logs,
            &mut Vec::new(),
            &mut stream(key(1, &[""; 0]), 2),
        );
        for (lane, shape) in shapes.0.into_iter().enumerate() {
            assert_uniform(
                logs.iter().map(|log| statrs::function::gamma::gamma_lr(shape, log.0[lane].exp())).collect(),
            );
        }
    }

    #[test]
    fn labels_are_not_run_together() {
        assert_ne!(key(1, &["ab", "c"]), key(1, &["a", "bc"]));
    }
}
