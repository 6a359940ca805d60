//! The same number of searches by key, listings of children or timers in each tick, in a world of any size.

use tickwright_sdk::prelude::*;

const PER_TICK: u32 = 1000;
/// A parent and its children.
const FAMILY: u32 = 5;

#[derive(Field, Clone, Copy, PartialEq)]
#[repr(u8)]
enum Work {
    Index,
    Children,
    Timers,
}

#[derive(Settings)]
struct Tuning {
    entities: u32,
    work: Work,
    /// Whether each tick asks for other keys, which in a large world are then seldom in the cache.
    scattered: bool,
}

#[derive(Component)]
#[component(name = "account")]
struct Account {
    #[field(unique)]
    number: u32,
}

#[derive(Event)]
#[event(name = "alarm")]
struct Alarm {
    number: u32,
}

/// How much was found or has fired, which does not depend on the size.
#[derive(Resource)]
#[resource(name = "found")]
struct Found {
    count: u64,
}

/// A number below `bound` for each search of the tick.
fn picks(tuning: &Tuning, mut random: Random, bound: u32) -> impl Iterator<Item = u32> {
    if !tuning.scattered {
        random = Random::from_seed(0);
    }
    (0..PER_TICK).map(move |_| random.below(bound))
}

#[system(startup)]
fn fill(
    tuning: Config<Tuning>,
    mut commands: Commands<(Account, ChildOf)>,
    mut timers: Timers<Alarm>,
) {
    let mut parent = Entity::NONE;
    for number in 0..tuning.entities {
        match tuning.work {
            Work::Timers if number < PER_TICK => _ = timers.start(0, Alarm { number }),
            Work::Timers => _ = timers.start(1e6 + f64::from(number), Alarm { number }),
            Work::Children if number % FAMILY != 0 => _ = commands.spawn(ChildOf { parent }),
            _ => parent = commands.spawn(Account { number }),
        }
    }
}

#[system(should_run = tuning.work == Work::Index)]
fn search(
    tuning: Config<Tuning>,
    random: Random,
    accounts: Index<Account>,
    mut found: ResMut<Found>,
) {
    let hits = picks(&tuning, random, tuning.entities).filter_map(|number| accounts.get(number));
    found.count += (hits.count() + accounts.highest(10).len()) as u64;
}

#[system(should_run = tuning.work == Work::Children)]
fn list(tuning: Config<Tuning>, random: Random, children: Children, mut found: ResMut<Found>) {
    for family in picks(&tuning, random, tuning.entities / FAMILY) {
        // The first system that spawns has the ids from 1.
        found.count += children.of(Entity::from_bits((family * FAMILY + 1).into())).len() as u64;
    }
}

#[system]
fn ring(alarms: Events<Alarm>, mut timers: Timers<Alarm>, mut found: ResMut<Found>) {
    for alarm in &alarms {
        timers.start(0, Alarm { number: alarm.number });
        found.count += 1;
    }
}

plugin!(fill, search, list, ring);
