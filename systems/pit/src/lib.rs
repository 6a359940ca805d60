//! A second realm, where victors fight each other for a while. Nobody watches it, so it runs at a
//! quarter of the rate, and the other plugins need not know that it is there.

use arena::{Died, Hero, Position};
use tickwright_sdk::prelude::*;

const RADIUS: f32 = 90.0;
const STAY_SECONDS: f32 = 8.0;
/// Of being sent down, after a kill.
const CHANCE: f32 = 0.05;

#[derive(Resource)]
#[resource(name = "arena.pit")]
struct Pit {
    realm: Entity,
}

#[derive(Component)]
#[component(name = "arena.champion")]
struct Champion {
    seconds_left: f32,
}

#[system(startup, phase = "spawn")]
fn dig(mut realms: Spawner<Realm>, mut pit: ResMut<Pit>) {
    pit.realm = realms.spawn(Realm::new("pit", 4));
}

#[system(phase = "upkeep", requires = "dig")]
fn summon(
    deaths: Events<Died>,
    pit: Res<Pit>,
    heroes: Lookup<Snapshot<Hero>>,
    mut random: Random,
    mut commands: Commands<(InRealm, Champion)>,
) {
    let chosen = deaths.iter().filter(|death| death.realm == Entity::NONE && random.chance(CHANCE));
    for death in chosen.filter(|death| heroes.get(death.killer).is_none()) {
        let champion = Champion { seconds_left: STAY_SECONDS };
        commands.insert(death.killer, (InRealm { realm: pit.realm }, champion));
    }
}

#[system(phase = "move", realm = "pit", after = "movement")]
fn confine(
    mut inmates: Query<(Entity, &mut Position, &mut Champion)>,
    mut commands: Commands<(InRealm, Champion)>,
) {
    let dt = inmates.dt();
    for (entity, position, champion) in &mut inmates {
        *position = position.within(RADIUS);
        champion.seconds_left -= dt;
        if champion.seconds_left <= 0.0 {
            commands.remove::<(InRealm, Champion)>(entity);
        }
    }
}

plugin!(dig, summon, confine);
