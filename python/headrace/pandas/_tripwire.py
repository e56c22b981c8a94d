"""Knowing that a NumPy array has not been written, without reading it.

1. Before pandas writes in place it asks the block's `refs` whether anything shares the memory. A tripwire stands in for
   those, answers truthfully, and raises the version of the memory when the answer allows a write.
2. The ways in which pandas hands an array to other code raise the version too; see _hooks.
3. While other code holds such an array, reference counts show it, and the memory is not private.

So memory is unchanged if it was private at some version, and still is at the same one.
"""

import contextlib
import sys
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd
from pandas._libs.internals import BlockValuesRefs

from headrace.pandas import _dtypes, _queue
from headrace.pandas._callers import is_internal
from headrace.pandas._device import Array, Pages, owner_of

_is_shared = BlockValuesRefs.has_reference  # quicker than super(), and every write asks


class Tripwire(BlockValuesRefs):  # type: ignore[misc]
    __slots__ = ("__weakref__", "text_alarm", "watches")
    text_alarm: Callable[[], None] | None
    watches: "list[weakref.ref[Watch]]"  # only ever appended to, so it can be read while another thread adds one

    def has_reference(self) -> bool:
        if _is_shared(self):
            return True  # so pandas writes to a copy
        for reference in self.watches:
            if watch := reference():
                watch.note_write()
        if self.text_alarm:
            self.text_alarm()
        return False


def values_of(holder: Any) -> Any:
    """A holder is a block or an index."""
    return holder._data if isinstance(holder, pd.Index) else holder.values


def _refs_name(holder: Any) -> str:
    return "_references" if isinstance(holder, pd.Index) else "refs"


def _holders(refs: Any) -> Iterator[Any]:
    for reference in tuple(refs.referenced_blocks):
        holder = reference()
        if holder is not None and not isinstance(holder, pd.RangeIndex | pd.MultiIndex):
            yield holder


def arm(holder: Any) -> Tripwire:
    """Gives one tripwire to the holder, and to all that share its memory."""
    refs = getattr(holder, _refs_name(holder))
    if type(refs) is Tripwire:
        return refs
    wire = Tripwire()
    wire.watches, wire.text_alarm = [], None
    if refs is None:
        wire.add_index_reference(holder)
    else:
        wire.referenced_blocks = refs.referenced_blocks
    for sharer in (*_holders(wire), holder):
        if getattr(sharer, _refs_name(sharer)) is refs:
            setattr(sharer, _refs_name(sharer), wire)
    return wire


def _is_in_pandas(frame: FrameType | None) -> bool:
    while frame and not is_internal(frame):
        frame = frame.f_back
    return frame is not None


class Watch:
    """One allocation, which several columns and blocks may share. It lives as long as the allocation."""

    def __init__(self, owner: Array) -> None:
        key = id(owner)
        self.owner = weakref.ref(owner, lambda _, known=_watches: known.pop(key, None))  # type: ignore[misc]
        self.version = 0
        self.mirrors: dict[object, Any] = {}
        self._has_known_owner = owner.flags.owndata or isinstance(owner.base, Pages)
        self._wires: weakref.WeakValueDictionary[int, Tripwire] = weakref.WeakValueDictionary()
        self._writers: set[int] = set()

    def connect(self, wire: Tripwire) -> None:
        if id(wire) not in self._wires:
            self.version += 1  # its blocks may have written unseen
            self._wires[id(wire)] = wire
            wire.watches.append(weakref.ref(self))

    def note_write(self) -> None:
        self._writers.add(threading.get_ident())
        self.version += 1
        if self.mirrors:
            _queue.add(self)

    def catch_up(self) -> bool:
        """The queue's job."""
        if self.is_being_written():
            return False
        for mirror in tuple(self.mirrors.values()):
            mirror.catch_up()
        return True

    def is_being_written(self) -> bool:
        """The alarm comes before the write, so another thread's is known to be over only once it has left pandas."""
        if not self._writers:
            return False
        frames, this = sys._current_frames(), threading.get_ident()
        del frames[this]  # or this frame would hold itself, and so its callers' arrays
        for writer in tuple(self._writers):
            version = self.version
            if not _is_in_pandas(frames.get(writer)):
                self._writers.discard(writer)
                if version != self.version:
                    self._writers.add(writer)
        return bool(self._writers)

    def is_private(self) -> bool:
        """Whether armed holders account for every reference to the memory. The caller must hold none itself."""
        if not self._has_known_owner or self.is_being_written():
            return False
        objects, expected = self._census()
        # The dictionary and the argument are two more references.
        return id(self.owner()) in objects and all(
            sys.getrefcount(objects[key]) == expected[key] + 2 for key in objects
        )

    def _census(self) -> tuple[dict[int, object], Counter[int]]:
        """The arrays between the holders and the owner, and how many references to each are accounted for."""
        owner, objects = self.owner(), {}
        links: set[tuple[int, int]] = set()
        for wire in tuple(self._wires.values()):
            for holder in _holders(wire):
                if getattr(holder, _refs_name(holder)) is not wire:
                    continue
                for chain in _chains(holder):
                    if chain[-1] is owner:
                        objects.update({id(held): held for held in chain[1:]})
                        links.update(zip(map(id, chain), map(id, chain[1:]), strict=False))
        return objects, Counter(held for _, held in links)


def _chains(holder: Any) -> Iterator[list[Any]]:
    """Each path of references from a holder to an array that owns memory."""
    values = values_of(holder)
    starts = [[holder, *([] if part is values else [values]), part] for part in _dtypes.arrays_of(values)]
    engine = holder._cache.get("_engine") if isinstance(holder, pd.Index) else None
    if isinstance(getattr(engine, "values", None), np.ndarray):
        starts.append([engine, engine.values])  # type: ignore[union-attr]
    for chain in starts:
        while isinstance(chain[-1].base, np.ndarray):
            chain.append(chain[-1].base)
        yield chain


_watches: dict[int, Watch] = {}


def watches_of(holder: Any) -> list[Watch]:
    """Starts watching each array of a holder."""
    wire, watches = arm(holder), []
    for owner in map(owner_of, _dtypes.arrays_of(values_of(holder))):
        watches.append(_watches.get(id(owner)) or _watches.setdefault(id(owner), Watch(owner)))
        watches[-1].connect(wire)
    return watches


def note_exposure(values: Any) -> None:
    """Other code is getting this pandas or NumPy array, and may write to it."""
    for part in _dtypes.arrays_of(values) if _watches else ():
        with contextlib.suppress(KeyError):
            _watches[id(owner_of(part))].version += 1


def forget_all() -> None:
    for watch in tuple(_watches.values()):
        watch.mirrors.clear()
    _watches.clear()
