//! Scores for every row from the held-in columns, by probabilistic PCA (Tipping and Bishop, 1999).

use super::small::{Cholesky, Square, lower};
use super::{Fold, MOST_COMPONENTS};
use crate::linalg::{Columns, dot, orthonormalize, product, symmetric_eigen};
use crate::random::Random;
use crate::runtime::Work;
use faer::{Mat, MatRef};

/// Components that stand clear of the noise have converged by then, and the others predict nothing.
const POWER_STEPS: usize = 10;
/// EM steps for one component and for several. An unsettled single score would look like a second dimension.
const EM_STEPS: [usize; 2] = [200, 12];

/// Calls `visit` with each fold's held-out items and its scores: the one-component score, then
/// components 2 to `count`.
pub(super) fn for_each_column_fold(
    fold: &Fold,
    labels: &[u32],
    count: usize,
    work: &Work,
    mut visit: impl FnMut(&[usize], Mat<f64>),
) {
    let folds = labels.iter().max().map_or(0, |&last| last as usize + 1);
    let (axes, variances) = principal_axes(fold, labels, folds, count, work);
    let complete = fold.gaps.seen.nrows() == 1;
    for number in 0..folds {
        let (targets, sources): (Vec<_>, Vec<_>) = (0..labels.len()).partition(|&item| labels[item] as usize == number);
        let axes = axes.subcols(number * count, count);
        let scores = if complete {
            product(fold.centred.as_ref(), axes)
        } else {
            let start = Start { fold, sources: &sources, axes, variances: &variances[number * count..][..count] };
            let single = start.fit::<1>(EM_STEPS[0], work);
            let several = if count > 1 { start.fit::<MOST_COMPONENTS>(EM_STEPS[1], work) } else { Vec::new() };
            Mat::from_fn(single.len(), count, |row, at| if at == 0 { single[row][0] } else { several[row][at] })
        };
        visit(&targets, scores);
    }
}

fn held_in_only(fold: &Fold, mut matrix: Mat<f64>) -> Mat<f64> {
    for column in 0..matrix.ncols() {
        matrix.col_as_slice_mut(column).iter_mut().zip(&fold.held_in).for_each(|(x, inside)| *x *= inside);
    }
    matrix
}

/// The leading axes of each column fold's D with gaps as 0, side by side, and their sums of squares.
fn principal_axes(fold: &Fold, labels: &[u32], folds: usize, count: usize, work: &Work) -> (Mat<f64>, Vec<f64>) {
    let (x, items) = (fold.centred.as_ref(), labels.len());
    let gram = (items < POWER_STEPS * folds * count && items < 2 * x.nrows())
        .then(|| product(x.transpose(), held_in_only(fold, x.to_owned()).as_ref()));
    let apply = |axes: &Mat<f64>| match &gram {
        Some(gram) => product(gram.as_ref(), axes.as_ref()),
        None => product(x.transpose(), held_in_only(fold, product(x, axes.as_ref())).as_ref()),
    };
    let mut random = Random::new(0);
    let mut pushed = Mat::from_fn(items, folds * count, |_, _| random.uniform() - 0.5);
    let mut axes = pushed.clone();
    for _ in 0..if gram.is_some() { POWER_STEPS + 5 } else { POWER_STEPS } {
        work.checkpoint();
        for number in 0..folds {
            let mut basis: Columns = Vec::new();
            for column in number * count..(number + 1) * count {
                let held_in = |(x, &label): (&f64, &u32)| if label as usize == number { 0.0 } else { *x };
                let unit =
                    orthonormalize(pushed.col_as_slice(column).iter().zip(labels).map(held_in).collect(), &basis);
                basis.push(unit.unwrap_or_else(|| vec![0.0; items]));
                axes.col_as_slice_mut(column).copy_from_slice(&basis[basis.len() - 1]);
            }
        }
        pushed = apply(&axes);
    }
    let mut variances = Vec::new();
    for first in (0..folds).map(|number| number * count) {
        let ritz = symmetric_eigen(count, |a, b| dot(axes.col_as_slice(first + a), pushed.col_as_slice(first + b)));
        let turned =
            product(axes.subcols(first, count), Mat::from_fn(count, count, |a, b| ritz.vectors[b][a]).as_ref());
        axes.subcols_mut(first, count).copy_from(turned);
        variances.extend(ritz.values);
    }
    (axes, variances)
}

/// One block's solution with gaps as 0, from which EM over the observed cells starts.
struct Start<'a> {
    fold: &'a Fold<'a>,
    sources: &'a [usize],
    axes: MatRef<'a, f64>,
    variances: &'a [f64],
}

impl Start<'_> {
    /// Every row's posterior mean on principal axes. Components past those of the start stay 0.
    fn fit<const K: usize>(&self, most_steps: usize, work: &Work) -> Vec<[f64; K]> {
        let fold = self.fold;
        let [cells, squares] = [0, 1].map(|at| self.sources.iter().map(|&item| fold.items[item][at]).sum::<f64>());
        let (rows, count) = (fold.held_in.iter().sum::<f64>(), K.min(self.variances.len()));
        if squares == 0.0 {
            return vec![[0.0; K]; fold.held_in.len()];
        }
        // Filling gaps with 0 scales covariances by the observed share squared, and variances by that share.
        let (share, floor) = (cells / (rows * self.sources.len() as f64), 1e-6 * squares / cells);
        let unexplained = squares - self.variances[..count].iter().sum::<f64>();
        let mut noise = (unexplained / (cells - count as f64 * rows * share)).max(floor);
        let size = |at: usize| (self.variances[at] / rows - share * noise).max(floor).sqrt() / share;
        let mut loadings =
            Mat::from_fn(
                self.axes.nrows(),
                K,
                |item, at| if at < count { self.axes[(item, at)] * size(at) } else { 0.0 },
            );
        // Where who answers an item depends on ability, its observed mean is off by an offset.
        let mut offsets = vec![0.0; loadings.nrows()];
        let mut previous: Vec<[f64; K]> = Vec::new();
        for steps_left in (0..most_steps).rev() {
            work.checkpoint();
            let (scores, moments) = self.posterior::<K>(&loadings, &offsets, noise);
            let gap = |(new, old): (&[f64; K], &[f64; K])| (0..K).map(|at| (new[at] - old[at]).powi(2)).sum::<f64>();
            let change = scores.iter().zip(&previous).map(gap).sum::<f64>() / scores.len() as f64;
            if steps_left == 0 || (!previous.is_empty() && change < if K == 1 { 2e-5 } else { 2e-3 }) {
                let gram = product(loadings.transpose(), loadings.as_ref());
                let axes = symmetric_eigen(K, |a, b| gram[(a, b)]).vectors;
                let along = |z: &[f64; K], axis: &[f64]| z.iter().zip(axis).map(|(z, weight)| z * weight).sum();
                return scores.iter().map(|z| std::array::from_fn(|at| along(z, &axes[at]))).collect();
            }
            noise = ((squares - self.improve(&scores, &moments, &mut loadings, &mut offsets)) / cells).max(floor);
            previous = scores;
        }
        unreachable!("the last step returns")
    }

    /// Each row's expected scores, and each group's sum of E[zzᵀ] over its held-in rows.
    fn posterior<const K: usize>(
        &self,
        loadings: &Mat<f64>,
        offsets: &[f64],
        noise: f64,
    ) -> (Vec<[f64; K]>, Vec<Square<K>>) {
        let (fold, places) = (self.fold, lower(K).collect::<Vec<_>>());
        let pairs = Mat::from_fn(loadings.nrows(), places.len(), |item, at| {
            loadings[(item, places[at].0)] * loadings[(item, places[at].1)]
        });
        let precisions = product(pairs.transpose(), fold.gaps.seen.transpose());
        let inverse = |group: usize| {
            let packed = precisions.col_as_slice(group);
            Cholesky::<K>::of(|a, b| packed[a * (a + 1) / 2 + b] + if a == b { noise } else { 0.0 }).inverse()
        };
        let inverses: Vec<_> = (0..precisions.ncols()).map(inverse).collect();
        let pulls = product(fold.centred.as_ref(), loadings.as_ref());
        let pulls: [&[f64]; K] = std::array::from_fn(|at| pulls.col_as_slice(at));
        let shifted = Mat::from_fn(loadings.nrows(), K, |item, at| loadings[(item, at)] * offsets[item]);
        let shifts = product(shifted.transpose(), fold.gaps.seen.transpose());
        let mut moments = vec![[[0.0; K]; K]; inverses.len()];
        let score = |(row, (&group, &inside)): (usize, (&u32, &f64))| {
            let (inverse, moment) = (&inverses[group as usize], &mut moments[group as usize]);
            let pull: [f64; K] = std::array::from_fn(|at| pulls[at][row] - shifts[(at, group as usize)]);
            let z: [f64; K] = std::array::from_fn(|a| (0..K).map(|b| inverse[a][b] * pull[b]).sum());
            for a in 0..K {
                (0..a + 1).for_each(|b| moment[a][b] += inside * (z[a] * z[b] + noise * inverse[a][b]));
            }
            z
        };
        (fold.gaps.group.iter().zip(&fold.held_in).enumerate().map(score).collect(), moments)
    }

    /// Refits each item's loadings and offset, and gives the sum of squares that they explain.
    fn improve<const K: usize>(
        &self,
        scores: &[[f64; K]],
        moments: &[Square<K>],
        loadings: &mut Mat<f64>,
        offsets: &mut [f64],
    ) -> f64 {
        let (fold, places) = (self.fold, lower(K).collect::<Vec<_>>());
        // For each group: the packed second moments, then the sums of the scores.
        let mut packed = Mat::zeros(places.len() + K, moments.len());
        for (group, moment) in moments.iter().enumerate() {
            places.iter().enumerate().for_each(|(at, &(a, b))| packed[(at, group)] = moment[a][b]);
        }
        let (mut weighted, mut mean) = (Mat::zeros(scores.len(), K), [0.0; K]);
        let rows: f64 = fold.held_in.iter().sum();
        for (row, z) in scores.iter().enumerate().filter(|&(row, _)| fold.held_in[row] > 0.0) {
            for at in 0..K {
                weighted[(row, at)] = z[at];
                packed[(places.len() + at, fold.gaps.group[row] as usize)] += z[at];
                mean[at] += z[at] / rows;
            }
        }
        let by_item = product(packed.as_ref(), fold.gaps.seen.as_ref());
        let crosses = product(fold.centred.transpose(), weighted.as_ref());
        // Standardising the scores anew (Liu, Rubin and Wu, 1998) saves most of EM's steps.
        let covariance =
            |a: usize, b: usize| moments.iter().map(|moment| moment[a][b]).sum::<f64>() / rows - mean[a] * mean[b];
        let (spread, mut explained) = (Cholesky::<K>::of(covariance).0, 0.0);
        for &item in self.sources {
            let ((packed, sums), count) =
                (by_item.col_as_slice(item).split_at(places.len()), fold.items[item][0].max(1.0));
            let cross = std::array::from_fn(|at| crosses[(item, at)]);
            let solved = Cholesky::<K>::of(|a, b| packed[a * (a + 1) / 2 + b] - sums[a] * sums[b] / count).solve(cross);
            explained += (0..K).map(|at| solved[at] * cross[at]).sum::<f64>();
            offsets[item] = (0..K).map(|at| solved[at] * (mean[at] - sums[at] / count)).sum();
            for b in 0..K {
                let own = if spread[b][b] > 0.0 { solved[b] / spread[b][b] } else { 0.0 };
                loadings[(item, b)] = own + (b + 1..K).map(|a| solved[a] * spread[a][b]).sum::<f64>();
            }
        }
        explained
    }
}
