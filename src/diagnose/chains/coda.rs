//! CODA, as JAGS and BUGS write it: an index of each variable's lines, and a file for each chain.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::paths::files_beside;
use super::{ChainFile, ChainRows, Chains, Ensemble, Selection};
use crate::data::{ReadOptions, shown};
use crate::diagnose::column_store::{ColumnStore, Content, SpillBudget, TableHead};
use crate::{Error, Result};

/// The start that an index's name shares with its chains', in lower case.
fn index_stem(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_str()?.to_lowercase();
    name.strip_suffix("index.txt").or(name.strip_suffix(".ind")).map(str::to_owned)
}

pub(super) fn is_index(path: &Path) -> bool {
    index_stem(path).is_some()
}

/// The number of a chain's file, if it is named after `index`.
fn chain_number(index: &Path, path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?.to_lowercase();
    let rest = name.strip_prefix(&index_stem(index)?)?;
    let number = rest.strip_suffix(".txt").or(rest.strip_suffix(".out"))?.trim_start_matches("chain");
    if number.is_empty() { rest.ends_with(".out").then_some(1) } else { number.parse().ok() }
}

/// The index and the chains' files, if `paths` name either.
pub(super) fn find(paths: &[PathBuf]) -> Result<Option<(PathBuf, Vec<PathBuf>)>> {
    let (indices, mut chains): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| is_index(path));
    match &indices[..] {
        [] => {
            let is_their_index =
                |index: &PathBuf| chains.iter().all(|chain| chain_number(index, chain).is_some());
            let index = chains.first().and_then(|chain| files_beside(chain).into_iter().find(is_their_index));
            Ok(index.map(|index| (index, chains)))
        }
        [index] => {
            if chains.is_empty() {
                chains = files_beside(index);
                chains.retain(|path| chain_number(index, path).is_some());
                chains.sort_by_key(|path| chain_number(index, path));
            }
            Ok(Some((index.clone(), chains)))
        }
        [first, second, ..] => {
            let message = format!("{} and {} are both CODA indices", first.display(), second.display());
            Err(Error::input(message).with_help("name one index, and the chains that go with it"))
        }
    }
}

fn load(path: &Path, contents: &[Content], form: &str, budget: &Arc<SpillBudget>) -> Result<ColumnStore> {
    let options = ReadOptions {
        delimiter: Some(' '),
        decimal: Some('.'),
        header: Some(false),
        ..ReadOptions::default()
    };
    let head = TableHead::open(path, &options, &[])?;
    if head.names.len() != contents.len() {
        let error = head.error(format!("this is not a CODA {form}"));
        return Err(error.with_help("give the files that JAGS's `coda` command wrote, and no others"));
    }
    head.load(contents, false, budget)
}

/// Each variable's name and its rows in a chain's file.
fn read_index(path: &Path, budget: &Arc<SpillBudget>) -> Result<Vec<(String, Range<usize>)>> {
    let contents = [Content::Labels, Content::Numbers, Content::Numbers];
    let columns =
        load(path, &contents, "index, whose lines have a name, a first line and a last line", budget)?;
    let mut values = [const { Vec::new() }; 3];
    values.iter_mut().enumerate().try_for_each(|(column, out)| columns.read(column, 0..columns.rows, out))?;
    let entry = |row: usize| {
        let [name, first, last] = values.each_ref().map(|column| column[row]);
        let name = columns.label(0, name);
        if first >= 1.0 && last >= first && first.fract() == 0.0 && last.fract() == 0.0 {
            return Ok((name, first as usize - 1..last as usize));
        }
        let error = columns.error(format!("{} cannot run from line {first} to line {last}", shown(&name)));
        Err(error.with_help("write the CODA files again"))
    };
    (0..columns.rows).map(entry).collect()
}

pub(super) fn read(
    index: &Path,
    paths: &[PathBuf],
    selection: &Selection,
    budget: &Arc<SpillBudget>,
) -> Result<Chains> {
    let at_index = |message: String| Error::input(message).at(index, None, None);
    let mut entries = read_index(index, budget)?;
    entries.retain(|(name, _)| selection.wants(name));
    let variables: Vec<String> = entries.iter().map(|(name, _)| name.clone()).collect();
    selection.check(&variables, index)?;
    let draws = entries[0].1.len();
    if let Some((name, rows)) = entries.iter().find(|(_, rows)| rows.len() != draws) {
        let (first, name) = (shown(&variables[0]), shown(name));
        return Err(at_index(format!("{first} has {draws} draws a chain, but {name} has {}", rows.len()))
            .with_help("choose variables that were monitored together, with --variables"));
    }
    if paths.is_empty() {
        return Err(at_index("no chain's file is named after this CODA index".to_owned())
            .with_help("list the chains' files after the index"));
    }
    if let Some(name) = selection.by.first() {
        return Err(
            at_index(format!("CODA has no column {} to group by", shown(name))).with_help("leave out --by")
        );
    }
    let needed = entries.iter().map(|(_, rows)| rows.end).max().unwrap_or(0);
    let file = |path: &PathBuf| {
        let form = "chain, whose lines have an iteration and a value";
        let columns = load(path, &[Content::Other, Content::Numbers], form, budget)?;
        if columns.rows < needed {
            let message = format!("the file has {} lines, but its index needs {needed}", columns.rows);
            return Err(columns.error(message).with_help("copy it again, or give the index of the same run"));
        }
        let places = entries.iter().map(|(_, rows)| (1, rows.start)).collect();
        Ok(ChainFile { columns, places, alarms: [None; 2] })
    };
    let files = paths.par_iter().map(file).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
    let chains = (0..files.len()).map(|file| ChainRows::whole(file, 0..draws)).collect();
    Chains::new(variables, Vec::new(), files, vec![Ensemble::new(Vec::new(), chains)], Vec::new())
}
