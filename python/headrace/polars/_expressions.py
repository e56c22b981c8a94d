"""Reads Polars' expression views into a graph in which equal expressions are one object, and tells their domains.

An expression's domain says which rows it has a value for. It is None for a scalar (one value per group, or in all), and
otherwise the steps that lead there from the input's rows: `x.filter(m).sort()` has the values of `x` on the rows that
are left by filtering on `m` and sorting by `x`. So a step's node stands for its first child, on other rows.
"""

import enum
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from headrace.polars._functions import decline


class Kind(enum.Enum):
    COLUMN = enum.auto()
    LITERAL = enum.auto()  # options: the value and the dtype
    CALL = enum.auto()
    CAST = enum.auto()  # options: the dtype and the mode
    IF = enum.auto()
    STEP = enum.auto()  # the children after the first are the step's operands
    AGGREGATE = enum.auto()
    AGGREGATE_OF_SCALAR = enum.auto()
    WINDOW = enum.auto()  # the children after the first are the partition's keys
    MEMBERSHIP = enum.auto()  # whether the first child is among the values of the second


class Step(NamedTuple):
    name: str
    operands: tuple["Expr", ...]
    options: tuple[Any, ...]


Domain = tuple[Step, ...] | None
INPUT_ROWS: tuple[Step, ...] = ()


class Expr:
    __slots__ = ("children", "domain", "kind", "name", "needs_other_rows", "node", "options")

    def __init__(self, node: int, kind: Kind, name: str, options: tuple[Any, ...], children: tuple["Expr", ...]):
        self.node = node
        self.kind = kind
        self.name = name
        self.options = options
        self.children = children
        self.domain: Domain = self._find_domain()
        self.needs_other_rows: bool = kind in ACROSS_ROWS or any(child.needs_other_rows for child in children)

    def _find_domain(self) -> Domain:
        kind = self.kind
        if kind is Kind.COLUMN:
            return INPUT_ROWS
        if kind is Kind.LITERAL or kind is Kind.AGGREGATE:
            return None
        if kind is Kind.MEMBERSHIP:
            if self.children[0].domain != INPUT_ROWS:
                decline("is_in against a column, for values that are not the input's rows")
            return INPUT_ROWS
        domain = common_domain(self.children)
        if kind is Kind.WINDOW:
            if domain:
                decline("over() of an expression that filters or reorders rows")
            return INPUT_ROWS
        if kind is Kind.STEP:
            if domain is None or self.children[0].domain is None:
                decline(f"{self.name} of a scalar")
            return (*domain, Step(self.name, self.children[1:], self.options))
        return domain


ACROSS_ROWS = (Kind.AGGREGATE, Kind.WINDOW, Kind.MEMBERSHIP)


def common_domain(exprs: Iterable[Expr]) -> Domain:
    common = None
    for expr in exprs:
        if expr.domain is not None:
            if common is not None and expr.domain != common:
                decline("combining expressions that filter or reorder rows in different ways")
            common = expr.domain
    return common


def bottom_up(root: Expr, known: Container[Expr]) -> Iterator[Expr]:
    """What `root` needs that is not known, children first. The caller adds each to `known` before taking the next."""
    stack = [root]
    while stack:
        expr = stack[-1]
        if expr in known:
            stack.pop()
        elif missing := [child for child in expr.children if child not in known]:
            stack += missing
        else:
            yield stack.pop()


def across_rows(roots: Iterable[Expr], known: Container[Expr]) -> list[Expr]:
    """The outermost aggregates, windows and memberships in `roots` that are not known."""
    found, seen, stack = [], set(), list(roots)[::-1]
    while stack:
        expr = stack.pop()
        if expr.needs_other_rows and expr not in seen and expr not in known:
            seen.add(expr)
            if expr.kind in ACROSS_ROWS:
                found.append(expr)
            else:
                stack += expr.children
    return found


# A view's kind, name, options and child nodes.
_Parts = tuple[Kind, str, tuple[Any, ...], Sequence[int]]

_AGGREGATE_FUNCTIONS = {"null_count": "null_count", "BooleanFunction.Any": "any", "BooleanFunction.All": "all"}
_HINTS = ("set_sorted_flag", "rechunk")
_TRUE: _Parts = (Kind.LITERAL, "hint", (True, pl.Boolean()), ())


def _function_parts(view: Any) -> _Parts:
    name, *options = view.function_data
    name, inputs = str(name), view.input
    if name == "dynamic_pred":  # only a hint, from a top-k further up
        return _TRUE
    if name in _AGGREGATE_FUNCTIONS:
        return Kind.AGGREGATE, _AGGREGATE_FUNCTIONS[name], tuple(options), inputs
    if name in ("drop_nulls", "unique", "reverse"):
        return Kind.STEP, name, tuple(options), inputs if name == "reverse" else inputs * 2
    return Kind.CALL, name, tuple(options), inputs


def _sort_parts(view: Any) -> _Parts:
    _, nulls_last, descending = view.options
    return Kind.STEP, "sort", ((descending,), (nulls_last,)), (view.expr, view.expr)


def _sort_by_parts(view: Any) -> _Parts:
    _, nulls_last, descending = view.sort_options
    return Kind.STEP, "sort", (tuple(descending), tuple(nulls_last)), (view.expr, *view.by)


def _window_parts(view: Any) -> _Parts:
    if view.order_by is not None or view.options.kind != "groups_to_rows":
        decline("over() with order_by or a mapping strategy")
    return Kind.WINDOW, "", (), (view.function, *view.partition_by)


_PARTS: dict[str, Callable[[Any], _Parts]] = {
    "Column": lambda view: (Kind.COLUMN, view.name, (), ()),
    "Literal": lambda view: (Kind.LITERAL, "", (view.value, view.dtype), ()),
    "BinaryExpr": lambda view: (Kind.CALL, str(view.op), (), (view.left, view.right)),
    "Cast": lambda view: (Kind.CAST, "", (view.dtype, view.options), (view.expr,)),
    "Ternary": lambda view: (Kind.IF, "", (), (view.predicate, view.truthy, view.falsy)),
    "Len": lambda view: (Kind.AGGREGATE, "len", (), ()),
    "Agg": lambda view: (Kind.AGGREGATE, view.name, (view.options,), view.arguments),
    "Filter": lambda view: (Kind.STEP, "filter", (), (view.input, view.by)),
    "Slice": lambda view: (Kind.STEP, "slice", (), (view.input, view.offset, view.length)),
    "Function": _function_parts,
    "Sort": _sort_parts,
    "SortBy": _sort_by_parts,
    "Window": _window_parts,
}


class Reader:
    """Reads the expressions of one plan."""

    def __init__(self, traverser: Any) -> None:
        self._traverser = traverser
        self._by_node: dict[int, Expr] = {}
        self._by_content: dict[object, Expr] = {}
        self.may_have_lost_nanoseconds = False

    def read(self, root: int) -> Expr:
        known = self._by_node
        stack: list[tuple[int, _Parts | None]] = [(root, None)]
        while stack:
            node, parts = stack.pop()
            if parts is None:
                if node in known:
                    continue
                parts = self._view(node)
                if parts[3]:
                    stack.append((node, parts))
                    stack += [(child, None) for child in parts[3]]
                    continue
            kind, name, options, children = parts
            known[node] = self._make(node, kind, name, options, tuple([known[child] for child in children]))
        return known[root]

    def _view(self, node: int) -> _Parts:
        view = self._traverser.view_expression(node)
        name = type(view).__name__
        if name not in _PARTS:
            decline(f"the expression {name}")
        return _PARTS[name](view)

    def _make(self, node: int, kind: Kind, name: str, options: tuple[Any, ...], children: tuple[Expr, ...]) -> Expr:
        if kind is Kind.CALL:
            if name in _HINTS:
                return children[0]
            if name == "Operator.And" and (rest := _without_true(children)):
                return rest
            if name == "BooleanFunction.IsIn" and _is_aggregate(children[1], "implode"):
                kind, children = Kind.MEMBERSHIP, (children[0], children[1].children[0])
        elif kind is Kind.LITERAL:
            options = self._literal(*options)
        elif kind is Kind.AGGREGATE and children and children[0].domain is None:
            kind = Kind.AGGREGATE_OF_SCALAR
        elif kind is Kind.CAST and _is_aggregate(children[0], "sum"):
            children = (self._without_wide_sum(children[0]),)
        # Printing tells 0.0 from -0.0 and 1 from True, but not one long Series from another.
        is_series = kind is Kind.LITERAL and isinstance(options[0], pl.Series)
        key = node if is_series else (kind, name, repr(options) if options else None, children)
        expr = self._by_content.get(key)
        if expr is None:
            expr = self._by_content[key] = Expr(node, kind, name, options, children)
        return expr

    def _literal(self, value: Any, dtype: pl.DataType) -> tuple[Any, pl.DataType]:
        """The members of a list or Series become a Series."""
        if type(value).__name__ == "PySeries":
            series = pl.Series._from_pyseries(value)
            if not isinstance(dtype, pl.List):
                return series, dtype
            if len(series) != 1 or series[0] is None:
                decline("a Series of lists as a literal")
            return series[0], dtype
        if isinstance(dtype, pl.List) and value is not None:
            if _holds_nanoseconds(dtype.inner):
                decline(f"a literal list of {dtype.inner}")
            return pl.Series(value, dtype=dtype.inner), dtype
        if value is not None and not isinstance(dtype, pl.Duration) and _holds_nanoseconds(dtype):
            self.may_have_lost_nanoseconds = True
        return value, dtype

    def _without_wide_sum(self, total: Expr) -> Expr:
        """Polars counts a concat's rows by summing its inputs' counts as UInt128, which the core does not have."""
        term = total.children[0]
        if term.kind is not Kind.CAST or term.options[0] != pl.UInt128 or term.children[0].name != "len":
            return total
        term = self._make(term.node, Kind.CAST, "", (pl.Decimal(38, 0), 0), term.children)
        return self._make(total.node, Kind.AGGREGATE, "sum", total.options, (term,))


def _holds_nanoseconds(dtype: object) -> bool:
    """Python's values, in which views give literals, end at microseconds."""
    return isinstance(dtype, pl.Time) or getattr(dtype, "time_unit", None) == "ns"


def _is_aggregate(expr: Expr, name: str) -> bool:
    return expr.kind is Kind.AGGREGATE and expr.name == name


def _without_true(pair: tuple[Expr, ...]) -> Expr | None:
    """The other side of a conjunction with a hint, which would hide that side from row-group pruning."""
    for hint, rest in (pair, pair[::-1]):
        if hint.kind is Kind.LITERAL and hint.name == "hint":
            return rest
    return None
