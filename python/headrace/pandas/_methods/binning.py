"""`cut` and `qcut`. The device finds the edges and each value's bin, and pandas makes the labels."""

from typing import Any

import numpy as np
import pandas as pd

from headrace._native import AggregateKind
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate
from headrace.pandas._dispatch import accelerates, rows_if
from headrace.pandas._dtypes import FLOAT64, INT64
from headrace.pandas._methods.reductions import quantiles
from headrace.pandas._relations import Scan, run_with_gaps
from headrace.pandas._session import require
from headrace.pandas._values import Value, how_many, literal
from headrace.pandas._view import View, assemble, is_whole, require_flags

_MOST_EDGES = 257


def as_real(value: Value) -> Value:
    require(isinstance(value.dtype, np.dtype) and value.dtype.kind in "iuf", f"{value.dtype} is not binned")
    return (
        value.cast(FLOAT64)
        if value.dtype.kind == "f"
        else value.cast(FLOAT64).within(-(2**53), 2**53, "an integer is too large")
    )


def bin_of(number: Value, edges: list[Value], *, right: bool, include_lowest: bool) -> Value:
    """From zero; missing outside the edges."""
    require(1 < len(edges) <= _MOST_EDGES, "there are too many bins")
    passed = how_many(number.test("gt" if right else "ge", edge) for edge in edges)
    if include_lowest:
        passed = literal(1, INT64).where(number.test("eq", edges[0]), passed)
    return passed.call("subtract", 1).where(passed.test("gt", 0) & passed.test("lt", len(edges)))


def fractions_for(q: Any) -> list[float]:
    """pandas rounds up those that a float does not hold."""
    if not is_whole(q):
        return [float(each) for each in q]
    require(0 < q < _MOST_EDGES, "there are too many bins")
    even = np.linspace(0, 1, q + 1)
    return list(map(float, np.where(q * even == np.arange(q + 1), even, np.nextafter(even, 1))))


def _binned(
    view: View, sample: Any, bins: Any, *, right: bool, retbins: bool, include_lowest: bool, **options: Any
) -> Any:
    require_flags(right, retbins, include_lowest)
    require(not isinstance(bins, pd.IntervalIndex), "the bins are intervals")
    like, edges = pd.cut(sample, bins, right, retbins=True, include_lowest=include_lowest, **options)
    labels, scan = options.get("labels"), Scan()
    require(edges.dtype.kind in "if" and (np.diff(edges) > 0).all(), "the edges are not numbers that rise")
    require(labels is None or labels is False or list(like.dtype.categories) == list(labels), "a label is repeated")
    bounds = [literal(edge, FLOAT64) for edge in edges]
    found = bin_of(as_real(scan.read(view.source())), bounds, right=right, include_lowest=include_lowest)
    (column,) = run_with_gaps(scan, [found if labels is False else found.cast(like.dtype)], [labels is False])
    result = assemble(like, [column], view.same_rows())
    return (result, edges) if retbins else result


@accelerates(pd, "cut", size=rows_if(pd.Series))
def _cut(
    x: Any,
    bins: Any,
    right: bool = True,
    labels: Any = None,
    retbins: bool = False,
    *,
    include_lowest: bool = False,
    **options: Any,
) -> Any:
    view, scan = View(x), Scan()
    sample = view.sample
    if not np.iterable(bins):
        value = scan.read(view.source())
        ends = scan.totals([aggregate(kind, value) for kind in (AggregateKind.MIN, AggregateKind.MAX)])
        sample = pd.Series(ends, dtype=view.dtype(), name=x.name).__finalize__(x)
    return _binned(
        view, sample, bins, right=right, retbins=retbins, include_lowest=include_lowest, labels=labels, **options
    )


@accelerates(pd, "qcut", size=rows_if(pd.Series))
def _qcut(
    x: Any, q: Any, labels: Any = None, retbins: bool = False, precision: int = 3, duplicates: str = "raise"
) -> Any:
    view = View(x)
    require(_dtypes.is_number(view.dtype()), f"{view.dtype()} is not binned")
    edges = quantiles(view.source(), fractions_for(q))
    options = {"labels": labels, "precision": precision, "duplicates": duplicates}
    return _binned(view, view.sample, edges, right=True, retbins=retbins, include_lowest=True, **options)
