//! Closed-form measures of a 2 × 2 table.

use crate::runtime::simd::vectorized;

/// 2 × 2 tables, each as its total, the 1s of either vector, and the joint 1s.
#[derive(Clone, Copy)]
pub struct Tables<'a> {
    pub cells: &'a [u32],
    pub first: &'a [u32],
    pub second: &'a [u32],
    pub both: &'a [u32],
}

/// a: both 1; b: the first only; c: the second only; d: neither. Margins are r1, r0 and c1, c0.
#[derive(Clone, Copy, Debug)]
pub struct Counts {
    pub a: f64,
    pub b: f64,
    pub c: f64,
    pub d: f64,
    pub n: f64,
    pub r1: f64,
    pub r0: f64,
    pub c1: f64,
    pub c0: f64,
    /// ad − bc
    pub delta: f64,
}

impl Counts {
    #[inline(always)]
    pub fn new(cells: u32, first: u32, second: u32, both: u32) -> Self {
        // Counts stay below 2³¹, and the signed conversion is one instruction at every SIMD level.
        let real = |count: u32| f64::from(count as i32);
        let (n, r1, c1, a) = (real(cells), real(first), real(second), real(both));
        let (b, c, d) = (r1 - a, c1 - a, n - r1 - c1 + a);
        Self { a, b, c, d, n, r1, r0: n - r1, c1, c0: n - c1, delta: a * d - b * c }
    }

    #[inline(always)]
    pub fn has_empty_cell(&self) -> bool {
        (self.a * self.b) * (self.c * self.d) == 0.0
    }

    /// Whether both vectors take both values.
    #[inline(always)]
    pub fn varies(&self) -> bool {
        (self.r1 * self.r0) * (self.c1 * self.c0) > 0.0
    }

    fn uncertainty(self) -> f64 {
        let term = |count: f64| if count > 0.0 { -count * (count / self.n).ln() } else { 0.0 };
        let margins = (term(self.r1) + term(self.r0)) + (term(self.c1) + term(self.c0));
        let joint = (term(self.a) + term(self.d)) + (term(self.b) + term(self.c));
        // Independence must give 0 exactly, not rounding noise that would pass for structure.
        2.0 * if self.delta == 0.0 { 0.0 } else { margins - joint } / margins
    }
}

impl Tables<'_> {
    pub fn counts(&self, at: usize) -> Counts {
        Counts::new(self.cells[at], self.first[at], self.second[at], self.both[at])
    }
}

vectorized! {
    fn apply[F: Fn(Counts) -> f64](tables: Tables, out: &mut [f64], formula: F) {
        let len = out.len();
        let (cells, first) = (&tables.cells[..len], &tables.first[..len]);
        let (second, both) = (&tables.second[..len], &tables.both[..len]);
        for at in 0..len {
            out[at] = formula(Counts::new(cells[at], first[at], second[at], both[at]));
        }
    }
}

macro_rules! formulas {
    ($t:ident; $($variant:ident $name:literal => $value:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Formula { $($variant),* }

        impl Formula {
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            /// A zero denominator gives NaN or an infinity.
            pub fn evaluate(self, tables: Tables, out: &mut [f64]) {
                match self { $(Self::$variant => apply(tables, out, #[inline(always)] |$t: Counts| $value)),* }
            }
        }
    };
}

formulas! { t;
    Quadrant "quadrant" => ((t.a + t.d) - (t.b + t.c)) / t.n,
    Phi "phi" => t.delta / ((t.r1 * t.r0) * (t.c1 * t.c0)).sqrt(),
    Agreement "agreement" => (t.a + t.d) / t.n,
    Dot "dot" => t.a / t.n,
    Covariance "covariance" => t.delta / (t.n * t.n),
    YuleQ "yule_q" => t.delta / (t.a * t.d + t.b * t.c),
    YuleY "yule_y" => {
        let (agree, disagree) = ((t.a * t.d).sqrt(), (t.b * t.c).sqrt());
        (agree - disagree) / (agree + disagree)
    },
    Loevinger "loevinger" => t.delta / (t.r1 * t.c0).min(t.c1 * t.r0),
    Kappa "kappa" => 2.0 * t.delta / (t.r1 * t.c0 + t.c1 * t.r0),
    Krippendorff "krippendorff" => 1.0 - (2.0 * t.n - 1.0) * (t.b + t.c) / ((t.r1 + t.c1) * (t.r0 + t.c0)),
    Gwet "gwet" => {
        let chance = (t.r1 + t.c1) * (t.r0 + t.c0); // 2s(1 − s) times 2N²
        (2.0 * t.n * (t.a + t.d) - chance) / (2.0 * t.n * t.n - chance)
    },
    CramerV "cramer_v" => t.delta.abs() / ((t.r1 * t.r0) * (t.c1 * t.c0)).sqrt(),
    GoodmanKruskalTau "goodman_kruskal_tau" => t.delta * t.delta / ((t.r1 * t.r0) * (t.c1 * t.c0)),
    Uncertainty "uncertainty" => t.uncertainty(),
    Jaccard "jaccard" => t.a / (t.a + t.b + t.c),
    Ochiai "ochiai" => t.a / (t.r1 * t.c1).sqrt(),
    EmptyCell "empty_cell" => f64::from(t.has_empty_cell() & t.varies()),
}
