"""Answers that are known beforehand, on forged traces. Usage: exact.py CASE"""

import json
import re
import struct
import subprocess
import sys
from pathlib import Path

from forge import START, ask, by_name, event, expect, expect_regions, expect_text, say, script, span, write

TEST, RECEIVE, BARRIER = 23, 11, 30


def flat_and_tree(*words):
    """They take different ways through the events, and must agree."""
    answer, sums = ask("flat", *words), {}
    nodes = ask("tree", *words)["tree"]
    for node in nodes:
        nodes += node["children"]
        calls, time = sums.get(node["name"], (0, 0))
        sums[node["name"]] = calls + node["calls"], time + node["exclusive_ns"]
    expect(sums, {row["name"]: (row["calls"], row["exclusive_ns"]) for row in answer["regions"]})
    return answer


def recursion():
    write("run.litl", script("0+f 10+g 20+f 30+f 40-f 50-f 60-g 100-f"))
    expect_regions(flat_and_tree("run.litl"), f=(3, 100, 80), g=(1, 50, 20))
    write("run.litl", [event(time, "+f") for time in range(1000)] + span(1000, 1500, "leaf") + [event(2000, "-f")] * 1000)
    expect_regions(flat_and_tree("run.litl"), f=(1000, 2000, 1500), leaf=(1, 500, 500))
    expect_text(say("tree", "run.litl"), "some paths lack callers")


def path_details():
    """`f` is short under `a` and long under `b`."""
    paths = [write(f"r{rank}.litl", script(f"0+a 0+f 2-f 2+f {6 + rank}-f 10-a 10+b 10+f {40 + 60 * rank}-f 100-b"), rank=rank) for rank in (0, 1)]
    top = by_name(ask("tree", *paths)["tree"])
    expect(top["a"]["children"][0], {"shortest_ns": 2, "p50_ns": 2, "p90_ns": 5, "longest_ns": 5})
    expect(top["b"]["children"][0], {"shortest_ns": 30, "p99_ns": 90})
    expect(top["b"], {"inclusive_by_rank": {"least_ns": 90, "most_ns": 90},
                      "exclusive_by_rank": {"least_ns": 0, "mean_ns": 30, "most_ns": 60, "most_in": {"rank": 0}}})


def polls():
    """The first site's span is shorter than its time inside, which lies within the last site's span."""
    first = span(100, 110, "MPI_Iprobe", "mpi", 13, result={"count": 50, "inside": 200})
    last = span(110, 1110, "MPI_Test", "mpi", TEST, result={"count": 100, "inside": 300})
    write("run.litl", script("0+loop") + first + last + span(1200, 1250, "MPI_Test", "mpi", TEST) + script("2000-loop"))
    answer = flat_and_tree("run.litl")
    expect_regions(answer, loop=(1, 2000, 1450), MPI_Iprobe=(50, 200, 200), MPI_Test=(101, 350, 350))
    expect(by_name(answer["regions"])["MPI_Test"], {"p50_ns": 3, "longest_ns": 50, "module": "mpi"})
    expect_regions(flat_and_tree("--from=360ns", "--until=860ns", "run.litl"), loop=(1, 500, 350), MPI_Test=(50, 150, 150))


def resumed_functions():
    write("run.litl", span(0, 10, "f", "functions", 1) + span(30, 50, "f", "functions", 2) + span(60, 65, "f"))
    rows = {row["module"]: row for row in ask("flat", "run.litl")["regions"]}
    expect(rows, {"functions": {"calls": 1, "inclusive_ns": 30}, "program": {"calls": 1, "inclusive_ns": 5}})


def pauses():
    """Another thread pauses. The end of the first `step` falls in the pause."""
    write("run.litl", script("0+main 10+step 300+step 350-step 400-main"), script("100!recording_paused 250!recording_resumed"))
    answer = flat_and_tree("run.litl")
    expect_regions(answer, main=(1, 250, 110), step=(2, 140, 140))
    expect(answer, {"missing": ["pause", "spans"], "unended_spans": 1})
    expect_text(say("flat", "run.litl"), "paused for 0.150 us", "1 span lost the end to a pause")
    write("run.litl", script("500!recording_resumed 510+a 520-a"))
    expect(ask("flat", "run.litl"), {"thread_ns": 20, "missing": ["pause"]})


def losses():
    receive = span(10, 900, "MPI_Recv", "mpi", RECEIVE)
    write("run.litl", script("0+main 5+step") + receive[:1] + script("20!note") + [event(0, "lost", count=7)] + receive[1:] + script("1000-main"))
    answer = flat_and_tree("run.litl")
    expect_regions(answer, main=(1, 1000, 985), step=(1, 15, 5), MPI_Recv=(1, 10, 10))
    expect(answer, {"complete": False, "missing": ["lost_events", "spans"], "ends_without_begin": 1})
    expect_text(say("flat", "run.litl"), "7 events lost", "1 end had no begin")


def damage():
    """The ends of `step` and of the first receive are in the chunk that is damaged."""
    def receive(begin, end):
        return span(begin, end, "MPI_Recv", "mpi", RECEIVE)

    cut = [event(0, "flush")]
    first = script("0+main 1!recording_paused 1!recording_resumed 5+step") + receive(10, 0)[:1] + script("20!note")
    middle = receive(0, 300)[1:] + script("400-step") + receive(500, 0)[:1]
    last = receive(0, 900)[1:] + script("1000-main")
    for killed in False, True:
        for events in first, first[:1] + first[3:]:
            whole = Path(write("run.litl", events + cut + middle + cut + last, killed=killed)).read_bytes()
            at = whole.index(struct.pack("<q", START + 300))
            places = range(at - 24, at + 72, 8)
            for place in places:
                Path("run.litl").write_bytes(whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1:])
                for command in "overview", "tree", "flat":
                    done = subprocess.run(["litl_profile", command, "--json", "run.litl"], capture_output=True, text=True)
                    lines = done.stderr.splitlines()
                    assert done.returncode == 1 and lines and len(set(lines)) == len(lines), done.stderr
                answer = json.loads(done.stdout)
                expect_regions(answer, main=(1, 1000, 985), step=(1, 15, 5), MPI_Recv=(1, 10, 10))
                expect(answer, {"missing": ["damage", "spans"], "ends_without_begin": 1})


def killed_job():
    """Only the last event of rank 1 tells how long the job lasted. Rank 2 is of another job."""
    blocked = [event(100, "+MPI_Recv", "mpi", RECEIVE)]
    paths = [write("r0.litl", blocked, [event(200, "+read", "io", 3, path="pipe:[1]")], rank=0, killed=True, job="a"),
             write("r1.litl", blocked + script("1000!alive"), rank=1, killed=True, job="a"),
             write("r2.litl", script("0+other 5000-other"), rank=2, job="b")]
    expect_regions(flat_and_tree(*paths), MPI_Recv=(2, 1800, 1800), read=(1, 800, 800), other=(1, 5000, 5000))
    expect_regions(ask("flat", "--rank=0", *paths), MPI_Recv=(1, 900, 900), read=(1, 800, 800))
    expect(ask("io", *paths)["ns"], 800)
    expect_text(say(*paths), "The job was killed", "See more with: litl_profile where FILE", "2 processes were killed")
    expect([ask(path)["ending"] for path in paths[1:]], ["unfinished", "finished"])


def joined_threads():
    """The second thread only works, the third is over before its join, and the fourth is MPI's helper."""
    def join(begin, end, tid):
        return span(begin * 1000, end * 1000, "pthread_join", "pthread", 3, thread=tid)

    finalize = span(1_000_000, 2_000_000, "MPI_Finalize", "mpi", 2)
    main = join(100, 900, 101) + join(900, 901, 102) + finalize[:1] + join(1000, 2000, 103) + finalize[1:]
    write("run.litl", main, *[[event(100_000, "!pthread_start", "pthread", 2, creator=100)]] * 3)
    expect(ask("run.litl"), {"thread_count": 2, "thread_ns": 2_800_000, "time": {"compute_ns": 999_000}})
    expect(ask("waits", "run.litl")["thread_ns"], 2_800_000)


def missing_ranks():
    paths = [write(f"r{rank}.litl", script(f"0+a {100 * rank}-a"), rank=rank, size=4) for rank in (1, 3)]
    answer = ask("flat", *paths)
    expect(answer, {"missing": ["ranks"], "rank_count": 2})
    expect(answer["regions"][0]["exclusive_by_rank"], {"least_ns": 100, "mean_ns": 200, "most_in": {"rank": 3}})
    expect_text(say(*paths), "ranks 0,2 of 4 are missing")
    expect(ask("flat", "--rank=3", *paths), {"complete": True, "thread_ns": 300})


def codes():
    write("run.litl", [event(time, "code", number=code) for time, code in ((10, 1), (20, 3), (50, 4), (100, 2))])
    expect_text(say("run.litl"), "no spans, but 4 events with numeric codes", "--names-template")
    with open("names", "w") as names:
        names.write("1,solve,begin\n2,solve,end\n3,step,begin\n4,step,end\n")
    expect_regions(flat_and_tree("--names=names", "run.litl"), solve=(1, 90, 60), step=(1, 30, 30))
    expect_regions(ask("flat", "--names=names", "--name=so*", "run.litl"), solve=(1, 90, 60))
    expect(len(ask("diff", "--names=names", "run.litl", "run.litl")["regions"]), 3)
    subprocess.run(["litl_convert", "--names=names", "-o", "run.folded", "run.litl"], check=True)
    expect(open("run.folded").read(), "solve 60\nsolve;step 30\n")


def no_spans():
    write("run.litl", [event(5, "alloc", size=8)])
    for command in "overview", "flat", "tree", "ranks":
        expect_text(say(command, "run.litl"), "no spans or samples. Record some with: litl_record --trace")
        expect(ask(command, "run.litl"), {"complete": True, "thread_ns": 0})
    expect_text(say("io", "run.litl"), "litl_record --trace io")


def sampled_allocations():
    write("run.litl", script("0+a") + [event(5, "alloc", size=1000)] + script("9-a"), sample=1000)
    expect(ask("flat", "run.litl")["regions"][0]["allocated_bytes"], 1582)


def samples():
    stacks = [("hot@5", "walk", "walk", "main", "start")] * 3 + [("hot@9", "main", "start"), ("walk", "main", "start")]
    write("run.litl", [event(time, "!cpu_sample", "cpu", 1, stack, cpu_ns=100) for time, stack in enumerate(stacks)])
    expect(by_name(ask("flat", "run.litl")["functions"]),
           {"hot": {"samples": 4, "exclusive_ns": 400, "line": 5}, "walk": {"exclusive_ns": 100, "inclusive_ns": 400},
            "main": {"exclusive_ns": 0, "inclusive_ns": 500}, "start": None})
    expect_text(say("run.litl"), "80.0% of the CPU time is in `hot`, most at hot.c:5.")
    top = ask("tree", "run.litl")["tree"][0]
    expect([(node["name"], node["inclusive_ns"]) for node in (top, *top["children"])], [("main", 500), ("walk", 400), ("hot", 100)])


def activities():
    main = span(100, 300, "MPI_Barrier", "mpi", BARRIER) + span(300, 350, "MPI_File_sync", "mpi", 87) + [event(0, "flush", ns=30)]
    main += span(400, 420, "write", "io", 4) + span(500, 540, "pthread_mutex_lock", "pthread", 4) + span(990, 1000, "a")
    region = span(0, 100, "omp_parallel", "omp", 2, thread=1)
    worker = region[:1] + span(60, 100, "omp_barrier", "omp", 4) + region[1:] + span(400, 410, "omp_parallel", "omp", 2, thread=1)
    helper = span(0, 5, "read", "io", 3) + span(900, 905, "read", "io", 3)
    answer = ask(write("run.litl", main, worker, helper))
    expect(answer["time"], {"compute_ns": 690 + 70, "mpi_ns": 200, "openmp_ns": 340, "io_ns": 80, "locks_ns": 40})
    expect(answer["tracing"], {"measured_flush_ns": 30, "probe_ns": 5, "estimated_probe_ns": 20 * 5})
    expect(ask(write("run.litl", script("0+a 700+b 700-b 1300-a")))["tracing"], {"probe_ns": 600, "ns": 2400})
    expect_text(say(write("run.litl", script("0+a 1000-a"))), "Tracing cost 0.000 us", "too far apart")


def outliers():
    def work(rank):
        end = 1000 + rank % 7 + {13: 900, 31: -600}.get(rank, 0)
        return span(0, 100, "even") + span(100, end, "assemble") + span(end, 2000, "MPI_Barrier", "mpi", BARRIER)

    paths = [write(f"r{rank}.litl", work(rank), rank=rank) for rank in range(40)]
    answer = ask("ranks", *paths)
    expect([(row["rank"], row["region"]) for row in answer["outliers"]], [(13, "assemble"), (31, "assemble")])
    expect(answer, {"busy": {"least_ns": 403, "median_ns": 1003, "mean_ns": 1010, "most_ns": 1906}, "imbalance": .470094})
    expect([(row["name"], row["rank"], row["excess_ns"]) for row in answer["regions"]], [("assemble", 13, 896)])
    expect_text(say("ranks", *paths), "rank 13 on node: more assemble", "rank 31 on node: less assemble", "... 30 more")


def code_between_calls():
    paths = [write(f"r{rank}.litl", span(end, 500, "MPI_Barrier", "mpi", BARRIER, ("solve@88",)), rank=rank) for rank, end in enumerate((100, 500))]
    expect_text(say("ranks", *paths), "0.200 us 0.100 us 0.300 us 0.500 us the code before MPI_Barrier in solve at solve.c:88 (rank 1)")
    expect_text(say("tree", *paths), "MPI_Barrier, from solve at solve.c:88")


def files():
    main = span(0, 10, "open", "io", 1, result={"fd": 3, "path": "/in"})
    main += span(10, 30, "read", "io", 3, path="/in", result={"bytes": 4096}) + span(30, 31, "getc", "io", 19, path="/in", result={"bytes": 9, "count": 9})
    main += span(40, 45, "write", "io", 4, path="/in", result={"error": 9})
    main += span(50, 90, "sendfile", "io", 5, path="/in", to_path="/out", result={"bytes": 300})
    main += span(100, 110, "MPI_File_open", "mpi", 80, path="grid", result={"file": 5})
    outer = span(200, 300, "MPI_File_write", "mpi", 84, file=5, bytes=70000)
    other = outer[:1] + span(210, 290, "pwrite", "io", 4, path="/grid", result={"bytes": 70000}) + outer[1:]
    other += span(300, 305, "MPI_File_iread", "mpi", 83, file=5, request=1) + [event(310, "!mpi_complete", "mpi", 26, request=1, bytes=20)]
    other += [event(320, "!mpi_complete", "mpi", 26, request=1, bytes=999)]
    answer = ask("io", write("run.litl", main, other))
    expect(answer, {"ns": 191, "read_bytes": 4425, "written_bytes": 70300, "complete": True})
    expect(by_name(answer["files"], "path"), {
        "/in": {"ns": 76, "calls": 13, "reads": 11, "read_bytes": 4405, "read_ns": 61, "writes": 0, "errors": 1,
                "sizes": [{"from_bytes": size, "reads": reads, "writes": 0} for size, reads in ((0, 9), (256, 1), (4096, 1))]},
        "/out": {"written_bytes": 300}, "/grid": {"ns": 80, "module": "io"},
        "grid": {"ns": 115, "calls": 3, "reads": 1, "read_bytes": 20, "written_bytes": 70000, "module": "mpi"}})
    expect(ask("io", "--from=20ns", "--until=25ns", "run.litl"), {"ns": 5, "calls": 1, "read_bytes": 4096})
    expect(by_name(ask("flat", "run.litl")["regions"])["getc"]["calls"], 9)
    write("run.litl", [event(10, "+read", "io", 3, path="pipe:[1]")], script("500!alive"))
    expect(ask("io", "run.litl"), {"ns": 490, "missing": ["spans"]})


def changes():
    def job(name, ranks, text):
        with open(name, "w") as listing:
            listing.writelines(write(f"{name}.r{rank}.litl", script(text), rank=rank) + "\n" for rank in range(ranks))
        return "@" + name

    runs = job("old", 2, "0+solve 800-solve 800+halo 900-halo 900+gone 1000-gone"), job("new", 4, "0+solve 400-solve 400+halo 625-halo")
    answer = ask("diff", *runs)
    expect([(row["name"], row["mean_ns_change"], row["exclusive_ns_change"]) for row in answer["regions"]],
           [("halo", 125, 700), ("(outside all spans)", 0, 0), ("gone", -100, -200), ("solve", -400, 0)])
    expect([row["name"] for row in ask("diff", "-n2", *runs)["regions"]], ["halo", "solve"])
    expect_text(say("diff", *runs), "37.5% shorter", "4 ranks instead of 2", "80% of the ideal speed")
    expect_text(say("diff", write("open.litl", script("0+a 5!b")), runs[1]), "in the old run, 1 span never ended")


def awkward_names():
    name = 'a;"b"\n\x1b[0m%s'
    write("run.litl", span(0, 10, name) + span(10, 15, ""))
    expect([row["name"] for row in ask("flat", "run.litl")["regions"]], [name, ""])
    for words in ["overview"], ["flat"], ["tree"], ["diff", write("old.litl", script("0+x 1-x"))]:
        expect_text(say(*words, "run.litl"), "[0m%s")
        assert "\x1b" not in say(*words, "run.litl")


def pprof():
    receive = span(40, 70, "MPI_Recv", "mpi", RECEIVE, ("halo@88",))
    write("run.litl", script("0+f 10+g 20+f") + receive + script("80-f 90-g 100-f"))
    subprocess.run(["litl_convert", "-o", "run.pb.gz", "run.litl"], check=True)

    def top(*words):
        text = subprocess.check_output(["go", "tool", "pprof", "-top", "-symbolize=none", *words, "run.pb.gz"], text=True)
        return {name: (int(flat), int(cum)) for flat, cum, name in re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*)", text, re.M)}

    expect(top("-unit=ns"), {"f": (50, 100), "g": (20, 80), "MPI_Recv": (30, 30)})
    expect(top("-sample_index=calls")["f"][0], 2)
    assert "MPI_Recv halo.c:88" in top("-lines")


def one_of_each():
    """For no_memory.c."""
    events = script("0+a 1+b 2-a 3-b 4+c 5!recording_paused 6!recording_resumed") + [event(7, "alloc", size=8), event(0, "lost", count=1)]
    events += span(10, 20, "read", "io", 3, ("f", "main"), path="/in", result={"bytes": 1}) + span(20, 30, "MPI_File_open", "mpi", 80, path="x", result={"file": 1})
    events += span(30, 40, "MPI_File_iread", "mpi", 83, file=1, request=1) + [event(50, "!cpu_sample", "cpu", 1, ("f", "main"), cpu_ns=5)]
    write("r0.litl", events, rank=0)
    write("r1.litl", script("0+a 1+b 2-b 3+b 4-b 5+b 6+b 7+d 8-a 900-b"), rank=1)


def job(late, start=0):
    """Two ranks leave MPI_Init at `start`, and rank 0 waits for `late` at a barrier."""
    init = span(0, start, "MPI_Init", "mpi", 1)
    init.insert(1, event(0, "!mpi_comm", "mpi", 53, comm=0, size=2, remote_size=0, first=0, members="0-1"))
    last = start + 1000
    return [write(f"r{rank}.litl", init + span(start, end, "assemble") + span(end, last, "MPI_Barrier", "mpi", BARRIER, comm=0)
                  + span(last, last, "MPI_Finalize", "mpi", 2), rank=rank, size=2) for rank, end in enumerate((last - late, last))]


def one_total():
    paths = job(600, start=500)
    overview, waits = ask(*paths), ask("waits", *paths)
    expect([overview["thread_ns"], waits["thread_ns"]], [3000, 3000])
    expect([overview["biggest_wait"]["share"], waits["kinds"][0]["share"], by_name(overview["regions"])["MPI_Barrier"]["share"]], [.2] * 3)
    expect_text(say(*paths), "20.0% of the run is waiting", "3.000 us in all", "2 ranks, in 1.000 us between MPI_Init and MPI_Finalize")


def efficiency_of_some_ranks():
    paths = job(600)
    whole = ask(*paths)["efficiency"]
    expect(whole, {"rank_count": 2, "load_balance": .7, "serialisation": 1.})
    for command in "overview", "waits":
        expect(ask(command, "--rank=0", *paths)["efficiency"], whole)
        assert "efficiency" not in ask(command, paths[0]) and "efficiency" not in ask(command, "--rank=0", paths[0])
        expect_text(say(command, paths[0]), "the efficiencies are unknown")


def finding():
    answer = ask(*job(600))
    expect(answer, {"finding": "30.0% of the run is waiting for rank 1, which spends it in `assemble`.", "efficiency": {"load_balance": .7}})
    expect_text(say("--rank=0,1", *job(600)), "See more with: litl_profile waits --rank 0,1 FILE")
    expect(ask(*job(20))["finding"], "99.0% of the run is in `assemble`, over 2 calls.")


globals()[sys.argv[1]]()
