"""Compares the page's timeline, flame graph and regions with forged spans, and with litl_profile."""
import filecmp
import functools
import pathlib

from browser import DOWN, END, ENTER, ESCAPE, PAGE_DOWN, RIGHT
from harness import ask, equal, exact_rows, report, run
from memory import spiky
from traces import START, Event, Process, write

MS = 10**6
MARKUP = "</script><img src=x onerror=alert(1)>"


def span(name, begin, end, thread=0):
    return [Event(START + time, kind, name, thread=thread) for kind, time in (("begin", begin), ("end", end)) if time is not None]


def write_rank(name, rank, events):
    return write(Process(100 + 10 * rank, rank, events=sorted(events, key=lambda event: event.time)), f"{name}.r{rank}.litl")


@functools.cache
def phases(has_heap=False):
    """Rank 1 assembles for longer, has a call of 40 ns, and a second thread whose span never ends."""
    heap = [Event(START + 600 * MS, "alloc", "malloc", 1 << 20, 1 << 20, 1 << 20, ("grow",))] * has_heap
    return [write_rank(f"phases{has_heap}", rank,
                       span("solve", 0, 1000 * MS) + span("assemble", 100 * MS, (300 + 200 * rank) * MS) + heap +
                       (span(MARKUP, 700 * MS, 700 * MS + 40) + span("write", 900 * MS, None, thread=1)) * rank)
            for rank in (0, 1)]


def sections(page):
    return page.each("section", "e.id")


def readout(page):
    return page.text("#calls .readout")


def plot_x(page, part):
    (box,) = page.boxes("#calls canvas")
    return box["x"] + 66 + part * (box["width"] - 76)


def test_both_commands_write_one_page_with_the_sections_that_have_data(page):
    on_time, on_memory = ["calls", "paths", "regions"], ["timeline", "live", "sites", "sizes", "lifetimes"]
    for traces, wanted in ((phases(), on_time), ([spiky()], on_memory + ["map"]),
                           (phases(True), on_time + on_memory + ["ranks", "map"])):
        run("litl_profile", "report", "-o", "profile.html", *traces)
        page.open(report(*traces))
        assert filecmp.cmp("profile.html", "report.html", shallow=False)
        equal(sections(page), wanted)
    run("litl_heap", "report", "--at=peak", "-o", "none.html", *phases(), status=1)
    run("litl_profile", "report", "-o", "none.html", write_rank("bare", 0, [Event(START, "event", "x")]), status=1)
    run("litl_profile", "report", "--thread=nobody", "-o", "none.html", *phases(), status=1)
    assert not pathlib.Path("none.html").exists()


def test_regions_and_their_flame_graph_are_the_commands(page):
    page.open(report(*phases()))
    regions = ask("litl_profile", "flat", *phases())["regions"]
    equal([[*row[:3], row[-1]] for row in exact_rows(page, "#regions")],
          [[each[key] for key in ("exclusive_ns", "inclusive_ns", "calls", "name")] for each in regions])
    equal(exact_rows(page, "#regions")[1], [600 * MS, 600 * MS, 2, 300 * MS, 400 * MS, "rank 1", "assemble"])
    page.type("#paths input", "assemble")
    assert page.text("#paths .found").startswith("600.000 ms ("), page.text("#paths .found")


def test_the_keyboard_reaches_every_call(page):
    page.open(report(*phases()))
    page.type(".rows", RIGHT + RIGHT)
    equal(readout(page), "Rank 0: assemble, 200.000 ms from 100.000 ms")
    page.type(".rows", DOWN)
    equal(readout(page), "Rank 1: assemble, 400.000 ms from 100.000 ms")
    page.type(".rows", RIGHT + ENTER)
    assert readout(page).endswith(f": {MARKUP}, 40 ns from 700.000 ms"), readout(page)
    equal(page.text("#calls .status"), "100 ns from 700.000 ms")
    (ring,) = page.boxes("#calls .ring")
    assert abs(ring["x"] - plot_x(page, 0.3)) < 2 and abs(ring["right"] - plot_x(page, 0.7)) < 2
    page.type(".rows", DOWN + END + ESCAPE)
    assert "write, " in readout(page) and readout(page).endswith("with no end in this part of the trace"), readout(page)
    equal(page.text("#calls .status"), "1.000 s from 0 ns")
    page.type(".rows", "+" + PAGE_DOWN)
    equal(page.text("#calls .status"), "500.000 ms from 500.000 ms")
    equal(page.text("#calls > .hint"), "")
    equal(page.run("return document.images.length"), 0)


def painted(page, part, y):
    """The legend's entry for the colour at a place, or None."""
    colour = page.run("""const canvas = document.querySelector("#calls canvas");
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.drawImage(canvas, -Math.round(66 + arguments[0] * (canvas.width - 76)), -arguments[1]);
        return `rgb(${copy.getImageData(0, 0, 1, 1).data.slice(0, 3).join(", ")})`;""", part, y)
    return dict(page.each("#calls .legend li", "[getComputedStyle(e.firstChild).backgroundColor, e.textContent]")).get(colour)


def test_calls_are_painted_in_their_place_under_memory(page):
    for width, theme in (1200, "light"), (375, "dark"):
        page.open(report(*phases(True)), width=width, theme=theme)
        equal([painted(page, part, 30) for part in (0.09, 0.11, 0.28, 0.31)], [None, "compute", "compute", None])
        equal(set(page.each("html, .wide, td, th", "e.scrollWidth - e.clientWidth")), {0})
        (box,) = page.boxes("#calls canvas")
        page.drag(plot_x(page, 0.5), box["y"] + 5, plot_x(page, 0.75))
        for part, heap in (0.3, "0 B"), (0.5, "2.0 MiB"):
            page.point(plot_x(page, part), box["y"] + 5)
            equal(readout(page), f"Rank 0: solve, 1.000 s from 0 ns; heap {heap}")
        rises = page.run("""const path = document.querySelector("#calls .series");
            return [...arguments].map(x => path.isPointInFill(new DOMPoint(x, 30)));""",
                         *(plot_x(page, part) - box["x"] for part in (0.35, 0.45)))
        equal(rises, [False, True])


def test_a_window_of_time_clips_the_calls(page):
    page.open(report("--from=200ms", "--until=400ms", "--rank=1", *phases()))
    equal(page.text("#calls .status"), "200.000 ms from 200.000 ms")
    page.type(".rows", RIGHT + RIGHT)
    assert "assemble, 200.000 ms from 200.000 ms" in readout(page), readout(page)
