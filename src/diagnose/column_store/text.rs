//! Parses text into columns. One thread splits a batch of rows while the others parse the previous batch.

use std::sync::Arc;

use rayon::prelude::*;

use super::content::{Content, LabelCodes};
use super::spool::{SpillBudget, Spool};
use crate::Result;
use crate::data::records::{Record, Records};
use crate::data::{Domain, Fault, Notation, shown};

/// A batch of this many cells stays in cache.
const BATCH_CELLS: usize = 1 << 16;
/// A wide table takes this many rows at once, so that a column is read back in few pieces.
const LEAST_ROWS: usize = 128;
/// The memory that a cell takes: its text and span in each of two batches, and its number.
const BYTES_PER_CELL: usize = 64;
/// The columns in one task: neighbours share their cache lines.
const TASK_COLUMNS: usize = 16;
/// A batch ends at this much text, so that its spans fit in 32 bits.
const BATCH_BYTES: usize = 1 << 30;

/// A text file's column, once it is loaded.
#[derive(Default)]
pub(super) struct SpooledColumn {
    /// Its place in the spool.
    pub index: usize,
    pub labels: Option<Box<LabelCodes>>,
}

enum Parser {
    Numbers(Notation),
    Labels(Box<LabelCodes>),
}

/// The wanted cells of consecutive rows.
#[derive(Default)]
struct CellBatch {
    text: Vec<u8>,
    /// Where each cell starts and ends in `text`, row after row.
    spans: Vec<[u32; 2]>,
    lines: Vec<u64>,
}

/// A cell that is no number: its row in the batch, and its place among the wanted columns.
type BadCell = (usize, usize, Fault);

impl CellBatch {
    fn fill(&mut self, records: &mut Records, columns: &[usize], rows: usize) -> Result<()> {
        self.text.clear();
        self.spans.clear();
        self.lines.clear();
        while self.lines.len() < rows && self.text.len() < BATCH_BYTES && records.advance()? {
            let Record { bytes, spans, line } = records.record();
            self.lines.push(line);
            let (Some(&first), Some(&last)) = (columns.first(), columns.last()) else { continue };
            let (start, offset) = (spans[first].start, self.text.len());
            self.text.extend(&bytes[start..spans[last].end]);
            let moved = |at: usize| (at - start + offset) as u32;
            self.spans
                .extend(columns.iter().map(|&column| [spans[column].start, spans[column].end].map(moved)));
        }
        Ok(())
    }

    fn cell(&self, index: usize) -> &[u8] {
        let [start, end] = self.spans[index];
        &self.text[start as usize..end as usize]
    }

    /// The values column after column, or the first cell that has none.
    fn parse(&self, parsers: &mut [Parser]) -> Result<Vec<f64>, BadCell> {
        let (rows, width) = (self.lines.len(), parsers.len());
        let mut values = vec![0.0; rows * width];
        let tasks = values.par_chunks_mut(rows * TASK_COLUMNS).zip(parsers.par_chunks_mut(TASK_COLUMNS));
        let faults = tasks.enumerate().filter_map(|(task, (values, parsers))| {
            for row in 0..rows {
                for (index, parser) in parsers.iter_mut().enumerate() {
                    let column = task * TASK_COLUMNS + index;
                    let cell = self.cell(row * width + column);
                    values[index * rows + row] = match parser {
                        Parser::Labels(labels) => labels.code(cell),
                        Parser::Numbers(notation) => match notation.parse(cell, Domain::Real) {
                            Ok(value) => value,
                            Err(Fault::Missing | Fault::Infinite) => f64::NAN,
                            Err(fault) => return Some((row, column, fault)),
                        },
                    };
                }
            }
            None
        });
        faults.min_by_key(|&(row, column, _)| (row, column)).map_or(Ok(values), Err)
    }
}

/// Reads the rest of `records`, each column as `contents` says.
pub(super) fn load(
    records: &mut Records,
    contents: &[Content],
    budget: &Arc<SpillBudget>,
) -> Result<(Spool, Vec<SpooledColumn>)> {
    let columns: Vec<usize> =
        (0..contents.len()).filter(|&column| contents[column] != Content::Other).collect();
    let parser = |(&column, notation): (&usize, _)| match contents[column] {
        Content::Labels => Parser::Labels(Box::default()),
        _ => Parser::Numbers(notation),
    };
    let mut parsers: Vec<Parser> = columns.iter().zip(records.notations(&columns)).map(parser).collect();
    let affordable = budget.bytes / rayon::current_num_threads() / BYTES_PER_CELL / contents.len().max(1);
    let rows = (BATCH_CELLS / contents.len().max(1)).max(LEAST_ROWS.min(affordable)).max(1);

    let (mut spool, mut batch, mut next) =
        (Spool::new(budget.clone()), CellBatch::default(), CellBatch::default());
    batch.fill(records, &columns, rows)?;
    while !batch.lines.is_empty() {
        let mut parsed = Ok(Vec::new());
        let filled = rayon::in_place_scope(|scope| {
            scope.spawn(|_| parsed = batch.parse(&mut parsers));
            next.fill(records, &columns, rows)
        });
        let values = parsed.map_err(|(row, index, fault)| {
            let ((problem, help), column) = (fault.explain(), columns[index]);
            let cell = shown(&String::from_utf8_lossy(batch.cell(row * columns.len() + index)));
            let message = format!("{cell} in column {} {problem}", shown(&records.names()[column]));
            records.error_at(batch.lines[row], column, &message).with_help(help)
        })?;
        filled?;
        spool.push(batch.lines.len(), values)?;
        std::mem::swap(&mut batch, &mut next);
    }
    let mut spooled: Vec<SpooledColumn> = contents.iter().map(|_| SpooledColumn::default()).collect();
    for (index, (column, parser)) in columns.into_iter().zip(parsers).enumerate() {
        let labels = if let Parser::Labels(labels) = parser { Some(labels) } else { None };
        spooled[column] = SpooledColumn { index, labels };
    }
    Ok((spool, spooled))
}
