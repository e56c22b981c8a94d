"""A graph of expressions in which equal expressions are one object, and their domains.

An expression's domain says which rows it has a value for. It is None for a scalar (one value per group, or in all), and
otherwise the steps that lead there from the input's rows: `x.filter(m).sort()` has the values of `x` on the rows that
are left by filtering on `m` and sorting by `x`. So a step's node stands for its first child, on other rows. Steps from
a scalar start with one row for each group. Operands of different domains are lined up by their positions.
"""

import enum
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from headrace.polars import _versions
from headrace.polars._functions import CastMode, decline

if TYPE_CHECKING:
    from headrace.polars._island_calls import Island


class Kind(enum.Enum):
    __hash__ = object.__hash__  # Enum's own is written in Python, and slow

    COLUMN = enum.auto()
    LITERAL = enum.auto()  # options: the value and the dtype
    CALL = enum.auto()
    CAST = enum.auto()  # options: the dtype and the mode
    IF = enum.auto()
    EACH_LIST = enum.auto()  # options: what gives the ItemPlan for a dtype of items
    EACH_FRAME = enum.auto()  # options: likewise, the Span of rows, and how many of them must have a value
    STEP = enum.auto()  # the children after the first are the step's operands
    AGGREGATE = enum.auto()
    AGGREGATE_OF_SCALAR = enum.auto()
    WINDOW = enum.auto()  # then come the partition's keys, and the order's; options: each of those last keys' flags
    SEQUENCE = enum.auto()  # a function of the rows before or after, on those of its first child
    ROLLING = enum.auto()  # the scalar first child, over a window of the second; options: offset, period, closed
    MEMBERSHIP = enum.auto()  # whether the first child is among the values of the second
    GATHER = enum.auto()  # the second child at the positions in the first, or null
    REPEAT = enum.auto()  # the scalar first child, on the rows of the second if there is one
    POSITION = enum.auto()  # the row's number within its group, as Int64
    ISLAND = enum.auto()  # of the children after the first, where that is true; options: the Island, and its node
    ROW_NUMBER = enum.auto()  # the row's number in the whole input, as Int64


class Reach(enum.Enum):
    """What an island reads to give a value."""

    ROW = enum.auto()
    COLUMN = enum.auto()  # with a value for each row
    ANY_LENGTH = enum.auto()  # it needs the column, and may give more or fewer values


class Step(NamedTuple):
    name: str
    operands: tuple["Expr", ...]
    options: tuple[Any, ...]


Domain = tuple[Step, ...] | None
INPUT_ROWS: tuple[Step, ...] = ()
ONE_ROW = Step("one row", (), ())


# Where an expression's declared dtype comes from: the node of Polars' plan that it stands for, or the dtype itself.
Origin = int | pl.DataType


class Expr:
    __slots__ = (
        "children",
        "domain",
        "has_any_length",
        "has_island",
        "is_row_wise",
        "kind",
        "name",
        "needs_other_rows",
        "options",
        "origin",
    )

    def __init__(self, origin: Origin, kind: Kind, name: str, options: tuple[Any, ...], children: tuple["Expr", ...]):
        self.origin = origin
        self.kind = kind
        self.name = name
        self.options = options
        self.children = children
        self.domain: Domain = self._find_domain()
        self.has_island: bool = kind is Kind.ISLAND or any(child.has_island for child in children)
        self.has_any_length: bool = self.has_island and self._may_change_length()
        self.needs_other_rows: bool = kind in ACROSS_ROWS or any(child.needs_other_rows for child in children)
        self.is_row_wise: bool = not (self.needs_other_rows or self.domain) and all(
            child.is_row_wise for child in children
        )

    @property
    def subject(self) -> str | None:
        """The column that an error in this expression names: its leftmost."""
        expr = self
        while expr.children:
            expr = next((child for child in expr.children if child.kind is not Kind.LITERAL), expr.children[0])
        return expr.name if expr.kind is Kind.COLUMN else None

    def _may_change_length(self) -> bool:
        """An island has a value for each row. So one that Polars lets change its length must be tied to other rows."""
        needs_column = self.kind is Kind.ISLAND and self.options[0].reach is not Reach.ROW
        if (needs_column or self.kind not in _BY_ROW) and any(child.has_any_length for child in self.children):
            decline("this use of a Python function or a plugin that may change a column's length")
        return self.options[0].reach is Reach.ANY_LENGTH if needs_column else have_any_length(self.children)

    def _find_domain(self) -> Domain:
        kind = self.kind
        if kind is Kind.COLUMN or kind is Kind.POSITION or kind is Kind.ROW_NUMBER:
            return INPUT_ROWS
        if kind is Kind.LITERAL or kind is Kind.AGGREGATE:
            return None
        if kind is Kind.MEMBERSHIP:
            return INPUT_ROWS
        if kind is Kind.GATHER:
            return self.children[0].domain
        if kind is Kind.REPEAT and len(self.children) == 1:
            return INPUT_ROWS
        domain = common_domain(self.children)
        if kind in (Kind.SEQUENCE, Kind.EACH_FRAME) and self.children[0].domain is None:
            decline(f"{self.name} of a scalar")
        if kind is Kind.ROLLING and (self.children[0].domain is not None or domain != INPUT_ROWS):
            decline("rolling() of an expression that is not an aggregate")
        if kind is Kind.WINDOW:
            return INPUT_ROWS
        if kind is Kind.STEP:
            if domain is not None and self.children[0].domain is None:
                decline(f"{self.name} of a scalar")
            return (*((ONE_ROW,) if domain is None else domain), Step(self.name, self.children[1:], self.options))
        return domain


ACROSS_ROWS = (
    Kind.AGGREGATE,
    Kind.WINDOW,
    Kind.SEQUENCE,
    Kind.EACH_FRAME,
    Kind.ROLLING,
    Kind.MEMBERSHIP,
    Kind.GATHER,
    Kind.POSITION,
    Kind.ROW_NUMBER,
    Kind.ISLAND,
)
_BY_ROW = (Kind.CALL, Kind.CAST, Kind.IF, Kind.ISLAND)

KEEPING_LENGTH = ("sort", "reverse")  # of the steps

# Calls of these that look equal may still have been asked for different dtypes.
_DTYPE_IS_NOT_SHOWN = (
    *(f"StringFunction.{name}" for name in ("Strptime", "ToInteger", "JsonDecode")),
    "replace_strict",
    "as_struct",
)


ITEM = "item"


class ItemPlan(NamedTuple):
    """What is evaluated for each list, or each frame of rows. `item` is the column ITEM."""

    item: Expr
    result: Expr
    declared: Callable[[Origin], pl.DataType]
    gives_list: bool


class Graph:
    def __init__(self) -> None:
        self._by_content: dict[object, Expr] = {}

    def make(self, origin: Origin, kind: Kind, name: str, options: tuple[Any, ...], children: tuple[Expr, ...]) -> Expr:
        if kind is Kind.AGGREGATE and children and children[0].domain is None:
            kind = Kind.AGGREGATE_OF_SCALAR
        if kind is Kind.IF and any(branch.has_island for branch in children[1:]):
            is_taken = self.test("Operator.EqValidity", children[0], self.literal(True, pl.Boolean()))
            masks = is_taken, self.test("BooleanFunction.Not", is_taken)
            children = children[0], *map(self._masked, children[1:], masks)
        if kind is Kind.WINDOW:
            children = self.aligned(children, INPUT_ROWS)
        elif _keeps_length(kind, name) and all(c.domain is None for c in children):
            rows = self.as_rows(children[0])
            return self._first(self.make(origin, kind, name, options, (rows, *children[1:])))
        elif len(children) > 1 and kind not in (Kind.MEMBERSHIP, Kind.GATHER, Kind.ROLLING):
            given, children = children, self.aligned(children, broadcasts=kind is Kind.CALL)
            if name == "sort" and children != given and _versions.MISALIGNS_SORT_KEYS:
                decline("sort_by with keys whose rows were chosen in another way")
        # Printing tells 0.0 from -0.0 and 1 from True, but not one long Series from another.
        is_series = kind is Kind.LITERAL and isinstance(options[0], pl.Series)
        has_plan = kind is Kind.EACH_LIST or kind is Kind.EACH_FRAME
        stands_alone = is_series or has_plan or (kind is Kind.CALL and name in _DTYPE_IS_NOT_SHOWN)
        key = origin if stands_alone else (kind, name, repr(options) if options else None, children)
        expr = self._by_content.get(key)
        if expr is None:
            expr = self._by_content[key] = Expr(origin, kind, name, options, children)
        return expr

    def literal(self, value: object, dtype: pl.DataType) -> Expr:
        return self.make(dtype, Kind.LITERAL, "", (value, dtype), ())

    def cast(self, value: Expr, dtype: pl.DataType) -> Expr:
        return self.make(dtype, Kind.CAST, "", (dtype, CastMode.STRICT.value), (value,))

    def test(self, name: str, *arguments: Expr) -> Expr:
        """A call that gives a Boolean."""
        return self.make(pl.Boolean(), Kind.CALL, name, (), arguments)

    def other(self, kind: Kind, name: str, *children: Expr, options: tuple[Any, ...] = ()) -> Expr:
        """For the kinds whose dtype is never looked up."""
        return self.make(pl.Null(), kind, name, options, children)

    def island(self, node: int, island: "Island", inputs: tuple[Expr, ...]) -> Expr:
        if any(each.domain is None for each in inputs):
            decline(f"{island.name} of a scalar")
        return self.make(node, Kind.ISLAND, "", (island, node), (self.literal(True, pl.Boolean()), *inputs))

    def _masked(self, expr: Expr, mask: Expr) -> Expr:
        """As in Polars, a row-wise island sees only the rows that take its branch."""
        is_island = expr.kind is Kind.ISLAND
        if not expr.has_island or expr.kind not in _BY_ROW or (is_island and expr.options[0].reach is not Reach.ROW):
            return expr
        children = [self._masked(child, mask) for child in expr.children]
        if is_island:
            children[0] = self.test("Operator.And", mask, children[0])
        return Expr(expr.origin, expr.kind, expr.name, expr.options, self.aligned(children))

    def series(self, series: pl.Series) -> Expr:
        literal = Expr(series.dtype, Kind.LITERAL, "series", (series, series.dtype), ())
        return self.other(Kind.STEP, "series", literal, literal)

    def as_rows(self, value: Expr) -> Expr:
        """A scalar as one row."""
        return self.other(Kind.STEP, "keep", value) if value.domain is None else value

    def position(self, values: Expr) -> Expr:
        if values.domain == INPUT_ROWS:
            return self.other(Kind.POSITION, "")
        return self.other(Kind.SEQUENCE, "position", values)

    def gather(self, values: Expr, positions: Expr) -> Expr:
        return self.other(Kind.GATHER, "", positions, values)

    def aligned(self, exprs: Sequence[Expr], domain: Domain = None, *, broadcasts: bool = False) -> tuple[Expr, ...]:
        """The expressions on one domain, which can be chosen as the input's rows. Their lengths must prove equal."""
        domains = {expr.domain for expr in exprs if expr.domain is not None} | ({domain} - {None})
        if len(domains) < 2:
            return tuple(exprs)
        if broadcasts and any(expr.domain is not None and not _is_single(expr) for expr in exprs):
            return self.aligned([self._only(expr) if _is_single(expr) else expr for expr in exprs])
        if INPUT_ROWS in domains:
            base = self.other(Kind.POSITION, "")
        else:
            base = self.position(next(expr for expr in exprs if expr.domain is not None))
        return tuple(
            expr if expr.domain in (None, base.domain) else self.other(Kind.GATHER, "aligned", base, expr)
            for expr in exprs
        )

    def _only(self, single: Expr) -> Expr:
        """A Series of one list is often a function's options, which have to be a literal."""
        if single.name == "series" and isinstance(dtype := single.children[0].options[1], pl.List):
            return Expr(dtype, Kind.LITERAL, "", (single.children[0].options[0][0], dtype), ())
        return self._first(single)

    def _first(self, values: Expr) -> Expr:
        return self.other(Kind.AGGREGATE, "first", values, options=(None,))


def _keeps_length(kind: Kind, name: str) -> bool:
    return kind is Kind.SEQUENCE or (kind is Kind.STEP and name in KEEPING_LENGTH)


def _is_single(expr: Expr) -> bool:
    """Whether it has the rows of a Series of one value."""
    last = (expr.domain or (ONE_ROW,))[-1]
    return last.name == "series" and len(last.operands[0].options[0]) == 1


def have_any_length(exprs: Iterable[Expr]) -> bool:
    return {expr.has_any_length for expr in exprs if expr.domain is not None} == {True}


def common_domain(exprs: Iterable[Expr]) -> Domain:
    common = None
    for expr in exprs:
        if expr.domain is not None:
            if common is not None and expr.domain != common:
                decline("combining expressions that filter or reorder rows in different ways")
            common = expr.domain
    return common


def bottom_up(
    root: Expr, known: Container[Expr], operands: Callable[[Expr], Sequence[Expr]] = attrgetter("children")
) -> Iterator[Expr]:
    """What `root` needs that is not known, children first. The caller adds each to `known` before taking the next."""
    stack = [root]
    while stack:
        expr = stack[-1]
        if expr in known:
            stack.pop()
        elif missing := [child for child in operands(expr) if child not in known]:
            stack += missing
        else:
            yield stack.pop()


def parts_of(root: Expr) -> set[Expr]:
    parts: set[Expr] = set()
    for expr in bottom_up(root, parts):
        parts.add(expr)
    return parts
