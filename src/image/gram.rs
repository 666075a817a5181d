//! Images of the form Z Zᵀ, which multiply in time linear in the cells.
//!
//! Each vector is centred and scaled over the cells that it shares with the other. So vectors are
//! grouped by the cells they miss, and each pair of groups is one such product.

use super::Operator;
use crate::association::Formula;
use crate::bits::popcount;
use crate::linalg::{Columns, times};
use crate::runtime::Work;
use crate::table::{Totals, Vectors};
use std::ops::Range;

/// More patterns of missing cells than this are not a booklet design.
const MOST_GROUPS: usize = 64;
/// Limit on the (vector, group) centres and scales kept: 16 bytes each.
const MOST_SCALINGS: usize = 1 << 25;

struct Group {
    members: Range<usize>,
    seen: Vec<u64>,
}

/// Runs of vectors that miss the same cells; `None` if there are too many.
fn groups(vectors: &Vectors) -> Option<Vec<Group>> {
    let mut groups = vec![Group { members: 0..vectors.count(), seen: vectors.seen(0).into_owned() }];
    for at in 1..if vectors.is_complete() { 0 } else { vectors.count() } {
        let (seen, last) = (vectors.seen(at), groups.last_mut()?);
        if *seen != *last.seen {
            last.members.end = at;
            groups.push(Group { members: at..vectors.count(), seen: seen.into_owned() });
        }
        if groups.len() > MOST_GROUPS {
            return None;
        }
    }
    Some(groups)
}

/// The z = scale · (x − centre) whose dot products are `formula`.
fn scaling(formula: Formula) -> Option<fn(Totals) -> (f64, f64)> {
    Some(match formula {
        Formula::Quadrant => |t| (0.5, (4.0 / t.cells).sqrt()),
        Formula::Agreement => |t| (0.5, (2.0 / t.cells).sqrt()), // plus the constant 1/2
        Formula::Phi => |t| (t.mean, t.squares.sqrt().recip()),
        Formula::Dot => |t| (0.0, t.cells.sqrt().recip()),
        Formula::Covariance => |t| (t.mean, t.cells.sqrt().recip()),
        Formula::Ochiai => |t| (0.0, (t.mean * t.cells).sqrt().recip()),
        _ => return None,
    })
}

/// One group's vectors as they meet another group.
struct Scaled {
    members: Range<usize>,
    centres: Vec<f64>,
    scales: Vec<f64>,
}

struct Block {
    left: std::sync::Arc<Scaled>,
    right: std::sync::Arc<Scaled>,
    shared: Vec<u64>,
}

pub struct Gram<'a> {
    left: &'a Vectors,
    right: &'a Vectors,
    blocks: Vec<Block>,
    constant: f64,
}

impl<'a> Gram<'a> {
    /// Rough nanoseconds for one product, if the image has this form.
    pub fn cost(left: &Vectors, right: &Vectors, formula: Formula) -> Option<f64> {
        scaling(formula)?;
        let (ours, theirs) = (groups(left)?.len(), groups(right)?.len());
        let scalings = left.count() * theirs + right.count() * ours;
        let (per_cell, per_block) = if matches!(left, Vectors::Binary(_)) { (0.06, 10.0) } else { (0.6, 1.0) };
        let len = left.length() as f64;
        let cost = scalings as f64 * (1.0 + len * per_cell) + (ours * theirs) as f64 * (200.0 + len * per_block);
        (scalings <= 2 * MOST_SCALINGS).then_some(cost)
    }

    /// The operator, unless making and multiplying the `pairs` entries themselves would be quicker.
    pub fn if_cheaper(
        left: &'a Vectors,
        other: Option<&'a Vectors>,
        formula: Formula,
        pairs: f64,
        passes: f64,
    ) -> Option<Self> {
        let right = other.unwrap_or(left);
        let per_cell = if matches!(left, Vectors::Binary(_)) { 0.0005 } else { 0.04 };
        let by_entries = pairs * (0.4 + left.length() as f64 * per_cell + 0.15 * passes);
        if Self::cost(left, right, formula)? * (passes + 2.0) > by_entries {
            return None;
        }
        let scaling = scaling(formula)?;
        let scaled = |vectors: &Vectors, group: &Group, shared: &[u64]| {
            let (centres, mut scales): (Vec<_>, Vec<_>) =
                group.members.clone().map(|at| scaling(vectors.totals(at, Some(shared)))).unzip();
            crate::association::replace_undefined(&mut scales, 0.0);
            std::sync::Arc::new(Scaled { members: group.members.clone(), centres, scales })
        };
        let (theirs, mut blocks) = (groups(right)?, Vec::new());
        for (at, ours) in groups(left)?.iter().enumerate() {
            // A square image lists each pair of groups once, and mirrors it.
            for (their_at, theirs) in theirs.iter().enumerate().filter(|&(their, _)| other.is_some() || their <= at) {
                let shared: Vec<u64> = ours.seen.iter().zip(&theirs.seen).map(|(x, y)| x & y).collect();
                if popcount(&shared) == 0 {
                    continue;
                }
                let first = scaled(left, ours, &shared);
                let on_diagonal = other.is_none() && their_at == at;
                let second = if on_diagonal { first.clone() } else { scaled(right, theirs, &shared) };
                if other.is_none() && !on_diagonal {
                    blocks.push(Block { left: second.clone(), right: first.clone(), shared: shared.clone() });
                }
                blocks.push(Block { left: first, right: second, shared });
            }
        }
        Some(Self { left, right, blocks, constant: if formula == Formula::Agreement { 0.5 } else { 0.0 } })
    }

    fn product(&self, x: &[f64], work: &Work) -> Vec<f64> {
        let mut y = vec![0.0; self.left.count()];
        for Block { left, right, shared } in &self.blocks {
            work.checkpoint();
            let x = &x[right.members.clone()];
            let mut cells = self.right.combine(right.members.clone(), &right.centres, &times(x, &right.scales));
            for (cell, sum) in cells.iter_mut().enumerate() {
                *sum = if shared[cell / 64] >> (cell % 64) & 1 == 1 { *sum } else { 0.0 };
            }
            let offset = if self.constant == 0.0 { 0.0 } else { self.constant * x.iter().sum::<f64>() };
            let projected = self.left.project(left.members.clone(), &left.centres, &cells);
            for ((y, projected), scale) in y[left.members.clone()].iter_mut().zip(projected).zip(&left.scales) {
                *y += projected * scale + offset;
            }
        }
        y
    }
}

impl Operator for Gram<'_> {
    fn multiply(&self, columns: &[Vec<f64>], work: &Work) -> Columns {
        columns.iter().map(|x| self.product(x, work)).collect()
    }
}
