//! The number and name of a process among several that share a run.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::{Error, Result};

const MOST_SHARDS: usize = 100_000;
/// The name of the work of a process that is no shard.
const WHOLE: &str = "all";

/// One of several processes that share a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Shard `index` of `count`, from 1.
    pub fn new(index: usize, count: usize) -> Result<Self> {
        if (1..=count).contains(&index) && count <= MOST_SHARDS {
            return Ok(Self { index, count });
        }
        Err(Error::input(format!("there is no shard {index} of {count}"))
            .with_help(format!("shards count from 1, and there may be up to {MOST_SHARDS}")))
    }

    pub fn all(count: usize) -> impl Iterator<Item = Self> {
        (1..=count).map(move |index| Self { index, count })
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let whole = |text| usize::try_from(Config::whole_number(text)?).ok();
        let numbers = text.split_once('/').and_then(|(index, count)| whole(index).zip(whole(count)));
        let (index, count) = numbers.ok_or_else(|| Error::input("write a shard as I/N, such as 2/8"))?;
        Self::new(index, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// The name of a process's lock and of its folder of checkpoints.
pub(super) fn work_name(shard: Option<Shard>) -> String {
    shard.map_or(WHOLE.to_owned(), |shard| shard.to_string().replace('/', "-of-"))
}

/// The shard that [`work_name`] named.
pub(super) fn shard_named(name: &str) -> Option<Shard> {
    name.replace("-of-", "/").parse().ok()
}
