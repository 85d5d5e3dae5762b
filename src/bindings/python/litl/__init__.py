"""Records events for litl-ng, and reads its traces as tables.

    with litl.start("run.litl"):
        with litl.span("solve", step=3):
            litl.counter("residual", 0.25)

    litl.open("run.litl").table("spans").to_pandas()
"""
import os as _os
import sys as _sys

# Such a Python would load an extension of the stable ABI, and crash.
if "t" in _sys.abiflags and _os.path.exists(_os.path.join(_os.path.dirname(__file__), "_record.abi3.so")):
    raise ImportError(
        f"this litl was built for Pythons with a GIL; for a free-threaded one, run {_sys.executable} -m pip install "
        "on litl-ng's source, or configure it with that PYTHON"
    )

from ._control import dump, name_thread, snapshot, start, stop
from ._record import Span, counter, event, is_recording, pause, resume, span
from ._record import version as _version

__version__ = _version
__all__ = ["Span", "counter", "dump", "event", "is_recording", "name_thread", "pause", "resume", "snapshot", "span"]
__all__ += ["start", "stop", "Answer", "AnswerTable", "Table", "Trace", "TraceError", "TraceWarning", "open"]

# Importing typing would take longer than all the rest.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._answer_tables import Answer, AnswerTable
    from ._trace import Table, Trace, TraceError, TraceWarning, open
else:

    def __getattr__(name: str) -> object:
        """Loads the readers at their first use, so that a program that only records never pays for them."""
        if name not in __all__:
            raise AttributeError(f"module 'litl' has no attribute {name!r}")
        from . import _answer_tables, _trace

        return getattr(_answer_tables if name.startswith("Answer") else _trace, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
