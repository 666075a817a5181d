//! Distinct vectors with their multiplicities.

use super::{MISSING, Vectors};
use crate::random::{Random, hash};

/// Distinct vectors, ordered by which cells they miss and then (if binary) by their sum.
///
/// Images rely on that order for speed, and it does not depend on the order of the input.
pub struct Patterns {
    pub vectors: Vectors,
    pub weights: Vec<f64>,
    /// The pattern of each original vector.
    pub index: Vec<u32>,
}

impl Patterns {
    pub fn of(vectors: &Vectors) -> Self {
        let mut keys: Vec<u128> = (0..vectors.count()).map(|at| key(vectors, at)).collect();
        keys.sort_unstable();
        let (mut firsts, mut weights) = (Vec::<u32>::new(), Vec::new());
        let mut index = vec![0; keys.len()];
        let mut previous = u128::MAX;
        for key in keys {
            let at = key as u32;
            // A hash collision can only leave copies unmerged, which costs time and nothing else.
            if key >> 32 != previous || !same(vectors, firsts[firsts.len() - 1] as usize, at as usize) {
                firsts.push(at);
                weights.push(0.0);
            }
            previous = key >> 32;
            weights[firsts.len() - 1] += 1.0;
            index[at as usize] = firsts.len() as u32 - 1;
        }
        Self { vectors: vectors.pick(&firsts), weights, index }
    }

    /// A systematic sample of `draws` originals, weighted to stand for all. `index` lists its patterns.
    pub fn sample(&self, draws: usize, seed: u64) -> Self {
        let step = self.index.len() as f64 / draws as f64;
        let mut passed = Random::new(seed).uniform() * step;
        let (mut index, mut weights) = (Vec::new(), Vec::new());
        for (pattern, weight) in (0..).zip(&self.weights) {
            passed += weight;
            let hits = (passed / step).floor();
            if hits > 0.0 {
                passed -= hits * step;
                index.push(pattern);
                weights.push(hits * step);
            }
        }
        Self { vectors: self.vectors.pick(&index), weights, index }
    }

    /// The original vectors in order of their patterns.
    pub fn order(&self) -> Vec<u32> {
        let mut cursors = vec![0; self.weights.len() + 1];
        self.weights.iter().enumerate().for_each(|(at, &copies)| cursors[at + 1] = cursors[at] + copies as usize);
        let mut order = vec![0; self.index.len()];
        for (original, &pattern) in (0..).zip(&self.index) {
            order[cursors[pattern as usize]] = original;
            cursors[pattern as usize] += 1;
        }
        order
    }

    /// Gives each original vector its pattern's value.
    pub fn spread(&self, values: &[f64]) -> Vec<f64> {
        self.index.iter().map(|&pattern| values[pattern as usize]).collect()
    }
}

fn key(vectors: &Vectors, at: usize) -> u128 {
    let (gaps, sum, content) = match vectors {
        Vectors::Binary(bits) => {
            (hash(bits.seen(at).unwrap_or(&[]).iter().copied()), bits.sum(at), hash(bits.ones(at).iter().copied()))
        }
        Vectors::Graded(codes) => {
            let cells = codes.vector(at);
            let gaps = (0..).zip(cells).filter(|&(_, &code)| code == MISSING).map(|(cell, _)| cell);
            (hash(gaps), 0, hash(cells.iter().map(|&code| u64::from(code))))
        }
    };
    [gaps as u32, sum, content as u32, at as u32].into_iter().fold(0, |key, part| key << 32 | u128::from(part))
}

fn same(vectors: &Vectors, first: usize, second: usize) -> bool {
    match vectors {
        Vectors::Binary(bits) => bits.ones(first) == bits.ones(second) && bits.seen(first) == bits.seen(second),
        Vectors::Graded(codes) => codes.vector(first) == codes.vector(second),
    }
}
