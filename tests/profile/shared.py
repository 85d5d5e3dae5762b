"""Any number of threads or workers gives the bytes that one does. Usage: shared.py threads, or shared.py LAUNCHER..."""

import random
import re
import struct
import subprocess
import sys
from pathlib import Path

from forge import START, ask, event, expect, script, span, write


def make_thread(rank):
    events, time = [], 0
    for _ in range(30):
        stack = (f"f{random.randrange(4)}@{random.randrange(1, 4)}", f"g{rank % 3}", "main")
        begin, time = time + random.randrange(9), time + random.randrange(20, 900)
        inner = span(begin + 1, time - 5, "read", "io", 3, stack, path=f"/in{random.randrange(3)}", result={"bytes": time})
        events += [event(begin, f"+step{random.randrange(3)}"), *inner, event(time - 3, "!cpu_sample", "cpu", 1, stack, cpu_ns=100)]
        events += [event(time - 2, "alloc", size=time), event(time, "-" + events[-4][1][1:])]
    return events + [event(time + 5 * code, "code", number=code) for code in (1, 2)]


def make_job():
    """The files are not in the ranks' order, and the two processes of rank 2 are far apart. Two are damaged."""
    paths = [write(f"p{place}.litl", make_thread(rank or 0), make_thread(place), rank=rank, killed=place == 4, pid=10 * place + 10)
             for place, rank in enumerate((2, None, 5, 0, 4, 1))]
    paths.append(write("p6.litl", script("0+late 5!recording_paused 9!recording_resumed 70-late 80+open"), rank=2, pid=777))
    for rank in 6, 3:
        path = Path(write(f"q{9 - rank}.litl", script("0+a 10-a") + [event(0, "flush")] + script("300+b 400-b"), rank=rank))
        whole = path.read_bytes()
        at = whole.index(struct.pack("<q", START + 300)) + 48
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1:])
        paths.append(path.name)
    Path("names").write_text("1,solve,begin\n2,solve,end\n")
    Path("all").write_text("\n".join(paths) + "\n")


def make_hung_job():
    """Three ranks wait for each other in a ring, and a fourth for them at a barrier, whose members only it has listed."""
    members = event(0, "!mpi_comm", "mpi", 53, comm=0, size=4, remote_size=0, first=0, members="0-3")
    calls = [[event(9, "+MPI_Recv", "mpi", 11, (f"ring@{rank + 1}",), comm=0, peer=(rank + 1) % 3, tag=0)] for rank in range(3)]
    calls.append([members, event(7, "+MPI_Barrier", "mpi", 30, ("main@9",), comm=0)])
    paths = [write(f"h{rank}.litl", script("0+step") + own, rank=rank, size=4, killed=True) for rank, own in enumerate(calls)]
    answer = ask("where", *paths)
    expect([[row["line"] for row in answer["cycle"]], [len(row["waits_for"]) for row in answer["threads"]]], [[1, 2, 3], [1, 1, 1, 3]])
    return paths


def make_exchange():
    """Each of four ranks sends to the next."""
    def calls(rank):
        send = span(10, 20, "MPI_Send", "mpi", 10, comm=0, peer=(rank + 1) % 4, tag=7, bytes=rank)
        return send + span(30, 50 + rank, "MPI_Recv", "mpi", 11, comm=0, peer=(rank - 1) % 4, tag=7, result={"bytes": (rank - 1) % 4})

    return [write(f"m{rank}.litl", calls(rank), rank=rank, size=4) for rank in range(4)]


def make_misfits():
    """Each code is told of once, by rank and then by time."""
    Path("misfits").write_text("".join(f"{code},step{code},event,a:uint8\n" for code in (1, 2, 3)))
    codes = [{90: 3}, {20: 1, 30: 3}, {5: 2, 6: 1}]
    return [write(f"n{rank}.litl", script("0+step") + [event(time, "code", number=code) for time, code in own.items()], rank=rank, size=3)
            for rank, own in enumerate(codes)]


def run(*words):
    done = subprocess.run(words, capture_output=True, timeout=120)
    page = Path("page.html").read_bytes() if "report" in words else b""
    return done.stdout, page, [line for line in done.stderr.splitlines() if line.startswith(b"litl_profile")]


def main():
    random.seed(1)
    make_job()
    commands = ["tree --json", "overview --json", "io --json", "report -o page.html"]
    others = [[*sys.argv[1:], "litl_profile_mpi", "--jobs=2"]]
    if sys.argv[1] == "threads":
        commands += ["flat --names=names", "ranks --json", "where --json", "tree --samples --json", "diff --json p0.litl", "flat --from=2us --until=9us --rank=1-4"]
        others = [["litl_profile", f"--jobs={jobs}"] for jobs in (2, 7)]
    for command in commands:
        words = [*command.split(), "@all"]
        text, page, messages = run("litl_profile", "--jobs=1", *words)
        assert (text or page) and any(b"skipped" in line for line in messages), (command, messages)
        for other in others:
            got = run(*other, *words)
            assert got[:2] == (text, page), (other, command)
            assert [line.split(b":", 1)[1] for line in got[2]] == [line.split(b":", 1)[1] for line in messages], (other, command, got[2], messages)
    hung = make_hung_job()
    for words in ["where", "--json", *hung], ["waits", "--json", *hung]:
        text = run("litl_profile", "--jobs=1", *words)[0].decode()
        assert "deadlock" in text, text
        for other in others:
            expect(run(*other, *words)[0].decode(), text)
    words = ["where", "--names=misfits", *make_misfits()]
    for other in others:
        expect(re.findall(r"misfits:(\d): the fields do not fit", str(run(*other, *words)[2])), ["3", "1", "2"])
    words = ["report", "-o", "page.html", *make_exchange()]
    page = run("litl_profile", "--jobs=1", *words)[1]
    assert b'"kept_messages":4' in page and all(run(*other, *words)[1] == page for other in others)


main()
