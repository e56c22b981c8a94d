"""Spells the bins whose breaks come from the data, and histograms, with aggregates and ranks."""

import math
from collections.abc import Callable
from itertools import pairwise

import polars as pl

from headrace.polars._expressions import Expr, Kind
from headrace.polars._functions import decline
from headrace.polars._selections import Site

_MOST_BINS = 128  # each row is compared with every break
_HISTOGRAM_BINS = 10


def _require_few(bins: int) -> None:
    if not 0 < bins <= _MOST_BINS:
        decline(f"dividing values into {bins} bins")


def _qcut(at: Site, values: Expr) -> Expr:
    fractions, labels, left_closed = at.options[:3]
    _require_few(len(fractions) + 1)
    if not all(0 <= each <= 1 for each in fractions) or (labels is not None and len(labels) != len(fractions) + 1):
        decline("qcut with a quantile outside 0 to 1, or with too few or too many labels,")
    graph = at.graph
    values = graph.other(Kind.CALL, "real_or_null", graph.as_rows(values))
    breaks = [at.aggregate("quantile", values, (fraction, "linear")) for fraction in sorted(fractions)]
    if labels is not None:
        return at.result("qcut_at", values, *breaks, *(graph.literal(label, pl.String()) for label in labels))
    ends = graph.literal(-math.inf, pl.Float64()), *breaks, graph.literal(math.inf, pl.Float64())
    texts = (graph.other(Kind.CALL, "interval_label", *pair, options=(left_closed,)) for pair in pairwise(ends))
    # On one row for each group, since writing floats is slow.
    return at.result("qcut_at", values, *breaks, *(at.aggregate("first", graph.as_rows(text)) for text in texts))


def _equal_widths(at: Site, values: Expr) -> Expr:
    _require_few(at.options[0])
    values = at.graph.as_rows(values)
    return at.result("bin_evenly", values, at.aggregate("min", values), at.aggregate("max", values))


def _by_order(at: Site, values: Expr) -> Expr:
    """bin_quantiles and bin_ranks, whose breaks are the values at some positions in sorted order."""
    graph, values, given = at.graph, at.graph.as_rows(values), at.options[0]
    _require_few(given if isinstance(given, int) else len(given) + 1)
    shares = [(index, given) for index in range(1, given)] if isinstance(given, int) else given
    rank = graph.other(Kind.SEQUENCE, "rank", values, options=("ordinal", False, None))
    position = at.integer("Operator.Minus", graph.cast(rank, pl.Int64()), at.whole(1))
    count = at.aggregate("count", values)
    starts = [graph.other(Kind.CALL, "position_of_break", count, options=(at.name, share)) for share in shares]
    breaks = [at.aggregate("first", at.filter(values, "Operator.Eq", position, start)) for start in starts]
    if "ranks" in at.name:
        return at.result("bin_by_position", position, *starts, *breaks)
    return at.result("bin_at", values, *breaks)


def _given_edges(bins: Expr) -> pl.Series:
    if not (bins.kind is Kind.STEP and bins.name == "series"):
        decline("a histogram whose bins are not a list of numbers")
    edges: pl.Series = bins.children[0].options[0]
    if not edges.dtype.is_numeric() or edges.has_nulls():
        decline("a histogram whose bins are not a list of numbers")
    edges = edges.cast(pl.Float64)
    if not all(low < high for low, high in pairwise(edges)):
        decline("a histogram whose bins do not ascend")
    return edges


def _histogram(at: Site, values: Expr, bins: Expr | None = None) -> Expr:
    (count, with_labels, _), graph = at.options, at.graph
    values = graph.other(Kind.CALL, "histogram_value", graph.as_rows(values))
    labels: list[Expr] = []
    if bins and count is None:
        given = _given_edges(bins)
        _require_few(len(given) - 1)
        edges = [graph.literal(edge, pl.Float64()) for edge in given]
        if with_labels:
            texts = given.clear().hist(given.to_list(), include_category=True)["category"]
            labels = [graph.literal(text, pl.String()) for text in texts]
    else:
        _require_few(count := _HISTOGRAM_BINS if count is None else count)
        if bins or with_labels:
            decline("a histogram with bin_count and either bins or categories")
        ends = at.aggregate("min", values), at.aggregate("max", values)
        edges = [graph.other(Kind.CALL, "histogram_edge", *ends, options=(i, count)) for i in range(count + 1)]
    counts = []
    for index, (low, high) in enumerate(pairwise(edges)):
        is_above = graph.test("Operator.Gt" if index else "Operator.GtEq", values, low)
        counts.append(
            at.aggregate("sum", graph.test("Operator.And", is_above, graph.test("Operator.LtEq", values, high)))
        )
    return at.result("histogram_row", at.count_up(at.whole(len(counts))), *edges[1:], *counts, *labels)


_FUNCTIONS: dict[str, Callable[..., Expr]] = {
    "qcut": _qcut,
    "bin_intervals_uniform": _equal_widths,
    **{f"bin_{kind}{form}": _by_order for kind in ("quantiles", "ranks") for form in ("", "_uniform")},
    "hist": _histogram,
}
SPELLINGS = {(Kind.CALL, name): spelling for name, spelling in _FUNCTIONS.items()}
