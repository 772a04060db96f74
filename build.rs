//! Fingerprints the code that makes draws, so that no build continues another's chains.

#[path = "build_support/sources.rs"]
mod sources;

use std::hash::Hasher;
use std::path::Path;
use std::{fs, io};

use twox_hash::XxHash64;

/// The starts of the names of the crates whose arithmetic reaches a draw or a saved state.
const CRATES: [&str; 7] = ["fearless_simd", "libm", "postcard", "rand", "realfft", "rustfft", "statrs"];

fn main() -> io::Result<()> {
    let mut hasher = XxHash64::with_seed(sources::hash_sources(Path::new("src"))?);
    sources::DRAW_SOURCES.iter().for_each(|name| println!("cargo::rerun-if-changed=src/{name}"));
    // The binary embeds the examples.
    println!("cargo::rerun-if-changed=configs");
    // `cargo package` includes the lock file, but a vendored copy may lack it.
    if let Ok(lock) = fs::read_to_string("Cargo.lock") {
        println!("cargo::rerun-if-changed=Cargo.lock");
        for (name, version) in lock.lines().zip(lock.lines().skip(1)) {
            if CRATES.iter().any(|start| name.starts_with(&format!("name = \"{start}"))) {
                hasher.write(format!("{name}{version}").as_bytes());
            }
        }
    }
    println!("cargo::rustc-env=GIBBOUS_SOURCES={:016x}", hasher.finish());
    Ok(())
}
