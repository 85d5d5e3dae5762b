"""Cuts each rank of a real job at a time of its own, and compares the answers with the whole job's.
Usage: same_answers.py TIMES TRACE..."""

import json
import random
import subprocess
import sys

import cuts
import jobs

files, draw, jobs.START = sys.argv[2:], random.Random(1), 0
lines = subprocess.check_output(["litl_print", "--format=jsonl", *files], text=True).splitlines()
times = [event["time_ns"] for event in map(json.loads, lines) if event["name"] not in ("MPI_Init", "MPI_Init_thread", "mpi_comm")]
for _ in range(int(sys.argv[1])):
    starts = [draw.choice(times[:len(times) * 4 // 5]) for _ in files]
    cuts.expect_same(files, cuts.cut(files, starts), max(starts), ["waits", "matrix"])
print(max(starts))
