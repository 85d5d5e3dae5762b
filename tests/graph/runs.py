"""Several snapshots, several ranks, none at all, and a very long list."""

import functools
import re
import subprocess
from itertools import groupby
from pathlib import Path

from heaps import SOURCE, Heap, program, record, refused, rows, text, verdicts
from png import decode
from traces import ask, expect, parse, run


@functools.cache
def growing():
    """Between the snapshots, the entries grow by five, and the buffer moves from alpha to beta."""
    heap = Heap()
    entries = heap.chain(2, 64, "entry", ("alpha", 0))
    buffer = heap.block(1000, "buffer", held_by=("alpha", 8))
    heap.block(16, "steady", held_by=("alpha", 16))
    scratch = heap.block(90, "scratch", held_by=("stack", 0))
    heap.say("snapshot")
    heap.chain(5, 64, "entry", (entries[-1], 0))
    heap.point("alpha", 8, entries[0])
    heap.point("beta", 0, buffer)
    return heap.say("free", scratch).record("growing.litl")


def test_diff_compares_by_type_and_owner():
    path, keys = growing().path, ("type", "owner", "bytes_change", "blocks_change", "bytes_before", "bytes_after")
    answer = ask("diff", path)
    expect(answer, {"snapshot_before": 1, "snapshot": 2, "bytes_before": 1234, "bytes_after": 1464, "bytes_change": 230,
                    "blocks_change": 4})
    expect(rows(answer["types"], *keys), [
        ("buffer", "global alpha", -1000, -1, 1000, 0), ("buffer", "global beta", 1000, 1, 0, 1000),
        ("entry", "global alpha", 320, 5, 128, 448), ("scratch", "a thread's stack or registers", -90, -1, 90, 0)])
    expect(ask("diff", "--snapshot=2", "--snapshot=1", path)["bytes_change"], -230)
    expect(text("diff", path)[4], "+320 B +5 128 B 448 B entry <- global alpha")
    other = Heap()
    other.chain(7, 64, "entry", ("alpha", 0))
    expect(rows(ask("diff", "--snapshot=last", other.record("other.litl").path, path)["types"], "type", "bytes_change"),
           [("buffer", 1000), ("steady", 16)])
    refused(2, "diff takes two runs", "diff", other.path)
    refused(2, "litl_record --snapshot", "diff", other.path)
    refused(2, "snapshot 1 would be compared with itself", "diff", "--snapshot=1", path)


def test_a_snapshot_is_chosen_by_its_number():
    path = growing().path
    expect([ask("types", *words, path)["bytes"] for words in ((), ("--snapshot=1",), ("--snapshot=2",))], [1464, 1234, 1464])
    expect(ask("stats", "--snapshot=1", path), {"bytes_used": 1234, "snapshot_bytes": 1234, "snapshots": 2})
    expect(verdicts("--snapshot=1", path)[3], (5, 1234))
    refused(1, "there is no snapshot 3; the last is 2", "types", "--snapshot=3", path)
    refused(2, "they count from 1", "types", "--snapshot=0", path)
    refused(2, "a snapshot is a moment of its own", "types", "--at=peak", path)


def test_ranks_are_summed():
    """Only rank 0 has the odd pointer, and it is rare only among the cells of all ranks."""
    for rank in range(4):
        heap = Heap()
        cells = heap.chain(5 * (rank + 1), 32, "cell", ("alpha", 0))
        heap.block(100, "halo", held_by=None if rank else (cells[0], 16))
        heap.record("job.litl", rank < 3, OMPI_COMM_WORLD_RANK=str(rank))
    job = [f"job.r{rank}.litl" for rank in range(4)]
    answer = ask("types", *job)
    expect(rows(answer["types"], "type", "blocks", "retained_bytes", "max_depth"), [("cell", 30, 1060, 15), ("halo", 3, 300, 2)])
    expect(answer["notes"], ["1 process has no such snapshot."])
    expect(text("types", *job)[0], "1.2 KiB in 33 blocks of 2 types, in the last snapshots of 3 processes")
    expect(ask("types", "--rank=1", *job)["blocks"], 11)
    expect(verdicts(*job), [(2, 200), (0, 0), (0, 0), (31, 1060)])
    expect(rows(ask("false", *job)["fields"], "type", "offset", "pointers", "words"), [("cell", 16, 1, 30)])
    address = heap.record("job.litl", OMPI_COMM_WORLD_RANK="3").addresses[0]
    expect(ask("why", address, "--rank=3", *job)["blocks"][0]["rank"], 3)


def test_a_trace_without_a_snapshot_says_how_to_take_one():
    heap = Heap()
    heap.block(10)
    path = heap.record("none.litl", False).path
    for words in (["types"], ["locate", "a"], ["parents", "a"], ["subs", "a"], ["why", "0x10"], ["unknown"], ["false"],
                  ["leaks", "--snapshot=1"], ["bitmap", "--color=pointers", "-o", "none.png"]):
        refused(1, "the trace has no heap snapshot; take one with litl_record --snapshot=exit", *words, path)
    assert "lost" not in ask("leaks", path) and "roots" not in ask("stats", path)


def test_a_heap_that_begins_after_the_snapshot_still_has_its_figures():
    heap = Heap()
    arena = heap.block(4096, "arena", held_by=("alpha", 0))
    heap.say("snapshot").carve(arena, 0, 48, "cell")
    path = heap.record("late.litl", False).path
    expect(ask("stats", "--heap=pool", path), {"bytes_used": 48, "snapshot_bytes": 0})
    expect(ask("leaks", "--heap=pool", path)["bytes"], 48)
    expect(ask("report", "--heap=pool", "-o", "late.html", path)["output"], "late.html")


def test_a_snapshot_whose_mark_is_gone_spoils_nothing_else():
    Path("unmarked.litl").write_bytes(Path(growing().path).read_bytes().replace(b"heap_snapshot", b"heap_snapshut"))
    refused(1, "the event that marks snapshot 2", "types", "unmarked.litl")
    for command in ["stats"], ["leaks"]:
        done = run("--json", *command, "unmarked.litl")
        answer = parse(done.stdout)
        expect((done.returncode, answer["complete"]), (1, False))
        assert "snapshot" not in answer and "the event that marks snapshot 2" in answer["notes"][-1], answer


def test_a_long_list_needs_no_deep_stack():
    length = 300_000
    path = Heap().say("chain", length).record("long.litl").path
    commands = "types", "locate add_chain", "subs beta", "leaks", "false", "unknown", "report -o long.html"
    done = subprocess.run(["bash", "-c", f"ulimit -s 256; litl_heap shell --json {path}"], input="\n".join(commands).encode(),
                          capture_output=True, check=True)
    types, chains, subs, leaks, fields, unknown, _ = map(parse, done.stdout.splitlines())
    expect(rows(types["types"], "blocks", "retained_bytes", "max_depth"), [(length, 16 * length, length)])
    expect(rows(chains["chains"], "owners", "blocks"), [(["global beta"], length)])
    expect([subs["tree"][0]["bytes"], leaks["reachable"]["bytes"], unknown["bytes"], fields["fields"]], [16 * length] * 3 + [[]])


def test_a_bitmap_sets_pointers_apart_from_plain_data():
    heap = Heap()
    arena = heap.block(2048, "arena", held_by=("alpha", 0))
    holder, plain = heap.carve(arena, 256, 512, "holder"), heap.carve(arena, 1024, 256, "plain")
    heap.point(holder, 8, plain)
    answer = ask("bitmap", "--heap=pool", "--color=pointers", "-o", "map.png", heap.record("map.litl").path)
    labels = {entry["color"]: entry["label"] for entry in answer["legend"]}
    free = next(colour for colour, label in labels.items() if label == "free")
    row = next(row for row in decode("map.png") if free in row)
    runs = [(labels[colour], len(list(run)) * answer["cell_bytes"]) for colour, run in groupby(row[row.index(free)::4][:256])]
    expect(runs, [("free", 256), ("holds pointers to blocks", 512), ("free", 256), ("plain data", 256), ("free", 768)])


def test_the_guide_shows_what_its_example_gives():
    """Addresses differ from run to run, so `why` is given the one that the program prints."""
    def masked(lines):
        return [re.sub(r"0x[0-9a-f]+|pid \d+", "_", " ".join(line.split())) for line in lines if line]

    address = record("cache.litl", [program("examples/cache.c", "-g")]).split()[-1]
    record("peak.litl", [program("examples/peak.c", "-g")], when="peak")
    shown = re.findall(r"^\$ litl_heap (.*)\n((?:(?!\$|```).*\n)*)", Path(SOURCE, "doc/snapshots.md").read_text(), re.MULTILINE)
    assert len(shown) >= 4
    for command, output in shown:
        expect(masked(text(*re.sub(r"0x\w+", address, command).split())), masked(output.splitlines()), command)
