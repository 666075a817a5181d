//! A stable sort by a finite floating-point key, near linear on the smooth keys that scores have.

use crate::runtime::Work;

const BY_INSERTION: usize = 20;
const IN_CACHE: usize = 1 << 15;
const COARSE_BUCKETS: usize = 256;
/// Keys that are still crowded after this many splits go to a comparison sort.
const DEPTH: u32 = 5;

pub fn sort_by_key<T, K>(items: &mut [T], key: K, work: &Work)
where
    T: Copy + Send + Sync,
    K: Fn(&T) -> f64 + Sync + Copy,
{
    split(items, key, DEPTH, work);
}

/// `values` paired with their positions, in rising order.
pub fn ranked(values: &[f64], work: &Work) -> Vec<(f64, u32)> {
    let mut pairs: Vec<_> = values.iter().copied().zip(0..).collect();
    work.checkpoint();
    sort_by_key(&mut pairs, |pair| pair.0, work);
    pairs
}

fn split<T, K>(items: &mut [T], key: K, depth: u32, work: &Work)
where
    T: Copy + Send + Sync,
    K: Fn(&T) -> f64 + Sync + Copy,
{
    if items.len() <= BY_INSERTION {
        return insert_each(items, key);
    }
    let (low, high) = range(items, key);
    if low == high {
        return;
    }
    let coarse = items.len() > IN_CACHE;
    let buckets = if coarse { COARSE_BUCKETS } else { 2 * items.len() };
    let per_unit = (buckets as f64 - 0.5) / (high - low);
    if depth == 0 || !per_unit.is_normal() {
        // Adding zero makes −0 and +0 one key.
        return items.sort_by(|a, b| (key(a) + 0.0).total_cmp(&(key(b) + 0.0)));
    }
    let bucket = |item: &T| ((key(item) - low) * per_unit) as u32 as usize;
    work.checkpoint();
    let mut cursors = vec![0u32; buckets];
    items.iter().for_each(|item| cursors[bucket(item)] += 1);
    let (mut start, mut crowded) = (0, Vec::new());
    for cursor in &mut cursors {
        let size = std::mem::replace(cursor, start);
        if size as usize > BY_INSERTION || coarse {
            crowded.push(start as usize..(start + size) as usize);
        }
        start += size;
    }
    for chunk in items.to_vec().chunks(1 << 20) {
        work.checkpoint();
        for item in chunk {
            let cursor = &mut cursors[bucket(item)];
            items[*cursor as usize] = *item;
            *cursor += 1;
        }
    }
    if coarse {
        let mut rest = items;
        let parts = crowded.iter().map(|part| rest.split_off_mut(..part.len()).expect("buckets tile the items"));
        work.map(parts, |part| split(part, key, depth - 1, work));
    } else {
        crowded.into_iter().for_each(|part| split(&mut items[part], key, depth - 1, work));
        insert_each(items, key);
    }
}

fn range<T>(items: &[T], key: impl Fn(&T) -> f64) -> (f64, f64) {
    // Four running extremes, since one would wait on its own last comparison.
    let (mut low, mut high) = ([f64::INFINITY; 4], [f64::NEG_INFINITY; 4]);
    let mut see = |lane: usize, value: f64| {
        low[lane] = if value < low[lane] { value } else { low[lane] };
        high[lane] = if value > high[lane] { value } else { high[lane] };
    };
    let (fours, rest) = items.as_chunks::<4>();
    for four in fours {
        (0..4).for_each(|lane| see(lane, key(&four[lane])));
    }
    rest.iter().for_each(|item| see(0, key(item)));
    (low.into_iter().fold(f64::INFINITY, f64::min), high.into_iter().fold(f64::NEG_INFINITY, f64::max))
}

fn insert_each<T: Copy>(items: &mut [T], key: impl Fn(&T) -> f64) {
    for next in 1..items.len() {
        let item = items[next];
        let mut at = next;
        while at > 0 && key(&items[at - 1]) > key(&item) {
            items[at] = items[at - 1];
            at -= 1;
        }
        items[at] = item;
    }
}
