"""Checks the page on names that look like markup, and on a trace that exceeds all its bounds."""
import concurrent.futures
import glob
import itertools
import re

from awkward import BEGIN, END, Process
from browser import DOWN, ENTER, RIGHT
from harness import ask, equal, exact_rows, program, report, run

TEXT = "</script><!--<img src=text onerror=alert(1)>&amp;\"'\\"
FUNCTION = "</script><img src=function onerror=alert(1)><!--"
HOST = "<!--<script></script><img src=host onerror=alert(1)>"


def record_two_ranks(name, *arguments):
    """Rank 0's sites are functions. Rank 1 takes no stacks, so that its sites are types."""
    for rank, options in ("0", ["--event-stacks"]), ("1", []):
        run("litl_record", *options, "-o", f"{name}.litl", "--", program(name), *arguments,
            OMPI_COMM_WORLD_RANK=rank)


def test_markup_in_names_stays_text(page):
    record_two_ranks("markup", TEXT)
    page.open(report("--heap", TEXT, "markup.r0.litl", "markup.r1.litl"))
    equal(page.text("#command"), f"./markup {TEXT}")
    equal(page.text("#heap"), f'The heap "{TEXT}" of')
    page.click("#live button", "At the end")
    assert {FUNCTION, TEXT} <= set(page.texts(".frame .name"))
    equal(page.texts(".mark")[0], TEXT[:21] + "\u2026")
    equal(page.run("return document.querySelector('select').options[1].text").split(": ")[1], TEXT)
    equal([row[5] for row in page.rows("#ranks .peers")], [HOST, HOST])
    page.click(".frame", FUNCTION)
    assert page.text("#live .readout").endswith(f"%): {FUNCTION}")
    equal({row[6] for row in page.rows("#sites")}, {f"{FUNCTION} (markup)", TEXT})
    page.click("#map button", "By site")
    assert {f"4.0 KiB: {TEXT}", f"4.0 KiB: {FUNCTION} (markup)"} & set(page.texts(".legend li"))
    equal(page.run("return [document.images.length, document.scripts.length]"), [0, 2])


def test_the_policy_stops_requests_and_markup(page):
    run("litl_record", "-o", "plain.litl", "--", program("markup"), "plain")
    page.open(report("--heap=plain", "plain.litl"))
    equal(page.run("return fetch('data:,').then(() => 'fetched', () => 'refused')"), "refused")
    equal(page.run("try { document.body.innerHTML = '<b>' } catch (error) { return error.name }"),
          "TypeError")
    assert any("Content Security Policy" in message for message in page.console())


def overlap(a, b):
    return (a["left"] < b["right"] and b["left"] < a["right"] and
            a["top"] < b["bottom"] and b["top"] < a["bottom"])


def test_a_huge_trace_makes_a_small_page_that_works(page):
    with concurrent.futures.ThreadPoolExecutor() as pool:
        others = pool.submit(run, program("crowd"), "1029", LITL_BUFFER_SIZE="64K")
        record_two_ranks("crowd")
        others.result()
    path = report("--heap=crowd", *glob.glob("crowd.r*.litl"))
    assert 1e6 < path.stat().st_size < 10e6, path.stat().st_size
    page.open(path)
    # Two ranks have 9,800 blocks of 64 bytes and 200 of 8 KiB; the others 2 to 1,030 bytes.
    page.click("#live button", "At the end")
    assert page.text(".caption").startswith("4.8 MiB live at the end"), page.text(".caption")
    page.type("#live input", "descend")
    assert page.text(".found").startswith("At least 2.2 MiB (44.8%) under matching frames; up to "), page.text(".found")
    kept = re.match(r"Marks \((\d+) of 6,000\)", page.text("#timeline select"))
    assert 125 < int(kept[1]) <= 500
    labels = page.boxes(".mark")
    assert labels and not any(overlap(*pair) for pair in itertools.combinations(labels, 2))
    assert "Of 60,001 sites" in page.text("#sites .hint")
    assert page.text("#ranks .status").endswith("these are the 1,024 largest of 1,031")
    page.click("#ranks .peers button", "Show all")
    equal(page.text("#ranks .peers .count"), "1,024 of 1,024 rows")
    equal(page.each("html", "e.scrollWidth - e.clientWidth"), [0])


def test_a_large_job_is_summed_and_says_so(page):
    run(program("ranks"), "1000", "400", LITL_BUFFER_SIZE="64K")
    traces = glob.glob("ranks.r*.litl")
    path = report(*traces)
    assert path.stat().st_size < 10e6, path.stat().st_size
    page.open(path)
    equal({row[-1]: row[:3] for row in exact_rows(page, "#regions")},
          {each["name"]: [each["exclusive_ns"], each["inclusive_ns"], each["calls"]]
           for each in ask("litl_profile", "flat", *traces)["regions"]})
    assert re.match(r"Of 401,000 calls, the 1\d\d,\d{3} longest are here", page.text("#calls > .hint"))
    page.type(".rows", DOWN + RIGHT + ENTER)
    assert page.text("#calls .readout").startswith("Rank 1: solve, "), page.text("#calls .readout")
    page.open(report("--rank=1", *page.text("#calls code").split(), *traces))
    equal(page.text("#calls > .hint"), "")
    equal({row[-1]: row[2] for row in exact_rows(page, "#regions")}, {"solve": 1, "step": 400})


def test_the_steps_of_a_summed_row_hold_all_its_time(page):
    # Of each 100 ns, a span takes 80 in the first half of the run, and 20 in the second.
    process = Process("dense.litl", 7, 0)
    process.thread(7, "main")
    for step in range(160_000):
        length = 80 if step < 80_000 else 20
        process.add(BEGIN, "early" if length == 80 else "late", gap=0 if not step else 20 if step <= 80_000 else 80)
        process.add(END, "early" if length == 80 else "late", gap=length)
    process.write()
    page.open(report("dense.litl"))
    assert "The others, of up to 20 ns, are summed in steps of 7.813 us" in page.text("#calls > .hint")
    (box,) = page.boxes("#calls canvas")
    for part, words in (0.3, "80% compute, 20% outside any span; the most of any span is in early"), \
                       (0.8, "20% compute, 80% outside any span; the most of any span is in late"):
        page.point(box["x"] + part * box["width"], box["y"] + 5)
        assert page.text("#calls .readout").endswith(words), page.text("#calls .readout")
