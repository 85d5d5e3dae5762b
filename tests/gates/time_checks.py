"""litl_profile check on forged traces, whose times are known exactly."""

import functools
import os
import subprocess
import sys

import checks
from checks import expect_doubt

sys.path += [os.path.dirname(__file__) + "/../profile", os.path.dirname(__file__) + "/../waits"]
import jobs  # noqa: E402
from forge import event, expect, script, write  # noqa: E402

check = functools.partial(checks.check, "litl_profile")
refuse = functools.partial(checks.refuse, "litl_profile")


def program(path, relax=300, **about):
    """`solve` takes 700 + relax, and the run 300 more."""
    return write(path, script(f"0+main 100+solve 200+halo 700-halo 700+relax {700 + relax}-relax {800 + relax}-solve "
                              f"{800 + relax}+relax {900 + relax}-relax {1000 + relax}-main"), **about)


def job(folder, work):
    """Two ranks meet in a barrier: one after 1000, the other after `work`."""
    os.makedirs(folder, exist_ok=True)
    for rank, time in zip(jobs.job(2), (work, 1000)):
        rank.call("assemble", 0, time).call("MPI_Barrier", time, 1000, site="main@30").call("MPI_Finalize", 1000, 1000)
        os.rename(rank.write(), f"{folder}/{rank.rank}.litl")
    return folder


def paths_of(answer, key="value"):
    return [(row["text"], row[key]) for row in answer["checks"][0]["paths"]]


def test_a_time_may_reach_its_limit_and_not_pass_it():
    run = program("run.litl")
    answer = check(0, "--time", " solve = 1us", "--time", "1300ns", "--time", "rel*=400 ns", run)
    expect([(each.get("region"), each["value"]) for each in answer["checks"]], [("solve", 1000), (None, 1300), ("relax", 400)])
    expect(paths_of(check(1, "--time", "solve=999ns", run)), [("solve > halo", 500), ("solve > relax", 300), ("solve", 200)])
    expect(paths_of(check(1, "--time", "1299ns", run))[0], ("main > solve > halo", 500))


def test_names_the_paths_inside_that_grew():
    old, new = program("old.litl"), program("new.litl", 401)
    check(0, "--baseline", old, "--time", "solve=+101ns", "--time", "+10%", "--time", "halo=+0%", new)
    answer = check(1, "--baseline", old, "--time", "solve=+10%", new)
    expect(answer["checks"][0], {"value": 1101, "allowed": 1100, "baseline": 1000})
    expect(paths_of(answer, "value_change"), [("solve > relax", 101)])


def test_a_region_takes_as_long_as_on_its_slowest_rank():
    ranks = [program(f"r{rank}.litl", relax, rank=rank, size=3) for rank, relax in enumerate((300, 900, 300))]
    answer = check(1, "--time", "solve=1.5us", *ranks)
    expect(answer["checks"][0], {"value": 1600, "rank": 1})
    assert "the time in `solve`, longest on rank 1, is 1.600 us" in answer["text"], answer["text"]
    check(0, "--time", "solve=1.5us", "--rank", "0", *ranks)
    expect_doubt(check(1, "--time", "solve=1s", *ranks[:2]), "ranks are missing")


def test_an_unknown_region_is_an_error():
    run, other = program("run.litl"), write("other.litl", script("0+main 10-main"))
    refuse(1, 'the run has no region "slove"; the nearest are "solve"', "--time", "slove=1s", run)
    refuse(1, 'the baseline has no region "solve"', "--baseline", other, "--time", "solve=1s", run)
    refuse(1, "matches both", "--time", "*l*=1s", run)
    refuse(1, 'no region "solve"', "--time", "solve=1s", "--thread", "999", run)
    refuse(1, "the run has no efficiency", "--efficiency", "1%", run)
    expect(check(0, "--time", "operator==1s", write("cxx.litl", script("0+operator= 10-operator=")))["checks"][0]["value"], 10)


def test_refuses_times_and_efficiencies_that_could_mean_two_things():
    run = program("run.litl")
    for text in "solve", "solve=", "=1s", "solve=2m", "solve=10%", "-5%":
        refuse(2, "is not a limit for --time", f"--time={text}", run)
    for text in "80", "0.8", "101%", "+5%", "-5":
        refuse(2, "is not a limit for --efficiency; try 80%", f"--efficiency={text}", run)
    refuse(2, "--baseline", "--efficiency", "-5%", run)
    refuse(2, "check needs a limit", run)


def test_never_passes_on_times_that_the_trace_cannot_tell():
    good = program("good.litl")
    subprocess.run(["litl_cut", "--from", "150ns", "-o", "late.litl", good], check=True)
    subprocess.run(["litl_cut", "--until", "150ns", "-o", "early.litl", good], check=True)
    for bad, reason in ((program("killed.litl", killed=True), "a process did not finish"),
                        (write("open.litl", script("0+solve 5+a 6-a")), "the trace is incomplete: spans lack"),
                        ("late.litl", "the trace lacks the start"), ("early.litl", "the program went on")):
        expect_doubt(check(1, "--time", "solve=1s", bad), "The check fails: " + reason)
        expect_doubt(check(1, "--time", "solve=1s", "--baseline", bad, good), "in the baseline, " + reason)
    check(0, "--time", "solve=950ns", "--from", "0", "late.litl")
    for nothing in ["--rank", "3"], ["--thread", "999"], ["--from", "1s"]:
        expect_doubt(check(1, "--time", "1s", *nothing, good), "none passes the filters")


def test_a_sampled_function_passes_only_with_room_to_spare():
    run = write("run.litl", [event(time, "!cpu_sample", "cpu", 1, ("hot", "walk", "main"), cpu_ns=100) for time in range(100)])
    expect_doubt(check(1, "--time", "walk=16us", run), "the CPU time in `walk` is about 10.000 us")
    check(0, "--time", "walk=17us", run)
    expect(paths_of(check(1, "--time", "walk=9us", run)), [("walk > hot", 10000)])


def test_names_the_factor_the_rank_and_the_site_behind_a_low_efficiency():
    even, uneven = job("even", 800), job("uneven", 500)
    check(0, "--efficiency", "75%", uneven)
    for words in ["--efficiency", "75.01 %"], ["--baseline", even, "--efficiency", "-16%"]:
        failed = check(1, *words, uneven)["checks"][0]
        expect(failed, {"value": 0.75, "factor": "load_balance"})
        expect(failed["causes"][0], {"rank": 1, "ns": 500})
        expect(failed["waits"][0], {"rank": 0, "call": "MPI_Barrier", "line": 30})
    expect(check(0, "--baseline", even, "--efficiency", "-20%", uneven)["checks"][0], {"baseline": 0.9, "allowed": 0.72})
    refuse(1, "the run has no efficiency", "--efficiency", "1%", "uneven/1.litl")
