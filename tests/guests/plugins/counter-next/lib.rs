//! A later build of `counter`: it counts in thousands, and has a new field in front.

use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "counter")]
#[repr(C)]
struct Counter {
    #[field(default = 7)]
    lucky: u64,
    count: u32,
}

#[system(startup)]
fn spawn(mut spawner: Spawner<Counter>) {
    spawner.spawn(Counter::defaults());
}

#[system]
fn count(mut counters: Query<&mut Counter>) {
    for counter in &mut counters {
        counter.count += 1000;
    }
}

plugin!(spawn, count);
