//! How a kernel runs: on which threads, with which instructions, and until when.

pub mod look_up;
pub mod pool;
pub mod simd;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The payload with which a cancelled kernel unwinds.
pub struct Cancelled;

/// One call's parallelism, cancellation and progress. The default uses the current rayon pool.
#[derive(Default)]
pub struct Work {
    serial: bool,
    cancelled: AtomicBool,
    done: AtomicU64,
    expected: AtomicU64,
}

impl Work {
    /// Stays on the calling thread and never touches a pool.
    pub fn serial() -> Self {
        Self { serial: true, ..Self::default() }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Unwinds with [`Cancelled`] once the call is cancelled, so kernels need no error path for it.
    #[inline]
    pub fn checkpoint(&self) {
        if self.cancelled.load(Relaxed) {
            std::panic::resume_unwind(Box::new(Cancelled));
        }
    }

    pub fn expect(&self, steps: usize) {
        self.expected.fetch_add(steps as u64, Relaxed);
    }

    pub fn advance(&self, steps: usize) {
        self.done.fetch_add(steps as u64, Relaxed);
    }

    /// Steps done and steps expected.
    pub fn progress(&self) -> (u64, u64) {
        (self.done.load(Relaxed), self.expected.load(Relaxed))
    }

    /// Maps in parallel and keeps the order.
    pub fn map<I, T>(&self, items: I, job: impl Fn(I::Item) -> T + Sync) -> Vec<T>
    where
        I: IntoIterator<IntoIter: Send>,
        T: Send,
    {
        self.map_if(true, items, job)
    }

    /// Like [`Work::map`], but serial unless `worthwhile`.
    ///
    /// Workers pull from one queue, so at most one job per thread holds memory at a time. Plain
    /// work stealing would start new jobs on top of those that wait for nested ones.
    pub fn map_if<I, T>(&self, worthwhile: bool, items: I, job: impl Fn(I::Item) -> T + Sync) -> Vec<T>
    where
        I: IntoIterator<IntoIter: Send>,
        T: Send,
    {
        let items = items.into_iter();
        let checked = |item| {
            self.checkpoint();
            job(item)
        };
        let most = items.size_hint().1.unwrap_or(usize::MAX);
        let workers = if self.serial || !worthwhile { 1 } else { rayon::current_num_threads().min(most) };
        if workers <= 1 {
            return items.map(checked).collect();
        }
        let queue = Mutex::new(items.enumerate());
        let results = Mutex::new(Vec::new());
        let drain = || {
            let next = || queue.lock().expect("no job runs under this lock").next();
            let mine: Vec<_> = std::iter::from_fn(next).map(|(at, item)| (at, checked(item))).collect();
            results.lock().expect("no job runs under this lock").extend(mine);
        };
        rayon::scope(|scope| {
            for _ in 1..workers {
                scope.spawn(|_| drain());
            }
            drain();
        });
        let mut results = results.into_inner().expect("no job runs under this lock");
        results.sort_unstable_by_key(|&(at, _)| at);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Sums what `add` puts into a zeroed vector of `len` for each of `count` tasks.
    ///
    /// Tasks are dealt to stripes whose number depends on the input alone, so the rounding is the
    /// same on any number of threads. `cost` is the rough number of operations in all tasks.
    pub fn accumulate<S>(
        &self,
        (count, cost): (usize, usize),
        len: usize,
        scratch: impl Fn() -> S + Sync,
        add: impl Fn(usize, &mut S, &mut [f64]) + Sync,
    ) -> simd::Lanes {
        let affordable = (cost / (len * 64 + 100_000)).min((1 << 22) / len.max(1) + 4);
        let stripes = affordable.min(count).clamp(1, 64);
        let mut partial = self.map(0..stripes, |stripe| {
            let (mut state, mut total) = (scratch(), simd::Lanes::zeroed(len));
            for task in (stripe..count).step_by(stripes) {
                self.checkpoint();
                add(task, &mut state, &mut total);
            }
            total
        });
        let mut total = partial.pop().expect("there is at least one stripe");
        for part in &partial {
            crate::linalg::add_scaled(&mut total, 1.0, part);
        }
        total
    }
}

/// Consecutive ranges of at most `size` that cover `range`.
pub fn pieces(
    range: std::ops::Range<usize>,
    size: usize,
) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> + Clone {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start + size))
}
