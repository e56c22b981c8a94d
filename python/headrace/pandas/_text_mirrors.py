"""Device copies of Arrow text.

pandas never writes to an Arrow array: it swaps in another, so the array's identity is its version. Only other code can
write, through a raw buffer. There is no telling when it lets go of one, so what it has seen is hashed at each use.
"""

import weakref
from collections.abc import Iterator
from typing import Any

from headrace.pandas import _device, _queue
from headrace.pandas._device import Buffer
from headrace.pandas._mirrors import Mirror, make_room
from headrace.pandas._session import session
from headrace.pandas._tripwire import arm, values_of

Extent = tuple[int, int]  # an address and a size

_VIEW_BYTES = 16

shared_extents: set[Extent] = set()


def extents_of(text: Any) -> Iterator[Extent]:
    return ((part.address, part.size) for chunk in text.chunks for part in chunk.buffers() if part)


class _TextMirror(Mirror):
    def __init__(self, text: Any) -> None:
        super().__init__()
        key = id(text)
        self._text = weakref.ref(text, lambda _, known=_mirrors: known.pop(key, None))  # type: ignore[misc]
        self.extents = frozenset(extents_of(text))
        self._hashes: list[bytes] | None = None

    def get(self, text: Any) -> Buffer:
        with self.lock:
            self.mark_used()
            buffer, hashes = self.buffer, self._hash() if self._needs_hashes() else None
            if buffer is None or (hashes and self._hashes and hashes != self._hashes):
                make_room(text.nbytes + _VIEW_BYTES * len(text))
                buffer = self.buffer = _device.upload(text)
            self._hashes = hashes
            return buffer

    def take_hashes(self) -> None:
        """Before other code can write."""
        with self.lock:
            text = self._text()
            if text is not None and self.buffer and self._hashes is None and self._needs_hashes():
                self._hashes = self._hash()

    def _needs_hashes(self) -> bool:
        return session.sync == "verify" or not shared_extents.isdisjoint(self.extents)

    def _hash(self) -> list[bytes]:
        return [_device.hash_parts(*extent).tobytes() for extent in self.extents]


_mirrors: dict[int, _TextMirror] = {}


def _mirror_of(text: Any) -> _TextMirror:
    return _mirrors.get(id(text)) or _mirrors.setdefault(id(text), _TextMirror(text))


class _Rewrite:
    """The queue's job for a block of text. As with numbers, it runs once between two device reads."""

    def __init__(self, holder: Any) -> None:
        self._values = weakref.ref(values_of(holder))
        self._sent_unasked = False

    def __call__(self) -> None:
        if not self._sent_unasked:
            _queue.add(self)

    def catch_up(self) -> bool:
        values = self._values()
        if values is not None and not self._sent_unasked:
            self._sent_unasked = True
            text = values._pa_array
            _mirror_of(text).get(text)
        return True


def _watch(holder: Any) -> None:
    wire = arm(holder)
    earlier = wire.text_alarm
    # A column's Series is a passing view of its frame's array, which is the one that will be written.
    if isinstance(earlier, _Rewrite) and earlier._values() is not None:
        earlier._sent_unasked = False
    else:
        wire.text_alarm = _Rewrite(holder)


def buffer_of(holder: Any) -> Buffer:
    _watch(holder)
    text = values_of(holder)._pa_array
    return _mirror_of(text).get(text)


def exists(holder: Any) -> bool:
    return id(values_of(holder)._pa_array) in _mirrors


def adopt(holder: Any, buffer: Buffer) -> None:
    mirror = _mirror_of(values_of(holder)._pa_array)
    shared_extents.difference_update(mirror.extents)  # the addresses have been used again
    mirror.buffer = buffer
    mirror.take_hashes()


def note_exposure(text: Any) -> None:
    extents = set(extents_of(text))
    shared_extents.update(extents)
    for mirror in () if session.is_forked else tuple(_mirrors.values()):
        if not extents.isdisjoint(mirror.extents):
            mirror.take_hashes()


def forget_all() -> None:
    _mirrors.clear()
