//! Fills the arena, and keeps it full.

mod species;

use arena::{Bounds, Creature, Health, Position, Stamina, Velocity};
use tickwright_sdk::prelude::*;

/// `[plugins.spawning]` in the config.
#[derive(Settings)]
struct Tuning {
    #[field(default = 5000)]
    population: u32,
    #[field(default = 600.0)]
    arena_radius: f32,
    /// Spreads a big change of population over some ticks.
    #[field(default = 200)]
    most_births_per_tick: u32,
}

#[derive(Resource)]
#[resource(name = "arena.census")]
struct Census {
    /// Counted since the last births.
    creatures: u32,
    born: u64,
}

type Newborn = (Position, Velocity, Creature, Health, Stamina);

fn newborn(random: &mut Random, arena_radius: f32) -> Newborn {
    let table = species::table();
    let index = random.below(table.len() as u32);
    let species = &table[index as usize];
    (
        Position::random(random, arena_radius),
        Velocity::random(random, species.speed),
        Creature { species: index, speed: species.speed, strength: species.strength },
        Health { points: species.health, limit: species.health },
        Stamina::defaults(),
    )
}

/// Runs once in the life of a world, so a reload does not double the crowd.
#[system(startup, phase = "spawn", before = "replenish")]
fn populate(
    tuning: Config<Tuning>,
    mut random: Random,
    mut census: ResMut<Census>,
    mut spawner: Spawner<Newborn>,
) {
    spawner.spawn_many((0..tuning.population).map(|_| newborn(&mut random, tuning.arena_radius)));
    census.creatures += tuning.population;
    census.born += u64::from(tuning.population);

    let names: Vec<&str> = species::table().iter().map(|species| species.name.as_str()).collect();
    log::info!("{} creatures enter the arena: {}", tuning.population, names.join(", "));
}

/// The host spends the most on what is near an observer, so the arena has a few.
#[system(startup, phase = "spawn")]
fn post_wardens(
    tuning: Config<Tuning>,
    mut random: Random,
    mut wardens: Spawner<(Position, Observer)>,
) {
    wardens
        .spawn_many((0..3).map(|_| (Position::random(&mut random, tuning.arena_radius), Observer)));
}

/// A query system is called once per batch, so it adds to the count and does not set it.
#[system(
    priority = "high",
    phase = "spawn",
    realm_rate = "full",
    before = "populate",
    before = "replenish"
)]
fn count(creatures: Query<(), With<Creature>>, mut census: ResMut<Census>) {
    census.creatures += creatures.len() as u32;
}

#[system(priority = "high", phase = "spawn")]
fn replenish(
    tuning: Config<Tuning>,
    mut random: Random,
    mut census: ResMut<Census>,
    mut bounds: ResMut<Bounds>,
    mut spawner: Spawner<Newborn>,
) {
    bounds.radius = tuning.arena_radius;
    let births =
        tuning.population.saturating_sub(census.creatures).min(tuning.most_births_per_tick);
    spawner.spawn_many((0..births).map(|_| newborn(&mut random, bounds.radius)));
    census.creatures = 0;
    census.born += u64::from(births);
}

plugin!(populate, post_wardens, count, replenish);
