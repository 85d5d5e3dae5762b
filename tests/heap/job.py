"""Writes a job of 70 processes into a folder. Usage: job.py FOLDER

Histories come twice, so that sites, stacks and times tie between the ranks of different workers."""

import sys

import history
from traces import write

for copy in range(14):
    for number, process in enumerate(history.make((1, 2, 5, 7, 10, 11, 13)[copy % 7], 300)):
        process.pid += 1000 * copy
        process.rank += 2 * copy if process.rank >= 0 else 0
        # A rank's processes lie far apart, and so in different workers' shares.
        write(process, f"{sys.argv[1]}/{number}.{copy}.litl")
