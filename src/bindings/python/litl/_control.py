"""Starts and stops the process's trace, with litl.h's meaning and with exceptions for its errors."""
from __future__ import annotations

import errno
import os
import sys

from . import _record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Union

    Path = Union[str, bytes, os.PathLike[str], os.PathLike[bytes]]

CAUSES = {errno.EALREADY: "a trace is being recorded already", errno.ENODATA: "nothing is being recorded to a file"}

# The process that called start(), until its trace is stopped. A forked child has its parent's here.
starter: int | None = None


def check(result: int, path: Path | None = None, causes: dict[int, str] = CAUSES) -> int:
    if result < 0:
        raise OSError(-result, causes.get(-result) or os.strerror(-result), path and os.fspath(path))
    return result


def encode(path: Path | None) -> bytes | None:
    return None if path is None else os.fsencode(path)


class Recording:
    """What start() gives. It stops the trace at the end of a with block."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        stop()


def start(path: Path | None = None) -> Recording:
    """Starts recording to `path`, else to $LITL_OUTPUT, else to trace.PID.litl. Under litl_record, does nothing.

    The trace ends at stop(), with the with block around this call, or when Python exits."""
    global starter
    if starter not in (None, os.getpid()):
        stop()  # so that a worker's initializer means the same whether it was forked or spawned
    check(_record.start(encode(path)), path)
    starter = os.getpid()
    process = sys.modules.get("multiprocessing.process")
    if process and process.parent_process():
        stop_with_worker()
    return Recording()


def stop() -> None:
    """Writes out all threads' events and finishes the file. Under litl_record, does nothing."""
    global starter
    starter = None
    check(_record.stop())


def dump(path: Path | None = None) -> None:
    """Saves a closed copy of the trace so far, by default as dump1.NAME and so on. Recording goes on."""
    check(_record.dump(encode(path)), path)


def snapshot() -> int:
    """Under litl_record --snapshot=call, records who points at which block. Gives the snapshot's number."""
    causes = {errno.ENODATA: "allocations are not being recorded", errno.ENOTSUP: "a sampled run has no snapshots"}
    return check(_record.snapshot(), causes=causes)


def name_thread(name: str) -> None:
    """Names the calling thread in the trace."""
    _record.name_thread(name)


def stop_with_worker(_: object = None) -> None:
    """A worker of multiprocessing ends in os._exit, which would leave its trace as if it had been killed."""
    sys.modules["multiprocessing.util"].Finalize(None, stop_if_alone, exitpriority=-sys.maxsize)


def stop_if_alone() -> None:
    """The worker waits for its other threads only after this. Their events stay in the side file."""
    import threading

    alone = all(thread.daemon or thread is threading.current_thread() for thread in threading.enumerate())
    if alone and starter is not None:
        stop()


def after_fork() -> None:
    util = sys.modules.get("multiprocessing.util")
    if util and starter is not None:
        util.register_after_fork(stop_with_worker, stop_with_worker)


os.register_at_fork(after_in_child=after_fork)
