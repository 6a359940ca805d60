"""The tick that is running."""

from dataclasses import dataclass
from enum import IntEnum

from ._hints import Hint
from ._host import context
from ._parameter import Fetch, Parameter, Ports


class Level(IntEnum):
    """How far the shard has degraded. Each level keeps the effects of those before it."""

    NORMAL = 0
    SYSTEM_THROTTLING = 1
    SCOPE_REDUCTION = 2
    TICK_RATE_MODULATION = 3
    PLAYER_SHEDDING = 4


class Tick(Parameter):
    """The time and the overload level."""

    __slots__ = ("_dt",)

    def __init__(self, dt: float) -> None:
        self._dt = dt

    @property
    def number(self) -> int:
        """Ticks that ran before this one."""
        return context.tick()

    @property
    def dt(self) -> float:
        """Seconds of simulated time since this system, or this batch, last had its turn.

        Integrate by this, and the system keeps its speed however seldom it runs.
        """
        return self._dt

    @property
    def fixed_dt(self) -> float:
        """Seconds that one tick simulates."""
        return context.fixed_dt()

    @property
    def real_time_ns(self) -> int:
        """The wall time that this tick stands for. Pace autosaves and rate limits by it."""
        return context.real_time_ns()

    @property
    def utc_us(self) -> int:
        """When the tick began, in microseconds since 1970 UTC."""
        return context.utc_us()

    @property
    def level(self) -> Level:
        """How far the shard has degraded."""
        return Level(context.overload_level().value)

    @property
    def multiplier(self) -> int:
        """Intervals from one tick to the next: 1 unless the game is being slowed down."""
        return context.multiplier()

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        return lambda call: cls(call.dt)


@dataclass(frozen=True, slots=True)
class Chunk(Parameter):
    """Which part of a pipeline's work this call is."""

    index: int
    """From 0. A chunk whose slice of the query is large gets several calls."""
    count: int
    """How many chunks this run has."""

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        return lambda _: cls(*context.chunk())
