//! Run-time choice of instruction set.
//!
//! A kernel is written once as plain loops and compiled once per level by [`vectorized!`]. Rust
//! neither fuses nor reorders floating-point operations, so every level gives the same bits.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Portable = 1,
    Avx2,
    Avx512,
}

static CHOSEN: AtomicU8 = AtomicU8::new(0);

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    /// The levels that this processor runs, slowest first.
    pub fn available() -> Vec<Self> {
        #[allow(unused_mut)]
        let mut levels = vec![Self::Portable];
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            if has!("avx2") && has!("popcnt") {
                levels.push(Self::Avx2);
                if has!("avx512f") && has!("avx512vl") && has!("avx512dq") && has!("avx512vpopcntdq") {
                    levels.push(Self::Avx512);
                }
            }
        }
        levels
    }

    /// Makes this the level of the whole process, if the processor runs it.
    pub fn choose(self) -> bool {
        let runs = Self::available().contains(&self);
        if runs {
            CHOSEN.store(self as u8, Relaxed);
        }
        runs
    }

    #[inline]
    pub fn current() -> Self {
        match CHOSEN.load(Relaxed) {
            0 => Self::detect(),
            1 => Self::Portable,
            2 => Self::Avx2,
            _ => Self::Avx512,
        }
    }

    #[cold]
    fn detect() -> Self {
        let best = Self::available().pop().unwrap_or(Self::Portable);
        best.choose();
        best
    }
}

/// Defines a function whose body is compiled for every [`Level`].
///
/// Slices arrive as arguments, not captures, so the compiler knows that they do not overlap.
/// Whatever the body calls must be `#[inline(always)]` to share its instruction set.
macro_rules! vectorized {
    ($(#[$meta:meta])* $vis:vis fn $name:ident $([$($generics:tt)*])?
        ($($argument:ident: $kind:ty),* $(,)?) $(-> $result:ty)? $body:block) => {
        $(#[$meta])*
        #[inline]
        $vis fn $name $(<$($generics)*>)? ($($argument: $kind),*) $(-> $result)? {
            #[inline(always)]
            fn body $(<$($generics)*>)? ($($argument: $kind),*) $(-> $result)? $body
            #[cfg(target_arch = "x86_64")]
            {
                use $crate::runtime::simd::Level;
                #[target_feature(enable = "avx2,popcnt")]
                fn avx2 $(<$($generics)*>)? ($($argument: $kind),*) $(-> $result)? {
                    body($($argument),*)
                }
                #[target_feature(enable = "avx512f,avx512vl,avx512dq,avx512vpopcntdq,popcnt")]
                fn avx512 $(<$($generics)*>)? ($($argument: $kind),*) $(-> $result)? {
                    body($($argument),*)
                }
                match Level::current() {
                    // SAFETY: a level is only ever chosen after its features were detected.
                    Level::Avx512 => return unsafe { avx512($($argument),*) },
                    Level::Avx2 => return unsafe { avx2($($argument),*) },
                    Level::Portable => {}
                }
            }
            body($($argument),*)
        }
    };
}
pub(crate) use vectorized;

pub const LANES: usize = 8;

/// Adds the lanes of an accumulator in a fixed order.
#[inline(always)]
pub fn total(lanes: [f64; LANES]) -> f64 {
    // Without the barrier LLVM splits the whole loop before it into two-lane vectors.
    let lanes = std::hint::black_box(lanes);
    ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
}

/// eˣ for x ≤ 700 to about 2 ulp, without branches or calls, so that loops over it vectorise.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const ROUNDER: f64 = 6_755_399_441_055_744.0; // 1.5·2⁵²: adding it leaves the integer in the low bits
    const LN2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    let x = if x < -700.0 { -700.0 } else { x };
    let shifted = x * std::f64::consts::LOG2_E + ROUNDER;
    let power = shifted - ROUNDER;
    let r = (x - power * LN2_HIGH) - power * LN2_LOW;
    let (r2, r4) = (r * r, (r * r) * (r * r));
    let low = (1.0 + r) + r2 * (1.0 / 2.0 + r * (1.0 / 6.0));
    let middle = (1.0 / 24.0 + r * (1.0 / 120.0)) + r2 * (1.0 / 720.0 + r * (1.0 / 5040.0));
    let high = (1.0 / 40_320.0 + r * (1.0 / 362_880.0))
        + r2 * (1.0 / 3_628_800.0 + r * (1.0 / 39_916_800.0))
        + r4 * (1.0 / 479_001_600.0);
    (low + r4 * (middle + r4 * high)) * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
}

/// The logarithm of a positive normal number to about 2 ulp, likewise without branches or calls.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    const TWO_52: u64 = 0x4330_0000_0000_0000;
    // Splits x into a power of two and a factor between √½ and √2.
    let shifted = x.to_bits().wrapping_add(1.0_f64.to_bits() - std::f64::consts::FRAC_1_SQRT_2.to_bits());
    let power = f64::from_bits(TWO_52 | shifted >> 52) - (f64::from_bits(TWO_52) + 1023.0);
    let factor = f64::from_bits((shifted & ((1 << 52) - 1)) + std::f64::consts::FRAC_1_SQRT_2.to_bits());
    let ratio = (factor - 1.0) / (factor + 1.0);
    let (r2, r4) = (ratio * ratio, (ratio * ratio) * (ratio * ratio));
    let even = 1.0 + r4 * (1.0 / 5.0 + r4 * (1.0 / 9.0 + r4 * (1.0 / 13.0 + r4 * (1.0 / 17.0))));
    let odd = 1.0 / 3.0 + r4 * (1.0 / 7.0 + r4 * (1.0 / 11.0 + r4 * (1.0 / 15.0 + r4 * (1.0 / 19.0))));
    power * std::f64::consts::LN_2 + 2.0 * ratio * (even + r2 * odd)
}

/// A value that starts on a cache line. Vector loads that straddle two lines take twice as long.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Aligned<T>(pub T);

/// Zeroed floats that start on a cache line.
pub struct Lanes {
    storage: Vec<f64>,
    span: std::ops::Range<usize>,
}

impl Lanes {
    pub fn zeroed(len: usize) -> Self {
        let storage = vec![0.0; len + LANES];
        let start = storage.as_ptr().align_offset(64).min(LANES);
        Self { storage, span: start..start + len }
    }
}

impl std::ops::Deref for Lanes {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.storage[self.span.clone()]
    }
}

impl std::ops::DerefMut for Lanes {
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.storage[self.span.clone()]
    }
}
