//! The covariance's parameters: their names, log-normal priors and fixed values.

use super::defaults::{self, Logs};
use super::sites::Sites;
use crate::math::logs::LOG_ROOT_TAU;
use crate::model::prior::{Argument, PriorTable, Range};
use crate::sampler::Parameter;
use crate::{Error, Result};

/// The parameters in column order.
const NAMES: [&str; 5] = ["w", "v0", "a0", "a1", "noise_var"];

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
    /// The log of a value that suits the data, which is the default prior's median.
    pub typical: f64,
}

impl LogNormal {
    /// The density of the parameter's log.
    pub fn log_density(&self, log: f64) -> f64 {
        let scaled = (log - self.meanlog) / self.sdlog;
        -0.5 * scaled * scaled - libm::log(self.sdlog) - LOG_ROOT_TAU
    }
}

/// Reads the priors and fixed values for so many `inputs`. The defaults are scaled to the `sites`.
pub(crate) fn read(
    inputs: usize,
    sites: Option<&Sites>,
    table: &mut PriorTable,
) -> Result<(Vec<Parameter>, Vec<Belief>)> {
    let defaults = sites.map(defaults::priors);
    let (mut parameters, mut beliefs) = (Vec::new(), Vec::new());
    for (index, name) in NAMES.into_iter().enumerate() {
        let own = read_one(name, inputs, defaults.as_ref().map(|all| &all[index]), table)?;
        for (at, belief) in own.iter().enumerate() {
            let name =
                if name == "w" || own.len() > 1 { format!("{name}[{}]", at + 1) } else { name.to_owned() };
            parameters.push(Parameter { name, fixed: matches!(belief, Belief::Fixed(_)) });
        }
        beliefs.extend(own);
    }
    if let (Belief::Fixed(0.0), [.., Belief::Fixed(0.0)]) = (beliefs[inputs], &beliefs[..]) {
        return Err(
            Error::input("`v0` and `noise_var` cannot both be fixed at 0").for_key("model.fixed.noise_var")
        );
    }
    Ok((parameters, beliefs))
}

/// Replaces the columns `a1[q]` with one `a1`.
pub(crate) fn share_slope_variance(parameters: &mut Vec<Parameter>) {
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
    default: Option<&Logs>,
    table: &mut PriorTable,
) -> Result<Vec<Belief>> {
    let is_tied = name == "a1"
        && !table.is_given("a1.lognormal")
        && (inputs > 1 || table.is_given("a1.tied_lognormal"));
    let count = if name == "w" { inputs } else { 1 };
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
        Argument::array("meanlog", Range::LOG, &shape(name == "w" || is_tied), typical.clone()),
        Argument::array("sdlog", Range::SCALE, &shape(name == "w"), sdlogs),
    ];
    let distribution = if is_tied { "tied_lognormal" } else { "lognormal" };
    let [meanlog, sdlog] = table.prior(&format!("{name}.{distribution}"), 1, arguments)?;
    let typical = typical.as_ref().unwrap_or(&meanlog);
    let belief = |(at, fixed): (usize, Option<Vec<f64>>)| match fixed {
        Some(value) => Belief::Fixed(value[0]),
        None => Belief::Free(LogNormal { meanlog: meanlog[at], sdlog: sdlog[at], typical: typical[at] }),
    };
    let fixed = table.fixed((name, name), count, &[], Range::NON_NEGATIVE)?;
    let mut beliefs: Vec<Belief> = fixed.into_iter().enumerate().map(belief).collect();
    if is_tied && beliefs[0].prior().is_some() {
        beliefs.extend(meanlog[1..].iter().map(|other| Belief::Tied(other - meanlog[0])));
    }
    Ok(beliefs)
}
