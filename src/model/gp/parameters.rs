//! The covariance's parameters: their names, log-normal priors and fixed values.

use std::ops;

use super::covariance::FurtherTerms;
use super::defaults;
use super::sites::Sites;
use super::structure;
use crate::model::prior::{Argument, PriorTable, Range};
use crate::sampler::Parameter;
use crate::{Error, Result};

/// The parameters in column order.
const NAMES: [&str; 5] = ["w", "v0", "a0", "a1", "noise_var"];
/// Those of each cycle follow, if there are any,
const CYCLE_NAMES: [[&str; 4]; MOST_CYCLES] = [
    ["w_cycle", "v_cycle", "period", "w_phase"],
    ["w_cycle2", "v_cycle2", "period2", "w_phase2"],
    ["w_cycle3", "v_cycle3", "period3", "w_phase3"],
];
/// and then those of a short term.
const SHORT_NAMES: [&str; 2] = ["w_short", "v_short"];
/// Enough for a day, a week and a year.
pub(super) const MOST_CYCLES: usize = 3;

/// Who chooses the further terms.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Choice {
    /// The data do, unless the user has said anything of the exponential terms or fixed the noise.
    Data,
    /// There are only those that the priors name, as in a stored fit.
    Priors,
}

/// The terms of a covariance, and what is known of each of its parameters.
#[derive(Default)]
pub(crate) struct Priors {
    pub terms: FurtherTerms,
    pub parameters: Vec<Parameter>,
    pub beliefs: Vec<Belief>,
}

/// What is known of a parameter before the data.
#[derive(Clone, Copy)]
pub(crate) enum Belief {
    Fixed(f64),
    Free(LogNormal),
    /// Its log is this much more than that of the last free parameter before it.
    Tied(f64),
}

impl Belief {
    /// The prior of a free parameter.
    pub fn prior(&self) -> Option<&LogNormal> {
        if let Self::Free(prior) = self { Some(prior) } else { None }
    }
}

/// The log of the parameter is Normal(meanlog, sdlog).
#[derive(Clone, Copy)]
pub(crate) struct LogNormal {
    pub meanlog: f64,
    pub sdlog: f64,
    /// The log of a value that suits the data, which is the default prior's median or a further term's own.
    pub typical: f64,
}

impl LogNormal {
    /// The squared distance of a log from the meanlog, in sdlogs.
    pub fn squared_z(&self, log: f64) -> f64 {
        ((log - self.meanlog) / self.sdlog).powi(2)
    }
}

/// Reads the priors and fixed values for so many `inputs`. The defaults are scaled to the `sites`.
pub(crate) fn read(
    inputs: usize,
    sites: Option<&Sites>,
    choice: Choice,
    table: &mut PriorTable,
) -> Result<Priors> {
    let (defaults, mut priors) = (sites.map(defaults::priors), Priors::default());
    for (index, name) in NAMES.into_iter().enumerate() {
        let own = read_one(name, inputs, defaults.as_ref().map(|all| &all[index][..]), table)?;
        priors.push(name, own);
    }
    let beliefs = &priors.beliefs;
    if let (Belief::Fixed(0.0), [.., Belief::Fixed(0.0)]) = (beliefs[inputs], &beliefs[..]) {
        return Err(
            Error::input("`v0` and `noise_var` cannot both be fixed at 0").for_key("model.fixed.noise_var")
        );
    }
    let is_named = |names: &[&str]| names.iter().any(|name| table.is_given(name) || table.has_fixed(name));
    let cycles = CYCLE_NAMES.iter().rposition(|names| is_named(names)).map_or(0, |last| last + 1);
    let (has_short, is_open) =
        (is_named(&SHORT_NAMES), !is_named(&NAMES[..2]) && !table.has_fixed("noise_var"));
    let searched = sites.filter(|_| choice == Choice::Data && is_open && cycles == 0 && !has_short);
    let (terms, logs) = match searched.and_then(|sites| structure::choose(sites, beliefs)) {
        Some((terms, logs)) => (terms, Some(logs)),
        None => {
            let along = |names: &[&str; 4]| cycle_input(names[2], inputs, table);
            let cycles = CYCLE_NAMES[..cycles].iter().map(along).collect::<Result<_>>()?;
            let terms = FurtherTerms { cycles, has_short };
            let logs = sites.map(|sites| defaults::of_terms(sites, &terms));
            (terms, logs)
        }
    };
    priors.read_further(inputs, terms, logs.as_deref(), table)?;
    Ok(priors)
}

/// Whether a parameter has an element for each input.
fn is_length(name: &str) -> bool {
    name == "w" || name == SHORT_NAMES[0] || CYCLE_NAMES.iter().any(|names| name == names[0])
}

/// The input, from 0, that the user's cycle runs along.
fn cycle_input(period: &str, inputs: usize, table: &PriorTable) -> Result<usize> {
    let path = format!("{period}.along.input");
    let input = table.number(&path).unwrap_or(1.0);
    (1..=inputs).position(|known| known as f64 == input).ok_or_else(|| {
        let key = format!("model.prior.{path}");
        Error::input(format!("`{key}` must be the number of an input, from 1 to {inputs}")).for_key(key)
    })
}

impl Priors {
    fn push(&mut self, name: &str, beliefs: Vec<Belief>) {
        for (at, belief) in beliefs.iter().enumerate() {
            let is_list = is_length(name) || beliefs.len() > 1;
            let name = if is_list { format!("{name}[{}]", at + 1) } else { name.to_owned() };
            self.parameters.push(Parameter { name, fixed: matches!(belief, Belief::Fixed(_)) });
        }
        self.beliefs.extend(beliefs);
    }

    /// Reads the parameters of the further `terms`, which have these `defaults` in turn.
    fn read_further(
        &mut self,
        inputs: usize,
        terms: FurtherTerms,
        mut defaults: Option<&[(f64, f64)]>,
        table: &mut PriorTable,
    ) -> Result<()> {
        let cycles = CYCLE_NAMES[..terms.cycles.len()].as_flattened();
        for &name in cycles.iter().chain(SHORT_NAMES.iter().filter(|_| terms.has_short)) {
            let count = if is_length(name) { inputs } else { 1 };
            let own = defaults.as_mut().and_then(|rest| rest.split_off(..count));
            self.push(name, read_one(name, inputs, own, table)?);
        }
        for (names, &input) in CYCLE_NAMES.iter().zip(&terms.cycles) {
            let path = format!("{}.along", names[2]);
            if inputs > 1 || table.is_given(&path) {
                table.prior(&path, 1, [Argument::number("input", Range::POSITIVE, input as f64 + 1.0)])?;
            }
        }
        self.terms = terms;
        Ok(())
    }
}

/// A column's place in the order of the terms: 0 if every covariance has it, and then 1 for each further term.
fn term_of(parameter: &Parameter) -> usize {
    let name = parameter.name.split('[').next().unwrap_or_default();
    let mut terms = CYCLE_NAMES.iter().map(|names| &names[..]).chain([&SHORT_NAMES[..]]);
    terms.position(|names| names.contains(&name)).map_or(0, |term| term + 1)
}

/// Adds to `all` the columns of each of some `models`, and returns the places of those that each lacks. They lie
/// side by side, since a model has the first few cycles. A model that failed lacks none.
pub(crate) fn unite_columns(
    all: &mut Vec<Parameter>,
    models: impl Iterator<Item = Option<Vec<Parameter>>>,
) -> Vec<ops::Range<usize>> {
    let models: Vec<_> = models.collect();
    for parameter in models.iter().flatten().flatten() {
        if !all.contains(parameter) {
            all.push(parameter.clone());
        }
    }
    all.sort_by_key(term_of);
    let lacking = |own: &Vec<Parameter>| {
        let shared = own.iter().zip(&*all).take_while(|(own, other)| own == other).count();
        shared..shared + all.len() - own.len()
    };
    models.iter().map(|own| own.as_ref().map_or(0..0, lacking)).collect()
}

/// Leaves the columns of the first default priors: no further terms, and one `a1` for the columns `a1[q]`.
pub(crate) fn share_slope_variance(parameters: &mut Vec<Parameter>) {
    parameters.retain(|parameter| term_of(parameter) == 0);
    parameters
        .iter_mut()
        .filter(|each| each.name.starts_with("a1["))
        .for_each(|each| each.name = "a1".into());
    parameters.dedup();
}

/// What is known of each element of one parameter.
///
/// The slopes share one variance under `a1.lognormal`. Under `a1.tied_lognormal` each has its own median,
/// and they share one factor, so that no input's units matter and there is still one thing to learn.
fn read_one(
    name: &'static str,
    inputs: usize,
    default: Option<&[(f64, f64)]>,
    table: &mut PriorTable,
) -> Result<Vec<Belief>> {
    let is_tied = name == "a1"
        && !table.is_given("a1.lognormal")
        && (inputs > 1 || table.is_given("a1.tied_lognormal"));
    let count = if is_length(name) { inputs } else { 1 };
    let shape = |is_list: bool| if is_list { vec![inputs] } else { Vec::new() };
    let typical: Option<Vec<f64>> = default.map(|logs| {
        let meanlogs = logs.iter().map(|log| log.0);
        // One variance for every slope must suit the input with the widest spread.
        if name == "a1" && !is_tied {
            vec![meanlogs.fold(f64::INFINITY, f64::min)]
        } else {
            meanlogs.collect()
        }
    });
    let sdlogs = default.map(|logs| logs[..count].iter().map(|log| log.1).collect());
    let arguments = [
        Argument::array("meanlog", Range::LOG, &shape(is_length(name) || is_tied), typical.clone()),
        Argument::array("sdlog", Range::SCALE, &shape(is_length(name)), sdlogs),
    ];
    let distribution = if is_tied { "tied_lognormal" } else { "lognormal" };
    let [meanlog, sdlog] = table.prior(&format!("{name}.{distribution}"), 1, arguments)?;
    // A further term is where its prior says, since a stored fit has no other record of the search.
    let typical = typical.as_ref().filter(|_| NAMES.contains(&name)).unwrap_or(&meanlog);
    let belief = |(at, fixed): (usize, Option<Vec<f64>>)| match fixed {
        Some(value) => Belief::Fixed(value[0]),
        None => Belief::Free(LogNormal { meanlog: meanlog[at], sdlog: sdlog[at], typical: typical[at] }),
    };
    let is_period = CYCLE_NAMES.iter().any(|names| name == names[2]);
    let range = if is_period { Range::POSITIVE } else { Range::NON_NEGATIVE };
    let fixed = table.fixed((name, name), count, &[], range)?;
    let mut beliefs: Vec<Belief> = fixed.into_iter().enumerate().map(belief).collect();
    if is_tied && beliefs[0].prior().is_some() {
        beliefs.extend(meanlog[1..].iter().map(|other| Belief::Tied(other - meanlog[0])));
    }
    Ok(beliefs)
}
