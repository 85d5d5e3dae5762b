"""Builds and records the programs, each once, and reads their accounts."""
import functools
import json
import os
import shlex
import subprocess
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
LIBRARY = f"{os.environ['LITL_BUILD']}/.libs"
KIB, MIB = 1 << 10, 1 << 20
PAGE = os.sysconf("SC_PAGESIZE")
RECORD = ["litl_record", "--trace=pages"]


def run(*words, status=0, **options):
    result = subprocess.run(words, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == status, (words, result.returncode, result.stderr)
    return result


@functools.cache
def known(name="known", *flags):
    run(*shlex.split(os.environ["CC"]), "-g", "-w", "-fno-builtin", "-D_GNU_SOURCE", "-pthread", "-o", name,
        PROGRAMS / "known.c", f"-I{os.environ['LITL_SOURCE']}/src/include", f"-L{LIBRARY}", "-llitl",
        f"-Wl,-rpath,{LIBRARY}", *flags)
    return f"./{name}"


def figures_in(text):
    return {key: int(value) for key, value in map(str.split, text.splitlines())}


@functools.cache
def record(name, *words, preload=None, status=0):
    """Gives the trace, and what the program has printed."""
    environment = {**os.environ, "LD_PRELOAD": preload} if preload else None
    result = run(*RECORD, "-o", f"{name}.litl", *words, env=environment, status=status)
    return f"{name}.litl", figures_in(result.stdout)


class Account(dict):
    """Every account is checked to add up, as a whole, by rank and within each class."""

    def __init__(self, *words):
        result = run("litl_heap", "resident", "--json", "--limit=0", *words)
        super().__init__(json.loads(result.stdout))
        self.errors = result.stderr
        self.bytes = {row["class"]: row["bytes"] for row in self["classes"]}
        assert sum(self.bytes.values()) == self["total_bytes"]
        assert self["total_bytes"] == self["resident_bytes"] + self["hugetlb_bytes"] + self["surplus_bytes"]
        for key, size in self.bytes.items():
            assert sum(rank["classes"][key] for rank in self["ranks"]) == size, key
            assert key == "allocator_overhead" or sum(row["bytes"] for row in self[key]) == size, key

    def row(self, key, **wanted):
        rows = [row for row in self[key] if all(row.get(name) == value for name, value in wanted.items())]
        assert len(rows) == 1, (key, wanted, self[key][:12])
        return rows[0]

    def of(self, key, name):
        return self.row(key, name=name)["bytes"]

    def at(self, key, function):
        return sum(row["bytes"] for row in self[key] if any(frame.get("function") == function for frame in row["stack"][:1]))

    def variables(self):
        return {row["name"]: row for row in self["static_data"] if row["variable"]}

    def has_note(self, text):
        return any(text in note for note in self["notes"])


def near(found, expected, margin=2 * PAGE):
    assert abs(found - expected) <= margin, f"{found} is not within {margin} of {expected}"
