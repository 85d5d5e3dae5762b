"""python -m litl parquet."""

import contextlib
import io
import os
import shutil
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow.parquet

from litl.__main__ import main
from traces import FORMATS, TABLES, TRACES, bag, damaged_copy, rows


def parquet(*words):
    """Gives the status and all that it has printed."""
    text = io.StringIO()
    with contextlib.redirect_stdout(text), contextlib.redirect_stderr(text):
        try:
            return main(["parquet", *map(str, words)]), text.getvalue()
        except SystemExit as exit:
            return exit.code, text.getvalue()


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


def test_the_files_hold_the_tables():
    for path in "job.litl", "known.litl", "old.trace":
        status, text = parquet("-o", f"of {path}", TRACES / path)
        assert status == 0 and sorted(os.listdir(f"of {path}")) == sorted(TABLES), text
        for name in TABLES:
            expected = rows(path, name)
            assert bag(pyarrow.parquet.read_table(f"of {path}/{name}").to_pylist()) == bag(expected), (path, name)
            assert f"{len(expected):,}  {name}\n" in text
    for name in "spans", "messages":
        assert files(f"of job.litl/{name}") == [f"rank={rank}/part.parquet" for rank in range(4)]
    assert files("of job.litl/stacks") == [f"rank{rank}.parquet" for rank in range(4)]
    assert files("of known.litl/spans") == files("of job.litl/processes") == ["all.parquet"]


def test_other_readers_find_the_ranks():
    assert parquet("-o", "mixed", "--table=spans", "--jobs=1", TRACES / "job", TRACES / "steps.litl")[0] == 0
    expected = {-1: 100101} | {rank: len(rows("job", "spans", rank=rank)) for rank in range(4)}
    assert dict(duckdb.sql("SELECT rank, count(*) FROM 'mixed/spans/**/*.parquet' GROUP BY rank").fetchall()) == expected
    assert dict(polars.read_parquet("mixed/spans")["rank"].value_counts().rows()) == expected
    assert pandas.read_parquet("mixed/spans")["rank"].value_counts().to_dict() == expected


def test_options_choose_rows():
    moment = sorted(row["time_ns"] for row in rows("job", "events", rank=1))[50]
    assert parquet("-o", "some", "--table", "events", "--rank=1", "--rank=3", "--from", "-1000s", f"--until={moment}ns", TRACES / "job")[0] == 0
    assert bag(pyarrow.parquet.read_table("some/events").to_pylist()) == bag(rows("job", "events", rank=[1, 3], end=f"{moment}ns"))
    assert parquet("-o", "some", "--table=blocks", "--heap=pool", TRACES / "known.litl")[0] == 0
    assert pyarrow.parquet.read_table("some/blocks")["size"].to_pylist() == [48, 32]


def test_a_failure_leaves_nothing_and_replaces_nothing():
    status, text = parquet("-o", "failed", damaged_copy("steps.litl", 0.6))
    assert status == 1 and "fails its checksum" in text and not os.listdir("failed")
    status, text = parquet("-o", "failed", "--skip-damage", "--table=spans", "damaged.litl")
    assert status == 0 and "fails its checksum" in text
    before = Path("failed/spans/all.parquet").read_bytes()
    status, text = parquet("-o", "failed", TRACES / "known.litl")
    assert status == 1 and "failed/spans is there already" in text
    assert os.listdir("failed") == ["spans"] and Path("failed/spans/all.parquet").read_bytes() == before
    shutil.rmtree("failed")
    for wanted, text, words in [
        (1, "is a summary", [FORMATS / "v4/summary.litl"]),
        (1, "absent.litl", ["absent.litl"]),
        (2, "is not a time", ["--from=soon", TRACES / "job"]),
        (2, "not a number from 1", ["--jobs=0", TRACES / "job"]),
    ]:
        status, printed = parquet("-o", "failed", *words)
        assert status == wanted and text in printed and not os.path.exists("failed"), printed
