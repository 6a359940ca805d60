"""Indexes, whole sets, commands and hooks, where the guild scenario does not go."""

from typing import Annotated

from checking import Tally, on_tick

from tickwright import (
    All,
    Capacity,
    ChildOf,
    Children,
    Commands,
    Component,
    Emitter,
    Entity,
    Event,
    Events,
    Hook,
    Index,
    Lookup,
    Mut,
    Observer,
    Removal,
    Removed,
    Snapshot,
    Tick,
    Without,
    field,
    system,
    u32,
)

CHECKS = 18


class Badge(Component, name="breadth.badge"):
    text: Annotated[str, Capacity(3)] = field(unique=True, name="badge-text")


class Rank(Component, name="breadth.rank"):
    value: u32


class Knock(Event, name="breadth.knock", hooks="drop"):
    force: u32


@system(should_run=on_tick(9))
def enrol(commands: Commands[Badge, Rank, ChildOf], tally: Mut[Tally], tick: Tick) -> None:
    first = commands.spawn(Badge("a"))
    commands.spawn(Badge("b"), Rank(1), ChildOf(first))
    with tally.refusal("`Observer` is not among the components"):
        commands.spawn(Badge("c"), Observer())
    with tally.refusal("give the class"):
        commands.remove(first, Rank(1))  # type: ignore[arg-type]


@system(should_run=on_tick(10))
def rename(
    index: Index[Badge],
    badges: Lookup[Mut[Badge]],
    children: Children,
    tally: Mut[Tally],
    tick: Tick,
) -> None:
    (first, _), (second, _) = index.lowest(5)
    tally.expect(index.highest(5), [(second, Badge("b")), (first, Badge("a"))])
    tally.expect((children.of(first), children.of(second)), ([second], []))
    tally.expect((index.get("añañ"), index.find("añb")), (None, []))
    with tally.refusal("`Badge.text`: 7 does not fit"):
        index.get(7)
    # So many look-ups bring a block into the cache, after which a write is buffered.
    for _ in range(500):
        badges.get(first)
    badges.set(first, Badge("z"))
    tally.expect((index.get("z"), index.get("a")), (first, None))


@system(should_run=on_tick(11))
def promote(everybody: All[tuple[Badge, Mut[Rank] | None]], tally: Mut[Tally], tick: Tick) -> None:
    tally.expect({it.text: rank for it, rank in everybody}, {"z": None, "b": Rank(1)})
    [rank] = everybody.column(Rank)
    rank.value = 2


@system(after="promote", should_run=on_tick(11))
def review(
    now: All[tuple[Entity, Rank]],
    earlier: All[Snapshot[Rank]],
    unranked: All[Badge, Without[Rank]],
    commands: Commands[Rank],
    tally: Mut[Tally],
    tick: Tick,
) -> None:
    [(entity, rank)] = now
    tally.expect((rank, list(earlier)), (Rank(2), [Rank(1)]))
    tally.expect((now.entities, list(unranked)), ((entity,), [Badge("z")]))
    with tally.refusal("`Rank.value` is read-only"):
        rank.value = 3
    commands.insert(entity, rank)
    commands.remove(entity, Rank)


@system
def demote(ranks: Removed[Rank], index: Index[Badge], tally: Mut[Tally]) -> None:
    if ranks:
        [(entity, _)] = index.find("b")
        tally.expect(list(ranks), [Removal(entity, False, Rank(2))])
        tally.expect(ranks.dropped, 0)


@system(should_run=on_tick(12))
def knock(knocks: Emitter[Knock], tick: Tick) -> None:
    for force in (1, 1, 2):
        knocks.emit(Knock(force))


@system
def muffle(knocks: Hook[Knock], tally: Mut[Tally]) -> None:
    if knocks:
        tally.expect(list(knocks), [Knock(1), Knock(1), Knock(2)])
        with tally.refusal("not a copy"):
            knocks.cancel(Knock(1))
        knocks.cancel(knocks[1])
        tally.expect(len(knocks), 3)
        knocks[0].force = 5


@system
def open_door(knocks: Events[Knock], tally: Mut[Tally]) -> None:
    if knocks:
        tally.expect(list(knocks), [Knock(5), Knock(2)])
        tally.expect(knocks.dropped, 0)
