"""Compares JSON lines on stdin with the allocations of heap.c."""

import json
import sys

DIGITS = 12

events = map(json.loads, sys.stdin)
blocks = {}
for number in range(1 << DIGITS):
    if number >= 5:
        event = next(events)
        assert (event["kind"], event["address"]) == ("free", blocks[number % 5]), event
    event = next(events)
    digits = ["one" if digit == "1" else "zero" for digit in f"{number:0{DIGITS}b}"]
    assert (event["kind"], event["size"]) == ("alloc", 1000 + number % 7), event
    assert [frame["function"] for frame in event["stack"][: DIGITS + 1]] == digits + ["main"], event
    if number % 100 == 99:
        old, event = event, next(events)
        assert (event["kind"], event["old_address"], event["size"]) == ("realloc", old["address"], 5000), event
    blocks[number % 5] = event["address"]
assert not list(events)
