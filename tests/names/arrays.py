"""Checks the names of Fortran's arrays against a program in which each has its own size."""

import functools
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

from traces import expect

MAIN = Path(os.environ["LITL_SOURCE"], "tests/names/programs/arrays.f90").read_text()
FIXED = """\
      SUBROUTINE FIXED(N)
      REAL, ALLOCATABLE :: A(:), B(:), LONGNAME(:), T(:), S(:)
   10 ALLO CATE (A(N + 40),                                             ALLOCATE
C     ALLOCATE (WRONG(N))
     !  B(N + 41))                                                      (B, C)
      IF (N .GT. 0) ALLOCATE (LONG
*
     1NAME(N + 42))
\tALLOCATE (T(N
\t1 + 43)); ALLOCATE (S(N + 44))
      CALL KEEP(A); CALL KEEP(B); CALL KEEP(LONGNAME); CALL KEEP(T)
      CALL KEEP(S)
      END
!= 40 a|a, b != 41 b|a, b != 42 longname != 43 t != 44 s
"""
PREPROCESSED = """\
#define SIZE(more) n + 50 + more
#define MAKE(name) allocate(name(n + 51))
#define alias hidden
subroutine preprocessed(n)
  real, allocatable :: a(:), b(:), c(:), d(:), e(:), hidden(:)
  allocate(a(SIZE(0)))
  MAKE(b)
  allocate(c(n + 52), &
#ifdef NEVER
    d(n), &
#endif
    e(n + 53))
  allocate(alias(n + 54))
  call keep(a); call keep(b); call keep(c); call keep(e); call keep(hidden)
end
!= 50 a != 51 - != 52 - != 53 - != 54 -
"""
SOURCES = {"far.f90": "module far\n  real, allocatable :: distant(:)\nend module\n", "arrays.f90": MAIN,
           "fixed.f": FIXED.replace("\n", "\r\n"), "macros.F90": PREPROCESSED}
PAIR = """\
program pair
  real, allocatable :: a(:), b(:), c(:)
  allocate(a(1001), b(1002))
  allocate(c(1003))
  call keep(a); call keep(b); call keep(c)
end
"""


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, (command, done.stderr)
    return done


def ask(*words):
    return json.loads(run("litl_heap", *words, "--json").stdout)


@functools.cache
def keeper():
    Path("keep.c").write_text("void keep_(void) {}\nvoid keep_text_(void) {}\nvoid keep_grid_(void) {}\n")
    run(*shlex.split(os.environ["CC"]), "-c", "keep.c")
    return "keep.o"


def record(name, sources, *flags):
    os.makedirs(name, exist_ok=True)
    for file, text in sources.items():
        Path(name, file).write_bytes(text.encode())
    run(os.environ.get("LITL_TEST_FC", "gfortran"), "-g", "-w", "-fallow-argument-mismatch", f"-J{name}", *flags, "-o",
        f"{name}/app", *(f"{name}/{file}" for file in sources if not file.endswith(".inc")), keeper())
    run("litl_record", "--snapshot=exit", "-o", f"{name}.litl", f"{name}/app")
    return f"{name}.litl"


@functools.cache
def whole(*flags):
    return record("whole" + "".join(flags), {"arrays.inc": "\ufeff  allocate(h(n + 19))\r\n", **SOURCES}, *flags)


def rows(trace, *options):
    return ask("top", "--by=allocated", "--limit=0", *options, trace)["sites"]


def names(trace, *options):
    return sorted(row.get("variable", "-") for row in rows(trace, *options) if row.get("function") == "pair")


def check_whole(trace, must_tell_apart):
    """Each site must have exactly the bytes of the arrays that it names."""
    sites = [row for row in rows(trace) if "variable" in row]
    wanted = {}
    for size, choices in re.findall(r"!= (\d+) (.+?)(?= !=|\r?$)", "".join(SOURCES.values()), re.M):
        if choices != "-":
            own, _, together = choices.partition("|")
            is_joined = together and not must_tell_apart and any(row["variable"] == together for row in sites)
            wanted.setdefault(together if is_joined else own, []).append(4 * (1000 + int(size)))
    found = {}
    for row in sites:
        found[row["variable"]] = found.get(row["variable"], 0) + row["bytes_allocated"]
    return found, {name: sum(sizes) for name, sizes in wanted.items()}


def test_names_each_array_without_optimization():
    found, wanted = check_whole(whole("-O0"), True)
    expect(sorted(found.items()), sorted(wanted.items()))


def test_names_no_wrong_array_with_optimization():
    found, wanted = check_whole(whole("-O2"), False)
    # Where only one statement's arrays of these names are told apart, the sums move between them.
    shared = ("a", "b", "a, b")
    expect(sum(found.pop(name, 0) for name in shared), sum(wanted.pop(name, 0) for name in shared))
    expect(sorted(found.items()), sorted(wanted.items()))
    assert ask("locate", "d", whole("-O2"))["chains"], "a site goes by each of its arrays"


def test_shows_the_name_in_each_view_and_keeps_the_site():
    trace = record("views", {"pair.f90": PAIR})
    site, = (row for row in rows(trace) if row["bytes_allocated"] == 4012)
    expect((site["site"], site["variable"], site["stack"][0]["variable"]), ("pair at pair.f90:4", "c", "c"))
    for words in ["top", "--at=peak"], ["leaks"], [], ["types"], ["diff", "--since=0"]:
        assert "pair at pair.f90:4 (c)" in run("litl_heap", *words, trace).stdout, words
    expect(ask("locate", "c", trace)["chains"][0]["bytes"], 4012)
    expect(sum(chain["bytes"] for chain in ask("locate", "pair at pair.f90:3", trace)["chains"]), 4004 + 4008)
    run("litl_heap", "report", "-o", "views.html", trace)
    assert "pair at pair.f90:3 (b)" in Path("views.html").read_text()
    assert "pair (b) (pair.f90:3)" in run("litl_convert", "--to=massif", "-o", "-", trace).stdout
    Path("rules").write_text("leak:^pair$\n")
    expect(ask("leaks", trace)["bytes"] - ask("leaks", "--suppressions=rules", trace)["bytes"], 4004 + 4008 + 4012)


def test_no_other_text_of_the_source_gets_out():
    run("litl_merge", "--symbolize", "-o", "stored.litl", whole("-O0"))
    run("litl_heap", "report", "-o", "whole.html", "stored.litl")
    for file in "stored.litl", "whole.html":
        text = Path(file).read_bytes()
        assert b"grid%cells%u" in text and not re.search(rb"secret|n ?- ?998|stat=ierr|wrong\(", text)


def test_stored_names_outlive_the_source_and_diff_pairs_lines():
    trace = record("stored", {"pair.f90": PAIR})
    run("litl_merge", "--symbolize", "-o", "named.litl", trace)
    run("litl_cut", "-o", "cut.litl", "--from=0", "named.litl")
    os.remove("stored/pair.f90")
    expect((names("named.litl"), names("cut.litl"), names(trace)), (["a", "b", "c"], ["a", "b", "c"], ["-", "-"]))
    expect(ask("diff", trace, "named.litl")["sites"], [])
    expect(ask("diff", "--snapshot=last", trace, "named.litl")["types"], [])
    newer = record("newer", {"pair.f90": "\n" + PAIR.replace("1002", "2002")})
    expect([(row["site"], row["site_before"], row["variable"], row["bytes_change"]) for row in ask("diff", trace, newer)["sites"]],
           [("pair at pair.f90:4", "pair at pair.f90:3", "a, b", 4000)])
    done = subprocess.run(["litl_heap", "check", "--baseline", trace, "--peak=+1%", newer], capture_output=True, text=True)
    assert done.returncode == 1 and "pair.f90:4 (a, b)" in done.stdout and "pair.f90:5" not in done.stdout, done


def test_a_source_that_is_not_the_one_compiled_gives_no_name():
    trace, source = record("edited", {"pair.f90": PAIR}), Path("edited/pair.f90")
    built = os.stat("edited/app").st_mtime_ns

    def names_with(text, time=built - 1):
        source.write_text(text)
        os.utime(source, ns=(time, time))
        return names(trace)

    expect(names_with(PAIR), ["a", "b", "c"])
    expect(names_with(PAIR, built + 10**9), ["-", "-"])
    assert "pair.f90 is newer than" in run("litl_heap", "top", trace).stderr
    expect(names_with(PAIR.replace("(c(", "(z(")), ["-", "a", "b"], "a variable that the program lacks")
    expect(names_with(PAIR.replace("c(1003)", "a(10)")), ["-", "-"], "a shorter line")
    expect(names_with(PAIR.replace("c(1003)", "a(10000)")), ["-", "a", "b"], "a longer line")
    expect(names_with(PAIR.replace("  allocate(a(1001), b(1002))", "!\n  allocate(a(1001))")), ["-", "-"], "moved lines")
    expect(names_with(PAIR + "!" * (17 << 20)), ["-", "-"], "huge")
    expect(names_with("\0\xff(('&\n" * 9), ["-", "-"], "no Fortran")
    source.unlink()
    os.mkfifo(source)
    os.utime(source, ns=(built - 1, built - 1))
    expect(names(trace), ["-", "-"], "a pipe")


def test_finds_a_source_that_has_moved():
    trace = record("here", {"pair.f90": PAIR})
    os.rename("here", "there")
    expect(names(trace, f"--map-path={os.getcwd()}/here={os.getcwd()}/there"), ["a", "b", "c"])
