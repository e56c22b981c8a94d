"""The columns of a frame in memory that a query only passes on. Its result shares them, so they need not travel."""

from typing import Any

import polars as pl

from headrace.polars import _inputs

_KEEP_ROWS = ("HStack", "Select", "SimpleProjection")


def _sources_of(traverser: Any, view: Any) -> dict[str, str]:
    """For each output that is just a column, that column's name."""
    if type(view).__name__ == "SimpleProjection":
        return {name: name for name in traverser.get_schema()}
    is_added = type(view).__name__ == "HStack"
    sources = {name: name for name in traverser.get_schema()} if is_added else {}
    for each in view.exprs if is_added else view.expr:
        expr = traverser.view_expression(each.node)
        if type(expr).__name__ == "Column":
            sources[each.output_name] = expr.name
        else:
            sources.pop(each.output_name, None)
    return sources


def _steps_above_frame(traverser: Any, node: int) -> tuple[list[int], Any]:
    steps = []
    traverser.set_node(node)
    while type(view := _inputs.view_or_none(traverser)).__name__ in _KEEP_ROWS:
        steps.append(node)
        traverser.set_node(node := traverser.get_inputs()[0])
    return steps, view


def passed_on(traverser: Any, root: int) -> dict[str, pl.Series]:
    """By their names in the result. A node that gives a whole column of several rows has kept its rows."""
    steps, leaf = _steps_above_frame(traverser, root)
    if type(leaf).__name__ != "DataFrameScan" or leaf.df.height() < 2:
        return {}
    traverser.set_node(root)
    origins = {name: name for name in traverser.get_schema()}
    for node in steps:
        traverser.set_node(node)
        sources = _sources_of(traverser, traverser.view_current_node())
        origins = {name: sources[origin] for name, origin in origins.items() if origin in sources}
    whole = pl.DataFrame._from_pydf(leaf.df)
    return {name: whole.get_column(origin).alias(name) for name, origin in origins.items()}
