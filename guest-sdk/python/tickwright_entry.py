"""The module that componentize-py loads. All that it imports is frozen into the component."""

import sys

# Keeps caches out of the author's folder.
sys.dont_write_bytecode = True

from tickwright._plugin import Systems, load  # noqa: E402

__all__ = ["Systems"]

load("plugin")
