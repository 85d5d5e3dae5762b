"""What litl_heap, litl_profile and litl_print make of traces that keep a part of a run."""

import json
import subprocess

from parts import ATTACHED, KEPT_UNTIL, LENGTH, QUIET, carried, whole_and_part, write_job
from traces import START, Event, Process, ask, expect, parse, run, write

STARTS = [30_000, 55_000, 10_000]
FIRST = max(STARTS)


def output_of(*words, status=0, stdin=None):
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, timeout=120, input=stdin)
    assert done.returncode == status, (words, done.returncode, done.stderr)
    return done.stdout + done.stderr * bool(status)


def profile(*words):
    return json.loads(output_of("litl_profile", "--json", *words))


def rows(*words):
    return [json.loads(line) for line in output_of("litl_print", "--format=jsonl", *words).splitlines()]


def sites(answer, key="sites"):
    figure = "live_bytes" if key == "sites" else "bytes"
    return {row["site"]: row[figure] for row in answer[key] if row[figure]}


def levels(job, start, end):
    """The job's live bytes just before `start`, and after each event from then until `end`."""
    live, found = {}, []
    for event, pid in sorted(((event, each.pid) for each in job for event in each.events), key=lambda pair: pair[0].time):
        if start <= event.time - START < end:
            found += [(sum(live.values()), start)] * (not found)
        live.pop((pid, event.old if event.kind == "realloc" else event.address), None)
        live |= {(pid, event.address): event.size} if event.kind in ("alloc", "realloc") else {}
        found += [(sum(live.values()), event.time - START)] * (start <= event.time - START < end)
    return found


def test_a_negative_time_counts_from_the_end_in_every_command():
    _, whole, _ = whole_and_part(0, STARTS)
    for words in (["litl_print", "--from", "{}"], ["litl_print", "--until={}"], ["litl_profile", "--json", "--from={}"],
                  ["litl_heap", "diff", "--since", "{}"], ["litl_heap", "stats", "--rank=1", "--at", "{}"],
                  ["litl_convert", "--to=paje", "-o", "-", "--from", "{}"]):
        def answer(time):
            return output_of(*[word.format(time) for word in words], whole).replace(time, "TIME")
        assert answer("-30us") == answer("70000ns") != answer("30000ns"), words
        assert answer("-1h") == answer("0min"), words
    assert output_of("litl_heap", "shell", whole, stdin="top --at -30us\n") == output_of("litl_heap", "top", "--at=70us", whole)
    assert "is not a time" in output_of("litl_print", "--from=-@5", whole, status=2)


def test_the_end_of_a_litl_trace_is_its_last_event():
    output_of("python3", "-B", __file__.rsplit("/", 2)[0] + "/convert/forged.py", "old", "old.trace", 2, 2, 50)
    expect([row["time_ns"] for row in rows("--from=-1ns", "old.trace")], [48] * 4 + [49] * 4)


def test_the_heap_is_the_originals_from_the_latest_start_on():
    for seed, end in enumerate([None, 90_000, 55_010], 1):
        job, whole, part = whole_and_part(seed, STARTS, end)
        until = [f"--until={end}ns"] * bool(end)
        found = levels(job, FIRST, end or 2 * LENGTH) or levels(job, FIRST, LENGTH)[:1]
        peak, when = max(found, key=lambda level: (level[0], -level[1]))
        stats, later = ask("stats", part), ask("stats", f"--from={FIRST}ns", *until, whole)
        expect(stats, {"peak_bytes": peak, "peak_ns": when, "older_bytes": found[0][0], "bytes_used": found[-1][0],
                       "allocations": later["allocations"], "bytes_allocated": later["bytes_allocated"],
                       "unmatched_frees": 0, "complete": True, "finished": not end,
                       "kept": {"from_ns": FIRST, "until_ns": end or LENGTH, "attached": False}})
        assert any("--rank" in note for note in stats["notes"]), stats["notes"]
        expect(stats["older_blocks"] + stats["allocations"] - stats["frees"], stats["chunks_used"])
        expect(sum(sites(ask("-n0", part), "peak_sites").values()), peak)
        expect(ask("top", "--at=peak", part)["total"], peak)
        for words in (["top", f"--at={FIRST}ns"], ["top", "--at=55005ns"], ["top"]):
            expect(sites(ask(*words, part)), sites(ask(*words, *until, whole)), words)
        expect(ask("leaks", part)["leaks"], ask("leaks", *until, whole)["leaks"])
        diff = ["diff", f"--since={FIRST}ns"]
        expect(ask(*diff, part)["sites"], ask(*diff, *until, whole)["sites"])
        for key in ("short_lived", "cross_thread"):
            expect(ask("churn", "--within=3us", part)[key],
                   ask("churn", "--within=3us", f"--from={FIRST}ns", *until, whole)[key], key)


def test_growth_in_a_row_counts_from_the_window():
    events = [Event(START + 1000 * step, "realloc", "malloc", 4096 * (step + 1), 100 * (step + 1), stack=("grow",), old=4096 * step)
              for step in range(6)]
    trace = write(Process(10, 0, events=events), "growing.litl")
    output_of("litl_cut", "--from=3500ns", "-o", "grown.litl", trace)
    for words, most in ([trace], 5), (["--from=3500ns", trace], 2), (["grown.litl"], 2):
        expect(ask("churn", *words)["realloc_growth"]["sites"][0]["most_in_a_row"], most, words)


def test_a_higher_peak_before_the_latest_start_does_not_count():
    def rank(number, start, *events):
        return Process(10 + number, number, about=[(10, START), (27, START + start)], events=list(events))

    def block(time, kind, address, size=0):
        return Event(START + time, kind, "malloc", address, size, stack=(f"f{address}",))

    job = write_job("uneven", [rank(0, 10, block(5, "alloc", 16, 100), block(20, "alloc", 1024, 9000), block(30, "free", 1024),
                                    block(70, "free", 16), block(90, "alloc", 16, 1)),
                               rank(1, 50, block(7, "alloc", 32, 10), block(80, "alloc", 64, 20))])
    answer = ask(job)
    expect(answer, {"peak_bytes": 110, "peak_ns": 50, "sum_of_peaks": 130, "allocations": 2, "frees": 1})
    expect(sorted(sites(answer, "peak_sites").values()), [10, 100])
    expect(sorted(sites(ask("top", "--at=peak", job)).values()), [10, 100])
    expect(ask("stats", "--rank=0", job), {"peak_bytes": 9100, "allocations": 2})


def test_an_older_block_has_its_stack_and_its_age():
    job, _, part = whole_and_part(1, STARTS)
    old = next(event for event in carried([event for event in job[1].events if event.time < START + FIRST]) if event.address)
    (story,) = ask("block", hex(old.address), "--rank=1", f"--at={FIRST}ns", part)["blocks"]
    expect(story, {"size": old.size, "allocated": {"time_ns": old.time - START}})
    assert story["allocated"]["site"].startswith(old.stack[0]), story


def test_a_time_that_is_not_kept_is_refused():
    _, _, part = whole_and_part(2, STARTS, 90_000)
    for words in (["litl_heap", "--at=54us"], ["litl_heap", "diff", "--since=-1h"], ["litl_heap", "top", "--at=91us"],
                  ["litl_heap", "leaks", "--until=55us"], ["litl_profile", "--until=1us"], ["litl_profile", "--from=90us"],
                  ["litl_heap", "report", "-o", "no.html", "--until=1us"], ["litl_convert", "-o", "no.json", "--from=1s"]):
        assert "from 55.000 us until 90.000 us" in output_of(*words, part, status=1), words
    assert f"first time is @{START + FIRST}" in output_of("litl_heap", "--at=0", part, status=1)
    assert "in the part that is kept" in output_of("litl_heap", "--at=done", part, status=1)
    _, _, early = whole_and_part(4, [1000], 2000)
    assert "no time is kept of all" in output_of("litl_profile", f"{early}/100.litl", f"{part}/200.litl", status=1)


def test_the_shell_and_threads_give_the_same_answers():
    _, _, part = whole_and_part(1, STARTS)
    questions = ["top --at peak", "stats --at 60us", "top --at step#2", "churn --at=-1us", "diff --since 55us", "leaks"]
    alone = [output_of("litl_heap", *question.split(), "--json", "--jobs=1", part) for question in questions]
    expect(output_of("litl_heap", "shell", "--jobs=3", part, stdin=" --json\n".join(questions + [""])), "".join(alone))


def test_only_a_trace_that_reaches_the_end_passes_a_limit_on_leaks():
    expect(run("leaks", "--fail-over=1G", whole_and_part(1, STARTS)[2]).returncode, 0)
    _, _, cut = whole_and_part(2, STARTS, 90_000)
    assert "the program went on" in output_of("litl_heap", "leaks", "--fail-over=1G", cut, status=1)
    expect(run("leaks", "--fail-over=1G", "--until=80us", cut).returncode, 0)


def test_a_profile_is_the_originals_of_the_window():
    for seed, end in ((1, None), (2, 90_000)):
        _, whole, part = whole_and_part(seed, STARTS, end)
        for command, key in (("flat", "regions"), ("tree", "tree"), ("ranks", "regions")):
            kept = profile(command, part)
            wanted = profile(command, f"--from={FIRST}ns", *[f"--until={end}ns"] * bool(end), whole)
            assert wanted[key], wanted
            expect(without_shares(kept[key]), without_shares(wanted[key]), command)
            expect(kept, {"complete": True, "kept": {"from_ns": FIRST, "until_ns": end or LENGTH}})
        expect(profile("flat", "--from=0", part), profile("flat", part))
        expect(profile("flat", part)["run_ns"], (end or LENGTH) - FIRST)


def without_shares(value):
    """These parts do not say which threads lasted beyond the window, as a cut does."""
    if isinstance(value, dict):
        return {key: without_shares(each) for key, each in value.items() if "share" not in key}
    if isinstance(value, list):  # the whole also lists the paths that lie outside the window
        return [without_shares(each) for each in value if not isinstance(each, dict) or each.get("calls") != 0]
    return value


def test_printing_marks_what_is_carried_and_what_is_earlier():
    job, _, part = whole_and_part(1, STARTS)
    for options in ([], ["--name=*"], ["--jobs=3", "--from=5us"]):
        printed = rows(*options, part)
        assert sum("carried" in row for row in printed) > 20
        for row in printed:
            is_earlier = row["tid"] % 100 == QUIET
            expect([row.get("earlier", False), row.get("carried", False)],
                   [is_earlier, not is_earlier and row["time_ns"] - START < STARTS[row["rank"]]], row)
    expect(len(rows("--rank=1", "--from=55us", part)), sum(event.time >= START + FIRST for event in job[1].events))
    for form in ("text", "csv"):
        text = output_of("litl_print", f"--format={form}", part)
        expect([text.count("earlier=true"), text.count("carried=true")], [3, sum("carried" in row for row in rows(part))])
    summary = " ".join(output_of("litl_print", "--summary", part).split())
    assert "kept from 55.000 us until the end; more of some processes" in summary, summary
    assert "kept from 10.000 us until the end" in summary, summary


def test_what_came_before_an_attach_is_unknown_and_no_error():
    def heap(time, kind, address, size=0, name="malloc", **rest):
        return Event(START + time, kind, name, address, size, stack=("main",), **rest)

    events = [heap(1, "free", 0x5000), heap(2, "free", 0x5000), heap(3, "realloc", 0x1000, 10, old=0x6000),
              heap(4, "alloc", 0x1000, 20), heap(5, "alloc", 0x1800, 30), heap(6, "free", 0x70000, 4096, "mmap"),
              Event(START + 7, "end", "read"), Event(START + 8, "begin", "solve")]
    detached = write(Process(7, about=[(10, START), (ATTACHED, 1), (KEPT_UNTIL, START + 20)], events=events), "detached.litl")
    for heap_name in ("malloc", "mmap"):
        done = run("--json", "--heap", heap_name, detached)
        expect([done.returncode, done.stderr], [0, b""])
        expect(parse(done.stdout), {"unmatched_frees": 0, "double_frees": 0, "complete": True, "death_count": 0, "alerts": [],
                                    "bytes_free": 0, "finished": False, "kept": {"attached": True, "until_ns": 20}})
    leaks = output_of("litl_heap", "leaks", detached)
    assert leaks.startswith("Not freed when the trace ends: 50 bytes"), leaks
    assert "went on after the detach" in leaks and "before the attach are unknown" in leaks and "handed out" not in leaks, leaks
    answer = profile("flat", detached)
    expect(answer, {"complete": True})
    expect(profile(detached)["ending"], "went_on")
    expect([(row["name"], row["inclusive_ns"]) for row in answer["regions"] if row["calls"]], [("solve", 12)])
    assert not any("never ended" in note or "no begin" in note for note in answer["notes"]), answer["notes"]
    assert ": detached" in output_of("litl_print", "--summary", detached)
    ended = write(Process(7, about=[(ATTACHED, 1)], events=events), "ended.litl")
    assert "some blocks are unknown" in output_of("litl_heap", "leaks", "--fail-over=1K", ended, status=1)
    expect(run("leaks", "--fail-over=1K", "--from=0", ended).returncode, 0)
