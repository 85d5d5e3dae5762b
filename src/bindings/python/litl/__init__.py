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
# Without open, which a star would put in place of Python's own.
__all__ = ["Span", "counter", "dump", "event", "is_recording", "name_thread", "pause", "resume", "snapshot", "span"]
__all__ += ["start", "stop"]

# Importing typing would take longer than all the rest.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._trace import Table as Table, Trace as Trace, open as open
else:
    # The readers load at their first use, so that a program that only records never pays for them.
    _READERS = {"Table": "_trace", "Trace": "_trace", "open": "_trace"}

    def __getattr__(name: str) -> object:
        if name not in _READERS:
            raise AttributeError(f"module 'litl' has no attribute {name!r}")
        return getattr(__import__(f"litl.{_READERS[name]}", fromlist=[name]), name)

    def __dir__() -> list[str]:
        return [*globals(), *_READERS]
