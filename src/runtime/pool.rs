//! Our own thread pools. Rayon's global one hangs after `fork`, so these are keyed by process.

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use std::sync::{Arc, Mutex, PoisonError};

const POOLS_KEPT: usize = 4;

static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());

/// This process's pool of `threads` threads.
pub fn with_threads(threads: usize) -> Result<Arc<ThreadPool>, ThreadPoolBuildError> {
    let process = std::process::id();
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    if pools.first().is_some_and(|(owner, _)| *owner != process) {
        // The parent's threads do not exist here, and dropping their pool would signal them.
        std::mem::forget(std::mem::take(&mut *pools));
    }
    if let Some((_, pool)) = pools.iter().find(|(_, pool)| pool.current_num_threads() == threads) {
        return Ok(pool.clone());
    }
    let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|at| format!("refactor-rs-{at}"));
    let pool = Arc::new(builder.build()?);
    if pools.len() == POOLS_KEPT {
        pools.remove(0);
    }
    pools.push((process, pool.clone()));
    Ok(pool)
}
