//! Replicates positions, and makes each player an observer at the origin.

use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "position", replicate = "nearby")]
struct Position {
    xy: [f32; 2],
}

#[system]
fn welcome(
    joins: Events<PlayerJoined>,
    mut positions: Inserter<Position>,
    mut observers: Inserter<Observer>,
) {
    for join in &joins {
        positions.insert(join.player, Position { xy: [0.0; 2] });
        observers.insert(join.player, Observer);
    }
}

plugin!(welcome);
