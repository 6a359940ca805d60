//! What the gameplay workloads' plugins share.

mod components;
pub mod kernels;
pub mod systems;

pub use components::*;
