"""Aggregating groups, and spreading their results back over the rows."""

from typing import Any

from pandas.core.groupby.ops import BinGrouper
from pandas.core.resample import Resampler

from headrace.pandas._dispatch import accelerates
from headrace.pandas._methods.aggregates import COUNTS, SPREADS, Recipe, as_dtype, check_options, recipe
from headrace.pandas._methods.grouping import GROUP_BYS, Grouped, grouped_rows
from headrace.pandas._methods.resampling import Binned
from headrace.pandas._relations import run_with_gaps
from headrace.pandas._session import require
from headrace.pandas._view import assemble, dtypes_of, require_flags

_OF_BINS = (*COUNTS, *SPREADS, "sum", "mean", "median", "min", "max", "first", "last")
_NAMES = (*_OF_BINS, "any", "all")


def _groups_of(grouped: Any) -> Grouped:
    is_binned = isinstance(grouped, Resampler) or isinstance(vars(grouped).get("_grouper"), BinGrouper)
    return Binned(grouped) if is_binned else Grouped(grouped)


def _aggregated(group: Grouped, like: Any, recipes: list[Recipe]) -> Any:
    require(recipes, "nothing is aggregated")
    return group.aggregated(like, recipes)


def _recipes(group: Grouped, name: str, like: Any, options: dict[str, Any]) -> list[Recipe]:
    """One function of each column that it applies to."""
    if name == "size":
        return [recipe(name, group.keys[0])]
    numeric_only = options.pop("numeric_only", False)
    require_flags(numeric_only)
    positions, own = group.positions, check_options(name, options)
    if numeric_only and group.view.is_frame:
        positions = [position for position in positions if group.view.columns[position] in like.columns]
    return [recipe(name, group.read(position), **own) for position in positions]


@accelerates(GROUP_BYS, *_NAMES, size=grouped_rows)
@accelerates(Resampler, *_OF_BINS, size=grouped_rows)
def _reduce(name: str, grouped: Any, **options: Any) -> Any:
    group = _groups_of(grouped)
    like = getattr(group.sample, name)(**options)
    return _aggregated(group, like, _recipes(group, name, like, options))


@accelerates(GROUP_BYS, "quantile", size=grouped_rows)
def _quantile(grouped: Any, q: float = 0.5) -> Any:
    group = Grouped(grouped)
    recipes = [recipe("quantile", group.read(position), q=q) for position in group.positions]
    return _aggregated(group, group.sample.quantile(q), recipes)


@accelerates((*GROUP_BYS, Resampler), "ohlc", size=grouped_rows)
def _bars(grouped: Any) -> Any:
    group = _groups_of(grouped)
    values = list(map(group.read, group.positions))
    require(all(value.dtype.kind in "if" for value in values), "the values are not prices")
    recipes = [recipe(name, value) for value in values for name in ("first", "max", "min", "last")]
    return _aggregated(group, group.sample.ohlc(), recipes)


def _listed(names: Any) -> list[Any]:
    return names if type(names) is list else [names]


def _requests(group: Grouped, func: Any, named: dict[str, Any]) -> list[tuple[int, Any]]:
    """The column and the function of each result."""
    view = group.view
    if func is None:
        if not view.is_frame:
            return [(0, name) for name in named.values()]
        pairs = [each if type(each) is tuple else _named_pair(each) for each in named.values()]
        return [(view.locate(label), name) for label, name in pairs]
    require(not named, "the function takes arguments")
    if type(func) is dict and view.is_frame:
        return [(view.locate(label), name) for label, names in func.items() for name in _listed(names)]
    return [(position, name) for position in group.positions for name in _listed(func)]


def _named_pair(named: Any) -> tuple[Any, Any]:
    require(
        hasattr(named, "aggfunc") and not getattr(named, "args", ()) and not getattr(named, "kwargs", {}),
        "the aggregate takes arguments",
    )
    return named.column, named.aggfunc


@accelerates((*GROUP_BYS, Resampler), "agg", "aggregate", size=grouped_rows)
def _agg(_: str, grouped: Any, /, func: Any = None, **named: Any) -> Any:
    if type(func) is str and func in _NAMES:
        return _reduce(func, grouped, **named)
    group = _groups_of(grouped)
    requests = _requests(group, func, named)
    require(all(type(name) is str for _, name in requests), "a function is not given by name")
    recipes = [recipe(name, group.read(position)) for position, name in requests]
    return _aggregated(group, group.sample.agg(func, **named), recipes)


@accelerates(GROUP_BYS, "transform", size=grouped_rows)
def _transform(grouped: Any, func: Any, **options: Any) -> Any:
    require(type(func) is str and func in _NAMES, "the function is not an aggregate given by name")
    group = Grouped(grouped)
    like = group.sample.transform(func, **options)
    results = [each.value for each in _recipes(group, func, like, options)]
    rows = group.scan.within(group.keys, results)
    results = [as_dtype(result, dtype) for result, dtype in zip(results, dtypes_of(like), strict=True)]
    if has_group := group.has_group:
        results = [result.where(has_group) for result in results]
    return assemble(like, run_with_gaps(rows, results, [bool(has_group)] * len(results)), group.view.same_rows())
