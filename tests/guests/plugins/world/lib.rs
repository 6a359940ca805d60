//! Small systems that each use one part of the world, and leave a trace of what they saw.

use tickwright_sdk::prelude::*;

#[derive(Component, Clone, Copy)]
#[component(name = "number")]
struct Number {
    value: u32,
}

#[derive(Component)]
#[component(name = "bonus")]
struct Bonus {
    uses: u8,
    amount: u32,
    spent: bool,
}

#[derive(Component)]
#[component(name = "frozen")]
struct Frozen;

#[derive(Component)]
#[component(name = "link")]
struct Link {
    other: Entity,
    seen: u32,
}

#[derive(Settings)]
struct Tuning {
    #[field(default = 1)]
    copies: u32,
    greeting: Text<16>,
    weights: List<i16, 3>,
}

/// Numbers start at 10, 20 and 30 by kind. The link holds an id from the same run.
#[system(startup)]
fn spawn(
    tuning: Config<Tuning>,
    mut plain: Spawner<(Number, Link)>,
    mut lucky: Spawner<(Bonus, Number)>,
    mut frozen: Spawner<(Number, Frozen)>,
) {
    let mut other = Entity::NONE;
    for _ in 0..tuning.copies {
        other = plain.spawn((Number { value: 10 }, Link { other, seen: 0 }));
        lucky.spawn((Bonus { amount: 100, ..Bonus::defaults() }, Number { value: 20 }));
        frozen.spawn((Number { value: 30 }, Frozen));
    }
}

#[system(parallel)]
fn grow(mut numbers: Query<(&mut Number, Option<&mut Bonus>), Without<Frozen>>) {
    for (number, bonus) in &mut numbers {
        number.value += 1;
        if let Some(bonus) = bonus {
            number.value += bonus.amount;
            bonus.uses = bonus.uses.wrapping_add(1);
            bonus.spent = true;
        }
    }
}

/// Writes the column that it looks into, so it shows what a parallel look-up sees.
#[system(parallel)]
fn follow(mut links: Query<&mut Link>, others: Lookup<&Link>) {
    for link in &mut links {
        link.seen = others.get(link.other).map_or(0, |other| other.seen) + 1;
    }
}

#[derive(Resource)]
#[resource(name = "sums")]
struct Sums {
    fresh: u32,
    at_tick_start: u32,
    by_id_at_tick_start: u32,
}

#[system(phase = "last")]
fn sum(
    mut numbers: Query<(Entity, &Number, Snapshot<Number>), With<Link>>,
    by_id: Lookup<Snapshot<Number>>,
    mut sums: ResMut<Sums>,
) {
    for (entity, fresh, old) in &mut numbers {
        *sums = Sums {
            fresh: fresh.value,
            at_tick_start: old.value,
            by_id_at_tick_start: by_id.get(entity).map_or(0, |it| it.value),
        };
    }
}

#[derive(Event)]
#[event(name = "order")]
struct Order {
    verb: Text<8>,
    target: Entity,
}

#[system]
fn obey(
    orders: Events<Order>,
    mut freeze: Inserter<Frozen>,
    mut thaw: Remover<Frozen>,
    mut set: Inserter<Number>,
    mut despawner: Despawner,
) {
    for order in &orders {
        match &*order.verb {
            "freeze" => freeze.insert(order.target, Frozen),
            "thaw" => thaw.remove(order.target),
            "zero" => set.insert(order.target, Number { value: 0 }),
            _ => despawner.despawn(order.target),
        }
    }
}

#[derive(Resource)]
#[resource(name = "notes")]
struct Notes {
    runs: u32,
    tick: u64,
    dt: f32,
    real_ms: u64,
    utc_ms: u64,
    random: [u64; 2],
    greeting: Text<16>,
    weight: i32,
    asset_size: u64,
    asset_part: Bytes<8>,
    sums_at_tick_start: u32,
}

#[system(phase = "last", after = "sum")]
fn observe(
    tick: Tick,
    mut first: Random,
    mut second: Random,
    tuning: Config<Tuning>,
    sums: ResSnapshot<Sums>,
    mut notes: State<Notes>,
) {
    *notes = Notes {
        runs: notes.runs + 1,
        tick: tick.number(),
        dt: tick.dt(),
        real_ms: tick.real_time().as_millis() as u64,
        utc_ms: tick.utc().as_millis() as u64,
        random: [first.bits(), second.bits()],
        greeting: tuning.greeting,
        weight: tuning.weights.iter().copied().map(i32::from).sum(),
        asset_size: assets::size("maps/one.txt").unwrap_or(0),
        asset_part: assets::read_range("maps/one.txt", 3, 8).unwrap_or_default()[..]
            .try_into()
            .unwrap_or_default(),
        sums_at_tick_start: sums.fresh,
    };
}

/// Its state has the same name as `observe`'s, and is not the same state.
#[system]
fn rival(mut notes: State<Notes>) {
    notes.runs += 100;
}

plugin!(spawn, grow, follow, sum, obey, observe, rival);
