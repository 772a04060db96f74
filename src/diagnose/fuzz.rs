//! The fuzz targets for other samplers' draws.

use std::fs;
use std::path::PathBuf;

use super::chains::{Alarm, Chains, Selection};
use super::column_store::SpillBudget;
use crate::{ErrorKind, Result};

/// Divides an input into files.
const SEPARATOR: u8 = 0x1e;

/// The bits of each variable and then each alarm, ensemble after ensemble, read in batches of `rows`.
fn read_all(paths: &[PathBuf], selection: &Selection, bytes: usize, rows: usize) -> Result<Vec<Vec<u64>>> {
    let chains = Chains::open(paths, selection, &SpillBudget::new(bytes))?;
    let (mut columns, mut values) = (vec![Vec::new(); chains.variables.len() + 2], Vec::new());
    for batch in chains.batches(rows) {
        let draws: usize = batch.ensembles.iter().map(|ensemble| ensemble.chains() * ensemble.draws).sum();
        assert!(draws > 0);
        for (index, column) in columns.iter_mut().enumerate() {
            match index.checked_sub(chains.variables.len()) {
                None => batch.read(index, &mut values)?,
                Some(alarm) => {
                    batch.read_alarm([Alarm::Divergent, Alarm::DeepestTree][alarm], &mut values)?
                }
            }
            assert!(values.len() == draws || (values.is_empty() && index >= chains.variables.len()));
            column.extend(values.iter().map(|value| value.to_bits()));
        }
    }
    Ok(columns)
}

/// Files must give the same draws from memory in one batch as from disk in many, or be refused.
fn read_both_ways(input: &[u8], names: [&str; 3]) {
    let folder = tempfile::tempdir().unwrap();
    let files = input.split(|&byte| byte == SEPARATOR).filter(|file| !file.is_empty());
    let write = |(file, name)| {
        let path = folder.path().join(name);
        fs::write(&path, file).unwrap();
        path
    };
    let paths: Vec<PathBuf> = files.zip(names).map(write).collect();
    if paths.is_empty() {
        return;
    }
    // Separators at the start choose an option.
    let mut selection = Selection::default();
    match input {
        [SEPARATOR, SEPARATOR, ..] => selection.variables.push("*a*".into()),
        [SEPARATOR, ..] => selection.by.push("g".into()),
        _ => {}
    }
    match read_all(&paths, &selection, 1 << 24, usize::MAX) {
        Ok(in_memory) => assert_eq!(in_memory, read_all(&paths, &selection, 64, 1).unwrap()),
        Err(error) => assert_eq!(error.kind(), ErrorKind::Input, "{error}"),
    }
}

/// Reads up to three Stan or plain tables.
pub fn draws(input: &[u8]) {
    read_both_ways(input, ["1.csv", "2.csv", "3.csv"]);
}

/// Reads a CODA index and up to two chains.
pub fn coda(input: &[u8]) {
    read_both_ways(input, ["CODAindex.txt", "CODAchain1.txt", "CODAchain2.txt"]);
}
