//! The `[sampler]` table: its defaults, its limits, and the chains that it stands for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diagnostics::Thresholds;
use crate::engine::{Length, Plan};
use crate::math::random;
use crate::sampler::{BlockSpec, Method, Moves, ProposalSpec};
use crate::store::MOST_DRAWS;
use crate::wording::thousands;
use crate::{Error, Result};

const MOST_CHAINS: u64 = 65_536;
const MOST_THINNING: u64 = 1_000_000;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub(crate) struct SamplerSettings {
    method: Method,
    proposal: Option<ProposalSpec>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    block: Vec<BlockSpec>,
    pub chains: usize,
    seed: u64,
    warmup: Option<u64>,
    pub draws: Option<u64>,
    thin: u64,
    stop: StopSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct StopSettings {
    rhat: f64,
    ess: f64,
    max_draws: u64,
}

impl Default for SamplerSettings {
    fn default() -> Self {
        let stop = StopSettings::default();
        Self {
            method: Method::default(),
            proposal: None,
            block: Vec::new(),
            chains: Plan::DEFAULT_CHAINS,
            seed: 1,
            warmup: None,
            draws: None,
            thin: 1,
            stop,
        }
    }
}

impl Default for StopSettings {
    fn default() -> Self {
        let Thresholds { rhat, ess } = Plan::DEFAULT_THRESHOLDS;
        Self { rhat, ess, max_draws: Plan::DEFAULT_MAX_DRAWS }
    }
}

impl SamplerSettings {
    /// Refuses values out of range.
    pub fn check(&self) -> Result<()> {
        let refuse = |key: &str, rule: String| {
            Err(Error::input(format!("sampler.{key} must be {rule}")).for_key(format!("sampler.{key}")))
        };
        let chains = self.chains as u64;
        let counts = [
            ("chains", Some(chains), 1..=MOST_CHAINS),
            ("draws", self.draws, 1..=MOST_DRAWS / chains.max(1)),
            ("warmup", self.warmup, 0..=MOST_DRAWS),
            ("thin", Some(self.thin), 1..=MOST_THINNING),
            ("stop.max_draws", Some(self.stop.max_draws), 1..=MOST_DRAWS),
        ];
        for (key, value, range) in counts {
            if let Some(value) = value.filter(|value| !range.contains(value)) {
                let [least, most, value] = [*range.start(), *range.end(), value].map(thousands);
                return refuse(key, format!("from {least} to {most}, not {value}"));
            }
        }
        let StopSettings { rhat, ess, .. } = self.stop;
        if !(rhat > 1.0 && rhat.is_finite()) {
            return refuse("stop.rhat", format!("a number above 1, such as 1.01, not {rhat}"));
        }
        if !(ess > 0.0 && ess.is_finite()) {
            return refuse("stop.ess", format!("a number above 0, such as 2000, not {ess}"));
        }
        Ok(())
    }

    pub fn moves(&self) -> Moves {
        Moves { method: self.method, proposal: self.proposal.clone(), blocks: self.block.clone() }
    }

    /// The chains of the group with these labels.
    pub fn plan(&self, labels: &[String]) -> Plan {
        let StopSettings { rhat, ess, max_draws } = self.stop;
        let max_draws = max_draws.min(MOST_DRAWS / self.chains as u64);
        let length = self
            .draws
            .map_or(Length::Until { thresholds: Thresholds { rhat, ess }, max_draws }, Length::Fixed);
        Plan {
            key: random::key(self.seed, labels),
            chains: self.chains,
            warmup: self.warmup,
            thin: self.thin,
            length,
        }
    }
}
