from . import BASE


def damage() -> int:
    return 2 * BASE
