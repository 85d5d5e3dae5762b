"""Compares the listing by LiTL's litl_print, on stdin, with litl_print's events of the source.
Usage: legacy.py TRACE SHIFT"""

import collections
import json
import re
import subprocess
import sys

KINDS = "unknown event begin end counter regular raw packed alloc realloc free region_add region_remove free_all".split()

source = subprocess.run(["litl_print", "--format=jsonl", sys.argv[1]], stdout=subprocess.PIPE, check=True).stdout
rows = collections.defaultdict(list)
for time, code, rest in re.findall(r"^(\d+) ?\t\d+ \t  \w+   (\w+) \t (.*)", sys.stdin.buffer.read().decode(errors="replace"), re.M):
    rows[int(time) - int(sys.argv[2]), int(code, 16)].append(rest)
assert source
for event in map(json.loads, source.splitlines()):
    code, parts = event["code"], []
    if code is None:
        code = 0xffffff00 + KINDS.index(event["kind"])
        parts = [event["kind"] + " ", *re.findall(r"^[a-z ]+$", event["name"]), event.get("address", "")]
        parts += [f" {key}={value}" for key, value in event.get("fields", {}).items() if isinstance(value, int)]
    elif event["kind"] == "raw":
        parts = [event["text"].split("\0")[0]]
    elif event["kind"] == "packed":
        parts = [" ".join(f"{byte:x}" for byte in bytes.fromhex(event["data"]))]
    candidates = rows[event["time_ns"], code]
    matches = [row for row in candidates if all(part in row for part in parts)]
    assert matches, (event, candidates)
    candidates.remove(matches[0])
assert not any(rows.values())
