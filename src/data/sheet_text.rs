//! Text to columns on every core: one thread cuts a batch of rows while the others read the last one's cells.

use std::sync::Arc;

use rayon::prelude::*;

use super::cell::{Record, shown};
use super::number::{Fault, Notation};
use super::records::Records;
use super::request::Domain;
use super::sheet_content::{Content, Labels};
use super::spool::{Room, Spool};
use crate::Result;

/// A batch of this many cells stays in cache.
const BATCH_CELLS: usize = 1 << 16;
/// A wide table takes this many rows at once, so that a column is not read back in crumbs.
const LEAST_ROWS: usize = 128;
/// Two batches' text and spans, and their numbers.
const BYTES_PER_CELL: usize = 64;
/// The columns in one task: neighbours share their cache lines.
const TASK_COLUMNS: usize = 16;

/// Where a text file's column is in its spool, and its labels if it has any.
pub(super) type Slot = (usize, Option<Box<Labels>>);

enum Parser {
    Numbers(Notation),
    Labels(Box<Labels>),
}

/// The wanted cells of consecutive rows.
#[derive(Default)]
struct Batch {
    text: Vec<u8>,
    /// Where each cell starts and ends in `text`, row after row.
    spans: Vec<[u32; 2]>,
    lines: Vec<u64>,
}

/// A cell that is no number: its row in the batch, and its place among the wanted columns.
type BadCell = (usize, usize, Fault);

impl Batch {
    fn fill(&mut self, records: &mut Records, columns: &[usize], rows: usize) -> Result<()> {
        self.text.clear();
        self.spans.clear();
        self.lines.clear();
        while self.lines.len() < rows && self.text.len() < 1 << 30 && records.advance()? {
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
    room: &Arc<Room>,
) -> Result<(Spool, Vec<Slot>)> {
    let columns: Vec<usize> =
        (0..contents.len()).filter(|&column| contents[column] != Content::Other).collect();
    let parser = |(&column, notation): (&usize, _)| match contents[column] {
        Content::Labels => Parser::Labels(Box::default()),
        _ => Parser::Numbers(notation),
    };
    let mut parsers: Vec<Parser> = columns.iter().zip(records.notations(&columns)).map(parser).collect();
    let affordable = room.budget / rayon::current_num_threads() / BYTES_PER_CELL / contents.len().max(1);
    let rows = (BATCH_CELLS / contents.len().max(1)).max(LEAST_ROWS.min(affordable)).max(1);

    let (mut spool, mut batch, mut next) = (Spool::new(room.clone()), Batch::default(), Batch::default());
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
    let mut slots: Vec<Slot> = contents.iter().map(|_| (0, None)).collect();
    for (index, (column, parser)) in columns.into_iter().zip(parsers).enumerate() {
        slots[column] = (index, if let Parser::Labels(labels) = parser { Some(labels) } else { None });
    }
    Ok((spool, slots))
}
