"""litl.span as a decorator."""
import asyncio
import inspect
import pickle
import weakref

import litl
from recorded import expecting, raising


@litl.span("double", kind=1)
def double(value, *, more=0):
    """Twice."""
    return 2 * value + more


def test_a_function_stays_what_it_was():
    assert (double.__name__, double.__doc__, str(inspect.signature(double))) == ("double", "Twice.", "(value, *, more=0)")
    assert pickle.loads(pickle.dumps(double)) is double
    with expecting("begin double kind=1", "end double", "begin double kind=1", "end double exception='TypeError'"):
        assert double(2, more=1) == 5
        with raising(TypeError):
            double(None)


def test_what_a_wrapper_holds_can_be_pickled():
    new_span = pickle.loads(pickle.dumps(inspect.getclosurevars(double).nonlocals["new_span"]))
    with expecting("begin double kind=1", "end double"), new_span():
        pass


def test_with_no_name_a_span_takes_the_functions():
    class Tree:
        @litl.span
        def height(self, levels):
            return levels and 1 + self.height(levels - 1)

        @litl.span("made")
        @classmethod
        def make(cls):
            return cls()

    name = Tree.height.__qualname__
    with expecting("begin made", "end made", *[f"begin {name}"] * 2, *[f"end {name}"] * 2):
        assert Tree.make().height(1) == 1
    assert name.endswith("Tree.height")
    for wrong in Tree, 3:
        with raising(TypeError, "a span decorates a function"):
            litl.span("a")(wrong)


def test_a_generator_has_a_span_for_each_step():
    @litl.span("g")
    def echo():
        try:
            litl.event("got", value=(yield 1))
            yield 2
        except KeyError:
            yield 3
        finally:
            litl.event("finally")
        return 4

    step = ["begin g", "end g"]
    assert inspect.isgeneratorfunction(echo)
    with expecting(*step, "event between", "begin g", "event got value='x'", "end g", *step, "begin g", "event finally", "end g"):
        generator = echo()
        assert next(generator) == 1
        litl.event("between")
        assert (generator.send("x"), generator.throw(KeyError())) == (2, 3)
        with raising(StopIteration, "4"):
            next(generator)
    for finish, end in (lambda g: g.close(), "end g"), (lambda g: g.throw(OSError()), "end g exception='OSError'"):
        with expecting(*step, "begin g", "event finally", end):
            generator = echo()
            next(generator)
            try:
                finish(generator)
            except OSError:
                assert "OSError" in end


def test_a_wrapper_keeps_no_item_alive():
    class Batch:
        pass

    @litl.span
    def batches():
        yield Batch()

    generator = batches()
    assert weakref.ref(next(generator))() is None


def test_a_coroutine_has_one_span_with_its_waits():
    @litl.span("c")
    async def wait(turns):
        for _ in range(turns):
            await asyncio.sleep(0)
        litl.event("done", turns=turns)
        return turns

    async def main():
        tasks = [asyncio.ensure_future(wait(turns)) for turns in (1, 2, 1000)]
        assert await asyncio.gather(*tasks[:2]) == [1, 2]
        tasks[2].cancel()

    assert inspect.iscoroutinefunction(wait)
    with expecting("begin c", "begin c #2", "begin c #3", "event done turns=1", "end c", "event done turns=2", "end c #2",
                   "end c #3 exception='CancelledError'"):
        asyncio.run(main())


def test_an_asynchronous_generator_has_a_span_for_each_step():
    @litl.span("g")
    async def echo():
        try:
            await asyncio.sleep(0)
            litl.event("got", value=(yield 1))
            yield 2
        except KeyError:
            yield 3
        finally:
            await asyncio.sleep(0)
            litl.event("finally")

    async def whole():
        generator = echo()
        assert [await generator.asend(None), await generator.asend("x"), await generator.athrow(KeyError())] == [1, 2, 3]
        assert [item async for item in generator] == []

    async def left_to_the_loop():
        asyncio.get_running_loop().set_exception_handler(lambda loop, context: litl.event("trouble"))
        kept.append(echo())
        await kept[0].asend(None)

    step, last, kept = ["begin g", "end g"], ["begin g", "event finally", "end g"], []
    assert inspect.isasyncgenfunction(echo)
    with expecting(*step, "begin g", "event got value='x'", "end g", *step, *last):
        asyncio.run(whole())
    with expecting(*step, *last):
        asyncio.run(left_to_the_loop())
