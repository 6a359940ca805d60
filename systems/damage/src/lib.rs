//! Changes blows on their way from `combat/strike` to `combat/wound`, which know nothing of it.

use arena::{Contestant, Effect, Effects, Hero, Item, ItemKind, Strike};
use tickwright_sdk::prelude::*;

/// On the damage, for each that the attacker carries.
const SWORD_FACTOR: f32 = 1.25;
/// On the damage, for each that the victim carries.
const ARMOUR_FACTOR: f32 = 0.8;

/// High, because a blow that the hook misses lands as it is.
#[system(priority = "high", phase = "fight")]
fn adjust(
    mut strikes: Hook<Strike>,
    heroes: Lookup<&Hero>,
    contestants: Lookup<&Contestant>,
    effects: Lookup<&Effects>,
    children: Children,
    items: Lookup<&Item>,
) {
    let team = |hero: &Hero| contestants.get(hero.player).map(|it| it.team);
    let carried = |hero: Entity, kind: ItemKind| {
        let all = children.of(hero).into_iter().filter_map(|child| items.get(child));
        all.filter(|item| item.kind == kind).count() as i32
    };
    strikes.retain(|strike| {
        let attacker = heroes.get(strike.attacker);
        if attacker.is_some() {
            strike.damage *= SWORD_FACTOR.powi(carried(strike.attacker, ItemKind::Sword));
        }
        let Some(victim) = heroes.get(strike.victim) else { return true };
        strike.damage *= ARMOUR_FACTOR.powi(carried(strike.victim, ItemKind::Armour));

        let is_friendly = attacker.is_some_and(|attacker| team(&attacker) == team(&victim));
        let is_shielded = effects.get(strike.victim).is_some_and(|it| it.has(Effect::Shield));
        !is_friendly && !is_shielded
    });
}

plugin!(adjust);
