"""Compares each command's JSON with the model. Usage: compare.py HEAP FIRST_SEED END_SEED"""

import random
import sys
from collections import Counter, defaultdict

import history
from model import Moment, Run, View, end_of, member_of
from traces import PAGE, START, ask, expect, run, write

WITHIN = 700_000


def stack_of(block):
    return tuple(function for function in block.made.stack if function != history.NEW) or ("(no stack)",)


def sums(blocks, value=lambda block: block.size, key=lambda block: stack_of(block)[0]):
    totals = Counter()
    for block in blocks:
        totals[key(block)] += value(block)
    return totals


def one(_):
    return 1


def size_of(blocks):
    return sum(block.size for block in blocks)


def rows(**columns):
    """Sums by site become a row for each site where the first is not 0."""
    first = next(iter(columns.values()))
    return {site: {key: column[site] for key, column in columns.items()} for site in first if first[site]}


def expect_rows(got, wanted, key=lambda row: row["function"]):
    """The rows are also ranked by their first column."""
    if wanted:
        ranking = next(iter(next(iter(wanted.values()))))
        got = [row for row in got if row[ranking]]
        expect([abs(row[ranking]) for row in got], sorted((abs(row[ranking]) for row in wanted.values()), reverse=True))
        expect({key(row): row for row in got}, wanted)
    else:
        assert not any(next(iter(row.values())) for row in got), got


def check_stats(whole, end, now, words):
    heaps, used, free = now.present.values(), size_of(now.live), sum(now.runs)
    oddities = sum((heap.oddities for heap in whole.heaps.values()), Counter())
    wanted = {f"{kind}_frees": oddities[f"{kind}_frees"] for kind in ("unmatched", "double", "inherited", "missed")}
    wanted |= dict(allocations=len(end.made), frees=len(end.past), bytes_allocated=size_of(end.made))
    wanted |= dict(peak_bytes=whole.peak, peak_ns=whole.peak_time - START, at_ns=now.time - START)
    wanted |= dict(sum_of_peaks=sum(peak for peak, _ in whole.own_peaks.values()), peak_resident_bytes=whole.peak_resident)
    wanted |= dict(failed_allocations=oddities["failed_allocations"], chunks_used=len(now.live), bytes_used=used)
    wanted |= dict(chunks_free=len(now.runs), bytes_free=free, bytes_total=used + free)
    wanted |= dict(bytes_usable=sum(block.usable for block in now.live), resident_bytes=sum(h.resident for h in heaps))
    wanted |= dict(mapped_bytes=PAGE * sum(len(heap.pages) for heap in heaps))
    wanted |= dict(finished=all(each.is_finished and end_of(each) <= whole.last for each in whole.processes))
    expect(ask("stats", *words), wanted)
    got = ask(*words)
    expect(got, wanted)
    at_peak = Moment(whole, whole.peak_time).live
    expect_rows(got["peak_sites"], rows(bytes=sums(at_peak), blocks=sums(at_peak, one)))
    expect_rows(got["live_sites"], rows(bytes=sums(now.live), blocks=sums(now.live, one)))
    expect_rows(got["busy_sites"], rows(blocks=sums(end.made, one), bytes=sums(end.made)))


def flatten(nodes, key, path=()):
    found = {}
    for node in nodes:
        found |= {(*path, node["function"]): node[key]} | flatten(node["children"], key, (*path, node["function"]))
    return found


def check_top(now, words, draw):
    columns = dict(live_bytes=sums(now.live), live_blocks=sums(now.live, one))
    columns |= dict(bytes_allocated=sums(now.made), allocations=sums(now.made, one))
    by, key = draw.choice([("live", "live_bytes"), ("allocated", "bytes_allocated"), ("calls", "allocations")])
    got = ask("top", "--by", by, *words)
    expect(got["total"], sum(columns[key].values()))
    expect_rows(got["sites"], rows(**{key: columns[key]} | columns))
    form, wanted = draw.choice(["top-down", "bottom-up"]), Counter()
    for block in now.live if by == "live" else now.made:
        path = stack_of(block)[:: -1 if form == "top-down" else 1]
        wanted.update({path[: depth + 1]: 1 if by == "calls" else block.size for depth in range(len(path))})
    expect([flatten(ask("top", "--by", by, "--tree", form, *words)["tree"], key)], [dict(+wanted)])


def check_leaks(end, now, words):
    then = {block.made.time for block in now.live}
    leaks = [block for block in end.live if block.made.time in then]
    got = ask("leaks", *words)
    expect(got, dict(bytes=size_of(leaks), blocks=len(leaks)))
    wanted = rows(bytes=sums(leaks, key=stack_of), blocks=sums(leaks, one, stack_of))
    expect_rows(got["leaks"], wanted, lambda row: tuple(frame["function"] for frame in row["stack"]))


def check_churn(now, words):
    got = ask("churn", f"--within={WITHIN}ns", *words)
    brief = [block for block in now.past if block.gone.kind == "free" and block.gone.time - block.made.time <= WITHIN]
    foreign = [block for block in now.past if block.gone.thread != block.made.thread]
    for key, blocks in (("short_lived", brief), ("cross_thread", foreign)):
        expect(got[key], dict(blocks=len(blocks), bytes=size_of(blocks)), key)
        expect_rows(got[key]["sites"], rows(blocks=sums(blocks, one), bytes=sums(blocks)))
    grown = [block for block in now.made if block.growths]
    longest = {stack_of(block)[0]: block.growths for block in sorted(grown, key=lambda block: block.growths)}
    wanted = rows(reallocations=sums(grown, one), bytes_moved=sums(grown, lambda block: block.moved), most_in_a_row=longest)
    expect_rows(got["realloc_growth"]["sites"], wanted)


def check_block(now, words, draw):
    chosen = draw.choice(now.made)
    address, wanted = chosen.address + draw.randrange(max(chosen.usable, 1)), []
    for process, heap in now.heaps.items():
        held = [block for block in heap.seen if block.address <= address < block.address + max(block.usable, 1)]
        if held and (block := held[-1]).counts:
            story = dict(pid=process.pid, start=hex(block.address), size=block.size, usable_size=block.usable)
            story |= dict(live=not block.gone, earlier_blocks=sum(a.born is not b.born for a, b in zip(held, held[1:])))
            events = dict(allocated=block.born, reallocated=block.born is not block.made and block.made, freed=block.gone)
            for key, event in events.items():
                story[key] = dict(time_ns=event.time - START, tid=process.pid + event.thread) if event else None
            wanted.append(story)
    if not wanted:
        assert b"no block" in run("block", hex(address), *words).stderr
        return
    got = ask("block", hex(address), *words)["blocks"]
    expect(len(got), len(wanted), hex(address))
    for pair in zip(got, wanted):
        expect(*pair, hex(address))


def class_of(size):
    return 1 << max(size - 1, 0).bit_length()


def check_pages(now, words):
    classes, pages, pinned = defaultdict(Counter), defaultdict(set), Counter()
    for process, heap in now.present.items():
        on_page = defaultdict(list)
        for block in sorted(heap.live.values(), key=lambda block: block.address):
            end = block.address + block.usable
            for page in range(block.address // PAGE, max(end - 1, block.address) // PAGE + 1):
                on_page[page].append((min(end, (page + 1) * PAGE) - max(block.address, page * PAGE), block))
                pages[class_of(block.size)] |= {(process, page)} if block.counts else set()
        for block in heap.blocks():
            classes[class_of(block.size)].update(blocks=1, bytes=block.size, waste_bytes=block.usable - block.size)
        for parts in on_page.values():
            holder = max(parts, key=lambda part: part[0])[1]
            if sum(part for part, _ in parts) <= PAGE // 4 and holder.size <= PAGE // 4 and holder.counts:
                pinned[stack_of(holder)[0]] += 1
    got = ask("pages", *words)
    expect(got["classes"], [dict(classes[limit], up_to_bytes=limit, pages=len(pages[limit])) for limit in sorted(classes)])
    counts, sizes = sums(now.runs, one, class_of), sums(now.runs, int, class_of)
    expect(got["free_runs"], [dict(up_to_bytes=limit, runs=counts[limit], bytes=sizes[limit]) for limit in sorted(counts)])
    expect(got, dict(pages=len(set().union(*pages.values())), longest_free_bytes=max(now.runs, default=0)))
    expect_rows(got["pinning_sites"], rows(pages=pinned))


def check_part(now, words):
    process, heap = max(now.present.items(), key=lambda pair: pair[1].bytes())
    got, runs = ask("part", *words), heap.free_runs()
    totals = {key: sum(region[key] for region in got["regions"]) for key in ("bytes_used", "chunks_free", "bytes_free")}
    expect(got["pid"], process.pid)
    expect(totals, dict(bytes_used=size_of(heap.live.values()), chunks_free=len(runs), bytes_free=sum(runs)))


def check_diff(before, now, words):
    def change(old, new, value=lambda block: block.size):
        totals = sums(new, value)
        totals.subtract(sums(old, value))
        return totals

    got = ask("diff", *words)
    expect(got, dict(since_ns=before.time - START, bytes_before=size_of(before.live), bytes_after=size_of(now.live)))
    expect(got, dict(bytes_change=size_of(now.live) - size_of(before.live), blocks_change=len(now.live) - len(before.live)))
    columns = dict(bytes_change=change(before.live, now.live), bytes_before=sums(before.live), bytes_after=sums(now.live))
    columns |= dict(bytes_allocated_change=change(before.made, now.made), allocations_change=change(before.made, now.made, one))
    expect_rows(got["sites"], rows(**columns))


def check_ranks(whole, now, words):
    got = ask("ranks", *words)
    peaks = {member: blocks for member, (_, blocks) in whole.own_peaks.items()}
    live = {m: [b for p, heap in now.present.items() if member_of(p) == m for b in heap.blocks()] for m in peaks}
    calls = {m: sum(len(heap.made) for p, heap in whole.heaps.items() if member_of(p) == m) for m in peaks}
    wanted = [(size_of(peaks[m]), size_of(live[m]), calls[m]) for m in sorted(peaks, key=lambda m: -size_of(peaks[m]))]
    expect([(row["peak_bytes"], row["live_bytes"], row["allocations"]) for row in got["ranks"]], wanted)
    members = [member for member in peaks if isinstance(member, int)] or list(peaks)
    for key, held in (("peak", peaks), ("live", live)):
        largest = max((held[member] for member in members), key=size_of)
        everything = [block for member in members for block in held[member]]
        expect(got[key], dict(max_bytes=size_of(largest), mean_bytes=size_of(everything) // len(members)), key)
        means = Counter({site: total // len(members) for site, total in sums(everything).items()})
        expect_rows(got[key]["sites"], rows(excess_bytes=sums(largest) - means, largest_bytes=sums(largest), mean_bytes=means))


def views(heap, processes, draw):
    since, until = draw.randrange(10_000_000, 30_000_000), draw.randrange(35_000_000, 80_000_000)
    yield View(heap), []
    yield draw.choice([
        (View(heap, threads={1}), ["--thread=worker-1"]),
        (View(heap, threads={0, 2}, since=START + since), ["--thread=*[02]", f"--from={since}ns"]),
        (View(heap, since=START + since, until=START + until), [f"--from=@{START + since}", f"--until={until}ns"]),
    ])
    if len(processes) > 1 and processes[0].rank >= 0:
        yield View(heap, ranks={1}, until=START + until), ["--rank=1-5", f"--until={until}ns"]
    elif len(processes) > 1:
        yield View(heap, pids={200, 300}, until=START + until), ["--pid=200,300", f"--until={until}ns"]


def moments(whole, draw):
    """Gives the end, the peak, a time and a mark, each with its word for --at."""
    found = [("end", Moment(whole, whole.last, is_end=True)), ("peak", Moment(whole, whole.peak_time))]
    elapsed = draw.randrange(30_000, 100_000)
    time = min(START + 1000 * elapsed, whole.last)
    word = draw.choice([f"{elapsed}us", f"{elapsed / 1e6:.6f}", f"@{START + 1000 * elapsed}"])
    found.append((word, Moment(whole, time, is_end=time == whole.last)))
    marks = {
        "step": whole.marks(["event"], "step", 0),
        "step#2": whole.marks(["event"], "step", 1),
        "solve#last": whole.marks(["begin"], "solve", -1),
        "/solve": whole.marks(["end"], "solve", 0),
        "/solve#last": whole.marks(["end"], "solve", -1),
        "mark:peak": whole.marks(["event"], "peak", 0),
    }
    word = draw.choice([word for word, times in marks.items() if times])
    return found + [(word, Moment(whole, max(marks[word].values()), marks[word]))]


def check_history(heap, seed):
    draw, processes = random.Random(seed), history.make(seed)
    paths = [write(process, f"{number}.litl") for number, process in enumerate(processes)]
    for view, filters in views(heap, processes, draw):
        whole = Run(processes, view)
        chosen = moments(whole, draw)
        for at, now in chosen:
            words = [f"--heap={heap}", f"--at={at}", "-n0", *filters, *paths]
            print(f"seed {seed}:", *words, flush=True)
            check_stats(whole, chosen[0][1], now, words)
            check_top(now, words, draw)
            check_leaks(chosen[0][1], now, words)
            check_churn(now, words)
            check_pages(now, words)
            check_ranks(whole, now, words)
            since, before = draw.choice(chosen)
            check_diff(before, now, [f"--since={since}", *words])
            if now.live:
                check_block(now, words, draw)
                check_part(now, words)


for each in range(int(sys.argv[2]), int(sys.argv[3])):
    check_history(sys.argv[1], each)
