//! `docs/architecture.md` is true: imports run one way, and the paths that it names exist.

use std::fs;
use std::path::{Path, PathBuf};

const PAGE: &str = include_str!("../../docs/architecture.md");

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_in(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files_in(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn each_module_imports_only_from_those_below_it() {
    let list = PAGE.split("```").nth(1).unwrap();
    let layers: Vec<&str> = list.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
    let depth = |name: &str| layers.iter().position(|layer| *layer == name);
    for entry in root().join("src").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&name) {
            continue;
        }
        let own = depth(name).unwrap_or_else(|| panic!("the page does not list {name}"));
        for file in files_in(&path) {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            for rest in code.flat_map(|line| line.split("crate::").skip(1)) {
                let used = rest.split(|letter: char| !letter.is_alphabetic()).next().unwrap();
                assert!(depth(used).is_none_or(|other| other >= own), "{} uses {used}", file.display());
            }
        }
    }
}

#[test]
fn every_path_on_the_page_exists() {
    let paths: Vec<_> = PAGE.split('`').filter(|span| span.contains('/') && !span.contains(' ')).collect();
    assert!(paths.len() > 10);
    paths.iter().for_each(|path| assert!(root().join(path).exists(), "{path}"));
}
