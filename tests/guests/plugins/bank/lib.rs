//! Twenty accounts that pass 2,000 gold around, in many builds, good and bad.

use tickwright_sdk::prelude::*;
use variants::{chosen, spin, variants};

const MALFORMED: u32 = 666;
const ENDLESS: u32 = 777;

#[derive(Component)]
#[component(name = "account")]
struct Account {
    gold: u32,
}

#[derive(Component)]
#[component(name = "account")]
struct Renamed {
    #[field(was = "gold")]
    coins: u32,
}

#[derive(Component)]
#[component(name = "account")]
struct InCents {
    cents: u64,
}

#[derive(Component)]
#[component(name = "rank")]
struct Rank {
    stars: u64,
}

#[derive(Event)]
#[event(name = "note")]
struct Note {
    number: u32,
}

#[derive(Resource)]
#[resource(name = "notes")]
struct Notes {
    count: u32,
    sum: u32,
}

#[derive(Settings)]
struct Tuning {
    /// Ticks on which a build that is otherwise good panics.
    broken: [u64; 2],
}

#[system(startup)]
fn open(mut spawner: Spawner<Account>) {
    spawner.spawn_many((0..20).map(|_| Account { gold: 100 }));
}

/// Each builds' `shuffle`, which moves some money. A bad one panics with the money in its hand.
macro_rules! shuffle {
    ($name:ident, $account:ident.$field:ident) => {
        #[system(name = "shuffle")]
        fn $name(
            mut all: Query<Entity, With<$account>>,
            mut accounts: Lookup<&mut $account>,
            mut random: Random,
            tuning: Config<Tuning>,
            tick: Tick,
        ) {
            let ids = all.slices();
            let [from, to] = [(); 2].map(|()| ids[random.below(ids.len() as u32) as usize]);
            let taken = accounts.update(from, |it| std::mem::take(&mut it.$field)).unwrap_or(0);
            let is_broken = (tuning.broken[0]..tuning.broken[1]).contains(&tick.number());
            assert!(
                !is_broken && !(chosen().ends_with("faulty") && tick.number() % 10 == 9),
                "robbed"
            );
            accounts.update(from, |it| it.$field += taken - taken / 3);
            accounts.update(to, |it| it.$field += taken / 3);
        }
    };
}
shuffle!(shuffle, Account.gold);
shuffle!(shuffle_coins, Renamed.coins);
shuffle!(shuffle_cents, InCents.cents);

#[system]
fn read(notes: Events<Note>, mut seen: ResMut<Notes>) {
    for &Note { number } in &notes {
        assert!(number != MALFORMED && chosen() != "illiterate", "unreadable");
        if number == ENDLESS {
            spin();
        }
        seen.count += 1;
        seen.sum += number;
    }
}

#[system(tick_divisor = 200, tick_offset = 199)]
fn yearly() {
    panic!("never tried");
}

#[derive(Component)]
#[component(name = "account")]
struct Both {
    #[field(require)]
    gold: u32,
    cents: u64,
}

#[system(migration)]
fn to_cents(mut all: Query<(Entity, &mut Both)>, mut ranks: Inserter<Rank>) {
    for (index, (entity, account)) in all.iter_mut().enumerate() {
        account.cents = u64::from(account.gold) * 100;
        ranks.insert(entity, Rank { stars: 0 });
        match chosen() {
            "cents-loops" => spin(),
            "cents-vandal" => account.gold = 0,
            _ => assert!(chosen() != "cents-traps" || index < 10, "halfway"),
        }
    }
}

/// It needs what the first migration did.
#[system(migration)]
fn to_stars(mut all: Query<(&InCents, &mut Rank)>) {
    assert!(chosen() != "cents-traps-late", "second");
    all.iter_mut().for_each(|(account, rank)| rank.stars = account.cents / 100);
}

#[derive(Component)]
#[component(name = "account", require)]
struct Misspelt {
    glod: u32,
}

#[system(migration)]
fn misspelt(_: Query<&Misspelt>) {}

#[system(migration)]
fn spawning(_: Spawner<Rank>) {}

#[system(migration, tick_divisor = 2)]
fn gated() {}

#[system(migration)]
fn overwriting(_: Inserter<Account>) {}

#[derive(Component)]
#[component(name = "account", require)]
struct Audited {
    gold: u32,
}

#[derive(Resource)]
#[resource(name = "audit")]
struct Audit {
    gold: u32,
}

#[system]
fn audit(mut all: Query<&Audited>, mut audit: ResMut<Audit>) {
    audit.gold = all.iter_mut().map(|account| account.gold).sum();
}

variants! {
    "first" | "faulty" | "illiterate" => [open, shuffle, read],
    "yearly" => [open, shuffle, read, yearly],
    "renamed" | "renamed-faulty" => [shuffle_coins, read],
    "cents" | "cents-faulty" | "cents-traps" | "cents-traps-late" | "cents-loops" | "cents-vandal" => [shuffle_cents, read, to_cents, to_stars],
    "misspelt" => [shuffle, misspelt],
    "spawning" => [shuffle, spawning],
    "gated" => [shuffle, gated],
    "overwriting" => [shuffle, overwriting],
    "auditor" => [audit],
}
