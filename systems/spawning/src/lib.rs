//! Fills the arena, and keeps it full.

mod species;

use arena::{Bounds, Creature, Health, Position, Stamina, Strike, Velocity};
use species::{MOST_SPECIES, Species};
use tickwright_sdk::prelude::*;

/// A species starves while it has this many more members than twice the scarcest's.
const FAMINE_SURPLUS: u32 = 10;
/// Of a starving species, the share that dies.
const STARVED_PER_SECOND: f32 = 0.02;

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
    creatures: u32,
    /// In the order of the table.
    by_species: List<u32, MOST_SPECIES>,
    born: u64,
}

type Newborn = (Position, Velocity, Creature, Health, Stamina);

impl Census {
    fn is_starving(&self, species: u32) -> bool {
        let scarcest = self.by_species.iter().min().unwrap_or(&0);
        let members = self.by_species.get(species as usize);
        members.is_some_and(|&members| members >= 2 * scarcest + FAMINE_SURPLUS)
    }

    /// Counts in a creature of the scarcest species. The weak die soonest, so with equal births the
    /// strongest would come to fill the arena.
    fn newborn(&mut self, table: &[Species], random: &mut Random, arena_radius: f32) -> Newborn {
        let index = (0..table.len()).min_by_key(|&it| self.by_species[it]).unwrap_or(0);
        self.by_species[index] += 1;
        self.creatures += 1;
        self.born += 1;
        let Species { speed, strength, health, .. } = table[index];
        (
            Position::random(random, arena_radius),
            Velocity::random(random, speed),
            Creature { species: index as u32, speed, strength },
            Health { points: health, limit: health },
            Stamina::defaults(),
        )
    }
}

/// Refuses bad settings or a bad table before they reach the game.
#[system(validator)]
fn check(tuning: Config<Tuning>) -> Result<(), &'static str> {
    if !(1.0..=10_000.0).contains(&tuning.arena_radius) {
        return Err("`arena_radius` must be from 1 to 10000");
    }
    if tuning.most_births_per_tick == 0 {
        return Err("`most_births_per_tick` must be above 0, or the arena would die out");
    }
    species::table()?;
    Ok(())
}

/// Runs once in the life of a world, so a reload does not double the crowd.
#[system(startup, phase = "spawn", requires = "count", before = "replenish")]
fn populate(
    tuning: Config<Tuning>,
    mut random: Random,
    mut census: ResMut<Census>,
    mut spawner: Spawner<Newborn>,
) -> Result<(), &'static str> {
    let table = species::table()?;
    spawner.spawn_many(
        (0..tuning.population).map(|_| census.newborn(table, &mut random, tuning.arena_radius)),
    );

    let names: Vec<&str> = table.iter().map(|species| species.name.as_str()).collect();
    log::info!("{} creatures enter the arena: {}", tuning.population, names.join(", "));
    Ok(())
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

#[system(priority = "high", phase = "spawn")]
fn count(creatures: All<&Creature>, mut census: ResMut<Census>) -> Result<(), &'static str> {
    let mut counts = vec![0; species::table()?.len()];
    for creature in &creatures {
        // Heroes and beasts are in no table.
        if let Some(count) = counts.get_mut(creature.species as usize) {
            *count += 1;
        }
    }
    census.creatures = creatures.len() as u32;
    census.by_species = counts[..].try_into().map_err(|_| "there are too many species")?;
    Ok(())
}

#[system(priority = "high", phase = "spawn", requires = "count")]
fn replenish(
    tuning: Config<Tuning>,
    mut random: Random,
    mut census: ResMut<Census>,
    mut bounds: ResMut<Bounds>,
    mut spawner: Spawner<Newborn>,
) -> Result<(), &'static str> {
    let table = species::table()?;
    bounds.radius = tuning.arena_radius;
    let births =
        tuning.population.saturating_sub(census.creatures).min(tuning.most_births_per_tick);
    spawner.spawn_many((0..births).map(|_| census.newborn(table, &mut random, bounds.radius)));
    Ok(())
}

/// A species does not fight itself, so once it had the arena alone, none would die or be born again.
/// Hunger is a blow from nobody, which lets other plugins treat the death like any other.
#[system(tick_divisor = 60, should_run = (0..census.by_species.len() as u32).any(|it| census.is_starving(it)))]
fn starve(
    mut creatures: Query<(Entity, &Creature)>,
    census: Res<Census>,
    mut random: Random,
    mut strikes: Emitter<Strike>,
) {
    let chance = STARVED_PER_SECOND * creatures.dt();
    for (victim, creature) in &mut creatures {
        if census.is_starving(creature.species) && random.chance(chance) {
            strikes.emit(Strike { attacker: Entity::NONE, victim, damage: f32::MAX });
        }
    }
}

plugin!(check, populate, post_wardens, count, replenish, starve);
