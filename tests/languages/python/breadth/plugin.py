"""Uses each feature of the SDK that the conformance scenario does not, and checks the outcome."""

import json
import random
from typing import Annotated

import finding
import nesting
import places  # noqa: F401
import values  # noqa: F401
from checking import Tally, on_tick

from tickwright import (
    NOBODY,
    Capacity,
    Chunk,
    Component,
    Despawner,
    DrainStarted,
    Emitter,
    Entity,
    Event,
    Events,
    Inserter,
    Level,
    Lookup,
    Messenger,
    Mut,
    Player,
    Query,
    Random,
    Remover,
    Resource,
    Settings,
    Snapshot,
    Spawner,
    State,
    Tick,
    TransferFailed,
    assets,
    field,
    log,
    system,
    u32,
    u64,
)

COUNTERS = 6
PINGS = 300
CHECKS = 72 + finding.CHECKS + nesting.CHECKS


class Result(Resource, name="breadth.result", replicate="everybody"):
    passed: u32


class Tuning(Settings):
    greeting: Annotated[str, Capacity(8)] = "hello"
    volume: u32 = 11


class Counter(Component, name="breadth.counter"):
    value: u32
    pings: u32 = 0
    chunks: u32 = 0


class Bonus(Component, name="breadth.bonus"):
    value: u32


class Roster(Resource, name="breadth.roster"):
    counters: Annotated[list[Entity], Capacity(COUNTERS)] = field(default_factory=list)
    marks: u32 = 0


class Draws(Resource, name="draws"):
    last: u64


class Ping(Event, name="breadth.ping"):
    number: u32


@system(migration=True)
def migrate(tally: Mut[Tally]) -> None:
    raise AssertionError("a migration ran in a world that never held older data")


@system(startup=True)
def begin(counters: Spawner[Counter], bonuses: Inserter[Bonus], roster: Mut[Roster]) -> None:
    roster.counters = counters.spawn_many((Counter(n),) for n in range(COUNTERS))
    bonuses.insert_many(roster.counters[:2], [Bonus(10), Bonus(20)])


@system(should_run=on_tick(1))
def check_context(tick: Tick, tuning: Tuning, tally: Mut[Tally]) -> None:
    tally.expect(tuning, Tuning("hej", 11))
    tally.expect((tick.level, tick.multiplier), (Level.NORMAL, 1))
    tally.expect((round(tick.fixed_dt * 60, 4), tick.dt), (1, tick.fixed_dt))
    tally.expect(0 <= tick.real_time_ns <= 16_666_667, True)
    tally.expect(tick.utc_us >= tick.real_time_ns // 1000, True)
    tally.expect((assets.size("motto.txt"), assets.size("absent")), (10, None))
    tally.expect((assets.read("motto.txt", 5, 4), assets.read("absent")), (b"hand", None))
    tally.expect(json.loads('{"a": [1]}'), {"a": [1]})
    for write in (log.debug, log.info, log.warn, log.error):
        write(f"a line from log.{write.__name__}")


@system(should_run=lambda tick: tick.number in (1, 2))
def check_random(
    first: Random, second: Random, draws: State[Draws], tally: Mut[Tally], tick: Tick
) -> None:
    tally.expect(first.bits() == second.bits(), False)
    stream = Random(0)
    tally.expect([stream.bits(), stream.bits()], [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4])
    tally.expect(Random(0).unit(), 0xE220A8 / 2**24)
    tally.expect(Random(0).range(-1, 1), 2 * 0xE220A8 / 2**24 - 1)
    tally.expect((Random(0).chance(0.88), Random(0).chance(0.89)), (False, True))

    # Were the module not seeded for each call, the next draw would follow from this seed.
    drawn = random.getrandbits(64)
    tally.expect(drawn == draws.last, False)
    random.seed(1)
    draws.last = random.Random(1).getrandbits(64)


@system(
    name="raise",
    parallel=True,
    chunks_per_worker=1.5,
    fuel_budget=10**10,
    entity_budget=100,
    deferral="drop",
    before="compare",
    should_run=on_tick(4),
)
def raise_counters(counters: Query[tuple[Mut[Counter], Mut[Bonus] | None]], tick: Tick) -> None:
    for counter, bonus in counters:
        counter.value += 100
        if bonus is not None:
            bonus.value += 1


@system(before="compare", should_run=on_tick(4))
def mark(roster: Mut[Roster], pings: Emitter[Ping], tick: Tick) -> None:
    roster.marks += 1
    ping = Ping(0)
    for ping.number in range(PINGS):
        pings.emit(ping)


@system(requires="raise", should_run=on_tick(4))
def compare(
    earlier: Query[tuple[Entity, Snapshot[Counter]]],
    now: Lookup[Counter],
    earlier_bonuses: Lookup[Snapshot[Bonus]],
    earlier_roster: Snapshot[Roster],
    tally: Mut[Tally],
    tick: Tick,
) -> None:
    for entity, counter in earlier:
        tally.expect(now.get(entity), Counter(counter.value + 100))
        if entity == earlier_roster.counters[0]:
            tally.expect(earlier_bonuses.get(entity), Bonus(10))
            tally.expect(earlier_roster.marks, 0)


@system(after="compare")
def hear(counters: Query[Mut[Counter]], pings: Events[Ping], tally: Mut[Tally]) -> None:
    if pings:
        tally.expect(list(pings), [Ping(number) for number in range(PINGS)])
        tally.expect((pings[-1], pings.dropped), (Ping(PINGS - 1), 0))
    for counter in counters:
        counter.pings += len(pings.of_run)


@system(chunks=lambda tick: 3 if tick.number == 5 else 0)
def share_out(counters: Query[Mut[Counter]], chunk: Chunk, tick: Tick) -> None:
    for counter in counters:
        counter.chunks += chunk.count


@system(should_run=on_tick(6))
def rearrange(
    roster: Roster,
    bonuses: Lookup[Mut[Bonus]],
    remover: Remover[Bonus],
    despawner: Despawner,
    tally: Mut[Tally],
    tick: Tick,
) -> None:
    first, second, third, *others = roster.counters
    tally.expect(
        bonuses.get_many([first, third, NOBODY, second]), [Bonus(11), None, None, Bonus(21)]
    )
    tally.expect(bonuses.set_many([second, third], [Bonus(5), Bonus(6)]), 1)
    tally.expect(bonuses.set(third, Bonus(7)), False)
    remover.remove_many([first, third])
    despawner.despawn_many(others)


@system(should_run=on_tick(7))
def check_world(
    roster: Roster, counters: Lookup[Counter], bonuses: Lookup[Bonus], tally: Mut[Tally], tick: Tick
) -> None:
    survivors = [Counter(100 + n, PINGS, 3) for n in range(3)]
    tally.expect(counters.get_many(roster.counters), [*survivors, None, None, None])
    tally.expect(bonuses.get_many(roster.counters[:2]), [None, Bonus(5)])
    tally.expect(roster.marks, 1)


@system(should_run=on_tick(8))
def check_empty_shard(
    roster: Roster,
    players: Lookup[Player],
    failures: Events[TransferFailed],
    drains: Events[DrainStarted],
    messenger: Messenger,
    tally: Mut[Tally],
    tick: Tick,
) -> None:
    tally.expect((players.get(roster.counters[0]), len(failures), len(drains)), (None, 0, 0))
    messenger.send_many(roster.counters, b"these are not players")
    with tally.refusal("`message` must be a str or bytes"):
        messenger.broadcast(7)  # type: ignore[arg-type]


@system(should_run=on_tick(15))
def conclude(tally: Tally, result: Mut[Result], tick: Tick) -> None:
    assert tally.checks == CHECKS, f"{tally.checks} of {CHECKS} checks ran"
    result.passed = tally.checks
