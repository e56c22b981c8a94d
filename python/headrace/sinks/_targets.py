"""Points one of Polars' writers at a stage, in place of the caller's file or partitions."""

import copy
import dataclasses
import os
import string
import urllib.parse
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import polars as pl

from headrace.polars._inputs import is_url, local_path
from headrace.sinks._folders import temporary_folder
from headrace.sinks._stage import Stage

SUFFIXES = {"sink_parquet": "parquet", "sink_ipc": "ipc", "sink_csv": "csv", "sink_ndjson": "jsonl"}
_UPLOADS_AT_ONCE = 4  # each sends a dozen parts at a time
_PLAIN_IN_KEYS = "".join(sorted(set(string.punctuation) - set("/=%:")))


def syncs(option: str | None) -> bool:
    """By a sink's `sync_on_close`."""
    return str(option).lower() != "none"


def _real_path(target: object) -> Path | None:
    """None for what is not a file to replace: a stream, a device, or an object in the cloud."""
    if not isinstance(target, str | Path) or is_url(str(target)):
        return None
    path = os.path.abspath(os.path.expanduser(local_path(str(target))))  # noqa: PTH100, PTH111
    return None if path.startswith(("/dev/std", "/dev/fd/", "/proc/")) else Path(os.path.realpath(path))


def _destination(target: Any, makes_folders: bool) -> Path | None:
    """None also where writing is bound to fail, so that Polars says why."""
    if isinstance(target, pl.PartitionBy):
        return _real_path(target._pl_partition_by.base_path)
    path = _real_path(target)
    if path is None or str(target).endswith(os.sep):
        return None
    if path.exists():
        return path if path.is_file() and os.access(path, os.W_OK) else None
    return path if makes_folders or os.access(path.parent, os.W_OK) else None


def _hive_path(file: Any, suffix: str) -> str:
    """As Polars names a partition's file."""
    values = {key.name: key.cast(pl.String).item() for key in file.partition_keys}
    folders = (
        f"{name}={'__HIVE_DEFAULT_PARTITION__' if value is None else urllib.parse.quote(value, _PLAIN_IN_KEYS)}/"
        for name, value in values.items()
    )
    return f"{''.join(folders)}{file.index_in_partition:08x}.{suffix}"


@dataclasses.dataclass
class Sink:
    """`writer` takes a query and a target, and a `sinked_paths_callback` if `on_paths` is given."""

    writer: Callable[..., object]
    target: Any
    makes_folders: bool
    syncs: bool
    suffix: str = ""
    on_paths: Callable[[Any], None] | None = None
    upload: Callable[[Path, str], None] | None = None  # takes a finished file to its URL, in place of a move

    def __post_init__(self) -> None:
        self._temporary = temporary_folder()
        self._destination = self._temporary and _destination(self.target, self.makes_folders)
        if self.upload and self._temporary:
            self._destination = self._temporary / "upload"  # it only says where the drafts lie

    @property
    def is_staged(self) -> bool:
        """Whether a failed `write` leaves no trace, and so may be repeated."""
        return self._destination is not None

    def _partitions(self, stage: Stage, base: Path, given: dict[str, str]) -> pl.PartitionBy:
        inner = self.target._pl_partition_by

        def provide(file: Any) -> Any:
            path = (inner.file_path_provider or (lambda file: _hive_path(file, self.suffix)))(file)
            if not isinstance(path, str | Path):
                return path
            is_absolute = "://" in str(path) or Path(path).is_absolute()
            whole = str(path) if is_absolute else os.path.join(inner.base_path, path)  # noqa: PTH118
            if ".." in Path(path).parts:
                return ".."  # for Polars to refuse
            if not whole.startswith(inner.base_path):
                return path  # likewise
            if not (place := base / urllib.parse.quote(whole, "") if self.upload else _real_path(whole)):
                return path
            link = stage.add(place, Path(whole).name)
            given[str(link)] = whole
            return str(link)

        moved = copy.copy(self.target)
        moved._pl_partition_by = dataclasses.replace(inner, base_path=str(stage.links), file_path_provider=provide)
        return moved  # type: ignore[no-any-return]

    def write(self, rows: pl.LazyFrame) -> None:
        reports: list[Any] = []
        given: dict[str, str] = {}  # the caller's name for each path that is written
        options = {"sinked_paths_callback": reports.append} if self.on_paths else {}
        if self._temporary is None or self._destination is None:
            self.writer(rows, self.target, **options)
        else:
            with Stage(self._temporary) as stage:
                if isinstance(self.target, pl.PartitionBy):
                    target: Any = self._partitions(stage, self._destination, given)
                else:
                    target = str(stage.add(self._destination, Path(self.target).name))
                    given[target] = str(self.target)
                self.writer(rows, target, **options)
                if self.upload:
                    with ThreadPoolExecutor(_UPLOADS_AT_ONCE) as threads:
                        list(threads.map(self.upload, map(Path, given), given.values()))
                else:
                    stage.commit(self.syncs)
        for report in reports:
            for written in report.paths:
                written.path = given.get(written.path, written.path)
            report.paths.sort(key=lambda written: written.path)
            self.on_paths(report)  # type: ignore[misc]
