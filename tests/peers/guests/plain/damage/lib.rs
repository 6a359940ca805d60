//! Weapons that are ready emit hits, and a serial system applies each by id.

use common::{
    Health, Number, Size, Target,
    kernels::{self, FULL_HEALTH, RELOAD_TICKS},
    systems,
};
use tickwright_sdk::prelude::*;

#[derive(Component)]
#[component(name = "weapon")]
struct Weapon {
    ticks_left: u32,
    damage: f32,
}

#[derive(Event)]
#[event(name = "hit")]
struct Hit {
    victim: Entity,
    damage: f32,
}

#[system(startup)]
fn spawn(
    size: Config<Size>,
    mut spawner: Spawner<(Number, Health, Weapon)>,
    mut targets: Inserter<Target>,
) {
    let fighters = spawner.spawn_many((0..size.entities).map(|number| {
        let weapon = Weapon {
            ticks_left: kernels::start_reload(number),
            damage: kernels::damage_of(number),
        };
        (Number { value: number }, Health::new(FULL_HEALTH, FULL_HEALTH), weapon)
    }));
    systems::assign_targets(&fighters.collect::<Vec<_>>(), &mut targets);
}

#[system(parallel)]
fn attack(mut fighters: Query<(&mut Weapon, &Target)>, mut hits: Emitter<Hit>) {
    for (weapon, target) in &mut fighters {
        if kernels::count_down(&mut weapon.ticks_left, RELOAD_TICKS) {
            hits.emit(Hit { victim: target.entity, damage: weapon.damage });
        }
    }
}

/// The limit on events is raised because the largest size emits more than the default in a tick.
#[system]
fn apply(hits: Events<Hit, 65_536>, mut healths: Lookup<&mut Health>) {
    for hit in &hits {
        healths.update(hit.victim, |health| {
            kernels::hurt(&mut health.points, health.limit, hit.damage);
        });
    }
}

plugin!(spawn, attack, apply);
