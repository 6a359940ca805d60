//! Moves everything that has a velocity. Players notice this first, so it is critical.

use arena::{Bounds, Position, Velocity};
use tickwright_sdk::prelude::*;

#[system(priority = "critical", phase = "move", parallel)]
fn advance(mut moving: Query<(&mut Position, &Velocity)>, bounds: Res<Bounds>) {
    let dt = moving.dt();
    for (position, velocity) in &mut moving {
        let (x, y) = (position.x + velocity.x * dt, position.y + velocity.y * dt);
        // Whatever would cross the wall slides along it.
        let scale = (bounds.radius / arena::length(x, y)).min(1.0);
        *position = Position { x: x * scale, y: y * scale };
    }
}

plugin!(advance);
