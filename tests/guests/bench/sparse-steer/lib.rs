//! Alters a scattered 1% of the positions, and steers just those entities.

use tickwright_sdk::prelude::*;
use workload::{Position, Velocity, kernels};

#[system(parallel)]
fn kick(mut all: Query<&mut Position>, mut random: Random) {
    for hundred in all.slices().chunks_mut(100) {
        let pick = random.below(100) as usize;
        hundred.get_mut(pick).into_iter().for_each(|position| position.xyz[0] += 1.0);
    }
}

#[system(parallel)]
fn react(mut kicked: Query<(&Position, &mut Velocity), Changed<Position>>) {
    let dt = kicked.dt();
    for (position, velocity) in &mut kicked {
        kernels::steer(&position.xyz, &mut velocity.xyz, dt);
    }
}

plugin!(kick, react);
