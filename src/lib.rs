//! The kernels of refactor-rs: numbers in, numbers out. The `python` feature adds the bindings.

// Lane loops index several arrays at once, and read better that way than as nested zips.
#![allow(clippy::needless_range_loop)]

pub mod association;
#[cfg(feature = "python")]
mod bindings;
pub mod bits;
pub mod distance;
pub mod extract;
pub mod image;
pub mod isotonic;
pub mod linalg;
pub mod random;
pub mod recovery;
pub mod runtime;
pub mod share;
pub mod sort;
pub mod table;

pub use runtime::Work;
