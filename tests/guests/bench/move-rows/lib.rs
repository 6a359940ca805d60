use tickwright_sdk::prelude::*;
use workload::{Position, Velocity, kernels};

#[system(parallel)]
fn advance(mut moving: Query<(&mut Position, &Velocity)>) {
    let dt = moving.dt();
    for (position, velocity) in &mut moving {
        kernels::advance(&mut position.xyz, &velocity.xyz, dt);
    }
}

plugin!(advance);
