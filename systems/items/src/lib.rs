//! What the fallen leave behind, and heroes pick up.
//!
//! A carried item is a child of its hero. So it is saved with the hero, and has the hero's owner,
//! who is sent it.

use arena::{Died, Effect, Enchant, Enchantment, Hero, Item, ItemKind, Position};
use tickwright_sdk::prelude::*;

const REACH: f32 = 9.0;
const MOST_CARRIED: usize = 4;
/// Of a sword or armour. A potion always is.
const ENCHANTED_CHANCE: f32 = 0.25;

/// `[plugins.items]` in the config.
#[derive(Settings)]
struct Tuning {
    /// For each creature that falls.
    #[field(default = 0.015)]
    drop_chance: f32,
    #[field(default = 20.0)]
    seconds_on_ground: f32,
}

#[derive(Component)]
#[component(name = "arena.on-ground")]
struct OnGround {
    timer: Entity,
}

#[derive(Event)]
#[event(name = "arena.item-expired")]
struct Expired {
    item: Entity,
}

#[system(validator)]
fn check(tuning: Config<Tuning>) -> Result<(), &'static str> {
    if !(0.0..=1.0).contains(&tuning.drop_chance) {
        return Err("`drop_chance` must be from 0 to 1");
    }
    if !(0.0..=600.0).contains(&tuning.seconds_on_ground) {
        return Err("`seconds_on_ground` must be from 0 to 600");
    }
    Ok(())
}

fn random_item(random: &mut Random) -> Item {
    let kind = [ItemKind::Sword, ItemKind::Armour, ItemKind::Potion][random.below(3) as usize];
    let effect = if random.chance(0.5) { Effect::Haste } else { Effect::Shield };
    let enchantment = Enchantment { effect, seconds: random.range(5.0..10.0) };
    let is_enchanted = kind == ItemKind::Potion || random.chance(ENCHANTED_CHANCE);
    Item { kind, enchantment: is_enchanted.then_some(enchantment).into() }
}

#[system(phase = "upkeep")]
fn drop_items(
    deaths: Events<Died>,
    tuning: Config<Tuning>,
    mut random: Random,
    mut timers: Timers<Expired>,
    mut commands: Commands<(Item, Position, OnGround)>,
) {
    for &Died { at: [x, y], realm, .. } in &deaths {
        if realm == Entity::NONE && random.chance(tuning.drop_chance) {
            let item = commands.spawn((random_item(&mut random), Position { x, y }));
            let timer = timers.start(tuning.seconds_on_ground, Expired { item });
            commands.insert(item, OnGround { timer });
        }
    }
}

#[system(before = "combat", should_run = !heroes.is_empty())]
fn pick_up(
    heroes: All<Entity, With<Hero>>,
    on_ground: Nearby<&OnGround>,
    items: Lookup<&Item>,
    children: Children,
    mut enchants: Emitter<Enchant>,
    mut timers: Timers<Expired>,
    mut commands: Commands<(ChildOf, VisibleOnlyTo, Position, OnGround)>,
) {
    let heroes: Vec<Entity> = heroes.iter().collect();
    // An item lies there until the end of the tick, and two heroes may reach it.
    let mut taken = Vec::new();
    for (&hero, in_reach) in heroes.iter().zip(on_ground.around(&heroes, REACH, 4).iter()) {
        let mut carried = children.of(hero).len();
        for found in in_reach {
            let Some(item) = items.get(found.entity) else { continue };
            if taken.contains(&found.entity) {
                continue;
            } else if item.kind == ItemKind::Potion {
                commands.despawn(found.entity);
            } else if carried < MOST_CARRIED {
                commands.remove::<(Position, OnGround)>(found.entity);
                // Nobody is in the hero's group, so only its player learns what it carries.
                let secret = VisibleOnlyTo { group: hero };
                commands.insert(found.entity, (ChildOf { parent: hero }, secret));
                carried += 1;
            } else {
                continue;
            }
            taken.push(found.entity);
            timers.cancel(found.value.timer);
            if let Some(enchantment) = item.enchantment.get() {
                enchants.emit(Enchant { target: hero, enchantment });
            }
        }
    }
}

/// A hero who falls loses all that they carry.
#[system(priority = "high", phase = "upkeep")]
fn disarm(
    deaths: Events<Died>,
    heroes: Lookup<&Hero>,
    children: Children,
    mut despawner: Despawner,
) {
    for fallen in deaths.iter().filter(|death| heroes.get(death.victim).is_some()) {
        for &item in children.of(fallen.victim).iter() {
            despawner.despawn(item);
        }
    }
}

#[system]
fn expire(expired: Events<Expired>, mut despawner: Despawner) {
    for event in &expired {
        despawner.despawn(event.item);
    }
}

plugin!(check, drop_items, pick_up, disarm, expire);
