//! One scenario in integer arithmetic. Its twins in `tests/languages` must give the same digest.

use tickwright_sdk::prelude::*;

#[derive(Settings)]
struct Tuning {
    #[field(default = 300)]
    ants: u32,
    /// `walk` fails on this tick, unless it is 0.
    fail_on: u32,
    /// Whether `gossip` runs.
    gossip: bool,
}

#[derive(Component)]
#[component(name = "colony.spot", replicate = "nearby")]
struct Spot {
    x: i32,
    y: i32,
}

#[derive(Component)]
#[component(name = "colony.ant")]
struct Ant {
    #[field(default = 7, replicate = "owner")]
    food: u32,
    stride: i8,
    friend: Entity,
}

#[derive(Component)]
#[component(name = "colony.tired")]
struct Tired;

/// Has a field of each kind that the others lack.
#[derive(Component)]
#[component(name = "colony.diary")]
struct Diary {
    #[field(default = true)]
    open: bool,
    title: Text<12>,
    #[field(was = "days")]
    meals: List<u16, 4>,
    seal: Bytes<3>,
    corners: [i16; 2],
    debt: i64,
    share: f32,
    weight: f64,
}

#[derive(Resource)]
#[resource(name = "colony.totals")]
struct Totals {
    meals: u64,
    hatched: u32,
    songs: u32,
    patrols: u32,
    neighbours: u32,
    changes: u32,
    alarms: u32,
    answers: u32,
}

#[derive(Resource)]
#[resource(name = "runs")]
struct Runs {
    count: u32,
}

#[derive(Event)]
#[event(name = "colony.meal")]
struct Meal {
    ant: Entity,
    amount: u16,
}

struct Pantry;

impl Service for Pantry {
    const NAME: &str = "pantry";
}

#[system(startup, phase = "first")]
fn found(tuning: Config<Tuning>, mut random: Random, mut ants: Spawner<(Spot, Ant)>) {
    let mut friend = Entity::NONE;
    for n in 0..tuning.ants {
        let spot = Spot { x: random.below(100) as i32 - 50, y: random.below(100) as i32 - 50 };
        friend = ants.spawn((spot, Ant { stride: (n % 5) as i8 - 2, friend, ..Ant::defaults() }));
    }
    log::info!("the motto has {} bytes", assets::read("motto.txt").map_or(0, |it| it.len()));
}

#[system(priority = "critical", phase = "pre-update", parallel, min_chunk_size = 128)]
fn walk(
    mut ants: Query<(Entity, &mut Spot, &Ant, Option<&Diary>), Without<Tired>>,
    tuning: Config<Tuning>,
    tick: Tick,
    mut random: Random,
    mut meals: Emitter<Meal>,
) {
    if tuning.fail_on > 0 && tick.number() == u64::from(tuning.fail_on) {
        panic!("the anthill is flooded");
    }
    for (entity, spot, ant, diary) in &mut ants {
        spot.x += i32::from(ant.stride);
        spot.y += diary.map_or(-1, |diary| diary.meals.len() as i32);
        if random.below(16) == 0 {
            meals.emit(Meal { ant: entity, amount: random.below(9) as u16 + 1 });
        }
    }
}

#[system(priority = "high")]
fn eat(
    meals: Events<Meal, 64>,
    mut ants: Lookup<&mut Ant>,
    mut totals: ResMut<Totals>,
    mut tired: Inserter<Tired>,
) {
    for meal in &meals {
        let Some(mut ant) = ants.get(meal.ant) else { continue };
        ant.food += u32::from(meal.amount);
        ants.set(meal.ant, &ant);
        totals.meals += u64::from(meal.amount);
        if ant.food > 20 && ants.get(ant.friend).is_some() {
            tired.insert(ant.friend, Tired);
        }
    }
}

#[system(after = "eat", tick_divisor = 4, tick_offset = 1, entity_budget = 10)]
fn rest(
    mut ants: Query<(Entity, &Ant), With<Tired>>,
    tick: Tick,
    mut tired: Remover<Tired>,
    mut diaries: Inserter<Diary>,
    mut despawner: Despawner,
) {
    let owed_ticks = (ants.dt() / tick.fixed_dt() + 0.5) as u16;
    for (entity, ant) in &mut ants {
        if ant.food > 30 {
            despawner.despawn(entity);
            continue;
        }
        tired.remove(entity);
        let diary = Diary {
            title: Text::truncated(&format!("día {}", ant.food)),
            meals: [ant.food as u16, owed_ticks][..].try_into().unwrap(),
            seal: [1, 255][..].try_into().unwrap(),
            corners: [-3, ant.stride.into()],
            debt: -(1 << 40) - i64::from(ant.food),
            share: 0.25,
            weight: f64::from(ant.food),
            ..Diary::defaults()
        };
        diaries.insert(entity, diary);
    }
}

#[system(after = "rest", should_run = tick.number() % 3 == 0)]
fn hatch(
    tick: Tick,
    mut runs: State<Runs>,
    mut totals: ResMut<Totals>,
    mut ants: Spawner<(Spot, Ant)>,
) {
    runs.count += 1;
    let brood = (0..2).map(|n| (Spot { x: n, y: (runs.count % 40) as i32 }, Ant::defaults()));
    totals.hatched += ants.spawn_many(brood).len() as u32 + (tick.number() % 2) as u32;
}

#[system(priority = "low", can_shed, after = "hatch")]
fn sing(mut totals: ResMut<Totals>) {
    totals.songs += 1;
}

#[system(after = "sing", throttled_tick_divisor = 3, tick_offset = 0)]
fn patrol(mut keepers: Query<(Entity, &Diary)>, others: Nearby<&Ant>, mut totals: ResMut<Totals>) {
    let (entities, diaries) = keepers.slices();
    for (diary, neighbours) in diaries.iter().zip(others.around(entities, 6.0, 3).iter()) {
        totals.patrols += diary.title.len() as u32 + u32::from(diary.seal[1]);
        totals.neighbours += neighbours.map(|other| other.value.food).sum::<u32>();
    }
}

#[system(phase = "post-update")]
fn notice(
    fed: Query<(), Changed<Ant>>,
    alarms: Events<CriticalOverload>,
    tick: Tick,
    mut totals: ResMut<Totals>,
) {
    totals.changes += fed.len() as u32;
    totals.alarms += alarms.len() as u32 + u32::from(tick.level() > Level::Normal);
}

#[system(phase = "last", chunks = 2)]
fn drift(mut ants: Query<&mut Spot, With<Tired>>, chunk: Chunk) {
    for spot in &mut ants {
        spot.x += (chunk.index + chunk.count) as i32;
    }
}

#[system(priority = "high", phase = "last")]
fn greet(
    joins: Events<PlayerJoined>,
    inputs: Events<PlayerInput>,
    leaves: Events<PlayerLeft>,
    answers: Events<Answer>,
    mut ants: Spawner<(Spot, Ant, Owner, Observer)>,
    mut messenger: Messenger,
    mut door: Door,
    mut pantry: Asker<Pantry>,
    mut totals: ResMut<Totals>,
) {
    for join in &joins {
        ants.spawn((Spot { x: 0, y: 0 }, Ant::defaults(), Owner { player: join.player }, Observer));
        messenger.send(join.player, format!("hello {} {}", join.key, join.data));
        pantry.ask(
            "POST",
            &format!("/{}", join.key),
            join.role.as_bytes(),
            join.player,
            join.epoch + 1,
        );
    }
    for input in &inputs {
        match input.data.first() {
            Some(b'k') => door.kick(input.player, "goodbye"),
            Some(b'b') => door.block_drain(input.player, true),
            Some(b't') => door.transfer(input.player, "east", "luggage"),
            _ => messenger.broadcast(&input.data[..]),
        }
    }
    for leave in &leaves {
        messenger.broadcast(format!("{} {}", leave.key, leave.reason));
    }
    for answer in &answers {
        totals.answers += u32::from(answer.status) + answer.tag;
        messenger.send(answer.subject, &answer.body[..]);
    }
}

/// Enough look-ups to be cached, and single commands among those for many.
#[system(phase = "last", after = "greet", should_run = _tuning.gossip)]
fn gossip(
    mut talkers: Query<Entity, With<Ant>>,
    _tuning: Config<Tuning>,
    mut ants: Lookup<&mut Ant>,
    mut diaries: Lookup<&mut Diary>,
    mut eggs: Spawner<Ant>,
    mut totals: ResMut<Totals>,
) {
    let ids = talkers.slices();
    for &id in ids {
        let Some(mut ant) = ants.get(id) else { continue };
        ant.food = (ant.food + ants.get(ant.friend).map_or(1, |friend| friend.food)) % 29;
        totals.meals += u64::from(ants.set(id, &ant)) + u64::from(ants.set(ant.friend, &ant));
        if let Some(mut diary) = diaries.get(id) {
            diary.title = Text::truncated("psst");
            diaries.set(id, &diary);
        }
    }
    let first = eggs.spawn(Ant::defaults());
    let second = eggs.spawn_many([Ant { friend: first, ..Ant::defaults() }]).next().unwrap();
    let third = eggs.spawn(Ant { friend: second, ..Ant::defaults() });
    ants.set_many(&ids[..1], &[Ant { friend: third, ..Ant::defaults() }]);
    totals.meals += ants.get(ids[0]).map_or(0, |ant| ant.friend.to_bits() % 100);
    totals.meals += ants.get_many(ids).iter().flatten().map(|ant| u64::from(ant.food)).sum::<u64>();
}

plugin!(found, walk, eat, rest, hatch, sing, patrol, notice, drift, greet, gossip);
