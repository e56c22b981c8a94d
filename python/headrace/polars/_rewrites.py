"""Spells some of Polars' expressions with simpler ones. A rewrite that returns None leaves its expression as it is."""

from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from headrace.polars._expressions import INPUT_ROWS, Expr, Graph, Kind
from headrace.polars._functions import decline
from headrace.polars._types import INDEX

Options = tuple[Any, ...]

_WIDE_INTEGER = pl.Decimal(38, 0)


def _aggregate(graph: Graph, name: str, *values: Expr, option: object = None) -> Expr:
    return graph.other(Kind.AGGREGATE, name, *values, options=(option,))


def _filter(graph: Graph, values: Expr, condition: Expr) -> Expr:
    return graph.other(Kind.STEP, "filter", values, condition)


def _is(expr: Expr, kind: Kind, name: str) -> bool:
    return expr.kind is kind and expr.name == name


def _first_child(graph: Graph, options: Options, value: Expr) -> Expr:
    return value


def _without_hint(graph: Graph, options: Options, left: Expr, right: Expr) -> Expr | None:
    """A conjunction with a hint would hide its other side from row-group pruning."""
    if _is(left, Kind.LITERAL, "hint"):
        return right
    return left if _is(right, Kind.LITERAL, "hint") else None


def _is_in_column(graph: Graph, options: Options, value: Expr, members: Expr) -> Expr | None:
    if not _is(members, Kind.AGGREGATE, "implode") or value.domain != INPUT_ROWS:
        return None
    return graph.other(Kind.MEMBERSHIP, "", value, members.children[0], options=options)


def _list_literal(graph: Graph, options: Options, values: Expr) -> Expr | None:
    if not _is(values, Kind.STEP, "series"):
        return None
    series, dtype = values.children[0].options
    return Expr(pl.List(dtype), Kind.LITERAL, "", (series, pl.List(dtype)), ())


def _sum_of_counts(graph: Graph, options: Options, term: Expr) -> Expr | None:
    """Polars counts a concat's rows by summing its inputs' counts as UInt128, which needs no check of size here."""
    if term.kind is not Kind.CAST or term.options[0] != pl.UInt128 or term.children[0].name != "len":
        return None
    return graph.other(Kind.AGGREGATE, "sum", graph.cast(term.children[0], _WIDE_INTEGER), options=options)


def _distinct_structs(graph: Graph, options: Options, value: Expr) -> Expr | None:
    if not _is(value, Kind.CALL, "as_struct"):
        return None
    distinct = graph.other(Kind.STEP, "unique", value.children[0], *value.children, options=(False,))
    return _aggregate(graph, "count", distinct, option=True)


def _top_k_by(graph: Graph, options: Options, values: Expr, count: Expr, *keys: Expr) -> Expr:
    (reverse,) = options
    if count.kind is not Kind.LITERAL or count.options[0] is None:
        decline("top_k with a k that is not a number")
    ranked = graph.other(Kind.STEP, "sort", values, *keys, options=(tuple(not flag for flag in reverse), (True,)))
    return graph.other(Kind.STEP, "slice", ranked, graph.literal(0, pl.Int64()), count)


def _top_k(graph: Graph, options: Options, values: Expr, count: Expr) -> Expr:
    return _top_k_by(graph, (options,), values, count, values)


def _at_extreme(name: str, graph: Graph, options: Options, values: Expr, key: Expr) -> Expr:
    values, key = graph.aligned([graph.as_rows(values), graph.as_rows(key)])
    is_extreme = graph.test("Operator.Eq", key, _aggregate(graph, name, key, option=False))
    return _aggregate(graph, "first", _filter(graph, values, is_extreme))


def _position_of_extreme(name: str, graph: Graph, options: Options, key: Expr) -> Expr:
    if key.domain is None:
        decline("the position of a scalar")
    position = graph.cast(graph.position(key), INDEX)
    if options:  # arg_sort is viewed as arg_max, with options
        return graph.other(Kind.STEP, "sort", position, key, options=tuple((flag,) for flag in options))
    return _at_extreme(name, graph, options, position, key)


def _compare_repeats(operator: str, graph: Graph, options: Options, value: Expr) -> Expr:
    repeats = graph.other(Kind.SEQUENCE, "repeats", value)
    return graph.test(f"Operator.{operator}", repeats, graph.literal(1, INDEX))


def _is_end_of_its_kind(name: str, graph: Graph, options: Options, value: Expr) -> Expr:
    row = graph.other(Kind.ROW_NUMBER, "")
    end = graph.other(Kind.WINDOW, "", _aggregate(graph, name, row, option=False), value)
    return graph.test("Operator.Eq", row, end)


def _fill_with_aggregate(graph: Graph, options: Options, value: Expr) -> Expr | None:
    name = {"min": "min", "max": "max", "mean": "mean_in_own_dtype"}.get(options[0])
    if name is None:
        return None
    filler = _aggregate(graph, name, value, option=False)
    return graph.other(Kind.IF, "", graph.test("BooleanFunction.IsNull", value), filler, value)


def _without_casts(expr: Expr) -> Expr:
    """Of those that cannot change a row count."""
    while expr.kind is Kind.CAST and expr.options[0] in (pl.Int64, pl.UInt64, INDEX):
        expr = expr.children[0]
    return expr


def repeated_on_rows(graph: Graph, value: Expr, times: Expr) -> Expr | None:
    """Polars also folds expressions such as `x == None` to this."""
    times = _without_casts(times)
    counts_rows = times.name == "len" or (times.name == "count" and times.options[0])
    if times.kind in (Kind.AGGREGATE, Kind.AGGREGATE_OF_SCALAR) and counts_rows:
        return graph.other(Kind.REPEAT, "", value, *times.children)
    return None


def numbered_rows(graph: Graph, options: Options, start: Expr, end: Expr) -> Expr | None:
    """int_range(len) and int_range(n, len + n) number the rows."""
    (step, dtype), end, added = options, _without_casts(end), 0
    if _is(end, Kind.CALL, "Operator.Plus") and end.children[1].kind is Kind.LITERAL:
        end, added = _without_casts(end.children[0]), end.children[1].options[0]
    starts_there = start.kind is Kind.LITERAL and start.options[0] == added and added is not None and added >= 0
    if not (step == 1 and starts_there and _is(end, Kind.AGGREGATE, "len")):
        return None
    terms = graph.other(Kind.POSITION, ""), graph.literal(added, pl.Int64())
    return graph.cast(graph.make(pl.Int64(), Kind.CALL, "Operator.Plus", (), terms), dtype)


REWRITES: dict[tuple[Kind, str], Callable[..., Expr | None]] = {
    (Kind.AGGREGATE, "implode"): _list_literal,
    (Kind.AGGREGATE, "sum"): _sum_of_counts,
    (Kind.AGGREGATE, "n_unique"): _distinct_structs,
    (Kind.CALL, "set_sorted"): _first_child,
    (Kind.CALL, "rechunk"): _first_child,
    (Kind.CALL, "Operator.And"): _without_hint,
    (Kind.CALL, "BooleanFunction.IsIn"): _is_in_column,
    (Kind.CALL, "top_k"): _top_k,
    (Kind.CALL, "top_k_by"): _top_k_by,
    (Kind.CALL, "min_by"): partial(_at_extreme, "min"),
    (Kind.CALL, "max_by"): partial(_at_extreme, "max"),
    (Kind.CALL, "arg_min"): partial(_position_of_extreme, "min"),
    (Kind.CALL, "arg_max"): partial(_position_of_extreme, "max"),
    (Kind.CALL, "BooleanFunction.IsUnique"): partial(_compare_repeats, "Eq"),
    (Kind.CALL, "BooleanFunction.IsDuplicated"): partial(_compare_repeats, "Gt"),
    (Kind.CALL, "BooleanFunction.IsFirstDistinct"): partial(_is_end_of_its_kind, "min"),
    (Kind.CALL, "BooleanFunction.IsLastDistinct"): partial(_is_end_of_its_kind, "max"),
    (Kind.CALL, "fill_null_with_strategy"): _fill_with_aggregate,
}
