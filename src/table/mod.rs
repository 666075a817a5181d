//! A table of responses, held as vectors along either axis.

mod codes;
mod pack;
mod patterns;
mod vectors;

pub use codes::{Codes, MISSING, transpose};
pub use pack::{Cell, Infinite};
pub use patterns::Patterns;
pub use vectors::{Totals, Vectors};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    Rows,
    Columns,
}

/// Both axes are kept, since every method treats them alike.
pub struct Table {
    rows: Vectors,
    columns: Vectors,
}

impl Table {
    pub fn from_rows(rows: Vectors) -> Self {
        Self { columns: rows.transposed(), rows }
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.rows.count(), self.columns.count())
    }

    pub fn along(&self, axis: Axis) -> &Vectors {
        match axis {
            Axis::Rows => &self.rows,
            Axis::Columns => &self.columns,
        }
    }

    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows }
    }

    /// The block at the rising positions `rows` and `columns`.
    pub fn select(&self, rows: &[u32], columns: &[u32]) -> Self {
        Self::from_rows(self.rows.select(rows, columns))
    }

    /// For each column, the first column that a chain of shared rows links it to.
    pub fn linked_columns(&self) -> Vec<u32> {
        fn root(parents: &mut [u32], mut at: u32) -> u32 {
            while parents[at as usize] != at {
                parents[at as usize] = parents[parents[at as usize] as usize];
                at = parents[at as usize];
            }
            at
        }
        let (rows, columns) = self.shape();
        let (mut parents, mut groups) = (all(columns), columns);
        for row in 0..rows {
            let mut answered = (0..columns as u32).filter(|&column| self.rows.code(row, column as usize) != MISSING);
            let Some(first) = answered.next().filter(|_| groups > 1) else { continue };
            for column in answered {
                let (ours, theirs) = (root(&mut parents, first), root(&mut parents, column));
                parents[ours.max(theirs) as usize] = ours.min(theirs);
                groups -= usize::from(ours != theirs);
            }
        }
        (0..columns as u32).map(|column| root(&mut parents, column)).collect()
    }

    /// The 0/1 table of which cells hold a response.
    pub fn observed(&self) -> Self {
        let (rows, columns) = self.shape();
        let mut ones = Vec::with_capacity(rows * columns.div_ceil(64));
        (0..rows).for_each(|row| ones.extend_from_slice(&self.rows.seen(row)));
        Self::from_rows(Vectors::Binary(crate::bits::Bits::new(rows, columns, ones, None)))
    }

    /// The 0/1 table of which cells lie above the level numbered `cut`.
    pub fn above(&self, cut: u32) -> Self {
        Self::from_rows(match &self.rows {
            Vectors::Graded(codes) => Vectors::Binary(codes.above(cut)),
            binary => binary.clone(),
        })
    }
}

/// The positions `0..count`.
pub fn all(count: usize) -> Vec<u32> {
    (0..count as u32).collect()
}
