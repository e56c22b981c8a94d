"""Leaves that the workers of a cluster can divide among themselves. Each worker makes the plan of its own share."""

import bisect
import contextlib
import functools
import itertools
import weakref
from collections.abc import Callable, Iterable, Sequence
from ctypes import c_int64
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import polars as pl
from polars.exceptions import PolarsError

from headrace._errors import UnsupportedError
from headrace._native import FileList, path_array
from headrace.polars._frame import Frame
from headrace.polars._functions import Context

Batches = Callable[[], Iterable[pl.DataFrame]]


class LeafReader(Protocol):
    @property
    def rows_read_by_polars(self) -> int: ...


class Leaf(NamedTuple):
    frame: Frame
    reader: LeafReader | None = None  # it must outlive the plan's runs


Share = Callable[[Context], Leaf]  # it can be pickled

_all: "weakref.WeakValueDictionary[int, SharedLeaf]" = weakref.WeakValueDictionary()


class SharedLeaf:
    """The core's plan knows it by `name`. `split` gives so many shares, in order."""

    def __init__(self, split: Callable[[int], Sequence[Share]]) -> None:
        self.name, self.split = id(self), split
        _all[self.name] = self

    @classmethod
    def named(cls, name: int) -> "SharedLeaf":
        return _all[name]


def split_by_file(paths: list[str], batches_of: Callable[[slice], Batches | None], count: int) -> list[Any]:
    """For Polars to read. If the files differ, the first share has them all, so that it decides what that means."""
    try:
        sizes = [Path(path).stat().st_size + 1 for path in paths]
    except OSError:
        sizes = [1] * len(paths)
    ends = list(itertools.accumulate(sizes))
    middles = [end - size / 2 for end, size in zip(ends, sizes, strict=True)]
    cuts = [bisect.bisect_left(middles, ends[-1] * index / count) for index in range(count + 1)]
    with contextlib.suppress(PolarsError):
        shares = [batches_of(run) if paths[run] else list for run in itertools.starmap(slice, itertools.pairwise(cuts))]
        if all(shares):
            return shares
    return [batches_of(slice(None)), *[list] * (count - 1)]


class Files(NamedTuple):
    """For a leaf that the core reads: those from a byte of the first to one of the last."""

    paths: list[str]
    sizes: list[int]  # empty until they have been surveyed
    first_byte: int = 0
    end_byte: int = 0

    def survey(self, make: Callable[[FileList], int]) -> int:
        sizes = (c_int64 * len(self.paths))()
        made = make(FileList(path_array(self.paths), len(self.paths), self.first_byte, self.end_byte, sizes))
        if self.sizes and self.sizes != list(sizes):
            raise UnsupportedError("a file changed while it was being read, or differs between workers")
        self.sizes[:] = sizes
        return made

    def shared(self, leaf_of: Callable[["Files", Context], Leaf]) -> SharedLeaf:
        return SharedLeaf(lambda count: [functools.partial(leaf_of, own) for own in self._split(count)])

    def _split(self, count: int) -> Iterable["Files"]:
        starts = list(itertools.accumulate(self.sizes, initial=0))
        for start, end in itertools.pairwise(starts[-1] * index // count for index in range(count + 1)):
            first, stop = bisect.bisect_right(starts, start) - 1, bisect.bisect_left(starts, end)
            own = slice(first, stop if start < end else first)
            yield Files(self.paths[own], self.sizes[own], start - starts[first], end - starts[stop - 1])
