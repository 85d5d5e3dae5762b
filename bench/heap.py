"""The time of litl_heap beside heaptrack_print's, of its shell and its report, and its memory."""

import json
import statistics
import subprocess
import time
from functools import partial
from typing import Any, Optional

from allocations import ROUNDS, execute, number, recorded, storm, workloads
from rig import Figures, Job, Rig, baseline_tool, heading, in_turn, measure, row, timed

LONG_RUN_EVENTS = 200_000_000
LIVE_BLOCKS = 10_000_000
STACKS = 10_000
# As parts of the run: both earlier and later than the one before.
MOMENTS = (0.5, 0.9, 0.2, 0.7, 0.35, 0.6, 0.1, 0.8)


def ask(rig: Rig, *words: str) -> tuple[Figures, Any]:
    figures, text = measure(rig, [str(rig.programs["heap"].path), *words, "--json", str(rig.trace("record"))])
    return figures, json.loads(text)


def expect(what: str, is_right: bool, answer: object) -> None:
    if not is_right:
        raise SystemExit(f"litl_heap is wrong about {what}: {str(answer)[:2000]}")


def time_overview(rig: Rig) -> Figures:
    figures, answer = ask(rig)
    expect("the names of sites", any("function" in site for site in answer["busy_sites"] + answer["peak_sites"]), answer)
    events = answer["allocations"] + answer["frees"]
    return figures | {"allocations": answer["allocations"], "events": events, "end": answer["at_ns"]}


def time_heaptrack_print(rig: Rig, trace: str) -> Figures:
    figures, text = measure(rig, ["heaptrack_print", trace])
    return figures | {"allocations": number(r"^calls to allocation functions: (\d+)", text)}


def baseline_job(rig: Rig, command: list[str], *words: str) -> dict[str, Job]:
    """The other commit reads a trace that it has recorded itself, since it may lack today's format."""
    record, heap, trace = baseline_tool("litl_record"), baseline_tool("litl_heap"), str(rig.folder / "baseline.litl")
    if not record or not heap:
        return {}
    execute(rig, [record, "-o", trace, "--", *command])
    return {"baseline": partial(timed, rig, [heap, *words, trace])}


def baseline_text(baseline: Optional[Figures]) -> str:
    return f"; baseline {baseline['wall']:.3f} s" if baseline else ""


def time_shell(rig: Rig, end: int) -> Figures:
    """The first question counts from the start of the shell. Of the later ones, this takes the median."""
    start, waits = time.monotonic(), []
    command = [str(rig.programs["heap"].path), "shell", "--json", str(rig.trace("record"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        assert shell.stdin and shell.stdout
        for part in MOMENTS:
            print(f"top --at={int(part * end)}ns", file=shell.stdin, flush=True)
            lines = [shell.stdout.readline()]
            while lines[-1] and (lines[-1].startswith(" ") or not lines[-1].endswith("}\n")):
                lines.append(shell.stdout.readline())
            waits.append(time.monotonic() - start)
            answer = json.loads("".join(lines))
            expect("the moment", answer["at_ns"] == int(part * end) and answer["sites"], answer)
            start = time.monotonic()
    return {"first": waits[0], "later": statistics.median(waits[1:])}


def compare(rig: Rig, name: str, command: list[str]) -> None:
    execute(rig, recorded(rig, command))
    execute(rig, ["heaptrack", "-o", "heaptrack", *command])
    theirs = next(rig.folder.glob("heaptrack.*"))
    jobs: dict[str, Job] = {"ours": partial(time_overview, rig), "theirs": partial(time_heaptrack_print, rig, str(theirs))}
    got = in_turn(jobs | baseline_job(rig, command, "--json"), ROUNDS)
    theirs.unlink()
    ours, peer = got["ours"], got["theirs"]
    expect("the allocations that heaptrack counts", abs(ours["allocations"] / peer["allocations"] - 1) <= 0.01, got)
    share = ours["wall"] / peer["wall"]
    text = f"{ours['wall']:.3f} s, {share:.2f} of {peer['wall']:.3f} s; CPU {ours['cpu'] / peer['cpu']:.2f}"
    text += baseline_text(got.get("baseline"))
    row(f"{name}, {ours['events'] / 1e6:.1f} M events", text, "at most 0.25", share <= 0.25)
    shell = in_turn({"shell": partial(time_shell, rig, int(ours["end"]))}, min(ROUNDS, 3))["shell"]
    share = shell["later"] / shell["first"]
    text = f"{shell['later'] * 1000:.0f} ms, {share:.2f} of the first's {shell['first'] * 1000:.0f} ms"
    row("  another moment, in the shell", text, "at most 0.1", share <= 0.1)


def many_stacks(rig: Rig) -> None:
    rig.compile("callers", "callers.c", ["-g"])
    command, page = [str(rig.programs["callers"].path), str(STACKS), "500000"], rig.folder / "report.html"
    execute(rig, recorded(rig, command))
    leaks = ask(rig, "leaks", "-n0", "--depth=1")[1]
    expect("the stacks", len(leaks["leaks"]) >= 0.9 * STACKS, len(leaks["leaks"]))
    words = ("report", "-o", str(page))
    jobs: dict[str, Job] = {"overview": partial(time_overview, rig), "report": lambda: ask(rig, *words)[0]}
    got = in_turn(baseline_job(rig, command, *words) | jobs, ROUNDS)
    expect("the report", "step9" in page.read_text(), page)
    page.unlink()
    wall = got["report"]["wall"]
    text = f"{wall:.3f} s; the overview {got['overview']['wall']:.3f} s{baseline_text(got.get('baseline'))}"
    row(f"{STACKS:,} distinct stacks", text, "at most 0.4 s", wall <= 0.4)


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
    heading("The report")
    many_stacks(rig)
    (rig.folder / "baseline.litl").unlink(missing_ok=True)
    heading("Resident memory of litl_heap")
    long_run(rig)
    large_heap(rig)
    rig.remove("record")
