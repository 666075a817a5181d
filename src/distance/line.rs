//! The sums for one-dimensional samples in O(n log n), after Chaudhuri and Hu (2019).

use super::sums::Sums;
use crate::linalg::dot;
use crate::runtime::Work;
use crate::sort::ranked;

const RUN: usize = 8;
const PER_TASK: usize = 1 << 14;

struct Sample {
    /// Values about their median, so that a large offset cannot cancel.
    values: Vec<f64>,
    order: Vec<u32>,
    row_sums: Vec<f64>,
    mean: f64,
}

impl Sample {
    fn new(mut values: Vec<f64>, work: &Work) -> Self {
        let sorted = ranked(&values, work);
        let (count, median) = (values.len() as f64, sorted[values.len() / 2].0);
        values.iter_mut().for_each(|value| *value -= median);
        let total: f64 = values.iter().sum();
        let (mut row_sums, mut below) = (vec![0.0; values.len()], 0.0);
        for (rank, &(value, at)) in sorted.iter().enumerate() {
            work.checkpoint();
            row_sums[at as usize] = (2.0 * rank as f64 - count) * (value - median) + total - 2.0 * below;
            below += value - median;
        }
        Self { values, order: sorted.into_iter().map(|(_, at)| at).collect(), row_sums, mean: total / count }
    }

    /// Σ Δx·Δy over ordered pairs.
    fn signed_products(&self, other: &Self) -> f64 {
        let count = self.values.len() as f64;
        2.0 * count * (dot(&self.values, &other.values) - count * self.mean * other.mean)
    }
}

pub fn sums<const N: usize>(samples: [Vec<f64>; N], work: &Work) -> Sums<N> {
    let samples = work.map(samples, |values| Sample::new(values, work));
    let mut products = [[0.0; N]; N];
    for (s, first) in samples.iter().enumerate() {
        products[s][s] = first.signed_products(first);
        for (t, second) in samples[..s].iter().enumerate() {
            let mut points: Vec<_> =
                first.order.iter().map(|&at| [first.values[at as usize], second.values[at as usize]]).collect();
            // |Δx||Δy| is Δx·Δy but for the discordant pairs, where it is the negative.
            products[s][t] = first.signed_products(second) - 4.0 * discordant(&mut points, work);
            products[t][s] = products[s][t];
        }
    }
    Sums::new(products, std::array::from_fn(|s| &*samples[s].row_sums), &vec![1.0; samples[0].values.len()])
}

type Point = [f64; 2];

/// Σ Δx·Δy over the pairs that a merge sort by y must swap; `points` come in order of x.
fn discordant(points: &mut [Point], work: &Work) -> f64 {
    let mut spare = points.to_vec();
    sort_into(points, &mut spare, work)
}

/// Leaves the sorted points in `target`. Both slices start with the same contents.
fn sort_into(source: &mut [Point], target: &mut [Point], work: &Work) -> f64 {
    if target.len() <= RUN {
        return sort_run(source, target);
    }
    let half = target.len() / 2;
    let ((source_left, source_right), (target_left, target_right)) =
        (source.split_at_mut(half), target.split_at_mut(half));
    let within = if half >= PER_TASK {
        let halves = [(target_left, source_left), (target_right, source_right)];
        work.map(halves, |(from, to)| sort_into(from, to, work)).into_iter().sum()
    } else {
        sort_into(target_left, source_left, work) + sort_into(target_right, source_right, work)
    };
    work.checkpoint();
    within + merge(source, half, target)
}

/// Visits all pairs of a short run, and places each point by its rank.
fn sort_run(source: &[Point], target: &mut [Point]) -> f64 {
    let (mut ranks, mut sum) = ([0; RUN], 0.0);
    for (later, [x, y]) in source.iter().enumerate() {
        for (earlier, [other_x, other_y]) in source[..later].iter().enumerate() {
            sum += (x - other_x) * (y - other_y).min(0.0);
            ranks[earlier] += usize::from(y < other_y);
            ranks[later] += usize::from(y >= other_y);
        }
    }
    source.iter().zip(ranks).for_each(|(&point, rank)| target[rank] = point);
    sum
}

/// Merges from the top down, so the left points already placed are those above a right one.
fn merge(source: &[Point], half: usize, target: &mut [Point]) -> f64 {
    let (mut left, mut right) = (half, source.len());
    let ([mut count, mut sum_x, mut sum_y, mut sum_xy], mut total) = ([0.0; 4], 0.0);
    for slot in target.iter_mut().rev() {
        let from_left = right == half || (left > 0 && source[left - 1][1] > source[right - 1][1]);
        *slot = source[std::hint::select_unpredictable(from_left, left, right) - 1];
        left -= usize::from(from_left);
        right -= usize::from(!from_left);
        let ([x, y], above) = (*slot, f64::from(from_left));
        total += (1.0 - above) * (x * (y * count - sum_y) - (y * sum_x - sum_xy));
        count += above;
        sum_x += above * x;
        sum_y += above * y;
        sum_xy += above * x * y;
    }
    total
}
