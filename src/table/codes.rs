//! Ordinal and continuous vectors, as positions in one rising list of values.

use crate::bits::{Bits, mask};
use crate::runtime::pieces;
use std::sync::Arc;

pub const MISSING: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub struct Codes {
    count: usize,
    len: usize,
    cells: Vec<u32>,
    levels: Arc<[f64]>,
    complete: bool,
}

impl Codes {
    pub fn new(count: usize, len: usize, cells: Vec<u32>, levels: Arc<[f64]>) -> Self {
        assert_eq!(cells.len(), count * len);
        Self { count, len, complete: !cells.contains(&MISSING), cells, levels }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn length(&self) -> usize {
        self.len
    }

    pub fn levels(&self) -> &[f64] {
        &self.levels
    }

    pub fn is_complete(&self) -> bool {
        self.complete
    }

    #[inline]
    pub fn vector(&self, at: usize) -> &[u32] {
        &self.cells[at * self.len..][..self.len]
    }

    /// The value of a code, or `None` for a missing cell.
    #[inline]
    pub fn value(&self, code: u32) -> Option<f64> {
        self.levels.get(code as usize).copied()
    }

    /// A vector's observed cells and their values.
    #[inline]
    pub fn values(&self, at: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.vector(at).iter().enumerate().filter_map(|(cell, &code)| Some((cell, self.value(code)?)))
    }

    /// The vectors at `members`, cut down to `over` if that is given.
    pub fn select(&self, members: &[u32], over: Option<&[u32]>) -> Self {
        let len = over.map_or(self.len, <[u32]>::len);
        let mut cells = Vec::with_capacity(members.len() * len);
        for &member in members {
            let vector = self.vector(member as usize);
            match over {
                Some(over) => cells.extend(over.iter().map(|&cell| vector[cell as usize])),
                None => cells.extend_from_slice(vector),
            }
        }
        Self::new(members.len(), len, cells, self.levels.clone())
    }

    pub fn transposed(&self) -> Self {
        let cells = transpose(&self.cells, self.len);
        Self { count: self.len, len: self.count, cells, levels: self.levels.clone(), complete: self.complete }
    }

    pub fn above(&self, cut: u32) -> Bits {
        let plane = |keep: &dyn Fn(u32) -> bool| {
            let word = |codes: &[u32]| codes.iter().rev().fold(0, |word, &code| word << 1 | u64::from(keep(code)));
            (0..self.count).flat_map(|at| self.vector(at).chunks(64).map(word)).collect()
        };
        let seen = (!self.complete).then(|| plane(&|code| code != MISSING));
        Bits::new(self.count, self.len, plane(&|code| code > cut && code != MISSING), seen)
    }

    pub fn seen(&self, at: usize) -> Vec<u64> {
        mask(self.len, self.values(at).map(|(cell, _)| cell))
    }
}

/// Transposes a matrix with rows of `len` cells, a cache line at a time.
pub fn transpose(cells: &[u32], len: usize) -> Vec<u32> {
    let (count, mut out) = (cells.len() / len.max(1), vec![0; cells.len()]);
    for rows in pieces(0..count, 64) {
        for cell in 0..len {
            rows.clone().for_each(|row| out[cell * count + row] = cells[row * len + cell]);
        }
    }
    out
}
