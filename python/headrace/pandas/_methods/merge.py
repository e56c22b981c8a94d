"""`merge` and `join`."""

from typing import Any

import pandas as pd

from headrace._native import JoinKind, JoinOrder
from headrace.pandas import _dtypes
from headrace.pandas._callers import passing_blame
from headrace.pandas._dispatch import accelerates, rows_if
from headrace.pandas._dtypes import INT64
from headrace.pandas._methods.alignment import keys_of, matched, require_unique
from headrace.pandas._methods.operators import read_all
from headrace.pandas._relations import Relation, Scan, run_with_gaps
from headrace.pandas._session import require
from headrace.pandas._values import SortKey, Value, literal
from headrace.pandas._view import View, as_list, assemble, dtypes_of, require_flags

_JOINS = {
    "inner": (JoinKind.INNER, JoinOrder.LEFT_RIGHT),
    "left": (JoinKind.LEFT, JoinOrder.LEFT_RIGHT),
    "right": (JoinKind.RIGHT, JoinOrder.RIGHT_LEFT),
    "outer": (JoinKind.FULL, JoinOrder.NONE),
}

_UNIQUE_SIDES = {None: (), "m:m": (), "many_to_many": (), "1:1": (0, 1), "one_to_one": (0, 1)}
_UNIQUE_SIDES |= {"1:m": (0,), "one_to_many": (0,), "m:1": (1,), "many_to_one": (1,)}


class Side:
    def __init__(self, frame: Any, labels: Any) -> None:
        self.view, self.scan = View(frame), Scan()
        view = self.view
        require(view.is_frame and view.columns.is_unique and view.columns.nlevels == 1, "a side is not a plain frame")
        self.values = read_all(view, self.scan)
        self.key_positions = view.locate_all(labels) if labels != [] else []
        self.labels = [view.columns[position] for position in self.key_positions]
        require(not any(label in view.index_names for label in self.labels), "a key is ambiguous")
        require(len(set(self.labels)) == len(self.labels), "a key is repeated")
        self.keys = [self.values[position] for position in self.key_positions]


def shared_keys(left: Side, right: Side) -> dict[int, int]:
    """The keys that have one name, and so one column in the result: their positions on the left and the right."""
    require(len(left.keys) == len(right.keys), "the numbers of keys differ")
    for mine, theirs in zip(left.keys, right.keys, strict=True):
        same = mine.dtype == theirs.dtype
        require(
            same and (not _dtypes.is_categorical(mine.dtype) or mine.dtype.categories.equals(theirs.dtype.categories)),
            "the keys' dtypes differ",
        )
    pairs = zip(left.key_positions, right.key_positions, left.labels, right.labels, strict=True)
    shared = {mine: theirs for mine, theirs, label, other_label in pairs if label == other_label}
    crossed = {*left.labels} & {*right.view.columns} | {*right.labels} & {*left.view.columns}
    require(len(crossed) == len(shared), "a key's name is also that of another column")
    return shared


def _widen_keys(left: Side, right: Side) -> None:
    """pandas compares signed integers of any width."""
    for at, pair in enumerate(zip(left.keys, right.keys, strict=False)):
        if pair[0].dtype != pair[1].dtype and all(
            key.dtype.kind == "i" and not _dtypes.is_masked(key.dtype) for key in pair
        ):
            left.keys[at], right.keys[at] = (key.cast(INT64) for key in pair)


def _look_up(left: Any, right: Any, how: str, on: Any, suffixes: Any, *, by_index: bool) -> Any:
    """Joins to an index that does not repeat, which keeps the left side's labels and order."""
    view, other, scan = View(left), View(right), Scan()
    require(how in ("left", "inner") and view.is_frame and other.is_frame, "the result has labels of its own")
    require(view.columns.nlevels == other.columns.nlevels == 1, "the columns' labels are not plain")
    if by_index:
        require(view.index_names == other.index_names, "the indexes have different names")
        require(how == "left" or len(view.index_names) == 1, "pandas chooses the order")
        keys, others = keys_of(view.row_labels, other.row_labels)
    else:
        keys = [view.source(position) for position in view.locate_all(on)]
        others = other.row_labels.every_level()
        require(len(keys) == len(others) and not any(map(other.has, as_list(on))), "the keys differ")
    like = pd.merge(view.sample, other.sample, left_index=True, right_index=True, suffixes=suffixes)
    rows, values, position = matched(scan, keys, others, other.sources)
    if how == "inner":
        require(not rows.counts([position.is_missing()])[0], "pandas chooses the labels of the rows that are left")
    return assemble(like, [*view.sources, *run_with_gaps(rows, values, [True] * len(values))], view.same_rows())


def _in_left_order(left: Side, right: Side, rows: Relation, values: list[Value], gaps: list[bool]) -> list[Any]:
    """Where each left row appears once, as in a lookup, the result shares the left columns, as pandas' does."""
    width = left.view.width
    skipped = width if right.view.rows <= left.view.rows and len(values) > width else 0
    columns = run_with_gaps(rows, values[skipped:], gaps[skipped:])
    require(columns[0].rows, "no row matches")
    if columns[0].rows != left.view.rows:
        return (rows.run(values[:skipped]) if skipped else []) + columns
    if not any(gaps):
        # pandas takes an inner join of that length to have matched each row once, and misorders it if it did not.
        numbered, number = rows.numbered()
        (misplaced,) = numbered.counts([number.test("ne", left.scan.position)])
        require(not misplaced, "only pandas knows the order of these rows")
    return [*map(left.view.source, left.view.positions), *columns[width - skipped :]]


def _indicator(left: Side, right: Side, dtype: Any) -> Value:
    left_only, right_only, both = (literal(code, dtype) for code in range(3))
    return left_only.where(right.scan.position.is_missing(), right_only.where(left.scan.position.is_missing(), both))


def _merge(
    left: Any,
    right: Any,
    how: str = "inner",
    on: Any = None,
    left_on: Any = None,
    right_on: Any = None,
    *,
    left_index: bool = False,
    right_index: bool = False,
    validate: str | None = None,
    sort: bool = False,
    suffixes: Any = ("_x", "_y"),
    indicator: Any = False,
) -> Any:
    require(how in _JOINS, f"how={how!r} is not supported")
    require_flags(sort, left_index, right_index)
    right = right.to_frame() if type(right) is pd.Series and right.name is not None else right
    if right_index:
        require(not (sort or indicator or validate) and on is right_on is None, "an argument is not supported")
        return _look_up(left, right, how, None if left_index else left_on, suffixes, by_index=left_index)
    require(not left_index, "the left index meets columns")
    options = {"sort": sort, "suffixes": suffixes, "indicator": indicator}
    named = [label for labels in (on, left_on, right_on) for label in as_list(labels)]
    require(all(type(label) in (str, int, type(None)) for label in named), "a key is not a label")
    if on is left_on is right_on is None:
        on = list(left.columns.intersection(right.columns))
    first, second = Side(left, left_on if on is None else on), Side(right, right_on if on is None else on)
    require(first.keys, "there is no key")
    if how in ("left", "inner"):
        _widen_keys(first, second)
    shared = shared_keys(first, second)
    require(validate in _UNIQUE_SIDES, f"validate={validate!r} is not supported")
    for side in ((first, second)[at] for at in _UNIQUE_SIDES[validate]):
        require_unique([side.view.source(position) for position in side.key_positions])
    like = pd.merge(first.view.sample, second.view.sample, "outer", on, left_on, right_on, **options)

    kind, order = _JOINS[how]
    is_sorted = sort or how == "outer"
    rows = first.scan.join(second.scan, first.keys, second.keys, kind, JoinOrder.NONE if is_sorted else order)
    if is_sorted:
        keys = [mine.otherwise(theirs) for mine, theirs in zip(first.keys, second.keys, strict=True)]
        keys = [
            key.named(INT64).otherwise(_dtypes.NOT_A_TIME) if _dtypes.is_temporal(key.dtype) else key for key in keys
        ]
        require(not any(_dtypes.is_categorical(key.dtype) for key in keys), "categories are sorted")
        ties = [first.scan.position, second.scan.position][:: -1 if how == "right" else 1]
        rows = rows.sort([SortKey(value) for value in (*keys, *ties)])

    lacks_left, lacks_right = how in ("right", "outer"), how in ("left", "outer")
    values = [value.or_absent() if lacks_left else value for value in first.values]
    gaps = [lacks_left] * len(values)
    for mine, theirs in shared.items() if lacks_left else ():
        values[mine], gaps[mine] = first.values[mine].otherwise(second.values[theirs]), False
    for position, value in enumerate(second.values):
        if position not in shared.values():
            values.append(value.or_absent() if lacks_right else value)
            gaps.append(lacks_right)
    if indicator:
        values.append(_indicator(first, second, dtypes_of(like)[-1]))
        gaps.append(False)
    if not (lacks_left or is_sorted):
        return assemble(like, _in_left_order(first, second, rows, values, gaps))
    columns = run_with_gaps(rows, values, gaps)
    require(columns[0].rows, "no row matches")
    return assemble(like, columns)


@accelerates(pd.DataFrame, "join")
@passing_blame
def _join(left: Any, other: Any, on: Any = None, how: str = "left", **naming: Any) -> Any:
    require(naming.keys() <= {"lsuffix", "rsuffix", "suffixes"}, "an argument is not supported")
    if type(other) is pd.Series and other.name is not None:
        other = other.to_frame()
        other.attrs = {}
    suffixes = naming.get("suffixes") or (naming.get("lsuffix", ""), naming.get("rsuffix", ""))
    result = _look_up(left, other, how, on, suffixes, by_index=on is None)
    if naming:
        pd.DataFrame().join(pd.DataFrame(), **naming)  # for its warning or its error
    return result


accelerates(pd.DataFrame, "merge", pairs=True)(_merge)
accelerates(pd, "merge", size=rows_if(pd.DataFrame), pairs=True)(_merge)
