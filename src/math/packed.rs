//! Tables stored eight rows at a time, ready for vector loads.

use bytemuck::{Pod, Zeroable};

/// Values in a vector. It is the same on every processor, so that sums have one order.
pub const LANES: usize = 8;

/// One value for each of eight rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    /// Zero in every lane.
    pub const ZERO: Self = Self::splat(0.0);

    /// The same value in every lane.
    #[inline(always)]
    pub const fn splat(value: f64) -> Self {
        Self([value; LANES])
    }

    /// The sum over the lanes, in a fixed order.
    #[inline(always)]
    pub fn sum(&self) -> f64 {
        let [a, b, c, d, e, f, g, h] = self.0;
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }
}

/// Vectors seen as one value after another.
#[inline(always)]
pub fn flat(vectors: &[Lanes]) -> &[f64] {
    bytemuck::cast_slice(vectors)
}

/// Vectors seen as one value after another, for writing.
#[inline(always)]
pub fn flat_mut(vectors: &mut [Lanes]) -> &mut [f64] {
    bytemuck::cast_slice_mut(vectors)
}

/// A table in packs of eight rows; a pack holds one [`Lanes`] per column.
///
/// Lanes past the last row hold leftovers, which callers may compute on but must not use.
#[derive(Clone, Debug, Default)]
pub struct Packed {
    rows: usize,
    width: usize,
    data: Vec<Lanes>,
}

impl Packed {
    /// A table of zeros.
    pub fn new(rows: usize, width: usize) -> Self {
        Self { rows, width, data: vec![Lanes::ZERO; rows.div_ceil(LANES) * width] }
    }

    /// A table of the given rows, each `width` long.
    pub fn from_rows<R: AsRef<[f64]>>(width: usize, rows: impl IntoIterator<Item = R>) -> Self {
        let (mut table, rows) = (Self::new(0, width), rows.into_iter());
        table.data.reserve(rows.size_hint().0.div_ceil(LANES) * width);
        rows.for_each(|row| table.push(row.as_ref()));
        table
    }

    /// Changes the shape and keeps the allocation. With the same width, rows keep their values.
    #[inline]
    pub fn reshape(&mut self, rows: usize, width: usize) {
        (self.rows, self.width) = (rows, width);
        self.data.resize(rows.div_ceil(LANES) * width, Lanes::ZERO);
    }

    /// Appends a row, and pads its pack with copies of it.
    #[inline]
    pub fn push(&mut self, values: &[f64]) {
        let row = self.rows;
        self.reshape(row + 1, self.width);
        if row.is_multiple_of(LANES) {
            self.pack_mut(row / LANES)
                .iter_mut()
                .zip(values)
                .for_each(|(to, &value)| *to = Lanes::splat(value));
        } else {
            self.set_row(row, values);
        }
    }

    /// Appends another table's rows to a table whose packs are full.
    pub fn extend(&mut self, other: &Self) {
        assert!(self.rows.is_multiple_of(LANES) && self.width == other.width);
        self.data.extend_from_slice(&other.data);
        self.rows += other.rows;
    }

    /// The number of rows.
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of packs.
    #[inline(always)]
    pub fn packs(&self) -> usize {
        self.rows.div_ceil(LANES)
    }

    /// The columns of eight rows.
    #[inline(always)]
    pub fn pack(&self, index: usize) -> &[Lanes] {
        self.span(index..index + 1)
    }

    /// Several packs, one after another.
    #[inline(always)]
    pub fn span(&self, packs: std::ops::Range<usize>) -> &[Lanes] {
        &self.data[packs.start * self.width..packs.end * self.width]
    }

    /// The columns of eight rows, for writing.
    #[inline(always)]
    pub fn pack_mut(&mut self, index: usize) -> &mut [Lanes] {
        &mut self.data[index * self.width..][..self.width]
    }

    /// Every pack, one after another, for writing.
    #[inline(always)]
    pub fn all_mut(&mut self) -> &mut [Lanes] {
        &mut self.data
    }

    /// One value.
    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.data[row / LANES * self.width + column].0[row % LANES]
    }

    /// The values of one row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = f64> + '_ {
        self.pack(row / LANES).iter().map(move |lanes| lanes.0[row % LANES])
    }

    /// Overwrites one row.
    #[inline(always)]
    pub fn set_row(&mut self, row: usize, values: &[f64]) {
        self.pack_mut(row / LANES).iter_mut().zip(values).for_each(|(to, &value)| to.0[row % LANES] = value);
    }

    /// Becomes a copy of the chosen rows of `source`.
    pub fn gather(&mut self, source: &Self, rows: &[u32]) {
        self.reshape(rows.len(), source.width);
        for (index, &row) in rows.iter().enumerate() {
            for (to, value) in self.pack_mut(index / LANES).iter_mut().zip(source.row(row as usize)) {
                to.0[index % LANES] = value;
            }
        }
    }
}
