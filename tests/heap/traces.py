"""Processes and events as plain data, written as traces by forge and put to litl_heap."""

import json
import os
import subprocess
from dataclasses import dataclass, field

START = 1_000_000_000
PAGE = 4096
RECORDS = {"alloc": 6, "realloc": 7, "free": 8, "region_add": 9, "region_remove": 10, "free_all": 11}
DEFINED_AS = {"event": 1, "begin": 2, "end": 3, "counter": 4}


@dataclass(eq=False)
class Process:
    pid: int
    rank: int = -1
    is_finished: bool = True
    is_replaced: bool = False
    is_forked: bool = False
    lost: int = 0
    sample: int = 0
    command: str = "./solver"
    thread_prefix: str = "worker-"
    clock: str = "counter"
    about: list = field(default_factory=list)  # further items of its description
    outcome: list = field(default_factory=list)
    events: list = field(default_factory=list)
    chunks: list = field(default_factory=list)  # further ones, from metadata()


@dataclass
class Event:
    time: int
    kind: str
    name: str
    address: int = 0
    size: int = 0
    usable: int = 0
    stack: tuple = ()  # functions, the innermost first
    thread: int = 0
    old: int = 0
    old_size: int = 0
    type: str = ""
    role: int = 0


def varint(number):
    if number >> 56:
        return b"\0" + number.to_bytes(8, "little")
    size = max(number.bit_length() + 6, 7) // 7
    return ((number << 1 | 1) << size - 1).to_bytes(size, "little")


def metadata(chunk_type, *items):
    payload = b""
    for tag, value in items:
        data = varint(value) if isinstance(value, int) else os.fsencode(value)
        payload += varint(tag) + varint(len(data)) + data
    return ["m", chunk_type, *payload]


def stack_lines(stacks, frames):
    """Every function has one site, at line 7 of a file of its name; f@9 is at line 9. Fills in the ids of frames."""
    sites, lines = {}, [metadata(7, (1, 1), (2, "/nowhere/solver"))]
    for stack in stacks:
        for depth in reversed(range(len(stack))):
            function = stack[depth]
            if function not in sites:
                name, _, line = function.partition("@")
                site = sites[function] = len(sites) + 2
                lines.append(metadata(8, (1, site), (2, name), (3, name + ".c"), (4, int(line or 7))))
            if stack[depth:] not in frames:
                frames[stack[depth:]] = len(frames) + 1
    lines += [["r", site, 0, 12, 1, 16 * site] for site in sites.values()] + [["p", 6, 100, 0]]
    lines += [["r", id, 0, 13, id - frames[stack[1:]], sites[stack[0]]] for stack, id in frames.items() if stack]
    return lines + [["p", 6, 101, 0]] if sites else []


def write(process, path):
    frames, ids = {(): 0}, {}
    about = [(1, process.pid), (3, "node"), (4, path), (5, process.command), (9, process.clock)]
    about += [(10, min((event.time for event in process.events), default=2 * START))] + process.about
    about += [(2, process.rank)] * (process.rank >= 0) + [(12, "p" * 16)] * process.is_forked
    lines = [metadata(3, *about, (17, process.sample))] + [metadata(13, *process.outcome)] * bool(process.outcome)

    def define(kind, name, role=0):
        if (kind, name, role) not in ids:
            ids[kind, name, role] = len(ids) + 1
            fields = [(4, "value"), (5, 2)] * (kind == DEFINED_AS["counter"])
            lines.append(metadata(5, (1, len(ids)), (2, kind), (3, name), *[(6, role)] * bool(role), *fields))
        return ids[kind, name, role]

    def record(event):
        if event.kind in DEFINED_AS:
            return [define(DEFINED_AS[event.kind], event.name, event.role), 4] + [event.size] * (event.kind == "counter")
        words = [event.address, event.size, frames[event.stack], event.usable]
        words += [define(65, event.type) if event.type else 0, 0, event.old_size]
        return [define(64, event.name, event.role), RECORDS[event.kind]] + [event.old] * (event.kind == "realloc") + words

    stacks = stack_lines(sorted({event.stack for event in process.events}), frames)
    for thread in sorted({event.thread for event in process.events}):
        lines.append(metadata(4, (1, thread), (2, process.pid + thread), (4, f"{process.thread_prefix}{thread}")))
        records = [["r", event.time, *record(event)] for event in process.events if event.thread == thread]
        lines += records + [["p", 1, thread + 1, thread]]
    flags = 0 if process.is_finished and not process.is_replaced else 2
    forge = [os.environ["LITL_BUILD"] + "/tests/heap/forge", path, str(process.pid), str(flags), str(process.lost)]
    script = "".join(" ".join(map(str, line)) + "\n" for line in lines + stacks + process.chunks)
    subprocess.run(forge, input=script, text=True, check=True)
    return path


def run(*words):
    return subprocess.run(["litl_heap", *map(str, words)], capture_output=True, timeout=120)


def refuse_repeats(pairs):
    assert len(dict(pairs)) == len(pairs), f"a key is repeated: {[key for key, _ in pairs]}"
    for key, value in pairs:
        assert not isinstance(value, (int, float)) or value >= 0 or key.endswith("_change"), (key, value)
    return dict(pairs)


def parse(output):
    """Every answer is UTF-8, has no key twice, and has no negative figure but a change."""
    return json.loads(output.decode(), object_pairs_hook=refuse_repeats)


def ask(*words):
    done = run("--json", *words)
    assert done.returncode == 0, (words, done.returncode, done.stderr)
    return parse(done.stdout)


def expect(got, wanted, *context):
    """Of a dictionary, only the keys that are wanted are compared."""
    if isinstance(wanted, dict):
        for key, value in wanted.items():
            expect(got.get(key), value, *context, key)
    else:
        assert got == wanted, f"{context}: got {got}, expected {wanted}"
