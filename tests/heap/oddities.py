"""Made-up traces that are incomplete, hostile or damaged. Usage: oddities.py FUNCTION"""

import random
import sys
from pathlib import Path

import history
from traces import PAGE, START, Event, Process, ask, expect, parse, run, write

BASE = 0x10000000
COMMANDS = ["overview", "stats", "top", "top --tree=top-down", "leaks", "churn", "pages", "part", "ranks"]
COMMANDS += ["diff --since=peak", "bitmap -o out.png --color=site", "bitmap -o out.png --color=age", "report -o out.html"]


def trace(*events, path="t.litl", **about):
    """The events are a microsecond apart. A thread has one chunk, so many take several."""
    for number, event in enumerate(events):
        event.time = START + 1000 * number
        event.thread += number // 1000
    return write(Process(7, events=list(events), **about), path)


def alloc(address, size, *stack, heap="malloc", **details):
    return Event(0, "alloc", heap, address, size, size, stack, **details)


def free(address, heap="malloc"):
    return Event(0, "free", heap, address)


def expect_note(path, words, *options):
    for command in COMMANDS:
        notes = ask(*command.split(), *options, path)["notes"]
        assert any(words in note for note in notes), (command, words, notes)
        done = run(*command.split(), *options, path)
        assert words.encode() in done.stdout + done.stderr, (command, done)


def expect_failure(status, message, *words):
    done = run(*words)
    assert (done.returncode, done.stdout) == (status, b"") and message.encode() in done.stderr, (words, done)


def stray_frees():
    path = trace(free(BASE + 512), alloc(BASE, 10), free(BASE), free(BASE), alloc(BASE + 64, 7), alloc(BASE + 64, 5))
    wanted = dict(allocations=3, frees=1, unmatched_frees=2, double_frees=1, missed_frees=1, bytes_used=5, peak_bytes=10)
    expect(ask(path), wanted | dict(finding_kind="double_free", finding=f"1 block is freed twice, the first at {BASE:#x}"))
    for words in ("1 free of an unknown block", "1 free of a block that was freed already", "1 block handed out again"):
        expect_note(path, words)
    expect(ask("stats", trace(free(BASE), free(BASE + 16))), dict(unmatched_frees=2, frees=0, bytes_total=0, peak_bytes=0))
    expect_note(path, "2 frees of an unknown block")


def double_frees_among_many_ranks():
    blocks = [BASE + 16 * number for number in range(3000)]
    events = [*(alloc(block, 16) for block in blocks), *map(free, blocks + blocks[:100]), free(BASE - 16)]
    others = [trace(alloc(BASE, 8), path=f"{rank}.litl", rank=rank) for rank in range(1, 300)]
    for number, event in enumerate(events):
        event.time, event.thread = START + number, 1 + number // 1000
    got = ask("stats", write(Process(8, events=events, rank=0), "0.litl"), *others)
    expect(got, dict(double_frees=100, unmatched_frees=101, frees=3000))


def incomplete_runs():
    path = trace(alloc(BASE, 10), free(BASE), free(BASE), alloc(BASE + 64, 20), lost=1234)
    expect(ask(path), dict(lost_events=1234, complete=False, bytes_used=20, finding_kind="leak"))
    expect_note(path, "1,234 events lost")
    path = trace(alloc(BASE, 10), is_finished=False)
    expect(ask(path), dict(finished=False, complete=True, finding="10 B in 1 block is live when the trace ends, 100.0% from (no stack)"))
    expect_note(path, "1 process did not finish")
    expect_note(trace(alloc(BASE, 10), Event(0, "event", "recording_paused")), "recording was paused")
    expect_note(trace(alloc(BASE, 10), free(BASE)), "--until ends the run early", "--until=1us")


def samples():
    """A block as large as the interval is picked with the chance 1 - 1/e, so it stands for 1.582."""
    blocks = [alloc(BASE + 2000 * number, 1000) for number in range(500)]
    path = trace(*blocks, *(free(block.address) for block in blocks[1:]), sample=1000)
    got = ask("stats", path)
    expect(got, dict(sampled=True, bytes_allocated=791_000, peak_bytes=791_000, bytes_used=1582, bytes_free=0))
    assert abs(got["allocations"] - 791) < 40 and got["allocations"] - got["frees"] == got["chunks_used"], got
    expect_note(path, "the figures are estimates")


def many_mappings():
    """More than fit in one part of a range set, downwards as the kernel hands them out."""
    count, draw = 3000, random.Random(1)
    events = [alloc(BASE + 4 * PAGE * number, 4 * PAGE, heap="mmap") for number in reversed(range(count))]
    pages = set(range(4 * count))
    for length in [1] * 2000 + [3000, 700] + [1, 5] * 300:
        first, kind = draw.randrange(4 * count), draw.choice(["free", "free", "alloc"])
        events.append(Event(0, kind, "mmap", BASE + PAGE * first, PAGE * length, PAGE * length))
        (pages.update if kind == "alloc" else pages.difference_update)(range(first, first + length))
    expect(ask("stats", "--heap=mmap", trace(*events)), dict(bytes_used=PAGE * len(pages), mapped_bytes=PAGE * len(pages)))
    regions = [Event(0, "region_add", "pool", BASE + 2 * PAGE * number, PAGE) for number in reversed(range(count))]
    expect(ask("stats", "--heap=pool", trace(*regions)), dict(chunks_free=count, bytes_free=count * PAGE))


def sums_over_processes():
    paths = []
    for pid in range(1, 9):
        events = [alloc(BASE, 1000), alloc(BASE + PAGE, 200), free(BASE)]
        for number, event in enumerate(events):
            event.time = START + 1000 * (10 * pid + number)
        paths.append(write(Process(pid, events=events), f"{pid}.litl"))
    expect(ask(*paths), dict(peak_bytes=1200, bytes_used=1600, finding_kind="peak"))
    expect_note(paths[0], "each process counts at its own end", *paths[1:])
    expect(ask("--at=peak", *paths)["notes"], [])


def sites_at_a_mark():
    """Rank 0 meets a new stack after its mark, and before rank 1 meets its own."""
    mark = "event", "step"
    ranks = [[Event(START, *mark), Event(START + 10, "alloc", "malloc", BASE, 100, 100, ("later",))],
             [Event(START + 20, "alloc", "malloc", BASE, 7, 7, ("sooner",)), Event(START + 30, *mark)]]
    paths = [write(Process(rank + 1, rank, events=events), f"{rank}.litl") for rank, events in enumerate(ranks)]
    ask("report", "--at=step", "-o", "out.html", *paths)
    page = parse(Path("out.html").read_bytes().split(b'id="data">')[1].split(b"</script>")[0])
    expect({site["site"].split()[0]: site["live_bytes"] for site in page["sites"]}, dict(later=0, sooner=7))
    Path("job").write_text("".join(path + "\n" for path in paths))
    sites = ask("diff", "--at=step", trace(Event(0, *mark), alloc(BASE, 1, "other")), "@job")["sites"]
    expect([(site["function"], site["bytes_after"]) for site in sites], [("sooner", 7)])


def findings():
    blocks = [alloc(BASE + 1024 * number, 1024) for number in range(2000)]
    path = trace(*blocks, *(free(block.address) for block in blocks[::10]), alloc(BASE, 1000), free(BASE))
    expect(ask("--from=2.1ms", "--at=2.2ms", path)["finding_kind"], "peak")
    blocks = [alloc(block.address, 1024) for block in blocks]
    leftovers = trace(*blocks, *(free(block.address) for number, block in enumerate(blocks) if number % 10), path="l.litl")
    expect(ask("--at=1s", leftovers)["finding_kind"], "fragmentation")
    expect(ask(leftovers)["finding_kind"], "peak")
    expect_note(path, "no allocation passes", "--thread=nobody")
    path = trace(alloc(BASE, 10), alloc(2 * BASE, 4 << 20, heap="mmap"), free(2 * BASE, "mmap"))
    expect(ask(path)["notes"], ["the program also maps up to 4.0 MiB by itself; --heap mmap shows where."])
    path = trace(alloc(BASE, 1000), sample=1000)
    assert ask(path)["finding"].endswith("(estimated)") and b"free space unknown" in run(path).stdout


def missing_things():
    path = trace(Event(0, "event", "step"))
    for command in COMMANDS:
        expect_failure(1, "no allocations in the trace; record some with: litl_record", *command.split(), path)
    assert not list(Path().glob("out.*"))
    path = trace(Event(0, "event", "step"), alloc(BASE, 10, heap="pool"))
    expect_failure(1, 'there is no heap "malloc"; --heap takes "pool"', path)
    expect_failure(1, 'no mark "stop"; --at takes end, peak, a time such as 1.5s, or "step"', "--heap=pool", "--at=stop", path)
    expect_failure(1, "the mark occurs 1 time", "--heap=pool", "--at=step#2", path)
    expect_failure(1, "no allocations before --until", "--heap=pool", "--until=1us", path)
    expect_failure(1, "no process passes --rank", "--heap=pool", "--rank=3", path)
    expect_failure(1, "no block of the heap", "--heap=pool", "block", hex(BASE + 10), path)
    expect_failure(1, "absent.litl", "absent.litl")
    expect_failure(1, "absent.litl", "diff", "absent.litl", path)
    expect_failure(1, path, "--heap=pool", "-o", path, path)
    expect(ask("--heap=pool", path)["bytes_used"], 10)


def usage_errors():
    trace(alloc(BASE, 10))
    for words, message in {
        "": "name a trace",
        "stats": "name a trace",
        "laeks t.litl": 'did you mean "leaks"',
        "--frobnicate t.litl": "--frobnicate",
        "t.litl --at": "--at",
        "--at= t.litl": "is not a moment",
        "--at=step#0 t.litl": "is not a moment",
        "--at=peak --at=end t.litl": "only diff takes two moments",
        "top --by=size t.litl": '--by takes "resident", "live", "calls", "allocated", not "size"',
        "top --tree=sideways t.litl": "--tree takes",
        "top -n many t.litl": "is not a number",
        "stats --by=calls t.litl": "--by belongs to top, diff and watch",
        "top --fail-over=0 t.litl": "--fail-over belongs to leaks",
        "leaks --fail-over=lots t.litl": "is not a size",
        "churn --within=0 t.litl": "is not a length of time",
        "block t.litl": "block takes an address and a trace",
        "block there t.litl": "is not an address",
        "bitmap t.litl": "bitmap -o FILE.png",
        "report t.litl": "report -o FILE.html",
        "diff t.litl": "diff takes two runs",
        "--pid=first t.litl": "first",
    }.items():
        expect_failure(2, message, *words.split())


def suppressions():
    stacks = [("read_config", "main"), ("intern", "parse[2]", "main"), (history.NEW, "solve", "main")]
    path = trace(*(alloc(BASE + 512 * number, 10**number, *stack) for number, stack in enumerate(stacks)))
    for text, suppressed in {
        "": 0,
        "leak:config": 1,
        "leak:^config": 0,
        "leak:read$": 0,
        "leak:^read_config$": 1,
        "leak:r*_c*g": 1,
        "leak:parse[2]": 10,
        "leak:i?tern": 0,
        "leak:intern.c": 10,
        "leak:operator new": 100,
        "leak:/nowhere/solver": 111,
        "\ufeff# Known\r\n\r\n  leak:config  \r\nleak: solve$": 101,
    }.items():
        Path("known").write_bytes(text.encode())
        got = ask("leaks", "--suppressions=known", path)
        expect(got, dict(bytes=111 - suppressed, suppressed_bytes=suppressed), text)
    expect(got["suppressions"], [dict(bytes=1, blocks=1, pattern="config"), dict(bytes=100, blocks=1, pattern="solve$")])
    expect(run("leaks", "--suppressions=known", "--fail-over=10", path).returncode, 0)
    done = run("leaks", "--json", "--suppressions=known", "--fail-over=9", path)
    expect((done.returncode, parse(done.stdout)["bytes"]), (1, 10))
    assert b"10 bytes have leaked, and --fail-over allows 9" in done.stderr
    for text in ("config", "race:config", "leak:"):
        Path("known").write_text(f"# Known\n{text}\n")
        expect_failure(1, "known:2: expected leak:PATTERN", "leaks", "--suppressions=known", path)
    expect_failure(1, "absent", "leaks", "--suppressions=absent", path)


def hostile_names():
    name = '</script>"\\%s%n\n\x1b[2J\udcff' + "é" * 400
    region = Event(0, "region_add", name, BASE, PAGE)
    blocks = alloc(BASE, 10, name, name, heap=name, type=name), alloc(BASE + 16, 5, heap=name, type=name)
    path = trace(region, *blocks, Event(0, "event", name), command=name, thread_prefix=name[:20])
    for command in COMMANDS + [f"block {BASE:#x}"]:
        words = [*command.split(), f"--heap={name}", f"--at=mark:{name}", path]
        expect(ask(*words)["heap"], name.replace("\udcff", "\ufffd"))
        done = run(*words)
        assert done.returncode == 0 and "\x1b" not in (done.stdout + done.stderr).decode(), done
    expect(ask("top", f"--heap={name}", path)["sites"][0]["function"], name.replace("\udcff", "\ufffd"))
    assert b'</script>"\\\\%s%n\\n\\x1b[2J\\xff' in run("top", f"--heap={name}", path).stdout


def expect_survival(*words):
    """Gives the answer, if there is one. A sanitizer's report has lines that are not ours."""
    done = run("--json", *words)
    assert done.returncode in (0, 1) and (done.stdout or done.stderr), (words, done)
    assert all(line.startswith(b"litl_heap: ") for line in done.stderr.splitlines()), (words, done.stderr)
    return parse(done.stdout) if done.stdout else None


def impossible_figures():
    edges = [0, 1, 8, PAGE - 1, PAGE, 1 << 26, 1 << 32, (1 << 63) - 1, 1 << 63, (1 << 64) - PAGE, (1 << 64) - 1]
    kinds = ["alloc"] * 6 + ["realloc", "realloc", "free", "free", "region_add", "region_remove"]
    for seed in range(12):
        draw, heap = random.Random(seed), ("malloc", "mmap", "pool")[seed % 3]
        events = [
            Event(0, draw.choice(kinds), heap, *draw.choices(edges, k=3), draw.choice(history.STACKS), 0, *draw.choices(edges, k=2))
            for _ in range(40)
        ]
        path = trace(*events, sample=draw.choice([0, 0, 1, 1 << 55]))
        for command in COMMANDS:
            assert expect_survival(*command.split(), f"--heap={heap}", path), command
        expect_survival("block", hex(draw.choice(edges)), f"--heap={heap}", path)


def damage():
    whole = Path(write(history.make(4)[0], "whole.litl")).read_bytes()
    allocations, draw, partial = ask("whole.litl")["allocations"], random.Random(1), 0
    for _ in range(30):
        at = draw.randrange(len(whole))
        Path("t.litl").write_bytes(whole[:at] + draw.choice([b"", bytes([whole[at] ^ 16]) + whole[at + 1 :]]))
        expect_survival(*draw.choice(COMMANDS).split(), "t.litl")
        if (got := expect_survival("t.litl")) and got["allocations"] != allocations:
            assert got["allocations"] < allocations and any("damaged or missing" in note for note in got["notes"]), got
            partial += 1
    assert partial


if __name__ == "__main__":
    globals()[sys.argv[1]]()
