//! Tables with a row for each draw and a column for each variable: CSV, Parquet and Stan's CSV.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::stan::{StanRun, bracketed};
use super::{ChainFile, ChainRows, Chains, Ensemble, Selection};
use crate::Result;
use crate::data::shown;
use crate::diagnose::column_store::{ColumnStore, Content, SpillBudget, TableHead};

/// The chain column and the columns that number draws, as R's `posterior` names them and as other
/// programs do. The first of the latter that a file has gives the order.
const DOTTED: (&str, &[&str]) = (".chain", &[".iteration", ".draw"]);
const PLAIN: (&str, &[&str]) = ("chain", &[".iteration", "iteration", "iter", ".draw", "draw"]);
const LOG_DENSITY: &str = "lp__";
/// The label and iteration columns are read this many rows at a time, to bound their memory.
const WINDOW_ROWS: usize = 1 << 18;
/// The most columns of text that get a note each.
const MOST_NOTED: usize = 8;

/// What each column of a file is for.
#[derive(Default)]
struct ColumnRoles {
    chain: Option<usize>,
    order: Option<usize>,
    by: Vec<usize>,
    variables: Vec<(String, usize)>,
    alarms: [Option<(usize, f64)>; 2],
    not_numbers: Vec<String>,
}

impl ColumnRoles {
    fn of(head: &TableHead, stan: Option<StanRun>, selection: &Selection) -> Result<Self> {
        let TableHead { names, contents, .. } = head;
        let find = |wanted: &str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
        // A Stan program may well have a variable called `chain`.
        let (chain, orders) = if stan.is_some() || find(DOTTED.0).is_some() { DOTTED } else { PLAIN };
        let (chain, orders): (_, Vec<usize>) =
            (find(chain), orders.iter().filter_map(|name| find(name)).collect());
        let named = selection.by.iter().map(|name| {
            names.iter().position(|other| other == name).or_else(|| find(name)).ok_or_else(|| {
                head.error(format!("there is no column {} to group by", shown(name))).with_help("check --by")
            })
        });
        let mut by = named.collect::<Result<Vec<_>>>()?;
        if by.is_empty() {
            let leading = 0..chain.unwrap_or(0);
            by.extend(
                leading.filter(|&column| contents[column] == Content::Labels && !names[column].is_empty()),
            );
        }
        let deepest = find("treedepth__").zip(stan.and_then(|stan| stan.max_depth).map(|depth| depth as f64));
        let alarms = [find("divergent__").map(|column| (column, 1.0)), deepest]
            .map(|alarm| alarm.filter(|&(column, _)| contents[column] == Content::Numbers));
        let order = orders.first().copied().filter(|&column| contents[column] == Content::Numbers);
        let mut roles = Self { chain, order, by, alarms, ..Self::default() };
        let has_stan_names = stan.is_some() || names.first().is_some_and(|name| name == LOG_DENSITY);
        for (column, name) in names.iter().enumerate() {
            let is_index = Some(column) == chain || orders.contains(&column) || roles.by.contains(&column);
            if is_index || name.is_empty() || (name.ends_with("__") && name != LOG_DENSITY) {
                continue;
            }
            let name = if has_stan_names { bracketed(name) } else { name.clone() };
            match contents[column] {
                _ if !selection.wants(&name) => {}
                Content::Numbers => roles.variables.push((name, column)),
                _ => roles.not_numbers.push(name),
            }
        }
        Ok(roles)
    }

    fn contents(&self, width: usize) -> Vec<Content> {
        let mut contents = vec![Content::Other; width];
        let numbers = self.variables.iter().map(|(_, column)| *column).chain(self.order);
        numbers
            .chain(self.alarms.iter().flatten().map(|(column, _)| *column))
            .for_each(|column| contents[column] = Content::Numbers);
        self.by.iter().chain(&self.chain).for_each(|&column| contents[column] = Content::Labels);
        contents
    }
}

/// A chain's labels (its group's, then its value in the chain column if there is one) and its rows.
type LabelledRows = (Vec<String>, Vec<Range<usize>>);

struct DrawsTable {
    columns: ColumnStore,
    roles: ColumnRoles,
    variables: Vec<String>,
    by: Vec<String>,
    warmup_rows: usize,
    chains: Vec<LabelledRows>,
}

impl DrawsTable {
    fn read(path: &Path, selection: &Selection, budget: &Arc<SpillBudget>) -> Result<Self> {
        let head = TableHead::open(path, &selection.options, &[DOTTED.0, PLAIN.0, LOG_DENSITY])?;
        let stan = StanRun::of(&head)?;
        let roles = ColumnRoles::of(&head, stan, selection)?;
        let variables: Vec<String> = roles.variables.iter().map(|(name, _)| name.clone()).collect();
        selection.check(&variables, &head.path)?;
        let by = roles.by.iter().map(|&column| head.names[column].clone()).collect();
        let contents = roles.contents(head.names.len());
        let columns = head.load(&contents, stan.is_some(), budget)?;
        let warmup_rows = stan.map_or(0, |stan| stan.warmup_rows.min(columns.rows));
        let keys: Vec<usize> = roles.by.iter().copied().chain(roles.chain).collect();
        let mut chains = split(&columns, &keys, warmup_rows..columns.rows)?;
        let is_unlabelled =
            |(labels, _): &&LabelledRows| roles.chain.and(labels.last()).is_some_and(|label| label == "NA");
        if let Some((_, rows)) = chains.iter().find(is_unlabelled) {
            let error = columns.error(format!("draw {} belongs to no chain", rows[0].start + 1));
            return Err(error.with_help("fill in the chain column, or delete the row"));
        }
        if let Some(column) = roles.order {
            put_in_order(&columns, column, &mut chains)?;
        }
        Ok(Self { columns, roles, variables, by, warmup_rows, chains })
    }

    /// Where this file has each variable of the `first`.
    fn places(&self, first: &Self) -> Result<Vec<(usize, usize)>> {
        let columns: HashMap<&String, usize> =
            self.roles.variables.iter().map(|(name, column)| (name, *column)).collect();
        let lacking = first.variables.iter().find(|name| !columns.contains_key(name));
        let (mine, theirs) = (self.variables.len(), first.variables.len());
        let difference = match lacking {
            Some(name) => format!("the file lacks {}, which is", shown(name)),
            None if mine != theirs => format!("the file has {mine} variables, and there are {theirs}"),
            None if self.by != first.by => "the file has other group columns than those".to_owned(),
            None => return Ok(first.variables.iter().map(|name| (columns[name], 0)).collect()),
        };
        Err(self
            .columns
            .error(format!("{difference} in {}", first.columns.path.display()))
            .with_help("give chains of one model, or choose what they share with --variables"))
    }
}

/// The `rows` that have each combination of labels in the columns `keys`, in order of first appearance.
fn split(columns: &ColumnStore, keys: &[usize], rows: Range<usize>) -> Result<Vec<LabelledRows>> {
    let (mut chains, mut by_codes, mut by_labels) =
        (Vec::<LabelledRows>::new(), HashMap::new(), HashMap::new());
    let (mut key_values, mut codes) = (vec![Vec::new(); keys.len()], Vec::new());
    for first in rows.clone().step_by(WINDOW_ROWS) {
        let length = WINDOW_ROWS.min(rows.end - first);
        for (&key, column) in keys.iter().zip(&mut key_values) {
            column.clear();
            columns.read(key, first..first + length, column)?;
        }
        let mut start = 0;
        while start < length {
            codes.clear();
            codes.extend(key_values.iter().map(|column| column[start].to_bits()));
            let end = key_values.iter().zip(&codes).fold(length, |end, (column, &code)| {
                (start..end).find(|&row| column[row].to_bits() != code).unwrap_or(end)
            });
            let chain = by_codes.get(&codes).copied().unwrap_or_else(|| {
                let labels =
                    keys.iter().zip(&codes).map(|(&key, &code)| columns.label(key, f64::from_bits(code)));
                let chain = *by_labels.entry(labels.collect::<Vec<_>>()).or_insert_with_key(|labels| {
                    chains.push((labels.clone(), Vec::new()));
                    chains.len() - 1
                });
                by_codes.insert(codes.clone(), chain);
                chain
            });
            extend(&mut chains[chain].1, first + start..first + end);
            start = end;
        }
    }
    Ok(chains)
}

fn extend(stretches: &mut Vec<Range<usize>>, rows: Range<usize>) {
    match stretches.last_mut() {
        Some(last) if last.end == rows.start => last.end = rows.end,
        _ => stretches.push(rows),
    }
}

/// Sorts each chain's rows by the iteration in `column`.
fn put_in_order(columns: &ColumnStore, column: usize, chains: &mut [LabelledRows]) -> Result<()> {
    // Chains start in the order of the file, so one window of the column serves many.
    let (mut window, mut iterations) = (0..0, Vec::new());
    for (_, stretches) in chains {
        let (start, end) = (stretches[0].start, stretches[stretches.len() - 1].end);
        if start < window.start || end > window.end {
            window = start..columns.rows.min(end + WINDOW_ROWS);
            iterations.clear();
            columns.read(column, window.clone(), &mut iterations)?;
        }
        let iteration = |row: usize| iterations[row - window.start];
        if stretches.iter().cloned().flatten().map(iteration).is_sorted_by(|a, b| a < b) {
            continue;
        }
        let mut rows: Vec<usize> = stretches.drain(..).flatten().collect();
        if let Some(row) = rows.iter().find(|&&row| iteration(row).is_nan()) {
            let error = columns.error(format!("draw {} has no iteration number", row + 1));
            return Err(error.with_help("fill it in, or delete that column"));
        }
        rows.sort_by(|&a, &b| iteration(a).total_cmp(&iteration(b)));
        if let Some(&[a, b]) = rows.windows(2).find(|pair| iteration(pair[0]) == iteration(pair[1])) {
            let message =
                format!("draws {} and {} are both iteration {} of one chain", a + 1, b + 1, iteration(a));
            return Err(columns
                .error(message)
                .with_help("call the chain column `chain`, and name any column of groups with --by"));
        }
        rows.into_iter().for_each(|row| extend(stretches, row..row + 1));
    }
    Ok(())
}

fn notes(tables: &[DrawsTable]) -> Vec<String> {
    let mut notes = Vec::new();
    let (warmup, skipped) =
        (tables.iter().map(|table| table.warmup_rows).sum::<usize>(), &tables[0].roles.not_numbers);
    notes.extend((warmup > 0).then(|| format!("left out {warmup} saved warm-up draws")));
    notes.extend(
        skipped
            .iter()
            .take(MOST_NOTED)
            .map(|name| format!("left out {}, which does not hold numbers", shown(name))),
    );
    notes.extend(
        (skipped.len() > MOST_NOTED)
            .then(|| format!("left out {} more such columns", skipped.len() - MOST_NOTED)),
    );
    for DrawsTable { columns, chains, .. } in tables {
        let path = columns.path.display();
        if chains.is_empty() {
            notes.push(format!("left out {path}, which has no draws yet"));
        } else if columns.was_cut {
            notes.push(format!("left out the unfinished last line of {path}"));
        }
    }
    notes
}

/// Reads at least one file. Those with the same variables pool their chains.
pub(super) fn read(paths: &[PathBuf], selection: &Selection, budget: &Arc<SpillBudget>) -> Result<Chains> {
    // A thread that waits for help may start another file, so only so many are opened at once.
    let rounds = paths.chunks(rayon::current_num_threads()).flat_map(|paths| {
        paths.par_iter().map(|path| DrawsTable::read(path, selection, budget)).collect::<Vec<_>>()
    });
    let tables = rounds.collect::<Result<Vec<_>>>()?;
    let places = tables.iter().map(|table| table.places(&tables[0])).collect::<Result<Vec<_>>>()?;
    let (variables, by, notes) = (tables[0].variables.clone(), tables[0].by.clone(), notes(&tables));
    let (mut files, mut groups, mut positions) = (Vec::new(), Vec::new(), HashMap::new());
    for (file, (table, places)) in tables.into_iter().zip(places).enumerate() {
        for (mut labels, rows) in table.chains {
            let label = table.roles.chain.and_then(|_| labels.pop());
            let group = *positions.entry(labels).or_insert_with_key(|labels| {
                groups.push((labels.clone(), Vec::new()));
                groups.len() - 1
            });
            groups[group].1.push(ChainRows { file, label, rows });
        }
        files.push(ChainFile { columns: table.columns, places, alarms: table.roles.alarms });
    }
    let ensembles = groups.into_iter().map(|(labels, mut chains): (_, Vec<ChainRows>)| {
        chains.sort_by_key(|chain| {
            (chain.file, chain.label.as_ref().and_then(|label| label.parse::<i64>().ok()))
        });
        Ensemble::new(labels, chains)
    });
    Chains::new(variables, by, files, ensembles.collect(), notes)
}
