//! Item response models by marginal maximum likelihood, and the Rasch model by conditional likelihood.

pub mod conditional;
pub mod curvature;
pub mod items;
pub mod marginal;
pub mod patterns;
pub mod search;
pub mod weigh;
