use tickwright_sdk::prelude::*;
use workload::{Position, Velocity};

#[system(parallel)]
fn advance(mut moving: Query<(&mut Position, &Velocity)>) {
    let dt = moving.dt();
    let (positions, velocities) = moving.slices();
    let (positions, velocities): (&mut [f32], &[f32]) =
        (bytemuck::cast_slice_mut(positions), bytemuck::cast_slice(velocities));
    for (position, velocity) in positions.iter_mut().zip(velocities) {
        *position += velocity * dt;
    }
}

plugin!(advance);
