//! What is wrong with a set of chains, in plain words.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use super::chains::{Chains, Ensemble};
use super::variable::{Fingerprint, LEAST_MOVES_TO_COMPARE, Variable};
use crate::Result;
use crate::diagnostics::{Thresholds, Undefined, chain_groups};
use crate::results::{chains_named, disagreement, rhat_misses, shortfalls};
use crate::wording::{counted, listed, thousands};

/// A chain with fewer draws has no ESS, and may stand still by chance.
const LEAST_DRAWS: usize = 10;
/// From this many chains, each of under [`SHORT_CHAIN_DRAWS`] draws, nested R-hat is the better judge.
const MANY_CHAINS: usize = 16;
const SHORT_CHAIN_DRAWS: usize = 100;
/// A verdict names at most this many variables or samples, and this many chains, to stay readable.
pub(super) const MOST_EXAMPLES: usize = 3;
const MOST_CHAINS_NAMED: usize = 4;

/// The verdict on a set of chains.
#[derive(Default)]
pub struct Findings {
    /// Why they have not converged, causes first. Empty if they have.
    pub problems: Vec<String>,
    /// What else the reader should know.
    pub warnings: Vec<String>,
    /// What to do about the first problem.
    pub advice: Option<String>,
    /// The divergent transitions, if the sampler reports them.
    pub divergences: Option<u64>,
}

impl Findings {
    /// What every variable that is not constant must reach.
    pub const THRESHOLDS: Thresholds = Thresholds::USUAL;

    fn add(&mut self, problems: impl IntoIterator<Item = String>, advice: &str) {
        self.problems.extend(problems);
        if self.advice.is_none() && !self.problems.is_empty() {
            self.advice = Some(advice.to_owned());
        }
    }
}

/// An ensemble, with what one pass over its variables found.
pub(super) struct Examined<'a> {
    pub chains: &'a Chains,
    pub ensemble: &'a Ensemble,
    pub variables: &'a [Variable],
    pub fingerprints: &'a [Fingerprint],
    /// Which draws diverged, and which reached the deepest tree, if the files tell.
    pub alarms: [Option<&'a [f64]>; 2],
}

fn passes(variable: &Variable) -> bool {
    match variable.rhat_nested {
        Some(rhat) => rhat.is_ok_and(|rhat| rhat <= Findings::THRESHOLDS.rhat),
        None => Findings::THRESHOLDS.met_by(&variable.summary),
    }
}

impl Examined<'_> {
    pub fn findings(&self) -> Result<Findings> {
        let mut findings = Findings { warnings: self.warnings(), ..Findings::default() };
        findings.divergences = self.alarms[0].map(|raised| raised.iter().sum::<f64>() as u64);
        let (chains, draws) = (self.ensemble.chains(), self.ensemble.draws);
        let is_nested = self.variables.iter().any(|variable| variable.rhat_nested.is_some());
        let longer = if !is_nested && chains >= MANY_CHAINS && draws < SHORT_CHAIN_DRAWS {
            "if sets of these short chains share a start, judge them with --superchains; otherwise run them longer"
        } else {
            "run the chains longer; if that does not help, lengthen the warm-up or reparameterise"
        };
        if !is_nested && (draws < LEAST_DRAWS || ((chains * draws) as f64) < Findings::THRESHOLDS.ess) {
            let is_short = draws < LEAST_DRAWS || !self.free().all(passes);
            let size = format!("{} of {}", counted(chains as u64, "chain"), counted(draws as u64, "draw"));
            findings.add(is_short.then(|| format!("there are too few draws: {size}")), longer);
        }
        findings.add(self.copies(), "give each chain its own seed, and name each file once");
        findings.add(self.stuck(), "start such chains elsewhere, or give the sampler smaller steps");
        findings
            .add(self.disagreement()?, "look for several modes or swapped labels, or lengthen the warm-up");
        let is_broken = |variable: &Variable| variable.summary.mean == Err(Undefined::NotFinite);
        let broken = listed(
            self.free().filter(|variable| is_broken(variable)).map(|variable| &variable.name),
            MOST_EXAMPLES,
        );
        findings.add(
            (!broken.is_empty())
                .then(|| format!("some draws are missing, infinite or not a number for {broken}")),
            "find where the model overflows, or leave such variables out with --variables",
        );
        let judged = self.free().filter(|variable| !is_broken(variable));
        let misses = if is_nested {
            let rhats = judged.filter_map(|variable| Some((variable.name.as_str(), variable.rhat_nested?)));
            rhat_misses("nested R-hat", rhats, Findings::THRESHOLDS.rhat)
        } else {
            shortfalls(
                judged.map(|variable| (variable.name.as_str(), &variable.summary)),
                Findings::THRESHOLDS,
            )
        };
        findings.add(misses, longer);
        Ok(findings)
    }

    /// The variables that are judged: those that have draws and are not constant.
    fn free(&self) -> impl Iterator<Item = &Variable> + Clone {
        self.variables.iter().filter(|variable| !variable.is_constant() && !variable.is_absent)
    }

    /// "chain 2" or "chains 1 and 3".
    fn named(&self, chains: &[usize]) -> String {
        chains_named(
            chains.iter().map(|&chain| self.chains.chain_name(self.ensemble, chain)),
            MOST_CHAINS_NAMED,
        )
    }

    /// A line for each set of chains whose draws are identical.
    fn copies(&self) -> Vec<String> {
        let mut alike = HashMap::<u64, Vec<usize>>::new();
        for (chain, fingerprint) in self.fingerprints.iter().enumerate() {
            if fingerprint.moves.load(Ordering::Relaxed) >= LEAST_MOVES_TO_COMPARE as u64 {
                alike.entry(fingerprint.hash.load(Ordering::Relaxed)).or_default().push(chain);
            }
        }
        let mut sets: Vec<_> = alike.into_values().filter(|chains| chains.len() > 1).collect();
        sets.sort_unstable();
        let line =
            |set: &Vec<usize>| format!("{} are copies, so R-hat and ESS flatter them", self.named(set));
        sets.iter().take(MOST_EXAMPLES).map(line).collect()
    }

    /// Names the chains in which nothing moves. Failing those, it names the chains in which an
    /// unconverged variable never moves.
    fn stuck(&self) -> Option<String> {
        if self.free().next().is_none() {
            return Some("every chain is stuck: no variable ever moves".to_owned());
        }
        if self.ensemble.draws < LEAST_DRAWS {
            return None;
        }
        let mut frozen: Vec<usize> = (0..self.fingerprints.len()).collect();
        frozen.retain(|&chain| self.fingerprints[chain].moves.load(Ordering::Relaxed) == 0);
        let failing = || self.free().filter(|variable| variable.summary.mean.is_ok() && !passes(variable));
        let first = failing().find(|variable| !variable.still_chains.is_empty())?;
        let (chains, what) = if frozen.is_empty() {
            let alike = failing().filter(|variable| variable.still_chains == first.still_chains);
            (&first.still_chains, listed(alike.map(|variable| &variable.name), MOST_EXAMPLES))
        } else {
            (&frozen, "any variable".to_owned())
        };
        let verb = if chains.len() == 1 { "is" } else { "are" };
        Some(format!("{} {verb} stuck: there is no change in {what}", self.named(chains)))
    }

    /// Where the chains sit for the variable with the worst R-hat, if they sit apart.
    fn disagreement(&self) -> Result<Option<String>> {
        let rhats = self.variables.iter().enumerate().filter(|(_, variable)| !passes(variable));
        let rhats = rhats.filter_map(|(index, variable)| match variable.summary.rhat {
            Err(Undefined::StuckChains) => Some((index, f64::INFINITY)),
            rhat => Some((index, rhat.ok().filter(|&rhat| rhat > Findings::THRESHOLDS.rhat)?)),
        });
        let worst = rhats.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| self.ensemble.draws >= LEAST_DRAWS);
        let Some((index, _)) = worst else { return Ok(None) };
        let (variable, mut draws) = (&self.variables[index], Vec::new());
        self.chains.alone(self.ensemble).read(index, &mut draws)?;
        let camps = chain_groups(&draws, self.ensemble.chains());
        let places = camps.iter().map(|camp| (camp.mean, self.named(&camp.chains)));
        Ok((camps.len() > 1)
            .then(|| disagreement(&variable.name, variable.summary.sd.unwrap_or(1.0), places)))
    }

    fn warnings(&self) -> Vec<String> {
        let (mut warnings, Ensemble { draws, longest, .. }) = (Vec::new(), self.ensemble);
        let meanings = [
            "diverged, so the estimates may be biased; raise adapt delta or reparameterise",
            "reached the deepest tree allowed, which slows mixing; raise max_depth or reparameterise",
        ];
        for (raised, meaning) in
            self.alarms.iter().zip(meanings).filter_map(|(raised, text)| Some(((*raised)?, text)))
        {
            let (count, all) =
                (raised.iter().sum::<f64>() as u64, counted(raised.len() as u64, "transition"));
            warnings.extend((count > 0).then(|| format!("{} of {all} {meaning}", thousands(count))));
        }
        if longest > draws {
            let [draws, longest] = [*draws, *longest].map(|count| thousands(count as u64));
            warnings.push(format!(
                "the chains have {draws} to {longest} draws, so the first {draws} of each are used"
            ));
        }
        if self.ensemble.chains() == 1 {
            warnings.push(
                "there is only one chain, so R-hat compares its halves and cannot see a missed mode"
                    .to_owned(),
            );
        }
        let multimodal = self.free().filter(|variable| variable.summary.modes.len() > 1 && passes(variable));
        let multimodal = listed(multimodal.map(|variable| &variable.name), MOST_EXAMPLES);
        warnings.extend(
            (!multimodal.is_empty())
                .then(|| format!("several modes make the mean misleading for {multimodal}")),
        );
        warnings
    }
}
