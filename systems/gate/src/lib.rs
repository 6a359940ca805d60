//! A gate to another shard. The host takes the hero along, with all that it carries.

use arena::{Hero, Position};
use tickwright_sdk::prelude::*;

/// `[plugins.gate]` in the config.
#[derive(Settings)]
struct Tuning {
    /// It leads to the first of these that is in `[shards]`, which lists the other shards only. So
    /// all can have the same list.
    shards: List<Text<32>, 8>,
}

#[derive(Resource)]
#[resource(name = "arena.gate", replicate = "everybody")]
struct Gate {
    x: f32,
    #[field(default = -130.0)]
    y: f32,
    #[field(default = 12.0)]
    radius: f32,
}

/// A hero comes out in the middle, whether of another shard or of this one.
#[system(phase = "upkeep", tick_divisor = 3)]
fn cross(
    heroes: All<(Entity, &Hero, &Position)>,
    gate: Res<Gate>,
    tuning: Config<Tuning>,
    mut places: Inserter<Position>,
    mut door: Door,
) {
    let middle = Position { x: gate.x, y: gate.y };
    for (entity, hero, _) in heroes.iter().filter(|(.., at)| at.distance(middle) < gate.radius) {
        places.insert(entity, Position::CENTRE);
        for shard in tuning.shards.iter() {
            door.transfer(hero.player, shard, "");
        }
    }
}

#[system(phase = "upkeep")]
fn explain(failures: Events<TransferFailed>, tuning: Config<Tuning>, mut messenger: Messenger) {
    for (index, TransferFailed { player, reason, .. }) in failures.iter().enumerate() {
        let tries = failures[..=index].iter().filter(|it| it.player == *player).count();
        if &**reason != "unknown-shard" {
            messenger.send(*player, format!("The gate is shut for now ({reason})."));
        } else if tries == tuning.shards.len() {
            messenger.send(*player, "The gate leads nowhere, as no other shard runs.");
        }
    }
}

plugin!(cross, explain);
