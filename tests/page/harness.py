"""Makes reports, and runs each test_* function of the modules named as arguments, printing TAP."""
import functools
import os
import pathlib
import shlex
import subprocess
import sys
import tempfile

import cases
from browser import Browser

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


def equal(got, expected):
    assert got == expected, f"got {got!r}, expected {expected!r}"


def check(case, page):
    """Every case also fails on a message in the console, and on any request but the page's own."""
    try:
        case(page)
    finally:
        console, requests = page.console(), page.requests()
    equal(console, [])
    equal(set(requests), {page.url})


def main():
    chosen = cases.choose(sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder, Browser(folder) as page:
        os.chdir(folder)
        page.requests()
        return cases.run(chosen, lambda case: check(case, page))


if __name__ == "__main__":
    sys.exit(main())
