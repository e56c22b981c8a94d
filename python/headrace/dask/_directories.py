"""Sinks to a directory, which every worker writes its own rows to.

Workers write under a hidden folder. Once all have finished, the coordinating worker notes where each file is to go and
moves it there. So a query that starts again first takes back what is noted, and no row is lost or doubled.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import itertools
import json
import shutil
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from headrace._contexts import CoreContext
from headrace._errors import FileError
from headrace._watch import Watch
from headrace.dask._shipping import ShippedPartitions
from headrace.polars._prepared import exported
from headrace.polars._results import write

_SUFFIXES = {"sink_parquet": "parquet", "sink_ipc": "ipc", "sink_csv": "csv", "sink_ndjson": "jsonl"}
_JOURNAL = "moves.json"
_moving = threading.Lock()  # an attempt that was given up may still be at it when the next begins


@dataclasses.dataclass
class DirectorySink:
    method: str
    base: str
    partitions: ShippedPartitions | None
    options: dict[str, Any]
    token: str  # the same for every attempt
    attempt: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)
    schema: dict[str, pl.DataType] = dataclasses.field(default_factory=dict)

    @property
    def _hidden(self) -> Path:
        return Path(self.base, f".headrace-{self.token}").expanduser()

    def write(self, index: int, rows: pl.LazyFrame, engine: pl.Engine | None = None) -> list[str]:
        """Gives the files, relative to the directory."""
        folder = self._hidden / f"{self.attempt}-{index}"
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / f"{0:08x}.{_SUFFIXES[self.method]}"
        target = self.partitions.under(str(folder)) if self.partitions else file
        getattr(engine or pl.StreamingEngine(), self.method)(
            rows, target, **self.options, optimizations=pl.QueryOptFlags()
        )
        return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())

    def __call__(self, context: CoreContext, index: int, plan: int | None, watch: Watch) -> tuple[Any, dict[str, int]]:
        if plan is None:
            return None, {}
        files: list[str] = []
        with context.open_cursor(plan, watch) as cursor:
            chunks = cursor.map(lambda table: exported(table, self.schema))
            if (first := next(chunks, None)) is not None:
                chunks = itertools.chain([first], chunks)
                write(chunks, first.schema, lambda rows: files.extend(self.write(index, rows)))
            return (index, files) if files else None, cursor.counters()

    def commit(self, written: list[tuple[int, list[str]]]) -> None:
        """Numbers each folder's files in the order of their rows, as Polars does."""
        numbers: dict[Path, Iterator[int]] = collections.defaultdict(itertools.count)
        moves = {
            self._hidden / f"{self.attempt}-{index}" / file: file.with_name(
                f"{next(numbers[file.parent]):08x}{file.suffix}"
            )
            for index, files in written
            for file in map(Path, files)
        }
        with _moving:
            if not all(source.is_file() for source in moves):
                raise FileError(f"{self.base} is not the same directory on every worker")
            draft = self._hidden / self.attempt
            draft.write_text(json.dumps([str(target) for target in moves.values()]))
            draft.replace(self._hidden / _JOURNAL)
            for source, target in moves.items():
                (self._hidden.parent / target).parent.mkdir(parents=True, exist_ok=True)
                source.replace(self._hidden.parent / target)

    def take_back(self) -> None:
        with _moving:
            with contextlib.suppress(FileNotFoundError):
                for target in json.loads((self._hidden / _JOURNAL).read_text()):
                    (self._hidden.parent / target).unlink(missing_ok=True)
            self.close()

    def close(self) -> None:
        shutil.rmtree(self._hidden, ignore_errors=True)
