//! From an array of any numeric type and memory order to a [`Table`].

use super::{Codes, MISSING, Table, Vectors};
use crate::bits::Bits;
use crate::runtime::{Work, pieces, simd::vectorized};
use crate::sort::sort_by_key;
use ndarray::{ArrayView2, s};

/// A response as an array stores it. NaN is missing.
pub trait Cell: Copy + PartialOrd + Send + Sync {
    const LOWEST: Self;
    const HIGHEST: Self;
    fn value(self) -> f64;
}

macro_rules! cells {
    ($($kind:ty: $lowest:ident $highest:ident),*) => {$(
        impl Cell for $kind {
            const LOWEST: Self = <$kind>::$lowest;
            const HIGHEST: Self = <$kind>::$highest;
            #[inline(always)]
            fn value(self) -> f64 {
                self as f64
            }
        }
    )*};
}
cells!(u8: MIN MAX, i8: MIN MAX, i32: MIN MAX, i64: MIN MAX, f32: NEG_INFINITY INFINITY, f64: NEG_INFINITY INFINITY);

/// The array holds an infinite value.
#[derive(Debug)]
pub struct Infinite;

const CELLS_PER_TASK: usize = 1 << 18;
/// Up to this many distinct values are found by search; more by sorting every cell.
const FEW_LEVELS: usize = 256;

impl Table {
    /// Packs `array`, and gives its lowest and highest value. Two values are read as 0 and 1.
    pub fn from_array<T: Cell>(array: ArrayView2<T>, work: &Work) -> Result<(Self, [f64; 2]), Infinite> {
        if !array.is_standard_layout() && array.t().is_standard_layout() {
            return Self::from_array(array.reversed_axes(), work).map(|(table, ends)| (table.transposed(), ends));
        }
        let len = array.ncols();
        let tasks = pieces(0..array.nrows(), CELLS_PER_TASK.div_ceil(len.max(1)));
        let ends = each(array, tasks.clone(), work, extremes);
        let low = ends.iter().fold(T::HIGHEST, |low, end| if end.0 < low { end.0 } else { low });
        let high = ends.iter().fold(T::LOWEST, |high, end| if end.1 > high { end.1 } else { high });
        if low.value() == f64::NEG_INFINITY || high.value() == f64::INFINITY {
            return Err(Infinite);
        }
        // A table of zeros alone stays zeros.
        let one = if high.value() == 0.0 && low == high { T::HIGHEST } else { high };
        let planes = each(array, tasks.clone(), work, |cells| two_valued(cells, len, low, one));
        let rows = if let Some(planes) = planes.into_iter().collect::<Option<Vec<_>>>() {
            let (ones, seen): (Vec<_>, Vec<_>) = planes.into_iter().unzip();
            Vectors::Binary(Bits::new(array.nrows(), len, ones.concat(), Some(seen.concat())))
        } else {
            let few = each(array, tasks.clone(), work, few_levels).into_iter().collect::<Option<Vec<_>>>();
            let (cells, levels) = match few.and_then(|parts| few_levels(&parts.concat())) {
                Some(levels) => (each(array, tasks, work, |cells| encode(cells, &levels)).concat(), levels),
                None => encode_by_sorting(array, work),
            };
            Vectors::Graded(Codes::new(array.nrows(), len, cells, levels.into()))
        };
        work.checkpoint();
        Ok((Self::from_rows(rows), [low.value(), high.value()]))
    }
}

/// Runs `job` on the cells of each range of rows, copying only where they are not contiguous.
fn each<T: Cell, R: Send>(
    array: ArrayView2<T>,
    tasks: impl Iterator<Item = std::ops::Range<usize>> + Send,
    work: &Work,
    job: impl Fn(&[T]) -> R + Sync,
) -> Vec<R> {
    work.map(tasks, |rows| {
        let rows = array.slice(s![rows, ..]);
        job(rows.as_standard_layout().as_slice().expect("standard layout is contiguous"))
    })
}

vectorized! {
    fn extremes[T: Cell](cells: &[T]) -> (T, T) {
        let (mut low, mut high) = ([T::HIGHEST; 64], [T::LOWEST; 64]);
        for chunk in cells.chunks(64) {
            for ((low, high), &cell) in low.iter_mut().zip(&mut high).zip(chunk) {
                *low = if cell < *low { cell } else { *low };
                *high = if cell > *high { cell } else { *high };
            }
        }
        let lowest = low.into_iter().fold(T::HIGHEST, |a, b| if b < a { b } else { a });
        (lowest, high.into_iter().fold(T::LOWEST, |a, b| if b > a { b } else { a }))
    }
}

vectorized! {
    /// The planes of 1s and of observed cells, unless a third value turns up.
    fn two_valued[T: Cell](cells: &[T], len: usize, zero: T, one: T) -> Option<(Vec<u64>, Vec<u64>)> {
        // Bit 0 marks a 1, bit 1 an observed cell and bit 2 a third value.
        let mut flags = vec![0u8; cells.len() + 64];
        for (flag, &cell) in flags.iter_mut().zip(cells) {
            #[allow(clippy::eq_op)] // false for NaN
            let seen = cell == cell;
            *flag = u8::from(cell == one) | u8::from(seen) << 1 | u8::from(seen & (cell != one) & (cell != zero)) << 2;
        }
        if flags.iter().fold(0, |any, flag| any | flag) & 4 != 0 {
            return None;
        }
        let (mut ones, mut seen) = (Vec::new(), Vec::new());
        for row in (0..cells.len()).step_by(len.max(1)) {
            for part in pieces(row..row + len, 64) {
                let eights = flags[part.start..part.start + 64].as_chunks::<8>().0;
                let inside = u64::MAX >> (64 - part.len());
                ones.push(squash(eights, 0) & inside);
                seen.push(squash(eights, 1) & inside);
            }
        }
        Some((ones, seen))
    }
}

/// Bit `bit` of 64 bytes as one word. The multiplication gathers eight of them in its top byte.
#[inline(always)]
fn squash(eights: &[[u8; 8]], bit: u32) -> u64 {
    eights.iter().enumerate().fold(0, |word, (at, &bytes)| {
        let spread = u64::from_le_bytes(bytes) >> bit & 0x0101_0101_0101_0101;
        word | (spread.wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * at)
    })
}

fn few_levels<T: Cell>(cells: &[T]) -> Option<Vec<f64>> {
    let mut levels = Vec::new();
    for value in cells.iter().map(|cell| cell.value()).filter(|value| !value.is_nan()) {
        let at = levels.partition_point(|&level| level < value);
        if levels.get(at) != Some(&value) {
            levels.insert(at, value);
            if levels.len() > FEW_LEVELS {
                return None;
            }
        }
    }
    Some(levels)
}

fn encode<T: Cell>(cells: &[T], levels: &[f64]) -> Vec<u32> {
    let code = |value: f64| if value.is_nan() { MISSING } else { levels.partition_point(|&l| l < value) as u32 };
    cells.iter().map(|cell| code(cell.value())).collect()
}

fn encode_by_sorting<T: Cell>(array: ArrayView2<T>, work: &Work) -> (Vec<u32>, Vec<f64>) {
    let mut observed: Vec<(f64, u32)> = Vec::with_capacity(array.len());
    for (row, cells) in array.rows().into_iter().enumerate() {
        work.checkpoint();
        let places = (row * array.ncols()) as u32..;
        observed.extend(cells.iter().map(|cell| cell.value()).zip(places).filter(|(value, _)| !value.is_nan()));
    }
    sort_by_key(&mut observed, |cell| cell.0, work);
    let (mut cells, mut levels) = (vec![MISSING; array.len()], Vec::new());
    for equal in observed.chunk_by(|a, b| a.0 == b.0) {
        work.checkpoint();
        equal.iter().for_each(|&(_, at)| cells[at as usize] = levels.len() as u32);
        levels.push(equal[0].0);
    }
    (cells, levels)
}
