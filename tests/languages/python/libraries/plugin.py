"""Uses the standard library, late imports and files as an ordinary Python program does."""

import files
import late_imports
import standard_library

from tickwright import log

__all__ = ["files", "late_imports", "standard_library"]

print("printed at the top level")
log.info("logged at the top level")
