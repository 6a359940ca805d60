//! Keeps a count in its own memory, which is what a replay should find out.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use tickwright_sdk::prelude::*;

#[derive(Resource)]
#[resource(name = "memory")]
struct Memory {
    calls: u32,
}

#[system]
fn remember(tick: Tick, mut memory: ResMut<Memory>) {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let calls = CALLS.fetch_add(1, Relaxed);
    if tick.number() >= 17 {
        memory.calls = calls;
    }
}

plugin!(remember);
