"""Walks Polars' optimised plan and translates each node. Every node's frame has exactly that node's columns."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from headrace._native import Keep
from headrace.polars import _joins, _reshape, _sources, _streams, _time_groups, _versions
from headrace.polars._expressions import Expr, Kind
from headrace.polars._frame import Frame, concat, with_row_index
from headrace.polars._functions import Context, Value, decline
from headrace.polars._logic import same_dtype
from headrace.polars._node import Node, Translation, by_name, output_names


def _counts_rows(expr: Expr) -> bool:
    return expr.kind is Kind.AGGREGATE and expr.name == "len" and not expr.children


def _select(node: Node) -> Frame:
    views = node.view.expr
    exprs = node.translation.reader.graph.aligned(node.read(views))
    if not exprs:
        decline("selecting no columns")
    read = node.translation.hidden_reads.get(node.input_ids[0])
    if read is not None and all(map(_counts_rows, exprs)):  # Polars asks a placeholder for a column even then
        node.inputs = [_streams.read_hidden(node, read, {})]
    return node.input_rows().select(exprs, output_names(views))


def _with_columns(node: Node) -> Frame:
    views, rows = node.view.exprs, node.input_rows()
    if not (rows.frame.width or _versions.EMPTY_FRAMES_KEEP_HEIGHT or rows.frame.height != 0):
        decline("adding columns to a frame that has none")
    frame, values = rows.evaluate(node.read(views))
    return frame.with_columns(by_name(views, values))


def _filter(node: Node) -> Frame:
    return node.filtered(node.input_rows(), node.view.predicate).select(node.inputs[0].names)


def _slice(node: Node) -> Frame:
    """Polars gives a placeholder only a limit, while its readers can also skip to an offset."""
    bounds, reads = (node.view.offset, node.view.len), node.translation.hidden_reads
    if node.input_ids[0] not in reads:
        return node.inputs[0].slice(bounds)
    reads[node.id] = reads[node.input_ids[0]].slice(*bounds)
    return _streams.read_hidden(node, reads[node.id], node.schema())


def _sort(node: Node) -> Frame:
    frame, keys = node.input_rows().evaluate(node.read(node.view.by_column))
    _, nulls_last, descending = node.view.sort_options
    frame = frame.sort(keys, descending, nulls_last) if keys else frame
    return frame.slice(node.view.slice).select(frame.names)


def _group_by(node: Node) -> Frame:
    view, options, rows = node.view, node.view.options, node.input_rows()
    if options.rolling is not None or options.dynamic is not None:
        return _time_groups.group_by_time(node)
    exprs = node.read(view.aggs)
    if not view.keys:
        decline("a group-by with no keys")
    if per_row := [expr for expr in exprs if expr.domain is not None]:
        rows.value(per_row[0])  # an aggregate that is not known looks like this, and is named here
        decline("gathering values into a list")
    groups = rows.on(rows.scope.over(rows.values(node.read(view.keys))))
    values = [groups.value(expr) for expr in exprs]
    return groups.scope.reduce(values, output_names(view.keys, view.aggs), view.maintain_order).slice(options.slice)


def _distinct(node: Node) -> Frame:
    (frame,), (keep, subset, ordered, bounds) = node.inputs, node.view.options
    indices = [frame.names[name] for name in (frame.names if subset is None else subset)]
    if not indices:
        decline("unique over no columns")
    return frame.unique(indices, Keep[keep.upper()], ordered).slice(bounds)


def _common_dtype(context: Context, values: Iterable[Value]) -> pl.DataType:
    typed = [value for value in values if not value.is_untyped_null]
    if not typed:
        return pl.Null()
    return functools.reduce(lambda left, right: same_dtype(context, left, right, "concat")[0], typed).dtype


def _union(node: Node) -> Frame:
    names = list(node.inputs[0].names)
    if any(list(frame.names) != names for frame in node.inputs):
        decline("concatenating frames with different columns")
    columns = list(zip(*(frame.columns() for frame in node.inputs), strict=True))
    dtypes = [_common_dtype(node.context, values) for values in columns]
    return concat([frame.cast(dtypes) for frame in node.inputs]).slice(node.view.slice)


def _row_index(node: Node, name: str, first: int | None) -> Frame:
    return with_row_index(node.inputs[0], name, first or 0)


def _unchanged(node: Node, *_: object) -> Frame:
    return node.inputs[0]


_MAP_FUNCTIONS: dict[str, Callable[..., Frame]] = {
    "row_index": _row_index,
    "unpivot": _reshape.unpivot,
    "explode": _reshape.explode,
    "unnest": _reshape.unnest,
    "fast_count": _streams.count_rows,
    "rechunk": _unchanged,
    "hint_sorted": _unchanged,
}


def _map_function(node: Node) -> Frame:
    name, *arguments = node.view.function
    if name not in _MAP_FUNCTIONS:
        decline(name)
    return _MAP_FUNCTIONS[name](node, *arguments)


_NODES: dict[str, Callable[[Node], Frame]] = {
    "Scan": _streams.scan,
    "PythonScan": _streams.python_scan,
    "DataFrameScan": _sources.in_memory,
    "Select": _select,
    "HStack": _with_columns,
    "SimpleProjection": lambda node: node.inputs[0].select(node.schema()),
    "Filter": _filter,
    "Slice": _slice,
    "Sort": _sort,
    "GroupBy": _group_by,
    "Distinct": _distinct,
    "Join": _joins.join,
    "HConcat": _joins.horizontal_concat,
    "Union": _union,
    "MergeSorted": _reshape.merge_sorted,
    "Gather": _reshape.gather,
    "MapFunction": _map_function,
    "Cache": _unchanged,
}


def translate_plan(translation: Translation, root: int) -> Frame:
    """Without recursion, since plans can be thousands of nodes deep. The uses of a cached subplan share one frame."""
    traverser = translation.traverser
    frames: dict[int, Frame] = {}
    cached_inputs: dict[int, list[int]] = {}
    stack: list[tuple[int, Any, list[int]]] = [(root, None, [])]
    while stack:
        node_id, view, inputs = stack.pop()
        if view is not None:
            node = Node(translation, node_id, view, inputs, [frames[input_id] for input_id in inputs])
            frame = frames[node_id] = _NODES[type(view).__name__](node)
            if not node.inputs or frame.names is not node.inputs[0].names:
                frame.show_names()
        elif node_id not in frames:
            traverser.set_node(node_id)
            view, inputs = traverser.view_current_node(), traverser.get_inputs()
            name = type(view).__name__
            if name not in _NODES:
                decline("a lazy sink to partitions or with a callback" if name == "Sink" else f"the plan node {name}")
            if name == "Cache":
                inputs = cached_inputs.setdefault(view.id_, inputs)
            stack.append((node_id, view, inputs))
            stack += [(input_id, None, []) for input_id in reversed(inputs)]
    return frames[root]
