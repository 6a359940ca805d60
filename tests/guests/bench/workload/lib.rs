//! What the benchmarks' plugins share.

pub mod kernels;

use bytemuck::{Pod, Zeroable};
use tickwright_sdk::prelude::*;

#[derive(Component, Clone, Copy, Pod, Zeroable)]
#[component(name = "position")]
#[repr(C)]
pub struct Position {
    pub xyz: [f32; 3],
}

#[derive(Component, Clone, Copy, Pod, Zeroable)]
#[component(name = "velocity")]
#[repr(C)]
pub struct Velocity {
    pub xyz: [f32; 3],
}
