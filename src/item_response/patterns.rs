//! Response patterns against nodes: their log-likelihoods, and the expected count of each category at each node.
//!
//! Neighbouring items form a *bundle* whose few distinct responses share one row of log chances, so a pattern
//! takes one addition for each bundle. Items of a *cluster* share a specific factor, which is integrated out
//! at each general node (Gibbons and Hedeker, 1992). Their rows hold the general nodes once for each specific one.

use crate::linalg::add_scaled;
use crate::runtime::simd::{LANES, Lanes, exp, ln, vectorized};
use crate::runtime::{Work, pieces};
use std::ops::Range;

pub const GAP: u8 = u8::MAX;

struct Bundle {
    cluster: usize,
    items: Vec<usize>,
    /// The distinct responses, end to end.
    responses: Vec<u8>,
    /// Which of them each pattern has.
    chosen: Vec<u8>,
    /// Where its rows start in a table of all bundles.
    start: usize,
}

pub struct Patterns {
    pub weights: Vec<f64>,
    /// General nodes, a multiple of [`LANES`].
    pub nodes: usize,
    /// The log weights of the specific nodes.
    specific: Vec<f64>,
    clusters: usize,
    bundles: Vec<Bundle>,
    size: usize,
    /// Each item's bundle, and its place there.
    homes: Vec<(usize, usize)>,
}

/// A row for each response of each bundle.
pub struct Rows(Lanes);

impl Bundle {
    fn count(&self) -> usize {
        self.responses.len() / self.items.len().max(1)
    }

    /// Adds an item, unless that would give more than `most` responses.
    fn extend(&mut self, item: usize, codes: &[u8], most: usize) -> bool {
        let stride = 1 + codes.iter().map(|code| code.wrapping_add(1)).max().unwrap_or(0) as usize;
        let (mut numbers, mut found) = (vec![usize::MAX; self.count().max(1) * stride], Vec::new());
        let mut chosen = Vec::with_capacity(codes.len());
        for (&before, &code) in self.chosen.iter().zip(codes) {
            let number = &mut numbers[before as usize * stride + code.wrapping_add(1) as usize];
            if *number == usize::MAX {
                if found.len() >= most && !self.items.is_empty() {
                    return false;
                }
                *number = found.len();
                found.push((before as usize, code));
            }
            chosen.push(*number as u8);
        }
        let length = self.items.len();
        let longer =
            |&(before, code): &(usize, u8)| self.responses[before * length..][..length].iter().copied().chain([code]);
        (self.responses, self.chosen) = (found.iter().flat_map(longer).collect(), chosen);
        self.items.push(item);
        true
    }
}

impl Patterns {
    /// `codes` holds each item's responses end to end. Cluster 0 has no specific factor.
    pub fn new(codes: &[u8], weights: Vec<f64>, clusters: &[usize], nodes: usize, specific: Vec<f64>) -> Self {
        let (n, mut order) = (weights.len(), (0..clusters.len()).collect::<Vec<_>>());
        order.sort_by_key(|&item| clusters[item]);
        let (homes, count) = (vec![(0, 0); order.len()], 1 + clusters.iter().max().unwrap_or(&0));
        let mut all = Self { weights, nodes, specific, clusters: count, bundles: Vec::new(), size: 0, homes };
        for item in order {
            let (own, cluster) = (&codes[item * n..][..n], clusters[item]);
            let most = (n / 12).min((8192 / all.width(cluster)).clamp(16, 250));
            if !all
                .bundles
                .last_mut()
                .is_some_and(|last| last.cluster == cluster && last.items.len() < 16 && last.extend(item, own, most))
            {
                let mut fresh =
                    Bundle { cluster, items: Vec::new(), responses: Vec::new(), chosen: vec![0; n], start: 0 };
                fresh.extend(item, own, most);
                all.bundles.push(fresh);
            }
            all.homes[item] = (all.bundles.len() - 1, all.bundles[all.bundles.len() - 1].items.len() - 1);
        }
        for at in 0..all.bundles.len() {
            all.bundles[at].start = all.size;
            all.size += all.bundles[at].count() * all.width(all.bundles[at].cluster);
        }
        all
    }

    pub fn width(&self, cluster: usize) -> usize {
        self.nodes * if cluster == 0 { 1 } else { self.specific.len() }
    }

    /// The rough number of operations in one pass.
    pub fn cost(&self) -> usize {
        let rows: usize = self.bundles.iter().map(|bundle| self.width(bundle.cluster)).sum();
        self.weights.len() * (2 * rows + 10 * (self.nodes + (self.clusters - 1) * self.width(1))) + 30 * self.size
    }

    /// `chances` writes an item's chances, categories by its cluster's width.
    pub fn table<S: Default>(
        &self,
        work: &Work,
        chances: impl for<'a> Fn(usize, &'a mut S) -> &'a mut [f64] + Sync,
    ) -> Rows {
        let mut table = Lanes::zeroed(self.size);
        let (mut rest, mut parts) = (&mut table[..], Vec::new());
        for bundles in self.bundles.chunks(self.bundles.len().div_ceil(32).max(1)) {
            let part;
            (part, rest) = rest.split_at_mut(bundles.iter().map(|own| own.count() * self.width(own.cluster)).sum());
            parts.push((bundles, part));
        }
        work.map_if(self.size > 50_000, parts, |(bundles, part)| {
            let mut scratch = S::default();
            for bundle in bundles {
                let (rows, width) = (&mut part[bundle.start - bundles[0].start..], self.width(bundle.cluster));
                for (place, &item) in bundle.items.iter().enumerate() {
                    let logs = chances(item, &mut scratch);
                    take_logs(logs);
                    let codes = bundle.responses[place..].iter().step_by(bundle.items.len());
                    for (row, &code) in rows.chunks_mut(width).zip(codes).filter(|pair| *pair.1 != GAP) {
                        add_scaled(row, 1.0, &logs[code as usize * width..][..width]);
                    }
                }
            }
        });
        Rows(table)
    }

    /// An item's expected counts, categories by width, from those of the bundles.
    pub fn counts_of(&self, item: usize, counts: &Rows, out: &mut [f64]) {
        let (bundle, place) = (&self.bundles[self.homes[item].0], self.homes[item].1);
        let (width, codes) = (self.width(bundle.cluster), bundle.responses[place..].iter().step_by(bundle.items.len()));
        out.fill(0.0);
        for (row, &code) in counts.0[bundle.start..].chunks(width).zip(codes).filter(|pair| *pair.1 != GAP) {
            add_scaled(&mut out[code as usize * width..][..width], 1.0, row);
        }
    }

    fn blocks(&self) -> Vec<Range<usize>> {
        pieces(0..self.weights.len(), (4096 / self.width(self.clusters - 1)).clamp(2, 256)).collect()
    }

    fn scratch(&self, length: usize) -> Vec<Lanes> {
        (0..self.clusters).map(|cluster| Lanes::zeroed(length * self.width(cluster))).collect()
    }

    /// Leaves the log-likelihoods in the first of `sums`, and in the others each specific factor's posterior.
    fn forward(&self, block: &Range<usize>, table: &Rows, sums: &mut [Lanes]) {
        sums.iter_mut().for_each(|sum| sum.fill(0.0));
        for bundle in &self.bundles {
            gather(
                &mut sums[bundle.cluster],
                &table.0[bundle.start..],
                &bundle.chosen[block.clone()],
                self.width(bundle.cluster),
            );
        }
        let (general, others) = sums.split_first_mut().expect("there is always cluster 0");
        for cluster in others {
            for (own, general) in
                cluster.chunks_mut(self.width(1)).zip(general.chunks_mut(self.nodes)).take(block.len())
            {
                integrate(own, &self.specific, general);
            }
        }
    }

    /// Patterns by general nodes.
    pub fn log_likelihoods(&self, table: &Rows, work: &Work) -> Vec<f64> {
        let parts = work.map(self.blocks(), |block| {
            let mut sums = self.scratch(block.len());
            self.forward(&block, table, &mut sums);
            sums[0].to_vec()
        });
        parts.concat()
    }

    /// The bundles' expected counts, and `extras` further sums.
    ///
    /// `weigh` turns some patterns' log-likelihoods into their weighted posteriors, and adds to the further sums.
    pub fn expect(
        &self,
        table: &Rows,
        extras: usize,
        work: &Work,
        weigh: impl Fn(Range<usize>, &mut [f64], &mut [f64]) + Sync,
    ) -> (Rows, Vec<f64>) {
        let blocks = self.blocks();
        let add = |task: usize, sums: &mut Vec<Lanes>, total: &mut [f64]| {
            let (block, (counts, further)) = (&blocks[task], total.split_at_mut(self.size));
            self.forward(block, table, sums);
            let (general, others) = sums.split_first_mut().expect("there is always cluster 0");
            weigh(block.clone(), &mut general[..block.len() * self.nodes], further);
            for cluster in others {
                for (own, general) in cluster.chunks_mut(self.width(1)).zip(general.chunks(self.nodes)) {
                    scale_rows(own, general);
                }
            }
            for bundle in &self.bundles {
                scatter(
                    &sums[bundle.cluster],
                    &mut counts[bundle.start..],
                    &bundle.chosen[block.clone()],
                    self.width(bundle.cluster),
                );
            }
        };
        let length = blocks.first().map_or(0, Range::len);
        let total = work.accumulate((blocks.len(), self.cost()), self.size + extras, || self.scratch(length), add);
        let further = total[self.size..].to_vec();
        (Rows(total), further)
    }
}

#[inline(always)]
fn add(to: &mut [f64], from: &[f64]) {
    for (to, from) in to.as_chunks_mut::<LANES>().0.iter_mut().zip(from.as_chunks::<LANES>().0) {
        *to = std::array::from_fn(|lane| to[lane] + from[lane]);
        // Without the barrier LLVM vectorises across the chunks, with gathers.
        std::hint::black_box(());
    }
}

vectorized! {
    fn gather(sums: &mut [f64], rows: &[f64], chosen: &[u8], width: usize) {
        for (at, &row) in chosen.iter().enumerate() {
            add(&mut sums[at * width..][..width], &rows[row as usize * width..][..width]);
        }
    }
}

vectorized! {
    fn scatter(sums: &[f64], rows: &mut [f64], chosen: &[u8], width: usize) {
        for (at, &row) in chosen.iter().enumerate() {
            add(&mut rows[row as usize * width..][..width], &sums[at * width..][..width]);
        }
    }
}

vectorized! {
    /// A chance below 0 gives NaN, which marks the parameters as impossible.
    fn take_logs(chances: &mut [f64]) {
        chances.iter_mut().for_each(|chance| *chance = if *chance >= 0.0 { ln(*chance + 1e-300) } else { f64::NAN });
    }
}

vectorized! {
    fn integrate(own: &mut [f64], log_weights: &[f64], general: &mut [f64]) {
        let (general, own) = (general.as_chunks_mut::<LANES>().0, own.as_chunks_mut::<LANES>().0);
        let stride = general.len();
        for (first, general) in general.iter_mut().enumerate() {
            let (mut top, mut total) = ([f64::NEG_INFINITY; LANES], [0.0; LANES]);
            for (row, weight) in own[first..].iter_mut().step_by(stride).zip(log_weights) {
                *row = row.map(|value| value + weight);
                top = std::array::from_fn(|lane| if row[lane] > top[lane] { row[lane] } else { top[lane] });
            }
            for row in own[first..].iter_mut().step_by(stride) {
                for lane in 0..LANES {
                    row[lane] = exp((row[lane] - top[lane]).max(-100.0));
                    total[lane] += row[lane];
                }
            }
            let shares = total.map(f64::recip);
            own[first..].iter_mut().step_by(stride).for_each(|row| *row = std::array::from_fn(|lane| row[lane] * shares[lane]));
            for lane in 0..LANES {
                general[lane] += top[lane] + ln(total[lane]);
            }
        }
    }
}

vectorized! {
    /// Multiplies each row of `cells` by `factors`.
    pub fn scale_rows(cells: &mut [f64], factors: &[f64]) {
        for row in cells.chunks_exact_mut(factors.len()) {
            row.iter_mut().zip(factors).for_each(|(cell, factor)| *cell *= factor);
        }
    }
}
