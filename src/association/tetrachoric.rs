//! The tetrachoric correlation of 2 × 2 tables.

use super::bivariate::{BATCH, solve};
use super::normal::quantile;
use super::two_by_two::{Counts, Tables};

/// What an empty cell does to the estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ZeroCell {
    /// As `Add`, but an estimate whose sign is not that of ad − bc becomes 0.
    Guarded,
    /// The cell counts as 0.5 while the margins stay, as in psych.
    Add,
    /// No correction: the estimate is ±1.
    None,
}

impl ZeroCell {
    pub fn from_name(name: &str) -> Option<Self> {
        [("guarded", Self::Guarded), ("add", Self::Add), ("none", Self::None)]
            .into_iter()
            .find_map(|(known, rule)| (known == name).then_some(rule))
    }
}

/// A vector's share of 1s with its normal quantile.
#[derive(Clone, Copy)]
pub struct Margin {
    share: f64,
    quantile: f64,
}

impl Margin {
    pub fn new(share: f64) -> Self {
        Self { share, quantile: quantile(share) }
    }
}

/// Estimates with the margins of each table itself. NaN where a margin is empty.
pub fn from_own_margins(tables: Tables, zero_cell: ZeroCell, out: &mut [f64]) {
    // Neighbouring tables mostly share their margins.
    let mut last = [Margin::new(0.5); 2];
    let mut margin = |side: usize, share: f64| {
        if last[side].share != share {
            last[side] = Margin::new(share);
        }
        last[side]
    };
    from_margins(tables, |_, t| [margin(0, t.r1 / t.n), margin(1, t.c1 / t.n)], zero_cell, out);
}

/// Estimates with the two margins that `margins` gives for each table.
pub fn from_margins(
    tables: Tables,
    mut margins: impl FnMut(usize, &Counts) -> [Margin; 2],
    zero_cell: ZeroCell,
    out: &mut [f64],
) {
    let (mut problems, mut places, mut roots) = ([[0.0; 3]; BATCH], [0; BATCH], [0.0; BATCH]);
    let mut waiting = 0;
    for at in 0..out.len() {
        match pose(tables.counts(at), |counts| margins(at, counts), zero_cell) {
            Ok(problem) => {
                (problems[waiting], places[waiting]) = (problem, at);
                waiting += 1;
            }
            Err(known) => out[at] = known,
        }
        if waiting == BATCH || at + 1 == out.len() {
            solve(&problems[..waiting], &mut roots);
            places[..waiting].iter().zip(roots).for_each(|(&place, root)| out[place] = root);
            waiting = 0;
        }
    }
}

/// The thresholds and the excess over independence to solve for, or the estimate if it needs no search.
#[inline]
fn pose(t: Counts, margins: impl FnOnce(&Counts) -> [Margin; 2], zero_cell: ZeroCell) -> Result<[f64; 3], f64> {
    if !t.varies() {
        return Err(f64::NAN);
    }
    let has_empty = t.has_empty_cell();
    if has_empty && zero_cell == ZeroCell::None {
        return Err(t.delta.signum());
    }
    let [first, second] = margins(&t);
    let (p, q) = (first.share, second.share);
    let excess = if !has_empty && p == t.r1 / t.n && q == t.c1 / t.n {
        t.delta / (t.n * t.n)
    } else {
        likeliest_excess([t.a, t.b, t.c, t.d].map(|count| count.max(0.5)), p, q)
    };
    if has_empty && zero_cell == ZeroCell::Guarded && excess * t.delta <= 0.0 {
        return Err(0.0);
    }
    Ok([first.quantile, second.quantile, excess])
}

/// The e that maximises a·ln(PQ + e) + b·ln(P(1 − Q) − e) + c·ln(Q(1 − P) − e) + d·ln((1 − P)(1 − Q) + e).
fn likeliest_excess([a, b, c, d]: [f64; 4], p: f64, q: f64) -> f64 {
    let (pa, pb, pc, pd) = (p * q, p * (1.0 - q), (1.0 - p) * q, (1.0 - p) * (1.0 - q));
    let (floor, ceiling) = (-pa.min(pd), pb.min(pc));
    let (mut low, mut high) = (floor, ceiling);
    let n = a + b + c + d;
    let mut e = (a * d - b * c) / (n * n);
    for _ in 0..100 {
        if !(low < e && e < high) {
            e = 0.5 * (low + high);
        }
        let [ia, ib, ic, id] = [pa + e, pb - e, pc - e, pd + e].map(f64::recip);
        let slope = (a * ia + d * id) - (b * ib + c * ic);
        let bend = (a * ia * ia + d * id * id) + (b * ib * ib + c * ic * ic);
        *(if slope > 0.0 { &mut low } else { &mut high }) = e;
        // Newton on slope·(e − floor)·(ceiling − e), which has no poles at the ends.
        let (below, above) = (e - floor, ceiling - e);
        let step = slope * below * above / (bend * below * above + slope * (below - above));
        e += step;
        if step.abs() <= 1e-7 * below.min(above) {
            break;
        }
    }
    if e.abs() < 1e-13 * (ceiling - floor) { 0.0 } else { e }
}
