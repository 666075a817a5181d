//! Products of packed vectors with real ones, a byte of cells at a time.

use super::Bits;
use std::ops::Range;

/// With fewer vectors than this, tables of 256 entries cost more than they save.
const FOR_BYTES: usize = 96;

impl Bits {
    /// Σ `coefficients[i]` · vector i over `vectors`.
    pub fn combine(&self, vectors: Range<usize>, coefficients: &[f64]) -> Vec<f64> {
        let plane = &self.ones[vectors.start * self.words()..vectors.end * self.words()];
        let mut sums = match vectors.len() {
            ..FOR_BYTES => combine::<4, 16>(plane, self.len, coefficients),
            _ => combine::<8, 256>(plane, self.len, coefficients),
        };
        sums.truncate(self.len);
        sums
    }

    /// The dot product of each of `vectors` with `target`.
    pub fn project(&self, vectors: Range<usize>, target: &[f64]) -> Vec<f64> {
        project_plane(&self.ones[vectors.start * self.words()..vectors.end * self.words()], target)
    }

    /// For each vector, the sum of `target` over its observed cells.
    pub fn project_seen(&self, target: &[f64]) -> Vec<f64> {
        match &self.seen {
            Some(seen) => project_plane(seen, target),
            None => vec![target.iter().sum(); self.count],
        }
    }
}

fn combine<const WIDTH: usize, const SIZE: usize>(plane: &[u64], len: usize, by: &[f64]) -> Vec<f64> {
    let mut sums = Vec::with_capacity(len + 64);
    let words = len.div_ceil(64);
    for word in 0..words {
        let mut tables = vec![[0.0; SIZE]; (len - word * 64).min(64).div_ceil(WIDTH)];
        for (&bits, &coefficient) in plane[word..].iter().step_by(words).zip(by) {
            for (part, table) in tables.iter_mut().enumerate() {
                table[(bits >> (part * WIDTH)) as usize % SIZE] += coefficient;
            }
        }
        for table in &mut tables {
            // The upper half holds the patterns with the top cell set; fold it down and go on.
            let mut cells = [0.0; WIDTH];
            for cell in (0..WIDTH).rev() {
                let (lower, upper) = table[..2 << cell].split_at_mut(1 << cell);
                for (lower, upper) in lower.iter_mut().zip(upper) {
                    *lower += *upper;
                    cells[cell] += *upper;
                }
            }
            sums.extend(cells);
        }
    }
    sums
}

fn project_plane(plane: &[u64], target: &[f64]) -> Vec<f64> {
    match plane.len() / target.len().div_ceil(64) {
        ..FOR_BYTES => project::<4, 16>(plane, target),
        _ => project::<8, 256>(plane, target),
    }
}

fn project<const WIDTH: usize, const SIZE: usize>(plane: &[u64], target: &[f64]) -> Vec<f64> {
    let words = target.len().div_ceil(64);
    let mut out = vec![0.0; plane.len() / words];
    let mut tables = vec![[0.0; SIZE]; 64 / WIDTH];
    for (word, values) in target.chunks(64).enumerate() {
        for (table, values) in tables.iter_mut().zip(values.chunks(WIDTH)) {
            for (cell, value) in values.iter().enumerate() {
                let (without, with) = table.split_at_mut(1 << cell);
                with.iter_mut().zip(without).for_each(|(with, without)| *with = *without + value);
            }
        }
        let tables = &tables[..values.len().div_ceil(WIDTH)];
        for (sum, &bits) in out.iter_mut().zip(plane[word..].iter().step_by(words)) {
            for (part, table) in tables.iter().enumerate() {
                *sum += table[(bits >> (part * WIDTH)) as usize % SIZE];
            }
        }
    }
    out
}
