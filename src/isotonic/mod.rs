//! Isotonic regression, and the rank statistics that come from the same sort.

pub mod concordance;
pub mod pava;
mod regression;

pub use regression::{Step, fit_ordered, fit_steps};
