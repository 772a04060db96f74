//! The `[slurm]` table, and the `sbatch` options that it stands for.

use schemars::JsonSchema;
use serde::Deserialize;

use super::keys::make_whole;
use crate::{Error, Result};

/// Slurm may send its warning a minute early, so a task with less time might do no work at all.
const LEAST_SECONDS: u64 = 120;
/// The warning's lead when the time limit is the partition's, and so unknown.
const USUAL_WARNING_SECONDS: u64 = 120;

/// The `sbatch` options that have a key in `[slurm]`.
const KEYED: [(&str, &str); 5] = [
    ("partition", "partition"),
    ("account", "account"),
    ("time", "time"),
    ("mem", "memory"),
    ("cpus-per-task", "cpus"),
];
/// The options that would undo the way jobs are found, logged, requeued and chained.
const RESERVED: [&str; 14] = [
    "array",
    "chdir",
    "clusters",
    "error",
    "job-name",
    "no-requeue",
    "nodes",
    "ntasks",
    "open-mode",
    "output",
    "signal",
    "test-only",
    "wait",
    "wrap",
];

/// What each job asks of the cluster. None of it changes the results.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct SlurmSettings {
    partition: Option<Word>,
    account: Option<Word>,
    time: Option<Word>,
    memory: Option<Word>,
    cpus: u32,
    pub at_once: Option<u32>,
    pub requeues: u32,
    options: Vec<String>,
}

/// Text that may be all digits, and so be typed without quotes.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text in quotes")]
enum Word {
    Text(String),
    Number(u64),
}

impl Default for SlurmSettings {
    fn default() -> Self {
        Self {
            partition: None,
            account: None,
            time: None,
            memory: None,
            cpus: 1,
            at_once: None,
            requeues: 100,
            options: Vec::new(),
        }
    }
}

fn text(word: &Option<Word>) -> Option<String> {
    word.as_ref().map(|word| match word {
        Word::Text(text) => text.clone(),
        Word::Number(number) => number.to_string(),
    })
}

/// A time limit in any of the forms that `sbatch --time` lists.
fn seconds(time: &str) -> Option<u64> {
    let whole = |digits: &str| digits.parse::<u32>().ok().map(u64::from);
    let (days, clock) = time.split_once('-').map_or((None, time), |(days, clock)| (Some(days), clock));
    let fields = clock.split(':').map(whole).collect::<Option<Vec<_>>>()?;
    let units: &[u64] = match fields.len() {
        4.. => return None,
        1 | 2 if days.is_none() => &[60, 1],
        _ => &[3600, 60, 1],
    };
    let days = days.map_or(Some(0), whole)?;
    Some(days * 86_400 + fields.iter().zip(units).map(|(field, unit)| field * unit).sum::<u64>())
}

/// A size as `sbatch --mem` reads it, where the unit is M unless one is given.
fn bytes(memory: &str) -> Option<u64> {
    let memory = memory.to_uppercase();
    let (digits, unit) = memory.split_at(memory.bytes().take_while(u8::is_ascii_digit).count());
    let power = match unit {
        "K" | "KB" => 1,
        "M" | "MB" | "" => 2,
        "G" | "GB" => 3,
        "T" | "TB" => 4,
        _ => return None,
    };
    digits.parse::<u64>().ok()?.checked_mul(1024u64.pow(power))
}

fn mistake(key: &str, problem: &str, help: &str) -> Error {
    Error::input(format!("slurm.{key} {problem}")).for_key(format!("slurm.{key}")).with_help(help)
}

fn check_option(index: usize, option: &str) -> Result<()> {
    let refuse = |problem: &str, help: &str| Err(mistake(&format!("options[{index}]"), problem, help));
    let name = option.split('=').next().and_then(|flag| flag.strip_prefix("--"));
    let Some(name) = name.filter(|name| !name.is_empty() && !name.contains(char::is_whitespace)) else {
        return refuse("is not one long option", "write each as \"--name=value\", such as \"--qos=long\"");
    };
    // sbatch accepts any unambiguous start of a name.
    if let Some((_, key)) = KEYED.iter().find(|(keyed, _)| keyed.starts_with(name)) {
        return refuse(&format!("sets --{name}, which has its own key"), &format!("set slurm.{key} instead"));
    }
    if RESERVED.iter().any(|reserved| reserved.starts_with(name)) {
        return refuse(&format!("sets --{name}, which the jobs cannot take"), "remove it");
    }
    Ok(())
}

impl SlurmSettings {
    /// Those of a config that is not yet checked, if it has sound ones.
    pub fn in_table(config: &toml::Table) -> Option<Self> {
        let mut slurm = config.get("slurm")?.clone();
        make_whole(&mut slurm);
        slurm.try_into().ok()
    }

    /// Refuses what Slurm would refuse less clearly, or would take and then run in vain.
    pub fn check(&self) -> Result<()> {
        match text(&self.time).map(|time| seconds(&time)) {
            Some(None) => {
                let help = "give minutes, \"hours:minutes:seconds\" or \"days-hours\", such as \"2:00:00\"";
                return Err(mistake("time", "is not a time limit", help));
            }
            Some(Some(1..LEAST_SECONDS)) => {
                let help = "Slurm reads \"1:30\" as 90 seconds; an hour and a half is \"1:30:00\"";
                return Err(mistake("time", "must be at least 2 minutes", help));
            }
            _ => {}
        }
        if text(&self.memory).is_some_and(|memory| bytes(&memory).is_none()) {
            return Err(mistake("memory", "is not a size", "give a whole number and a unit, such as \"4G\""));
        }
        for (key, count) in [("cpus", Some(self.cpus)), ("at_once", self.at_once)] {
            if count == Some(0) {
                return Err(mistake(key, "must be at least 1", "raise it, or leave it out"));
            }
        }
        self.options.iter().enumerate().try_for_each(|(index, option)| check_option(index, option))
    }

    /// The bytes that a job asks for. To Slurm, 0 means all that the node has.
    pub fn memory(&self) -> Option<u64> {
        bytes(&text(&self.memory)?).filter(|&bytes| bytes > 0)
    }

    /// How long before its time limit a task is told to save.
    pub fn warning_seconds(&self) -> u64 {
        let limit = text(&self.time).and_then(|time| seconds(&time));
        limit.map_or(USUAL_WARNING_SECONDS, |limit| (limit / 10).clamp(30, 300))
    }

    /// The options for every job.
    pub fn options(&self) -> Vec<String> {
        let [partition, account, time, memory] =
            [&self.partition, &self.account, &self.time, &self.memory].map(text);
        let values = [partition, account, time, memory, Some(self.cpus.to_string())];
        let keyed =
            KEYED.iter().zip(values).filter_map(|((name, _), value)| Some(format!("--{name}={}", value?)));
        keyed.chain(self.options.iter().cloned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_sbatch_reads_them() {
        let times = [
            ("90", 5400),
            ("2:30", 150),
            ("1:02:03", 3723),
            ("1-2", 93_600),
            ("1-2:03", 93_780),
            ("1-0:0:5", 86_405),
        ];
        for (time, expected) in times {
            assert_eq!(seconds(time), Some(expected), "{time}");
        }
        for time in ["", "2h", "1:2:3:4", "-5", "1-", "1.5", "1-2-3"] {
            assert_eq!(seconds(time), None, "{time}");
        }
    }

    #[test]
    fn sizes_are_read_as_sbatch_reads_them() {
        assert_eq!(["512", "4G", "4gb", "8K"].map(bytes), [512 << 20, 4 << 30, 4 << 30, 8 << 10].map(Some));
        assert_eq!(["", "G", "1.5G", "4 G", "99999999999T"].map(bytes), [None; 5]);
    }
}
