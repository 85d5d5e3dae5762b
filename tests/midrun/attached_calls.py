"""Checks the calls of one rank of long_job.c after an attach. Usage: attached_calls.py RANK <JSONL"""

import json
import sys
from collections import Counter

me, members, seen = int(sys.argv[1]), {}, Counter()
after, before = (me + 1) % 3, (me + 2) % 3
for event in map(json.loads, sys.stdin):
    name, fields = event["name"], event.get("fields")
    if name == "mpi_comm":
        members[fields["comm"]] = fields["members"]
    if event["kind"] != "begin":
        continue
    seen[name] += 1
    assert event["rank"] == me and event["stack"][0]["file"].endswith("long_job.c"), event
    assert "comm" not in fields or fields["comm"] in members, event
    if name in ("MPI_Isend", "MPI_Irecv"):
        assert (members[fields["comm"]], fields["peer"]) == ("2-0", after if name == "MPI_Isend" else before), event
        assert name == "MPI_Irecv" or fields["bytes"] == 12, event
    elif name == "MPI_Sendrecv" and members[fields["comm"]] != str(me):
        assert (fields["peer"], fields["source"], fields["bytes"]) == (after, before, 4 * fields["tag"]), event
    elif name == "MPI_Put":
        assert (fields["peer"], fields["bytes"], members[fields["comm"]]) == (after, 4, "2-0") and fields["window"], event
    elif name == "MPI_File_write_at":
        assert (fields["offset"], fields["bytes"]) == (4 * me, 4) and fields["file"], event
    elif name == "MPI_Waitall":
        # The persistent requests are older than the trace, and so may the first wait's be.
        is_known = event["stack"][0]["function"] == "exchange"
        assert fields == {"requests": 2} if is_known and seen[name] > 1 else is_known or not fields, event
assert all(seen[name] for name in "MPI_Isend MPI_Irecv MPI_Sendrecv MPI_Put MPI_File_write_at MPI_Startall".split()), seen
