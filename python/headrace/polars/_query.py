"""A LazyFrame and its optimised plan. Small queries load this, so it imports little."""

import contextlib
import json
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import polars as pl
from polars.exceptions import ComputeError, PanicException, PolarsError

from headrace._errors import UnsupportedError
from headrace.polars import _inputs, _versions

if TYPE_CHECKING:
    from headrace.polars._hidden import StandIns
    from headrace.polars._island_calls import Island
    from headrace.polars._reader import Reader
    from headrace.polars._stores import Store
    from headrace.sinks._lines import Formatter

# Serialising copies in-memory frames, and slowly.
_MOST_FRAME_BYTES_TO_SPLICE = 256 << 20
FRAME_BYTES_WORTH_SERIALISING = 4 << 20  # Polars would have finished the query in the time that more takes
_SLOWNESS = 64  # of serialising a byte, against running a query on one

_SHOWN_FORMATS = "Parquet", "Csv", "NDJson"
_FEWER_KEPT: dict[object, tuple[str, ...]] = {None: _SHOWN_FORMATS, _SHOWN_FORMATS: _SHOWN_FORMATS[:1]}

_COMBINING = {"GroupBy", "Join", "Sort", "Distinct"}


class HiddenScanError(UnsupportedError):
    """Polars does not show engines enough of a scan to read it again."""


@contextlib.contextmanager
def declining_unviewable() -> Iterator[None]:
    try:
        yield
    except (NotImplementedError, PanicException, PolarsError, OverflowError, ValueError) as error:
        raise UnsupportedError(f"Polars does not show engines this part of the plan: {error}") from error


class _StopError(Exception):
    pass


def visit(inner_frame: Any) -> Any:
    """The traverser of a PyLazyFrame's optimised plan.

    Its own `visit` holds the GIL, for which table formats and credential providers wait on Polars' other threads. So
    this starts to collect, and stops when the plan is shown to it.
    """
    shown: list[Any] = []

    def stop(traverser: Any, *_: object) -> None:
        shown.append(traverser)
        raise _StopError

    try:
        inner_frame.collect("in-memory", stop)
    except ComputeError:
        if not shown:
            raise
    return shown.pop()


@contextlib.contextmanager
def planning(query: pl.LazyFrame) -> Iterator[None]:
    """Around `visit`."""
    try:
        yield
    except ComputeError as error:
        from headrace.polars._corruption import raise_if_corrupt

        raise_if_corrupt(query, error)
        raise
    except PanicException as error:
        raise UnsupportedError(f"Polars could not plan the query for another engine: {error}") from error


class Query:
    """Optimises on creation, which raises what Polars raises for a query that is not valid."""

    def __init__(
        self,
        query: pl.LazyFrame,
        optimizations: pl.QueryOptFlags,
        is_strict: bool = False,
        takes_islands: bool = False,
    ) -> None:
        self.is_strict = is_strict  # a decline is an error, so it may come at any time
        self.surveys_files = True  # or else Polars reads all CSV, NDJSON and IPC
        self.compares_schemas = False  # of the files of scans that allow them to differ, which takes time
        self.stores: list[Store] = []  # that its plans read from
        self.formatter: Formatter | None = None  # makes the result's rows lines of text
        self._takes_islands = takes_islands
        self._declined: set[tuple[str, str]] | None = None
        self.island_reason: str | None = None  # what was declined first
        self._written = self._given = self._query = (
            query  # with nothing replaced; with stand-ins; with placeholders too
        )
        self._skips_sink = False
        self._stand_ins: StandIns | None = None
        self._hidden_scans: list[pl.LazyFrame] = []
        self._kept_scans: tuple[str, ...] | None = None  # the formats that have no placeholders, unless none has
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
        with planning(self._query):
            self.traverser: Any = visit(self.optimised)
        self.root: int = self.traverser.get_inputs()[0] if self._skips_sink else self.traverser.get_node()

    def take_file_sink(self) -> dict[str, Any] | None:
        """If the query is a lazy sink to one file, gives what Polars shows of that, and becomes its input."""
        self.traverser.set_node(self.root)
        view: Any = _inputs.view_or_none(self.traverser) if self.traverser.get_inputs() else None
        payload: dict[str, Any] = json.loads(view.payload) if type(view).__name__ == "Sink" else {}
        if "File" not in payload or payload["File"]["unified_sink_args"]["sinked_paths_callback"]:
            return None
        self._skips_sink, self.root = True, view.input
        return payload

    def ends_in_sink(self) -> bool:
        """Of any kind, where the query can be taken apart there."""
        self.traverser.set_node(self.root)
        is_sink = self.traverser.get_inputs() and type(_inputs.view_or_none(self.traverser)).__name__ == "Sink"
        return bool(is_sink) and self._is_worth_serialising()

    def optimise_without(self, unviewable: NotImplementedError) -> bool:
        """Plans again so that the optimiser does not make that node, if a flag can see to it."""
        flag, value = _versions.flag_that_avoids(unviewable)
        if flag is None or getattr(self._flags, flag) == value:
            return False
        setattr(self._flags, flag, value)
        self._visit()
        return True

    def _is_cheap_to_serialise(self) -> bool:
        return _inputs.whole_frame_bytes(self.traverser, self.root) <= _MOST_FRAME_BYTES_TO_SPLICE

    def _is_worth_serialising(self) -> bool:
        """Against leaving the query to Polars."""
        size = _inputs.whole_frame_bytes(self.traverser, self.root)
        is_worth = self.is_strict or size <= FRAME_BYTES_WORTH_SERIALISING or self.reads_at_least(_SLOWNESS * size)
        return is_worth and size <= _MOST_FRAME_BYTES_TO_SPLICE

    def reveal(self, unviewable: NotImplementedError) -> bool:
        """Plans again with stand-ins for what is not shown, if that is among the things that have one."""
        if self._stand_ins or not _versions.has_stand_in(unviewable) or not self._is_worth_serialising():
            return False
        self._use_stand_ins()
        return True

    def _use_stand_ins(self) -> None:
        from headrace.polars._hidden import StandIns

        stand_ins = StandIns(self._declined)
        self._given = stand_ins.reveal(self._written)
        self._stand_ins = stand_ins
        self._splice()

    def add_islands(self, error: Exception) -> bool:
        """Plans again with islands for users' functions and for the one that the error is about, if that is new."""
        from headrace.polars._island_calls import key_of

        if isinstance(error, NotImplementedError):
            reason, key = f"Polars does not show engines this part of the plan: {error}", key_of(str(error))
        else:
            reason, key = str(error), key_of(getattr(error, "function", ""))
        if key in (self._declined or ()) or not (self._takes_islands and self._is_worth_serialising()):
            return False
        count = len(self._islands)
        self._declined = {key, *(self._declined or ())}
        self.island_reason = self.island_reason or reason
        try:
            self._use_stand_ins()
        except (PolarsError, PanicException, UnsupportedError):
            return False
        return len(self._islands) > count

    @property
    def _islands(self) -> "list[Island]":
        return self._stand_ins.islands if self._stand_ins else []

    @property
    def runs_users_code(self) -> bool:
        return any(island.runs_users_code for island in self._islands)

    def _splice(self) -> None:
        self._query = self._given
        if self._kept_scans is not None:
            from headrace.polars._splice import splice

            self._query, self._hidden_scans = splice(self._given, self._kept_scans)
        self._visit()

    def leave_scans_to_polars(self, parquet_too: bool = False) -> bool:
        """Plans again with placeholders for more of the scans, if there can be more. Parquet files go last."""
        if self._kept_scans == () or not self._is_cheap_to_serialise():
            return False
        self._kept_scans = () if parquet_too else _FEWER_KEPT.get(self._kept_scans, ())
        self.surveys_files &= len(self._kept_scans) > 1
        try:
            self._splice()
        except (PolarsError, PanicException):  # it holds an open file
            return False
        return True

    def scan_behind(self, function: object) -> pl.LazyFrame | None:
        if not self._hidden_scans:
            return None
        from headrace.polars._serialised import Placeholder

        return self._hidden_scans[function.index] if isinstance(function, Placeholder) else None

    def reader(self) -> "Reader":
        from headrace.polars._reader import Reader

        return Reader(self.traverser, self.optimised.describe_optimized_plan, self._stand_ins)

    def schema(self) -> dict[str, pl.DataType]:
        self.traverser.set_node(self.root)
        return self.traverser.get_schema()  # type: ignore[no-any-return]

    def combines_rows(self) -> bool:
        """Whether it joins, groups or sorts."""
        walk = _inputs.walk(self.traverser, self.root)
        return any(type(_inputs.view_or_none(self.traverser)).__name__ in _COMBINING for _ in walk)

    def reads_at_least(self, limit: int) -> bool:
        with declining_unviewable():
            return _inputs.come_to(self.traverser, self.root, limit, self.optimised.describe_plan)
