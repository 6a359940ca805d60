"""One scenario in integer arithmetic. It must give the same digest as its twin in Rust."""

from typing import Annotated

from tickwright import (
    NOBODY,
    Answer,
    Asker,
    Capacity,
    Changed,
    Chunk,
    Component,
    CriticalOverload,
    Despawner,
    Door,
    Emitter,
    Entity,
    Event,
    Events,
    Inserter,
    Length,
    Level,
    Limit,
    Lookup,
    Messenger,
    Mut,
    Nearby,
    Observer,
    Owner,
    PlayerInput,
    PlayerJoined,
    PlayerLeft,
    Query,
    Random,
    Remover,
    Resource,
    Service,
    Settings,
    Spawner,
    State,
    Tick,
    With,
    Without,
    assets,
    f32,
    f64,
    field,
    i8,
    i16,
    i32,
    i64,
    log,
    system,
    u16,
    u32,
    u64,
)


class Tuning(Settings):
    ants: u32 = 300
    fail_on: u32 = 0
    """`walk` fails on this tick, unless it is 0."""
    gossip: bool = False
    """Whether `gossip` runs."""


class Spot(Component, name="colony.spot", replicate="nearby"):
    x: i32
    y: i32


class Ant(Component, name="colony.ant"):
    food: u32 = field(default=7, replicate="owner")
    stride: i8 = 0
    friend: Entity = NOBODY


class Tired(Component, name="colony.tired"):
    pass


class Diary(Component, name="colony.diary", kw_only=True):
    """Has a field of each kind that the others lack."""

    open: bool = True
    title: Annotated[str, Capacity(12)]
    meals: Annotated[list[u16], Capacity(4)] = field(was="days")
    seal: Annotated[bytes, Capacity(3)]
    corners: Annotated[list[i16], Length(2)]
    debt: i64
    share: f32
    weight: f64


class Totals(Resource, name="colony.totals"):
    meals: u64
    hatched: u32
    songs: u32
    patrols: u32
    neighbours: u32
    changes: u32
    alarms: u32
    answers: u32


class Runs(Resource, name="runs"):
    count: u32


class Meal(Event, name="colony.meal"):
    ant: Entity
    amount: u16


@system(startup=True, phase="first")
def found(tuning: Tuning, random: Random, ants: Spawner[Spot, Ant]) -> None:
    friend = NOBODY
    for n in range(tuning.ants):
        spot = Spot(random.below(100) - 50, random.below(100) - 50)
        friend = ants.spawn(spot, Ant(stride=n % 5 - 2, friend=friend))
    log.info(f"the motto has {len(assets.read('motto.txt') or b'')} bytes")


@system(priority="critical", phase="pre-update", parallel=True, min_chunk_size=128)
def walk(
    ants: Query[tuple[Entity, Mut[Spot], Ant, Diary | None], Without[Tired]],
    tuning: Tuning,
    tick: Tick,
    random: Random,
    meals: Emitter[Meal],
) -> None:
    if tuning.fail_on > 0 and tick.number == tuning.fail_on:
        raise RuntimeError("the anthill is flooded")
    for entity, spot, ant, diary in ants:
        spot.x += ant.stride
        spot.y += -1 if diary is None else len(diary.meals)
        if random.below(16) == 0:
            meals.emit(Meal(entity, random.below(9) + 1))


@system(priority="high")
def eat(
    meals: Annotated[Events[Meal], Limit(64)],
    ants: Lookup[Mut[Ant]],
    totals: Mut[Totals],
    tired: Inserter[Tired],
) -> None:
    for meal in meals:
        ant = ants.get(meal.ant)
        if ant is None:
            continue
        ant.food += meal.amount
        ants.set(meal.ant, ant)
        totals.meals += meal.amount
        if ant.food > 20 and ants.get(ant.friend) is not None:
            tired.insert(ant.friend, Tired())


@system(after="eat", tick_divisor=4, tick_offset=1, entity_budget=10)
def rest(
    ants: Query[tuple[Entity, Ant], With[Tired]],
    tick: Tick,
    tired: Remover[Tired],
    diaries: Inserter[Diary],
    despawner: Despawner,
) -> None:
    owed_ticks = int(ants.dt / tick.fixed_dt + 0.5)
    for entity, ant in ants:
        if ant.food > 30:
            despawner.despawn(entity)
            continue
        tired.remove(entity)
        diary = Diary(
            title=f"día {ant.food}",
            meals=[ant.food, owed_ticks],
            seal=b"\x01\xff",
            corners=[-3, ant.stride],
            debt=-(1 << 40) - ant.food,
            share=0.25,
            weight=ant.food,
        )
        diaries.insert(entity, diary)


@system(after="rest", should_run=lambda tick: tick.number % 3 == 0)
def hatch(tick: Tick, runs: State[Runs], totals: Mut[Totals], ants: Spawner[Spot, Ant]) -> None:
    runs.count += 1
    brood = ants.spawn_many((Spot(n, runs.count % 40), Ant()) for n in range(2))
    totals.hatched += len(brood) + tick.number % 2


@system(priority="low", can_shed=True, after="hatch")
def sing(totals: Mut[Totals]) -> None:
    totals.songs += 1


@system(after="sing", throttled_tick_divisor=3, tick_offset=0)
def patrol(keepers: Query[tuple[Entity, Diary]], others: Nearby[Ant], totals: Mut[Totals]) -> None:
    around = others.around(keepers.entities, radius=6, limit=3)
    for diary, neighbours in zip(keepers.column(Diary), around, strict=True):
        totals.patrols += len(diary.title.encode()) + diary.seal[1]
        totals.neighbours += sum(other.value.food for other in neighbours)


@system(phase="post-update")
def notice(
    fed: Query[None, Changed[Ant]],
    alarms: Events[CriticalOverload],
    tick: Tick,
    totals: Mut[Totals],
) -> None:
    totals.changes += len(fed)
    totals.alarms += len(alarms) + (tick.level > Level.NORMAL)


@system(phase="last", chunks=2)
def drift(ants: Query[Mut[Spot], With[Tired]], chunk: Chunk) -> None:
    for spot in ants:
        spot.x += chunk.index + chunk.count


@system(priority="high", phase="last")
def greet(
    joins: Events[PlayerJoined],
    inputs: Events[PlayerInput],
    leaves: Events[PlayerLeft],
    answers: Events[Answer],
    ants: Spawner[Spot, Ant, Owner, Observer],
    messenger: Messenger,
    door: Door,
    pantry: Annotated[Asker, Service("pantry")],
    totals: Mut[Totals],
) -> None:
    for join in joins:
        ants.spawn(Spot(0, 0), Ant(), Owner(join.player), Observer())
        messenger.send(join.player, f"hello {join.key} {join.data}")
        pantry.ask("POST", f"/{join.key}", join.role, subject=join.player, tag=join.epoch + 1)
    for message in inputs:
        match message.data[:1]:
            case b"k":
                door.kick(message.player, "goodbye")
            case b"b":
                door.block_drain(message.player)
            case b"t":
                door.transfer(message.player, "east", "luggage")
            case _:
                messenger.broadcast(message.data)
    for leave in leaves:
        messenger.broadcast(f"{leave.key} {leave.reason}")
    for answer in answers:
        totals.answers += answer.status + answer.tag
        messenger.send(answer.subject, answer.body)


@system(phase="last", after="greet", should_run=lambda tuning: tuning.gossip)
def gossip(
    talkers: Query[Entity, With[Ant]],
    tuning: Tuning,
    ants: Lookup[Mut[Ant]],
    diaries: Lookup[Mut[Diary]],
    eggs: Spawner[Ant],
    totals: Mut[Totals],
) -> None:
    """Makes enough look-ups to be cached, and single commands among those for many."""
    ids = talkers.entities
    for entity in ids:
        if (ant := ants.get(entity)) is None:
            continue
        friend = ants.get(ant.friend)
        ant.food = (ant.food + (friend.food if friend else 1)) % 29
        totals.meals += ants.set(entity, ant) + ants.set(ant.friend, ant)
        if diary := diaries.get(entity):
            diary.title = "psst"
            diaries.set(entity, diary)
    [second] = eggs.spawn_many([(Ant(friend=eggs.spawn(Ant())),)])
    ants.set_many(ids[:1], [Ant(friend=eggs.spawn(Ant(friend=second)))])
    if first := ants.get(ids[0]):
        totals.meals += first.friend % 100
    totals.meals += sum(ant.food for ant in ants.get_many(ids) if ant)
