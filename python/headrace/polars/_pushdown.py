"""Turns a scan's predicate back into a Polars expression, so that a reader can skip files, row groups or rows.

The device applies the whole predicate afterwards, so conditions that cannot be rebuilt are just left out.
"""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from headrace._errors import UnsupportedError
from headrace.polars._reader import Reader

_MAX_DEPTH = 64

_OPERATORS: dict[str, Callable[..., pl.Expr]] = {
    "Operator.Eq": operator.eq,
    "Operator.NotEq": operator.ne,
    "Operator.Lt": operator.lt,
    "Operator.LtEq": operator.le,
    "Operator.Gt": operator.gt,
    "Operator.GtEq": operator.ge,
    "Operator.EqValidity": pl.Expr.eq_missing,
    "Operator.NotEqValidity": pl.Expr.ne_missing,
    "Operator.And": operator.and_,
    "Operator.Or": operator.or_,
}

# Each takes the function's inputs, and then its options.
_FUNCTIONS: dict[str, Callable[..., pl.Expr]] = {
    "BooleanFunction.Not": pl.Expr.not_,
    "BooleanFunction.IsNull": pl.Expr.is_null,
    "BooleanFunction.IsNotNull": pl.Expr.is_not_null,
    "BooleanFunction.IsBetween": pl.Expr.is_between,
    "BooleanFunction.IsIn": lambda value, members, nulls_equal: value.is_in(members, nulls_equal=nulls_equal),
    "StringFunction.StartsWith": lambda text, prefix: text.str.starts_with(prefix),
}


class _NotRebuiltError(Exception):
    pass


def _literal(value: Any, dtype: pl.DataType) -> pl.Expr:
    if isinstance(value, pl.Series):
        return pl.lit(value.implode())
    if dtype == pl.Unknown:
        raise _NotRebuiltError
    return pl.lit(value, dtype=dtype)


def _expression(reader: Reader, node: int, depth: int = 0) -> pl.Expr:
    view = reader.traverser.view_expression(node)
    kind = type(view).__name__
    if depth == _MAX_DEPTH:
        raise _NotRebuiltError
    child = functools.partial(_expression, reader, depth=depth + 1)
    if kind == "Column":
        if view.name == "*" or (view.name.startswith("^") and view.name.endswith("$")):  # pl.col would expand it
            raise _NotRebuiltError
        return pl.col(view.name)
    if kind == "Literal":
        if type(view.value).__name__ == "PySeries":
            return pl.lit(pl.Series._from_pyseries(view.value))
        return _literal(*reader.read(node).options)
    if kind == "BinaryExpr" and str(view.op) in _OPERATORS:
        return _OPERATORS[str(view.op)](child(view.left), child(view.right))
    if kind == "Function" and isinstance(data := view.function_data, tuple) and str(data[0]) in _FUNCTIONS:
        return _FUNCTIONS[str(data[0])](*map(child, view.input), *data[1:])
    raise _NotRebuiltError


def weaker_predicate(reader: Reader, root: int | None) -> pl.Expr | None:
    """True for every row for which the predicate is."""
    conditions, stack = [], [] if root is None else [root]
    while stack:
        try:
            view = reader.traverser.view_expression(node := stack.pop())
            if str(getattr(view, "op", None)) in ("Operator.And", "Operator.LogicalAnd"):
                stack += view.right, view.left
                continue
            reader.read(node)  # which finds its literals' exact values
            conditions.append(_expression(reader, node))
        except (_NotRebuiltError, UnsupportedError, NotImplementedError, TypeError, ValueError, OverflowError):
            continue
    return functools.reduce(operator.and_, conditions) if conditions else None


def only(query: pl.LazyFrame, names: Iterable[str]) -> pl.LazyFrame:
    """Unlike `select`, it takes no name for a pattern."""
    order = {name: index for index, name in enumerate(query.collect_schema())}
    return query.select(pl.nth([order[name] for name in names]))
