"""Polars' objects in forms that can be pickled. Making these touches no file."""

from __future__ import annotations

import dataclasses
import io
import os
from typing import Any

import polars as pl

from headrace._errors import Error


class ShippedQuery:
    """The query as it was written. Only a worker optimises it."""

    def __init__(self, query: pl.LazyFrame, optimizations: pl.QueryOptFlags) -> None:
        try:
            self._plan = query.serialize()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise Error(f"the query cannot be sent to a worker: {error}") from error
        flags = optimizations._pyoptflags
        self._flags = {name: value for name in dir(flags) if isinstance(value := getattr(flags, name), bool)}

    @property
    def reads_once(self) -> bool:
        return b"\xaaPythonScan" in self._plan  # that kind of node, as MessagePack writes its name

    def query(self) -> pl.LazyFrame:
        return pl.LazyFrame.deserialize(io.BytesIO(self._plan))

    def optimizations(self) -> pl.QueryOptFlags:
        optimizations = pl.QueryOptFlags()
        for name, value in self._flags.items():
            if getattr(optimizations._pyoptflags, name) != value:
                setattr(optimizations._pyoptflags, name, value)
        return optimizations


class ShippedPartitions:
    def __init__(self, target: pl.PartitionBy) -> None:
        inner: Any = target._pl_partition_by
        self.base, self.has_own_names = os.fspath(inner.base_path), inner.file_path_provider is not None
        self._keys = None if inner.key is None else [pl.Expr._from_pyexpr(key) for key in inner.key]
        self._rest = dataclasses.replace(inner, key=None)

    def under(self, base: str) -> pl.PartitionBy:
        target = object.__new__(pl.PartitionBy)
        keys = None if self._keys is None else [key._pyexpr for key in self._keys]
        target._pl_partition_by = dataclasses.replace(self._rest, base_path=base, key=keys)
        return target
