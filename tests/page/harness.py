"""Makes reports, and runs each test_* function of some modules in a browser, printing TAP.

Usage: harness.py Chromium|Firefox MODULE..."""
import functools
import json
import math
import os
import pathlib
import shlex
import subprocess
import sys
import tempfile

import browser
import cases

SOURCE, BUILD = os.environ["LITL_SOURCE"], os.environ["LITL_BUILD"]


def run(*command, status=0, **variables):
    done = subprocess.run(command, env=dict(os.environ, **variables), text=True, errors="replace",
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == status, f"{command[:8]}: status {done.returncode}: {done.stdout}"


@functools.cache
def program(name):
    """Has no debug data, so that a site's name does not change with its line."""
    run(*shlex.split(os.environ["CC"]), "-O0", "-fno-builtin", "-D_GNU_SOURCE", "-o", name,
        f"{SOURCE}/tests/page/programs/{name}.c", f"-I{SOURCE}/src/include", f"-L{BUILD}/.libs",
        "-llitl", f"-Wl,-rpath,{BUILD}/.libs")
    return f"./{name}"


def report(*arguments):
    run("litl_heap", "report", "-o", "report.html", *arguments)
    return pathlib.Path("report.html")


def ask(command, *arguments):
    return json.loads(subprocess.run([command, "--json", *arguments], capture_output=True, check=True).stdout)


def bytes_text(count):
    unit = max(0, (count.bit_length() - 1) // 10)
    return f"{int(count * 10 / 1024 ** unit + 0.5) / 10} {' KMG'[unit]}iB" if unit else f"{count} B"


def time_text(ns):
    unit = sum(ns >= size for size in (1e3, 1e6, 1e9))
    # JavaScript rounds an exact half up.
    return f"{math.nextafter(ns / 1000 ** unit, math.inf):.3f} {['ns', 'us', 'ms', 's'][unit]}" if unit else f"{ns} ns"


def exact_rows(page, section):
    """Each figure of a table has its exact value as its title."""
    if page.texts(f"{section} .more button") == ["Show all"]:
        page.click(f"{section} .more button")
    return page.each(f"{section} tbody tr", "[...e.cells].map(cell => cell.title ? "
                     "Number(cell.title.replaceAll(',', '')) : cell.innerText.trim())")


def equal(got, expected):
    assert got == expected, f"got {got!r}, expected {expected!r}"


def check(case, page):
    """Every case also fails on a message in the console, and in Chromium on any request but the page's own."""
    try:
        case(page)
    finally:
        console = page.console()
        requests = page.requests() if isinstance(page, browser.Chromium) else []
    equal(console, [])
    assert set(requests) <= {page.url}, requests


def main():
    chosen = cases.choose(sys.argv[2:])
    with tempfile.TemporaryDirectory() as folder, getattr(browser, sys.argv[1])(folder) as page:
        os.chdir(folder)
        if isinstance(page, browser.Chromium):
            page.requests()
        return cases.run(chosen, lambda case: check(case, page))


if __name__ == "__main__":
    sys.exit(main())
