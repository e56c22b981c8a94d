"""Methods that give a value for each value, other than operators and casts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from headrace._native import JoinKind, JoinOrder, Keep
from headrace.pandas import _dtypes, _scalars
from headrace.pandas._dispatch import BOTH, accelerates
from headrace.pandas._dtypes import BOOL, FLOAT64, Dtype
from headrace.pandas._labels import Item
from headrace.pandas._methods.operators import (
    Operand,
    apply_operator,
    apply_to_columns,
    operands_for,
    read_all,
    require_condition,
)
from headrace.pandas._relations import Relation, Scan, run_with_gaps
from headrace.pandas._session import require
from headrace.pandas._values import Value, literal
from headrace.pandas._view import View, assemble, dtypes_of, is_whole

_MOST_MEMBERS = 1000  # a longer list is joined with


def with_replaced(view: View, like: Any, columns: Mapping[int, Item]) -> Any:
    """The object with some new columns; it shares the rest."""
    items = [columns.get(position) or view.source(position) for position in view.positions]
    return assemble(like, items, view.same_rows())


def with_edits(
    view: View, scan: Scan, edits: dict[int, tuple[Value, Value]], *, gaps: bool = False, like: Any = None
) -> Any:
    """Takes, for some columns, where each changes and what it becomes. As in pandas, an unchanged one is shared."""
    counts = scan.counts([changes for changes, _ in edits.values()])
    changed = {position: edits[position][1] for position, count in zip(edits, counts, strict=True) if count}
    values = list(changed.values())
    columns = run_with_gaps(scan, values, [gaps] * len(values)) if values else []
    return with_replaced(view, view.obj if like is None else like, dict(zip(changed, columns, strict=True)))


@accelerates(BOTH, "isna", "isnull", "notna", "notnull")
def _test_missing(name: str, obj: Any) -> Any:
    view, scan = View(obj), Scan()
    test = Value.is_missing if name.startswith("is") else Value.is_present
    return assemble(obj, scan.run([test(value) for value in read_all(view, scan)]), view.same_rows())


def _of_dtype(dtype: Dtype, operand: Operand) -> Value:
    if not isinstance(operand, Value):
        return _scalars.held_by(dtype, operand)
    if _dtypes.is_number(dtype) and dtype == FLOAT64 and operand.dtype == _dtypes.INT64:
        return operand.within(-(2**53), 2**53, "a float does not hold an integer").cast(dtype)
    require(_dtypes.is_same(operand.dtype, dtype) and not _dtypes.is_categorical(dtype), "the dtypes differ")
    return operand


@accelerates(BOTH, "fillna")
def _fill(obj: Any, value: Any) -> Any:
    view, scan = View(obj), Scan()
    value = dict(value) if view.is_frame and type(value) is pd.Series and value.index.is_unique else value
    if view.is_frame and isinstance(value, dict):
        fills = {view.locate(label): fill for label, fill in value.items()}
        require(all(map(pd.api.types.is_scalar, fills.values())), "a value is not a scalar")
    else:
        require(not isinstance(value, np.ndarray), "the value is an array")
        fills = dict(enumerate(operands_for(view, scan, value)[0]))
    require(not any(fill is None for fill in fills.values()), "a value is None")
    fills = {position: fill for position, fill in fills.items() if _dtypes.holds_missing(view.dtype(position))}
    edits = {}
    for position, fill in fills.items():
        column = scan.read(view.source(position))
        edits[position] = column.is_missing(), column.otherwise(_of_dtype(column.dtype, fill))
    return with_edits(
        view, scan, edits, like=view.sample.fillna(value) if view.is_frame and isinstance(value, dict) else None
    )


@accelerates(BOTH, "where", "mask")
def _where(name: str, obj: Any, cond: Any, other: Any = np.nan) -> Any:
    view, scan = View(obj), Scan()
    conditions, others = operands_for(view, scan, cond)[0], operands_for(view, scan, other)[0]
    edits, gaps = [], []
    for value, condition, fill in zip(read_all(view, scan), conditions, others, strict=True):
        require(getattr(condition, "dtype", None) == BOOL, "the condition is not of NumPy's booleans")
        kept = require_condition(condition) if name == "where" else ~require_condition(condition)
        edits.append((~kept, value.where(kept, _of_dtype(value.dtype, fill))))
        gaps.append(not isinstance(fill, Value) and _scalars.is_missing_for(value.dtype, fill))
        is_small_integer = not _dtypes.holds_missing(value.dtype) and value.dtype.itemsize < 4
        require(not (gaps[-1] and is_small_integer), "pandas chooses the float for a small integer")
    return with_edits(view, scan, dict(enumerate(edits)), gaps=any(gaps))


def clip(value: Value, lower: Any = None, upper: Any = None) -> Value:
    bounds = [(test, bound) for test, bound in (("lt", lower), ("gt", upper)) if bound is not None]
    require(bounds and all(_scalars.is_number(b) and b == b for _, b in bounds), "the bounds are not numbers")
    require(len(bounds) == 1 or lower <= upper, "the bounds are in the wrong order")
    require(_dtypes.is_number(value.dtype), f"{value.dtype} is not clipped")
    clipped = value
    for test, bound in bounds:
        limit = _scalars.held_by(value.dtype, bound)
        clipped = limit.where(value.test(test, limit), clipped)
    return clipped


def rounded(value: Value, decimals: int = 0) -> Value:
    """NumPy's own steps, so that every bit is the same."""
    require(is_whole(decimals) and 0 <= decimals <= 15, "decimals is not from 0 to 15")
    require(isinstance(value.dtype, np.dtype) and value.dtype.kind == "f", f"{value.dtype} is not rounded")
    scale = 10.0 ** int(decimals)
    scaled = value.call("multiply", scale)
    scaled = scaled.only_if(scaled.test("is_finite") | value.test("is_infinite"), "rounding overflows")
    return scaled.call("round").call("divide", scale)


@accelerates(BOTH, "clip")
def _clip(obj: Any, lower: Any = None, upper: Any = None, *, out: None = None) -> Any:
    view, scan = View(obj), Scan()
    require(out is None, "there is an array to write to")
    edits = {}
    for position, value in enumerate(read_all(view, scan)):
        clipped = clip(value, lower, upper)
        edits[position] = clipped.test("ne", value), clipped
    return with_edits(view, scan, edits)


@accelerates(BOTH, "round")
def _round(obj: Any, decimals: int = 0, *, out: None = None) -> Any:
    view, scan = View(obj), Scan()
    floats = [position for position in view.positions if view.dtype(position).kind == "f"]
    require(floats and out is None, "there is no float to round")
    others = [view.dtype(position) for position in view.positions if position not in floats]
    require(all(_dtypes.is_text(dtype) or _dtypes.is_number(dtype) for dtype in others), "pandas may round the rest")
    values = [rounded(scan.read(view.source(position)), decimals) for position in floats]
    return with_replaced(view, obj, dict(zip(floats, scan.run(values), strict=True)))


@accelerates(pd.Series, "between")
def _between(series: Any, left: Any, right: Any, inclusive: str = "both") -> Any:
    view, scan = View(series), Scan()
    ((low,), low_sample), ((high,), high_sample) = (operands_for(view, scan, bound) for bound in (left, right))
    like = view.sample.between(low_sample, high_sample, inclusive)
    (above,) = apply_to_columns("ge" if inclusive in ("both", "left") else "gt", view, scan, [low])
    (below,) = apply_to_columns("le" if inclusive in ("both", "right") else "lt", view, scan, [high])
    return assemble(like, scan.run([apply_operator("and", above, below)]), view.same_rows())


def is_among(value: Value, members: Any) -> Value:
    """For members that the dtype holds exactly; pandas has rules of its own for the rest."""
    require(
        isinstance(members, list | tuple | set | frozenset | range | np.ndarray | pd.Index), "the members are no list"
    )
    require(np.ndim(members) <= 1 and len(members) <= _MOST_MEMBERS, "there are too many members")
    dtype, literals = value.dtype, []
    for member in members:
        if _dtypes.is_categorical(dtype) and type(member) is str and _dtypes.is_text(dtype.categories.dtype):
            literals += [_scalars.held_by(dtype, member)] if member in dtype.categories else []
            continue
        require(not (_dtypes.is_temporal(dtype) and isinstance(member, str)), "a time is given as text")
        plain = _scalars.plain_value(dtype, member)
        require(plain is not None, "a member is missing")
        is_large = _dtypes.is_number(dtype) and 2**53 <= abs(plain) < np.inf
        require(not is_large or is_whole(member), "a member is too large")
        literals.append(literal(plain, dtype))
    require(len({is_whole(member) for member in members}) < 2 or dtype.kind == "f", "the members' types are mixed")
    found = value.test("is_in", *literals) if literals else value.is_missing() & literal(False, BOOL)
    return found.otherwise(False)


def _is_in_column(view: View, scan: Scan, members: Any) -> tuple[Relation, Value]:
    other, listed = View(members if isinstance(members, pd.Series) else pd.Series(members, copy=False)), Scan()
    dtype = view.dtype()
    require(dtype == other.dtype() and (isinstance(dtype, np.dtype) or _dtypes.is_text(dtype)), "the dtypes differ")
    value, member = scan.read(view.source()), listed.read(other.source())
    joined = scan.join(listed.unique([member], Keep.FIRST), [value], [member], JoinKind.LEFT, JoinOrder.LEFT)
    return joined, listed.position.is_present()


@accelerates(BOTH, "isin")
def _is_in(obj: Any, values: Any) -> Any:
    view, scan = View(obj), Scan()
    like = view.sample.isin([])
    is_long = isinstance(values, list | np.ndarray | pd.Index) and len(values) > _MOST_MEMBERS
    rows: Relation = scan
    if not view.is_frame and (is_long or isinstance(values, pd.Series)):
        rows, found = _is_in_column(view, scan, values)
        tests = [found]
    else:
        tests = [is_among(value, values) for value in read_all(view, scan)]
    tests = [test.named(dtype) for test, dtype in zip(tests, dtypes_of(like), strict=True)]
    return assemble(like, rows.run(tests), view.same_rows())
