//! Spawns some entities and moves them.

use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "{{name}}.position")]
struct Position {
    x: f32,
    y: f32,
}

#[derive(Component)]
#[component(name = "{{name}}.velocity")]
struct Velocity {
    x: f32,
    y: f32,
}

/// The keys of `[plugins.{{name}}]` in tickwright.toml.
#[derive(Settings)]
struct Tuning {
    #[field(default = 100)]
    count: u32,
}

#[system(startup)]
fn populate(tuning: Config<Tuning>, mut random: Random, mut spawner: Spawner<(Position, Velocity)>) {
    spawner.spawn_many((0..tuning.count).map(|_| {
        let (x, y) = (random.range(-1.0..1.0), random.range(-1.0..1.0));
        (Position { x: 0.0, y: 0.0 }, Velocity { x, y })
    }));
}

#[system]
fn advance(mut movers: Query<(&mut Position, &Velocity)>) {
    let dt = movers.dt();
    for (position, velocity) in &mut movers {
        position.x += velocity.x * dt;
        position.y += velocity.y * dt;
    }
}

/// A `Query` is one batch, so it takes `All` to count them.
#[system(tick_divisor = 60, tick_offset = 1)]
fn report(movers: All<(), With<Velocity>>, tick: Tick) {
    log::info!("{} entities are moving at tick {}", movers.len(), tick.number());
}

plugin!(populate, advance, report);
