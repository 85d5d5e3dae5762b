"""Spans, events and counters, and the values of their fields."""
import asyncio
import contextlib
import enum
import gc
import pathlib
import random
import sys
import threading
import weakref

import litl
from recorded import brief, expecting, pairs, printed, raising, read, recording, script


def test_records_spans_events_and_counters():
    with expecting("begin solve step=3", "event send peer=1 name='x'", "counter residual value=0.25",
                   "counter residual value=2", "end solve"):
        with litl.span("solve", step=3):
            litl.event("send", peer=1, name="x")
            litl.counter("residual", 0.25)
            litl.counter("residual", 2)


def test_one_call_takes_values_of_every_kind():
    class Colour(str, enum.Enum):
        RED = "red"

    class Broken:
        def __str__(self):
            raise ValueError

    cases = [(-2**63, -2**63), (2**64 - 1, 2**64 - 1), (2**64, 2.0**64), (-2**70, -2.0**70), (True, 1), (False, 0), (-1, -1),
             (1e-300, 1e-300), ("", ""), ("é<\n", "é<\n"), ("a\0b", r"a\x00b"), ("\udcff", r"\udcff"), (None, "None"),
             (enum.IntEnum("Level", "LOW HIGH").HIGH, 2), (Colour.RED, "red"), (pathlib.PurePath("/a"), "/a"),
             ([1], "[1]"), (Broken(), "<Broken>")] * 2
    with expecting(*(f"event e value={stored!r} last=1" for _, stored in cases)):
        for value, _ in cases:
            litl.event("e", value=value, last=1)


def test_no_value_fails_a_program_that_shuts_down_or_is_out_of_stack():
    done = script(r"""
        import os, litl
        class File:
            def __del__(self, span=litl.span, write=os.write):
                with span("close\0", path=None, text="\udcff"):
                    write(1, b"closed")
        def depth(level):
            with litl.span("deep", value=None):
                try:
                    return depth(level + 1)
                except RecursionError:
                    return level
        file, untraced = File(), depth(0)
        litl.start("late.litl")
        assert depth(0) == untraced""")
    assert (done.stdout, done.stderr) == ("closed", "")
    assert brief(read("late.litl"))[-2:] == [r"begin close\x00 path='None' text='\\udcff'", r"end close\x00"]


def test_names_that_are_made_at_run_time_stay_apart():
    with expecting(*(f"event n{i}\\x00 f{i % 7}={i}" for i in range(3000))):
        for i in range(3000):
            litl.event(f"n{i}\0", **{f"f{i % 7}": i})


def test_wrong_calls_fail_alike_whether_or_not_anything_records():
    fields = {f"f{i}": i for i in range(16)}
    for state in contextlib.nullcontext(), expecting("event e " + " ".join(f"{k}={v}" for k, v in fields.items())):
        with state:
            litl.event("e", **fields)
            for call in litl.span, litl.event:
                with raising(TypeError, "at most 16 fields"):
                    call("e", more=1, **fields)
                with raising(TypeError, "a str as its name, not <class 'int'>"):
                    call(1)
                with raising(TypeError, "one name"):
                    call("e", 1)
            with raising(TypeError, "a str and a number"):
                litl.counter("c")
            with raising(TypeError, "litl.span()"):
                litl.Span()


def test_what_the_recorder_refuses_counts_as_lost():
    done = script("""
        import litl
        with litl.start("lost.litl"):
            litl.counter("c", "text")
            with litl.span("n" * 70000):
                litl.event("kept")""")
    assert "a counter takes one numeric field" in done.stderr
    assert brief(read("lost.litl")) == ["event kept"]
    assert "lost events      2\n" in printed("--summary", "lost.litl")


def test_an_exception_ends_the_span_and_passes_on():
    with expecting("begin a", "begin a", "end a exception='KeyError'", "end a exception='KeyError'"):
        with raising(KeyError), litl.span("a"), litl.span("a"):
            raise KeyError


def test_ctrl_c_in_a_value_leaves_nothing_open():
    class Slow:
        def __str__(self):
            raise KeyboardInterrupt

    with expecting("begin a", "end a"):
        with raising(KeyboardInterrupt), litl.span("a", text="\0", value=Slow()):
            litl.event("unreached")
        with litl.span("a"):
            pass


def test_a_span_serves_again_but_not_twice_at_once():
    span = litl.span("a", n=1)
    with expecting(*["begin a n=1", "end a"] * 3):
        with span as same, raising(RuntimeError, "open already"), span:
            pass
        with contextlib.ExitStack() as stack:
            stack.enter_context(span)
        span.__enter__()
        span.__exit__(None, None, None)
    assert same is span


def test_values_are_not_looked_at_while_nothing_records():
    looks = []

    class Watched:
        def __str__(self):
            looks.append(self)
            return ""

    with litl.span("a", value=Watched()):
        litl.event("e", value=Watched())
    assert not looks


def test_recursion_keeps_its_name():
    def descend(level):
        with litl.span("walk", level=level):
            if level:
                descend(level - 1)

    with expecting("begin walk level=1", "begin walk level=0", "end walk", "end walk"):
        descend(1)


def test_tasks_that_interleave_get_their_own_ends():
    class Wrapper:
        def __init__(self, *name, **fields):
            self.span = litl.span(*name, **fields)

        def __enter__(self):
            self.span.__enter__()

        def __exit__(self, *exception):
            self.span.__exit__(*exception)

    async def work(opener, task, turns):
        for count in turns:
            with opener("fetch", task=task):
                for _ in range(count):
                    await asyncio.sleep(0)
                litl.event("last", task=task)

    async def main(opener):
        chance = random.Random(1)
        await asyncio.gather(*(work(opener, task, chance.choices(range(1, 9), k=10)) for task in range(20)))

    for opener in litl.span, Wrapper:
        with recording() as events:
            asyncio.run(main(opener))
        before = {id(event): earlier for earlier, event in zip(events, events[1:])}
        spans = pairs(events)
        assert len(spans) == 200
        assert all(begin["fields"] == before[id(end)]["fields"] for begin, end in spans)
        assert {begin["name"] for begin, _ in spans} == {"fetch", *(f"fetch #{n}" for n in range(2, 21))}


def test_generators_that_interleave_get_their_own_ends():
    def items(count):
        with litl.span("read", count=count):
            yield from range(count)

    with expecting("begin read count=1", "begin read #2 count=2", "end read", "end read #2 exception='GeneratorExit'"):
        one, two = items(1), items(2)
        assert list(zip(one, two)) == [(0, 0)]
        two.close()


def test_a_span_that_moves_to_another_thread_ends_none_of_that_threads():
    def items():
        with litl.span("moved"):
            yield

    def finish():
        with litl.span("moved", own=1):
            list(generator)
            litl.event("still inside")

    generator = items()
    with expecting("begin moved", "begin moved own=1", "event still inside", "end moved"):
        next(generator)
        thread = threading.Thread(target=finish)
        thread.start()
        thread.join()


def test_threads_record_apart():
    def work(number):
        litl.name_thread(f"worker {number}")
        barrier.wait()
        for step in range(1000):
            with litl.span("step", number=number, step=step):
                if step % 100 == 0:
                    barrier.wait()

    barrier = threading.Barrier(3)
    threads = [threading.Thread(target=work, args=(number,)) for number in range(3)]
    with litl.start("threads.litl"):
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    for number in range(3):
        wanted = [line for step in range(1000) for line in (f"begin step number={number} step={step}", "end step")]
        assert brief(read(f"--thread=worker {number}", "threads.litl")) == wanted


def test_no_reference_is_kept_or_dropped():
    class Owner:
        pass

    def collect():
        gc.collect()
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()

    def use():
        with contextlib.suppress(KeyError), litl.span("refs", a=values[0], b=values[1], c=values[2], d=values[3]):
            litl.event("refs", a=values[0], b=values[1], c=values[2], d=values[3])
            with litl.span("refs"):
                raise KeyError

    values = [10**30 + len(sys.argv), "x\0" * len(sys.argv), Owner(), 0.5 * len(sys.argv), None, litl.Span, KeyError]
    with litl.start("refs.litl"):
        use()
        collect()
        counts, blocks = list(map(sys.getrefcount, values)), sys.getallocatedblocks()
        for _ in range(1000):
            use()
        collect()
        # The count of an immortal object means nothing.
        assert all(abs(now - before) < 100 or before > 2**29 for now, before in zip(map(sys.getrefcount, values), counts))
        assert sys.getallocatedblocks() - blocks < 500

    owner = Owner()
    owner.span, alive = litl.span("cycle", owner=owner), weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None
