//! Adds a field to `counter`'s component, and cannot run without that plugin.

use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "counter")]
#[repr(C)]
struct Counter {
    #[field(default = Text::truncated("new"))]
    label: Text<12>,
    #[field(require, name = "count")]
    total: u32,
}

#[system(after = "counter")]
fn label(mut counters: Query<&mut Counter>) {
    for counter in &mut counters {
        counter.label = Text::truncated(&format!("at {}", counter.total));
    }
}

plugin!(label);
