"""Declares systems that each check one thing, once."""

from collections.abc import Callable

from tickwright import Mut, Resource, Tick, system, u32

_names: list[str] = []


class Result(Resource, name="libraries.result"):
    passed: u32


def check(function: Callable[[], None]) -> None:
    """Makes a system that counts its function as passed, unless that raises."""

    def run(result: Mut[Result], tick: Tick) -> None:
        function()
        result.passed += 1

    system(run, name=function.__name__, after=_names[-1:], should_run=lambda tick: tick.number == 1)
    _names.append(function.__name__)


def expect(actual: object, expected: object) -> None:
    assert actual == expected, f"expected {expected!r}, found {actual!r}"
