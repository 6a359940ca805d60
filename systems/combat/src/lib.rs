//! Blows, wounds and healing.
//!
//! Finding who strikes is parallel, and a parallel system writes only its own rows. So it sends
//! events, and a serial system applies them one at a time.

use arena::{Creature, Died, Health, Hero, Position, Stamina, Strike};
use tickwright_sdk::prelude::*;

const REACH: f32 = 6.0;
const REST_SECONDS: f32 = 0.6;
const HEALING_PER_SECOND: f32 = 1.5;

#[system(priority = "high", phase = "fight", parallel)]
fn strike(
    mut fighters: Query<(Entity, &Creature, &mut Stamina)>,
    creatures: Nearby<&Creature>,
    mut random: Random,
    mut strikes: Emitter<Strike>,
) {
    let dt = fighters.dt();
    fighters.iter_mut().for_each(|(.., stamina)| stamina.rest_seconds -= dt);
    let mut rested: Vec<_> =
        fighters.iter_mut().filter(|(.., stamina)| stamina.rest_seconds <= 0.0).collect();

    let in_reach =
        creatures.around(&rested.iter().map(|&(entity, ..)| entity).collect::<Vec<_>>(), REACH, 4);
    for ((attacker, creature, stamina), mut others) in rested.iter_mut().zip(in_reach.iter()) {
        stamina.rest_seconds = REST_SECONDS * random.range(0.5..1.5);
        // Heroes also strike each other. Whether that hurts is up to the hooks.
        let is_hero = creature.species == Creature::HERO;
        let stranger = others.clone().find(|other| other.value.species != creature.species);
        if let Some(victim) = stranger.or_else(|| others.next().filter(|_| is_hero)) {
            let damage = creature.strength * random.range(0.5..1.5);
            strikes.emit(Strike { attacker: *attacker, victim: victim.entity, damage });
        }
    }
}

/// A serial system sees its own writes, so two blows in one tick cannot both kill.
#[system(priority = "high", phase = "fight")]
fn wound(
    strikes: Events<Strike>,
    mut healths: Lookup<&mut Health>,
    positions: Lookup<&Position>,
    realms: Lookup<&InRealm>,
    heroes: Lookup<&Hero>,
    mut deaths: Emitter<Died>,
    mut despawner: Despawner,
) {
    for &Strike { attacker, victim, damage } in &strikes {
        let killed = healths.update(victim, |health| {
            let was_alive = health.points > 0.0;
            health.points -= damage;
            was_alive && health.points <= 0.0
        });
        if killed == Some(true) {
            let at = positions.get(victim).unwrap_or(Position::CENTRE);
            let realm = realms.get(victim).map_or(Entity::NONE, |it| it.realm);
            deaths.emit(Died { victim, killer: attacker, at: [at.x, at.y], realm });
            if heroes.get(victim).is_none() {
                despawner.despawn(victim);
            }
        }
    }
}

/// `dt` grows with the divisor, so throttling does not slow the healing.
#[system(phase = "upkeep", throttled_tick_divisor = 3)]
fn heal(mut living: Query<&mut Health>) {
    let dt = living.dt();
    for health in &mut living {
        health.points = (health.points + HEALING_PER_SECOND * dt).min(health.limit);
    }
}

plugin!(strike, wound, heal);
