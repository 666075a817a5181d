//! 0/1 vectors packed 64 cells to a word.

pub mod counts;
mod products;
mod reshape;

/// Vectors of one length. Missing cells and the padding of the last word hold 0.
#[derive(Clone, Debug)]
pub struct Bits {
    count: usize,
    len: usize,
    ones: Vec<u64>,
    /// Set where a cell is observed; `None` when all are.
    seen: Option<Vec<u64>>,
}

pub fn popcount(words: &[u64]) -> u32 {
    words.iter().map(|word| word.count_ones()).sum()
}

impl Bits {
    /// `ones` and `seen` hold `len.div_ceil(64)` words for each vector.
    pub fn new(count: usize, len: usize, ones: Vec<u64>, seen: Option<Vec<u64>>) -> Self {
        assert_eq!(ones.len(), count * len.div_ceil(64));
        let words = len.div_ceil(64).max(1);
        let seen = seen.filter(|seen| seen.chunks(words).any(|vector| popcount(vector) as usize != len));
        Self { count, len, ones, seen }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn length(&self) -> usize {
        self.len
    }

    pub fn is_complete(&self) -> bool {
        self.seen.is_none()
    }

    #[inline]
    fn words(&self) -> usize {
        self.len.div_ceil(64)
    }

    #[inline]
    pub fn ones(&self, vector: usize) -> &[u64] {
        &self.ones[vector * self.words()..][..self.words()]
    }

    #[inline]
    pub fn seen(&self, vector: usize) -> Option<&[u64]> {
        self.seen.as_ref().map(|seen| &seen[vector * self.words()..][..self.words()])
    }

    pub fn sum(&self, vector: usize) -> u32 {
        popcount(self.ones(vector))
    }

    pub fn observed(&self, vector: usize) -> u32 {
        self.seen(vector).map_or(self.len as u32, popcount)
    }

    /// The cell's value, or `None` if it is missing.
    #[inline]
    pub fn get(&self, vector: usize, cell: usize) -> Option<u32> {
        let bit = |words: &[u64]| (words[vector * self.words() + cell / 64] >> (cell % 64)) as u32 & 1;
        self.seen.as_ref().is_none_or(|seen| bit(seen) == 1).then(|| bit(&self.ones))
    }
}

/// The words with a bit set at each of `positions`.
pub fn mask(len: usize, positions: impl IntoIterator<Item = usize>) -> Vec<u64> {
    let mut words = vec![0; len.div_ceil(64)];
    positions.into_iter().for_each(|at| words[at / 64] |= 1 << (at % 64));
    words
}
