"""Tells the plugin's top level, which runs at build time, from its systems."""

building = True
"""No function of the host's can be called while this is set."""

declaring = True
"""Systems can be declared while this is set, which is until plugin.py has been imported."""
