"""Only a function imports this, so its system is no part of the plugin."""

from tickwright import system


@system
def stowaway() -> None:
    raise AssertionError("the build ran a module that only a function imports")
