"""Tells the plugin's top level, which runs at build time, from its systems."""

building = True
"""No function of the host's can be called while this is set."""
