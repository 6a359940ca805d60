//! A character's data in several builds, and a mod's.

use tickwright_sdk::prelude::*;
use variants::variants;

#[derive(Component)]
#[component(name = "hero.stats", persist)]
struct Stats {
    gold: u8,
    luck: [f32; 2],
    hand: Entity,
    player: Entity,
}

#[derive(Component)]
#[component(name = "hero.stats")]
struct Fleeting {
    gold: u8,
}

#[derive(Component)]
#[component(name = "hero.stats", persist)]
struct Grown {
    #[field(was = "gold")]
    coins: u32,
    luck: [f64; 3],
    #[field(default = 5)]
    level: u32,
}

#[derive(Component)]
#[component(name = "hero.stats", persist)]
struct InCents {
    cents: u64,
}

#[derive(Component)]
#[component(name = "hero.stats")]
struct Converting {
    #[field(require)]
    gold: u8,
    cents: u64,
}

#[derive(Component)]
#[component(name = "hero.sword", persist)]
struct Sword {
    #[field(unique)]
    serial: u32,
}

#[derive(Component)]
#[component(name = "hero.spark")]
struct Spark;

#[derive(Component)]
#[component(name = "mod.pet", persist)]
struct Pet {
    name: Text<1000>,
    toy: Entity,
}

#[derive(Component)]
#[component(name = "hero.stats")]
struct Mood {
    mood: u8,
}

#[derive(Component)]
#[component(name = "hero.spark", require, persist)]
struct KeptSpark;

#[derive(Component)]
#[component(name = "tickwright.character", require)]
struct Forged {
    key: Text<128>,
}

#[system]
fn welcome(joins: Events<PlayerJoined>, mut loads: Emitter<LoadCharacter>) {
    for join in &joins {
        loads.emit(LoadCharacter { player: join.player, key: join.key });
    }
}

#[system]
fn turn_away(failed: Events<CharacterFailed>, mut messenger: Messenger) {
    for it in &failed {
        messenger.send(it.player, &*it.reason);
    }
}

/// A system that only brings data into being.
macro_rules! declares {
    ($($name:ident: $data:ty;)*) => {$(
        #[system]
        fn $name(_data: Commands<$data>) {}
    )*};
}

declares! {
    first: (Stats, Sword, Spark);
    fleeting: Fleeting;
    grown: Grown;
    in_cents: InCents;
    moody: Mood;
    forge: Forged;
}

#[system]
fn keep_sparks(_sparks: Lookup<&KeptSpark>) {}

#[system(migration)]
fn to_cents(mut all: Query<&mut Converting>) {
    for stats in &mut all {
        assert_ne!(stats.gold, 13, "unlucky gold");
        stats.cents += u64::from(stats.gold) * 100;
    }
}

/// A first character gets as many pets as the key's length, and sends them away when it is back.
#[system]
fn pets(
    loaded: Events<CharacterLoaded>,
    all: All<Entity, With<Pet>>,
    mut commands: Commands<(Pet, ChildOf)>,
) {
    for it in &loaded {
        for _ in (0..it.key.len()).filter(|_| it.created) {
            let pet = Pet { name: Text::truncated("rex"), toy: it.character };
            commands.spawn((pet, ChildOf { parent: it.character }));
        }
        for pet in all.iter().filter(|_| &*it.key == "cruel") {
            commands.despawn(pet);
        }
    }
}

variants! {
    "first" => [welcome, turn_away, first],
    "fleeting" => [welcome, turn_away, fleeting],
    "grown" => [welcome, turn_away, grown],
    "cents" => [welcome, turn_away, in_cents, to_cents],
    "pets" => [pets, moody],
    "sparks" => [keep_sparks],
    "forge" => [forge],
}
