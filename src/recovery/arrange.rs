//! A block's rows or columns, put in the order of a prediction with copies merged.

use crate::runtime::Work;
use crate::sort::sort_by_key;
use crate::table::{Patterns, Vectors};
use std::ops::Range;

/// Scores for a block's cells, from `rank` numbers for each row and for each column.
#[derive(Clone, Copy)]
pub struct Prediction<'a> {
    /// Those of the rows, then those of the columns, vector by vector.
    pub factors: [&'a [f64]; 2],
    pub rank: usize,
    /// At rank 1, add the two numbers; otherwise scores are dot products.
    pub additive: bool,
}

impl Prediction<'_> {
    #[inline(always)]
    pub(super) fn score(&self, first: &[f64], second: &[f64]) -> f64 {
        match (first, second) {
            ([x], [y]) if self.additive => x + y,
            ([x], [y]) => x * y,
            _ => first.iter().zip(second).map(|(x, y)| x * y).sum(),
        }
    }

    /// Whether scores fall along rising factors of one side, given `other` from the other side.
    pub(super) fn falls(&self, other: &[f64]) -> bool {
        !self.additive && other[0] < 0.0
    }
}

/// The non-empty rows, or columns, of a block.
pub(super) struct Side {
    /// 0 for rows and 1 for columns.
    pub axis: usize,
    pub patterns: Patterns,
    /// Where each vector stands in the block, and so in a prediction.
    pub places: Vec<u32>,
    /// (pattern, place), by pattern.
    by_pattern: Vec<(u32, u32)>,
}

/// Vectors that are alike in responses and in factor are one point. Points with one factor are a class.
pub(super) struct Arrangement {
    pub vectors: Vectors,
    pub weights: Vec<f64>,
    /// Each class's first point, then the number of points.
    starts: Vec<u32>,
    pub factors: Vec<f64>,
    pub rank: usize,
    /// The class at each place of the block.
    pub class_at: Vec<u32>,
}

impl Side {
    pub fn new(axis: usize, vectors: &Vectors, places: Vec<u32>) -> Self {
        let patterns = Patterns::of(vectors);
        let by_pattern =
            patterns.order().into_iter().map(|at| (patterns.index[at as usize], places[at as usize])).collect();
        Self { axis, patterns, places, by_pattern }
    }

    pub fn arrange(&self, prediction: &Prediction, work: &Work) -> Arrangement {
        let (rank, all) = (prediction.rank, prediction.factors[self.axis]);
        let factor = |place: u32| &all[place as usize * rank..][..rank];
        let mut order: Vec<_> =
            self.by_pattern.iter().map(|&(pattern, place)| (factor(place)[0], pattern, place)).collect();
        // The sort is stable, so within a class the copies of a pattern stay together.
        sort_by_key(&mut order, |entry| entry.0, work);
        let (mut points, mut weights, mut starts, mut factors) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut class_at = vec![0; all.len() / rank];
        for class in order.chunk_by(|a, b| a.0 == b.0 && (rank == 1 || factor(a.2) == factor(b.2))) {
            class.iter().for_each(|entry| class_at[entry.2 as usize] = starts.len() as u32);
            starts.push(points.len() as u32);
            factors.extend(factor(class[0].2));
            for copies in class.chunk_by(|a, b| a.1 == b.1) {
                points.push(copies[0].1);
                weights.push(copies.len() as f64);
            }
        }
        starts.push(points.len() as u32);
        Arrangement { vectors: self.patterns.vectors.pick(&points), weights, starts, factors, rank, class_at }
    }
}

impl Arrangement {
    pub fn classes(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn points(&self, class: usize) -> Range<usize> {
        self.starts[class] as usize..self.starts[class + 1] as usize
    }

    #[inline]
    pub fn factor(&self, class: usize) -> &[f64] {
        &self.factors[class * self.rank..][..self.rank]
    }

    /// How many vectors a class stands for.
    pub fn size(&self, class: usize) -> f64 {
        self.weights[self.points(class)].iter().sum()
    }
}
