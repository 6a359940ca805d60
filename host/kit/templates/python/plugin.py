"""Spawns some entities and moves them."""

from tickwright import (
    All,
    Component,
    Mut,
    Query,
    Random,
    Settings,
    Spawner,
    Tick,
    With,
    f32,
    log,
    system,
    u32,
)


class Position(Component, name="{{name}}.position"):
    x: f32
    y: f32


class Velocity(Component, name="{{name}}.velocity"):
    x: f32
    y: f32


class Tuning(Settings):
    """The keys of `[plugins.{{name}}]` in tickwright.toml."""

    count: u32 = 100


@system(startup=True)
def populate(tuning: Tuning, random: Random, spawner: Spawner[Position, Velocity]) -> None:
    spawner.spawn_many(
        (Position(0.0, 0.0), Velocity(random.range(-1.0, 1.0), random.range(-1.0, 1.0)))
        for _ in range(tuning.count)
    )


@system
def advance(movers: Query[tuple[Mut[Position], Velocity]]) -> None:
    dt = movers.dt
    for position, velocity in movers:
        position.x += velocity.x * dt
        position.y += velocity.y * dt


@system(tick_divisor=60, tick_offset=1)
def report(movers: All[None, With[Velocity]], tick: Tick) -> None:
    # A `Query` is one batch, so it takes `All` to count them.
    log.info(f"{len(movers)} entities are moving at tick {tick.number}")
