"""The commands of python -m litl."""

from __future__ import annotations

import argparse
import os
import signal
import sys
import warnings
from pathlib import Path

from ._trace import TABLES, TraceError, TraceWarning, open as open_trace

PROGRAM = "python -m litl"


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1")
    return int(text)


def _path_map(text: str) -> tuple[str, str]:
    old, sign, new = text.partition("=")
    if not old or not sign:
        raise argparse.ArgumentTypeError(f"{text!r} is not OLD=NEW")
    return old, new


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=PROGRAM)
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "parquet",
        help="write the tables of traces as Parquet",
        description="Write the tables of traces as folders of Parquet files, partitioned by rank.",
        allow_abbrev=False,
    )
    add = command.add_argument
    add("paths", nargs="+", metavar="FILE", help="a trace, an archive, a folder of traces, or @LIST")
    add("-o", "--output", required=True, type=Path, metavar="DIR", help="gets a folder for each table")
    add("--table", action="append", choices=TABLES, metavar="NAME", help=f"only this one: {', '.join(TABLES)}")
    add("--rank", action="append", metavar="LIST", help="only these ranks, such as 0,8-15")
    add("--from", dest="start", metavar="TIME", help="only rows that reach this time, such as 1.5s or -60s")
    add("--until", dest="end", metavar="TIME", help="only rows that start before this time")
    add("--heap", metavar="NAME", help="the heap of the blocks, if not malloc; '*' for all")
    add("--skip-damage", action="store_true", help="write what can be read of a damaged trace")
    add("--names", metavar="FILE", help="a table that gives numeric codes names, kinds and fields")
    add("--sysroot", metavar="DIR", help="look for the programs and libraries under DIR")
    add("--debug-dir", action="append", default=[], metavar="DIR", help="also look for debug files in DIR")
    add("--map-path", action="append", default=[], type=_path_map, metavar="OLD=NEW", help="files have moved")
    add("--jobs", type=_count, default=len(os.sched_getaffinity(0)), metavar="N", help="use N threads")
    # argparse would take a time from the end for an option.
    for place in reversed(range(len(words) - 1)):
        if words[place] in ("--from", "--until") and "--" not in words[:place]:
            words[place : place + 2] = ["=".join(words[place : place + 2])]
    return parser.parse_args(words)


def _write_parquet(options: argparse.Namespace) -> None:
    from . import _parquet

    trace = open_trace(
        options.paths,
        skip_damage=options.skip_damage,
        names=options.names,
        sysroot=options.sysroot,
        debug_dir=options.debug_dir,
        map_path=dict(options.map_path),
    )
    rank = ",".join(options.rank) if options.rank else None
    tables = [
        trace.table(name, rank=rank, start=options.start, end=options.end, heap=options.heap if name == "blocks" else None)
        for name in dict.fromkeys(options.table or TABLES)
    ]
    for name, rows in _parquet.write(tables, options.output, options.jobs).items():
        print(f"{rows:>15,}  {name}")


def main(words: list[str]) -> int:
    options = _parse(list(words))
    previous = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("once", TraceWarning)
            warnings.showwarning = lambda message, *_, **__: print(f"{PROGRAM}: {message}", file=sys.stderr)
            _write_parquet(options)
    except (ImportError, MemoryError, OSError, TraceError, ValueError) as error:
        # The trace's own messages name their files.
        text = error.strerror if isinstance(error, OSError) and error.strerror and not error.filename else error
        advice = "; install pyarrow for this Python" if isinstance(error, ImportError) else ""
        print(f"{PROGRAM}: {text}{advice}", file=sys.stderr)
        return 2 if type(error) is ValueError else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    finally:
        signal.signal(signal.SIGTERM, previous)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
