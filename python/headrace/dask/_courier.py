"""Asking another worker for its rows. The request goes by Dask, and so do the rows unless UCX can carry them."""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Callable
from typing import TYPE_CHECKING

from headrace._watch import Watch
from headrace.dask._core import Lane, Parcel
from headrace.dask._failures import WorkerLostError

if TYPE_CHECKING:
    from headrace.dask._sites import Reply, Site
    from headrace.dask._ucx import Ucx

# A worker has a parcel in flight from each of its peers, in its own memory as Dask counts it.
_LEAST_PARCEL, _LARGEST_PARCEL, _PARCELS_IN_LIMIT = 1 << 20, 64 << 20, 64


def _address_of(memory: mmap.mmap | memoryview | bytearray) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def serve(lane: Lane, request: bytes, size: int, watch: Watch) -> int | memoryview:
    """How many bytes UCX has carried, or else the next bytes."""
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    reply = lane.serve(request, watch, Parcel(_address_of(memory), size))
    return memoryview(memory)[: reply.size] if reply.address else int(reply.size)


class Courier:
    """It has one request out at a time. `look` raises if the query is no longer wanted."""

    def __init__(self, site: Site, ucx: Ucx | None, lane: str, peers: list[str], look: Callable[[], None]) -> None:
        self._site, self._ucx, self._lane, self._peers, self._look = site, ucx, lane, peers, look
        share = (site.memory_limit or 1 << 60) // _PARCELS_IN_LIMIT // len(peers)
        self._size = min(max(share, _LEAST_PARCEL), _LARGEST_PARCEL)
        self._offers = False
        self._asked: tuple[str, Reply, ctypes.c_bool]
        self._parcel: Parcel | None = None
        self._bytes: memoryview | bytearray | None = None

    def may_use_ucx(self, peer: int) -> bool:
        self._offers = self._ucx is not None and self._ucx.may_reach(self._peers[peer])
        return self._offers

    def ask(self, peer: int, request: bytes) -> ctypes.c_bool:
        self._look()
        self._parcel = self._bytes = None
        address, has_reply = self._peers[peer], ctypes.c_bool()
        reply = self._site.ask(address, {"lane": self._lane, "request": request, "size": self._size})
        reply.when_done(lambda: setattr(has_reply, "value", True))
        self._asked = address, reply, has_reply
        return has_reply

    def take_reply(self, trouble: str | None) -> Parcel:
        peer, reply, _ = self._asked
        if self._parcel is None:
            self._parcel = self._opened(reply.result(self._look))
            if self._ucx and self._offers and self._parcel.address:
                self._ucx.note_unreached(peer)
            self._offers = False
        if trouble and not self._parcel.address:
            raise WorkerLostError(f"the worker {self._site.address} lost rows from {peer}: {trouble}")
        return self._parcel

    def _opened(self, answer: int | memoryview) -> Parcel:
        if isinstance(answer, int):
            return Parcel(None, answer)
        view = memoryview(answer)
        self._bytes = bytearray(view) if view.readonly else view
        return Parcel(_address_of(self._bytes) if view.nbytes else None, view.nbytes)
