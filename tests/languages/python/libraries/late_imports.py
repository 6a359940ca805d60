"""The project's own modules and an installed package, imported inside functions."""

import importlib
import pkgutil
import random
import sys

from checking import check, expect


@check
def module_runs_only_when_imported() -> None:
    assert "spells" not in sys.modules
    from spells import fire

    expect(fire.damage(), 12)


@check
def namespace_package() -> None:
    from lore.old.kings import FIRST

    expect(FIRST, "Æthel")


@check
def computed_names() -> None:
    import spells

    names = [it.name for it in pkgutil.iter_modules(spells.__path__, "spells.")]
    expect([importlib.import_module(name).damage() for name in names], [12, 7])
    # No source names this module, so the build cannot have imported it.
    name = "".join(["color", "sys"[: len(names) + 1]])
    assert name not in sys.modules
    expect(importlib.import_module(name).rgb_to_hsv(1, 0, 0), (0, 1, 1))


@check
def import_leaves_random_numbers_alone() -> None:
    state = random.getstate()
    import deck

    expect(random.getstate(), state)
    expect(deck.TOP, random.Random(0).random())


@check
def late_system_is_refused() -> None:
    try:
        import unused_systems  # noqa: F401
    except RuntimeError as error:
        assert "import its file at the top" in str(error)
    else:
        raise AssertionError("a system was declared at run time")


@check
def installed_package() -> None:
    assert "dice" in sys.modules and "dice.sums" not in sys.modules
    import dice  # type: ignore[import-not-found]

    expect(dice.best(3), 18)
