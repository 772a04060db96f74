//! Reads results that were stored in version 1, which varied the location's prior alone and sought no causes.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::assessment::{Assessment, Refits, VariedPrior};
use super::record::{Finished, Record};
use super::variation::{Variation, Width};
use crate::analysis::{Evidence, FitCheck, Loo};
use crate::diagnostics::Summary;
use crate::engine::{Disagreement, Outcome};
use crate::sampler::Acceptance;
use crate::store::{FitId, decode_body};

#[derive(Deserialize)]
struct FinishedV1 {
    outcome: OutcomeV1,
    /// Its features have only gained variants, at the end.
    check: FitCheck,
    assessment: Option<AssessmentV1>,
}

#[derive(Deserialize)]
struct OutcomeV1 {
    draws: u64,
    summaries: Vec<Summary>,
    converged: bool,
    disagreement: Option<Disagreement>,
    warmup: Vec<u64>,
    acceptance: Vec<Acceptance>,
    cpu_seconds_warmup: f64,
    cpu_seconds_sampling: f64,
}

#[derive(Deserialize)]
struct AssessmentV1 {
    evidence: Option<Evidence>,
    reweighted: [Option<Evidence>; 2],
    loo: Loo,
}

pub(super) fn record(body: &[u8]) -> Option<Record> {
    let upgrade = |FinishedV1 { outcome, check, assessment }| Finished {
        outcome: Outcome {
            draws: outcome.draws,
            summaries: outcome.summaries,
            converged: outcome.converged,
            disagreement: outcome.disagreement,
            stall: None,
            cause: None,
            warmup: outcome.warmup,
            acceptance: outcome.acceptance,
            cpu_seconds_warmup: outcome.cpu_seconds_warmup,
            cpu_seconds_sampling: outcome.cpu_seconds_sampling,
        },
        check,
        assessment: assessment.map(|AssessmentV1 { evidence, reweighted, loo }| Assessment {
            evidence,
            varied: vec![VariedPrior { name: "the components' locations".into(), reweighted }],
            loo,
        }),
    };
    Some(decode_body::<Result<FinishedV1, String>>(body)?.map(upgrade))
}

pub(super) fn refits(body: &[u8]) -> Option<Refits> {
    let upgrade = |((fit, width), evidence): ((FitId, usize), _)| {
        Some(((fit, Variation { prior: Variation::LOCATION, width: *Width::BOTH.get(width)? }), evidence))
    };
    decode_body::<BTreeMap<_, _>>(body)?.into_iter().map(upgrade).collect::<Option<_>>().map(Refits)
}
