//! Builds that widen each other's data, mods of a native game, and systems with hidden state.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use tickwright_sdk::prelude::*;
use variants::variants;

/// Declares `quest.bag` with these types.
macro_rules! bag {
    ($module:ident: $gold:ty, $room:literal, [$($kind:ident),*], {$($member:ident: $ty:ty),*}, $(#[$motto:meta])?) => {
        mod $module {
            use super::*;

            #[derive(Field, Clone, Copy)]
            #[repr(u8)]
            pub enum Kind { $($kind),* }

            #[derive(Field, Clone, Copy)]
            #[repr(C)]
            pub struct Item { pub kind: Kind, pub count: u8, $($member: $ty),* }

            #[derive(Component)]
            #[component(name = "quest.bag")]
            pub struct Bag {
                #[field(default = 5, index)]
                pub gold: $gold,
                pub items: List<Item, $room>,
                $(#[$motto])?
                pub motto: Text<$room>,
            }
        }
    };
}

bag!(old: u8, 2, [Sword, Bow], {},);
bag!(new: u32, 8, [Sword, Wand, Bow], {wear: Optional<u16>},);
bag!(unique: u8, 2, [Sword, Bow], {}, #[field(unique)]);

#[derive(Resource)]
#[resource(name = "quest.seen")]
struct Seen {
    richest: u8,
    with_seven: Entity,
}

/// Uses up one of the first item in each bag, and writes all the rest back as it saw it.
#[system]
fn wear_out(mut bags: Query<&mut old::Bag>, by_gold: Index<old::Bag>, mut seen: ResMut<Seen>) {
    for item in bags.iter_mut().filter_map(|bag| bag.items.first_mut()) {
        item.count = item.count.saturating_sub(1);
    }
    seen.richest = by_gold.highest(1).iter().map(|(_, bag)| bag.gold).sum();
    seen.with_seven = by_gold.get(7).unwrap_or(Entity::NONE);
}

#[system]
fn widened(_: Spawner<new::Bag>) {}

#[system]
fn made_unique(_: Spawner<unique::Bag>) {}

/// What the model's native systems have, with a wider key and one more index.
#[derive(Component)]
#[component(name = "thing")]
struct WiderThing {
    rank: i64,
    #[field(index)]
    weight: u8,
}

#[system]
fn widen_things(_: Lookup<Snapshot<WiderThing>>) {}

#[derive(Event)]
#[event(name = "hit", require)]
struct Hit {
    amount: u32,
}

#[system]
fn veto_odd(mut hits: Hook<Hit>) {
    hits.retain(|hit| hit.amount % 2 == 0);
}

#[system(name = "veto_odd", tick_divisor = 1000, tick_offset = 999)]
fn sleep_on_hits(_: Hook<Hit>) {}

#[system(name = "veto_odd")]
fn spin_on_hits(_: Hook<Hit>) {
    variants::spin();
}

#[system(startup)]
fn flood_with_timers(mut timers: Timers<Hit>) {
    for _ in 0..5000 {
        timers.start(0, Hit { amount: 0 });
    }
}

#[derive(Event)]
#[event(name = "quest.bell")]
struct Bell {
    number: u8,
}

#[derive(Event)]
#[event(name = "quest.bell")]
struct LouderBell {
    number: u32,
    #[field(default = 11)]
    volume: u32,
}

#[derive(Resource)]
#[resource(name = "quest.heard")]
struct Heard {
    bells: List<[u32; 3], 4>,
}

#[system(startup)]
fn wind_up(mut timers: Timers<Bell>) {
    timers.start(1, Bell { number: 1 });
    timers.start(2, Bell { number: 2 });
}

#[system]
fn hear(bells: Events<LouderBell>, tick: Tick, mut heard: ResMut<Heard>) {
    for bell in &bells {
        _ = heard.bells.push([tick.number() as u32, bell.number, bell.volume]);
    }
}

#[derive(Component)]
#[component(name = "quest.toy")]
struct Toy;

#[derive(Component)]
#[component(name = "thing", require)]
struct Thing {
    #[field(index)]
    rank: i8,
}

#[derive(Component)]
#[component(name = "thing", require)]
struct UniqueThing {
    #[field(unique)]
    rank: i8,
}

#[system(startup)]
fn own_family(mut commands: Commands<(Toy, ChildOf)>) {
    let parent = commands.spawn(Toy);
    commands.spawn((Toy, ChildOf { parent }));
}

#[system]
fn adopt(things: All<Entity, With<UnindexedThing>>, mut commands: Commands<(Toy, ChildOf)>) {
    for thing in &things {
        let parent = commands.spawn(Toy);
        commands.insert(thing, ChildOf { parent });
        commands.despawn(parent);
    }
}

#[derive(Component)]
#[component(name = "thing", require)]
struct UnindexedThing;

/// The game's first entity has this id, from the end of the first tick.
#[system(startup)]
fn despawn_the_unborn(mut despawner: Despawner) {
    despawner.despawn(Entity::from_bits(1));
}

#[system]
fn search_things(_: Index<Thing>) {}

#[system]
fn constrain_things(_: Index<UniqueThing>) {}

#[derive(Component)]
#[component(name = "quest.ballot")]
struct Ballot {
    winners: u64,
}

#[system(startup)]
fn open_polls(mut spawner: Spawner<Ballot>) {
    spawner.spawn_many((0..64).map(|_| Ballot { winners: 0 }));
}

macro_rules! count_votes {
    ($name:ident, $map:ty, $fills_a_cache:literal) => {
        #[system(name = "count", parallel, min_chunk_size = 16)]
        fn $name(mut ballots: Query<&mut Ballot>) {
            if $fills_a_cache && CALLS.fetch_add(1, Relaxed) == 0 {
                std::hint::black_box(<$map>::new());
            }
            let mut votes = <$map>::new();
            for candidate in 0..64 {
                *votes.entry(candidate).or_default() += 1;
            }
            let (winner, _) = votes.into_iter().max_by_key(|&(_, votes)| votes).unwrap();
            for ballot in &mut ballots {
                ballot.winners = ballot.winners.wrapping_mul(31).wrapping_add(winner);
            }
        }
    };
}

count_votes!(count_with_std, std::collections::HashMap<u64, u32>, false);
count_votes!(count_after_caching, std::collections::HashMap<u64, u32>, true);
count_votes!(count_with_sdk, tickwright_sdk::collections::HashMap<u64, u32>, true);

static CALLS: AtomicU32 = AtomicU32::new(0);

#[system]
fn ring_by_memory(mut bells: Emitter<Bell>) {
    bells.emit(Bell { number: CALLS.fetch_add(1, Relaxed) as u8 });
}

#[system]
fn spawn_by_memory(mut ballots: Spawner<Ballot>) {
    ballots.spawn(Ballot { winners: CALLS.fetch_add(1, Relaxed).into() });
}

#[derive(Component)]
#[component(name = "thing")]
struct MisspeltThing {
    rnak: i8,
}

#[derive(Event)]
#[event(name = "hti")]
struct MisspeltHit;

#[derive(Component)]
#[component(name = "thnig")]
struct MisspeltTag;

#[system]
fn misspell(_: Lookup<&mut MisspeltThing>, _: Events<MisspeltHit>, _: All<(), With<MisspeltTag>>) {}

#[derive(Event)]
#[event(name = "quest.belll")]
struct MisspeltBell;

#[derive(Resource)]
#[resource(name = "quest.sen")]
struct MisspeltSeen {
    richest: u8,
}

#[system]
fn misspell_more(
    _: Emitter<Bell>,
    _: Events<Bell>,
    _: Emitter<MisspeltBell>,
    _: Res<MisspeltSeen>,
) {
}

#[system]
fn hook_misspelt(_: Hook<MisspeltHit>) {}

#[system]
fn spawn_unlisted(mut commands: Commands<MisspeltTag>) {
    commands.spawn((MisspeltTag, Toy));
}

#[system]
fn respawn(toys: Query<(), With<Toy>>, mut spawner: Spawner<Toy>) {
    if toys.is_empty() {
        spawner.spawn(Toy);
    }
}

#[system]
fn crown(mut ballots: Query<&Ballot>, mut seen: ResMut<Seen>) {
    seen.richest = ballots.iter_mut().map(|it| it.winners as u8).max().unwrap_or(0);
}

variants! {
    "old" => [wear_out],
    "new" => [widened],
    "unique" => [made_unique],
    "wider-things" => [widen_things],
    "veto" => [veto_odd],
    "sleeps" => [sleep_on_hits],
    "spins" => [spin_on_hits],
    "floods" => [flood_with_timers],
    "winds" => [wind_up],
    "hears" => [hear],
    "family" => [own_family],
    "adopts" => [adopt],
    "foresees" => [despawn_the_unborn],
    "searches" => [search_things],
    "constrains" => [constrain_things],
    "std-map" => [open_polls, count_with_std],
    "cached-map" => [open_polls, count_after_caching],
    "sdk-map" => [open_polls, count_with_sdk],
    "rings" => [ring_by_memory],
    "spawns" => [spawn_by_memory],
    "mistakes" => [open_polls, misspell, misspell_more, respawn, crown],
    "hooks-misspelt" => [hook_misspelt],
    "unlisted" => [spawn_unlisted],
}
