"""What the extension leaves to Python: unusual values, pickling and decorating. It loads at the first need."""
from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

from ._record import Span, span

NO_NUMBER, INTEGRAL, REAL = range(3)


def classify(kind: type) -> int:
    import numbers

    return INTEGRAL if issubclass(kind, numbers.Integral) else REAL if issubclass(kind, numbers.Real) else NO_NUMBER


def simplify(value: Any) -> int | float | str:
    """Gives a number or a text for any value, since a program must not fail only when it is traced."""
    try:
        if issubclass(type(value), str):  # a proxy may only claim to be one
            return str.__str__(value)
        # NumPy's bool, and arrays and tensors of no dimension. The item of a date may be a bare number.
        if getattr(value, "ndim", None) == 0 and getattr(value.dtype, "kind", "") not in ("m", "M"):
            item = value.item()
            if type(item) in (bool, int, float):
                number: int | float = item
                return number
        return str(value)
    except Exception:
        return f"<{type(value).__name__}>"


def rebuild_span(name: str, fields: dict[str, object]) -> Span:
    return span(name, **fields)


def reduce_span(name: str, fields: dict[str, object]) -> tuple[object, ...]:
    return rebuild_span, (name, fields)


def decorate(model: Span | None, function: Any) -> Any:
    from ._decorate import wrap

    return wrap(model, function)
