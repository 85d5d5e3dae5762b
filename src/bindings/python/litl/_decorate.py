"""Wraps a function in spans. The wrapper is of the same kind, since frameworks ask which one it is."""
from __future__ import annotations

import functools
import inspect
import sys
import types
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from ._record import Span, span

Function = Callable[..., Any]
NewSpan = Callable[[], Span]


def wrap(model: Span | None, function: Any) -> Any:
    """Each call gets a copy of the model, which is named after the function if there is none."""
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(wrap(model, function.__func__))
    if isinstance(function, type) or not callable(function):
        raise TypeError(f"a span decorates a function, not {function!r}")
    new_span = (model or span(getattr(function, "__qualname__", type(function).__qualname__))).__copy__
    if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__):
        wrapper = around_coroutine(new_span, function)
    elif inspect.isasyncgenfunction(function):
        wrapper = around_async_generator(new_span, function)
    elif inspect.isgeneratorfunction(function):
        wrapper = around_generator(new_span, function)
        if hasattr(function, "__code__") and function.__code__.co_flags & inspect.CO_ITERABLE_COROUTINE:
            wrapper = types.coroutine(wrapper)
    else:
        wrapper = around_function(new_span, function)
    return functools.wraps(function)(wrapper)


def around_function(new_span: NewSpan, function: Function) -> Function:
    def in_span(*arguments: Any, **keywords: Any) -> Any:
        with new_span():
            return function(*arguments, **keywords)

    return in_span


def around_coroutine(new_span: NewSpan, function: Function) -> Function:
    async def in_span(*arguments: Any, **keywords: Any) -> Any:
        with new_span():
            return await function(*arguments, **keywords)

    return in_span


def step_in_span(new_span: NewSpan, step: Callable[[Any], Any], sent: list[Any]) -> tuple[bool, list[Any]]:
    """Gives whether the generator has ended, and its item or result.

    Values travel in lists that the receiver empties, so that no wrapper keeps a large one alive."""
    with new_span():
        try:
            return False, [step(sent.pop())]
        except StopIteration as end:
            return True, [end.value]


def around_generator(new_span: NewSpan, function: Function) -> Function:
    """A span for each step, so that the consumer's time between them is left out."""

    def in_span(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        generator = function(*arguments, **keywords)
        del arguments, keywords
        step = generator.send
        sent: list[Any] = [None]
        while True:
            has_ended, made = step_in_span(new_span, step, sent)
            if has_ended:
                return made.pop()
            try:
                step, sent = generator.send, [(yield made.pop())]
            except GeneratorExit:
                step_in_span(new_span, lambda _: generator.close(), [None])
                raise
            except BaseException as error:
                step, sent = generator.throw, [error]

    return in_span


def around_async_generator(new_span: NewSpan, function: Function) -> Function:
    async def in_span(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*arguments, **keywords)
        del arguments, keywords
        step = first_step(generator)
        while True:
            with new_span():
                try:
                    made = [await step]
                except StopAsyncIteration:
                    return
            try:
                step = generator.asend((yield made.pop()))
            except GeneratorExit:
                with new_span():
                    await generator.aclose()
                raise
            except BaseException as error:
                step = generator.athrow(error)

    return in_span


def first_step(generator: AsyncGenerator[Any, Any]) -> Any:
    """Hides the generator from the event loop, which would otherwise close it and its wrapper at once."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
    try:
        return generator.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)
