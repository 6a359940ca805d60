"""Greets from time to time."""

from pathlib import Path

# The game's data, from `tickwright schema --lang python`.
import game  # noqa: F401

from tickwright import Settings, Tick, log, system, u32


class Tuning(Settings):
    """The keys of `[settings]` in plugin.toml."""

    every: u32


@system
def greet(tuning: Tuning, tick: Tick) -> None:
    if tuning.every and tick.number % tuning.every == 0:
        log.info(Path("assets/greeting.txt").read_text().strip())
