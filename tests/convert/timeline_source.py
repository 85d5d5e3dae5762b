"""The timeline that a trace should give, worked out from what litl_print says of it."""

import json
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field


@dataclass
class Slice:
    name: str
    start: int
    end: int = None  # None while it is open
    fields: dict = field(default_factory=dict)
    end_fields: dict = field(default_factory=dict)
    kind: str = "span"  # or "instant" or "pause"


class Process:
    def __init__(self):
        self.threads = defaultdict(list)  # the slices of each
        self.side_tracks = defaultdict(list)  # those that cross others
        self.samples = []  # each a name, a time and a value
        self.labels = set()  # each thread's pid, tid and name
        self.last = None


def litl_print(*words):
    return subprocess.run(["litl_print", *words], capture_output=True, check=True).stdout.decode(errors="replace")


def events_of(*words):
    return [json.loads(line) for line in litl_print("--flushes", "--format=jsonl", *words).split("\n")[:-1]]


def origin_of(trace, first_event):
    seconds = litl_print("--flushes", trace).split("\n")[1].split()[0]
    return first_event["time_ns"] - int(seconds.replace(".", ""))


def labels_of(trace):
    """The pid, tid and name of every thread, by rank."""
    labels = defaultdict(set)
    for part in litl_print("--summary", trace).split("\nprocess ")[1:]:
        rank, pid = re.search(r"(?:rank (\d+), )?pid (\d+)", part).groups()
        for tid, name in re.findall(r"\n  thread (\d+) (.*): \d+ events", part):
            labels[rank and int(rank)].add((int(pid), int(tid), name))
    return labels


def heap_sizes(events):
    """Every change, with the event that makes it."""
    blocks, sizes = {}, defaultdict(int)
    for event in events:
        if event["kind"] in ("alloc", "free"):
            heap = event["rank"], event["name"]
            sizes[heap] += event.get("size", 0) - blocks.get((heap, event["address"]), 0)
            blocks[heap, event["address"]] = event.get("size", 0)
            yield event, sizes[heap]


def fields_of(event):
    fields = dict(event.get("fields", {}))
    if event["kind"] == "raw" and "\0" not in event["text"]:
        fields["text"] = event["text"]
    elif event.get("data"):
        fields["data_" if "data" in fields else "data"] = event["data"]
    return fields


def add_event(process, stack, event):
    kind, time, fields = event["kind"], event["time_ns"], fields_of(event)
    name = hex(event["code"]) if kind in ("regular", "packed", "raw") else event["name"]
    slices = process.threads[event["tid"]]
    if kind == "begin":
        stack.append(Slice(name, time, None, fields))
        slices.append(stack[-1])
    elif kind == "end" and (places := [i for i, span in enumerate(stack) if span.name == name]):
        span = stack.pop(places[-1])
        span.end, span.end_fields = time, fields
        if places[-1] < len(stack):
            slices[:] = [other for other in slices if other is not span]
            process.side_tracks[id(span)].append(span)
    elif kind == "counter":
        process.samples.append((name, time, *fields.values()))
    elif kind == "flush":
        slices.append(Slice("litl flush", time - fields["duration_ns"], time, kind="pause"))
    else:
        name = "litl lost events" if kind == "lost" else name + " (end)" * (kind == "end")
        slices.append(Slice(name, time, time, fields, kind="instant"))


def ends_of(events):
    return {event["rank"]: event["time_ns"] for event in events}


def carried_over(early, start, has_thread_counters):
    """The begins that are open at the start of a window, and each counter's latest value."""
    begins, counters = [], {}
    for event in early:
        key = event["rank"], event["tid"], event["name"]
        places = [i for i, begin in enumerate(begins) if (begin["rank"], begin["tid"], begin["name"]) == key]
        if event["kind"] == "begin":
            begins.append(event)
        elif event["kind"] == "end" and places:
            del begins[places[-1]]
        elif event["kind"] == "counter":
            counters[key if has_thread_counters else key[::2]] = event
    return [event | {"time_ns": start} for event in [*begins, *counters.values()]]


def read(trace, *options, has_thread_counters=False):
    """Gives the origin, and the processes by rank. A window's times are @TIME or end in ns."""
    whole = events_of(trace)
    events = events_of(trace, *options) if options else whole
    processes, stacks, ends = defaultdict(Process), defaultdict(list), ends_of(whole)
    origin = origin_of(trace, whole[0]) if whole else 0
    window = dict(word.split("=") for word in options if word.startswith(("--from", "--until")))
    window = {key: int(text[1:]) if text[0] == "@" else origin + int(text[:-2]) for key, text in window.items()}
    start, until = window.get("--from"), window.get("--until")
    shown = {(event["rank"], event["time_ns"]) for event in events if "address" in event}
    for event, size in heap_sizes(whole):
        if (event["rank"], event["time_ns"]) in shown:
            processes[event["rank"]].samples.append((event["name"] + " heap size", event["time_ns"], size))
    if start is not None:
        early = events_of(trace, *(word for word in options if word.split("=")[0] not in window))
        early = [event for event in early if event["time_ns"] < start <= ends[event["rank"]] and "name" in event]
        events = carried_over(early, start, has_thread_counters) + events
        for (rank, name), size in {(event["rank"], event["name"]): size for event, size in heap_sizes(early)}.items():
            processes[rank].samples.insert(0, (name + " heap size", start, size))
            processes[rank].last = start
    for event in events:
        processes[event["rank"]].last = event["time_ns"]
        if "address" not in event:
            add_event(processes[event["rank"]], stacks[event["rank"], event["tid"]], event)
    for (rank, _), stack in stacks.items():
        for span in stack if until is not None and ends[rank] >= until else ():
            span.end = until
    return origin, processes
