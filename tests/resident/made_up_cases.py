"""Accounts of made-up traces: against a model that goes word by word, and with what no run here gives."""
import os
import random
import struct

from runs import MIB, Account, run
from traces import PAGE, START, Event, Process, metadata, varint, write

ANONYMOUS, HEAP, STACK, FILE, KERNEL, SEVERAL = range(6)
WRITABLE, SHARED, OWN, HUGETLB = 3, 8, 16, 32
TIME = START + 10**6


def numbers(*values):
    return b"".join(map(varint, values))


def sample(mappings, pages, rss=None, size=PAGE, facts=(), holes=0, time=TIME, number=1, threads=()):
    """A mapping is its first page, its count, a kind, flags and a path. `pages` has runs as the first two."""
    items, until, runs = [], 0, b""
    for first, count, kind, flags, path in mappings:
        items += [(21, numbers(first - until, count, kind, flags))] + [(22, path)] * bool(path)
        until = first + count
    until = 0
    for first, count in pages:
        runs += numbers(count << 4 | 2 | 4 * bool(holes), first - until, *[holes] * bool(holes))
        until = first + count
    rss = sum(count - holes for _, count in pages) * size if rss is None else rss
    items += [(24, runs)] + [item for tid, *stack in threads for item in ((25, tid), (26, numbers(*stack)))]
    return metadata(16, (1, number), (2, time), (3, size), (7, rss), *facts, *items)


def block(address, size, usable=0, site="make", heap="malloc", time=START + 1):
    return Event(time, "alloc", heap, address, size, usable or size, (site, "main"))


def trace(events, *chunks, path="made.litl", rank=-1, **more):
    events = [Event(START, "event", "start"), *sorted(events, key=lambda event: event.time), Event(2 * TIME, "event", "stop")]
    return write(Process(100 + rank, rank, events=events, chunks=list(chunks), **more), path)


def variable(offset, size, name, flags=0):
    return struct.pack("<QQB", offset, size, flags) + name + b"\0\0"


def module(number, path, bias, *items):
    return metadata(7, (1, number), (2, path), (4, bias), *items)


def test_agrees_with_a_model():
    kinds = [(HEAP, WRITABLE, "", "allocator_free"), (ANONYMOUS, WRITABLE, "", "unexplained"),
             (ANONYMOUS, WRITABLE, "", "mappings"), (STACK, WRITABLE, "", "stacks"), (FILE, 1, "/data", "files"),
             (FILE, WRITABLE | SHARED, "/dev/shm/x", "shared_memory"), (ANONYMOUS, WRITABLE | OWN, "", "litl")]
    for seed in range(10):
        chance, mappings, events, owners, page = random.Random(seed), [], [], {}, 1000
        for kind, flags, path, owner in kinds + chance.choices(kinds, k=5):
            page, count = page + chance.choice([0, 0, 3]), chance.randint(1, 12)
            mappings.append((page, count, kind, flags, path))
            start, end, page = page * PAGE, (page + count) * PAGE, page + count
            owners.update(dict.fromkeys(range(start, end, 8), owner))
            events += [block(start, end - start, heap="mmap")] * (owner == "mappings")
            while kind == HEAP and start + (size := 8 * chance.randint(1, 900)) + 48 < end:
                address, usable = start + 16, max(24, size | 8)
                fate, start = chance.choice(["live", "live", "freed", "later"]), start + usable + 8
                events.append(block(address, size, usable, time=TIME + 1 if fate == "later" else START + 1))
                events += [Event(TIME - 1, "free", "malloc", address)] * (fate == "freed")
                if fate == "live":
                    owners.update(dict.fromkeys(range(address - 8, address + usable, 8), "allocator_overhead"))
                    owners.update(dict.fromkeys(range(address, address + size, 8), "heap"))
        pages = {address // PAGE for address in owners if address % PAGE == 0 and chance.random() < 0.6}
        account = Account(trace(events, sample(mappings, [(page, 1) for page in sorted(pages)])))
        expected = dict.fromkeys(account.bytes, 0)
        for address, owner in owners.items():
            expected[owner] += 8 * (address // PAGE in pages)
        assert account.bytes == expected, seed


def test_counts_hugetlb_and_shows_where_the_kernel_disagrees():
    mappings, events = [(512, 512, FILE, WRITABLE | HUGETLB, "/anon_hugepage (deleted)")], [block(512 * PAGE, 2 * MIB)]
    huge = Account(trace(events, sample(mappings, [(512, 512)], 0, facts=[(13, 2 * MIB)])))
    assert huge.bytes["heap"] == huge["total_bytes"] == 2 * MIB and huge.has_note("hugetlb")
    more = Account(trace(events, sample(mappings, [(512, 512)], 3 * MIB)))
    assert more.bytes["unexplained"] == more.of("unexplained", "in no page that the sample saw") == MIB
    less = Account(trace(events, sample(mappings, [(512, 512)], MIB)))
    assert less["surplus_bytes"] == MIB and less.has_note("more than the kernel's")


def test_takes_the_page_size_from_the_sample():
    size = 64 << 10
    events = [block(100 * size + 16, 3 * size, 4 * size - 16)]
    account = Account(trace(events, sample([(100, 4, ANONYMOUS, WRITABLE, "")], [(100, 4)], size=size)))
    assert (account.bytes["heap"], account.bytes["allocator_overhead"], account.bytes["unexplained"]) == (3 * size, size, 0)


def test_says_that_scattered_pages_are_spread():
    account = Account(trace([block(100 * PAGE, 50 * PAGE)], sample([(100, 100, HEAP, WRITABLE, "")], [(100, 100)], holes=50)))
    assert account.bytes["heap"] == account.bytes["allocator_free"] == 25 * PAGE and account.has_note("scattered")


def test_goes_by_the_library_that_was_there_then():
    segment = (5, numbers(0, 4 * PAGE, 0, 6))
    old = module(2, "/lib/libold.so", 100 * PAGE, segment, (6, START), (7, START + 5), (16, variable(0, PAGE, b"gone")))
    new = module(3, "/lib/libnew.so", 100 * PAGE, segment, (6, START + 6), (16, variable(PAGE, 2 * PAGE, b"here")))
    late = module(4, "/lib/liblate.so", 100 * PAGE, segment, (6, TIME + 6), (16, variable(0, PAGE, b"early")))
    pages = sample([(100, 4, FILE, WRITABLE, "/lib/libnew.so")], [(100, 4)])
    account = Account(trace([block(8, 8)], late, old, new, pages))
    assert {row["name"]: row["bytes"] for row in account["static_data"]} == {"here": 2 * PAGE, "libnew.so": 2 * PAGE}


def test_adds_up_whatever_the_trace_says():
    """Blocks, stacks and variables overlap, wrap around and are cut short."""
    for seed in range(10):
        chance = random.Random(seed)

        def wild():
            return chance.choice([chance.randrange(90 * PAGE, 150 * PAGE), chance.randrange(9 * PAGE), 2**64 - chance.randint(1, 99)])

        mappings = [(100 + 5 * i, 5, chance.randrange(7), chance.randrange(64), chance.choice(["", "/", "/x.so", "\x1b[2J"]))
                    for i in range(8)]
        events = [block(wild(), wild(), wild(), heap=chance.choice(["malloc", "mmap"])) for _ in range(20)]
        variables = b"".join(variable(wild(), wild(), b"\x1b[2J" * chance.randrange(2), chance.randrange(4)) for _ in range(9))
        library = module(2, "", chance.choice([0, 100 * PAGE]), (5, numbers(chance.choice([0, wild()]), wild(), 0, 6)),
                         (16, variables[:-chance.randint(1, 20)]))
        pages = sample(mappings, [(95, 20), (120, 30)], holes=chance.randrange(3), threads=[(tid, wild(), wild()) for tid in (99, 7)])
        path = trace(events, library, pages, sample=chance.choice([0, 1, 1 << 20]))
        assert Account(path)["total_bytes"] <= 50 * PAGE
        assert "\x1b" not in run("litl_heap", "resident", "--limit=0", path).stdout


def test_keeps_the_largest_ranges_of_each_rank():
    mappings = [(100 * i, i, ANONYMOUS, WRITABLE, "") for i in range(1, 21)]
    pages = sample(mappings, [mapping[:2] for mapping in mappings])
    paths = [trace([block(8, 8)], *[pages] * (rank < 2), path=f"rank{rank}.litl", rank=rank) for rank in range(3)]
    account = Account(*paths)
    assert account.of("unexplained", "smaller ranges") == 2 * (1 + 2 + 3 + 4) * PAGE and len(account["unexplained"]) == 33
    assert account.has_note("1 process has no page sample")


def test_gives_one_line_and_fails_cleanly_without_memory():
    mappings = [(256, 1024, HEAP, WRITABLE, ""), (2048, 256, ANONYMOUS, WRITABLE, ""), (4096, 8, FILE, WRITABLE, "/lib/a.so"),
                (8192, 4, ANONYMOUS, WRITABLE, "")]
    events = [block(MIB, 3 * MIB), block(8 * MIB, MIB, heap="mmap")]
    library = module(2, "/lib/a.so", 16 * MIB, (5, numbers(0, 8 * PAGE, 0, 6)), (16, variable(0, PAGE, b"table")))
    pages = sample(mappings, [mapping[:2] for mapping in mappings])
    early = sample(mappings, [(256, 1)], time=TIME - 1, number=2)
    paths = [trace(events, library, early, pages, path=f"line{rank}.litl", rank=rank) for rank in range(2)]
    job, first, allocations = run(f"{os.environ['LITL_BUILD']}/tests/resident/library", *paths).stdout.splitlines()
    assert job.startswith("resident memory of 2 processes, each near its peak, is 10.1 MiB: heap in use, 6.0 MiB;")
    assert first == ("resident memory of rank 0, near its peak (1.000 ms), is 5.0 MiB: heap in use, 3.0 MiB; "
                     "free, but held by the allocator, 1.0 MiB; anonymous mappings, 1.0 MiB; others, 32.0 KiB; "
                     "unexplained, 16.0 KiB.")
    assert int(allocations) > 50


def test_does_not_call_memory_free_after_lost_events():
    account = Account(trace([block(100 * PAGE, PAGE)], sample([(100, 10, HEAP, WRITABLE, "")], [(100, 10)]), lost=1))
    assert (account.bytes["heap"], account.bytes["unknown_heap"], account.bytes["allocator_free"]) == (PAGE, 9 * PAGE, 0)
    assert account["missing"] == ["lost_events"]


def test_says_how_far_a_killed_process_grew_after_its_last_sample():
    events = [block(100 * PAGE, PAGE), Event(TIME + 9, "counter", "resident_bytes", size=9 * MIB)]
    path = trace(events, sample([(100, 256, HEAP, WRITABLE, "")], [(100, 256)]), is_finished=False)
    assert Account(path)["sum_of_resident_peaks"] == 9 * MIB and Account(path).has_note("8.0 MiB more than at this sample")
    assert not Account("--at=end", path)["notes"]


def test_knows_blocks_that_come_or_go_during_a_sample():
    pages = sample([(256, 1024, ANONYMOUS, WRITABLE, "")], [(256, 1024)], facts=[(6, 1000)])
    events = [block(MIB, MIB), Event(TIME - 5, "free", "malloc", MIB), block(2 * MIB, MIB, time=TIME + 999),
              block(3 * MIB, MIB, time=TIME + 1001)]
    account = Account(trace(events, pages))
    assert (account.bytes["heap"], account.bytes["unknown_heap"], account.bytes["unexplained"]) == (0, 2 * MIB, 2 * MIB)


def test_prefers_a_sample_from_before_the_heap_has_shrunk():
    def of_pages(count, number):
        return sample([(256, 2048, HEAP, WRITABLE, "")], [(256, count)], time=TIME + 2 * number, number=number)

    events = [block(MIB, 1000 * PAGE), Event(TIME + 3, "free", "malloc", MIB)]
    for kept, later, chosen in (1, 995, 995), (1, 985, 1000), (1, 1015, 1015), (2, 1110, 1000), (2, 1120, 1120):
        account = Account(trace(events[:kept], of_pages(1000, 1), of_pages(later, 2)))
        assert account["total_bytes"] == chosen * PAGE, (kept, later)


def test_says_that_a_block_may_have_been_filled_after_the_sample():
    events = [block(MIB, 8 * MIB), Event(TIME + 9, "counter", "resident_bytes", size=8 * MIB)]
    path = trace(events, sample([(256, 2048, HEAP, WRITABLE, "")], [(256, 256)]), is_finished=False)
    assert "7.0 MiB more than at this sample" in run("litl_heap", "top", "--by=resident", path).stdout


def test_points_to_the_time_when_the_free_memory_was_in_use():
    events = [block(MIB, 3 * MIB, time=START + 2 * 10**6), Event(START + 3 * 10**6, "free", "malloc", MIB)]
    account = Account(trace(events, sample([(256, 1024, HEAP, WRITABLE, "")], [(256, 1024)], time=START + 10**9 // 2)))
    assert account.has_note("3.0 MiB more in use earlier; --at 0.002s")


def test_gives_a_large_blocks_neighbour_only_to_an_allocator_other_than_glibcs():
    pages = sample([(256, 512, ANONYMOUS, WRITABLE, "")], [(256, 512)])
    for name, owner in ("libabsl_malloc_internal.so", "unexplained"), ("libjemalloc.so.2", "allocator_free"):
        assert Account(trace([block(MIB, MIB)], module(2, f"/lib/{name}", 0), pages)).bytes[owner] == MIB
