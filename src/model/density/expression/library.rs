//! The functions and distributions. All but the primitives are written in the language itself, so
//! that they simplify along with their arguments.

use super::op::Op;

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
    ("log1p", Op::Log1p),
    ("log1p_exp", Op::Softplus),
    ("max", Op::Max),
    ("min", Op::Min),
    ("pow", Op::Pow),
    ("sin", Op::Sin),
    ("sqrt", Op::Sqrt),
    ("square", Op::Square),
    ("tan", Op::Tan),
    ("tanh", Op::Tanh),
    ("weigh", Op::Weigh),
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
    ["log_mix", "p, a, b", "1", "log_sum_exp(log(p) + a, log1m(p) + b)"],
    // For large x the two lgammas cancel, so Stirling's series is subtracted term by term.
    ["log_rising_factorial", "x, n", "1", "if_else(x < 1e4, lgamma(x + n) - lgamma(x), \
         (x - 0.5) * log1p(n / x) + n * (log(x + n) - 1 - 1 / (12 * x * (x + n))))"],
    ["log_sum_exp", "a, b", "1", "max(a, b) + log1p_exp(if_else(a == b, 0, -abs(a - b)))"],
    ["logit", "p", "1", "log(p) - log1m(p)"],
    ["Phi", "x", "1", "erfc(-x / sqrt(2)) / 2"],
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

/// Every function, with its name.
pub fn functions() -> impl Iterator<Item = (&'static str, Function)> {
    let defined = |&[name, arguments, support, value]: &[&'static str; 4]| {
        (name, Function::Defined(arguments, support, value))
    };
    PRIMITIVES.iter().map(|&(name, op)| (name, Function::Primitive(op))).chain(DEFINED.iter().map(defined))
}

impl Function {
    /// Its arguments' names.
    pub fn arguments(self) -> Vec<&'static str> {
        match self {
            Self::Primitive(Op::Select) => vec!["condition", "yes", "no"],
            Self::Primitive(op) => ["x", "y"][..op.arity()].to_vec(),
            Self::Defined(names, ..) => names.split(", ").collect(),
        }
    }
}
