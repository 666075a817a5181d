//! Rank-based measures of graded vectors.

use crate::isotonic::concordance::Concordance;
use crate::table::{Codes, MISSING};

/// Recodes each vector's observed cells from where their run of equal values lies among them.
fn recode(codes: &Codes, levels: Vec<f64>, code: impl Fn(usize, usize, usize) -> u32) -> Codes {
    let mut cells = vec![MISSING; codes.count() * codes.length()];
    let mut order = Vec::new();
    for (vector, out) in cells.chunks_mut(codes.length()).enumerate() {
        order.clear();
        order.extend(codes.vector(vector).iter().copied().zip(0u32..).filter(|cell| cell.0 != MISSING));
        order.sort_unstable_by_key(|cell| cell.0);
        let mut below = 0;
        for run in order.chunk_by(|a, b| a.0 == b.0) {
            run.iter().for_each(|&(_, at)| out[at as usize] = code(below, run.len(), order.len()));
            below += run.len();
        }
    }
    Codes::new(codes.count(), codes.length(), cells, levels.into())
}

/// Each vector's midranks. A code is twice the midrank, counted from 0.
pub fn midranks(codes: &Codes) -> Codes {
    let levels = (0..2 * codes.length()).map(|code| code as f64 / 2.0).collect();
    recode(codes, levels, |below, equal, _| (2 * below + equal - 1) as u32)
}

/// The sign of each cell's distance from its vector's median.
pub fn signs(codes: &Codes) -> Codes {
    let side = |below: usize, equal: usize, all: usize| match () {
        () if 2 * (below + equal) <= all => 0,
        () if 2 * below >= all => 2,
        () => 1,
    };
    recode(codes, vec![-1.0, 0.0, 1.0], side)
}

/// Each vector's own distinct values numbered from 0, and the most that any vector has.
pub fn categories(codes: &Codes) -> (Codes, usize) {
    let mut cells = Vec::with_capacity(codes.count() * codes.length());
    let mut most = 1;
    for vector in (0..codes.count()).map(|at| codes.vector(at)) {
        let mut used: Vec<u32> = vector.iter().copied().filter(|&code| code != MISSING).collect();
        used.sort_unstable();
        used.dedup();
        most = most.max(used.len());
        cells.extend(vector.iter().map(|code| used.binary_search(code).map_or(MISSING, |at| at as u32)));
    }
    (Codes::new(codes.count(), codes.length(), cells, (0..most).map(|at| at as f64).collect()), most)
}

fn shared<'a>(x: &'a [u32], y: &'a [u32]) -> impl Iterator<Item = (usize, usize)> + Clone + 'a {
    let both = x.iter().zip(y).filter(|&(&x, &y)| x != MISSING && y != MISSING);
    both.map(|(&x, &y)| (x as usize, y as usize))
}

/// Measures of two vectors whose codes lie below `size`, over their shared cells.
pub struct RankPair {
    size: usize,
    first: Vec<u32>,
    second: Vec<u32>,
    sorted: Vec<u32>,
    concordance: Concordance,
}

impl RankPair {
    pub fn new(size: usize) -> Self {
        let zeros = vec![0; size];
        Self { size, first: zeros.clone(), second: zeros, sorted: Vec::new(), concordance: Concordance::new(size) }
    }

    fn tally(&mut self, x: &[u32], y: &[u32]) -> u32 {
        self.first.fill(0);
        self.second.fill(0);
        let mut cells = 0;
        for (x, y) in shared(x, y) {
            self.first[x] += 1;
            self.second[y] += 1;
            cells += 1;
        }
        cells
    }

    /// Spearman's ρ with ranks taken anew on the shared cells.
    pub fn spearman(&mut self, x: &[u32], y: &[u32]) -> f64 {
        let cells = self.tally(x, y);
        let centre = f64::from(cells);
        let mut spreads = [0.0; 2];
        for (counts, spread) in [&mut self.first, &mut self.second].into_iter().zip(&mut spreads) {
            let mut below = 0;
            for count in counts {
                let equal = std::mem::replace(count, 2 * below + *count);
                *spread += f64::from(equal) * (f64::from(*count) - centre).powi(2);
                below += equal;
            }
        }
        let product =
            |(x, y): (usize, usize)| (f64::from(self.first[x]) - centre) * (f64::from(self.second[y]) - centre);
        shared(x, y).map(product).sum::<f64>() / (spreads[0] * spreads[1]).sqrt()
    }

    /// Kendall's τ-b.
    pub fn kendall(&mut self, x: &[u32], y: &[u32]) -> f64 {
        let cells = self.tally(x, y);
        self.sorted.resize(cells as usize, 0);
        let mut start = 0;
        self.first.iter_mut().for_each(|count| start += std::mem::replace(count, start));
        for (x, y) in shared(x, y) {
            self.sorted[self.first[x] as usize] = y as u32;
            self.first[x] += 1;
        }
        self.concordance.clear();
        let mut start = 0;
        for &end in &self.first[..self.size] {
            self.concordance.push(self.sorted[start..end as usize].iter().map(|&level| (level, 1)));
            start = end as usize;
        }
        self.concordance.tau_b()
    }
}
