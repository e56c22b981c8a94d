"""`DataFrame.query`, for expressions of columns, literals and @variables."""

import ast
import io
import re
import sys
import tokenize
from collections.abc import Mapping
from types import FrameType
from typing import Any

import pandas as pd
from pandas.core.computation.engines import _ne_builtins

from headrace.pandas import _dtypes
from headrace.pandas._callers import disguise, is_internal
from headrace.pandas._dispatch import rewrites, route, rows_of
from headrace.pandas._methods import with_numexpr
from headrace.pandas._methods.elementwise import is_among
from headrace.pandas._methods.operators import Operand, apply_operator, apply_unary, require_condition
from headrace.pandas._relations import Scan
from headrace.pandas._selection import select_in_order
from headrace.pandas._session import decline, require, session
from headrace.pandas._values import Value
from headrace.pandas._view import View

_OPERATORS: dict[type, str] = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv"}
_OPERATORS |= {ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.Pow: "pow", ast.And: "and", ast.Or: "or"}
_OPERATORS |= {ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}
_VARIABLE, _QUOTED = "__variable_", "__quoted_"
_TEXT_OR_QUOTED_NAME = re.compile(r"""("[^"\\]*"|'[^'\\]*')|`([^`]+)`""")


class _Query:
    def __init__(self, view: View, scan: Scan, variables: Mapping[str, Any]) -> None:
        self._view, self._scan, self._variables = view, scan, variables
        self._quoted: list[str] = []

    def parse(self, text: str) -> ast.expr:
        """In a query `&` and `|` bind as loosely as `and` and `or`."""
        require("\\" not in text and "\n" not in text, "the query has a backslash or several lines")
        require("``" not in text, "a name has a backtick")
        source = _TEXT_OR_QUOTED_NAME.sub(lambda match: match[1] or self._name_for(match[2]), text.strip())
        words = {"&": " and ", "|": " or ", "@": f" {_VARIABLE}"}
        try:
            tokens = tokenize.generate_tokens(io.StringIO(source).readline)
            joined = "".join(words.get(token.string, f"{token.string} ") for token in tokens)
            return ast.parse(joined.strip(), mode="eval").body
        except (SyntaxError, tokenize.TokenError):
            decline("only pandas can read the query")

    def _name_for(self, label: str) -> str:
        self._quoted.append(label)
        return f"{_QUOTED}{len(self._quoted) - 1}"

    def _lookup(self, name: str) -> Operand:
        if name.startswith(_VARIABLE):
            value = self._variables[name.removeprefix(_VARIABLE)]
            return self._scan.read(self._view.aligned(value).source()) if isinstance(value, pd.Series) else value
        label = self._quoted[int(name.removeprefix(_QUOTED))] if name.startswith(_QUOTED) else name
        require(name not in _ne_builtins or not with_numexpr.is_used(), "numexpr has a function of that name")
        column = self._scan.read(self._view.source(self._view.locate(label)))
        require(_dtypes.plain(column.dtype) != _dtypes.FLOAT32, "a query rounds its numbers to float32")
        is_unknown = _dtypes.is_masked(column.dtype) or column.dtype == _dtypes.UINT64
        require(not (is_unknown and with_numexpr.is_used()), f"numexpr lacks {column.dtype}")
        return column

    def evaluate(self, node: ast.expr) -> Operand:
        match node:
            case ast.Name(name):
                return self._lookup(name)
            case ast.Constant() | ast.List() | ast.Tuple() | ast.UnaryOp(ast.USub(), ast.Constant()):
                return ast.literal_eval(node)
            case ast.UnaryOp(ast.USub(), operand):
                value = self._term(operand)
                return apply_unary("neg", value) if isinstance(value, Value) else -value
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return apply_unary("invert", self._condition(operand))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                name, first, second = _OPERATORS[type(operator)], self._term(left), self._term(right)
                if with_numexpr.is_used():
                    name, second = with_numexpr.arithmetic(name, first, second, by_literal=_is_literal(right))
                    if not (_is_literal(left) or _is_literal(right)):
                        first, second = with_numexpr.promoted(name, first, second)
                return apply_operator(name, first, second)
            case ast.BoolOp(operator, parts):
                return _combine(_OPERATORS[type(operator)], [self._condition(part) for part in parts])
            case ast.Compare(left, operators, rights):
                sides = [self.evaluate(side) for side in (left, *rights)]
                return _combine("and", list(map(_compare, operators, sides, sides[1:])))
        return decline(f"`{ast.unparse(node)}` is not supported in a query")

    def _term(self, node: ast.expr) -> Operand:
        value = self.evaluate(node)
        return with_numexpr.variable(value) if with_numexpr.is_used() and not _is_literal(node) else value

    def _condition(self, node: ast.expr) -> Value:
        value = self.evaluate(node)
        if not isinstance(value, Value):
            decline("a part of the query has no column")
        require(value.dtype.kind == "b" or not with_numexpr.is_used(), "numexpr has its own logic of integers")
        return value


def _is_literal(node: ast.expr) -> bool:
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def _combine(name: str, conditions: list[Value]) -> Value:
    result = conditions[0]
    for condition in conditions[1:]:
        result = apply_operator(name, result, condition)
    return result


def _compare(operator: ast.cmpop, left: Operand, right: Operand) -> Value:
    """pandas turns equality with a list or with text into a test of membership."""
    is_equality = isinstance(operator, ast.Eq | ast.NotEq)
    if is_equality and isinstance(left, str):
        left, right = right, left
    if isinstance(operator, ast.In | ast.NotIn) or (is_equality and isinstance(right, list | str)):
        require(isinstance(left, Value), "the members are on the left")
        found = is_among(left, [right] if isinstance(right, str) else right)
        return found if isinstance(operator, ast.In | ast.Eq) else ~found
    require(type(operator) in _OPERATORS, "the comparison is not supported")
    times = [side for side in (left, right) if isinstance(side, Value) and _dtypes.is_temporal(side.dtype)]
    require(all(side.dtype.kind == "M" and not hasattr(side.dtype, "tz") for side in times), "a query converts times")
    return apply_operator(_OPERATORS[type(operator)], left, right)


def _handler_for(caller: FrameType) -> Any:
    def query(frame: Any, expr: str, *, level: int) -> Any:
        require(level == _WRAPPER_FRAMES and isinstance(expr, str), "the query names another scope")
        view, scan = View(frame), Scan()
        parser = _Query(view, scan, {**caller.f_globals, **caller.f_locals} if "@" in expr else {})
        return select_in_order(view, scan, scan.filter(require_condition(parser.evaluate(parser.parse(expr)))))

    return query


_WRAPPER_FRAMES = 3  # between the user and pandas' `query`, which looks for variables so many frames up


@rewrites(pd.DataFrame, "query")
def _query(original: Any) -> Any:
    def wrapper(self: Any, /, *args: Any, level: int = 0, **kwargs: Any) -> Any:
        caller = sys._getframe(1)
        if is_internal(caller):
            return original(self, *args, level=level + 1, **kwargs)
        handler = _handler_for(caller) if rows_of(self) >= session.min_rows else None
        options = kwargs | {"level": level + _WRAPPER_FRAMES}
        return route("DataFrame.query", caller, original, handler, (self, *args), options)

    return disguise(wrapper, original)
