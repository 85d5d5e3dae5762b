"""Compares a trace of job.c with the true times that its events carry, and prints the error left.

Usage: timeline.py PROCESSES MESSAGES MARKS [AHEAD] < JSON-LINES
PROCESSES is a file with the output of processes.c. The trace must hold that many messages and
marks. AHEAD is how many nanoseconds rank 0's clock is ahead of the true one.
"""

import json
import sys

BRACKET, MARK, SEND, RECEIVE = range(4)
# Times on rank 0's node have no bound, but the counter follows that clock only this well.
SCALE_NS = 1000
# The simulated clocks are seconds apart, so a larger bound would prove nothing.
LARGEST_BOUND_NS = 400_000_000

wanted = int(sys.argv[2]), int(sys.argv[3])
ahead = int(sys.argv[4]) if sys.argv[4:] else 0
with open(sys.argv[1]) as lines:
    bounds = {int(words[1]): int(words[4]) for words in map(str.split, lines)}
assert all(0 <= bound < LARGEST_BOUND_NS for bound in bounds.values()), bounds

events = {MARK: [], SEND: [], RECEIVE: []}
waiting = {}
previous = -(2**63)
for event in map(json.loads, sys.stdin):
    assert event["time_ns"] >= previous, f"out of order: {event}"
    previous = event["time_ns"]
    if event["name"] != "step" and event["kind"] != "regular":
        continue
    what, event["message"], truth = event["fields"].values()
    if what == BRACKET:
        waiting.pop(event["pid"])["latest"] = truth + ahead
    else:
        event.update(earliest=truth + ahead, bound=bounds[event["pid"]] or SCALE_NS)
        events[what].append(event)
        waiting[event["pid"]] = event

sends = {event["message"]: event for event in events[SEND]}
assert (len(events[RECEIVE]), len(events[MARK])) == wanted, {k: len(v) for k, v in events.items()}
assert len(sends) == len(events[RECEIVE])
for receive in events[RECEIVE]:
    send = sends[receive["message"]]
    if send["time_ns"] - receive["time_ns"] > send["bound"] + receive["bound"]:
        sys.exit(f"received before it was sent: {send} {receive}")

worst = 0
for event in sum(events.values(), []):
    error = max(event["earliest"] - event["time_ns"], event["time_ns"] - event["latest"])
    if error > event["bound"]:
        sys.exit(f"{error} ns from the true time: {event}")
    worst = max(worst, error)
print(f"error left {worst} ns, largest bound {max(bounds.values())} ns")
