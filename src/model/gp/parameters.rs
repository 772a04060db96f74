//! The covariance's parameters: their names, log-normal priors and fixed values.

use super::sites::Sites;
use crate::math::logs::LOG_ROOT_TAU;
use crate::model::prior::{Argument, PriorTable, Range};
use crate::sampler::Parameter;
use crate::{Error, Result};

/// The parameters in column order, with their default priors' sdlog. The noise is the least predictable.
const DEFAULT_SDLOGS: [(&str, f64); 5] =
    [("w", 2.0), ("v0", 2.0), ("a0", 1.5), ("a1", 1.5), ("noise_var", 3.0)];

/// What is known of a parameter before the data.
#[derive(Clone, Copy)]
pub(crate) enum Belief {
    Fixed(f64),
    Free(LogNormal),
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

/// A column's variance, or for a constant column something else in the same units.
fn spread(&(mean, variance): &(f64, f64)) -> f64 {
    [variance, mean * mean].into_iter().find(|&spread| spread != 0.0).unwrap_or(1.0)
}

/// The default priors' medians: a list for `w`, and one number each for `v0`, `a0`, `a1` and `noise_var`.
fn medians(sites: &Sites) -> [Vec<f64>; 5] {
    let ((mean, _), inputs) = (sites.moments[0], &sites.moments[1..]);
    let variance = spread(&sites.moments[0]);
    let slope = variance / inputs.iter().map(spread).sum::<f64>();
    // The constant is the line's height at zero, which may be far from the data.
    let height = mean * mean + variance + slope * inputs.iter().map(|(mean, _)| mean * mean).sum::<f64>();
    let w = inputs.iter().map(|input| 4.0 / (inputs.len() as f64 * spread(input))).collect();
    [w, vec![variance], vec![height], vec![slope], vec![0.1 * variance]]
}

/// Reads the priors and fixed values for so many `inputs`. The defaults are scaled to the `sites`.
pub(crate) fn read(
    inputs: usize,
    sites: Option<&Sites>,
    table: &mut PriorTable,
) -> Result<(Vec<Parameter>, Vec<Belief>)> {
    let medians = sites.map(medians);
    let (mut parameters, mut beliefs) = (Vec::new(), Vec::new());
    for (index, (name, sdlog)) in DEFAULT_SDLOGS.into_iter().enumerate() {
        let is_list = name == "w";
        let count = if is_list { inputs } else { 1 };
        let shape = if is_list { &[count][..] } else { &[] };
        let typical: Option<Vec<f64>> =
            medians.as_ref().map(|all| all[index].iter().copied().map(libm::log).collect());
        let arguments = [
            Argument::array("meanlog", Range::LOG, shape, typical.clone()),
            Argument::array("sdlog", Range::SCALE, shape, Some(vec![sdlog; count])),
        ];
        let [meanlog, sdlog] = table.prior(&format!("{name}.lognormal"), 1, arguments)?;
        for (at, fixed) in table.fixed((name, name), count, &[], Range::NON_NEGATIVE)?.iter().enumerate() {
            let name = if is_list { format!("{name}[{}]", at + 1) } else { name.to_owned() };
            parameters.push(Parameter { name, fixed: fixed.is_some() });
            let typical = typical.as_ref().unwrap_or(&meanlog)[at];
            let prior = LogNormal { meanlog: meanlog[at], sdlog: sdlog[at], typical };
            beliefs.push(fixed.as_ref().map_or(Belief::Free(prior), |value| Belief::Fixed(value[0])));
        }
    }
    if let [.., Belief::Fixed(0.0), _, _, Belief::Fixed(0.0)] = beliefs[..] {
        return Err(
            Error::input("`v0` and `noise_var` cannot both be fixed at 0").for_key("model.fixed.noise_var")
        );
    }
    Ok((parameters, beliefs))
}
