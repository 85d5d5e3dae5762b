"""The time of litl_heap beside heaptrack_print's, and its memory for long runs and large heaps."""

import json
from functools import partial
from typing import Any

from allocations import ROUNDS, execute, number, recorded, storm, workloads
from rig import Figures, Rig, heading, in_turn, measure, row

LONG_RUN_EVENTS = 200_000_000
LIVE_BLOCKS = 10_000_000


def ask(rig: Rig, *words: str) -> tuple[Figures, Any]:
    figures, text = measure(rig, [str(rig.programs["heap"].path), *words, "--json", str(rig.trace("record"))])
    return figures, json.loads(text)


def expect(what: str, is_right: bool, answer: object) -> None:
    if not is_right:
        raise SystemExit(f"litl_heap is wrong about {what}: {str(answer)[:2000]}")


def time_overview(rig: Rig) -> Figures:
    figures, answer = ask(rig)
    expect("the names of sites", any("function" in site for site in answer["busy_sites"] + answer["peak_sites"]), answer)
    return figures | {"allocations": answer["allocations"], "events": answer["allocations"] + answer["frees"]}


def time_heaptrack_print(rig: Rig, trace: str) -> Figures:
    figures, text = measure(rig, ["heaptrack_print", trace])
    return figures | {"allocations": number(r"^calls to allocation functions: (\d+)", text)}


def compare(rig: Rig, name: str, command: list[str]) -> None:
    execute(rig, recorded(rig, command))
    execute(rig, ["heaptrack", "-o", "heaptrack", *command])
    theirs = next(rig.folder.glob("heaptrack.*"))
    got = in_turn({"ours": partial(time_overview, rig), "theirs": partial(time_heaptrack_print, rig, str(theirs))}, ROUNDS)
    theirs.unlink()
    ours, peer = got["ours"], got["theirs"]
    expect("the allocations that heaptrack counts", abs(ours["allocations"] / peer["allocations"] - 1) <= 0.01, got)
    share = ours["wall"] / peer["wall"]
    text = f"{ours['wall']:.3f} s, {share:.2f} of {peer['wall']:.3f} s; CPU {ours['cpu'] / peer['cpu']:.2f}"
    row(f"{name}, {ours['events'] / 1e6:.1f} M events", text, "at most 0.5", share <= 0.5)


def long_run(rig: Rig) -> None:
    execute(rig, recorded(rig, storm(rig, 2, LONG_RUN_EVENTS // 4)))
    got, answer = ask(rig)
    # The C library has a few blocks of its own.
    is_right = all(0 <= answer[key] - LONG_RUN_EVENTS // 2 < 10 for key in ("allocations", "frees"))
    expect("the storm", is_right and answer["chunks_used"] < 10 and not answer["unmatched_frees"], answer)
    text = f"{got['resident'] / 2**20:.1f} MiB; {got['cpu'] * 1e9 / LONG_RUN_EVENTS:.1f} ns an event"
    row(f"{LONG_RUN_EVENTS // 10**6} M events, few live blocks", text, "at most 256 MiB", got["resident"] <= 256 << 20)


def large_heap(rig: Rig) -> None:
    rig.compile("hoard", "hoard.c", [])
    size, last = execute(rig, recorded(rig, [str(rig.programs["hoard"].path), str(LIVE_BLOCKS)]))[1].split()
    page = rig.folder / "report.html"
    checks = {
        ("overview",): lambda answer: (answer["chunks_used"], answer["bytes_used"]) == (LIVE_BLOCKS, int(size)),
        ("pages",): lambda answer: sum(sizes["bytes"] for sizes in answer["classes"]) == int(size),
        ("block", last): lambda answer: [(block["start"], block["live"]) for block in answer["blocks"]] == [(last, True)],
        ("report", "-o", str(page)): lambda answer: size in page.read_text(),
    }
    for words, check in checks.items():
        got, answer = ask(rig, *words)
        expect(words[0], check(answer), answer)
        each = got["resident"] / LIVE_BLOCKS
        text = f"{each:.1f} bytes a block; {got['cpu']:.2f} s"
        row(f"{LIVE_BLOCKS // 10**6} M live blocks, {words[0]}", text, "at most 64", each <= 64)
    page.unlink()


def run(rig: Rig) -> None:
    heading("The overview of litl_heap, with symbols, as a share of heaptrack_print's time")
    for name, command in workloads(rig).items():
        compare(rig, name, command)
    heading("Resident memory of litl_heap")
    long_run(rig)
    large_heap(rig)
    rig.remove("record")
