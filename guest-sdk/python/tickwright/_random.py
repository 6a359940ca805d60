"""The seeded random stream, which gives the same numbers in every SDK."""

from struct import Struct

from ._hints import Hint
from ._host import context
from ._parameter import Call, Fetch, Parameter, Ports

_MASK = (1 << 64) - 1
_F32 = Struct("<f")


def _single(number: float) -> float:
    """Rounds as the other SDKs' 32-bit arithmetic does."""
    rounded: float = _F32.unpack(_F32.pack(number))[0]
    return rounded


class Random(Parameter):
    """Random numbers that depend only on the world's seed, the tick, the system and the batch.

    `Random(seed)` is a stream of its own. It is SplitMix64, which is not fit for secrets.
    """

    __slots__ = ("_state",)

    def __init__(self, seed: int) -> None:
        self._state = seed & _MASK

    def bits(self) -> int:
        """Gives 64 random bits."""
        bits = self._state = (self._state + 0x9E3779B97F4A7C15) & _MASK
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _MASK
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _MASK
        return bits ^ bits >> 31

    def below(self, bound: int) -> int:
        """Gives a whole number below `bound`, and 0 if that is 0."""
        if bound >> 32:
            raise ValueError(f"`bound` must be from 0 to {(1 << 32) - 1}, not {bound}")
        return (self.bits() >> 32) * bound >> 32

    def unit(self) -> float:
        """Gives a number from 0 up to 1."""
        return (self.bits() >> 40) / (1 << 24)

    def range(self, start: float, end: float) -> float:
        """Gives a number between the two, with the precision of an `f32`."""
        start = _single(start)
        return _single(start + _single(_single(_single(end) - start) * self.unit()))

    def chance(self, probability: float) -> bool:
        """Gives `True` with this probability."""
        return self.unit() < _single(probability)

    @classmethod
    def _bind(cls, hint: Hint, ports: Ports) -> Fetch:
        def fetch(call: Call) -> Random:
            call.random_streams += 1
            return cls(context.random_seed() ^ (call.random_streams - 1))

        return fetch
