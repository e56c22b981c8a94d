"""Aggregates over a window of time around each row."""

from collections.abc import Sequence

from headrace._native import AggregateKind, JoinKind, JoinOrder
from headrace._native_windows import FRAME_START, WindowKind
from headrace.polars import _logic
from headrace.polars._frame import Aggregate, Frame
from headrace.polars._functions import Context, Value
from headrace.polars._functions._operands import with_integer
from headrace.polars._windows import Function, Order, Span, repeated, with_window


def as_function(context: Context, part: Aggregate, span: Span) -> Function | None:
    """The window function that gives this aggregate of each frame, if there is one."""
    kind, value, mask, ddof = part
    if kind is None or kind.name not in WindowKind.__members__:
        return None
    if value is None:
        if mask is None:
            return Function(WindowKind.LEN, span=span)
        return Function(WindowKind.COUNT, _logic.only_if(context, mask, mask), span=span)
    if kind in (AggregateKind.FIRST, AggregateKind.LAST) and mask is not None:
        return None
    if kind in (AggregateKind.MIN, AggregateKind.MAX) and not (value.dtype.is_numeric() or value.dtype.is_temporal()):
        return None
    masked = value if mask is None else _logic.only_if(context, mask, value)
    return Function(WindowKind[kind.name], masked, span=span, ddof=ddof)


def members(frame: Frame, keys: Sequence[Value], order: Order, span: Span) -> tuple[Frame, Frame]:
    """The frame with its rows' numbers last; and each window's rows in order, with the number of its own row last."""
    context = frame.context
    earlier = span._replace(first=FRAME_START, last=span.first - 1, first_base=None, last_base=span.first_base)
    counts = [Function(WindowKind.LEN), Function(WindowKind.LEN, span=earlier), Function(WindowKind.LEN, span=span)]
    frame, columns = with_window(frame, keys, order, counts, requires_order=True)
    position, skipped, length = (columns[count] for count in counts)
    frame = frame.append_row_index()
    copies, copy = repeated(frame, length)
    wanted = with_integer(context, "add", context.call("add", skipped, copy), 1)
    places = copies.project([*keys, wanted, frame.column(frame.width - 1)])
    return frame, frame.join(
        places, JoinKind.INNER, [*keys, position], places.columns()[:-1], order=JoinOrder.RIGHT, nulls_equal=True
    )
