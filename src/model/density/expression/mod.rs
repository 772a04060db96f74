//! The expression language: text is parsed into a simplified graph, and compiled to vector steps.

mod graph;
mod library;
mod logarithm;
mod op;
mod parser;
mod program;
mod rewrite;
mod source;
mod sums;

pub(super) use graph::{Graph, Id, Node};
#[cfg(any(test, feature = "fuzz"))]
pub(super) use library::functions;
pub(super) use op::{Op, Strip};
pub(super) use parser::{Parser, Scope};
pub(super) use program::{Frame, Program, TILE};
pub(super) use source::{Source, is_name};
pub(super) use sums::Residual;
