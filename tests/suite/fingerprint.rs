//! Which changes to the sources stop a user from resuming a run.

#[path = "../../build_support/sources.rs"]
mod sources;

use std::fs;

use sources::{DRAW_SOURCES, hash_sources};

const MODULE: &str = r#"
//! A sampler.
use crate::wording::listed;

mod slice;
#[cfg(test)]
mod checks;

const LOGIT: &str = "log(p) - log1m(p)";

/// One step.
fn step(size: f64, names: &[String]) -> Result<f64> {
    // Larger steps are refused.
    let name = format!("rate[{size}]");
    let note = names.iter().map(|name| format!("{name} is stuck"));
    if size > 2.0 {
        shrink(size, 1);
    }
    grow();
    match size {
        0.0 => return Err(Error::input("zero").with_help("raise the size")),
        1.0 => refuse("the size is one"),
        _ => Ok(0.5 * size),
    }
}

#[cfg(test)]
mod tests {
    fn expected() -> u8 { 7 }
}
"#;

/// The hash of a source tree that has these files, and nothing in the other [`DRAW_SOURCES`].
fn hash(files: &[(&str, &str)]) -> u64 {
    let src = tempfile::tempdir().unwrap();
    let empty = DRAW_SOURCES
        .map(|name| if name.ends_with(".rs") { name.to_owned() } else { format!("{name}/mod.rs") });
    for (name, text) in empty.iter().map(|name| (name.as_str(), "")).chain(files.iter().copied()) {
        let path = src.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    hash_sources(src.path()).unwrap()
}

fn changes_the_hash(old: &str, new: &str) -> bool {
    assert!(MODULE.contains(old), "{old}");
    hash(&[("sampler/mod.rs", MODULE)]) != hash(&[("sampler/mod.rs", &MODULE.replace(old, new))])
}

#[test]
fn comments_tests_messages_and_their_layout_do_not_count() {
    for (old, new) in [
        ("//! A sampler.", "//! The sampler."),
        ("/// One step.", "/// A step,\n/// of any size."),
        ("// Larger steps are refused.", "/* \"Large\" steps shrink. */"),
        ("{ 7 }", "{ 8 }"),
        ("wording::listed", "wording::{counted, listed}"),
        (r#"input("zero")"#, r#"input(format!("{size}"))"#),
        (r#".with_help("raise the size")"#, ""),
        (r#"refuse("the size is one"),"#, "{\nrefuse(\n\"a size of `1` is too small\",\n)\n}"),
        (r#"format!("{name} is stuck")"#, r#"{ format!("{} never moves", listed(name, 3)) }"#),
        (
            r#"return Err(Error::input("zero").with_help("raise the size")),"#,
            r#"{ return Err(Error::input("it is 0")); }"#,
        ),
    ] {
        assert!(!changes_the_hash(old, new), "{new}");
    }
}

#[test]
fn code_constants_names_and_formulas_count() {
    for (old, new) in [
        ("0.5 * size", "0.6 * size"),
        ("0.5 * size", "0.5 / size"),
        ("size > 2.0", "size >= 2.0"),
        ("shrink(size, 1)", "shrink(1, size)"),
        ("    }\n    grow();", "    grow();\n    }"),
        ("log(p) - log1m(p)", "log(p) + log1m(p)"),
        ("rate[{size}]", "mean[{size}]"),
    ] {
        assert!(changes_the_hash(old, new), "{new}");
    }
}

#[test]
fn only_the_listed_sources_count() {
    let with = |name| hash(&[("sampler/mod.rs", MODULE), (name, "fn added() {}")]);
    let before = hash(&[("sampler/mod.rs", MODULE)]);
    for name in
        ["results/verdict.rs", "config/settings.rs", "data/table.rs", "sampler/checks.rs", "sampler/notes.md"]
    {
        assert_eq!(with(name), before, "{name}");
    }
    for name in ["sampler/slice.rs", "model/family/new.rs", "config/sampler.rs"] {
        assert_ne!(with(name), before, "{name}");
    }
    assert!(hash_sources(tempfile::tempdir().unwrap().path()).is_err());
}
