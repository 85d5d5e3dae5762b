"""Compares JSON lines on stdin with what sample.c records. Usage: expect.py named|coded COPIES"""

import json
import sys

CODED = [
    {"kind": "regular", "code": 13, "fields": {"p1": 7, "p2": 8}},
    {"kind": "raw", "code": 14, "text": "hi"},
    {"kind": "packed", "code": 15, "data": "0102"},
]
NAMED = [
    {"name": "step", "fields": {"down": -i, "square": i * i, "low": i % 3, "rare": 2**64 - 1 if i == 150 else i}}
    for i in range(300)
] + [
    {"kind": "begin", "name": "span", "fields": {"text": "two\nlines", "at": "0x1234"}},
    {"kind": "counter", "name": "level", "fields": {"value": 0.5}},
    {"kind": "end", "name": "span"},
    {"kind": "region_add", "name": "pool", "address": "0x1000", "size": 4096},
    {"kind": "alloc", "address": "0x1000", "size": 48, "type": "node", "pointer_free": True},
    {"kind": "realloc", "old_address": "0x1000", "address": "0x1040", "size": 96},
    {"kind": "free", "address": "0x1040"},
    {"kind": "free_all", "name": "pool"},
    {"kind": "region_remove", "address": "0x1000", "size": 4096},
]


def check_churn(events):
    assert len(events) == 400, len(events)
    for size, alloc, free in zip(range(1001, 1201), events[0::2], events[1::2]):
        assert (alloc["kind"], alloc["size"], free["kind"]) == ("alloc", size, "free"), alloc
        assert free["address"] == alloc["address"] and size <= alloc["usable_size"] < size + 32, alloc
        assert [frame["function"] for frame in alloc["stack"][:3]] == ["churn", "record_named", "main"], alloc


events = [json.loads(line) for line in sys.stdin]
own = [event for event in events if event["name"] not in ("malloc", "resident_bytes")]
wanted = (NAMED if sys.argv[1] == "named" else CODED) * int(sys.argv[2])
assert len(own) == len(wanted), (len(own), len(wanted))
for event, part in zip(own, wanted):
    assert event == event | part, (event, part)
if sys.argv[1] == "named":
    check_churn([event for event in events if event["name"] == "malloc"])
