//! Burns fuel and sends more events than its consumer takes, for a while.

use tickwright_sdk::prelude::*;

#[derive(Settings)]
struct Load {
    spins: u32,
    jobs_per_tick: u32,
    #[field(default = u64::MAX)]
    until_tick: u64,
}

#[derive(Event)]
#[event(name = "job")]
struct Job;

#[derive(Resource)]
#[resource(name = "done")]
struct Done {
    jobs: u32,
}

#[system(priority = "critical")]
fn produce(load: Config<Load>, tick: Tick, mut jobs: Emitter<Job>) {
    if tick.number() < load.until_tick {
        (0..load.spins).for_each(|spin| _ = std::hint::black_box(spin));
        (0..load.jobs_per_tick).for_each(|_| jobs.emit(Job));
    }
}

#[system(throttled_tick_divisor = 4)]
fn consume(jobs: Events<Job, 10>, mut done: ResMut<Done>) {
    done.jobs += jobs.len() as u32;
}

plugin!(produce, consume);
