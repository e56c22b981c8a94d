"""`corr` and `cov`."""

import functools
import itertools
from typing import Any

import numpy as np
import pandas as pd

from headrace._native import AggregateKind
from headrace.pandas import _dtypes
from headrace.pandas._across_rows import aggregate
from headrace.pandas._columns import Column
from headrace.pandas._dispatch import accelerates
from headrace.pandas._dtypes import FLOAT64
from headrace.pandas._methods.aggregates import summable
from headrace.pandas._methods.sequences import rank
from headrace.pandas._relations import Scan, scan_of
from headrace.pandas._session import require
from headrace.pandas._values import Value
from headrace.pandas._view import View, require_flags

_MOST_COLUMNS = 64
_PAIRS_IN_A_PASS = 12
_MOST_CANCELLATION = 1e4  # of a sum of squares, by a mean that lies far from the centre


def _real(value: Value) -> Value:
    require(isinstance(value.dtype, np.dtype), f"there is no arithmetic of {value.dtype}")
    return summable(value).cast(FLOAT64)


def moment(name: str, x: Value, y: Value, centres: tuple[Any, Any] | None = None) -> Value:
    """Of the rows that have both. Values are summed about their `centres`, which are by default their means."""
    has_both = x.is_present() & y.is_present()
    x, y = (_real(value).where(has_both) for value in (x, y))
    centre_x, centre_y = centres or (aggregate(AggregateKind.MEAN, value) for value in (x, y))
    x, y = x.call("subtract", centre_x), y.call("subtract", centre_y)
    count = aggregate(AggregateKind.COUNT, x).cast(FLOAT64)
    count = count.only_if(count.test("gt", 1), "NumPy warns of so few values")
    sums = {value: aggregate(AggregateKind.SUM, value) for value in (x, y)}

    def product(first: Value, second: Value) -> Value:
        total = aggregate(AggregateKind.SUM, first.call("multiply", second))
        centred = total.call("subtract", sums[first].call("multiply", sums[second]).call("divide", count))
        if first is not second:
            return centred
        return centred.only_if(centred.call("multiply", _MOST_CANCELLATION).test("gt", total), "the values hardly vary")

    if name == "cov":
        return product(x, y).call("divide", count.call("subtract", 1))
    spread = product(x, x).call("sqrt").call("multiply", product(y, y).call("sqrt"))
    return product(x, y).call("divide", spread).call("clip", -1, 1)


def _moments(name: str, sources: list[Any], pairs: list[tuple[int, int]]) -> list[Any]:
    scan, values = scan_of(sources)
    means, found = scan.totals([aggregate(AggregateKind.MEAN, _real(value)) for value in values]), []
    for first in range(0, len(pairs), _PAIRS_IN_A_PASS):
        some = pairs[first : first + _PAIRS_IN_A_PASS]
        scan = Scan()
        found += scan.totals(
            [moment(name, scan.read(sources[x]), scan.read(sources[y]), (means[x], means[y])) for x, y in some]
        )
    return found


def _of_ranks(sources: list[Any], pairs: list[tuple[int, int]]) -> list[Any]:
    """Spearman's. A column is ranked again beside each other that has gaps."""
    scan, values = scan_of(sources)
    has_gaps = scan.counts([_real(value).is_missing() for value in values])

    @functools.cache
    def ranks(ranked: int, beside: int) -> Column:
        scan, (value, other) = scan_of([sources[ranked], sources[beside]])
        return scan.run([rank("", _real(value).where(other.is_present()), FLOAT64)])[0]

    ranked = ([ranks(x, y if has_gaps[y] else x), ranks(y, x if has_gaps[x] else y)] for x, y in pairs)
    return [_moments("corr", columns, [(0, 1)])[0] for columns in ranked]


@accelerates(pd.Series, "corr", "cov")
def _of_pair(name: str, series: Any, other: Any, method: str = "pearson") -> Any:
    view = View(series)
    require(type(other) is pd.Series and method == "pearson", "the other is no Series, or the method is not Pearson's")
    return _moments(name, [view.source(), view.aligned(other).source()], [(0, 1)])[0]


@accelerates(pd.DataFrame, "corr", "cov")
def _of_columns(name: str, frame: Any, *, method: str = "pearson", numeric_only: bool = False) -> Any:
    view = View(frame)
    require_flags(numeric_only)
    require(method == "pearson" or (method == "spearman" and name == "corr"), "the method is not supported")
    require(view.columns.is_unique, "a label is repeated")
    columns = view.sample._get_numeric_data().columns if numeric_only else view.columns
    sources = [view.source(view.locate(label)) for label in columns]
    require(
        0 < len(sources) <= _MOST_COLUMNS and all(_dtypes.is_number(each.dtype) for each in sources),
        "the columns are too many, or not numbers",
    )
    pairs = list(itertools.combinations_with_replacement(range(len(sources)), 2))
    matrix = np.empty((len(sources), len(sources)))
    moments = _moments(name, sources, pairs) if method == "pearson" else _of_ranks(sources, pairs)
    for (x, y), found in zip(pairs, moments, strict=True):
        matrix[x, y] = matrix[y, x] = 1 if name == "corr" and x == y else found
    return pd.DataFrame(matrix, columns.copy(), columns.copy(), copy=False).__finalize__(frame, name)
