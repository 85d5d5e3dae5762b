"""The answers of litl_heap and litl_profile as tables, and the report in a notebook."""
import functools
import html.parser
import os
import pathlib
import shlex
import subprocess
import sys
import warnings
from unittest import mock

import duckdb
import polars
import pyarrow

import litl
from litl import _answer_tables
from recorded import raising, script

HOSTILE = "\"'></iframe></script><img src=x onerror=alert(1)>&amp;"
warnings.simplefilter("error", litl.TraceWarning)


@functools.cache
def holder():
    source, libraries = os.environ["LITL_SOURCE"], f"{os.environ['LITL_BUILD']}/.libs"
    subprocess.run([*shlex.split(os.environ.get("CC", "cc")), "-g", f"-I{source}/src/include", f"{source}/tests/binding/holder.c",
                    f"-L{libraries}", "-llitl", f"-Wl,-rpath,{libraries}", "-o", "holder"], check=True)
    subprocess.run(["litl_record", "--trace=pages", "-o", "holder.litl", "./holder"], check=True)
    return litl.open("holder.litl")


def nested(path, calls=3, name="inner"):
    with litl.start(path), litl.span("outer"):
        for _ in range(calls):
            with litl.span(name), litl.span("leaf"):
                pass
    return litl.open([path])


def test_an_answer_is_a_table_for_duckdb_polars_and_pandas():
    top = holder().heap()
    wanted = [("main", 50000, 1), ("leak", 3000, 3)]
    assert duckdb.sql("SELECT function, live_bytes, live_blocks FROM top").fetchall() == wanted
    assert polars.DataFrame(top).select("function", "live_bytes", "live_blocks").rows() == wanted
    assert list(top.to_pandas()[["function", "live_bytes", "live_blocks"]].itertuples(False)) == wanted
    assert duckdb.sql("SELECT stack[2].function FROM top WHERE function = 'leak'").fetchall() == [("main",)]
    assert top.json["total"] == top.table("totals").rows[0]["total"] == 53000
    assert holder().heap("stats").table("failures").to_pandas()["largest_bytes"].tolist() == [2**64 - 2]


def test_an_empty_table_has_the_columns_and_types_of_a_full_one():
    full, empty = holder().heap("leaks").table("lost_stacks"), holder().heap("top", start="-1ns", by="calls")
    assert full.rows[0]["bytes"] == 3000 and not empty.rows
    assert pyarrow.table(empty).schema == pyarrow.table(holder().heap("top")).schema
    assert duckdb.sql("SELECT count(*) FROM empty WHERE file LIKE '%.c' AND share > 0.5").fetchone() == (0,)


def test_commands_have_the_tables_and_columns_that_are_promised():
    """So the lists in _answer_tables cannot drift from the commands' JSON."""
    trace = holder()
    address = int(duckdb.from_arrow(pyarrow.table(trace.table("blocks"))).filter("size = 50000").project("address").fetchone()[0])
    arguments = {"block": [address], "why": [address], "diff": [trace], **dict.fromkeys(["locate", "parents", "subs"], ["table"])}
    questions = [(trace.heap, command, layout) for command, layout in _answer_tables.HEAP.items()]
    questions += [(trace.profile, command, _answer_tables.PROFILE[command]) for command in ("overview", "flat", "tree", "ranks", "diff")]
    for ask, command, layout in questions:
        answer = ask(command, *arguments.get(command, []))
        given = dict(_answer_tables.lists_in(answer.json))
        assert answer.name == "totals" or answer.name in given, (command, list(given))
        for name in answer.tables:
            table = answer.table(name)
            assert table.to_arrow().num_rows == len(table.rows)
            absent = {column for column in layout.get(name, "").split() if {repr(row[column]) for row in table.rows} == {"None"}}
            assert absent <= {"rank", "parent", "type", "stack", "call", "object", *_answer_tables.SITE.split()}, (command, name, absent)
    assert trace.heap("block", address).rows[0]["size"] == 50000


def test_a_tree_has_a_row_for_each_node():
    rows = nested("tree.litl").profile("tree").rows
    assert [(row["node"], row["parent"], row["level"], row["name"], row["calls"]) for row in rows] == [
        (0, None, 0, "outer", 1), (1, 0, 1, "inner", 3), (2, 1, 2, "leaf", 3)]
    assert [row["live_bytes"] for row in holder().heap("top", tree="bottom-up").rows if not row["level"]] == [50000, 3000]


def test_keywords_are_options():
    trace = nested("-options.litl")
    assert [row["name"] for row in trace.profile(by="calls", limit=1, name="[io]*").rows] == ["inner"]
    assert {row["name"] for row in trace.profile("tree", bottom_up=True, pid=[os.getpid(), 1]).rows if not row["level"]} == {
        "outer", "inner", "leaf"}
    starts = sorted(pyarrow.table(trace.table("spans"))["start_ns"].to_pylist())
    assert {row["name"]: row["calls"] for row in trace.profile(end=starts[3] / 1e9).rows} == {"outer": 1, "inner": 1, "leaf": 1}


def test_a_run_may_have_many_files_and_be_asked_from_another_folder():
    old, folder = nested("old.litl", 1), pathlib.Path("many", "x" * 250, "y" * 250)
    folder.mkdir(parents=True)
    nested("one.litl", 2)
    script("import litl\nwith litl.start('two.litl'), litl.span('leaf'): pass")
    padding = f"{folder}/../../../" * 7
    new = litl.open([padding + "one.litl", padding + "two.litl"])
    os.chdir("many")
    try:
        with mock.patch("litl._answers.LONGEST_PATHS", 1000):
            assert [row["calls"] for row in new.profile(name="leaf").rows] == [3]
        assert [(row["old_calls"], row["new_calls"]) for row in new.profile("diff", old, name="leaf").rows] == [(1, 3)]
    finally:
        os.chdir("..")


def test_a_list_and_the_options_hold_in_another_folder():
    nested("listed.litl", 2)
    pathlib.Path("list").write_text("listed.litl\n")
    pathlib.Path("names").write_text("0x100,solve,event\n")
    trace = litl.open("@list", names="names")
    os.mkdir("elsewhere")
    os.chdir("elsewhere")
    try:
        nested("listed.litl", 5)
        pathlib.Path("list").write_text("listed.litl\n")
        assert [row["calls"] for row in trace.profile(name="leaf").rows] == [2]
    finally:
        os.chdir("..")


def test_failures_name_their_cause():
    trace = nested("failing.litl")
    with raising(ValueError, "--colour"):
        trace.profile(colour="red")
    with raising(ValueError, "choose among overview, stats"):
        trace.heap("shell")
    with raising(ValueError, "it has regions, functions, totals"):
        trace.profile().table("none")
    with raising(litl.TraceError, "there are no allocations in the trace"):
        trace.heap()
    with mock.patch.dict(sys.modules, pyarrow=None), raising(ImportError, "through pyarrow; install it"):
        trace.profile().to_arrow()
    os.remove("failing.litl")
    with raising(litl.TraceError, "failing.litl: cannot open: No such file"):
        trace.profile()


def test_damage_is_an_error_unless_it_is_to_be_skipped():
    nested("damaged.litl", 20000)
    with open("damaged.litl", "r+b") as file:
        file.seek(os.path.getsize("damaged.litl") // 2)
        file.write(b"damage" * 4)
    with raising(litl.TraceError, "checksum"):
        litl.open("damaged.litl").profile()
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        (row,) = litl.open("damaged.litl", skip_damage=True).profile(name="leaf").rows
    assert 10000 < row["calls"] < 20000
    assert any("the answer is incomplete" in str(each.message) and each.filename == __file__ for each in warned)


def elements(text):
    found = []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(text)
    return found


def test_a_notebook_gets_the_report_in_a_sandbox():
    ((tag, attributes),) = elements(nested("shown.litl", name=HOSTILE)._repr_html_())
    subprocess.run(["litl_profile", "report", "-o", "shown.html", "shown.litl"], check=True, capture_output=True)
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts")
    assert attributes["srcdoc"] == pathlib.Path("shown.html").read_text("utf-8")
    assert "onerror" in attributes["srcdoc"] and "img" not in dict(elements(attributes["srcdoc"]))


def test_a_notebook_says_why_a_trace_has_no_report():
    script("import litl; litl.start('<img>.litl'); litl.event('alone')")
    shown = litl.open("<img>.litl")._repr_html_()
    assert elements(shown) == [("pre", {})] and "there are no spans" in shown
