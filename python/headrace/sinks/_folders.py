"""Private folders for files in the making, out of the way of scans, which read hidden files too."""

import contextlib
import fcntl
import functools
import os
import shutil
import tempfile
import time
from pathlib import Path

_PREFIX = ".headrace-sink-"
_LOCK = "lock"
_SECONDS_UNTIL_ABANDONED = 24 * 3600


@functools.cache
def _own_prefix() -> str:
    """Locks are sure to be seen only on the machine that took them."""
    return f"{_PREFIX}{Path('/proc/sys/kernel/random/boot_id').read_text()[:8]}-"


def temporary_folder() -> Path | None:
    """None where nothing but the sink's target can be written."""
    try:
        return Path(tempfile.gettempdir())
    except FileNotFoundError:
        return None


def nearest_folder(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def farthest_folder(path: Path) -> Path:
    """One that can be written, on the file system of `path`, and the least likely to be part of a table."""
    nearest = nearest_folder(path)
    device = nearest.stat().st_dev
    folders = filter(None, (temporary_folder(), *reversed(nearest.parents)))
    return next((each for each in folders if each.stat().st_dev == device and os.access(each, os.W_OK)), nearest)


def _remove_if_abandoned(folder: Path) -> None:
    with contextlib.suppress(OSError), (folder / _LOCK).open("r+b") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        ages = (time.time() - path.lstat().st_mtime for path in folder.rglob("*"))
        if folder.name.startswith(_own_prefix()) or min(ages) > _SECONDS_UNTIL_ABANDONED:
            shutil.rmtree(folder)


class PrivateFolder:
    """Making one removes those beside it that killed processes have left."""

    def __init__(self, parent: Path) -> None:
        for other in parent.glob(f"{_PREFIX}*"):
            _remove_if_abandoned(other)
        self.path = Path(tempfile.mkdtemp(prefix=_own_prefix(), dir=parent))
        self._lock = (unlocked := self.path / "unlocked").open("wb")
        try:
            with contextlib.suppress(OSError):  # a file system with no locks cannot be swept either
                fcntl.flock(self._lock, fcntl.LOCK_EX)
            unlocked.rename(self.path / _LOCK)  # which also shows that files can be moved from here
        except OSError:
            self.close()
            raise

    def close(self) -> None:
        self._lock.close()
        shutil.rmtree(self.path, ignore_errors=True)
