"""Where the faults happen."""


class Chest:
    def open(self) -> None:
        unlock()


def unlock() -> None:
    raise ValueError("the lock is rusted")


def spin() -> None:
    # One line, so that a time-out always names the same one.
    while True: pass  # fmt: skip  # noqa: E701


def descend(depth: int) -> int:
    return descend(depth + 1)


def hoard() -> bytes:
    return bytes(1 << 30)


def quick() -> int:
    return sum([number * number for number in range(500)])


def slow() -> int:
    return sum([number * number for number in range(25_000)])
