"""A first look at a query, without Polars' optimiser, which can take longer than a GPU needs to run it.

That is enough to send a small query to Polars, and to know a query that has run before.
"""

import re
import sys
from typing import TYPE_CHECKING, Any

import polars as pl
from polars.exceptions import PolarsError

from headrace.polars import _inputs, _versions
from headrace.polars._query import declining_unviewable, planning, visit
from headrace.polars._recent import Recent

if TYPE_CHECKING:
    from headrace.polars._prepared import Plan

_NO_OPTIMISATIONS = pl.QueryOptFlags.none()._pyoptflags
# Their tables would list all of their files if no predicate were pushed down.
_TABLE_FORMATS = ("pyiceberg", "deltalake")
# How a pickle starts, as bytes or as a list of them. A function's pickle need not change when its behaviour does.
_PICKLE = re.compile(rb"\x80[\x04\x05]\xcc?\x95")

_known_inputs: Recent[bool] = Recent()
_known_queries: "Recent[Plan]" = Recent()


class Survey:
    """Raises what Polars raises for a query that is not valid."""

    def __init__(self, query: pl.LazyFrame, optimizations: pl.QueryOptFlags, wants_large_input: bool) -> None:
        self._query, self._optimizations, self._wants_large_input = query, optimizations, wants_large_input
        self._plain = query._ldf.with_optimizations(_NO_OPTIMISATIONS)
        self._traverser: Any = None
        self._inputs: str | None = None
        with planning(query):
            if not any(name in sys.modules for name in _TABLE_FORMATS):
                traverser = visit(self._plain)
                if traverser.version() in _versions.TESTED_PLANS:
                    self._traverser, self._root = traverser, traverser.get_node()

    def may_read(self, limit: int) -> bool:
        """False if the inputs come to less, even with every column."""
        with declining_unviewable():
            return not self._traverser or _inputs.come_to(self._traverser, self._root, limit, self._plain.describe_plan)

    def recall(self) -> "Plan | None":
        """The plan that an equal query ran as, on the same files with the same columns."""
        # Serialising is cheap unless the query holds a large function, so the inputs are compared first.
        self._inputs = self._describe_inputs()
        return _known_queries.get((self._inputs, self._serialise())) if _known_inputs.get(self._inputs) else None

    def remember(self, plan: "Plan") -> None:
        """After `recall` found nothing."""
        if plan.is_kept and self._inputs and (serialised := self._serialise()) and not _PICKLE.search(serialised):
            _known_inputs.put(self._inputs, True)
            _known_queries.put((self._inputs, serialised), plan)

    def _describe_inputs(self) -> str | None:
        """What Polars found on the disk. Its optimiser reads no more of the files, except to estimate."""
        if not self._traverser:
            return None
        facts: list[object] = [str(self._optimizations), self._wants_large_input]
        for node, inputs in _inputs.walk(self._traverser, self._root):
            facts.append(node)
            if not inputs:
                view = _inputs.view_or_none(self._traverser)
                if type(view).__name__ != "Scan":
                    return None
                facts += view.paths, self._traverser.get_schema()
        return repr(facts)

    def _serialise(self) -> bytes | None:
        try:
            return self._query.serialize()
        except PolarsError:  # it holds a function that cannot be pickled
            return None
