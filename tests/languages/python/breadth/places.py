"""Searches, tiers and realms."""

from checking import Tally, on_tick

from tickwright import (
    Component,
    Entity,
    InRealm,
    Mut,
    Nearby,
    Observer,
    Query,
    Realm,
    Snapshot,
    Spawner,
    Tick,
    f32,
    system,
    u32,
)


class Place(Component, name="breadth.place"):
    x: f32
    y: f32


class Turns(Component, name="breadth.turns"):
    close: u32 = 0
    distant: u32 = 0
    squares: u32 = 0
    followed: u32 = 0
    full: u32 = 0


def in_eight_ticks(tick: Tick) -> bool:
    return 4 <= tick.number < 12


@system(startup=True)
def lay_out(
    observers: Spawner[Place, Observer],
    walkers: Spawner[Place, Turns],
    realms: Spawner[Realm],
    dwellers: Spawner[Place, Turns, InRealm],
) -> None:
    observers.spawn(Place(0, 0), Observer())
    walkers.spawn_many([(Place(3, 4), Turns()), (Place(500, 0), Turns())])
    dwellers.spawn(Place(1, 1), Turns(), InRealm(realms.spawn(Realm(divisor=4, kind="cave"))))


@system(should_run=on_tick(3))
def search(
    realms: Query[tuple[Entity, Realm]],
    places: Nearby[Snapshot[Place]],
    tally: Mut[Tally],
    tick: Tick,
) -> None:
    [(cave, realm)] = realms
    tally.expect(realm, Realm(4, "cave"))
    here, nowhere = places.near([(3, 3), (200.0, 200.0, 0.0)], radius=10, limit=5)
    tally.expect([found.value for found in here], [Place(3, 4), Place(0, 0)])
    tally.expect([found.offset for found in here], [(0, 1, 0), (-3, -3, 0)])
    tally.expect(nowhere, [])
    [below] = places.near([(3, 3)], radius=10, limit=5, realm=cave)
    tally.expect([found.value for found in below], [Place(1, 1)])


@system(tier=[0, 1], realm="main", should_run=in_eight_ticks)
def visit_close(walkers: Query[Mut[Turns]], tick: Tick) -> None:
    for turns in walkers:
        turns.close += 1


@system(tier=3, cell_amortize=2, realm="main", should_run=in_eight_ticks)
def visit_distant(walkers: Query[Mut[Turns]], tick: Tick) -> None:
    for turns in walkers:
        turns.distant += 1


@system(checkerboard=True, realm="main", should_run=in_eight_ticks)
def visit_squares(walkers: Query[Mut[Turns]], tick: Tick) -> None:
    for turns in walkers:
        turns.squares += 1


@system(realm="cave", should_run=in_eight_ticks)
def visit_seldom(dwellers: Query[Mut[Turns]], tick: Tick) -> None:
    for turns in dwellers:
        turns.followed += 1


@system(realm=["main", "cave"], realm_rate="full", should_run=in_eight_ticks)
def visit_always(everybody: Query[Mut[Turns]], tick: Tick) -> None:
    for turns in everybody:
        turns.full += 1


@system(realm_rate="full", should_run=on_tick(13))
def count_turns(everybody: Query[tuple[Place, Turns]], tally: Mut[Tally], tick: Tick) -> None:
    expected = {
        3.0: Turns(close=8, squares=8, full=8),
        500.0: Turns(distant=4, squares=8, full=8),
        1.0: Turns(followed=2, full=8),
    }
    for place, turns in everybody:
        tally.expect(turns, expected[place.x])
