//! Measures of association between two vectors.

pub mod bivariate;
pub mod normal;
pub mod polychoric;
pub mod ranks;
pub mod tetrachoric;
pub mod two_by_two;

pub use tetrachoric::ZeroCell;
pub use two_by_two::{Formula, Tables};

use crate::table::Vectors;
use std::sync::Arc;

/// A caller's own measure: fills one value for each table. It must be symmetric in the two vectors.
pub type Custom = Arc<dyn Fn(Tables, &mut [f64]) + Send + Sync>;

#[derive(Clone)]
pub enum Measure {
    /// On graded data `Phi` is Pearson's r, and only it, `Covariance` and `Dot` apply.
    Formula(Formula),
    /// On graded data, the polychoric correlation.
    Tetrachoric(ZeroCell),
    Spearman,
    Kendall,
    /// The mean product of signs about each vector's own median.
    Blomqvist,
    Custom(Custom),
}

impl PartialEq for Measure {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Formula(a), Self::Formula(b)) => a == b,
            (Self::Tetrachoric(a), Self::Tetrachoric(b)) => a == b,
            (Self::Custom(a), Self::Custom(b)) => Arc::ptr_eq(a, b),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Measure {
    pub fn from_name(name: &str, zero_cell: ZeroCell) -> Option<Self> {
        Some(match name {
            "tetrachoric" | "polychoric" => Self::Tetrachoric(zero_cell),
            "pearson" => Self::Formula(Formula::Phi),
            "spearman" => Self::Spearman,
            "kendall" => Self::Kendall,
            "blomqvist" => Self::Blomqvist,
            _ => Self::Formula(Formula::from_name(name)?),
        })
    }

    /// Whether graded responses are first split into low and high.
    pub fn splits(&self) -> bool {
        *self == Self::Formula(Formula::Quadrant)
    }

    /// Other vectors, or a simpler measure, with the same image; `None` where neither changes.
    pub fn simplify(&self, vectors: &Vectors, complete: bool) -> (Self, Option<Vectors>) {
        let phi = Self::Formula(Formula::Phi);
        match (self, vectors) {
            (Self::Blomqvist, _) => {
                (Self::Formula(Formula::Dot), Some(Vectors::Graded(ranks::signs(&vectors.as_codes()))))
            }
            (Self::Spearman | Self::Kendall, Vectors::Binary(_)) => (phi, None),
            (Self::Spearman, Vectors::Graded(codes)) => {
                (if complete { phi } else { Self::Spearman }, Some(Vectors::Graded(ranks::midranks(codes))))
            }
            _ => (self.clone(), None),
        }
    }

    /// Whether a value costs far more than a look-up.
    pub fn is_costly(&self) -> bool {
        !matches!(self, Self::Formula(formula) if *formula != Formula::Uncertainty)
    }

    /// The measure of each 2 × 2 table, with `undefined` where it has no finite value.
    pub fn evaluate(&self, tables: Tables, undefined: f64, out: &mut [f64]) {
        match self {
            Self::Formula(formula) => formula.evaluate(tables, out),
            Self::Tetrachoric(zero_cell) => tetrachoric::from_own_margins(tables, *zero_cell, out),
            Self::Custom(function) => function(tables, out),
            Self::Spearman | Self::Kendall | Self::Blomqvist => unreachable!("simplified before use"),
        }
        replace_undefined(out, undefined);
    }
}

crate::runtime::simd::vectorized! {
    pub fn replace_undefined(values: &mut [f64], undefined: f64) {
        for value in values {
            *value = if value.abs() < f64::INFINITY { *value } else { undefined };
        }
    }
}
