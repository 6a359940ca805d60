//! Decides whom each creature hunts and where it heads.

use arena::{Creature, Hunt, Position, Velocity};
use tickwright_sdk::prelude::*;

/// How much of the way to its wanted velocity a creature gets in a second.
const AGILITY: f32 = 3.0;

/// The creature that is next in line for a rival. Private state lives in the world too.
#[derive(Resource)]
#[resource(name = "queue")]
struct Queue {
    waiting: Entity,
}

#[system(tick_divisor = 4, entity_budget = 2000)]
fn pick_prey(
    mut hunters: Query<(Entity, &mut Hunt)>,
    living: Lookup<&Creature>,
    mut queue: State<Queue>,
) {
    let (entities, hunts) = hunters.slices();
    let prey = living.get_many(&hunts.iter().map(|hunt| hunt.prey).collect::<Vec<_>>());
    for ((&entity, hunt), prey) in entities.iter().zip(hunts).zip(prey.iter()) {
        if prey.is_none() && entity != queue.waiting {
            hunt.prey = std::mem::replace(&mut queue.waiting, entity);
        }
    }
}

#[system(parallel, throttled_tick_divisor = 2, entity_budget = 4000)]
fn chase(
    mut hunters: Query<(&Position, &mut Velocity, &Creature, &Hunt)>,
    positions: Lookup<&Position>,
) {
    let turn = (AGILITY * hunters.dt()).min(1.0);
    // One look-up for the batch costs far less than one for each row.
    let prey =
        positions.get_many(&hunters.iter_mut().map(|(.., hunt)| hunt.prey).collect::<Vec<_>>());
    for ((position, velocity, creature, _), prey) in hunters.iter_mut().zip(prey.iter()) {
        let wanted = position.heading(prey.copied().unwrap_or(Position::CENTRE), creature.speed);
        velocity.x += (wanted.x - velocity.x) * turn;
        velocity.y += (wanted.y - velocity.y) * turn;
    }
}

plugin!(pick_prey, chase);
