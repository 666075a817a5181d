//! Eigenvalues of the item image when each item's responses are shuffled: parallel analysis (Horn, 1965).

use crate::association::{Measure, replace_undefined};
use crate::extract::{self, Estimator, Problem};
use crate::image::{Dense, Image, LookupCache};
use crate::random::{Random, hash};
use crate::runtime::Work;
use crate::table::{Codes, MISSING, Vectors};
use faer::{MatRef, Side};

/// Falling eigenvalues of a correlation matrix, then those with one factor's communalities on its diagonal.
pub fn spectra(mut matrix: Vec<f64>, size: usize, work: &Work) -> [Vec<f64>; 2] {
    let falling = |matrix: &[f64]| {
        let values = MatRef::from_column_major_slice(matrix, size, size).self_adjoint_eigenvalues(Side::Lower);
        values.expect("a finite symmetric matrix decomposes").into_iter().rev().collect()
    };
    let ones = &vec![1.0; size];
    let problem = Problem {
        operator: &Dense(&matrix),
        weights: ones,
        copies: ones,
        diagonal: ones,
        start: ones,
        tolerance: 1e-6,
    };
    let (components, factor) = (falling(&matrix), extract::loadings(&problem, Estimator::Minres, 1, work).columns);
    matrix.iter_mut().step_by(size + 1).zip(&factor[0]).for_each(|(own, loading)| *own = (loading * loading).min(1.0));
    [components, falling(&matrix)]
}

/// The [`spectra`] of `draws` shuffles. Gaps stay where they are, so every pair keeps its count.
pub fn shuffled_spectra(
    items: &Vectors,
    measure: &Measure,
    draws: usize,
    seed: u64,
    work: &Work,
) -> Vec<[Vec<f64>; 2]> {
    let (codes, size, cache) = (items.as_codes(), items.count(), LookupCache::default());
    let levels: std::sync::Arc<[f64]> = codes.levels().into();
    work.expect(draws);
    work.map(0..draws as u64, |draw| {
        let (mut random, mut cells, mut answers) = (Random::new(hash([seed, draw])), Vec::new(), Vec::new());
        for item in (0..size).map(|at| codes.vector(at)) {
            answers.clear();
            answers.extend(item.iter().filter(|&&code| code != MISSING));
            random.shuffle(&mut answers);
            let mut next = answers.iter().copied();
            cells.extend(item.iter().map(|&code| if code == MISSING { code } else { next.next().unwrap_or(code) }));
        }
        let shuffled = Codes::new(size, codes.length(), cells, levels.clone());
        let shuffled = if matches!(items, Vectors::Binary(_)) {
            Vectors::Binary(shuffled.above(0))
        } else {
            Vectors::Graded(shuffled)
        };
        let mut matrix = vec![0.0; size * size];
        Image::square(&shuffled, measure, &cache).write_marginal(&mut matrix, work);
        replace_undefined(&mut matrix, 0.0);
        matrix.iter_mut().step_by(size + 1).for_each(|own| *own = 1.0);
        work.advance(1);
        spectra(matrix, size, work)
    })
}
