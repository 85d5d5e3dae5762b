"""Compares the profiles of a trace with litl_heap's figures. Usage: profiles.py TRACE [OPTION]...
It leaves the files heap.pb.gz, raw (pprof's listing of that) and WEIGHT.folded."""

import pathlib
import re
import subprocess
import sys

from traces import ask


def output_of(*words):
    return subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout.decode()


def folded(weight):
    output_of("litl_convert", "-o", weight + ".folded", "--weight", weight, *sys.argv[1:])
    lines = pathlib.Path(weight + ".folded").read_bytes().decode().split("\n")[:-1]
    return sum(int(re.fullmatch(r"[^# ].* (\d+)", line)[1]) for line in lines)


output_of("litl_convert", "-o", "heap.pb.gz", *sys.argv[1:])
raw = output_of("go", "tool", "pprof", "-raw", "-symbolize=none", "heap.pb.gz")
pathlib.Path("raw").write_text(raw)
assert "\nalloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes" in raw, raw
samples = re.findall(r"^ *(\d+) +(\d+) +(\d+) +(\d+): ", raw, re.M)
totals = [sum(int(sample[column]) for sample in samples) for column in range(4)]
stats = ask("stats", *sys.argv[1:])
assert totals[2:] == [stats["chunks_used"], stats["bytes_used"]], (totals, stats)
if not any(word.startswith("--at") for word in sys.argv):
    assert totals[:2] == [stats["allocations"], stats["bytes_allocated"]], (totals, stats)
assert [folded("calls"), folded("allocated"), folded("live")] == [totals[0], totals[1], totals[3]]
print(*totals)
