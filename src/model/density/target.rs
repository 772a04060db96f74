//! A user's model joined to its data, as a target for the samplers.

use std::cell::Cell;
use std::sync::OnceLock;

use super::definition::{Definition, parse_all};
use super::evaluator::Evaluator;
use super::expression::{Graph, Id, Op, Residual, Scope};
use super::hierarchy::hyperparameters;
use super::landmarks::landmarks;
use crate::Result;
use crate::data::Rows;
use crate::math::level::vectorised;
use crate::math::packed::{LANES, Lanes, Packed};
use crate::math::random::{self, Rng};
use crate::math::vector::*;
use crate::sampler::{Bounds, Draws, Factors, Hyperparameter, Landmarks, Line, Parameter, Target};

/// Up to this many rows are written out as terms, so that lanes hold points rather than rows.
const FEW_ROWS: usize = 16;
/// Nominal nanoseconds to score a batch, whatever is in it.
const LONE_OVERHEAD: f64 = 100.0;
/// Chains start up to this far from the anchor, in each unconstrained coordinate.
pub(super) const SPREAD: f64 = 2.0;

/// The posterior of a model of kind `density`.
pub struct Density {
    pub(super) definition: Definition,
    pub(super) rows: Rows,
    pub(super) whole: Evaluator,
    /// An unconstrained point of finite density, around which chains start.
    pub(super) anchor: Vec<f64>,
    parameters: Vec<Parameter>,
    landmarks: Landmarks,
    hyperparameters: Vec<Box<dyn Hyperparameter>>,
    /// Each term of the density, and then the likelihood. Only the product slice sampler needs them.
    factors: OnceLock<Vec<Evaluator>>,
}

/// A model's expressions in one graph.
struct Parsed {
    graph: Graph,
    /// The terms of the density, and then the part of the likelihood that needs no pass over the rows.
    terms: Vec<Id>,
    residuals: Vec<Residual>,
}

impl Parsed {
    fn new(definition: &Definition, rows: &Rows) -> Result<Self> {
        let mut graph = Graph::new(&rows.frequency);
        let mut scope = definition.scope(&mut graph, None);
        let mut terms = parse_all(&mut graph, &mut scope, &definition.density)?;
        let of_columns = |graph: &mut Graph, columns: Vec<Id>| -> Result<Id> {
            let mut scope: Scope = definition.with_columns(&scope, columns);
            let terms = parse_all(graph, &mut scope, &definition.likelihood)?;
            Ok(sum(graph, &terms))
        };
        let columns = rows.columns.iter().map(|column| graph.column(column)).collect();
        let of_row = of_columns(&mut graph, columns)?;
        let (mut closed, mut residuals) = graph.sum_rows(of_row);
        if !residuals.is_empty() && rows.len() <= FEW_ROWS {
            let mut each = Vec::new();
            for (row, &frequency) in rows.frequency.iter().enumerate() {
                let cells = rows.columns.iter().map(|column| graph.constant(column[row])).collect();
                let operands = [graph.constant(frequency), of_columns(&mut graph, cells)?];
                each.push(graph.apply(Op::Mul, &operands));
            }
            (closed, residuals) = (sum(&mut graph, &each), Vec::new());
        }
        terms.push(closed);
        Ok(Self { graph, terms, residuals })
    }
}

fn sum(graph: &mut Graph, terms: &[Id]) -> Id {
    let zero = graph.constant(0.0);
    terms.iter().fold(zero, |sum, &term| graph.apply(Op::Add, &[sum, term]))
}

pub(super) fn jitter(spread: f64, rng: &mut Rng) -> f64 {
    spread * (2.0 * random::uniform(rng) - 1.0)
}

impl Density {
    pub(super) fn compile(definition: Definition, rows: &Rows) -> Result<Self> {
        let Parsed { mut graph, terms, residuals } = Parsed::new(&definition, rows)?;
        let closed = sum(&mut graph, &terms);
        let whole = Evaluator::new(&mut graph, closed, &residuals);
        let parameters =
            definition.names.iter().map(|name| Parameter { name: name.clone(), fixed: false }).collect();
        Ok(Self {
            landmarks: landmarks(&graph, &rows.columns, &definition.bounds, whole.cost()),
            hyperparameters: hyperparameters(&mut graph, &definition.bounds),
            definition,
            rows: rows.clone(),
            whole,
            anchor: Vec::new(),
            parameters,
            factors: OnceLock::new(),
        })
    }

    /// Lends `work` the parameters' values at each point, and a last column with the log Jacobian.
    fn with_values(&self, points: &Packed, work: impl FnOnce(&mut Packed)) {
        thread_local!(static VALUES: Cell<Packed> = Cell::default());
        let (mut values, bounds) = (VALUES.take(), &self.definition.bounds);
        values.reshape(points.rows(), bounds.len() + 1);
        vectorised!(simd => for pack in 0..points.packs() {
            let (values, mut total) = (values.pack_mut(pack), splat(simd, 0.0));
            for ((value, free), bounds) in values.iter_mut().zip(points.pack(pack)).zip(bounds) {
                let (constrained, log_jacobian) = bounds.constrain_lanes(simd, free.load(simd));
                // Simplification relies on values that lie strictly between their bounds.
                *value = constrained.max(bounds.lower.next_up()).min(bounds.upper.next_down()).lanes();
                total += (constrained * 0.0).is_nan().select(splat(simd, f64::NEG_INFINITY), log_jacobian);
            }
            values[bounds.len()] = total.lanes();
        });
        work(&mut values);
        VALUES.set(values);
    }

    /// A random point of finite density, as far from the anchor as the support allows.
    pub(super) fn scatter(&self, rng: &mut Rng) -> Vec<f64> {
        let mut points =
            (0..120).map(|attempt| self.near_anchor(SPREAD * libm::exp2(f64::from(attempt) / -3.0), rng));
        points.find(|point| self.log_density_at(point).is_finite()).unwrap_or_else(|| self.anchor.clone())
    }

    pub(super) fn near_anchor(&self, spread: f64, rng: &mut Rng) -> Vec<f64> {
        self.anchor.iter().map(|centre| centre + jitter(spread, rng)).collect()
    }
}

impl Target for Density {
    fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    fn dimension(&self) -> usize {
        self.parameters.len()
    }

    fn bounds(&self) -> &[Bounds] {
        &self.definition.bounds
    }

    fn log_density(&self, points: &Packed, out: &mut Vec<Lanes>) {
        self.with_values(points, |values| {
            self.whole.evaluate(values, out);
            vectorised!(simd => for (pack, out) in out.iter_mut().enumerate() {
                let total = out.load(simd) + values.pack(pack)[self.dimension()].load(simd);
                *out = total.simd_lt(f64::INFINITY).select(total, splat(simd, f64::NEG_INFINITY)).lanes();
            });
        });
    }

    fn report(&self, points: &Packed, log_density: &[Lanes], draws: &mut Draws) {
        self.with_values(points, |values| {
            for (pack, total) in log_density.iter().enumerate().take(points.packs()) {
                let last = &mut values.pack_mut(pack)[self.dimension()].0;
                last.iter_mut()
                    .zip(total.0)
                    .for_each(|(log_jacobian, total)| *log_jacobian = total - *log_jacobian);
            }
            draws.append(values, 0..=self.dimension());
        });
    }

    fn cost(&self) -> f64 {
        self.whole.cost() + 1.5 * self.dimension() as f64
    }

    fn lone_cost(&self) -> f64 {
        LONE_OVERHEAD + (self.dimension() * LANES) as f64 + self.cost() + self.whole.lone_surcharge()
    }

    fn start(&self, rng: &mut Rng) -> Vec<f64> {
        self.scatter(rng)
    }

    fn restart(&self, good: &[f64], rng: &mut Rng) -> Vec<f64> {
        self.landmarks.restart(good, rng)
    }

    fn targeted_starts(&self, good: &[f64]) -> Vec<Vec<f64>> {
        self.landmarks.targeted_starts(good)
    }

    fn lines(&self, mode: &[f64], scales: &[f64]) -> Vec<Line> {
        self.landmarks.lines(mode, scales)
    }

    fn hyperparameters(&self) -> &[Box<dyn Hyperparameter>] {
        &self.hyperparameters
    }

    fn check_wall(&self, inside: &[f64], outside: &[f64]) -> Result<()> {
        self.check_rounding(&self.definition.constrain(inside), &self.definition.constrain(outside))
    }
}

impl Factors for Density {
    fn log_factors(&self, point: &[f64], coordinate: usize, out: &mut Vec<f64>) {
        let factors = self.factors.get_or_init(|| {
            let Parsed { mut graph, terms, residuals } =
                Parsed::new(&self.definition, &self.rows).expect("it has been parsed before");
            let residuals = |index: usize| if index + 1 == terms.len() { &residuals[..] } else { &[] };
            (0..terms.len()).map(|index| Evaluator::new(&mut graph, terms[index], residuals(index))).collect()
        });
        let values = self.definition.constrain(point);
        let involved = factors.iter().filter(|factor| factor.uses(coordinate));
        let logs = involved.map(|factor| factor.at(&values));
        out.extend(logs.map(|log| if log < f64::INFINITY { log } else { f64::NEG_INFINITY }));
        out.push(self.definition.bounds[coordinate].constrain(point[coordinate]).1);
    }
}
