//! Creatures flock with their own kind, and chase or flee the others.

use arena::{Creature, Health, Hero, Position, Velocity, length};
use tickwright_sdk::prelude::*;

const SIGHT: f32 = 28.0;
const MOST_NEIGHBOURS: u32 = 6;
const ELBOW_ROOM: f32 = 7.0;
/// How much of the way to its wanted velocity a creature gets in a second.
const AGILITY: f32 = 3.0;

type Flock<'a> =
    Query<(Entity, &'a Position, &'a Creature, &'a Health, &'a mut Velocity), Without<Hero>>;

/// Where somebody is watching, every creature steers on every tick.
#[system(
    parallel,
    tier = 0,
    tier = 1,
    min_chunk_size = 256,
    throttled_tick_divisor = 2,
    entity_budget = 8000
)]
fn flock_nearby(
    flock: Flock,
    creatures: Nearby<&Creature>,
    velocities: Lookup<Snapshot<Velocity>>,
) {
    steer(flock, &creatures, &velocities);
}

/// Elsewhere a quarter of them do, each with four times the `dt`.
#[system(
    parallel,
    tier = 2,
    tier = 3,
    cell_amortize = 4,
    min_chunk_size = 256,
    entity_budget = 2000,
    after = "flock_nearby"
)]
fn flock_afar(flock: Flock, creatures: Nearby<&Creature>, velocities: Lookup<Snapshot<Velocity>>) {
    steer(flock, &creatures, &velocities);
}

fn steer(mut flock: Flock, creatures: &Nearby<&Creature>, velocities: &Lookup<Snapshot<Velocity>>) {
    let turn = (AGILITY * flock.dt()).min(1.0);
    // One search for the whole batch costs far less than one for each row.
    let neighbourhoods = creatures.around(flock.slices().0, SIGHT, MOST_NEIGHBOURS);
    let velocities = velocities.get_many(neighbourhoods.entities());

    for ((_, position, creature, health, velocity), neighbours) in
        flock.iter_mut().zip(neighbourhoods.iter())
    {
        // Habit keeps it going, and a slight homesickness keeps it off the wall.
        let homeward = position.heading(Position::CENTRE, 0.05);
        let mut urge = Position {
            x: velocity.x / creature.speed + homeward.x,
            y: velocity.y / creature.speed + homeward.y,
        };
        for Neighbour { offset: [x, y, _], value: other, index, .. } in neighbours {
            let distance = length(x, y).max(0.1);
            let pull = if other.species != creature.species {
                if health.points > health.limit / 2.0 { 0.3 } else { -0.6 }
            } else {
                if let Some(theirs) = velocities.get(index) {
                    urge.x += 0.3 * theirs.x / other.speed;
                    urge.y += 0.3 * theirs.y / other.speed;
                }
                if distance < ELBOW_ROOM { -0.8 } else { 0.1 }
            };
            urge.x += pull * x / distance;
            urge.y += pull * y / distance;
        }
        let wanted = Position::CENTRE.heading(urge, creature.speed);
        velocity.x += (wanted.x - velocity.x) * turn;
        velocity.y += (wanted.y - velocity.y) * turn;
    }
}

plugin!(flock_nearby, flock_afar);
