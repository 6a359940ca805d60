def damage() -> int:
    from . import BASE

    return BASE + 1
