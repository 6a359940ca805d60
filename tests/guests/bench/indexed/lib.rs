//! Adds an index to every position.

use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "position", require)]
struct Position {
    #[field(index)]
    xyz: [f32; 3],
}

#[system(tick_divisor = 1000)]
fn report(positions: Index<Position>) {
    log::debug!("the westmost is {:?}", positions.lowest(1).entities());
}

plugin!(report);
