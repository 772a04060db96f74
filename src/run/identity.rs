//! What makes two runs the same run: the data, and every setting that changes the draws but not their number.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::{AUTO, COMPONENTS, Settings, overlap};
use crate::data::Group;
use crate::results::hash_labels;
use crate::store::{FORMAT_VERSION, FitId, Folder, Manifest};
use crate::wording::listed;
use crate::{Error, Result};

const DATA: &str = "data";

/// The settings that define a run, under their dotted keys.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Identity(pub(super) BTreeMap<String, Value>);

/// Makes `1.0` and `1` the same.
fn canonical(value: Value) -> Value {
    match (value.as_f64(), value) {
        (Some(number), value) if value.is_f64() && number == number as i64 as f64 => json!(number as i64),
        (_, Value::Array(items)) => items.into_iter().map(canonical).collect(),
        (_, other) => other,
    }
}

fn add_leaves(leaves: &mut BTreeMap<String, Value>, key: String, value: Value) {
    match value {
        Value::Null => {}
        Value::Object(inner) => {
            inner.into_iter().for_each(|(name, value)| add_leaves(leaves, format!("{key}.{name}"), value));
        }
        leaf => drop(leaves.insert(key, canonical(leaf))),
    }
}

impl Identity {
    pub fn new(settings: &Settings, data_hash: &str) -> Self {
        let mut leaves = BTreeMap::from([(DATA.to_owned(), data_hash.into())]);
        add_leaves(&mut leaves, "model".to_owned(), json!(settings.model));
        add_leaves(&mut leaves, "sampler".to_owned(), json!(settings.sampler));
        Self(leaves).without("sampler.draws").without("sampler.stop")
    }

    /// Leaves out a key and everything under it.
    pub fn without(mut self, key: &str) -> Self {
        self.0.retain(|leaf, _| !overlap(leaf, key));
        self
    }

    /// The identity of a sweep over `keys`, whatever values they take.
    pub fn swept(self, mut keys: Vec<String>) -> Self {
        let mut identity = keys.iter().fold(self, |identity, key| identity.without(key));
        keys.sort();
        identity.0.insert("sweep".to_owned(), keys.into());
        identity
    }

    /// The same, with k left to be chosen.
    pub fn with_open_k(mut self) -> Self {
        self.0.insert(COMPONENTS.to_owned(), AUTO.into());
        self
    }

    pub fn data_hash(&self) -> Option<&str> {
        self.0.get(DATA)?.as_str()
    }

    pub fn hash(&self) -> blake3::Hash {
        blake3::hash(json!(self).to_string().as_bytes())
    }

    /// Names each group's fit. `case` tells apart cases that have the same identity.
    pub fn fit_ids(&self, case: &str, groups: &[Group]) -> Vec<FitId> {
        let mut common = blake3::Hasher::new_keyed(self.hash().as_bytes());
        hash_labels(&mut common, &[case.to_owned()]);
        let name = |group: &Group| {
            let (mut hasher, mut id) = (common.clone(), [0; 8]);
            hash_labels(&mut hasher, &group.labels);
            hasher.finalize_xof().fill(&mut id);
            FitId(u64::from_le_bytes(id))
        };
        groups.iter().map(name).collect()
    }

    /// The folder's `run.json` if it holds this run. A different run is refused, unless it is to be replaced.
    pub fn find_in(&self, folder: &Folder, replace: bool) -> Result<Option<Manifest>> {
        let Some(manifest) = folder.manifest()?.filter(|_| !replace) else { return Ok(None) };
        if manifest.format_version != FORMAT_VERSION {
            let format = manifest.format_version;
            return Err(refuse(
                folder,
                format!("a run in format {format}, which this version cannot continue"),
            ));
        }
        self.check_against(&manifest.identity, folder)?;
        Ok(Some(manifest))
    }

    /// Refuses a folder whose run has another identity, and says what differs.
    pub fn check_against(&self, stored: &BTreeMap<String, Value>, folder: &Folder) -> Result<()> {
        let keys: BTreeSet<&String> = stored.keys().chain(self.0.keys()).collect();
        let mut keys: Vec<_> = keys.into_iter().filter(|key| stored.get(*key) != self.0.get(*key)).collect();
        if keys.iter().any(|key| *key == "sweep") {
            keys.retain(|key| *key == "sweep");
        }
        let shown = |value: Option<&Value>| value.map_or("not set".to_owned(), Value::to_string);
        let describe = |key: &&String| match key.as_str() {
            DATA => "the data differ".to_owned(),
            key => format!("{key} is {} there but {} here", shown(stored.get(key)), shown(self.0.get(key))),
        };
        if keys.is_empty() {
            return Ok(());
        }
        Err(refuse(folder, format!("a different run: {}", listed(keys.iter().map(describe), 5))))
    }
}

/// The error for a folder that holds `what`.
pub(super) fn refuse(folder: &Folder, what: String) -> Error {
    Error::input(format!("{} holds {what}", folder.path().display()))
        .with_help("choose another folder with --out, or replace that run with --force")
}

/// The error for a folder that holds `what` from another build.
pub(crate) fn refuse_build(folder: &Folder, what: &str, version: &str) -> Error {
    let what =
        format!("{what} from another build of gibbous ({version}), whose draws may differ from this one's");
    refuse(folder, what).with_help("go on with that build, or start afresh with --force or another --out")
}
