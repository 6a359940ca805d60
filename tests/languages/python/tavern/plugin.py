"""The twin of `tests/guests/plugins/tavern`, which uses all that reaches clients."""

from tickwright import (
    AlwaysVisibleTo,
    Commands,
    Component,
    ConnectionChanged,
    Emitter,
    Entity,
    Event,
    Events,
    InGroup,
    Lookup,
    Mut,
    Observer,
    PlayerJoined,
    VisibleOnlyTo,
    f32,
    field,
    system,
    u32,
)


class Spot(Component, name="tavern.spot", replicate="nearby", precision=0.25, importance=2):
    x: f32
    y: f32


class Step(Event, name="tavern.step", from_clients=True):
    player: Entity
    join: Entity
    dx: f32
    hide: bool
    show: bool


class Heard(Event, name="tavern.heard", replicate="nearby", about="who"):
    who: Entity
    loudness: f32 = field(precision=0.5)
    secret: u32 = field(replicate="nobody")


@system
def serve(
    joins: Events[PlayerJoined],
    steps: Events[Step],
    changes: Events[ConnectionChanged],
    spots: Lookup[Mut[Spot]],
    world: Commands[Spot, Observer, InGroup, VisibleOnlyTo, AlwaysVisibleTo],
    heard: Emitter[Heard],
) -> None:
    for join in joins:
        world.insert(join.player, Spot(0, 0), Observer())
    for step in steps:
        if spot := spots.get(step.player):
            spot.x += step.dx
            spots.set(step.player, spot)
        if step.join:
            world.insert(step.player, InGroup(step.join))
        if step.hide:
            world.insert(step.player, VisibleOnlyTo(step.player))
        if step.show:
            world.insert(step.player, AlwaysVisibleTo(step.player))
        heard.emit(Heard(step.player, step.dx, 7))
    for change in changes:
        if spot := spots.get(change.player):
            spot.y = 2 if change.connected else 1
            spots.set(change.player, spot)
