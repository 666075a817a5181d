//! The bivariate normal distribution function and its inverse in ρ.
//!
//! Plackett's identity ∂Φ₂/∂ρ = φ₂ and the substitution w = √((1 − ρ)/(1 + ρ)) give, for ρ ≥ 0,
//!
//! ```text
//! Φ₂(h, k; ρ) − Φ(h)Φ(k) = ∫ from w to 1 of exp(−(1 + v²)(α/v² + β)) / (π(1 + v²)) dv
//! ```
//!
//! with α = (h − k)²/8 and β = (h + k)²/8. The integrand needs no trigonometry and stays smooth
//! up to ρ = 1 on panels that shrink with w. A negative ρ is the same with −k.

use crate::runtime::simd::{exp, vectorized};
use std::f64::consts::FRAC_1_PI;

/// Problems solved side by side.
pub const BATCH: usize = 64;

/// The positive nodes of the 8-point Gauss-Legendre rule, with their weights.
const GAUSS: [(f64, f64); 4] = [
    (0.183_434_642_495_649_8, 0.362_683_783_378_362),
    (0.525_532_409_916_329, 0.313_706_645_877_887_3),
    (0.796_666_477_413_626_7, 0.222_381_034_453_374_47),
    (0.960_289_856_497_536_3, 0.101_228_536_290_376_26),
];

/// Below this w, ρ rounds to 1.
const SMALLEST_W: f64 = 1e-9;

#[derive(Clone, Copy)]
struct Integrand {
    alpha: f64,
    beta: f64,
}

impl Integrand {
    #[inline(always)]
    fn new(h: f64, k: f64) -> Self {
        Self { alpha: (h - k) * (h - k) / 8.0, beta: (h + k) * (h + k) / 8.0 }
    }

    #[inline(always)]
    fn at(self, w: f64) -> f64 {
        let (square, plus) = (w * w, 1.0 + w * w);
        let inverse = 1.0 / (square * plus);
        exp(-plus * (self.alpha * plus * inverse + self.beta)) * square * inverse * FRAC_1_PI
    }

    /// The integral from `w − step` to `w`.
    #[inline(always)]
    fn panel(self, w: f64, step: f64) -> f64 {
        let (half, middle) = (0.5 * step, w - 0.5 * step);
        let inner = self.pair(middle, half, GAUSS[0]) + self.pair(middle, half, GAUSS[1]);
        half * (inner + self.pair(middle, half, GAUSS[2]) + self.pair(middle, half, GAUSS[3]))
    }

    #[inline(always)]
    fn pair(self, middle: f64, half: f64, (node, weight): (f64, f64)) -> f64 {
        weight * (self.at(middle - half * node) + self.at(middle + half * node))
    }

    /// How fast the logarithm grows as w falls, and the longest panel that keeps 13 digits.
    #[inline(always)]
    fn shape(self, w: f64) -> (f64, f64) {
        let inverse = 1.0 / w;
        let steep = self.alpha * inverse * inverse;
        let growth = 2.0 * (self.beta * w - steep * inverse + w / (1.0 + w * w));
        let bend = 6.0 * steep * inverse * inverse + 2.0 * self.beta;
        (growth, 1.0 / (growth * growth / 9.0 + bend / 1.5 + 6.0 * inverse * inverse).sqrt())
    }
}

/// Φ₂(h, k; ρ) − Φ(h)Φ(k), for finite h and k.
pub fn excess(h: f64, k: f64, rho: f64) -> f64 {
    let integrand = Integrand::new(h, k * rho.signum());
    let end = ((1.0 - rho.abs()) / (1.0 + rho.abs())).sqrt().max(1e-16);
    let (mut w, mut sum) = (1.0, 0.0);
    // Past the second bound the integrand is below e⁻⁶⁰.
    while w > end && integrand.alpha < 60.0 * w * w {
        let step = integrand.shape(w).1.min(w - end);
        sum += integrand.panel(w, step);
        w = (w - step).max(end);
    }
    sum * rho.signum()
}

/// [`excess`] at a grid of thresholds, carried from one ρ to the next by integrating the gap.
///
/// The substitution holds for negative ρ too, with w above 1.
#[derive(Default)]
pub struct Grid {
    w: f64,
    alpha: Vec<f64>,
    beta: Vec<f64>,
    /// The excess, and its first and second derivative in ρ.
    terms: [Vec<f64>; 3],
}

impl Grid {
    /// Starts at ρ = 0, with a point for each pair of thresholds, row by row.
    pub fn reset(&mut self, first: &[f64], second: &[f64]) {
        let points = first.iter().flat_map(|&h| second.iter().map(move |&k| Integrand::new(h, k)));
        let padded = (first.len() * second.len()).next_multiple_of(8);
        self.w = 1.0;
        let Self { alpha, beta, terms: [excess, slope, bend], .. } = self;
        for column in [&mut *alpha, beta, excess, slope, bend] {
            column.clear();
            column.resize(padded, 0.0);
        }
        points.enumerate().for_each(|(at, point)| (self.alpha[at], self.beta[at]) = (point.alpha, point.beta));
    }

    pub fn move_to(&mut self, rho: f64) {
        let (end, [excess, slope, bend]) = (((1.0 - rho) / (1.0 + rho)).sqrt(), &mut self.terms);
        while self.w != end {
            let longest = shortest_panel(&self.alpha, &self.beta, self.w, slope);
            let next = end.clamp(self.w - longest, self.w + longest);
            add_panels(&self.alpha, &self.beta, self.w, self.w - next, excess);
            self.w = next;
        }
        derivatives(&self.alpha, &self.beta, rho, slope, bend);
    }

    pub fn at(&self, point: usize) -> [f64; 3] {
        [self.terms[0][point], self.terms[1][point], self.terms[2][point]]
    }
}

vectorized! {
    fn shortest_panel(alpha: &[f64], beta: &[f64], w: f64, scratch: &mut [f64]) -> f64 {
        for ((longest, &alpha), &beta) in scratch.iter_mut().zip(alpha).zip(beta) {
            // A point whose integrand is far below rounding sets no limit.
            let live = alpha / (w * w) + beta * w * w < 80.0;
            *longest = if live { Integrand { alpha, beta }.shape(w).1 } else { 0.3 * w };
        }
        scratch.iter().fold(w, |shortest, &longest| if longest < shortest { longest } else { shortest })
    }
}

vectorized! {
    fn add_panels(alpha: &[f64], beta: &[f64], w: f64, step: f64, excess: &mut [f64]) {
        let points = alpha.as_chunks::<8>().0.iter().zip(beta.as_chunks::<8>().0);
        for (excess, (alpha, beta)) in excess.as_chunks_mut::<8>().0.iter_mut().zip(points) {
            for lane in 0..8 {
                excess[lane] += Integrand { alpha: alpha[lane], beta: beta[lane] }.panel(w, step);
            }
        }
    }
}

vectorized! {
    /// The density φ₂, and its derivative in ρ.
    fn derivatives(alpha: &[f64], beta: &[f64], rho: f64, slope: &mut [f64], bend: &mut [f64]) {
        let (near, far) = (2.0 / (1.0 - rho), 2.0 / (1.0 + rho));
        let (height, drift) = (0.25 * FRAC_1_PI * (near * far).sqrt(), 0.25 * rho * near * far);
        for ((slope, bend), (alpha, beta)) in slope.iter_mut().zip(bend).zip(alpha.iter().zip(beta)) {
            *slope = height * exp(-(alpha * near + beta * far));
            *bend = *slope * (drift + 0.5 * (beta * far * far - alpha * near * near));
        }
    }
}

/// Searches under way, in columns so that one instruction serves several.
struct Searches {
    alpha: [f64; BATCH],
    beta: [f64; BATCH],
    w: [f64; BATCH],
    /// The mass still to be gathered below w.
    remaining: [f64; BATCH],
    step: [f64; BATCH],
    longest: [f64; BATCH],
}

vectorized! {
    /// Halley's step toward the root, kept within one accurate panel.
    fn propose(searches: &mut Searches, live: usize) {
        for at in 0..live.next_multiple_of(8).min(BATCH) {
            let (integrand, w) = (Integrand { alpha: searches.alpha[at], beta: searches.beta[at] }, searches.w[at]);
            let (growth, longest) = integrand.shape(w);
            let (height, remaining) = (integrand.at(w), searches.remaining[at]);
            let (corrected, least) = (height + 0.5 * growth * remaining, 0.4 * height);
            let step = remaining / if corrected > least { corrected } else { least };
            let step = if step < longest { step } else { longest };
            searches.step[at] = if step > -longest { step } else { -longest };
            searches.longest[at] = longest;
        }
    }
}

vectorized! {
    fn advance(searches: &mut Searches, live: usize) {
        for at in 0..live.next_multiple_of(8).min(BATCH) {
            let integrand = Integrand { alpha: searches.alpha[at], beta: searches.beta[at] };
            searches.remaining[at] -= integrand.panel(searches.w[at], searches.step[at]);
            searches.w[at] -= searches.step[at];
        }
    }
}

/// Finds the ρ at which [`excess`] of each `[h, k, excess]` is reached. At most [`BATCH`] at once.
pub fn solve(problems: &[[f64; 3]], rho: &mut [f64]) {
    let ones = [1.0; BATCH];
    let mut searches = Searches { alpha: ones, beta: ones, w: ones, remaining: ones, step: ones, longest: ones };
    let mut source: [usize; BATCH] = std::array::from_fn(|at| at);
    for (at, &[h, k, excess]) in problems.iter().enumerate() {
        let Integrand { alpha, beta } = Integrand::new(h, k * excess.signum());
        (searches.alpha[at], searches.beta[at], searches.remaining[at]) = (alpha, beta, excess.abs());
    }
    let mut live = problems.len();
    for rounds_left in (0..400).rev() {
        propose(&mut searches, live);
        let mut kept = 0;
        for at in 0..live {
            let (step, w) = (searches.step[at], searches.w[at] - searches.step[at]);
            rho[source[at]] = w;
            // The step's error is of third order, so one this short needs no further panel.
            let goes_on = (step.abs() > 1e-4 * searches.longest[at]) & (w > SMALLEST_W) & (rounds_left > 0);
            source[kept] = source[at];
            let Searches { alpha, beta, w, remaining, step, .. } = &mut searches;
            for column in [alpha, beta, w, remaining, step] {
                column[kept] = column[at];
            }
            kept += usize::from(goes_on);
        }
        live = kept;
        if live == 0 {
            break;
        }
        advance(&mut searches, live);
    }
    for (value, problem) in rho.iter_mut().zip(problems) {
        *value = (1.0 - *value * *value) / (1.0 + *value * *value) * problem[2].signum() + 0.0;
    }
}
