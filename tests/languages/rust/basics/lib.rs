//! What works on both targets, and systems that are slow or stuck at known lines.

use std::{hint::black_box, time::Instant};

use tickwright_sdk::prelude::*;

#[derive(Settings)]
struct Plan {
    stuck: bool,
    slow: bool,
}

#[derive(Component)]
#[component(name = "ballast")]
struct Ballast {
    weights: [u64; 32],
}

#[system]
fn speak() {
    print!("from ");
    println!("println");
    eprintln!("from eprintln");
    dbg!(1 + 1);
    log::info!("from the prelude's log");
    ::log::warn!("from the log crate");
    println!("rolled {}", rand::random::<u64>());
}

#[system]
fn clock(tick: Tick) {
    if tick.number() == 0 {
        println!("took {:?}", Instant::now().elapsed());
    }
}

fn churn(turns: u64) {
    for turn in 0..turns {
        black_box(turn); // The busy line.
    }
}

#[system]
fn stick(plan: Config<Plan>) {
    if plan.stuck {
        churn(u64::MAX); // The stuck call.
    }
}

#[system(startup)]
fn load(plan: Config<Plan>, mut spawner: Spawner<Ballast>) {
    spawner.spawn_many((0..u32::from(plan.slow) * 8000).map(|_| Ballast { weights: [1; 32] }));
}

#[system]
fn toil(mut loads: Query<&mut Ballast>) {
    churn(1000); // The quick call.
    churn(10_000_000); // The slow call.
    for load in &mut loads {
        load.weights[0] += 1;
    }
}

plugin!(speak, clock, stick, load, toil);
