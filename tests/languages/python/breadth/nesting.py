"""Structs, enums and optionals, and what happens when one is misused."""

import copy
from dataclasses import replace
from enum import Enum, Flag, IntEnum, auto
from typing import Annotated, Any

from checking import Tally, on_tick

from tickwright import (
    All,
    Capacity,
    Component,
    Entity,
    Event,
    Inserter,
    Length,
    Lookup,
    Mut,
    Resource,
    Spawner,
    Struct,
    Tick,
    f64,
    field,
    system,
    u8,
    u64,
)

CHECKS = 22


class Mood(Enum):
    CALM = auto()
    FIRED_UP = "fired-up"
    SECOND_WIND = "2nd.wind"


class Stone(Struct):
    mood: Mood
    from_: u64 | None = field(default=None, name="from")
    label: Annotated[str, Capacity(3)] | None = None


class Wall(Struct):
    height: u8
    stones: Annotated[list[Stone | None], Capacity(2)]


class Keep(Component, name="breadth.keep"):
    walls: Annotated[list[Annotated[list[Wall], Length(1)] | None], Capacity(2)]
    choices: Annotated[list[f64 | None], Length(3)]
    corner: Stone = field(default_factory=lambda: Stone(Mood.FIRED_UP, 7))


class Temper(IntEnum):
    """Its numbers are not shared."""

    SECOND_WIND = 30
    CALM = 20


class Corner(Component, name="breadth.keep"):
    corner: Stone = field(require=True)
    temper: Temper = Temper.CALM


BUILT = Keep(
    walls=[None, [Wall(9, [Stone(Mood.SECOND_WIND, 2**64 - 1, "añ"), None])]],
    choices=[None, 0.0, -1.5],
)
MISFITS: list[tuple[dict[str, Any], str]] = [
    ({"corner": None}, "`Keep.corner`: expected a `Stone`"),
    ({"corner": Stone(Mood.CALM, -1)}, "`Keep.corner`: `Stone.from_`: -1 does not fit u64"),
    ({"corner": Stone("fired-up")}, "expected a member of `Mood`"),  # type: ignore[arg-type]
    ({"walls": [[Wall(256, [])]]}, "`Keep.walls`: `Wall.height`: 256"),
    ({"choices": [None, None, "1"]}, "'1' does not fit f64"),
]


@system(startup=True)
def build_keep(keeps: Spawner[Keep]) -> None:
    keeps.spawn(BUILT)


@system(should_run=on_tick(9))
def check_nesting(
    keeps: All[tuple[Entity, Keep]],
    corners: Lookup[Corner],
    inserter: Inserter[Keep],
    tally: Mut[Tally],
    tick: Tick,
) -> None:
    [(entity, keep)] = keeps
    tally.expect(keep, BUILT)
    tally.expect(corners.get(entity), Corner(Stone(Mood.FIRED_UP, 7), Temper.CALM))
    tally.expect(Keep.defaults(), Keep([], [None, None, None]))
    for change, words in MISFITS:
        with tally.refusal(words):
            inserter.insert(entity, replace(keep, **change))

    with tally.refusal("`Stone.mood` is read-only"):
        keep.corner.mood = Mood.CALM
    walls = keep.walls[1]
    assert walls is not None
    with tally.refusal("`Wall.height` is read-only"):
        walls[0].height = 1
    duplicate = copy.deepcopy(keep)
    duplicate.corner.mood = Mood.CALM
    tally.expect((duplicate.corner.mood, keep.corner.mood), (Mood.CALM, Mood.FIRED_UP))


def declare(base: Any, annotation: Any, default: Any, **keywords: object) -> None:
    namespace = {"__module__": __name__, "__annotations__": {"it": annotation}, "it": default}
    type(base)("Wrong", (base,), namespace, **keywords)


@system(should_run=on_tick(9))
def check_declarations(tally: Mut[Tally], tick: Tick) -> None:
    for annotation, words in [
        (Enum("Odd", {"A": "a, b"}), "cannot share the name 'a, b'"),
        (Enum("Twice", ["A", "a"]), "shares the name `a` twice"),
        (Enum("Many", [f"v{n}" for n in range(257)]), "from 1 to 256 members"),
        (Flag("Bits", ["A"]), "is a `Flag`"),
        (int | None, "`int` has no fixed size"),
        (Keep, "a subclass of Struct"),
    ]:
        with tally.refusal(words):
            declare(Struct, annotation, field())
    with tally.refusal("takes only a name and a default"):
        declare(Struct, u8, field(index=True))
    with tally.refusal("drop `name`"):
        declare(Struct, u8, field(), name="wrong")
    with tally.refusal("drop `index` and `unique`"):
        declare(Resource, u8, field(unique=True), name="wrong")
    with tally.refusal("drop `hooks` and `wait_ticks`"):
        declare(Component, u8, field(), name="wrong", hooks="pass")
    with tally.refusal("say what follows `wait_ticks`"):
        declare(Event, u8, field(), name="wrong", wait_ticks=1)
