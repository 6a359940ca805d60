//! A few look-ups by id into a large world, which is still or moving.

use common::{Position, Velocity, kernels, systems};
use tickwright_sdk::prelude::*;

#[derive(Settings)]
struct Population {
    entities: u32,
    moving: bool,
}

/// The benchmark chooses the entities before each tick, and checks the positions after it.
#[derive(Resource)]
#[resource(name = "probe")]
struct Probe {
    count: u32,
    entities: [Entity; 10],
    positions: [[f32; 2]; 10],
}

#[system(startup)]
fn spawn(
    population: Config<Population>,
    mut still: Spawner<Position>,
    mut moving: Spawner<(Position, Velocity)>,
) {
    let numbers = 0..population.entities;
    let position = |number| Position::new(kernels::start_position(number, population.entities));
    if population.moving {
        moving
            .spawn_many(numbers.map(|number| {
                (position(number), Velocity { xy: kernels::start_velocity(number) })
            }));
    } else {
        still.spawn_many(numbers.map(position));
    }
}

#[system(phase = "last")]
fn look_up(mut probe: ResMut<Probe>, positions: Lookup<&Position>) {
    let probe = &mut *probe;
    for index in 0..probe.count as usize {
        if let Some(position) = positions.get(probe.entities[index]) {
            probe.positions[index] = position.xy;
        }
    }
}

plugin!(spawn, systems::advance, look_up);
