//! Whole host ticks through the public SDK, with fuel, the deadline and transactions on, beside
//! native code. `tests/peers` has the ratios, and checks that the results are equal.

mod support;

use criterion::{Criterion, Throughput};
use support::{hecs_move, hecs_steer, hecs_world, host, tick};

const ENTITIES: u32 = 100_000;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for (plugin, native) in [
        ("move-slices", hecs_move as fn(&mut hecs::World)),
        ("move-rows", hecs_move),
        ("steer", hecs_steer),
    ] {
        let mut group = criterion.benchmark_group(plugin);
        group.throughput(Throughput::Elements(ENTITIES.into()));
        let (mut host, mut world) = (host(&[plugin], ENTITIES, 1), hecs_world(ENTITIES));
        group.bench_function("tickwright", |bencher| bencher.iter(|| tick(&mut host)));
        group.bench_function("native", |bencher| bencher.iter(|| native(&mut world)));
    }
}
