"""Has a sink write beside its target and moves the files into place at the end, so that a failure spoils nothing."""

import contextlib
import copy
import dataclasses
import errno
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from headrace.polars._inputs import is_url, local_path

_SECONDS_FOR_STRAGGLERS = 10
_REMOVALS = 5


def _real_path(target: object) -> Path | None:
    """None for what cannot be replaced by renaming: a stream, a device, or an object in the cloud."""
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
    return path if makes_folders or path.parent.is_dir() else None


def _partitions_under(stage: Path, target: pl.PartitionBy) -> pl.PartitionBy:
    inner, moved = target._pl_partition_by, copy.copy(target)
    provider: Any = inner.file_path_provider

    def provide(arguments: Any) -> Any:
        path = provider(arguments)
        is_in_base = (
            isinstance(path, str | Path) and Path(path).is_absolute() and Path(path).is_relative_to(inner.base_path)
        )
        return str(Path(path).relative_to(inner.base_path)) if is_in_base else path

    changes: dict[str, Any] = {"file_path_provider": provide} if callable(provider) else {}
    moved._pl_partition_by = dataclasses.replace(inner, base_path=str(stage), **changes)
    return moved


def _move(file: Path, destination: Path) -> None:
    with contextlib.suppress(FileNotFoundError, PermissionError):
        old = destination.stat()
        file.chmod(old.st_mode)
        os.chown(file, old.st_uid, old.st_gid)
    try:
        file.replace(destination)
    except FileNotFoundError:
        destination.parent.mkdir(parents=True, exist_ok=True)
        file.replace(destination)
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.EXDEV):  # a mount point, or beyond one
            raise
        shutil.copyfile(file, destination)


def _new_folder(destination: Path | None) -> Path | None:
    """On the destination's file system."""
    with contextlib.suppress(OSError):
        if destination:
            nearest = next(folder for folder in (destination, *destination.parents) if folder.is_dir())
            return Path(tempfile.mkdtemp(prefix=".headrace-", dir=nearest))
    return None


@contextlib.contextmanager
def _by_descriptor(folder: Path) -> Iterator[Path]:
    """A path that leads nowhere once the folder is removed.

    After a failure, Polars' tasks go on opening partitions' files for a moment, and would make the folder again.
    """
    descriptor = os.open(folder, os.O_RDONLY)
    path = Path(f"/proc/self/fd/{descriptor}")
    try:
        yield path if path.exists() else folder
    except BaseException:
        closing = threading.Timer(_SECONDS_FOR_STRAGGLERS, os.close, [descriptor])
        closing.daemon = True
        closing.start()
        raise
    os.close(descriptor)


def _remove(folder: Path) -> None:
    for _ in range(_REMOVALS):  # a straggler may add a file meanwhile
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return


@contextlib.contextmanager
def staged(
    target: Any, makes_folders: bool, on_paths: Callable[[Any], None] | None = None
) -> Iterator[tuple[Any, Any]]:
    """The target and `sinked_paths_callback` to use instead of the caller's."""
    destination = _destination(target, makes_folders)
    folder = _new_folder(destination)
    if destination is None or folder is None:
        yield target, on_paths
        return
    is_partitioned = isinstance(target, pl.PartitionBy)
    given = target._pl_partition_by.base_path if is_partitioned else str(target)
    reports: list[Any] = []
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(_remove, folder)
        if is_partitioned:
            stage = cleanup.enter_context(_by_descriptor(folder)) / "partitions"
        else:
            stage = folder / Path(given).name  # writers check the extension
        yield _partitions_under(stage, target) if is_partitioned else str(stage), on_paths and reports.append
        for file in [path for path in stage.rglob("*") if path.is_file()] if is_partitioned else [stage]:
            _move(file, destination / file.relative_to(stage))
    for report in reports if on_paths else ():
        for written in report.paths:
            written.path = written.path.replace(str(stage), given.rstrip(os.sep), 1)
        on_paths(report)  # type: ignore[misc]
