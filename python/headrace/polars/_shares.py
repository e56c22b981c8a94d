"""Streamed files that the workers of a cluster can divide among themselves."""

import bisect
import contextlib
import itertools
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl
from polars.exceptions import PolarsError

Batches = Callable[[], Iterable[pl.DataFrame]]


_all: "weakref.WeakValueDictionary[int, SharedFiles]" = weakref.WeakValueDictionary()


class SharedFiles:
    """The core's plan knows it by `name`. `batches_of` gives None for files that cannot be read without the others."""

    def __init__(
        self, paths: list[str], schema: dict[str, pl.DataType], batches_of: Callable[[slice], Batches | None]
    ) -> None:
        self.name, self.schema = id(self), schema
        self._paths, self._batches_of = paths, batches_of
        _all[self.name] = self

    @classmethod
    def named(cls, name: int) -> "SharedFiles":
        return _all[name]

    def _cuts(self, count: int) -> list[int]:
        """Files whose sizes are not at hand count as equal."""
        try:
            sizes = [Path(path).stat().st_size + 1 for path in self._paths]
        except OSError:
            sizes = [1] * len(self._paths)
        ends = list(itertools.accumulate(sizes))
        middles = [end - size / 2 for end, size in zip(ends, sizes, strict=True)]
        return [bisect.bisect_left(middles, ends[-1] * index / count) for index in range(count + 1)]

    def split(self, count: int) -> list[Batches | None]:
        """In order. If the files differ, the first has them all, so that Polars decides what that means."""
        with contextlib.suppress(PolarsError):
            runs = [slice(*pair) for pair in itertools.pairwise(self._cuts(count))]
            shares = [self._batches_of(run) if self._paths[run] else list for run in runs]
            if all(shares):
                return shares
        return [self._batches_of(slice(None)), *[list] * (count - 1)]
