"""Write Tickwright game systems in Python.

A system is a function, and its annotated parameters are all that it may touch:

    class Health(Component, name="game.health"):
        points: f32
        limit: f32 = 100.0

    @system(parallel=True, after="combat")
    def regenerate(living: Query[Mut[Health]]) -> None:
        for health in living:
            health.points = min(health.points + 2.0 * living.dt, health.limit)

Keep state in the world. A plugin's own memory is lost on a reload or a fault, and each system has
a separate one, on each worker if it is parallel.
"""

from . import assets, log
from ._builtin import (
    Answer,
    CriticalOverload,
    DrainStarted,
    InRealm,
    Observer,
    Owner,
    Player,
    PlayerInput,
    PlayerJoined,
    PlayerLeft,
    Realm,
    TransferFailed,
)
from ._commands import Despawner, Inserter, Remover, Spawner
from ._data import Component, Event, Resource, Settings, field
from ._events import Emitter, Events, Limit
from ._hints import (
    NOBODY,
    Capacity,
    Entity,
    Length,
    Mut,
    Snapshot,
    State,
    f32,
    f64,
    i8,
    i16,
    i32,
    i64,
    u8,
    u16,
    u32,
    u64,
)
from ._lookup import Lookup, Nearby, Neighbour
from ._outside import Asker, Door, Messenger, Service
from ._query import Changed, Query, With, Without
from ._random import Random
from ._system import system
from ._tick import Chunk, Level, Tick

__all__ = [
    "NOBODY",
    "Answer",
    "Asker",
    "Capacity",
    "Changed",
    "Chunk",
    "Component",
    "CriticalOverload",
    "Despawner",
    "Door",
    "DrainStarted",
    "Emitter",
    "Entity",
    "Event",
    "Events",
    "InRealm",
    "Inserter",
    "Length",
    "Level",
    "Limit",
    "Lookup",
    "Messenger",
    "Mut",
    "Nearby",
    "Neighbour",
    "Observer",
    "Owner",
    "Player",
    "PlayerInput",
    "PlayerJoined",
    "PlayerLeft",
    "Query",
    "Random",
    "Realm",
    "Remover",
    "Resource",
    "Service",
    "Settings",
    "Snapshot",
    "Spawner",
    "State",
    "Tick",
    "TransferFailed",
    "With",
    "Without",
    "assets",
    "f32",
    "f64",
    "field",
    "i8",
    "i16",
    "i32",
    "i64",
    "log",
    "system",
    "u8",
    "u16",
    "u32",
    "u64",
]
