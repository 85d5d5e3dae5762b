"""Which processes get page samples by default."""
import functools
import os
import shlex
from concurrent.futures import ThreadPoolExecutor

from record_runs import HERE, MIB, Recording, run

RUNS = {"large": ("", "40", "probe"), "small": ("", "16"), "off": ("--no-page-samples", "40"),
        "prctl": ("", "40", "prctl"), "seccomp": ("", "40", "seccomp"), "orphan": ("", "40", "orphan")}


@functools.cache
def started():
    """All at once, since they mostly sleep."""
    run(*shlex.split(os.environ["CC"]), "-w", "-fno-builtin", "-pthread", "-o", "default", HERE / "record_default.c")
    with ThreadPoolExecutor(len(RUNS)) as pool:
        return {name: pool.submit(Recording, f"default-{name}", options, "./default", *words)
                for name, (options, *words) in RUNS.items()}


def block_in(name):
    return [sample["block"]["resident"] for sample in started()[name].result().samples]


def test_only_a_large_process_gets_them_and_only_if_they_are_on():
    assert 40 * MIB in block_in("large")
    assert block_in("small") == block_in("off") == []


def test_a_program_survives_its_own_seccomp_filter():
    assert block_in("prctl") == block_in("seccomp") == []


def test_they_go_on_after_the_first_thread_has_ended():
    assert 40 * MIB in block_in("orphan")
