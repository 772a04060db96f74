//! Wider and narrower priors on where the components lie, to show whether a conclusion rests on them.

use toml::{Table, Value};

use super::Spec;

/// Changes every number of a value, however deep its lists are.
fn change(value: Option<&mut Value>, by: &dyn Fn(f64) -> f64) {
    match value {
        Some(Value::Array(items)) => items.iter_mut().for_each(|item| change(Some(item), by)),
        Some(Value::Float(number)) => *number = by(*number),
        Some(value) => *value = value.as_integer().map_or(value.clone(), |whole| by(whole as f64).into()),
        None => {}
    }
}

fn arguments<'a>(priors: &'a mut Table, parameter: &str, distribution: &str) -> Option<&'a mut Table> {
    priors.get_mut(parameter)?.get_mut(distribution)?.as_table_mut()
}

impl Spec {
    /// A [resolved](super::Model::resolved) spec whose prior on each component's rate, probability or
    /// mean is `factor` times as wide. Weights and spreads keep their priors.
    ///
    /// A normal's sd is multiplied. So is a Gamma's scale, with its mode kept in place. A Beta keeps
    /// its mean, and its weight α + β is divided.
    pub fn widened(&self, factor: f64) -> Self {
        let mut spec = self.clone();
        let (multiply, divide) = (|number| number * factor, |number| number / factor);
        if let Some(gamma) = arguments(&mut spec.prior, "rate", "gamma") {
            match arguments(gamma, "rate", "gamma") {
                Some(hyperprior) => change(hyperprior.get_mut("rate"), &multiply),
                None => change(gamma.get_mut("rate"), &divide),
            }
            change(gamma.get_mut("shape"), &|shape| {
                if shape > 1.0 { 1.0 + divide(shape - 1.0) } else { shape }
            });
        }
        if let Some(beta) = arguments(&mut spec.prior, "prob", "beta") {
            beta.iter_mut().for_each(|(_, value)| change(Some(value), &divide));
        }
        if let Some(normal) = arguments(&mut spec.prior, "mean", "normal") {
            change(normal.get_mut("sd"), &multiply);
        }
        spec
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_priors_on_locations_change() {
        let spec = |prior: &str| toml::from_str::<Spec>(&format!("[prior]\n{prior}")).unwrap();
        for (before, after) in [
            (
                "rate.gamma = { shape = [0.5, 21], rate = 5 }",
                "rate.gamma = { shape = [0.5, 3.0], rate = 0.5 }",
            ),
            (
                "rate.gamma = { shape = 1.0, rate.gamma = { shape = 2, rate = 3 } }",
                "rate.gamma = { shape = 1.0, rate.gamma = { shape = 2, rate = 30.0 } }",
            ),
            ("prob.beta = { alpha = 5, beta = 20 }", "prob.beta = { alpha = 0.5, beta = 2.0 }"),
            ("mean.normal = { mean = 1, sd = [[2, 3]] }", "mean.normal = { mean = 1, sd = [[20.0, 30.0]] }"),
            ("precision.gamma = { shape = 2, rate = 1 }", "precision.gamma = { shape = 2, rate = 1 }"),
        ] {
            assert_eq!(spec(before).widened(10.0), spec(after));
        }
    }
}
