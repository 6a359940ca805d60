//! Moves everything that has a velocity. Players notice this first, so it is critical.

use arena::{Bounds, Position, Velocity};
use tickwright_sdk::prelude::*;

#[system(priority = "critical", phase = "move", parallel)]
fn advance(mut moving: Query<(&mut Position, &Velocity)>, bounds: Res<Bounds>) {
    let dt = moving.dt();
    for (position, velocity) in &mut moving {
        let moved = Position { x: position.x + velocity.x * dt, y: position.y + velocity.y * dt };
        *position = moved.within(bounds.radius);
    }
}

plugin!(advance);
