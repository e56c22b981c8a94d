"""GroupBy objects whose keys pandas has not read yet, and the labels of their groups.

As with a withheld frame, such an object is pandas' own, less its `_grouper`, which is made when something asks for it.
"""

import contextlib
import functools
import sys
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import pandas as pd
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy
from pandas.core.groupby.groupby import GroupBy
from pandas.core.groupby.grouper import Grouping
from pandas.core.groupby.ops import BaseGrouper
from pandas.core.resample import TimeGrouper

from headrace._errors import Error
from headrace._native_windows import WindowKind
from headrace.pandas import _dtypes, _withheld
from headrace.pandas._across_rows import ALL, over
from headrace.pandas._callers import disguise, is_on_host
from headrace.pandas._codes import codes_in, index_of, sorted_values
from headrace.pandas._columns import Column, as_text
from headrace.pandas._dispatch import BOTH, rewrites, rows_of
from headrace.pandas._labels import Coded, FlatLabels, Item, Labels, MultiLabels, labels_of
from headrace.pandas._methods.aggregates import COUNTS, Recipe, as_dtypes
from headrace.pandas._methods.time_bins import Bins, times_of
from headrace.pandas._relations import Relation, Scan, scan_of
from headrace.pandas._session import require, session
from headrace.pandas._values import SortKey, Value, fold
from headrace.pandas._view import View, as_list, assemble, dtypes_of, is_flag, series_of

GROUP_BYS = (DataFrameGroupBy, SeriesGroupBy)
_DEFAULTS = {"as_index": True, "sort": True, "group_keys": True, "observed": True, "dropna": True}


class Key(NamedTuple):
    series: Any  # a shallow copy, since later writes must not change the groups
    in_axis: bool  # it is one of the frame's columns
    level: int | None = None  # or it is this level of the Series' index
    bins: Any = None  # the labels of all bins, if the Series has those of a pd.Grouper

    @property
    def name(self) -> Hashable:
        return self.series.name if self.level is None else View(self.series).index_names[self.level]

    def source(self) -> Item:
        view = View(self.series)
        return view.source() if self.level is None else view.row_labels.values(self.level)


def _grouping(index: Any, key: Key, obj: Any, options: dict[str, bool]) -> Any:
    options = options | {"observed": True}  # which pandas 3.0 does not assume
    if key.bins is None:
        return Grouping(
            index, key.series if key.level is None else None, obj, key.level, in_axis=key.in_axis, **options
        )
    return Grouping(index, key.series, obj, in_axis=key.in_axis, uniques=key.bins, **options)


class Keys:
    """Shared by a GroupBy and its selections."""

    def __init__(self, obj: Any, keys: list[Key], options: dict[str, bool]) -> None:
        self.keys, self.obj, self._options = keys, obj, options

    @functools.cached_property
    def grouper(self) -> Any:
        options = {name: self._options[name] for name in ("sort", "dropna")}
        index = self.keys[0].series.index
        groupings = [_grouping(index, key, self.obj, options) for key in self.keys]
        grouper = BaseGrouper(index, groupings, **options)
        _keys_of[grouper] = self.keys
        return grouper


_keys_of: "weakref.WeakKeyDictionary[Any, list[Key]]" = weakref.WeakKeyDictionary()


def keys_of(grouper: Any) -> list[Key]:
    """So that groups which pandas has needed once can still be formed on the device."""
    require(grouper in _keys_of, "only pandas can form these groups")
    return _keys_of[grouper]


def _key_for(view: View, by: Any) -> Key:
    if isinstance(by, pd.Series):
        other = view.aligned(by)
        in_axis = view.has(by.name) and _is_same_column(view, view.locate(by.name), other)
        return Key(by.copy(deep=False), in_axis)
    if type(by) is TimeGrouper:
        times, name = times_of(by, view)
        bins, (scan, (time,)) = Bins(by, times), scan_of([times])
        labels = series_of(scan.run([bins.label_of(bins.number_of(time))])[0], view.same_rows())
        return Key(labels.rename(name), by.key is not None, bins=bins.labels)
    require(type(by) in (str, int), "a key is not a label or a Series")
    if view.has(by):
        view.locate(by)
        require(by not in view.index_names and view.columns.nlevels == 1, "a key is ambiguous")
        return Key(view.obj[by], in_axis=True)
    require(type(by) is str, "a key is no column")
    return _key_for_level(view, by)


def _key_for_level(view: View, level: Any) -> Key:
    require(view.labels or type(view.index) is not pd.RangeIndex, "each row is a group, and pandas may keep the range")
    rows = view.obj.copy(deep=False) if not view.is_frame else series_of(view.source(), view.same_rows())
    return Key(rows, False, view.level_number(level))


def _is_same_column(view: View, position: int, other: View) -> bool:
    """As pandas judges it: by whether the two share memory."""
    sharers = []
    for source, block in ((view.source(position), view.block(position)), (other.source(), other.block(0))):
        sharers.append(source.identity() if isinstance(source, Column) else block.refs)
    return sharers[0] is sharers[1]


def _deferred(obj: Any, by: Any, options: dict[str, Any]) -> Any:
    view, level = View(obj), options.pop("level", None)
    require((by is None) != (level is None), "both keys and levels are given, or neither")
    require(options.keys() <= _DEFAULTS.keys() and all(map(is_flag, options.values())), "an option is not supported")
    options = _DEFAULTS | options
    require(options["observed"] and (view.is_frame or options["as_index"]), "unobserved groups are wanted")
    given, key_for = (by, _key_for) if level is None else (level, _key_for_level)
    given = as_list(given)
    require(level is None or len(given) <= len(view.index_names), "a level is given twice")
    if any(type(each) is TimeGrouper for each in given):
        require(len(given) > 1 and options["sort"] and options["dropna"], "pandas sorts the rows, or orders the bins")
    keys = [key_for(view, each) for each in given]
    require(keys, "there is no key")
    exclusions = frozenset(key.name for key in keys if key.in_axis)
    return _group_by(
        obj, Keys(obj, keys, options), keys=by, level=level, exclusions=exclusions, _selection=None, **options
    )


def _group_by(obj: Any, deferred: Keys, **attributes: Any) -> Any:
    grouped = object.__new__(DataFrameGroupBy if obj.ndim == 2 else SeriesGroupBy)
    vars(grouped).update(attributes, obj=obj, _headrace=deferred)
    _withheld.defer(grouped, _settle)
    return grouped


def _settle(grouped: Any) -> Any:
    attributes = vars(grouped)
    if keys := attributes.get("_headrace"):
        attributes["_grouper"] = keys.grouper
        attributes.pop("_headrace", None)
    return attributes.get("_grouper")


@rewrites(BOTH, "groupby")
def _groupby(original: Any) -> Any:
    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        is_large = rows_of(self) >= session.min_rows
        if is_large and len(args) + ("by" in kwargs) <= 1 and not is_on_host(sys._getframe(1)):
            options = dict(kwargs)
            with contextlib.suppress(Error):
                return _deferred(self, args[0] if args else options.pop("by", None), options)
        return original(self, *args, **kwargs)

    return disguise(wrapper, original)


@rewrites(DataFrameGroupBy, "_gotitem")
def _select(original: Any) -> Any:
    def wrapper(self: Any, key: Any, ndim: int, subset: Any = None) -> Any:
        keys = vars(self).get("_headrace")
        if keys is None or subset is not None:
            return original(self, key, ndim, subset)
        shared = {name: getattr(self, name) for name in (*_DEFAULTS, "keys", "level", "exclusions")}
        return _group_by(self.obj if ndim == 2 else self.obj[key], keys, _selection=key, **shared)

    return disguise(wrapper, original)


@rewrites(GroupBy, "__reduce_ex__")
def _settles_first(original: Any) -> Any:
    def __reduce_ex__(self: Any, protocol: int) -> Any:
        _settle(self)
        return original(self, protocol)

    return __reduce_ex__


_withheld.gates(GroupBy, "_grouper", _settle)


def grouped_rows(grouped: Any) -> int:
    return rows_of(grouped.obj)


def _as_labels(source: Item) -> Item:
    """An Index makes text of `str` objects, unless an option forbids."""
    is_text = source.dtype is _dtypes.TEXT_OBJECTS and pd.Index(_dtypes.sample(source.dtype)).dtype == _dtypes.TEXT
    return as_text(source) if is_text else source


class Grouped:
    """What a handler sees of a GroupBy."""

    def __init__(self, grouped: Any) -> None:
        deferred: Keys | None = vars(grouped).get("_headrace")
        self.obj, self.view, self.scan = grouped, View(grouped.obj), Scan()
        self._keys = deferred.keys if deferred else keys_of(grouped._grouper)
        for key in self._keys:
            self.view.aligned(key.series)
        self.names = [key.name for key in self._keys]
        self.keys = [self.scan.read(_as_labels(key.source()) if grouped.dropna else key.source()) for key in self._keys]

    @property
    def positions(self) -> list[int]:
        """The columns that are aggregated."""
        view, selection = self.view, self.obj._selection
        if not view.is_frame:
            return [0]
        require(view.columns.is_unique and view.columns.nlevels == 1, "the columns' labels are not plain")
        if selection is not None:
            return view.locate_all(selection)
        return [position for position in view.positions if view.columns[position] not in self.obj.exclusions]

    def read(self, position: int, aggregate: object = None) -> Value:
        source = self.view.source(position)
        return self.scan.read(as_text(source) if aggregate in COUNTS else source)

    @property
    def has_bins(self) -> bool:
        return any(key.bins is not None for key in self._keys)

    @property
    def has_group(self) -> Value | None:
        """False in the rows that are dropped for a missing key."""
        return fold("and", (key.is_present() for key in self.keys)) if self.obj.dropna else None

    @property
    def order(self) -> list[Value]:
        """What sorts the rows as pandas lists their groups. It needs `within`."""
        return self.keys if self.obj.sort else [over(WindowKind.MIN, self.scan.position, ALL)]

    @functools.cached_property
    def sample(self) -> Any:
        grouped, obj = self.obj, self.view.sample
        options = {name: getattr(grouped, name) for name in _DEFAULTS}
        keys = [
            Key(pd.Series(_dtypes.sample(value.dtype), name=name), key.in_axis)
            for key, name, value in zip(self._keys, self.names, self.keys, strict=True)
        ]
        grouper = Keys(obj, keys, options).grouper
        selected = {"exclusions": grouped.exclusions, "selection": grouped._selection}
        return type(grouped)(obj, grouped.keys, grouped.level, grouper=grouper, **selected, **options)

    def aggregated(self, like: Any, recipes: list[Recipe]) -> Any:
        """A row for each group, and a column for each recipe."""
        grouped, dtypes = self.obj, dtypes_of(like)
        groups, keys, results = self.scan.group(self.keys, [each.value for each in recipes], ordered=not grouped.sort)
        require(len(dtypes) == len(recipes) + (0 if grouped.as_index else len(keys)), "pandas gives other columns")
        results = as_dtypes(results, recipes, dtypes[-len(recipes) :])
        labels, columns = arrange(groups, self.names, keys, results, sort=grouped.sort, dropna=grouped.dropna)
        if bins := {level: key.bins for level, key in enumerate(self._keys) if key.bins is not None}:
            labels = Labels(functools.partial(_with_entries, labels, bins), labels.names, labels.levels)
        if grouped.as_index:
            return assemble(like, columns, labels)
        return assemble(like, [*labels.levels, *columns])


def _with_entries(labels: Labels, entries: dict[int, Any]) -> Any:
    """A level of bins has the empty ones too."""
    index = labels.index()
    levels, codes = list(index.levels), list(index.codes)
    for at, every in entries.items():
        levels[at], codes[at] = every, every.get_indexer(levels[at]).take(codes[at])
    return pd.MultiIndex(levels, codes, names=index.names, verify_integrity=False)


def arrange(
    groups: Relation, names: list[Hashable], keys: list[Value], results: Sequence[Value], *, sort: bool, dropna: bool
) -> tuple[Labels, list[Column]]:
    """Takes groups in the order of their first rows, or with `sort` in any, and gives them in pandas' order."""
    found: list[Column] = []
    if len(keys) > 1:  # a MultiIndex keeps the values of the groups that are dropped
        found = groups.run([*keys, *results])
        groups, values = scan_of(found)
        keys, results = values[: len(keys)], values[len(keys) :]
    if dropna:
        groups = groups.filter(fold("and", (key.is_present() for key in keys)))
    if sort:
        groups = groups.sort([SortKey(key) for key in keys])
    columns = groups.run([*keys, *results])
    require(columns[0].rows, "there is no group")
    if len(keys) == 1:
        return FlatLabels(names[0], columns[0]), columns[1:]
    levels, results_of_groups, found = columns[: len(keys)], columns[len(keys) :], found[: len(keys)]
    build = functools.partial(_multi_index, found, names, sort=sort, dropna=dropna)
    if sort and dropna and levels[0].rows >= session.min_rows:
        return MultiLabels(names, functools.partial(_encoded, levels, found, build), levels), results_of_groups
    return Labels(build, names, levels), results_of_groups


def _encoded(levels: list[Column], found: list[Column], on_host: Callable[[], Any]) -> list[Coded]:
    try:
        distinct = map(sorted_values, found)
        return [Coded(codes_in(level, each), index_of(each)) for level, each in zip(levels, distinct, strict=True)]
    except Error:
        return labels_of(on_host()).coded()


def _multi_index(keys: list[Column], names: list[Hashable], **options: bool) -> Any:
    """pandas groups the distinct keys again, which gives the levels and codes that it would have made of all rows."""
    index = pd.RangeIndex(keys[0].rows)
    series = [pd.Series(key.values(), name=name, copy=False) for key, name in zip(keys, names, strict=True)]
    groupings = [_grouping(index, Key(each, in_axis=False), None, options) for each in series]
    return BaseGrouper(index, groupings, **options).result_index
