"""Checks the events of spellings.f90, which come as lines of JSON."""
import json
import sys

wanted = []
for length in range(67):
    for place in range(length + 1):
        if length <= 26 or (place + length) % 7 == 0:
            name = "".join("b" if at == place else "a" for at in range(1, length + 1))
            value = 100 * length + place
            field = ("field", [(name[:63], value)])
            wanted += 2 * [(name, [("event", value)]), field] + [field] * (place == length)
lists = [range(1, count + 1) for count in range(9)] + [(8, 5, 2)]
lists += [range(1, count + 1) for count in range(2, 6)] + [(1, 3), (1, 2, 4), (1, 8)]
wanted += 2 * [("counts", [(str(number), number) for number in numbers]) for numbers in lists]

got = [(event["name"], list(event["fields"].items())) for event in map(json.loads, sys.stdin)]
for ours, theirs in zip(got, wanted):
    assert ours == theirs, f"{ours} should be {theirs}"
assert len(got) == len(wanted), f"{len(got)} events, not {len(wanted)}"
