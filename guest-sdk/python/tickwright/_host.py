"""The bindings that componentize-py generates. They exist only while a plugin is built.

They take bytes as a list of ints. componentize-py 0.25 never frees a `list<u8>` argument, so the
build spells those with an alias of `u8`: the same type to the host, but passed as other lists are.
"""

from wit_world.imports import (  # type: ignore[import-not-found, unused-ignore]
    assets,
    cache,
    commands,
    context,
    data,
    declarations,
    events,
    indexes,
    logging,
    players,
    services,
    space,
    timers,
)

__all__ = [
    "assets",
    "cache",
    "commands",
    "context",
    "data",
    "declarations",
    "events",
    "indexes",
    "logging",
    "players",
    "services",
    "space",
    "timers",
]
