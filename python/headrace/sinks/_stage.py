"""The files of one sink while Polars writes them."""

import contextlib
import os
import resource
import threading
from pathlib import Path
from typing import NamedTuple

from polars.exceptions import ComputeError

from headrace.sinks._folders import PrivateFolder, farthest_folder, nearest_folder
from headrace.sinks._publish import publish

_SHARE_OF_DESCRIPTORS = 4


class _Draft(NamedTuple):
    link: Path  # what Polars opens
    file: Path
    is_unnamed: bool


class Stage(contextlib.ExitStack):
    """A file has no name until it is whole, so nothing is left however the process ends. Where the file system has no
    such files, or descriptors run short, it lies in a private folder. Any thread may add files.
    """

    def __init__(self, temporary_folder: Path) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self._drafts: dict[Path, _Draft] = {}
        self._folders: dict[Path, PrivateFolder] = {}
        self._descriptors: list[int] = []
        self._is_open = True
        self.callback(self._discard)
        self.links = self._folder_in(temporary_folder)

    def _discard(self) -> None:
        """Links go first: after a failure Polars may yet open one, and its descriptor could have been reused."""
        with self._lock:
            self._is_open = False
            for folder in self._folders.values():
                folder.close()
            for descriptor in self._descriptors:
                os.close(descriptor)

    def _folder_in(self, parent: Path) -> Path:
        if parent not in self._folders:
            self._folders[parent] = PrivateFolder(parent)
        return self._folders[parent].path

    def _new_file(self, destination: Path) -> tuple[Path, bool]:
        needs_name = os.environ.get("POLARS_FORCE_ASYNC") == "1"  # Polars then renames another file over it
        most = 0 if needs_name else resource.getrlimit(resource.RLIMIT_NOFILE)[0] // _SHARE_OF_DESCRIPTORS
        with contextlib.suppress(OSError):
            if len(self._descriptors) < most:
                descriptor = os.open(nearest_folder(destination.parent), os.O_TMPFILE | os.O_WRONLY, 0o666)
                self._descriptors.append(descriptor)
                return Path(f"/proc/self/fd/{descriptor}"), True
        name = f"file-{len(self._drafts)}"
        with contextlib.suppress(OSError):
            return self._folder_in(farthest_folder(destination.parent)) / name, False
        return self.links / name, False

    def add(self, destination: Path, name: str) -> Path:
        """The path to write instead. It ends in `name`, since writers check the extension."""
        with self._lock:
            if not self._is_open:
                raise ComputeError("the sink has failed")
            if destination not in self._drafts:
                link = self.links / str(len(self._drafts)) / name
                link.parent.mkdir()
                self._drafts[destination] = draft = _Draft(link, *self._new_file(destination))
                link.symlink_to(draft.file)
            return self._drafts[destination].link

    def commit(self, syncs: bool) -> None:
        for destination, draft in self._drafts.items():
            publish(draft.file, destination, syncs, draft.is_unnamed)
