//! Blocks of columns, kept in memory up to a budget and in a nameless temporary file beyond it.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::{env, io};

use crate::{Error, Result};

/// The memory and the temporary file that several tables share.
pub(crate) struct SpillBudget {
    /// The most bytes to keep in memory.
    pub(super) bytes: usize,
    /// The bytes of every block so far.
    used: AtomicUsize,
    written: AtomicUsize,
    file: OnceLock<io::Result<File>>,
}

impl SpillBudget {
    /// Allows `bytes` in memory.
    pub fn new(bytes: usize) -> Arc<Self> {
        Arc::new(Self { bytes, used: 0.into(), written: 0.into(), file: OnceLock::new() })
    }

    fn with_file(&self, task: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let failed = |cause: &io::Error| {
            Error::system("keep draws in", &env::temp_dir(), cause)
                .with_help("set TMPDIR to a folder with room for 8 bytes a value")
        };
        task(self.file.get_or_init(tempfile::tempfile).as_ref().map_err(failed)?)
            .map_err(|cause| failed(&cause))
    }
}

enum Values {
    InMemory(Vec<f64>),
    /// At this byte of the file.
    Spilled(usize),
}

/// Consecutive rows, column after column.
struct RowBlock {
    rows: Range<usize>,
    values: Values,
}

/// A table that is written by rows and read by columns.
pub(super) struct Spool {
    budget: Arc<SpillBudget>,
    blocks: Vec<RowBlock>,
}

impl Spool {
    pub fn new(budget: Arc<SpillBudget>) -> Self {
        Self { budget, blocks: Vec::new() }
    }

    pub fn rows(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.rows.end)
    }

    /// Adds `rows` rows, given column after column.
    pub fn push(&mut self, rows: usize, values: Vec<f64>) -> Result<()> {
        let (budget, bytes): (_, &[u8]) = (&self.budget, bytemuck::cast_slice(&values));
        let values = if budget.used.fetch_add(bytes.len(), Ordering::Relaxed) + bytes.len() <= budget.bytes {
            Values::InMemory(values)
        } else {
            let start = budget.written.fetch_add(bytes.len(), Ordering::Relaxed);
            budget.with_file(|file| file.write_all_at(bytes, start as u64))?;
            Values::Spilled(start)
        };
        self.blocks.push(RowBlock { rows: self.rows()..self.rows() + rows, values });
        Ok(())
    }

    /// Appends `rows` of one column to `out`.
    pub fn read(&self, column: usize, rows: Range<usize>, out: &mut Vec<f64>) -> Result<()> {
        let first = self.blocks.partition_point(|block| block.rows.end <= rows.start);
        for block in self.blocks[first..].iter().take_while(|block| block.rows.start < rows.end) {
            let wanted = rows.start.max(block.rows.start)..rows.end.min(block.rows.end);
            let offset = column * block.rows.len() + wanted.start - block.rows.start;
            match &block.values {
                Values::InMemory(values) => out.extend(&values[offset..][..wanted.len()]),
                Values::Spilled(start) => {
                    let filled = out.len();
                    out.resize(filled + wanted.len(), 0.0);
                    let bytes = bytemuck::cast_slice_mut(&mut out[filled..]);
                    self.budget.with_file(|file| file.read_exact_at(bytes, (start + 8 * offset) as u64))?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_reads_back_from_memory_and_from_disk() {
        let mut spool = Spool::new(SpillBudget::new(100));
        let value = |column: usize, row: usize| (100 * column + row) as f64;
        for rows in [0..3, 3..4, 4..9, 9..11] {
            let columns = (0..3).flat_map(|column| rows.clone().map(move |row| value(column, row)));
            spool.push(rows.len(), columns.collect()).unwrap();
        }
        assert!(matches!(spool.blocks[1].values, Values::InMemory(_)));
        assert!(matches!(spool.blocks[2].values, Values::Spilled(_)));
        for (start, end) in (0..=11).flat_map(|end| (0..=end).map(move |start| (start, end))) {
            let mut out = Vec::new();
            spool.read(2, start..end, &mut out).unwrap();
            assert!(out.into_iter().eq((start..end).map(|row| value(2, row))));
        }
    }
}
