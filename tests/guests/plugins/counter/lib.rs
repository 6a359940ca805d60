//! One entity whose count rises by one each tick.

use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "counter")]
struct Counter {
    count: u32,
}

#[derive(Settings)]
struct Tuning {
    #[field(default = 1)]
    step: u32,
}

#[system(startup)]
fn spawn(mut spawner: Spawner<Counter>) {
    spawner.spawn(Counter { count: 0 });
}

#[system]
fn count(mut counters: Query<&mut Counter>, tuning: Config<Tuning>) {
    for counter in &mut counters {
        counter.count += tuning.step;
    }
}

plugin!(spawn, count);
