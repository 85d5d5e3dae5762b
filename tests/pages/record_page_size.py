"""The analysis takes the size of a page from the trace."""
from traces import START, Event, Process, ask, run, write

BASE, KIB = 1 << 30, 1 << 10


def trace(name, page_size, *blocks, pid=1):
    events = [Event(START + n, "alloc", "malloc", address, size, size, ("main",)) for n, (address, size) in enumerate(blocks)]
    return write(Process(pid, about=[(35, page_size)] * bool(page_size), events=events), name)


def pages(*paths):
    found = ask("pages", "--at=end", *paths)
    return [found[key] for key in ("page_size", "pages", "pinned_pages", "pinned_bytes")]


BLOCKS = [(BASE, 8 * KIB), (BASE + 128 * KIB, 512), (BASE + 136 * KIB, 512), (BASE + 256 * KIB, 32 * KIB)]


def test_counts_in_pages_of_64_kib():
    assert pages(trace("large.litl", 64 * KIB, *BLOCKS)) == [64 * KIB, 3, 2, 128 * KIB]


def test_takes_4_kib_where_the_trace_gives_no_sensible_size():
    for size in 0, 1, 5000, 1 << 63:
        assert pages(trace(f"{size}.litl", size, *BLOCKS)) == [4 * KIB, 12, 2, 8 * KIB]


def test_counts_each_process_in_its_own_pages():
    paths = trace("first.litl", 64 * KIB, *BLOCKS), trace("second.litl", 4 * KIB, *BLOCKS, pid=2)
    assert pages(*paths) == [64 * KIB, 15, 4, 136 * KIB]
    assert b"15 pages of 64.0 KiB or less" in run("pages", "--at=end", *paths).stdout


def test_a_block_has_its_own_mapping_only_if_it_ends_with_a_page():
    """The space between two blocks is free only if they lie in one region."""
    blocks = (BASE + 16, 68 * KIB - 16), (BASE + 72 * KIB, 64)
    free = [ask("stats", "--at=end", trace(f"own{size}.litl", size, *blocks))["bytes_free"] for size in (4 * KIB, 64 * KIB)]
    assert free == [0, 4 * KIB]
