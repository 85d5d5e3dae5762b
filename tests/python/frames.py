"""Python's frames in stacks, against what Python itself says of them."""

import json
import os
import re
import shutil

from stacks import (DEBIAN, PROGRAMS, PYTHONS, RELEASES, answer, build, claimed, events, expect_claims, is_interpreters,
                    large_blocks, python, python_frames, record, run)

WOVEN = ["allocate", "innermost", "plain", "inner_bridge", "middle", "outer_bridge", "outermost"]


def each_python():
    """A free-threaded build takes every object from its own allocator."""
    return [[DEBIAN]] + [["--python-objects"] * release.endswith("t") + [python(release)] for release in RELEASES]


def bridge():
    build("bridge.so", "bridge.c", "-shared", "-fPIC", "-pthread")


def woven_part(stack):
    return [frame["function"] for frame in stack if frame.get("function") in [*WOVEN, "spin"]]


def test_every_release_gives_the_frames_that_python_does():
    for words in each_python():
        stacks = expect_claims(record(*words, PROGRAMS / "shapes.py"))
        assert len(stacks) == 41, len(stacks)
        assert not [frame for stack in stacks for frame in stack if is_interpreters(frame)], words


def test_native_frames_are_woven_in_true_order():
    bridge()
    for words in each_python():
        stacks = expect_claims(record(*words, PROGRAMS / "woven.py"))
        assert [woven_part(stack) for stack in stacks] == [WOVEN] * 3, (words, stacks)
        assert sum("own_thread" in [frame.get("function") for frame in stack] for stack in stacks) == 1


def test_both_unwinders_agree():
    bridge()
    for words in [DEBIAN], [python("3.9")], [python("3.15")]:
        stacks = expect_claims(record(*words, "-S", PROGRAMS / "woven.py", env={"LITL_PORTABLE": "1"}))
        assert [woven_part(stack) for stack in stacks] == [WOVEN] * 3
    said = record("--check-stacks", "--trace=malloc,cpu,io", DEBIAN, "-S", PROGRAMS / "woven.py", 20, quiet=False).stderr
    assert re.search(rb" \d{4,} agree, 0 differ", said), said


def test_a_virtual_environment_and_a_stripped_copy():
    run(python("3.9"), "-m", "venv", "--copies", "--without-pip", "venv")
    run("strip", "venv/bin/python")
    bridge()
    assert [woven_part(stack) for stack in expect_claims(record("venv/bin/python", PROGRAMS / "woven.py"))] == [WOVEN] * 3


def test_an_embedded_interpreter_keeps_the_frames_of_its_host():
    script = "from witness import claim\ndef solve():\n    bytes(claim())\nsolve()"
    archive = run(DEBIAN, "-c", "import sysconfig as s; print(s.get_config_var('LIBPL') + '/' + s.get_config_var('LIBRARY'))")
    hosts = [(build("static", "host.c", "-no-pie", "-rdynamic", archive.strip(), "-lm", "-lz", "-lexpat"), {})]
    for release, library in ("3.10", "3.10/lib/libpython3.10.so"), ("3.14", "3.14/lib/libpython3.14.so"):
        home = {"PYTHONHOME": str(PYTHONS / release)}
        hosts += [(build(f"shared{release}", "host.c", PYTHONS / library, f"-Wl,-rpath,{PYTHONS / release}/lib"), home),
                  (build(f"loading{release}", "host.c", f'-DLIBRARY="{PYTHONS / library}"', "-ldl"), home)]
    for host, home in hosts:
        again = script.replace("claim\n", "claim, numbers\nnext(numbers)\n")
        for stack in expect_claims(record(host, script, again, env=home)):
            assert [frame["function"] for frame in stack[:4]] == ["solve", "<module>", "run_script", "main"], (host, stack)
        *_, own = large_blocks()
        assert own["stack"][0]["function"] == "run_script" and not python_frames(own["stack"])
        record("--python-objects", host, *["kept = [str(i) for i in range(3000)]"] * 2, env=home)
        sites = answer("litl_heap", "top", "--by=calls", "run.litl")["sites"]
        assert sum(site["allocations"] for site in sites if site.get("file") == "<string>") >= 6000, (host, sites)


def test_an_unknown_release_gets_native_stacks_and_one_note():
    done = record("--python-objects", python("3.8"), "-c", "from witness import claim; bytes(claim())", quiet=False)
    assert len(done.stderr.splitlines()) == 1 and b"traced as native code only" in done.stderr
    (event, _), = claimed(done.stdout)
    assert not python_frames(event["stack"]) and is_interpreters(event["stack"][0])


def test_the_interpreters_own_frames_can_be_had():
    (event, _), = claimed(record("--no-python-frames", "--python-objects", DEBIAN, "-c", "from witness import claim; bytes(claim())"))
    assert not python_frames(event["stack"]) and "_PyEval_EvalFrameDefault" in [frame["function"] for frame in event["stack"]]


def test_the_depth_counts_only_what_is_shown():
    bridge()
    whole = expect_claims(record(python("3.9"), "-S", PROGRAMS / "woven.py"))[0]
    for depth in 1, 6, len(whole) - 1, len(whole):
        event, _ = claimed(record(f"--depth={depth}", python("3.9"), "-S", PROGRAMS / "woven.py"))[0]
        assert event["stack"] == whole[:depth] and ("stack_cut" in event) == (depth < len(whole)), (depth, event)
    deep = "import sys; from witness import *; sys.setrecursionlimit(9999); f = lambda n: f(n - 1) if n else bytes(claim()); f(6000)"
    for release in "3.10", "3.11", "3.13":
        (event, frames), = claimed(record(python(release), "-c", deep))
        assert python_frames(event["stack"]) == frames[:512] and event["stack_cut"]


def test_samples_have_python_frames():
    bridge()
    for release in "3.9", "3.11", "3.15":
        record("--trace=cpu", "--cpu-rate=1000", python(release), "-S", PROGRAMS / "woven.py", 30)
        spinning = [woven_part(event["stack"]) for event in events() if "spin" in woven_part(event.get("stack", []))]
        assert len(spinning) > 9 and all(stack == ["spin", *WOVEN[1:]] for stack in spinning), spinning
    assert "innermost" in run("litl_profile", "tree", "run.litl")


def test_samples_at_any_instruction_and_threads_at_the_exit_do_no_harm():
    script = PROGRAMS / "restless.py"
    lines = {"deep": {9, 10}, "<lambda>": {10}, "generator": {13, 14}, "<genexpr>": {14}, "once": range(17, 22),
             "for_ever": range(24, 27), "<module>": range(36)}
    for words in each_python():
        assert record("--trace=cpu,malloc", "--cpu-rate=10000", "--free-stacks", *words, "-S", script, 0.08) == "done\n"
        frames = {tuple(frame) for event in events("--name=cpu_sample") for frame in python_frames(event.get("stack", []))}
        own = [(name.rpartition(".")[2], line) for name, file, line in frames if file == str(script)]
        assert len(own) > 3 and all(not line or line in lines[name] for name, line in own), (words, own)


def test_a_call_is_charged_to_the_line_of_python():
    with open("calls.py", "w") as file:
        file.write("import os\ndef save():\n    os.close(os.open('saved', os.O_CREAT))\nsave()\n\nsave()\n")
    record("--trace=io", DEBIAN, "calls.py")
    opens = [event["stack"] for event in events("--name=open*") if "saved" in str(event.get("fields")) and "stack" in event]
    assert [[(frame["function"], frame["line"]) for frame in stack] for stack in opens] == [[("save", 3)]] * 2, opens


def test_calls_through_mpi4py_are_charged_to_their_lines():
    with open("job.py", "w") as file:
        file.write("from mpi4py import MPI\nMPI.COMM_WORLD.Barrier()\n\nMPI.COMM_WORLD.Barrier()\n")
    run("mpirun.openmpi", "--oversubscribe", "-n", 2, "litl_record", "--trace=mpi", "-o", "job.litl", DEBIAN, "job.py")
    run("litl_convert", "--to=chrome", "-o", "job.json", "job.r0.litl", "job.r1.litl", quiet=False)
    with open("job.json") as file:
        places = [event["args"]["location"] for event in json.load(file)["traceEvents"]
                  if event.get("name") == "MPI_Barrier" and "location" in event.get("args", {})]
    assert sorted(places) == ["<module> (job.py:2)"] * 2 + ["<module> (job.py:4)"] * 2, places


def test_a_site_is_the_python_line_or_the_extensions():
    bridge()
    line = next(number for number, text in enumerate(open(PROGRAMS / "bridge.c"), 1) if "the site" in text)
    record(DEBIAN, PROGRAMS / "woven.py")
    assert answer("litl_heap", "top", "--by=allocated", "run.litl")["sites"][0]["site"] == f"allocate at bridge.c:{line}"
    os.mkdir("bare")
    shutil.copy("bridge.so", "bare")
    run("strip", "bare/bridge.so")
    record("env", "-C", "bare", DEBIAN, PROGRAMS / "woven.py")
    sites = [site["site"] for site in answer("litl_heap", "top", "--by=allocated", "run.litl")["sites"]]
    assert sites[0] == "innermost at woven.py:14" and "(Python interpreter)" in sites, sites


def test_packages_with_files_of_one_name_stay_apart():
    for package in "first", "second":
        os.mkdir(package)
        with open(f"{package}/__init__.py", "w") as file:
            file.write("kept = bytes(5000000)\n")
    record(DEBIAN, "-c", "import first, second")
    sites = answer("litl_heap", "top", "--at=peak", "run.litl")["sites"]
    assert {site["site"] for site in sites[:2]} == {"<module> at first/__init__.py:1", "<module> at second/__init__.py:1"}


def test_functions_of_one_name_stay_apart_and_main_keeps_its_callers():
    def write(package, gap):
        os.makedirs(package, exist_ok=True)
        with open(f"{package}/util.py", "w") as file:
            file.write("\n" * gap + "from time import process_time as now\ndef main(end):\n"
                       f"    while now() < end: sum(range(999))\n    return bytes({ord(package[0])}0000)\nkept = main(now() + 0.03)\n")

    write("one", 0), write("two", 5)
    words = "--trace=cpu,malloc", "--cpu-rate=1000", DEBIAN, "-BS", "-c", "import one.util, two.util"
    record(*words)
    titles = [f"main ({os.path.abspath(package)}/util.py)" for package in ("one", "two")]
    for command in ["flat"], ["tree", "--samples", "--depth=0"]:
        said = run("litl_profile", *command, "run.litl")
        assert all(title in said for title in titles) and (command == ["flat"] or "<module> (<string>)" in said), said
    run("litl_convert", "--weight=allocated", "-o", "run.folded", "run.litl", quiet=False)
    with open("run.folded") as file:
        folded = file.read()
    assert all(title in folded for title in titles), folded
    said = run("litl_heap", "top", "--at=peak", "--limit=2", "run.litl")
    assert "<module> at util.py:5" in said and "<module> at util.py:10" in said, said
    os.rename("run.litl", "old.litl")
    write("one", 5), write("two", 0)
    record(*words)
    said = run("litl_heap", "diff", "--at=peak", "old.litl", "run.litl")
    assert "main at" not in said, said
    both = "top", "--at=peak", "--limit=4", "old.litl", "run.litl"
    assert run("mpirun.openmpi", "--oversubscribe", "-n", 2, "litl_heap_mpi", *both) == run("litl_heap", *both)


def test_greenlets_switch_under_the_stacks_of_frees():
    script = """import greenlet
from witness import claim
def deep(depth, then):
    return list(map(deep, [depth - 1], [then])) if depth else then()
def work():
    for turn in range(9):
        deep(turn % 7, lambda: (bytes(claim()), first.switch()))
first = greenlet.getcurrent()
for turn, other in enumerate([greenlet.greenlet(work) for _ in range(3)] * 9):
    deep(turn % 5, other.switch)
    bytes(claim())
"""
    for event, frames in claimed(record("--free-stacks", DEBIAN, "-c", script)):
        assert python_frames(event["stack"]) == frames, (event, frames)


def test_frames_last_through_cuts_merges_exports_rings_summaries_and_kills():
    script = """from witness import claim
def set_up():
    return bytes(claim())
kept = set_up()
for i in range(20000):
    exec(compile("bytes(999)", f"<{i}>", "exec"))
"""
    said = record(DEBIAN, "-S", "-c", script.replace("20000", "200") + "import os; os._exit(0)")
    run("litl_cut", "--from=-1ms", "-o", "cut.litl", "run.litl")
    run("litl_merge", "--symbolize", "-o", "merged.litl", "run.litl")
    expect_claims(said, "cut.litl")
    expect_claims(said, "merged.litl")
    run("litl_convert", "--to=pprof", "-o", "heap.pb.gz", "run.litl", quiet=False)
    assert re.search(r"set_up \(<string>\) <string>:3", run("go", "tool", "pprof", "-raw", "heap.pb.gz"))
    kill = "set_up(); import os; os.kill(os.getpid(), 9)"
    for ring in ["--ring=1M"], []:
        said = run("sh", "-c", '"$@"; true', "", "litl_record", *ring, "-o", "run.litl", DEBIAN, "-S", "-c",
                   script + kill, quiet=False).stdout
        expect_claims(said)
        assert ("kept" in answer("litl_heap", "stats", "run.litl")) == bool(ring)
    record("--summary", DEBIAN, "-S", "-c", script.replace("20000", "200"))
    assert answer("litl_heap", "top", "--at=peak", "run.litl")["sites"][0]["site"] == "set_up at <string>:3"
