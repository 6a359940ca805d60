//! Whole host ticks through the public SDK, with fuel, the deadline and transactions on, beside
//! native code. `cargo bench --bench boundary -- ratios` prints only the ratios.

#[allow(dead_code, reason = "the benchmarks use different parts")]
mod support;

use criterion::{Criterion, Throughput};
use serde_json::json;
use support::{Position, Velocity, hecs_move, hecs_steer, hecs_world, host, race, tick};

const ENTITIES: u32 = 100_000;

type Native = fn(&mut hecs::World);

/// The ratio's name, the plugin, and its peer.
const RACES: [(&str, &str, Native); 3] = [
    ("move_slices_vs_hecs", "move-slices", hecs_move),
    ("move_rows_vs_hecs", "move-rows", hecs_move),
    ("steer_vs_native", "steer", hecs_steer),
];

fn assert_same_results(plugin: &str, native: Native) {
    let (mut host, mut world) = (host(&[plugin], 3000, 1), hecs_world(3000));
    for _ in 0..5 {
        tick(&mut host);
        native(&mut world);
    }
    let entities = host.world().entities_with("position");
    for (entity, (position, velocity)) in
        entities.into_iter().zip(world.query_mut::<(&Position, &Velocity)>())
    {
        assert_eq!(host.world().component(entity, "position"), Some(json!({"xyz": position.0})));
        assert_eq!(host.world().component(entity, "velocity"), Some(json!({"xyz": velocity.0})));
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for (_, plugin, native) in RACES {
        assert_same_results(plugin, native);
        let mut group = criterion.benchmark_group(plugin);
        group.throughput(Throughput::Elements(ENTITIES.into()));
        let (mut host, mut world) = (host(&[plugin], ENTITIES, 1), hecs_world(ENTITIES));
        group.bench_function("tickwright", |bencher| bencher.iter(|| tick(&mut host)));
        group.bench_function("native", |bencher| bencher.iter(|| native(&mut world)));
    }

    for (name, plugin, native) in RACES {
        let (mut host, mut world) = (host(&[plugin], ENTITIES, 1), hecs_world(ENTITIES));
        race(name, || tick(&mut host), || native(&mut world));
    }
    let (mut two, mut one) = (host(&["steer"], ENTITIES, 2), host(&["steer"], ENTITIES, 1));
    race("steer_two_workers_vs_one", || tick(&mut two), || tick(&mut one));
    let (mut large, mut small) =
        (host(&["move-slices"], ENTITIES, 1), host(&["move-slices"], ENTITIES / 10, 1));
    race("move_10x_entities", || tick(&mut large), || tick(&mut small));
}
