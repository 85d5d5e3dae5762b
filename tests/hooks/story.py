"""Follows blocks through JSON lines. Usage: story.py UNIT SIZE..."""
import json
import sys

unit = int(sys.argv[1])
sizes = {int(size) * unit for size in sys.argv[2:]}
live, freed, words = {}, {}, []
for event in map(json.loads, sys.stdin):
    address, size = event.get("address"), event.get("size")
    if event["kind"] == "free":
        if address in live:
            freed[address] = live.pop(address)
        if address in freed:
            words.append(f"-{freed[address] // unit}")
    elif event["kind"] in ("alloc", "realloc"):
        live.pop(event.get("old_address"), None)
        freed.pop(address, None)
        if size in sizes:
            live[address] = size
            words.append(f"{'+' if event['kind'] == 'alloc' else '~'}{size // unit}")
print(*words)
