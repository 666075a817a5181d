//! Isotonic regression of one variable, in its own order or in that of a predictor.

use super::pava::{Pava, Pool};
use crate::runtime::{Work, pieces};
use crate::sort::ranked;

const PER_TASK: usize = 1 << 16;
const IN_CACHE: usize = 1024;

/// A stretch of the fit with one value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// The position of its first observation, in sorted order.
    pub start: usize,
    pub value: f64,
    pub weight: f64,
}

/// Fits `count` observations, each given as (weighted value, weight).
fn pool(count: usize, observation: impl Fn(usize) -> (f64, f64) + Sync, work: &Work) -> Vec<Pool<usize>> {
    let parts = work.map(pieces(0..count, PER_TASK), |task| {
        let (mut pava, mut buffer) = (Pava::default(), Vec::new());
        for piece in pieces(task, IN_CACHE) {
            buffer.clear();
            buffer.extend(piece.map(|first| {
                let (sum, weight) = observation(first);
                Pool { sum, weight, first }
            }));
            pava.extend(&mut buffer);
        }
        pava
    });
    let mut parts = parts.into_iter();
    let mut whole = parts.next().unwrap_or_default();
    parts.flat_map(|part| part.pools).for_each(|pool| whole.push(pool));
    whole.pools
}

/// The steps of the monotone fit of `y` in its given order. Weights are positive.
pub fn fit_steps(y: &[f64], weights: Option<&[f64]>, increasing: bool, work: &Work) -> Vec<Step> {
    let sign = if increasing { 1.0 } else { -1.0 };
    let pools = match weights {
        Some(weights) => pool(y.len(), |at| (sign * y[at] * weights[at], weights[at]), work),
        None => pool(y.len(), |at| (sign * y[at], 1.0), work),
    };
    pools.iter().map(|pool| Step { start: pool.first, value: sign * pool.mean() + 0.0, weight: pool.weight }).collect()
}

/// Writes the monotone fit of `y` to `out`, ordered by `x` if given, with equal `x` pooled.
pub fn fit_ordered(
    y: &[f64],
    x: Option<&[f64]>,
    weights: Option<&[f64]>,
    increasing: bool,
    out: &mut [f64],
    work: &Work,
) -> Vec<Step> {
    let Some(x) = x else {
        let steps = fit_steps(y, weights, increasing, work);
        work.map(out.chunks_mut(PER_TASK).enumerate(), |(task, out)| spread(&steps, task * PER_TASK, out));
        return steps;
    };
    let order = ranked(x, work);
    let (mut starts, mut means, mut totals) = (Vec::new(), Vec::new(), Vec::new());
    let mut start = 0;
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        let (sum, weight) = tied.iter().fold((0.0, 0.0), |(sum, total), &(_, at)| {
            let weight = weights.map_or(1.0, |weights| weights[at as usize]);
            (sum + weight * y[at as usize], total + weight)
        });
        starts.push(start as u32);
        means.push(sum / weight);
        totals.push(weight);
        start += tied.len();
    }
    work.checkpoint();
    let mut steps = fit_steps(&means, Some(&totals), increasing, work);
    steps.iter_mut().for_each(|step| step.start = starts[step.start] as usize);
    means.resize(y.len(), 0.0);
    spread(&steps, 0, &mut means);
    order.iter().zip(means).for_each(|(&(_, at), value)| out[at as usize] = value);
    steps
}

/// Writes the fit at the positions from `offset` on.
fn spread(steps: &[Step], offset: usize, out: &mut [f64]) {
    let mut end = out.len();
    for step in steps[..steps.partition_point(|step| step.start < offset + out.len())].iter().rev() {
        let start = step.start.saturating_sub(offset);
        out[start..end].fill(step.value);
        end = start;
        if end == 0 {
            break;
        }
    }
}
