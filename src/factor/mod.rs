//! The hot loops of exploratory factor analysis.

pub mod criteria;
pub mod glasso;
pub mod group_lasso;
pub mod permutation;
pub mod rotation;
