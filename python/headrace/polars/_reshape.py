"""Plan nodes that unfold nested columns, merge frames or pick rows by number."""

import polars as pl

from headrace.polars import _logic, _nested
from headrace.polars._frame import Frame, concat
from headrace.polars._functions import CastMode, Value, decline
from headrace.polars._node import Node
from headrace.polars._scopes import Scope, row_count

_MOST_READERS = 32


def explode(node: Node, names: list[str], empty_as_null: bool, keep_nulls: bool) -> Frame:
    (frame,) = node.inputs
    if not names:
        return frame
    items = Scope(frame).explode([frame.named(name) for name in names], empty_as_null, keep_nulls)
    columns = frame.named_columns() | dict(zip(names, items.made, strict=True))
    return items.select(list(columns.values()), columns)


def unnest(node: Node, names: list[str], separator: str | None) -> Frame:
    (frame,) = node.inputs
    values: list[Value] = []
    for name, value in frame.named_columns().items():
        is_opened = name in names and isinstance(value.dtype, pl.Struct)
        values += _nested.fields(node.context, value).values() if is_opened else [value]
    schema = node.schema()
    if len(schema) != len(values):
        decline("unnesting fields whose names clash")
    return frame.project(values, schema)


def unpivot(node: Node, index: list[str], on: list[str], variable: str, value: str) -> Frame:
    (whole,), context, dtype = node.inputs, node.context, node.schema()[value]

    def part(frame: Frame, name: str | None) -> Frame:
        values = context.literal(None, dtype) if name is None else frame.named(name)
        values = context.translate_cast(values, dtype, CastMode.OR_NULL)
        kept = {key: frame.named(key) for key in index}
        return frame.with_only(kept | {variable: context.literal(name, pl.String), value: values})

    def parts(frame: Frame, names: list[str]) -> list[Frame]:
        """Each reader of a frame costs that frame's width, so a wide one is narrowed in steps."""
        if len(names) <= _MOST_READERS:
            return [part(frame, name) for name in names]
        size = max(_MOST_READERS, -(-len(names) // _MOST_READERS))
        groups = (names[start : start + size] for start in range(0, len(names), size))
        return [each for group in groups for each in parts(frame.select(dict.fromkeys(index + group)), group)]

    return concat(parts(whole, on)) if on else part(whole, None).slice((0, 0))


def _in_order(frame: Frame, names: list[str]) -> Frame:
    """What Polars makes of keys that are not sorted, or are NaN, is left to it."""
    context, keys = frame.context, [frame.named(name) for name in names]
    keys = [_logic.require(context, key, _logic.is_not_nan(context, key), "merging on NaN") for key in keys]
    return Scope(frame).in_order(keys).select(frame.columns(), frame.names)


def merge_sorted(node: Node) -> Frame:
    (left, right), key = node.inputs, node.view.key
    if left.dtypes != right.dtypes or list(left.names) != list(right.names):
        decline("merging frames with different columns")
    names = [key] if isinstance(key, str) else key
    both = concat([_in_order(left, names), _in_order(right, names)])
    return both.sort([both.named(name) for name in names], [False], [False])


def gather(node: Node) -> Frame:
    (frame, indices), context = node.inputs, node.context
    if indices.width != 1 or not indices.dtypes[0].is_integer():
        decline("gathering rows by anything but one column of integers")
    counted = indices.look_up(row_count(frame), [])
    name = "index_or_null" if node.view.null_on_oob else "index_within"
    numbered = frame.append_row_index()
    table = numbered.project([numbered.column(frame.width), *frame.columns()])
    found = counted.look_up(table, [context.apply(name, *counted.columns(), dtype=pl.Int64)])
    return found.project(found.columns(counted.width + 1), frame.names)
