//! Moves everybody but the raider east when a drain begins.

use tickwright_sdk::prelude::*;

#[system(should_run = !drains.is_empty())]
fn evacuate(drains: Events<DrainStarted>, mut players: Query<(Entity, &Player)>, mut door: Door) {
    assert_eq!(drains.of_run()[0].seconds, 0);
    for (entity, player) in players.iter_mut().filter(|(_, player)| &*player.key != "raider") {
        door.transfer(entity, "east", &format!("the bags of {}", player.key));
    }
}

plugin!(evacuate);
