"""A data source for pyspark 4, whose tasks each read a group of ranks straight from the traces."""

from __future__ import annotations

import json
import os
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from . import _tables
from ._trace import Choice, Opening, Table, Trace, open as open_trace

# As many as Spark's own default for a shuffle.
USUAL_TASKS = 200
OPTIONS = ("path", "paths", "table", "rank", "start", "end", "heap", "ranks_per_task", "chosen")

_registered: weakref.WeakSet[SparkSession] = weakref.WeakSet()


def _for_spark(kind: pyarrow.DataType) -> pyarrow.DataType:
    """Spark has neither dictionaries nor unsigned integers."""
    if pyarrow.types.is_dictionary(kind):
        return kind.value_type
    if pyarrow.types.is_list(kind):
        return pyarrow.list_(_for_spark(kind.value_type))
    return pyarrow.decimal128(20) if kind == pyarrow.uint64() else kind


def _schema(table: Table) -> pyarrow.Schema:
    return pyarrow.schema([(field.name, _for_spark(field.type)) for field in pyarrow.schema(table)])


def _whole_path(path: bytes, folder: bytes) -> str:
    """Spark's workers have working folders of their own."""
    is_list = path.startswith(b"@") and not os.path.exists(os.path.join(folder, path))
    return "@" * is_list + os.fsdecode(os.path.join(folder, path[is_list:]))


def _describe(table: Table) -> str:
    """A table as the option `chosen`, since Spark's options are text."""
    opening, choice = table._trace._opening, table._choice
    arguments = {
        "paths": [_whole_path(path, table._trace._folder) for path in opening.paths],
        "skip_damage": opening.skips_damage,
        "names": opening.names and os.fsdecode(opening.names),
        "sysroot": opening.sysroot and os.fsdecode(opening.sysroot),
        "debug_dir": [os.fsdecode(path) for path in opening.debug_folders],
        "map_path": dict(os.fsdecode(each).split("=", 1) for each in opening.path_maps),
    }
    heap = choice.heap and os.fsdecode(choice.heap)
    return json.dumps([arguments, choice.name, choice.processes, choice.start, choice.end, heap])


def _open_table(options: Mapping[str, str]) -> Table:
    for name in options:
        if name not in OPTIONS:
            raise ValueError(f"the format litl has no option {name!r}; it has {', '.join(OPTIONS[2:-1])}")
    if "chosen" in options:
        arguments, name, processes, start, end, heap = json.loads(options["chosen"])
        processes = None if processes is None else tuple(processes)
        return Table(open_trace(**arguments), Choice(name, processes, start, end, heap and os.fsencode(heap)))
    if "table" not in options or not ("path" in options or "paths" in options):
        raise ValueError('name a table and the traces, as in .option("table", "spans").load("traces")')
    paths = json.loads(options["paths"]) if "paths" in options else [options["path"]]
    trace = open_trace([_whole_path(os.fsencode(path), os.getcwdb()) for path in paths])
    return trace.table(options["table"], **{name: options.get(name) for name in ("rank", "start", "end", "heap")})


@dataclass
class _Task(InputPartition):  # type: ignore[misc]
    opening: Opening
    choice: Choice


def _plan(table: Table, ranks_per_task: int | None) -> list[_Task]:
    """A process with no rank counts as a rank."""
    trace, choice = table._trace, table._choice
    ranks = trace._by_rank(choice.processes)
    groups = [[index] for index in ranks.pop(-1, [])] + list(ranks.values())
    if table.name == "processes" or not groups:
        return [_Task(trace._opening, choice)]
    size = ranks_per_task or -(-len(groups) // USUAL_TASKS)
    tasks = []
    for first in range(0, len(groups), size):
        processes = tuple(index for group in groups[first : first + size] for index in group)
        if table.name == "messages":
            # Any rank may turn out to be a peer.
            tasks.append(_Task(trace._opening, replace(choice, processes=processes)))
        else:
            paths = tuple(dict.fromkeys(trace._processes[index][1] for index in processes))
            opening = replace(trace._opening, paths=paths, share=_tables.share(trace._handle, processes))
            tasks.append(_Task(opening, replace(choice, processes=None)))
    return tasks


class _Reader(DataSourceReader):  # type: ignore[misc]
    """Spark sends it along with every task, so it holds no more than the options."""

    def __init__(self, options: Mapping[str, str], schema: StructType) -> None:
        self.options = dict(options)
        self.columns = [(field.name, field.dataType) for field in schema]

    def partitions(self) -> Sequence[InputPartition]:
        size = self.options.get("ranks_per_task")
        if size is not None and not (size.isdecimal() and int(size)):
            raise ValueError(f"ranks_per_task takes a number from 1, not {size!r}")
        return _plan(_open_table(self.options), int(size) if size else None)

    def read(self, partition: Any) -> Iterator[pyarrow.RecordBatch]:
        table = Table(Trace(partition.opening), partition.choice)
        schema = _schema(table)
        if [(field.name, field.dataType) for field in from_arrow_schema(schema)] != self.columns:
            raise ValueError("the trace's columns are not those that Spark expects; give no schema of your own")
        for batch in table.batches():
            yield batch.cast(schema)


class TraceSource(DataSource):  # type: ignore[misc]
    """The format "litl"."""

    @classmethod
    def name(cls) -> str:
        return "litl"

    def schema(self) -> StructType:
        return from_arrow_schema(_schema(_open_table(self.options)))

    def reader(self, schema: StructType) -> _Reader:
        return _Reader(self.options, schema)


def register(spark: SparkSession) -> None:
    """Lets the session read the format "litl"."""
    if spark not in _registered:
        spark.dataSource.register(TraceSource)
        _registered.add(spark)


def read(spark: SparkSession, table: Table, *, ranks_per_task: int | None = None) -> DataFrame:
    """A table of litl.open as a DataFrame. Every executor must see the files under the same paths."""
    if ranks_per_task is not None and ranks_per_task < 1:
        raise ValueError("ranks_per_task must be at least 1")
    register(spark)
    reader = spark.read.format("litl").schema(from_arrow_schema(_schema(table))).option("chosen", _describe(table))
    return (reader.option("ranks_per_task", ranks_per_task) if ranks_per_task else reader).load()
