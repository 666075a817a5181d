//! The hot loops of exploratory factor analysis.

pub mod criteria;
pub mod glasso;
pub mod permutation;
pub mod rotation;
