//! Two-step polychoric and polyserial correlations (Olsson, 1979; Olsson, Drasgow and Dorans, 1982).
//!
//! Thresholds come from the margins, and then ρ maximises the likelihood with them held fixed.

use super::bivariate::Grid;
use super::normal::{cdf, density, quantile};
use super::tetrachoric::{Margin, ZeroCell, from_margins};
use super::two_by_two::Tables;
use crate::table::MISSING;

/// The search stays inside ±this.
const EDGE: f64 = 0.9999;
/// A cell probability below this is lost in the rounding of the differences that make it.
const VANISHING: f64 = 1e-14;

/// The share of responses at or below each category but the last, and the thresholds there.
#[derive(Clone, Default)]
pub struct Cuts {
    shares: Vec<f64>,
    thresholds: Vec<f64>,
}

impl Cuts {
    /// From the counts of the categories; empty ones are passed over.
    fn set(&mut self, counts: impl Iterator<Item = u32> + Clone) {
        let (total, mut below) = (f64::from(counts.clone().sum::<u32>()), 0.0);
        self.shares.clear();
        for count in counts.filter(|&count| count > 0) {
            below += f64::from(count);
            self.shares.push(below / total);
        }
        self.shares.pop();
        self.thresholds.clear();
        self.thresholds.extend(self.shares.iter().map(|&share| quantile(share)));
    }

    /// Of a vector whose categories are numbered from 0 without gaps.
    pub fn of(codes: &[u32]) -> Self {
        let observed = codes.iter().filter(|&&code| code != MISSING);
        let mut counts = vec![0; observed.clone().max().map_or(0, |&last| last as usize + 1)];
        observed.for_each(|&code| counts[code as usize] += 1);
        let mut cuts = Self::default();
        cuts.set(counts.into_iter());
        cuts
    }

    fn share(&self, category: usize) -> f64 {
        self.shares.get(category).unwrap_or(&1.0) - category.checked_sub(1).map_or(0.0, |below| self.shares[below])
    }
}

/// Newton's method in a shrinking bracket. `at` gives the log-likelihood's slope and curvature, or
/// `None` where the data are all but impossible.
fn maximize(start: f64, mut at: impl FnMut(f64) -> Option<(f64, f64)>) -> f64 {
    let (mut low, mut high, mut rho) = (-EDGE, EDGE, start.clamp(-0.9, 0.9));
    for _ in 0..80 {
        let (slope, bend) = at(rho).unwrap_or((-rho, 0.0));
        *(if slope >= 0.0 { &mut low } else { &mut high }) = rho;
        let step = if bend < 0.0 { -slope / bend } else { f64::INFINITY };
        if step.abs() < 1e-7 * (1.0 - rho * rho) {
            return rho + step;
        }
        rho = if low < rho + step && rho + step < high { rho + step } else { 0.5 * (low + high) };
        if high - low < 1e-12 {
            break;
        }
    }
    rho
}

/// Scratch space for pairs of vectors with at most `size` categories, numbered from 0.
pub struct Polychoric {
    size: usize,
    zero_cell: ZeroCell,
    counts: Vec<u32>,
    /// (first category, second category, count) of the cells that are not empty.
    cells: Vec<(usize, usize, f64)>,
    own: [Cuts; 2],
    grid: Grid,
}

impl Polychoric {
    pub fn new(size: usize, zero_cell: ZeroCell) -> Self {
        let counts = vec![0; (size + 1) * (size + 1)];
        Self { size, zero_cell, counts, cells: Vec::new(), own: Default::default(), grid: Grid::default() }
    }

    /// Over the shared cells, with the thresholds given or else those of the pair's own table.
    pub fn of(&mut self, x: &[u32], y: &[u32], given: Option<[&Cuts; 2]>) -> f64 {
        let Self { size, zero_cell, counts, cells, own, grid } = self;
        let (size, stride) = (*size, *size + 1);
        counts.fill(0);
        // Missing cells land in a spare last row and column.
        x.iter().zip(y).for_each(|(&x, &y)| counts[(x as usize).min(size) * stride + (y as usize).min(size)] += 1);
        let row = |i: usize| counts[i * stride..][..size].iter().sum::<u32>();
        let column = |j: usize| counts[j..size * stride].iter().step_by(stride).sum::<u32>();
        own[0].set((0..size).map(row));
        own[1].set((0..size).map(column));
        if own.iter().any(|cuts| cuts.shares.is_empty()) {
            return f64::NAN;
        }
        cells.clear();
        let columns: Vec<usize> = (0..size).filter(|&j| given.is_some() || column(j) > 0).collect();
        for (first, i) in (0..size).filter(|&i| given.is_some() || row(i) > 0).enumerate() {
            let present = columns.iter().map(|j| counts[i * stride + j]).enumerate().filter(|&(_, count)| count > 0);
            cells.extend(present.map(|(second, count)| (first, second, f64::from(count))));
        }
        let cuts = given.unwrap_or([&own[0], &own[1]]);
        if cuts.iter().all(|cuts| cuts.shares.len() == 1) {
            return two_by_two(cells, cuts, *zero_cell);
        }
        match perfect_order(cells) {
            Some(sign) if cuts[0].shares == own[0].shares && cuts[1].shares == own[1].shares => sign,
            _ => estimate(cells, cuts, grid),
        }
    }
}

fn two_by_two(cells: &[(usize, usize, f64)], cuts: [&Cuts; 2], zero_cell: ZeroCell) -> f64 {
    let count =
        |i: usize, j: usize| [cells.iter().filter(|cell| cell.0 >= i && cell.1 >= j).map(|cell| cell.2 as u32).sum()];
    let tables = Tables { cells: &count(0, 0), first: &count(1, 0), second: &count(0, 1), both: &count(1, 1) };
    let mut rho = [0.0];
    from_margins(tables, |_, _| cuts.map(|cuts| Margin::new(cuts.share(1))), zero_cell, &mut rho);
    rho[0]
}

/// ±1 if no two responses are in the other order. With the table's own margins, that ρ fits it exactly.
fn perfect_order(cells: &[(usize, usize, f64)]) -> Option<f64> {
    let spans = || cells.chunk_by(|a, b| a.0 == b.0).map(|row| (row[0].1, row[row.len() - 1].1));
    let neighbours = || spans().zip(spans().skip(1));
    if neighbours().all(|(row, next)| row.1 <= next.0) {
        return Some(1.0);
    }
    neighbours().all(|(row, next)| row.0 >= next.1).then_some(-1.0)
}

fn estimate(cells: &[(usize, usize, f64)], cuts: [&Cuts; 2], grid: &mut Grid) -> f64 {
    let (height, width) = (cuts[0].thresholds.len(), cuts[1].thresholds.len());
    grid.reset(&cuts[0].thresholds, &cuts[1].thresholds);
    maximize(1.1 * pearson(cells.iter().map(|&(i, j, count)| (i as f64, j as f64, count))), |rho| {
        grid.move_to(rho);
        let (mut slope, mut bend) = (0.0, 0.0);
        for &(i, j, count) in cells {
            let mut parts = [cuts[0].share(i) * cuts[1].share(j), 0.0, 0.0];
            // Corners at an infinite threshold add nothing.
            let (up, left) = (i.wrapping_sub(1), j.wrapping_sub(1));
            for (row, column, sign) in [(i, j, 1.0), (up, j, -1.0), (i, left, -1.0), (up, left, 1.0)] {
                if row < height && column < width {
                    parts.iter_mut().zip(grid.at(row * width + column)).for_each(|(part, term)| *part += sign * term);
                }
            }
            let [probability, first, second] = parts;
            if probability < VANISHING {
                return None;
            }
            let rate = first / probability;
            slope += count * rate;
            bend += count * (second / probability - rate * rate);
        }
        Some((slope, bend))
    })
}

/// Of (x, y, weight).
fn pearson(points: impl Iterator<Item = (f64, f64, f64)> + Clone) -> f64 {
    let [n, x, y, xx, yy, xy] = points.fold([0.0; 6], |sums, (x, y, weight)| {
        let terms = [1.0, x, y, x * x, y * y, x * y];
        std::array::from_fn(|at| sums[at] + weight * terms[at])
    });
    (n * xy - x * y) / ((n * xx - x * x) * (n * yy - y * y)).sqrt()
}

/// The correlation of standardised `values` (NaN if missing) with the variable behind the `categories`.
pub fn polyserial(values: &[f64], categories: &[u32], checkpoint: impl Fn()) -> f64 {
    let cuts = Cuts::of(categories).thresholds;
    let shared = values.iter().zip(categories).filter(|(x, category)| !x.is_nan() && **category != MISSING);
    let varies = |pick: fn((&f64, &u32)) -> f64| {
        shared.clone().map(pick).any(|one| Some(one) != shared.clone().map(pick).next())
    };
    if !varies(|cell| *cell.0) || !varies(|cell| f64::from(*cell.1)) {
        return f64::NAN;
    }
    maximize(pearson(shared.clone().map(|(&x, &category)| (x, f64::from(category), 1.0))), |rho| {
        checkpoint();
        let (left, mut slope, mut bend) = (1.0 - rho * rho, 0.0, 0.0);
        let root = left.sqrt();
        for (&x, &category) in shared.clone() {
            // A bound z = (τ − ρx)/√(1 − ρ²), with the two derivatives of Φ(z) in ρ.
            let bound = |at: usize, beyond: f64| {
                cuts.get(at).map_or([beyond, 0.0, 0.0], |tau| {
                    let (z, rate) = ((tau - rho * x) / root, (rho * tau - x) / (left * root));
                    let height = density(z);
                    [z, height * rate, height * (tau / (left * root) + 3.0 * rho * rate / left - z * rate * rate)]
                })
            };
            let upper = bound(category as usize, f64::INFINITY);
            let lower = bound((category as usize).wrapping_sub(1), f64::NEG_INFINITY);
            // The nearer tail keeps its digits.
            let probability =
                if lower[0] > 0.0 { cdf(-lower[0]) - cdf(-upper[0]) } else { cdf(upper[0]) - cdf(lower[0]) };
            if probability < 1e-290 {
                return None;
            }
            let rate = (upper[1] - lower[1]) / probability;
            slope += rate;
            bend += (upper[2] - lower[2]) / probability - rate * rate;
        }
        Some((slope, bend))
    })
}
