"""Random programs and windows: a cut gives the answers of its original. CUT_SEEDS asks for more."""

import os
import random
import re

from compare import (ABOUT_THE_TRACE, ask, check_events, check_heap, check_spans, choose_window, cut, events_of, record, run, same,
                     window_of)

SEEDS = range(1, 1 + int(os.environ.get("CUT_SEEDS", "1")))
HEAPS = ("malloc", "pool", "mmap")


def windows(name, *features, count=2, steps=3000, **how):
    for seed in SEEDS:
        trace = record(f"{name}-{seed}.litl", seed, steps, *features, **how)
        events, chance = events_of(trace), random.Random(seed)
        for _ in range(count):
            yield trace, events, *choose_window(chance, events)


def texts_in(data):
    return set(re.findall(rb"text-\d{6}", data))


def test_keeps_the_open_spans_whether_or_not_they_nest():
    for size in ("4k", "128k"):
        for trace, events, start, end in windows(f"spans-{size}", steps=20000, settings={"LITL_BUFFER_SIZE": size}):
            part = cut(trace, *window_of(start, end), "--jobs=3")
            kept = check_events(part, events, start, end)
            check_spans(part, trace, *window_of(start, end))
            loads = [[each for each in some if each["name"] == "load" and each["time_ns"] < start] for some in (kept, events)]
            same(loads[0], loads[1][-1:], "the counter", but=["carried"])
            other = cut(trace, *window_of(start, end), "--jobs=1", name="other.litl", settings={"LITL_PORTABLE": "1"})
            assert open(other, "rb").read() == open(part, "rb").read()


def test_keeps_the_heaps_and_the_files_and_no_other_text():
    for trace, events, start, end in windows("heaps", "heaps", "files", options=["--trace=malloc,io", "--free-stacks"]):
        part = cut(trace, *window_of(start, end))
        check_events(part, events, start, end)
        check_heap(part, trace, start, end, heaps=HEAPS)
        check_spans(part, trace, *window_of(start, end), commands=("flat", "io"))
        same(*(events_of(each, "--stacks", *window_of(start, end)) for each in (part, trace)), "stacks")
        shown = run("litl_print", "--format=jsonl", part).stdout.encode()
        assert texts_in(open(part, "rb").read()) == texts_in(shown) < texts_in(open(trace, "rb").read())


def test_keeps_a_killed_program_that_was_sampled_and_compressed():
    for trace, events, start, end in windows("sampled", "heaps", "kill", options=["--sample=2k"], settings={"LITL_COMPRESS": "zstd"}):
        part = cut(trace, *window_of(start, end))
        check_events(part, events, start, end)
        check_heap(part, trace, start, end)


def test_keeps_the_end_that_is_in_a_side_file():
    for trace, events, start, _ in windows("killed", "heaps", "kill", count=1):
        part = cut(trace, f"--from=@{start}")
        check_events(part, events, start, events[-1]["time_ns"] + 1)
        check_spans(part, trace, f"--from=@{start}")
        assert b".buffers" not in open(part, "rb").read()
        assert not ask("litl_heap", "--heap=pool", part)["finished"]


def test_ends_spans_at_pauses_and_losses_as_the_original_does():
    for feature in ("pauses", "losses"):
        for trace, events, start, end in windows(feature, feature, steps=8000, count=3):
            part = cut(trace, *window_of(start, end))
            check_events(part, events, start, end)
            check_spans(part, trace, *window_of(start, end))


def test_keeps_one_thread_with_the_frees_of_its_blocks():
    for trace, _, start, end in windows("thread", "heaps", options=[]):
        chosen = "--thread=wanderer-1"
        part = cut(trace, chosen, *window_of(start, end))
        same(events_of(part, chosen, *window_of(start, end)), events_of(trace, chosen, *window_of(start, end)), "events")
        check_spans(part, trace, chosen, *window_of(start, end), but=["events"])
        check_heap(part, trace, start, end, chosen, heaps=HEAPS[:2 + bool(events_of(part, "--name=mmap", chosen))], but=["mapped_bytes", "realloc_growth"])
        assert set(re.findall(rb"wanderer-\d", open(part, "rb").read())) == {b"wanderer-1"}
        assert ask("litl_heap", part)["unmatched_frees"] == 0


def test_keeps_only_the_names_that_match():
    for trace, _, start, end in windows("names", "heaps", options=[], count=1):
        chosen = ["--name=span-[0-3]", "--name=malloc"]
        part = cut(trace, *chosen, *window_of(start, end))
        check_events(part, events_of(trace, *chosen), start, end)
        check_heap(part, trace, start, end, but=["mapped_bytes", "resident_bytes"])
        data = open(part, "rb").read()
        assert not texts_in(data) and b"span-4" not in data and b"span-3" in data


def test_a_cut_of_a_cut_is_a_cut_of_the_original():
    for trace, events, start, end in windows("twice", "heaps", "pauses", options=[], count=1):
        wide = cut(trace, *window_of(start, end), name="wide.litl")
        inner = start + (end - start) // 3, end - (end - start) // 3
        same(events_of(cut(wide, *window_of(*inner))), events_of(cut(trace, *window_of(*inner), name="direct.litl")), "narrower")
        check_spans("part.litl", trace, *window_of(*inner))
        same(events_of(cut(wide, "--from=0s")), events_of(wide), "wider")
        check_spans("part.litl", trace, *window_of(start, end))


def test_keeps_the_snapshots_in_the_window_with_the_blocks_that_a_child_inherits():
    for seed in SEEDS:
        trace = record(f"family-{seed}.litl", seed, 3000, "heaps", "fork", "snapshots", options=["--snapshot=call"])
        events = events_of(trace)
        marks = [event for event in events if event["name"] == "heap_snapshot"]
        for mark in (next(each for each in marks if each["pid"] != marks[0]["pid"]), marks[-1]):
            start = events[events.index(mark) - 100]["time_ns"]
            part = cut(trace, *window_of(start, mark["time_ns"] + 1))
            check_events(part, events, start, mark["time_ns"] + 1)
            command = ["litl_heap", "types", f"--pid={mark['pid']}", f"--snapshot={mark['fields']['number']}"]
            same(ask(*command, part), ask(*command, trace), "types", but=ABOUT_THE_TRACE)
        assert {event["pid"] for event in events_of(part)} == {mark["pid"]}
        assert "snapshot" in run("litl_heap", "types", "--snapshot=1", part, status=1).stderr
        assert "snapshot" in run("litl_heap", "types", f"--pid={mark['pid']}", cut(trace, "--thread=*"), status=1).stderr
