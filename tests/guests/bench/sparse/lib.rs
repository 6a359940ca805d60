//! Alters a scattered 1% of the velocities, and moves just those entities.

use tickwright_sdk::prelude::*;
use workload::{Position, Velocity, kernels};

#[system(parallel)]
fn kick(mut all: Query<&mut Velocity>, mut random: Random) {
    for hundred in all.slices().chunks_mut(100) {
        let pick = random.below(100) as usize;
        hundred.get_mut(pick).into_iter().for_each(|velocity| velocity.xyz[0] += 1.0);
    }
}

#[system(parallel)]
fn react(mut kicked: Query<(&mut Position, &Velocity), Changed<Velocity>>) {
    let dt = kicked.dt();
    for (position, velocity) in &mut kicked {
        kernels::advance(&mut position.xyz, &velocity.xyz, dt);
    }
}

plugin!(kick, react);
