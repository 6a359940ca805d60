"""Field types, and what happens to a value that does not fit."""

import copy
from dataclasses import replace
from typing import Annotated, Any

from checking import Tally, on_tick

from tickwright import (
    NOBODY,
    Capacity,
    Component,
    Entity,
    Inserter,
    Length,
    Lookup,
    Mut,
    Query,
    Spawner,
    Tick,
    f32,
    f64,
    field,
    i64,
    system,
    u8,
    u64,
)

type Word = Annotated[str, Capacity(5)]


class Sample(Component, name="breadth.sample"):
    small: u8 = 3
    large: u64 = 2**64 - 1
    flag: bool = False
    ratio: f32 = 0.5
    word: Word = "día"
    blob: Annotated[bytes, Capacity(2)] = b"\0"
    from_: Entity = field(default=NOBODY, name="from", was=["source", "origin"])
    debts: Annotated[list[i64], Capacity(3)] = field(default_factory=lambda: [-(2**63)])
    words: Annotated[list[Word], Capacity(3)] = field(default_factory=list)
    flags: Annotated[list[bool], Length(2)] = field(default_factory=lambda: [False, True])
    grid: Annotated[list[Annotated[list[f64], Length(2)]], Length(2)] = field(
        default_factory=lambda: [[0.1, 0.2], [0.3, 0.4]]
    )


class SampleEnd(Component, name="breadth.sample"):
    """A narrower view, in another order, which adds a field."""

    words: Annotated[list[Word], Capacity(3)] = field(require=True)
    small: u8 = field(require=True)
    added: u8 = 9


WRITTEN = Sample(small=255, flag=True, debts=[1, -2, 3], words=["", "años", "three"])
MISFITS: list[tuple[str, Any]] = [
    ("small", 256),
    ("small", -1),
    ("small", 1.5),
    ("large", 2**64),
    ("flag", "no"),
    ("ratio", 1e39),
    ("word", "añejo"),
    ("word", b"raw"),
    ("blob", b"abc"),
    ("from_", None),
    ("debts", [0, 0, 0, 0]),
    ("debts", [2**63]),
    ("words", ["far too long"]),
    ("flags", [True]),
    ("grid", [[0.0, 0.0], [0.0]]),
]


@system(startup=True)
def store_values(samples: Spawner[Sample]) -> None:
    samples.spawn(WRITTEN)


@system(should_run=on_tick(2))
def check_values(
    samples: Query[tuple[Entity, Sample]],
    ends: Lookup[SampleEnd],
    inserter: Inserter[Sample],
    tally: Mut[Tally],
    tick: Tick,
) -> None:
    [(entity, sample)] = samples
    tally.expect(sample, WRITTEN)
    tally.expect(ends.get(entity), SampleEnd(WRITTEN.words, 255, 9))
    tally.expect(Sample.defaults(), Sample())
    tally.expect(SampleEnd.defaults(), SampleEnd([], 0, 9))

    for name, value in MISFITS:
        with tally.refusal(f"`Sample.{name}`"):
            inserter.insert(entity, replace(sample, **{name: value}))
    with tally.refusal("`Sample.small` is read-only"):
        sample.small = 1
    with tally.refusal("Lookup[Mut[T]]"):
        ends.set(entity, SampleEnd.defaults())
    with tally.refusal("an entity id"):
        ends.get_many([Entity(-1)])
    with tally.refusal("one value for each entity"):
        inserter.insert_many([entity], [])
    with tally.refusal("expected a `Sample`"):
        inserter.insert(entity, SampleEnd.defaults())  # type: ignore[arg-type]

    duplicate = copy.copy(sample)
    duplicate.small = 1
    tally.expect((duplicate.small, sample.small), (1, 255))
    with tally.refusal("smal"):
        duplicate.smal = 2  # type: ignore[attr-defined]
