"""The twin of `tests/guests/plugins/guild`, which must give the same digest."""

from enum import Enum, auto
from typing import Annotated

from tickwright import (
    NOBODY,
    All,
    AssetChanged,
    By,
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
    Limit,
    Lookup,
    Mut,
    Random,
    Removed,
    Remover,
    Resource,
    Settings,
    Spawner,
    Struct,
    Timers,
    With,
    assets,
    field,
    i32,
    system,
    u16,
    u32,
)


class Element(Enum):
    PLAIN = auto()
    WILD_FIRE = auto()
    FROST = auto()


ELEMENTS = list(Element)


class Tuning(Settings):
    pebbles: u32 = 2100
    """With more than one page of them, a batch would not do for `rank`."""
    feared: Element = Element.FROST


class Rune(Struct):
    element: Element
    power: i32
    ward: u16 | None = None


class Hero(Component, name="guild.hero"):
    name: Annotated[str, Capacity(8)] = field(unique=True)
    score: i32 = field(index=True)
    team: Element = field(index=True)


class Item(Component, name="guild.item", replicate="owner"):
    runes: Annotated[list[Rune], Capacity(2)]
    maker: Entity | None
    seal: Rune = field(default_factory=lambda: Rune(Element.WILD_FIRE, power=5, ward=9))


class Burning(Component, name="guild.burning"):
    timer: Entity


class Pebble(Component, name="guild.pebble"):
    weight: u32


class Fame(Component, name="guild.fame"):
    points: u32


class Hit(Event, name="guild.hit", hooks="pass", wait_ticks=2):
    target: Entity
    element: Element
    amount: i32


class Cooled(Event, name="guild.cooled"):
    hero: Entity


class Board(Resource, name="guild.board"):
    top: Annotated[list[Entity], Capacity(3)]
    last: Entity
    middling: u32
    best_middling: Entity
    frosty: u32
    heaviest: u32
    ghosts: u32
    power: i32


class Totals(Resource, name="guild.totals"):
    names_taken: u32
    hits: u32
    cooled: u32
    doused: u32
    burnt: u32
    lost_power: i32
    asset_letters: u32


class Map(Resource, name="guild.map"):
    """The largest that there can be."""

    tiles: Annotated[bytes, Capacity(1_048_572)]


@system(validator=True)
def check(tuning: Tuning) -> None:
    if tuning.pebbles > 5000:
        raise ValueError("that is too many pebbles")
    if assets.read("motto.txt") == b"":
        raise ValueError("the motto is empty")


@system(startup=True)
def scatter(tuning: Tuning, land: Mut[Map], pebbles: Spawner[Pebble]) -> None:
    pebbles.spawn_many((Pebble(weight),) for weight in range(tuning.pebbles))
    land.tiles += b"grass"


@system(before="strike")
def recruit(
    names: Annotated[Index[Hero], By("name")],
    random: Random,
    totals: Mut[Totals],
    commands: Commands[Hero, Item, ChildOf],
) -> None:
    """Its names are few, so that they are often taken, also twice in one run."""
    for _ in range(3):
        name = f"h{random.below(12)}"
        if names.get(name) is not None:
            totals.names_taken += 1
            continue
        team = ELEMENTS[random.below(3)]
        hero = commands.spawn(Hero(name, 0, team))
        bag = commands.spawn(Item.defaults(), ChildOf(hero))
        runes = [Rune(team, random.below(20) - 10), Rune(Element.FROST, power=1, ward=7)]
        commands.spawn(Item(runes, maker=hero), ChildOf(bag))


@system
def strike(heroes: All[Entity, With[Hero]], random: Random, hits: Emitter[Hit]) -> None:
    for target in heroes:
        element = ELEMENTS[random.below(3)]
        hits.emit(Hit(target, element, random.below(9) - 3))


@system
def fear(hits: Hook[Hit], tuning: Tuning) -> None:
    for hit in hits:
        if hit.element is tuning.feared:
            hit.amount *= 2


@system(after="fear", tick_divisor=4, tick_offset=0)
def shield(hits: Hook[Hit]) -> None:
    """It misses some hits, for which two ticks of waiting are too few."""
    for hit in hits:
        hit.amount -= 1
        if hit.amount < 0:
            hits.cancel(hit)


@system(after="recruit")
def suffer(
    hits: Events[Hit],
    heroes: Lookup[Mut[Hero]],
    burning: Lookup[Burning],
    totals: Mut[Totals],
    timers: Timers[Cooled],
    commands: Commands[Burning, Fame],
) -> None:
    for hit in hits:
        totals.hits += 1
        hero = heroes.get(hit.target)
        if hero is None:
            continue
        hero.score += hit.amount
        heroes.set(hit.target, hero)
        fire = burning.get(hit.target)
        if hero.score > 25:
            commands.despawn(hit.target)
        elif hit.element is Element.WILD_FIRE and fire is None:
            timer = timers.start(0.05, Cooled(hit.target))
            commands.insert(hit.target, Burning(timer), Fame(1))
        elif hit.element is Element.FROST and fire is not None:
            timers.cancel(fire.timer)
            commands.remove(hit.target, Burning, Fame)


@system(after="suffer")
def cool(cooled: Events[Cooled], totals: Mut[Totals], fires: Remover[Burning]) -> None:
    for event in cooled:
        totals.cooled += 1
        fires.remove(event.hero)


@system(after="cool")
def mourn(
    fires: Removed[Burning],
    items: Annotated[Removed[Item], Limit(3)],
    changes: Events[AssetChanged],
    totals: Mut[Totals],
) -> None:
    for fire in fires:
        if fire.despawned:
            totals.burnt += 1
        else:
            totals.doused += 1
    totals.lost_power += sum(rune.power for item in items for rune in item.value.runes)
    totals.asset_letters += sum(len(change.name.encode()) for change in changes)


@system(after="suffer")
def praise(heroes: All[tuple[Hero, Mut[Fame] | None]]) -> None:
    for hero, fame in heroes:
        if fame is not None:
            fame.points += len(hero.name)


@system(after="suffer", tick_divisor=5, tick_offset=0)
def rank(
    scores: Annotated[Index[Hero], By("score")],
    teams: Annotated[Index[Hero], By("team")],
    pebbles: All[Pebble],
    ghosts: All[None, With[Pebble], With[Hero]],
    children: Children,
    items: Lookup[Item],
    board: Mut[Board],
) -> None:
    board.top = [entity for entity, _ in scores.highest(3)]
    board.last = first_of(scores.lowest(1))
    board.middling += sum(len(hero.name) for _, hero in scores.between(-2, 10, 100))
    board.best_middling = first_of(scores.between(-2, 10, 1, descending=True))
    board.frosty += len(teams.find(Element.FROST))
    board.heaviest = max((pebble.weight for pebble in pebbles), default=0)
    board.ghosts += 1 + len(ghosts)
    for hero in board.top:
        for bag in children.of(hero):
            for gem in children.of(bag):
                item = items.get(gem)
                assert item is not None
                for rune in item.runes:
                    board.power += rune.power + (100 if rune.ward is None else rune.ward)


def first_of(found: list[tuple[Entity, Hero]]) -> Entity:
    return found[0][0] if found else NOBODY
