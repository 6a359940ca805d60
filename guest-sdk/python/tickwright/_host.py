"""The bindings that componentize-py generates. They exist only while a plugin is built."""

from wit_world.imports import (  # type: ignore[import-not-found, unused-ignore]
    assets,
    commands,
    context,
    data,
    declarations,
    events,
    logging,
    players,
    services,
    space,
)

__all__ = [
    "assets",
    "commands",
    "context",
    "data",
    "declarations",
    "events",
    "logging",
    "players",
    "services",
    "space",
]
