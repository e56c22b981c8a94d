"""What the functions of Python, NumPy and pandas do with the stand-in for a group."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from headrace.pandas._dtypes import BOOL, FLOAT64, INT64
from headrace.pandas._methods.binning import as_real, bin_of, fractions_for
from headrace.pandas._session import decline, require
from headrace.pandas._tracing.groups import GroupRows, GroupSeries, Record
from headrace.pandas._tracing.scalars import FOR_SCALARS, StandIn, traced
from headrace.pandas._values import fold


def _series(thing: Any) -> GroupSeries:
    return thing if isinstance(thing, GroupSeries) else decline("the argument is no Series of the group")


def _complete(thing: Any) -> GroupSeries:
    return _series(thing)._complete()


def _dot(left: Any, right: Any) -> Any:
    series = _series(left if isinstance(left, StandIn) else right)
    left, right = (_complete(series._paired(side)) for side in (left, right))
    require(BOOL not in (left._value.dtype, right._value.dtype), "NumPy has its own product of booleans")
    return (left * right).sum()


def _average(values: Any, weights: Any = None) -> Any:
    values = _complete(values).astype(FLOAT64)
    if weights is None:
        return values.mean()
    weights = _complete(values._paired(weights)).astype(FLOAT64)
    return (values * weights).sum() / weights.sum()


def _quantile_bins(x: Any, q: Any, labels: Any = None, *, duplicates: str = "raise") -> GroupSeries:
    require(labels is False and duplicates in ("raise", "drop"), "the bins have labels")
    series = _series(x)
    edges = [series._aggregate("quantile", fraction)._value for fraction in fractions_for(q)]
    rise = fold("and", (low.test("lt", high) for low, high in itertools.pairwise(edges)))
    found = bin_of(as_real(series._all_rows()), edges, right=True, include_lowest=True)
    found = found.only_if(rise.otherwise(False), "two edges are equal")
    return series._with(found.only_if(found.is_present(), "a value has no bin").named(INT64))


_OF_NUMPY: dict[str, Callable[..., Any]] = {
    **{name: lambda x, name=name: _series(x)._aggregate(name) for name in ("sum", "mean", "min", "max", "any", "all")},
    **{name: lambda x, *, ddof=0, name=name: _series(x)._aggregate(name, ddof=ddof) for name in ("std", "var")},
    "median": lambda x: _complete(x).median(),
    "quantile": lambda x, q: _complete(x).quantile(q),
    "percentile": lambda x, q: _complete(x).quantile(q / 100),
    "ptp": lambda x: _complete(x).max() - x.min(),
    "average": _average,
    "dot": _dot,
    "unique": lambda x: _complete(x).unique(),
    "prod": lambda x: _series(x).prod(),
    **{name: lambda x, name=name: _series(x)._place_of_extreme(name) for name in ("argmin", "argmax")},
    "clip": lambda x, lower, upper: _series(x).clip(lower, upper),
    "round": lambda x, decimals=0: _series(x).round(decimals),
}

FOR_GROUPS = FOR_SCALARS | {
    **{("numpy", name): traced(getattr(np, name), each) for name, each in _OF_NUMPY.items()},
    ("builtins", "set"): traced(set, lambda x: _complete(x).unique()),
    ("builtins", "sum"): traced(sum, lambda x: _complete(x).sum()),
    ("builtins", "min"): lambda *args: _complete(*args).min() if isinstance(args[0], GroupRows) else min(*args),
    ("builtins", "max"): lambda *args: _complete(*args).max() if isinstance(args[0], GroupRows) else max(*args),
    ("pandas", "qcut"): _quantile_bins,
    ("pandas", "Series"): Record,
}
