//! Sources of distances: each gives those from one point to a tile of others.

use crate::bits::Bits;
pub use crate::bits::counts::PANEL;
use crate::bits::counts::Panels;
use crate::runtime::Work;
use crate::runtime::look_up::{WINDOW, look_up};
use crate::runtime::simd::{Aligned, Lanes, vectorized};
use crate::table::{Codes, Vectors};
use ndarray::ArrayView2;
use std::ops::Range;

pub const TILE: usize = 16 * PANEL;

pub trait Space: Sync {
    fn tile<'a>(&'a self, members: Range<usize>, work: &'a Work) -> Box<dyn Distances + 'a>;

    /// How many real coordinates a distance costs about as much as.
    fn dimensions(&self) -> usize;
}

pub trait Distances {
    /// Distances to the tile's first `out.len()` members, a whole number of panels.
    ///
    /// Called for each point in turn from the first member on, with the same `out` left untouched.
    /// Only earlier members count; other entries need only be finite.
    fn distances(&mut self, point: usize, out: &mut [f64]);
}

impl<F: FnMut(usize, &mut [f64])> Distances for F {
    fn distances(&mut self, point: usize, out: &mut [f64]) {
        self(point, out);
    }
}

/// Distances over shared cells, scaled to full length. Pairs that share none lie `unshared` apart.
pub fn of_responses(vectors: &Vectors, unshared: f64) -> Box<dyn Space + '_> {
    match vectors {
        Vectors::Binary(bits) => Box::new(Hamming::new(bits, unshared)),
        Vectors::Graded(codes) => Box::new(Euclidean::of_codes(codes, unshared)),
    }
}

/// Points on a line.
pub struct Line<'a>(pub &'a [f64]);

impl Space for Line<'_> {
    fn tile<'a>(&'a self, members: Range<usize>, _: &'a Work) -> Box<dyn Distances + 'a> {
        let mut others = Lanes::zeroed(TILE);
        others[..members.len()].copy_from_slice(&self.0[members.clone()]);
        Box::new(move |point: usize, out: &mut [f64]| {
            if point < members.end + 1 || self.0[point] != self.0[point - 1] {
                gaps(self.0[point], &others, out);
            }
        })
    }

    fn dimensions(&self) -> usize {
        1
    }
}

vectorized! {
    fn gaps(point: f64, others: &[f64], out: &mut [f64]) {
        out.iter_mut().zip(others).for_each(|(out, other)| *out = (point - other).abs());
    }
}

/// Another space's distances to a power.
pub struct Powered<'a> {
    pub space: Box<dyn Space + 'a>,
    pub exponent: f64,
}

impl Space for Powered<'_> {
    fn tile<'a>(&'a self, members: Range<usize>, work: &'a Work) -> Box<dyn Distances + 'a> {
        let (mut inner, mut plain) = (self.space.tile(members, work), [0.0; TILE]);
        Box::new(move |point: usize, out: &mut [f64]| {
            inner.distances(point, &mut plain[..out.len()]);
            out.iter_mut().zip(&plain).for_each(|(out, distance)| *out = distance.powf(self.exponent));
        })
    }

    fn dimensions(&self) -> usize {
        self.space.dimensions() + 400
    }
}

/// 0/1 vectors, whose squared distance is a popcount.
struct Hamming<'a> {
    bits: &'a Bits,
    panels: Panels,
    /// The root of every possible count, for vectors short enough that counts cluster.
    roots: Option<Vec<f64>>,
    unshared: f64,
}

impl<'a> Hamming<'a> {
    fn new(bits: &'a Bits, unshared: f64) -> Self {
        let roots =
            (bits.length() <= 64).then(|| (0..=bits.length().max(WINDOW)).map(|count| (count as f64).sqrt()).collect());
        Self { bits, panels: Panels::new(bits, !bits.is_complete()), roots, unshared }
    }
}

impl Space for Hamming<'_> {
    fn tile<'a>(&'a self, members: Range<usize>, _: &'a Work) -> Box<dyn Distances + 'a> {
        let mut counts = Aligned([[0; TILE]; 2]);
        Box::new(move |point: usize, out: &mut [f64]| {
            let [cells, differing] = counts.0.each_mut().map(|counts| &mut counts[..out.len()]);
            let ones = self.bits.ones(point);
            if let Some(seen) = self.bits.seen(point) {
                self.panels.disagreements(ones, seen, members.start, cells, differing);
                return scaled_count_roots(cells, differing, self.bits.length() as f64, self.unshared, out);
            }
            self.panels.differing(ones, members.start, differing);
            match &self.roots {
                Some(roots) => look_up(std::iter::once((0..out.len(), &roots[..])), differing, out),
                None => count_roots(differing, out),
            }
        })
    }

    fn dimensions(&self) -> usize {
        self.bits.length() / 32
    }
}

vectorized! {
    fn count_roots(counts: &[u32], out: &mut [f64]) {
        out.iter_mut().zip(counts).for_each(|(out, &count)| *out = f64::from(count as i32).sqrt());
    }
}

#[inline(always)]
fn scaled_root(squares: f64, shared: f64, length: f64, unshared: f64) -> f64 {
    if shared > 0.0 { (squares * length / shared).sqrt() } else { unshared }
}

vectorized! {
    fn scaled_count_roots(cells: &[u32], differing: &[u32], length: f64, unshared: f64, out: &mut [f64]) {
        for ((out, &cells), &differing) in out.iter_mut().zip(cells).zip(differing) {
            *out = scaled_root(f64::from(differing as i32), f64::from(cells as i32), length, unshared);
        }
    }
}

/// Writes one point's coordinates, with NaN where missing.
type Reader<'a> = Box<dyn Fn(usize, &mut [f64]) + Sync + 'a>;

/// Real points, by direct differences: exact for near neighbours and for large offsets.
pub struct Euclidean<'a> {
    read: Reader<'a>,
    dimensions: usize,
    /// `None` when no coordinate is missing.
    unshared: Option<f64>,
}

impl<'a> Euclidean<'a> {
    pub fn of_array(points: ArrayView2<'a, f64>) -> Self {
        let read = move |at: usize, out: &mut [f64]| out.iter_mut().zip(points.row(at)).for_each(|(out, x)| *out = *x);
        Self { read: Box::new(read), dimensions: points.ncols(), unshared: None }
    }

    fn of_codes(codes: &'a Codes, unshared: f64) -> Self {
        let read = |at: usize, out: &mut [f64]| {
            out.iter_mut().zip(codes.vector(at)).for_each(|(out, &code)| *out = codes.value(code).unwrap_or(f64::NAN));
        };
        Self { read: Box::new(read), dimensions: codes.length(), unshared: (!codes.is_complete()).then_some(unshared) }
    }
}

impl Space for Euclidean<'_> {
    fn tile<'a>(&'a self, members: Range<usize>, work: &'a Work) -> Box<dyn Distances + 'a> {
        let mut coordinates = vec![0.0; self.dimensions];
        let mut panels = vec![[0.0; PANEL]; members.len().div_ceil(PANEL) * self.dimensions];
        for (at, member) in members.enumerate() {
            work.checkpoint();
            (self.read)(member, &mut coordinates);
            let panel = panels[at / PANEL * self.dimensions..].iter_mut();
            panel.zip(&coordinates).for_each(|(lanes, &value)| lanes[at % PANEL] = value);
        }
        Box::new(move |point: usize, out: &mut [f64]| {
            (self.read)(point, &mut coordinates);
            match self.unshared {
                None => lengths::<false>(&coordinates, &panels, 0.0, out),
                Some(unshared) => lengths::<true>(&coordinates, &panels, unshared, out),
            }
        })
    }

    fn dimensions(&self) -> usize {
        self.dimensions
    }
}

#[inline]
fn lengths<const GAPS: bool>(point: &[f64], panels: &[[f64; PANEL]], unshared: f64, out: &mut [f64]) {
    vectorized! {
        fn run[F: Fn(f64) -> bool](point: &[f64], panels: &[[f64; PANEL]], counts: F, gaps: Option<f64>, out: &mut [f64]) {
            for (out, panel) in out.as_chunks_mut::<PANEL>().0.iter_mut().zip(panels.chunks(point.len().max(1))) {
                let (mut squares, mut shared) = ([0.0; PANEL], [0.0; PANEL]);
                for (x, others) in point.iter().zip(panel) {
                    for lane in 0..PANEL {
                        let gap = x - others[lane];
                        squares[lane] += if counts(gap) { gap * gap } else { 0.0 };
                        shared[lane] += if counts(gap) { 1.0 } else { 0.0 };
                    }
                }
                for lane in 0..PANEL {
                    out[lane] = match gaps {
                        Some(unshared) => scaled_root(squares[lane], shared[lane], point.len() as f64, unshared),
                        None => squares[lane].sqrt(),
                    };
                }
            }
        }
    }
    run(
        point,
        panels,
        #[inline(always)]
        |gap: f64| !GAPS || !gap.is_nan(),
        GAPS.then_some(unshared),
        out,
    );
}
