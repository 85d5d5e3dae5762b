"""Jobs on made-up machines: blocks on chosen nodes, and threads that work on chosen processors."""

import struct
from dataclasses import dataclass, field

from traces import PAGE, START, Event, Process, metadata, varint, write

MIB, SECOND = 1 << 20, 10**9
CORES = 2  # of each node
AT_EXIT, ON_GROWTH, PERIODIC = 1, 2, 4
UNKNOWN = -1  # a node
BIND, INTERLEAVE = 2, 3
DETAILED, HAS_NODES = 1, 2


@dataclass
class Block:
    site: str
    pieces: list  # MiB and a node, from the block's start; None for pages that are not resident
    thread: int = 0
    born: float = 0.1  # seconds
    freed: float = 0
    policy: int = 0
    is_huge: bool = False
    is_shared: bool = False
    callers: tuple = ("main",)
    is_static: bool = False  # then it is alone in a library, and `site` is its name, if it has one

    def size(self):
        return int(sum(size for size, _ in self.pieces) * MIB)


@dataclass
class Thread:
    processor: int
    works: tuple = (0, 99)  # from and until, in seconds
    allowed: list = None  # the processors, if not just that one


@dataclass
class Job:
    blocks: list
    threads: list
    nodes: list = field(default_factory=lambda: [0, 1])  # those with processors
    samples: list = field(default_factory=lambda: [(1, ON_GROWTH), (5, PERIODIC), (9, PERIODIC)])
    flags: int = DETAILED | HAS_NODES
    policy: int = 0
    rank: int = -1
    marks: dict = field(default_factory=dict)
    other_memory: dict = field(default_factory=dict)  # MiB, by the time of a sample


def on_nodes(*nodes):
    return [Thread(CORES * node) for node in nodes]


def numbers(*values):
    return b"".join(map(varint, values))


def at(seconds):
    return START + int(seconds * SECOND)


def address(index):
    return (index + 1) << 32


def sample(job, pid, number, time, cause):
    live = [(address(i), block) for i, block in enumerate(job.blocks) if block.born <= time < (block.freed or 99)]
    items, runs, mapped, placed, resident = [(20, numbers(job.policy, 3))] * bool(job.policy), b"", 0, 0, 0
    for start, block in live:
        page = start // PAGE
        items += [(21, numbers(page - mapped, block.size() // PAGE, 0, 3 | 8 * block.is_shared))]
        items += [(20, numbers(block.policy, 3))] * bool(block.policy)
        for size, node in block.pieces:
            count = int(size * MIB) // PAGE
            if node is not None:
                nodes = [node] * bool(job.flags & HAS_NODES and node != UNKNOWN)
                runs += numbers(count << 4 | 2 | 8 * len(nodes) | block.is_huge, page - placed, *nodes)
                placed, resident = page + count, resident + count * PAGE
            page += count
        mapped = page
    items += [(24, runs)]
    for index, thread in enumerate(job.threads):
        mask = sum(1 << processor for processor in thread.allowed or [thread.processor])
        used = max(min(time, thread.works[1]) - thread.works[0], 0)
        items += [(25, pid + index), (27, mask.to_bytes(32, "little")), (28, thread.processor), (29, int(used * SECOND))]
    resident += job.other_memory.get(time, 0) * MIB
    return metadata(16, (1, number), (2, at(time)), (3, PAGE), (4, cause), (5, job.flags), (7, resident), *items)


def record(job, path="run.litl"):
    pid = 1000 + 100 * max(job.rank, 0)
    process = Process(pid, job.rank, events=[Event(at(0), "event", "start"), Event(at(10), "event", "stop")])
    process.events += [Event(at(time), "event", name) for name, time in job.marks.items()]
    for index, block in enumerate(job.blocks):
        size, stack = block.size(), (block.site, *block.callers)
        if block.is_static:
            names = [(16, struct.pack("<QQB", 0, size, 0) + block.site.encode() + b"\0\0")] * bool(block.site)
            process.chunks.append(metadata(7, (1, 100 + index), (2, "/lib/libmesh.so"), (4, address(index)),
                                           (5, numbers(0, size, 0, 6)), *names))
            continue
        process.events.append(Event(at(block.born), "alloc", "malloc", address(index), size, size, stack, block.thread))
        process.events += [Event(at(block.freed), "free", "malloc", address(index))] * bool(block.freed)
    process.events.sort(key=lambda event: event.time)
    process.chunks += [sample(job, pid, i + 1, *each) for i, each in enumerate(job.samples)]
    if job.nodes:
        key = struct.pack("<Q", 1 + hash(tuple(job.nodes)) % 2**60)
        processors = [(2, numbers(i, i, 0, job.nodes[i // CORES])) for i in range(CORES * len(job.nodes))]
        process.about.append((21, key))
        process.chunks.append(metadata(10, (1, key), *processors))
    return write(process, path)
