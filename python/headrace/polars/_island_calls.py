"""Recognises, in a serialised expression, what Polars can compute as an island, and computes it."""

import dataclasses
import functools
from collections.abc import Callable, Container
from typing import NamedTuple

import polars as pl
from polars.exceptions import PolarsError, ShapeError

from headrace.polars import _versions
from headrace.polars._expressions import Reach
from headrace.polars._functions import decline
from headrace.polars._results import MORSEL_ROWS
from headrace.polars._serialised import Tree
from headrace.polars._trees import HOLE, as_expr, as_tree, part, replaced, tags_in, variant

_READING_ROWS = {"Column", "Selector", "Element", "Len", "Field"}
_USERS_CODE = {"AnonymousFunction", "FfiPlugin", "callback", "Map"}


@dataclasses.dataclass(frozen=True, eq=False)
class Island:
    name: str
    expr: pl.Expr  # of columns that are named by their numbers
    reach: Reach
    runs_users_code: bool

    def compute(self, inputs: pl.DataFrame) -> pl.Series:
        """The streaming engine would cut a small batch into a call for each core."""
        is_small = self.reach is Reach.ROW and inputs.height < MORSEL_ROWS * pl.thread_pool_size()
        engine = pl.InMemoryEngine() if is_small and self.runs_users_code else _versions.default_engine()
        result = inputs.lazy().select(self.expr).collect(engine=engine).to_series()
        if len(result) not in (1, inputs.height):
            raise ShapeError(f"{self.name} gave {len(result)} values for {inputs.height} rows")
        return result if len(result) == inputs.height else result.new_from_index(0, inputs.height)


class Found(NamedTuple):
    island: Island
    inputs: list[Tree]


def key_of(name: str) -> tuple[str, str]:
    """What a function's names in a plan's views and in its serialised form have in common."""
    family, _, own = name.rpartition(".")
    return family[:4].lower(), own.replace("_", "").lower()


def _name_of(function: Tree) -> str:
    name, fields = variant(function)
    if name == "Random":
        return variant(fields["method"])[0]
    return f"{name}.{variant(fields)[0]}" if name.endswith("Expr") and "function" not in fields else name


@functools.cache
def _flags_of(option: str) -> int:
    """The bits that this option of map_batches sets."""
    plain, chosen = (as_tree(HOLE.map_batches(abs, **{option: is_set})) for is_set in (False, True))  # type: ignore[arg-type]
    return int(plain["AnonymousFunction"]["options"]["flags"] ^ chosen["AnonymousFunction"]["options"]["flags"])


def _reach_by_flags(name: str, flags: int) -> Reach:
    if flags & _flags_of("returns_scalar"):
        decline(f"{name} that gives a scalar")
    return Reach.ROW if flags & _flags_of("is_elementwise") == _flags_of("is_elementwise") else Reach.ANY_LENGTH


def _reach_of(name: str, expr: pl.Expr) -> Reach:
    try:
        if not (_versions.DESCRIBES_EXPRESSIONS and expr.meta.is_length_preserving()):
            decline(name)
    except PolarsError:  # it would need the columns' dtypes
        decline(name)
    return Reach.ROW if expr.meta.is_row_separable() else Reach.COLUMN


def _found(name: str, inputs: list[Tree], around: Callable[[list[Tree]], Tree], reach: Reach | None) -> Found:
    """Inputs that read no rows stay in the expression."""
    read: list[Tree] = []

    def column(tree: Tree) -> Tree:
        if not tags_in(tree) & _READING_ROWS:
            return tree
        read.append(tree)
        shown = as_expr(tree).meta.output_name(raise_if_undetermined=False)
        return as_tree(pl.col(str(len(read) - 1)).alias(shown or ""))

    tree = around([column(each) for each in inputs])
    if not read:
        decline(f"{name} of literals")
    expr = as_expr(tree)
    return Found(Island(name, expr, reach or _reach_of(name, expr), bool(tags_in(tree) & _USERS_CODE)), read)


def of_function(tree: Tree) -> Found:
    ((kind, node),) = tree.items()
    if kind == "AnonymousFunction":
        name, flags = "a Python function", node["options"]["flags"]
    else:
        name, plugin = _name_of(node["function"]), part(node["function"], "FfiPlugin")
        name, flags = ("a plugin", plugin["flags"]["flags"]) if plugin else (name, None)
    reach = None if flags is None else _reach_by_flags(name, flags)
    return _found(name, node["input"], lambda inputs: {kind: node | {"input": inputs}}, reach)


def is_declined(tree: Tree, keys: Container[tuple[str, str]]) -> bool:
    """Whether it calls a plugin, a function that takes a Python function, or one of those with these keys."""
    node = part(tree, "Function")
    return bool(
        node and (tags_in(node["function"]) & {"FfiPlugin", "Map"} or key_of(_name_of(node["function"])) in keys)
    )


def of_evaluation(node: Tree) -> Found:
    reach = Reach.COLUMN if part(node["variant"], "Cumulative") else Reach.ROW
    return _found("an evaluation", [node["expr"]], lambda inputs: {"Eval": node | {"expr": inputs[0]}}, reach)


def of_window(node: Tree) -> Found:
    columns: dict[str, Tree] = {}
    replaced(
        node, lambda tree: columns.setdefault(name, tree) if isinstance(name := part(tree, "Column"), str) else None
    )
    if node["mapping"] != "GroupsToRows" or "Selector" in tags_in(node):
        decline("this over() of a function that needs all of its rows")

    def around(inputs: list[Tree]) -> Tree:
        renamed = dict(zip(columns, inputs, strict=True))
        return {
            "Over": replaced(
                node, lambda tree: renamed.get(name) if isinstance(name := part(tree, "Column"), str) else None
            )
        }

    return _found("over() of a function that needs all of its rows", list(columns.values()), around, Reach.COLUMN)
