"""Checks litl_convert --to=massif with ms_print, and against valgrind's massif."""

import functools
import os
import re
from pathlib import Path

from peak_programs import MIB, call, program, record
from traces import ask, expect

SNAPSHOT = re.compile(r"#-{11}\nsnapshot=(\d+)\n#-{11}\ntime=([\d.]+)\nmem_heap_B=(\d+)\nmem_heap_extra_B=(\d+)\n"
                      r"mem_stacks_B=0\nheap_tree=(empty|detailed|peak)\n((?: *n\d+: \d+ .*\n)*)")


def take_node(lines, depth=0):
    """Gives bytes, a label without its address, and children. Massif-visualizer needs the exact indentation."""
    count, size, label = re.fullmatch(" " * depth + r"n(\d+): (\d+) (?:0x[0-9A-F]+: )?(.+)", lines.pop(0)).groups()
    children = [take_node(lines, depth + 1) for _ in range(int(count))]
    assert sum(child[0] for child in children) <= int(size), label
    return int(size), label, children


def read(path):
    text = Path(path).read_text()
    at, snapshots = re.match(r"desc: .*\ncmd: .+\ntime_unit: \w+\n", text).end(), []
    while at < len(text):
        found = SNAPSHOT.match(text, at)
        number, time, size, extra, kind, tree = found.groups()
        lines = tree.splitlines()
        snapshots.append({"time": float(time), "bytes": int(size), "extra": int(extra), "kind": kind,
                          "tree": take_node(lines) if kind != "empty" else None})
        assert not lines and int(number) == len(snapshots) - 1 and (kind == "empty" or snapshots[-1]["tree"][0] == int(size))
        at = found.end()
    return snapshots


def peak_of(snapshots):
    peak, = (snapshot for snapshot in snapshots if snapshot["kind"] == "peak")
    return peak


def convert(*words):
    """Gives the snapshots, and what ms_print has made of them."""
    call("litl_convert", "-o", "out.massif", *words)
    snapshots, printed = read("out.massif"), call("ms_print", "out.massif")
    expect(printed.stderr, b"")
    assert f"Number of snapshots: {len(snapshots)}\n".encode() in printed.stdout and b"(peak)" in printed.stdout
    expect([each["time"] for each in snapshots], sorted(each["time"] for each in snapshots))
    expect(peak_of(snapshots)["bytes"], max(each["bytes"] for each in snapshots))
    return snapshots, printed.stdout.decode()


@functools.cache
def holders(options="", *arguments):
    path = f"holders{options}{len(arguments)}.litl"
    record(path, options, program("tests/peak/programs/holders.cpp"), *arguments)
    return path


def sites(snapshot):
    return [(size, label.split("(")[0].strip()) for size, label, _ in snapshot["tree"][2]]


def test_the_peak_and_its_tree_are_valgrinds():
    def own_part(node):
        """The two name the frames of libraries differently."""
        size, label, children = node
        return size, label.replace("\uff03", "#"), [own_part(child) for child in children if re.search("holders|below", child[1])]

    call("valgrind", "--tool=massif", "--peak-inaccuracy=0", "--massif-out-file=theirs", program("tests/peak/programs/holders.cpp"))
    snapshots, printed = convert(holders())
    ours, theirs = peak_of(snapshots), peak_of(read("theirs"))
    expect(ours["bytes"], theirs["bytes"])
    expect(own_part(ours["tree"]), own_part(theirs["tree"]))
    expect(ours["tree"][2][-1][:2], (1200, "in 2 places, all below massif's threshold (1.00%)"))
    assert "{lambda()\uff031}::operator()() const (holders.cpp:" in printed


def test_snapshots_are_what_litl_heap_finds_at_their_times():
    snapshots, _ = convert(holders())
    stats = ask("stats", "--at=peak", holders())
    expect((peak_of(snapshots)["bytes"], peak_of(snapshots)["extra"]), (stats["peak_bytes"], stats["bytes_usable"] - stats["bytes_used"]))
    expect((len(snapshots), sum(each["kind"] == "detailed" for each in snapshots)), (102, 10))
    expect(snapshots[-1]["bytes"], ask("stats", holders())["bytes_used"])
    asleep = snapshots[-30]
    expect(asleep["bytes"], ask("stats", f"--at={asleep['time']}ms", holders())["bytes_used"])
    assert (200001, "take") in sites(snapshots[-1]) and snapshots[0]["bytes"] < 100000


def test_options_choose_sites_and_branches():
    expect(sites(peak_of(convert("--skip=take", holders())[0]))[:3], [(400000, "mesh"), (300000, "mesh"), (200001, "solve")])
    expect(sites(peak_of(convert("--threshold=0", holders())[0]))[-2:], [(700, "solve"), (500, "solve")])
    expect(sites(peak_of(convert("--threshold=50%", holders())[0]))[0], (600001, "take"))
    assert b"no frame matches --skip=absent" in call("litl_convert", "--skip=absent", "-o", "massif.out.1", holders()).stderr
    for words, message in ((["--at=peak"], b"every moment"), (["--threshold=101"], b"from 0 to 100"), (["--name=a"], b"--heap chooses"),
                           (["--weight=calls"], b"belongs to folded"), (["--to=folded", "--skip=a"], b"belong to massif")):
        assert message in call("litl_convert", "-o", "a.massif", *words, holders(), status=2).stderr, words
    call("litl_convert", "-o", "a.massif", "--heap=absent", holders(), status=1)
    assert not os.path.exists("a.massif")


def test_a_job_is_one_file_and_filters_take_a_part():
    path = holders("", "fork")
    snapshots, _ = convert(path)
    expect(peak_of(snapshots)["bytes"], ask("stats", path)["peak_bytes"])
    expect(sites(peak_of(snapshots))[0], (5600001, "take"))
    assert snapshots[-1]["bytes"] < MIB, "the child has gone"
    child = ask("ranks", path)["ranks"][0]["pid"]
    expect(peak_of(convert(f"--pid={child}", path)[0])["bytes"], 5000000)
    for option in f"--from={peak_of(snapshots)['time'] - 0.001:.3f}ms", f"--until={peak_of(snapshots)['time'] - 0.001:.3f}ms":
        expect(peak_of(convert(option, path)[0])["bytes"], ask("stats", option, path)["peak_bytes"], option)


def test_samples_rings_and_summaries_keep_their_peaks():
    for options in "--sample=4K", "--ring=1M", "--summary":
        peak = peak_of(convert(holders(options))[0])
        expect(peak["bytes"], ask("stats", holders(options))["peak_bytes"], options)
        expect(sites(peak)[0], (600001, "take"), options)


def test_odd_text_stays_within_its_line():
    name = os.fsdecode(b"./a#b\nsnapshot=7\xff")
    os.symlink(program("tests/peak/programs/holders.cpp"), name)
    record("odd.litl", "", name)
    assert re.search("Command: +\\S*a\uff03b\\S+snapshot=7", convert("odd.litl")[1])
