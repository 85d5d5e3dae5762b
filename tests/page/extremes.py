"""Checks the page on names that look like markup, and on a trace that exceeds all its bounds."""
import concurrent.futures
import glob
import itertools
import re

from harness import equal, program, report, run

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
    equal([row[5] for row in page.rows("#ranks")], [HOST, HOST])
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
    equal(page.text(".found"), "2.2 MiB (44.8%) under matching frames")
    kept = re.match(r"Marks \((\d+) of 6,000\)", page.text("#timeline select"))
    assert 125 < int(kept[1]) <= 500
    labels = page.boxes(".mark")
    assert labels and not any(overlap(*pair) for pair in itertools.combinations(labels, 2))
    assert "Of 60,001 sites" in page.text("#sites .hint")
    assert page.text("#ranks .status").endswith("among the 1,024 largest of 1,031")
    page.click("#ranks button", "Show all")
    equal(page.text("#ranks .count"), "1,024 of 1,024 rows")
    equal(page.each("html", "e.scrollWidth - e.clientWidth"), [0])
