"""Checks each trace that programs/dumper.c names on stdin. Usage: dumps.py [heap] [ring]"""

import json
import re
import subprocess
import sys


def output_of(*words):
    done = subprocess.run(words, capture_output=True, timeout=120)
    assert done.returncode == 0 and not done.stderr, (words, done.returncode, done.stderr)
    return done.stdout


def check(name, counts):
    text = output_of("litl_print", "--name=step", "--format=csv", name)
    for worker, count in enumerate(counts):
        numbers = list(map(int, re.findall(rb"worker=%d number=(\d+)" % worker, text)))
        first = numbers[0] if "ring" in sys.argv else 0
        assert numbers == list(range(first, first + len(numbers))), f"{name}: worker {worker} has a gap"
        assert numbers[-1] >= count - 1, f"{name}: worker {worker} ends at {numbers[-1]}, and had done {count}"
    assert b"carried=" not in text, f"{name} has events after its end"
    if "heap" in sys.argv:
        stats = json.loads(output_of("litl_heap", "--json", name))
        assert [stats["unmatched_frees"], stats["missed_frees"], stats["complete"]] == [0, 0, True], (name, stats["notes"])
        assert stats["finished"] == (name == "run.litl"), name
        assert stats["busy_sites"][0]["function"] == "work", (name, stats["busy_sites"])
    return first


lines = [line.split() for line in sys.stdin]
assert len(lines) == 7, lines
firsts = [check(name, list(map(int, counts))) for name, *counts in lines]
assert "ring" not in sys.argv or firsts[-2], "the ring has dropped nothing"
