//! The covariance's parameters: their names, log-normal priors and fixed values.

use super::sites::Sites;
use crate::Result;
use crate::model::prior::LOG_ROOT_TAU;
use crate::model::settings::{Argument, Range, Settings};
use crate::sampler::Parameter;

/// What is known of a parameter before the data.
#[derive(Clone, Copy)]
pub(super) enum Belief {
    Fixed(f64),
    Free(LogNormal),
}

/// The log of the parameter is Normal(meanlog, sdlog).
#[derive(Clone, Copy)]
pub(super) struct LogNormal {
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

/// Reads `w[q]`, `v0`, `a0`, `a1` and `noise_var`, with default priors scaled to the data.
pub(super) fn read(sites: &Sites, settings: &mut Settings) -> Result<(Vec<Parameter>, Vec<Belief>)> {
    let ((mean, _), inputs) = (sites.moments[0], &sites.moments[1..]);
    let variance = spread(&sites.moments[0]);
    let slope = variance / inputs.iter().map(spread).sum::<f64>();
    // The constant is the line's height at zero, which may be far from the data.
    let height = mean * mean + variance + slope * inputs.iter().map(|(mean, _)| mean * mean).sum::<f64>();
    let w = inputs.iter().map(|input| 4.0 / (inputs.len() as f64 * spread(input))).collect();
    let defaults: [(_, Vec<f64>, _); 5] = [
        ("w", w, 2.0),
        ("v0", vec![variance], 2.0),
        ("a0", vec![height], 1.5),
        ("a1", vec![slope], 1.5),
        ("noise_var", vec![0.1 * variance], 3.0),
    ];
    let (mut parameters, mut beliefs) = (Vec::new(), Vec::new());
    for (name, medians, sdlog) in defaults {
        let (count, is_list) = (medians.len(), name == "w");
        let shape = if is_list { &[count][..] } else { &[] };
        let typical: Vec<f64> = medians.into_iter().map(libm::log).collect();
        let arguments = [
            Argument::array("meanlog", Range::LOG, shape, typical.clone()),
            Argument::array("sdlog", Range::SCALE, shape, vec![sdlog; count]),
        ];
        let [meanlog, sdlog] = settings.prior(&format!("{name}.lognormal"), 1, arguments)?;
        for (at, fixed) in settings.fixed((name, name), count, &[], Range::NON_NEGATIVE)?.iter().enumerate() {
            let name = if is_list { format!("{name}[{}]", at + 1) } else { name.to_owned() };
            parameters.push(Parameter { name, fixed: fixed.is_some() });
            let prior = LogNormal { meanlog: meanlog[at], sdlog: sdlog[at], typical: typical[at] };
            beliefs.push(fixed.as_ref().map_or(Belief::Free(prior), |value| Belief::Fixed(value[0])));
        }
    }
    Ok((parameters, beliefs))
}
