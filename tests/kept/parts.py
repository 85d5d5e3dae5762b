"""Forges a job twice: whole, and as the part of it that rings or a cut would keep."""

import dataclasses
import os
import random

from traces import START, Event, Process, write

KEPT_FROM, KEPT_UNTIL, EARLIER_STREAM, ATTACHED = 27, 28, 29, 30
QUIET = 7  # the thread whose last events a ring keeps, though they are not carried
LENGTH = 100_000
STACKS = [("main",), ("grow", "main"), ("read", "main"), ("mesh", "read", "main")]


def random_rank(seed, rank):
    """Two threads share a heap. Times differ within the job, so that one event makes each peak."""
    chance, live, spans, events = random.Random(seed * 100 + rank), {}, {0: [], 1: []}, []
    for tick in sorted(chance.sample(range(1, LENGTH // 4), 600)):
        time, thread, choice = START + 4 * tick + rank, chance.randrange(2), chance.random()
        block = dict(size=chance.randrange(1, 5000), stack=chance.choice(STACKS), thread=thread)
        address = chance.choice([at for at in range(0x10000, 0x110000, 0x2000) if at not in live])
        if choice < 0.2 and spans[thread]:
            events.append(Event(time, "end", spans[thread].pop(), thread=thread))
        elif choice < 0.35:
            spans[thread].append(chance.choice(["solve", "step", "halo"]))
            events.append(Event(time, "begin", spans[thread][-1], thread=thread))
        elif choice < 0.66 and len(live) < 100 or not live:
            live[address] = True
            events.append(Event(time, "alloc", "malloc", address, **block))
        elif choice < 0.75:
            old = chance.choice(sorted(live))
            live[address] = live.pop(old)
            events.append(Event(time, "realloc", "malloc", address, old=old, **block))
        else:
            old = chance.choice(sorted(live))
            del live[old]
            events.append(Event(time, "free", "malloc", old, thread=thread))
    for thread, names in spans.items():
        events += [Event(START + LENGTH, "end", name, thread=thread) for name in reversed(names)]
    events += [Event(START + LENGTH, "event", "done", thread=thread) for thread in spans]
    return Process(100 * (rank + 1), rank, about=[(10, START)], events=events)


def carried(events):
    """The allocations of the blocks that outlive these events, and the begins of the open spans."""
    live, spans = {}, {}
    for event in events:
        if event.kind == "begin":
            spans.setdefault(event.thread, []).append(event)
        elif event.kind == "end":
            spans[event.thread].pop()
        elif event.kind != "event":
            live.pop(event.old if event.kind == "realloc" else event.address, None)
            live |= {event.address: event} if event.kind != "free" else {}
    return sorted([*live.values(), *(event for each in spans.values() for event in each)], key=lambda event: event.time)


def keep(process, start, end=None, earlier=()):
    events = carried([event for event in process.events if event.time < START + start])
    events += [event for event in process.events if start <= event.time - START < (end or 2 * LENGTH)]
    about = process.about + [(KEPT_FROM, START + start)] + [(KEPT_UNTIL, START + (end or 0))] * bool(end)
    return dataclasses.replace(process, events=events + list(earlier), about=about + [(EARLIER_STREAM, QUIET + 1)] * bool(earlier))


def write_job(folder, processes):
    os.makedirs(folder, exist_ok=True)
    for process in processes:
        write(process, f"{folder}/{process.pid}.litl")
    return folder


def whole_and_part(seed, starts, end=None):
    """Gives the processes and the two folders. The part also has a large block in an earlier stream."""
    job = [random_rank(seed, rank) for rank in range(len(starts))]
    earlier = [Event(START + 1, "alloc", "malloc", 0x900000, 1 << 20, stack=STACKS[0], thread=QUIET)]
    parts = [keep(process, start, end, earlier) for process, start in zip(job, starts)]
    return job, write_job(f"whole{seed}", job), write_job(f"part{seed}", parts)
