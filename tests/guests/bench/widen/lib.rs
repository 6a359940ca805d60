//! Adds a field to every position.

use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "position")]
struct Position {
    #[field(require)]
    xyz: [f32; 3],
    height: f32,
}

#[system(tick_divisor = 1000)]
fn measure(mut all: Query<&mut Position>) {
    all.iter_mut().for_each(|position| position.height = position.xyz[2]);
}

plugin!(measure);
