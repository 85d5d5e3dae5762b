"""The size of the report's page on a large MPI job, and how soon it answers in Chromium."""

import importlib
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import waits
from rig import HERE, Rig, heading, row, timed

# Gives the milliseconds from each key until the next frame has been drawn.
PRESS_KEYS = """
const [keys, done] = arguments, times = [];
const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
(async () => {
    const rows = document.querySelector(".rows");

    rows.scrollIntoView();
    for (const key of keys) {
        await frame();
        const start = performance.now();
        rows.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        await frame();
        times.push(performance.now() - start);
    }
    done(times);
})();
"""
KEYS = ["+"] * 12 + ["PageDown", "ArrowDown", "ArrowRight", "Enter", "PageUp"] + ["-"] * 12 + ["Escape"]


def window(page: Any) -> str:
    return str(page.text("#calls .status").split(",")[0])


def try_in_browser(path: Path) -> None:
    sys.path.append(str(HERE.parent / "tests/page"))
    with tempfile.TemporaryDirectory() as folder, importlib.import_module("browser").Chromium(folder) as page:
        page.open(path)
        opening = page.run("return performance.getEntriesByType('navigation')[0].loadEventStart") / 1000
        whole = window(page)
        times = page.call("/execute/async", {"script": PRESS_KEYS, "args": [KEYS[:12]]})
        zoomed = window(page)
        times = sorted(times + page.call("/execute/async", {"script": PRESS_KEYS, "args": [KEYS[12:]]}))
        if zoomed == whole or window(page) != whole or page.console():
            raise SystemExit("the timeline should zoom in and out, with no message in the console")
    row("opening it in Chromium", f"{opening:.2f} s", "at most 2 s", opening <= 2)
    row("zooming and moving", f"{times[len(times) // 2]:.0f} ms, at most {times[-1]:.0f}", "at most 200 ms", times[-1] <= 200)


def run(rig: Rig) -> None:
    heading(f"The report on {waits.EVENTS // 10**6} million events of {waits.RANKS:,} MPI ranks")
    waits.compile_halo(rig)
    folder, path = rig.trace("page"), rig.folder / "job.html"
    rig.remove("page")
    folder.mkdir()
    subprocess.run([str(rig.programs["halo"].path), str(folder), str(waits.RANKS), str(waits.EVENTS)], stdout=subprocess.DEVNULL, check=True)
    figures = timed(rig, [rig.tool("litl_profile"), "report", "-o", str(path), str(folder)])
    rig.remove("page")
    size = path.stat().st_size
    row("the page", f"{size / 1e6:.1f} MB, in {figures['wall']:.0f} s and {figures['resident'] / 2**20:.0f} MiB", "under 10 MB", size < 10e6)
    if shutil.which("chromium") and shutil.which("chromedriver"):
        try_in_browser(path)
    else:
        row("in a browser", "skipped: it needs chromium and chromedriver")
    path.unlink()
