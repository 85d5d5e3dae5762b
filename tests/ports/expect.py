"""Compares JSON on stdin with what the programs do. Usage: expect.py CHECK [ARGUMENT]..."""

import collections
import json
import sys

THREADS, ROUNDS = 4, 600


def same(got, wanted):
    assert got == wanted, f"got {got!r:.600}, expected {wanted!r:.600}"


def read_events():
    return [json.loads(line) for line in sys.stdin]


def wide(thread, turn, bits=64):
    return (0x9E3779B97F4A7C15 * turn + thread) % 2**bits


def named_round(thread, turn):
    values = {"wide": wide(thread, turn), "down": -turn << 33, "real": turn / 8 - 3, "at": hex(0xFEDC0000 + turn)}
    return [
        {"kind": "begin", "name": "round", "fields": {"thread": thread, "text": f"café {thread}.{turn}"}},
        {"kind": "event", "name": "values", "fields": values},
        {"kind": "counter", "name": "level", "fields": {"value": turn + 0.5}},
        {"kind": "end", "name": "round"},
    ]


def coded_round(thread, turn, bits):
    return [
        {"code": 0x101, "fields": {"p1": thread, "p2": turn, "p3": wide(thread, turn, bits)}},
        {"code": 0x102, "text": f"café {thread}.{turn}"},
        {"code": 0x103, "data": f"{thread:02x}{turn % 256:02x}ee"},
    ]


def check_threads(number_field, make_round):
    events, threads = read_events(), collections.defaultdict(list)
    times = [event["time_ns"] for event in events]
    same(times, sorted(times))
    for event in events:
        threads[event["tid"]].append(event)
    same(sorted(own[0]["fields"][number_field] for own in threads.values()), list(range(THREADS)))
    for own in threads.values():
        wanted = [part for turn in range(ROUNDS) for part in make_round(own[0]["fields"][number_field], turn)]
        same(len(own), len(wanted))
        for event, part in zip(own, wanted):
            same(event, event | part)


def check_named():
    check_threads("thread", named_round)


def check_coded(bits):
    check_threads("p1", lambda thread, turn: coded_round(thread, turn, int(bits)))


def check_clock():
    """The first of each pair lies between the readings of the system's clock on either side, to 0.1 ms."""
    events = read_events()
    same(len(events), 40)
    for event, following in zip(events[::2], events[1::2]):
        assert event["fields"]["before"] - 1e5 < event["time_ns"] < following["fields"]["before"] + 1e5, event


def allocations():
    return {event["size"]: event for event in read_events() if event["kind"] == "alloc"}


def functions(event):
    return [frame.get("function") for frame in event["stack"]]


def check_heap():
    events = [event for event in read_events() if event["kind"] == "alloc"]
    same(sum(event["size"] > 7000 for event in events), 104)
    blocks = {event["size"]: event for event in events}
    for size in range(7001, 7101):
        same(functions(blocks[size])[:3], ["make", "churn", "main"])
    for size, caller in (10000, "main"), (20000, "main"), (30000, "lose"), (40000, "lose"):
        same(functions(blocks[size])[:2], ["make", caller])


def check_leaks():
    """The C library's own blocks are smaller than any of ours."""
    sizes = [leak["bytes"] for leak in json.load(sys.stdin)["leaks"]]
    same(sorted(size for size in sizes if size > 7000), [10000 + 20000, 30000 + 40000])


def check_family():
    blocks = allocations()
    parent, child, image = (blocks[size] for size in (8001, 8002, 8003))
    assert parent["pid"] != child["pid"] == image["pid"], (parent, child, image)
    for block in parent, child, image:
        same(functions(block)[:2], ["make", "main"])


def check_loader(port):
    events = read_events()
    (block,) = (event for event in events if event["kind"] == "alloc" and event["size"] == 9001)
    breaks = [event["size"] for event in events if event.get("type") == "sbrk"]
    if port == "musl":
        same((functions(block), breaks), ([None], []))
    else:
        same((functions(block)[:2], breaks), (["in_plugin", "main"], [9002, 9003]))


def check_c_library(port):
    events = [event for event in read_events() if event["kind"] == "alloc"]
    same(sum(event["size"] == 40 for event in events), 0)
    same({event.get("stack_cut", False) for event in events if event["size"] > 7000}, {port == "musl"})


def check_objects():
    events = read_events()
    start = [event.get("name") for event in events].index("making")
    begin, new, delete = events[start : start + 3]
    same((begin["kind"], new["size"], delete["kind"], delete["address"]), ("begin", 6001, "free", new["address"]))
    # Some builds of the C++ library jump from new[] to new, and leave no frame.
    same([name for name in functions(new) if name != "operator new[](unsigned long)"][:2], ["make", "main"])
    same([event["kind"] for event in events if event.get("name") == "making"], ["begin", "end"])


def check_chrome():
    events = json.load(sys.stdin)["traceEvents"]
    got = sorted(event["args"]["real"] for event in events if event.get("name") == "values")
    same(got, sorted([turn / 8 - 3 for turn in range(ROUNDS)] * THREADS))


def check_link_register():
    blocks = allocations()
    names = functions(blocks[5001])
    same(names[:2] + names[3:6], ["allocate", "on_fault", "leaf", "calls_leaf", "main"])
    same(functions(blocks[5002]), ["allocate", "poses_as_leaf"])
    same(functions(blocks[5003]), ["allocate", "junk_for_frame"])


def check_backtraces(path, count):
    """The file has what backtrace() saw, as tests/stacks/programs/known.h writes it."""
    blocks, seen = allocations(), 0
    with open(path, "rb") as file:
        words = memoryview(file.read()).cast("Q")
    while words:
        size, depth = words[:2]
        same([int(frame["address"], 16) for frame in blocks[size]["stack"][1:]], list(words[3 : 2 + depth]))
        words, seen = words[2 + depth :], seen + 1
    same(seen, int(count))


globals()["check_" + sys.argv[1]](*sys.argv[2:])
