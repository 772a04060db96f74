//! The functions and distributions. All but the primitives are written in the language itself, so
//! that they simplify along with their arguments.

use super::op::Op;
use crate::error::{did_you_mean, is_slip};

/// How a function is worked out.
#[derive(Clone, Copy)]
pub enum Function {
    Primitive(Op),
    /// Its arguments' names, the condition outside which it is −∞, and its value.
    Defined(&'static str, &'static str, &'static str),
}

const PRIMITIVES: &[(&str, Op)] = &[
    ("abs", Op::Abs),
    ("atan", Op::Atan),
    ("cos", Op::Cos),
    ("erf", Op::Erf),
    ("erfc", Op::Erfc),
    ("exp", Op::Exp),
    ("expm1", Op::Expm1),
    ("floor", Op::Floor),
    ("if_else", Op::Select),
    ("inv_logit", Op::InvLogit),
    ("lgamma", Op::Lgamma),
    ("log", Op::Log),
    ("log1m_exp", Op::Log1mExp),
    ("log1p", Op::Log1p),
    ("log1p_exp", Op::Softplus),
    ("log_sum_exp", Op::LogAddExp),
    ("max", Op::Max),
    ("min", Op::Min),
    ("Phi", Op::Phi),
    ("pow", Op::Pow),
    ("sin", Op::Sin),
    ("sqrt", Op::Sqrt),
    ("square", Op::Square),
    ("tan", Op::Tan),
    ("tanh", Op::Tanh),
    ("weigh", Op::Weigh),
];

/// What the distribution functions are written with. A user's expression cannot name these.
const INTERNAL: &[(&str, Op)] = &[
    ("beta_binomial_lower", Op::LogBetaBinomialLower),
    ("beta_lower", Op::LogBetaLower),
    ("gamma_lower", Op::LogGammaLower),
    ("gamma_upper", Op::LogGammaUpper),
    ("log_Phi", Op::LogPhi),
];

/// Name, arguments, support and value. Distributions have Stan's names and arguments, and their constants.
#[rustfmt::skip]
const DEFINED: &[[&str; 4]] = &[
    ["is_count", "n", "1", "n >= 0 && n == floor(n)"],
    ["lbeta", "a, b", "1", "lgamma(min(a, b)) - log_rising_factorial(max(a, b), min(a, b))"],
    ["lchoose", "n, k", "1", "lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)"],
    ["lmultiply", "x, y", "1", "weigh(x, log(y))"],
    ["log10", "x", "1", "log(x) / log(10)"],
    ["log1m", "x", "1", "log1p(-x)"],
    ["log2", "x", "1", "log(x) / log(2)"],
    ["log_diff_exp", "a, b", "1", "if_else(b == -inf, a, a + log1m_exp(b - a))"],
    ["log_mix", "p, a, b", "1", "log_sum_exp(log(p) + a, log1m(p) + b)"],
    // For large x the two lgammas cancel, so Stirling's series is subtracted term by term.
    ["log_rising_factorial", "x, n", "1", "if_else(x < 1e4, lgamma(x + n) - lgamma(x), \
         (x - 0.5) * log1p(n / x) + n * (log(x + n) - 1 - 1 / (12 * x * (x + n))))"],
    ["logit", "p", "1", "log(p) - log1m(p)"],
    ["beta_lpdf", "x, alpha, beta", "x >= 0 && x <= 1 && alpha > 0 && beta > 0",
        "lmultiply(alpha - 1, x) + weigh(beta - 1, log1m(x)) - lbeta(alpha, beta)"],
    ["cauchy_lpdf", "x, location, scale", "scale > 0", "-log1p(((x - location) / scale)^2) - log(scale) - log(pi)"],
    ["chi_square_lpdf", "x, df", "1", "gamma_lpdf(x, df / 2, 0.5)"],
    ["double_exponential_lpdf", "x, location, scale", "scale > 0", "-abs(x - location) / scale - log(2 * scale)"],
    ["exponential_lpdf", "x, rate", "x >= 0 && rate > 0", "log(rate) - rate * x"],
    ["gamma_lpdf", "x, shape, rate", "x >= 0 && shape > 0 && rate > 0",
        "shape * log(rate) - lgamma(shape) + lmultiply(shape - 1, x) - rate * x"],
    ["inv_gamma_lpdf", "x, shape, scale", "x > 0 && shape > 0 && scale > 0",
        "shape * log(scale) - lgamma(shape) - (shape + 1) * log(x) - scale / x"],
    ["logistic_lpdf", "x, location, scale", "scale > 0",
        "(location - x) / scale - 2 * log1p_exp((location - x) / scale) - log(scale)"],
    ["lognormal_lpdf", "x, meanlog, sdlog", "x > 0", "normal_lpdf(log(x), meanlog, sdlog) - log(x)"],
    ["normal_lpdf", "x, mean, sd", "sd > 0", "-0.5 * ((x - mean) / sd)^2 - (log(sd) + log(2 * pi) / 2)"],
    ["pareto_lpdf", "x, minimum, shape", "x >= minimum && minimum > 0 && shape > 0",
        "log(shape) + shape * log(minimum) - (shape + 1) * log(x)"],
    ["student_t_lpdf", "x, df, location, scale", "df > 0 && scale > 0",
        "-lbeta(df / 2, 0.5) - log(df) / 2 - log(scale) - (df + 1) / 2 * log1p(((x - location) / scale)^2 / df)"],
    ["uniform_lpdf", "x, lower, upper", "x >= lower && x <= upper", "-log(upper - lower)"],
    ["weibull_lpdf", "x, shape, scale", "x >= 0 && shape > 0 && scale > 0",
        "log(shape / scale) + lmultiply(shape - 1, x / scale) - (x / scale)^shape"],
    ["bernoulli_lpmf", "n, prob", "1", "binomial_lpmf(n, 1, prob)"],
    ["bernoulli_logit_lpmf", "n, logit", "n == 0 || n == 1", "-log1p_exp((1 - 2 * n) * logit)"],
    ["beta_binomial_lpmf", "n, trials, alpha, beta", "is_count(n) && n <= trials && alpha > 0 && beta > 0",
        "lchoose(trials, n) + log_rising_factorial(alpha, n) + log_rising_factorial(beta, trials - n) \
         - log_rising_factorial(alpha + beta, trials)"],
    ["binomial_lpmf", "n, trials, prob", "is_count(n) && n <= trials && prob >= 0 && prob <= 1",
        "lchoose(trials, n) + lmultiply(n, prob) + weigh(trials - n, log1m(prob))"],
    ["binomial_logit_lpmf", "n, trials, logit", "is_count(n) && n <= trials",
        "lchoose(trials, n) + n * logit - trials * log1p_exp(logit)"],
    ["neg_binomial_lpmf", "n, shape, rate", "rate > 0", "neg_binomial_2_lpmf(n, shape / rate, shape)"],
    ["neg_binomial_2_lpmf", "n, mean, size", "is_count(n) && mean >= 0 && size > 0",
        "log_rising_factorial(size, n) - lgamma(n + 1) + lmultiply(n, mean) - n * log(size) \
         - (n + size) * log1p(mean / size)"],
    ["neg_binomial_2_log_lpmf", "n, log_mean, size", "1", "neg_binomial_2_lpmf(n, exp(log_mean), size)"],
    ["poisson_lpmf", "n, rate", "is_count(n) && rate >= 0", "lmultiply(n, rate) - rate - lgamma(n + 1)"],
    ["poisson_log_lpmf", "n, log_rate", "1", "poisson_lpmf(n, exp(log_rate))"],
];

/// Each distribution's ln P(X ≤ x) and ln P(X > x), in the same form. They take any x.
#[rustfmt::skip]
const DISTRIBUTION_FUNCTIONS: &[[&str; 4]] = &[
    ["beta_lcdf", "x, alpha, beta", "alpha > 0 && beta > 0",
        "beta_lower(alpha, beta, logit(max(0, min(x, 1))))"],
    ["beta_lccdf", "x, alpha, beta", "alpha > 0 && beta > 0",
        "beta_lower(beta, alpha, -logit(max(0, min(x, 1))))"],
    ["cauchy_lcdf", "x, location, scale", "scale > 0",
        "if_else(x < location, log(atan(scale / (location - x)) / pi), \
         log1m(atan(scale / abs(x - location)) / pi))"],
    ["cauchy_lccdf", "x, location, scale", "scale > 0", "cauchy_lcdf(-x, -location, scale)"],
    ["chi_square_lcdf", "x, df", "1", "gamma_lcdf(x, df / 2, 0.5)"],
    ["chi_square_lccdf", "x, df", "1", "gamma_lccdf(x, df / 2, 0.5)"],
    ["double_exponential_lcdf", "x, location, scale", "scale > 0",
        "if_else(x < location, (x - location) / scale - log(2), \
         log1m_exp((location - x) / scale - log(2)))"],
    ["double_exponential_lccdf", "x, location, scale", "scale > 0",
        "double_exponential_lcdf(-x, -location, scale)"],
    ["exponential_lcdf", "x, rate", "rate > 0", "log1m_exp(exponential_lccdf(x, rate))"],
    ["exponential_lccdf", "x, rate", "rate > 0", "-rate * max(x, 0)"],
    ["gamma_lcdf", "x, shape, rate", "shape > 0 && rate > 0", "gamma_lower(shape, rate * x)"],
    ["gamma_lccdf", "x, shape, rate", "shape > 0 && rate > 0", "gamma_upper(shape, rate * x)"],
    ["inv_gamma_lcdf", "x, shape, scale", "shape > 0 && scale > 0",
        "gamma_upper(shape, scale / max(x, 0))"],
    ["inv_gamma_lccdf", "x, shape, scale", "shape > 0 && scale > 0",
        "gamma_lower(shape, scale / max(x, 0))"],
    ["logistic_lcdf", "x, location, scale", "scale > 0", "-log1p_exp((location - x) / scale)"],
    ["logistic_lccdf", "x, location, scale", "scale > 0", "-log1p_exp((x - location) / scale)"],
    ["lognormal_lcdf", "x, meanlog, sdlog", "1", "normal_lcdf(log(max(x, 0)), meanlog, sdlog)"],
    ["lognormal_lccdf", "x, meanlog, sdlog", "1", "normal_lccdf(log(max(x, 0)), meanlog, sdlog)"],
    ["normal_lcdf", "x, mean, sd", "sd > 0", "log_Phi((x - mean) / sd)"],
    ["normal_lccdf", "x, mean, sd", "sd > 0", "log_Phi((mean - x) / sd)"],
    ["pareto_lcdf", "x, minimum, shape", "minimum > 0 && shape > 0",
        "log1m_exp(pareto_lccdf(x, minimum, shape))"],
    ["pareto_lccdf", "x, minimum, shape", "minimum > 0 && shape > 0", "-shape * log(max(x / minimum, 1))"],
    ["student_t_lcdf", "x, df, location, scale", "df > 0 && scale > 0",
        "if_else(x < location, t_tail((x - location) / scale, df), \
         log1m_exp(t_tail((x - location) / scale, df)))"],
    ["student_t_lccdf", "x, df, location, scale", "df > 0 && scale > 0",
        "student_t_lcdf(-x, df, -location, scale)"],
    ["uniform_lcdf", "x, lower, upper", "lower < upper",
        "log(max(0, min((x - lower) / (upper - lower), 1)))"],
    ["uniform_lccdf", "x, lower, upper", "lower < upper", "uniform_lcdf(-x, -upper, -lower)"],
    ["weibull_lcdf", "x, shape, scale", "shape > 0 && scale > 0",
        "log_hazard_lcdf(shape * log(max(x, 0) / scale))"],
    ["weibull_lccdf", "x, shape, scale", "shape > 0 && scale > 0", "-exp(shape * log(max(x, 0) / scale))"],
    ["bernoulli_lcdf", "n, prob", "prob >= 0 && prob <= 1",
        "if_else(n < 0, -inf, if_else(n < 1, log1m(prob), 0))"],
    ["bernoulli_lccdf", "n, prob", "prob >= 0 && prob <= 1",
        "if_else(n < 0, 0, if_else(n < 1, log(prob), -inf))"],
    ["bernoulli_logit_lcdf", "n, logit", "1", "bernoulli_lcdf(n, inv_logit(logit))"],
    ["bernoulli_logit_lccdf", "n, logit", "1", "bernoulli_lccdf(n, inv_logit(logit))"],
    ["beta_binomial_lcdf", "n, trials, alpha, beta", "is_count(trials) && alpha > 0 && beta > 0",
        "beta_binomial_lower(floor(n), trials, alpha, beta)"],
    ["beta_binomial_lccdf", "n, trials, alpha, beta", "is_count(trials) && alpha > 0 && beta > 0",
        "beta_binomial_lower(trials - floor(n) - 1, trials, beta, alpha)"],
    ["binomial_lcdf", "n, trials, prob", "prob >= 0 && prob <= 1",
        "binomial_logit_lcdf(n, trials, logit(prob))"],
    ["binomial_lccdf", "n, trials, prob", "prob >= 0 && prob <= 1",
        "binomial_logit_lccdf(n, trials, logit(prob))"],
    ["binomial_logit_lcdf", "n, trials, logit", "is_count(trials)",
        "if_else(n < 0, -inf, if_else(n < trials, beta_lower(trials - floor(n), floor(n) + 1, -logit), 0))"],
    ["binomial_logit_lccdf", "n, trials, logit", "is_count(trials)",
        "binomial_logit_lcdf(trials - floor(n) - 1, trials, -logit)"],
    ["neg_binomial_lcdf", "n, shape, rate", "rate > 0", "neg_binomial_2_lcdf(n, shape / rate, shape)"],
    ["neg_binomial_lccdf", "n, shape, rate", "rate > 0", "neg_binomial_2_lccdf(n, shape / rate, shape)"],
    ["neg_binomial_2_lcdf", "n, mean, size", "mean >= 0", "neg_binomial_2_log_lcdf(n, log(mean), size)"],
    ["neg_binomial_2_lccdf", "n, mean, size", "mean >= 0", "neg_binomial_2_log_lccdf(n, log(mean), size)"],
    ["neg_binomial_2_log_lcdf", "n, log_mean, size", "size > 0",
        "if_else(n < 0, -inf, beta_lower(usable(size, log_mean), floor(n) + 1, \
         log(usable(size, log_mean)) - log_mean))"],
    ["neg_binomial_2_log_lccdf", "n, log_mean, size", "size > 0",
        "if_else(n < 0, 0, beta_lower(floor(n) + 1, usable(size, log_mean), \
         log_mean - log(usable(size, log_mean))))"],
    ["poisson_lcdf", "n, rate", "rate >= 0", "if_else(n < 0, -inf, gamma_upper(floor(n) + 1, rate))"],
    ["poisson_lccdf", "n, rate", "rate >= 0", "if_else(n < 0, 0, gamma_lower(floor(n) + 1, rate))"],
    ["poisson_log_lcdf", "n, log_rate", "1", "poisson_lcdf(n, exp(log_rate))"],
    ["poisson_log_lccdf", "n, log_rate", "1", "poisson_lccdf(n, exp(log_rate))"],
];

/// More that only the library can name, in the same form.
#[rustfmt::skip]
const INTERNAL_DEFINED: &[[&str; 4]] = &[
    // ln(1 − exp(−eˣ)), which is x to the last digit long before eˣ underflows.
    ["log_hazard_lcdf", "x", "1", "if_else(x < -40, x, log1m_exp(-exp(x)))"],
    // ln P(T < −|t|). With more degrees of freedom the fraction loses more digits than the tail gains.
    ["t_tail", "t, df", "1", "beta_lower(min(df, 1e9) / 2, 0.5, log(min(df, 1e9)) - 2 * log(abs(t))) - log(2)"],
    // Likewise for a negative binomial's size, where it is all but Poisson.
    ["usable", "size, log_mean", "1", "min(size, 1e9 * (1 + exp(log_mean)))"],
];

/// How the names of distributions' functions end, here and in Stan.
const ENDINGS: [&str; 6] = ["lpdf", "lpmf", "lcdf", "lccdf", "cdf", "rng"];

fn listed(
    primitives: &'static [(&str, Op)],
    defined: impl Iterator<Item = &'static [&'static str; 4]>,
) -> impl Iterator<Item = (&'static str, Function)> {
    let defined = defined
        .map(|&[name, arguments, support, value]| (name, Function::Defined(arguments, support, value)));
    primitives.iter().map(|&(name, op)| (name, Function::Primitive(op))).chain(defined)
}

/// Every function that a user can call, with its name.
pub fn functions() -> impl Iterator<Item = (&'static str, Function)> {
    listed(PRIMITIVES, DEFINED.iter().chain(DISTRIBUTION_FUNCTIONS))
}

/// The functions that only the library's own definitions can call.
pub fn internal_functions() -> impl Iterator<Item = (&'static str, Function)> {
    listed(INTERNAL, INTERNAL_DEFINED.iter())
}

/// The distribution that a function's name begins with, if the name ends as a distribution's does.
fn distribution(name: &str) -> Option<&str> {
    let (start, end) = name.rsplit_once('_')?;
    ENDINGS.iter().any(|ending| is_slip(end, ending)).then_some(start)
}

/// What to say of a function that does not exist. It never offers another distribution.
pub fn advice(typed: &str) -> String {
    let (names, meant) = (|| functions().map(|(name, _)| name), distribution(typed));
    // Only an ending with a c in it asks for a distribution function.
    let is_cumulative =
        |name: &str| distribution(name).is_some_and(|start| name[start.len()..].contains('c'));
    let is_meant = |name: &&str| {
        distribution(name).is_some_and(|known| is_slip(meant.unwrap_or(typed), known))
            && is_cumulative(name) == is_cumulative(typed)
    };
    let others = names().filter(|name| meant.is_none() && distribution(name).is_none());
    did_you_mean(typed, names().filter(is_meant)).or_else(|| did_you_mean(typed, others)).unwrap_or_else(
        || match meant {
            Some(name) => format!(
                "there is no `{name}` distribution; write out its formula, or see the list in docs/density.md"
            ),
            None => "docs/density.md lists the functions; a product needs `*`".into(),
        },
    )
}

impl Function {
    /// Its arguments' names.
    pub fn arguments(self) -> Vec<&'static str> {
        match self {
            Self::Primitive(Op::Select) => vec!["condition", "yes", "no"],
            Self::Primitive(op) => ["x", "y", "z", "w"][..op.arity()].to_vec(),
            Self::Defined(names, ..) => names.split(", ").collect(),
        }
    }
}
