//! Tells apart builds whose draws may differ.

use crate::math::random;

/// Identifies the code that makes draws: a hash of the sources and locked crates, from `build.rs`, and of a
/// few numbers from the crates that were really linked, since `cargo install` may ignore the lock file.
pub(super) fn fingerprint() -> String {
    let mut hasher = blake3::Hasher::new();
    hasher.update(env!("GIBBOUS_SOURCES").as_bytes());
    let mut rng = random::stream(random::key(1, &["a group"]), 0);
    for _ in 0..64 {
        let (normal, uniform) = (random::normal(&mut rng), random::uniform(&mut rng));
        hasher.update(bytemuck::cast_slice(&[libm::exp(normal), libm::log(uniform), libm::lgamma(uniform)]));
    }
    format!("{:.16}", hasher.finalize().to_hex().as_str())
}
