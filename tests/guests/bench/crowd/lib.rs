use tickwright_sdk::prelude::*;
use workload::{Position, Velocity, kernels};

#[derive(Settings)]
struct Size {
    entities: u32,
}

#[system(startup)]
fn spawn(size: Config<Size>, mut spawner: Spawner<(Position, Velocity)>) {
    let starts = (0..size.entities).map(kernels::start);
    spawner.spawn_many(
        starts.map(|(position, velocity)| (Position { xyz: position }, Velocity { xyz: velocity })),
    );
}

plugin!(spawn);
