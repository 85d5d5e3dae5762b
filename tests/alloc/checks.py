"""Reads run.litl as JSON lines, for the test scripts. Usage: checks.py FUNCTION [ARGUMENT]..."""
import json
import math
import os
import re
import subprocess
import sys

MARK = 777001
MIB = 1 << 20


def expect(holds, *context):
    if not holds:
        sys.exit(f"not as expected: {context!r}")


def lines_said():
    with open("said") as file:
        lines = file.readlines()
    expect(lines, "the program said nothing")
    return lines


def printed(*options):
    return subprocess.check_output(["litl_print", *options, "run.litl"], text=True)


def events(*names, stacks=False):
    options = [f"--name={name}" for name in names] + ["--stacks"] * stacks
    rows = [json.loads(line) for line in printed("--format=jsonl", *options).splitlines()]
    for row in rows:
        for key in "address", "old_address":
            row[key] = int(row.get(key, "0"), 16)
    return rows


def between_marks(heap, stacks=False):
    rows = events("malloc", heap, stacks=stacks)
    first, last = (i for i, row in enumerate(rows) if row.get("size") == MARK)
    return [row for row in rows[first + 1:last] if row["name"] == heap]


def marked(heap):
    """Prints events in the form of programs/say.h."""
    for row in between_marks(heap):
        print(row["kind"], *(row.get(key, 0) for key in
                             ("tid", "address", "size", "usable_size", "old_address")))


def callers(heap):
    """Prints the files that the innermost frames of the allocations are in."""
    print(*sorted({os.path.basename(row["stack"][0]["module"])
                   for row in between_marks(heap, stacks=True) if row["kind"] != "free"}))


def mapping_types():
    print(*(row["type"] for row in between_marks("mmap") if "type" in row))


def resized_from():
    print(*(row.get("old_size", 0) // os.sysconf("SC_PAGESIZE")
            for row in between_marks("mmap") if row["kind"] == "realloc"))


def with_stacks():
    """Prints each kind of event that has a stack."""
    print(*sorted({f"{row['name']}:{row['kind']}" for row in events(stacks=True) if "stack" in row}))


def failures():
    """Prints the sizes of the failed allocations."""
    print(*(row["size"] for row in events("malloc") if row["kind"] == "alloc" and not row["address"]))


def resident():
    """The program holds 96 MiB for a while, and gives it back."""
    values = [row["fields"]["value"] for row in events("resident_bytes")]
    expect(values[0] < 32 * MIB and values[-1] < 32 * MIB, values)
    expect(96 * MIB <= max(values) < 128 * MIB, values)


def php_segments():
    """Each step of programs/segments.php is a mapping of a marking size, and PHP's own total."""
    said = [int(line) for line in lines_said()]
    live, totals = [], []
    for row in events("mmap"):
        start, size = row["address"], row.get("usable_size", row["size"])
        if row["kind"] == "alloc" and row.get("type") == "file" and row["size"] == 12345:
            totals.append(sum(end - begin for begin, end in live))
            continue
        gone = (row["old_address"], row["old_size"]) if row["kind"] == "realloc" else (start, size)
        live = [part for begin, end in live
                for part in ((begin, min(end, gone[0])), (max(begin, sum(gone)), end))
                if part[0] < part[1]]
        if row["kind"] != "free" and start and row.get("type") != "file":
            live.append((start, start + size))
    expect(len(set(said)) >= 4, said)
    expect([n - totals[0] for n in totals] == [n - said[0] for n in said], totals, said)


def mapped_pages():
    """Prints the number of events, of pages that were mapped twice, and of pages left."""
    page, live, twice = os.sysconf("SC_PAGESIZE"), set(), 0
    rows = events("mmap")
    for row in rows:
        pages = range(row["address"], row["address"] + row["size"], page)
        live -= set(range(row["old_address"], row["old_address"] + row.get("old_size", 0), page))
        if row["kind"] == "free":
            live -= set(pages)
        else:
            twice += len(live.intersection(pages))
            live.update(pages)
    print(len(rows), twice, len(live))


def sampled(interval):
    """The program said each size and how many blocks of it there were. Allows 7 deviations."""
    rows = [row for row in events("malloc") if row["kind"] != "free"]
    for size, count in (map(int, line.split()) for line in lines_said()):
        chance = -math.expm1(-size / int(interval))
        weights = [row.get("weight", 1) for row in rows if row["size"] == size]
        expect(all(math.isclose(weight, 1 / chance, rel_tol=1e-6) for weight in weights), size)
        margin = 7 * math.sqrt(count * chance * (1 - chance)) + 0.5
        expect(abs(len(weights) - count * chance) < margin, size, len(weights), count * chance)


def scaled_summary():
    truth = [tuple(map(int, line.split())) for line in lines_said()]
    found = re.findall(r"malloc +\(sampled; about (\d+) blocks, (\d+) bytes", printed("--summary"))
    blocks, size = (sum(int(pair[i]) for pair in found) for i in (0, 1))
    expect(math.isclose(blocks, sum(count for _, count in truth), rel_tol=0.2), blocks)
    expect(math.isclose(size, sum(n * count for n, count in truth), rel_tol=0.05), size)


def totals():
    """Counts as valgrind does: a reallocation is an allocation and a free."""
    rows = events("malloc")
    made = [row for row in rows if row["kind"] != "free" and row["address"]]
    frees = sum(row["kind"] == "free" or row["old_address"] != 0 for row in rows)
    print(f"{len(made):,} allocs, {frees:,} frees, {sum(row['size'] for row in made):,} bytes")


globals()[sys.argv[1]](*sys.argv[2:])
