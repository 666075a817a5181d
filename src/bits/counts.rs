//! Pair counts of one vector against many.

use super::Bits;
use crate::runtime::simd::{Aligned, vectorized};

/// Vectors are counted against in groups of this many.
pub const PANEL: usize = 32;

type Panel = Aligned<[u32; PANEL]>;

/// Vectors interleaved by 32-bit word, so that one instruction counts against many of them.
pub struct Panels {
    words: usize,
    ones: Vec<Panel>,
    seen: Vec<Panel>,
}

/// Over the cells that both vectors observe: their number, each vector's 1s, and the joint 1s.
pub struct Overlaps<'a> {
    pub cells: &'a mut [u32],
    pub first: &'a mut [u32],
    pub second: &'a mut [u32],
    pub both: &'a mut [u32],
}

#[inline(always)]
fn half(words: &[u64], at: usize) -> u32 {
    (words[at / 2] >> (at % 2 * 32)) as u32
}

/// Keeps LLVM from vectorising across panels, with gathers, in place of along each.
#[inline(always)]
fn opaque_step() {
    std::hint::black_box(());
}

impl Panels {
    /// `masked` also keeps which cells are observed, which [`Panels::overlaps`] needs.
    pub fn new(bits: &Bits, masked: bool) -> Self {
        let words = bits.len.div_ceil(32);
        let all = super::mask(bits.len, 0..if masked { bits.len } else { 0 });
        let mut ones = vec![Aligned([0; PANEL]); bits.count.div_ceil(PANEL) * words];
        let mut seen = if masked { ones.clone() } else { Vec::new() };
        for vector in 0..bits.count {
            let place = |panels: &mut [Panel], source: &[u64]| {
                for (word, panel) in panels[vector / PANEL * words..][..words].iter_mut().enumerate() {
                    panel.0[vector % PANEL] = half(source, word);
                }
            };
            place(&mut ones, bits.ones(vector));
            if masked {
                place(&mut seen, bits.seen(vector).unwrap_or(&all));
            }
        }
        Self { words, ones, seen }
    }

    /// Joint 1s with the vectors from `start` on. `start` and `out.len()` are whole panels.
    pub fn both(&self, ones: &[u64], start: usize, out: &mut [u32]) {
        count(&self.ones[start / PANEL * self.words..], self.words, ones, out, |x, y| x & y);
    }

    /// Cells that differ from the vectors from `start` on, when nothing is missing.
    pub fn differing(&self, ones: &[u64], start: usize, out: &mut [u32]) {
        count(&self.ones[start / PANEL * self.words..], self.words, ones, out, |x, y| x ^ y);
    }

    /// Shared cells, and those of them that differ. `seen` marks the vector's observed cells.
    pub fn disagreements(&self, ones: &[u64], seen: &[u64], start: usize, cells: &mut [u32], differing: &mut [u32]) {
        let from = start / PANEL * self.words;
        count_disagreements([&self.ones[from..], &self.seen[from..]], self.words, [ones, seen], cells, differing);
    }

    /// All four counts. `seen` is `None` for a complete vector.
    pub fn overlaps(&self, ones: &[u64], seen: Option<&[u64]>, start: usize, out: &mut Overlaps) {
        let from = start / PANEL * self.words;
        self.both(ones, start, out.both);
        count(&self.seen[from..], self.words, ones, out.first, |x, y| x & y);
        for (panels, out) in [(&self.ones, &mut *out.second), (&self.seen, &mut *out.cells)] {
            match seen {
                Some(seen) => count(&panels[from..], self.words, seen, out, |x, y| x & y),
                None => count(&panels[from..], self.words, ones, out, |_, y| y),
            }
        }
    }
}

vectorized! {
    fn count[F: Fn(u32, u32) -> u32](panels: &[Panel], words: usize, vector: &[u64], out: &mut [u32], join: F) {
        let out = out.as_chunks_mut::<PANEL>().0;
        // Up to 64 cells, the usual test, the vector stays in registers.
        if words == 1 {
            let x = half(vector, 0);
            for (out, others) in out.iter_mut().zip(panels) {
                opaque_step();
                for lane in 0..PANEL {
                    out[lane] = join(x, others.0[lane]).count_ones();
                }
            }
        } else if words == 2 {
            let (low, high) = (half(vector, 0), half(vector, 1));
            for (out, [lows, highs]) in out.iter_mut().zip(panels.as_chunks::<2>().0) {
                opaque_step();
                for lane in 0..PANEL {
                    out[lane] = join(low, lows.0[lane]).count_ones() + join(high, highs.0[lane]).count_ones();
                }
            }
        } else {
            for (out, panel) in out.iter_mut().zip(panels.chunks_exact(words)) {
                let mut sums = [0; PANEL];
                for (word, others) in panel.iter().enumerate() {
                    let x = half(vector, word);
                    for lane in 0..PANEL {
                        sums[lane] += join(x, others.0[lane]).count_ones();
                    }
                }
                *out = sums;
            }
        }
    }
}

vectorized! {
    fn count_disagreements(panels: [&[Panel]; 2], words: usize, vector: [&[u64]; 2], cells: &mut [u32], differing: &mut [u32]) {
        let outs = cells.as_chunks_mut::<PANEL>().0.iter_mut().zip(differing.as_chunks_mut::<PANEL>().0);
        for ((cells, differing), (ones, seen)) in outs.zip(panels[0].chunks_exact(words).zip(panels[1].chunks_exact(words))) {
            let (mut shared, mut unlike) = ([0; PANEL], [0; PANEL]);
            for (word, (ones, seen)) in ones.iter().zip(seen).enumerate() {
                opaque_step();
                let (x, known) = (half(vector[0], word), half(vector[1], word));
                for lane in 0..PANEL {
                    let both = known & seen.0[lane];
                    shared[lane] += both.count_ones();
                    unlike[lane] += ((x ^ ones.0[lane]) & both).count_ones();
                }
            }
            (*cells, *differing) = (shared, unlike);
        }
    }
}
