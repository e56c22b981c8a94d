"""One node of Polars' plan while it is being translated, and what all of a plan's nodes share."""

import dataclasses
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from headrace._builder import Builder
from headrace._feed import Feed
from headrace.polars._expressions import Expr, Origin
from headrace.polars._frame import Frame
from headrace.polars._functions import Context, Value
from headrace.polars._guards import Suspicions
from headrace.polars._reader import Reader
from headrace.polars._rows import Rows
from headrace.polars._scopes import Scope
from headrace.polars._shares import Leaf, SharedLeaf

if TYPE_CHECKING:
    from headrace.polars._stores import Store


@dataclasses.dataclass
class Translation:
    traverser: Any
    context: Context
    reader: Reader
    scan_behind: Callable[[object], pl.LazyFrame | None]  # the scan that a Python source stands for, if any
    surveys_files: bool
    compares_schemas: bool
    stores: "list[Store]"  # that the core reads from
    suspicions: Suspicions = dataclasses.field(default_factory=Suspicions)
    # Plans that must give no rows, each with a maker of what Polars raises if it does.
    checks: list[tuple[int, Callable[[], Exception]]] = dataclasses.field(default_factory=list)
    # The answers that translation relied on, by plan node and expression node.
    declared_dtypes: dict[tuple[int, int], pl.DataType] = dataclasses.field(default_factory=dict)
    feeds: list[Feed] = dataclasses.field(default_factory=list)  # of the streamed leaves
    leaves: list[Leaf] = dataclasses.field(default_factory=list)  # that the core has surveyed, each in its own builder
    shared: list[SharedLeaf] = dataclasses.field(default_factory=list)
    # The nodes that give just what Polars would read from a hidden scan, and those reads.
    hidden_reads: dict[int, pl.LazyFrame] = dataclasses.field(default_factory=dict)
    reads_files: bool = False
    may_drift: bool = False  # a scan allows its files to differ

    def own_context(self) -> Context:
        """For a leaf that may be declined without declining the query."""
        context = Context(Builder())
        context.failures = self.context.failures
        return context

    def adopt(self, leaf: Leaf, shared: SharedLeaf, estimated_rows: int) -> Frame:
        self.leaves.append(leaf)
        self.reads_files = True
        return self.share(
            Frame(self.context, leaf.frame.plan, leaf.frame.dtypes, leaf.frame.names), shared, estimated_rows
        )

    def share(self, leaf: Frame, shared: SharedLeaf, estimated_rows: int) -> Frame:
        self.shared.append(shared)
        frame = leaf.derive(self.context.make("hr_plan_shared_leaf", leaf.plan, shared.name, estimated_rows))
        frame.show_names()
        return frame

    def declared_dtype(self, plan_node: int, origin: Origin) -> pl.DataType:
        if not isinstance(origin, int):
            return origin
        self.traverser.set_node(plan_node)
        return self.declared_dtypes.setdefault((plan_node, origin), self.traverser.get_dtype(origin))


@dataclasses.dataclass(slots=True)
class Node:
    translation: Translation
    id: int
    view: Any
    input_ids: list[int]
    inputs: list[Frame]

    @property
    def context(self) -> Context:
        return self.translation.context

    def schema(self) -> dict[str, pl.DataType]:
        """The node's output, as Polars declares it."""
        traverser = self.translation.traverser
        traverser.set_node(self.id)
        return traverser.get_schema()  # type: ignore[no-any-return]

    def read(self, views: Iterable[Any]) -> list[Expr]:
        return [self.translation.reader.read_column(view) for view in views]

    def input_rows(self, index: int = 0) -> Rows:
        return Rows(Scope(self.inputs[index]), partial(self.translation.declared_dtype, self.input_ids[index]))

    def output_rows(self, frame: Frame) -> Rows:
        """For the predicates of scans and joins, which name the node's own columns."""
        return Rows(Scope(frame), partial(self.translation.declared_dtype, self.id))

    def filtered(self, rows: Rows, predicate: Any) -> Frame:
        """Helper columns may be left over."""
        if predicate is None:
            return rows.frame
        frame, (condition,) = rows.evaluate(self.read([predicate]))
        return frame.filter(condition)


def by_name(views: Iterable[Any], values: Iterable[Value]) -> dict[str, Value]:
    return dict(zip((view.output_name for view in views), values, strict=True))


def output_names(*views: Iterable[Any]) -> list[str]:
    return [view.output_name for each in views for view in each]
