"""Each format's own reader finds in the export of a part what it finds in that window of the whole."""

import json
import re
import subprocess

import timeline_compare
from answers import FIRST, STARTS, output_of, rows
from parts import whole_and_part
from traces import ask, expect

WINDOW = [f"--from={FIRST}ns", "--until=90us"]


def convert(*words):
    done = subprocess.run(["litl_convert", *words], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_timelines_start_and_end_with_the_window():
    _, whole, part = whole_and_part(2, STARTS, 90_000)
    for kind in timeline_compare.Perfetto, timeline_compare.Chrome, timeline_compare.Paje, timeline_compare.Otf2:
        paths = [f"{name}.{kind.ending}" for name in ("whole", "part")]
        convert("-o", paths[0], *WINDOW, whole)
        assert "from 55.000 us until 90.000 us" in convert("-o", paths[1], part)
        wanted, found = kind().read(paths)
        for rank in range(len(STARTS)):
            assert wanted[rank].samples and wanted[rank].threads
            expect(found[rank].samples, wanted[rank].samples, kind)
            expect(list(found[rank].threads.values()), list(wanted[rank].threads.values()), kind)


def test_formats_of_events_have_the_older_ones_too():
    _, _, part = whole_and_part(2, STARTS, 90_000)
    older = sum("carried" in row or "earlier" in row for row in rows(part))
    assert f"lose that mark, which litl_print shows ({older})" in convert("-o", "part.ctf", part)
    expect(len(output_of("babeltrace2", "part.ctf").splitlines()), len(rows(part)))
    convert("-o", "part.trace", part)
    expect(len(rows("part.trace")), len(rows(part)))


def test_profiles_are_of_the_window():
    _, whole, part = whole_and_part(2, STARTS, 90_000)
    for weight, window in ("live", WINDOW[1:]), ("allocated", WINDOW), ("time", WINDOW):
        words = ["litl_convert", "--to=folded", "-o", "-", f"--weight={weight}"]
        expect(*([line for line in sorted(output_of(*words, *rest).splitlines()) if ";" in line]
                 for rest in ([part], [*window, whole])), weight)


def test_the_page_has_older_blocks_and_the_windows_time():
    _, _, part = whole_and_part(2, STARTS, 90_000)
    for command in "litl_heap", "litl_profile":
        output_of(command, "report", "-o", "part.html", part)
        with open("part.html") as page:
            data = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page.read(), re.S)[1])
        stats = ask("stats", part)
        expect(data, {"kept": stats["kept"], "time": {"run_ns": 35_000},
                      **{key: stats[key] for key in ("peak_bytes", "peak_ns", "bytes_used", "allocations")}})
        assert "from 55.000 us until 90.000 us" in data["notes"][0]
