//! Fingerprints the code that makes and stores draws, so that no build continues another's chains.

use std::hash::Hasher;
use std::path::Path;
use std::{fs, io};

use twox_hash::XxHash64;

/// Everything in `src` counts unless it is listed here. What `data` reads is hashed at run time.
const BYSTANDERS: [&str; 6] = ["cli", "data", "main.rs", "markov", "report", "wording.rs"];
/// The starts of the names of the crates whose arithmetic reaches a draw or a saved state.
const CRATES: [&str; 7] = ["fearless_simd", "libm", "postcard", "rand", "realfft", "rustfft", "statrs"];

fn add_sources(hasher: &mut XxHash64, path: &Path) -> io::Result<()> {
    if path.is_dir() {
        let mut entries = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.retain(|entry| !BYSTANDERS.iter().any(|name| *entry == Path::new("src").join(name)));
        entries.sort();
        return entries.iter().try_for_each(|entry| add_sources(hasher, entry));
    }
    if path.extension().is_some_and(|end| end == "rs") && !path.ends_with("tests.rs") {
        let text = fs::read_to_string(path)?;
        let code = text.lines().map(str::trim).filter(|line| !line.starts_with("//"));
        code.for_each(|line| hasher.write(line.as_bytes()));
    }
    Ok(())
}

fn main() -> io::Result<()> {
    let mut hasher = XxHash64::default();
    add_sources(&mut hasher, Path::new("src"))?;
    println!("cargo::rerun-if-changed=src");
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
