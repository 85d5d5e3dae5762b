"""Sites and sizes, against tracemalloc and memray."""

import json

from stacks import DEBIAN, PROGRAMS, RELEASES, answer, python, record, run

HOLDER = PROGRAMS / "holder.py"
MEMRAY_LINES = """import json, memray, sys
lines = {}
for record in memray.FileReader("run.memray").get_high_watermark_allocation_records():
    for _, file, line in record.stack_trace()[:1]:
        if file == sys.argv[1] and record.allocator != memray.AllocatorType.MMAP:
            old = lines.get(line, (0, 0))
            lines[line] = old[0] + record.size, old[1] + record.n_allocations
print(json.dumps([(line, *held) for line, held in lines.items()]))"""


def held_by_line(*options):
    lines = {}
    for site in answer("litl_heap", "top", "--at=end", "--limit=0", *options, "run.litl")["sites"]:
        if site.get("file") == str(HOLDER):
            old = lines.get(site["line"], (0, 0))
            lines[site["line"]] = old[0] + site["live_bytes"], old[1] + site["live_blocks"]
    return lines


def expect_same(ours, said, count, slack=0):
    """An object from one of Python's free lists goes to the line that first had its memory."""
    theirs = {line: held for line, *held in json.loads(said) if held[0] > 100000}
    assert len(theirs) == count, theirs
    for line, (size, blocks) in theirs.items():
        assert abs(ours[line][0] - size) <= size / 200 + slack and abs(ours[line][1] - blocks) <= 5 + blocks / 200, (line, ours[line], size, blocks)


def test_objects_are_those_that_tracemalloc_finds():
    for words in [DEBIAN], [DEBIAN, "-Xdev"], *([python(release)] for release in RELEASES):
        record("--python-objects", *words, "-S", HOLDER)
        stats = answer("litl_heap", "stats", "run.litl")
        assert not stats["unmatched_frees"] and not stats["double_frees"], (words, stats)
        if "-Xdev" not in words:
            # The free-threaded collector keeps a few blocks of its own, from whichever line has started it.
            expect_same(held_by_line(), run(*words, "-S", HOLDER, "tracemalloc"), 5, 9000 * ("3.14t" in str(words)))


def test_nothing_is_counted_twice_where_malloc_serves_the_objects():
    record("--python-objects", DEBIAN, "-S", HOLDER, env={"PYTHONMALLOC": "malloc"})
    expect_same(held_by_line(), run(DEBIAN, "-S", HOLDER, "tracemalloc"), 5)


def test_tracemalloc_and_the_count_of_blocks_are_undisturbed():
    for words in [HOLDER, "tracemalloc"], ["-c", "import sys; n = sys.getallocatedblocks(); x = [[] for _ in range(999)]; print(sys.getallocatedblocks() - n)"]:
        assert record("--python-objects", DEBIAN, "-S", *words) == run(DEBIAN, "-S", *words)


def test_sampling_estimates_the_objects():
    record("--python-objects", "--sample=2K", DEBIAN, "-S", HOLDER)
    said = run(DEBIAN, "-S", HOLDER, "tracemalloc")
    total = sum(size for _, size, _ in json.loads(said))
    assert abs(sum(size for size, _ in held_by_line().values()) / total - 1) < 0.2


def test_numpy_and_objects_are_where_memray_finds_them():
    data = python("memray")
    run(data, "-m", "memray", "run", "-q", "--trace-python-allocators", "-o", "run.memray", HOLDER, "numpy", "memray", quiet=False)
    record("--python-objects", data, HOLDER, "numpy")
    expect_same(held_by_line(), run(data, "-c", MEMRAY_LINES, HOLDER), 7)
