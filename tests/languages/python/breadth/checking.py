"""Counts checks, and fails the run on a wrong one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tickwright import Resource, Tick, u32


class Tally(Resource, name="breadth.tally"):
    checks: u32

    def expect(self, actual: object, expected: object) -> None:
        assert actual == expected, f"expected {expected!r}, found {actual!r}"
        self.checks += 1

    @contextmanager
    def refusal(self, words: str) -> Iterator[None]:
        try:
            yield
        except (AttributeError, TypeError, ValueError) as error:
            assert words in str(error), f"expected {words!r} in {str(error)!r}"
            self.checks += 1
        else:
            raise AssertionError(f"expected an error with {words!r}")


def on_tick(number: int) -> Callable[[Tick], bool]:
    return lambda tick: tick.number == number
