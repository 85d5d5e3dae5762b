"""What a history means, worked out in the plainest way: no hashing, no running totals."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Optional

from traces import PAGE, START, Event


@dataclass
class View:
    """A heap and the filters."""

    heap: str
    ranks: Optional[set] = None
    pids: Optional[set] = None
    threads: Optional[set] = None
    since: int = 0
    until: int = 1 << 62

    def wants(self, process):
        return (not self.ranks or process.rank in self.ranks) and (not self.pids or process.pid in self.pids)

    def counts(self, event):
        return event.time >= self.since and (not self.threads or event.thread in self.threads)


@dataclass(eq=False)
class Block:
    address: int
    size: int
    usable: int
    made: Event
    born: Event  # before any realloc
    counts: bool
    growths: int = 0
    moved: int = 0
    gone: Optional[Event] = None
    is_freed: bool = False


@dataclass
class Heap:
    """One process's. `seen` has every block and piece so far, and `made` only those that count."""

    view: View
    is_forked: bool
    live: dict = field(default_factory=dict)
    seen: list = field(default_factory=list)
    made: list = field(default_factory=list)
    regions: dict = field(default_factory=dict)
    freed: set = field(default_factory=set)
    pages: set = field(default_factory=set)
    oddities: Counter = field(default_factory=Counter)
    resident: int = 0

    def blocks(self):
        return [block for block in self.live.values() if block.counts]

    def bytes(self):
        return sum(block.size for block in self.blocks())

    def add(self, block):
        self.live[block.address] = block
        self.seen.append(block)

    def drop(self, address, event, is_freed):
        block = self.live.pop(address)
        block.gone, block.is_freed = event, is_freed
        self.freed.add(address)
        return block

    def free(self, address, event):
        if address in self.live:
            return self.drop(address, event, True)
        self.stray(address, event, address in self.freed)
        return None

    def stray(self, address, event, is_double):
        self.freed.add(address)
        if self.view.counts(event):
            self.oddities["inherited_frees" if self.is_forked and not is_double else "unmatched_frees"] += 1
            self.oddities["double_frees"] += is_double

    def unmap(self, start, end, event):
        """Gives the mappings that lost pages."""
        hit = [block for block in self.live.values() if block.address < end and start < block.address + block.usable]
        for block in hit:
            pieces = [(a, b) for a, b in ((block.address, start), (end, block.address + block.usable)) if a < b]
            self.drop(block.address, event, not pieces)
            for a, b in pieces:
                self.add(replace(block, address=a, size=min(b, block.address + block.size) - a, usable=b - a, gone=None))
        return hit

    def allocate(self, event, old):
        if event.address in self.live:
            self.oddities["missed_frees"] += self.drop(event.address, event, False).counts
        block = Block(event.address, event.size, event.usable, event, old.born if old else event, self.view.counts(event))
        if old and block.size > old.size and event.name != "mmap":
            block.growths = 1 + old.growths * (old.made.time >= self.view.since)
            block.moved = old.size * (old.address != block.address)
        self.add(block)
        self.made += [block] * block.counts

    def enter_mapping(self, event):
        start, size = (event.address, event.size) if event.kind == "free" else (event.old, event.old_size)
        hit = self.unmap(start, start + size, event)
        if start and not hit:
            self.stray(start, event, False)
        if event.kind != "free":
            self.unmap(event.address, event.address + event.usable, event)
            self.allocate(event, next((block for block in hit if block.address <= start), None))

    def enter(self, event):
        if event.name == "mmap" and event.address:
            self.pages -= set(range(event.old, event.old + event.old_size, PAGE))
            pages = set(range(event.address, event.address + event.size, PAGE))
            self.pages = self.pages - pages if event.kind == "free" else self.pages | pages
        if event.kind == "counter":
            self.resident = event.size
        elif event.name != self.view.heap:
            pass
        elif event.size and not event.address:
            self.oddities["failed_allocations"] += self.view.counts(event)
        elif event.name == "mmap":
            self.enter_mapping(event)
        elif event.kind == "region_add":
            self.regions[event.address] = event.address + event.size
        elif event.kind == "region_remove":
            self.regions.pop(event.address, None)
        elif event.kind == "free_all":
            for address in list(self.live):
                self.free(address, event)
        elif event.kind == "free":
            self.free(event.address, event)
        else:
            old = self.free(event.old, event) if event.old else None
            if event.address:
                self.allocate(event, old)

    def free_runs(self):
        """The lengths. A made-up history has one arena, which never has a hole wide enough to split it."""
        header = 8 if self.view.heap == "malloc" else 0
        taken = sorted((b.address - header, b.address + b.usable) for b in self.live.values() if b.size < 100_000)
        regions = self.regions if self.view.heap == "pool" else {}
        if self.view.heap == "malloc" and taken:
            regions = {min(block.address for block in self.seen) - header: taken[-1][1]}
        runs = []
        for start, end in regions.items():
            edges = [start] + [edge for block in taken if start <= block[0] < end for edge in block] + [end]
            runs += [b - a for a, b in zip(edges[::2], edges[1::2]) if b > a]
        return runs


def member_of(process):
    return process.rank if process.rank >= 0 else process


def end_of(process):
    return process.events[-1].time


class Run:
    """The whole of a history, as a view shows it."""

    def __init__(self, processes, view):
        self.view, self.processes = view, [process for process in processes if view.wants(process)]
        self.last = min(view.until - 1, max(map(end_of, self.processes)))
        self.heaps = {process: Heap(view, process.is_forked) for process in self.processes}
        self.peak, self.peak_time, self.peak_resident = 0, START, 0
        self.own_peaks = {member_of(process): (0, []) for process in self.processes}
        events = [(event, process) for process in self.processes for event in process.events if event.time <= self.last]
        for event, process in sorted(events, key=lambda pair: pair[0].time):
            self.heaps[process].enter(event)
            running = {each: heap for each, heap in self.heaps.items() if end_of(each) >= event.time}
            self.peak_resident = max(self.peak_resident, sum(heap.resident for heap in running.values()))
            if event.name != view.heap:
                continue
            if (total := sum(heap.bytes() for heap in running.values())) > self.peak:
                self.peak, self.peak_time = total, event.time
            own = [b for each, heap in running.items() if member_of(each) == member_of(process) for b in heap.blocks()]
            if (total := sum(block.size for block in own)) > self.own_peaks[member_of(process)][0]:
                self.own_peaks[member_of(process)] = (total, own)

    def marks(self, kinds, name, index):
        """Each process's time of that occurrence, if it has one."""
        found = {}
        for process in self.processes:
            times = [e.time for e in process.events if e.kind in kinds and e.name == name]
            times = [time for time in times if self.view.since <= time <= self.last]
            if len(times) > max(index, 0):
                found[process] = times[index]
        return found


class Moment:
    """`heaps` has every process as it was then, and `present` only those that count."""

    def __init__(self, run, time, marks=None, is_end=False):
        self.time, self.heaps, self.present = time, {}, {}
        for process in run.processes:
            heap = self.heaps[process] = Heap(run.view, process.is_forked)
            stop = (marks or {}).get(process, time)
            for event in process.events:
                if event.time <= stop:
                    heap.enter(event)
            if not (process.is_replaced and end_of(process) <= time) if is_end else end_of(process) >= stop:
                self.present[process] = heap
        self.live = [block for heap in self.present.values() for block in heap.blocks()]
        self.made = [block for heap in self.heaps.values() for block in heap.made]
        self.past = [block for heap in self.heaps.values() for block in heap.seen if block.counts and block.is_freed]
        self.runs = [length for heap in self.present.values() for length in heap.free_runs()]
