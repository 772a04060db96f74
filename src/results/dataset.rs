//! The data that a case is fitted to, and their hash.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::data_notes::data_notes;
use crate::data::{self, Group, ReadOptions, Request, Table};
use crate::model::RowShape;
use crate::{Error, Result};

pub(super) struct Dataset {
    pub table: Table,
    /// The table's [`data_hash`].
    pub hash: String,
    notes: OnceLock<Vec<Vec<String>>>,
}

impl Dataset {
    /// Some of its groups. The hash stays that of the whole, which is what was read.
    pub fn part(&self, groups: impl Iterator<Item = usize>) -> Self {
        let groups = groups.map(|group| self.table.groups[group].clone()).collect();
        let table = Table { groups, description: self.table.description.clone() };
        Self { table, hash: self.hash.clone(), notes: OnceLock::new() }
    }

    /// A group's [`data_notes`]. The cases that share a dataset share the `shape` too, so these are made once.
    pub fn notes(&self, shape: RowShape, group: usize) -> &[String] {
        let Table { groups, description } = &self.table;
        let of_group = |group| data_notes(group, shape, &description.columns);
        &self.notes.get_or_init(|| groups.iter().map(of_group).collect())[group]
    }
}

/// The data read so far, so that a sweep reads each file once.
#[derive(Default)]
pub(crate) struct Datasets(HashMap<String, Arc<Dataset>>);

impl Datasets {
    pub(super) fn read(
        &mut self,
        path: Option<&Path>,
        options: &ReadOptions,
        request: &Request,
    ) -> Result<Arc<Dataset>> {
        let key = format!("{:?}", (path, options, request));
        if !self.0.contains_key(&key) {
            let table = read(path, options, request)?;
            self.0.insert(
                key.clone(),
                Arc::new(Dataset { hash: data_hash(&table), table, notes: OnceLock::new() }),
            );
        }
        Ok(Arc::clone(&self.0[&key]))
    }
}

/// The requested data. A model that reads no column gets one group without rows.
fn read(path: Option<&Path>, options: &ReadOptions, request: &Request) -> Result<Table> {
    let mistake = |message: &str, help: &str| Err(Error::input(message).for_key("data").with_help(help));
    match (path, request.columns.is_empty()) {
        (Some(path), false) => data::read(path, options, request)
            .map_err(|error| if error.key().is_some() { error } else { error.for_key("data.path") }),
        (None, false) => mistake("the config names no data file", "add path = \"FILE\" under [data]"),
        (None, true) if request.by.is_empty() && request.frequency.is_none() => {
            let groups = vec![Group::default()];
            Ok(Table { groups, description: Default::default() })
        }
        _ => mistake("the model reads no data", "add model.log_likelihood, or remove [data]"),
    }
}

/// Adds each label with its length, so that no two lists hash alike.
pub(crate) fn hash_labels(hasher: &mut blake3::Hasher, labels: &[String]) {
    for label in labels {
        hasher.update(&(label.len() as u64).to_le_bytes()).update(label.as_bytes());
    }
}

/// A hash of the parsed numbers and their groups, which no change of file format or row order alters.
pub(crate) fn data_hash(table: &Table) -> String {
    let mut hasher = blake3::Hasher::new();
    hash_labels(&mut hasher, &table.description.by);
    for group in &table.groups {
        hash_labels(&mut hasher, &group.labels);
        hasher.update(&group.rows.hash());
    }
    hasher.finalize().to_string()
}
