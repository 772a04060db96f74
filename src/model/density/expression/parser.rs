//! Reads an expression into a graph, by precedence climbing.

use std::ops::Range;

use super::graph::{Graph, Id};
use super::library::{Function, advice, functions, internal_functions};
use super::op::Op;
use super::source::{Source, starts_name, token};
use crate::error::did_you_mean;
use crate::wording::counted;
use crate::{Error, Result};

/// How deeply brackets, calls, signs and powers may nest.
const DEEPEST: usize = 64;
/// How tightly a sign binds: more than a product and less than a power, so that −x² is −(x²).
const SIGN: u8 = 6;

/// The names that an expression may use.
#[derive(Clone, Default)]
pub struct Scope {
    pub names: Vec<(String, Id)>,
    /// If present, it collects unknown names, which are otherwise errors.
    pub unknown: Option<Vec<String>>,
    /// Whether `sum` is allowed.
    pub sums: bool,
    /// Whether this is the library's own definition, which may call its internal functions.
    pub is_library: bool,
}

/// A parsed expression.
#[derive(Clone)]
pub struct Value {
    pub id: Id,
    pub span: Range<usize>,
    /// If it is a constant that is not finite, the innermost part that made it so.
    pub blame: Option<Range<usize>>,
}

/// A cursor in one expression.
pub struct Parser<'a> {
    graph: &'a mut Graph,
    scope: &'a mut Scope,
    source: &'a Source,
    next: Range<usize>,
    /// Where the last token ended.
    end: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(graph: &'a mut Graph, scope: &'a mut Scope, source: &'a Source) -> Self {
        Self { graph, scope, source, next: token(&source.text, 0), end: 0, depth: 0 }
    }

    /// The whole text as an expression.
    pub fn expression(mut self) -> Result<Value> {
        let value = self.climb(0)?;
        self.expect("", "an operator or the end")?;
        Ok(value)
    }

    /// The whole text as a distribution, `name(arguments)`, whose name is one of `known`. Returns the
    /// name's place in `known`, the arguments, and the log density at `at`.
    pub fn distribution(mut self, known: &[&str], at: Id) -> Result<(usize, Vec<Value>, Id)> {
        let (name, span) = self.advance();
        let index = known.iter().position(|known| *known == name).ok_or_else(|| {
            let error = self.source.error(span.clone(), format!("cannot draw from `{name}`"));
            error.with_help(format!("a draw is one call of: {}", known.join(", ")))
        })?;
        let function = self.function(&format!("{name}_lpdf"), &span)?;
        let arguments = self.arguments(name, &span, &function.arguments()[1..])?;
        self.expect("", "the end")?;
        let operands: Vec<Id> = [at].into_iter().chain(arguments.iter().map(|value| value.id)).collect();
        Ok((index, arguments, self.invoke(function, &operands)))
    }

    fn peek(&self) -> &'a str {
        &self.source.text[self.next.clone()]
    }

    fn advance(&mut self) -> (&'a str, Range<usize>) {
        let text = self.peek();
        self.end = self.next.end;
        (text, std::mem::replace(&mut self.next, token(&self.source.text, self.end)))
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let found = if self.peek().is_empty() { "the end".into() } else { format!("`{}`", self.peek()) };
        self.source.error(self.next.clone(), format!("expected {wanted}, found {found}"))
    }

    fn expect(&mut self, text: &str, wanted: &str) -> Result<()> {
        if self.peek() != text {
            return Err(self.unexpected(wanted));
        }
        self.advance();
        Ok(())
    }

    /// An expression whose operators all bind at least as tightly as `loosest`.
    fn climb(&mut self, loosest: u8) -> Result<Value> {
        if self.depth > DEEPEST {
            let error = self.source.error(self.next.clone(), format!("nested more than {DEEPEST} deep"));
            return Err(
                error.with_help("drop needless brackets, or split the expression into a list of terms")
            );
        }
        self.depth += 1;
        let (mut left, mut compared) = (self.operand()?, false);
        while let Some((binding, op)) = operator(self.peek()).filter(|(binding, _)| *binding >= loosest) {
            let (symbol, span) = self.advance();
            if binding == COMPARISON && std::mem::replace(&mut compared, true) {
                let error = self.source.error(span, "comparisons cannot be chained");
                return Err(error.with_help("write a < b && b < c"));
            }
            let right = self.climb(if op == Op::Pow { SIGN } else { binding + 1 })?;
            let operands = [left.id, right.id];
            let id = match symbol {
                ">" | ">=" => self.graph.apply(op, &[right.id, left.id]),
                "!=" => {
                    let equal = self.graph.apply(op, &operands);
                    self.not(equal)
                }
                "&&" | "||" => {
                    let truths = operands.map(|id| self.truth(id));
                    self.graph.apply(op, &truths)
                }
                _ => self.graph.apply(op, &operands),
            };
            left = self.value(id, left.span.start, &[left, right]);
        }
        self.depth -= 1;
        Ok(left)
    }

    fn not(&mut self, id: Id) -> Id {
        let zero = self.graph.constant(0.0);
        self.graph.apply(Op::Equal, &[id, zero])
    }

    /// 1 where the node is not 0.
    fn truth(&mut self, id: Id) -> Id {
        let [one, zero] = [1.0, 0.0].map(|value| self.graph.constant(value));
        self.graph.apply(Op::Select, &[id, one, zero])
    }

    fn operand(&mut self) -> Result<Value> {
        let (first, start) = (self.peek().chars().next().unwrap_or(' '), self.next.start);
        let quoted = first == '`' && self.next.len() > 1;
        if !(quoted || starts_name(first) || "0123456789.(+-!".contains(first)) || self.peek() == "!=" {
            return Err(self.unexpected("a number, a name or `(`"));
        }
        let (text, span) = self.advance();
        let (id, parts) = match first {
            '(' => {
                let inner = self.climb(0)?;
                self.expect(")", "an operator or `)`")?;
                (inner.id, vec![inner])
            }
            '+' | '-' | '!' => {
                let inner = self.climb(SIGN)?;
                let id = match first {
                    '-' => self.graph.apply(Op::Neg, &[inner.id]),
                    '!' => self.not(inner.id),
                    _ => inner.id,
                };
                (id, vec![inner])
            }
            '0'..='9' | '.' => {
                let number = text.parse().map_err(|_| {
                    let error = self.source.error(span, format!("`{text}` is not a number"));
                    error.with_help("write numbers as 2, 0.5 or 1e-3, and products with `*`")
                })?;
                (self.graph.constant(number), Vec::new())
            }
            _ if self.peek() == "(" => self.call(text, span)?,
            _ => (self.name(text.trim_matches('`'), span)?, Vec::new()),
        };
        Ok(self.value(id, start, &parts))
    }

    fn name(&mut self, name: &str, span: Range<usize>) -> Result<Id> {
        if let Some((_, id)) = self.scope.names.iter().find(|(known, _)| known == name) {
            return Ok(*id);
        }
        let value = match (name, &mut self.scope.unknown) {
            ("pi", _) => std::f64::consts::PI,
            ("inf", _) => f64::INFINITY,
            (_, Some(unknown)) => {
                if !unknown.iter().any(|seen| seen == name) {
                    unknown.push(name.into());
                }
                1.0
            }
            _ => {
                let help = match did_you_mean(name, self.scope.names.iter().map(|(name, _)| name.as_str())) {
                    Some(guess) => guess,
                    None => "declare it under model.parameters or model.constants; \
                        data columns belong in model.log_likelihood"
                        .into(),
                };
                return Err(self.source.error(span, format!("unknown name `{name}`")).with_help(help));
            }
        };
        Ok(self.graph.constant(value))
    }

    fn call(&mut self, name: &str, span: Range<usize>) -> Result<(Id, Vec<Value>)> {
        if name == "sum" && self.scope.sums {
            let arguments = self.arguments(name, &span, &["x"])?;
            let (closed, residuals) = self.graph.sum_rows(arguments[0].id);
            if !residuals.is_empty() {
                let error = self.source.error(span.start..self.end, "this sum has no sufficient statistics");
                return Err(error.with_help("expand it into sums of data alone, or use method = \"slice\""));
            }
            return Ok((closed, arguments));
        }
        if name == "log_sum_exp" {
            let terms = self.list()?;
            let sum = terms[1..]
                .iter()
                .fold(terms[0].id, |sum, term| self.graph.apply(Op::LogAddExp, &[sum, term.id]));
            return Ok((sum, terms));
        }
        let function = self.function(name, &span)?;
        let mut arguments = self.arguments(name, &span, &function.arguments())?;
        let operands: Vec<Id> = arguments.iter().map(|value| value.id).collect();
        if name == "if_else" {
            // The branch that is not taken is never to blame.
            arguments.remove(if self.graph.value(operands[0]) == Some(0.0) { 1 } else { 2 });
        }
        Ok((self.invoke(function, &operands), arguments))
    }

    fn function(&self, name: &str, span: &Range<usize>) -> Result<Function> {
        let mut known = functions().chain(internal_functions().filter(|_| self.scope.is_library));
        known.find(|(known, _)| *known == name).map(|(_, function)| function).ok_or_else(|| {
            let help = match name {
                "sum" => "model.log_likelihood is summed over the rows already".into(),
                _ => advice(name),
            };
            self.source.error(span.clone(), format!("unknown function `{name}`")).with_help(help)
        })
    }

    /// A bracketed list of one value or more. Stan's `|` may follow the first.
    fn list(&mut self) -> Result<Vec<Value>> {
        self.expect("(", "`(`")?;
        let mut arguments = vec![self.climb(0)?];
        while self.peek() == "," || self.peek() == "|" && arguments.len() == 1 {
            self.advance();
            arguments.push(self.climb(0)?);
        }
        self.expect(")", "an operator, `,` or `)`")?;
        Ok(arguments)
    }

    /// A list with a value for each of `wanted`.
    fn arguments(&mut self, name: &str, span: &Range<usize>, wanted: &[&str]) -> Result<Vec<Value>> {
        let arguments = self.list()?;
        if arguments.len() != wanted.len() {
            let takes = counted(wanted.len() as u64, "argument");
            let message = format!("`{name}` takes {takes}, not {}", arguments.len());
            let error = self.source.error(span.start..self.end, message);
            return Err(error.with_help(format!("write {name}({})", wanted.join(", "))));
        }
        Ok(arguments)
    }

    fn invoke(&mut self, function: Function, operands: &[Id]) -> Id {
        let (support, value) = match function {
            Function::Primitive(op) => return self.graph.apply(op, operands),
            Function::Defined(_, support, value) => (support, value),
        };
        let names = function.arguments().into_iter().map(String::from).zip(operands.iter().copied());
        let mut scope = Scope { names: names.collect(), is_library: true, ..Scope::default() };
        let source = Source { key: String::new(), text: format!("if_else({support}, {value}, -inf)") };
        Parser::new(self.graph, &mut scope, &source).expression().expect("the library parses").id
    }

    /// The value of the text from `start` to here, which was made from `parts`.
    fn value(&self, id: Id, start: usize, parts: &[Value]) -> Value {
        let is_nan = |id: Id| self.graph.value(id).is_some_and(f64::is_nan);
        let alike = parts.iter().filter(|part| is_nan(part.id) || !is_nan(id));
        let inherited = alike.filter_map(|part| part.blame.clone()).next();
        let broken = self.graph.value(id).filter(|value| !value.is_finite());
        Value { id, span: start..self.end, blame: broken.map(|_| inherited.unwrap_or(start..self.end)) }
    }
}

const COMPARISON: u8 = 3;

/// How tightly a symbol binds, and its operation.
fn operator(symbol: &str) -> Option<(u8, Op)> {
    Some(match symbol {
        "||" => (1, Op::Max),
        "&&" => (2, Op::Min),
        "<" | ">" => (COMPARISON, Op::Less),
        "<=" | ">=" => (COMPARISON, Op::LessOrEqual),
        "==" | "!=" => (COMPARISON, Op::Equal),
        "+" => (4, Op::Add),
        "-" => (4, Op::Sub),
        "*" => (5, Op::Mul),
        "/" => (5, Op::Div),
        "^" | "**" => (SIGN + 1, Op::Pow),
        _ => return None,
    })
}
