//! The few sums over pairs that distance covariance needs, streamed tile by tile.

use super::spaces::{Space, TILE};
use crate::linalg::{dot, times};
use crate::runtime::Work;
use crate::runtime::simd::{LANES, total, vectorized};

/// With dₛ(i, k) the distance in sample s, and rₛ(i) its sum over k:
#[derive(Clone, Copy)]
pub struct Sums<const N: usize> {
    pub points: f64,
    /// Σ dₛ(i, k)·dₜ(i, k) over ordered pairs
    pub products: [[f64; N]; N],
    /// Σ rₛ(i)·rₜ(i)
    pub row_products: [[f64; N]; N],
    /// Σ rₛ(i)
    pub totals: [f64; N],
}

impl<const N: usize> Sums<N> {
    pub fn new(products: [[f64; N]; N], rows: [&[f64]; N], weights: &[f64]) -> Self {
        let weighted = rows.map(|row| times(row, weights));
        Self {
            points: weights.iter().sum(),
            products,
            row_products: std::array::from_fn(|s| rows.map(|row| dot(&weighted[s], row))),
            totals: rows.map(|row| dot(row, weights)),
        }
    }
}

/// Visits every pair of points, each standing for `weights` copies. `report` hears of pairs done.
pub fn over_pairs<const N: usize>(
    spaces: [&dyn Space; N],
    weights: &[f64],
    report: impl Fn(usize) + Sync,
    work: &Work,
) -> Sums<N> {
    let count = weights.len();
    let add = |task: usize, (): &mut (), sums: &mut [f64]| {
        let (products, rows) = sums.split_at_mut(N * N);
        let members = task * TILE..count.min((task + 1) * TILE);
        let mut tiles = spaces.map(|space| space.tile(members.clone(), work));
        let mut state = Tile::<N> {
            distances: [[0.0; TILE]; N],
            weights: [0.0; TILE],
            rows: [[0.0; TILE]; N],
            products: [[[0.0; LANES]; N]; N],
        };
        for point in members.start..count {
            work.checkpoint();
            // Only earlier members pair with this point; the rest of the tile still weighs 0.
            let earlier = (point - members.start).min(TILE);
            for (tile, distances) in tiles.iter_mut().zip(&mut state.distances) {
                tile.distances(point, &mut distances[..earlier.next_multiple_of(super::spaces::PANEL)]);
            }
            for (space, sum) in absorb(&mut state, earlier.div_ceil(LANES), weights[point]).into_iter().enumerate() {
                rows[space * count + point] += sum;
            }
            if members.contains(&point) {
                state.weights[earlier] = weights[point];
                state.rows.iter_mut().for_each(|row| row[earlier] = 0.0);
            }
        }
        for s in 0..N {
            crate::linalg::add_scaled(&mut rows[s * count..][members.clone()], 1.0, &state.rows[s]);
            (0..=s).for_each(|t| products[s * N + t] += total(state.products[s][t]));
        }
        report(members.len() * (count - members.start));
    };
    let cost = count * count / 2 * (1 + spaces.iter().map(|space| space.dimensions()).sum::<usize>() / 200);
    let sums = work.accumulate((count.div_ceil(TILE), cost), N * N + N * count, || (), add);
    let products = std::array::from_fn(|s| std::array::from_fn(|t| 2.0 * sums[s.max(t) * N + s.min(t)]));
    Sums::new(products, std::array::from_fn(|s| &sums[N * N + s * count..][..count]), weights)
}

#[repr(align(64))]
struct Tile<const N: usize> {
    distances: [[f64; TILE]; N],
    weights: [f64; TILE],
    rows: [[f64; TILE]; N],
    products: [[[f64; LANES]; N]; N],
}

vectorized! {
    /// Adds one point's distances to the tile's sums, and gives its own share of its row sums.
    fn absorb[const N: usize](tile: &mut Tile<N>, chunks: usize, weight: f64) -> [f64; N] {
        let (mut rows, mut products) = ([[0.0; LANES]; N], [[[0.0; LANES]; N]; N]);
        for at in (0..chunks.min(TILE / LANES)).map(|chunk| chunk * LANES) {
            for s in 0..N {
                let weighted: [f64; LANES] = std::array::from_fn(|lane| tile.weights[at + lane] * tile.distances[s][at + lane]);
                for lane in 0..LANES {
                    rows[s][lane] += weighted[lane];
                    tile.rows[s][at + lane] += weight * tile.distances[s][at + lane];
                }
                for t in 0..s + 1 {
                    for lane in 0..LANES {
                        products[s][t][lane] += weighted[lane] * tile.distances[t][at + lane];
                    }
                }
            }
        }
        for s in 0..N {
            for t in 0..s + 1 {
                for lane in 0..LANES {
                    tile.products[s][t][lane] += weight * products[s][t][lane];
                }
            }
        }
        let mut sums = [0.0; N];
        for s in 0..N {
            sums[s] = total(rows[s]);
        }
        sums
    }
}
