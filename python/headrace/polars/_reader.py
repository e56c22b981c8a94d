"""Reads the views of Polars' expressions into a graph."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from headrace.polars import _binning, _ordering, _selections, _sequences, _statistics, _versions
from headrace.polars._expressions import Expr, Graph, Kind
from headrace.polars._functions import decline
from headrace.polars._nanoseconds import PLACES, Nanoseconds
from headrace.polars._rewrites import REWRITES
from headrace.polars._selections import Site

if TYPE_CHECKING:
    from headrace.polars._hidden import Maker, StandIns

# A view's kind, name, options and child nodes.
_Parts = tuple[Kind, str, tuple[Any, ...], Sequence[int]]

_AGGREGATE_FUNCTIONS = {
    "null_count": "null_count",
    "BooleanFunction.Any": "any",
    "BooleanFunction.All": "all",
    "BooleanFunction.HasNulls": "has_nulls",
    "BooleanFunction.IsEmpty": "is_empty",
    **{f"BitwiseFunction.{name}": name for name in ("And", "Or", "Xor")},
}
_REWRITES = REWRITES | _statistics.REWRITES
_SPELLINGS = _selections.SPELLINGS | _binning.SPELLINGS | _ordering.SPELLINGS
_TRUE: _Parts = (Kind.LITERAL, "hint", (True, pl.Boolean()), ())


def _function_parts(view: Any) -> _Parts:
    data = view.function_data
    name, *options = data if isinstance(data, tuple) else (data,)
    name, inputs = str(name), view.input
    if name in _versions.OUTDATED_FUNCTIONS:
        decline(f"{name} on Polars {pl.__version__}")
    if name == "dynamic_pred":  # only a hint, from a top-k further up
        return _TRUE
    if name == "row_encode_ordered":  # the first or last of values sorted by several keys
        raise NotImplementedError("total order of several keys")
    if name == "fill_null_with_strategy" and options[0] in ("forward", "backward"):
        name = "fill"
    if name in _sequences.SEQUENCES:
        return Kind.SEQUENCE, name, tuple(options), inputs
    if name in _AGGREGATE_FUNCTIONS:
        return Kind.AGGREGATE, _AGGREGATE_FUNCTIONS[name], tuple(options), inputs
    if name == "StringFunction.ConcatVertical":
        return Kind.AGGREGATE, "join", (tuple(options),), inputs
    if name == "ArrayFunction.Explode":
        return Kind.STEP, "explode", tuple(options), inputs * 2
    if name in ("drop_nulls", "drop_nans", "unique", "reverse"):
        return Kind.STEP, name, tuple(options), inputs if name == "reverse" else inputs * 2
    return Kind.CALL, name, tuple(options), inputs


def _sort_parts(view: Any) -> _Parts:
    _, nulls_last, descending = view.options
    return Kind.STEP, "sort", ((descending,), (nulls_last,)), (view.expr, view.expr)


def _sort_by_parts(view: Any) -> _Parts:
    _, nulls_last, descending = view.sort_options
    return Kind.STEP, "sort", (tuple(descending), tuple(nulls_last)), (view.expr, *view.by)


def _window_parts(traverser: Any, view: Any) -> _Parts:
    name = view.options.kind.removeprefix("groups_to_rows")
    if view.order_by is None:
        return Kind.WINDOW, name, (), (view.function, *view.partition_by)
    order, flags = [view.order_by], [(view.order_by_descending, view.order_by_nulls_last)]
    packed = traverser.view_expression(view.order_by)
    packing, *options = getattr(packed, "function_data", ("",))
    if packing == "row_encode_ordered" and not view.order_by_descending:
        order, flags = packed.input, list(zip(options[0], options[1], strict=True))
    elif packing == "as_struct":
        order, flags = packed.input, flags * len(packed.input)
    return Kind.WINDOW, name, tuple(flags), (view.function, *view.partition_by, *order)


def _rolling_parts(view: Any) -> _Parts:
    return Kind.ROLLING, "", (view.offset, view.period, view.closed_window), (view.function, view.index_column)


def _with_fields_parts(view: Any) -> _Parts:
    added = view.evaluation
    return (
        Kind.CALL,
        "with_fields",
        tuple(part.output_name for part in added),
        [view.expr, *(part.node for part in added)],
    )


_PARTS: dict[str, Callable[[Any], _Parts]] = {
    "Column": lambda view: (Kind.COLUMN, view.name, (), ()),
    "Literal": lambda view: (Kind.LITERAL, "", (view.value, view.dtype), ()),
    "BinaryExpr": lambda view: (Kind.CALL, str(view.op), (), (view.left, view.right)),
    "Cast": lambda view: (Kind.CAST, "", (view.dtype, view.options), (view.expr,)),
    "Ternary": lambda view: (Kind.IF, "", (), (view.predicate, view.truthy, view.falsy)),
    "Len": lambda view: (Kind.AGGREGATE, "len", (), ()),
    "Agg": lambda view: (Kind.AGGREGATE, view.name, (view.options,), view.arguments),
    "Filter": lambda view: (Kind.STEP, "filter", (), (view.input, view.by)),
    "Gather": lambda view: (Kind.CALL, "gather", (view.scalar,), (view.expr, view.idx)),
    "Slice": lambda view: (Kind.STEP, "slice", (), (view.input, view.offset, view.length)),
    "Explode": lambda view: (Kind.STEP, "explode", tuple(view.options), (view.expr, view.expr)),
    "StructEval": _with_fields_parts,
    "Function": _function_parts,
    "Sort": _sort_parts,
    "SortBy": _sort_by_parts,
    "Rolling": _rolling_parts,
}


def view_parts(traverser: Any, node: int) -> _Parts:
    """All that translation learns of one expression node."""
    view = traverser.view_expression(node)
    name = type(view).__name__
    if name == "Window":
        return _window_parts(traverser, view)
    if name not in _PARTS:
        decline(f"the expression {name}")
    return _PARTS[name](view)


class Reader:
    """Reads the expressions of one plan."""

    def __init__(self, traverser: Any, describe: Callable[[], str], stand_ins: "StandIns | None" = None) -> None:
        self.traverser = traverser
        self.nanoseconds = Nanoseconds(describe)
        self._stand_ins = stand_ins
        self._by_node: dict[int, Expr] = {}
        self._places: dict[int, str | None] = {}
        self.graph = Graph()

    def read_column(self, view: Any) -> Expr:
        if view.output_name == _versions.HEIGHT_COLUMN:
            kind, _, options, _ = view_parts(self.traverser, view.node)
            if kind is Kind.LITERAL and options[1] == pl.Struct({}):
                return self.graph.literal(True, pl.Boolean())
        return self.read(view.node)

    def read(self, root: int) -> Expr:
        known, places = self._by_node, self._places
        stack: list[tuple[int, _Parts | None]] = [(root, None)]
        while stack:
            node, parts = stack.pop()
            if parts is None:
                if node in known:
                    continue
                parts = view_parts(self.traverser, node)
                if parts[3]:
                    stack.append((node, parts))
                    stack += [(child, None) for child in parts[3]]
                    places.update((child, PLACES.get((parts[1], at))) for at, child in enumerate(parts[3]))
                    continue
            kind, name, options, children = parts
            known[node] = self._make(node, kind, name, options, tuple([known[child] for child in children]))
        return known[root]

    def _make(self, node: int, kind: Kind, name: str, options: tuple[Any, ...], children: tuple[Expr, ...]) -> Expr:
        if kind is Kind.LITERAL:
            if type(options[0]).__name__ == "PySeries":
                return self.graph.series(pl.Series._from_pyseries(options[0]))
            options = self._literal(node, *options)
        elif name == "replace_strict" and (make := self._stands_for(children[-1])):
            return make(self.graph, node, children[0])
        elif (kind, name) in _SPELLINGS:
            return _SPELLINGS[kind, name](Site(self.graph, node, name, options), *children)
        elif (rewrite := _REWRITES.get((kind, name))) and (rewritten := rewrite(self.graph, options, *children)):
            return rewritten
        return self.graph.make(node, kind, name, options, children)

    def _stands_for(self, name: Expr) -> "Maker | None":
        return self._stand_ins.maker(name.options[0]) if self._stand_ins and name.kind is Kind.LITERAL else None

    def _literal(self, node: int, value: Any, dtype: pl.DataType) -> tuple[Any, pl.DataType]:
        """The members of a list become a Series."""
        if dtype.is_temporal() or dtype.is_nested():
            value = self.nanoseconds.exact(value, dtype, self._places.get(node))
        is_list = isinstance(dtype, pl.List) and value is not None
        return pl.Series(value, dtype=dtype.inner) if is_list else value, dtype  # type: ignore[attr-defined]
