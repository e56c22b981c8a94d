"""Spells quantiles, moments and their like with sequences and simpler aggregates."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from headrace.polars._expressions import Expr, Graph, Kind
from headrace.polars._functions import decline
from headrace.polars._types import INDEX

Options = tuple[Any, ...]


def _aggregate(graph: Graph, name: str, value: Expr, option: bool = False) -> Expr:
    return graph.other(Kind.AGGREGATE, name, value, options=(option,))


def _real(graph: Graph, name: str, *arguments: Expr) -> Expr:
    return graph.make(pl.Float64(), Kind.CALL, name, (), arguments)


def _quantile_at(graph: Graph, value: Expr, fraction: float, method: str) -> Expr:
    return graph.other(Kind.AGGREGATE, "quantile", value, options=((fraction, method),))


def _median(graph: Graph, options: Options, value: Expr) -> Expr:
    return _quantile_at(graph, value, 0.5, "linear")


def _quantile(graph: Graph, options: Options, value: Expr, at: Expr) -> Expr:
    given = at.options[0] if at.kind is Kind.LITERAL else None
    fractions: list[Any] = given.to_list() if isinstance(given, pl.Series) else [given]
    if not fractions or not all(isinstance(each, int | float) and 0 <= each <= 1 for each in fractions):
        decline("a quantile that is not a number from 0 to 1, or a list of those,")
    if not isinstance(given, pl.Series):
        return _quantile_at(graph, value, float(fractions[0]), options[0])
    each = (graph.other(Kind.AGGREGATE, "listed_quantile", value, options=((float(q), options[0]),)) for q in fractions)
    return graph.other(Kind.CALL, "list_of", *each)


def _where_given(graph: Graph, other: Expr, value: Expr) -> Expr:
    return graph.other(
        Kind.IF, "", graph.test("BooleanFunction.IsNotNull", other), value, graph.literal(None, pl.Null())
    )


def _correlation(graph: Graph, options: Options, *pair: Expr) -> Expr:
    """In two passes, the first for the means, since sums of raw products would cancel."""
    method, *details = options
    if any(value.domain is None for value in pair) or (method == "spearman_rank" and details[0]):
        decline("a correlation with a scalar, or one of ranks that propagates NaN,")
    x, y = _where_given(graph, pair[1], pair[0]), _where_given(graph, pair[0], pair[1])
    if method == "spearman_rank":
        x, y = (graph.other(Kind.SEQUENCE, "rank", value, options=("average", False, None)) for value in (x, y))
    sample, pairs = _aggregate(graph, "max", x), _aggregate(graph, "count", x)  # only the sample's dtype is used
    reals = [_real(graph, "as_real", value) for value in (x, y)]
    dx, dy = (_real(graph, "Operator.Minus", value, _aggregate(graph, "mean", value)) for value in reals)
    sums = [_aggregate(graph, "sum", _real(graph, "Operator.Multiply", *f)) for f in ((dx, dy), (dx, dx), (dy, dy))]
    if method != "covariance":
        return graph.other(Kind.CALL, "correlation_of_sums", sample, pairs, *sums)
    rows = _aggregate(graph, "count", x, option=True)
    return graph.other(Kind.CALL, "covariance_of_sums", sample, rows, pairs, sums[0], options=tuple(details))


def _shape(name: str, graph: Graph, options: Options, value: Expr) -> Expr:
    """Skew and kurtosis, in two passes."""
    real = _real(graph, "as_real", value)
    distance = _real(graph, "Operator.Minus", real, _aggregate(graph, "mean", real))
    square = _real(graph, "Operator.Multiply", distance, distance)
    power = _real(graph, "Operator.Multiply", square, distance if name == "skew" else square)
    parts = [_aggregate(graph, kind, real) for kind in ("min", "max", "count")]
    sums = [_aggregate(graph, "sum", term) for term in (square, power)]
    return graph.other(Kind.CALL, "shape_of_sums", *parts, *sums, options=(name, *options))


def _entropy(graph: Graph, options: Options, value: Expr) -> Expr:
    normalises, share = options[1], _real(graph, "as_real", value)
    total = _aggregate(graph, "sum", share)
    if normalises:
        share = _real(graph, "Operator.TrueDivide", share, total)
    terms = _aggregate(graph, "sum", graph.make(pl.Float64(), Kind.CALL, "x_log_y", (math.e,), (share, share)))
    return graph.other(Kind.CALL, "entropy_of_sums", _aggregate(graph, "max", value), terms, total, options=options)


def _diff(graph: Graph, options: Options, value: Expr, periods: Expr) -> Expr | None:
    if options[0] == "ignore":
        return None
    count = periods.options[0] if periods.kind is Kind.LITERAL else None
    if not isinstance(count, int) or count < 0:
        decline("diff that drops nulls, by anything but a number of earlier rows,")
    differences = graph.other(Kind.SEQUENCE, "diff", value, periods, options=("ignore",))
    return graph.other(Kind.STEP, "slice", differences, periods, graph.literal(None, pl.Int64()))


def _product(graph: Graph, options: Options, value: Expr) -> Expr:
    running = graph.other(Kind.SEQUENCE, "cum_prod", value, options=(False,))
    return graph.other(Kind.CALL, "or_one", _aggregate(graph, "last_non_null", running))


def _run_id(graph: Graph, options: Options, value: Expr) -> Expr:
    one = graph.literal(1, pl.Int64())
    changes = graph.test("Operator.NotEqValidity", value, graph.other(Kind.SEQUENCE, "shift", value, one))
    is_row = graph.test("Operator.EqValidity", value, value)
    is_later = graph.test("BooleanFunction.IsNotNull", graph.other(Kind.SEQUENCE, "shift", is_row, one))
    starts = graph.test("Operator.And", changes, is_later)
    return graph.cast(graph.other(Kind.SEQUENCE, "cum_sum", starts, options=(False,)), INDEX)


REWRITES: dict[tuple[Kind, str], Callable[..., Expr | None]] = {
    (Kind.AGGREGATE, "median"): _median,
    (Kind.CALL, "quantile"): _quantile,
    (Kind.CALL, "corr"): _correlation,
    (Kind.CALL, "skew"): partial(_shape, "skew"),
    (Kind.CALL, "kurtosis"): partial(_shape, "kurtosis"),
    (Kind.CALL, "entropy"): _entropy,
    (Kind.SEQUENCE, "diff"): _diff,
    (Kind.CALL, "product"): _product,
    (Kind.CALL, "rle_id"): _run_id,
}
