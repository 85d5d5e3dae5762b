"""Writes a trace's tables as folders of Parquet files, through pyarrow."""

from __future__ import annotations

import shutil
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pyarrow
import pyarrow.compute
import pyarrow.parquet

from ._trace import Table, TraceError

# A task holds this many rows before it writes them as row groups.
BUFFERED_ROWS = 1 << 18
# Messages are matched by reading both ends, so one reading serves several ranks.
RANKS_IN_A_MATCHING = 64


class Folder:
    """The files of one table. A rank of -1 is none: pandas cannot read a partition whose key is null."""

    def __init__(self, table: Table, path: Path) -> None:
        self.table = table
        self.path = path
        self.groups = table._trace._by_rank(table._choice.processes)
        self.is_whole = table.name == "processes" or not any(rank >= 0 for rank in self.groups)
        self.has_key = "rank" in table.columns and not self.is_whole
        self.schema = pyarrow.schema([field for field in pyarrow.schema(table) if field.name != "rank" or not self.has_key])

    def tasks(self) -> list[list[int]]:
        ranks = list(self.groups)
        size = max(len(ranks), 1) if self.is_whole else RANKS_IN_A_MATCHING if self.table.name == "messages" else 1
        return [ranks[first : first + size] for first in range(0, len(ranks), size)]

    def create(self, rank: int) -> pyarrow.parquet.ParquetWriter:
        if self.is_whole:
            path = self.path / "all.parquet"
        elif self.has_key:
            path = self.path / f"rank={rank}" / "part.parquet"
        else:
            path = self.path / f"rank{rank}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        # Times and keys climb, so their differences are small.
        rising = [f.name for f in self.schema if f.type == pyarrow.int64() and (f.name.endswith("_ns") or f.name in ("span", "parent"))]
        rising = [name for name in rising if "." not in name]
        return pyarrow.parquet.ParquetWriter(
            pyarrow.OSFile(bytes(path), "wb"),
            self.schema,
            compression="zstd",
            use_dictionary=[name for name in self.schema.names if name not in rising],
            column_encoding=dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
        )

    def split(self, batch: pyarrow.RecordBatch, ranks: list[int]) -> Iterator[tuple[int, pyarrow.RecordBatch]]:
        if self.is_whole or len(ranks) == 1:
            yield ranks[0], batch
            return
        keys = batch["rank"].fill_null(-1)
        for rank in keys.unique():
            yield rank.as_py(), batch.filter(pyarrow.compute.equal(keys, rank))

    def write(self, ranks: list[int], stop: threading.Event) -> int:
        """Gives the number of rows."""
        processes = tuple(index for rank in ranks for index in self.groups[rank])
        table = Table(self.table._trace, replace(self.table._choice, processes=processes), stops_any_thread=True)
        writers: dict[int, pyarrow.parquet.ParquetWriter] = {}
        waiting: dict[int, list[pyarrow.RecordBatch]] = {}
        rows = written = 0

        def flush() -> None:
            for rank, batches in waiting.items():
                if rank not in writers:
                    writers[rank] = files.enter_context(self.create(rank))
                writers[rank].write_table(pyarrow.Table.from_batches(batches))
            waiting.clear()

        with ExitStack() as files:
            for batch in table.batches():
                if stop.is_set():
                    raise TraceError("interrupted")
                for rank, part in self.split(batch, ranks):
                    waiting.setdefault(rank, []).append(part.select(self.schema.names))
                rows += len(batch)
                if rows - written >= BUFFERED_ROWS:
                    written = rows
                    flush()
            flush()
        return rows


def write(tables: list[Table], output: Path, jobs: int) -> dict[str, int]:
    """Gives each table's number of rows. No table appears in `output` until all are whole."""
    for table in tables:
        if (output / table.name).exists():
            raise FileExistsError(f"{output / table.name} is there already; remove it, or choose another folder")
    output.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".litl-", dir=output))
    stop = threading.Event()
    pool = ThreadPoolExecutor(jobs)
    try:
        folders = [Folder(table, staging / table.name) for table in tables]
        tasks = {pool.submit(each.write, ranks, stop): each.table.name for each in folders for ranks in each.tasks()}
        counts = dict.fromkeys((table.name for table in tables), 0)
        for task in as_completed(tasks):
            counts[tasks[task]] += task.result()
        for folder in folders:
            if not counts[folder.table.name]:
                folder.create(max(folder.groups, default=-1)).close()
        for folder in folders:
            folder.path.rename(output / folder.table.name)
        return counts
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(staging)
