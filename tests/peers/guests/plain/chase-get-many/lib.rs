//! Each entity heads for its target. A batch reads its targets' positions with one `get_many`.

use common::{Position, Target, Velocity, kernels, systems};
use tickwright_sdk::prelude::*;

#[system(parallel)]
fn chase(mut chasers: Query<(&Position, &Target, &mut Velocity)>, positions: Lookup<&Position>) {
    let targets: Vec<Entity> = chasers.iter_mut().map(|(_, target, _)| target.entity).collect();
    let goals = positions.get_many(&targets);
    for ((position, _, velocity), goal) in chasers.iter_mut().zip(goals.iter()) {
        if let Some(goal) = goal {
            velocity.xy = kernels::chase(position.xy, goal.xy);
        }
    }
}

plugin!(systems::spawn_chasers, chase, systems::advance);
