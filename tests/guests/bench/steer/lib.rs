use tickwright_sdk::prelude::*;
use workload::{Position, Velocity, kernels};

#[system(parallel)]
fn steer(mut moving: Query<(&Position, &mut Velocity)>) {
    let dt = moving.dt();
    for (position, velocity) in &mut moving {
        kernels::steer(&position.xyz, &mut velocity.xyz, dt);
    }
}

plugin!(steer);
