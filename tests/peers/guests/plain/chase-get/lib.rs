//! Each entity heads for its target, whose position it reads with one `get`.

use common::{Position, Target, Velocity, kernels, systems};
use tickwright_sdk::prelude::*;

#[system(parallel)]
fn chase(mut chasers: Query<(&Position, &Target, &mut Velocity)>, positions: Lookup<&Position>) {
    for (position, target, velocity) in &mut chasers {
        if let Some(goal) = positions.get(target.entity) {
            velocity.xy = kernels::chase(position.xy, goal.xy);
        }
    }
}

plugin!(systems::spawn_chasers, chase, systems::advance);
