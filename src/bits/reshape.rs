//! Sub-blocks and transposes of packed vectors.

use super::{Bits, mask};

/// Moves the bits under a fixed mask to the low end of a word, in six shifts.
struct Squeeze {
    mask: u64,
    moves: [u64; 6],
    width: usize,
}

impl Squeeze {
    fn new(mask: u64) -> Self {
        // A kept bit travels down by the number of dropped bits below it, one binary digit a step.
        let mut moves = [0; 6];
        for (target, source) in (0..64usize).filter(|at| mask >> at & 1 == 1).enumerate() {
            let distance = source - target;
            for (step, moved) in moves.iter_mut().enumerate() {
                *moved |= (distance as u64 >> step & 1) << (source - distance % (1 << step));
            }
        }
        Self { mask, moves, width: mask.count_ones() as usize }
    }

    #[inline]
    fn apply(&self, word: u64) -> u64 {
        self.moves
            .iter()
            .enumerate()
            .fold(word & self.mask, |word, (step, moved)| word & !moved | (word & moved) >> (1 << step))
    }
}

impl Bits {
    fn rebuilt(&self, count: usize, len: usize, plane: impl Fn(&[u64]) -> Vec<u64>) -> Self {
        Self::new(count, len, plane(&self.ones), self.seen.as_deref().map(&plane))
    }

    /// The vectors at `members`, in that order.
    pub fn pick(&self, members: &[u32]) -> Self {
        let words = self.words();
        self.rebuilt(members.len(), self.len, |plane| match words {
            1 => members.iter().map(|&at| plane[at as usize]).collect(),
            _ => members.iter().flat_map(|&at| &plane[at as usize * words..][..words]).copied().collect(),
        })
    }

    /// The vectors at `members`, cut down to the rising positions `over`.
    pub fn select(&self, members: &[u32], over: &[u32]) -> Self {
        if over.len() == self.len {
            return self.pick(members);
        }
        let kept = mask(self.len, over.iter().map(|&at| at as usize));
        let squeezes: Vec<_> = kept.into_iter().map(Squeeze::new).collect();
        let (words, new_words) = (self.words(), over.len().div_ceil(64));
        self.rebuilt(members.len(), over.len(), |plane| {
            // Two spare words take the zeros that spill past the last vector.
            let mut out = vec![0; members.len() * new_words + 2];
            for (vector, &member) in members.iter().enumerate() {
                let mut filled = vector * new_words * 64;
                for (squeeze, &word) in squeezes.iter().zip(&plane[member as usize * words..]) {
                    let placed = u128::from(squeeze.apply(word)) << (filled % 64);
                    out[filled / 64] |= placed as u64;
                    out[filled / 64 + 1] |= (placed >> 64) as u64;
                    filled += squeeze.width;
                }
            }
            out.truncate(members.len() * new_words);
            out
        })
    }

    pub fn transposed(&self) -> Self {
        let (words, new_words) = (self.words(), self.count.div_ceil(64));
        self.rebuilt(self.len, self.count, |plane| {
            let mut out = vec![0; self.len * new_words];
            for (new_word, vectors) in plane.chunks(64 * words.max(1)).enumerate() {
                for word in 0..words {
                    let mut square = std::array::from_fn(|at| *vectors.get(at * words + word).unwrap_or(&0));
                    transpose_square(&mut square);
                    for (cell, bits) in (word * 64..self.len).zip(square) {
                        out[cell * new_words + new_word] = bits;
                    }
                }
            }
            out
        })
    }
}

/// Swaps ever smaller off-diagonal blocks of a 64 × 64 bit matrix.
fn transpose_square(square: &mut [u64; 64]) {
    let mut low_halves = u64::from(u32::MAX);
    for half in [32, 16, 8, 4, 2, 1] {
        for pair in square.chunks_exact_mut(2 * half) {
            let (upper, lower) = pair.split_at_mut(half);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let differing = (*upper >> half ^ *lower) & low_halves;
                *upper ^= differing << half;
                *lower ^= differing;
            }
        }
        low_halves ^= low_halves << (half / 2);
    }
}
