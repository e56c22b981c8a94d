"""A LazyFrame and its optimised plan. Small queries go no further than this, so it imports little."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import polars as pl
from polars.exceptions import ComputeError, PanicException, PolarsError

from headrace._errors import UnsupportedError
from headrace.polars import _inputs, _versions


@contextlib.contextmanager
def declining_unviewable() -> Iterator[None]:
    try:
        yield
    except (NotImplementedError, PanicException, PolarsError, OverflowError, ValueError) as error:
        raise UnsupportedError(f"Polars does not show engines this part of the plan: {error}") from error


class Query:
    """Optimises on creation, which raises what Polars raises for a query that is not valid."""

    def __init__(self, query: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> None:
        self._query = query
        flags: Any = optimizations._pyoptflags.copy()
        self._flags = flags
        self._flags.gpu = True
        self._flags.streaming = False
        self._flags.comm_subexpr_elim = False  # translation finds these itself, without helper columns
        self._flags.pre_partition_hive = False  # it would repeat the plan for each partition
        self._visit()
        version = self.traverser.version()
        if version not in _versions.TESTED_PLANS:
            tested = ", ".join(_versions.TESTED_PLANS.values())
            reason = f"Headrace was not tested with the plans of Polars {pl.__version__} (plan version {version})"
            warnings.warn(f"{reason}; upgrade Headrace, or install one of Polars {tested}", stacklevel=2)
            raise UnsupportedError(reason)

    def _visit(self) -> None:
        self.optimised: Any = self._query._ldf.with_optimizations(self._flags)
        try:
            self.traverser: Any = self.optimised.visit()
        except ComputeError as error:
            from headrace.polars._corruption import raise_if_corrupt

            raise_if_corrupt(self._query, error)
            raise
        except PanicException as error:
            raise UnsupportedError(f"Polars could not plan the query for another engine: {error}") from error
        self.root: int = self.traverser.get_node()

    def optimise_without(self, unviewable: NotImplementedError) -> bool:
        """Plans again so that the optimiser does not make that node, if a flag can see to it."""
        flag, value = _versions.flag_that_avoids(unviewable)
        if flag is None or getattr(self._flags, flag) == value:
            return False
        setattr(self._flags, flag, value)
        self._visit()
        return True

    def reads_at_least(self, limit: int) -> bool:
        with declining_unviewable():
            return _inputs.come_to(self.traverser, self.root, limit)
