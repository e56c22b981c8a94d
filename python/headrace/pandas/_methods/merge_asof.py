"""`merge_asof`."""

import ctypes
from typing import Any

import pandas as pd

from headrace._native_windows import AsofJoin, AsofStrategy, WindowKind
from headrace.pandas import _dtypes, _scalars
from headrace.pandas._across_rows import Span, over
from headrace.pandas._dispatch import accelerates, rows_if
from headrace.pandas._dtypes import FLOAT64, INT64
from headrace.pandas._methods.aggregates import finite
from headrace.pandas._methods.merge import Side, shared_keys
from headrace.pandas._relations import Lowering, Node, Relation, run_with_gaps
from headrace.pandas._session import require
from headrace.pandas._values import Value, literal
from headrace.pandas._view import as_list, assemble, is_whole, require_flags

_STRATEGIES = {
    "backward": AsofStrategy.BACKWARD,
    "forward": AsofStrategy.FORWARD,
    "nearest": AsofStrategy.NEAREST_FIRST,
}


def _labels(labels: Any) -> list[Any]:
    listed = [] if labels is None else as_list(labels)
    require(all(type(label) in (str, int) for label in listed), "a key is not a label")
    return listed


class _SortedSide(Side):
    def __init__(self, frame: Any, on: Any, by: Any, *, on_index: bool) -> None:
        require(len(_labels(on)) == (not on_index), "there is not one key to sort by")
        super().__init__(frame, _labels(by) + _labels(on))
        require(not on_index or len(self.view.index_names) == 1, "the index has levels")
        self.on = self.scan.read(self.view.row_labels.values(0)) if on_index else self.keys[-1]
        self.sample = self.view.sample
        if on_index:
            self.sample = self.sample.set_axis(pd.Index(_dtypes.sample(self.on.dtype)))
        self.by = [part for key in self.keys[: len(_labels(by))] for part in _never_missing(key)]

    def require_sorted(self) -> None:
        """As a whole, which is more than the join needs. pandas raises the error."""
        earlier = over(WindowKind.FIRST, self.on, Span(-1, -1))
        misplaced = self.on.is_missing() | self.on.test("lt", earlier)
        require(not self.scan.counts([misplaced])[0], "the keys are not sorted")


def _never_missing(key: Value) -> list[Value]:
    """In pandas, missing keys match each other."""
    if not _dtypes.holds_missing(key.dtype):
        return [key]
    return [key.otherwise("" if _dtypes.is_text(key.dtype) else 0), key.is_missing()]


def _tolerance(tolerance: Any, dtype: Any) -> Value | None:
    if tolerance is None:
        return None
    if _dtypes.is_temporal(dtype):
        return literal(pd.Timedelta(tolerance).as_unit(_dtypes.unit(dtype), round_ok=False)._value, INT64)
    require(_scalars.is_number(tolerance) and (dtype == FLOAT64 or is_whole(tolerance)), "the tolerance is no number")
    return _scalars.held_by(FLOAT64 if dtype == FLOAT64 else INT64, tolerance)


def _joined(left: _SortedSide, right: _SortedSide, direction: str, tolerance: Any, *, strict: bool) -> Relation:
    dtype = left.on.dtype
    require(dtype == right.on.dtype, "the keys' dtypes differ")
    require(_dtypes.is_temporal(dtype) or dtype in (FLOAT64, INT64), f"keys of {dtype} are not supported")
    reach = _tolerance(tolerance, dtype)

    def lower(lowering: Lowering) -> Node:
        nodes = lowering.node(left.scan), lowering.node(right.scan)
        sides = tuple(zip(nodes, (left, right), strict=True))
        ons = [node.expr(finite(side.on)) for node, side in sides]
        keys = [node.exprs(side.by) for node, side in sides]
        join = AsofJoin(_STRATEGIES[direction], *ons, *keys, len(left.by), nodes[0].optional(reach), strict, True)
        fields = nodes[0].fields + nodes[1].fields
        return nodes[0].then("hr_plan_asof_join", nodes[1].plan, ctypes.byref(join), fields=fields)

    return Relation(lower)


@accelerates(pd, "merge_asof", size=rows_if(pd.DataFrame))
def _merge_asof(left: Any, right: Any, on: Any = None, **options: Any) -> Any:
    def chosen(side: str, name: str, both: Any) -> Any:
        return options.get(f"{side}_{name}") if both is None else both

    on_index, exact = options.get("left_index", False), options.get("allow_exact_matches", True)
    require_flags(on_index, exact)
    require(options.get("right_index", False) is on_index, "only one side is joined by its index")
    first, second = (
        _SortedSide(frame, chosen(side, "on", on), chosen(side, "by", options.get("by")), on_index=on_index)
        for side, frame in (("left", left), ("right", right))
    )
    like = pd.merge_asof(first.sample, second.sample, on, **options)
    require(not like.attrs or first.view.rows != second.view.rows, "pandas keeps attrs if each row matches its own")
    like.attrs = {}
    shared = shared_keys(first, second).values()
    rows = _joined(first, second, options.get("direction", "backward"), options.get("tolerance"), strict=not exact)
    first.require_sorted()
    second.require_sorted()
    added = [value.or_absent() for position, value in enumerate(second.values) if position not in shared]
    columns = run_with_gaps(rows, added, [True] * len(added)) if added else []
    kept = [first.view.source(position) for position in first.view.positions]
    return assemble(like, [*kept, *columns], first.view.same_rows() if on_index else None)
