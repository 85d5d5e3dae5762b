"""Records events for litl-ng, and reads its traces as tables."""
from __future__ import annotations

# Importing typing would take longer than all the rest.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._trace import Table as Table, Trace as Trace, open as open
else:

    def __getattr__(name: str) -> object:
        """Loads the readers at their first use, so that a program that only records never pays for them."""
        if name not in ("open", "Table", "Trace"):
            raise AttributeError(f"module 'litl' has no attribute {name!r}")
        from . import _trace

        return getattr(_trace, name)
