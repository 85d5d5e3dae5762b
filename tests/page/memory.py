"""Compares the page's figures on memory with litl_heap's, on forged traces with exact times."""
import functools
import itertools
import json
import math

import history
from browser import DOWN, END, HOME, RIGHT
from harness import ask, bytes_text, equal, exact_rows, report
from traces import START, Event, Process, write

MIB, MS = 1 << 20, 10**6
SPIKES = {101_300_000: 65 * MIB, 333_333_333: 30 * MIB, 905_000_001: 12 * MIB}


class Program:
    def __init__(self, rank=-1):
        self.process = Process(100 + rank, rank)
        self.addresses = itertools.count(1 << 32, 1 << 27)

    def hold(self, time, size, *stack, until=None):
        address = next(self.addresses)
        self.process.events.append(Event(START + time, "alloc", "malloc", address, size, size, stack))
        if until:
            self.process.events.append(Event(START + until, "free", "malloc", address))

    def write(self, path):
        self.process.events.sort(key=lambda event: event.time)
        return write(self.process, path)


@functools.cache
def spiky():
    """Each spike lasts a nanosecond. Each mark lies between two allocations that are as close."""
    program = Program()
    program.hold(0, 5 * MIB, "load", "main", until=1000 * MS)
    for time, size in SPIKES.items():
        program.hold(time, size, f"spike{size // MIB}", "main", until=time + 1)
    for n in range(8):
        time = (450 + 55 * n) * MS + n
        program.hold(time - 1, (n + 1) * 100_000, f"before{n}", "main", until=time + 5 * MS)
        program.process.events.append(Event(START + time, "event", f"m{n}"))
        program.hold(time + 1, 70_000, "after", "main")
    return program.write("spiky.litl")


@functools.cache
def bushy():
    """One large stack ends in `take`, and 1,500 tiny ones reach it through other callers."""
    program = Program()
    program.hold(0, 64 * MIB, "take", "large", "main")
    for n in range(1500):
        program.hold(n + 1, 100 + n % 7, "take", f"small{n}", f"group{n % 10}", "main")
    program.hold(2000, 10, "other", "main")
    return program.write("bushy.litl")


@functools.cache
def uneven():
    paths = []
    for rank in range(4):
        program = Program(rank)
        program.hold(0, 8 * MIB, "mesh", "main")
        program.hold(10, 1000 * (rank + 1), "halo", "main", until=40)
        if rank == 2:
            program.hold(20, 3 * MIB, "table", "main", until=30)
        program.hold(50 + rank, 500, "late", "main")
        paths.append(program.write(f"uneven.r{rank}.litl"))
    return paths


def expect_flame(page, trace, moment):
    top = ask("litl_heap", "top", "--at", moment, trace)
    assert page.text("#live .caption").startswith(f"{bytes_text(top['total'])} live at "), (moment, page.text("#live .caption"))
    for site in top["sites"][:2]:
        page.run("const input = document.querySelector('#live input'); input.value = arguments[0];"
                 "input.dispatchEvent(new Event('input'))", site["site"].split()[0])
        assert page.text("#live .found").startswith(f"{bytes_text(site['live_bytes'])} ("), (moment, site)


def test_a_click_on_a_spike_shows_that_spike(page):
    for width in 1200, 375:
        page.open(report(spiky()), width=width)
        page.type(".chart", HOME)
        (line,) = page.boxes(".series.heap")
        for time, size in SPIKES.items():
            page.point(line["x"] + line["width"] * time / 1e9 + 1, line["bottom"] - 20, click=True)
            assert page.text(".caption").startswith(bytes_text(
                ask("litl_heap", "top", f"--at={time}ns", spiky())["total"])), page.text(".caption")
            assert f"spike{size // MIB}" in page.texts(".frame .name")


def test_each_mark_shows_what_the_command_does(page):
    page.open(report(spiky()))
    labels = page.boxes(".mark")
    equal(len(labels), 8)
    for n, label in enumerate(labels):
        page.point(label["x"] + label["width"] / 2, label["y"] + label["height"] / 2, click=True)
        expect_flame(page, spiky(), f"m{n}")
    page.point(labels[3]["x"] - 4, labels[3]["y"] + 100, click=True)
    expect_flame(page, spiky(), "m3")


def test_the_menu_of_marks_follows_the_moment(page):
    page.open(report(spiky()))
    page.type("#timeline select", DOWN)
    expect_flame(page, spiky(), "m0")
    page.click("#live button", "At the end")
    equal(page.each("#timeline select", "e.selectedIndex"), [0])
    page.type("#timeline select", DOWN + DOWN)
    page.type(".chart", END)
    equal(page.each("#timeline select", "e.selectedIndex"), [0])


def test_the_chart_reads_out_by_keyboard(page):
    page.open(report(spiky()))
    page.type(".chart", HOME + RIGHT)
    equal(page.text("#timeline .readout"), "1.000 ms: heap 5.0 MiB")


def test_search_finds_all_the_bytes_in_tiny_frames(page):
    page.open(report(bushy()))
    page.type("#live input", " small ")
    tiny = sum(100 + n % 7 for n in range(1500))
    equal(page.text("#live .found"), f"{bytes_text(tiny)} (0.2%) under matching frames")
    equal(ask("litl_heap", "top", bushy())["sites"][0]["live_bytes"], 64 * MIB + tiny)


def test_search_says_what_it_cannot_see(page):
    page.open(report(bushy()))
    page.type("#live input", "small")
    page.type(".chart", END)
    page.run("for (let i = 0; i < 3; i++) document.querySelector('.chart')"
             ".dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowLeft'}))")
    assert page.text("#live .found").startswith("At least "), page.text("#live .found")
    assert page.text("#live .found").endswith("more could be in frames or names that this page leaves out")


def test_sites_are_found_by_any_caller_and_stay_open(page):
    page.open(report(bushy()))
    page.click("#sites summary", "take")
    page.click("#sites th button", "Calls")
    equal(page.texts(".callers li"), ["large at large.c:7", "main at main.c:7"])
    page.type("#sites input", "small1234 ")
    equal(page.texts("#sites summary"), ["take at take.c:7"])
    equal(page.texts(".callers li")[2:], ["also under small1234 at small1234.c:7"])


def test_a_rank_shows_its_sites_against_the_mean(page):
    page.open(report(*uneven()))
    peak = ask("litl_heap", "ranks", *uneven())["peak"]
    assert page.text(".why h3").startswith(f"What {peak['largest']} holds")
    equal(exact_rows(page, ".why")[:2], [[site[key] for key in ("excess_bytes", "largest_bytes", "mean_bytes", "site")]
                                         for site in peak["sites"]])
    page.click(".peers button", "rank 3")
    equal(exact_rows(page, ".why"), [[1500, 4000, 2500, "halo at halo.c:7"], [0, 8 * MIB, 8 * MIB, "mesh at mesh.c:7"]])
    page.click(".column")
    assert page.text(".why h3").startswith("What rank 0 holds")


def test_the_peak_is_the_commands(page):
    for traces in [spiky()], uneven():
        page.open(report(*traces))
        equal({row[6]: row[0] for row in exact_rows(page, "#sites") if row[0]},
              {site["site"]: site["live_bytes"] for site in ask("litl_heap", "top", "--at=peak", *traces)["sites"]})


def test_stored_moments_are_the_commands_in_jobs_that_fork_and_exec(page):
    for seed in 1, 6:
        traces = [write(process, f"history{n}.litl") for n, process in enumerate(history.make(seed))]
        page.open(report(*traces))
        memory = json.loads(page.run("return byId('data').textContent"))
        peak = ask("litl_heap", "top", "--at=peak", *traces)
        equal((memory["peak_bytes"], memory["peak_ns"]), (peak["total"], peak["at_ns"]))
        equal({site["site"]: site["peak_bytes"] for site in memory["sites"] if site["peak_bytes"]},
              {site["site"]: site["live_bytes"] for site in peak["sites"]})
        steps = [flame for flame in memory["flames"] if flame["kind"] == "step"]
        marks = [flame for flame in memory["flames"] if flame["kind"] == "mark"]
        equal(max(flame["total"] for flame in steps), peak["total"])
        for flame in steps[5:-1:60] + marks[:4]:
            equal(flame["total"], ask("litl_heap", "top", f"--at={flame['time_ns']}ns", *traces)["total"])


def test_no_column_is_cut_on_a_phone(page):
    page.open(report(*uneven()), width=375)
    assert page.run("return innerWidth") == 375
    equal(set(page.each("html, .wide, td, th", "e.scrollWidth - e.clientWidth")), {0})


def lab(colour):
    """CIE L*a*b* of a CSS rgb()."""
    parts = [int(part) / 255 for part in colour[4:-1].split(",")]
    linear = [part / 12.92 if part < 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
    x, y, z = (max(sum(a * b for a, b in zip(row, linear)), 0.0089) ** (1 / 3)
               for row in ((0.4339, 0.3762, 0.1899), (0.2126, 0.7152, 0.0722), (0.0177, 0.1095, 0.8728)))
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def test_the_maps_colours_are_far_apart(page):
    for theme in "light", "dark":
        page.open(report("--at=m7", spiky()), theme=theme)
        for colouring in "By state", "By site", "By age":
            page.click("#map button", colouring)
            colours = page.each("#map .swatch", "getComputedStyle(e).backgroundColor")
            close = [pair for pair in itertools.combinations(colours, 2) if math.dist(*map(lab, pair)) < 30]
            equal(close, [])
    page.click("#map .legend button", "free")
    equal(page.texts("#map .legend [aria-pressed=true]"), ["free"])
