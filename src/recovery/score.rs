//! The metrics of predictions for blocks of a table.

use super::arrange::{Arrangement, Prediction, Side};
use super::calibrate::{Calibration, calibrate};
use super::dependence::{self, Dependence};
use super::fitted::Fitted;
use crate::runtime::Work;
use crate::table::{Axis, Table, Totals, Vectors};

#[derive(Clone, Copy)]
pub struct Scoring {
    /// Whether to compute the two distance metrics, which take most of the time.
    pub distances: bool,
    pub exact: bool,
    pub seed: u64,
}

/// A block, by its rising row and column positions, and the predictions to score on it.
pub struct Target<'a> {
    pub members: [&'a [u32]; 2],
    pub predictions: Vec<Prediction<'a>>,
}

pub struct Scores {
    /// In the order of [`Scores::NAMES`]; NaN where undefined.
    pub values: [f64; 7],
    /// The standard error of the distance metrics, if pairs were sampled.
    pub sampling_error: Option<f64>,
    /// The steps of X*: (lowest score, fit, cells).
    pub curve: Vec<[f64; 3]>,
}

impl Scores {
    pub const NAMES: [&str; 7] = ["isotonic_r2", "auc", "kendall_tau", "cosine", "likelihood", "dcor", "partial_dcor"];
}

pub fn score(table: &Table, targets: &[Target], scoring: Scoring, work: &Work) -> Vec<Vec<Scores>> {
    let cells = |target: &Target| target.members[0].len() * target.members[1].len();
    work.expect(targets.iter().map(|target| cells(target) * target.predictions.len()).sum());
    let (rows, columns) = table.shape();
    work.map_if(rows * columns < 1_000_000, targets, |target| {
        let block = Block::new(table, target.members, scoring, work);
        work.map(&target.predictions, |prediction| {
            let undefined = || Scores { values: [f64::NAN; 7], sampling_error: None, curve: Vec::new() };
            let scores = block.as_ref().map_or_else(undefined, |block| block.score(prediction, scoring, work));
            work.advance(cells(target));
            scores
        })
    })
}

/// A block without its empty rows and columns. Every metric treats the two axes alike.
struct Block {
    /// The longer side first.
    sides: [Side; 2],
    totals: Totals,
    /// Whether all of a side's means are 0, which makes E zero.
    zero_means: [bool; 2],
    unshared: [f64; 2],
}

impl Block {
    fn new(table: &Table, members: [&[u32]; 2], scoring: Scoring, work: &Work) -> Option<Self> {
        let axes = if members[0].len() >= members[1].len() { [0, 1] } else { [1, 0] };
        let select = |axis: usize, members: [&[u32]; 2]| {
            table.along([Axis::Rows, Axis::Columns][axis]).select(members[axis], members[1 - axis])
        };
        let mut vectors = [0, 1].map(|axis| select(axis, members));
        let totals = vectors.each_ref().map(Vectors::all_totals);
        let observed =
            |own: &Vec<Totals>| (0..).zip(own).filter(|(_, own)| own.cells > 0.0).map(|(at, _)| at).collect();
        let places: [Vec<u32>; 2] = totals.each_ref().map(observed);
        if places[0].is_empty() {
            return None;
        }
        if (0..2).any(|axis| places[axis].len() < members[axis].len()) {
            vectors = [0, 1].map(|axis| vectors[axis].select(&places[axis], &places[1 - axis]));
        }
        let sides = axes.map(|axis| Side::new(axis, &vectors[axis], places[axis].clone()));
        drop(vectors);
        let unshared = |side: &Side| {
            if scoring.distances { dependence::unshared_distance(&side.patterns, scoring, work) } else { 0.0 }
        };
        Some(Self {
            unshared: sides.each_ref().map(unshared),
            zero_means: axes.map(|axis| totals[axis].iter().all(|own| own.mean.powi(2) <= 1e-26 * own.squares)),
            totals: Totals::pooled(&totals[0]),
            sides,
        })
    }

    fn score(&self, prediction: &Prediction, scoring: Scoring, work: &Work) -> Scores {
        let arranged = self.sides.each_ref().map(|side| side.arrange(prediction, work));
        let factor = |&place: &u32| arranged[1].factor(arranged[1].class_at[place as usize] as usize);
        let columns: Vec<&[f64]> = self.sides[1].places.iter().map(factor).collect();
        let calibration = calibrate(prediction, &arranged[0], &columns, work);
        let [r2, auc, tau, cosine, likelihood] = self.cell_metrics(&calibration, &arranged[0].vectors);
        let Dependence { values: [dcor, partial], error } = match scoring.distances {
            true => self.dependence(prediction, &arranged, &calibration, scoring, work),
            false => Dependence { values: [f64::NAN; 2], error: None },
        };
        let curve =
            calibration.pools.iter().map(|pool| [pool.first, pool.mean() + calibration.origin, pool.weight]).collect();
        Scores { values: [r2, auc, tau, cosine, likelihood, dcor, partial], sampling_error: error, curve }
    }

    fn cell_metrics(&self, Calibration { pools, origin, concordance }: &Calibration, vectors: &Vectors) -> [f64; 5] {
        let Totals { cells, mean, squares } = self.totals;
        let over_cells =
            |term: &dyn Fn(f64) -> f64| pools.iter().map(|pool| pool.weight * term(pool.mean())).sum::<f64>();
        let centre = pools.iter().map(|pool| pool.sum).sum::<f64>() / cells;
        let explained = over_cells(&|fit| (fit - centre).powi(2));
        // X* is a projection of X, so their dot product is |X*|².
        let cosine = ((explained + cells * mean * mean) / (squares + cells * mean * mean)).sqrt().min(1.0);
        let entropy = |p: f64| if p > 0.0 { p * p.ln() } else { 0.0 };
        let likelihood = match vectors {
            Vectors::Binary(_) => {
                (over_cells(&|fit| entropy(fit + origin) + entropy(1.0 - fit - origin)) / cells).exp()
            }
            Vectors::Graded(_) => f64::NAN,
        };
        if squares == 0.0 {
            return [f64::NAN, f64::NAN, f64::NAN, if mean == 0.0 { f64::NAN } else { 1.0 }, likelihood];
        }
        // A constant prediction has no τ, and scores as chance.
        let tau = Some(concordance.tau_b()).filter(|tau| !tau.is_nan()).unwrap_or(0.0);
        [(explained / squares).min(1.0), concordance.index(), tau, cosine, likelihood]
    }

    fn dependence(
        &self,
        prediction: &Prediction,
        arranged: &[Arrangement; 2],
        calibration: &Calibration,
        scoring: Scoring,
        work: &Work,
    ) -> Dependence {
        let fitted = Fitted::new(prediction, arranged, &calibration.pools, work);
        let along = |side: usize| {
            let mean = |own: Totals| if self.zero_means[1 - side] || self.zero_means[side] { 0.0 } else { own.mean };
            let margins: Vec<f64> = arranged[side].vectors.all_totals().into_iter().map(mean).collect();
            dependence::along((side, &arranged[side]), &fitted, (&margins, self.unshared[side]), scoring, work)
        };
        let defined: Vec<_> = (0..2).filter(|&side| self.sides[side].places.len() >= 4).map(along).collect();
        let count = defined.len() as f64;
        Dependence {
            values: [0, 1].map(|at| defined.iter().map(|side| side.values[at]).sum::<f64>() / count),
            error: defined.iter().filter_map(|side| side.error).reduce(f64::hypot).map(|error| error / count),
        }
    }
}
