//! Creatures flock with their own kind, and chase or flee the others.

use arena::{Bounds, Creature, Health, Hero, Position, Velocity, length};
use tickwright_sdk::prelude::*;

const SIGHT: f32 = 28.0;
const MOST_NEIGHBOURS: u32 = 6;
const ELBOW_ROOM: f32 = 7.0;
/// How much of the way to its wanted velocity a creature gets in a second.
const AGILITY: f32 = 3.0;
/// A creature begins to turn this far from the wall.
const WALL_MARGIN: f32 = 50.0;
/// The urge to turn, at the wall. It must outweigh habit and a flock, which together reach about 3.
const WALL_FEAR: f32 = 6.0;
/// A slight pull to the centre, as whatever walks straight on spends most time near the wall.
const HOMESICKNESS: f32 = 0.04;
/// The most that each creature pulls its own way. With no whims, flocks only ever merge, until each
/// species is one herd that circles the arena and seldom meets another.
const WHIM: f32 = 0.55;
const WHIM_TICKS: u64 = 240;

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
    bounds: Res<Bounds>,
    tick: Tick,
) {
    steer(flock, &creatures, &velocities, bounds.radius, &tick);
}

/// Elsewhere a sixth of them do, each with six times the `dt`.
#[system(
    parallel,
    tier = 2,
    tier = 3,
    cell_amortize = 6,
    min_chunk_size = 256,
    entity_budget = 2000,
    after = "flock_nearby"
)]
fn flock_afar(
    flock: Flock,
    creatures: Nearby<&Creature>,
    velocities: Lookup<Snapshot<Velocity>>,
    bounds: Res<Bounds>,
    tick: Tick,
) {
    steer(flock, &creatures, &velocities, bounds.radius, &tick);
}

fn steer(
    mut flock: Flock,
    creatures: &Nearby<&Creature>,
    velocities: &Lookup<Snapshot<Velocity>>,
    arena_radius: f32,
    tick: &Tick,
) {
    let turn = (AGILITY * flock.dt()).min(1.0);
    let margin = WALL_MARGIN.min(arena_radius / 2.0);
    let period_seed = Random::from_seed(tick.number() / WHIM_TICKS).bits();
    // One search for the whole batch costs far less than one for each row.
    let neighbourhoods = creatures.around(flock.slices().0, SIGHT, MOST_NEIGHBOURS);
    let velocities = velocities.get_many(neighbourhoods.entities());

    for ((entity, position, creature, health, velocity), neighbours) in
        flock.iter_mut().zip(neighbourhoods.iter())
    {
        // A stream of the creature's own gives the same whim for a while, with nothing stored.
        let mut whims = Random::from_seed(entity.to_bits() ^ period_seed);
        let into_margin = 1.0 - (arena_radius - length(position.x, position.y)) / margin;
        let homeward =
            position.heading(Position::CENTRE, HOMESICKNESS + WALL_FEAR * into_margin.max(0.0));
        // Habit keeps it going.
        let mut urge = Position {
            x: velocity.x / creature.speed + homeward.x + whims.range(-WHIM..WHIM),
            y: velocity.y / creature.speed + homeward.y + whims.range(-WHIM..WHIM),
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
