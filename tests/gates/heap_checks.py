"""litl_heap check on forged traces, whose figures are known exactly."""

import functools
import os
import subprocess

import checks
from checks import expect_doubt
from traces import START, Event, Process, expect, write

check = functools.partial(checks.check, "litl_heap")
refuse = functools.partial(checks.refuse, "litl_heap")


def program(path, grid=1000, leak=100, calls=8, grid_line=7, start=0, **about):
    """Its peak is 5000 + grid + leak bytes, and it makes 3 + calls allocations, or one fewer with no leak."""
    blocks = [(0x10000, 5000, "table"), (0x20000, grid, f"grid@{grid_line}")] + [(0x30000, leak, "log")] * bool(leak)
    events = [("alloc", *block) for block in blocks] + [("free", *block) for block in blocks[:2]]
    events += [(kind, 0x40000, 1, "scratch") for _ in range(calls) for kind in ("alloc", "free")]
    events = [Event(START + start + 10 * time, kind, "malloc", address, size * (kind == "alloc"), size * (kind == "alloc"),
                    (site, "main") * (kind == "alloc")) for time, (kind, address, size, site) in enumerate(events)]
    return write(Process(**{"pid": 100 + about.get("rank", 0), **about}, events=events), path)


def job(folder, grids, size=None):
    """Its ranks run one after the other."""
    os.makedirs(folder, exist_ok=True)
    return [program(f"{folder}/r{rank}.litl", grid, start=1000 * rank, rank=rank, about=[(19, size or len(grids))])
            for rank, grid in enumerate(grids)]


def sites_of(answer, key="value"):
    return [(site["function"], site[key]) for site in answer["checks"][0]["sites"]]


def test_a_figure_may_reach_its_limit_and_not_pass_it():
    run = program("run.litl")
    for option, value, sites in (("--peak", 6100, [("table", 5000), ("grid", 1000), ("log", 100)]),
                                 ("--leaks", 100, [("log", 100)]),
                                 ("--allocations", 11, [("scratch", 8), ("table", 1), ("grid", 1), ("log", 1)])):
        expect(check(0, option, value, run)["checks"][0], {"verdict": "passed", "value": value, "allowed": value})
        expect(sorted(sites_of(check(1, option, value - 1, run))), sorted(sites))
    answer = check(1, "--peak", "6099", "--leaks", "1K", "--peak", "1M", run)
    expect([each["verdict"] for each in answer["checks"]], ["failed", "passed", "passed"])
    assert "the peak is 6,100 bytes, over the limit of 6,099 bytes" in answer["text"], answer["text"]
    assert "82.0% table at table.c:7" in answer["text"], answer["text"]


def test_reads_limits_as_people_type_them():
    run = program("run.litl")
    sizes = {"2G": 2**31, "2GB": 2**31, "2GiB": 2**31, "2g": 2**31, " 1.5 G": 3 * 2**29, "1,000,000": 10**6, "2T": 2**41,
             "+10%": 6710, "+10 %": 6710, "+ 2.5%": 6252, "+0": 6100, "+50M": 6100 + 50 * 2**20, "+1,000%": 67100}
    counts = {"1M": 10**6, "1,000,000": 10**6, "1_000": 1000, "1.5k": 1500, "1e6": 10**6, "+5": 16, "+100%": 22}
    for option, limits in ("--peak", sizes), ("--allocations", counts):
        answer = check(0, "--baseline", run, *(f"{option}={text}" for text in limits), run)
        expect([each["allowed"] for each in answer["checks"]], list(limits.values()))
    assert "the run is its own baseline" in answer["text"]


def test_refuses_what_could_mean_two_things():
    run = program("run.litl")
    for text in "", "G", "10%", "-10%", "1,5G", "0,500G", "2 gigs", "++1", "+%", "+nan%", "+0x10%", "99999999999T", "a=1G":
        refuse(2, "is not a limit for --peak; try 2G", "--baseline", run, f"--peak={text}", run)
    for text in "1.5", "1MiB", "1e30":
        refuse(2, "is not a limit for --allocations; try 1M", f"--allocations={text}", run)
    refuse(2, "check needs a limit", run)
    refuse(2, "name the run to compare with --baseline", "--leaks", "+0", run)
    refuse(2, "leave out --at", "--leaks", "0", "--at", "peak", run)
    refuse(1, "absent.litl", "--peak", "1G", "absent.litl")
    refuse(1, "absent*.litl", "--peak", "1G", "--baseline", "absent*.litl", run)
    expect(subprocess.run(["litl_heap", "top", "--peak", "1G", run], capture_output=True).returncode, 2)


def test_names_the_sites_that_grew_though_their_lines_moved():
    old, new = program("old.litl"), program("new.litl", grid=1611, leak=100, calls=20, grid_line=12)
    check(0, "--baseline", old, "--peak", "+611", "--leaks", "+0%", new)
    answer = check(1, "--baseline", old, "--peak", "+10%", new)
    expect(answer["checks"][0], {"value": 6711, "allowed": 6710, "baseline": 6100})
    expect(sites_of(answer, "value_change"), [("grid", 611)])
    expect(sites_of(check(1, "--baseline", old, "--allocations", "+100%", new), "value_change"), [("scratch", 12)])
    expect(sites_of(check(1, "--baseline", new, "--peak", "1K", old))[0], ("table", 5000))


def test_a_baseline_of_nothing_allows_nothing():
    clean = program("clean.litl", leak=0)
    check(0, "--baseline", clean, "--leaks", "+500%", clean)
    expect(sites_of(check(1, "--baseline", clean, "--leaks", "+500%", program("new.litl", leak=1))), [("log", 1)])


def test_older_runs_in_the_baseline_do_not_raise_the_limit():
    for folder in "old", "new":
        os.makedirs(folder)
        for pid in 1, 2:
            program(f"{folder}/{pid}.litl", pid=pid, about=[(18, f"{folder}{pid}")])
    worse = program("worse.litl", leak=200, about=[(18, "worse")])
    expect_doubt(check(1, "--baseline", "old", "--leaks", "+0", worse), "the baseline adds up 2 runs, against 1")
    check(0, "--baseline", "old", "--leaks", "+0", "new")


def test_a_job_has_one_peak_and_its_ranks_have_theirs():
    old, new = job("old", [1000, 1000, 1000]), job("new", [1000, 3000, 1000])
    expect(check(0, "--peak", 8100, *new)["checks"][0]["value"], 8100)
    answer = check(1, "--rank-peak", 8099, "new")
    expect(answer["checks"][0], {"rank": 1, "value": 8100})
    expect(sites_of(answer), [("table", 5000), ("grid", 3000), ("log", 100)])
    check(0, "--rank-peak", 6100, "--rank", "0,2", "new")
    for baseline in ["--baseline", "old"], ["--baseline", "old/r*.litl"], [f"--baseline={path}" for path in old]:
        expect(sites_of(check(1, *baseline, "--rank-peak", "+10%", *new), "value_change"), [("grid", 2000)])


def test_never_passes_on_a_trace_that_cannot_tell():
    good, limits = program("good.litl"), ["--peak", "1G", "--leaks", "1G", "--allocations", "1M"]
    job("some", [1000, 1000], size=3)
    for bad, reason in ((program("killed.litl", is_finished=False), "a process did not finish"),
                        (program("lost.litl", lost=5), "the trace is incomplete: events were lost"),
                        ("some", "the trace is incomplete: ranks are missing")):
        expect_doubt(check(1, *limits, bad), "The check fails: " + reason)
        expect_doubt(check(1, *limits, "--baseline", bad, good), "in the baseline, " + reason)
    expect_doubt(check(1, *limits, "--from", "1s", good), "no allocation passes")
    refuse(1, "--rank", *limits, "--rank", "5", good)
    empty = write(Process(1, events=[Event(START, "event", "step")]), "empty.litl")
    refuse(1, "no allocations", *limits, empty)
    refuse(1, "in the baseline, ", *limits, "--baseline", empty, good)


def test_a_part_passes_only_as_a_part():
    run = program("run.litl")
    subprocess.run(["litl_cut", "--from", "55ns", "-o", "late.litl", run], check=True)
    subprocess.run(["litl_cut", "--until", "5ns", "-o", "early.litl", run], check=True)
    expect_doubt(check(1, "--peak", "1K", "late.litl"), "lacks the start of the run")
    check(0, "--peak", "1K", "--from", "0", "late.litl")
    expect(sites_of(check(1, "--leaks", "99", "late.litl")), [("log", 100)])
    expect_doubt(check(1, "--peak", "5K", "early.litl"), "the program went on")


def test_an_estimate_passes_only_with_room_to_spare():
    """Blocks this large are always sampled, but any amount may hide among smaller ones."""
    exact, sampled = program("exact.litl", 10**6, 0, 0), program("sampled.litl", 10**6, 0, 0, sample=100)
    bound = int((1_005_000**0.5 + 30) ** 2)
    answer = check(1, "--peak", bound - 2, sampled)
    expect_doubt(answer, "the sampling is too coarse")
    expect(answer["checks"][0], {"value": 1_005_000, "upper_bound": bound})
    check(0, "--peak", bound + 2, sampled)
    check(0, "--baseline", exact, "--peak", "+1%", exact)
    expect_doubt(check(1, "--baseline", sampled, "--peak", "+1%", exact), "the sampling is too coarse")
    expect_doubt(check(1, "--leaks", "0", "--allocations", "100", sampled), "too coarse for 2 limits")


def test_suppressions_apply_to_both_runs():
    with open("rules", "w") as file:
        file.write("leak:^log$\n")
    answer = check(0, "--suppressions", "rules", "--baseline", program("old.litl"), "--leaks", "0", program("new.litl", leak=900))
    expect(answer["checks"][0], {"value": 0, "baseline": 0, "suppressed_bytes": 900})
    assert "Not counted: 900 B that suppressions match" in answer["text"], answer["text"]
