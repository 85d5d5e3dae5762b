"""Checks the samples of record_placed.c. Usage: record_placed.py TRACE ITS_OUTPUT"""
import sys
from pathlib import Path

from record_runs import BEFORE_RELEASE, MIB, mapping_at, ranges_in, samples_of

ranges = ranges_in(Path(sys.argv[2]).read_text())
sample = [sample for sample in samples_of(sys.argv[1], ranges) if sample["cause"] == BEFORE_RELEASE][-1]
wanted = {"zeros": (0, 0, 0), "small": (0, 0, 1), "mixed": (2, 2, 2), "two": (24, 24, 0), "three": (16, 16, 16),
          "huge": (0, 8, 0), "hugetlb": (0, 2, 0)}
for name, nodes in wanted.items():
    got = sample[name]
    assert got["resident"] == sum(nodes) * MIB, (name, got)
    assert all(abs(size - share * MIB) <= share * MIB / 25 for size, share in zip(got["nodes"], nodes)), (name, got)
    assert got["huge"] == (got["resident"] if "huge" in name else 0), (name, got)
assert sample["hugetlb_bytes"] == 2 * MIB and mapping_at(sample, ranges["hugetlb"][0])["flags"] & 32
assert abs(sample["all"]["resident"] - sample["resident"] - 2 * MIB) < MIB, (sample["all"], sample["resident"])
assert [mapping_at(sample, ranges[name][0])["policy"] for name in ("small", "two")] == [2, 3]
