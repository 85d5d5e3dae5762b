"""Reads the stacks in litl_print's JSON lines, from stdin, for the scripts beside it."""
import array
import json
import os
import subprocess
import sys

EVENTS = [json.loads(line) for line in sys.stdin.buffer]
assert EVENTS, "there are no events"


def real_frames(event):
    return [frame for frame in event["stack"] if not frame.get("inlined")]


def compare(path, depth=512, signals=0):
    """Compares with what known.h wrote. An interrupted frame's address is recorded plus one."""
    with open(path, "rb") as file:
        words = array.array("L", file.read())
    assert words, "the program wrote no stacks"
    by_size = {event["size"]: event for event in EVENTS if event["kind"] == "alloc"}
    at = total = cut = 0
    while at < len(words):
        size, count = words[at:at + 2]
        wanted = words[at + 2:at + 2 + min(count, int(depth))].tolist()
        got = [int(frame["address"], 16) for frame in real_frames(by_size[size])]
        # The first frames differ: one calls malloc, and the other backtrace.
        gaps = [ours - theirs for ours, theirs in zip(got[1:], wanted[1:]) if ours != theirs]
        if len(got) != len(wanted) or gaps != [1] * int(signals):
            sys.exit("size %d: got %s, expected %s" % (size, [*map(hex, got)], [*map(hex, wanted)]))
        at, total, cut = at + 2 + count, total + 1, cut + by_size[size].get("stack_cut", False)
    print("%d agree, %d cut" % (total, cut))


def select(conditions):
    pairs = [condition.split("=") for condition in conditions.split(",")]
    return [event for event in EVENTS if all(str(event.get(k)) == v for k, v in pairs)]


def show(conditions, form="{function}"):
    """Prints a line for each event that has KEY=VALUE,..., with its frames as far as main."""
    for event in select(conditions):
        parts = []
        for frame in event.get("stack", []):
            fields = {"function": "?", "file": "?", "line": 0, "module": "?", **frame}
            parts.append(form.format(base=os.path.basename(fields["module"]), **fields))
            if fields["function"] == "main":
                break
        else:
            parts += ["cut"] * event.get("stack_cut", False)
        sys.stdout.buffer.write((" < ".join(parts) or "none").encode() + b"\n")


def addr2line(path):
    """Compares the functions, files and lines of every address in a module with addr2line's."""
    places = {}
    for event in EVENTS:
        items = []
        for frame in event.get("stack", []):
            items += [frame.get("function"), "%s:%s" % (frame.get("file"), frame.get("line"))]
            if not frame.get("inlined"):
                if frame.get("module") == path and "line" in frame:
                    places[int(frame["offset"], 16) - 1] = items
                items = []
    for offset, items in places.items():
        text = subprocess.check_output(["addr2line", "-fie", path, hex(offset)], text=True)
        wanted = [line.split(" (discriminator")[0] for line in text.splitlines()]
        if items != wanted:
            sys.exit("%#x: got %s, expected %s" % (offset, items, wanted))
    print(len(places))


{"compare": compare, "show": show, "addr2line": addr2line}[sys.argv[1]](*sys.argv[2:])
