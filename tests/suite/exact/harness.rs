//! Fits through the library, and comparisons within Monte Carlo error.

use gibbous::data::Rows;
use gibbous::diagnostics::{self, Summary};
use gibbous::engine::{Driver, Length, MemorySink, Outcome, Plan};
use gibbous::math::random::{self, Rng};
use gibbous::model::{Model, Spec};
use gibbous::sampler::Method;

/// Standard errors allowed. One comparison in 150,000 fails by chance.
pub const TOLERANCE: f64 = 4.5;

pub fn rng(number: u64) -> Rng {
    random::stream(random::key(1, &["tests"]), number)
}

pub fn spec(table: &str) -> Spec {
    toml::from_str(table).unwrap()
}

pub fn model(spec: &Spec, rows: &Rows) -> Model {
    let names: Vec<_> = (1..=rows.columns.len()).map(|column| format!("x{column}")).collect();
    spec.build(rows, &names).unwrap()
}

pub fn with_length(length: Length) -> Plan {
    let mut plan = Plan::new(1);
    plan.length = length;
    plan
}

pub fn fixed(draws: u64) -> Plan {
    with_length(Length::Fixed(draws))
}

pub fn fixed_chains(chains: usize, draws: u64) -> Plan {
    let mut plan = fixed(draws);
    plan.chains = chains;
    plan
}

/// The default stopping rule, with fewer draws allowed.
pub fn capped(max_draws: u64) -> Plan {
    with_length(Length::Until { thresholds: Plan::DEFAULT_THRESHOLDS, max_draws })
}

/// The same observations, a row each, which sends them through the kernel for distinct rows.
pub fn expanded(rows: &Rows) -> Rows {
    let repeat = |column: &Vec<f64>| {
        column.iter().zip(&rows.frequency).flat_map(|(&value, &times)| vec![value; times as usize]).collect()
    };
    Rows {
        columns: rows.columns.iter().map(repeat).collect(),
        frequency: vec![1.0; rows.observations() as usize],
    }
}

/// The same observations after a row that never occurs, which sends all through the multinomial path.
pub fn as_repeated(rows: &Rows) -> Rows {
    let mut rows = rows.clone();
    rows.columns.iter_mut().for_each(|column| column.push(column[0]));
    rows.frequency.push(0.0);
    rows
}

pub struct Fit {
    pub names: Vec<String>,
    pub outcome: Outcome,
    pub sink: MemorySink,
}

pub fn fit(model: &Model, method: Method, plan: &Plan) -> Fit {
    fit_on(1, model, method, plan)
}

pub fn fit_on(threads: usize, model: &Model, method: Method, plan: &Plan) -> Fit {
    let (kernel, sink) = (model.kernel(method).unwrap(), MemorySink::default());
    let outcome = Driver::new(threads, 1 << 28).unwrap().run(&*kernel, plan, &sink).unwrap();
    Fit { names: kernel.parameters().iter().map(|parameter| parameter.name.clone()).collect(), outcome, sink }
}

impl Fit {
    fn index(&self, name: &str) -> usize {
        let mut names = self.names.iter().map(String::as_str).chain(["lp__"]);
        names.position(|known| known == name).unwrap_or_else(|| panic!("no {name} in {:?}", self.names))
    }

    pub fn column(&self, name: &str) -> Vec<f64> {
        self.sink.column(self.index(name))
    }

    pub fn summary(&self, name: &str) -> &Summary {
        &self.outcome.summaries[self.index(name)]
    }
}

/// The difference of two series' means, in standard errors.
pub fn z_score(a: &[f64], b: &[f64]) -> f64 {
    let [a, b] = [a, b].map(|series| diagnostics::summarise(series, 1));
    (a.mean.unwrap() - b.mean.unwrap()) / a.mcse_mean.unwrap().hypot(b.mcse_mean.unwrap())
}
