"""Where numexpr is installed, pandas gives it queries and large operations, and it chooses types in its own way."""

from typing import Any

import numpy as np
from pandas.core.computation import expressions

from headrace.pandas._blocks import layout_of
from headrace.pandas._dtypes import FLOAT32, FLOAT64, INT32, INT64
from headrace.pandas._session import require
from headrace.pandas._values import Value
from headrace.pandas._view import View

_RANKS = (INT32, INT64, FLOAT32, FLOAT64)


def is_used() -> bool:
    return bool(expressions.USE_NUMEXPR)


def large_columns(view: View) -> set[int]:
    """Those whose operators go to numexpr, which pandas decides for a block at a time."""
    if not is_used():
        return set()
    layout = layout_of(view.manager) if view.is_frame else [[0]]
    return {position for block in layout if len(block) * view.rows > expressions._MIN_ELEMENTS for position in block}


def _dtype_of(operand: Any) -> Any:
    return np.dtype(type(operand)) if type(operand) in (int, float) else getattr(operand, "dtype", None)


def promoted(name: str, left: Any, right: Any) -> tuple[Any, Any]:
    """The operands of an operator on a large block. Python's numbers count as 64 bits wide, and any float wins."""
    dtypes = _dtype_of(left), _dtype_of(right)
    if name in ("floordiv", "mod") or not all(isinstance(dtype, np.dtype) and dtype in _RANKS for dtype in dtypes):
        return left, right
    common = max(dtypes, key=_RANKS.index)
    first, second = (side.cast(common) if isinstance(side, Value) else common.type(side) for side in (left, right))
    return first, second


def variable(operand: Any) -> Any:
    """A column or a variable, as an operand of a query's arithmetic."""
    dtype = _dtype_of(operand)
    require(isinstance(dtype, np.dtype) and dtype.kind in "iuf", "numexpr has its own arithmetic of this type")
    wide = dtype if dtype.kind == "f" else np.promote_types(dtype, INT32)
    require(wide in (INT32, INT64, FLOAT64) and wide.kind == dtype.kind.replace("u", "i"), f"numexpr lacks {dtype}")
    return operand.cast(wide) if isinstance(operand, Value) else wide.type(operand)


def arithmetic(name: str, left: Any, right: Any, *, by_literal: bool) -> tuple[str, Any]:
    """The operator and right operand that numexpr makes of these in a query."""
    is_whole = _dtype_of(left) in (INT32, INT64)
    if name == "truediv" and by_literal and type(right) is float and not is_whole:
        require(right, "a query divides by zero")
        return "mul", 1 / right
    if name in ("floordiv", "mod"):
        require(is_whole and type(right) is int and 0 < right < 2**30, "numexpr rounds quotients in its own way")
    require(name != "pow" or (by_literal and type(right) is int and right == 2), "numexpr takes powers in its own way")
    return name, right
