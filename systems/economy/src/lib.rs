//! Wages, taxes and loot. Gold only ever changes hands, and leaves the arena only in a hero's purse.
//!
//! No other plugin knows of purses: this one adds them to creatures that it did not spawn.

use arena::{Creature, Died};
use tickwright_sdk::prelude::*;

const WAGE: u64 = 2;
/// The sweep takes one coin in this many.
const TAX_DIVISOR: u64 = 10;

#[derive(Component)]
#[component(name = "arena.purse", replicate = "owner", persist)]
struct Purse {
    gold: u64,
}

#[derive(Resource)]
#[resource(name = "arena.treasury")]
struct Treasury {
    #[field(default = 1_000_000)]
    gold: u64,
}

#[system(phase = "upkeep")]
fn open_purses(
    mut newcomers: Query<(Entity, &Creature), Without<Purse>>,
    mut purses: Inserter<Purse>,
) {
    // Beasts leave without dying, and would take their gold along.
    for (entity, _) in
        newcomers.iter_mut().filter(|(_, creature)| creature.species != Creature::BEAST)
    {
        purses.insert(entity, Purse { gold: 0 });
    }
}

/// Once a second. It comes before `loot`, or it would pay wages to the dead.
#[system(phase = "upkeep", before = "loot", tick_divisor = 60)]
fn sweep(mut purses: Query<&mut Purse>, mut treasury: ResMut<Treasury>) {
    for purse in &mut purses {
        let (tax, wage) = (purse.gold / TAX_DIVISOR, WAGE.min(treasury.gold));
        purse.gold = purse.gold + wage - tax;
        treasury.gold = treasury.gold + tax - wage;
    }
}

/// High, because a victim's purse is gone after this tick.
#[system(priority = "high", phase = "upkeep")]
fn loot(deaths: Events<Died>, mut purses: Lookup<&mut Purse>, mut treasury: ResMut<Treasury>) {
    for (index, death) in deaths.iter().enumerate() {
        let gold =
            purses.update(death.victim, |purse| std::mem::take(&mut purse.gold)).unwrap_or(0);
        let killer_fell_first =
            deaths[..index].iter().any(|earlier| earlier.victim == death.killer);
        if killer_fell_first || purses.update(death.killer, |purse| purse.gold += gold).is_none() {
            treasury.gold += gold;
        }
    }
}

plugin!(open_purses, sweep, loot);
