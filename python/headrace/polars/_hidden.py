"""Expressions that Polars does not show to engines, taken from the serialised query instead.

`pl.field` becomes a field of its struct. `list.eval` and its kin become a stand-in that Polars does show: a row-wise
call on the same list, with the same dtype, and a literal that names what is to be evaluated. That is planned by itself
once the type of the items is known.
"""

import hashlib
import io
from collections.abc import Callable
from typing import Any

import msgpack  # type: ignore[import-untyped]
import polars as pl

from headrace.polars._expressions import ITEM, ItemPlan, Kind
from headrace.polars._functions import decline
from headrace.polars._query import visit
from headrace.polars._reader import Reader
from headrace.polars._serialised import Placeholder, SerialisedQuery, Tree

_HOLE = {"Column": "hole"}


def _tree(expr: pl.Expr) -> Tree:
    return msgpack.unpackb(expr.meta.serialize(), strict_map_key=False)


def _replaced(tree: Tree, replacement: Callable[[Tree], Tree | None]) -> Tree:
    if (new := replacement(tree)) is not None:
        return new
    if isinstance(tree, dict):
        return {key: _replaced(part, replacement) for key, part in tree.items()}
    is_bytes = isinstance(tree, list) and tree and isinstance(tree[0], int) and isinstance(tree[-1], int)
    return [_replaced(part, replacement) for part in tree] if isinstance(tree, list) and not is_bytes else tree


def _part(tree: Tree, tag: str) -> Any:
    return tree[tag] if isinstance(tree, dict) and list(tree) == [tag] else None


def _filled(template: pl.Expr, *parts: Tree) -> Tree:
    """The template with the parts in place of its uses of the column "hole"."""
    rest = iter(parts)
    return _replaced(_tree(template), lambda tree: next(rest) if tree == _HOLE else None)


def _within(tree: Tree, tag: str, replacement: Callable[[Tree], Tree | None]) -> Tree:
    """Replaces, but not in the evaluation of an inner node with that tag, where names have another meaning."""

    def step(tree: Tree) -> Tree | None:
        inner = _part(tree, tag)
        return {tag: inner | {"expr": _replaced(inner["expr"], step)}} if inner else replacement(tree)

    return _replaced(tree, step)


def _without_fields(tree: Tree) -> Tree | None:
    node = _part(tree, "StructEval")
    if not node:
        return None
    if "Selector" in repr(node["expr"]):
        decline("pl.field for several structs at once")

    def field(tree: Tree) -> Tree | None:
        names = _part(tree, "Field")
        return _filled(pl.col("hole").struct.field(names), node["expr"]) if isinstance(names, list) else None

    parts = node | {"evaluation": _within(node["evaluation"], "StructEval", field)}
    return {"StructEval": _replaced(parts, _without_fields)}


class Evaluations:
    """Those of one query, by the literals that name them."""

    def __init__(self) -> None:
        self._by_name: dict[bytes, tuple[Tree, bool]] = {}  # and whether a scalar is left out of a list

    def __contains__(self, name: bytes) -> bool:
        return name in self._by_name

    def reveal(self, query: pl.LazyFrame) -> pl.LazyFrame:
        plan = SerialisedQuery(query)
        for node in list(plan.under(plan.root)):
            (fields,) = node.values()
            for name in fields.keys() - {"inputs", "input"}:
                fields[name] = _replaced(_replaced(fields[name], _without_fields), self._stand_in)
        return plan.query()

    def _stand_in(self, tree: Tree) -> Tree | None:
        node = _part(tree, "Eval")
        if not node:
            return None
        if _part(node["variant"], "Cumulative"):
            decline("cumulative_eval")
        item = {"Column": ITEM}
        evaluation = _within(node["evaluation"], "Eval", lambda t: item if t in ("Element", {"Column": ""}) else None)
        entry = evaluation, node["variant"] in ("ListAgg", "ArrayAgg")
        name = hashlib.sha256(msgpack.packb(entry)).digest()
        self._by_name[name] = entry
        nothing, hole = pl.lit([], pl.List(pl.Null)), pl.col("hole")
        template = hole.replace_strict(nothing, nothing, default=pl.lit(name), return_dtype=pl.dtype_of(hole))
        return _filled(template, _replaced(node["expr"], self._stand_in), tree)

    def plan(self, name: bytes, items: pl.DataType) -> ItemPlan:
        tree, aggregates = self._by_name[name]
        tree = _replaced(_replaced(tree, _without_fields), self._stand_in)
        tree = _replaced(
            tree, lambda part: {"Unique": True} if part == {"Unique": False} else None
        )  # as Polars gives them
        source = pl.LazyFrame._scan_python_function({ITEM: items}, Placeholder(0))
        query = source.select(pl.Expr.deserialize(io.BytesIO(msgpack.packb(tree))))
        plain = query._ldf.with_optimizations(pl.QueryOptFlags.none()._pyoptflags)
        traverser = visit(plain)
        view, reader = traverser.view_current_node(), Reader(traverser, plain.describe_optimized_plan, self)
        if type(view).__name__ != "Select" or len(view.expr) != 1:
            decline("evaluating several expressions for a list")
        result = reader.read(view.expr[0].node)
        if result.domain is None and not result.needs_other_rows:
            decline("evaluating a constant for a list")
        traverser.set_node(view.input)
        gives_list = not aggregates or result.domain is not None
        item = reader.graph.other(Kind.COLUMN, ITEM)
        return ItemPlan(item, result, lambda at: traverser.get_dtype(at) if isinstance(at, int) else at, gives_list)
