//! Blows, wounds and healing.
//!
//! Finding who strikes is parallel, and a parallel system writes only its own rows. So it sends
//! events, and a serial system applies them one at a time.

use arena::{Creature, Died, Health, Hunt, Position};
use tickwright_sdk::prelude::*;

const REACH: f32 = 6.0;
const REST_SECONDS: f32 = 0.6;
const HEALING_PER_SECOND: f32 = 1.5;

#[derive(Event)]
#[event(name = "arena.strike")]
struct Strike {
    attacker: Entity,
    victim: Entity,
    damage: f32,
}

#[system(priority = "high", phase = "fight", parallel)]
fn strike(
    mut hunters: Query<(Entity, &Position, &Creature, &mut Hunt)>,
    positions: Lookup<&Position>,
    mut random: Random,
    mut strikes: Emitter<Strike>,
) {
    let dt = hunters.dt();
    // One look-up for the batch costs far less than one for each row.
    let prey =
        positions.get_many(&hunters.iter_mut().map(|(.., hunt)| hunt.prey).collect::<Vec<_>>());
    for ((attacker, position, creature, hunt), prey) in hunters.iter_mut().zip(prey.iter()) {
        hunt.rest_seconds = (hunt.rest_seconds - dt).max(0.0);
        if hunt.rest_seconds == 0.0 && prey.is_some_and(|&prey| position.distance(prey) < REACH) {
            hunt.rest_seconds = REST_SECONDS;
            strikes.emit(Strike {
                attacker,
                victim: hunt.prey,
                damage: creature.strength * random.range(0.5..1.5),
            });
        }
    }
}

/// A serial system sees its own writes, so two blows in one tick cannot both kill.
#[system(priority = "high", phase = "fight")]
fn wound(
    strikes: Events<Strike>,
    mut healths: Lookup<&mut Health>,
    positions: Lookup<&Position>,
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
            deaths.emit(Died { victim, killer: attacker, at: [at.x, at.y] });
            despawner.despawn(victim);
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
