//! Weighted pool-adjacent-violators, fed in order and in pieces.

/// Consecutive observations that share one fitted value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pool<T> {
    pub sum: f64,
    pub weight: f64,
    /// Whatever marks the first of them, such as its position or score.
    pub first: T,
}

impl<T> Pool<T> {
    #[inline]
    pub fn mean(&self) -> f64 {
        self.sum / self.weight
    }

    /// Equal neighbours pool too, so the fitted values rise strictly.
    #[inline(always)]
    fn violates(&self, earlier: &Self) -> bool {
        self.sum * earlier.weight <= earlier.sum * self.weight
    }
}

/// The non-decreasing least-squares fit of everything pushed so far.
#[derive(Default)]
pub struct Pava<T> {
    pub pools: Vec<Pool<T>>,
}

impl<T: Copy> Pava<T> {
    #[inline]
    pub fn push(&mut self, mut pool: Pool<T>) {
        while let Some(last) = self.pools.pop_if(|last| pool.violates(last)) {
            pool = Pool { sum: last.sum + pool.sum, weight: last.weight + pool.weight, first: last.first };
        }
        self.pools.push(pool);
    }

    /// Pushes all of `pools`, which it uses as scratch.
    pub fn extend(&mut self, mut pools: &mut [Pool<T>]) {
        // On noisy data `push` mispredicts a branch per value, so thin them out without branches first.
        while pools.len() > 16 {
            let (before, after) = (pools.len(), pool_falling_runs(pools));
            pools = &mut pools[..after];
            if 8 * after > 7 * before {
                break;
            }
        }
        pools.iter().for_each(|&pool| self.push(pool));
    }
}

/// Pools each run of neighbours that never rises; such a run always ends up in one pool.
fn pool_falling_runs<T: Copy>(pools: &mut [Pool<T>]) -> usize {
    let (mut previous, mut run, mut last) = (pools[0], pools[0], 0);
    let keep = |value: f64, mask: u64| f64::from_bits(value.to_bits() & mask);
    for at in 1..pools.len() {
        let next = pools[at];
        let joins = next.violates(&previous);
        let mask = std::hint::select_unpredictable(joins, u64::MAX, 0);
        run = Pool {
            sum: keep(run.sum, mask) + next.sum,
            weight: keep(run.weight, mask) + next.weight,
            first: std::hint::select_unpredictable(joins, run.first, next.first),
        };
        last += usize::from(!joins);
        pools[last] = run;
        previous = next;
    }
    last + 1
}
