"""Reads litl_print's JSON lines. Paths are shown relative to the current folder.

list          a line for each span, in the order of their ends
records FILE  checks each write's offset against the file, and prints how many have one, of how many
bytes LOG     compares the bytes read and written in each file here with strace's
calls LOG     the same, and also the counts of each call
"""
import json
import os
import re
import sys
from collections import Counter

HERE = os.getcwd() + "/"
COPIES = ("sendfile", "copy_file_range", "splice")


def spans():
    threads = {}
    for line in sys.stdin:
        event = json.loads(line)
        stack = threads.setdefault((event["pid"], event["tid"]), [])
        if event["kind"] == "begin":
            stack.append(event)
        elif event["kind"] == "end":
            begin = stack.pop()
            assert begin["name"] == event["name"], (begin, event)
            assert not begin["fields"].keys() & event["fields"].keys(), (begin, event)
            yield {"call": event["name"], "tid": event["tid"], **begin["fields"], **event["fields"]}
    for stack in threads.values():
        yield from ({"call": "unended " + event["name"], **event["fields"]} for event in stack)


def show():
    for span in spans():
        words = [span["call"], *(span[key].removeprefix(HERE) for key in ("path", "to_path") if key in span)]
        words += [f"{key}={span[key]}" for key in ("offset", "to_offset", "bytes", "count", "error") if key in span]
        print(re.sub(r":\[\d+\]|(?<=/#)\d+", "", " ".join(words)))


def records(name):
    content, seen, placed = open(name).read(), Counter(), 0
    for span in spans():
        if span.get("path") == HERE + name and "bytes" in span:
            record = f"{span['tid']:9} {seen[span['tid']]:5}\n"
            seen[span["tid"]] += 1
            if "offset" in span:
                assert content[span["offset"] :][: span["bytes"]] == record, (span, record)
                placed += 1
    assert len(content) == 16 * sum(seen.values())
    print(placed, sum(seen.values()))


def add(totals, call, source, target, size, has_calls):
    if call in COPIES:
        totals["read", source] += size
        totals["written", target] += size
    else:
        totals["written" if re.search("write|put|print", call) else "read", source] += size
    totals[call, source] += has_calls


def compare(log, has_calls):
    ours, theirs = Counter(), Counter()
    for span in spans():
        if span["call"] == "stdio_inline":
            span["call"] = "write" if span["path"].endswith(".out") else "read"
        if "bytes" in span:
            add(ours, span["call"], span["path"], span.get("to_path"), span["bytes"], has_calls)
        elif span["call"] in ("fsync", "fdatasync"):
            ours[span["call"], span["path"]] += has_calls
    for line in open(log, errors="replace"):
        if found := re.match(r"(\w+?)(?:64)?\((.*)\) += (\d+)$", line):
            call, paths = found[1], re.findall(r"\b\d+<([^>]*)>", found[2].replace(" (deleted)", ""))
            paths = paths[::-1] if call == "sendfile" else paths
            add(theirs, call, paths[0], paths[-1], int(found[3]), has_calls)
    ours, theirs = ({key: n for key, n in side.items() if n and key[1].startswith(HERE)} for side in (ours, theirs))
    assert ours == theirs, sorted(ours.items() ^ theirs.items())
    print(*sorted({path.removeprefix(HERE) for _, path in ours}))


if sys.argv[1] == "list":
    show()
elif sys.argv[1] == "records":
    records(sys.argv[2])
else:
    compare(sys.argv[2], sys.argv[1] == "calls")
