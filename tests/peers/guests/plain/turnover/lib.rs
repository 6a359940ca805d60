//! Spawns entities that live for one tick, and among them a few that live for ever.

use common::{Number, Target};
use tickwright_sdk::prelude::*;

#[derive(Settings)]
struct Rates {
    spawns_per_tick: u32,
    spawns_per_survivor: u32,
}

/// A survivor has no target. Every other entity targets the one that was spawned before it.
#[system]
fn spawn(rates: Config<Rates>, mut spawner: Spawner<Number>, mut targets: Inserter<Target>) {
    let mut previous = Entity::NONE;
    for number in 0..rates.spawns_per_tick {
        let entity = spawner.spawn(Number { value: number });
        if number % rates.spawns_per_survivor != 0 {
            targets.insert(entity, Target { entity: previous });
        }
        previous = entity;
    }
}

/// The look-up is here so that whatever serves look-ups meets every id too.
#[system]
fn despawn(
    mut doomed: Query<(Entity, &Number, &Target)>,
    numbers: Lookup<&Number>,
    mut despawner: Despawner,
) {
    for (entity, number, target) in &mut doomed {
        let previous = numbers.get(target.entity).map(|it| it.value);
        assert_eq!(previous, Some(number.value - 1));
        despawner.despawn(entity);
    }
}

plugin!(spawn, despawn);
