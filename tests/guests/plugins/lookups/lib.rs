//! Random reads and writes by id, from every kind of system. With `plain` set it does the same
//! through `get_many` and `set_many`, which cache nothing, so the two must make one world.

use std::hint::black_box;

use tickwright_sdk::{
    Access,
    bindings::tickwright::plugin::{cache, commands},
    prelude::*,
};
use variants::variants;

#[derive(Settings)]
struct Plan {
    plain: bool,
    #[field(default = 2500)]
    entities: u32,
    faults: bool,
    /// What `hoard` takes on its fifth tick, in KiB.
    hoard_kib: u32,
    /// What `misuse` does.
    misuse: u32,
}

#[derive(Component)]
#[component(name = "spot")]
struct Spot {
    at: [i32; 2],
}

/// It has padding, and a field that the host checks.
#[derive(Component)]
#[component(name = "purse")]
struct Purse {
    coins: u32,
    open: bool,
    /// May be dead, or of another system's lane.
    friend: Entity,
}

#[derive(Component)]
#[component(name = "purse")]
struct Lining {
    #[field(default = [9; 200])]
    lining: [u8; 200],
}

#[derive(Component)]
#[component(name = "memo")]
struct Memo {
    hash: u32,
}

#[derive(Component)]
#[component(name = "marked")]
struct Marked;

/// The first entities, whose ids follow each other.
#[derive(Resource)]
#[resource(name = "founders")]
struct Founders {
    first: Entity,
    count: u32,
}

#[derive(Resource)]
#[resource(name = "seen")]
struct Seen {
    hash: u32,
}

impl Founders {
    /// Sometimes an id just past the last.
    fn pick(&self, random: &mut Random) -> Entity {
        Entity::from_bits(self.first.to_bits() + u64::from(random.below(self.count + 20)))
    }
}

impl Plan {
    fn get<A: Access<Of = Purse>>(&self, purses: &Lookup<A>, entity: Entity) -> Option<Purse> {
        if !self.plain {
            return purses.get(entity);
        }
        purses.get_many(&[entity]).get(0).map(|purse| Purse { ..*purse })
    }

    fn set(&self, purses: &mut Lookup<&mut Purse>, entity: Entity, purse: Purse) -> bool {
        if self.plain {
            purses.set_many(&[entity], &[purse]) == 1
        } else {
            purses.set(entity, &purse)
        }
    }

    fn may_fault(&self, random: &mut Random, one_in: u32) {
        assert!(random.below(one_in) != 0 || !self.faults, "bad luck");
    }
}

fn mix(hash: &mut u32, purse: Option<&Purse>) {
    let value =
        purse.map_or(1, |it| it.coins ^ it.friend.to_bits() as u32 ^ u32::from(it.open) << 9);
    *hash = (*hash ^ value).wrapping_mul(0x0100_0193).rotate_left(7);
}

fn new_purse(random: &mut Random, friend: Entity) -> Purse {
    Purse { coins: random.below(1 << 30), open: random.below(2) == 0, friend }
}

/// None, a few or many, so that the data stands still at times, and look-ups are sparse or dense.
fn amount(random: &mut Random) -> u32 {
    [0, 0, 3, 400][random.below(4) as usize]
}

#[system(startup, phase = "first")]
fn found(
    plan: Config<Plan>,
    mut random: Random,
    mut spawner: Spawner<(Spot, Purse, Memo)>,
    mut founders: ResMut<Founders>,
) {
    let mut friend = Entity::NONE;
    for n in 0..plan.entities as i32 {
        let purse = new_purse(&mut random, friend);
        friend = spawner.spawn((Spot { at: [n % 50 * 4, n / 50 * 4] }, purse, Memo { hash: 0 }));
        if n == 0 {
            *founders = Founders { first: friend, count: plan.entities };
        }
    }
}

fn trade_once(
    plan: &Plan,
    purses: &mut Lookup<&mut Purse>,
    random: &mut Random,
    entity: Entity,
    hash: &mut u32,
) {
    let found = plan.get(purses, entity);
    mix(hash, found.as_ref());
    let friend = found.map_or(Entity::NONE, |it| it.friend);
    let target = if random.below(2) == 0 { entity } else { friend };
    let purse = new_purse(random, friend);
    match random.below(16) {
        0 => *hash += purses.set_many(&[target], &[purse]) as u32,
        1..8 => *hash += u32::from(plan.set(purses, target, purse)),
        _ => {}
    }
    match random.below(16) {
        0 => mix(hash, purses.get_many(&[target]).get(0)),
        _ => mix(hash, plan.get(purses, target).as_ref()),
    }
}

#[system]
fn trade(
    plan: Config<Plan>,
    founders: Res<Founders>,
    mut random: Random,
    mut purses: Lookup<&mut Purse>,
    mut seen: ResMut<Seen>,
) {
    for _ in 0..amount(&mut random) {
        let entity = founders.pick(&mut random);
        trade_once(&plan, &mut purses, &mut random, entity, &mut seen.hash);
    }
    plan.may_fault(&mut random, 8);
}

/// A later batch must see an earlier one's writes.
#[system(after = "trade")]
fn trade_in_batches(
    mut memos: Query<&mut Memo>,
    plan: Config<Plan>,
    founders: Res<Founders>,
    mut random: Random,
    mut purses: Lookup<&mut Purse>,
    tick: Tick,
) {
    let count = if tick.number() % 8 < 3 { amount(&mut random) } else { 0 };
    for memo in memos.iter_mut().take(count as usize) {
        let entity = founders.pick(&mut random);
        trade_once(&plan, &mut purses, &mut random, entity, &mut memo.hash);
    }
    plan.may_fault(&mut random, 60);
}

/// Three ports reach one component, and each must see what the first writes.
#[system(after = "trade_in_batches", tick_divisor = 7)]
fn trade_and_look(
    plan: Config<Plan>,
    founders: Res<Founders>,
    mut random: Random,
    mut purses: Lookup<&mut Purse>,
    same_purses: Lookup<&Purse>,
    nearby: Nearby<&Purse>,
    mut seen: ResMut<Seen>,
) {
    for _ in 0..amount(&mut random) {
        let entity = founders.pick(&mut random);
        trade_once(&plan, &mut purses, &mut random, entity, &mut seen.hash);
        mix(&mut seen.hash, plan.get(&same_purses, entity).as_ref());
        for neighbour in nearby.around(&[entity], 6.0, 4).of(0) {
            mix(&mut seen.hash, Some(neighbour.value));
        }
    }
}

#[system(after = "trade_and_look", tick_divisor = 9)]
fn tax(mut purses: Query<&mut Purse, With<Marked>>) {
    for purse in &mut purses {
        purse.coins /= 2;
    }
}

/// A fault in the second pass takes back the first.
#[system(after = "tax", checkerboard, min_chunk_size = 200, tick_divisor = 5)]
fn trade_on_the_board(
    mut memos: Query<(Entity, &mut Memo), With<Spot>>,
    plan: Config<Plan>,
    founders: ResSnapshot<Founders>,
    mut random: Random,
    mut purses: Lookup<&mut Purse>,
) {
    for (entity, memo) in &mut memos {
        let other = plan.get(&purses, founders.pick(&mut random));
        mix(&mut memo.hash, other.as_ref());
        let purse = new_purse(&mut random, other.map_or(entity, |it| it.friend));
        plan.set(&mut purses, entity, purse);
        mix(&mut memo.hash, plan.get(&purses, entity).as_ref());
    }
    plan.may_fault(&mut random, 40);
}

/// It reads by id what its first pass has written as a column.
#[system(after = "trade_on_the_board", checkerboard, min_chunk_size = 200, tick_divisor = 6)]
fn copy_on_the_board(
    mut own: Query<&mut Purse, With<Spot>>,
    plan: Config<Plan>,
    founders: ResSnapshot<Founders>,
    mut random: Random,
    purses: Lookup<&Purse>,
) {
    for purse in &mut own {
        mix(&mut purse.coins, plan.get(&purses, founders.pick(&mut random)).as_ref());
    }
    plan.may_fault(&mut random, 40);
}

fn follow_friends<A: Access<Of = Purse>>(
    memos: &mut [Memo],
    plan: &Plan,
    founders: &Founders,
    random: &mut Random,
    purses: &Lookup<A>,
) {
    for memo in memos.iter_mut().take(amount(random) as usize) {
        let friend = plan.get(purses, founders.pick(random)).map_or(Entity::NONE, |it| it.friend);
        mix(&mut memo.hash, plan.get(purses, friend).as_ref());
    }
    plan.may_fault(random, 200);
}

#[system(phase = "post-update", parallel, min_chunk_size = 200)]
fn read(
    mut memos: Query<&mut Memo>,
    plan: Config<Plan>,
    founders: Res<Founders>,
    mut random: Random,
    purses: Lookup<&Purse>,
) {
    follow_friends(memos.slices(), &plan, &founders, &mut random, &purses);
}

#[system(phase = "post-update", after = "read", parallel, min_chunk_size = 200)]
fn read_the_start(
    mut memos: Query<&mut Memo>,
    plan: Config<Plan>,
    founders: Res<Founders>,
    mut random: Random,
    purses: Lookup<Snapshot<Purse>>,
) {
    follow_friends(memos.slices(), &plan, &founders, &mut random, &purses);
}

#[system(phase = "last")]
fn notice(changed: Query<(), Changed<Purse>>, mut seen: ResMut<Seen>) {
    seen.hash = seen.hash.wrapping_add(changed.len() as u32);
}

/// Single commands, which are buffered, between those for many, which are not.
#[system(phase = "last", tick_divisor = 4)]
fn reshape(
    plan: Config<Plan>,
    founders: Res<Founders>,
    mut random: Random,
    mut spawner: Spawner<(Purse, Memo)>,
    mut purses: Inserter<Purse>,
    mut marks: Inserter<Marked>,
    mut thief: Remover<Purse>,
    mut despawner: Despawner,
) {
    let mut newest = Entity::NONE;
    for _ in 0..amount(&mut random) {
        let entity = if random.below(4) == 0 { newest } else { founders.pick(&mut random) };
        let (purse, memo) = (new_purse(&mut random, newest), Memo { hash: 0 });
        let is_single = random.below(8) != 0 && !plan.plain;
        match (random.below(8), is_single) {
            (0, true) => newest = spawner.spawn((purse, memo)),
            (0, false) => newest = spawner.spawn_many([(purse, memo)]).next().unwrap(),
            (1, true) => despawner.despawn(entity),
            (1, false) => despawner.despawn_many(&[entity]),
            (2, true) => thief.remove(entity),
            (2, false) => thief.remove_many(&[entity]),
            (3, _) => marks.insert(entity, Marked),
            (_, true) => purses.insert(entity, purse),
            (_, false) => purses.insert_many(&[entity], &[purse]),
        }
    }
    plan.may_fault(&mut random, 6);
}

/// Gives the purse a field that the other systems' views lack.
#[system(phase = "last")]
fn line(_: Lookup<&Lining>) {}

/// Reads every purse, and then takes memory of its own.
#[system]
fn hoard(
    plan: Config<Plan>,
    founders: Res<Founders>,
    purses: Lookup<&Purse>,
    tick: Tick,
    mut seen: ResMut<Seen>,
) {
    for n in (0..u64::from(founders.count)).step_by(20) {
        mix(
            &mut seen.hash,
            plan.get(&purses, Entity::from_bits(founders.first.to_bits() + n)).as_ref(),
        );
    }
    if tick.number() >= 5 {
        black_box(Vec::<u8>::with_capacity(plan.hoard_kib as usize * 1024));
    }
}

/// Its ports are 0 for the settings, 1 to despawn and 2 to look up.
#[system]
fn misuse(plan: Config<Plan>, _: Despawner, _: Lookup<&Purse>) {
    match plan.misuse {
        0 => commands::submit(&[1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 7]),
        1 => commands::submit(&[2, 0, 0, 0, 0, 0, 0, 0, 0]),
        2 => commands::submit(&[200]),
        3 => commands::submit(&[1; 9 * 100_001]),
        4 => _ = cache::fetch(1, 1),
        5 => _ = cache::is_valid(u32::MAX),
        6 => cache::count_reads(2, u32::MAX),
        _ => _ = commands::next_ids(),
    }
}

variants! {
    "first" => [
        found, trade, trade_in_batches, trade_and_look, tax, trade_on_the_board, copy_on_the_board,
        read, read_the_start, notice, reshape
    ],
    "lined" => [
        found, trade, trade_in_batches, trade_and_look, tax, trade_on_the_board, copy_on_the_board,
        read, read_the_start, notice, reshape, line
    ],
    "hoarder" => [found, hoard],
    "misuser" => [misuse],
}
