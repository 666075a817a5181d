//! Table look-ups, in registers where the processor allows.

use std::ops::Range;

/// Entries of a table that fit in four AVX-512 registers.
pub const WINDOW: usize = 32;

/// For each (span, table) of `runs`, sets `out[k] = table[index[k]]` over the span.
///
/// Fastest when a run's indices lie near each other, and the slices start on a cache line.
#[inline]
pub fn look_up<'a>(runs: impl Iterator<Item = (Range<usize>, &'a [f64])>, index: &[u32], out: &mut [f64]) {
    #[cfg(target_arch = "x86_64")]
    if super::simd::Level::current() == super::simd::Level::Avx512 {
        // SAFETY: a level is only ever chosen after its features were detected.
        return unsafe { in_registers(runs, index, out) };
    }
    runs.for_each(|(span, table)| gather(table, &index[span.clone()], &mut out[span]));
}

/// `out[k] = table[index[k]]` for scattered indices.
#[inline]
pub fn gather(table: &[f64], index: &[u32], out: &mut [f64]) {
    for (value, &at) in out.iter_mut().zip(index) {
        *value = table[at as usize];
    }
}

/// Holds a window of the table as its low and high 32-bit halves, so one permute serves 16 indices.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
fn in_registers<'a>(runs: impl Iterator<Item = (Range<usize>, &'a [f64])>, index: &[u32], out: &mut [f64]) {
    use std::arch::x86_64::*;
    let evens = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    let odds = _mm512_add_epi32(evens, _mm512_set1_epi32(1));
    // Unpacking interleaves within 128-bit lanes, so the indices go in dealt out to match.
    let dealt = _mm512_setr_epi32(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
    for (span, table) in runs {
        let own = &index[span.clone()];
        assert!(span.end <= out.len() && table.len() >= WINDOW);
        let (Some(first), Some(last)) = (own.first(), own.last()) else { continue };
        let typical = (first + 2 * own[own.len() / 2] + last) as usize / 4;
        let origin = typical.saturating_sub(WINDOW / 2).min(table.len() - WINDOW);
        // SAFETY: the window lies inside `table`, and masks keep every access inside `span`.
        unsafe {
            let part = |at: usize| _mm512_loadu_si512(table.as_ptr().add(origin + at).cast());
            let halves = |which| [0, 16].map(|at| _mm512_permutex2var_epi32(part(at), which, part(at + 8)));
            let (lows, highs) = (halves(evens), halves(odds));
            let (source, target, mut outside) = (index.as_ptr(), out.as_mut_ptr(), _mm512_setzero_si512());
            let origins = _mm512_set1_epi32(origin as i32);
            let mut step = |at: usize, live: u16| {
                let slot = _mm512_sub_epi32(_mm512_mask_loadu_epi32(origins, live, source.add(at).cast()), origins);
                outside = _mm512_or_si512(outside, slot);
                let slot = _mm512_permutexvar_epi32(dealt, slot);
                let low = _mm512_permutex2var_epi32(lows[0], slot, lows[1]);
                let high = _mm512_permutex2var_epi32(highs[0], slot, highs[1]);
                _mm512_mask_storeu_epi64(target.add(at).cast(), live as u8, _mm512_unpacklo_epi32(low, high));
                _mm512_mask_storeu_epi64(
                    target.wrapping_add(at + 8).cast(),
                    (live >> 8) as u8,
                    _mm512_unpackhi_epi32(low, high),
                );
            };
            let (head, tail) = (span.start / 16 * 16, (span.end - 1) / 16 * 16);
            let (opening, closing) = (u16::MAX << (span.start - head), u16::MAX >> (tail + 16 - span.end));
            if head < tail {
                step(head, opening);
                (head + 16..tail).step_by(16).for_each(|at| step(at, u16::MAX));
            }
            step(tail, if head < tail { closing } else { opening & closing });
            if _mm512_test_epi32_mask(outside, _mm512_set1_epi32(-(WINDOW as i32))) != 0 {
                gather(table, own, &mut out[span]);
            }
        }
    }
}
