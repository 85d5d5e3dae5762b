"""The pause of a snapshot, and the time and memory of its analysis, on ten million blocks."""

from collections.abc import Callable
from typing import Any

from allocations import execute, recorded
from heap import ask, expect
from rig import HERE, Figures, Rig, heading, row

BLOCKS = 10_000_000
SECONDS_MAX = 30
BYTES_MAX = 100

Checks = dict[tuple[str, ...], Callable[[Any], bool]]


def take(rig: Rig, shape: str, blocks: int) -> tuple[Checks, float]:
    """Records a web, and gives the commands with their checks, and the pause per GB."""
    command = [str(rig.programs["web"].path), shape, str(blocks)]
    text, last, pause = execute(rig, recorded(rig, command, "--snapshot=call"))[1].split()
    size, page = int(text), rig.folder / "report.html"

    def is_all(found: Any) -> bool:
        return bool((found["blocks"], found["bytes"]) == (blocks, size))

    checks: Checks = {
        ("types",): lambda answer: is_all(answer) and answer["types"][0]["retained_bytes"] == size,
        ("locate", "spin*"): lambda answer: is_all(answer["chains"][0]) and answer["chains"][0]["owners"] == ["global first"],
        ("parents", "spin*"): lambda answer: sum(each["owned_blocks"] for each in answer["parents"]) == blocks,
        ("subs", "first"): lambda answer: is_all(answer["tree"][0]),
        ("why", last): lambda answer: answer["blocks"][0]["path"][0]["retained_bytes"] == size,
        ("unknown",): is_all,
        ("false",): lambda answer: not answer["fields"],
        ("leaks",): lambda answer: is_all(answer["reachable"]),
        ("report", "-o", str(page)): lambda answer: "global first" in page.read_text(),
    }
    return checks, float(pause) / (size / 1e9)


def answer(rig: Rig, checks: Checks, words: tuple[str, ...]) -> Figures:
    figures, found = ask(rig, *words)
    expect(words[0], checks[words](found), found)
    return figures


def measure(rig: Rig, shape: str) -> None:
    heading(f"A snapshot of {BLOCKS // 10**6} M blocks: {shape}")
    checks = take(rig, shape, BLOCKS // 10)[0]
    small = sorted(answer(rig, checks, ("types",))["wall"] for _ in range(3))[1]
    checks, pause = take(rig, shape, BLOCKS)
    row("the pause", f"{pause:.2f} s per GB of heap", "at most 2", pause <= 2)
    for words in checks:
        got = answer(rig, checks, words)
        seconds, each = got["wall"], got["resident"] / BLOCKS
        is_met = seconds <= SECONDS_MAX and each <= BYTES_MAX
        row(words[0], f"{seconds:.1f} s, {each:.1f} bytes a block", f"{SECONDS_MAX} s, {BYTES_MAX} bytes", is_met)
        if words == ("types",):
            row("  against a tenth of the blocks", f"{seconds / small:.1f}x {small:.2f} s", "at most 15x", seconds <= 15 * small)


def run(rig: Rig) -> None:
    library = rig.programs["record"].path.parent / ".libs"
    rig.compile("web", "web.c", [f"-I{HERE.parent}/src/include", f"-Wl,-rpath,{library}"], library)
    for shape in ("list", "random"):
        measure(rig, shape)
    (rig.folder / "report.html").unlink()
    rig.remove("record")
