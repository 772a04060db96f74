//! The fuzz targets for expressions: the compiled program against each operation as it was written.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use super::conditional::Conditional;
use super::definition::parse_all;
use super::expression::{Graph, Id, Node, Op, Scope, Strip, functions};
use super::{Definition, Density, Terms};
use crate::Result;
use crate::data::Rows;
use crate::math::packed::{LANES, Lanes};
use crate::model::{Roles, Spec};

const PARAMETERS: [&str; 3] = ["a", "s", "p"];
const POINTS: [[f64; 3]; 2] = [[0.37, 1.73, 0.21], [-1.19, 0.43, 0.83]];
/// Simplification ignores overflow and reorders sums, so only values within this factor of 1 are compared.
const SCALE: f64 = 1e5;

fn define(text: &str) -> Result<Definition> {
    static SPEC: LazyLock<Spec> = LazyLock::new(|| {
        toml::from_str("parameters = { a = {}, s = { lower = 0 }, p = { lower = 0, upper = 1 } }").unwrap()
    });
    let terms = Some(Terms::One(text.to_owned()));
    Spec { log_density: terms.clone(), ..SPEC.clone() }
        .definition()
        .or_else(|_| Spec { log_likelihood: terms, ..SPEC.clone() }.definition())
}

/// The names of a model's columns, and rows in which `y` is a count, `t` may be 0, and others have any sign.
fn table(definition: &Definition, length: u32) -> (Vec<String>, Rows) {
    let columns = definition.request(&Roles::default()).unwrap().columns;
    let names: Vec<String> = columns.into_iter().filter_map(|column| column.name).collect();
    let column = |name: &str| {
        let cell = |row: f64| match name {
            "y" => row % 5.0,
            "t" => row % 5.0 + row % 3.0,
            "frequency" => 1.0 + row % 4.0,
            _ => libm::sin(row + name.len() as f64),
        };
        (0..length).map(|row| cell(row.into())).collect()
    };
    let columns = names.iter().map(|name| column(name)).collect();
    (names, Rows { columns, frequency: column("frequency") })
}

/// A scrambled number between -0.5 and 0.5.
fn noise(index: usize) -> f64 {
    foldhash::quality::FixedState::default().hash_one(index) as i64 as f64 / u64::MAX as f64
}

/// A node's value in the first lane. The other lanes round differently, and so show what rounding can do.
/// The inputs are the parameters and then a row's cells.
fn walk(graph: &Graph, root: Id, inputs: &[f64]) -> Option<Lanes> {
    use Op::*;
    let mut values = Vec::<(Lanes, bool)>::with_capacity(root + 1);
    for id in 0..=root {
        let (value, varies) = match *graph.node(id) {
            Node::Parameter(index) => (Lanes::splat(inputs[index]), index < PARAMETERS.len()),
            Node::Apply(op, operands) => {
                let (mut out, varies) = ([Lanes::ZERO], operands.iter().any(|&id| values[id].1));
                op.apply(operands.map(|id| Strip::repeat(&values[id].0)), &mut out);
                let [first, second, ..] = operands.map(|id| values[id].0.0[0].abs());
                let saturates = matches!(op, Exp | Expm1 | Softplus | InvLogit | Phi | Erfc | Pow);
                if saturates && [first, second].iter().any(|size| (20.0..f64::INFINITY).contains(size)) {
                    return None;
                }
                // Data that are 0 cancel their terms, as in y * log(0) and y / 0.
                if matches!(op, Mul | Weigh | Div) && first.min(second) == 0.0 && out[0].0[0].is_nan() {
                    return None;
                }
                // `pow` takes the square root of -∞ to be ∞, and `sqrt` has NaN.
                if op == Pow && values[operands[0]].0.0[0] == f64::NEG_INFINITY && second == 0.5 {
                    return None;
                }
                if varies && !matches!(op, Less | LessOrEqual | Equal | Select | Min | Max | Floor) {
                    (1..LANES).for_each(|at| out[0].0[at] *= 1.0 + 1e-11 * noise(id * LANES + at));
                    // Simplification does not keep the sign of a zero.
                    out[0].0[1..].iter_mut().filter(|x| **x == 0.0).for_each(|x| *x = -*x);
                }
                (out[0], varies)
            }
            _ => (Lanes::splat(graph.value(id)?), false),
        };
        let is_extreme = |x: &f64| x.is_finite() && *x != 0.0 && !(1.0 / SCALE..SCALE).contains(&x.abs());
        if value.0.iter().any(is_extreme) {
            return None;
        }
        values.push((value, varies));
    }
    Some(values[root].0)
}

fn compare(density: &Density, columns: Vec<String>) {
    let (definition, rows, mut graph) = (&density.definition, &density.rows, Graph::default());
    graph.is_literal = true;
    let names = PARAMETERS.map(String::from).into_iter().chain(columns).enumerate();
    let names = names.map(|(index, name)| (name, graph.parameter(index, (f64::MIN, f64::MAX)))).collect();
    let (sources, frequency) = match definition.likelihood.is_empty() {
        true => (&definition.density, &[1.0][..]),
        false => (&definition.likelihood, &rows.frequency[..]),
    };
    let root = parse_all(&mut graph, &mut Scope { names, ..Scope::default() }, sources).unwrap()[0];
    for point in POINTS {
        let found = density.whole.at(&point);
        let plain = frequency.iter().enumerate().try_fold([0.0; LANES], |sum, (row, frequency)| {
            let inputs: Vec<f64> =
                point.into_iter().chain(rows.columns.iter().map(|cells| cells[row])).collect();
            let term = walk(&graph, root, &inputs)?;
            Some(std::array::from_fn(|lane| sum[lane] + frequency * term.0[lane]))
        });
        let Some([plain, others @ ..]) = plain else { continue };
        // A sampler rejects every value that is not finite.
        let is_near = |other: f64, tolerance: f64| match plain.is_finite() {
            true => (other - plain).abs() <= tolerance * (1.0 + plain.abs()),
            false => !other.is_finite(),
        };
        if others.iter().all(|&other| is_near(other, 1e-7)) {
            assert!(is_near(found, 1e-4), "{found} for {plain} at {point:?}: {}", sources[0].text);
        }
    }
}

/// Compiles text in `a`, `s` > 0, 0 < `p` < 1 and any columns, and compares its values.
pub fn expression(input: &[u8]) {
    with_text(input, |text| {
        let definition = define(text)?;
        // Few rows are written out as terms, and more are summed by a program.
        let (columns, rows) = table(&definition, if text.ends_with(' ') { 3 } else { 18 });
        Density::compile(definition, &rows).map(|density| compare(&density, columns))
    });
}

/// As [`expression`], with a byte for each word in reverse Polish order, so that every input parses.
pub fn algebra(input: &[u8]) {
    const LEAVES: [&str; 12] = ["a", "s", "p", "y", "x", "t", "0", "1", "2", "0.5", "3", "inf"];
    const OPERATORS: [&str; 12] = ["+", "-", "*", "/", "^", "*", "<", "<=", "==", "!=", "&&", "||"];
    let mut stack = Vec::new();
    for (kind, choice) in input.iter().take(24).map(|&byte| (byte / 64, usize::from(byte % 64))) {
        let mut pop = || stack.pop().unwrap_or_else(|| "s".to_owned());
        let text = match (kind, functions().nth(choice + if kind == 1 { 64 } else { 0 })) {
            (0, _) => LEAVES[choice % LEAVES.len()].to_owned(),
            (2, _) => format!("({} {} {})", pop(), OPERATORS[choice % OPERATORS.len()], pop()),
            (_, Some((name, function))) => {
                format!(
                    "{name}({})",
                    function.arguments().iter().map(|_| pop()).collect::<Vec<_>>().join(", ")
                )
            }
            (1, None) => LEAVES[choice % LEAVES.len()].to_owned(),
            (_, None) => format!("(-{})", pop()),
        };
        stack.push(text);
    }
    expression(stack.join(" + ").as_bytes());
}

/// Searches for an expression's support and explains its faults, and tries the text as a Gibbs draw.
pub fn support(input: &[u8]) {
    let build = |text: &str| {
        let definition = define(text)?;
        let (_, rows) = table(&definition, 18);
        Density::new(definition, &rows)
    };
    with_text(input, |text| match text.strip_prefix('~') {
        Some(draw) => Conditional::new(&build("normal_lpdf(y, a, s) - s")?, 0, draw, String::new()).map(drop),
        None => build(text).map(drop),
    });
}

fn with_text(input: &[u8], run: impl Fn(&str) -> Result<()>) {
    let Ok(text) = str::from_utf8(input) else { return };
    if let Err(error) = run(text) {
        assert!(error.span_in(text).is_none_or(|span| text.get(span).is_some()), "{error}");
    }
}
