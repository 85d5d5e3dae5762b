"""Traces, and their tables as Arrow streams."""

from __future__ import annotations

import datetime
import errno
import numbers
import operator
import os
import re
import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, Union

from . import _tables
from ._tables import TraceWarning as TraceWarning

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from ._answer_tables import Answer

Path = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]
Paths = Union[Path, Iterable[Path]]
Ranks = Union[int, str, Iterable[int], None]
Time = Union[float, str, datetime.timedelta, None]
Result = TypeVar("Result")

TABLES = ("events", "spans", "messages", "blocks", "stacks", "frames", "counters", "processes")
EARLIEST, LATEST = -(2**63), 2**63 - 1


class TraceError(Exception):
    """A file is damaged or is no trace, or the trace cannot give what was asked for."""

    __module__ = "litl"


@contextmanager
def _failures(invalid: type[Exception] = TraceError) -> Iterator[None]:
    """Gives the extension's failures their classes."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOMEM:
            raise MemoryError(error.strerror) from None
        if error.errno in (errno.ENOENT, errno.EACCES):
            raise
        raise (invalid if error.errno == errno.EINVAL else TraceError)(error.strerror) from None


def _interruptibly(work: Callable[[], Result]) -> Result:
    """Waits for a call that cannot stop halfway, so that Ctrl-C can leave it behind."""
    results: list[Result] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    if threading.current_thread() is not threading.main_thread():
        return work()
    thread = threading.Thread(target=run, name="litl", daemon=True)
    thread.start()
    thread.join()
    if errors:
        raise errors.pop()
    return results.pop()


def _encode_paths(paths: Paths) -> tuple[bytes, ...]:
    return tuple(map(os.fsencode, [paths] if isinstance(paths, (str, bytes, os.PathLike)) else paths))


def _anchor(path: Path) -> bytes:
    """For what is looked up later, when the working folder may be another."""
    encoded = os.fsencode(path)
    return encoded and os.path.join(os.getcwdb(), encoded)


def _rank_test(rank: int | str | Iterable[int]) -> Callable[[int], bool]:
    if isinstance(rank, str):
        if not re.fullmatch(r"\d+(-\d+)?(,\d+(-\d+)?)*", rank, re.ASCII):
            raise ValueError(f"{rank!r} is not a list of ranks, such as '0,8-15'")
        ranges = [[int(limit) for limit in part.split("-")] for part in rank.split(",")]
        return lambda number: any(limits[0] <= number <= limits[-1] for limits in ranges)
    if isinstance(rank, range):
        return rank.__contains__
    listed: Iterable[Any] = rank if isinstance(rank, Iterable) else [rank]
    return set(map(operator.index, listed)).__contains__


@dataclass(frozen=True)
class Opening:
    """What the extension needs to open a trace, here or on another machine."""

    paths: tuple[bytes, ...]
    debug_folders: tuple[bytes, ...] = ()
    path_maps: tuple[bytes, ...] = ()
    sysroot: bytes | None = None
    names: bytes | None = None
    skips_damage: bool = False
    share: bytes | None = None

    def open(self) -> _tables.Handle:
        with _failures():
            return _tables.open(
                self.paths, self.debug_folders, self.path_maps, self.sysroot, self.names, self.skips_damage, self.share
            )


@dataclass(frozen=True)
class Choice:
    """A table's rows. Processes go by their indexes, and times are those of the columns."""

    name: str
    processes: tuple[int, ...] | None = None
    start: int = EARLIEST
    end: int = LATEST
    heap: bytes | None = None


class Table:
    """Rows that are read from the files anew each time that a consumer of Arrow asks for them."""

    def __init__(self, trace: Trace, choice: Choice, stops_any_thread: bool = False) -> None:
        self._trace = trace
        self._choice = choice
        self._stops_any_thread = stops_any_thread
        self.name = choice.name
        self.columns = _tables.schema(self.__arrow_c_stream__())[1]

    def __repr__(self) -> str:
        return f"<litl.Table {self.name}: {', '.join(self.columns)}>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        choice = self._choice
        rows = choice.name, choice.processes, choice.start, choice.end, choice.heap
        # With a handler of the program's own, Ctrl-C need not mean to stop. See enum stopping.
        stopping = 1 + self._stops_any_thread if signal.getsignal(signal.SIGINT) is signal.default_int_handler else 0
        with _failures(ValueError):
            return _tables.stream(self._trace._handle, *rows, threading.main_thread().ident or 0, stopping)

    def __arrow_c_schema__(self) -> object:
        return _tables.schema(self.__arrow_c_stream__())[0]

    def batches(self) -> Iterator[pyarrow.RecordBatch]:
        """The rows, some thousands at a time."""
        import pyarrow

        with pyarrow.RecordBatchReader.from_stream(self) as reader:
            try:
                yield from reader
            except OSError as error:
                raise TraceError(str(error)) from None
        _tables.warn(self._trace._handle, 2)

    def to_arrow(self) -> pyarrow.Table:
        """All rows in memory."""
        import pyarrow

        return pyarrow.Table.from_batches(list(self.batches()), pyarrow.schema(self))

    def to_pandas(self) -> pandas.DataFrame:
        """All rows as a DataFrame. Names are categories, and integers stay exact beside nulls."""
        import pandas
        import pyarrow

        def convert(column: pyarrow.ChunkedArray) -> Any:
            exact = {pyarrow.int32(): "Int32", pyarrow.int64(): "Int64", pyarrow.uint64(): "UInt64"}
            if column.null_count and column.type in exact:
                return column.to_pandas(types_mapper=lambda kind: pandas.api.types.pandas_dtype(exact[kind]))
            series = column.to_pandas()
            if not pyarrow.types.is_dictionary(column.type):
                return series
            return series.cat.set_categories(sorted(series.dropna().unique()))

        table = self.to_arrow()
        return pandas.DataFrame(dict(zip(self.columns, map(convert, table.columns))), copy=False)


class Trace:
    """The files of one run. Threads may share it."""

    def __init__(self, opening: Opening) -> None:
        self._opening = opening
        self._folder = os.getcwdb()  # for the commands, which open the files again later
        self._handle = _interruptibly(opening.open)
        self.origin, self._processes = _tables.describe(self._handle)
        self.paths = tuple(map(os.fsdecode, opening.paths))
        self.ranks = tuple(sorted({rank for rank, _ in self._processes if rank >= 0}))

    def __repr__(self) -> str:
        more = f" and {len(self.paths) - 1} more" if len(self.paths) > 1 else ""
        count = len(self._processes)
        return f"<litl.Trace {self.paths[0]!r}{more}: {count} process{'' if count == 1 else 'es'}>"

    def table(
        self, name: str, *, rank: Ranks = None, start: Time = None, end: Time = None, heap: str | None = None
    ) -> Table:
        """One of events, spans, messages, blocks, stacks, frames, counters and processes. Nothing is read yet.

        `rank` is a number, several, or text such as "0,8-15". `start` and `end` keep the rows that overlap that time.
        Each is in seconds, or text such as "20ms"; a negative one counts from the end. `heap` chooses the blocks of a
        heap other than malloc's, or with "*" those of all.
        """
        if name not in TABLES:
            raise ValueError(f"there is no table {name!r}; there are {', '.join(TABLES)}")
        processes = None
        if rank is not None:
            is_wanted = _rank_test(rank)
            processes = tuple(i for i, (number, _) in enumerate(self._processes) if number >= 0 and is_wanted(number))
            if not processes:
                warnings.warn(f"no process of the trace has rank {rank!r}", TraceWarning, 2)
        times = self._time(start, EARLIEST), self._time(end, LATEST)
        return Table(self, Choice(name, processes, *times, None if heap is None else os.fsencode(heap)))

    def heap(self, command: str = "top", /, *arguments: Any, **options: Any) -> Answer:
        """The answer of litl_heap, as tables. Keywords are its options, such as at="peak"."""
        from . import _answers

        return _answers.heap(self, command, *arguments, **options)

    def profile(self, command: str = "flat", /, *arguments: Any, **options: Any) -> Answer:
        """The answer of litl_profile, as tables. Keywords are its options, such as by="calls"."""
        from . import _answers

        return _answers.profile(self, command, *arguments, **options)

    def _repr_html_(self) -> str:
        from . import _answers

        return _answers.notebook_html(self)

    def _time(self, time: Time, otherwise: int) -> int:
        if time is None:
            return otherwise
        if isinstance(time, datetime.timedelta):
            text = f"{time // datetime.timedelta(microseconds=1)}us"
        elif isinstance(time, str):
            text = time
        elif not isinstance(time, numbers.Real):
            raise TypeError(f"a time is a number of seconds, a timedelta or text such as '20ms', not {time!r}")
        elif abs(float(time)) > LATEST // 10**9:
            return LATEST if float(time) > 0 else EARLIEST
        else:
            text = f"{round(float(time) * 1e9)}ns"
        # LiTL's files do not say when they end, so that takes a reading.
        parsed = _interruptibly(lambda: _tables.parse_time(self._handle, text))
        if parsed is None:
            raise ValueError(f"{time!r} is not a time; give seconds, or text such as '20ms' or '-1.5s'")
        return parsed

    def _by_rank(self, processes: Iterable[int] | None) -> dict[int, list[int]]:
        """Groups processes in the order of their ranks. Those with none are under -1."""
        groups: dict[int, list[int]] = {}
        for index in range(len(self._processes)) if processes is None else processes:
            groups.setdefault(self._processes[index][0], []).append(index)
        return dict(sorted(groups.items()))


def open(
    paths: Paths,
    *,
    skip_damage: bool = False,
    names: Path | None = None,
    sysroot: Path | None = None,
    debug_dir: Paths = (),
    map_path: Mapping[str, str] | None = None,
) -> Trace:
    """Opens traces, archives or folders of them as one run. It reads only their indexes.

    Damage raises TraceError, here or when a table meets it; with `skip_damage` it is a TraceWarning, as all else is
    that the trace lacks. The other arguments are as the commands' options of those names.
    """
    encoded = _encode_paths(paths)
    if not encoded:
        raise ValueError("name at least one trace")
    trace = Trace(
        Opening(
            encoded,
            tuple(map(_anchor, _encode_paths(debug_dir))),
            tuple(os.fsencode(old) + b"=" + _anchor(new) for old, new in (map_path or {}).items()),
            None if sysroot is None else _anchor(sysroot),
            None if names is None else _anchor(names),
            bool(skip_damage),
        )
    )
    _tables.warn(trace._handle, 2)
    return trace
