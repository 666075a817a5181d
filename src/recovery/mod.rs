//! Refactor and Verifactor: loadings from both images, and how well their product recovers the table.

mod arrange;
mod balance;
mod calibrate;
mod dependence;
mod fit;
mod fitted;
mod predict;
mod score;

pub use arrange::Prediction;
pub use fit::{Association, EXACT_UP_TO, Factors, Settings, refactor};
pub use predict::{HeldOut, Partition, held_out};
pub use score::{Scores, Scoring, Target, score};
