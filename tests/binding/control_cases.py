"""Starting, pausing and stopping; forks and workers; litl_record."""
import glob
import pathlib
import subprocess

import litl
from recorded import brief, expecting, raising, read, script


def finished_traces(pattern):
    paths = glob.glob(pattern)
    assert subprocess.run(["litl_print", *paths], capture_output=True, check=True).stderr == b""
    return sorted(brief(read(path)) for path in paths)


def test_importing_loads_no_other_module():
    done = script("""
        import sys
        before = set(sys.modules)
        import litl
        with litl.start("quick.litl"), litl.span("a", b=1, c=1.5, d="e", f=True):
            print(*sorted(set(sys.modules) - before - {"__future__", "errno"}))""")
    assert done.stdout.split() == ["litl", "litl._control", "litl._record"]
    assert subprocess.check_output(["litl_print", "--version"], text=True).split()[-1] == litl.__version__


def test_a_span_is_recorded_only_if_it_begins_while_recording():
    assert not litl.is_recording()
    with expecting("begin ends in the pause", "event after"):
        with litl.span("ends in the pause"):
            assert litl.is_recording()
            litl.pause()
        with litl.span("begins in the pause"):
            assert not litl.is_recording()
            litl.event("unseen")
            litl.resume()
        litl.event("after")


def test_a_span_does_not_end_in_a_later_trace():
    litl.start("first.litl")
    with litl.span("long"):
        litl.stop()
        litl.start(b"second.litl")
    litl.event("next")
    litl.stop()
    assert finished_traces("[fs][ie]*.litl") == [["begin long"], ["event next"]]


def test_a_dump_has_the_events_so_far():
    with expecting("event one", "event two"):
        litl.event("one")
        litl.dump(pathlib.Path("copy.litl"))
        litl.event("two")
    assert brief(read("copy.litl")) == ["event one"]


def test_failures_of_control_name_their_cause():
    with raising(FileNotFoundError, "missing/run.litl"):
        litl.start("missing/run.litl")
    with raising(ValueError, "null"):
        litl.start("a\0b")
    with raising(OSError, "nothing is being recorded"):
        litl.dump()
    with expecting():
        with raising(OSError, "a trace is being recorded already"):
            litl.start("other.litl")
        with raising(OSError, "allocations are not being recorded"):
            litl.snapshot()


def test_exit_finishes_the_trace_after_the_last_python_code():
    script("""
        import atexit, os
        atexit.register(lambda: litl.event("at exit"))
        import litl
        litl.start("exit.%p.litl")
        with litl.span("outer"):
            if os.fork():
                os.wait()
            else:
                litl.event("child")""")
    assert finished_traces("exit.*") == [["begin outer", "end outer", "event at exit"], ["event child", "event at exit"]]


def test_workers_of_multiprocessing_finish_their_traces():
    script("""
        import litl, multiprocessing

        @litl.span
        def work(method):
            litl.event(method)

        if __name__ == "__main__":
            litl.start("pool.litl")
            for method, initializer in ("fork", None), ("fork", litl.start), ("forkserver", litl.start):
                pool = multiprocessing.get_context(method).Pool(1, initializer, ["pool.own.%p.litl"])
                pool.apply(work, [method])
                pool.close()
                pool.join()""")
    fork, server = (["begin work", f"event {method}", "end work"] for method in ("fork", "forkserver"))
    assert finished_traces("pool.own.*") == [fork, server]
    assert finished_traces("pool.*") == [[], fork, fork, server]


def test_under_litl_record_events_join_its_trace():
    done = script("""
        import ctypes, litl
        with litl.start("unused.litl"), litl.span("grow"):
            ctypes.CDLL(None).malloc(12345679)
        litl.event("after the stop")
        print(litl.snapshot())""", "litl_record", "--snapshot=call", "--depth=0", "-o", "joined.litl", "--")
    events = read("joined.litl")
    chosen = [event["kind"] for event in events
              if event["name"] in ("grow", "after the stop") or event["kind"] == "alloc" and event["size"] == 12345679]
    assert chosen == ["begin", "alloc", "end", "event"], chosen
    assert done.stdout == "1\n" and not glob.glob("unused*")
