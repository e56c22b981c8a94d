"""The core's window functions as Values, which `with_windows` adds to a relation."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from headrace import _native, _native_windows
from headrace._native import array
from headrace._native_windows import FRAME_END, FRAME_START, FrameKind, WindowFrame, WindowFunction, WindowKind
from headrace.pandas._dtypes import INT64
from headrace.pandas._relations import Node, Relation, SortKey
from headrace.pandas._values import Value


class Span(NamedTuple):
    """The rows that a function reads, relative to its own. With a `clock`, which must rise, they are in its ticks."""

    first: int
    last: int
    clock: Value | None = None


SO_FAR, ALL = Span(FRAME_START, 0), Span(FRAME_START, FRAME_END)


class _Ordering(NamedTuple):
    keys: tuple[SortKey, ...]
    is_required: bool


class _Function(NamedTuple):
    kind: WindowKind
    input: Value | None
    span: Span
    ordering: _Ordering
    options: dict[str, Any]


def over(
    kind: WindowKind, value: Value | None = None, span: Span = SO_FAR, by: SortKey | None = None, **options: Any
) -> Value:
    """`options` are fields of hr_window_function. Rows are taken in their own order, unless `by` gives another."""
    key = by or (span.clock and SortKey(span.clock, missing_last=False))
    ordering = _Ordering((key,) if key else (), span.clock is not None)
    dtype = INT64 if value is None or kind == WindowKind.COUNT else value.dtype
    return Value("field", dtype, detail=_Function(kind, value, span, ordering, options))


def _depth(value: Value, depths: dict[Value, int]) -> int:
    """How many window functions, one inside another, the value is made of."""
    if value not in depths:
        function = value.detail if isinstance(value.detail, _Function) else None
        inputs = value.arguments if function is None else [function.input] if function.input else []
        depths[value] = max((_depth(each, depths) for each in inputs), default=0) + (function is not None)
    return depths[value]


def with_windows(rows: Relation, keys: Sequence[Value], values: Iterable[Value | None]) -> Relation:
    """The rows, with every window function that the values use, run over each set of rows with equal keys."""
    depths: dict[Value, int] = {}
    for value in filter(None, values):
        _depth(value, depths)
    batches: dict[tuple[int, _Ordering], list[Value]] = {}
    for value in sorted(depths, key=depths.__getitem__):
        if isinstance(value.detail, _Function):
            batches.setdefault((depths[value], value.detail.ordering), []).append(value)
    for (_, ordering), results in batches.items():
        rows = _window(rows, keys, ordering, results)
    return rows


def _lowered(node: Node, function: _Function) -> WindowFunction:
    first, last, clock = function.span
    frame = WindowFrame(FrameKind.RANGE if clock else FrameKind.ROWS, first, last, ends_at_row=clock is not None)
    return WindowFunction(function.kind, node.optional(function.input), frame=frame, **function.options)


def _window(rows: Relation, keys: Sequence[Value], ordering: _Ordering, results: list[Value]) -> Relation:
    def step(node: Node) -> Node:
        order = array(_native.SortKey, [(node.expr(value), *options) for value, *options in ordering.keys])
        functions = array(WindowFunction, [_lowered(node, result.detail) for result in results])
        window = _native_windows.Window(
            node.exprs(keys), len(keys), order, len(order), functions, len(functions), ordering.is_required
        )
        return node.then("hr_plan_window", ctypes.byref(window), fields=node.fields + results)

    return rows.then(step)
