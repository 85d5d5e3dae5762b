"""Compares the lost blocks at exit with those that valgrind's memcheck finds."""

import re
import subprocess

from heaps import record, verdicts, weaver
from plain import tangle
from shapes import zoo
from traces import expect


def compare(command, script=""):
    """Gives our verdicts and valgrind's, with its guesses about interior pointers turned off."""
    done = subprocess.run(["valgrind", "--leak-check=summary", "--leak-check-heuristics=none", "--undef-value-errors=no",
                           "--run-libc-freeres=no", "--run-cxx-freeres=no", *command],
                          input=script, text=True, capture_output=True, check=True)
    found = re.findall(r"(?:lost|still reachable): ([\d,]+) bytes in ([\d,]+) blocks", done.stderr)
    record("exit.litl", command, script, "exit")
    return verdicts("exit.litl"), [(int(blocks.replace(",", "")), int(size.replace(",", ""))) for size, blocks in found]


def test_known_shapes_are_lost_as_in_valgrind():
    expect(*compare([weaver()], zoo().script))


def test_random_graphs_are_lost_as_in_valgrind():
    for seed in 3, 11:
        ours, theirs = compare([weaver()], tangle(seed, ["alpha", "beta"], has_plain_data=False).script)
        expect(ours, theirs, seed)
        assert ours[0][0] and ours[1][0], ours


def test_real_programs_lose_what_they_do_in_valgrind():
    """Perl copies its environment, which each tool adds to, into blocks that are possibly lost."""
    ours, theirs = compare(["sqlite3", ":memory:", "select 1"])
    expect(ours, theirs)
    ours, theirs = compare(["perl", "-e", "my %h = map { $_ => [$_] } 1..1000"])
    expect([ours[i] for i in (0, 1, 3)], [theirs[i] for i in (0, 1, 3)])
    assert ours[0][1] > 0 and abs(ours[2][1] / theirs[2][1] - 1) < 0.02, (ours, theirs)
