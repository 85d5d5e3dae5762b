"""Compares what the page shows, as it is clicked through, with what programs/known.c does."""
import functools
import os
import re
import shlex

from browser import BACKSPACE, DOWN, END, ENTER, ESCAPE, HOME, LEFT, RIGHT
from harness import SOURCE, equal, program, report, run


@functools.cache
def known():
    run("litl_record", "-o", "known.litl", "--", program("known"))
    return "known.litl"


@functools.cache
def job():
    for rank in "0123":
        run("litl_record", "-o", "job.litl", "--", program("known"), OMPI_COMM_WORLD_RANK=rank)
    return [f"job.r{rank}.litl" for rank in "0123"]


def key_figures(page):
    return {label: rest for label, *rest
            in page.each("#figures > div", "[...e.children].map(part => part.textContent)")}


def widths(page, *names):
    """Of these frames, in percent of the graph's; None for one that is not drawn."""
    drawn = dict(page.each(".frame", "[e.firstChild?.textContent ?? '', "
                                     "Math.round(200 * e.offsetWidth / e.parentNode.offsetWidth)]"))
    return [drawn[name] / 2 if name in drawn else None for name in names]


def site_names(page):
    return [name.split()[0] for name in page.texts("#sites summary")]


def test_header_has_the_command_the_finding_and_the_figures(page):
    page.open(report(known()))
    figures = key_figures(page)
    equal(page.text("#command"), "./known")
    equal(page.text("h1"), "The heap peaks at 8.0 MiB, 50.0% from factor (known)")
    equal(figures["Peak"][0], "8.0 MiB")
    equal(figures["Live at the end"], ["10.0 KiB", "in 10 blocks"])
    equal(figures["Allocations"], ["5,015", "and 5,005 frees"])
    equal(page.texts("#notes li") + page.texts("#ranks"), [])


def test_header_starts_with_a_death_and_its_failed_allocation(page):
    run(*shlex.split(os.environ["CC"]), "-g", "-fno-builtin", "-o", "starved", f"{SOURCE}/tests/answers/programs/starved.c")
    run("litl_record", "-o", "starved.litl", "./starved", "crash", status=-11)
    page.open(report("starved.litl"))
    death, failure, stack = page.texts("#alerts li")
    assert "was killed by SIGSEGV" in death and "1 allocation failed" in failure, (death, failure)
    assert "main at starved.c:17" in stack, stack


def test_flame_graph_zooms_in_and_out(page):
    names = "main", "factor", "load_mesh", "read_cells", "read_faces"
    page.open(report(known()))
    equal(widths(page, *names), [100, 50, 50, 37.5, 12.5])
    page.click(".frame", "load_mesh")
    equal(widths(page, *names), [100, None, 100, 75, 25])
    equal(page.text("#live .readout"), "4.0 MiB (50.0%): load_mesh")
    page.click("#live button", "Reset zoom")
    equal(widths(page, *names), [100, 50, 50, 37.5, 12.5])
    page.click("#live button", "At the end")
    equal(widths(page, "remember", "load_mesh"), [100, None])
    assert page.text(".caption").startswith("10.0 KiB live at the end (")


def test_a_narrow_frame_keeps_the_function_and_gives_up_its_scopes(page):
    page.open(report(known()))
    for parts in (["LAMMPS_NS::Memory::", "srealloc", "(void*, std::size_t)"],
                  ["void mesh::(anonymous namespace)::Grid<a::b>::", "fill<c::d>", "(int) const"],
                  ["linear_algebra::Matrix::", "operator()", "(int)"],
                  ["linear_algebra::Matrix::", "operator<<", "(a::b)"]):
        page.run("""const frame = makeFlameFrame({name: arguments[0], value: 1, depth: 0}, 0, 10, bytesText);
                    document.querySelector(".frames").replaceChildren(frame);""", "".join(parts))
        equal(page.each(".name > span", "[e.textContent, e.scrollWidth <= e.clientWidth]"),
              [[part, part == parts[1]] for part in parts])


def test_flame_graph_follows_the_keyboard(page):
    page.open(report(known()))
    page.click(".frame", "load_mesh")
    page.type(".flame", DOWN + RIGHT + ENTER)
    equal(page.text("#live .readout"), "1.0 MiB (12.5%): read_faces")
    equal(widths(page, "read_faces", "read_cells"), [100, None])
    page.type(".flame", ESCAPE)
    equal(widths(page, "read_faces", "read_cells"), [12.5, 37.5])


def test_search_counts_nested_matches_once(page):
    page.open(report(known()))
    page.type("#live input", "AD_")
    equal(page.texts(".match .name"), ["load_mesh", "read_cells", "read_faces"])
    equal(page.text(".found"), "4.0 MiB (50.0%) under matching frames")
    page.type("#live input", "c")
    equal(page.text(".found"), "3.0 MiB (37.5%) under matching frames")
    page.click("#live button", "At the end")
    equal(page.text(".found"), "No match")


def test_a_second_flame_graph_leaves_the_first_alone(page):
    page.open(report(known()))
    page.run("makeFlameGraph(byId('sizes'), {names: ['owner', 'owned'], nodes: [0, 0, 0, 0, 1, 1]})"
             ".show({self: [1, 100, 2, 300], left_out: 0}, 'Retained')")
    page.type("#sizes input", "ed")
    page.click("#sizes .frame", "owned")
    equal(page.texts(".found"), ["", "300 B (75.0%) under matching frames"])
    equal(widths(page, "owned", "factor"), [100, 50])


def test_chart_picks_a_moment(page):
    page.open(report(known()))
    equal(page.texts(".mark"), ["rest", "rested"])
    (rest,) = page.boxes(".mark-ticks")
    middle = rest["x"] + rest["width"] / 2
    page.point(middle, rest["y"] + 60, click=True)
    assert re.fullmatch(r"4\.0 MiB live at [\d.]+ m?s, the highest point near there",
                        page.text(".caption"))
    assert re.search(r": heap 4\.0 MiB, resident [\d.]+ MiB, mapped 2\.0 MiB$",
                     page.text("#timeline .readout"))
    equal(widths(page, "read_cells", "factor"), [75, None])
    (picked,), (chart,) = page.boxes(".picked"), page.boxes(".chart")
    assert abs(picked["x"] + picked["width"] / 2 - middle) <= chart["width"] / 200 + 1
    page.type(".chart", RIGHT)
    assert page.boxes(".picked")[0]["x"] > picked["x"]
    page.type(".chart", LEFT)
    equal(page.boxes(".picked"), [picked])
    page.type(".chart", END)
    equal(widths(page, "remember"), [100])
    page.type("#timeline select", DOWN)
    (picked,) = page.boxes(".picked")
    assert abs(picked["x"] + picked["width"] / 2 - rest["x"]) <= chart["width"] / 100


def test_chart_scales_to_the_series_that_are_on(page):
    page.open(report(known()))
    page.click("input[name=resident]")
    equal(page.texts(".byte-tick"), ["0 B", "2 MiB", "4 MiB", "6 MiB", "8 MiB"])
    (heap,), (mapped,) = page.boxes(".series.heap"), page.boxes(".series.mapped")
    equal(round(heap["height"] / mapped["height"], 1), 4)
    equal(page.boxes(".series.resident"), [])


def test_starts_at_the_moment_that_was_asked_for(page):
    page.open(report("--at=rested", known()))
    equal(key_figures(page)["Live at rested"], ["4.0 MiB", "in 4 blocks"])
    assert page.text(".caption").startswith("4.0 MiB live at rested (")
    equal(page.texts("#live [aria-pressed=true]"), ["At rested"])


def test_sites_sort_filter_and_show_callers(page):
    page.open(report(known()))
    equal(site_names(page)[:3], ["factor", "read_cells", "read_faces"])
    page.click("#sites th button", "Live")
    equal(page.rows("#sites")[0][:6], ["0 B", "10.0 KiB", "10", "10.0 KiB", "10", "0"])
    page.click("#sites th button", "Calls")
    equal(site_names(page)[:3], ["churn", "remember", "read_cells"])
    page.click("#sites th button", "Calls")
    equal(site_names(page)[2:], ["read_cells", "remember", "churn"])
    page.click("#sites th button", "Site")
    equal(site_names(page), ["churn", "factor", "read_cells", "read_faces", "remember"])
    page.type("#sites input", "load_mesh")
    equal(site_names(page), ["read_cells", "read_faces"])
    equal(page.texts(".callers li"), [])
    page.type("#sites summary", ENTER)
    equal(page.texts(".callers li")[:2], ["load_mesh (known)", "main (known)"])
    page.type("#sites input", BACKSPACE * 9)
    equal(page.text("#sites .count"), "5 of 5 rows")


def test_histograms_put_blocks_in_their_classes(page):
    page.open(report(known()))
    equal([row for row in page.rows("#sizes") if row[1] != "0"],
          [["0 B", "1", "0 B"], ["32 B to < 64 B", "4,999", "156.2 KiB"],
           ["512 B to < 1 KiB", "10", "10.0 KiB"], ["1 MiB to < 2 MiB", "4", "4.0 MiB"],
           ["4 MiB to < 8 MiB", "1", "4.0 MiB"]])
    lifetimes = page.rows("#lifetimes")
    equal(sum(int(count.replace(",", "")) for _, count in lifetimes), 5005)
    # The mesh outlives a sleep of 200 ms, which is in the class from 2^27 ns.
    first = [name for name, _ in lifetimes].index("134 ms to < 268 ms")
    assert sum(int(count) for _, count in lifetimes[first:]) >= 4


def test_ranks_stand_side_by_side(page):
    page.open(report(*job()))
    equal(page.text("#ranks .status"), "Rank 3 peaks at 20.0 MiB, 1.43 times the mean of 14.0 MiB")
    heights = [box["height"] for box in page.boxes(".column .peak")]
    equal([round(20 * height / heights[3]) for height in heights], [8, 12, 16, 20])
    equal(page.rows("#ranks .peers")[0][:5], ["20.0 MiB", "10.0 KiB", "20.2 MiB", "5,015", "rank 3"])
    page.click("#ranks .peers th button", "Process")
    equal([row[0] for row in page.rows("#ranks .peers")], ["8.0 MiB", "12.0 MiB", "16.0 MiB", "20.0 MiB"])


def cells_by_label(page):
    """How many of the canvas's cells have each colour of the legend."""
    # Reading the page's own canvas twice would put a warning in the console.
    pixels = page.run("""const canvas = document.querySelector("canvas"), {width, height} = canvas;
                         const copy = new OffscreenCanvas(width, height).getContext("2d");
                         copy.drawImage(canvas, 0, 0);
                         return [...copy.getImageData(0, 0, width, height).data];""")
    colours = ["rgb({}, {}, {})".format(*pixels[at:at + 3]) for at in range(0, len(pixels), 4)]
    legend = page.each(".legend li",
                       "[e.textContent, getComputedStyle(e.querySelector('.swatch')).backgroundColor]")
    return {label: colours.count(colour) for label, colour in legend if colour in colours}


def test_map_has_three_colourings_in_both_themes(page):
    ground = {"a gap, folded": 2, "free": 2560 // 8}
    for theme in "light", "dark":
        page.open(report("--heap=pool", known()), theme=theme)
        equal(cells_by_label(page), {**ground, "used": 1536 // 8})
        page.click("#map button", "By site")
        equal(cells_by_label(page), {**ground, "1.0 KiB: node": 128, "512 B: edge": 64})
        page.click("#map button", "By age")
        equal([count for label, count in cells_by_label(page).items() if label.endswith(" old")],
              [64, 128])


def test_map_says_when_it_shows_much_less_than_the_peak(page):
    page.open(report(known()))
    assert page.text("#map h2").startswith("Address map at the end (")
    assert "Only 10.0 KiB in all were live then, against 8.0 MiB at the" in page.text("#map .hint")
    page.open(report("--at=peak", known()))
    assert page.text("#map h2").startswith("Address map at the peak (")
    assert "Only" not in page.text("#map .hint")


def test_map_names_the_address_under_the_pointer(page):
    page.open(report("--heap=pool", known()))
    page.click("#map button", "By site")
    (box,), (columns,) = page.boxes("canvas"), page.each("canvas", "e.width")
    size = box["width"] / columns
    for cell, text in ((127, "0x103f8: 1.0 KiB: node"), (128, "0x10400: free"),
                       (257, "a gap, folded"), (258 + 64, "0x70000200: 512 B: edge")):
        page.point(box["x"] + (cell % columns + 0.5) * size,
                   box["y"] + (cell // columns + 0.5) * size)
        equal(page.text("#map .readout"), text)
    page.type(".cells", HOME + RIGHT)
    equal(page.text("#map .readout"), "0x10008: 1.0 KiB: node")
    page.type(".cells", END)
    equal(page.text("#map .readout"), "0x700007f8: free")


def test_a_killed_run_says_so(page):
    run("litl_record", "-o", "killed.litl", "--", program("known"), "die", status=-9)
    page.open(report("killed.litl"))
    equal(key_figures(page)["Live at the end"], ["4.0 MiB", "in 4 blocks"])
    assert "1 process did not finish" in page.text("#notes")


def test_a_sampled_run_claims_no_free_space(page):
    run("litl_record", "--sample=4K", "-o", "sampled.litl", "--", program("known"))
    page.open(report("sampled.litl"))
    equal(key_figures(page)["Free at the end"][0], "unknown")
    assert "Sampled every 4.0 KiB: the figures are estimates" in page.text("#notes")


def test_fits_a_narrow_window(page):
    page.open(report(*job()), width=360)
    equal(page.each("html", "e.scrollWidth - e.clientWidth"), [0])
    assert max(box["right"] for box in page.boxes("td, th, .series, canvas, .bar *")) <= 360


def test_retained_tree_shows_who_holds_the_memory(page):
    def drawn():
        return dict(page.each("#retained .frame", "[e.firstChild?.textContent ?? '', "
                                                  "Math.round(100 * e.offsetWidth / e.parentNode.offsetWidth)]"))

    run("litl_record", "--snapshot=call", "-o", "holders.litl", "--", program("holders"))
    page.open(report("holders.litl"))
    assert page.text("#retained .caption").startswith("1000.0 KiB in snapshot 1;")
    wanted = {"global scene": 60, "mesh": 60, "texture": 40, "several roots": 30, "font": 30,
              "nothing (lost)": 10, "draft": 10}
    equal({name: drawn().get(name) for name in wanted}, wanted)
    assert page.text("#timeline select").startswith("Marks (1)"), "naming a block is no mark"
    page.click("#retained .frame", "mesh")
    equal((drawn()["texture"], drawn().get("font")), (67, None))
    page.open(report(known()))
    equal(page.texts("#retained"), [])
