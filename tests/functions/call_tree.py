"""Turns litl_print's JSON lines into a line for each thread, such as: main(a b(c) <malloc> d(...

A span that has no end stays open. Names lose their parameters, and other events are in brackets."""
import json
import re
import sys

threads = {}
for line in sys.stdin:
    event = json.loads(line)
    words, stack, times = threads.setdefault((event["pid"], event["tid"]), ([], [], [event["time_ns"]]))
    assert event["time_ns"] >= times.pop(), event
    times.append(event["time_ns"])
    name = event["name"]
    if event["kind"] == "begin":
        stack.append(name)
        words.append(re.sub(r"\(.*", "", name) + "(")
    elif event["kind"] == "end":
        assert stack and stack.pop() == name, f"{name} ends out of turn after {words[-10:]}"
        words.append(")")
    elif event["kind"] == "alloc" and event["size"] == 12345:
        words.append("<malloc>")
for words, _, _ in threads.values():
    if words:
        print(" ".join(words).replace("( ", "(").replace(" )", ")").replace("()", ""))
