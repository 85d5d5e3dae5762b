"""Forges traces for the corners of timelines, and checks two of them. Usage: timeline_corners.py FUNCTION"""

import random
import struct
import subprocess
import sys

import timeline_readers as readers
import timeline_source as source
from awkward import BEGIN, COUNTER, DOUBLE, END, EVENT, INT, START, STRING, Process
from traces import metadata, varint


def start(path):
    process = Process(path, 4000)
    process.thread(4000, "main")
    return process


def tangle():
    """Random spans from exactly time 0, many of them at one moment; and deep recursion."""
    process, chance = Process("tangle.litl", 4000, 1, offset=-2 * START), random.Random(1)
    process.thread(4000, "random")
    process.add(EVENT, "at the origin", gap=0)
    process.add(COUNTER, "tiny", ("value", DOUBLE, 5e-324), gap=0)
    for step in range(600):
        process.add(chance.choice([BEGIN, END, END, EVENT]), chance.choice("abcd"), ("step", INT, step),
                    gap=chance.choice([0, 1, 1, 1000]))
    process.thread(4001, "deep")
    for kind in BEGIN, END:
        for depth in range(600):
            process.add(kind, "recurse")
        process.add(EVENT, "turn")
    process.write()


def crowd():
    process = start("crowd.litl")
    for number in range(1, 100):
        process.thread(4000 + number, f"worker {number}")
        process.add(EVENT, "text", ("text", STRING, f"{number:x}." * 10_000))
    process.write()


def busy():
    """Twelve threads, each of which fills more than one of OTF2's chunks."""
    process = start("busy.litl")
    fields = [(f"f{n}", INT, 2**62) for n in range(16)]
    for number in range(1, 13):
        process.thread(4000 + number, "worker")
        for _ in range(1500):
            process.add(EVENT, "wide", *fields)
    process.write()


def bulk():
    """Each event takes 360 kB as JSON."""
    process = start("bulk.litl")
    for _ in range(800):
        process.add(EVENT, b"\x01" * 60_000)
    process.write()


def check_heap_steps():
    process, chance = start("steps.litl"), random.Random(2)
    process.alloc(16, 10**6)
    for block in range(2, 8000):
        process.alloc(16 * block, chance.randrange(1, 100))
    for block in range(2, 8000):
        process.free(16 * block)
        if block == 5000:
            process.alloc(1, 300_000)
            process.alloc(2, 1)
            process.free(1)
    subprocess.run(["litl_convert", "-o", "steps.json", process.write()], check=True)
    trace = readers.strict_json("steps.json")
    shown = {int(trace["otherData"]["start_ns"]) + int(event["ts"] * 1000): event["args"]["value"]
             for event in trace["traceEvents"] if event["ph"] == "C"}
    sizes = [(event["time_ns"], size) for event, size in source.heap_sizes(source.events_of("steps.litl"))]
    peak, latest = max(size for _, size in sizes), 0
    assert shown.items() <= set(sizes) and shown.items() >= {*sizes[:10_000], sizes[-1]}
    assert max(shown.values()) == peak and len(shown) < 11_000 < 15_000 < len(sizes)
    for time, size in sizes:
        latest = shown.get(time, latest)
        assert abs(latest - size) <= peak / 1000, time
    print(len(sizes) - len(shown))


def check_system_tree():
    """Two packages, each with a NUMA node and two cores of two processors."""
    import otf2

    processors = [(2, b"".join(map(varint, (n, n // 2, n // 4, n // 4)))) for n in range(8)]
    places = [("a", 0x0c, "/package 0/NUMA node 0/core 1"), ("a", 0x60, "/package 1/NUMA node 1"), ("a", 0x18, ""),
              ("b", 0x80, "/package 1/NUMA node 1/core 3"), ("c", None, "")]
    for rank, (host, binding, _) in enumerate(places):
        process = Process(f"{rank}.litl", 4000, rank, host)
        process.thread(4000, "main")
        if binding:
            process.lines += [metadata(3, (21, 7)), metadata(10, (1, struct.pack("<Q", 7)), *processors),
                              metadata(4, (1, 0), (5, bytes([binding])))]
        process.add(EVENT, "here")
        process.write()
    subprocess.run(["litl_convert", "-o", "tree.otf2", *(f"{rank}.litl" for rank in range(len(places)))], check=True)

    def path(node):
        return (path(node.parent) + "/" if node.parent else "") + node.name

    with otf2.reader.open("tree.otf2") as archive:
        found = {group.name: path(group.system_tree_parent) for group in archive.definitions.location_groups}
        nodes = [path(node) for node in archive.definitions.system_tree_nodes]
    assert found == {f"rank {rank} (solver on {host})": f"machine/{host}{part}"
                     for rank, (host, _, part) in enumerate(places)}, found
    assert len(set(nodes)) == len(nodes) == 1 + 3 + 2 * (2 + 2 + 4), nodes


if __name__ == "__main__":
    globals()[sys.argv[1]]()
