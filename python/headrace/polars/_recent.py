"""A small cache that threads may share."""

import collections
import contextlib
from collections.abc import Hashable
from typing import Generic, TypeVar

_T = TypeVar("_T")
_CAPACITY = 128


class Recent(Generic[_T]):
    """Keeps what was used last. It takes no lock, which a fork could leave held: each step is atomic."""

    def __init__(self) -> None:
        self._values: collections.OrderedDict[Hashable, _T] = collections.OrderedDict()

    def get(self, key: Hashable) -> _T | None:
        try:
            self._values.move_to_end(key)
        except KeyError:
            return None
        return self._values.get(key)

    def put(self, key: Hashable, value: _T) -> None:
        self._values[key] = value
        with contextlib.suppress(KeyError):
            while len(self._values) > _CAPACITY:
                self._values.popitem(last=False)
