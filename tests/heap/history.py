"""Makes up the history of a job from a seed, with all that can happen to a heap."""

import random

from traces import PAGE, START, Event, Process

NEW = "operator new(unsigned long)"
STACKS = [
    (),
    ("parse", "main"),
    ("grow", "parse", "main"),
    ("grow", "solve", "main"),
    (NEW, "solve", "main"),
    (NEW, "mesh", "solve", "main"),
    ("mesh", "mesh", "worker"),
]
BASES = {"malloc": 0x555500001010, "pool": 0x600000000000, "mmap": 0x7F0000000000}
SLOT, SLOTS = 640, 96
ALONE = 0x7E0000000010  # where the blocks go that the allocator maps one by one
SPARE_REGION = BASES["pool"] + (1 << 20)


class Author:
    """Adds events to one process."""

    def __init__(self, process, draw):
        self.process, self.draw = process, draw
        self.live = {"malloc": {}, "pool": {}}
        self.unknown = 0x1000
        self.time = 0

    def add(self, kind, name, **details):
        self.time += 1
        stack = self.draw.choice(STACKS) if "alloc" in kind else ()
        self.process.events.append(Event(self.time, kind, name, stack=stack, thread=self.draw.randrange(3), **details))

    def take(self, heap, address=None):
        size = self.draw.choice([0, 1, 16, 24, 100, self.draw.randrange(600)])
        usable = size if heap == "pool" else max(24, (size + 7) // 16 * 16 + 8)
        if address is None:
            address = BASES[heap] + SLOT * self.draw.randrange(SLOTS)
            if heap == "malloc" and self.draw.random() < 0.03:
                address = ALONE + (self.draw.randrange(4) << 20)
        if address >= ALONE:
            size += 200_000
            usable = (size + 16 + PAGE - 1) // PAGE * PAGE - 16
        self.live[heap][address] = size
        return {"address": address, "size": size, "usable": usable}

    def use_heap(self, heap):
        live, chance = self.live[heap], self.draw.random()
        old = self.draw.choice(list(live)[-self.draw.choice([2, SLOTS]) :]) if live else 0
        if chance < 0.45 or not old:
            self.add("alloc" if chance < 0.4 else "realloc", heap, **self.take(heap))  # maybe over a live one
        elif chance < 0.73:
            del live[old]
            for _ in range(2 if chance < 0.47 else 1):
                self.add("free", heap, address=old)
        elif chance < 0.90:
            del live[old]
            self.add("realloc", heap, old=old, **self.take(heap, old if chance < 0.81 else None))
        elif chance < 0.92:
            del live[old]
            self.add("realloc", heap, old=old)
        elif chance < 0.95:
            self.add(self.draw.choice(["alloc", "realloc"]), heap, old=old, size=1 << 60)
        elif chance < 0.97:
            self.unknown += 16
            self.add("free", heap, address=self.unknown)
        elif heap == "pool" and chance < 0.98:
            live.clear()
            self.add("free_all", heap)
        elif heap == "pool":
            kind = self.draw.choice(["region_add", "region_remove"])
            self.add(kind, heap, address=SPARE_REGION + 2 * PAGE * self.draw.randrange(3), size=PAGE)

    def use_mappings(self):
        def pages():
            return BASES["mmap"] + PAGE * self.draw.randrange(40), PAGE * self.draw.randint(1, 8)

        (address, size), (old, old_size), chance = pages(), pages(), self.draw.random()
        block = {"address": address, "size": size - self.draw.choice([0, 100]), "usable": size}
        if chance < 0.45:
            self.add("alloc", "mmap", **block)
        elif chance < 0.85:
            self.add("free", "mmap", address=address, size=size)
        elif chance < 0.95:
            self.add("realloc", "mmap", old=old, old_size=old_size, **block)
        else:
            self.add("alloc", "mmap", size=1 << 60)

    def act(self, time):
        self.time, chance = time - 1, self.draw.random()
        if not self.process.events:
            self.add("region_add", "pool", address=BASES["pool"], size=SLOT * SLOTS)
        if chance < 0.72:
            self.use_heap("malloc" if chance < 0.45 else "pool")
        elif chance < 0.92:
            self.use_mappings()
        elif chance < 0.95:
            self.add("counter", "resident_bytes", size=PAGE * self.draw.randrange(1000))
        else:
            self.add(*self.draw.choice([("event", "step"), ("event", "peak"), ("begin", "solve"), ("end", "solve")]))


def make(seed, steps=900):
    """Gives the processes. No two events have the same time."""
    draw = random.Random(seed)
    has_ranks = seed % 3 != 0
    lives = [(Process(100, 0 if has_ranks else -1), 0, 1)]
    if seed % 4:
        exec_at = draw.uniform(0.2, 0.6)
        lives += [
            (Process(200, 1 if has_ranks else -1, is_replaced=True), 0, exec_at),
            (Process(200, 1 if has_ranks else -1, is_finished=seed % 2 == 0), exec_at, draw.uniform(0.8, 1)),
            (Process(300, 0 if has_ranks else -1, is_forked=True), draw.uniform(0, 0.3), draw.uniform(0.5, 0.8)),
            (Process(400), 0, draw.uniform(0.2, 1)),
        ]
    authors = [(Author(process, draw), first * steps, last * steps) for process, first, last in lives]
    for step in range(steps):
        draw.choice([author for author, first, last in authors if first <= step < last]).act(START + 100_000 * step)
    return [process for process, _, _ in lives]
