//! A label as a centre and a spread in each parameter (after Celeux 1998).

use super::{Label, Members};

/// Where one parameter lies.
#[derive(Clone, Copy)]
struct Shape {
    centre: f64,
    inverse_sd: f64,
}

pub(super) struct ParameterLabel(Vec<Shape>);

/// Deviations are scaled by the largest, so their squares cannot overflow. Equal values get a tiny sd.
fn shape(values: impl Iterator<Item = f64> + Clone) -> Shape {
    let n = values.clone().count() as f64;
    let centre = values.clone().map(|value| value / n).sum::<f64>();
    let reach = values.clone().fold(1e-300, |reach: f64, value| reach.max((value - centre).abs()));
    let variance = values.map(|value| ((value - centre) / reach).powi(2)).sum::<f64>() / n;
    Shape { centre, inverse_sd: 1.0 / (reach * variance.max(1e-6).sqrt()) }
}

impl ParameterLabel {
    /// From the label's values in each draw.
    pub fn new(draws: &[&[f64]]) -> Self {
        Self((0..draws[0].len()).map(|at| shape(draws.iter().map(|values| values[at]))).collect())
    }

    /// Labels centred on one draw's members, with the spreads of all members of all `draws`.
    pub fn around(members: &Members, draws: &[Members]) -> Vec<Box<dyn Label>> {
        let Self(pooled) = Self::new(&draws.iter().flatten().map(Vec::as_slice).collect::<Vec<_>>());
        let label = |values: &Vec<f64>| -> Box<dyn Label> {
            Box::new(Self(
                values.iter().zip(&pooled).map(|(&centre, pooled)| Shape { centre, ..*pooled }).collect(),
            ))
        };
        members.iter().map(label).collect()
    }
}

impl Label for ParameterLabel {
    fn cost(&self, values: &[f64]) -> f64 {
        values
            .iter()
            .zip(&self.0)
            .map(|(value, shape)| ((value - shape.centre) * shape.inverse_sd).powi(2))
            .sum()
    }

    fn looseness(&self) -> f64 {
        -self.0.iter().map(|shape| libm::log(shape.inverse_sd)).sum::<f64>()
    }

    fn position(&self) -> f64 {
        self.0[0].centre
    }
}
