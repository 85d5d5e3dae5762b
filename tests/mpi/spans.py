"""Prints the MPI events of one trace, a call to a line, from litl_print's JSON on stdin.

A line is the name, the begin's fields, "->" and the end's. Instants and nested calls follow it,
indented. Ids are named by the order in which they appear, such as c1 or w1; with --ids they are
kept. With --sites, each call has its file and line instead of its fields."""
import json
import os
import sys

KINDS = {"comm": "c", "new_comm": "c", "window": "w", "file": "f"}
names = {"c": {0: "world"}, "w": {}, "f": {}}


def words(fields):
    for name, value in fields.items():
        if name in KINDS and "--ids" not in sys.argv:
            assert 0 <= value < 1 << 48
            known = names[KINDS[name]]
            value = known.setdefault(value, f"{KINDS[name]}{len(known) + (0 not in known)}")
        if name != "inside" and (name, value) not in (("first", 0), ("remote_size", 0)):
            yield f"{name}={value}"


lines, open_spans = [], {}
for event in map(json.loads, sys.stdin):
    if not event["name"] or not event["name"].lower().startswith("mpi_"):
        continue
    stack = open_spans.setdefault(event["tid"], [])
    said = list(words(event["fields"]))
    if "--sites" in sys.argv:
        frames = event.get("stack", [])[:1]
        said = [f"{os.path.basename(frame['file'] or '?')}:{frame['line']}" for frame in frames]
    if event["kind"] == "end":
        line = stack.pop()
        assert line[0].strip() == event["name"], (line, event)
        line += ["->", *said] * bool(said)
    else:
        lines.append(["  " * len(stack) + event["name"], *said])
        if event["kind"] == "begin":
            stack.append(lines[-1])
for line in sum(open_spans.values(), []):
    line.append("OPEN")
for line in lines:
    print(*line)
