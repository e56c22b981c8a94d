"""The plan nodes that take nested columns apart."""

import polars as pl

from headrace.polars import _packed
from headrace.polars._frame import Frame
from headrace.polars._functions import Value, decline
from headrace.polars._node import Node


def explode(node: Node, names: list[str], empty_as_null: bool, keep_nulls: bool) -> Frame:
    (frame,) = node.inputs
    if not names:
        return frame
    exploded, items = frame.explode([frame.named(name) for name in names], empty_as_null, keep_nulls)
    return exploded.with_only(frame.named_columns() | dict(zip(names, items, strict=True)))


def unnest(node: Node, names: list[str], separator: str | None) -> Frame:
    (frame,) = node.inputs
    values: list[Value] = []
    for name, value in frame.named_columns().items():
        is_opened = name in names and isinstance(value.dtype, pl.Struct)
        values += _packed.fields(node.context, value).values() if is_opened else [value]
    schema = node.schema()
    if len(schema) != len(values):
        decline("unnesting fields whose names clash")
    return frame.project(values, schema)
