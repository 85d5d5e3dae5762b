"""Builds and records the program with known pages, and reads the samples."""
import contextlib
import functools
import json
import os
import shlex
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).parent
BUILD = os.environ["LITL_BUILD"]
MIB, PAGE = 1 << 20, os.sysconf("SC_PAGESIZE")
AT_EXIT, ON_GROWTH, BEFORE_RELEASE, PERIODIC = 1, 2, 3, 4
DETAILED, HAS_NODES, HUGE_BY_MAPPING = 1, 2, 4
SEVERAL, OWN = 5, 16


def run(*words, status=0):
    result = subprocess.run(words, capture_output=True, text=True, timeout=120)
    assert result.returncode == status, (words, result.returncode, result.stderr)
    return result


@functools.cache
def known():
    run(*shlex.split(os.environ["CC"]), "-w", "-fno-builtin", "-D_GNU_SOURCE", "-pthread", "-rdynamic", "-o", "known",
        HERE / "record_known.c", f"-I{os.environ['LITL_SOURCE']}/src/include", f"-L{BUILD}/.libs", "-llitl",
        f"-Wl,-rpath,{BUILD}/.libs")
    return "./known"


def ranges_in(text):
    return {name: (int(start), int(size)) for name, start, size in map(str.split, text.splitlines())}


def samples_of(trace, ranges=None, status=0):
    """Each has what the reader measures of each range, by its name."""
    ranges = ranges or {}
    text = run(f"{BUILD}/tests/pages/record_dump", trace, *(str(n) for pair in ranges.values() for n in pair),
               status=status).stdout
    return [{**sample, **dict(zip(ranges, sample["ranges"]))} for sample in map(json.loads, text.splitlines())]


class Recording:
    def __init__(self, name, options, *command, warns=False):
        self.trace = f"{name}.litl"
        result = run("litl_record", *options.split(), "-o", self.trace, "--", *command)
        self.errors, self.ranges = result.stderr, ranges_in(result.stdout)
        assert warns or "litl:" not in self.errors, self.errors
        self.samples = samples_of(self.trace, self.ranges)

    def last(self, cause):
        return [sample for sample in self.samples if sample["cause"] == cause][-1]


@functools.cache
def kinds(without=None):
    return Recording(f"kinds-{without}".replace("/", ""), "--trace=pages", known(),
                     *(["without", without] if without else []), "kinds")


def mapping_at(sample, address):
    return next(mapping for mapping in sample["mappings"] if mapping["start"] <= address < mapping["end"])


def check_sum(sample):
    """Before Linux 6.16, the kernel's count lags by up to a batch of pages on each processor."""
    slack = (64 + 3 * max(32, 2 * os.cpu_count()) * os.cpu_count()) * PAGE
    assert abs(sample["all"]["resident"] - sample["resident"]) <= slack, (sample["all"], sample["resident"])
    assert sum(mapping["resident"] for mapping in sample["mappings"]) == sample["all"]["resident"]


@contextlib.contextmanager
def holding(*command):
    """Gives the ranges of a program that has filled its block, and kills it afterwards."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
        ranges = ranges_in(child.stdout.readline() + child.stdout.readline())
        pid = ranges.pop("pid")[1]
        try:
            yield ranges, pid
        finally:
            os.kill(pid, 9)


def await_full_block(trace, ranges):
    for _ in range(1200):
        if any(sample["block"]["resident"] == ranges["block"][1] for sample in samples_of(trace, ranges)):
            return
        time.sleep(0.05)
    raise AssertionError("no sample has the block")
