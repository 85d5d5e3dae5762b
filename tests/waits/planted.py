"""Checks that each wait marked in a program's source was found at the line after its mark.

Usage: planted.py SOURCE WAITS_JSON [TIDS]. The last has a name and a tid on each line."""

import json
import os
import re
import sys

# Of a delay of 60 ms. A waiter that is held up on a loaded machine comes late and waits less.
LEAST_NS = 1_000_000

rows, found = json.load(open(sys.argv[2]))["waits"], 0
tids = dict(line.split() for line in open(sys.argv[3])) if sys.argv[3:] else {}
keys = ("tid", "caused_by_tid") if tids else ("rank", "caused_by")
for number, line in enumerate(open(sys.argv[1]), 1):
    if not (mark := re.search(r"/\* ([a-z_]+) ([\d,]+|main|worker) (\w+) \*/", line)):
        continue
    for waiter in mark[2].split(","):
        wanted = [mark[1], int(tids.get(waiter, waiter)), int(tids.get(mark[3], mark[3])), os.path.basename(sys.argv[1]), number + 1]
        ns = sum(row["ns"] for row in rows
                 if [row["kind"], *map(row.get, keys), os.path.basename(row.get("file", "")), row.get("line")] == wanted)
        if ns < LEAST_NS:
            sys.exit(f"{wanted} has {ns} ns in {rows}")
        found += 1
print(found)
