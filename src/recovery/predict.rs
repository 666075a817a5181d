//! Verifactor's predictions. A block A is held out; B shares its rows, C its columns, D neither.

use super::fit::{Association, Factors, Fit, Settings, alignment, even_cut, first_alike, level_counts};
use crate::image::LookupCache;
use crate::runtime::Work;
use crate::table::{Axis, Patterns, Table, Totals, Vectors};
use std::collections::HashMap;
use std::hash::Hash;

/// The fold of each row and of each column, numbered from 0 without gaps.
pub struct Partition(pub [Vec<u32>; 2]);

pub struct HeldOut {
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    /// The row means of B and the column means of C; an empty one takes its block's mean.
    pub row_means: Vec<f64>,
    pub column_means: Vec<f64>,
    /// One for each association.
    pub factors: Vec<Factors>,
}

/// A fold, or all the others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Part {
    fold: u32,
    inside: bool,
}

const AXES: [Axis; 2] = [Axis::Rows, Axis::Columns];

impl Partition {
    pub fn folds(&self, axis: usize) -> u32 {
        self.0[axis].iter().max().map_or(0, |last| last + 1)
    }

    fn members(&self, axis: usize, part: Part) -> Vec<u32> {
        (0..).zip(&self.0[axis]).filter(|&(_, &fold)| (fold == part.fold) == part.inside).map(|(at, _)| at).collect()
    }

    /// The vectors along `axis` of the block with the given row part and column part.
    fn vectors(&self, table: &Table, axis: usize, parts: [Part; 2]) -> Vectors {
        table.along(AXES[axis]).select(&self.members(axis, parts[axis]), &self.members(1 - axis, parts[1 - axis]))
    }
}

/// The row and column parts of the four blocks around one held-out cell of the partition.
struct Blocks {
    a: [Part; 2],
    /// B and C: the blocks that give the row loadings and the column loadings.
    beside: [[Part; 2]; 2],
    d: [Part; 2],
}

impl Blocks {
    fn around(folds: [u32; 2], counts: [u32; 2]) -> Self {
        let a = folds.map(|fold| Part { fold, inside: true });
        // With two folds, "all the others" is the other one, so each fit serves two blocks.
        let d = [0, 1].map(|axis| match counts[axis] {
            2 => Part { fold: 1 - folds[axis], inside: true },
            _ => Part { fold: folds[axis], inside: false },
        });
        Self { a, beside: [[a[0], d[1]], [d[0], a[1]]], d }
    }
}

/// Numbers distinct keys in order of first sight.
struct Distinct<K> {
    keys: Vec<K>,
    numbers: HashMap<K, usize>,
}

impl<K> Default for Distinct<K> {
    fn default() -> Self {
        Self { keys: Vec::new(), numbers: HashMap::new() }
    }
}

impl<K: Copy + Eq + Hash> Distinct<K> {
    fn number(&mut self, key: K) -> usize {
        *self.numbers.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.keys.len() - 1
        })
    }
}

/// The distinct pieces of work behind all blocks and associations.
#[derive(Default)]
struct Plan {
    /// Levels at which graded responses are split.
    cuts: Distinct<u32>,
    /// (cut, axis, block)
    sets: Distinct<(Option<usize>, usize, [Part; 2])>,
    /// (set, association)
    fits: Distinct<(usize, usize)>,
    /// Two fits whose signs must agree.
    links: Distinct<[usize; 2]>,
}

/// The fits of u_B, v_C, u_D and v_D, and the links of B and C to D.
struct Recipe {
    fits: [usize; 4],
    links: [usize; 2],
}

impl Plan {
    fn add(&mut self, blocks: &Blocks, cut: Option<u32>, number: usize, associations: &[Association]) -> Recipe {
        let fits = [(0, blocks.beside[0]), (1, blocks.beside[1]), (0, blocks.d), (1, blocks.d)].map(|(axis, block)| {
            let cut = cut.filter(|_| associations[number].0[axis].splits()).map(|cut| self.cuts.number(cut));
            let set = self.sets.number((cut, axis, block));
            self.fits.number((set, first_alike(associations, number, axis)))
        });
        let links =
            [0, 1].map(|axis| self.links.number([fits[axis].min(fits[axis + 2]), fits[axis].max(fits[axis + 2])]));
        Recipe { fits, links }
    }
}

/// Predicts every block of every partition, in row-major order of folds.
pub fn held_out(
    table: &Table,
    partitions: &[Partition],
    associations: &[Association],
    settings: Settings,
    work: &Work,
) -> Vec<HeldOut> {
    let cache = LookupCache::default();
    let (rows, columns) = table.shape();
    // Progress counts loadings found; each partition advances by the same amount in the end.
    let steps = |partition: &Partition| {
        let [down, across] = [0, 1].map(|axis| partition.folds(axis) as usize);
        let per_axis = |count: usize, own: usize, other: usize| count * other * if own == 2 { 1 } else { own };
        associations.len() * (per_axis(rows, down, across) + per_axis(columns, across, down))
    };
    work.expect(partitions.iter().map(steps).sum());
    let predict = |partition| predict(table, partition, associations, settings, &cache, work);
    work.map_if(rows * columns < 1_000_000, partitions, predict).into_iter().flatten().collect()
}

fn predict(
    table: &Table,
    partition: &Partition,
    associations: &[Association],
    settings: Settings,
    cache: &LookupCache,
    work: &Work,
) -> Vec<HeldOut> {
    let counts = [partition.folds(0), partition.folds(1)];
    let blocks: Vec<_> =
        (0..counts[0] * counts[1]).map(|at| Blocks::around([at / counts[1], at % counts[1]], counts)).collect();
    let splits = associations.iter().flat_map(|association| &association.0).any(|measure| measure.splits());
    let all_levels = match table.along(Axis::Rows) {
        graded @ Vectors::Graded(_) if splits => Some(level_counts(graded)),
        _ => None,
    };
    let mut plan = Plan::default();
    let mut plan_block = |blocks: &Blocks| -> Vec<Recipe> {
        let cut = all_levels.as_ref().map(|all| {
            let held_out = level_counts(&partition.vectors(table, 0, blocks.a));
            even_cut(&all.iter().zip(held_out).map(|(all, out)| all - out).collect::<Vec<_>>())
        });
        (0..associations.len()).map(|number| plan.add(blocks, cut, number, associations)).collect()
    };
    let recipes: Vec<_> = blocks.iter().map(&mut plan_block).collect();

    let split = work.map(&plan.cuts.keys, |&cut| table.above(cut));
    let patterns = work.map(&plan.sets.keys, |&(cut, axis, block)| {
        Patterns::of(&partition.vectors(cut.map_or(table, |cut| &split[cut]), axis, block))
    });
    let fits = work.map(&plan.fits.keys, |&(set, association)| {
        Fit::new(&patterns[set], &associations[association].0[plan.sets.keys[set].1], settings, cache, work)
    });
    let links = work.map(&plan.links.keys, |&[first, second]| fits[first].agreement(&fits[second], cache, work));

    work.map(blocks.iter().zip(&recipes), |(blocks, recipes)| {
        let d = partition.vectors(table, 0, blocks.d);
        let totals = Totals::pooled(&d.all_totals());
        let join = |recipe: &Recipe| {
            let fits = recipe.fits.map(|at| &fits[at]);
            let held_in = alignment(&d, totals, &fits[2].spread()[0], &fits[3].spread()[0]);
            Factors::new(&fits, held_in * links[recipe.links[0]] * links[recipe.links[1]])
        };
        let [row_means, column_means] = [0, 1].map(|axis| means(&partition.vectors(table, axis, blocks.beside[axis])));
        let [rows, columns] = [0, 1].map(|axis| partition.members(axis, blocks.a[axis]));
        HeldOut { rows, columns, row_means, column_means, factors: recipes.iter().map(join).collect() }
    })
}

fn means(vectors: &Vectors) -> Vec<f64> {
    let totals = vectors.all_totals();
    let overall = Totals::pooled(&totals).mean;
    totals.iter().map(|own| if own.cells > 0.0 { own.mean } else { overall }).collect()
}
