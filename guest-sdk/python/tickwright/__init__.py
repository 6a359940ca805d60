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
from ._all import All
from ._builtin import (
    AlwaysVisibleTo,
    Answer,
    AssetChanged,
    Character,
    CharacterFailed,
    CharacterLoaded,
    ChildOf,
    ConnectionChanged,
    CriticalOverload,
    DrainStarted,
    InGroup,
    InRealm,
    LoadCharacter,
    Observer,
    Owner,
    Player,
    PlayerInput,
    PlayerJoined,
    PlayerLeft,
    Realm,
    TransferFailed,
    VisibleOnlyTo,
)
from ._columns import Changed, With, Without
from ._commands import Commands, Despawner, Inserter, Remover, Spawner
from ._data import Component, Event, Resource, Settings
from ._events import Emitter, Events, Limit
from ._field_options import field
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
from ._hook import Hook
from ._index import By, Children, Index
from ._lookup import Lookup, Nearby, Neighbour
from ._outside import Asker, Door, Messenger, Service
from ._query import Query
from ._random import Random
from ._removed import Removal, Removed
from ._struct import Struct
from ._system import system
from ._tick import Chunk, Level, Tick
from ._timers import Timers

__all__ = [
    "NOBODY",
    "All",
    "AlwaysVisibleTo",
    "Answer",
    "Asker",
    "AssetChanged",
    "By",
    "Capacity",
    "Changed",
    "Character",
    "CharacterFailed",
    "CharacterLoaded",
    "ChildOf",
    "Children",
    "Chunk",
    "Commands",
    "Component",
    "ConnectionChanged",
    "CriticalOverload",
    "Despawner",
    "Door",
    "DrainStarted",
    "Emitter",
    "Entity",
    "Event",
    "Events",
    "Hook",
    "InGroup",
    "InRealm",
    "Index",
    "Inserter",
    "Length",
    "Level",
    "Limit",
    "LoadCharacter",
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
    "Removal",
    "Removed",
    "Remover",
    "Resource",
    "Service",
    "Settings",
    "Snapshot",
    "Spawner",
    "State",
    "Struct",
    "Tick",
    "Timers",
    "TransferFailed",
    "VisibleOnlyTo",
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
