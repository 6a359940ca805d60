//! Each entity steers by its nearest neighbours, and moves.

use common::{
    Boid, Number, Position, Size,
    kernels::{self, NEIGHBOURS, SIGHT},
};
use tickwright_sdk::prelude::*;

#[system(startup)]
fn spawn(size: Config<Size>, mut spawner: Spawner<(Number, Position, Boid)>) {
    spawner.spawn_many((0..size.entities).map(|number| {
        (
            Number { value: number },
            Position::new(kernels::start_position(number, size.entities)),
            Boid::new(kernels::start_velocity(number)),
        )
    }));
}

#[system(parallel)]
fn steer(mut boids: Query<(Entity, &mut Boid)>, others: Nearby<Snapshot<Boid>>) {
    let dt = boids.dt();
    let neighbourhoods = others.around(boids.slices().0, SIGHT, NEIGHBOURS as u32);
    for ((_, boid), neighbours) in boids.iter_mut().zip(neighbourhoods.iter()) {
        let seen =
            neighbours.map(|other| ([other.offset[0], other.offset[1]], other.value.velocity));
        boid.velocity = kernels::flock(boid.velocity, seen, dt);
    }
}

#[system(parallel, after = "steer")]
fn fly(mut boids: Query<(&mut Position, &Boid)>, size: Config<Size>) {
    let (dt, side) = (boids.dt(), kernels::world_side(size.entities));
    for (position, boid) in &mut boids {
        kernels::advance(&mut position.xy, boid.velocity, dt);
        kernels::wrap(&mut position.xy, side);
    }
}

plugin!(spawn, steer, fly);
