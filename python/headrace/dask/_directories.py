"""Sinks to a directory, which every worker writes its own rows to.

Workers write in a private folder. Once all have finished, the coordinating worker numbers the files and moves them into
place. Files with higher numbers are then an earlier run's, or an earlier attempt's, and are removed.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import itertools
import re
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
from headrace.polars._held import exported
from headrace.polars._results import write
from headrace.sinks._encoders import Rows, encoder_for
from headrace.sinks._folders import PrivateFolder, farthest_folder
from headrace.sinks._publish import publish
from headrace.sinks._targets import SUFFIXES, syncs

_moving = threading.Lock()  # an attempt that was given up may still be at it when the next begins


@contextlib.contextmanager
def private_folders(base: Path) -> Iterator[list[Path]]:
    """Those that workers may write in, the best first. Others' machines may see no more of this one than `base`."""
    base.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as cleanup:
        folders = []
        for parent in dict.fromkeys([farthest_folder(base), base]):
            with contextlib.suppress(OSError):
                folders.append(cleanup.enter_context(contextlib.closing(PrivateFolder(parent))).path)
        if not folders:  # files cannot be moved there, and will be copied
            folders = [base / f".headrace-{uuid.uuid4().hex}"]
            folders[0].mkdir()
            cleanup.callback(shutil.rmtree, folders[0], ignore_errors=True)
        yield folders


@dataclasses.dataclass
class DirectorySink:
    method: str
    base: Path
    partitions: ShippedPartitions | None
    options: dict[str, Any]
    folders: list[Path]
    schema: dict[str, pl.DataType] = dataclasses.field(default_factory=dict)

    def _new_target(self) -> tuple[Path, Any]:
        shared = next((folder for folder in self.folders if folder.is_dir()), None)
        if shared is None:
            raise FileError(f"{self.base} is not the same directory on every worker")
        (folder := shared / uuid.uuid4().hex).mkdir()
        file = folder / f"{0:08x}.{SUFFIXES[self.method]}"
        return folder, self.partitions.under(str(folder)) if self.partitions else file

    def write(self, rows: pl.LazyFrame, engine: pl.Engine | None = None) -> Path:
        """Gives a folder of the files, laid out as they are to be."""
        folder, target = self._new_target()
        getattr(engine or pl.StreamingEngine(), self.method)(
            rows, target, **self.options, optimizations=pl.QueryOptFlags()
        )
        return folder

    def __call__(self, context: CoreContext, index: int, plan: int | None, watch: Watch) -> tuple[Any, dict[str, int]]:
        if plan is None:
            return None, {}
        takes_plan_as_it_is = self.method == "sink_parquet" and not self.partitions
        with context.open_cursor(plan, watch) as cursor:
            if encoder := takes_plan_as_it_is and encoder_for(self.method, self.options, self.schema, None):
                folder, file = self._new_target()
                counters = encoder.write(Rows(context, plan, cursor), file)
                return folder if cursor.rows else None, counters
            chunks = cursor.map(lambda table: exported(table, self.schema))
            first = next(chunks, None)
            written = None if first is None else write(itertools.chain([first], chunks), first.schema, self.write)
            return written, cursor.counters() | {"rows_written_by_polars": cursor.rows}

    def commit(self, written: list[Path]) -> None:
        """Numbers each folder's files in the order of their rows, as Polars does."""
        suffix, counts = SUFFIXES[self.method], collections.Counter[Path]()
        with _moving:
            for folder in written:
                for file in sorted(path for path in folder.rglob("*") if path.is_file()):
                    parent = self.base / file.parent.relative_to(folder)
                    publish(file, parent / f"{counts[parent]:08x}.{suffix}", syncs(self.options.get("sync_on_close")))
                    counts[parent] += 1
            for parent, count in counts.items():
                for file in parent.iterdir():
                    if re.fullmatch(rf"[0-9a-f]{{8}}\.{suffix}", file.name) and int(file.stem, 16) >= count:
                        file.unlink()
