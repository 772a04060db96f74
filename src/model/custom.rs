//! A model written in Rust: named parameters, their bounds, and a log density.

use crate::math::packed::{Lanes, Packed, flat, flat_mut};
use crate::math::random::{self, Rng};
use crate::sampler::{Bounds, Draws, Landmarks, Line, Parameter, Target};
use crate::{Error, Result};

const START_TRIES: usize = 200;

/// A model of your own. See [`sample`](crate::sample) for an example.
pub trait LogDensity: Sync {
    /// Each parameter's name and range.
    fn parameters(&self) -> Vec<(String, Bounds)>;

    /// The log posterior up to a constant, at values inside their bounds. Leave out Jacobians.
    /// Return −∞ where the density is zero; NaN counts as that too.
    fn log_density(&self, values: &[f64]) -> f64;

    /// Values that chains start near. Needed only if the density is zero around the origin.
    fn initial(&self) -> Option<Vec<f64>> {
        None
    }

    /// Values at which any parameter may have a narrow mode, such as a few dozen of the data's. Modes are
    /// sought there, as well as on every scale.
    fn landmarks(&self) -> Vec<f64> {
        Vec::new()
    }

    /// Roughly how many nanoseconds one log density takes. It sets how much tuning is worth, and
    /// must not come from a clock if runs are to repeat.
    fn cost(&self) -> f64 {
        500.0
    }
}

/// A [`LogDensity`] on unconstrained coordinates.
pub(crate) struct Custom<'a> {
    model: &'a dyn LogDensity,
    parameters: Vec<Parameter>,
    bounds: Vec<Bounds>,
    /// A point of finite density.
    centre: Vec<f64>,
    landmarks: Landmarks,
}

impl<'a> Custom<'a> {
    pub fn new(model: &'a dyn LogDensity) -> Result<Self> {
        let (names, bounds): (Vec<String>, Vec<Bounds>) = model.parameters().into_iter().unzip();
        if let Some(at) = bounds
            .iter()
            .position(|bounds| bounds.lower.partial_cmp(&bounds.upper) != Some(std::cmp::Ordering::Less))
        {
            return Err(Error::input(format!(
                "the lower bound of `{}` is not below its upper bound",
                names[at]
            )));
        }
        let unconstrained = |values: Vec<f64>| {
            bounds.iter().zip(values).map(|(bounds, value)| bounds.unconstrain(value)).collect()
        };
        let centre = model.initial().map_or(vec![0.0; bounds.len()], unconstrained);
        let parameters = names.into_iter().map(|name| Parameter { name, fixed: false }).collect();
        let landmarks = Landmarks::new(&bounds, &model.landmarks(), &[], model.cost());
        let mut custom = Self { model, parameters, bounds, centre, landmarks };
        let complete = custom.centre.len() == custom.bounds.len();
        custom.centre = custom.start(&mut random::stream([0; 32], 0));
        if complete && custom.log_density_at(&custom.centre).is_finite() {
            return Ok(custom);
        }
        Err(Error::input("the log density is not finite at any start that was tried")
            .with_help("give each parameter a value inside the support with `initial`"))
    }

    /// Sets `values` to one point's parameters, and returns its log Jacobian.
    fn constrain(&self, points: &Packed, row: usize, values: &mut Vec<f64>) -> f64 {
        values.clear();
        points.row(row).zip(&self.bounds).fold(0.0, |sum, (u, bounds)| {
            let (value, log_jacobian) = bounds.constrain(u);
            values.push(value);
            sum + log_jacobian
        })
    }
}

impl Target for Custom<'_> {
    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn dimension(&self) -> usize {
        self.bounds.len()
    }

    fn bounds(&self) -> &[Bounds] {
        &self.bounds
    }

    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        out.resize(points.packs(), Lanes::ZERO);
        let mut values = Vec::new();
        for (row, out) in flat_mut(out)[..points.rows()].iter_mut().enumerate() {
            let log_jacobian = self.constrain(points, row, &mut values);
            let inside = values
                .iter()
                .zip(&self.bounds)
                .all(|(&value, bounds)| bounds.lower < value && value < bounds.upper);
            let sum = inside.then(|| self.model.log_density(&values) + log_jacobian);
            *out = sum.filter(|sum| sum.is_finite()).unwrap_or(f64::NEG_INFINITY);
        }
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        let mut values = Vec::new();
        for (row, log_density) in flat(log_density)[..points.rows()].iter().enumerate() {
            let log_jacobian = self.constrain(points, row, &mut values);
            values.push(log_density - log_jacobian);
            draws.columns.iter_mut().zip(&values).for_each(|(column, &value)| column.push(value));
        }
    }

    fn cost(&self) -> f64 {
        self.model.cost()
    }

    /// Within two units of the centre, or ever closer until the density is finite.
    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        let near = |attempt: usize| {
            let reach = 4.0 * libm::exp2(-(attempt.saturating_sub(START_TRIES / 2) as f64));
            self.centre.iter().map(|centre| centre + reach * (random::uniform(rng) - 0.5)).collect::<Vec<_>>()
        };
        let complete =
            |point: &Vec<f64>| point.len() == self.bounds.len() && self.log_density_at(point).is_finite();
        (0..START_TRIES).map(near).find(complete).unwrap_or_else(|| self.centre.clone())
    }

    fn restart(&self, good: &[f64], rng: &mut Rng) -> Vec<f64> {
        self.landmarks.restart(good, rng)
    }

    fn lines(&self, mode: &[f64], scales: &[f64]) -> Vec<Line> {
        self.landmarks.lines(mode, scales)
    }
}
