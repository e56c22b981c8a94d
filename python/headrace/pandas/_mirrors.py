"""Device copies of NumPy arrays, and the choice of which mirrors to drop when the device is full."""

import itertools
import threading
import weakref
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from headrace.pandas import _device, _dtypes
from headrace.pandas._device import Array, Buffer, Hashes
from headrace.pandas._session import session
from headrace.pandas._tripwire import Watch, values_of, watches_of

_RESIDENT_SHARE = 0.7  # of the device's limit; the rest is for hash tables and scratch
_PATCH_SHARE = 0.25  # past this, the upload that uses every core is quicker than a patch

_clock = itertools.count()
_mirrors: "weakref.WeakValueDictionary[int, Mirror]" = weakref.WeakValueDictionary()
# pandas copies whole blocks, for one written column's sake or for a copy of a frame. Their contents are still here.
_by_content: "weakref.WeakValueDictionary[object, Buffer]" = weakref.WeakValueDictionary()


class Mirror:
    """A buffer that the host also has, so that dropping it loses nothing."""

    def __init__(self) -> None:
        self.buffer: Buffer | None = None
        self.lock = threading.Lock()
        self.mark_used()
        _mirrors[id(self)] = self

    def mark_used(self) -> None:
        self.last_use = next(_clock)


def make_room(needed: int, keep: tuple[Buffer, ...] = ()) -> None:
    """Drops the least recently used mirrors. The core would spill them instead, which costs a transfer."""
    buffers = [buffer.bytes for reference in Buffer.alive.valuerefs() if (buffer := reference())]
    excess = sum(buffers) + needed - _RESIDENT_SHARE * _device.limit()
    if excess <= 0:
        return
    for mirror in sorted(_all_mirrors(), key=lambda mirror: mirror.last_use):
        if excess > 0 and (buffer := mirror.buffer) and buffer not in keep:
            excess -= buffer.bytes
            mirror.buffer = None


def _all_mirrors() -> list[Mirror]:
    return [mirror for reference in _mirrors.valuerefs() if (mirror := reference())]


def drop_all() -> None:
    for mirror in _all_mirrors():
        mirror.buffer = None
    _by_content.clear()


class _Place(NamedTuple):
    """Where a column lies within its allocation."""

    address: int
    rows: int
    stride: int
    dtype: np.dtype[Any]

    def read(self) -> Array:
        """The caller keeps the allocation alive."""
        layout = {"data": (self.address, True), "shape": (self.rows,), "strides": (self.stride,)}
        return np.ascontiguousarray(SimpleNamespace(__array_interface__=layout | {"typestr": self.dtype.str}))


class _ArrayMirror(Mirror):
    def __init__(self, watch: Watch, place: _Place) -> None:
        super().__init__()
        self._watch, self._place = weakref.proxy(watch), place
        self._hashes: Hashes | None = None  # of what the buffer holds
        self._trusted_version: int | None = None
        self._sent_unasked = False

    def get(self) -> Buffer:
        with self.lock:
            self.mark_used()
            self._sent_unasked = False
            return self._update()

    def catch_up(self) -> None:
        """A column that is written again before the device reads it waits for that read, so it moves twice at most."""
        with self.lock:
            if (before := self.buffer) and not self._sent_unasked:
                self._sent_unasked = self._update() is not before

    def adopt(self, buffer: Buffer) -> None:
        """The memory was just filled from `buffer`, and nothing else has seen it."""
        self._record(buffer, _hash(self._place.read()), self._watch.version)

    def _update(self) -> Buffer:
        version, buffer = self._watch.version, self.buffer
        is_private = self._watch.is_private()
        if buffer and is_private and version == self._trusted_version and session.sync != "verify":
            return buffer
        owner = self._watch.owner()
        if buffer and owner is None:
            return buffer
        values = self._place.read()
        hashes = _hash(values)
        buffer = _by_content.get(self._content(hashes)) or self._send(values, hashes, buffer)
        if version == self._watch.version:  # otherwise the hashes may not be of what was sent
            self._record(buffer, hashes, version if is_private else None)
        return buffer

    def _send(self, values: Array, hashes: Hashes, old: Buffer | None) -> Buffer:
        if old and self._hashes is not None:
            changed = np.flatnonzero((hashes != self._hashes).any(axis=1))
            if len(changed) <= _PATCH_SHARE * len(hashes):
                return old.patched(values, changed) if len(changed) else old
        make_room(values.nbytes)
        return _device.upload(values)

    def _content(self, hashes: Hashes) -> object:
        return self._place.dtype, self._place.rows, hashes.tobytes()

    def _record(self, buffer: Buffer, hashes: Hashes, version: int | None) -> None:
        self.buffer, self._hashes, self._trusted_version = buffer, hashes, version
        _by_content[self._content(hashes)] = buffer


def _hash(values: Array) -> Hashes:
    return _device.hash_parts(values.ctypes.data, values.nbytes)


def _places(holder: Any, position: int) -> list[_Place]:
    values, places = values_of(holder), []
    for part, dtype in zip(_dtypes.arrays_of(values), _dtypes.stored(values.dtype), strict=True):
        address = part.ctypes.data + (position * part.strides[0] if part.ndim == 2 else 0)
        places.append(_Place(address, part.shape[-1], part.strides[-1], dtype))
    return places


def _mirrors_of(holder: Any, position: int) -> list[_ArrayMirror]:
    return [
        watch.mirrors.get(place) or watch.mirrors.setdefault(place, _ArrayMirror(watch, place))
        for watch, place in zip(watches_of(holder), _places(holder, position), strict=True)
    ]


def buffers_of(holder: Any, position: int) -> list[Buffer]:
    """What a column of a block or index holds now. Only what has changed is uploaded."""
    return [mirror.get() for mirror in _mirrors_of(holder, position)]


def adopt(holder: Any, buffers: list[Buffer]) -> None:
    for mirror, buffer in zip(_mirrors_of(holder, 0), buffers, strict=True):
        mirror.adopt(buffer)
