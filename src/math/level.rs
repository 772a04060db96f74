//! Chooses the vector instructions at run time, so that one binary is fast on every node.

use std::sync::OnceLock;

use fearless_simd::Level;

use crate::{Error, Result};

const VARIABLE: &str = "GIBBOUS_SIMD";

/// The token of a level that `vectorised!` compiles for.
pub trait Simd: fearless_simd::Simd {
    /// Whether it has no vector instructions. As a constant, it spares the compiler the other branch.
    const PORTABLE: bool = false;
}

#[cfg(target_arch = "x86_64")]
impl Simd for fearless_simd::x86::Avx512 {}
#[cfg(target_arch = "x86_64")]
impl Simd for fearless_simd::x86::Avx2 {}
#[cfg(target_arch = "aarch64")]
impl Simd for fearless_simd::aarch64::Neon {}
impl Simd for fearless_simd::Fallback {
    const PORTABLE: bool = true;
}

/// The levels that this processor can run, by name, fastest first.
pub fn available() -> Vec<(&'static str, Level)> {
    let detected = Level::new();
    let levels = [
        #[cfg(target_arch = "x86_64")]
        ("avx512", detected.as_avx512().map(Level::Avx512)),
        #[cfg(target_arch = "x86_64")]
        ("avx2", detected.as_avx2().map(Level::Avx2)),
        #[cfg(target_arch = "aarch64")]
        ("neon", detected.as_neon().map(Level::Neon)),
        ("portable", Some(Level::fallback())),
    ];
    levels.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

/// The level that `GIBBOUS_SIMD` asks for, or the fastest one.
pub fn requested() -> Result<(&'static str, Level)> {
    let levels = available();
    let asked = std::env::var_os(VARIABLE).unwrap_or_default();
    let found = levels.iter().find(|(name, _)| asked.is_empty() || asked.eq_ignore_ascii_case(name));
    found.copied().ok_or_else(|| {
        let names: Vec<_> = levels.iter().map(|(name, _)| *name).collect();
        Error::input(format!("{VARIABLE} is {asked:?}, which this processor does not offer"))
            .with_help(format!("unset it, or use one of: {}", names.join(", ")))
    })
}

/// The level in use. Every level gives the same bits.
#[inline]
pub fn current() -> Level {
    static LEVEL: OnceLock<Level> = OnceLock::new();
    *LEVEL.get_or_init(|| requested().map_or_else(|_| available()[0].1, |(_, level)| level))
}

/// Compiles `$body` once per level and runs the current one, with `$simd` as the level's token.
///
/// Whatever the body calls must be `#[inline(always)]`, closures too, to get the level's instructions.
macro_rules! vectorised {
    (at $level:expr, $simd:pat => $body:expr) => {
        match $level {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512(token) => $crate::math::level::vectorised!(@run token, $simd, $body),
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2(token) => $crate::math::level::vectorised!(@run token, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::Neon(token) => $crate::math::level::vectorised!(@run token, $simd, $body),
            _ => $crate::math::level::vectorised!(@run fearless_simd::Fallback::new(), $simd, $body),
        }
    };
    ($simd:pat => $body:expr) => {
        $crate::math::level::vectorised!(at $crate::math::level::current(), $simd => $body)
    };
    (@run $token:expr, $simd:pat, $body:expr) => {{
        let token = $token;
        fearless_simd::Simd::vectorize(
            token,
            #[inline(always)]
            || {
                let $simd = token;
                $body
            },
        )
    }};
}
pub(crate) use vectorised;
