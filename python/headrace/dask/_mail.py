"""The routes by which a parcel of rows reaches the worker that asked for it.

The asker names a mailbox of its own. A peer on the same machine fills it, and Dask carries only the size. Any other
peer finds that it cannot open the mailbox, and Dask carries the bytes.
"""

from __future__ import annotations

import collections
import contextlib
import ctypes
import mmap
import os
import threading
import uuid
import weakref
from collections.abc import Iterator
from typing import NamedTuple

from headrace.dask._core import Lane, Parcel

SHARED_MEMORY, NETWORK = "shared memory", "network"
_MOST_OPEN_MAILBOXES = 32
_CLOSE_ON_EXEC = 1  # MFD_CLOEXEC


class Address(NamedTuple):
    name: str
    path: str


def _address_of(memory: mmap.mmap | memoryview | bytearray) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def _create_in_memory(name: str) -> int:
    """Python builds for old systems, such as conda-forge's, lack `os.memfd_create`."""
    file = int(ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), _CLOSE_ON_EXEC))
    if file < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return file


class Mailbox:
    """A file with no name on any disk, so that a worker that is killed leaves nothing behind."""

    def __init__(self, size: int) -> None:
        name = f"headrace-{uuid.uuid4().hex}"
        file = _create_in_memory(name)
        weakref.finalize(self, os.close, file)
        os.fchmod(file, 0o600)
        os.ftruncate(file, size)
        self.size, self._memory = size, mmap.mmap(file, size)
        self.address = Address(name, f"/proc/{os.getpid()}/fd/{file}")
        self._latest: memoryview | bytearray | None = None

    def opened(self, answer: int | memoryview) -> tuple[str, Parcel]:
        """The route that an answer took, and its bytes, which last until the next."""
        if isinstance(answer, int):
            return SHARED_MEMORY, Parcel(_address_of(self._memory), answer)
        view = memoryview(answer)
        self._latest = bytearray(view) if view.readonly else view
        return NETWORK, Parcel(_address_of(self._latest) if view.nbytes else None, view.nbytes)


def _map(address: Address, size: int) -> mmap.mmap | None:
    """On another machine that path is some other file, so the name is checked both before and after it is opened."""
    expected = f"/memfd:{address.name} (deleted)"
    with contextlib.suppress(OSError):
        if os.readlink(address.path) == expected:  # noqa: PTH115
            with open(address.path, "r+b", buffering=0) as file:  # noqa: PTH123
                if os.readlink(f"/proc/self/fd/{file.fileno()}") == expected:  # noqa: PTH115
                    return mmap.mmap(file.fileno(), size)
    return None


class PostOffice:
    """A worker's mailboxes and those of its peers. Both are kept, since new memory is slow to touch."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spare: list[Mailbox] = []
        self._of_peers: collections.OrderedDict[Address, mmap.mmap | None] = collections.OrderedDict()

    @contextlib.contextmanager
    def mailbox(self, size: int) -> Iterator[Mailbox]:
        """After a failure a peer may still be filling it, so it is not used again."""
        with self._lock:
            box = self._spare.pop() if self._spare else None
        yield (box := box if box and box.size == size else Mailbox(size))
        self._spare.append(box)

    def _open(self, address: Address, size: int) -> mmap.mmap | None:
        with self._lock:
            if address not in self._of_peers:
                self._of_peers[address] = _map(address, size)
            self._of_peers.move_to_end(address)
            if len(self._of_peers) > _MOST_OPEN_MAILBOXES:
                self._of_peers.popitem(last=False)
            return self._of_peers[address]

    def answer(self, lane: Lane, request: bytes, address: Address | None, size: int) -> int | memoryview:
        """How many bytes are now in the mailbox, or else the bytes."""
        shared = self._open(address, size) if address else None
        memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE) if shared is None else shared
        filled = lane.serve(request, Parcel(_address_of(memory), size))
        return memoryview(memory)[:filled] if shared is None else filled
