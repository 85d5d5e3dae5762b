"""The figures of litl_heap watch and litl_profile watch, while a program runs and at its end."""
import json
import os
import signal
import subprocess

from live import Reader, ask, expect_final_heap, expect_final_profile, in_scene, linked, pick, recorded, say, watch

SITE_KEYS = "site live_bytes live_blocks bytes_allocated allocations"


def site(screen, function):
    return next((row for row in screen["sites"] if row.get("function") == function), {})


def region(screen, name):
    return next((row for row in screen["regions"] if row["name"] == name), {})


def until_kept(reader, size):
    return reader.until(lambda screen: site(screen, "keep").get("live_bytes") == size)


def until_in(reader, name):
    return reader.until(lambda screen: name in [thread.get("span") for thread in screen["threads"]])


@in_scene
def test_heap_shows_sites_their_change_and_the_peak(scene):
    actor = recorded(scene)
    reader = watch(scene, "litl_heap", "run.litl")
    actor.do("keep 100 1000")
    first = until_kept(reader, 100000)
    with reader.stopped():
        actor.do("keep 50 10000", "drop 40")
    screen = until_kept(reader, 200000)
    later = reader.lines[reader.lines.index(first) + 1 : reader.seen]
    assert sum(site(each, "keep")["change_bytes"] for each in later) == 100000
    assert sum(site(each, "keep")["recent_allocations"] for each in later) == 50
    assert screen["peak_bytes"] - screen["live_bytes"] == 400000 and screen["resident_bytes"] and screen["running"] == 1
    before = reader.lines[reader.seen - 2]
    for rate, total in ("growth_bytes", "live_bytes"), ("allocated_bytes", "bytes_allocated"), ("allocations", "allocations"):
        assert abs(screen[f"{rate}_per_second"] - (screen[total] - before[total]) * 1e9 / screen["recent_ns"]) <= 1
    actor.end()
    expect_final_heap(reader.end()[-1], "run.litl")


@in_scene
def test_heap_keeps_the_order_of_threads_that_share_blocks(scene):
    actor = recorded(scene)
    reader = watch(scene, "litl_heap", "--by=calls", "run.litl")
    actor.do("pass 3")
    for _ in range(5):
        assert site(reader.until(lambda screen: site(screen, "pass_blocks")), "pass_blocks")["live_blocks"] <= 4
    actor.do("join", "keep 1 7")
    screen = until_kept(reader, 7)
    assert pick(screen["sites"], SITE_KEYS) == pick(ask("litl_heap", "top", "--by=calls", "run.litl")["sites"], SITE_KEYS)
    assert screen["peak_bytes"] == ask("litl_heap", "stats", "run.litl")["peak_bytes"]
    actor.end()


@in_scene
def test_heap_counts_a_process_only_until_it_ends(scene):
    actor = recorded(scene)
    reader = watch(scene, "litl_heap", "run.litl")
    actor.do("keep 1 500000", "exec", "keep 1 300000")
    screen = until_kept(reader, 300000)
    assert 500000 <= screen["peak_bytes"] < 800000 and screen["rank_count"] == 1
    actor.end()
    expect_final_heap(reader.end()[-1], "run.litl")


@in_scene
def test_profile_shows_where_threads_are_and_what_took_the_time(scene):
    actor = recorded(scene, "--trace=cpu")
    reader = watch(scene, "litl_profile", "run.litl")
    actor.do("begin outer", "begin inner", "spin 60", "end inner", "begin inner", "end inner", "begin stuck")
    before = until_in(reader, "stuck")
    after = reader.until(lambda screen: screen["recent_ns"])
    gain = after["elapsed_ns"] - before["elapsed_ns"]
    assert after["threads"][0]["for_ns"] - before["threads"][0]["for_ns"] == gain
    assert pick(after["regions"][:1], "name recent_ns recent_share") == [("stuck", gain, 1)]
    assert region(after, "outer")["inclusive_ns"] - region(before, "outer")["inclusive_ns"] == gain
    flat = ask("litl_profile", "flat", "run.litl")
    assert pick(after["regions"], "name calls") == pick(flat["regions"], "name calls") == [("inner", 2), ("outer", 1), ("stuck", 1)]
    assert abs(region(after, "inner")["exclusive_ns"] - region(flat, "inner")["exclusive_ns"]) < 1e6  # times are provisional
    assert "spin" in [row["name"] for row in after["functions"]]
    actor.end()
    expect_final_profile(reader.end()[-1], "run.litl")


@in_scene
def test_profile_leaves_out_a_pause(scene):
    actor = recorded(scene)
    reader = watch(scene, "litl_profile", "run.litl")
    actor.do("begin work")
    until_in(reader, "work")
    actor.do("pause")
    paused = reader.until(lambda screen: screen["recent_ns"] and not region(screen, "work")["recent_ns"])
    actor.do("resume", "end work", "begin next")
    screen = until_in(reader, "next")
    actor.end()
    final = reader.end()[-1]
    assert abs(region(screen, "work")["exclusive_ns"] - region(final, "work")["exclusive_ns"]) < 1e6
    assert region(screen, "work")["exclusive_ns"] < screen["elapsed_ns"] - paused["recent_ns"]


@in_scene
def test_profile_shows_a_call_that_may_yet_be_taken_back(scene):
    actor = recorded(scene, "--trace=functions", "--min-duration=1h")
    reader = watch(scene, "litl_profile", "run.litl")
    actor.do("begin all", "call")
    until_in(reader, "lasting")
    actor.do("return")
    assert not region(until_in(reader, "all"), "lasting")
    actor.end()


@in_scene
def test_both_start_over_from_a_rings_checkpoint(scene):
    actor = recorded(scene, "--ring=256K")
    heap, profile = watch(scene, "litl_heap", "run.litl"), watch(scene, "litl_profile", "run.litl")
    actor.do("begin all", "begin first", "keep 30 1000")
    until_kept(heap, 30000)
    until_in(profile, "first")
    with heap.stopped(), profile.stopped():
        actor.do("drop 10", "keep 7 100", "end first", "begin second", "tick 1000000", "keep 1 5")
    for screen in until_kept(heap, 20705), until_in(profile, "second"):
        assert not screen["complete"] and any("overtaken" in note for note in screen["notes"])
    until_kept(watch(scene, "litl_heap", "run.litl"), 20705)
    actor.do("drop 8", "end second")
    until_kept(heap, 20000)
    until_in(profile, "all")
    actor.end()
    expect_final_heap(heap.end()[-1], "run.litl")
    expect_final_profile(profile.end()[-1], "run.litl")


@in_scene
def test_both_read_a_summary_again_and_again(scene):
    actor = recorded(scene, "--summary")
    heap, profile = watch(scene, "litl_heap", "run.litl"), watch(scene, "litl_profile", "run.litl")
    actor.do("begin all", "keep 1 100000000")
    until_kept(heap, 100000000)
    actor.do("keep 1 200000000")
    assert site(until_kept(heap, 300000000), "keep")["change_bytes"] == 200000000
    profile.until(lambda screen: region(screen, "all"))
    refused = Reader(scene, "litl_print", "--follow", "run.litl")
    assert not refused.end(1) and "summary" in refused.stderr()
    os.kill(heap.lines[-1]["ranks"][0]["pid"], signal.SIGKILL)
    expect_final_heap(heap.end()[-1], "run.litl")
    expect_final_profile(profile.end()[-1], "run.litl")


@in_scene
def test_heap_waits_for_a_summarys_heap_and_invents_no_rate(scene):
    actor = linked(scene, LITL_SUMMARY="on")
    early = json.loads(say("litl_heap", "watch", "--json", "--screens=1", "run.litl"))
    assert early["notes"] == ["the summary has no totals yet."] and "live_bytes" not in early, early
    actor.end()
    actor = recorded(scene, "--summary")
    actor.do("keep 1 100000000")
    absent = json.loads(say("litl_heap", "watch", "--json", "--screens=1", "--heap=later", "run.litl"))
    assert 'no heap "later"' in absent["notes"][0], absent
    reader = watch(scene, "litl_heap", "run.litl")
    assert until_kept(reader, 100000000)["allocations_per_second"]
    assert "allocations_per_second" not in until_kept(reader, 100000000)
    actor.end()


@in_scene
def test_says_that_it_is_behind(scene):
    actor = linked(scene)
    actor.do("begin all", "tick 3000000", "begin last")
    reader = watch(scene, "litl_profile", "--interval=1ns", "run.litl")
    early = reader.until(lambda screen: screen["behind_ns"])
    assert not region(early, "last")
    until_in(reader, "last")
    reader.until(lambda screen: not screen["behind_ns"])
    assert "behind" in say("litl_profile", "watch", "--interval=1ns", "--screens=1", "run.litl")
    actor.end()


@in_scene
def test_prints_plain_screens_one_after_another(scene):
    actor = recorded(scene)
    actor.do("keep 3 1024", "begin \x1b[2Jwork")
    until_kept(watch(scene, "litl_heap", "run.litl"), 3072)
    text = say("litl_heap", "watch", "--interval=10ms", "--screens=3", "-n1", "--by=calls", "run.litl")
    assert text.count("1 process running") == text.count("keep at actor.c") == 3, text
    text += say("litl_profile", "watch", "--screens=1", "run.litl")
    assert "\x1b" not in text and ": \\x1b[2Jwork" in text, text
    actor.end()
    assert say("litl_heap", "watch", "run.litl").startswith("actor has ended")


@in_scene
def test_takes_the_filters(scene):
    os.mkdir("job")
    actors = [linked(scene, f"job/{name}.litl") for name in "ab"]
    for actor, name in zip(actors, "ab"):
        actor.do(f"begin {name}", "begin hidden")
    reader = watch(scene, "litl_profile", f"--pid={actors[1].child.pid}", "--name=[ab]", "job")
    screen = until_in(reader, "hidden")
    assert pick(screen["regions"], "name") == [("b",)] and pick(screen["threads"], "pid") == [(actors[1].child.pid,)]
    assert watch(scene, "litl_profile", "--until=1ms", "job").end()[-1]["final"]


@in_scene
def test_blames_only_the_users_filters_for_an_empty_screen(scene):
    actor = linked(scene, LITL_RING="128K")
    actor.do("tick 300000")
    actor.end()
    text = say("litl_profile", "watch", "run.litl")
    assert "only a part" in text and "has no spans" in text, text
    assert "passes the filters" in say("litl_profile", "watch", "--from=-1us", "run.litl")


@in_scene
def test_ends_with_its_reader_or_with_the_job(scene):
    actor = linked(scene)
    actor.do("begin all")
    piped = scene.start(["litl_profile", "watch", "--interval=1h", "run.litl"], stdout=subprocess.PIPE)
    piped.stdout.readline()
    piped.stdout.close()
    assert piped.wait() == -signal.SIGPIPE
    reader, heap = watch(scene, "litl_profile", "run.litl"), watch(scene, "litl_heap", "run.litl")
    until_in(reader, "all")
    heap.until(lambda screen: "no allocation" in screen["notes"][0])
    os.remove("run.litl")
    actor.child.kill()
    assert reader.end()[-1]["final"] and region(reader.lines[-1], "all")["calls"] == 1


@in_scene
def test_refuses_options_that_do_not_apply(scene):
    for line, text in {
        "litl_heap top --interval=1 x": "--interval belongs to watch",
        "litl_profile flat --screens=1 x": "--screens belongs to watch",
        "litl_heap watch --at=peak x": "leave out --at",
        "litl_profile watch -o y x": "redirect stdout",
        "litl_profile watch --interval=0 x": "not a length of time",
    }.items():
        reader = Reader(scene, *line.split())
        assert not reader.end(2) and text in reader.stderr(), reader.stderr()
